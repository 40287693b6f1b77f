//! `failed`: Azure could not finish a write, or never does. Terraform's plan shows neither.

use serde_json::Value;

use crate::azure::inventory::Resource;
use crate::catalog::catalog;
use crate::detect::{Answer, Case, Decision, Ground, Subject, Verdict, health};
use crate::model::projection::text_at;
use crate::model::resource_id::ResourceId;

pub(super) fn check<'a>(case: &Case<'a, '_>, subject: &Subject<'a>, resource: &Resource, body: &Value) -> Answer<'a> {
    let Some(trouble) = health::trouble(resource, body) else { return Ok(Decision::Clear) };
    // Where a private link's far end was deleted, triage gives that loss the finding.
    let far_end = trouble.status.and_then(|status| ResourceId::parse(&text_at(body, status.far_end?)?));
    let is_echo = shares_its_parents(case, resource) || lost_its_other_half(case, resource, body);
    // An echo is reported only for a stranger, so the others are not worth a request each.
    if !is_echo || subject.adoption.is_some() {
        case.azure.confirm(resource)?;
    }
    let is_owner_unread = subject.address.is_none() && !case.estate.is_whole();
    let verdict = case.verdict(Ground::Failed { trouble, is_echo, is_owner_unread }, subject.clone());
    Verdict { target: health::target_of(resource, body).or(far_end), ..verdict }.holds()
}

/// A write to a network marks all its subnets too.
fn shares_its_parents(case: &Case<'_, '_>, resource: &Resource) -> bool {
    let Some(parent) = resource.id.parent().filter(|parent| case.estate.owner(parent).is_some()) else { return false };
    resource.provisioning_state.is_some()
        && catalog().inlines(&parent, resource.id.collection())
        && case
            .azure
            .inventory
            .get(&parent)
            .is_some_and(|parent| parent.provisioning_state == resource.provisioning_state)
}

/// A peering is Disconnected when the one that pointed back was deleted, which is reported as `missing`.
fn lost_its_other_half(case: &Case<'_, '_>, resource: &Resource, body: &Value) -> bool {
    let Some((own_network, target)) = resource.id.parent().zip(health::target_of(resource, body)) else {
        return false;
    };
    let mut halves = case.estate.pointing_at(&own_network).iter().filter_map(|owner| owner.instance.id.as_ref());
    halves.any(|half| half.parent().as_ref() == Some(&target) && case.azure.inventory.is_gone(half))
}
