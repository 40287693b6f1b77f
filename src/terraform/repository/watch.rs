//! Tells whether a checkout is still as it was, by its files' names, sizes and times.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::files;

/// How each directory or file looked when it was first asked about.
#[derive(Default)]
pub struct FileStamps(Mutex<HashMap<PathBuf, u64>>);

impl FileStamps {
    pub(super) fn of(&self, path: &Path) -> u64 {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = known().get(path).copied();
        earlier.unwrap_or_else(|| {
            let stamp = stamp(path);
            *known().entry(path.to_owned()).or_insert(stamp)
        })
    }
}

fn stamp(path: &Path) -> u64 {
    let look = |file: &Path| file.metadata().ok().filter(|it| it.is_file()).map(|it| (it.len(), it.modified().ok()));
    let mut hasher = DefaultHasher::new();
    look(path).hash(&mut hasher);
    for name in files::names_in(path) {
        (look(&path.join(&name)), name).hash(&mut hasher);
    }
    hasher.finish()
}

/// A path as it was given, and where it led. git-sync publishes a commit by swapping a link.
#[derive(Clone)]
pub struct CheckoutPath {
    pub given: PathBuf,
    pub real: PathBuf,
}

impl CheckoutPath {
    pub fn resolve(given: &Path) -> std::io::Result<Self> {
        Ok(Self { given: given.to_owned(), real: given.canonicalize()? })
    }

    pub fn has_moved(&self) -> bool {
        self.given.canonicalize().ok().as_ref() != Some(&self.real)
    }
}

/// Every file and directory that one root's configuration is read from.
pub struct WatchedFiles {
    pub top: CheckoutPath,
    pub stamps: Vec<(PathBuf, u64)>,
}

impl WatchedFiles {
    /// When any of them was last written.
    pub fn written_at(&self) -> Option<SystemTime> {
        let paths = self
            .stamps
            .iter()
            .flat_map(|(path, _)| files::names_in(path).into_iter().map(|name| path.join(name)).chain([path.clone()]));
        paths.filter_map(|path| path.metadata().ok().filter(|it| it.is_file())?.modified().ok()).max()
    }

    pub fn has_moved(&self, now: &FileStamps) -> bool {
        self.top.has_moved() || self.stamps.iter().any(|(path, stamp)| now.of(path) != *stamp)
    }
}
