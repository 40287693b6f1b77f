//! Whether a state needs a plan: where a scan cannot stand in for one.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};

use crate::estate::ScannedState;
use crate::model::need::{Comparison, PlanRecord};
use crate::model::report::StateSummary;
use crate::model::words::{count, instant};

pub const NO_DATABASE: &str = "Without a database, azdrift remembers no plan and sees no edit that it cannot name.";

/// What one scan has learned of a state, besides what the state says.
#[derive(Default)]
pub struct Learned {
    /// When its code's files were last written. It is asked for only beside a plan.
    pub written_at: Option<DateTime<Utc>>,
    pub is_unapplied: bool,
    pub has_absorbed: bool,
    pub edited_at: Option<DateTime<Utc>>,
    pub has_gap: bool,
}

impl PlanRecord {
    pub fn after_scan(&mut self, state: &ScannedState, learned: &Learned, now: DateTime<Utc>) {
        self.has_gap = learned.has_gap || state.summary.error.is_some();
        self.absorbed_at = learned.has_absorbed.then_some(now).or(self.absorbed_at);
        (self.is_unapplied, self.edited_at) = (learned.is_unapplied, learned.edited_at);
        if state.summary.error.is_some() {
            return;
        }
        let code = state.configuration.as_ref().and_then(|code| code.fingerprint);
        if code.is_some() && code != self.code {
            // The last scan saw other code, so the edit came after that.
            self.code_since = learned.written_at.map_or(now, |time| time.min(now).max(self.scanned_at));
        }
        // A write to the state that leaves something unapplied was no apply of this code.
        let was_applied = state.summary.serial != self.serial && !learned.is_unapplied;
        if code.is_some() && (was_applied || self.vouched.is_none()) {
            self.vouched = code;
        }
        (self.code, self.serial, self.scanned_at) = (code.or(self.code), state.summary.serial, now);
        self.unchecked = state.unchecked();
    }

    /// For a whole plan. One that is read again, or is older than the last, changes nothing.
    pub fn after_plan(&mut self, made_at: DateTime<Utc>, Comparison { both, plan_only, scan_only }: &Comparison) {
        if self.planned_at.is_some_and(|last| made_at <= last) {
            return;
        }
        (self.planned_at, self.missed) = (Some(made_at), plan_only.len());
        if self.is_planned_since(self.code_since) {
            self.vouched = self.code;
        }
        let score = &mut self.score;
        (score.plans, score.agreed) = (score.plans + 1, score.agreed + usize::from(plan_only.is_empty()));
        (score.both, score.plan_only, score.scan_only) =
            (score.both + both.len(), score.plan_only + plan_only.len(), score.scan_only + scan_only.len());
    }

    /// Terraform dates a plan in whole seconds.
    fn is_planned_since(&self, time: DateTime<Utc>) -> bool {
        self.planned_at.is_some_and(|planned_at| planned_at >= time.trunc_subsecs(0))
    }

    pub fn tell(&self, summary: &mut StateSummary, plan_every: TimeDelta, now: DateTime<Utc>) {
        let is_changed = self.code.zip(self.vouched).is_some_and(|(now, then)| {
            (now.unjudged, now.inputs) != (then.unjudged, then.inputs) || now != then && !self.is_unapplied
        });
        let is_open = |time: Option<DateTime<Utc>>| time.is_some_and(|time| !self.is_planned_since(time));
        let overdue = self.planned_at.filter(|time| now - *time > plan_every && !self.unchecked.is_empty());
        let when = |holds: bool, words: &str| holds.then(|| words.to_owned());
        let reasons = [
            when(
                self.planned_at.is_none(),
                "No plan has agreed with a scan of it yet, so drift may be older than azdrift's memory.",
            ),
            (self.missed > 0)
                .then(|| format!("Its last plan had {} that no finding names.", count(self.missed, "change"))),
            when(
                is_changed,
                "Since its last plan or apply, its code, variables, modules or providers have changed in a way that azdrift cannot judge.",
            ),
            when(is_open(self.absorbed_at), "A finding on it was absorbed into the state, and not mended."),
            when(
                is_open(self.edited_at),
                "It has an `edited` finding, of which only a plan can say what Terraform would do.",
            ),
            overdue.map(|time| {
                format!(
                    "Its last plan is from {}, and it has what azdrift cannot check: {}.",
                    instant(time),
                    self.unchecked.join(", ")
                )
            }),
            when(self.has_gap, "The last scan could not read all of it."),
        ];
        summary.needs_plan = reasons.into_iter().flatten().collect();
        (summary.planned_at, summary.score) = (self.planned_at, Some(self.score).filter(|score| score.plans > 0));
    }
}
