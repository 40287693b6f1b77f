//! The states of the roots that the repositories hold.

use anyhow::Result;
use futures::{StreamExt, stream};

use super::{AT_ONCE, Entry, Roster, canonical};
use crate::app::config::ANY_WORKSPACE;
use crate::app::scan::ScanSettings;
use crate::input::{Env, NamedCredential};
use crate::model::report::Gap;
use crate::terraform::backend::{Backends, DEFAULT_WORKSPACE, Located, NoWorkspace, StateSpec};
use crate::terraform::configuration::Reader;
use crate::terraform::repository::{self, FoundRoot};

type Named<'a> = [(&'a StateSpec, Vec<Entry>)];

impl Roster {
    pub(super) fn survey(&mut self, settings: &ScanSettings, env: &Env, reader: &Reader) -> Result<Vec<FoundRoot>> {
        let mut roots = Vec::new();
        for survey in repository::survey_all(&settings.repos, env, reader)? {
            // To exclude a root is to exclude its environments.
            let is_excluded = |root: &FoundRoot| root.is_by_files() && settings.exclude.matches(&root.name);
            let (excluded, rest): (Vec<_>, Vec<_>) = survey.roots.into_iter().partition(is_excluded);
            let names = |root: &FoundRoot| [DEFAULT_WORKSPACE, ANY_WORKSPACE].map(|it| root.state_name(it));
            self.excluded.extend(excluded.iter().flat_map(names));
            self.bystanders.extend(excluded.iter().map(|root| (root.summary(DEFAULT_WORKSPACE), root.module.clone())));
            roots.extend(rest);
            self.gaps.extend(survey.gaps.into_iter().filter(|gap| !settings.exclude.matches(&gap.scope)));
            self.notes.extend(survey.notes);
            self.checkouts.push(survey.checkout);
        }
        // A module's claim to a state yields to a root's.
        roots.sort_by_key(|root| root.is_tentative);
        Ok(roots)
    }

    pub(super) async fn add_roots(
        &mut self,
        backends: &Backends,
        settings: &ScanSettings,
        roots: Vec<FoundRoot>,
        named: &Named<'_>,
    ) {
        let lookups = roots.into_iter().map(|root| async move {
            let entries = entries_of(backends, &root, named).await;
            (root, entries)
        });
        let mut lookups = stream::iter(lookups.collect::<Vec<_>>()).buffered(AT_ONCE);
        while let Some((root, entries)) = lookups.next().await {
            if entries.is_empty() && !settings.exclude.matches(&root.state_name(DEFAULT_WORKSPACE)) {
                self.notes.extend(root.note_without_state());
                self.gaps.extend(root.gaps.iter().cloned());
            }
            if entries.is_empty() && !root.is_tentative {
                self.bystanders.push((root.summary(DEFAULT_WORKSPACE), root.module.clone()));
            }
            for entry in entries {
                let is_excluded = settings.exclude.covers(&entry.summary);
                if !is_excluded {
                    self.notes.extend(root.note_without_variables(&entry.summary));
                }
                match entry.place().and_then(|place| self.by_place.get(place)).copied() {
                    Some(_) if root.is_tentative || is_excluded => {}
                    Some(first) if settings.exclude.covers(&self.entries[first].summary) => {
                        self.entries[first] = entry;
                        self.index(first);
                    }
                    Some(first) => self.share(first, &entry),
                    None => {
                        self.entries.push(entry);
                        self.index(self.entries.len() - 1);
                    }
                }
            }
        }
    }

    /// Nothing tells which of the two was applied last.
    fn share(&mut self, first: usize, second: &Entry) {
        let (first, second) = (&mut self.entries[first], &second.summary.name);
        first.module = None;
        let reason = format!(
            "{} and {second} have the same backend and key, so their state was judged by neither's configuration. \
             Give each its own key, or exclude one.",
            first.summary.name
        );
        self.gaps.push(Gap { states: vec![first.summary.name.clone(), second.clone()], ..Gap::new(second, reason) });
    }
}

/// One for each workspace that has a state.
async fn entries_of(backends: &Backends, root: &FoundRoot, named: &Named<'_>) -> Vec<Entry> {
    let entry = |spec: &StateSpec, located: Result<Located>| {
        let listed = located.as_ref().ok().and_then(|located| located.summary().workspace);
        let workspace = listed.as_deref().unwrap_or(DEFAULT_WORKSPACE);
        Entry::of_root(root, workspace, &root.describe(spec, workspace), located)
    };
    let specs = match &root.states {
        Ok(specs) => specs,
        Err(error) => return vec![entry(&StateSpec::default(), Err(error.clone().into()))],
    };
    let mut entries = Vec::new();
    for spec in specs {
        let mut spec = root.describe(spec, DEFAULT_WORKSPACE);
        spec.credential = credential_by_directory(root, named).or(spec.credential);
        let mut located = backends.locate(&spec).await;
        if located.as_ref().is_err_and(|error| !error.is::<NoWorkspace>())
            && let Some(credential) = credential_for(backends, &spec, named).await
        {
            spec.credential = Some(credential);
            located = backends.locate(&spec).await;
        }
        match located {
            Ok(all) => entries.extend(all.into_iter().map(|located| entry(&spec, Ok(located)))),
            Err(error) if error.is::<NoWorkspace>() => {}
            Err(error) => entries.push(entry(&spec, Err(error))),
        }
    }
    entries
}

fn credential_by_directory(root: &FoundRoot, named: &Named<'_>) -> Option<NamedCredential> {
    let is_intended = |spec: &StateSpec| canonical(&spec.uri).as_ref() == Some(&root.module.directory);
    named.iter().rev().find_map(|(spec, _)| spec.credential.clone().filter(|_| is_intended(spec)))
}

/// That of a `[[state]]` for the root's default workspace, with which its other workspaces can be listed too.
async fn credential_for(backends: &Backends, spec: &StateSpec, named: &Named<'_>) -> Option<NamedCredential> {
    named.iter().find(|(spec, _)| spec.credential.is_some())?;
    let default = StateSpec { workspace: None, ..spec.clone() };
    let place = backends.locate(&default).await.ok()?.pop()?.place?;
    let is_intended = |entries: &[Entry]| entries.iter().any(|entry| entry.place() == Some(&place));
    named.iter().find_map(|(spec, entries)| spec.credential.clone().filter(|_| is_intended(entries)))
}
