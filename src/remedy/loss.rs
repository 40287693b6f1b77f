//! No step deletes or replaces what may hold data without saying so.

use crate::catalog::catalog;
use crate::detect::{Ground, Verdict};

/// What stands in every step that offers a deletion or a replacement as a command.
const COMMANDS: [&str; 2] = [" delete --", "-replace="];

pub(super) fn spelled_out(verdict: &Verdict<'_>, mut steps: Vec<String>) -> Vec<String> {
    let subject = &verdict.subject;
    let is_whole = subject.facet.is_none() || matches!(verdict.ground, Ground::Deposed);
    let Some(id) = subject.id.as_ref().filter(|id| is_whole && catalog().may_hold_data(id)) else { return steps };
    let data = if id.is_group() { "every resource in it, with its data" } else { "any data in it" };
    for step in steps.iter_mut().filter(|step| COMMANDS.iter().any(|command| step.contains(command))) {
        *step += &format!(" That destroys {data}, so back it up first.");
    }
    let condition = match &verdict.ground {
        Ground::Tainted | Ground::Deposed => "That apply",
        _ if verdict.planned().is_some_and(|change| change.destroys()) => "This plan",
        Ground::Changed | Ground::Unapplied => {
            steps[0] += &format!(" If the plan replaces it, that destroys {data}.");
            return steps;
        }
        _ => return steps,
    };
    steps.push(format!("{condition} destroys {data}, so back it up first."));
    steps
}
