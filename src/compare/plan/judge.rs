//! Gives each resource in a plan its verdict.

use std::collections::{HashMap, HashSet};

use super::azapi;
use super::diff::{Comparison, Difference, Weight};
use super::inline::{Contest, Family, Owners, locate};
use super::rules::{Inline, rules};
use crate::catalog::{Class, catalog};
use crate::model::address::Address;
use crate::model::report::{Change, Kind};
use crate::model::resource_id::ResourceId;
use crate::terraform::plan::{Action, Document, Entry, Side, Unfolded, marks};
use crate::terraform::state::azapi::UPDATE;

const FORCED_BY_ATTRIBUTE: &str = "replace_because_cannot_update";
pub const TAINTED: &str = "replace_because_tainted";

#[derive(Debug)]
pub struct Judgement {
    pub address: Address,
    pub terraform_type: String,
    pub id: Option<ResourceId>,
    pub deposed: Option<String>,
    pub action: Action,
    pub outcome: Outcome,
    /// What really differs; for a phantom, the spellings that trigger it.
    pub changes: Vec<Change>,
    /// The resource, with each inline child that the plan takes from it.
    pub removed: Vec<(ResourceId, ResourceId)>,
}

#[derive(Debug)]
pub enum Outcome {
    /// `tops` are the top-level attributes that hold the triggers.
    Phantom {
        tops: Vec<String>,
    },
    Contested(Vec<Contest>),
    Changed(Cause),
    /// It changed in Azure, and the plan leaves it so.
    Drifted,
    Missing,
}

#[derive(Debug)]
pub struct Cause {
    pub reason: Option<String>,
    /// The attributes that force a replacement.
    pub forcing: Vec<String>,
    /// Unknown blocks, which may or may not change.
    pub doubts: Vec<String>,
    pub undoes_drift: bool,
}

impl Judgement {
    pub fn kind(&self) -> Kind {
        match self.outcome {
            Outcome::Phantom { .. } => Kind::Phantom,
            Outcome::Contested(_) => Kind::Contested,
            Outcome::Changed(_) | Outcome::Drifted => Kind::Changed,
            Outcome::Missing => Kind::Missing,
        }
    }

    /// The apply deletes the resource itself, perhaps to create it again.
    pub fn destroys(&self) -> bool {
        matches!(self.action, Action::Delete | Action::Replace)
            && self.deposed.is_none()
            && self.kind() != Kind::Missing
    }

    /// The resource's block that declares children, if its type has one.
    pub fn inline(&self) -> Option<&'static Inline> {
        rules().inline(&self.terraform_type)
    }

    /// For `contested`: the children that the apply would delete or undo.
    pub fn victims(&self) -> Vec<ResourceId> {
        let Outcome::Contested(contests) = &self.outcome else { return Vec::new() };
        let mut victims: Vec<_> = contests.iter().map(|contest| contest.child.clone()).collect();
        victims.dedup();
        victims
    }

    /// As a scan names it, so that both give one finding the same ID.
    pub fn subject(&self, state: &str) -> String {
        match (&self.id, &self.deposed) {
            (Some(id), Some(_)) => format!("{}#deposed", id.lowercase()),
            (Some(id), None) if self.is_facet() => format!("{}#{}", id.lowercase(), self.terraform_type),
            (Some(id), None) => id.lowercase(),
            (None, Some(key)) => format!("{state}#{}#{key}", self.address),
            (None, None) => format!("{state}#{}", self.address),
        }
    }

    fn is_facet(&self) -> bool {
        self.terraform_type == UPDATE
            || catalog().terraform(&self.terraform_type).is_some_and(|known| known.class == Class::Facet)
    }
}

pub struct Judge<'a> {
    document: &'a Document,
    owners: Owners<'a>,
    tainted: HashSet<&'a Address>,
    planned: HashMap<&'a Address, &'a Entry>,
    drifted: HashMap<&'a Address, &'a Entry>,
    /// What the refresh did not find, by ID and type.
    gone: HashSet<(ResourceId, &'a str)>,
}

