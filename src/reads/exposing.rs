//! The children that can weaken security just by being there, such as a public container or a firewall rule.

use super::{Evidence, Known, Pace, Pending, Unknown};
use crate::azure::inventory::{Need, Read, Resource, View};
use crate::catalog::catalog;
use crate::model::resource_id::ResourceId;

impl Evidence<'_> {
    /// None where the parent's own settings keep such children from exposing.
    fn exposing_lists(&self, parent: &Resource) -> Vec<Read> {
        let Some(habits) = catalog().arm_of(&parent.id).map(|arm| &arm.habits) else { return Vec::new() };
        let mut lists: Vec<Read> = Read::all_children(&parent.id).filter(Read::may_expose).collect();
        // Only a state that says which children are the parent's own can tell the others.
        let is_claimed = |list: &Read| habits.watch_if_claimed.iter().any(|it| list.is_of_collection(it));
        lists.retain(|list| !is_claimed(list) || self.estate.owner(&parent.id).is_none());
        if !lists.is_empty() && habits.is_private(&parent.body.value()) { Vec::new() } else { lists }
    }

    /// Unknown until the lists have been read. The generic list does not show the parent's settings.
    pub fn look_for_exposing_children(&self, parent: &Resource) -> Known<()> {
        let lists = if parent.view > View::Generic { self.exposing_lists(parent) } else { Vec::new() };
        let mut pending = Pending::default();
        for list in lists.into_iter().filter(|list| !self.skips(list)) {
            match self.inventory.outcome(&list) {
                None if self.estate.owner(&parent.id).is_some() => pending.add(self.awaiting_list(list)),
                None => pending.add(self.awaiting(list, Need::Optional)),
                Some(Err(error)) if !error.means_no_such_list() => pending.add(Unknown::default()),
                Some(_) => {}
            }
        }
        pending.finish()
    }

    /// Whether a scheduled scan makes the read whatever the cache says: the Activity Log misses some writes to it.
    pub(super) fn is_never_skipped(&self, list: &Read) -> bool {
        self.rotation.pace != Pace::Prompted
            && matches!(list, Read::Children { .. })
            && catalog().arm(&list.arm_type()).is_some_and(|arm| arm.habits.has_unlogged_writes)
            && self.is_exposing(list)
    }

    /// Whether a child in the list can expose, by its parent's settings.
    pub fn is_exposing(&self, list: &Read) -> bool {
        let parent = list.family().and_then(|head| self.inventory.get(&head));
        parent.is_some_and(|parent| parent.view > View::Generic && self.exposing_lists(parent).contains(list))
    }

    /// Whether the child's list is read for nothing but exposures. Applications make the other children in it.
    pub fn is_read_only_for_exposure(&self, child: &ResourceId) -> bool {
        let list = Read::listing(child).filter(|list| matches!(list, Read::Children { .. }) && list.may_expose());
        list.is_some_and(|list| !list.is_watched() && !self.is_in_use(&list) && !self.estate.is_scanned_whole(child))
    }
}
