//! `stuck_lock` and `registration_stuck`: what makes every plan wait.

use chrono::TimeDelta;

use crate::azure::inventory::{Need, Read};
use crate::detect::{Answer, Case, Decision, Ground, Subject};
use crate::estate::ScannedState;
use crate::model::lock::LockStatus;
use crate::model::resource_id::ResourceId;
use crate::reads::Unknown;

/// No healthy apply holds a lock, or leaves a resource in transition, for longer.
pub const PATIENCE: TimeDelta = TimeDelta::hours(1);

pub(super) fn lock<'a>(case: &Case<'a, '_>, state: &'a ScannedState) -> Answer<'a> {
    match &state.lock {
        LockStatus::Held(lock) if lock.since.is_none_or(|since| case.circumstances.now - since >= PATIENCE) => {
            case.verdict(Ground::Locked(lock), Subject::whole(&state.summary)).holds()
        }
        LockStatus::Unknown if !state.has_vanished => Err(Unknown::default()),
        _ => Ok(Decision::Clear),
    }
}

pub(super) fn registrations<'a>(case: &Case<'a, '_>, subscription: &ResourceId) -> Answer<'a> {
    let outcome = case.azure.read(Read::Registrations(subscription.clone()), Need::Routine)?;
    outcome.as_ref().map_err(|_| Unknown::default())?;
    let stuck = case.azure.inventory.registrations(subscription).iter().filter(|one| one.is_stuck());
    let stuck = stuck.filter(|one| may_be_awaited(case, subscription, &one.namespace));
    let namespaces: Vec<String> = stuck.map(|one| one.namespace.clone()).collect();
    if namespaces.is_empty() {
        return Ok(Decision::Clear);
    }
    case.verdict(Ground::Registering(namespaces), Subject::resource(subscription)).holds()
}

/// It is not only if the code of every state in the subscription has providers that register no such thing.
fn may_be_awaited(case: &Case<'_, '_>, subscription: &ResourceId, namespace: &str) -> bool {
    let is_in_it = |state: &&ScannedState| {
        let read = state.state.lookups.iter().filter_map(|lookup| lookup.id.as_ref());
        let mut registrars = state.configuration.iter().flat_map(|code| &code.registrars);
        state.summary.error.is_some()
            || registrars.any(|it| it.subscription.as_ref() == Some(subscription))
            || state.ids().chain(read).any(|id| id.subscription().as_ref() == Some(subscription))
    };
    let may_wait = |state: &ScannedState| {
        let registrars = state.configuration.as_ref().map_or(&[][..], |code| &code.registrars);
        let mut own = registrars.iter().filter(|it| it.subscription.as_ref().is_none_or(|own| own == subscription));
        registrars.is_empty() || own.any(|it| it.may_wait_for(namespace))
    };
    let mut states = case.estate.states.iter().filter(is_in_it).peekable();
    states.peek().is_none() || states.any(may_wait)
}
