//! How severe each verdict is, unless a rule says otherwise.

use crate::catalog::{Trip, catalog};
use crate::compare::plan::{Harm, Outcome};
use crate::detect::{Ground, Standing, Verdict};
use crate::model::report::Change;
use crate::model::report::Severity::{self, Critical, Info, Warning};
use crate::terraform::plan::Action;

pub(super) fn by_default(verdict: &Verdict<'_>) -> Severity {
    let is_a_link = || verdict.subject.id.as_ref().is_some_and(|id| catalog().belongs_to_target(id));
    let is_wanted = |change: &Change| change.configuration.as_ref() == Some(&change.azure);
    match &verdict.ground {
        _ if verdict.exposes() => Critical,
        // The next apply mends these, and changes nothing in Azure.
        Ground::Stranger { .. } | Ground::Unassociated { .. }
            if verdict.subject.adoption.as_ref().is_some_and(|it| it.block.is_some()) =>
        {
            Info
        }
        Ground::Changed if verdict.changes.iter().all(is_wanted) => Info,
        Ground::Unapplied | Ground::NeverMade | Ground::Unassociated { may_be_backups: true, .. } => Info,
        Ground::Inline { victims, .. } if victims.iter().any(|(_, harm)| *harm == Harm::Deletes) => Critical,
        Ground::Stranger { standing: Standing::Orphan, .. } if is_a_link() => Critical,
        Ground::Stranger { standing: Standing::Orphan, .. } => Warning,
        Ground::Stranger { .. } | Ground::Phantom(Trip::Update) => Info,
        Ground::Rivals { destroyed_by, .. } if !destroyed_by.is_empty() => Critical,
        Ground::Failed { .. }
        | Ground::Missing { .. }
        | Ground::HolderGone { .. }
        | Ground::Dropped
        | Ground::Undone { .. }
        | Ground::Evicts { .. }
        | Ground::Emptied { .. } => Critical,
        Ground::Unassociated { .. }
        | Ground::Dangling
        | Ground::Changed
        | Ground::Phantom(Trip::Replace)
        | Ground::Rivals { .. }
        | Ground::Inline { .. }
        | Ground::Overrides { .. }
        | Ground::Tainted
        | Ground::Deposed
        | Ground::Locked(_)
        | Ground::Registering(_) => Warning,
        Ground::Planned(judgement) => match &judgement.outcome {
            Outcome::Phantom { .. } if judgement.action == Action::Update => Info,
            Outcome::Contested(contests) if contests.iter().any(|it| it.harm == Harm::Deletes) => Critical,
            Outcome::Missing => Critical,
            _ => Warning,
        },
    }
}
