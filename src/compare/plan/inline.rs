//! What a plan does to a parent's inline children, and which of its standalone resources have the same children.

use std::collections::BTreeMap;

use serde_json::Value;

use super::diff::Comparison;
use crate::catalog::{Inline, catalog};
use crate::model::address::Address;
use crate::model::resource_id::ResourceId;
use crate::terraform::plan::{Action, Document, Entry, Side};

/// A child that the apply of its parent does not leave alone.
#[derive(Debug)]
pub struct InlineChild {
    pub id: ResourceId,
    /// The name is `None` where the plan marks it as sensitive.
    pub name: Option<String>,
    pub effect: Effect,
    /// The types and addresses of the plan's resources that keep the child or an association of it.
    pub owners: Vec<(&'static str, Option<Address>)>,
}

/// What the apply of a parent does to one child. `detaches` has the types of the associations that it undoes.
#[derive(Debug)]
pub enum Effect {
    Removes,
    Writes { overwrites: bool, detaches: Vec<&'static str> },
}

#[derive(Clone, Copy)]
struct Owner<'a> {
    address: Option<&'a Address>,
    planned: Option<&'a Entry>,
}

/// A resource's ID and Terraform type.
pub type Identity<'a> = (ResourceId, &'a str);

/// The resources of the plan's refreshed state.
pub struct Owners<'a>(BTreeMap<Identity<'a>, Owner<'a>>);

/// A facet keeps its own ID where that has ARM's shape, so that each access policy of a vault is told apart.
pub fn identity<'a>(terraform_type: &'a str, id: &Value) -> Option<Identity<'a>> {
    let id = id.as_str()?;
    Some((ResourceId::parse(id).or_else(|| catalog().terraform(terraform_type)?.locate(id))?, terraform_type))
}

impl<'a> Owners<'a> {
    pub fn of(document: &'a Document) -> Self {
        let mut owners = BTreeMap::new();
        let mut enter = |key: Option<_>, address, planned| owners.extend(key.zip(Some(Owner { address, planned })));
        for stored in document.stored() {
            enter(identity(&stored.terraform_type, &stored.values.id), stored.address.as_ref(), None);
        }
        let mut planned: Vec<_> = document.changes().filter(|it| it.deposed.is_none()).collect();
        // Of two addresses with one ID, the one that stays is entered last, and counts.
        planned.sort_by_key(|entry| !is_leaving(entry));
        for entry in planned {
            enter(identity(&entry.terraform_type, &entry.change.id), Some(&entry.address), Some(entry));
        }
        Self(owners)
    }

    pub fn ids(&self) -> impl Iterator<Item = &ResourceId> {
        self.0.keys().map(|(id, _)| id)
    }

    pub fn has(&self, identity: &Identity<'_>) -> bool {
        self.0.contains_key(identity)
    }

    /// An owner that the plan deletes or forgets gives its child up.
    fn staying(&self, id: &ResourceId, terraform_type: &'a str) -> Option<Owner<'a>> {
        self.0.get(&(id.clone(), terraform_type)).copied().filter(|owner| !owner.planned.is_some_and(is_leaving))
    }
}

fn is_leaving(entry: &Entry) -> bool {
    matches!(entry.action(), Action::Delete | Action::Forget)
}

/// The inline blocks of one parent, before and after.
pub struct InlineBlocks<'a> {
    comparison: &'a Comparison<'a>,
    parent: &'a ResourceId,
    inline: &'static Inline,
    before: BTreeMap<ResourceId, Side<'a>>,
    after: BTreeMap<ResourceId, Side<'a>>,
}

impl<'a> InlineBlocks<'a> {
    /// `None` for a type without inline children, and while the plan does not know what they will be.
    pub fn of(comparison: &'a Comparison<'a>, parent: &'a ResourceId) -> Option<Self> {
        let entry = comparison.entry;
        let inline = catalog().inline(&entry.terraform_type)?;
        let members = |side: Side<'a>| {
            let members = side.field(&inline.block).items().into_iter();
            members.filter_map(|member| Some((child_id(parent, inline, member)?, member))).collect()
        };
        let is_known = entry.change.after.is_object() && !entry.after().field(&inline.block).is_unknown();
        let (before, after) = is_known.then(|| (members(entry.before()), members(entry.after())))?;
        Some(Self { comparison, parent, inline, before, after })
    }

    pub fn affected(&self, owners: &Owners<'_>) -> Box<[InlineChild]> {
        let Inline { block, like, keys, .. } = self.inline;
        let is_secret = keys.iter().any(|(_, key)| self.comparison.secrets.is_marked(&[block, key]));
        let children = self.before.iter().filter_map(|(id, &before)| {
            let effect =
                self.after.get(id).map_or(Some(Effect::Removes), |&after| self.edit(id, owners, before, after))?;
            let name = before.field(self.inline.key()).text().filter(|_| !is_secret).map(str::to_owned);
            let types = std::iter::once(like.as_str()).chain(self.inline.attachments().map(|it| it.owner));
            let owners = types.filter_map(|it| Some((it, owners.staying(id, it)?.address.cloned()))).collect();
            Some(InlineChild { id: id.clone(), name, effect, owners })
        });
        children.collect()
    }

    /// An edit counts only where it touches what another resource has.
    fn edit(&self, id: &ResourceId, owners: &Owners<'_>, before: Side<'_>, after: Side<'_>) -> Option<Effect> {
        let block = self.inline.block.as_str();
        let differs = |name: &str, from: Side<'_>| self.comparison.differs(&[block, name], from, after.field(name));
        let overwrites = owners.staying(id, &self.inline.like).is_some()
            && (&before.names() | &after.names()).into_iter().any(|name| differs(name, before.field(name)));
        let detached = self.inline.attachments().filter_map(|it| {
            let (attached, target) = (before.field(it.in_block), &it.association.attribute);
            let planned = owners.staying(id, it.owner)?.planned.map(Entry::unfold);
            let wanted = planned.as_ref().map_or(attached, |planned| planned.after().field(target));
            let is_undone = !attached.is_empty() && differs(it.in_block, attached) && differs(it.in_block, wanted);
            is_undone.then_some(it.owner)
        });
        let detaches: Vec<_> = detached.collect();
        (overwrites || !detaches.is_empty()).then_some(Effect::Writes { overwrites, detaches })
    }

    /// Takes out of both sides of a refresh what only copies a standalone resource, which reports its own drift.
    pub fn drop_copies(&self, is_owned: impl Fn(&Identity<'_>) -> bool, is_settled: bool, sides: [&mut Value; 2]) {
        // A child that is gone, and that the plan does not bring back, was a copy of one since destroyed.
        let is_copy = |id: &ResourceId, of| is_owned(&(id.clone(), of)) || is_settled && !self.after.contains_key(id);
        for members in sides.into_iter().filter_map(|side| side.get_mut(&self.inline.block)?.as_array_mut()) {
            members.retain_mut(|member| {
                let Some(child) = child_id(self.parent, self.inline, Side::known(member)) else { return true };
                for attachment in self.inline.attachments().filter(|it| is_copy(&child, it.owner)) {
                    member[attachment.in_block] = Value::Null;
                }
                !is_copy(&child, &self.inline.like)
            });
        }
    }
}

fn child_id(parent: &ResourceId, inline: &Inline, member: Side<'_>) -> Option<ResourceId> {
    let child = parent.child(inline.collection(), member.field(inline.key()).text()?)?;
    inline.keys[1..].iter().try_fold(child, |id, (collection, key)| match member.field(key).text() {
        Some(name) => id.child(collection, name),
        None => Some(id),
    })
}
