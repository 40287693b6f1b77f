//! Finds the root that a plan was made in. A plan does not say.

use anyhow::{Result, bail};

use crate::detect::Verdict;
use crate::input::Env;
use crate::terraform::configuration::{Configuration, Fate, Reader};
use crate::terraform::repository::{self, RepoSpec};
use crate::terraform::state::State;

const UNTOLD: &str = "No one root has most of the plan's addresses, so no finding has its line. Pass --state-name.";

/// The root that `state_name` names, or else the one with most of the plan's addresses. Notes come second.
pub fn find(
    repos: &[RepoSpec],
    state_name: Option<&str>,
    verdicts: &[Verdict<'_>],
    env: &Env,
) -> Result<(Option<Configuration>, Vec<String>)> {
    let (reader, mut roots) = (Reader::default(), Vec::new());
    for repo in repos {
        roots.extend(repository::roots(repo, env, &reader)?);
    }
    let read = |root| reader.read(root, &State::default());
    if let Some(wanted) = state_name.filter(|_| !repos.is_empty()) {
        let is_it = |name: &str| wanted.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'));
        let Some((_, root)) = roots.iter().find(|(name, _)| is_it(name)) else {
            let names: Vec<_> = roots.iter().map(|(name, _)| name.as_str()).collect();
            bail!("no root has the state {wanted}. Pass --state-name with one of: {}", names.join(", "));
        };
        return Ok(with_notes(read(root)));
    }
    if repos.is_empty() || verdicts.is_empty() {
        return Ok((None, Vec::new()));
    }
    let (mut best, mut most) = (None, 0);
    for configuration in roots.iter().map(|(_, root)| read(root)) {
        let fates = verdicts.iter().filter_map(|verdict| Some(configuration.fate(verdict.subject.address?)));
        let found = fates.filter(|fate| matches!(fate, Fate::Kept(..))).count();
        if found >= most {
            (best, most) = ((found > most).then_some(configuration), found);
        }
    }
    Ok(best.map_or_else(|| (None, vec![UNTOLD.to_owned()]), with_notes))
}

/// The plan is whole without the code, so what could not be read of that is no gap.
fn with_notes(configuration: Configuration) -> (Option<Configuration>, Vec<String>) {
    let notes = configuration.gaps.iter().map(|gap| gap.reason.clone()).collect();
    (Some(configuration), notes)
}
