//! Which reads one judgement puts off.

use std::cmp::Reverse;
use std::collections::HashSet;

use chrono::TimeDelta;

use super::is_recent;
use crate::azure::ArmError;
use crate::azure::inventory::{Need, Read, View};
use crate::catalog::catalog;
use crate::detect::{Case, standing};
use crate::model::read_cache::CacheEntry;
use crate::model::report::Finding;
use crate::model::resource_id::ResourceId;

/// A read may miss a write that ended this shortly before it: ARM's copies lag, and clocks differ.
const LAG: TimeDelta = TimeDelta::minutes(5);

/// The heads of the families that rest.
pub(in crate::detect) type Resting = HashSet<ResourceId>;

/// Whether only a read of its family's own shows the resource.
pub(super) fn takes_its_own_read(id: &ResourceId) -> bool {
    match Read::listing(id) {
        Some(list) => list.family().is_some(),
        None => catalog().arm_of(id).is_some() || id.family().as_ref() != Some(id),
    }
}

/// The family whose own reads an open finding may hang on.
pub(super) fn held_by(finding: &Finding) -> Option<ResourceId> {
    let id = finding.resource().filter(|_| !finding.from_plan)?;
    id.family().filter(|_| !finding.changes.is_empty() || takes_its_own_read(&id))
}

impl Case<'_, '_> {
    pub(in crate::detect) fn find_resting(&self) -> Resting {
        let held: HashSet<_> = self.open.values().filter_map(|finding| held_by(finding)).collect();
        let free = self.circumstances.rota.candidates.iter().filter(|(head, _)| !held.contains(head));
        free.filter(|(head, receipt)| self.may_rest(head, receipt)).map(|(head, _)| head.clone()).collect()
    }

    /// It may, too, until the reads that decide have ended.
    fn may_rest(&self, head: &ResourceId, receipt: &CacheEntry) -> bool {
        let (rota, inventory) = (self.circumstances.rota, self.azure.inventory);
        let Some(subscription) = head.subscription() else { return false };
        let deciding = self.deciding_reads(head, subscription.clone());
        let awaited: Vec<Read> = deciding.filter(|read| inventory.outcome(read).is_none()).collect();
        if !awaited.is_empty() {
            awaited.into_iter().for_each(|read| self.azure.want(read));
            return true;
        }
        let mut accounted = receipt.accounted.iter().filter_map(|id| ResourceId::parse(id));
        inventory.outcome(&Read::Writes { subscription, since: rota.since() }).is_some_and(Result::is_ok)
            && inventory.written_at(head).is_none_or(|time| time < receipt.read_at - LAG)
            && rota.digest(self.estate, inventory, head).as_ref() == Some(&receipt.digest)
            && accounted.all(|id| standing::is_accounted_for(self, &id))
    }

    fn deciding_reads(&self, head: &ResourceId, subscription: ResourceId) -> impl Iterator<Item = Read> + use<> {
        let log = Read::Writes { subscription: subscription.clone(), since: self.circumstances.rota.since() };
        let list = Read::listing(head).filter(|_| self.estate.owner(head).is_some());
        list.into_iter().chain([Read::Everything(subscription), log])
    }

    pub(in crate::detect) fn rests(&self, id: &ResourceId) -> bool {
        !self.resting.is_empty() && id.family().is_some_and(|head| self.resting.contains(&head))
    }

    /// Whether a receipt stands in for the read.
    pub(in crate::detect) fn puts_off(&self, read: &Read) -> bool {
        let Some(head) = read.family().filter(|head| self.resting.contains(head)) else { return false };
        let is_searched =
            || self.circumstances.rota.searched_at(&head).is_some_and(|time| is_recent(time, self.circumstances.now));
        self.azure.inventory.outcome(read).is_none() && (!read.is_scarce() || is_searched())
    }

    pub(in crate::detect) fn is_written_since_its_search(&self, list: &Read) -> bool {
        let Some(head) = list.family() else { return false };
        let searched_at = self.circumstances.rota.searched_at(&head);
        self.azure.inventory.written_at(&head).is_some_and(|time| searched_at.is_none_or(|then| time >= then - LAG))
    }

    /// Asks for a read that is made whatever the scan finds, unless a receipt stands in for it.
    pub(in crate::detect) fn want_in_turn(&self, read: Read) {
        if !self.puts_off(&read) {
            self.azure.want(read);
        }
    }

    /// Whether a receipt stands in for all that a managed resource would be judged on.
    pub(in crate::detect) fn is_vouched_for(&self, id: &ResourceId) -> bool {
        let inventory = self.azure.inventory;
        // A link may dangle though nothing in its own family was written.
        if !self.rests(id) || !takes_its_own_read(id) || catalog().pointer(id).is_some() {
            return false;
        }
        if inventory.get(id).is_some_and(|resource| resource.view > View::Generic) || inventory.is_gone(id) {
            return false;
        }
        Read::listing(id).is_none_or(|list| match inventory.outcome(&list) {
            None if !self.puts_off(&list) => {
                self.want_list(list);
                true
            }
            outcome => outcome.is_none_or(|outcome| *outcome == Err(ArmError::Spared)),
        })
    }

    /// What this judgement waits for. Scarce lists come in the order of their claims: the longest unread, then the fullest.
    pub(in crate::detect) fn wanted(&self) -> Vec<(Read, Need)> {
        let all = self.azure.wanted.take();
        // While some family's rest is still in question, its claim is not in yet.
        let is_early = |list: &Read| {
            let (Some(subscription), Some(head)) = (list.scope().subscription(), list.family()) else { return false };
            !self.resting.is_empty() && self.deciding_reads(&head, subscription).any(|read| all.contains_key(&read))
        };
        let due =
            all.iter().filter(|(read, need)| **need > Need::RecentlyWritten || !read.is_scarce() || !is_early(read));
        let mut wanted: Vec<_> = due.map(|(read, need)| (read.clone(), *need)).collect();
        wanted.sort_by_cached_key(|(read, need)| {
            let head = read.family().filter(|_| read.is_scarce())?;
            let (searched_at, size) =
                (self.circumstances.rota.searched_at(&head), self.estate.inside(read.scope()).len());
            Some((Reverse(*need), searched_at, Reverse(size), read.clone()))
        });
        wanted
    }
}
