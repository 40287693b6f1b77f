//! A root's backend, from its files, the config and what `init` saved.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};

use super::files::{self, Files};
use super::labels::Placeholders;
use super::surveyor::{Folder, Surveyor};
use crate::terraform::backend::directory::{self, Block, Missing, Trust};
use crate::terraform::backend::{StateSpec, unlisted};
use crate::terraform::configuration::evaluate::constants;

/// Settings that start with these words locate the state. To leave one out would lead to another state without an
/// error.
const PLACE_PREFIXES: &str = "path workspace_dir prefix workspace_key_prefix workspaces hostname organization address \
                        endpoint endpoints conn_str schema_name table_name datacenter namespace host \
                        config_path config_context";

/// A backend as the repository gives it.
#[derive(Clone)]
pub struct WrittenBackend {
    pub block: Block,
    /// The settings that are there and could not be evaluated.
    pub unknown: Vec<String>,
}

impl Surveyor<'_> {
    /// `None` if nothing says that the directory has a state.
    pub fn backend(&self, folder: &Folder) -> Result<Option<WrittenBackend>> {
        let of_module = folder.outline.backend.clone().map(|(kind, settings)| WrittenBackend {
            block: Block { kind, settings },
            unknown: folder.outline.unknown_settings.clone(),
        });
        let of_unit = folder.unit.as_ref().map_or(Ok(None), |unit| unit.backend.clone());
        let is_written = of_module.is_some() || matches!(of_unit, Ok(Some(_)));
        let saved = folder.data.as_deref().map_or(Ok(None), directory::saved);
        let saved = saved.or_else(|error| if is_written { Ok(None) } else { Err(error) })?;
        let saved = saved.map(|block| WrittenBackend { block, unknown: Vec::new() });
        // Terragrunt saved what it evaluated, with the variables and commands that azdrift lacks.
        if saved.is_some() && folder.unit.is_some() && !self.spec.terragrunt_render {
            return Ok(saved);
        }
        let has_run_locally = folder.working != folder.directory && directory::has_local_state(&folder.working);
        let of_unit = of_unit.or_else(|why| if has_run_locally { Ok(None) } else { Err(anyhow!(why)) })?;
        if let Some(backend) = [saved, of_module, of_unit].into_iter().flatten().reduce(lay_over) {
            return Ok(Some(backend));
        }
        if let Some(gap) = folder.outline.gaps.first().filter(|_| self.may_hide_a_backend(folder)) {
            bail!("its backend may be in a file that cannot be read. {}", gap.reason);
        }
        Ok(directory::has_local_state(&folder.working)
            .then(|| WrittenBackend { block: Block::local(), unknown: Vec::new() }))
    }

    fn may_hide_a_backend(&self, folder: &Folder) -> bool {
        let Ok(source) = &folder.module_directory else { return false };
        let mut names = files::names_in(source).into_iter().filter(|name| files::is_terraform(name));
        names.any(|name| {
            let Ok(text) = Files::within(&self.boundary).text(&source.join(name)) else { return true };
            text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| matches!(word, "backend" | "cloud"))
        })
    }

    pub fn states(
        &self,
        folder: &Folder,
        written: WrittenBackend,
        placeholders: &Placeholders,
    ) -> Result<Vec<StateSpec>> {
        let WrittenBackend { mut block, mut unknown } = written;
        let fill = |template: &str| {
            placeholders.fill(template).map_err(|name| {
                anyhow!("its backend's settings use {{{name}}}, which this root has no value for: check `pattern`")
            })
        };
        for template in &self.spec.backend_config_files {
            let file = folder.directory.join(fill(template)?);
            if file.symlink_metadata().is_ok() {
                let body = Files::within(&self.boundary).variables(&file).map_err(|gap| anyhow!(gap.reason))?;
                let (settings, _) = constants(&body).known_fields();
                unknown.retain(|name| !settings.contains_key(name));
                merge(&mut block.settings, Value::Object(settings));
            }
        }
        let mut own = Map::new();
        for (name, value) in &self.spec.backend_config {
            own.insert(name.clone(), fill_value(value, &fill)?);
        }
        unknown.retain(|name| !own.contains_key(name));
        if let Some(name) = unknown.iter().find(|name| PLACE_PREFIXES.split_whitespace().any(|it| name.starts_with(it)))
        {
            bail!("its backend's `{name}` cannot be evaluated. {}", advice(folder, name));
        }

        // What the config itself sets is trusted.
        let mut theirs = block.clone();
        if let Value::Object(settings) = &mut theirs.settings {
            settings.retain(|name, _| !own.get(name).is_some_and(Value::is_string));
        }
        let trust = Arc::new(Trust { block: theirs, allowed: self.spec.trust.clone() });
        trust.check(self.env, self.spec.credential.as_ref())?;

        merge(&mut block.settings, Value::Object(own));
        let states = block.states(&folder.working, self.env).map_err(|error| match error.downcast_ref() {
            Some(Missing { name, .. }) => anyhow!("its backend has no known `{name}`. {}", advice(folder, name)),
            None => error,
        });
        let endpoint = self.spec.endpoint.clone().filter(|_| block.kind == "azurerm");
        let states = states.context("its state cannot be found")?.into_iter();
        Ok(states.map(|state| StateSpec { endpoint: endpoint.clone(), trust: Some(trust.clone()), ..state }).collect())
    }
}

fn advice(folder: &Folder, name: &str) -> String {
    let otherwise = match folder.unit {
        Some(_) => "set `terragrunt_render = true` there, or run `terragrunt init`",
        None => "name its file in `backend_config_files`, or run `terraform init`",
    };
    format!("Add `{name}` to `backend_config` in the config's [[repo]], {otherwise}")
}

fn fill_value(value: &Value, fill: &impl Fn(&str) -> Result<String>) -> Result<Value> {
    Ok(match value {
        Value::String(template) => Value::String(fill(template)?),
        Value::Object(table) => {
            let filled = table.iter().map(|(name, value)| Ok((name.clone(), fill_value(value, fill)?)));
            Value::Object(filled.collect::<Result<_>>()?)
        }
        other => other.clone(),
    })
}

/// `under` fills in what `over` lacks or does not know, if both are the same kind of backend.
fn lay_over(mut under: WrittenBackend, mut over: WrittenBackend) -> WrittenBackend {
    if under.block.kind != over.block.kind {
        return over;
    }
    let first = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    over.unknown.retain(|name| under.block.settings[first(name)].is_null());
    under.unknown.retain(|name| over.block.settings[first(name)].is_null());
    under.unknown.append(&mut over.unknown);
    merge(&mut under.block.settings, over.block.settings);
    under
}

fn merge(settings: &mut Value, over: Value) {
    let Value::Object(over) = over else { return };
    if !settings.is_object() {
        *settings = Value::Object(Map::new());
    }
    let is_set = |value: &Value| {
        !value.is_null() && unlisted(value).as_object().is_none_or(|block| block.values().any(|it| !it.is_null()))
    };
    for (name, value) in over.into_iter().filter(|(_, value)| is_set(value)) {
        settings[name] = value;
    }
}
