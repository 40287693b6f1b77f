//! The ways in which a state leaves resources unaccounted for.

use std::collections::BTreeSet;

use super::Case;
use crate::azure::inventory::{Resource, View};
use crate::estate::{OlderCopy, ScannedState};
use crate::model::report::Finding;
use crate::model::resource_id::ResourceId;
use crate::reads::{Pending, Wanted};

/// One resource that a GET finds is proof enough. So many are asked for in each round.
const WITNESSES: usize = 10;

/// Why a scan cannot speak for all of a state's resources. `left` counts those that may still exist.
pub enum StateGap<'a> {
    Unread(&'a ScannedState),
    Vanished {
        state: &'a ScannedState,
        left: usize,
    },
    EmptyTwin {
        state: &'a ScannedState,
        twin: &'a str,
        left: usize,
    },
    OlderCopy {
        state: &'a ScannedState,
        copy: &'a OlderCopy,
        left: usize,
    },
    /// The state was emptied or overwritten. Its finding says so too, unless that is quieted.
    Lost {
        state: &'a ScannedState,
        left: usize,
    },
    /// The open finding came from code that this scan does not know.
    UnknownCode(&'a Finding),
}

pub(super) fn gaps<'a>(case: &Case<'a, '_>, wanted: &mut Wanted) -> Vec<StateGap<'a>> {
    let (mut found, mut pending) = (Vec::new(), Pending::default());
    let mut left = |ids: Vec<&ResourceId>| {
        remaining(case, ids.iter().copied(), &mut pending);
        ids.into_iter().filter(|id| may_exist(case, id)).count()
    };
    for state in case.estate.states {
        let mut add = |left, gap| found.extend((left > 0).then_some(gap));
        add(usize::from(state.summary.error.is_some()), StateGap::Unread(state));
        let lost = left(unclaimed(case, &state.once_held).collect());
        add(
            lost,
            if state.has_vanished {
                StateGap::Vanished { state, left: lost }
            } else {
                StateGap::Lost { state, left: lost }
            },
        );
        if let Some(twin) = &state.empty_twin {
            let left = left(state.ids().collect());
            add(left, StateGap::EmptyTwin { state, twin, left });
        }
        for copy in &state.older_copies {
            let left = left(unclaimed(case, &copy.extra).collect());
            add(left, StateGap::OlderCopy { state, copy, left });
        }
    }
    wanted.note(pending.finish());
    found
}

/// Its newer twin is empty because all that it had was destroyed.
pub(super) fn is_destroyed(case: &Case<'_, '_>, state: &ScannedState) -> bool {
    state.empty_twin.is_some() && !state.ids().any(|id| may_exist(case, id))
}

/// It did not load, or it has vanished or been emptied while its resources may still exist.
pub(super) fn is_out_of_sight(case: &Case<'_, '_>, state: &ScannedState) -> bool {
    state.summary.error.is_some() || unclaimed(case, &state.once_held).any(|id| may_exist(case, id))
}

/// The states that have resources, and have lost others that may still exist.
pub(super) fn overwritten(case: &Case<'_, '_>) -> BTreeSet<String> {
    let is_overwritten = |state: &&ScannedState| match state.summary.error {
        Some(_) => case.circumstances.memory.overwritten.contains(&state.summary.name),
        None => !state.state.instances.is_empty() && is_out_of_sight(case, state),
    };
    case.estate.states.iter().filter(is_overwritten).map(|state| state.summary.name.clone()).collect()
}

pub(super) fn is_only_in_a_copy(case: &Case<'_, '_>, id: &ResourceId) -> bool {
    let mut copies = case.estate.states.iter().flat_map(|state| &state.older_copies);
    case.estate.claims(id).is_empty() && copies.any(|copy| copy.extra.contains(id))
}

/// What another state has taken over was moved, not lost.
pub(super) fn unclaimed<'r>(case: &Case<'_, '_>, ids: &'r [ResourceId]) -> impl Iterator<Item = &'r ResourceId> {
    ids.iter().filter(|id| case.estate.claims(id).is_empty())
}

fn may_exist(case: &Case<'_, '_>, id: &ResourceId) -> bool {
    !case.azure.inventory.is_gone(id) && !case.azure.inventory.cannot_check(id)
}

/// Lists still show what a destroy has just deleted, so GETs are asked for until one finds its resource.
pub(super) fn remaining<'r, 'i>(
    case: &Case<'_, 'i>,
    ids: impl Iterator<Item = &'r ResourceId>,
    pending: &mut Pending,
) -> Vec<&'i Resource> {
    let present: Vec<_> = ids.filter_map(|id| pending.note(case.azure.locate(id))?).collect();
    if present.iter().all(|resource| resource.view != View::Fetched) {
        present.iter().take(WITNESSES).for_each(|resource| _ = pending.note(case.azure.confirm(resource)));
    }
    present
}
