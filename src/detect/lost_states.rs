//! `state_emptied`, and the other ways in which a state leaves resources unaccounted for.

use super::evidence::Presence;
use super::{Case, Ground, Subject, Verdict};
use crate::azure::inventory::{Resource, View};
use crate::estate::{OlderCopy, ScannedState};
use crate::model::resource_id::ResourceId;

/// One resource that a GET finds is proof enough. So many are asked for in each round.
const WITNESSES: usize = 10;

/// Why a scan cannot speak for all of a state's resources. `left` counts those that may still exist.
pub enum StateGap<'a> {
    Unread(&'a ScannedState),
    Vanished { state: &'a ScannedState, left: usize },
    EmptyTwin { state: &'a ScannedState, twin: &'a str, left: usize },
    OlderCopy { state: &'a ScannedState, copy: &'a OlderCopy, left: usize },
}

/// A state has lost all its resources, and they still exist.
pub(super) fn emptied<'a>(case: &Case<'a, '_>) -> Vec<Verdict<'a>> {
    let verdicts = case.estate.states.iter().filter_map(|state| {
        let remaining = remaining(case, unclaimed(case, &state.once_held));
        let is_proved =
            remaining.iter().any(|it| it.view == View::Fetched || case.azure.inventory.cannot_check(&it.id));
        let ground = Ground::Emptied { remaining: remaining.len(), held: state.once_held.len() };
        (is_proved && !state.has_vanished).then(|| case.verdict(ground, Subject::whole(&state.summary)))
    });
    verdicts.collect()
}

pub(super) fn state_gaps<'a>(case: &Case<'a, '_>) -> Vec<StateGap<'a>> {
    let mut found = Vec::new();
    for state in case.estate.states {
        let mut add = |left, state_gaps| found.extend((left > 0).then_some(state_gaps));
        add(usize::from(state.summary.error.is_some()), StateGap::Unread(state));
        if state.has_vanished {
            let left = left(case, unclaimed(case, &state.once_held));
            add(left, StateGap::Vanished { state, left });
        }
        if let Some(twin) = &state.empty_twin {
            let left = left(case, state.ids());
            add(left, StateGap::EmptyTwin { state, twin, left });
        }
        for copy in &state.older_copies {
            let left = left(case, unclaimed(case, &copy.extra));
            add(left, StateGap::OlderCopy { state, copy, left });
        }
    }
    found
}

/// Its newer twin is empty because all that it had was destroyed.
pub(super) fn is_destroyed(case: &Case<'_, '_>, state: &ScannedState) -> bool {
    state.empty_twin.is_some() && left(case, state.ids()) == 0
}

/// It did not load, or it has vanished or been emptied while its resources may still exist.
pub(super) fn is_out_of_sight(case: &Case<'_, '_>, state: &ScannedState) -> bool {
    state.summary.error.is_some() || unclaimed(case, &state.once_held).any(|id| may_exist(case, id))
}

pub(super) fn is_only_in_a_copy(case: &Case<'_, '_>, id: &ResourceId) -> bool {
    let mut copies = case.estate.states.iter().flat_map(|state| &state.older_copies);
    case.estate.claims(id).is_empty() && copies.any(|copy| copy.extra.contains(id))
}

/// What another state has taken over was moved, not lost.
fn unclaimed<'r>(case: &Case<'_, '_>, ids: &'r [ResourceId]) -> impl Iterator<Item = &'r ResourceId> {
    ids.iter().filter(|id| case.estate.claims(id).is_empty())
}

fn left<'r>(case: &Case<'_, '_>, ids: impl Iterator<Item = &'r ResourceId>) -> usize {
    let ids: Vec<_> = ids.collect();
    remaining(case, ids.iter().copied());
    ids.into_iter().filter(|id| may_exist(case, id)).count()
}

fn may_exist(case: &Case<'_, '_>, id: &ResourceId) -> bool {
    !case.azure.inventory.is_gone(id) && !case.azure.inventory.cannot_check(id)
}

/// Lists still show what a destroy has just deleted, so GETs are asked for until one finds its resource.
fn remaining<'r, 'i>(case: &Case<'_, 'i>, ids: impl Iterator<Item = &'r ResourceId>) -> Vec<&'i Resource> {
    let present =
        ids.filter_map(|id| if let Presence::Present(resource) = case.locate(id) { Some(resource) } else { None });
    let present: Vec<_> = present.collect();
    if present.iter().all(|resource| resource.view != View::Fetched) {
        present.iter().take(WITNESSES).for_each(|resource| _ = case.azure.confirms(resource));
    }
    present
}
