//! `state_emptied`: a state has lost its resources, and they still exist.

use crate::azure::inventory::View;
use crate::detect::lost_states::{remaining, unclaimed};
use crate::detect::{Answer, Case, Decision, Ground, Subject};
use crate::estate::ScannedState;
use crate::reads::Pending;

pub(super) fn check<'a>(case: &Case<'a, '_>, state: &'a ScannedState) -> Answer<'a> {
    let mut pending = Pending::default();
    let remaining = remaining(case, unclaimed(case, &state.once_held), &mut pending);
    let is_proved = remaining.iter().any(|it| it.view == View::Fetched || case.azure.inventory.cannot_check(&it.id));
    let ground = Ground::Emptied { remaining: remaining.len(), held: state.once_held.len() };
    Decision::of(
        (is_proved && !state.has_vanished).then(|| case.verdict(ground, Subject::whole(&state.summary))),
        pending,
    )
}
