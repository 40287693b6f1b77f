//! Terragrunt's own functions that locate a unit's state and module. None runs a command or asks the network.

use std::path::{Component, Path, PathBuf};

use super::dialect::{Evaluator, Terragrunt};
use crate::model::secrets::looks_secret;
use crate::terraform::configuration::limit::BYTES_PER_WEIGHT;
use crate::terraform::configuration::value::{Outcome, Stop, Value};
use crate::terraform::repository::files::{self, UNIT};

/// The evaluation steps that a look at the disk counts for.
const DISK_STEPS: usize = 100;

/// `None` for a function that is not Terragrunt's own, or whose result is not known.
pub fn call(evaluator: &mut Evaluator<'_>, name: &str, arguments: &[Value], at: usize) -> Outcome<Option<Value>> {
    if matches!(name, "read_terragrunt_config" | "find_in_parent_folders") {
        evaluator.spend(DISK_STEPS)?;
    }
    if let ("read_terragrunt_config", [path, default @ ..]) = (name, arguments) {
        let file = evaluator.dialect.files[at].directory.join(&*path.as_text()?).canonicalize();
        return file.map_or(Ok(default.first().cloned()), |file| read_config(evaluator, file).map(Some));
    }
    let Ok(texts) = arguments.iter().map(Value::as_text).collect::<Outcome<Vec<_>>>() else { return Ok(None) };
    let text = evaluator.dialect.text_function(name, &Vec::from_iter(texts.iter().map(|text| &**text)), at);
    text.map(|text| evaluator.spend(text.len() / BYTES_PER_WEIGHT).map(|()| Value::text(text))).transpose()
}

fn read_config(evaluator: &mut Evaluator<'_>, path: PathBuf) -> Outcome {
    if let Some(config) = evaluator.dialect.configs.get(&path) {
        return Ok(config.clone());
    }
    evaluator.dialect.configs.insert(path.clone(), Value::Unknown);
    let file = evaluator.open(&path).ok_or(Stop::Unknown)?;
    evaluator.exposed(file).inspect(|config| drop(evaluator.dialect.configs.insert(path, config.clone())))
}

impl Terragrunt<'_> {
    fn text_function(&self, name: &str, arguments: &[&str], at: usize) -> Option<String> {
        let (file, top) = (&self.files[at], self.surveyor.boundary.as_path());
        let (here, text) = (file.directory.as_path(), |path: &Path| path.to_str().map(String::from));
        let parent = || {
            let parent = match (&file.includes[..], arguments) {
                ([], _) => at,
                ([only], _) => only.file?,
                (all, [label]) => all.iter().find(|it| &*it.label == *label)?.file?,
                _ => return None,
            };
            self.files[parent].path.parent()
        };
        match (name, arguments) {
            ("get_terragrunt_dir", []) => text(here),
            ("get_original_terragrunt_dir", []) => text(self.unit),
            ("get_parent_terragrunt_dir", _) => text(parent()?),
            ("path_relative_to_include", _) => Some(relative(parent()?, here)),
            ("path_relative_from_include", _) => Some(relative(here, parent()?)),
            ("get_repo_root", []) => text(top),
            ("get_path_from_repo_root", []) => Some(relative(top, here)),
            ("get_path_to_repo_root", []) => Some(relative(here, top)),
            ("find_in_parent_folders", _) => {
                let above = here.ancestors().skip(1).take_while(|above| above.starts_with(top));
                let found = above.map(|above| above.join(arguments.first().unwrap_or(&UNIT))).find(|it| it.exists());
                found.as_deref().and_then(text).or(arguments.get(1).map(|fallback| (*fallback).to_owned()))
            }
            // These two follow this machine's rules for paths, as Terragrunt's do.
            ("basename", [path]) => text(Path::new(Path::new(path).file_name()?)),
            ("dirname", [path]) => text(Path::new(path).parent()?).filter(|parent| !parent.is_empty()),
            // A setting can end up in a message. The backend takes its secrets from the variables by itself.
            ("get_env", [variable, default @ ..]) if self.reads_environment && !is_secret(variable) => {
                self.surveyor.env.get(variable).or(default.first().copied()).map(String::from)
            }
            _ => None,
        }
    }
}

fn is_secret(variable: &str) -> bool {
    let name = variable.to_uppercase();
    looks_secret(&[variable])
        || ["TOKEN", "CONN_STR", "_URL", "_PAT_", "_PEM"].iter().any(|it| format!("{name}_").contains(it))
}

fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    files::name_from(Path::new(""), &up.chain(to.components().skip(shared)).collect::<PathBuf>())
}
