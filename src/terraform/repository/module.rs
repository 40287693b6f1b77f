//! A root's module, ready to be read in any of its workspaces.

use std::path::PathBuf;

use super::pairing::Pairing;
use super::placeholders::Placeholders;
use super::watch::{FileStamps, WatchedFiles};
use crate::model::report::{Gap, Source};
use crate::terraform::configuration::{Configuration, FoundFiles, Reader, Root};
use crate::terraform::state::State;

pub struct RootModule {
    /// The root's canonical directory. A Terragrunt unit's module may be elsewhere.
    pub directory: PathBuf,
    /// The root still lacks its workspace and its variable files.
    pub(super) root: Result<Root, Unread>,
    pub(super) var_files: Option<Vec<String>>,
    /// The files that the environment has by their names.
    pub(super) pairing: Pairing,
    /// The table's placeholders matched the environment, so the table names all its files.
    pub(super) is_matched: bool,
    /// The environment was found or matched, and is not what the table says by itself.
    pub is_by_files: bool,
    /// Terragrunt passes a unit's files by itself.
    pub(super) takes_flags: bool,
    pub(super) placeholders: Placeholders,
    /// With the `remote` backend, `terraform.workspace` depends on where the run takes place.
    pub(super) knows_workspace: bool,
    pub(super) refused: Vec<Gap>,
    pub watch: WatchedFiles,
}

/// Why a root's module cannot be read at all.
#[derive(Clone)]
pub enum Unread {
    Gap(Gap),
    Note(String),
    /// A unit's remote `source`, which is written at this place.
    Unfetched(Source, String),
}

impl Unread {
    pub fn into_gaps_and_notes(self) -> (Vec<Gap>, Vec<String>) {
        match self {
            Self::Gap(gap) => (vec![gap], Vec::new()),
            Self::Note(note) | Self::Unfetched(_, note) => (Vec::new(), vec![note]),
        }
    }
}

impl RootModule {
    /// `workspace` is `None` if it is not known.
    pub fn root(&self, workspace: Option<&str>) -> Result<Root, Unread> {
        let mut root = self.root.clone()?;
        root.workspace = workspace.filter(|_| self.knows_workspace).map(String::from);
        let in_root = |names: Vec<String>| names.into_iter().map(|name| self.directory.join(name)).collect();
        let found = self.pairing.found(workspace);
        (root.inputs.files, root.inputs.found) = (self.given_files(workspace, &found).map(in_root), found);
        Ok(root)
    }

    /// What its commands need after `-var-file=`.
    pub(super) fn flags(&self, workspace: &str) -> Vec<String> {
        let found = self.pairing.found(Some(workspace));
        let files = self.given_files(Some(workspace), &found).unwrap_or(found.own);
        if self.takes_flags { files } else { Vec::new() }
    }

    /// The table's `var_files` that the root has, and the environment's own. `None` if the table does not say.
    fn given_files(&self, workspace: Option<&str>, found: &FoundFiles) -> Option<Vec<String>> {
        let (templates, placeholders) = (self.var_files.as_ref()?, self.placeholders.and_workspace(workspace));
        let mut names: Vec<_> = templates.iter().map(|it| placeholders.fill(it).ok()).collect::<Option<_>>()?;
        names.retain(|name| self.directory.join(name).symlink_metadata().is_ok());
        let is_named = |name: &String| names.iter().any(|it| self.directory.join(it) == self.directory.join(name));
        // Without a placeholder, the table speaks of whichever environment `init` was run for.
        let is_for_each = templates.iter().any(|template| template.contains('{'));
        // A root that lacks them all, or has them for another environment, is run in some other way.
        if names.is_empty() && !templates.is_empty()
            || self.is_by_files && !is_for_each && found.of_others.iter().any(is_named)
        {
            return None;
        }
        let more =
            found.own.iter().filter(|own| self.is_by_files && !(self.is_matched && is_for_each) && !is_named(own));
        let more = more.cloned().collect();
        Some(if is_for_each { [more, names] } else { [names, more] }.concat())
    }

    /// Reading blocks the thread.
    pub fn read(&self, reader: &Reader, workspace: Option<&str>, state: &State) -> Result<Configuration, Unread> {
        let mut configuration = reader.read(&self.root(workspace)?, state);
        configuration.gaps.extend(self.refused.iter().cloned());
        Ok(configuration)
    }

    /// Folders are left out: a pipeline or a database may write into one at any time.
    pub fn watch_too(&self, paths: Vec<PathBuf>, now: &FileStamps) -> Option<WatchedFiles> {
        let files = paths.into_iter().filter(|path| !path.is_dir());
        let stamps: Vec<_> = files.map(|path| (path.clone(), now.of(&path))).collect();
        (!stamps.is_empty()).then(|| WatchedFiles { top: self.watch.top.clone(), stamps })
    }

    pub fn has_moved(&self, now: &FileStamps) -> bool {
        self.watch.has_moved(now)
    }
}
