//! A Terragrunt unit: its backend, its module and its inputs.

mod dialect;
mod functions;
mod generated;
mod render;
mod source;
mod stack;

use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use typed_arena::Arena;

use self::dialect::{Evaluator, Terragrunt};
use self::generated::Generated;
pub use self::source::ModuleSource;
pub use self::stack::read_stack;
use super::backend::WrittenBackend;
use super::files;
use super::surveyor::Surveyor;
use crate::model::report::{Gap, Source};
use crate::terraform::backend::directory::Block;
use crate::terraform::configuration::Inputs;
use crate::terraform::configuration::evaluate::Scope;
use crate::terraform::configuration::limit::Limit;
use crate::terraform::configuration::syntax::Body;
use crate::terraform::configuration::value::{Fields, Value};

const CANNOT_EVALUATE: &str = "its `remote_state` cannot be evaluated. Run `terragrunt init` there, \
                               or set `terragrunt_render = true` in the config's [[repo]]";

pub struct Unit {
    /// The error says why the backend is not known.
    pub backend: Result<Option<WrittenBackend>, String>,
    pub source: ModuleSource,
    /// Where `source` is written.
    source_at: Option<Source>,
    pub inputs: Inputs,
    pub includes: Vec<PathBuf>,
    /// Every file that was read for the unit.
    pub files: Vec<PathBuf>,
    pub failure: Option<Gap>,
    /// The files that it names, and that may not be read.
    pub refused: Vec<Gap>,
    /// What a `generate` block adds to the module is not all known.
    pub may_add_blocks: bool,
    /// A `generate` block adds resources to the module.
    adds_resources: bool,
    /// The unit has Terraform files, which Terragrunt copies over the module.
    has_own_files: bool,
}

/// The files that Terragrunt merges into a unit.
#[derive(Default)]
struct Merged {
    /// The files' numbers in the evaluator. The weakest is first, and the unit's own is last.
    files: Vec<usize>,
    is_deep: bool,
    /// Every file was read.
    is_whole: bool,
}

pub fn read(surveyor: &Surveyor<'_>, directory: &Path, name: &str) -> Unit {
    let arena = Arena::new();
    let mut evaluator = Evaluator::new(Terragrunt::new(surveyor, directory, &arena));
    // An input that comes from the environment is unknown: a pipeline may set it otherwise, and it may be a secret.
    let mut inputs = Merged::open(&mut evaluator, name)
        .inputs(&mut evaluator)
        .unwrap_or_else(|| Inputs { unknown: vec!["*".to_owned()], ..Inputs::default() });
    evaluator.dialect.reads_environment = true;
    evaluator.dialect.configs.clear();
    // Generated code means the same with any indent or line ends.
    evaluator.ignores_white_space = true;

    let Merged { files, is_whole, .. } = Merged::open(&mut evaluator, name);
    let (mut generated, mut source) =
        (Generated::default(), if is_whole { ModuleSource::Own } else { ModuleSource::Unknown });
    let (mut passes_variables, mut source_at) = (false, None);
    for &file in &files {
        generated.add(&mut evaluator, file);
        for block in evaluator.body_of(file).blocks_of("terraform") {
            if let Some(attribute) = block.body.attribute("source") {
                source_at = Some(attribute.source.clone());
                let written = evaluator.text(&block.body, "source", file);
                source =
                    written.map_or(ModuleSource::Unknown, |written| ModuleSource::of(directory, written.to_string()));
            }
            let mut arguments = block.body.blocks_of("extra_arguments");
            passes_variables |= arguments.any(|it| may_set_variables(&mut evaluator, &it.body, file));
        }
    }
    let own_files = files::names_in(directory);
    let is_elsewhere = !matches!(source, ModuleSource::Own);
    let has_own_variables = is_elsewhere && own_files.iter().any(|name| name.contains(".tfvars"));
    inputs.unknown.extend((generated.sets_variables || passes_variables || has_own_variables).then(|| "*".to_owned()));

    // A later `remote_state` replaces an earlier, however the rest is merged.
    let remote_state = files.iter().rev().find_map(|file| evaluator.section("remote_state", *file));
    let backend = remote_state.map(|it| written(&it)).or(generated.backend.map(Ok));
    let backend = backend.or((!is_whole).then(|| Err(CANNOT_EVALUATE.to_owned()))).transpose();
    let Terragrunt { failure, parsed, files: opened, files_read, .. } = evaluator.dialect;
    // A cycle, or a file that is refused, leaves only its own values unknown.
    let gaps = evaluator.gaps.into_iter().filter(|(_, limit)| *limit != Limit::ReferenceCycle);
    let (refused, past_a_limit): (Vec<_>, Vec<_>) =
        gaps.partition(|(_, limit)| matches!(limit, Limit::Outside | Limit::Unreadable));
    let failure = failure.or(past_a_limit.into_iter().next().map(|(gap, _)| gap));
    let includes = files.last().into_iter().flat_map(|own| &opened[*own].includes);
    let mut unit = Unit {
        backend: backend.map_err(|why| failure.as_ref().map_or(why, |gap| gap.reason.clone())),
        source,
        source_at,
        inputs,
        includes: includes.filter_map(|include| Some(opened[include.file?].path.clone())).collect(),
        files: parsed.into_keys().chain(files_read).filter(|file| file.starts_with(&surveyor.boundary)).collect(),
        failure,
        refused: refused.into_iter().map(|(gap, _)| gap).collect(),
        may_add_blocks: generated.may_add_blocks,
        adds_resources: generated.adds_resources,
        has_own_files: own_files.iter().any(|name| files::is_terraform(name)),
    };
    if surveyor.spec.terragrunt_render {
        unit.take_rendered(directory, render::render(directory, surveyor.env));
    }
    unit
}

