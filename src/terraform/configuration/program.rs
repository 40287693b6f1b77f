//! Whether Terraform or OpenTofu runs a root. The two differ in a few rules.

use std::path::Path;

use super::files::{Files, is_terraform};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Program {
    Terraform,
    OpenTofu,
}

impl Program {
    pub fn of_command(command: &str) -> Option<Self> {
        command.split_whitespace().find_map(|word| match Path::new(word).file_stem()?.to_str()? {
            "terraform" => Some(Self::Terraform),
            "tofu" => Some(Self::OpenTofu),
            _ => None,
        })
    }

    /// The lock file says which one wrote it. Without one, a file that only OpenTofu reads tells.
    pub fn of_directory(directory: &Path) -> Option<Self> {
        let files = Files::within(directory);
        let lock = files.text(&directory.join(LOCK_FILE)).unwrap_or_default();
        let has_own_file = || {
            let mut names = files.list(directory).unwrap_or_default().into_iter();
            directory.join(".opentofu-version").exists()
                || names.any(|name| is_terraform(&name) && is_of_opentofu(&name))
        };
        match () {
            () if lock.contains("tofu init") => Some(Self::OpenTofu),
            () if lock.contains("terraform init") => Some(Self::Terraform),
            () => has_own_file().then_some(Self::OpenTofu),
        }
    }
}

pub fn is_of_opentofu(name: &str) -> bool {
    name.strip_suffix(".json").unwrap_or(name).ends_with(".tofu")
}
