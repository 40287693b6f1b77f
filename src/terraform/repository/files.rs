//! Which files of a checkout count.

use std::path::{Path, PathBuf};

use super::layout::may_hold_settings;
pub use crate::terraform::configuration::files::{Files, is_terraform, name_from};
pub use crate::terraform::configuration::variables::{beside, is_automatic, is_var_file};

pub const STAND_IN_OR_EXCLUDE: &str =
    "Add a [[state]] with this `directory` for each state that you pull, or exclude it";
pub const UNIT: &str = "terragrunt.hcl";

pub fn is_unit(name: &str) -> bool {
    name.strip_suffix(".json").unwrap_or(name) == UNIT
}

/// The files in a directory that can bear on a configuration, in order.
pub fn names_in(directory: &Path) -> Vec<String> {
    let mut names = Files::within(directory).list(directory).unwrap_or_default();
    names.retain(|name| is_terraform(name) || may_hold_settings(name) && !is_output(name));
    names
}

/// A pipeline may write a plan or a report beside the code while a scan reads it.
fn is_output(name: &str) -> bool {
    name.ends_with(".txt")
        || name.strip_suffix(".json").is_some_and(|it| !it.ends_with(".tfvars") && !it.ends_with(".hcl"))
}

/// The top of the git checkout that holds a canonical directory.
pub fn git_top(directory: &Path) -> Option<PathBuf> {
    directory.ancestors().find(|above| above.join(".git").exists()).map(Path::to_owned)
}

pub fn join(directory: &str, name: &str) -> String {
    match (directory.trim_end_matches('/'), name) {
        (_, ".") => directory.to_owned(),
        (".", _) => name.to_owned(),
        (directory, _) => format!("{directory}/{name}"),
    }
}
