//! `state_emptied`: a state has lost all its resources, and they still exist.

use super::Case;
use super::evidence::Presence;
use super::subject::Subject;
use crate::report::{Finding, Kind, Severity};

pub(super) fn find(case: &Case<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for state in case.estate.states {
        // What another state has taken over was moved, not lost.
        let lost = state.once_held.iter().filter(|id| case.estate.claims(id).is_empty());
        let remaining = lost.filter(|id| matches!(case.locate(id), Presence::Present(_))).count();
        if remaining == 0 {
            continue;
        }
        let subject = Subject::whole(state);
        let summary = format!(
            "The state is empty, but {remaining} of the {} resources that it held still exist.",
            state.once_held.len()
        );
        let steps = vec![
            "Do not apply: Terraform would try to create everything again.".to_owned(),
            "Check that the backend's key and workspace are the right ones.".to_owned(),
            format!(
                "Fetch the last good version from the backend's history or from the .backup file, then restore it with {}.",
                subject.terraform().run(&["state", "push", "-force", "good.tfstate"])
            ),
        ];
        findings.push(case.finding(Kind::StateEmptied, Severity::Critical, &subject, summary, steps));
    }
    findings
}
