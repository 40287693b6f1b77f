//! `missing`: in a state, and gone from Azure.

use super::evidence::Presence;
use super::subject::Subject;
use super::{Case, Owner};
use crate::report::{Finding, Kind, Severity};
use crate::resource_id::ResourceId;

/// Only the cause is reported: not the children, facets or links that went with it.
pub(super) fn judge(case: &Case<'_>, owner: Owner<'_>, id: &ResourceId) -> Option<Finding> {
    let went_with_another = id.parent().is_some_and(|parent| is_reported(case, &parent))
        || case.estate.owner(id).is_some_and(|main| !main.is(owner))
        || owner.target().is_some_and(|target| waits_for(case, id, &target));
    (!went_with_another).then(|| {
        let subject = Subject::owned(owner);
        let inside = case.estate.inside(id).len() + case.estate.pointing_at(id).len();
        let more = if inside > 0 { " What was inside it or linked to it is not listed separately." } else { "" };
        finding(case, &subject, format!("{} is in the state, but no longer in Azure.{more}", subject.name()))
    })
}

pub(super) fn finding(case: &Case<'_>, subject: &Subject<'_>, summary: String) -> Finding {
    let terraform = subject.terraform();
    let steps = vec![
        format!("If it should exist, check with {} what will be made again, then apply.", terraform.run(&["plan"])),
        "If it was removed on purpose, take it out of the configuration and apply.".to_owned(),
    ];
    case.finding(Kind::Missing, Severity::Critical, subject, summary, steps)
}

/// Whether a `missing` finding speaks for this resource: its own, or that of something which held it.
pub(super) fn is_reported(case: &Case<'_>, id: &ResourceId) -> bool {
    id.and_ancestors().any(|id| case.azure.inventory.is_gone(&id) && case.estate.owner(&id).is_some())
}

/// Whether the loss of `id` is, or may yet turn out to be, part of the loss of `target`.
pub(super) fn waits_for(case: &Case<'_>, id: &ResourceId, target: &ResourceId) -> bool {
    if case.estate.owner(target).is_none() {
        return is_reported(case, target);
    }
    let is_explained = !matches!(case.locate(target), Presence::Present(_));
    if is_explained {
        case.azure.leave_undecided(id);
    }
    is_explained && case.azure.inventory.is_gone(target)
}
