//! The first step for an exposure undoes it. For a change that is so already: an apply puts the old value back.

use super::command::azure_delete;
use crate::detect::{Ground, Verdict};
use crate::model::report::EXPOSED;
use crate::model::shell::quote;

pub(super) fn undone_first(verdict: &Verdict<'_>, mut steps: Vec<String>) -> Vec<String> {
    let Some(id) = verdict.subject.id.as_ref().filter(|_| verdict.exposes() && verdict.changes.is_empty()) else {
        return steps;
    };
    let collection = id.collection().to_lowercase();
    // Only what is nothing but the exposure is deleted for it.
    let undo = match &verdict.ground {
        _ if verdict.facts.contains_key(EXPOSED) => "close or delete what the finding lists as exposed".to_owned(),
        Ground::Unassociated { noun, .. } => format!("take the {noun} off"),
        _ if collection == "containers" => {
            format!(
                "make it private with `az storage container-rm update --public-access off --ids {}`",
                quote(id.as_str())
            )
        }
        _ if collection.ends_with("rules") || collection == "roleassignments" => {
            format!("delete it with {}", azure_delete(Some(id)))
        }
        _ => "change the setting in Azure that the summary names".to_owned(),
    };
    steps.insert(0, format!("Unless it is meant, end the exposure first: {undo}."));
    steps
}
