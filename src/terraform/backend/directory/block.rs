//! A backend block, as the addresses of all its workspaces.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::pointer::Pointer;
use crate::input::Env;
use crate::net::http::encode_query;
use crate::terraform::backend::StateSpec;
use crate::terraform::backend::address::uri;
use crate::terraform::backend::kind::{text_at, unlisted};
use crate::terraform::backend::local::{WORKSPACES, may_exist, workspaces_in};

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
