//! Fetches and parses the states of a scan, and looks at them again when it ends.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use indicatif::ProgressBar;

use super::roster::{Bystander, Entry, Roster};
use super::{ScanSettings, compute, configurations, plans};
use crate::estate::ScannedState;
use crate::input::Env;
use crate::model::lock::LockStatus;
use crate::model::report::Gap;
use crate::terraform::backend::{Backends, Located, NoMatch, Observation};
use crate::terraform::configuration::{Reader, RemoteStates};
use crate::terraform::repository::{FileStamps, RootModule, WatchedFiles};
use crate::terraform::state::State;

/// Each state in flight holds a thread and a connection.
const AT_ONCE: usize = 16;
/// How often a checkout that changes under the scan is read.
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(250);

/// Where each state that loaded came from, and how it looked then. By name.
#[derive(Default)]
pub(super) struct Sources {
    states: HashMap<String, Box<(Located, Observation)>>,
    pub modules: HashMap<String, Arc<RootModule>>,
    pub bystanders: Vec<Bystander>,
    pub remote: RemoteStates,
    /// The other files that the code has read.
    pub data_files: HashMap<String, WatchedFiles>,
}

/// The states of the last scan with their versions, by name, so that the daemon downloads only those that moved.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<String, (String, Arc<State>)>>);

