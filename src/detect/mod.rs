//! Every verdict that holds. Nothing here does I/O, reads the clock, ranks or words.
//!
//! A judgement is made on whatever the inventory holds so far. Where a verdict needs more, it names the read that
//! would settle it and says nothing; the scan makes those reads and asks again, until none is left.

pub mod adoption;
mod association;
mod azapi;
mod changed;
mod code;
mod contested;
mod coverage;
mod dangling;
mod evidence;
mod exposure;
mod failed;
mod grants;
mod inline;
mod lost_states;
mod members;
mod missing;
mod moved;
mod phantom;
mod placement;
mod planned;
mod rota;
mod sighting;
mod standing;
mod strangers;
mod stuck;
mod survey;
mod tainted;
mod verdict;
mod whole;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc};

pub use code::place as place_in_code;
pub use coverage::coverage;
pub use lost_states::StateGap;
pub use moved::Move;
pub use planned::verdicts as plan_verdicts;
pub use rota::{Pace, Rotation, Vouching, read_cache};
pub use sighting::Sighting;
pub use stuck::PATIENCE;
pub use verdict::{Adoption, Ground, Standing, Subject, Trouble, Verdict};
pub use whole::{Holdings, managed_shares, narrowed};

use crate::azure::inventory::{Inventory, Need, Read};
use crate::estate::{Estate, Owner};
use crate::model::record::{Memory, Record};
use crate::model::report::{Finding, Kind};
use crate::model::resource_id::ResourceId;
use crate::terraform::configuration::Fate;
use crate::terraform::state::Status;
use evidence::{Evidence, Presence};

/// What a judgement depends on besides the states and Azure.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub estate_name: &'a str,
    pub now: DateTime<Utc>,
    /// What earlier scans left.
    pub open: &'a [Record],
    pub memory: &'a Memory,
    pub rota: &'a Rotation,
}

pub struct Judgement<'a> {
    /// Two addresses that stand for one resource may give two with one ID.
    pub verdicts: Vec<Verdict<'a>>,
    /// Reads that have not been tried, and that a verdict waits for.
    pub wanted: Vec<(Read, Need)>,
    /// Lists that failed, and that need not apply: for `Inventory::excuse`.
    pub ventured: HashSet<Read>,
    /// What will be a new orphan or change if its GET bears the list out.
    pub suspects: Vec<ResourceId>,
    /// By their IDs, the open findings of earlier scans whose subjects this one saw whole.
    pub sightings: HashMap<&'a str, Sighting>,
    /// Which states leave something unknown.
    pub state_gaps: Vec<StateGap<'a>>,
    /// For the next scan's `Memory`.
    pub stale_copies: BTreeMap<String, Option<u64>>,
    /// For its receipts.
    pub vouching: Vouching,
}

/// What every verdict is given.
struct Case<'a, 'i> {
    estate: &'a Estate<'a>,
    azure: Evidence<'i>,
    circumstances: Circumstances<'a>,
    open: HashMap<&'a str, &'a Finding>,
    strays: inline::Strays,
    trial: azapi::trial::Trial,
    grants: OnceCell<grants::Accounted>,
    resting: rota::Resting,
}

