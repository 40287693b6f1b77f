//! A resource's writable properties, in a form that may be stored and that two reads can be compared by.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::body::{BODY, is_redacted, may_show};
use super::change::Change;
use super::digest::Seal;
use super::projection::{is_empty, text};
use super::resource_id::ResourceId;
use super::secrets::{HIDDEN, Secrets};

/// The scalars at one path, in all members of the lists on the way. They are sorted, and a hidden one is a seal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Values(Vec<Value>);

/// Without what Azure spells as it likes.
fn meaning(value: &Value) -> String {
    text(value).to_lowercase().replace(' ', "")
}

impl Values {
    pub fn differs_from(&self, other: &Self) -> bool {
        self != other && !self.0.iter().map(meaning).eq(other.0.iter().map(meaning))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Azure fills in such values where it had none.
    pub fn is_off(&self) -> bool {
        self.0.iter().all(|value| ["false", "0", "none", "disabled", "default"].contains(&meaning(value).as_str()))
    }

    fn shown(&self) -> Value {
        let mut all: Vec<_> = self.0.iter().map(|it| if it.is_object() { HIDDEN.into() } else { it.clone() }).collect();
        if all.len() > 1 { all.into() } else { all.pop().unwrap_or_default() }
    }

    pub fn change_to(&self, now: &Self, path: &str) -> Change {
        // What stands where a secret stood is likely one too.
        let is_hidden = self.0.iter().any(Value::is_object) && !now.is_empty();
        let seal = (is_hidden || now.0.iter().any(Value::is_object)).then(|| Seal::of(&json!(now).to_string()));
        Change { seal, ..Change::new(path, self.shown(), if is_hidden { HIDDEN.into() } else { now.shown() }) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// By dotted path.
    at: BTreeMap<String, Values>,
    /// How they were read. Settings that were read in another way cannot be compared with these.
    by: String,
}

impl Settings {
    /// `skips` is asked of each path in lower case, outermost first. With `hides_all`, only switches are kept as they are.
    pub fn of(body: &Value, api_version: &str, hides_all: bool, skips: &dyn Fn(&str) -> bool) -> Self {
        let mut at: BTreeMap<String, Values> = BTreeMap::new();
        walk(body, &mut vec![BODY], skips, &mut |names, scalar| {
            let is_shown = scalar.is_boolean() || !hides_all && may_show(names, scalar, &Secrets::default());
            let path = names[1..].join(".");
            let seal = || json!({"seal": Seal::of(&format!("{}\0{}", path.to_lowercase(), meaning(scalar)))});
            let kept = if is_shown { scalar.clone() } else { seal() };
            at.entry(path).or_default().0.push(kept);
        });
        at.values_mut().filter(|values| values.0.len() > 1).for_each(|values| values.0.sort_by_cached_key(meaning));
        let by = format!("{api_version} {}{}", env!("CARGO_PKG_VERSION"), if hides_all { " hidden" } else { "" });
        Self { at, by }
    }

    pub fn get(&self, path: &str) -> Values {
        let in_any_case = || self.at.iter().find(|(own, _)| own.eq_ignore_ascii_case(path)).map(|(_, values)| values);
        self.at.get(path).or_else(in_any_case).cloned().unwrap_or_default()
    }

    /// The paths at which `now` differs, each with the values that these have.
    pub fn moved(&self, now: &Self) -> Vec<(String, Values)> {
        if self == now || self.by != now.by {
            return Vec::new();
        }
        let paths: HashMap<_, _> = now.at.keys().chain(self.at.keys()).map(|it| (it.to_lowercase(), it)).collect();
        let before = paths.into_values().map(|path| (path.clone(), self.get(path)));
        before.filter(|(path, values)| values.differs_from(&now.get(path))).collect()
    }
}

fn walk<'v>(
    value: &'v Value,
    names: &mut Vec<&'v str>,
    skips: &dyn Fn(&str) -> bool,
    found: &mut dyn FnMut(&[&str], &Value),
) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| walk(item, names, skips, found)),
        Value::Object(fields) => {
            for (name, field) in fields {
                // An identity is assigned by its key, and Azure fills in what is under that.
                if name.starts_with('/') && ResourceId::parse(name).is_some() {
                    found(names, &name.as_str().into());
                    continue;
                }
                names.push(name);
                if !skips(&names[1..].join(".").to_lowercase()) {
                    walk(field, names, skips, found);
                }
                names.pop();
            }
        }
        scalar if is_empty(scalar) || is_redacted(scalar) => {}
        scalar => found(names, scalar),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(body: Value) -> Settings {
        Settings::of(&body, "2024-01-01", false, &|path| path == "status")
    }

    fn moved(before: Value, after: Value) -> Vec<String> {
        settings(before).moved(&settings(after)).into_iter().map(|(path, _)| path).collect()
    }

    #[test]
    fn order_spelling_and_emptiness_are_no_difference() {
        let before = json!({"rules": [{"at": "West Europe"}, {"at": "b"}], "Size": 1, "none": [], "status": "up"});
        let after = json!({"rules": [{"at": "B"}, {"at": "westeurope"}], "size": "1", "blank": "", "status": "down"});
        assert_eq!(moved(before.clone(), after), [""; 0]);
        assert_eq!(moved(before, json!({"rules": [{"at": "b"}], "size": 1})), ["rules.at"]);
    }

    #[test]
    fn a_secret_is_compared_and_not_kept() {
        let [one, other] = ["plum", "pear"].map(|word| json!({"adminPassword": word, "env": [{"value": word}]}));
        assert!(!json!(settings(one.clone())).to_string().contains("plum"));
        assert!(moved(one.clone(), one.clone()).is_empty() && !moved(one, other).is_empty());
    }

    #[test]
    fn another_api_version_shows_no_difference() {
        let newer = Settings::of(&json!({"size": 2}), "2025-01-01", false, &|_| false);
        assert_eq!(settings(json!({"size": 1})).moved(&newer), []);
    }
}
