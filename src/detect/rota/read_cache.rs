//! The receipts that a scan leaves for the next.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};

use super::rest::{held_by, takes_its_own_read};
use super::{Pace, Resting};
use crate::azure::ArmError;
use crate::azure::inventory::{Inventory, Read};
use crate::detect::{Case, Circumstances, Verdict};
use crate::estate::Estate;
use crate::model::read_cache::{CacheEntry, ReadCache};
use crate::model::resource_id::ResourceId;

/// What a judgement knows of each family.
pub struct Vouching {
    resting: Resting,
    /// A verdict or a doubt hangs on their own reads.
    unsettled: HashSet<ResourceId>,
    accounted: Vec<ResourceId>,
}

impl Vouching {
    pub(in crate::detect) fn of(case: Case<'_, '_>, verdicts: &[Verdict<'_>]) -> Self {
        let subjects = verdicts.iter().filter(|it| !it.is_from_plan()).filter_map(|it| it.subject.id.as_ref());
        let (undecided, differing) = (case.azure.undecided.take(), case.azure.differing.take());
        let hanging = subjects.filter(|id| takes_its_own_read(id)).chain(&undecided).chain(&differing);
        let held = case.open.values().filter_map(|finding| held_by(finding));
        let unsettled = hanging.filter_map(ResourceId::family).chain(held).collect();
        Self { unsettled, accounted: case.azure.accounted.take(), resting: case.resting }
    }

    /// When the oldest receipt that the scan relied on was made.
    pub fn oldest(&self, circumstances: Circumstances<'_>) -> DateTime<Utc> {
        let relied_on = self.resting.iter().map(|head| circumstances.rota.candidates[head].read_at);
        relied_on.min().unwrap_or(circumstances.now)
    }
}

#[derive(Default)]
struct Tally {
    requests: usize,
    has_failed: bool,
    has_searched: bool,
    was_spared: bool,
    accounted: Vec<String>,
}

pub fn read_cache(
    estate: &Estate<'_>,
    inventory: &Inventory,
    vouching: &Vouching,
    Circumstances { rota, now, .. }: Circumstances<'_>,
) -> ReadCache {
    let mut tallies: HashMap<_, Tally> = vouching.resting.iter().map(|head| (head.clone(), Tally::default())).collect();
    for (read, outcome) in inventory.outcomes() {
        let Some(head) = read.family() else { continue };
        let tally = tallies.entry(head).or_default();
        match (read, outcome) {
            (_, Err(ArmError::Spared)) => tally.was_spared = true,
            (_, Ok(())) | (Read::One(_), Err(ArmError::NotFound { .. })) => {
                tally.requests += usize::from(!read.is_always_made());
                tally.has_searched |= read.is_scarce();
            }
            _ => tally.has_failed = true,
        }
    }
    for id in vouching.accounted.iter().filter(|id| takes_its_own_read(id)) {
        let tally = id.family().and_then(|head| tallies.get_mut(&head));
        tally.into_iter().for_each(|tally| tally.accounted.push(id.lowercase()));
    }
    let searched_at = tallies.iter().filter_map(|(head, tally)| {
        let time = match tally {
            // Whatever had it read again may have made a stranger too.
            Tally { was_spared: true, .. } if !vouching.resting.contains(head) => return None,
            Tally { has_searched: true, was_spared: false, has_failed: false, .. } => now,
            _ => rota.searched_at(head)?,
        };
        Some((head.lowercase(), time))
    });
    let searched_at = searched_at.collect();
    let receipt = |(head, Tally { requests, has_failed, mut accounted, .. }): (ResourceId, _)| {
        if has_failed || vouching.unsettled.contains(&head) {
            return None;
        }
        let receipt = if vouching.resting.contains(&head) {
            let earlier = rota.candidates[&head].clone();
            accounted.extend(earlier.accounted);
            accounted.sort();
            accounted.dedup();
            CacheEntry { accounted, ..earlier }
        } else {
            let digest = rota.digest(estate, inventory, &head).filter(|_| requests > 0)?;
            CacheEntry { read_at: now, digest, requests, accounted }
        };
        Some((head.lowercase(), receipt))
    };
    let rotated_at = if rota.pace == Pace::Prompted { rota.earlier.rotated_at } else { now };
    ReadCache { checked_at: now, rotated_at, searched_at, families: tallies.into_iter().filter_map(receipt).collect() }
}
