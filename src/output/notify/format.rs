//! How much of a message one request carries, and its body for each kind of receiver.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::spec::ReceiverKind;
use super::{chat, webhook};
use crate::model::part::{Part, causes};
use crate::model::text::plain;
use crate::model::words::count;

/// Teams takes about 28 KB, which this stays under even when counted as UTF-16.
const CHAT_BYTES: usize = 13_000;
const SLACK_BLOCKS: usize = 50;
/// Slack's limit for an incoming webhook.
const CHAT_PACE: Duration = Duration::from_secs(1);
/// Under the 1 MB that proxies commonly allow.
const WEBHOOK_BYTES: usize = 900_000;
const LINE_BYTES: usize = 500;

pub(super) struct Format {
    pub kind: ReceiverKind,
    pub public_url: Option<Url>,
}

/// How much a body says of its entries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Whole,
    Shortened,
    /// Only that they were refused.
    Notice,
}

impl Format {
    pub fn is_chat(&self) -> bool {
        !matches!(self.kind, ReceiverKind::Webhook)
    }

    pub fn most_bytes(&self) -> usize {
        if self.is_chat() { CHAT_BYTES } else { WEBHOOK_BYTES }
    }

    /// The pause after a post.
    pub fn pace(&self) -> Duration {
        if self.is_chat() { CHAT_PACE } else { Duration::ZERO }
    }

    /// After how many of its entries a part may be cut. A chat tells a cause as one, and a webhook lists each finding.
    pub fn cuts(&self, part: &Part) -> Vec<usize> {
        if !self.is_chat() {
            return (1..=part.places.len()).collect();
        }
        let ends = part.causes().scan(0, |end, (.., entries)| {
            *end += entries.len();
            Some(*end)
        });
        ends.collect()
    }

    /// A body with as many of the first entries as fit, and their number. It is never less than one.
    pub fn fill(&self, part: Part, most_bytes: usize) -> (usize, String) {
        let cuts = self.cuts(&part);
        // Growing from one spares wording a whole backlog for each request.
        let (mut count, mut ceiling) = (cuts.len().min(1), cuts.len());
        loop {
            let part = part.whole.part(part.places.start, cuts[..count].last().copied().unwrap_or(0));
            let body = self.body(&part, Detail::Whole);
            let (blocks, body) = (body["blocks"].as_array().map_or(1, Vec::len), body.to_string());
            let room_for = (count * most_bytes / body.len()).min(count * SLACK_BLOCKS / blocks);
            if room_for > count && count < ceiling {
                count = room_for.min(ceiling);
            } else if room_for < count && count > 1 {
                // By half at most, since one large entry further on says nothing of those before it.
                ceiling = room_for.max(count / 2);
                count = ceiling;
            } else {
                return (part.places.len(), if body.len() > self.most_bytes() { self.shortened(&part) } else { body });
            }
        }
    }

    pub fn shortened(&self, part: &Part) -> String {
        self.body(part, Detail::Shortened).to_string()
    }

    pub fn notice(&self, part: &Part) -> String {
        self.body(part, Detail::Notice).to_string()
    }

    fn body(&self, part: &Part, detail: Detail) -> Value {
        let page = self.public_url.clone().map(|mut page| {
            page.query_pairs_mut().append_pair("estate", &part.whole.estate);
            page
        });
        let title = title(part, detail);
        match self.kind {
            ReceiverKind::Slack => chat::slack(&title, part, detail, page),
            ReceiverKind::Teams => chat::teams(&title, part, detail, page),
            ReceiverKind::Webhook => webhook::body(&title, part, detail, page),
        }
    }
}

fn title(Part { whole, places }: &Part, detail: Detail) -> String {
    let estate = one_line(&whole.estate);
    if detail == Detail::Notice {
        return format!(
            "azdrift: this receiver refused a finding in the estate {estate}. `azdrift notifications` lists what is set aside"
        );
    }
    let lists = whole.lists().into_iter().filter(|(_, entries)| !entries.is_empty());
    let counts = lists.map(|(event, entries)| match causes(entries).count() {
        few if few < entries.len() => format!("{} {event} ({})", entries.len(), count(few, "cause")),
        each => format!("{each} {event}"),
    });
    let counts: Vec<_> = counts.collect();
    let (title, all) = (format!("azdrift: {} in the estate {estate}", counts.join(", ")), whole.entry_count());
    if places.len() == all { title } else { format!("{title} ({} to {} of {all})", places.start + 1, places.end) }
}

pub(super) fn one_line(text: &str) -> String {
    cut(text, LINE_BYTES)
}

pub(super) fn cut(text: &str, bytes: usize) -> String {
    let text = plain(text);
    if text.len() <= bytes { text.into_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}
