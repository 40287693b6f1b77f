//! One instance of a `resource` block, reduced as its state is.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::defaults::{forget, is_confirmed};
use super::evaluate::Arguments;
use super::value::Text;
use super::{Configuration, Declaration, Fate};
use crate::catalog::{Class, catalog};
use crate::model::address::Address;
use crate::model::body::BODY;
use crate::model::projection::{Projection, select, text_at};
use crate::model::resource_id::ResourceId;
use crate::model::secrets::{Secrets, UNKNOWN};
use crate::terraform::state::{Instance, azapi};

const AZAPI_OWN: [&str; 2] = ["tags", "location"];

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
    pub relocated: Box<[Relocation]>,
    /// The sizes that cannot shrink, and whose default the state does not confirm, by their dotted paths.
    pub guessed_sizes: Box<[(String, Json)]>,
}

/// A name, a group or a parent that the code has otherwise than the instance in the state.
pub struct Relocation {
    pub attribute: &'static str,
    pub held: String,
    pub written: String,
}

/// What rests on the defaults of the root's variables.
pub(super) struct Guesses {
    pub defaulted: Vec<Vec<String>>,
    pub exists_by_default: bool,
    /// The pipeline is known to pass values that azdrift cannot see.
    pub has_hidden_inputs: bool,
    /// A provider may give a name in another case than azdrift has it.
    pub may_respell: bool,
}

impl Declared {
    pub(super) fn of(
        terraform_type: &str,
        declaration: Arc<Declaration>,
        Arguments { values, mut unknown, new_ids }: Arguments,
        Guesses { mut defaulted, exists_by_default, has_hidden_inputs, may_respell }: Guesses,
        instance: Option<&Instance>,
    ) -> Self {
        let (mut values, mut relocated) = (Json::from(values), Box::<[Relocation]>::default());
        let mut guessed_sizes = Box::default();
        if let Some(instance) = instance {
            let places = instance.places();
            let minds_case = |name: &str| !may_respell && instance.minds_case(name);
            let (mut doubted, suppressed) = (Vec::new(), suppressed(instance, &values));
            if !defaulted.is_empty() || !suppressed.is_empty() {
                // Both sides are reduced, since the state keeps only digests of free text.
                let written = reduce(terraform_type, values.clone(), Some(instance)).value();
                let (state, moved) = (instance.attributes.value(), relocations(&places, &values, minds_case));
                let is_held = |path: &[String]| match path {
                    [name] if places.iter().any(|(own, _)| own == name) => moved.iter().all(|it| it.attribute != name),
                    _ => is_confirmed(&written, &state, path),
                };
                doubted.extend(defaulted.extract_if(.., |path| has_hidden_inputs || !is_held(path)));
                doubted.extend(suppressed.into_iter().filter(|path| !is_held(path)));
            }
            if instance.is_azapi() && values["type"] != instance.attributes.value()["type"] {
                // Another api-version may give the same body another shape.
                doubted.extend(values["type"].is_string().then(|| vec![BODY.to_owned()]));
            }
            guessed_sizes = doubted.iter().filter_map(|path| size(terraform_type, &values, path.join("."))).collect();
            for path in doubted {
                forget(&mut values, &path);
                unknown.entry(path).or_default();
            }
            relocated = [relocations(&places, &values, minds_case), redirections(instance, &places, &new_ids)]
                .into_iter()
                .flatten()
                .collect();
        }
        // An azapi body may hold the tags and the location.
        let lifted =
            unknown.iter().filter(|(path, _)| path.len() > 1 && path[0] == BODY && AZAPI_OWN.contains(&&*path[1]));
        let lifted: Vec<_> = lifted.map(|(path, is_secret)| (path[1..].to_vec(), *is_secret)).collect();
        unknown.extend(lifted);
        let mut values = reduce(terraform_type, values, instance);
        if !relocated.is_empty() {
            // An incremental scan notices that the code has changed by its values.
            let mut all = values.value();
            relocated.iter().for_each(|it| all[it.attribute] = it.written.as_str().into());
            values = Projection::of(&all);
        }
        let secrets = unknown.iter().filter(|(_, is_secret)| **is_secret).map(|(path, _)| path.clone()).collect();
        let unknown = unknown.into_keys().collect();
        Self { declaration, values, secrets, unknown, defaulted, exists_by_default, relocated, guessed_sizes }
    }
}

