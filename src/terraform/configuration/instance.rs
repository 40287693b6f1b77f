//! One instance of a `resource` block, reduced as its state is.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::Declaration;
use super::defaults::{forget, is_confirmed};
use super::evaluate::Arguments;
use crate::catalog::{Class, catalog};
use crate::model::projection::Projection;
use crate::model::secrets::Secrets;
use crate::terraform::state::{Instance, azapi};

/// One instance of a block.
pub struct Declared {
    pub declaration: Arc<Declaration>,
    /// The values have a state's shape (a block is a list of objects), and are reduced as a state's are. They lack what
    /// is not written, null, unknown or sensitive. A list is whole or absent; a map may lack the keys that `unknown`
    /// names.
    pub values: Projection,
    /// The paths, by names alone, of what is written and is unknown or sensitive.
    pub unknown: Vec<Vec<String>>,
    /// The unknown paths that something sensitive goes into. A state lacks these marks after an import.
    pub secrets: Secrets,
    /// The paths, as in `unknown`, whose known value rests on the default of a root variable. A pipeline may override
    /// a default, so a value that the instance in the state does not confirm is in `unknown` instead.
    pub defaulted: Vec<Vec<String>>,
    /// The instance's `count` or `for_each`, or that of a module around it, rests on such a default.
    pub exists_by_default: bool,
}

/// What rests on the defaults of the root's variables.
pub(super) struct Guesses {
    pub defaulted: Vec<Vec<String>>,
    pub exists_by_default: bool,
    /// The pipeline is known to pass values that azdrift cannot see.
    pub has_hidden_inputs: bool,
}

impl Declared {
    pub(super) fn of(
        terraform_type: &str,
        declaration: Arc<Declaration>,
        Arguments { values, mut unknown }: Arguments,
        Guesses { mut defaulted, exists_by_default, has_hidden_inputs }: Guesses,
        instance: Option<&Instance>,
    ) -> Self {
        let mut values = Json::from(values);
        if let Some(instance) = instance.filter(|_| !defaulted.is_empty()) {
            // Both sides are reduced, since the state keeps only digests of free text.
            let (written, state) = (reduce(terraform_type, values.clone()).value(), instance.attributes.value());
            let is_doubtful = |path: &mut Vec<_>| has_hidden_inputs || !is_confirmed(&written, &state, path);
            for path in defaulted.extract_if(.., is_doubtful) {
                forget(&mut values, &path);
                unknown.insert(path, false);
            }
        }
        let values = reduce(terraform_type, values);
        let secrets = unknown.iter().filter(|(_, is_secret)| **is_secret).map(|(path, _)| path.clone()).collect();
        let unknown = unknown.into_keys().collect();
        Self { declaration, values, secrets, unknown, defaulted, exists_by_default }
    }
}

/// A type that is not plain makes up its ID, and `Instance::id` is then its host's.
pub(super) fn is_own_id(instance: &Instance) -> bool {
    instance.terraform_type() == azapi::RESOURCE || instance.known_type().is_some_and(|it| it.class == Class::Plain)
}

pub(super) fn is_renamed(instance: &Instance, declaration: &Declaration, arguments: &Arguments) -> bool {
    let written = |name| arguments.values.get(name)?.as_str().filter(|_| !declaration.ignores.touches(name));
    let (name, group) = (written("name"), written("resource_group_name"));
    let Some(id) = instance.id.as_ref().filter(|_| is_own_id(instance)) else { return false };
    let differs = |written: &str, held: &str| written.to_lowercase() != held.to_lowercase();
    // Some types make their ID of something other than their name.
    let is_in_state = |name: &str| instance.attributes.value()["name"] == name;
    name.is_some_and(|name| differs(name, id.name()) && !is_in_state(name))
        || group.zip(id.group()).is_some_and(|(written, held)| differs(written, held.name()))
}

fn reduce(terraform_type: &str, values: Json) -> Projection {
    if terraform_type.starts_with("azapi_") {
        let kept = ["tags", "location"].into_iter().filter_map(|name| Some((name, values.get(name)?.clone())));
        return Projection::of(&kept.collect());
    }
    let policies = values.get("access_policy").filter(|_| terraform_type == "azurerm_key_vault").cloned();
    let kept = catalog().state_keep(terraform_type).project(values);
    let Some(Json::Array(policies)) = policies else { return kept };
    let mut kept = kept.value();
    if kept["access_policy"].as_array().is_none_or(|all| all.len() != policies.len()) {
        kept["access_policy"] = vec![json!({}); policies.len()].into();
    }
    for (at, policy) in policies.iter().enumerate() {
        let ids = ["object_id", "application_id"]
            .into_iter()
            .filter_map(|name| Some((name.into(), policy.get(name)?.clone())));
        if let Some(into) = kept["access_policy"][at].as_object_mut() {
            into.extend(ids);
        }
    }
    Projection::of(&kept)
}
