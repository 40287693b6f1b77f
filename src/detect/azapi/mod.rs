//! azapi says what it owns: its body and identity are compared with ARM's answer at its own api-version.

pub(super) mod fight;
mod identity;
pub(super) mod trial;

use std::collections::HashSet;

use serde_json::Value;

use super::evidence::Presence;
use super::{Case, Subject, changed};
use crate::azure::inventory::{Answer, Read, Resource, Version, View};
use crate::catalog::catalog;
use crate::estate::{Estate, Owner};
use crate::model::body::{BODY, Comparer, Rules};
use crate::model::projection::is_empty;
use crate::model::report::{Change, Finding, Kind};
use crate::model::resource_id::ResourceId;
use crate::terraform::state::{Status, azapi};

impl Estate<'_> {
    /// The resources whose whole bodies a scan needs.
    pub fn azapi_ids(&self) -> HashSet<ResourceId> {
        self.instances().filter(|it| is_compared(*it)).filter_map(|it| it.instance.id.clone()).collect()
    }
}

fn is_compared(owner: Owner<'_>) -> bool {
    owner.instance.is_azapi() && owner.instance.status != Status::Deposed
}

/// From `type`, which is such as `Microsoft.Web/sites@2024-04-01`.
pub(super) fn version(state: &Value) -> Version {
    Some(state["type"].as_str()?.split_once('@')?.1.into())
}

fn needs_an_answer(state: &Value) -> bool {
    version(state).is_some() && (!is_empty(&state[BODY]) || state.get("identity").is_some())
}

/// The cheapest read that may show the resource's body.
fn first_read(id: &ResourceId) -> Read {
    let guess = || match id.parent().filter(|_| catalog().arm_of(id).is_none())? {
        parent if id.is_child() => Some(Read::children(parent, id.collection())),
        parent => {
            let scope = if parent.is_group() { parent.subscription()? } else { parent };
            Some(Read::OfType { scope, arm_type: id.arm_type() })
        }
    };
    let list = Read::listing(id).or_else(guess).filter(|_| !catalog().is_settings(id));
    list.unwrap_or_else(|| Read::One(id.clone()))
}

/// Asks for the bodies in the first round, beside the lists that show what exists.
pub(super) fn survey(case: &Case<'_, '_>) {
    for owner in case.estate.instances().filter(|owner| is_compared(*owner)) {
        let state = owner.instance.attributes.value();
        if let Some(id) = owner.instance.id.as_ref().filter(|_| needs_an_answer(&state)) {
            case.want_in_turn(first_read(id).at(&version(&state)));
        }
    }
}

fn fetched<'i>(case: &Case<'_, 'i>, id: &ResourceId, version: &Version) -> Option<&'i Answer> {
    case.azure.want(Read::One(id.clone()).at(version));
    case.azure.inventory.answer(id, version).filter(|answer| answer.view == View::Fetched)
}

fn comparer<'s>(owner: Owner<'s>, state: &'s Value) -> Comparer<'s> {
    Comparer { rules: Rules(state), secrets: &owner.instance.secrets, is_between_bodies: false }
}

/// In the body and the identity. `None` for other providers' instances, and until a GET has shown what differs.
pub(super) fn changes(
    case: &Case<'_, '_>,
    owner: Owner<'_>,
    state: &Value,
    resource: &Resource,
) -> Option<Vec<Change>> {
    if !owner.instance.is_azapi() || !needs_an_answer(state) {
        return None;
    }
    let (id, version, inventory) = (&resource.id, version(state), case.azure.inventory);
    let differences = |answer: &Answer| {
        let body = case.trial.applied(id, &answer.body);
        let mut found = comparer(owner, state).compare(&state[BODY], &body);
        found.changes.extend(identity::changes(state, &body));
        found
    };
    // The list comes first.
    let _ = inventory.outcome(&first_read(id).at(&version))?;
    // Lists leave out properties, and the provider takes what is left out for unchanged.
    let seen = inventory.answer(id, &version).map(differences);
    if seen.is_some_and(|seen| seen.changes.is_empty() && (!seen.lacks_a_value || case.rests(id))) {
        return Some(Vec::new());
    }
    // It may have been deleted since it was listed.
    if inventory.has_no_answer(id, &version) {
        case.azure.confirms(resource);
    }
    fetched(case, id, &version).map(|answer| differences(answer).changes)
}

