//! Holds a scan to a plan of the same state: which changes both have, and which only one has.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::catalog::catalog;
use crate::compare::plan::{Plan, ResourceChange, Weight};
use crate::detect::Verdict;
use crate::model::attribute::AttributePath;
use crate::model::need::{Comparison, Seen};
use crate::model::report::{Change, Finding, Kind};
use crate::model::resource_id::ResourceId;
use crate::model::secrets::UNKNOWN;
use crate::terraform::plan::Action;

/// What a scan saw of one resource, with no plan's help.
pub struct Sighting {
    pub finding: String,
    pub state: String,
    kind: Kind,
    address: Option<String>,
    id: Option<ResourceId>,
    /// Attributes, or the addresses that the finding speaks for.
    names: Vec<AttributePath>,
}

impl Sighting {
    pub fn of_verdict(verdict: &Verdict<'_>) -> Option<Self> {
        let subject = Some(&verdict.subject).filter(|_| !verdict.is_from_plan())?;
        let address = subject.address.or(subject.adoption.as_ref().map(|it| &it.address)).map(ToString::to_string);
        let (finding, state) = (verdict.id.clone(), subject.state_name()?.to_owned());
        Some(Self {
            finding,
            state,
            kind: verdict.kind(),
            address,
            id: subject.id.clone(),
            names: names(&verdict.changes),
        })
    }

    pub fn of_finding(finding: &Finding) -> Option<Self> {
        let state = finding.state.clone().filter(|_| !finding.from_plan)?;
        let address = finding.address.clone().or(finding.remedy.import.as_ref().map(|it| it.address.clone()));
        let (id, names) = (finding.resource(), names(&finding.changes));
        Some(Self { finding: finding.id.clone(), state, kind: finding.kind, address, id, names })
    }

    /// Whether it answers for the attribute, which may have another name in the plan.
    fn covers(&self, terraform_type: &str, attribute: &str) -> bool {
        let twins = catalog().terraform(terraform_type).map(|known| known.twins(attribute)).unwrap_or_default();
        !matches!(self.kind, Kind::Changed | Kind::Unapplied | Kind::Phantom)
            || self.names.iter().map(AttributePath::top).any(|own| own == attribute || twins.iter().any(|it| it == own))
    }
}

fn names(changes: &[Change]) -> Vec<AttributePath> {
    changes.iter().map(|change| change.attribute.clone()).collect()
}

/// The sightings by what a plan may call their resources.
struct Index<'a> {
    by_address: HashMap<String, Vec<&'a Sighting>>,
    by_id: HashMap<&'a ResourceId, Vec<&'a Sighting>>,
    matched: HashSet<&'a str>,
}

impl<'a> Index<'a> {
    fn of(sightings: &[&'a Sighting]) -> Self {
        let mut index = Self { by_address: HashMap::new(), by_id: HashMap::new(), matched: HashSet::new() };
        for &one in sightings {
            let listed = one.names.iter().filter(|_| one.kind == Kind::Unapplied).map(ToString::to_string);
            one.address.iter().cloned().chain(listed).for_each(|it| index.by_address.entry(it).or_default().push(one));
            one.id.iter().for_each(|id| index.by_id.entry(id).or_default().push(one));
        }
        index
    }

    /// Those of the resource, and those of a loss that took it along.
    fn find(&mut self, address: &str, id: Option<&ResourceId>) -> Vec<&'a Sighting> {
        let at = |id: &ResourceId| self.by_id.get(id).into_iter().flatten().copied().collect::<Vec<_>>();
        let above =
            id.into_iter().flat_map(ResourceId::ancestors).flat_map(|id| at(&id)).filter(|it| it.kind == Kind::Missing);
        let found: Vec<_> = self
            .by_address
            .get(address)
            .into_iter()
            .flatten()
            .copied()
            .chain(id.into_iter().flat_map(at))
            .chain(above)
            .collect();
        self.matched.extend(found.iter().map(|it| it.finding.as_str()));
        found
    }
}

