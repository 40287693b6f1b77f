//! What this scan saw of the findings that earlier scans left open.

use std::borrow::Cow;
use std::collections::HashMap;

use super::evidence::Presence;
use super::{Case, Subject, Verdict, azapi, changed, dangling, failed, inline, lost_states};
use crate::azure::inventory::{Read, Resource};
use crate::compare;
use crate::estate::Owner;
use crate::model::address::Address;
use crate::model::lock::LockStatus;
use crate::model::record::Record;
use crate::model::report::{Change, Finding, Kind};
use crate::model::resource_id::ResourceId;

/// A finding's subject was read, so whatever no verdict now says of it does not hold.
#[derive(Debug, Default)]
pub struct Sighting {
    /// No verdict says it, yet Azure is as the finding described it: the state has moved.
    pub is_azure_unmoved: bool,
    /// The finding's differences of which that is so.
    pub unmoved: Vec<Change>,
    /// A verdict has one of its differences still.
    pub lasts: bool,
}

pub(super) fn of_open_findings<'a>(case: &Case<'a, '_>, verdicts: &[Verdict<'_>]) -> HashMap<&'a str, Sighting> {
    let scanned = verdicts.iter().rev().filter(|verdict| !verdict.is_from_plan());
    let by_id: HashMap<&str, &Verdict<'_>> = scanned.map(|verdict| (verdict.id.as_str(), verdict)).collect();
    let records = case.circumstances.open.iter().filter(|record| !record.finding.from_plan);
    let sightings = records.filter_map(|Record { finding, doubt, .. }| {
        let mut seen = Cow::Borrowed(finding);
        if !doubt.gained.is_empty() {
            seen.to_mut().changes.extend(doubt.gained.clone());
        }
        Some((finding.id.as_str(), sighting(case, &seen, by_id.get(finding.id.as_str()).copied())?))
    });
    sightings.collect()
}

fn sighting(case: &Case<'_, '_>, finding: &Finding, verdict: Option<&Verdict<'_>>) -> Option<Sighting> {
    // A state that is neither here nor vanished has a new name, so its finding is judged by the resource alone.
    let state = finding.state.as_deref().and_then(|name| case.estate.state(name));
    let id = finding.resource();
    if let Some(id) = id.as_ref().filter(|id| !id.is_subscription()) {
        case.locate(id);
    }
    if state.is_some_and(|state| lost_states::is_out_of_sight(case, state)) {
        return None;
    }
    // What rests on the configuration is not over because a file of it is broken.
    let rests_on_code = matches!(finding.kind, Kind::Unapplied | Kind::Contested | Kind::Missing)
        || finding.changes.iter().any(|change| change.configuration.is_some());
    let has_gaps = state.and_then(|state| state.configuration.as_ref()).is_some_and(|code| !code.gaps.is_empty());
    if rests_on_code && has_gaps && verdict.is_none() || finding.kind == Kind::Unapplied && !case.estate.is_whole() {
        return None;
    }
    let is_seen = match (finding.kind, id) {
        (Kind::StuckLock, _) => state.is_none_or(|state| state.has_vanished || state.lock != LockStatus::Unknown),
        (Kind::RegistrationStuck, Some(id)) => {
            case.azure.inventory.outcome(&Read::Registrations(id)).is_some_and(Result::is_ok)
        }
        (_, None) => true,
        (_, Some(id)) => return of_resource(case, finding, &id, verdict),
    };
    is_seen.then(Sighting::default)
}

