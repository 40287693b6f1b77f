//! What Azure has now, at the attributes that an open finding names.

use std::collections::BTreeSet;

use serde_json::Value;

use super::differences::{part_of, tags};
use super::managed::Managed;
use super::{Case, Subject, azapi};
use crate::azure::inventory::Resource;
use crate::catalog::catalog;
use crate::compare;
use crate::estate::Owner;
use crate::model::attribute::AttributePath;
use crate::model::report::{Change, Finding};
use crate::model::resource_id::ResourceId;
use crate::reads::Known;

/// Azure's side of every change that the finding could have now, from GETs. The values are not concealed.
pub(super) fn of(case: &Case<'_, '_>, finding: &Finding, resource: &Resource) -> Known<Vec<Change>> {
    if !case.azure.inventory.cannot_check(&resource.id) {
        case.azure.confirm(resource)?;
    }
    Ok([of_attributes(case, finding, resource), azapi::readings(case, finding, &resource.id)?].concat())
}

/// The finding's changes, each with what Azure has now in place of what it had.
pub(super) fn refreshed(case: &Case<'_, '_>, managed: &Managed<'_, '_>, finding: &Finding) -> Known<Vec<Change>> {
    let readings = of(case, finding, managed.resource)?;
    let now = |old: &Change| {
        let all: Vec<Change> = compare::readings_of(old, &readings).collect();
        let azure = all.iter().find(|it| it.azure.is_array() == old.azure.is_array()).or(all.first());
        Change { azure: azure.map(|it| it.azure.clone()).unwrap_or_default(), refreshed: true, ..old.clone() }
    };
    Ok(finding.changes.iter().map(now).collect())
}

pub(super) fn of_attributes(case: &Case<'_, '_>, finding: &Finding, resource: &Resource) -> Vec<Change> {
    let (id, body, inventory) = (&resource.id, resource.body.value(), case.azure.inventory);
    let reading = |path: AttributePath, value: &Value| Change::new(path, Value::Null, value.clone());
    let mut found = vec![reading("location".into(), &body["location"])];
    let tags = tags(id, &body).flatten().and_then(Value::as_object).into_iter().flatten();
    found.extend(tags.map(|(key, value)| reading(AttributePath::of_tag(key), value)));

    let Some(known) = finding.terraform_type.as_deref().and_then(|name| catalog().terraform(name)) else {
        return found;
    };
    let owner = owner_of(case, finding, id);
    let member = known.mapping.member.as_ref().zip(owner);
    let element = member.and_then(|(member, owner)| member.find(&owner.instance.attributes.value(), &body));
    for (name, attribute) in known.attributes() {
        let part = attribute.path.child.map(|path| Some(inventory.get(&part_of(id, path)?)?.body.value()));
        let holder = part.as_ref().map_or(element.or(Some(&body)), Option::as_ref);
        found.extend(holder.into_iter().flat_map(|holder| compare::readings(name, attribute, holder)));
    }
    if let Some(inline) = known.mapping.children() {
        let block = &inline.block;
        let named = finding.changes.iter().filter(|change| change.attribute.top() == block);
        for name in named.filter_map(|change| change.attribute.top_member()).collect::<BTreeSet<_>>() {
            if let Some(child) = id.child(inline.collection(), name).and_then(|child| inventory.get(&child)) {
                let path = compare::member_name(block, name);
                found.extend(compare::child_readings(&path, known.inline_attributes(block), &child.body.value()));
            }
        }
    }
    found
}

pub(super) fn owner_of<'a>(case: &Case<'a, '_>, finding: &Finding, id: &ResourceId) -> Option<Owner<'a>> {
    case.estate.claims(id).iter().copied().find(|owner| is_about(case, finding, &Subject::owned(*owner)))
}

pub(super) fn is_about(case: &Case<'_, '_>, finding: &Finding, subject: &Subject<'_>) -> bool {
    subject.finding_id(case.circumstances.estate_name, finding.kind) == finding.id
}
