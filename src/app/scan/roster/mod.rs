//! Which states a scan reads: those of its repositories' roots, then those that are named. Each is there once.

mod entry;
mod roots;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};

pub use self::entry::Entry;
use super::{ScanSettings, compute};
use crate::input::Env;
use crate::model::report::{Gap, StateSummary};
use crate::terraform::backend::{Backends, DEFAULT_WORKSPACE, NoMatch, StateSpec, is_same_source};
use crate::terraform::configuration::Reader;
use crate::terraform::repository::{self, Checkout, RootModule, in_parallel};

const AT_ONCE: usize = 16;

#[derive(Default)]
pub struct Roster {
    pub entries: Vec<Entry>,
    pub checkouts: Vec<Checkout>,
    /// The names of the states that were left out.
    pub excluded: BTreeSet<String>,
    pub bystanders: Vec<Bystander>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
    by_name: HashMap<String, usize>,
    by_place: HashMap<String, usize>,
}

/// A root that is excluded or has no state yet. It may share its code with one that is scanned.
pub type Bystander = (StateSummary, Arc<RootModule>);

impl Roster {
    /// Fails if a repository is not there, or if two states that are named get one name.
    pub async fn draw_up(backends: &Backends, env: &Env, settings: &ScanSettings, reader: &Reader) -> Result<Self> {
        let mut roster = Self::default();
        let found = compute(|| roster.survey(settings, env, reader))?;
        let lookups =
            settings.states.iter().map(|spec| async move { (spec, Box::pin(Entry::locate(backends, spec)).await) });
        let named: Vec<_> = stream::iter(lookups.collect::<Vec<_>>()).buffered(AT_ONCE).collect().await;
        roster.add_roots(backends, settings, found, &named).await;
        for (spec, entries) in named {
            if !roster.add_to_root(spec) {
                entries.into_iter().try_for_each(|entry| roster.add(entry, settings))?;
            }
        }

        let is_unmatched = |entry: &Entry| entry.located.as_ref().is_err_and(|error| error.is::<NoMatch>());
        let excluded =
            roster.entries.extract_if(.., |entry| !is_unmatched(entry) && settings.exclude.covers(&entry.summary));
        for Entry { summary, module, .. } in excluded {
            roster.excluded.insert(summary.name.clone());
            roster.bystanders.extend(module.map(|module| (summary, module)));
        }
        compute(|| roster.find_modules(env, reader));
        Ok(roster)
    }

    /// An address that is a root's directory means that root's states. Returns whether there were any.
    fn add_to_root(&mut self, spec: &StateSpec) -> bool {
        let Some(directory) = canonical(&spec.uri).filter(|path| path.is_dir()) else { return false };
        let wanted = spec.workspace.as_deref().filter(|name| *name != "*");
        let meant = self.entries.iter_mut().enumerate().filter(|(_, entry)| {
            let workspace = entry.summary.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE);
            entry.root() == Some(&directory) && wanted.is_none_or(|name| name == workspace)
        });
        let meant: Vec<_> = meant.collect();
        let count = meant.len();
        for (index, entry) in meant {
            entry.take_settings(spec, spec.name.clone().filter(|_| count == 1));
            self.by_name.insert(entry.summary.name.clone(), index);
        }
        count > 0
    }

    fn add(&mut self, mut entry: Entry, settings: &ScanSettings) -> Result<()> {
        let same_place = entry.place().and_then(|place| self.by_place.get(place)).copied();
        let same_place = same_place.filter(|first| self.entries[*first].was_found || entry.was_found);
        let same_name = self.by_name.get(&entry.summary.name).copied();
        let name = entry.summary.name.clone();
        let is_excluded = settings.exclude.matches(&name);
        let index = match same_place.or_else(|| self.unread_root_of(&entry)).or(same_name) {
            None => {
                self.entries.push(entry);
                self.entries.len() - 1
            }
            Some(index) => {
                self.keep_its_name(index, &entry);
                let first = &mut self.entries[index];
                let is_one = same_place.is_some() || first.is_unread_root() || is_same_source(&first.spec, &entry.spec);
                let takes_anothers_name = entry.name().is_some() && same_name.is_some_and(|other| other != index);
                ensure!(
                    is_one && !takes_anothers_name || is_excluded,
                    "two states with different addresses would both be named {name}. Give each its own `name` in the config"
                );
                // What is said of one state outranks what is said of many.
                if entry.was_found && !first.was_found {
                    std::mem::swap(first, &mut entry);
                }
                first.absorb(entry);
                index
            }
        };
        self.index(index);
        Ok(())
    }

    /// A state that is named by its address is not renamed because an environment's files lead to it too. The first
    /// that gives the root's directory as its own has the root's name.
    fn keep_its_name(&mut self, index: usize, named: &Entry) {
        let Some(root_name) = self.entries[index].root_name.take() else { return };
        let directory = named.spec.directory.as_deref().and_then(canonical);
        let stands_in = directory.as_ref() == self.entries[index].root() && !self.by_name.contains_key(&root_name);
        self.entries[index].summary.name = if stands_in { root_name } else { named.summary.name.clone() };
    }

    /// A state that names a root's directory as its own is the one that the root's backend did not lead to.
    fn unread_root_of(&self, entry: &Entry) -> Option<usize> {
        let directory = canonical(entry.spec.directory.as_ref()?)?;
        let is_its = |root: &Entry| root.is_unread_root() && root.root() == Some(&directory);
        // Which of several environments it is, only its name or its label can say.
        let is_meant = |root: &Entry| {
            let label = entry.spec.labels.get("env");
            root.root_name.is_none()
                || root.summary.name == entry.summary.name
                || label == root.summary.environment.as_ref()
        };
        self.entries.iter().position(|root| is_its(root) && is_meant(root))
    }

    fn index(&mut self, index: usize) {
        let entry = &self.entries[index];
        self.by_name.insert(entry.summary.name.clone(), index);
        if let Some(place) = entry.place() {
            self.by_place.entry(place.to_owned()).or_insert(index);
        }
    }

    /// Gives each state whose `directory` holds a configuration that one.
    fn find_modules(&mut self, env: &Env, reader: &Reader) {
        // An environment's variables are not those of another state in its directory.
        let of_roots = self.entries.iter().filter(|entry| entry.summary.environment.is_none());
        let of_roots = of_roots.filter_map(|entry| entry.module.clone());
        let mut modules: HashMap<PathBuf, Arc<RootModule>> = of_roots.map(|it| (it.directory.clone(), it)).collect();
        let homes: Vec<_> =
            self.entries.iter().map(|entry| entry.home().and_then(|it| Some((canonical(it)?, it)))).collect();
        let new: HashMap<_, _> =
            homes.iter().flatten().filter(|(path, _)| !modules.contains_key(path)).cloned().collect();
        let read = in_parallel(&Vec::from_iter(new), |(path, given)| {
            Some((path.clone(), Arc::new(repository::module_at(Path::new(given), env, reader)?)))
        });
        modules.extend(read.into_iter().flatten());
        let found: Vec<_> = homes.into_iter().map(|home| modules.get(&home?.0).cloned()).collect();
        for (entry, module) in self.entries.iter_mut().zip(found) {
            let own = entry.module.take();
            entry.module = module.filter(|it| own.as_ref().is_none_or(|own| own.directory != it.directory)).or(own);
        }
    }
}

fn canonical(path: &str) -> Option<PathBuf> {
    Path::new(path).canonicalize().ok()
}
