//! `--only`: one team's share of a report on the whole estate.

mod territory;

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};
use globset::Glob;

use crate::app::config::Exclusions;
use crate::model::report::{Gap, Report, StateSummary};
use crate::model::words::count;
pub use territory::Territory;

#[derive(Clone, Default, clap::Args)]
pub struct Only {
    /// Report only on the states whose name matches, and on their environments and workspaces. All are still read. Repeatable.
    #[arg(long = "only", id = "only", value_name = "GLOB", value_parser = parse)]
    globs: Vec<StateGlob>,
    #[arg(skip)]
    long_names: HashMap<String, String>,
}

#[derive(Clone)]
struct StateGlob(Exclusions);

fn parse(glob: &str) -> Result<StateGlob, String> {
    Glob::new(glob).map_err(|error| format!("this is not a valid glob: {}", error.kind()))?;
    vec![glob.to_owned()].try_into().map(StateGlob)
}

impl StateGlob {
    fn matches<'n>(&self, name: &'n str) -> bool {
        let shorter = |name: &&'n str| {
            let (root, last) = name.rsplit_once([':', '@'])?;
            (!last.contains(['/', '\\'])).then_some(root)
        };
        std::iter::successors(Some(name), shorter).any(|name| self.0.matches(name))
    }
}

impl Only {
    pub fn is_given(&self) -> bool {
        !self.globs.is_empty()
    }

    pub fn chooses(&self, name: &str) -> bool {
        !self.is_given() || self.globs.iter().any(|glob| self.is_meant(glob, name))
    }

    fn is_meant(&self, glob: &StateGlob, name: &str) -> bool {
        glob.matches(name) || self.long_names.get(name).is_some_and(|long| glob.matches(long))
    }

    /// The same choice, which also knows these states by their environments.
    pub fn among<'s>(&self, states: impl IntoIterator<Item = &'s StateSummary>) -> Self {
        let long_names = states.into_iter().filter_map(|state| Some((state.name.clone(), state.long_name()?)));
        Self { globs: self.globs.clone(), long_names: long_names.collect() }
    }

    /// A misspelt name would make a gate that always passes.
    pub fn check<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<()> {
        let names: BTreeSet<_> = names.collect();
        let Some(place) = self.globs.iter().position(|glob| !names.iter().any(|name| self.is_meant(glob, name))) else {
            return Ok(());
        };
        // By its place, since the glob may be a URI pasted with its secret.
        let which = if self.globs.len() == 1 { "--only".to_owned() } else { format!("--only number {}", place + 1) };
        bail!("{which} matches no state. The states are: {}", Vec::from_iter(names).join(", "))
    }

    /// The choice among a finished report's states, checked against those and the states of its findings.
    pub fn in_report(&self, report: &Report) -> Result<Self> {
        let only = self.among(&report.states);
        let of_findings = report.findings.iter().filter_map(|finding| finding.state.as_deref());
        only.check(report.states.iter().map(|state| state.name.as_str()).chain(of_findings)).map(|()| only)
    }

    /// Leaves out what concerns only other states. `states` and `coverage` stay whole, since all were read.
    /// `ignored` counts the chosen states' ignored findings.
    pub fn narrow(&self, report: &mut Report, territory: &Territory, ignored: usize) {
        if !self.is_given() {
            return;
        }
        let Report { findings, gaps, states, .. } = report;
        let before = (findings.len(), gaps.len());
        findings.retain(|finding| self.keeps(finding.state.as_deref(), finding.resource_id.as_deref(), territory));
        gaps.retain(|gap| self.keeps_gap(gap, states, territory));
        report.notes.push(format!(
            "--only chose {} of {}. Left out, as they concern other states: {} and {}.",
            states.iter().filter(|state| self.chooses(&state.name)).count(),
            count(states.len(), "state"),
            count(before.0 - findings.len(), "finding"),
            count(before.1 - gaps.len(), "gap"),
        ));
        report.scan.complete = gaps.iter().all(|gap| gap.accepted.is_some());
        report.ignored = ignored;
    }

    /// Whether a finding with this state and resource is the chosen states' concern.
    pub fn keeps(&self, state: Option<&str>, resource_id: Option<&str>, territory: &Territory) -> bool {
        match (state, resource_id) {
            (Some(name), _) => self.chooses(name),
            (None, Some(id)) => territory.contains(id),
            (None, None) => true,
        }
    }

    /// A gap is left out only where it is known to be another's.
    fn keeps_gap(&self, gap: &Gap, states: &[StateSummary], territory: &Territory) -> bool {
        if !gap.states.is_empty() {
            return gap.states.iter().any(|name| self.chooses(name));
        }
        if let Some(state) = states.iter().find(|state| state.name == gap.scope) {
            // While any state is unread, everyone's orphans are withheld.
            return state.error.is_some() || self.chooses(&state.name);
        }
        territory.is_touched_by(&gap.scope).unwrap_or(true)
    }
}