/// The written paths at which the provider may plan nothing for a difference from the state.
fn suppressed(instance: &Instance, values: &Json) -> Vec<Vec<String>> {
    let paths = instance.known_type().into_iter().flat_map(|known| &known.table().planning.suppressed);
    let counts = |path: &str| {
        let condition = &catalog().attribute(instance.terraform_type(), path).notes.counts_with;
        condition.as_ref().is_some_and(|(other, value)| text_at(values, other).as_ref() == Some(value))
    };
    let written = paths.filter(|path| select(values, path).is_some_and(|found| !found.is_empty()) && !counts(path));
    written.map(|path| path.split('.').map(str::to_owned).collect()).collect()
}

fn size(terraform_type: &str, values: &Json, path: String) -> Option<(String, Json)> {
    let written = select(values, &path)?.pop()?.clone();
    catalog().attribute(terraform_type, &path).notes.shrinking.map(|_| (path, written))
}

/// The replacing arguments that now point at a new resource. A namesake may be the old one, which has only left its
/// address.
fn redirections(
    instance: &Instance,
    places: &[(&'static str, String)],
    new_ids: &BTreeMap<Text, Text>,
) -> Vec<Relocation> {
    let each = new_ids.iter().filter_map(|(argument, name)| {
        let attribute = catalog().replacing(instance.terraform_type()).find(|own| *own == &**argument)?;
        let placed = places.iter().find(|(own, _)| *own == attribute).map(|(_, held)| held.clone());
        let held = placed.or_else(|| text_at(&instance.attributes.value(), attribute))?;
        let is_another = !ResourceId::parse(&held)?.name().eq_ignore_ascii_case(name);
        is_another.then(|| Relocation { attribute, held, written: UNKNOWN.to_owned() })
    });
    each.collect()
}

/// The provider may take a URL or a name for an ID.
fn relocations(places: &[(&'static str, String)], values: &Json, minds_case: impl Fn(&str) -> bool) -> Vec<Relocation> {
    let each = places.iter().filter_map(|(attribute, held)| {
        let written = values[attribute].as_str().filter(|written| !written.is_empty() && written != held)?;
        let differs = match ResourceId::parse(held) {
            Some(held) => ResourceId::parse(&written.replace("//", "/"))? != held,
            None => minds_case(attribute) || written.to_lowercase() != held.to_lowercase(),
        };
        differs.then(|| Relocation { attribute, held: held.clone(), written: written.to_owned() })
    });
    each.collect()
}

impl Configuration {
    /// Whether the code renames or drops the instance whatever the defaults of the root's variables are.
    pub(super) fn is_sure_to_lose(&self, address: &Address) -> bool {
        match self.fate(address) {
            Fate::Kept(_, declared) => declared.is_some_and(|declared| !declared.relocated.is_empty()),
            fate => matches!(fate, Fate::Destroyed),
        }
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

fn reduce(terraform_type: &str, mut values: Json, instance: Option<&Instance>) -> Projection {
    if terraform_type.starts_with("azapi_") {
        let Some((id, instance)) = instance.and_then(|it| Some((it.id.as_ref()?, it))) else {
            let kept = AZAPI_OWN.into_iter().filter_map(|name| Some((name, values.get(name)?.clone())));
            return Projection::of(&kept.collect());
        };
        values[BODY] = json!({"value": values[BODY].take()});
        let mut kept = azapi::reduce(id, terraform_type, &values, &instance.secrets).value();
        let names = [BODY, "tags", "location", "ignore_casing", azapi::IGNORED, "sensitive_body_version"];
        return Projection::of(
            &names.into_iter().filter_map(|name| Some((name, kept.get_mut(name)?.take()))).collect(),
        );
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
