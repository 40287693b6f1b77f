//! Subscriptions that are scanned whole: what lies outside managed groups, and every kind of child inside them.

mod census;

use std::collections::BTreeMap;

pub use census::{managed_shares, narrowed};

use super::evidence::Presence;
use super::{Case, Ground, Standing, Verdict};
use crate::azure::inventory::{GRANTS, Need, Read, View, leaves_gets};
use crate::model::resource_id::ResourceId;

/// How many of each ARM type, in lower case.
pub type Holdings = BTreeMap<String, usize>;

pub(super) fn survey(case: &Case<'_, '_>) {
    let Case { estate, azure, .. } = case;
    let ids = estate.instances().filter_map(|owner| owner.instance.id.as_ref());
    for parent in ids.filter(|id| estate.is_scanned_whole(id) && estate.owner(id).is_some()) {
        // What is gone has no children to ask for.
        if azure.inventory.get(parent).is_some() {
            case.list_children(parent);
        }
    }
}

impl Case<'_, '_> {
    /// Asks for every kind of child under the resource. A list that does not apply to it is no gap.
    pub(super) fn list_children(&self, parent: &ResourceId) {
        for list in Read::all_children(parent).filter(|list| !self.puts_off(list)) {
            let mut known = self.estate.inside(list.scope()).iter().filter_map(|owner| owner.instance.id.as_ref());
            let has_failed = self.azure.inventory.outcome(&list).is_some_and(Result::is_err);
            // A state has such a child here, so the list applies.
            if !(has_failed && known.any(|child| Read::listing(child).as_ref() == Some(&list))) {
                self.azure.venture(list, Need::Routine);
            }
        }
    }
}

/// For a resource that has nothing to do with the estate. `None` if it is not looked for, or Azure's own.
pub(super) fn standing(case: &Case<'_, '_>, id: &ResourceId) -> Option<Standing> {
    let Case { estate, azure, .. } = case;
    if !estate.is_scanned_whole(id) {
        return None;
    }
    let is_outside = match id.group() {
        // Such a group is left to whoever hands it out, and what is in it is judged one by one.
        Some(group) if estate.has_resources_in(&group) => !id.is_group(),
        // The generic list shows what went with a deleted group for a while.
        Some(group) => azure.inventory.get(&group).is_some(),
        None => id.arm_type() == GRANTS && id.parent().is_some_and(|scope| scope.is_subscription()),
    };
    (is_outside && !id.ancestors().any(|above| estate.is_claimed(&above))).then_some(Standing::Outside)
}

/// Whether a stranger must wait for a read. What lies in a group that is itself the finding gets no GET of its own.
pub(super) fn is_awaited(case: &Case<'_, '_>, id: &ResourceId, standing: Option<Standing>) -> bool {
    let is_only_counted = standing == Some(Standing::Outside)
        && id.group().is_some_and(|group| group != *id && !case.estate.has_resources_in(&group));
    if !is_only_counted {
        return matches!(case.locate(id), Presence::Unknown) && !case.azure.inventory.cannot_check(id);
    }
    // The list of its type shows whose it is, and what it exposes.
    let inventory = case.azure.inventory;
    let is_bare = inventory.get(id).is_some_and(|resource| resource.view == View::Generic);
    let list = Read::listing(id).filter(|list| list.scope().is_subscription() || list.scope().is_group());
    let Some(list) = list.filter(|_| is_bare) else { return false };
    let is_read = inventory.outcome(&list).is_some_and(|outcome| outcome.as_ref().err().is_none_or(leaves_gets));
    case.azure.want(list);
    !is_read
}

/// Gives each group that no state has the count of what it holds, in place of a verdict on each.
pub(super) fn count_holdings(case: &Case<'_, '_>, verdicts: &mut Vec<Verdict<'_>>) {
    if case.estate.scanned_whole.is_empty() {
        return;
    }
    verdicts.retain(|verdict| {
        !(verdict.subject.is_outside && matches!(verdict.ground, Ground::Stranger { is_inside_another: true, .. }))
    });
    let holdings = census::holdings(case.estate, case.azure.inventory);
    for Verdict { subject, holds, .. } in verdicts.iter_mut().filter(|verdict| verdict.subject.is_outside) {
        *holds = subject.id.as_ref().and_then(|id| holdings.get(id)).cloned().unwrap_or_default();
    }
}
