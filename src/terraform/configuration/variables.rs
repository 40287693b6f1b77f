//! What sets a root module's variables.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use walkdir::WalkDir;
use wildmatch::WildMatch;

use super::Root;
use super::files::{Files, stem};
use super::module::ModuleCode;
use super::syntax::{self, Attribute, Block, Expr};
use super::value::{Text, Value};
use crate::model::report::Gap;

/// How far below a root its `.tfvars` files are looked for, as in `environments/prod/eu/main.tfvars`.
const FOLDER_DEPTH: usize = 4;

/// A variable that is not here has its default.
#[derive(Default)]
pub struct RootVariables(pub HashMap<Text, Attribute>);

impl RootVariables {
    pub fn all_unknown(module: &ModuleCode) -> Self {
        let mut variables = Self::default();
        variables.forget(module, |_| true);
        variables
    }

    pub fn read(root: &Root, module: &ModuleCode, gaps: &mut Vec<Gap>) -> Self {
        let mut variables = Self::default();
        for (name, variable) in &module.variables {
            if let Some(value) = root.inputs.values.get(&**name) {
                variables.set(name, variable, from_environment(variable, value).unwrap_or(Expr::Value(Value::Unknown)));
            }
        }
        let files = Files::within(&root.boundary);
        let mut automatic = files.list(&root.directory).unwrap_or_default();
        automatic.retain(|name| is_automatic(name));
        automatic.sort_by_key(|name| name.contains(".auto."));
        let given = root.inputs.files.iter().flatten().map(|path| root.directory.join(path));
        let certain = automatic.iter().map(|name| root.directory.join(name)).chain(given).map(|path| (path, true));
        let others = if root.inputs.files.is_none() { other_files(&files, &root.directory) } else { Vec::new() };
        for (path, is_certain) in certain.chain(others.into_iter().map(|path| (path, false))) {
            match files.variables(&path) {
                Ok(body) if is_certain => {
                    variables.0.extend(body.attributes.into_iter().map(|it| (it.name.clone(), it)))
                }
                Ok(body) => {
                    let names: HashSet<&str> = body.attributes.iter().map(|it| &*it.name).collect();
                    variables.forget(module, |name| names.contains(name));
                }
                Err(gap) => {
                    gaps.push(gap);
                    variables.forget(module, |_| true);
                }
            }
        }
        let globs: Vec<_> = root.inputs.unknown.iter().map(|glob| WildMatch::new(glob)).collect();
        variables.forget(module, |name| globs.iter().any(|glob| glob.matches(name)));
        variables
    }

    /// A required variable that nothing here sets proves that the pipeline passes values which azdrift cannot see.
    pub fn are_incomplete(&self, module: &ModuleCode) -> bool {
        module.variables.iter().any(|(name, it)| it.body.attribute("default").is_none() && !self.0.contains_key(name))
    }

    fn forget(&mut self, module: &ModuleCode, is_unknown: impl Fn(&str) -> bool) {
        for (name, variable) in module.variables.iter().filter(|(name, _)| is_unknown(name)) {
            self.set(name, variable, Expr::Value(Value::Unknown));
        }
    }

    fn set(&mut self, name: &Text, variable: &Block, value: Expr) {
        self.0.insert(
            name.clone(),
            Attribute { name: name.clone(), source: variable.source.clone(), value, pointer: None },
        );
    }
}

/// Terraform reads `TF_VAR_x` as HCL only where the variable has a type that is no scalar.
fn from_environment(variable: &Block, value: &Json) -> Option<Expr> {
    let kind = variable.body.value("type");
    let is_text = kind.is_none_or(|kind| matches!(kind.as_word(), Some("string" | "number" | "bool")));
    match value {
        Json::String(text) if !is_text => syntax::parse_expression(text),
        Json::Array(_) | Json::Object(_) | Json::Null if is_text => None,
        _ => Value::of_json(value).ok().map(Expr::Value),
    }
}

fn is_automatic(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// The `.tfvars` files that only `-var-file` can bring in. A folder with code of its own keeps its files.
fn other_files(files: &Files, directory: &Path) -> Vec<PathBuf> {
    let has_code = |folder: &Path| files.list(folder).is_ok_and(|names| names.iter().any(|name| stem(name).is_some()));
    let entries = WalkDir::new(directory).min_depth(1).max_depth(FOLDER_DEPTH).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        !(entry.file_name().as_encoded_bytes().starts_with(b".")
            || entry.file_type().is_dir() && has_code(entry.path()))
    });
    let others = entries.flatten().filter(|entry| {
        let name = entry.file_name().to_string_lossy();
        let is_variables = name.ends_with(".tfvars") || name.ends_with(".tfvars.json");
        is_variables && !entry.file_type().is_dir() && (entry.depth() > 1 || !is_automatic(&name))
    });
    others.map(walkdir::DirEntry::into_path).collect()
}
