//! The one gate for whatever hides a finding, lowers it or keeps it from alerting.
//!
//! Only what has seen an exposure may quiet it. A refresh and a read that was skipped never come here: they give no
//! clear answer, and so close nothing.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::Traits;
use crate::detect::WantedBy;
use crate::model::report::{Change, EXPOSED};

#[derive(Clone, Copy)]
pub(super) enum Quieter<'a> {
    /// An `[[ignore]]` or `[[severity]]` rule, by its keys of these names.
    Rule {
        exposes: Option<bool>,
        seen: Option<&'a [String]>,
    },
    /// With the finding as it was when someone acknowledged it, or was told of it.
    Acknowledgement(Traits<'a>),
    IgnoreChanges,
    RemovedBlock,
    Wanted(WantedBy),
    /// Another finding on the same incident, which may take the exposure over.
    Finding {
        takes_it_over: bool,
    },
    /// An apply that may be running. Something may limit how long that is believed.
    Apply {
        has_an_end: bool,
    },
    /// An apply that is running, and whose state will agree with Azure. Azure may date the write within it.
    WorkOfAnApply {
        wrote_it: bool,
    },
}

/// Whether `by` may quiet that change of the finding, or else the whole finding.
pub(super) fn may_quiet(by: Quieter<'_>, finding: Traits<'_>, change: Option<&Change>) -> bool {
    if !finding.exposes || change.is_some_and(|change| !finding.exposing().any(|it| it == change)) {
        return true;
    }
    let changes = || finding.exposing().filter(|it| change.is_none_or(|only| only == *it));
    match by {
        Quieter::Rule { exposes, seen: None } => exposes == Some(true),
        Quieter::Rule { exposes, seen: Some(seen) } => {
            exposes == Some(true) && fingerprints(finding, changes()).all(|one| seen.contains(&one))
        }
        Quieter::Acknowledgement(then) => {
            then.exposes && changes().all(|now| then.exposing().any(|it| it.attribute == now.attribute))
        }
        Quieter::IgnoreChanges | Quieter::Wanted(WantedBy::Code | WantedBy::Plan) => true,
        Quieter::RemovedBlock | Quieter::Wanted(WantedBy::VariableDefault) => false,
        Quieter::Finding { takes_it_over } => takes_it_over,
        Quieter::Apply { has_an_end } => has_an_end,
        Quieter::WorkOfAnApply { wrote_it } => wrote_it,
    }
}

impl<'a> Traits<'a> {
    /// Where no change is marked, the finding exposes as a whole.
    fn exposing(self) -> impl Iterator<Item = &'a Change> {
        let is_whole = !self.changes.iter().any(|change| change.exposes);
        self.changes.iter().filter(move |change| self.exposes && (is_whole || change.exposes))
    }

    /// For a rule's `seen`: one short hash for each thing that the finding exposes today.
    pub fn seen(self) -> Vec<String> {
        fingerprints(self, self.exposing()).filter(|_| self.exposes).collect()
    }
}

/// Made of values that the report shows. Configs hold them, so they may never change.
fn fingerprints<'a>(finding: Traits<'a>, changes: impl Iterator<Item = &'a Change>) -> impl Iterator<Item = String> {
    // A pool's count moves by itself.
    let own = finding.facts.iter().filter(|(name, _)| ![EXPOSED, "count"].contains(&name.as_str()));
    let own = finding.changes.is_empty().then(|| json!(Vec::from_iter(own)));
    let inside = finding.facts.get(EXPOSED).and_then(Value::as_array).into_iter().flatten().cloned();
    let all = changes.map(|change| json!([change.attribute, change.azure])).chain(own).chain(inside);
    all.map(|value| hex::encode(&digest(&SHA256, value.to_string().to_lowercase().as_bytes()).as_ref()[..4]))
}
