//! Reads the plans of a scan, and gives each to its state.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::compare::plan::{self, Plan};
use crate::estate::ScannedState;
use crate::input;
use crate::model::record::Memory;
use crate::model::report::{Gap, StateSummary};
use crate::model::words::instant;
use crate::triage::life;

/// Terraform dates its plans since 1.5. Before that, the file's own time is all there is.
fn read(path: &Path) -> Result<Plan> {
    let mut plan = plan::read(input::open(path)?)?;
    plan.made_at = plan.made_at.or_else(|| Some(path.metadata().ok()?.modified().ok()?.into()));
    Ok(plan)
}

/// Every scan reads a plan file again, and must not bring back what a later plan has ended. Returns a note on each.
pub(super) fn drop_superseded(states: &mut [ScannedState], memory: &Memory) -> Vec<String> {
    let mut notes = Vec::new();
    for ScannedState { summary: StateSummary { name, .. }, plans, .. } in states {
        let superseded = plans.extract_if(.., |plan| life::is_superseded(plan, memory.plans.get(name)));
        notes.extend(superseded.filter_map(|plan| plan.made_at).map(|time| {
            format!(
                "The plan of {name} from {} was passed over: a later one is known. Replace or remove its file.",
                instant(time)
            )
        }));
    }
    notes
}

/// Before any request: a plan that was asked for by name and cannot be read is a usage error.
pub(super) fn read_named(paths: &[PathBuf]) -> Result<Vec<(&Path, Plan)>> {
    let plans = paths
        .iter()
        .map(|path| Ok((path.as_path(), read(path).with_context(|| format!("the plan {}", path.display()))?)));
    plans.collect()
}

/// A plan in the config is written by a pipeline at its own pace, so one that cannot be read is only a gap.
/// One that several states were given is for the one that has its resources.
pub(super) fn attach_configured(path: &Path, is_shared: bool, state: &mut ScannedState) -> Option<Gap> {
    let scope = path.display().to_string();
    match read(path) {
        Ok(plan) if is_shared && shared(&plan, state) == 0 => None,
        Ok(plan) => attach(&scope, plan, state),
        Err(error) => {
            let name = &state.summary.name;
            Some(Gap::new(scope, format!("The plan of {name} was not read: {error:#}")).of_state(name))
        }
    }
}

/// A plan does not name its state. It belongs to the one that has most of its resources.
pub(super) fn attach_named(path: &Path, plan: Plan, states: &mut [ScannedState]) -> Result<Option<Gap>> {
    let shared = |state: &ScannedState| shared(&plan, state);
    let best = (0..states.len())
        .rev()
        .max_by_key(|index| shared(&states[*index]))
        .filter(|index| states.len() == 1 && plan.resources.is_empty() || shared(&states[*index]) > 0);
    let scope = path.display().to_string();
    match best {
        Some(index) => Ok(attach(&scope, plan, &mut states[index])),
        None if states.iter().any(|state| state.summary.error.is_some()) => {
            Ok(Some(Gap::new(scope, "The plan was not used: it belongs to no state that could be read.")))
        }
        None => bail!(
            "the plan {scope} shares no resource with any scanned state. Add its state, or name the plan in that state's `plan` key in the config"
        ),
    }
}

fn shared(plan: &Plan, state: &ScannedState) -> usize {
    let planned: HashSet<_> = plan.resources.iter().collect();
    state.state.instances.iter().filter(|one| one.id.as_ref().is_some_and(|id| planned.contains(id))).count()
}

fn attach(scope: &str, plan: Plan, state: &mut ScannedState) -> Option<Gap> {
    let gap = plan.is_incomplete.then(|| {
        Gap::new(
            scope,
            "Terraform stopped this plan with an error, so it may lack changes. Mend the error and plan again.",
        )
        .of_state(&state.summary.name)
    });
    state.plans.push(plan);
    gap
}
