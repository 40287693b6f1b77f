//! One `[[repo]]` table of the config, or one `--repo` flag.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::labels::PathPattern;
use crate::input::NamedCredential;

/// Not `Debug`: `backend_config` may hold a secret.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepoSpec {
    pub path: PathBuf,
    /// What stands for `path` in printed commands.
    pub directory: Option<String>,
    /// What stands for `terraform` in printed commands.
    pub command: Option<String>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Matched against a root's path. Its placeholders become labels.
    pub pattern: Option<PathPattern>,
    /// On unless it is `false`.
    pub codeowners: Option<bool>,
    /// As `-backend-config=KEY=VALUE` gives them.
    #[serde(default)]
    pub backend_config: Map<String, Value>,
    /// As `-backend-config=FILE` gives them, from each root.
    #[serde(default)]
    pub backend_config_files: Vec<String>,
    /// The blob service's own address, for the `azurerm` backend.
    pub endpoint: Option<String>,
    /// As `-var-file` gives them, from each root.
    pub var_files: Option<Vec<String>>,
    #[serde(default)]
    pub unknown_variables: Vec<String>,
    #[serde(default)]
    pub terragrunt_render: bool,
    /// The hosts and guarded settings that a backend block may name.
    #[serde(default)]
    pub trust: Vec<String>,
    #[serde(rename = "credential")]
    pub credential_name: Option<toml::Spanned<String>>,
    /// The one that `credential_name` names.
    #[serde(skip)]
    pub credential: Option<NamedCredential>,
}

impl RepoSpec {
    pub fn at(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }
}
