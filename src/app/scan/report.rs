//! All of a report but its findings.

use chrono::{DateTime, SubsecRound, Utc};

use super::ScanSettings;
use super::collect::Collected;
use crate::detect::{self, StateGap};
use crate::estate::{Estate, ScannedState};
use crate::model::report::{Gap, Report, SCHEMA, ScanSummary, StateSummary};
use crate::reads::{self, Evidence};
use crate::remedy;
use crate::triage::NO_DATABASE;

const NARROWED: &str = "it cannot be scanned whole, since the identity may read only parts of it: \
                        give that identity the Reader role on the subscription";

/// What triage and wording could not look up.
pub(super) struct Remarks {
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

pub(super) fn assemble(
    settings: &ScanSettings,
    collected: &Collected,
    estate: &Estate<'_>,
    evidence @ Evidence { inventory, .. }: &Evidence<'_>,
    state_gaps: &[StateGap<'_>],
    started_at: DateTime<Utc>,
    Remarks { gaps, notes }: Remarks,
) -> Report {
    let of_states: Vec<Gap> = state_gaps.iter().map(remedy::gap).collect();
    let states = estate.states.iter().filter_map(|state| summary(state, &of_states));
    // Storing the scan puts better knowledge in its place.
    let states = states.map(|state| StateSummary { needs_plan: vec![NO_DATABASE.to_owned()], ..state }).collect();
    let mut gaps = [of_states, inventory.gaps(&estate.subscriptions), collected.gaps.clone(), gaps].concat();
    gaps.extend(detect::narrowed(estate, inventory).map(|id| Gap::new(id.as_str(), NARROWED)));
    let scan = ScanSummary {
        id: uuid::Uuid::now_v7().to_string(),
        estate: settings.estate.clone(),
        started_at,
        finished_at: Utc::now().trunc_subsecs(3),
        complete: settings.policy.accept(&mut gaps, started_at),
        arm_requests: collected.arm.requests(),
        oldest_evidence: Some(evidence.oldest_cached().unwrap_or(started_at)),
    };
    let closed = inventory.closed_neighbours(&estate.subscriptions).into_iter();
    let closed = closed.map(|id| format!("Links into {id} were not checked for a deleted target: no state has resources there, and it cannot be read."));
    let notes = closed.chain([inventory.notes(), collected.notes.clone(), notes, settings.notes.clone()].concat());
    let notes = notes.chain(settings.policy.expiry_notes(started_at)).collect();
    Report {
        schema: SCHEMA,
        scan,
        states,
        coverage: reads::coverage(evidence),
        subscriptions: detect::managed_shares(estate, inventory),
        gaps,
        notes,
        ..Report::default()
    }
}

/// A state that has vanished and left nothing behind is simply forgotten.
fn summary(state: &ScannedState, gaps: &[Gap]) -> Option<StateSummary> {
    if !state.has_vanished {
        return Some(state.summary.clone());
    }
    let gap = gaps.iter().find(|gap| gap.scope == state.summary.name)?;
    Some(StateSummary { error: Some(gap.reason.clone()), ..state.summary.clone() })
}
