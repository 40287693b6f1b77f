//! Which files may be read, what they are called, and their text.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Root;
use super::limit::{FILE_BYTES, Limit};
use super::syntax::{self, Body};
use crate::input;
use crate::model::report::Gap;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Files {
    pub boundary: PathBuf,
    /// This canonical directory may be read too.
    pub data_directory: Option<PathBuf>,
    pub draft: Draft,
}

/// Texts that stand in for files, by each path that leads to one. Some files may be new.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Draft(pub(super) Option<Arc<BTreeMap<PathBuf, Arc<str>>>>);

/// The texts are long, and one table never has two drafts.
impl Hash for Draft {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Draft {
    pub fn text(&self, path: &Path) -> Option<&Arc<str>> {
        let texts = self.0.as_ref()?;
        texts.get(path).or_else(|| texts.get(&path.canonicalize().ok()?))
    }

    pub fn names_in(&self, directory: &Path) -> impl Iterator<Item = String> {
        let paths = self.0.iter().flat_map(|texts| texts.keys()).filter(move |path| path.parent() == Some(directory));
        paths.filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned()))
    }
}

impl Files {
    pub fn within(boundary: &Path) -> Self {
        Self { boundary: boundary.to_owned(), data_directory: None, draft: Draft::default() }
    }

    pub fn of(root: &Root) -> Self {
        Self { draft: root.draft.clone(), ..Self::within(&root.boundary) }
    }

    pub fn name(&self, path: &Path) -> Arc<str> {
        let beside_data = || path.strip_prefix(self.data_directory.as_ref()?.parent()?).ok();
        name_from(&self.boundary, beside_data().filter(|_| !path.starts_with(&self.boundary)).unwrap_or(path)).into()
    }

    pub fn allows(&self, canonical: &Path) -> bool {
        self.data_directory.iter().chain([&self.boundary]).any(|allowed| canonical.starts_with(allowed))
    }

    pub fn gap(&self, path: &Path, problem: impl std::fmt::Display) -> Gap {
        let name = self.name(path);
        Gap::new(&*name, format!("{name} {problem}"))
    }

    fn unreadable(&self, path: &Path, error: &io::Error) -> Gap {
        self.gap(path, format!("cannot be read: {}. Check that it is there, and readable", error.kind()))
    }

    /// The names of a directory's files in order, without folders, hidden files and what editors leave.
    pub fn list(&self, directory: &Path) -> Result<Vec<String>, Gap> {
        let entries = fs::read_dir(directory).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let files = entries.map_err(|error| self.unreadable(directory, &error))?.into_iter();
        let files = files.filter(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let names = files.map(|entry| entry.file_name().to_string_lossy().into_owned());
        // A leftover ends in `~` or `#`, so no extension that is read matches it.
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).chain(self.draft.names_in(directory)).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub fn text(&self, path: &Path) -> Result<String, Gap> {
        if let Some(text) = self.draft.text(path) {
            return Ok(text.to_string());
        }
        let unreadable = |error| self.unreadable(path, &error);
        let canonical = path.canonicalize().map_err(unreadable)?;
        if !self.allows(&canonical) {
            return Err(self.gap(path, Limit::Outside));
        }
        let metadata = fs::metadata(&canonical).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(self.gap(path, "is not a regular file. Rename it or remove it"));
        }
        if metadata.len() > FILE_BYTES as u64 {
            return Err(self.gap(path, Limit::FileSize));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        let file = File::open(&canonical).map_err(unreadable)?;
        input::text(file.take(FILE_BYTES as u64)).read_to_end(&mut bytes).map_err(unreadable)?;
        String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let (name, line) = (self.name(path), 1 + valid.iter().filter(|byte| **byte == b'\n').count());
            Gap::new(&*name, format!("{name}:{line} is not UTF-8. Save the file as UTF-8"))
        })
    }

    pub fn variables(&self, path: &Path) -> Result<Body, Gap> {
        let is_json = path.extension().is_some_and(|extension| extension == "json");
        let parse = if is_json { syntax::parse_json_variables } else { syntax::parse };
        parse(&self.name(path), &self.text(path)?)
    }
}

/// A path from `top`, with `/` between folders. `top` itself is `.`, and a path outside it stays whole.
pub fn name_from(top: &Path, path: &Path) -> String {
    let name = path.strip_prefix(top).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if name.is_empty() { ".".into() } else { name }
}

/// Terraform passes over hidden files, which editors leave.
pub fn is_terraform(name: &str) -> bool {
    !name.starts_with('.') && stem(name).is_some()
}

/// A configuration file's name without its extensions.
pub fn stem(name: &str) -> Option<&str> {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name.strip_suffix(".tf").or_else(|| name.strip_suffix(".tofu"))
}
