//! What sets a root module's variables.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex_lite::Regex;
use serde_json::Value as Json;
use walkdir::WalkDir;
use wildmatch::WildMatch;

use super::evaluate::is_hidden;
use super::files::{Files, name_from, stem};
use super::module::ModuleCode;
use super::syntax::{self, Attribute, Block, Expr};
use super::value::{Fields, Text, Value};
use super::{FoundFiles, Root};
use crate::model::report::Gap;
use crate::model::secrets::names_a_secret;

/// How far below a root its `.tfvars` files are looked for, as in `environments/prod/eu/main.tfvars`.
const FOLDER_DEPTH: usize = 4;
/// SOPS adds this key to a JSON file. It keeps the whole of any other file under `data`.
const SOPS: &str = "sops";

/// A variable that is not here has its default.
#[derive(Default)]
pub struct RootVariables {
    pub settings: HashMap<Text, Attribute>,
    /// The settings that a pipeline may well override. They count as defaults do.
    pub doubted: HashSet<Text>,
    /// The files that may set them.
    pub files: Vec<PathBuf>,
    /// Two files that may be passed and set one variable, so that each is likely for an environment of its own.
    pub rivals: Option<[Arc<str>; 2]>,
}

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
        let files = Files::of(root);
        let mut automatic = files.list(&root.directory).unwrap_or_default();
        automatic.retain(|name| is_automatic(name));
        automatic.sort_by_key(|name| name.contains(".auto."));
        let automatic = automatic.into_iter().map(|name| (root.directory.join(name), true));
        let passed: Vec<_> = match &root.inputs.files {
            Some(given) => given.iter().map(|path| (root.directory.join(path), true)).collect(),
            None => {
                let FoundFiles { own, of_others } = &root.inputs.found;
                let mut others = beside(&files, &root.directory);
                others.retain(|name| is_var_file(name) && !own.contains(name) && !of_others.contains(name));
                let all = others.iter().map(|name| (name, false)).chain(own.iter().map(|name| (name, true)));
                all.map(|(name, is_certain)| (root.directory.join(name), is_certain)).collect()
            }
        };
        for (path, is_certain) in automatic.chain(passed) {
            gaps.extend(variables.load(module, &files, &path, is_certain).err());
            variables.files.push(path);
        }
        let globs: Vec<_> = root.inputs.unknown.iter().map(|glob| WildMatch::new(glob)).collect();
        variables.forget(module, |name| globs.iter().any(|glob| glob.matches(name)));
        variables
    }

    /// A file that is not certainly passed only makes its variables unknown. So does one that is encrypted, since the
    /// pipeline opens it first. Only what would stop Terraform too is an error.
    fn load(&mut self, module: &ModuleCode, files: &Files, path: &Path, is_certain: bool) -> Result<(), Gap> {
        let body = match files.variables(path) {
            Ok(body) if body.attribute(SOPS).is_none() || module.variables.contains_key(SOPS) => body,
            Ok(body) => {
                self.forget(module, |name| body.attribute(name).is_some() || body.attribute("data").is_some());
                return Ok(());
            }
            Err(gap) => {
                let is_sealed = is_sealed(files, path);
                let words = words_in(files, path).filter(|_| !is_certain);
                self.forget(module, |name| words.as_ref().is_none_or(|words| words.contains(name)));
                return if is_certain && !is_sealed { Err(gap) } else { Ok(()) };
            }
        };
        for mut attribute in body.attributes {
            if is_certain {
                without_stand_ins(&mut attribute.value);
            } else {
                attribute.value = Expr::Value(Value::Unknown);
                let earlier =
                    self.settings.get(&attribute.name).filter(|it| matches!(it.value, Expr::Value(Value::Unknown)));
                let rival = earlier.map(|it| &it.source.file).filter(|file| file.contains(".tfvars"));
                self.rivals = self.rivals.take().or(rival.map(|file| [file.clone(), attribute.source.file.clone()]));
            }
            self.settings.insert(attribute.name.clone(), attribute);
        }
        Ok(())
    }

    /// A required variable that nothing here sets proves that the pipeline passes values which azdrift cannot see.
    pub fn are_incomplete(&self, module: &ModuleCode) -> bool {
        self.unset(module).next().is_some()
    }

    /// A secret is taken to come from a `TF_VAR_`, which overrides no file. Anything else may come from another file.
    pub fn may_lack_a_file(&self, module: &ModuleCode) -> bool {
        self.unset(module).any(|(name, variable)| !is_hidden(variable) && !names_a_secret(name))
    }

    fn unset<'m>(&self, module: &'m ModuleCode) -> impl Iterator<Item = (&'m Text, &'m Block)> {
        module
            .variables
            .iter()
            .filter(|(name, it)| it.body.attribute("default").is_none() && !self.settings.contains_key(*name))
    }

    pub fn is_any_unknown(&self) -> bool {
        self.settings.values().any(|setting| matches!(setting.value, Expr::Value(Value::Unknown)))
    }

    fn forget(&mut self, module: &ModuleCode, is_unknown: impl Fn(&str) -> bool) {
        for (name, variable) in module.variables.iter().filter(|(name, _)| is_unknown(name)) {
            self.set(name, variable, Expr::Value(Value::Unknown));
        }
    }

    fn set(&mut self, name: &Text, variable: &Block, value: Expr) {
        self.settings.insert(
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

/// The names that a file which does not parse may set. `None` if its text cannot be had.
pub fn words_in(files: &Files, path: &Path) -> Option<HashSet<String>> {
    let text = files.text(path).ok().filter(|_| !is_sealed(files, path))?;
    Some(text.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).map(str::to_owned).collect())
}

pub fn is_automatic(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// Whether only `-var-file` can bring the file in. `name` is its path from the root.
pub fn is_var_file(name: &str) -> bool {
    name.strip_suffix(".json").unwrap_or(name).ends_with(".tfvars") && (name.contains('/') || !is_automatic(name))
}

/// The paths of a directory's files, and of those in the folders below it. A folder with code of its own keeps its
/// files.
pub fn beside(files: &Files, directory: &Path) -> Vec<String> {
    let has_code = |folder: &Path| {
        let is_code = |name: &String| stem(name).is_some() || name == "terragrunt.hcl";
        folder.ends_with("node_modules") || files.list(folder).is_ok_and(|names| names.iter().any(is_code))
    };
    let entries = WalkDir::new(directory).min_depth(1).max_depth(FOLDER_DEPTH).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        !(entry.file_name().as_encoded_bytes().starts_with(b".")
            || entry.file_type().is_dir() && has_code(entry.path()))
    });
    entries.flatten().filter(|it| !it.file_type().is_dir()).map(|it| name_from(directory, it.path())).collect()
}

