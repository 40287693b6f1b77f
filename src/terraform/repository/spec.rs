//! One `[[repo]]` table of the config, or one `--repo` flag.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::labels::PathPattern;
use crate::input::NamedCredential;

/// The type is not `Debug`, since `backend_config` may hold a secret.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepoSpec {
    pub path: PathBuf,
    /// The text that stands for `path` in printed commands.
    pub directory: Option<String>,
    /// The text that stands for `terraform` in printed commands.
    pub command: Option<String>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The pattern is matched against a root's path, and its placeholders become labels.
    pub pattern: Option<PathPattern>,
    /// CODEOWNERS is read unless this is `false`.
    pub codeowners: Option<bool>,
    /// The settings of `-backend-config=KEY=VALUE`.
    #[serde(default)]
    pub backend_config: Map<String, Value>,
    /// The files of `-backend-config=FILE`, relative to each root.
    #[serde(default)]
    pub backend_config_files: Vec<String>,
    /// The blob service's own address, for the `azurerm` backend.
    pub endpoint: Option<String>,
    /// The files of `-var-file`, relative to each root.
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
    /// The credential that `credential_name` names.
    #[serde(skip)]
    pub credential: Option<NamedCredential>,
}

impl RepoSpec {
    pub fn at(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }
}
