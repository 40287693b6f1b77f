//! `missing`: in a state, and gone from Azure.

use std::collections::BTreeSet;

use serde_json::Value;

use super::evidence::Presence;
use super::{Case, Ground, Subject, Verdict};
use crate::catalog::catalog;
use crate::estate::Owner;
use crate::model::resource_id::ResourceId;

pub(super) fn judge<'a>(case: &Case<'a, '_>, owner: Owner<'a>, id: &ResourceId) -> Verdict<'a> {
    let holders = id.ancestors().filter(|holder| !holder.is_subscription());
    let ground = Ground::Missing {
        has_dependants: !case.estate.inside(id).is_empty() || !case.estate.pointing_at(id).is_empty(),
        moved: None,
        holder: holders.take_while(|holder| matches!(case.locate(holder), Presence::Gone)).last(),
    };
    Verdict { target: owner.target(), ..case.verdict(ground, Subject::owned(owner)) }
}

/// The groups and parents that no state manages, and that are gone with something that one does.
pub(super) fn holders<'a>(case: &Case<'a, '_>, verdicts: &[Verdict<'a>]) -> Vec<Verdict<'a>> {
    let holders = verdicts.iter().filter_map(|verdict| match &verdict.ground {
        Ground::Missing { holder, .. } => holder.as_ref().filter(|holder| case.estate.owner(holder).is_none()),
        _ => None,
    });
    let verdict = |holder: &ResourceId| {
        let terraform_type = catalog().type_for(holder, &Value::Null).map(|known| known.name);
        case.verdict(Ground::HolderGone { lost: Vec::new() }, Subject { terraform_type, ..Subject::resource(holder) })
    };
    holders.collect::<BTreeSet<_>>().into_iter().map(verdict).collect()
}

/// Whether `id` has lost its reference to `target` because a managed resource was deleted: that one, or what held
/// it. While that is so, or may be, nothing on `id` is ruled out.
pub(super) fn took_its_reference(case: &Case<'_, '_>, id: &ResourceId, target: &ResourceId) -> bool {
    let is_owned = |id: &ResourceId| case.estate.owner(id).is_some();
    let is_in_doubt = is_owned(target) && !matches!(case.locate(target), Presence::Present(_));
    let is_gone = target.and_ancestors().any(|above| case.azure.inventory.is_gone(&above) && is_owned(&above));
    if is_in_doubt || is_gone {
        case.azure.leave_undecided(id);
    }
    is_gone
}
