//! The functions that locate a unit's state and module. Any other gives unknown.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use hcl::expr::FuncCall;
use serde_json::Value;

use super::evaluate::{Evaluator, Scope};
use super::value::Partial;
use crate::model::secrets::looks_secret;
use crate::terraform::repository::files::{self, UNIT};

impl Evaluator<'_> {
    pub fn call(&self, scope: &Scope, call: &FuncCall) -> Option<Partial> {
        if call.expand_final || call.name.is_namespaced() {
            return None;
        }
        let arguments: Vec<Partial> = call.args.iter().map(|argument| self.value(scope, argument)).collect();
        let name = call.name.name.as_str();
        match (name, &arguments[..]) {
            ("merge", all) => merge(all),
            // What is unknown may well be no error, so nothing after it is tried.
            ("try", [first, ..]) => Some(first.clone()),
            ("lookup", [map @ Partial::Object(_), key, default @ ..]) => {
                map.get(&key.text()?).or(default.first().cloned())
            }
            ("read_terragrunt_config", [path, default @ ..]) => {
                let file = scope.directory.join(path.text()?);
                if file.exists() { self.config(&file.canonicalize().ok()?) } else { default.first().cloned() }
            }
            ("element", [Partial::Known(Value::Array(items)), index]) => {
                items.get(index.text()?.parse::<usize>().ok()?.checked_rem(items.len())?).cloned().map(Partial::from)
            }
            ("join", [separator, Partial::Known(Value::Array(items))]) => {
                let (separator, items) =
                    (separator.text()?, items.iter().map(|item| Partial::from(item.clone()).text()));
                self.afford(scope, separator.len().saturating_mul(items.len())).then_some(())?;
                Some(items.collect::<Option<Vec<_>>>()?.join(&separator).into())
            }
            _ => {
                let texts: Vec<String> = arguments.iter().map(Partial::text).collect::<Option<_>>()?;
                let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
                self.of_place(scope, name, &texts).map(Partial::from).or_else(|| self.of_text(scope, name, &texts))
            }
        }
    }

    fn config(&self, file: &Path) -> Option<Partial> {
        if let Some(config) = self.configs.borrow().get(file) {
            return Some(config.clone());
        }
        self.configs.borrow_mut().insert(file.to_owned(), Partial::Unknown);
        let scope = self.open(file)?;
        let own = if scope.includes.is_empty() { &["locals", "inputs", "remote_state"][..] } else { &["locals"] };
        let config = Partial::Object(own.iter().map(|name| ((*name).to_owned(), self.exposed(&scope, name))).collect());
        self.configs.borrow_mut().insert(file.to_owned(), config.clone());
        Some(config)
    }

    fn of_place(&self, scope: &Scope, name: &str, arguments: &[&str]) -> Option<String> {
        let (here, text) = (scope.directory.as_path(), |path: &Path| path.to_str().map(String::from));
        let parent = || match (&scope.includes[..], arguments) {
            ([], _) => scope.file.parent(),
            ([only], _) => only.scope.as_ref()?.file.parent(),
            (all, [label]) => all.iter().find(|it| it.label == *label)?.scope.as_ref()?.file.parent(),
            _ => None,
        };
        match (name, arguments) {
            ("get_terragrunt_dir", []) => text(here),
            ("get_original_terragrunt_dir", []) => text(self.unit),
            ("get_parent_terragrunt_dir", _) => text(parent()?),
            ("path_relative_to_include", _) => Some(relative(parent()?, here)),
            ("path_relative_from_include", _) => Some(relative(here, parent()?)),
            ("get_repo_root", []) => text(self.boundary),
            ("get_path_from_repo_root", []) => Some(relative(self.boundary, here)),
            ("get_path_to_repo_root", []) => Some(relative(here, self.boundary)),
            ("find_in_parent_folders", _) => {
                let above = here.ancestors().skip(1).take_while(|above| above.starts_with(self.boundary));
                let found = above.map(|above| above.join(arguments.first().unwrap_or(&UNIT))).find(|it| it.exists());
                found.as_deref().and_then(text).or(arguments.get(1).map(|fallback| (*fallback).to_owned()))
            }
            // A setting can end up in a message. The backend takes its secrets from the variables by itself.
            ("get_env", [variable, default @ ..]) if !is_secret(variable) => {
                let env = self.env.borrow();
                env.as_ref()?.get(variable).or(default.first().copied()).map(String::from)
            }
            _ => None,
        }
    }

    fn of_text(&self, scope: &Scope, name: &str, arguments: &[&str]) -> Option<Partial> {
        let text = match (name, arguments) {
            ("lower", [text]) => text.to_lowercase(),
            ("upper", [text]) => text.to_uppercase(),
            ("tostring", [text]) => (*text).to_owned(),
            ("trimspace", [text]) => text.trim().to_owned(),
            ("trimprefix", [text, prefix]) => text.strip_prefix(prefix).unwrap_or(text).to_owned(),
            ("trimsuffix", [text, suffix]) => text.strip_suffix(suffix).unwrap_or(text).to_owned(),
            ("basename", [path]) => Path::new(path).file_name()?.to_str()?.to_owned(),
            ("dirname", [path]) => Some(Path::new(path).parent()?.to_str()?).filter(|it| !it.is_empty())?.to_owned(),
            ("coalesce", all) => (*all.iter().find(|text| !text.is_empty())?).to_owned(),
            // Between slashes it is a regular expression.
            ("replace", [text, old, new]) if !(old.len() > 1 && old.starts_with('/') && old.ends_with('/')) => {
                self.afford(scope, text.len().saturating_mul(new.len())).then(|| text.replace(old, new))?
            }
            ("split", [separator, text]) if !separator.is_empty() => {
                self.afford(scope, text.len().saturating_mul(size_of::<Value>())).then_some(())?;
                return Some(Value::from_iter(text.split(separator)).into());
            }
            ("format", [form, values @ ..]) => {
                let pieces: Vec<&str> = form.split("%s").collect();
                (pieces.len() == values.len() + 1 && !pieces.concat().contains('%')).then_some(())?;
                pieces.iter().zip(values.iter().chain(&[""])).flat_map(|(piece, value)| [*piece, *value]).collect()
            }
            _ => return None,
        };
        Some(text.into())
    }
}

fn is_secret(variable: &str) -> bool {
    let name = variable.to_uppercase();
    looks_secret(&[variable])
        || ["TOKEN", "CONN_STR", "_URL", "_PAT_", "_PEM"].iter().any(|it| format!("{name}_").contains(it))
}

fn merge(objects: &[Partial]) -> Option<Partial> {
    let mut merged = BTreeMap::new();
    for object in objects {
        match object {
            Partial::Object(entries) => merged.extend(entries.clone()),
            Partial::Known(Value::Null) => {}
            _ => return None,
        }
    }
    Some(Partial::Object(merged))
}

fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    files::name_from(Path::new(""), &up.chain(to.components().skip(shared)).collect::<PathBuf>())
}
