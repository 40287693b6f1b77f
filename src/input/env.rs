//! Environment variables as a value, so that tests and the demo can supply their own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Not `Debug`: it holds credentials.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Env(Arc<BTreeMap<String, String>>);

impl Env {
    pub fn of_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// An empty variable counts as unset, as it does for the azurerm provider.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// These variables laid over `base`. An empty one unsets that of `base`.
    pub fn over(&self, base: &Env) -> Env {
        if self.0.is_empty() { base.clone() } else { base.0.iter().chain(self.0.iter()).collect() }
    }

    /// A leading `~` is the home folder, as it is for Terraform. Without one it is the root, since a checkout may have
    /// a folder called `~`.
    pub fn expand_home(&self, path: &str) -> PathBuf {
        let home = Path::new(self.first(&["HOME", "USERPROFILE"]).unwrap_or("/"));
        path.strip_prefix("~/").or(path.strip_prefix("~\\")).map_or_else(|| path.into(), |rest| home.join(rest))
    }

    /// The text of a file that a setting names, of at most 16 MiB.
    pub fn read_file(&self, path: &str) -> io::Result<String> {
        io::read_to_string(super::text(super::bounded(File::open(self.expand_home(path))?, 16 << 20)))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The value of the first of `names` that is set.
    pub fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
    }
}
