//! `phantom`: Azure spells a referenced ID in a way that the provider shows as a diff.

use serde_json::Value;

use crate::azure::inventory::Resource;
use crate::catalog::{Attribute, Trip};
use crate::compare;
use crate::detect::managed::Managed;
use crate::detect::{Answer, Case, Decision, Ground, Subject, Verdict, inline};
use crate::model::projection::{text, text_at};
use crate::model::report::Change;
use crate::reads::Known;

pub(super) fn check<'a>(case: &Case<'a, '_>, managed: &Managed<'a, '_>) -> Answer<'a> {
    let Managed { owner, resource, body, .. } = managed;
    let (state, mut pending) = (managed.wanted.as_ref().unwrap_or(&managed.state), managed.drift.pending.clone());
    let is_detached = managed.is_detached.clone()?;
    let Some(known) = owner.instance.known_type().filter(|_| !is_detached) else { return Ok(Decision::Clear) };
    let mut found = pending.note(respelled(case, known.attributes().iter(), state, resource, body)).unwrap_or_default();
    for member in inline::members(case, *owner, state, &mut pending) {
        let Some((ours, child)) = member.in_state.zip(case.azure.inventory.get(&member.id)) else { continue };
        let name = compare::member_name(member.block, member.id.name());
        let inner = respelled(case, known.inline_attributes(member.block), ours, child, &child.body.value());
        found.extend(pending.note(inner).into_iter().flatten().map(|(trip, change)| (trip, change.within(&name))));
    }
    // What is not read yet may be a real change.
    pending.finish()?;
    let Some(worst) = found.iter().map(|(trip, _)| *trip).max() else { return Ok(Decision::Clear) };
    let changes = owner.conceal(found.into_iter().map(|(_, change)| change).collect());
    Verdict { changes, ..case.verdict(Ground::Phantom(worst), Subject::owned(*owner)) }.holds()
}

fn respelled<'a>(
    case: &Case<'_, '_>,
    attributes: impl Iterator<Item = (&'a String, &'a Attribute)>,
    state: &Value,
    resource: &Resource,
    body: &Value,
) -> Known<Vec<(Trip, Change)>> {
    let found = attributes.filter_map(|(name, attribute)| {
        let trip = attribute.notes.trips.filter(|_| !case.is_taken_over(&resource.id, attribute))?;
        let (ours, theirs) = text_at(state, name).zip(attribute.in_azure(body).first().map(text))?;
        let is_respelled = ours != theirs && ours.to_lowercase() == theirs.to_lowercase();
        is_respelled.then(|| case.azure.confirm(resource).map(|()| (trip, Change::new(name.as_str(), ours, theirs))))
    });
    found.collect()
}