fn of_resource(
    case: &Case<'_, '_>,
    finding: &Finding,
    id: &ResourceId,
    verdict: Option<&Verdict<'_>>,
) -> Option<Sighting> {
    let resource = match case.locate(id) {
        Presence::Present(resource) => resource,
        Presence::Gone => {
            let is_azure_unmoved = finding.kind == Kind::Missing && verdict.is_none() && !is_made_anew(case, finding);
            return Some(Sighting { is_azure_unmoved, ..Sighting::default() });
        }
        Presence::Unknown => return case.azure.inventory.cannot_check(id).then(Sighting::default),
    };
    let is_still_outside = finding.outside && case.estate.owner(id).is_none();
    // It was not looked for.
    if is_still_outside && !case.estate.is_scanned_whole(id) && case.estate.owner_above(id).is_none() {
        return None;
    }
    let may_be_anothers = (finding.address.is_none() || finding.kind == Kind::Contested) && !case.estate.is_whole();
    // What still holds and has no differences needs no request.
    let is_plain = verdict.is_some() && finding.changes.is_empty();
    if may_be_anothers || is_plain || lost_states::is_only_in_a_copy(case, id) {
        return None;
    }
    let is_read = case.azure.inventory.cannot_check(id) || case.azure.confirms(resource);
    if !azapi::is_seen_whole(case, finding, id) || !is_read || case.azure.is_undecided(id) {
        return None;
    }
    let is_held = |old: &&Change| verdict.is_some_and(|it| it.changes.iter().any(|new| new.attribute == old.attribute));
    let (held, ended): (Vec<_>, Vec<_>) = finding.changes.iter().partition(is_held);
    let unmoved = unmoved(case, finding, resource, ended);
    // The configuration was known to want the old value, and is not known to have stopped.
    let is_in_doubt = |old: &Change| owner_of(case, finding, id).is_some_and(|it| it.cannot_tell(&old.attribute));
    if unmoved.iter().any(|old| old.configuration.is_some() && is_in_doubt(old)) {
        return None;
    }
    let body = resource.body.value();
    let is_azure_unmoved = match finding.kind {
        Kind::Changed | Kind::Phantom | Kind::Contested => !unmoved.is_empty(),
        Kind::Missing => {
            is_facet(case, finding, id) && owner_of(case, finding, id).is_none() && !is_made_anew(case, finding)
        }
        Kind::Failed => failed::is_broken(resource, &body),
        Kind::Dangling => {
            dangling::target_of(resource, &body).is_some_and(|target| case.azure.inventory.is_gone(&target))
        }
        Kind::Unmanaged if is_still_outside => false,
        // Its parent's list has taken it in, or what tied it to the estate has left the states.
        Kind::Orphaned | Kind::Unmanaged if case.estate.owner(id).is_none() && !case.estate.is_claimed(id) => {
            let is_listed = |above| inline::listed(case, above, id) == inline::Listed::Declared;
            case.estate.owner_above(id).is_none_or(is_listed)
        }
        _ => false,
    };
    Some(Sighting { is_azure_unmoved, unmoved, lasts: !held.is_empty() })
}

fn unmoved(case: &Case<'_, '_>, finding: &Finding, resource: &Resource, mut ended: Vec<&Change>) -> Vec<Change> {
    // Where the configuration is known and no verdict says otherwise, it agrees with Azure: that is mended.
    let owner = owner_of(case, finding, &resource.id);
    ended.retain(|change| !owner.is_some_and(|owner| owner.is_configured(&change.attribute)));
    if ended.is_empty() || finding.kind == Kind::Unapplied {
        return Vec::new();
    }
    let readings = [changed::readings(case, finding, resource), azapi::readings(case, finding, &resource.id)].concat();
    let is_unmoved = |old: &Change| {
        let mut now = compare::readings_of(old, &readings).peekable();
        match finding.kind {
            _ if now.peek().is_none() => old.azure.is_null(),
            // Here the spelling is the whole of the difference.
            Kind::Phantom => now.any(|reading| reading.repeats(old) && reading.azure != old.state),
            _ => now.any(|reading| reading.repeats(old)),
        }
    };
    ended.into_iter().filter(|old| is_unmoved(old)).cloned().collect()
}

/// An apply has made it again under another ID, as it does a role assignment.
fn is_made_anew(case: &Case<'_, '_>, finding: &Finding) -> bool {
    let address = finding.address.as_ref().and_then(|address| address.parse::<Address>().ok());
    let state = finding.state.as_deref().and_then(|name| case.estate.state(name));
    state.zip(address).is_some_and(|(state, address)| {
        let mut owners = state.owners().filter(|owner| owner.instance.address == address);
        owners.any(|owner| !is_about(case, finding, &Subject::owned(owner)))
    })
}

fn is_facet(case: &Case<'_, '_>, finding: &Finding, id: &ResourceId) -> bool {
    !is_about(case, finding, &Subject::resource(id))
}

pub(super) fn owner_of<'a>(case: &Case<'a, '_>, finding: &Finding, id: &ResourceId) -> Option<Owner<'a>> {
    case.estate.claims(id).iter().copied().find(|owner| is_about(case, finding, &Subject::owned(*owner)))
}

fn is_about(case: &Case<'_, '_>, finding: &Finding, subject: &Subject<'_>) -> bool {
    subject.finding_id(case.circumstances.estate_name, finding.kind) == finding.id
}
