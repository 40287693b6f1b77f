//! A backend block, as the addresses of all its workspaces.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::pointer::{Missing, Pointer};
use crate::input::Env;
use crate::model::credentials::credential_at;
use crate::net::http::encode_query;
use crate::terraform::backend::address::uri;
use crate::terraform::backend::kind::{Kind, Way, text_at, unlisted};
use crate::terraform::backend::local::{WORKSPACES, may_exist, workspaces_in};
use crate::terraform::backend::{StateSpec, identity};

/// Not `Debug`: the settings hold credentials.
#[derive(Clone)]
pub struct Block {
    pub kind: String,
    /// In the shape that `terraform init` saves them in.
    pub settings: Value,
}

impl Block {
    pub fn local() -> Self {
        Self { kind: "local".to_owned(), settings: Value::Null }
    }

    /// HCP Terraform or Terraform Enterprise, which also sets the variables.
    pub fn is_hosted(&self) -> bool {
        matches!(self.kind.as_str(), "cloud" | "remote")
    }

    pub fn names_its_workspace(&self) -> bool {
        self.is_hosted() && self.get("workspaces.name").is_some()
    }

    fn get(&self, setting: &str) -> Option<&str> {
        text_at(&self.settings, setting)
    }

    fn spec(&self, root: &Path, env: &Env, workspace: Option<&str>) -> Result<StateSpec> {
        Pointer { config: &self.settings, env, root, workspace }.spec(&self.kind)
    }

    fn way_of(&self, setting: &str) -> Option<Way> {
        let mut all = Kind::of_block(&self.kind)?.each();
        all.find(|(name, ..)| name.split('.').next() == Some(setting)).map(|(_, way, _)| way)
    }

    pub fn has_setting(&self, name: &str) -> bool {
        self.way_of(name).is_some()
    }

    /// Whether the setting says where a state lies.
    pub fn is_located_by(&self, name: &str) -> bool {
        self.way_of(name) == Some(Way::Path) || self.kind == "pg" && matches!(name, "conn_str" | "schema_name")
    }

    /// A setting as `-backend-config=` takes it. `None` if it may be a secret.
    pub fn flag(&self, name: &str, value: &Value) -> Option<String> {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let is_plain = matches!(self.way_of(name), Some(Way::Path | Way::Query))
            || name.ends_with("_id")
            || matches!(name, "environment" | "region" | "profile" | "schema_name");
        let is_harmless = matches!(&*text, "true" | "false") || is_plain && credential_at(&text).is_none();
        is_harmless.then(|| format!("{name}={text}"))
    }

    /// The settings without which no state can be found.
    pub fn lacking(&self, root: &Path, env: &Env) -> Vec<&'static str> {
        let (mut trial, mut names) = (self.clone(), Vec::new());
        while let Some(Missing { name, .. }) = trial.spec(root, env, None).err().and_then(|it| it.downcast().ok()) {
            let Some(settings) = trial.settings.as_object_mut().filter(|_| !names.contains(&name)) else { break };
            settings.insert(name.to_owned(), "x".into());
            names.push(name);
        }
        names
    }

    /// That of the state in one workspace. It takes no request.
    pub fn identity(&self, root: &Path, env: &Env, workspace: Option<&str>) -> Option<String> {
        identity(&self.spec(root, env, workspace).ok()?, workspace)
    }

    /// Together they reach every workspace. `root` is where Terraform runs.
    pub fn states(&self, root: &Path, env: &Env) -> Result<Vec<StateSpec>> {
        Ok(vec![match self.kind.as_str() {
            "local" => return self.local_states(root, env),
            "cloud" | "remote" if !self.names_its_workspace() => self.hosted_states(root, env)?,
            "cloud" | "remote" | "http" => self.spec(root, env, None)?,
            _ => StateSpec { workspace: Some("*".into()), selection: None, ..self.spec(root, env, None)? },
        }])
    }

    fn local_states(&self, root: &Path, env: &Env) -> Result<Vec<StateSpec>> {
        let workspaces = workspaces_in(&root.join(self.get("workspace_dir").unwrap_or(WORKSPACES)))?;
        let specs: Vec<_> = workspaces.iter().map(|it| self.spec(root, env, it.as_deref())).collect::<Result<_>>()?;
        let found = specs.into_iter().filter(|spec| may_exist(spec.uri.as_ref()));
        Ok(found.map(|spec| StateSpec { uri: uri("file", &spec.uri), ..spec }).collect())
    }

    fn hosted_states(&self, root: &Path, env: &Env) -> Result<StateSpec> {
        let workspaces = unlisted(&self.settings["workspaces"]);
        let tags: Vec<String> = match &workspaces["tags"] {
            Value::Array(names) => names.iter().filter_map(Value::as_str).map(String::from).collect(),
            Value::Object(pairs) => {
                pairs.iter().filter_map(|(key, it)| Some(format!("{key}={}", it.as_str()?))).collect()
            }
            _ => Vec::new(),
        };
        if tags.is_empty() && self.get("workspaces.prefix").is_none() {
            let selected = env.get("TF_WORKSPACE");
            let advice = "its `workspaces` has no `name`, `tags` or `prefix`: add one, or set TF_WORKSPACE";
            return self.spec(root, env, Some(selected.context(advice)?));
        }
        let spec = self.spec(root, env, Some("*"))?;
        let query = encode_query(tags.iter().map(|tag| ("tag", tag.as_str())));
        let uri = if query.is_empty() { spec.uri } else { format!("{}?{query}", spec.uri) };
        Ok(StateSpec { uri, selection: None, ..spec })
    }
}
