//! `failed`: Azure could not finish a write, or never does. Terraform's plan shows neither.

use serde_json::Value;

use super::{Case, Ground, Subject, Trouble, Verdict, dangling};
use crate::azure::inventory::{Resource, View};
use crate::catalog::catalog;
use crate::model::projection::text_at;
use crate::model::report::Kind;
use crate::model::resource_id::ResourceId;

const FINAL: &[&str] = &["failed", "canceled", "cancelled"];
/// Services invent their own words for success (`Ready`, `Running`), so only these count as unfinished.
const TRANSITIONAL: &[&str] = &[
    "accepted",
    "creating",
    "deleting",
    "deploying",
    "inprogress",
    "migrating",
    "moving",
    "provisioning",
    "scaling",
    "updating",
    "upgrading",
];

/// Broken for good, and not merely in transition.
pub(super) fn is_broken(resource: &Resource, body: &Value) -> bool {
    trouble(resource, body).is_some_and(|trouble| !trouble.is_transitional)
}

pub(super) fn is_troubled(resource: &Resource) -> bool {
    trouble(resource, &resource.body.value()).is_some()
}

/// It may be Failed, by a list or by an earlier scan, and no GET has told. What a failure would explain waits.
pub(super) fn is_unconfirmed(case: &Case<'_, '_>, id: &ResourceId) -> bool {
    match case.azure.inventory.get(id) {
        Some(resource) => resource.view != View::Fetched && is_troubled(resource) && !case.azure.confirms(resource),
        None => !case.azure.inventory.is_gone(id) && case.earlier(Kind::Failed, &Subject::resource(id)).is_some(),
    }
}

fn trouble(resource: &Resource, body: &Value) -> Option<Trouble> {
    if let Some(state) = resource.provisioning_state.as_deref() {
        let is_among = |states: &[&str]| states.iter().any(|known| known.eq_ignore_ascii_case(state));
        if is_among(FINAL) || is_among(TRANSITIONAL) {
            return Some(Trouble {
                property: "provisioningState",
                value: state.to_owned(),
                is_transitional: is_among(TRANSITIONAL),
                status: None,
            });
        }
    }
    let broken = |path: &'static str, value: &str, status| Trouble {
        property: path.trim_start_matches("properties."),
        value: value.to_owned(),
        is_transitional: false,
        status,
    };
    let arm_type = resource.id.arm_type();
    let mut signs = catalog().arm(&arm_type)?.habits.broken_when.iter();
    let sign = signs.find(|(path, value)| text_at(body, path).is_some_and(|seen| seen.eq_ignore_ascii_case(value)));
    sign.map(|(path, value)| broken(path, value, None)).or_else(|| {
        let mut statuses = catalog().statuses(&arm_type).iter();
        statuses.find_map(|status| Some(broken(status.path, status.broken_in(body)?, Some(status))))
    })
}

pub(super) fn judge<'a>(
    case: &Case<'a, '_>,
    subject: &Subject<'a>,
    resource: &Resource,
    body: &Value,
) -> Option<Verdict<'a>> {
    let trouble = trouble(resource, body)?;
    // Where a private link's far end was deleted, triage gives that loss the finding.
    let far_end = trouble.status.and_then(|status| ResourceId::parse(&text_at(body, status.far_end?)?));
    let is_echo = shares_its_parents(case, resource) || lost_its_other_half(case, resource, body);
    let is_owner_unread = subject.address.is_none() && !case.estate.is_whole();
    let verdict = case.verdict(Ground::Failed { trouble, is_echo, is_owner_unread }, subject.clone());
    // An echo is reported only for a stranger, so the others are not worth a request each.
    let is_believed = is_echo && subject.adoption.is_none() || case.azure.confirms(resource);
    is_believed.then(|| Verdict { target: dangling::target_of(resource, body).or(far_end), ..verdict })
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
    let Some((own_network, target)) = resource.id.parent().zip(dangling::target_of(resource, body)) else {
        return false;
    };
    let mut halves = case.estate.pointing_at(&own_network).iter().filter_map(|owner| owner.instance.id.as_ref());
    halves.any(|half| half.parent().as_ref() == Some(&target) && case.azure.inventory.is_gone(half))
}
