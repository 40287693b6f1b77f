//! What was done to an estate. Azure, the states and the findings that are due all follow from it.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;

use super::drift::{Drift, Harm};
use super::edits::edits_of;
use super::layout::{Form, Layout, Role, Site, SiteNumber, as_block};
use super::symptom::Symptoms;
use crate::model::report::Kind;
use crate::simulator::Estate;
use crate::simulator::faults::is_within;

/// Of drift, each as often as it is to be chosen.
pub const SORTS: [&str; 10] =
    ["Edited", "Edited", "Edited", "Deleted", "Detached", "MadeByHand", "Lost", "Failed", "Tainted", "Dangling"];

pub struct Ledger {
    pub layout: Layout,
    /// Those that are not mended.
    pub drifts: Vec<Drift>,
    /// The standalone children that a refresh has copied into their parents' lists.
    pub copies: BTreeSet<SiteNumber>,
    /// Each step in words, for a failure's message.
    pub log: Vec<String>,
    /// The kinds of thing that happened, so that a test can show that its seeds reach them all.
    pub events: BTreeSet<&'static str>,
}

impl Ledger {
    pub fn new(seed: u64) -> Self {
        let layout = Layout::new(seed);
        Self { layout, drifts: Vec::new(), copies: BTreeSet::new(), log: Vec::new(), events: BTreeSet::new() }
    }

    pub fn site(&self, drift: &Drift) -> &Site {
        &self.layout.sites[drift.site]
    }

    fn on(&self, site: SiteNumber) -> impl Iterator<Item = &Drift> {
        self.drifts.iter().filter(move |drift| drift.site == site)
    }

    fn has(&self, site: SiteNumber, harm: &Harm) -> bool {
        self.on(site).any(|drift| drift.harm == *harm)
    }

    /// Its own, and those of what it went with.
    pub fn deletions(&self, site: &Site) -> impl Iterator<Item = &Drift> {
        self.drifts.iter().filter(move |drift| drift.harm == Harm::Deleted && site.goes_with(self.site(drift)))
    }

    fn is_in_azure(&self, number: SiteNumber) -> bool {
        let site = &self.layout.sites[number];
        self.deletions(site).next().is_none() && (site.role != Role::Spare || self.has(number, &Harm::MadeByHand))
    }

    pub fn is_in_state(&self, number: SiteNumber) -> bool {
        let site = &self.layout.sites[number];
        let was_recorded = match site.role {
            Role::Spare => self.on(number).any(|drift| drift.is_absorbed),
            _ => !self.has(number, &Harm::Lost),
        };
        was_recorded && !self.deletions(site).any(|drift| drift.is_absorbed)
    }

    fn possible_harms(&self, number: SiteNumber) -> Vec<Harm> {
        let site = &self.layout.sites[number];
        if self.deletions(site).next().is_some() {
            return Vec::new();
        }
        if site.role == Role::Spare {
            // Made again under its stale copy, it could not be told from a block that declares it.
            let is_free = !self.is_in_azure(number) && !self.copies.contains(&number);
            return Vec::from_iter(is_free.then_some(Harm::MadeByHand));
        }
        let (is_recorded, is_resource) = (self.is_in_state(number), !matches!(site.form, Form::Association { .. }));
        let is_kin = |other: &Site| is_within(&site.id, &other.id) || is_within(&other.id, &site.id);
        // A parent and its child that are both Failed may be one incident or two.
        let kin_failed = self.drifts.iter().any(|drift| drift.harm == Harm::Failed && is_kin(self.site(drift)));
        let is_record_or_group = site.terraform_type.ends_with("_record") || !site.id.contains("/providers/");
        let needs_state = self.on(number).any(|drift| matches!(drift.harm, Harm::Edited(_) | Harm::Tainted));
        let harms = [
            (Harm::Deleted, is_recorded && site.role != Role::Fixed),
            (Harm::Lost, site.role == Role::Losable && !needs_state),
            (Harm::Failed, is_resource && !is_record_or_group && !kin_failed),
            (Harm::Tainted, is_recorded && is_resource && !matches!(site.form, Form::Inline { .. })),
            (Harm::Dangling, site.points_at_a_partner()),
        ];
        let edits = edits_of(site).into_iter().map(|edit| {
            let is_absorbed = self.on(number).any(|drift| drift.is_refreshed && sets(drift, edit.attribute));
            (Harm::Edited(edit), is_recorded && !is_absorbed)
        });
        let possible = harms.into_iter().chain(edits).filter(|(harm, may)| *may && !self.has(number, harm));
        possible.map(|(harm, _)| harm).collect()
    }

