//! Associations and other facets, which exist only inside their host's body.

use serde_json::Value;

use super::evidence::Presence;
use super::placement::{self, Orphan};
use super::standing::is_azures_own;
use super::{Adoption, Case, Ground, Subject, Verdict, missing};
use crate::azure::inventory::Resource;
use crate::catalog::{Association, Link, catalog};
use crate::estate::Owner;
use crate::model::projection::{select, text, text_at};
use crate::model::resource_id::ResourceId;
use crate::terraform::state::Status;

/// Whether a facet is no longer in its host's body.
pub(super) fn is_undone(case: &Case<'_, '_>, owner: Owner<'_>, state: &Value, host: &Resource, body: &Value) -> bool {
    let Some(known) = owner.instance.known_type() else { return false };
    match (&known.mapping.member, known.link()) {
        (Some(member), _) => {
            member.by.keys().all(|path| select(state, path).is_some()) && member.find(state, body).is_none()
        }
        (None, Some(link)) if link.on_parent => {
            holder(case, link, host).is_some_and(|parent| link.is_undone(state, &parent.body.value()))
        }
        (None, Some(link)) => link.is_undone(state, body),
        (None, None) => false,
    }
}

/// The resource whose body has the link.
fn holder<'i>(case: &Case<'_, 'i>, link: &Link, host: &'i Resource) -> Option<&'i Resource> {
    if !link.on_parent {
        return Some(host);
    }
    let Presence::Present(parent) = case.locate(&host.id.parent()?) else {
        case.azure.leave_undecided(&host.id);
        return None;
    };
    // A finding on the host ends only after a GET of what has the link.
    if !case.azure.confirms(parent) {
        case.azure.leave_undecided(&host.id);
    }
    Some(parent)
}

pub(super) fn undone<'a>(case: &Case<'a, '_>, owner: Owner<'a>, state: &Value, host: &Resource) -> Option<Verdict<'a>> {
    let known = owner.instance.known_type()?;
    let mut subject = Subject::owned(owner);
    let (noun, path, holder) = match (&known.mapping.member, known.link()) {
        (Some(member), _) => (&member.noun, member.by.keys().rfind(|path| text_at(state, path).is_some())?, host),
        (None, Some(link)) => {
            // A host may lose several links of one type, and each is a finding.
            subject.facet = subject.facet.map(|facet| facet + &link.identity(state));
            (&link.noun, link.attribute(state)?, holder(case, link, host)?)
        }
        (None, None) => return None,
    };
    let wanted = text_at(state, path)?;
    let target = ResourceId::parse(&wanted);
    if let Some(target) = &target {
        // Triage gives the target's own loss the finding.
        missing::took_its_reference(case, &host.id, target);
    }
    let shown = text(&owner.instance.secrets.show(&path.split('.').collect::<Vec<_>>(), &wanted.into()));
    let name = ResourceId::parse(&shown).map_or(shown, |id| id.name().to_owned());
    let verdict = case.verdict(Ground::Undone { noun, name }, subject);
    case.azure.confirms(holder).then_some(Verdict { target, ..verdict })
}

/// References on managed hosts that no association has.
pub(super) fn orphans<'a>(case: &Case<'a, '_>) -> Vec<Verdict<'a>> {
    let hosts = case.estate.instances().filter(|_| case.estate.is_whole());
    let found: Vec<(Orphan<'_>, ResourceId)> = hosts.flat_map(|host| unrecorded(case, host)).collect();
    let (orphans, references): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let placements = placement::place(case.estate, &orphans);
    let placed = orphans.iter().zip(references).zip(placements).filter(|(_, placement)| !placement.is_released);
    let verdicts = placed.filter_map(|((orphan, reference), placement)| {
        let Association { noun, joined, .. } = orphan.known.mapping.association.as_ref()?;
        let suffix = if *joined { format!("|{}", catalog().respell(&reference)) } else { String::new() };
        let subject = Subject {
            is_outside: false,
            id: Some(orphan.id.clone()),
            facet: Some(orphan.known.name.to_owned()),
            terraform_type: Some(orphan.known.name),
            state: placement.state,
            address: None,
            adoption: placement.adoption.map(|adoption| Adoption { id: adoption.id + &suffix, ..adoption }),
        };
        let ground = Ground::Unassociated { noun, name: reference.name().to_owned(), is_among_blocks: false };
        Some(Verdict { target: Some(reference), ..case.verdict(ground, subject) })
    });
    verdicts.collect()
}

fn unrecorded<'a>(case: &Case<'_, '_>, host: Owner<'a>) -> Vec<(Orphan<'a>, ResourceId)> {
    let own_type =
        host.instance.known_type().filter(|_| !host.instance.is_facet() && host.instance.status != Status::Deposed);
    let Some((own_type, id)) = own_type.zip(host.instance.id.as_ref()) else { return Vec::new() };
    let unclaimed = catalog().types_on(&own_type.arm_type).filter_map(|known| {
        let association = known.mapping.association.as_ref().filter(|_| !case.estate.has_facet(id, known.name))?;
        let resource = case.azure.inventory.get(id)?;
        let reference = known.link()?.reference(&resource.body.value())?;
        // Before provider 2.0 a subnet could name its group and route table itself.
        let own =
            text_at(&host.instance.attributes.value(), &association.attribute).and_then(|own| ResourceId::parse(&own));
        let is_explained = host.state.state.format == 3 && own.as_ref() == Some(&reference)
            || case.estate.claims(id).iter().any(|claim| claim.instance.is_azapi())
            || case.estate.was_held(&reference)
            || is_azures_own(case, &reference, &Value::Null);
        (!is_explained && case.azure.confirms(resource))
            .then_some((Orphan { id, known, target: None, was_lost: true }, reference))
    });
    unclaimed.collect()
}