/// An azurerm rival has no attribute in a body, so its silence on one is no agreement with Azure.
pub(super) fn is_beyond(owner: Owner<'_>, rival: Owner<'_>, change: &Change) -> bool {
    owner.instance.is_azapi() && !rival.instance.is_azapi() && change.attribute.top() == BODY
}

/// Several updates may set parts of one resource, and each has its own findings.
pub(super) fn subject<'a>(case: &Case<'a, '_>, owner: Owner<'a>) -> Subject<'a> {
    let is_update = |owner: &&Owner<'_>| owner.instance.terraform_type() == azapi::UPDATE;
    let claims = owner.instance.id.iter().flat_map(|id| case.estate.claims(id));
    let mut subject = Subject::owned(owner);
    if is_update(&&owner) && claims.filter(is_update).count() > 1 {
        subject.facet = Some(format!("{}/{}", azapi::UPDATE, owner.instance.address));
    }
    subject
}

/// Its differences need more to be seen again than the body that the catalog keeps.
fn rests_on_a_body(finding: &Finding) -> bool {
    let is_in_answer = |change: &Change| change.attribute.tag().is_none() && change.attribute.top() != "location";
    finding.terraform_type.as_deref().is_some_and(|name| [azapi::RESOURCE, azapi::UPDATE].contains(&name))
        && finding.changes.iter().any(|change| finding.kind == Kind::Contested || is_in_answer(change))
}

/// The instance that a finding is about; or, once that has been renamed, those that may be it.
fn instances_of<'a>(case: &Case<'a, '_>, finding: &Finding, id: &ResourceId) -> Vec<Owner<'a>> {
    let all = Vec::from_iter(case.estate.claims(id).iter().copied().filter(|owner| is_compared(*owner)));
    let named = all.iter().find(|owner| finding.address == Some(owner.instance.address.to_string()));
    named.map(|owner| vec![*owner]).unwrap_or(all)
}

/// Whether a GET has shown all that an open finding speaks of.
pub(super) fn is_seen_whole(case: &Case<'_, '_>, finding: &Finding, id: &ResourceId) -> bool {
    if !rests_on_a_body(finding) {
        return true;
    }
    let is_read = |host: &Owner<'_>| {
        host.instance.id.as_ref().is_some_and(|id| {
            matches!(case.locate(id), Presence::Present(found) if case.azure.confirms(found))
                && !case.azure.is_undecided(id)
                && (!host.instance.is_azapi()
                    || fetched(case, id, &version(&host.instance.attributes.value())).is_some())
        })
    };
    let owners = instances_of(case, finding, id);
    // What has left the states names no version.
    (!owners.is_empty() || fetched(case, id, &None).is_some())
        && owners.iter().all(is_read)
        && (finding.kind != Kind::Contested || fight::hosts(case, id).iter().all(is_read))
}

/// Azure's side of the finding's changes now: in the body, in the identity, and in a resource that it fights.
pub(super) fn readings(case: &Case<'_, '_>, finding: &Finding, id: &ResourceId) -> Vec<Change> {
    let mut found = Vec::new();
    if !rests_on_a_body(finding) {
        return found;
    }
    let wanted: Vec<String> = finding.changes.iter().map(|change| change.attribute.to_string()).collect();
    let mut states: Vec<_> = instances_of(case, finding, id).iter().map(|it| it.instance.attributes.value()).collect();
    states.push(Value::Null);
    for state in &states {
        let Some(answer) = case.azure.inventory.answer(id, &version(state)) else { continue };
        let comparer = Comparer { rules: Rules(state), secrets: &Default::default(), is_between_bodies: false };
        let body = answer.body.value();
        found.extend(comparer.readings(&BODY.into(), &body, &wanted));
        found.extend(identity::readings(&body));
    }
    for host in fight::hosts(case, id).into_iter().filter(|_| finding.kind == Kind::Contested) {
        let terraform_type = Some(host.instance.terraform_type().to_owned());
        let theirs = Finding { terraform_type, ..finding.clone() };
        let resource = host.instance.id.as_ref().and_then(|id| case.azure.inventory.get(id));
        found.extend(resource.into_iter().flat_map(|resource| changed::readings(case, &theirs, resource)));
    }
    found
}
