//! `changed`: an attribute differs in meaning.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::code::ignores;
use super::evidence::Presence;
use super::{Case, Ground, Verdict, azapi, code, contested, exposure, inline, missing, sighting};
use crate::azure::inventory::{Read, Resource, View};
use crate::catalog::{Attribute, TerraformType, catalog};
use crate::compare;
use crate::estate::Owner;
use crate::model::attribute::AttributePath;
use crate::model::projection::select;
use crate::model::report::{Change, Finding, Kind};
use crate::model::resource_id::ResourceId;

/// `wanted` is the state as the configuration would have it. Gives `changed`, `unapplied`, or both.
pub(super) fn judge<'a>(
    case: &Case<'a, '_>,
    owner: Owner<'a>,
    state: &Value,
    wanted: Option<&Value>,
    resource: &Resource,
    body: &Value,
) -> Vec<Verdict<'a>> {
    let (mut changes, changed_at) = confirmed_changes(case, owner, state, resource, body);
    let against = |state: &Value| confirmed_changes(case, owner, state, resource, body).0;
    let (mut unapplied, subject) = (Vec::new(), || azapi::subject(case, owner));
    if let Some(wanted) = wanted {
        unapplied =
            code::unapplied::sort_out(owner, case.earlier(Kind::Changed, &subject()), &mut changes, against(wanted));
    }
    let each = [(Ground::Changed, changes), (Ground::Unapplied, unapplied)].into_iter();
    let verdicts = each.filter(|(_, changes)| !changes.is_empty()).filter_map(|(ground, changes)| {
        let drift = if matches!(ground, Ground::Changed) { &changes[..] } else { &[] };
        let exposures = exposure::of_changes(case, owner, &resource.id, body, drift);
        let changes = uncontested(case, owner, changes, resource, body);
        let heeded = [Some(state), wanted].map(|side| Some(against(&ignores::without_members(owner, side?)?)));
        let attributes = changes.iter().map(|change| change.attribute.clone());
        let is_heeded = |attribute: &AttributePath| {
            heeded[0].is_none() || heeded.iter().flatten().flatten().any(|change| change.attribute == *attribute)
        };
        let ignored = attributes.filter(|attribute| !is_heeded(attribute)).collect();
        let verdict = case.verdict(ground, subject());
        let changed_at = verdict.changed_at.max(changed_at);
        (!changes.is_empty()).then_some(Verdict { changes, ignored, changed_at, exposures, ..verdict })
    });
    verdicts.collect()
}

/// Where a rival owner agrees with Azure, the difference is their contest. What is left is fit to be shown.
fn uncontested<'a>(
    case: &Case<'a, '_>,
    owner: Owner<'a>,
    mut changes: Vec<Change>,
    resource: &Resource,
    body: &Value,
) -> Vec<Change> {
    azapi::fight::withhold(case, owner, &mut changes);
    let mut changes = owner.conceal(changes);
    let is_comparable =
        |rival: &Owner<'_>| !rival.is(owner) && (owner.instance.is_azapi() || !rival.instance.is_azapi());
    for rival in contested::owners(case, owner).into_iter().filter(is_comparable) {
        let (theirs, _) = confirmed_changes(case, rival, &rival.instance.attributes.value(), resource, body);
        changes.retain(|change| {
            azapi::is_beyond(owner, rival, change) || theirs.iter().any(|other| other.attribute == change.attribute)
        });
        changes = rival.conceal(changes);
    }
    changes
}

