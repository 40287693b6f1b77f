//! Reduces each of a plan's changes to what differs in it, with no secret.

use std::collections::{HashMap, HashSet};

use super::azapi;
use super::diff::{Comparison, Difference, Weight};
use super::inline::{Effect, InlineBlocks, InlineChild, Owners, locate};
use super::rules::rules;
use crate::model::address::Address;
use crate::model::report::Change;
use crate::model::resource_id::ResourceId;
use crate::terraform::plan::{Action, Document, Entry, Side, Unfolded, marks};

pub const TAINTED: &str = "replace_because_tainted";

/// What a plan does to one resource, or what its refresh found of one that it leaves alone.
#[derive(Debug)]
pub struct ResourceChange {
    pub address: Address,
    pub terraform_type: String,
    pub id: Option<ResourceId>,
    pub deposed: Option<String>,
    pub action: Action,
    /// The action happened in Azure, and is not the apply's.
    pub is_drift: bool,
    /// The resource as a whole is known before and after.
    pub has_both_sides: bool,
    /// The heaviest differences, the doubts, and those in the attributes that force a replacement.
    pub differences: Box<[Difference]>,
    /// Terraform's reason for the action.
    pub reason: Option<String>,
    /// The attributes that force a replacement.
    pub forcing: Box<[String]>,
    pub undoes_drift: bool,
    pub children: Box<[InlineChild]>,
}

impl ResourceChange {
    /// The apply deletes the resource itself, perhaps to create it again.
    pub fn destroys(&self) -> bool {
        matches!(self.action, Action::Delete | Action::Replace) && self.deposed.is_none() && !self.is_drift
    }

    pub fn weighing(&self, weight: Weight) -> impl Iterator<Item = &Change> {
        self.differences.iter().filter(move |it| it.weight == weight).map(|it| &it.change)
    }

    /// The children that the apply takes from the resource, whoever owns them.
    pub fn removed(&self) -> impl Iterator<Item = &ResourceId> {
        self.children.iter().filter(|it| matches!(it.effect, Effect::Removes) && it.name.is_some()).map(|it| &it.id)
    }
}

/// A document's entries, as comparing one of them needs the others.
pub struct Index<'a> {
    document: &'a Document,
    owners: Owners<'a>,
    tainted: HashSet<&'a Address>,
    planned: HashMap<&'a Address, &'a Entry>,
    drifted: HashMap<&'a Address, &'a Entry>,
    /// What the refresh did not find, by ID and type.
    gone: HashSet<(ResourceId, &'a str)>,
}

impl<'a> Index<'a> {
    pub fn of(document: &'a Document) -> Self {
        let current = |entry: &'a Entry| entry.deposed.is_none().then_some((&entry.address, entry));
        let gone = document.drift().filter(|entry| entry.action() == Action::Delete);
        Self {
            document,
            owners: Owners::of(document),
            tainted: document
                .stored()
                .into_iter()
                .filter(|it| it.tainted)
                .filter_map(|it| it.address.as_ref())
                .collect(),
            planned: document.changes().filter_map(current).collect(),
            drifted: document.drift().filter_map(current).collect(),
            gone: gone
                .filter_map(|entry| {
                    Some((locate(&entry.terraform_type, &entry.change.id)?, entry.terraform_type.as_str()))
                })
                .collect(),
        }
    }

    pub fn resources(&self) -> Vec<ResourceId> {
        let mut ids = self.owners.ids();
        ids.extend(self.gone.iter().map(|(id, _)| id));
        ids.into_iter().cloned().collect()
    }

    /// Only one resource is unfolded at a time.
    pub fn changes(&self) -> Vec<ResourceChange> {
        let changes = self.document.changes().filter(|entry| entry.is_azure() && alters_existing(entry));
        let drift = self.document.drift().filter(|entry| entry.is_azure() && entry.deposed.is_none());
        let drift = drift.filter(|entry| !self.planned.get(&entry.address).is_some_and(|it| alters_existing(it)));
        let drift = drift.filter_map(|entry| self.drift(&entry.unfold()));
        changes.map(|entry| self.change(&entry.unfold())).chain(drift).collect()
    }

