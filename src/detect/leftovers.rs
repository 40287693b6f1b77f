//! What a parent's state still lists of a standalone resource that an apply has destroyed.
//!
//! An apply refreshes the parent, which copies the child into the parent's list, and only then destroys the child. The
//! copy looks just like an inline block whose child was deleted by hand. Two things tell them apart: code that writes
//! no such block, and an earlier scan that saw the standalone resource.

use std::collections::BTreeSet;

use super::Case;
use super::code::inline::Written;
use super::inline::list_for;
use crate::catalog::{Attribute, TerraformType, catalog};
use crate::compare;
use crate::estate::Owner;
use crate::model::attribute::AttributePath;
use crate::model::baseline::key_of;
use crate::model::projection::is_empty;
use crate::model::report::Change;
use crate::model::resource_id::ResourceId;
use crate::reads::{Known, Unknown};

/// Places in a parent's state, in lower case: a member of a list, as in `route["a"]`, or a whole attribute.
type Copies = BTreeSet<String>;

/// Whether the change is only the loss of such a copy, in an attribute that is compared.
pub(super) fn is_loss(case: &Case<'_, '_>, parent: Owner<'_>, change: &Change) -> bool {
    let Some((id, known)) = parent.instance.id.as_ref().zip(parent.instance.known_type()) else { return false };
    let top = change.attribute.top();
    let is_a_copy = || may_be_copies(id, known).any(|(name, it)| it.names(name).any(|name| top_of(name) == top));
    is_empty(&change.azure)
        && is_a_copy()
        && is_written(parent, top).map_or_else(|| covers(&recalled(case, id), &change.attribute), |it| !it)
}

/// Whether a child in the parent's inline list was a standalone resource, and is gone.
pub(super) fn is_child(case: &Case<'_, '_>, parent: &ResourceId, block: &str, child: &ResourceId) -> bool {
    case.azure.inventory.get(child).is_none() && recalled(case, parent).contains(&member(block, child.name()))
}

/// What the next scan must know: the places that standalone resources fill, and the `earlier` ones that are left over.
pub(super) fn remember(case: &Case<'_, '_>, parent: Owner<'_>, earlier: &Copies) -> (Copies, Known<()>) {
    let Some((id, known)) = parent.instance.id.as_ref().zip(parent.instance.known_type()) else {
        return (Copies::new(), Ok(()));
    };
    let now = standalone(case, id, known);
    match left_over(case, parent, id, known, &(earlier - &now)) {
        Ok(left) => (&now | &left, Ok(())),
        Err(unknown) => (&now | earlier, Err(unknown)),
    }
}

/// Those of the `vacated` places that the state has and Azure lacks. What Azure has kept is the parent's own by now.
fn left_over(
    case: &Case<'_, '_>,
    parent: Owner<'_>,
    id: &ResourceId,
    known: &TerraformType,
    vacated: &Copies,
) -> Known<Copies> {
    let mut left = Copies::new();
    if vacated.is_empty() {
        return Ok(left);
    }
    // A state that did not load may have them still.
    let resource = case.azure.inventory.get(id).filter(|_| case.estate.is_whole()).ok_or_else(Unknown::default)?;
    if let Some((inline, any)) = known.mapping.children().and_then(|it| Some((it, id.child(it.collection(), "any")?))) {
        let listed = list_for(parent, &any).into_iter().map(|child| (member(&inline.block, child.name()), child));
        for (place, child) in listed.filter(|(place, _)| vacated.contains(place)) {
            match case.azure.inventory.get(&child) {
                Some(child) => case.azure.confirm(child)?,
                None => drop(left.insert(place)),
            }
        }
    }
    let (state, body) = (parent.instance.attributes.value(), resource.body.value());
    let changes = may_be_copies(id, known).flat_map(|(name, it)| compare::attribute(name, it, &state, &body));
    let lost = changes.filter(|change| is_empty(&change.azure) && covers(vacated, &change.attribute));
    left.extend(lost.map(|change| place(&change.attribute)));
    // A list may lag, and show what the apply has deleted.
    if left != *vacated {
        case.azure.confirm(resource)?;
    }
    Ok(left)
}

fn standalone(case: &Case<'_, '_>, id: &ResourceId, known: &TerraformType) -> Copies {
    let (claims, inside, mut places) = (case.estate.claims(id), case.estate.inside(id), Copies::new());
    if claims.len() < 2 && inside.is_empty() {
        return places;
    }
    let children = inside.iter().filter(|it| !it.instance.is_facet()).filter_map(|it| it.instance.id.as_ref());
    let lists = may_be_copies(id, known).filter_map(|(name, it)| Some((name, collection(it)?)));
    for (block, collection) in lists.chain(known.mapping.children().map(|it| (&it.block, it.collection()))) {
        let own = children.clone().filter(|child| child.collection().eq_ignore_ascii_case(collection));
        places.extend(own.map(|child| member(block, child.name())));
    }
    for (name, attribute) in may_be_copies(id, known) {
        let is_its = |it: &&Owner<'_>| attribute.notes.yields_to.as_deref() == Some(it.instance.terraform_type());
        let path = attribute.blocks().and_then(|list| Some(format!("{name}.{}", list.key.as_ref()?)));
        for Owner { instance, .. } in claims.iter().filter(is_its) {
            let keyed = instance.known_type().filter(|it| it.membership().is_some_and(|own| own.own == path));
            let key = keyed.filter(|_| path.is_some()).and_then(|it| it.member_key(&instance.attributes.value()));
            places.insert(key.map_or_else(|| top_of(name), |key| member(name, &key)));
        }
    }
    places
}

/// The attributes whose values a standalone resource can have too.
fn may_be_copies<'k>(id: &ResourceId, known: &'k TerraformType) -> impl Iterator<Item = (&'k String, &'k Attribute)> {
    let has_a_type = |child: ResourceId| catalog().types_on(&child.arm_type()).next().is_some();
    let is_of_children =
        move |it: &Attribute| collection(it).and_then(|it| id.child(it, "any")).is_some_and(has_a_type);
    known.attributes().iter().filter(move |(_, it)| it.notes.yields_to.is_some() || is_of_children(it))
}

fn collection(attribute: &Attribute) -> Option<&str> {
    attribute.blocks().and(attribute.path.last_key())
}

/// `None` if the code was not read, or cannot tell.
fn is_written(parent: Owner<'_>, name: &str) -> Option<bool> {
    let has_a_value = parent.declaration()?.arguments.iter().any(|it| it.path == [name] && !it.is_block);
    match Written::of(parent, name) {
        Written::Unread | Written::Unknown => None,
        Written::None => Some(has_a_value),
        Written::Blocks(_) => Some(true),
    }
}

fn recalled(case: &Case<'_, '_>, parent: &ResourceId) -> Copies {
    let baseline = case.circumstances.baselines.and_then(|all| all.get(key_of(parent)));
    baseline.map(|it| it.copies).unwrap_or_default()
}

/// A list whose members cannot be told apart is lost as a whole.
fn covers(copies: &Copies, path: &AttributePath) -> bool {
    let is_whole_list = path.steps().len() == 1 && path.top_member().is_none();
    copies.contains(&place(path))
        || copies.contains(path.top())
        || is_whole_list && copies.iter().any(|copy| top_of(copy) == path.top())
}

fn member(block: &str, name: &str) -> String {
    place(&compare::member_name(block, name))
}

fn place(path: &AttributePath) -> String {
    path.to_string().to_lowercase()
}

fn top_of(name: &str) -> String {
    AttributePath::from(name).top().to_owned()
}
