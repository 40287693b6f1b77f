//! A run of a message's entries: what one request carries.

use std::ops::Range;

use super::message::{Entry, Message};

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    Opened,
    Absorbed,
    Resolved,
}

pub struct Part<'a> {
    pub whole: &'a Message,
    /// Counted through all of `Message::lists`.
    pub places: Range<usize>,
}

impl Message {
    /// The most urgent first. Stored messages count their progress in this order, so it must stay.
    pub fn lists(&self) -> [(Event, &[Entry]); 3] {
        [(Event::Opened, &self.opened), (Event::Absorbed, &self.absorbed), (Event::Resolved, &self.resolved)]
    }

    pub fn entry_count(&self) -> usize {
        self.lists().iter().map(|(_, entries)| entries.len()).sum()
    }

    /// At most `count` entries, from the place `first` on.
    pub fn part(&self, first: usize, count: usize) -> Part<'_> {
        Part { whole: self, places: first..first.saturating_add(count).min(self.entry_count()) }
    }

    pub fn append(&mut self, other: Self) {
        self.opened.extend(other.opened);
        self.absorbed.extend(other.absorbed);
        self.resolved.extend(other.resolved);
    }
}

/// A list's entries, with those of one cause together.
pub fn causes(list: &[Entry]) -> impl Iterator<Item = &[Entry]> {
    list.chunk_by(|one, next| one.cause.is_some() && one.cause == next.cause)
}

impl<'a> Part<'a> {
    pub fn entries(&self) -> impl Iterator<Item = (Event, &'a Entry)> + use<'a> {
        let each = |(event, list): (Event, &'a [Entry])| list.iter().map(move |entry| (event, entry));
        self.whole.lists().into_iter().flat_map(each).skip(self.places.start).take(self.places.len())
    }

    /// What it has of each cause, with that cause's rank in its own list of the whole message.
    pub fn causes(&self) -> impl Iterator<Item = (Event, usize, &'a [Entry])> + use<'a> {
        let ranked = |(event, list)| causes(list).zip(0..).map(move |(entries, rank)| (event, rank, entries));
        let (Range { start, end }, mut place) = (self.places.clone(), 0);
        let clipped = self.whole.lists().into_iter().flat_map(ranked).map_while(move |(event, rank, entries)| {
            let first = place;
            place += entries.len();
            let within = |edge: usize| edge.clamp(first, place) - first;
            (first < end).then(|| (event, rank, &entries[within(start)..within(end)]))
        });
        clipped.filter(|(.., entries)| !entries.is_empty())
    }

    pub fn list(&self, wanted: Event) -> impl Iterator<Item = &'a Entry> + use<'a> {
        self.entries().filter(move |(event, ..)| *event == wanted).map(|(.., entry)| entry)
    }

    pub fn finding_ids(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.entries().map(|(.., entry)| entry.finding.id.as_str())
    }

    pub fn to_message(&self) -> Message {
        let list = |event| self.list(event).cloned().collect();
        Message {
            estate: self.whole.estate.clone(),
            scan_id: self.whole.scan_id.clone(),
            time: self.whole.time,
            opened: list(Event::Opened),
            resolved: list(Event::Resolved),
            absorbed: list(Event::Absorbed),
        }
    }
}
