//! Incremental scans: which families may rest, so that the reads that cost a request for each resource are put off.
//!
//! A family rests while its receipt is under a day old, its digest is the same, the Activity Log has no later write to
//! it, and no open finding hangs on it. Any verdict that needs one of its resources still reads that.

mod digest;
mod read_cache;
mod rest;

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, TimeDelta, Utc};

pub use read_cache::{Vouching, read_cache};
pub(super) use rest::Resting;

use crate::azure::activity::writes::OVERLAP;
use crate::estate::Estate;
use crate::model::read_cache::{CacheEntry, ReadCache};
use crate::model::resource_id::ResourceId;

/// Under a day, so that a daily scan that starts a little early still reads everything.
const LONGEST_REST: TimeDelta = TimeDelta::hours(23);
/// In each subscription. So many requests are over in a moment, and a small estate is then always read whole.
const LEAST_ROTATED: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pace {
    /// Nothing rests.
    Fresh,
    /// The oldest families are read again, in step with the time since they last were.
    #[default]
    Rotating,
    /// Only what was written, or has grown too old.
    Prompted,
}

/// By default, that of a scan with no database.
#[derive(Default)]
pub struct Rotation {
    earlier: ReadCache,
    pace: Pace,
    /// The families whose turn it is not.
    candidates: HashMap<ResourceId, CacheEntry>,
    /// Of the states' side of each family.
    digests: HashMap<ResourceId, digest::Managed>,
}

impl Rotation {
    pub fn new(estate: &Estate<'_>, earlier: ReadCache, pace: Pace, now: DateTime<Utc>) -> Self {
        let mut by_subscription: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (head, receipt) in earlier.families.iter().filter(|_| pace != Pace::Fresh) {
            let Some(head) = ResourceId::parse(head) else { continue };
            let scanned = head.subscription().filter(|id| estate.subscriptions.contains(id));
            scanned.into_iter().for_each(|id| by_subscription.entry(id).or_default().push((head.clone(), receipt)));
        }
        let share = (now - earlier.rotated_at).as_seconds_f64() / LONGEST_REST.as_seconds_f64();
        let mut candidates = HashMap::new();
        for mut families in by_subscription.into_values() {
            families.sort_by_key(|(_, receipt)| receipt.read_at);
            let total: usize = families.iter().map(|(_, receipt)| receipt.requests).sum();
            let mut quota = match pace {
                Pace::Rotating => LEAST_ROTATED.max((total as f64 * share).ceil() as usize),
                Pace::Fresh | Pace::Prompted => 0,
            };
            for (head, receipt) in families {
                if quota == 0 && is_recent(receipt.read_at, now) {
                    candidates.insert(head, receipt.clone());
                }
                quota = quota.saturating_sub(receipt.requests);
            }
        }
        Self { earlier, pace, candidates, digests: digest::of_states(estate) }
    }

    /// From when the Activity Log is read.
    fn since(&self) -> DateTime<Utc> {
        self.earlier.checked_at - OVERLAP
    }

    fn searched_at(&self, head: &ResourceId) -> Option<DateTime<Utc>> {
        self.earlier.searched_at.get(&head.lowercase()).copied()
    }
}

/// A time in the future, from a clock that was ahead, proves nothing.
fn is_recent(time: DateTime<Utc>, now: DateTime<Utc>) -> bool {
    (TimeDelta::zero()..LONGEST_REST).contains(&(now - time))
}
