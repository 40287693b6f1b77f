//! `stuck_lock` and `registration_stuck`: what makes every plan wait.

use chrono::TimeDelta;

use super::{Case, Ground, Subject, Verdict};
use crate::azure::inventory::Read;
use crate::estate::ScannedState;
use crate::model::lock::LockStatus;
use crate::model::resource_id::ResourceId;

/// No healthy apply holds a lock, or leaves a resource in transition, for longer.
pub const PATIENCE: TimeDelta = TimeDelta::hours(1);

pub(super) fn find<'a>(case: &Case<'a, '_>) -> Vec<Verdict<'a>> {
    let locks = case.estate.states.iter().filter_map(|state| lock(case, state));
    locks.chain(case.estate.subscriptions.iter().filter_map(|subscription| registrations(case, subscription))).collect()
}

fn lock<'a>(case: &Case<'a, '_>, state: &'a ScannedState) -> Option<Verdict<'a>> {
    let LockStatus::Held(lock) = &state.lock else { return None };
    let may_be_old = lock.since.is_none_or(|since| case.circumstances.now - since >= PATIENCE);
    may_be_old.then(|| case.verdict(Ground::Locked(lock), Subject::whole(&state.summary)))
}

fn registrations<'a>(case: &Case<'a, '_>, subscription: &ResourceId) -> Option<Verdict<'a>> {
    case.azure.want(Read::Registrations(subscription.clone()));
    let stuck = case.azure.inventory.registrations(subscription).iter().filter(|one| one.is_stuck());
    let namespaces: Vec<String> = stuck.map(|one| one.namespace.clone()).collect();
    (!namespaces.is_empty()).then(|| case.verdict(Ground::Registering(namespaces), Subject::resource(subscription)))
}
