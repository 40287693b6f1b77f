//! An apply in flight is not drift: which verdicts may yet go away by themselves.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::{Quieter, Ruling, Traits, Triage, life, may_quiet};
use crate::azure::activity::unfinished::Unfinished;
use crate::detect::{Ground, PATIENCE, Trouble, Verdict};
use crate::estate::{Estate, ScannedState};
use crate::model::lock::LockStatus;
use crate::model::record::Record;
use crate::model::resource_id::ResourceId;

/// Whatever keeps writing the resource or locking the state, a finding that lasts this long is no apply's doing.
const LONGEST_SETTLING: TimeDelta = TimeDelta::hours(2);
const CLOCKS_DIFFER: TimeDelta = TimeDelta::minutes(1);

/// What is known of the applies that may be running.
pub struct Applies<'a> {
    pub estate: &'a Estate<'a>,
    /// The states that were locked or rewritten while the scan ran.
    pub moved: HashSet<String>,
    /// The families, and the resources outside any, that were last written in the portal, and when.
    pub by_hand: HashMap<ResourceId, DateTime<Utc>>,
    /// When the writes and registrations that Azure does not date began, by the Activity Log.
    pub begun: HashMap<ResourceId, DateTime<Utc>>,
    /// Stored scans tell how long a finding has lasted.
    pub has_history: bool,
    pub now: DateTime<Utc>,
    /// A resource that was written this recently may be part of one.
    pub settle: Duration,
}

/// For each place in which or for which a stranger was made, the states that may be making it.
pub struct Neighbours<'a>(HashMap<ResourceId, Vec<&'a str>>);

impl<'a> Neighbours<'a> {
    pub fn states(&self) -> impl Iterator<Item = &'a str> {
        self.0.values().flatten().copied()
    }

    fn of(&self, verdict: &Verdict<'_>) -> impl Iterator<Item = &'a str> {
        places(verdict).filter_map(|place| self.0.get(&place)).flatten().copied()
    }
}

/// A stranger's parent, and what it points at. An association is made on its host.
fn places(verdict: &Verdict<'_>) -> impl Iterator<Item = ResourceId> {
    let id = verdict.subject.id.as_ref();
    let host = if verdict.subject.facet.is_some() { id.cloned() } else { id.and_then(ResourceId::parent) };
    let is_stranger = verdict.subject.address.is_none() && !matches!(verdict.ground, Ground::HolderGone { .. });
    host.into_iter().chain(verdict.target.clone()).filter(move |place| is_stranger && !place.is_subscription())
}

impl<'a> Triage<'a> {
    pub fn neighbours(&self, estate: &Estate<'a>) -> Neighbours<'a> {
        Neighbours(estate.states_in(&self.rulings.iter().flat_map(|ruling| places(&ruling.verdict)).collect()))
    }

    /// The writes and registrations that are under way, and of which nothing but the Activity Log says since when.
    pub fn undated(&self) -> Vec<Unfinished<'_>> {
        let verdicts = self.rulings.iter().map(|ruling| &ruling.verdict).filter(|it| it.changed_at.is_none());
        let each = verdicts.filter_map(|verdict| match (&verdict.ground, verdict.subject.id.as_ref()?) {
            (Ground::Failed { trouble, .. }, id) if trouble.is_transitional => Some(Unfinished::Write(id)),
            (Ground::Registering(namespaces), id) => Some(Unfinished::Registration(id, namespaces)),
            _ => None,
        });
        each.collect()
    }

