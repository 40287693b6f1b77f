//! Which files of a checkout count.

use std::path::{Path, PathBuf};

pub use crate::terraform::configuration::files::{Files, is_terraform, name_from};

const OTHERS: [&str; 5] = [".tfvars", ".tfvars.json", ".hcl", ".hcl.json", ".tfbackend"];
pub const UNIT: &str = "terragrunt.hcl";

pub fn is_unit(name: &str) -> bool {
    name.strip_suffix(".json").unwrap_or(name) == UNIT
}

/// The files in a directory that can bear on a configuration, in order.
pub fn names_in(directory: &Path) -> Vec<String> {
    let mut names = Files::within(directory).list(directory).unwrap_or_default();
    names.retain(|name| is_terraform(name) || OTHERS.iter().any(|ending| name.ends_with(ending)));
    names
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