impl Cache {
    fn entries(&self) -> MutexGuard<'_, HashMap<String, (String, Arc<State>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(super) struct Loaded {
    pub states: Vec<ScannedState>,
    pub sources: Sources,
    pub excluded: BTreeSet<String>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

impl Loaded {
    /// The states that have outputs.
    fn by_identity(&self) -> HashMap<String, Arc<State>> {
        let own = self.states.iter().filter(|it| !it.state.outputs.0.is_empty());
        own.filter_map(|it| Some((self.sources.states.get(&it.summary.name)?.0.identity.clone()?, it.state.clone())))
            .collect()
    }
}

type Fetched = Result<(Arc<State>, Located, Observation), String>;

/// What an earlier attempt at this scan got, by name and place. A pipe cannot be read again.
type Kept = HashMap<(String, Option<String>), Box<Fetched>>;

/// In the order given, each with its configuration, which only a stored scan takes a whole fingerprint of.
/// Fails only if no state can be read, or none has any content.
pub(super) async fn load(
    backends: &Backends,
    env: &Env,
    settings: &ScanSettings,
    cache: &Cache,
    is_stored: bool,
    progress: &ProgressBar,
) -> Result<Loaded> {
    progress.set_message("Reading states");
    let (mut kept, mut attempt) = (Kept::new(), 1);
    loop {
        let mut reader = Reader::default();
        let mut roster = Roster::draw_up(backends, env, settings, &reader).await?;
        let is_unmatched = |entry: &mut Entry| entry.located.as_ref().is_err_and(|error| error.is::<NoMatch>());
        if let Some(unmatched) = roster.entries.extract_if(.., is_unmatched).next() {
            unmatched.located?;
        }
        let modules: Vec<_> = roster.entries.iter().map(|entry| entry.module.clone()).collect();
        let plans: Vec<_> = roster.entries.iter_mut().map(|entry| entry.plan.take()).collect();
        let mut loaded = fetch_all(std::mem::take(&mut roster.entries), cache, &mut kept, progress).await;
        reader.remote = RemoteStates { env: env.clone(), states: loaded.by_identity() };
        let changed = compute(|| configurations::read(&reader, &modules, &roster.checkouts, is_stored, &mut loaded));
        if changed.is_empty() || attempt == ATTEMPTS {
            let of_plans = compute(|| plans::attach_configured(&plans, &mut loaded.states));
            loaded.gaps.extend([of_plans, changed, roster.gaps].concat());
            loaded.notes.extend(roster.notes);
            loaded.excluded = roster.excluded;
            (loaded.sources.bystanders, loaded.sources.remote) = (roster.bystanders, reader.remote);
            configurations::say_once(&mut loaded);
            let watched = loaded.states.iter().zip(modules);
            loaded.sources.modules =
                watched.filter_map(|(state, module)| Some((state.summary.name.clone(), module?))).collect();
            ensure!(!loaded.states.is_empty(), nothing_to_scan(&loaded));
            return usable(loaded);
        }
        tokio::time::sleep(PAUSE * attempt).await;
        attempt += 1;
    }
}

fn nothing_to_scan(loaded: &Loaded) -> String {
    if !loaded.excluded.is_empty() {
        return "every state is excluded. Narrow --exclude or the config's `exclude`".to_owned();
    }
    let reasons = loaded.gaps.iter().map(|gap| &gap.reason).chain(&loaded.notes).take(10);
    format!(
        "no state was found. Point --repo at a folder whose roots have a backend or a state, or pass --state{}",
        reasons.map(|reason| format!("\n{reason}")).collect::<String>()
    )
}

async fn fetch_all(entries: Vec<Entry>, cache: &Cache, kept: &mut Kept, progress: &ProgressBar) -> Loaded {
    let mut cached = std::mem::take(&mut *cache.entries());
    let reads = entries.into_iter().map(|Entry { summary, located, .. }| {
        let key = (summary.name.clone(), located.as_ref().ok().and_then(|located| located.place.clone()));
        let earlier = kept.remove(&key).filter(|earlier| located.is_ok() && (earlier.is_ok() || key.1.is_none()));
        let cached = cached.remove(&summary.name);
        async move {
            let outcome = match earlier {
                Some(outcome) => *outcome,
                // Boxed, so that thousands that wait their turn take little room.
                None => Box::pin(fetch(located, cached)).await.map_err(|error| format!("{error:#}")),
            };
            (key, summary, outcome)
        }
    });
    let reads: Vec<_> = reads.collect();
    drop(cached);
    progress.inc_length(reads.len() as u64);
    let (mut fetched, mut loaded) = (stream::iter(reads).buffered(AT_ONCE), Loaded::default());
    while let Some((key, mut summary, outcome)) = fetched.next().await {
        kept.insert(key, Box::new(outcome.clone()));
        let (state, lock) = match outcome {
            Ok((state, located, seen)) => {
                (summary.serial, summary.lineage, summary.resources) =
                    (state.serial, state.lineage.clone(), state.counted().count());
                let lock = seen.lock.clone();
                cache
                    .entries()
                    .extend(seen.version.clone().map(|version| (summary.name.clone(), (version, Arc::clone(&state)))));
                loaded.sources.states.insert(summary.name.clone(), Box::new((located, seen)));
                (state, lock)
            }
            Err(error) => {
                summary.error = Some(format!("{}: {}.", summary.name, error.trim_end_matches('.')));
                (Arc::default(), LockStatus::Unknown)
            }
        };
        loaded.states.push(ScannedState::new(summary, state, lock));
        progress.inc(1);
    }
    loaded
}

fn usable(loaded: Loaded) -> Result<Loaded> {
    let Loaded { states, sources, .. } = &loaded;
    if sources.states.is_empty() {
        let errors: Vec<&str> = states.iter().filter_map(|state| state.summary.error.as_deref()).take(10).collect();
        bail!("no state could be read.\n{}", errors.join("\n"));
    }
    ensure!(
        states.iter().any(|scanned| scanned.state.format != 0),
        "no state has any content, as when `terraform state pull` fails in a pipe. Check what wrote {}{}",
        sources.states.keys().min().map_or("them", String::as_str),
        states
            .iter()
            .filter_map(|state| state.summary.error.as_ref())
            .take(10)
            .map(|error| format!("\n{error}"))
            .collect::<String>()
    );
    Ok(loaded)
}

pub(super) fn note_if_blank(ScannedState { summary, state, .. }: &ScannedState) -> Option<String> {
    (summary.error.is_none() && state.format == 0).then(|| {
        format!(
            "{} has zero bytes, so it owns nothing. Backends make such a file before the first apply.",
            summary.name
        )
    })
}

async fn fetch(
    located: Result<Located>,
    cached: Option<(String, Arc<State>)>,
) -> Result<(Arc<State>, Located, Observation)> {
    let located = located?;
    if let Some((version, state)) = cached
        && let Ok(seen) = located.observe().await
        && seen.version == Some(version)
    {
        return Ok((state, located, seen));
    }
    let (state, seen) = located.read().await?;
    Ok((state.into(), located, seen))
}

impl Sources {
    /// When a state's code, or a file that it reads, was last written.
    pub fn written_at(&self, name: &str) -> Option<DateTime<Utc>> {
        let watched = self.modules.get(name).map(|module| &module.watch).into_iter().chain(self.data_files.get(name));
        watched.filter_map(WatchedFiles::written_at).max().map(DateTime::from)
    }

    /// Those of the states that were locked or rewritten since they were read, and so may already agree with Azure;
    /// and those whose configuration has changed since.
    pub async fn moved(&self, names: HashSet<&str>) -> HashSet<String> {
        let modules = names.iter().filter_map(|name| self.modules.get_key_value(*name));
        let edited: Vec<String> = compute(|| {
            let now = FileStamps::default();
            let has_moved = |name: &String| self.data_files.get(name).is_some_and(|files| files.has_moved(&now));
            modules
                .filter(|(name, module)| module.has_moved(&now) || has_moved(name))
                .map(|(name, _)| name.clone())
                .collect()
        });
        let sources = names.into_iter().filter_map(|name| self.states.get_key_value(name));
        let looks = sources.map(|(name, source)| async move {
            let (located, before) = &**source;
            // A backend that does not answer the second time is no sign of an apply.
            located.observe().await.is_ok_and(|now| now.has_moved_since(before)).then(|| name.clone())
        });
        let looks: Vec<_> = looks.collect();
        let moved: Vec<Option<String>> = stream::iter(looks).buffer_unordered(AT_ONCE).collect().await;
        moved.into_iter().flatten().chain(edited).collect()
    }
}
