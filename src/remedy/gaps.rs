//! Why a scan cannot speak for all of a state's resources, and what ends that.

use crate::detect::StateGap;
use crate::model::report::Gap;

const EXCLUDE: &str = "with --exclude or the config's `exclude`";

pub fn gap(gap: &StateGap<'_>) -> Gap {
    match gap {
        StateGap::Unread(state) => Gap::new(
            &state.summary.name,
            format!(
                "{} Its resources are not checked, and orphaned and unmanaged findings are withheld, since it may own \
                 them. Mend it, or exclude it {EXCLUDE}.",
                state.summary.error.as_deref().unwrap_or_default()
            ),
        ),
        StateGap::Vanished { state, left } => Gap::new(
            &state.summary.name,
            format!(
                "{} was in an earlier scan of this estate and has vanished. {left} of its resources may still exist, \
                 and are neither checked nor reported as orphans. Restore it, or exclude it {EXCLUDE}.",
                state.summary.name
            ),
        ),
        StateGap::EmptyTwin { state, twin, left } => Gap::new(
            *twin,
            format!(
                "{twin} is empty, and by its lineage and serial it replaces {}, of whose resources {left} may still \
                 exist. Both were scanned. If Terraform uses the empty one, restore it before any apply. If not, \
                 exclude it {EXCLUDE}.",
                state.summary.name
            ),
        )
        .of_state(&state.summary.name),
        StateGap::Lost { state, left } => Gap::new(
            &state.summary.name,
            format!(
                "{} has lost resources, of which {left} may still exist and are not checked. Restore it. If it is right \
                 as it is, ignore its state_emptied finding with a rule or, if it is empty, exclude it {EXCLUDE}.",
                state.summary.name
            ),
        ),
        StateGap::UnknownCode(finding) => {
            let state = finding.state.as_deref().unwrap_or_default();
            let reason = format!(
                "The {} finding {} stays open and was not checked: it came from code that this scan lacks or cannot \
                 evaluate. Give the scan that code with --repo, fetch its modules, or ignore the finding with a rule.",
                finding.kind, finding.id
            );
            Gap::new(finding.resource_id.as_deref().unwrap_or(state), reason).of_state(state)
        }
        StateGap::OlderCopy { state, copy, left } => Gap::new(
            &copy.name,
            format!(
                "{} was passed over as an older copy of {}, but {left} of its resources are in no other state and may \
                 still exist. They are not compared. Import them, or exclude the copy {EXCLUDE}.",
                copy.name, state.summary.name
            ),
        )
        .of_state(&state.summary.name),
    }
}