impl Unit {
    /// The rendered inputs are left out: they may be secrets, or the mock outputs of a dependency.
    fn take_rendered(&mut self, directory: &Path, rendered: anyhow::Result<Json>) {
        let rendered = match rendered {
            Ok(rendered) => rendered,
            Err(error) => return self.backend = Err(format!("{error:#}")),
        };
        if rendered["remote_state"].is_object() {
            self.backend = written(&Value::of_json(&rendered["remote_state"]).unwrap_or(Value::Unknown)).map(Some);
        } else if self.backend.is_err() {
            self.backend = Ok(None);
        }
        let source = rendered["terraform"]["source"].as_str();
        self.source = source.map_or(ModuleSource::Own, |written| ModuleSource::of(directory, written.to_owned()));
    }
}

impl Merged {
    fn open(evaluator: &mut Evaluator<'_>, name: &str) -> Self {
        let own = (name == files::UNIT).then(|| evaluator.open(&evaluator.dialect.unit.join(name)));
        let Some(own) = own.flatten() else { return Self::default() };
        let includes = || evaluator.dialect.files[own].includes.iter().filter(|it| &*it.strategy != "no_merge");
        Self {
            files: includes().filter_map(|include| include.file).chain([own]).collect(),
            is_deep: includes().any(|include| include.strategy.starts_with("deep")),
            is_whole: includes().all(|include| include.file.is_some()),
        }
    }

    /// `None` if any variable at all may be set.
    fn inputs(&self, evaluator: &mut Evaluator<'_>) -> Option<Inputs> {
        let mut merged = Fields::new();
        for inputs in self.files.iter().filter_map(|file| evaluator.section("inputs", *file)) {
            for (name, value) in inputs.fields().ok()? {
                let is_blended = self.is_deep && merged.contains_key(name) && !value.is_scalar();
                merged.insert(name.clone(), if is_blended || value.is_null() { Value::Unknown } else { value.clone() });
            }
        }
        let (values, unknown) = Value::map(merged).ok()?.known_fields();
        self.is_whole.then_some(Inputs { values, unknown, ..Inputs::default() })
    }
}

/// `-var`, `-var-file`, `*_var_files` and `env_vars` all have `var` in them.
fn may_set_variables<'a>(evaluator: &mut Evaluator<'a>, extra_arguments: &'a Body, file: usize) -> bool {
    extra_arguments.attributes.iter().filter(|it| &*it.name != "commands").any(|it| {
        let value = evaluator.attribute(it, &Scope::of(file));
        it.name.contains("var") || !value.is_known() || value.fingerprint().contains("var")
    })
}

fn written(remote_state: &Value) -> Result<WrittenBackend, String> {
    let kind = remote_state.field("backend").and_then(|kind| kind.as_text()).map_err(|_| CANNOT_EVALUATE)?;
    let (settings, unknown) = match remote_state.field("config") {
        Ok(Value::Unknown) => return Err(CANNOT_EVALUATE.to_owned()),
        config => config.map(|config| config.known_fields()).unwrap_or_default(),
    };
    Ok(WrittenBackend { block: Block { kind: kind.to_string(), settings: settings.into() }, unknown })
}
