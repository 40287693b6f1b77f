//! `phantom`: Azure spells a referenced ID in a way that the provider shows as a diff.

use serde_json::Value;

use super::{Case, Ground, Subject, Verdict, inline};
use crate::azure::inventory::Resource;
use crate::catalog::{Attribute, Trip};
use crate::compare;
use crate::estate::Owner;
use crate::model::projection::{text, text_at};
use crate::model::report::Change;

pub(super) fn judge<'a>(
    case: &Case<'a, '_>,
    owner: Owner<'a>,
    state: &Value,
    resource: &Resource,
    body: &Value,
) -> Option<Verdict<'a>> {
    let known = owner.instance.known_type()?;
    let attributes = known.attributes().iter();
    if known.mapping.inline.is_empty() && attributes.clone().all(|(_, attribute)| attribute.notes.trips.is_none()) {
        return None;
    }
    let mut found = respelled(case, attributes, state, resource, body);
    for member in inline::members(case, owner, state) {
        let Some((ours, child)) = member.in_state.zip(case.azure.inventory.get(&member.id)) else { continue };
        let name = compare::member_name(member.block, member.id.name());
        let inner = respelled(case, known.inline_attributes(member.block), ours, child, &child.body.value());
        found.extend(inner.into_iter().map(|(trip, change)| (trip, change.within(&name))));
    }
    // What is not read yet may be a real change.
    let worst = found.iter().map(|(trip, _)| *trip).max().filter(|_| !case.azure.is_undecided(&resource.id))?;
    let changes = owner.conceal(found.into_iter().map(|(_, change)| change).collect());
    Some(Verdict { changes, ..case.verdict(Ground::Phantom(worst), Subject::owned(owner)) })
}

fn respelled<'a>(
    case: &Case<'_, '_>,
    attributes: impl Iterator<Item = (&'a String, &'a Attribute)>,
    state: &Value,
    resource: &Resource,
    body: &Value,
) -> Vec<(Trip, Change)> {
    let found = attributes.filter(|(_, attribute)| !case.is_taken_over(&resource.id, attribute)).filter_map(
        |(name, attribute)| {
            let trip = attribute.notes.trips?;
            let (ours, theirs) = text_at(state, name).zip(attribute.in_azure(body).first().map(text))?;
            let is_respelled = ours != theirs && ours.to_lowercase() == theirs.to_lowercase();
            (is_respelled && case.azure.confirms(resource)).then(|| (trip, Change::new(name.as_str(), ours, theirs)))
        },
    );
    found.collect()
}
