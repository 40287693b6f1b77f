//! Associations, which exist only as a reference inside their host.

use serde_json::Value;

use super::subject::Subject;
use super::{Case, Owner, missing};
use crate::catalog::{Association, TerraformType};
use crate::inventory::Resource;
use crate::projection::text_at;
use crate::report::Finding;
use crate::resource_id::ResourceId;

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