    /// Half of the time it is near a site that has drifted, since that is where one drift can mask another.
    pub fn make_drift(&mut self, rng: &mut Rng) {
        let near = rng.choice(&self.drifts).filter(|_| rng.bool()).map(|drift| drift.site);
        self.make_drift_near(near, rng);
    }

    /// On that site, within it, or on what holds it.
    pub fn make_drift_near(&mut self, near: Option<SiteNumber>, rng: &mut Rng) {
        let sites = &self.layout.sites;
        let near = near.map(|number| &sites[number]);
        // Everything goes with its group, and that makes nothing near.
        let holds = |outer: &Site, inner: &Site| outer.id.contains("/providers/") && inner.goes_with(outer);
        let is_near =
            |site: &Site| near.is_none_or(|near| site.id == near.id || holds(site, near) || holds(near, site));
        let numbers = (0..sites.len()).filter(|number| is_near(&sites[*number]));
        let all: Vec<_> =
            numbers.flat_map(|site| self.possible_harms(site).into_iter().map(move |harm| (site, harm))).collect();
        // The sort is chosen first, or the many edits would crowd out the rest.
        let sorts = SORTS.iter().filter(|sort| all.iter().any(|(site, harm)| self.sort(*site, harm) == **sort));
        let Some(sort) = rng.choice(sorts.collect::<Vec<_>>()) else { return };
        let of_sort: Vec<_> = all.into_iter().filter(|(site, harm)| self.sort(*site, harm) == *sort).collect();
        let (site, harm) = rng.choice(of_sort).unwrap();
        self.add(Drift::new(&self.layout, site, harm));
    }