/// `sightings` are those of the plan's state. Only those that `is_reported` can be the scan's alone.
pub fn compare(
    plan: &Plan,
    state: &str,
    sightings: &[&Sighting],
    is_reported: impl Fn(&Sighting) -> bool,
) -> Comparison {
    let (mut index, mut comparison, mut consequences) = (Index::of(sightings), Comparison::default(), Vec::new());
    let seen = |address: String, id: Option<&ResourceId>, attributes: Vec<String>| Seen {
        state: state.to_owned(),
        address: Some(address),
        resource_id: id.map(ToString::to_string),
        attributes,
    };
    let gone = plan.changes.iter().filter(|it| it.is_drift && it.action == Action::Delete);
    let gone: HashMap<_, _> = gone.map(|it| (&it.address, it.id.as_ref())).collect();
    let mut makes_anew = false;
    for create in &plan.creates {
        let (address, id) = (create.address.to_string(), gone.get(&create.address).copied());
        let is_seen = !index.find(&address, id.flatten()).is_empty();
        makes_anew |= is_seen;
        let side = if is_seen {
            &mut comparison.both
        } else if id.is_some() {
            &mut consequences
        } else {
            &mut comparison.plan_only
        };
        side.push(seen(address, id.flatten(), Vec::new()));
    }
    let created: HashSet<_> = plan.creates.iter().map(|create| &create.address).collect();
    for change in plan.changes.iter().filter(|it| !it.is_drift || !created.contains(&it.address)) {
        let address = change.address.to_string();
        let found = index.find(&address, change.id.as_ref());
        let children = change.children.iter().flat_map(|child| index.find("", Some(&child.id))).count();
        let block = catalog().inline(&change.terraform_type).filter(|_| children > 0).map(|inline| &*inline.block);
        let is_whole = found.iter().any(|it| it.kind == Kind::Unapplied && it.names.contains(&address.as_str().into()));
        let (named, missed): (Vec<_>, Vec<_>) = attributes(change).into_iter().partition(|name| {
            is_whole || block == Some(name) || found.iter().any(|it| it.covers(&change.terraform_type, name))
        });
        // What a replacement gives a new value follows from it.
        let is_all_seen =
            !found.is_empty() && (missed.is_empty() || change.action != Action::Update && !named.is_empty());
        makes_anew |= is_all_seen && change.destroys();
        if is_all_seen || !named.is_empty() {
            comparison.both.push(seen(address.clone(), change.id.as_ref(), named.clone()));
        }
        // A refresh's own finding is no change of an ordinary plan.
        if !is_all_seen && (named.is_empty() || !missed.is_empty()) && (!change.is_drift || plan.is_refresh_only()) {
            let mut real = change.weighing(Weight::Real).peekable();
            let follows = real.peek().is_some()
                && real.all(|it| {
                    it.configuration.as_ref().is_some_and(|it| it == UNKNOWN)
                        || it.state == UNKNOWN
                        || it.azure == UNKNOWN
                });
            if follows { &mut consequences } else { &mut comparison.plan_only }.push(seen(
                address,
                change.id.as_ref(),
                missed,
            ));
        }
    }
    if makes_anew { &mut comparison.both } else { &mut comparison.plan_only }.append(&mut consequences);
    comparison.plan_only.extend(plan.of_other_providers.iter().map(|it| seen(it.to_string(), None, Vec::new())));

    let alone = sightings.iter().filter(|it| !index.matched.contains(it.finding.as_str()) && is_reported(it));
    comparison.scan_only.extend(alone.map(|it| Seen {
        state: state.to_owned(),
        address: it.address.clone(),
        resource_id: it.id.as_ref().map(ToString::to_string),
        attributes: it.names.iter().map(ToString::to_string).collect(),
    }));
    comparison
}

/// The top-level attributes with the heaviest differences.
fn attributes(change: &ResourceChange) -> BTreeSet<String> {
    let heaviest = change.differences.iter().map(|it| it.weight).max();
    heaviest.into_iter().flat_map(|weight| change.weighing(weight)).map(|it| it.attribute.top().to_owned()).collect()
}
