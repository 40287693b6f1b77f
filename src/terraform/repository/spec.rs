//! One `[[repo]]` table of the config, or one `--repo` flag.

use std::collections::BTreeMap;
use std::path::PathBuf;

use globset::{Glob, GlobMatcher};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::labels::PathPattern;
use super::placeholders::names_in;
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
    /// More of them, for the states whose names match a glob. A longer glob overrides a shorter one.
    #[serde(default)]
    pub backend_config_for: SettingsByName,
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

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Map<String, Value>>")]
pub struct SettingsByName(Vec<(GlobMatcher, Map<String, Value>)>);

impl TryFrom<BTreeMap<String, Map<String, Value>>> for SettingsByName {
    type Error = String;

    fn try_from(written: BTreeMap<String, Map<String, Value>>) -> Result<Self, String> {
        let mut written = Vec::from_iter(written);
        written.sort_by_key(|(glob, _)| glob.len());
        let each = written.into_iter().map(|(glob, settings)| Ok((Glob::new(&glob)?.compile_matcher(), settings)));
        let all: Result<_, globset::Error> = each.collect();
        all.map(Self).map_err(|error| format!("a key here is not a valid glob: {}", error.kind()))
    }
}

impl RepoSpec {
    pub fn at(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    /// The settings of `-backend-config=KEY=VALUE` for one root, with their placeholders.
    pub fn backend_config_of(&self, root: &str, environment: Option<&str>) -> Map<String, Value> {
        let own = self.backend_config_for.0.iter().filter(|(glob, _)| is_for(glob, root, environment));
        self.backend_config.clone().into_iter().chain(own.flat_map(|(_, settings)| settings.clone())).collect()
    }

    pub fn globs_for_none_of<'r>(
        &self,
        roots: impl Iterator<Item = (&'r str, Option<&'r str>)> + Clone,
    ) -> impl Iterator<Item = &str> {
        let globs = self.backend_config_for.0.iter().map(|(glob, _)| glob);
        globs.filter(move |glob| !roots.clone().any(|(root, it)| is_for(glob, root, it))).map(|it| it.glob().glob())
    }

    pub fn names_files_with(&self, placeholder: &str) -> bool {
        let templates = self.backend_config_files.iter().chain(self.var_files.iter().flatten());
        templates.flat_map(|template| names_in(template)).any(|name| name == placeholder)
    }

    /// Whether it says more of its states than where their roots are.
    pub fn has_settings(&self) -> bool {
        let texts = [&self.directory, &self.command, &self.endpoint].into_iter().any(Option::is_some);
        let others = self.pattern.is_some() || self.var_files.is_some() || self.credential_name.is_some();
        texts || others || self.has_backend_settings() || !self.labels.is_empty() || !self.unknown_variables.is_empty()
    }

    /// Whether it says anything of where states lie.
    pub fn has_backend_settings(&self) -> bool {
        !(self.backend_config.is_empty()
            && self.backend_config_for.0.is_empty()
            && self.backend_config_files.is_empty())
    }
}

fn is_for(glob: &GlobMatcher, root: &str, environment: Option<&str>) -> bool {
    glob.is_match(root) || environment.is_some_and(|name| glob.is_match(format!("{root}@{name}")))
}
