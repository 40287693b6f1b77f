//! A resource that is missing because it was moved to another group or subscription. A move keeps its type, its name,
//! its region and its tags.

use std::collections::HashMap;

use super::grants::is_a_grant;
use super::standing::is_azures_own;
use super::{Adoption, Case, Ground, Verdict, placement};
use crate::azure::inventory::Resource;
use crate::catalog::{Entry, catalog};
use crate::compare;
use crate::estate::Owner;
use crate::model::report::Confidence;
use crate::model::resource_id::ResourceId;
use crate::reads::Wanted;

pub struct Move {
    pub to: ResourceId,
    /// What is inside it in the same state, and has a new ID too. Parents come first.
    pub along: Vec<Adoption>,
}

type Likeness = (String, String);

fn likeness(id: &ResourceId) -> Option<Likeness> {
    id.parent().filter(ResourceId::is_group).map(|_| (id.arm_type(), id.name().to_lowercase()))
}

/// Gives each such verdict its new place, where one resource was lost and one like it is in no state.
pub(super) fn trace<'a>(case: &Case<'a, '_>, verdicts: &mut [Verdict<'a>], wanted: &mut Wanted) {
    let mut lost: HashMap<Likeness, Vec<&mut Verdict<'a>>> = HashMap::new();
    for verdict in verdicts.iter_mut().filter(|it| matches!(it.ground, Ground::Missing { .. })) {
        if let Some(key) = verdict.subject.id.as_ref().filter(|_| verdict.subject.facet.is_none()).and_then(likeness) {
            lost.entry(key).or_default().push(verdict);
        }
    }
    if lost.is_empty() || !case.estate.is_whole() {
        return;
    }
    let mut found: HashMap<Likeness, Vec<&Resource>> = HashMap::new();
    for resource in case.azure.inventory.resources().filter(|it| case.estate.owner(&it.id).is_none()) {
        if let Some(key) = likeness(&resource.id).filter(|key| lost.contains_key(key)) {
            found.entry(key).or_default().push(resource);
        }
    }
    for (key, mut verdicts) in lost {
        let ([verdict], Some(candidates)) = (&mut verdicts[..], found.get(&key)) else { continue };
        let Some(owner) = verdict.subject.id.as_ref().and_then(|id| case.estate.owner(id)) else { continue };
        let mut fitting = candidates.iter().filter(|candidate| {
            is_it(case, owner, candidate) && wanted.note(case.azure.fetch(&candidate.id)).flatten().is_some()
        });
        let Some(to) = fitting.next().filter(|_| fitting.next().is_none()).map(|resource| &resource.id) else {
            continue;
        };
        let mut adoptions = adoptions(case, owner, to, wanted).into_iter();
        if let (Some(own), Ground::Missing { moved, .. }) = (adoptions.next(), &mut verdict.ground) {
            *moved = Some(Move { to: to.clone(), along: adoptions.collect() });
            verdict.subject.adoption = Some(own);
        }
    }
}

fn is_it(case: &Case<'_, '_>, owner: Owner<'_>, candidate: &Resource) -> bool {
    let (id, state, body) = (&candidate.id, owner.instance.attributes.value(), candidate.body.value());
    let has_its_tags = || compare::tags(&state["tags"], body.get("tags")).is_empty();
    compare::location(&state, &body).is_none()
        && (catalog().is_named_globally(id) || has_its_tags())
        && !is_azures_own(case, id, &body)
}

/// The owner's own first, or none.
fn adoptions(case: &Case<'_, '_>, owner: Owner<'_>, to: &ResourceId, wanted: &mut Wanted) -> Vec<Adoption> {
    let Some(from) = &owner.instance.id else { return Vec::new() };
    let to = placement::spelled_as_in_states(case.estate, to, Some(owner.state));
    let mut adoption = |one: Owner<'_>| {
        let id = ResourceId::parse(&format!("{to}{}", one.instance.id.as_ref()?.as_str().get(from.as_str().len()..)?))?;
        let id = match one.instance.known_type() {
            Some(known) if let Some(membership) = known.membership() => {
                let attributes = one.instance.attributes.value();
                membership.import_id(id.as_str(), &Entry { key: known.member_key(&attributes)?, attributes })?
            }
            // Any other facet's ID is of the provider's making.
            Some(known) if one.instance.is_facet() && known.mapping.association.is_none() => return None,
            Some(known) if one.is(owner) || id.is_child() => known.import_id(&id)?,
            // A lock or a diagnostic setting may have stayed behind.
            Some(known) => wanted.note(case.azure.locate(&id))?.and_then(|_| known.import_id(&id))?,
            None => id.to_string(),
        };
        let address = one.instance.address.clone();
        Some(Adoption { address, id, confidence: Confidence::Inferred, block: None, possible_block: None })
    };
    // A URL does not change, and a grant does not move.
    let goes_along = |one: &Owner<'_>| {
        let is_inside = |id: &ResourceId| id.and_ancestors().any(|above| above == *from) && !is_a_grant(id);
        !one.is(owner) && one.instance.id.as_ref().is_some_and(is_inside) && one.instance.in_storage.is_none()
    };
    let mut along: Vec<_> = owner.state.owners().filter(goes_along).filter_map(&mut adoption).collect();
    along.sort_by_key(|adoption| adoption.id.matches('/').count());
    adoption(owner).map(|own| std::iter::once(own).chain(along).collect()).unwrap_or_default()
}