/// Those that a GET has shown, and when the last inline child among them was written.
pub(super) fn confirmed_changes(
    case: &Case<'_, '_>,
    owner: Owner<'_>,
    state: &Value,
    resource: &Resource,
    body: &Value,
) -> (Vec<Change>, Option<DateTime<Utc>>) {
    let mut changes = own_changes(case, owner, resource, state, body);
    // What is ignored is no finding, and so not worth a GET.
    if !changes.iter().all(|change| ignores::covers(owner.fate(), change)) && !case.confirms_as(Kind::Changed, resource)
    {
        changes.clear();
    }
    let mut found = vec![Some(azapi::changes(case, owner, state, resource).unwrap_or_default())];
    found.extend(changes_in_parts(case, owner, &resource.id, state));
    if found.iter().flatten().any(|changes| !changes.is_empty()) {
        case.azure.differing.borrow_mut().push(resource.id.clone());
    }
    let mut changed_at = None;
    for member in inline::members(case, owner, state) {
        // A list may still show a parent that was deleted with its children.
        let differences =
            member_changes(case, &member).filter(|found| found.is_empty() || case.azure.confirms(resource));
        if differences.as_ref().is_some_and(|differences| !differences.is_empty()) {
            changed_at = changed_at.max(case.azure.inventory.get(&member.id).and_then(|child| child.changed_at));
        }
        found.push(differences);
    }
    if found.contains(&None) {
        case.azure.leave_undecided(&resource.id);
    }
    changes.extend(found.into_iter().flatten().flatten());
    (changes, changed_at)
}

/// Azure's side of every change that the finding could have now. They are not for showing.
pub(super) fn readings(case: &Case<'_, '_>, finding: &Finding, resource: &Resource) -> Vec<Change> {
    let (id, body, inventory) = (&resource.id, resource.body.value(), case.azure.inventory);
    let reading = |path: AttributePath, value: &Value| Change::new(path, Value::Null, value.clone());
    let mut found = vec![reading("location".into(), &body["location"])];
    let tags = tags(id, &body).flatten().and_then(Value::as_object).into_iter().flatten();
    found.extend(tags.map(|(key, value)| reading(AttributePath::of_tag(key), value)));

    let Some(known) = finding.terraform_type.as_deref().and_then(|name| catalog().terraform(name)) else {
        return found;
    };
    let owner = sighting::owner_of(case, finding, id);
    let member = known.mapping.member.as_ref().zip(owner);
    let element = member.and_then(|(member, owner)| member.find(&owner.instance.attributes.value(), &body));
    for (name, attribute) in known.attributes() {
        let part = attribute.path.child.map(|path| Some(inventory.get(&part_of(id, path)?)?.body.value()));
        let holder = part.as_ref().map_or(element.or(Some(&body)), Option::as_ref);
        found.extend(holder.into_iter().flat_map(|holder| compare::readings(name, attribute, holder)));
    }
    for (block, inline) in &known.mapping.inline {
        let named = finding.changes.iter().filter(|change| change.attribute.top() == block);
        for name in named.filter_map(|change| change.attribute.top_member()).collect::<BTreeSet<_>>() {
            if let Some(child) = id.child(&inline.collection, name).and_then(|child| inventory.get(&child)) {
                let path = compare::member_name(block, name);
                found.extend(compare::child_readings(&path, known.inline_attributes(block), &child.body.value()));
            }
        }
    }
    found
}

impl Case<'_, '_> {
    pub(super) fn is_taken_over(&self, id: &ResourceId, attribute: &Attribute) -> bool {
        // A list of children that have resources of their own, such as a scale set's extensions, is stale by design.
        let list = attribute.blocks().and(attribute.path.last_key());
        list.is_some_and(|collection| self.estate.has_standalone_children(id, collection))
            || attribute.notes.yields_to.as_ref().is_some_and(|facet| self.estate.has_facet(id, facet))
    }
}

fn own_changes(case: &Case<'_, '_>, owner: Owner<'_>, resource: &Resource, state: &Value, body: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    if let Some(known) = mapped_type(owner, &resource.id) {
        let element = known.mapping.member.as_ref().and_then(|member| member.find(state, body));
        let attributes = known.attributes().iter().filter(|(_, attribute)| attribute.path.child.is_none());
        changes = differences(case, &resource.id, attributes, state, element.unwrap_or(body));
    }
    let is_main = |owner: &Owner<'_>| case.estate.owner(&resource.id).is_some_and(|main| main.is(*owner));
    if is_main(&owner) || contested::owners(case, owner).iter().any(is_main) {
        changes.extend(compare::location(state, body));
        if let Some((ours, theirs)) = state.get("tags").zip(tags(&resource.id, body)) {
            changes.extend(compare::tags(ours, theirs));
        }
    }
    changes
}

