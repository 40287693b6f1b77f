//! Inline blocks against the standalone resources that own the same children.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::diff::Comparison;
use super::rules::{Inline, rules};
use crate::catalog::catalog;
use crate::model::address::Address;
use crate::model::resource_id::ResourceId;
use crate::terraform::plan::{Action, Document, Entry, Side};

/// What an apply would do to a child that another resource owns.
#[derive(Debug)]
pub struct Contest {
    pub child: ResourceId,
    /// `None` where the plan marks it as sensitive.
    pub name: Option<String>,
    pub owner: Option<Address>,
    pub harm: Harm,
}

#[derive(Debug, PartialEq)]
pub enum Harm {
    Deletes,
    Overwrites,
    /// It takes off the thing with this noun.
    Detaches(&'static str),
}

#[derive(Clone, Copy)]
struct Owner<'a> {
    address: Option<&'a Address>,
    planned: Option<&'a Entry>,
}

/// The resources of the plan's refreshed state, by ID and type.
pub struct Owners<'a>(BTreeMap<(ResourceId, &'a str), Owner<'a>>);

/// A facet keeps its own ID where that has ARM's shape, so that each access policy of a vault is told apart.
pub fn locate(terraform_type: &str, id: &Value) -> Option<ResourceId> {
    let id = id.as_str()?;
    ResourceId::parse(id).or_else(|| catalog().terraform(terraform_type)?.locate(id))
}

impl<'a> Owners<'a> {
    pub fn of(document: &'a Document) -> Self {
        let stored =
            document.stored().into_iter().map(|it| (&it.terraform_type, &it.values.id, it.address.as_ref(), None));
        let planned = document.changes().filter(|it| it.deposed.is_none());
        let mut planned: Vec<_> = planned.collect();
        // Of two addresses with one ID, the one that stays is entered last, and counts.
        planned.sort_by_key(|entry| !is_leaving(entry));
        let planned = planned.into_iter().map(|it| (&it.terraform_type, &it.change.id, Some(&it.address), Some(it)));
        let owners = stored.chain(planned).filter_map(|(terraform_type, id, address, planned)| {
            Some(((locate(terraform_type, id)?, terraform_type.as_str()), Owner { address, planned }))
        });
        let mut map = BTreeMap::new();
        map.extend(owners);
        Self(map)
    }

    pub fn ids(&self) -> BTreeSet<&ResourceId> {
        self.0.keys().map(|(id, _)| id).collect()
    }

    pub fn has(&self, id: &ResourceId, terraform_type: &'a str) -> bool {
        self.0.contains_key(&(id.clone(), terraform_type))
    }

    /// An owner that the plan deletes or forgets gives its child up.
    fn staying(&self, id: &ResourceId, terraform_type: &'a str) -> Option<Owner<'a>> {
        self.0.get(&(id.clone(), terraform_type)).copied().filter(|owner| !owner.planned.is_some_and(is_leaving))
    }
}

fn is_leaving(entry: &Entry) -> bool {
    matches!(entry.action(), Action::Delete | Action::Forget)
}

/// One parent's inline children, before and after.
pub struct Family<'a> {
    comparison: &'a Comparison<'a>,
    parent: &'a ResourceId,
    inline: &'static Inline,
    before: BTreeMap<ResourceId, Side<'a>>,
    after: BTreeMap<ResourceId, Side<'a>>,
}

impl<'a> Family<'a> {
    /// `None` for a type without inline children, and while the plan does not know what they will be.
    pub fn of(comparison: &'a Comparison<'a>, parent: &'a ResourceId) -> Option<Self> {
        let entry = comparison.entry;
        let inline = rules().inline(&entry.terraform_type)?;
        let members = |side: Side<'a>| {
            let members = side.field(&inline.block).items().into_iter();
            members.filter_map(|member| Some((child_id(parent, inline, member)?, member))).collect()
        };
        let is_known = entry.change.after.is_object() && !entry.after().field(&inline.block).is_unknown();
        is_known.then(|| Self {
            comparison,
            parent,
            inline,
            before: members(entry.before()),
            after: members(entry.after()),
        })
    }

    fn has_secret_names(&self) -> bool {
        self.inline.keys.iter().any(|key| self.comparison.secrets.is_marked(&[&self.inline.block, &key.attribute]))
    }

    pub fn removed(&self) -> Vec<(ResourceId, ResourceId)> {
        let removed = self.before.keys().filter(|child| !self.after.contains_key(child) && !self.has_secret_names());
        removed.map(|child| (self.parent.clone(), child.clone())).collect()
    }

    pub fn contests(&self, owners: &Owners<'_>) -> Vec<Contest> {
        let block = self.inline.block.as_str();
        let mut contests = Vec::new();
        for (child, &before) in &self.before {
            let after = self.after.get(child).copied();
            let name = before.field(&self.inline.keys[0].attribute).text().filter(|_| !self.has_secret_names());
            let mut add = |owner: Owner<'_>, harm| {
                let (name, owner) = (name.map(str::to_owned), owner.address.cloned());
                contests.push(Contest { child: child.clone(), name, owner, harm });
            };
            if let Some(owner) = owners.staying(child, &self.inline.like) {
                let Some(after) = after else {
                    add(owner, Harm::Deletes);
                    continue;
                };
                let differs =
                    |name: &str| self.comparison.differs(&[block, name], before.field(name), after.field(name));
                if (&before.names() | &after.names()).into_iter().any(differs) {
                    add(owner, Harm::Overwrites);
                }
            }
            for association in &self.inline.associations {
                let Some(owner) = owners.staying(child, &association.owner) else { continue };
                let attached = before.field(&association.attribute);
                let planned = owner.planned.map(Entry::unfold);
                let wanted = planned.as_ref().map_or(attached, |planned| planned.after().field(&association.target));
                let Some(written) = after.map(|after| after.field(&association.attribute)) else {
                    add(owner, Harm::Deletes);
                    break;
                };
                let differs = |from| self.comparison.differs(&[block, &association.attribute], from, written);
                if !attached.is_empty() && differs(attached) && differs(wanted) {
                    add(owner, Harm::Detaches(&association.noun));
                }
            }
        }
        contests
    }

    /// Takes out of both sides of a refresh what only copies a standalone resource, which reports its own drift.
    pub fn drop_copies(&self, is_owned: impl Fn(&ResourceId, &'static str) -> bool, sides: [&mut Value; 2]) {
        for members in sides.into_iter().filter_map(|side| side.get_mut(&self.inline.block)?.as_array_mut()) {
            members.retain_mut(|member| {
                let Some(child) = child_id(self.parent, self.inline, Side::known(member)) else { return true };
                for association in self.inline.associations.iter().filter(|it| is_owned(&child, &it.owner)) {
                    member[&association.attribute] = Value::Null;
                }
                !is_owned(&child, &self.inline.like)
            });
        }
    }

    pub fn keeps(&self, child: &ResourceId) -> bool {
        self.after.contains_key(child)
    }
}

fn child_id(parent: &ResourceId, inline: &Inline, member: Side<'_>) -> Option<ResourceId> {
    let (first, others) = inline.keys.split_first()?;
    let child = parent.child(&first.collection, member.field(&first.attribute).text()?)?;
    others.iter().try_fold(child, |id, key| match member.field(&key.attribute).text() {
        Some(name) => id.child(&key.collection, name),
        None => Some(id),
    })
}
