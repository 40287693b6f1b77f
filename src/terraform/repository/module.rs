//! A root's module, ready to be read in any of its workspaces.

use std::path::PathBuf;

use super::labels::Placeholders;
use super::watch::{FileStamps, WatchedFiles};
use crate::model::report::Gap;
use crate::terraform::configuration::{Configuration, Reader, Root};
use crate::terraform::state::State;

pub struct RootModule {
    /// The root's canonical directory. A Terragrunt unit's module may be elsewhere.
    pub directory: PathBuf,
    /// The root still lacks its workspace and its variable files.
    pub(super) root: Result<Root, Unread>,
    pub(super) var_files: Option<Vec<String>>,
    pub(super) placeholders: Placeholders,
    /// With the `remote` backend, `terraform.workspace` depends on where the run takes place.
    pub(super) knows_workspace: bool,
    pub(super) watch: WatchedFiles,
}

/// Why a root's module cannot be read at all.
#[derive(Clone)]
pub enum Unread {
    Gap(Gap),
    Note(String),
}

impl Unread {
    pub fn into_gaps_and_notes(self) -> (Vec<Gap>, Vec<String>) {
        match self {
            Self::Gap(gap) => (vec![gap], Vec::new()),
            Self::Note(note) => (Vec::new(), vec![note]),
        }
    }
}

impl RootModule {
    /// `workspace` is `None` if it is not known.
    pub fn root(&self, workspace: Option<&str>) -> Result<Root, Unread> {
        let mut root = self.root.clone()?;
        root.workspace = workspace.filter(|_| self.knows_workspace).map(String::from);
        let Some(templates) = &self.var_files else { return Ok(root) };
        let placeholders = self.placeholders.and_workspace(workspace);
        let names: Result<Vec<_>, _> = templates.iter().map(|template| placeholders.fill(template)).collect();
        let files = names.into_iter().flatten().map(|name| self.directory.join(name));
        let files: Vec<_> = files.filter(|file| file.symlink_metadata().is_ok()).collect();
        // A root that lacks them all is run in some other way, and nobody said how.
        root.inputs.files = (templates.is_empty() || !files.is_empty()).then_some(files);
        Ok(root)
    }

    /// Reading blocks the thread.
    pub fn read(&self, reader: &Reader, workspace: Option<&str>, state: &State) -> Result<Configuration, Unread> {
        Ok(reader.read(&self.root(workspace)?, state))
    }

    pub fn has_moved(&self, now: &FileStamps) -> bool {
        self.watch.has_moved(now)
    }
}