/// Whether git-crypt, SOPS, Ansible Vault, age or Git LFS holds the file's real text.
fn is_sealed(files: &Files, path: &Path) -> bool {
    const STARTS: [&[u8]; 6] =
        [b"\0GITCRYPT", b"$ANSIBLE_VAULT", b"age-encryption", b"-----BEGIN ", b"version https://git-lfs", b"U2FsdGVk"];
    let mut start = Vec::new();
    let real = path.canonicalize().ok().filter(|real| files.allows(real) && real.is_file());
    real.and_then(|real| File::open(real).ok()?.take(64).read_to_end(&mut start).ok());
    STARTS.iter().any(|mark| start.starts_with(mark))
        || files.text(path).is_ok_and(|text| text.contains("ENC[AES256_GCM,"))
}

/// Whether a pipeline puts something else in the text's place before Terraform reads it.
pub fn is_stand_in(text: &str) -> bool {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"#\{[\w. -]+\}|\{\{[\w. -]+\}\}|\$\([\w.-]+\)|__[A-Za-z][\w.-]*__|^ENC\[")
            .expect("the expression is valid")
    });
    text.contains(['{', '$', '_', '[']) && TOKEN.is_match(text)
}

fn without_stand_ins(value: &mut Expr) {
    match value {
        Expr::List(items) => items.iter_mut().for_each(without_stand_ins),
        Expr::Object(fields) => fields.iter_mut().for_each(|(_, field)| without_stand_ins(field)),
        Expr::Value(whole) if holds_a_stand_in(whole) => *whole = Value::Unknown,
        _ => {}
    }
}

fn holds_a_stand_in(value: &Value) -> bool {
    let mut members = value.items().into_iter().flatten().chain(value.fields().into_iter().flat_map(Fields::values));
    matches!(value, Value::Text(text) if is_stand_in(text)) || members.any(holds_a_stand_in)
}
