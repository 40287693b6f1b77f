//! Fetches and parses the states of a scan, and looks at them again when it ends.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};
use futures::{StreamExt, stream};
use indicatif::ProgressBar;

use super::plans;
use crate::backend::{Backends, Located, LockStatus, Observation, display_name};
use crate::config::StateSpec;
use crate::detect::ScannedState;
use crate::report::{Finding, Gap, StateSummary};
use crate::state::{self, State};

/// Each state in flight holds a thread and a connection.
const AT_ONCE: usize = 16;

/// Where each state that loaded came from, and how it looked then. By name.
#[derive(Default)]
pub(super) struct Sources(HashMap<String, (Located, Observation)>);

pub(super) struct Loaded {
    pub states: Vec<ScannedState>,
    pub sources: Sources,
    pub gaps: Vec<Gap>,
}

/// In the order given. Fails only if no state can be read.
pub(super) async fn load(backends: &Backends, specs: &[StateSpec], progress: &ProgressBar) -> Result<Loaded> {
    progress.set_message("Reading states");
    let lookups: Vec<_> = specs.iter().map(|spec| async move { (spec, backends.locate(spec).await) }).collect();
    let mut names = HashSet::new();
    let mut reads = Vec::new();
    for (spec, located) in stream::iter(lookups).buffered(AT_ONCE).collect::<Vec<_>>().await {
        let each = located.map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect());
        for located in each {
            let summary = summary(spec, located.as_ref().ok());
            if names.insert(summary.name.clone()) {
                reads.push(async move { (spec, summary, fetch(backends, located).await) });
            }
        }
    }
    progress.inc_length(reads.len() as u64);
    let mut fetched = stream::iter(reads).buffered(AT_ONCE);
    let (mut states, mut sources, mut gaps) = (Vec::new(), Sources::default(), Vec::new());
    while let Some((spec, mut summary, outcome)) = fetched.next().await {
        let (state, lock) = match outcome {
            Ok((state, located, seen)) => {
                (summary.serial, summary.lineage, summary.resources) =
                    (state.serial, state.lineage.clone(), state.counted().count());
                let lock = seen.lock.clone();
                sources.0.insert(summary.name.clone(), (located, seen));
                (state, lock)
            }
            Err(error) => {
                summary.error = Some(format!("{}: {}.", summary.name, format!("{error:#}").trim_end_matches('.')));
                (State::default(), LockStatus::Unknown)
            }
        };
        let mut scanned = ScannedState { summary, state, lock, plans: Vec::new(), once_held: Vec::new() };
        gaps.extend(plans::attach_configured(spec, &mut scanned));
        states.push(scanned);
        progress.inc(1);
    }
    if sources.0.is_empty() {
        let errors: Vec<&str> = states.iter().filter_map(|state| state.summary.error.as_deref()).take(10).collect();
        bail!("no state could be read.\n{}", errors.join("\n"));
    }
    Ok(Loaded { states, sources, gaps })
}

async fn fetch(backends: &Backends, located: Result<Located>) -> Result<(State, Located, Observation)> {
    let located = located?;
    let opened = backends.open(&located).await?;
    let state = tokio::task::spawn_blocking(move || state::read(opened.reader)).await??;
    Ok((state, located, opened.observation))
}

fn summary(spec: &StateSpec, located: Option<&Located>) -> StateSummary {
    StateSummary {
        name: located.map_or_else(|| display_name(spec), |located| located.name.clone()),
        labels: spec.labels.clone(),
        directory: spec.directory.clone().or_else(|| directory_of(&spec.uri)),
        workspace: located.and_then(|located| located.workspace.clone()),
        command: spec.command.clone(),
        ..StateSummary::default()
    }
}

/// The local backend keeps its states in, or just below, the directory of their configuration.
fn directory_of(uri: &str) -> Option<String> {
    let path = Path::new(uri);
    let directory = match path.ancestors().find(|above| above.ends_with("terraform.tfstate.d")) {
        _ if uri.contains("://") => return None,
        Some(workspaces) => workspaces.parent()?,
        None if path.ends_with("terraform.tfstate") => path.parent()?,
        None => path.is_dir().then_some(path)?,
    };
    Some(directory.to_str()?.to_owned()).filter(|directory| !directory.is_empty())
}

impl Sources {
    /// A state that was locked or rewritten while Azure was read may already agree with it.
    pub async fn settle_what_moved(&self, backends: &Backends, findings: &mut [Finding]) {
        let names: HashSet<&str> = findings.iter().filter_map(|finding| finding.state.as_deref()).collect();
        let sources = names.into_iter().filter_map(|name| self.0.get_key_value(name));
        let looks = sources.map(|(name, (located, before))| async move {
            // A backend that does not answer the second time is no sign of an apply.
            backends.observe(located).await.is_ok_and(|now| now != *before).then_some(name.as_str())
        });
        let looks: Vec<_> = looks.collect();
        let moved: Vec<Option<&str>> = stream::iter(looks).buffer_unordered(AT_ONCE).collect().await;
        let moved: HashSet<&str> = moved.into_iter().flatten().collect();
        for finding in findings {
            finding.settling |= finding.state.as_deref().is_some_and(|name| moved.contains(name));
        }
    }
}
