//! What differs between two sides of an azapi resource, whose body is no block with a schema.

use serde_json::Value;

use super::diff::{Comparison, Difference, Weight};
use crate::compare::azapi::{Comparer, Rules};
use crate::model::attribute::AttributePath;
use crate::model::body::{BODY, change, digested};
use crate::model::projection::is_empty;
use crate::model::report::Change;
use crate::model::secrets::{HIDDEN, Secrets, UNKNOWN};
use crate::terraform::plan::Side;
use crate::terraform::state::azapi::{parsed, with_free_text};

const WRITE_ONLY: &str = "sensitive_body";
/// It may hold anything, and is often given a secret so that a new one replaces the resource.
const TRIGGERS: &str = "replace_triggers_external_values";
/// Beside the body, all that a refresh takes from Azure and a configuration can set.
const FROM_AZURE: [&str; 3] = ["identity", "location", "tags"];

pub fn differences(comparison: &Comparison<'_>, before: Side<'_>, after: Side<'_>) -> Vec<Difference> {
    let [old, new, unknown] = [before.value, after.value, after.unknown].map(|it| arguments(comparison, it));
    let mut found = comparison.between(Side::known(&old), Side { value: &new, unknown: &unknown });
    let triggers = Secrets::from_iter([vec![TRIGGERS.to_owned()]]);
    found.iter_mut().for_each(|it| it.change = it.change.clone().concealed(&triggers));
    found.extend(in_body(comparison, before, after));
    // No plan shows a write-only value, so an update that nothing else explains may be its doing.
    let may_be_unseen = !comparison.is_drift
        && comparison.expressions.is_some_and(|configured| configured.contains_key(WRITE_ONLY))
        && is_empty(&after.value["sensitive_body_version"]);
    if may_be_unseen && found.iter().all(|it| it.weight < Weight::Doubt) {
        found.push(Difference { weight: Weight::Doubt, change: Change::new(WRITE_ONLY, HIDDEN, UNKNOWN) });
    }
    found
}

/// Without the body, and without what the provider works out.
fn arguments(comparison: &Comparison<'_>, side: &Value) -> Value {
    let mut side = side.clone();
    if let Some(fields) = side.as_object_mut() {
        fields.retain(|name, _| match comparison.is_drift {
            true => FROM_AZURE.contains(&name.as_str()),
            false => ![BODY, WRITE_ONLY, "id", "output"].contains(&name.as_str()),
        });
    }
    if let Some(identity) = side.pointer_mut("/identity/0").and_then(Value::as_object_mut) {
        identity.retain(|name, _| name != "principal_id" && name != "tenant_id");
        if let Some(ids) = identity.get_mut("identity_ids").and_then(Value::as_array_mut) {
            ids.sort_by_key(|id| id.as_str().map(str::to_lowercase));
        }
    }
    side
}

fn in_body(comparison: &Comparison<'_>, before: Side<'_>, after: Side<'_>) -> Vec<Difference> {
    let secrets = &with_free_text(before.field("id").text().unwrap_or_default(), &comparison.secrets);
    let [old, new] =
        [before, after].map(|side| digested(&[BODY], &parsed(&side.field(BODY).written_out(true)), secrets));
    let comparer = Comparer { rules: Rules(after.value), secrets, is_between_bodies: true };
    let (mut weight, mut changes) = (Weight::Real, comparer.compare(&old, &new).changes);
    if changes.is_empty() && before.value[BODY] != after.value[BODY] {
        (weight, changes) = (Weight::Spelling, spellings(&BODY.into(), &old, &new));
        // Only the layout of the JSON text differs.
        if changes.is_empty() {
            changes.push(Change::new(BODY, HIDDEN, HIDDEN));
        }
    }
    changes.into_iter().map(|change| Difference { weight, change: change.concealed(secrets) }).collect()
}

fn spellings(at: &AttributePath, old: &Value, new: &Value) -> Vec<Change> {
    if old.is_object() && new.is_object() {
        let names = &Side::known(old).names() | &Side::known(new).names();
        return names.into_iter().flat_map(|name| spellings(&at.clone().field(name), &old[name], &new[name])).collect();
    }
    Vec::from_iter((old != new).then(|| change(at.clone(), old, new)))
}
