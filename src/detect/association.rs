//! Associations, which exist only as a reference inside their host.

use serde_json::Value;

use super::standing::is_azures_own;
use super::subject::Subject;
use super::{Case, Owner, missing};
use crate::catalog::{Association, TerraformType, catalog};
use crate::inventory::Resource;
use crate::projection::text_at;
use crate::remedy::{self, Orphan, adoption_steps};
use crate::report::{Finding, Kind, Severity};
use crate::resource_id::ResourceId;
use crate::state::Status;

/// What the host refers to in Azure.
fn reference(known: &TerraformType, association: &Association, body: &Value) -> Option<ResourceId> {
    let paths = &known.mapping.attributes.get(&association.attribute)?.azure;
    ResourceId::parse(&paths.iter().find_map(|path| text_at(body, path))?)
}

fn association_of(owner: Owner<'_>) -> Option<(&'static TerraformType, &'static Association)> {
    let known = owner.instance.known_type()?;
    Some((known, known.mapping.association.as_ref()?))
}

pub(super) fn is_undone(owner: Owner<'_>, body: &Value) -> bool {
    association_of(owner).is_some_and(|(known, association)| reference(known, association, body).is_none())
}

pub(super) fn missing(case: &Case<'_>, owner: Owner<'_>, host: &Resource) -> Option<Finding> {
    let (_, association) = association_of(owner)?;
    let wanted = ResourceId::parse(&text_at(&owner.instance.attributes.value(), &association.attribute)?)?;
    if !case.azure.confirms(host) || missing::waits_for(case, &host.id, &wanted) {
        return None;
    }
    let subject = Subject::owned(owner);
    let summary = format!("{} has lost its {} {}.", subject.name(), association.noun, wanted.name());
    Some(missing::finding(case, &subject, summary))
}

/// References on managed hosts that no association has.
pub(super) fn orphans(case: &Case<'_>) -> Vec<Finding> {
    let hosts = case.estate.instances().filter(|_| case.estate.is_whole());
    let found: Vec<(Orphan<'_>, ResourceId)> = hosts.flat_map(|host| unrecorded(case, host)).collect();
    let (orphans, references): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let placements = remedy::place(case.estate, &orphans);
    let findings = orphans.iter().zip(references).zip(placements).filter_map(|((orphan, reference), placement)| {
        let noun = &orphan.known.mapping.association.as_ref()?.noun;
        let subject = Subject {
            id: Some(orphan.id.clone()),
            facet: Some(orphan.known.name),
            terraform_type: Some(orphan.known.name),
            state: placement.state,
            address: None,
            import: placement.import,
        };
        let summary = format!(
            "{} has the {noun} {} in Azure, and no state has that association. An apply that creates it fails with \"already exists\".",
            subject.name(),
            reference.name()
        );
        let steps = adoption_steps(subject.terraform(), subject.import.as_ref(), &format!("take the {noun} off"));
        Some(case.finding(Kind::Orphaned, Severity::Warning, &subject, summary, steps))
    });
    findings.collect()
}

fn unrecorded<'a>(case: &Case<'_>, host: Owner<'a>) -> Vec<(Orphan<'a>, ResourceId)> {
    let own_type =
        host.instance.known_type().filter(|_| !host.instance.is_facet() && host.instance.status != Status::Deposed);
    let Some((own_type, id)) = own_type.zip(host.instance.id.as_ref()) else { return Vec::new() };
    let unclaimed = catalog().types_on(&own_type.arm_type).filter_map(|known| {
        let association = known.mapping.association.as_ref().filter(|_| !case.estate.has_facet(id, known.name))?;
        let resource = case.azure.inventory.get(id)?;
        let reference = reference(known, association, &resource.body.value())?;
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