pub fn judge<'a>(estate: &'a Estate<'a>, inventory: &Inventory, circumstances: Circumstances<'a>) -> Judgement<'a> {
    let case = Case::new(estate, inventory, circumstances);
    survey::survey(&case);
    grants::survey(&case);
    azapi::survey(&case);
    whole::survey(&case);
    let mut verdicts = Vec::new();
    for state in estate.states.iter().filter(|state| !lost_states::is_destroyed(&case, state)) {
        state.owners().for_each(|owner| judge_instance(&case, owner, &mut verdicts));
    }
    moved::trace(&case, &mut verdicts);
    verdicts.extend(missing::holders(&case, &verdicts));
    for find in [
        strangers::find,
        association::orphans,
        members::orphans,
        lost_states::emptied,
        stuck::find,
        planned::find,
        code::unapplied::still_missing,
    ] {
        verdicts.extend(find(&case));
    }
    verdicts.extend(code::unapplied::never_made(&case, &verdicts));
    exposure::describe_strangers(&case, &mut verdicts);
    verdicts.iter_mut().for_each(|verdict| code::annotate(estate, verdict));
    whole::count_holdings(&case, &mut verdicts);
    let sightings = sighting::of_open_findings(&case, &verdicts);
    let (state_gaps, stale_copies) = (lost_states::state_gaps(&case), inline::stale_copies(&case));
    let (wanted, ventured) = (case.wanted(), case.azure.ventured.take());
    let (suspects, vouching) = (Vec::from_iter(case.azure.suspects.take()), Vouching::of(case, &verdicts));
    Judgement { verdicts, wanted, ventured, suspects, sightings, state_gaps, stale_copies, vouching }
}

fn judge_instance<'a>(case: &Case<'a, '_>, owner: Owner<'a>, verdicts: &mut Vec<Verdict<'a>>) {
    verdicts.extend(tainted::judge(case, owner));
    let Some(id) = owner.instance.id.as_ref().filter(|_| owner.instance.status != Status::Deposed) else { return };
    if case.is_vouched_for(id) {
        return;
    }
    let resource = match case.locate(id) {
        Presence::Present(resource) => resource,
        Presence::Gone => return verdicts.push(missing::judge(case, owner, id)),
        Presence::Unknown => return,
    };
    let (state, body) = (owner.instance.attributes.value(), resource.body.value());
    if case.estate.owner(id).is_some_and(|main| main.is(owner)) {
        let subject = Subject::owned(owner);
        verdicts.extend(dangling::judge(case, &subject, resource, &body));
        verdicts.extend(failed::judge(case, &subject, resource, &body));
    }
    verdicts.extend(contested::judge(case, owner));
    verdicts.extend(azapi::fight::judge(case, owner));
    if association::is_undone(case, owner, &state, resource, &body) {
        return verdicts.extend(association::undone(case, owner, &state, resource));
    }
    // The file that could not be read may ignore these differences.
    if matches!(owner.fate(), Fate::Unreadable) {
        return case.azure.leave_undecided(id);
    }
    let wanted = code::wanted(owner, &state);
    verdicts.extend(code::inline::contest(case, owner, &state));
    verdicts.extend(changed::judge(case, owner, &state, wanted.as_ref(), resource, &body));
    verdicts.extend(phantom::judge(case, owner, wanted.as_ref().unwrap_or(&state), resource, &body));
}

impl<'a, 'i> Case<'a, 'i> {
    fn new(estate: &'a Estate<'a>, inventory: &'i Inventory, circumstances: Circumstances<'a>) -> Self {
        let open = circumstances.open.iter().map(|Record { finding, .. }| (finding.id.as_str(), finding)).collect();
        let strays = inline::Strays::recall(estate, inventory, circumstances);
        let case = Self {
            estate,
            azure: Evidence::new(inventory),
            circumstances,
            open,
            strays,
            trial: Default::default(),
            grants: OnceCell::new(),
            resting: HashSet::new(),
        };
        Self { resting: case.find_resting(), ..case }
    }

    fn verdict(&self, ground: Ground<'a>, subject: Subject<'a>) -> Verdict<'a> {
        let changed_at = subject.id.as_ref().and_then(|id| self.azure.inventory.get(id)?.changed_at);
        let id = subject.finding_id(self.circumstances.estate_name, ground.kind());
        Verdict { changed_at, ..Verdict::new(id, ground, subject) }
    }

    /// The finding of that kind that earlier scans left open.
    fn earlier(&self, kind: Kind, subject: &Subject<'_>) -> Option<&'a Finding> {
        if self.open.is_empty() {
            return None;
        }
        self.open.get(subject.finding_id(self.circumstances.estate_name, kind).as_str()).copied()
    }
}
