//! The rule that the keys of a `count` or a `for_each` follow, and the key that it gives an orphan.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::address::Guess;
use super::{Orphan, spelled_as_in_states};
use crate::catalog::Class;
use crate::estate::{Estate, Owner};
use crate::model::address::Key;
use crate::model::resource_id::ResourceId;

/// Each orphan is tried against each, so that time stays linear.
const MOST_REPETITIONS: usize = 32;
/// How many members a rule is learned from.
const SAMPLE: usize = 8;

/// Instances whose addresses differ only in one key, which may be a module's.
pub(super) struct Repetition<'a> {
    /// Of that key, among `Address::keys`.
    position: usize,
    like: Owner<'a>,
    keys: HashSet<Key>,
    /// Of a `for_each`: some keys, each with what it may be made from.
    examples: Vec<(String, Vec<Option<String>>)>,
    count: Option<Count>,
}

/// What the instances of a `count` have in common.
struct Count {
    /// Each has the index that its parent or host has.
    follows_partner: bool,
    /// The name that all have, but for a number.
    stem: Option<String>,
    next: u64,
    first_hole: Option<u64>,
}

/// The largest first, then those whose key stands furthest right.
pub(super) fn repetitions<'a>(estate: &Estate<'a>, owners: &[Owner<'a>]) -> Vec<Repetition<'a>> {
    let mut grouped: HashMap<_, Vec<_>> = HashMap::new();
    for owner in owners {
        let address = &owner.instance.address;
        for (position, key) in address.keys().enumerate().filter_map(|(position, key)| Some((position, key?))) {
            let repetition = (owner.state.summary.name.as_str(), address.with_key(position, None), position);
            grouped.entry(repetition).or_default().push((key.clone(), *owner));
        }
    }
    let mut repetitions = Vec::from_iter(grouped);
    repetitions.sort_by_cached_key(|((state, address, position), members)| {
        (std::cmp::Reverse(members.len()), address.keys().count() - position, *state, address.to_string())
    });
    repetitions
        .into_iter()
        .take(MOST_REPETITIONS)
        .map(|((.., position), members)| Repetition::of(estate, position, &members))
        .collect()
}

/// What a `for_each` key is commonly made from, always in the same order.
fn key_sources(estate: &Estate<'_>, id: &ResourceId, target: Option<&ResourceId>) -> Vec<Option<String>> {
    let parent = id.parent();
    let related = [Some(id), parent.as_ref(), target];
    let names = related.map(|id| Some(id?.name().to_owned()));
    let keys = related.map(|id| {
        let keys = estate.owner_or_lookup(id?)?.instance.address.keys().flatten();
        keys.filter_map(|key| if let Key::Name(name) = key { Some(name.clone()) } else { None }).last()
    });
    names.into_iter().chain(keys).collect()
}

fn stem(id: &ResourceId) -> String {
    id.name().trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase()
}

fn partner_key(estate: &Estate<'_>, id: &ResourceId, is_facet: bool) -> Option<Key> {
    let partner = if is_facet { id.clone() } else { id.parent()? };
    estate.owner_or_lookup(&partner)?.instance.address.key.clone()
}

impl Count {
    fn of(estate: &Estate<'_>, members: &[(Key, Owner<'_>)]) -> Option<Self> {
        let indexes = members.iter().map(|(key, _)| if let Key::Index(index) = key { Some(*index) } else { None });
        let indexes: BTreeSet<u64> = indexes.collect::<Option<_>>()?;
        let follows = |(key, Owner { instance, .. }): &(Key, Owner<'_>)| {
            instance.id.as_ref().and_then(|id| partner_key(estate, id, instance.is_facet())).as_ref() == Some(key)
        };
        let mut stems: BTreeSet<_> = members.iter().filter_map(|(_, it)| it.instance.id.as_ref()).map(stem).collect();
        let next = indexes.last()?.checked_add(1)?;
        Some(Self {
            follows_partner: members.iter().all(follows),
            stem: stems.pop_first().filter(|_| stems.is_empty()),
            first_hole: (0..next).find(|index| !indexes.contains(index)),
            next,
        })
    }
}

impl<'a> Repetition<'a> {
    fn of(estate: &Estate<'a>, position: usize, members: &[(Key, Owner<'a>)]) -> Self {
        let examples = members.iter().take(SAMPLE).map(|(key, owner)| {
            let Key::Name(key) = key else { return None };
            Some((key.clone(), key_sources(estate, owner.instance.id.as_ref()?, owner.target().as_ref())))
        });
        Self {
            position,
            like: members[0].1,
            keys: members.iter().map(|(key, _)| key.clone()).collect(),
            examples: examples.collect::<Option<_>>().unwrap_or_default(),
            count: Count::of(estate, members),
        }
    }

    fn guess(&self, key: Key) -> Option<Guess<'a>> {
        let like = self.like;
        (!self.keys.contains(&key))
            .then(|| Guess { address: like.instance.address.with_key(self.position, Some(key)), like })
    }

    /// Learns how each member's key follows from its names, and does the same to the orphan's.
    pub fn by_name(&self, estate: &Estate<'_>, orphan: &Orphan<'_>) -> Option<Guess<'a>> {
        let (first_key, first) = self.examples.first()?;
        let spelled = spelled_as_in_states(estate, orphan.id, Some(self.like.state));
        let own = key_sources(estate, &spelled, orphan.target.as_ref());
        let candidates = own.iter().enumerate().filter_map(|(source, own)| {
            let (prefix, suffix) = first[source].as_ref()?.rsplit_once(first_key.as_str())?;
            let key_from = |text: &str| Some(text.strip_prefix(prefix)?.strip_suffix(suffix)?.to_owned());
            let mut examples = self.examples.iter();
            let holds =
                examples.all(|(key, sources)| sources[source].as_deref().and_then(key_from).as_ref() == Some(key));
            let key = key_from(own.as_ref()?).filter(|key| holds && !key.is_empty())?;
            Some((prefix.len() + suffix.len(), self.guess(Key::Name(key))?))
        });
        candidates.min_by_key(|(affixes, _)| *affixes).map(|(_, guess)| guess)
    }

    /// The index that its parent or host has, where the members follow theirs; else the one hole; else the next.
    pub fn by_count(&self, estate: &Estate<'_>, orphan: &Orphan<'_>) -> Option<Guess<'a>> {
        let (count, size) = (self.count.as_ref()?, self.keys.len() as u64);
        let partner = partner_key(estate, orphan.id, orphan.known.class == Class::Facet);
        if let Some(guess) =
            partner.filter(|key| count.follows_partner && matches!(key, Key::Index(_))).and_then(|key| self.guess(key))
        {
            return Some(guess);
        }
        let is_named_alike = count.stem == Some(stem(orphan.id));
        let is_odd_one_out = count.stem.is_some() && size > 1 && !is_named_alike;
        match count.next - size {
            _ if is_odd_one_out => None,
            1 => self.guess(Key::Index(count.first_hole?)),
            // `count = enabled ? 1 : 0` is common, so a lone [0] shows no list unless the names agree.
            0 if is_named_alike || size > 1 && orphan.target.is_some() => self.guess(Key::Index(count.next)),
            _ => None,
        }
    }
}
