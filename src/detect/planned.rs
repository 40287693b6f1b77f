//! A plan's verdicts: alone, and checked against Azure and against the other states.

use std::collections::HashSet;

use super::evidence::Presence;
use super::{Case, Ground, Subject, Verdict};
use crate::estate::ScannedState;
use crate::model::report::{Finding, Kind, StateSummary};
use crate::model::resource_id::ResourceId;
use crate::terraform::plan::{Judgement, Plan};

/// `state` is the one that the plan belongs to, where that is known.
pub fn verdicts<'a>(plan: &'a Plan, estate: &str, state: Option<&'a StateSummary>) -> Vec<Verdict<'a>> {
    let mut taken = HashSet::new();
    let verdict = |judgement: &'a Judgement| {
        let kind = judgement.kind();
        let mut key = judgement.subject(state.map_or("", |state| &state.name));
        // Two addresses can hold one ID.
        if !taken.insert((kind, key.clone())) {
            key = format!("{key}#{}", judgement.address);
        }
        let subject = Subject {
            id: judgement.id.clone(),
            terraform_type: Some(&judgement.terraform_type),
            state,
            address: Some(&judgement.address),
            ..Subject::default()
        };
        let verdict = Verdict::new(Finding::id_for(estate, kind, &key), Ground::Planned(judgement), subject);
        Verdict { changes: judgement.changes.clone(), ..verdict }
    };
    plan.judgements.iter().map(verdict).collect()
}

pub(super) fn find<'a>(case: &Case<'a, '_>) -> Vec<Verdict<'a>> {
    let mut found = Vec::new();
    for (state, plan) in case.estate.states.iter().flat_map(|state| state.plans.iter().map(move |plan| (state, plan))) {
        found.extend(across_states(case, state, plan));
        let own = verdicts(plan, case.circumstances.estate_name, Some(&state.summary)).into_iter();
        found.extend(own.filter(|verdict| !matches!(verdict.ground, Ground::Planned(it) if is_moot(case, it))));
    }
    found
}

/// Azure has changed since the plan was made.
fn is_moot(case: &Case<'_, '_>, judgement: &Judgement) -> bool {
    let is_gone = |id: &ResourceId| matches!(case.locate(id), Presence::Gone);
    let is_back = |id: &ResourceId| matches!(case.locate(id), Presence::Present(found) if case.azure.confirms(found));
    let victims = judgement.victims();
    judgement.id.as_ref().is_some_and(|id| is_gone(id) || judgement.kind() == Kind::Missing && is_back(id))
        || !victims.is_empty() && victims.iter().all(is_gone)
}

/// A plan knows only its own state, and so not that a child which it removes belongs to another.
fn across_states<'a>(case: &Case<'a, '_>, state: &ScannedState, plan: &Plan) -> Vec<Verdict<'a>> {
    let contests = plan.removed_children().into_iter().filter_map(|(parent, child)| {
        let victim = case.estate.owner(&child).filter(|victim| !std::ptr::eq(victim.state, state))?;
        let owner = case.estate.owner(&parent).filter(|_| !matches!(case.locate(&child), Presence::Gone))?;
        let mut blocks = owner.instance.known_type()?.mapping.inline.iter();
        let (block, _) = blocks.find(|(_, inline)| inline.collection.eq_ignore_ascii_case(child.collection()))?;
        Some(case.verdict(Ground::Evicts { block, child, victim }, Subject::owned(owner)))
    });
    contests.collect()
}
