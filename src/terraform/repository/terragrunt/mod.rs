//! A Terragrunt unit: its backend, its module and its inputs.

mod evaluate;
mod functions;
mod generated;
mod render;
mod source;
mod syntax;
mod value;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use self::evaluate::{Evaluator, Scope, attribute};
use self::generated::Generated;
pub use self::source::Source;
use self::value::Partial;
use super::backend::Written;
use super::files;
use super::site::Surveyor;
use crate::model::report::Gap;
use crate::terraform::backend::directory::Block;
use crate::terraform::configuration::Inputs;

const CANNOT_EVALUATE: &str = "its `remote_state` cannot be evaluated. Run `terragrunt init` there, \
                               or set `terragrunt_render = true` in the config's [[repo]]";

pub struct Unit {
    /// Fails with why it is not known.
    pub backend: Result<Option<Written>, String>,
    pub source: Source,
    pub inputs: Inputs,
    pub includes: Vec<PathBuf>,
    /// All that was read for it.
    pub files: Vec<PathBuf>,
    pub failure: Option<Gap>,
    /// By `generate`.
    adds_resources: bool,
    /// In Terraform files beside it, which Terragrunt copies over the module.
    has_own_resources: bool,
}

pub fn read(surveyor: &Surveyor<'_>, directory: &Path, name: &str) -> Unit {
    let evaluator = Evaluator::new(&surveyor.boundary, directory, &surveyor.stamps);
    let open = || (name == files::UNIT).then(|| evaluator.open(&directory.join(name))).flatten();
    // An input that comes from a variable is unknown: a pipeline may set it otherwise, and it may be a secret.
    let mut inputs = inputs(&evaluator, open().as_ref());
    evaluator.env.replace(Some(surveyor.env.clone()));
    evaluator.configs.take();

    let scope = open();
    let (layers, is_whole) = layers(scope.as_ref());
    let mut generated = Generated::default();
    layers.iter().for_each(|(layer, _)| generated.add(&evaluator, layer));
    let settings = || layers.iter().flat_map(|(layer, _)| layer.blocks("terraform").map(move |it| (*layer, it.body())));
    let source = settings().filter_map(|(layer, body)| Some(evaluator.value(layer, attribute(body, "source")?))).last();
    let source = match source.map(|source| source.text()) {
        Some(Some(written)) => Source::of(directory, written),
        None if is_whole => Source::Own,
        _ => Source::Unknown,
    };
    let arguments = settings().flat_map(|(_, body)| body.blocks()).filter(|it| it.identifier() == "extra_arguments");
    let passes_variables =
        arguments.filter_map(|it| hcl::format::to_string(it.body()).ok()).any(|it| it.contains("var"));
    let own_files = files::names_in(directory);
    let is_elsewhere = !matches!(source, Source::Own);
    let has_own_variables = is_elsewhere && own_files.iter().any(|name| name.contains(".tfvars"));
    inputs.unknown.extend((generated.sets_variables || passes_variables || has_own_variables).then(|| "*".to_owned()));

    let remote_state = remote_state(&evaluator, &layers).or(generated.backend);
    let remote_state = remote_state.or((!is_whole).then_some(Partial::Unknown));
    let (backend, failure) = (remote_state.as_ref().map(written).transpose(), evaluator.failure.take());
    let mut unit = Unit {
        backend: backend.map_err(|why| failure.as_ref().map_or(why, |gap| gap.reason.clone())),
        source,
        inputs,
        includes: scope
            .iter()
            .flat_map(|it| &it.includes)
            .filter_map(|it| Some(it.scope.as_ref()?.file.clone()))
            .collect(),
        files: evaluator.files.take().into_keys().filter(|file| file.starts_with(&surveyor.boundary)).collect(),
        failure,
        adds_resources: generated.adds_resources,
        has_own_resources: own_files.iter().any(|name| files::is_terraform(name)),
    };
    if surveyor.spec.terragrunt_render {
        unit.take_rendered(directory, render::render(directory, surveyor.env));
    }
    unit
}

impl Unit {
    /// Not its inputs: they may be secrets, or the mock outputs of a dependency.
    fn take_rendered(&mut self, directory: &Path, rendered: anyhow::Result<Value>) {
        let rendered = match rendered {
            Ok(rendered) => rendered,
            Err(error) => return self.backend = Err(format!("{error:#}")),
        };
        if rendered["remote_state"].is_object() {
            self.backend = written(&rendered["remote_state"].clone().into()).map(Some);
        } else if self.backend.is_err() {
            self.backend = Ok(None);
        }
        let source = rendered["terraform"]["source"].as_str();
        self.source = source.map_or(Source::Own, |written| Source::of(directory, written.to_owned()));
    }
}

/// The files that are merged, the weakest first, each with whether it is merged deeply; and whether all were read.
fn layers(scope: Option<&Scope>) -> (Vec<(&Scope, bool)>, bool) {
    let Some(scope) = scope else { return (Vec::new(), false) };
    let merged = || scope.includes.iter().filter(|include| include.strategy != "no_merge");
    let is_deep = merged().any(|include| include.strategy.starts_with("deep"));
    let scopes = merged().filter_map(|include| include.scope.as_ref()).chain([scope]);
    (scopes.map(|scope| (scope, is_deep)).collect(), merged().all(|include| include.scope.is_some()))
}

fn inputs(evaluator: &Evaluator<'_>, scope: Option<&Scope>) -> Inputs {
    let everything = || Inputs { unknown: vec!["*".to_owned()], ..Inputs::default() };
    let (layers, is_whole) = layers(scope);
    let mut merged = std::collections::BTreeMap::new();
    for (layer, is_deep) in layers {
        let entries = match evaluator.section(layer, "inputs") {
            Some(Partial::Object(entries)) => entries,
            Some(_) => return everything(),
            None => continue,
        };
        for (name, value) in entries {
            let is_blended = is_deep && merged.contains_key(&name) && value.text().is_none();
            let is_null = matches!(value, Partial::Known(Value::Null));
            merged.insert(name, if is_blended || is_null { Partial::Unknown } else { value });
        }
    }
    let (values, unknown) = Partial::Object(merged).split();
    if is_whole { Inputs { files: None, values, unknown } } else { everything() }
}

/// A later one replaces an earlier, however the rest is merged.
fn remote_state(evaluator: &Evaluator<'_>, layers: &[(&Scope, bool)]) -> Option<Partial> {
    layers.iter().rev().find_map(|(layer, _)| evaluator.section(layer, "remote_state"))
}

fn written(remote_state: &Partial) -> Result<Written, String> {
    let kind = remote_state.get("backend").and_then(|kind| kind.text()).ok_or(CANNOT_EVALUATE)?;
    let (settings, unknown) = match remote_state.get("config") {
        Some(Partial::Unknown) => return Err(CANNOT_EVALUATE.to_owned()),
        config => config.unwrap_or_default().split(),
    };
    Ok(Written { block: Block { kind, settings: settings.into() }, unknown })
}

/// A file for `-backend-config`, which holds only constants.
pub fn settings_file(surveyor: &Surveyor<'_>, file: &Path) -> Result<Map<String, Value>, String> {
    let (body, directory) = (syntax::read(&surveyor.boundary, file)?, file.parent().unwrap_or(file));
    let evaluator = Evaluator::new(&surveyor.boundary, directory, &surveyor.stamps);
    Ok(evaluator.body(&Scope::new(Default::default(), file, directory), &body).split().0)
}
