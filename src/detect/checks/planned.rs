//! A plan's verdicts: alone, and checked against Azure and against the other states.

use std::collections::HashSet;

use crate::compare::plan::{Judgement, Plan};
use crate::detect::{Case, Ground, Subject, Verdict};
use crate::estate::ScannedState;
use crate::model::report::{Finding, Kind, StateSummary};
use crate::model::resource_id::ResourceId;
use crate::reads::Wanted;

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

pub(super) fn check<'a>(case: &Case<'a, '_>, wanted: &mut Wanted) -> Vec<Verdict<'a>> {
    let mut found = Vec::new();
    for (state, plan) in case.estate.states.iter().flat_map(|state| state.plans.iter().map(move |plan| (state, plan))) {
        found.extend(across_states(case, state, plan, wanted));
        let own = verdicts(plan, case.circumstances.estate_name, Some(&state.summary)).into_iter();
        found.extend(own.filter(|verdict| !matches!(verdict.ground, Ground::Planned(it) if is_moot(case, it, wanted))));
    }
    found
}

/// Azure has changed since the plan was made.
fn is_moot(case: &Case<'_, '_>, judgement: &Judgement, wanted: &mut Wanted) -> bool {
    let missing = judgement.id.as_ref().filter(|_| judgement.kind() == Kind::Missing);
    let is_back = missing.is_some_and(|id| wanted.note(case.azure.fetch(id)).flatten().is_some());
    let mut is_gone = |id: &ResourceId| matches!(wanted.note(case.azure.locate(id)), Some(None));
    let victims = judgement.victims();
    is_back || judgement.id.as_ref().is_some_and(&mut is_gone) || !victims.is_empty() && victims.iter().all(is_gone)
}

/// A plan knows only its own state, and so not that a child which it removes belongs to another.
fn across_states<'a>(case: &Case<'a, '_>, state: &ScannedState, plan: &Plan, wanted: &mut Wanted) -> Vec<Verdict<'a>> {
    let contests = plan.removed_children().into_iter().filter_map(|(parent, child)| {
        let victim = case.estate.owner(&child).filter(|victim| !std::ptr::eq(victim.state, state))?;
        let owner =
            case.estate.owner(&parent).filter(|_| !matches!(wanted.note(case.azure.locate(&child)), Some(None)))?;
        let mut blocks = owner.instance.known_type()?.mapping.inline.iter();
        let (block, _) = blocks.find(|(_, inline)| inline.collection.eq_ignore_ascii_case(child.collection()))?;
        Some(case.verdict(Ground::Evicts { block, child, victim }, Subject::owned(owner)))
    });
    contests.collect()
}
