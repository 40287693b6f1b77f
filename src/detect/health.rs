//! What Azure itself says of a resource: whether it is in trouble, and what it points at.

use serde_json::Value;

use super::{Case, Subject};
use crate::azure::inventory::{Resource, View};
use crate::catalog::catalog;
use crate::model::projection::text_at;
use crate::model::report::Kind;
use crate::model::resource_id::ResourceId;
use crate::reads::Known;

pub struct Trouble {
    /// Such as `provisioningState`.
    pub property: &'static str,
    pub value: String,
    pub is_transitional: bool,
    /// The row of the catalog's statuses that says so. Writing the resource again does not mend these.
    pub status: Option<&'static crate::catalog::Status>,
}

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

/// Unknown if the resource may be Failed, by a list or by an earlier scan, and no GET has told. What a failure would
/// explain waits for that.
pub(super) fn confirm_trouble(case: &Case<'_, '_>, id: &ResourceId) -> Known<()> {
    match case.azure.inventory.get(id) {
        Some(resource) if resource.view != View::Fetched && is_troubled(resource) => case.azure.confirm(resource),
        None if case.earlier(Kind::Failed, &Subject::resource(id)).is_some() => case.azure.locate(id).map(drop),
        _ => Ok(()),
    }
}

pub(super) fn trouble(resource: &Resource, body: &Value) -> Option<Trouble> {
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

pub(super) fn target_of(resource: &Resource, body: &Value) -> Option<ResourceId> {
    catalog().pointer(&resource.id)?.in_azure(body)
}