impl<'a> Judge<'a> {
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

    pub fn judgements(&self) -> Vec<Judgement> {
        let changes = self.document.changes().filter(|entry| entry.is_azure() && is_judged(entry));
        let drift = self.document.drift().filter(|entry| entry.is_azure() && entry.deposed.is_none());
        let drift = drift.filter(|entry| !self.planned.get(&entry.address).is_some_and(|it| is_judged(it)));
        let mut judgements: Vec<_> = changes
            .map(|entry| self.change(&entry.unfold()))
            .chain(drift.filter_map(|entry| self.drift(&entry.unfold())))
            .collect();

        // What went with a deleted resource is the same incident.
        let is_missing = |judgement: &Judgement| matches!(judgement.outcome, Outcome::Missing);
        let hosts: HashSet<_> =
            judgements.iter().filter(|it| is_missing(it) && !it.is_facet()).filter_map(|it| it.id.clone()).collect();
        judgements.retain(|it| {
            let holders = it.id.iter().flat_map(ResourceId::and_ancestors);
            !is_missing(it) || !holders.skip(usize::from(!it.is_facet())).any(|holder| hosts.contains(&holder))
        });
        judgements
    }

    fn comparison(&self, entry: &'a Unfolded, is_drift: bool) -> Comparison<'a> {
        let others = [&self.planned, &self.drifted].map(|entries| entries.get(&entry.address).map(|it| it.unfold()));
        let secrets = marks::of(&entry.terraform_type, others.iter().flatten().chain([entry]));
        Comparison { document: self.document, entry, secrets, expressions: self.document.expressions(entry), is_drift }
    }

    fn change(&self, entry: &'a Unfolded) -> Judgement {
        let (comparison, id) = (self.comparison(entry, false), id_of(entry));
        let differences = match entry.action() {
            Action::Delete => Vec::new(),
            _ => differences(&comparison, entry.before(), entry.after()),
        };
        let family = id.as_ref().and_then(|id| Family::of(&comparison, id));
        let contests = family.as_ref().map(|family| family.contests(&self.owners)).unwrap_or_default();
        let heaviest = differences.iter().map(|difference| difference.weight).max();
        let weighing = |weight| differences.iter().filter(move |it| Some(it.weight) == weight);

        let (outcome, shown) = if !contests.is_empty() {
            (Outcome::Contested(contests), Some(Weight::Real))
        } else if heaviest < Some(Weight::Doubt) && self.may_be_phantom(entry, &differences) {
            let mut tops: Vec<_> = weighing(heaviest).map(|it| it.top().to_owned()).collect();
            tops.dedup();
            (Outcome::Phantom { tops }, heaviest)
        } else {
            let drift =
                self.drifted.get(&entry.address).map(|drift| self.real_drift(&drift.unfold())).unwrap_or_default();
            let is_undone = |change: &Change| drift.iter().any(|drift| drift.attribute == change.attribute);
            let cause = Cause {
                reason: self.reason(entry).map(str::to_owned),
                forcing: entry.forcing().into_iter().map(str::to_owned).collect(),
                doubts: weighing(Some(Weight::Doubt)).map(|it| it.top().to_owned()).collect(),
                undoes_drift: weighing(Some(Weight::Real)).any(|it| is_undone(&it.change)),
            };
            (Outcome::Changed(cause), Some(Weight::Real))
        };
        let changes = weighing(shown).map(|it| it.change.clone()).collect();
        let removed = family.map(|family| family.removed()).unwrap_or_default();
        Judgement { removed, ..judgement(&comparison, outcome, changes) }
    }

    fn reason(&self, entry: &'a Unfolded) -> Option<&'a str> {
        let is_tainted = entry.action() == Action::Replace && self.tainted.contains(&entry.address);
        if is_tainted { Some(TAINTED) } else { entry.action_reason.as_deref() }
    }

    /// A replacement is a phantom only if a spelling, and nothing else, is known to force it.
    fn may_be_phantom(&self, entry: &'a Unfolded, differences: &[Difference]) -> bool {
        let is_forced_by_spelling = || {
            let (reason, forcing) = (self.reason(entry), entry.forcing());
            (reason == Some(FORCED_BY_ATTRIBUTE) || reason.is_none() && !forcing.is_empty())
                && !differences.is_empty()
                && forcing.iter().all(|name| differences.iter().any(|difference| difference.top() == *name))
        };
        let has_both_sides = entry.change.before.is_object() && entry.change.after.is_object();
        has_both_sides
            && !entry.after().is_unknown()
            && (entry.action() == Action::Update || entry.action() == Action::Replace && is_forced_by_spelling())
    }

    fn drift(&self, entry: &'a Unfolded) -> Option<Judgement> {
        let (outcome, changes) = match entry.action() {
            // Terraform 1.0 lists a resource that only moved to index 0 as deleted.
            Action::Delete if id_of(entry).is_some_and(|id| self.owners.has(&id, &entry.terraform_type)) => {
                return None;
            }
            Action::Delete => (Outcome::Missing, Vec::new()),
            _ => (Outcome::Drifted, Some(self.real_drift(entry)).filter(|changes| !changes.is_empty())?),
        };
        Some(judgement(&self.comparison(entry, true), outcome, changes))
    }

    fn real_drift(&self, entry: &'a Unfolded) -> Vec<Change> {
        if entry.action() != Action::Update {
            return Vec::new();
        }
        let (comparison, id) = (self.comparison(entry, true), id_of(entry));
        let is_owned = |id: &ResourceId, owner| self.owners.has(id, owner) || self.gone.contains(&(id.clone(), owner));
        let (mut before, mut after) = (entry.change.before.clone(), entry.change.after.clone());
        if let Some(family) = id.as_ref().and_then(|id| Family::of(&comparison, id)) {
            // A child that is gone, and that the plan does not bring back, was a copy of one since destroyed.
            let is_settled = self.planned.get(&entry.address).is_some_and(|it| it.action() == Action::Nothing);
            let is_copy = |child: &ResourceId, owner| is_owned(child, owner) || is_settled && !family.keeps(child);
            family.drop_copies(is_copy, [&mut before, &mut after]);
        }
        let is_copy = |name: &str| {
            let source = rules().copied_from(&entry.terraform_type, name);
            id.as_ref().zip(source).is_some_and(|(id, source)| is_owned(id, source))
        };
        let differences = differences(&comparison, Side::known(&before), Side::known(&after)).into_iter();
        differences.filter(|it| it.weight == Weight::Real && !is_copy(it.top())).map(|it| it.change).collect()
    }
}

fn differences(comparison: &Comparison<'_>, before: Side<'_>, after: Side<'_>) -> Vec<Difference> {
    match comparison.entry.is_azapi() {
        true => azapi::differences(comparison, before, after),
        false => comparison.between(before, after),
    }
}

pub fn is_judged(entry: &Entry) -> bool {
    !matches!(entry.action(), Action::Nothing | Action::Create | Action::Forget)
}

fn id_of(entry: &Unfolded) -> Option<ResourceId> {
    locate(&entry.terraform_type, &entry.change.before["id"])
}

fn judgement(comparison: &Comparison<'_>, outcome: Outcome, changes: Vec<Change>) -> Judgement {
    let entry = comparison.entry;
    Judgement {
        address: entry.address.clone(),
        terraform_type: entry.terraform_type.clone(),
        id: id_of(entry).filter(|_| !comparison.secrets.is_marked(&["id"])),
        deposed: entry.deposed.clone(),
        action: entry.action(),
        outcome,
        changes,
        removed: Vec::new(),
    }
}