    fn comparison(&self, entry: &'a Unfolded, is_drift: bool) -> Comparison<'a> {
        let others = [&self.planned, &self.drifted].map(|entries| entries.get(&entry.address).map(|it| it.unfold()));
        let secrets = marks::of(&entry.terraform_type, others.iter().flatten().chain([entry]));
        Comparison { document: self.document, entry, secrets, expressions: self.document.expressions(entry), is_drift }
    }

    fn change(&self, entry: &'a Unfolded) -> ResourceChange {
        let (comparison, id, forcing) = (self.comparison(entry, false), id_of(entry), entry.forcing());
        let mut differences = match entry.action() {
            Action::Delete => Vec::new(),
            _ => differences(&comparison, entry.before(), entry.after()),
        };
        // A redrawn set has many light differences, which would only take memory.
        let lightest = differences.iter().map(|it| it.weight.min(Weight::Doubt)).max();
        differences.retain(|it| Some(it.weight) >= lightest || forcing.contains(&it.top()));
        let drift = self.drifted.get(&entry.address).map(|drift| self.real_drift(&drift.unfold())).unwrap_or_default();
        let is_drifted = |change: &Change| drift.iter().any(|drift| drift.change.attribute == change.attribute);
        let is_tainted = entry.action() == Action::Replace && self.tainted.contains(&entry.address);
        let blocks = id.as_ref().and_then(|id| InlineBlocks::of(&comparison, id));
        ResourceChange {
            reason: if is_tainted { Some(TAINTED.to_owned()) } else { entry.action_reason.clone() },
            forcing: forcing.into_iter().map(str::to_owned).collect(),
            undoes_drift: differences.iter().any(|it| it.weight == Weight::Real && is_drifted(&it.change)),
            children: blocks.map(|blocks| blocks.affected(&self.owners)).unwrap_or_default(),
            ..resource_change(&comparison, differences)
        }
    }

    fn drift(&self, entry: &'a Unfolded) -> Option<ResourceChange> {
        let differences = self.real_drift(entry);
        // Terraform 1.0 lists a resource that only moved to index 0 as deleted.
        let is_gone = entry.action() == Action::Delete
            && !id_of(entry).is_some_and(|id| self.owners.has(&id, &entry.terraform_type));
        (is_gone || !differences.is_empty()).then(|| resource_change(&self.comparison(entry, true), differences))
    }

    fn real_drift(&self, entry: &'a Unfolded) -> Vec<Difference> {
        if entry.action() != Action::Update {
            return Vec::new();
        }
        let (comparison, id) = (self.comparison(entry, true), id_of(entry));
        let is_owned = |id: &ResourceId, owner| self.owners.has(id, owner) || self.gone.contains(&(id.clone(), owner));
        let (mut before, mut after) = (entry.change.before.clone(), entry.change.after.clone());
        if let Some(blocks) = id.as_ref().and_then(|id| InlineBlocks::of(&comparison, id)) {
            // A child that is gone, and that the plan does not bring back, was a copy of one since destroyed.
            let is_settled = self.planned.get(&entry.address).is_some_and(|it| it.action() == Action::Nothing);
            let is_copy = |child: &ResourceId, owner| is_owned(child, owner) || is_settled && !blocks.keeps(child);
            blocks.drop_copies(is_copy, [&mut before, &mut after]);
        }
        let is_copy = |name: &str| {
            let source = rules().copied_from(&entry.terraform_type, name);
            id.as_ref().zip(source).is_some_and(|(id, source)| is_owned(id, source))
        };
        let differences = differences(&comparison, Side::known(&before), Side::known(&after)).into_iter();
        differences.filter(|it| it.weight == Weight::Real && !is_copy(it.top())).collect()
    }
}

fn differences(comparison: &Comparison<'_>, before: Side<'_>, after: Side<'_>) -> Vec<Difference> {
    match comparison.entry.is_azapi() {
        true => azapi::differences(comparison, before, after),
        false => comparison.between(before, after),
    }
}

pub fn alters_existing(entry: &Entry) -> bool {
    !matches!(entry.action(), Action::Nothing | Action::Create | Action::Forget)
}

fn id_of(entry: &Unfolded) -> Option<ResourceId> {
    locate(&entry.terraform_type, &entry.change.before["id"])
}

fn resource_change(comparison: &Comparison<'_>, differences: Vec<Difference>) -> ResourceChange {
    let entry = comparison.entry;
    ResourceChange {
        address: entry.address.clone(),
        terraform_type: entry.terraform_type.clone(),
        id: id_of(entry).filter(|_| !comparison.secrets.is_marked(&["id"])),
        deposed: entry.deposed.clone(),
        action: entry.action(),
        is_drift: comparison.is_drift,
        has_both_sides: entry.change.before.is_object()
            && entry.change.after.is_object()
            && !entry.after().is_unknown(),
        differences: differences.into(),
        reason: None,
        forcing: Box::default(),
        undoes_drift: false,
        children: Box::default(),
    }
}