    fn sort(&self, site: SiteNumber, harm: &Harm) -> &'static str {
        if matches!(self.layout.sites[site].form, Form::Association { .. }) { "Detached" } else { harm.into() }
    }

    fn add(&mut self, drift: Drift) {
        self.log.push(format!("{}: {:?}", self.site(&drift), drift.harm));
        self.events.insert(self.sort(drift.site, &drift.harm));
        // A new value takes the place of an earlier one, and a deletion ends all drift but the deletions within it.
        while let Some(ended) = self.drifts.iter().position(|old| match &drift.harm {
            Harm::Edited(edit) => old.site == drift.site && sets(old, edit.attribute),
            Harm::Deleted => old.kind() != Kind::Missing && self.site(old).goes_with(self.site(&drift)),
            _ => false,
        }) {
            self.remove(ended);
        }
        self.drifts.push(drift);
    }

    fn remove(&mut self, index: usize) {
        let drift = self.drifts.remove(index);
        // Whoever never heard of it mends it by an apply, which rewrites the parent's list too.
        if drift.harm == Harm::MadeByHand && !drift.was_seen {
            self.copies.remove(&drift.site);
        }
    }

    /// What is lost is imported, what was made by hand is deleted by hand, and the rest is applied again.
    pub fn mend(&mut self, index: usize) {
        let drift = &self.drifts[index];
        if self.went_with_another(drift) {
            return;
        }
        self.log.push(format!("mend {}: {:?}", self.site(drift), drift.harm));
        self.remove(index);
    }

    pub fn mend_all(&mut self) {
        self.log.push("mend all".into());
        (0..self.drifts.len()).rev().for_each(|index| self.remove(index));
    }

    /// As `apply -refresh-only` does.
    pub fn refresh(&mut self, state: &str) {
        self.log.push(format!("refresh {state}"));
        for drift in &mut self.drifts {
            let follows_azure = matches!(drift.kind(), Kind::Changed | Kind::Missing);
            let exposes = matches!(&drift.harm, Harm::Edited(edit) if edit.exposes());
            // Whether a scan can know of an exposure that was refreshed before it was confirmed is chance.
            drift.is_refreshed |=
                follows_azure && self.layout.sites[drift.site].state == state && (!exposes || drift.was_seen);
            drift.is_absorbed = drift.is_refreshed && !exposes;
        }
        for (number, site) in self.layout.sites.iter().enumerate().filter(|(_, site)| site.state == state) {
            if matches!(site.form, Form::Standalone { .. }) && self.is_in_azure(number) {
                self.copies.insert(number);
            } else {
                self.copies.remove(&number);
            }
        }
    }

    fn went_with_another(&self, drift: &Drift) -> bool {
        self.deletions(self.site(drift)).any(|deletion| deletion.site != drift.site)
    }

    /// Whether another drift's finding speaks for this one.
    pub fn is_outranked(&self, drift: &Drift) -> bool {
        let has = |harm| self.has(drift.site, &harm);
        match drift.harm {
            Harm::Deleted => self.went_with_another(drift),
            Harm::Lost => has(Harm::Dangling) || has(Harm::Failed),
            Harm::Failed => has(Harm::Dangling),
            Harm::Tainted => has(Harm::Failed),
            Harm::Edited(_) | Harm::MadeByHand | Harm::Dangling => false,
        }
    }

    /// A refresh made it its parent's only block before any scan saw it, so it looks declared.
    fn passes_for_declared(&self, drift: &Drift) -> bool {
        !drift.was_seen && self.copies.contains(&drift.site) && self.layout.is_only_child(self.site(drift))
    }

    /// Those that a scan must report if nothing hinders it.
    pub fn due(&self) -> impl Iterator<Item = &Drift> {
        self.drifts.iter().filter(|it| !it.is_absorbed && !self.is_outranked(it) && !self.passes_for_declared(it))
    }

    /// Of all that parts Azure from a state, due or not.
    pub fn true_symptoms(&self) -> Symptoms {
        self.symptoms(false)
    }

    pub fn absorbed_symptoms(&self) -> Symptoms {
        self.symptoms(true)
    }

    /// What went with a deletion is missing too, which a scan that cannot see the cause may say.
    fn symptoms(&self, is_absorbed: bool) -> Symptoms {
        let own =
            self.drifts.iter().filter(|drift| drift.is_absorbed == is_absorbed).map(|drift| drift.symptom.clone());
        let taken = self.layout.sites.iter().enumerate().filter(|(number, site)| {
            let is_resource = site.role != Role::Spare && !matches!(site.form, Form::Inline { .. });
            is_resource && !self.is_in_azure(*number) && self.is_in_state(*number) != is_absorbed
        });
        own.chain(taken.map(|(number, _)| Drift::new(&self.layout, number, Harm::Deleted).symptom)).collect()
    }

    pub fn estate(&self) -> Estate {
        let mut estate = Estate::default();
        for part in &self.layout.foreign {
            let is_target = |drift: &Drift| self.site(drift).target == Some(part.arm_id.to_lowercase());
            if !self.drifts.iter().any(|drift| drift.harm == Harm::Dangling && is_target(drift)) {
                estate.cloud.put(&part.arm_id, part.body.clone());
            }
        }
        for number in 0..self.layout.sites.len() {
            self.put_in_azure(number, &mut estate);
            self.put_in_state(number, &mut estate);
        }
        estate
    }

    fn put_in_azure(&self, number: SiteNumber, estate: &mut Estate) {
        if !self.is_in_azure(number) {
            return;
        }
        let site = &self.layout.sites[number];
        let mut body = site.part.body.clone();
        for drift in self.on(number) {
            match &drift.harm {
                Harm::Edited(edit) => edit.write_to_azure(&mut body),
                Harm::Failed => body["properties"]["provisioningState"] = json!("Failed"),
                _ => {}
            }
        }
        match site.form {
            Form::Association { property } => estate.cloud.properties(&site.id)[property] = body,
            _ => estate.cloud.put(&site.part.arm_id, body),
        }
    }

    fn put_in_state(&self, number: SiteNumber, estate: &mut Estate) {
        let site = &self.layout.sites[number];
        let address = |number: SiteNumber| format!("{}.r{number}", self.layout.sites[number].terraform_type);
        let mut attributes = site.part.attributes.clone();
        for drift in self.on(number).filter(|drift| drift.is_refreshed) {
            if let Harm::Edited(edit) = &drift.harm {
                edit.write_to_state(&mut attributes);
            }
        }
        let list = match site.form {
            Form::Inline { parent, block } if self.is_in_state(number) => Some((parent, block)),
            Form::Standalone { parent, block } if self.copies.contains(&number) => Some((parent, block)),
            _ => None,
        };
        if let Some((parent, block)) = list.filter(|(parent, _)| self.is_in_state(*parent)) {
            let parent = estate.states.get_mut(&site.state).unwrap().instances.get_mut(&address(parent)).unwrap();
            parent["attributes"][block].as_array_mut().unwrap().push(as_block(attributes.clone()));
        }
        if self.is_in_state(number) && !matches!(site.form, Form::Inline { .. }) {
            let instance = estate.record(&site.state, &address(number), attributes);
            if self.has(number, &Harm::Tainted) {
                instance["status"] = json!("tainted");
            }
        }
    }
}

fn sets(drift: &Drift, attribute: &str) -> bool {
    matches!(&drift.harm, Harm::Edited(edit) if edit.attribute == attribute)
}