    pub fn settle(&mut self, applies: &Applies<'_>, neighbours: &Neighbours<'_>, open: &[Record]) {
        let open = life::by_id(open);
        let first_seen =
            |verdict: &Verdict<'_>| open.get(verdict.id.as_str()).map_or(applies.now, |it| it.finding.first_seen);
        let verdicts = self.rulings.iter().map(|ruling| &ruling.verdict).chain(&self.outranked);
        let in_transition: HashSet<ResourceId> = verdicts
            .filter(|verdict| applies.is_in_transition(verdict, first_seen(verdict)))
            .filter_map(|verdict| verdict.subject.id.clone())
            .collect();
        for Ruling { verdict, severity, settling } in &mut self.rulings {
            let state = verdict.subject.state_name();
            let has_lasted = applies.has_lasted(verdict, first_seen(verdict));
            let is_applied = |name: &str| {
                let has_an_end =
                    applies.has_history || applies.moved.contains(name) || applies.locked_since(name).is_some();
                applies.is_running_on(name) && may_quiet(Quieter::Apply { has_an_end }, (&*verdict).into(), None)
            };
            let may_pass = match verdict.ground {
                Ground::Locked(lock) => {
                    lock.since.is_none() && !has_lasted || state.is_some_and(|name| applies.moved.contains(name))
                }
                Ground::Registering(_) => !has_lasted && !applies.holds_up_a_lock(verdict.subject.id.as_ref()),
                // A recent write does not settle it: the plan does the same harm whenever it is applied.
                _ if verdict.is_from_plan() => state.is_some_and(|name| applies.is_running_on(name)),
                _ => {
                    state.into_iter().chain(neighbours.of(verdict)).any(is_applied)
                        || applies.is_recent(verdict.changed_at) && !applies.was_by_hand(verdict)
                        || verdict.subject.id.as_ref().is_some_and(|id| {
                            let has_an_end =
                                applies.has_history || verdict.changed_at.is_some() || applies.begun.contains_key(id);
                            in_transition.contains(id)
                                && may_quiet(Quieter::Apply { has_an_end }, (&*verdict).into(), None)
                        })
                }
            };
            // What a confirmed finding gains is new, and has its own two hours.
            let since = open.get(verdict.id.as_str()).map_or(applies.now, |record| {
                let old = &record.finding;
                match !old.settling && life::has_grown(old, Traits::from(&*verdict), *severity, verdict.is_from_plan())
                {
                    true => record.doubt.growing_since.unwrap_or(applies.now),
                    false => old.first_seen,
                }
            });
            *settling = may_pass && applies.now - since < LONGEST_SETTLING;
        }
    }
}

impl Applies<'_> {
    /// A stuck lock is no sign of one.
    pub(super) fn is_running_on(&self, name: &str) -> bool {
        let is_locked = |state: &ScannedState| matches!(state.lock, LockStatus::Held(_)) && !self.is_stuck(state);
        self.moved.contains(name) || self.estate.state(name).is_some_and(is_locked)
    }

    /// Until an hour has passed by its own change time, the Activity Log, stored scans, or its state's lock.
    fn is_in_transition(&self, verdict: &Verdict<'_>, first_seen: DateTime<Utc>) -> bool {
        let state = || self.estate.state(verdict.subject.state_name()?);
        matches!(verdict.ground, Ground::Failed { trouble: Trouble { is_transitional: true, .. }, .. })
            && !self.has_lasted(verdict, first_seen)
            && !state().is_some_and(|state| self.is_stuck(state))
    }

    /// Whether an apply that runs on the verdict's state may have made it, so that it ends when the state is written.
    pub(super) fn may_have_made(&self, verdict: &Verdict<'_>) -> bool {
        let Some(name) = verdict.subject.state_name().filter(|name| self.is_running_on(name)) else { return false };
        let since = self.locked_since(name).unwrap_or(self.now - PATIENCE) - CLOCKS_DIFFER;
        let wrote_it = verdict.changed_at.or(verdict.family_changed_at).is_some_and(|time| time >= since);
        may_quiet(Quieter::WorkOfAnApply { wrote_it }, verdict.into(), None)
    }

    fn has_lasted(&self, verdict: &Verdict<'_>, first_seen: DateTime<Utc>) -> bool {
        let begun = verdict.subject.id.as_ref().and_then(|id| self.begun.get(id).copied());
        [verdict.changed_at.or(begun), Some(first_seen)].into_iter().flatten().any(|time| self.is_long_ago(time))
    }

    fn locked_since(&self, name: &str) -> Option<DateTime<Utc>> {
        if let LockStatus::Held(lock) = &self.estate.state(name)?.lock { lock.since } else { None }
    }

    /// Whether a state with resources in the subscription has a stuck lock, as a plan that waits there leaves it.
    fn holds_up_a_lock(&self, subscription: Option<&ResourceId>) -> bool {
        let mut stuck = self.estate.states.iter().filter(|state| self.is_stuck(state));
        stuck.any(|state| state.ids().any(|id| id.subscription().as_ref() == subscription))
    }

    /// A later change is another write, whose entry may not have arrived.
    fn was_by_hand(&self, verdict: &Verdict<'_>) -> bool {
        let written_at = verdict.subject.id.as_ref().and_then(|id| self.by_hand.get(&id.family_or_self()));
        written_at.zip(verdict.changed_at).is_some_and(|(written, changed)| changed <= *written + CLOCKS_DIFFER)
    }

    /// A time in the future, from a clock that is ahead, counts as just now.
    fn is_recent(&self, time: Option<DateTime<Utc>>) -> bool {
        time.is_some_and(|time| (self.now - time).to_std().unwrap_or_default() < self.settle)
    }

    fn is_long_ago(&self, time: DateTime<Utc>) -> bool {
        self.now - time >= PATIENCE
    }

    fn is_stuck(&self, state: &ScannedState) -> bool {
        self.locked_since(&state.summary.name).is_some_and(|since| self.is_long_ago(since))
    }
}