/// `None` for a resource that cannot have any: one with no location, unless the catalog says where it keeps them.
fn tags<'a>(id: &ResourceId, body: &'a Value) -> Option<Option<&'a Value>> {
    let elsewhere = catalog().arm_of(id).and_then(|arm| arm.habits.tags.as_deref());
    let path = elsewhere.or(body.get("location").map(|_| "tags"))?;
    Some(select(body, path).and_then(|found| found.first().copied()))
}

fn part_of(id: &ResourceId, path: &str) -> Option<ResourceId> {
    ResourceId::parse(&format!("{id}/{path}"))
}

/// An old provider may have written an ID of another ARM type, to which the mapping does not apply.
fn mapped_type(owner: Owner<'_>, id: &ResourceId) -> Option<&'static TerraformType> {
    owner.instance.known_type().filter(|known| known.arm_type == id.arm_type())
}

/// In the attributes that live in sub-resources, such as an app's `config/web`. `None` for each that is not read.
fn changes_in_parts(case: &Case<'_, '_>, owner: Owner<'_>, id: &ResourceId, state: &Value) -> Vec<Option<Vec<Change>>> {
    let all = mapped_type(owner, id).into_iter().flat_map(TerraformType::attributes);
    let attributes = || all.clone().filter(|(_, attribute)| attribute.path.child.is_some());
    let compared = attributes().filter(|(name, attribute)| compare::is_worth_a_request(name, attribute, state));
    let paths: BTreeSet<&str> = compared.filter_map(|(_, attribute)| attribute.path.child).collect();
    let parts = paths.into_iter().filter_map(|path| Some((path, part_of(id, path)?)));
    let each = parts.map(|(path, part)| {
        let read = Read::One(part.clone());
        if case.puts_off(&read) {
            return Some(Vec::new());
        }
        case.azure.want(read);
        let Some(resource) = case.azure.inventory.get(&part).filter(|resource| resource.view == View::Fetched) else {
            return (case.azure.inventory.is_gone(&part) || case.azure.inventory.would_wake(&part)).then(Vec::new);
        };
        let held = attributes().filter(|(_, attribute)| attribute.path.child == Some(path));
        Some(differences(case, id, held, state, &case.trial.applied(&part, &resource.body)))
    });
    each.collect()
}

/// `None` until what differs is confirmed.
fn member_changes(case: &Case<'_, '_>, member: &inline::Member<'_>) -> Option<Vec<Change>> {
    let name = compare::member_name(member.block, member.id.name());
    let attributes = member.parent_type.inline_attributes(member.block);
    let child = match case.locate(&member.id) {
        Presence::Present(child) => child,
        Presence::Gone => {
            return Some(vec![compare::lost_block(name, attributes, member.in_state.unwrap_or_default())]);
        }
        Presence::Unknown => return None,
    };
    let body = case.trial.applied(&child.id, &child.body);
    let changes = match member.in_state {
        Some(state) => compare::within(&name, differences(case, &child.id, attributes, state, &body)),
        None => vec![compare::added_child(name, attributes, &body)],
    };
    (changes.is_empty() || case.azure.confirms(child)).then_some(changes)
}

fn differences<'a>(
    case: &Case<'_, '_>,
    id: &ResourceId,
    attributes: impl Iterator<Item = (&'a String, &'a Attribute)>,
    state: &Value,
    body: &Value,
) -> Vec<Change> {
    // A reference that went when its target was deleted is part of that finding.
    let went_with_its_target = |change: &Change| {
        change.azure.is_null()
            && change
                .state
                .as_str()
                .and_then(ResourceId::parse)
                .is_some_and(|target| missing::took_its_reference(case, id, &target))
    };
    attributes
        .filter(|(_, attribute)| !case.is_taken_over(id, attribute))
        .flat_map(|(name, attribute)| compare::attribute(name, attribute, state, body))
        .filter(|change| !went_with_its_target(change))
        .collect()
}
