//! The directories of a checkout that hold a configuration.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::files;
use super::stack::is_stack;
use super::watch::{CheckoutPath, FileStamps};

/// The folders in which tools keep what they fetch.
const PASSED_OVER: [&str; 10] = [
    ".git",
    ".hg",
    ".svn",
    ".terraform",
    ".terragrunt-cache",
    ".external_modules",
    ".infracost",
    ".venv",
    "node_modules",
    "terraform.tfstate.d",
];

/// A repository's folder as one scan saw it.
pub struct Checkout {
    /// The path as the user gave it.
    pub shown: String,
    pub(super) top: CheckoutPath,
    pub(super) directories: Vec<(PathBuf, u64)>,
    /// The folders that could not be listed, and why.
    pub(super) closed: Vec<(PathBuf, String)>,
    /// The links to folders outside it.
    pub(super) exits: Vec<PathBuf>,
}

impl Checkout {
    pub(super) fn walk(top: CheckoutPath, stamps: &FileStamps) -> Self {
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !PASSED_OVER.contains(&&*name) && !name.starts_with("..") && !is_data(entry.path())
        };
        let (mut directories, mut closed, mut exits) = (BTreeSet::new(), Vec::new(), Vec::new());
        // No link is followed: what one leads to inside is found under its own name.
        for entry in WalkDir::new(&top.real).into_iter().filter_entry(|it| it.file_type().is_file() || is_wanted(it)) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if entry.path_is_symlink() && entry.path().is_dir() => {
                    let leaves = entry.path().canonicalize().is_ok_and(|real| !real.starts_with(&top.real));
                    exits.extend(leaves.then(|| entry.into_path()));
                }
                Ok(entry) => {
                    let name = entry.file_name().to_string_lossy();
                    if files::is_terraform(&name) || files::is_unit(&name) || is_stack(&name) {
                        directories.extend(entry.path().parent().map(Path::to_owned));
                    }
                }
                Err(error) => closed.push((
                    error.path().unwrap_or(&top.real).to_owned(),
                    error.io_error().map(ToString::to_string).unwrap_or_default(),
                )),
            }
        }
        closed.sort();
        exits.sort();
        let directories =
            directories.into_iter().map(|path| (stamps.of(&path), path)).map(|(stamp, path)| (path, stamp));
        let shown = top.given.to_string_lossy();
        let shown = shown.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(&shown).to_owned();
        Self { shown, directories: directories.collect(), top, closed, exits }
    }

    pub fn has_moved(&self) -> bool {
        self.top.has_moved() || Self::walk(self.top.clone(), &FileStamps::default()).directories != self.directories
    }
}

/// Whether `init` fetched into the directory, as when `TF_DATA_DIR` names it.
fn is_data(directory: &Path) -> bool {
    directory.join("modules/modules.json").exists()
}
