//! Where a unit's module is.

use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use url::form_urlencoded;

use super::Unit;
use crate::model::report::Gap;
use crate::terraform::repository::files::{self, Files};
use crate::terraform::repository::module::Unread;

/// This file in the cache has a digest of the source's query, which holds its `ref` or `version`.
const VERSION_FILE: &str = ".terragrunt-source-version";

pub enum ModuleSource {
    /// The unit's own directory.
    Own,
    /// The path is canonical if it exists.
    Local(PathBuf),
    Remote(String),
    Unknown,
}

impl ModuleSource {
    pub fn of(unit: &Path, written: String) -> Self {
        let path = unit.join(&written);
        match path.canonicalize() {
            Ok(real) => Self::Local(real),
            Err(_) if written.starts_with(['.', '/']) => Self::Local(path),
            Err(_) => Self::Remote(written),
        }
    }
}

impl Unit {
    /// `cached` is where Terragrunt last ran Terraform for it.
    pub fn module(&self, boundary: &Path, directory: &Path, cached: Option<&Path>) -> Result<PathBuf, Unread> {
        let name = files::name_from(boundary, directory);
        let words = |why: &str| format!("The configuration of {name} was not read: {why}.");
        let note = |why: &str| Err(Unread::Note(words(why)));
        let adds_resources = self.adds_resources || self.has_own_files;
        match (&self.source, cached, &self.failure) {
            (.., Some(gap)) => Err(Unread::Gap(gap.clone())),
            (ModuleSource::Remote(source), Some(cached), _) if is_current(boundary, cached, source) => {
                Ok(cached.to_owned())
            }
            (ModuleSource::Remote(_), ..) => {
                let note = words("its `source` is remote, and `terragrunt init` has not fetched this version");
                Err(self.source_at.clone().map_or(Unread::Note(note.clone()), |at| Unread::Unfetched(at, note)))
            }
            (ModuleSource::Unknown, ..) => note("its `source` cannot be evaluated without `terragrunt_render`"),
            (ModuleSource::Own, ..) if !self.has_own_files => note("it has no `source` and no Terraform files"),
            (ModuleSource::Own, ..) if !self.adds_resources => Ok(directory.to_owned()),
            (ModuleSource::Local(path), ..) if !path.is_dir() || !path.starts_with(boundary) => {
                let reason =
                    format!("The `source` of {name} is no folder of the repository: correct it, or widen --repo.");
                Err(Unread::Gap(Gap::new(name, reason)))
            }
            (ModuleSource::Local(path), ..) if !adds_resources || path == directory && !self.adds_resources => {
                Ok(path.clone())
            }
            _ => note("it adds resources to its module, by `generate` or by files of its own"),
        }
    }
}

fn is_current(boundary: &Path, cached: &Path, source: &str) -> bool {
    let query = source.split_once('?').map_or("", |(_, query)| query);
    let mut pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
    pairs.sort();
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let wanted = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, query.as_bytes()));
    let fetched = cached.ancestors().find_map(|above| Files::within(boundary).text(&above.join(VERSION_FILE)).ok());
    fetched.is_none_or(|fetched| fetched.trim() == wanted)
}
