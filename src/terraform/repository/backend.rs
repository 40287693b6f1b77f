//! A root's backend, from its files, the config and what `init` saved.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};

use super::environment::{ENV, Environment, Way};
use super::files::{self, Files};
use super::layout::is_for_a_shell;
use super::placeholders::Placeholders;
use super::proposal::Lacking;
use super::surveyor::{Folder, Surveyor};
use crate::terraform::backend::directory::{self, Block, Missing, Trust};
use crate::terraform::backend::{StateSpec, unlisted};
use crate::terraform::configuration::evaluate::constants;
use crate::terraform::configuration::variables::is_stand_in;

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

/// A backend with all its settings.
#[derive(Default)]
pub struct Completed {
    pub states: Vec<StateSpec>,
    pub identity: Option<String>,
    /// What `init` needs after `-backend-config=`. It holds no secret.
    pub backend_config: Vec<String>,
}

/// Why a root's states cannot be found.
#[derive(Clone, thiserror::Error)]
#[error("{reason}")]
pub struct Unlocated {
    reason: String,
    pub lacking: Option<Box<Lacking>>,
}

impl std::fmt::Debug for Unlocated {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl From<anyhow::Error> for Unlocated {
    fn from(error: anyhow::Error) -> Self {
        Self { reason: format!("{error:#}"), lacking: error.downcast().ok().and_then(|own: Self| own.lacking) }
    }
}

impl Folder {
    /// The block in the module's own code.
    pub fn written_backend(&self) -> Option<WrittenBackend> {
        let (kind, settings) = self.outline.backend.clone()?;
        Some(WrittenBackend { block: Block { kind, settings }, unknown: self.outline.unknown_settings.clone() })
    }
}

impl Surveyor<'_> {
    /// `None` if nothing says that the directory has a state.
    pub fn backend(&self, folder: &Folder, uses_saved: bool) -> Result<Option<WrittenBackend>> {
        if let Some(why) = &folder.stack.unread {
            bail!("{why}");
        }
        let of_module = folder.written_backend();
        let of_unit = folder.unit.as_ref().map_or(Ok(None), |unit| unit.backend.clone());
        let is_written = of_module.is_some() || matches!(of_unit, Ok(Some(_)));
        let saved = folder.data.as_deref().filter(|_| uses_saved).map_or(Ok(None), directory::saved);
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

    pub fn complete(&self, folder: &Folder, written: WrittenBackend, environment: &Environment) -> Result<Completed> {
        let WrittenBackend { mut block, mut unknown } = written;
        let own = self.own_settings(environment)?;
        let (mut backend_config, mut empty_file) = (Vec::new(), None);
        for name in &environment.backend_files {
            let body = Files::within(&self.boundary).variables(&folder.directory.join(name));
            let (mut settings, unfilled) = constants(&body.map_err(|gap| anyhow!(gap.reason))?).known_fields();
            empty_file = (settings.is_empty() && environment.way == Way::ByFiles).then_some(name);
            if is_for_a_shell(name) && !settings.keys().all(|it| block.has_setting(it)) {
                settings.retain(|it, _| block.has_setting(it));
                backend_config.extend(settings.iter().filter_map(|(name, value)| block.flag(name, value)));
            } else {
                backend_config.push(name.clone());
            }
            unknown.retain(|name| !settings.contains_key(name));
            let tokens = settings.keys().filter(|it| settings[*it].as_str().is_some_and(is_stand_in));
            if let Some(setting) = tokens.chain(&unfilled).find(|it| block.is_located_by(it) && !own.contains_key(*it))
            {
                bail!("a pipeline fills in the `{setting}` of {name}. {}", advice(folder, setting));
            }
            merge(&mut block.settings, Value::Object(settings));
        }
        let flags: Vec<_> = own.iter().map(|(name, value)| block.flag(name, value)).collect();
        // Without a secret that cannot be printed, `init` would fail where the user's own has worked.
        if folder.unit.is_some() || environment.way != Way::ByFiles && flags.contains(&None) {
            backend_config.clear();
        } else {
            backend_config.extend(flags.into_iter().flatten());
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
        let states = block.states(&folder.working, self.env).map_err(|error| match error.is::<Missing>() {
            true => self.lacking(folder, &block, environment).into(),
            false => error,
        });
        let endpoint = self.spec.endpoint.clone().filter(|_| block.kind == "azurerm");
        let states = states.context("its state cannot be found")?.into_iter();
        if let Some(name) = empty_file.filter(|_| states.len() == 0) {
            bail!("{name} holds no setting, and the backend leads to no state without it. Fill it in, or exclude it");
        }
        let states = states.map(|state| StateSpec { endpoint: endpoint.clone(), trust: Some(trust.clone()), ..state });
        let identity = block.identity(&folder.working, self.env, None).map(|it| format!("{it} {endpoint:?}"));
        Ok(Completed { states: states.collect(), identity, backend_config })
    }

    /// The table's settings. A root that has no environments goes without those that need one.
    fn own_settings(&self, environment: &Environment) -> Result<Map<String, Value>> {
        let Environment { placeholders, name, way, .. } = environment;
        let is_needed = |name: &str| *way == Way::Besides || !self.is_open(name, placeholders);
        let no_value = |name: &str| {
            anyhow!("its backend's settings use {{{name}}}, which this root has no value for: check `pattern`")
        };
        let files = self.spec.backend_config_files.iter().filter_map(|template| placeholders.fill(template).err());
        if let Some(name) = files.into_iter().find(|name| is_needed(name)) {
            return Err(no_value(name));
        }
        let root = placeholders.0.get("root").map_or("", String::as_str);
        let mut own = Map::new();
        for (setting, template) in &self.spec.backend_config_of(root, name.as_deref()) {
            match fill_value(template, placeholders) {
                Ok(value) => drop(own.insert(setting.clone(), value)),
                // With no placeholder in any file's name, this one is a slip.
                Err(name) if is_needed(name) || name != ENV && !self.spec.names_files_with(name) => {
                    return Err(no_value(name));
                }
                Err(_) => {}
            }
        }
        Ok(own)
    }

    fn lacking(&self, folder: &Folder, block: &Block, environment: &Environment) -> Unlocated {
        let settings = block.lacking(&folder.working, self.env);
        let name = settings.first().copied().unwrap_or_default();
        let doctor = if folder.unit.is_none() { ". `azdrift doctor` prints a table for it" } else { "" };
        let lacking = Lacking {
            repo: self.spec.path.clone(),
            boundary: self.boundary.clone(),
            directory: folder.directory.clone(),
            backend: block.clone(),
            settings,
            has_files: !environment.backend_files.is_empty() || environment.name.is_some(),
        };
        let reason = format!("its backend has no known `{name}`. {}{doctor}", advice(folder, name));
        Unlocated { reason, lacking: folder.unit.is_none().then(|| lacking.into()) }
    }
}

fn advice(folder: &Folder, name: &str) -> String {
    let otherwise = match folder.unit {
        Some(_) => "set `terragrunt_render = true` there, or run `terragrunt init`",
        None => "name its file in `backend_config_files`, or run `terraform init`",
    };
    format!("Add `{name}` to `backend_config` in the config's [[repo]], {otherwise}")
}

/// The error is a placeholder that has no value.
fn fill_value<'v>(value: &'v Value, placeholders: &Placeholders) -> Result<Value, &'v str> {
    Ok(match value {
        Value::String(template) => Value::String(placeholders.fill(template)?),
        Value::Object(table) => {
            let filled = table.iter().map(|(name, value)| Ok((name.clone(), fill_value(value, placeholders)?)));
            Value::Object(filled.collect::<Result<_, &str>>()?)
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
