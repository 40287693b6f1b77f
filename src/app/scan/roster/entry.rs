//! One state of a scan before it is read, with all that the flags, the config and its repository say of it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::model::report::StateSummary;
use crate::terraform::backend::{Backends, Located, StateSpec, display_name};
use crate::terraform::repository::{FoundRoot, RootModule};

pub struct Entry {
    pub summary: StateSummary,
    pub located: Result<Located>,
    pub plan: Option<PathBuf>,
    pub module: Option<Arc<RootModule>>,
    pub(super) spec: StateSpec,
    /// By a glob or in a repository.
    pub(super) was_found: bool,
    /// The canonical directory of the root that it was found by.
    root: Option<PathBuf>,
    /// The name of that root, if only an environment's files lead to the state.
    pub(super) root_name: Option<String>,
    /// A `[[state]]`'s own `directory`.
    given_directory: Option<String>,
}

impl Entry {
    pub(super) async fn locate(backends: &Backends, spec: &StateSpec) -> Vec<Self> {
        let located = backends.locate(spec).await;
        let each = located.map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect());
        each.into_iter().map(|located| Self::new(spec, located)).collect()
    }

    fn new(spec: &StateSpec, located: Result<Located>) -> Self {
        let unlocated = |_| StateSummary {
            name: display_name(spec),
            directory: spec.directory.clone(),
            command: spec.command.clone(),
            ..StateSummary::default()
        };
        Self {
            summary: StateSummary {
                labels: spec.labels.clone(),
                ..located.as_ref().map_or_else(unlocated, Located::summary)
            },
            was_found: located.as_ref().is_ok_and(|located| located.was_found),
            located,
            plan: spec.plan.clone(),
            module: None,
            spec: spec.clone(),
            root: None,
            root_name: None,
            given_directory: spec.directory.clone(),
        }
    }

    pub(super) fn of_root(root: &FoundRoot, workspace: &str, spec: &StateSpec, located: Result<Located>) -> Self {
        let entry = Self::new(spec, located);
        Self {
            summary: StateSummary { workspace: entry.summary.workspace, ..root.summary(workspace) },
            root: Some(root.module.directory.clone()),
            root_name: root.is_by_files().then(|| root.name.clone()),
            module: Some(root.module.clone()),
            was_found: true,
            given_directory: None,
            ..entry
        }
    }

    pub(super) fn place(&self) -> Option<&str> {
        self.located.as_ref().ok()?.place.as_deref()
    }

    pub(super) fn root(&self) -> Option<&PathBuf> {
        self.root.as_ref()
    }

    pub(super) fn is_unread_root(&self) -> bool {
        self.root.is_some() && self.located.is_err()
    }

    /// The name that the config gives it. A glob's states keep their own.
    pub(super) fn name(&self) -> Option<String> {
        self.spec.name.as_ref().filter(|name| self.summary.name.starts_with(*name)).map(|_| self.summary.name.clone())
    }

    /// Where its configuration may be, unless a repository has said.
    pub(super) fn home(&self) -> Option<&str> {
        let located = self.located.as_ref().ok()?;
        // Only a local state that lies where Terraform puts it knows its workspace.
        let here = (located.is_local() && self.summary.workspace.is_some()).then_some(".");
        let guessed = self.summary.directory.as_deref().or(here).filter(|_| self.root.is_none());
        self.given_directory.as_deref().or(guessed)
    }

    /// Adds what a later table says of the same state.
    pub(super) fn absorb(&mut self, later: Self) {
        self.take_settings(&later.spec, later.name());
        self.summary.workspace = self.summary.workspace.take().or(later.summary.workspace);
        let has_own_access = later.spec.credential.is_some() || later.spec.uri.contains("sig=");
        if self.located.is_err() || has_own_access && later.located.is_ok() {
            self.located = later.located;
        }
    }

    pub(super) fn take_settings(&mut self, spec: &StateSpec, name: Option<String>) {
        let summary = &mut self.summary;
        summary.labels.extend(spec.labels.clone());
        summary.name = name.unwrap_or_else(|| summary.name.clone());
        summary.directory = spec.directory.clone().or(summary.directory.take());
        summary.command = spec.command.clone().or(summary.command.take());
        self.plan = spec.plan.clone().or(self.plan.take());
        self.given_directory = spec.directory.clone().or(self.given_directory.take());
    }
}
