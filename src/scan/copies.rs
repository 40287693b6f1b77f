//! Copies of one state count once.

use std::collections::{HashMap, HashSet};

use crate::detect::ScannedState;

/// Of states with one lineage, keeps the one with the highest serial, or the first of equals. Returns a note on
/// each that is dropped.
pub(super) fn drop_older(states: &mut Vec<ScannedState>) -> Vec<String> {
    let mut by_lineage: HashMap<&str, Vec<&ScannedState>> = HashMap::new();
    for state in states.iter() {
        if let Some(lineage) = state.summary.lineage.as_deref().filter(|lineage| !lineage.is_empty()) {
            by_lineage.entry(lineage).or_default().push(state);
        }
    }
    let (mut dropped, mut notes) = (HashSet::new(), Vec::new());
    for mut family in by_lineage.into_values() {
        family.sort_by_key(|state| std::cmp::Reverse(state.summary.serial));
        let mut kept: Vec<&ScannedState> = Vec::new();
        for state in family {
            let Some(newer) = kept.iter().find(|newer| is_copy(state, newer)) else {
                kept.push(state);
                continue;
            };
            let [old, new] = [state, newer]
                .map(|one| format!("{} (serial {})", one.summary.name, one.summary.serial.unwrap_or_default()));
            notes.push(format!("{old} is a copy of the same lineage as {new}, and was passed over."));
            dropped.insert(state.summary.name.clone());
        }
    }
    states.retain(|state| !dropped.contains(&state.summary.name));
    notes.sort();
    notes
}

/// A state that was split in two by copying it keeps its lineage in both halves, which then share nothing.
fn is_copy(older: &ScannedState, newer: &ScannedState) -> bool {
    let [older, newer] = [older, newer]
        .map(|one| one.state.instances.iter().filter_map(|instance| instance.id.as_ref()).collect::<HashSet<_>>());
    older.is_empty() || newer.is_empty() || !older.is_disjoint(&newer)
}
