//! The `.tfvars` files above a root, any of which a pipeline may pass to it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::Root;
use super::files::{Files, is_terraform};
use super::value::Text;
use super::variables::{RootVariables, beside, is_automatic, is_var_file, words_in};

/// The variables that the files around one folder set. `None` if one of them cannot be read, and may set any.
type Names = Option<HashSet<String>>;

/// Each folder is searched once, however many roots lie below it.
#[derive(Default)]
pub struct NearbyFiles(Mutex<HashMap<PathBuf, Arc<OnceLock<Names>>>>);

impl NearbyFiles {
    /// The variables whose setting such a file may override. There are none if the root's own files are known.
    pub fn may_override(&self, root: &Root, variables: &RootVariables) -> HashSet<Text> {
        let (inputs, mut doubted) = (&root.inputs, HashSet::new());
        let is_paired = inputs.files.is_some() || !inputs.found.own.is_empty() || !inputs.found.of_others.is_empty();
        if is_paired || variables.settings.is_empty() {
            return doubted;
        }
        for folder in root.directory.ancestors().skip(1).take_while(|it| it.starts_with(&root.boundary)) {
            let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(folder.into()).or_default().clone();
            let names = cell.get_or_init(|| set_around(&Files::within(&root.boundary), folder));
            doubted.extend(
                variables.settings.keys().filter(|it| names.as_ref().is_none_or(|all| all.contains(&***it))).cloned(),
            );
        }
        doubted
    }
}

fn set_around(files: &Files, folder: &Path) -> Names {
    let (all, mut names) = (beside(files, folder), HashSet::new());
    // What Terraform loads by itself belongs to the code beside it.
    let has_code = all.iter().any(|name| is_terraform(name));
    for name in all.iter().filter(|name| is_var_file(name) || !has_code && is_automatic(name)) {
        let path = folder.join(name);
        match files.variables(&path) {
            Ok(body) if body.attribute("sops").is_none() => {
                names.extend(body.attributes.iter().map(|it| it.name.to_string()))
            }
            _ => names.extend(words_in(files, &path)?),
        }
    }
    Some(names)
}
