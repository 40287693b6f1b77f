//! Finds the root that a plan was made in. A plan does not say.

use std::collections::HashSet;

use anyhow::{Result, bail};

use crate::detect::Verdict;
use crate::input::Env;
use crate::model::report::StateSummary;
use crate::terraform::backend::DEFAULT_WORKSPACE;
use crate::terraform::configuration::{Configuration, Fate, Reader};
use crate::terraform::repository::{self, FoundRoot, RepoSpec};
use crate::terraform::state::State;

const UNTOLD: &str = "No one root has most of the plan's addresses, so no finding has its line. Pass --state-name.";

pub struct Roots {
    reader: Reader,
    /// Roots without a backend are included. Only the named one is, if a name was given.
    all: Vec<FoundRoot>,
    is_named: bool,
}

impl Roots {
    pub fn of(repos: &[RepoSpec], state_name: Option<&str>, env: &Env) -> Result<Self> {
        let reader = Reader::default();
        let surveys = repository::survey_all(repos, env, &reader)?;
        let mut all: Vec<_> = surveys.into_iter().flat_map(|survey| survey.roots).collect();
        let Some(wanted) = state_name.filter(|_| !repos.is_empty()) else {
            // The environments of a root have the same blocks.
            let mut seen = HashSet::new();
            all.retain(|root| seen.insert(root.module.directory.clone()));
            return Ok(Self { reader, all, is_named: false });
        };
        let names: Vec<_> = all.iter().map(|root| root.state_name(DEFAULT_WORKSPACE)).collect();
        let is_it = |name: &str| wanted.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'));
        let by_environment =
            || all.iter().position(|root| root.summary(DEFAULT_WORKSPACE).long_name().is_some_and(|it| is_it(&it)));
        let by_root = || all.iter().position(|root| is_it(&root.name));
        let Some(at) = names.iter().position(|name| is_it(name)).or_else(by_environment).or_else(by_root) else {
            bail!("no root has the state {wanted}. Pass --state-name with one of: {}", names.join(", "));
        };
        Ok(Self { reader, all: vec![all.swap_remove(at)], is_named: true })
    }

    /// The state of that name with its commands' flags, if it is an environment of the named root.
    pub fn environment(&self, name: &str) -> Option<StateSummary> {
        let root = self.all.first().filter(|root| self.is_named && root.environment.is_some())?;
        let workspace = name.strip_prefix(&root.state_name(DEFAULT_WORKSPACE))?.split_once(':');
        let workspace = workspace.map_or(DEFAULT_WORKSPACE, |(_, workspace)| workspace);
        Some(StateSummary { workspace: Some(workspace.to_owned()), ..root.summary(workspace) })
    }

    /// The named root, or else the one with most of the plan's addresses. Notes come second.
    pub fn find(&self, verdicts: &[Verdict<'_>]) -> (Option<Configuration>, Vec<String>) {
        let mut read =
            self.all.iter().filter_map(|it| Some(self.reader.read(&it.module.root(None).ok()?, &State::default())));
        if self.is_named {
            return read.next().map(with_notes).unwrap_or_default();
        }
        if verdicts.is_empty() {
            return (None, Vec::new());
        }
        let (mut best, mut most) = (None, 0);
        for configuration in read {
            let fates = verdicts.iter().filter_map(|verdict| Some(configuration.fate(verdict.subject.address?)));
            let found = fates.filter(|fate| matches!(fate, Fate::Kept(..))).count();
            if found >= most {
                (best, most) = ((found > most).then_some(configuration), found);
            }
        }
        best.map_or_else(|| (None, vec![UNTOLD.to_owned()]), with_notes)
    }
}

/// The plan is whole without the code, so what could not be read of that is no gap.
fn with_notes(configuration: Configuration) -> (Option<Configuration>, Vec<String>) {
    let notes = configuration.gaps.iter().map(|gap| gap.reason.clone()).collect();
    (Some(configuration), notes)
}
