//! `contested`: an azapi body sets a value that another resource, its host, wants otherwise.
//!
//! Which of the host's attributes a path feeds is found by trial, so this needs to know nothing of the mappings.

use serde_json::Value;

use super::{changes, is_compared, subject};
use crate::catalog::catalog;
use crate::detect::{Case, Ground, Verdict, changed, contested};
use crate::estate::Owner;
use crate::model::body::{BODY, Rules, has_veil};
use crate::model::report::Change;
use crate::model::resource_id::ResourceId;
use crate::terraform::state::{Status, azapi};

/// How an azapi instance and one host account for each other's changes.
#[derive(Default)]
struct Overlap {
    /// The host's: Azure has what the body sets.
    won: Vec<Change>,
    /// The body's: Azure has what the host wants.
    lost: Vec<Change>,
    /// The body's, which the host reports as its own: Azure has what neither wants.
    shared: Vec<Change>,
}

pub(in crate::detect) fn judge<'a>(case: &Case<'a, '_>, patch: Owner<'a>) -> Option<Verdict<'a>> {
    let mut fights = hosts_of(case, patch).into_iter().filter_map(|host| {
        let Overlap { won, lost, .. } = overlap(case, patch, host)?;
        let changes = host.conceal([won, lost].concat());
        // Two whole owners have their contest already.
        let is_rival = contested::owners(case, patch).iter().any(|rival| rival.is(host));
        (!changes.is_empty() && !is_rival).then(|| (host, patch.conceal(changes)))
    });
    let (host, mut changes) = fights.next()?;
    changes.extend(fights.flat_map(|(_, changes)| changes));
    Some(Verdict { changes, ..case.verdict(Ground::Overrides { host }, subject(case, patch)) })
}

/// Takes out the changes that are a contest, or that the host reports.
pub(in crate::detect) fn withhold<'a>(case: &Case<'a, '_>, owner: Owner<'a>, changes: &mut Vec<Change>) {
    let Some(id) = owner.instance.id.as_ref().filter(|_| !changes.is_empty()) else { return };
    let as_patch = hosts_of(case, owner).into_iter().filter_map(|host| overlap(case, owner, host));
    let near = case.estate.claims(id).iter().chain(case.estate.inside(id));
    let patches = near.filter(|patch| hosts_of(case, **patch).iter().any(|host| host.is(owner)));
    let won = patches.filter_map(|patch| overlap(case, *patch, owner)).flat_map(|it| it.won);
    let taken: Vec<Change> = as_patch.flat_map(|it| [it.lost, it.shared].concat()).chain(won).collect();
    changes.retain(|change| !has(&taken, change));
}

/// The instances that may compare something in this resource's body: its own, and its parent's.
pub(super) fn hosts<'a>(case: &Case<'a, '_>, id: &ResourceId) -> Vec<Owner<'a>> {
    let parent = id.parent().filter(|_| id.is_child()).and_then(|parent| case.estate.owner(&parent));
    let all = case.estate.claims(id).iter().copied().chain(parent.filter(|parent| !parent.instance.is_azapi()));
    all.filter(|it| it.instance.status != Status::Deposed && it.instance.terraform_type() != azapi::UPDATE).collect()
}

fn hosts_of<'a>(case: &Case<'a, '_>, patch: Owner<'a>) -> Vec<Owner<'a>> {
    let Some(id) = patch.instance.id.as_ref().filter(|_| is_compared(patch)) else { return Vec::new() };
    let mut hosts = hosts(case, id);
    if !patch.instance.is_facet() {
        // A parent does not answer for an inline child that has an owner.
        let is_inline = id.parent().is_some_and(|parent| catalog().inlines(&parent, id.collection()));
        hosts.retain(|host| !host.instance.is_azapi() && (!is_inline || host.instance.id == patch.instance.id));
    }
    hosts
}

/// `None` until both have been read.
fn overlap(case: &Case<'_, '_>, patch: Owner<'_>, host: Owner<'_>) -> Option<Overlap> {
    let [resource, hosting] = [patch, host].map(|it| case.azure.inventory.get(it.instance.id.as_ref()?));
    let (resource, hosting) = resource.zip(hosting)?;
    let (state, host_state) = (patch.instance.attributes.value(), host.instance.attributes.value());
    let ours = changes(case, patch, &state, resource)?;
    let of_host = || {
        let body = case.trial.applied(&hosting.id, &hosting.body);
        changed::confirmed_changes(case, host, &host_state, hosting, &body).0
    };
    let (now, mut overlap) = (of_host(), Overlap::default());
    for (path, value) in leaves(&Rules(&state), &[], &state[BODY]) {
        let supposing = |value| case.trial.with(&resource.id, &path, value, of_host);
        let here = ours.iter().filter(|change| change.attribute.names()[1..].starts_with(&path));
        let here: Vec<Change> = here.cloned().collect();
        if here.is_empty() && !now.is_empty() {
            let other = value.as_bool().map_or_else(|| "another value".into(), |switch| Value::from(!switch));
            let trials = [supposing(None), supposing(Some(other))];
            let moves = |change: &&Change| trials.iter().any(|trial| !trial.contains(change));
            let won = Vec::from_iter(now.iter().filter(moves).filter(|it| !has(&overlap.won, it)).cloned());
            overlap.won.extend(won);
        } else if !here.is_empty() && (host.instance.is_azapi() || !has_veil(value)) {
            let then = supposing(Some(value.clone()));
            if then.iter().any(|change| !has(&now, change)) {
                overlap.lost.extend(here);
            } else if then != now {
                overlap.shared.extend(here);
            }
        }
    }
    Some(overlap)
}

fn has(changes: &[Change], change: &Change) -> bool {
    changes.iter().any(|other| other.attribute == change.attribute)
}

/// What the body sets. A list is one value.
fn leaves<'v>(rules: &Rules<'_>, path: &[&'v str], value: &'v Value) -> Vec<(Vec<&'v str>, &'v Value)> {
    match value {
        _ if value.is_null() || rules.ignores(&path.join(".")) => Vec::new(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, field)| leaves(rules, &[path, &[name]].concat(), field)).collect()
        }
        _ => vec![(path.to_vec(), value)],
    }
}
