//! Where a state and Azure agree, and the configuration wants something else: that was never applied, or it is drift
//! that a refresh took in.

use crate::estate::Owner;
use crate::model::report::{Change, Finding};

/// `changes` lie between the state and Azure, and `wanted` between the configuration and Azure. Adds to the first what
/// the configuration says of them, and the drift that a refresh hid. Returns what was never applied.
pub(in crate::detect) fn sort_out(
    owner: Owner<'_>,
    earlier: Option<&Finding>,
    changes: &mut Vec<Change>,
    mut wanted: Vec<Change>,
) -> Vec<Change> {
    if owner.declared().is_none() {
        return Vec::new();
    }
    for change in changes.iter_mut() {
        let own = wanted.iter().position(|it| it.attribute == change.attribute).map(|at| wanted.remove(at).state);
        let is_known = !owner.cannot_tell(&change.attribute);
        change.configuration =
            Some(own.unwrap_or_else(|| change.azure.clone())).filter(|it| is_known && *it != change.state);
    }
    let is_drift = |change: &Change| {
        let mut old = earlier.into_iter().flat_map(|finding| &finding.changes);
        is_a_stray_child(owner, change)
            || old.any(|old| {
                let was_wanted = old.configuration.as_ref().unwrap_or(&old.state) == &change.state;
                change.repeats(old) || old.attribute == change.attribute && was_wanted
            })
    };
    wanted.retain(|change| !owner.cannot_tell(&change.attribute));
    let (drift, unapplied): (Vec<_>, Vec<_>) = wanted.into_iter().partition(is_drift);
    let as_stored = |it: Change| Change { state: it.azure.clone(), configuration: Some(it.state.clone()), ..it };
    changes.extend(drift.into_iter().map(as_stored));
    unapplied.into_iter().map(as_stored).collect()
}

/// A child that no inline block declares was made by hand, far more often than its block was just deleted.
fn is_a_stray_child(owner: Owner<'_>, change: &Change) -> bool {
    let is_inline =
        owner.instance.known_type().is_some_and(|it| it.mapping.children_in(change.attribute.top()).is_some());
    is_inline && change.attribute.steps().len() == 1 && change.state.is_null()
}
