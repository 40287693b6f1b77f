//! What azdrift knows about each type, as data. `data/README.md` describes the files.

mod arm_type;
mod attribute;
mod pattern;
mod terraform_type;

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

pub use arm_type::{ArmType, Listing};
pub use attribute::{Attribute, Attributes, Meaning, Trip};
pub use terraform_type::{Association, Class, Inline, TerraformType};

use crate::projection::Keep;
use crate::resource_id::ResourceId;
use arm_type::{Companion, Habits};
use terraform_type::Mapping;

const TERRAFORM_TYPES: &str = include_str!("data/terraform_types.tsv");
const ARM_TYPES: &str = include_str!("data/arm_types.tsv");
const MAPPINGS: &[(&str, &str)] = &[
    ("companions", include_str!("data/companions.toml")),
    ("network", include_str!("data/network.toml")),
    ("private_dns", include_str!("data/private_dns.toml")),
    ("virtual_wan", include_str!("data/virtual_wan.toml")),
];

static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| Catalog::load().expect("the embedded catalog is valid, as its tests show"));

pub fn catalog() -> &'static Catalog {
    &CATALOG
}

pub struct Catalog {
    terraform: BTreeMap<&'static str, TerraformType>,
    arm: HashMap<&'static str, ArmType>,
    companions: Vec<Companion>,
    /// What is kept of a type that has no row.
    common_state_keep: Keep,
    common_arm_keep: Keep,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MappingFile {
    #[serde(default)]
    terraform: BTreeMap<String, Mapping>,
    #[serde(default)]
    arm: BTreeMap<String, Habits>,
    #[serde(default)]
    companion: Vec<Companion>,
}

impl Catalog {
    pub fn terraform(&self, name: &str) -> Option<&TerraformType> {
        self.terraform.get(name)
    }

    pub fn arm(&self, arm_type: &str) -> Option<&ArmType> {
        self.arm.get(arm_type)
    }

    pub fn arm_of(&self, id: &ResourceId) -> Option<&ArmType> {
        self.arm(&id.arm_type())
    }

    /// A child type that `collection` lists together with its kin, if it is such a collection.
    pub fn listed_in(&self, parent_type: &str, collection: &str) -> Option<&'static str> {
        let members = self.arm.iter().filter(|(name, arm)| {
            arm.habits.listed_in.as_deref() == Some(collection)
                && name.rsplit_once('/').is_some_and(|(parent, _)| parent == parent_type)
        });
        members.map(|(name, _)| *name).min()
    }

    pub fn state_keep(&self, terraform_type: &str) -> &Keep {
        self.terraform(terraform_type).map_or(&self.common_state_keep, |known| &known.keep)
    }

    pub fn arm_keep(&self, arm_type: &str) -> &Keep {
        self.arm(arm_type).map_or(&self.common_arm_keep, |known| &known.keep)
    }

    /// The Terraform types that stand for this ARM type or for a facet of it.
    pub fn types_on(&self, arm_type: &str) -> impl Iterator<Item = &TerraformType> + use<'_> {
        self.arm(arm_type).into_iter().flat_map(|arm| &arm.terraform_types).map(|name| &self.terraform[name])
    }

    /// The Terraform type that would manage this resource.
    pub fn type_for(&self, id: &ResourceId) -> Option<&TerraformType> {
        self.types_on(&id.arm_type()).find(|candidate| candidate.class == Class::Plain)
    }

    pub fn belongs_to_target(&self, id: &ResourceId) -> bool {
        self.arm_of(id).and_then(|arm| arm.habits.pointer.as_ref()).is_some_and(|pointer| pointer.belongs_to_target)
    }

    /// Whether Azure makes this resource by itself, so that no state is expected to have it.
    pub fn is_companion(&self, id: &ResourceId, body: &Value) -> bool {
        let arm_type = id.arm_type();
        self.companions.iter().any(|companion| companion.matches(id, &arm_type, body))
    }

    fn load() -> Result<Self> {
        let mut catalog = Self {
            terraform: rows(TERRAFORM_TYPES, TerraformType::from_row)?,
            arm: rows(ARM_TYPES, ArmType::from_row)?,
            companions: Vec::new(),
            common_state_keep: Keep::default(),
            common_arm_keep: Keep::default(),
        };
        for (name, text) in MAPPINGS {
            toml::from_str(text).map_err(Into::into).and_then(|file| catalog.add(file)).context(*name)?;
        }
        catalog.link();
        Ok(catalog)
    }

    fn add(&mut self, file: MappingFile) -> Result<()> {
        for (name, mapping) in file.terraform {
            self.terraform.get_mut(name.as_str()).with_context(|| format!("{name} has no row"))?.mapping = mapping;
        }
        for (name, habits) in file.arm {
            self.arm.get_mut(name.as_str()).with_context(|| format!("{name} has no row"))?.habits = habits;
        }
        self.companions.extend(file.companion);
        Ok(())
    }

    /// Works out what must be kept of each type's state and body.
    fn link(&mut self) {
        for path in ["location", "tags"] {
            self.common_state_keep.add(path);
            self.common_arm_keep.add(path);
        }
        self.common_arm_keep.add("managedBy");
        for (name, arm) in &mut self.arm {
            arm.keep = self.common_arm_keep.clone();
            let companions = self.companions.iter().filter(|companion| companion.applies_to(name));
            arm.habits.paths().chain(companions.flat_map(Companion::paths)).for_each(|path| arm.keep.add(path));
        }
        let inline_paths: Vec<Vec<String>> = self.terraform.values().map(|known| known.inline_paths(self)).collect();
        for (known, inline_paths) in self.terraform.values_mut().zip(inline_paths) {
            known.keep = self.common_state_keep.clone();
            known.mapping.state_paths().iter().chain(&inline_paths).for_each(|path| known.keep.add(path));
            if let Some(arm) = self.arm.get_mut(known.arm_type.as_str()) {
                arm.terraform_types.push(known.name);
                known.mapping.azure_paths().iter().for_each(|path| arm.keep.add(path));
            }
        }
    }
}

fn rows<T, C: FromIterator<(&'static str, T)>>(
    table: &'static str,
    parse: fn([&'static str; 3]) -> Result<T>,
) -> Result<C> {
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    lines
        .map(|line| {
            let Ok(row) = <[&str; 3]>::try_from(line.split('\t').collect::<Vec<_>>()) else {
                bail!("not three columns: {line}")
            };
            Ok((row[0], parse(row).context(line)?))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_in_the_data_has_a_row() {
        let catalog = Catalog::load().unwrap();
        for known in catalog.terraform.values() {
            if known.is_compared() {
                assert!(catalog.arm(&known.arm_type).is_some(), "{} has no ARM row", known.name);
            }
            let children = known.mapping.inline.values().map(|inline| &inline.like);
            let facets = known.mapping.attributes.values().filter_map(|attribute| attribute.yields_to.as_ref());
            for name in children.chain(facets) {
                assert!(catalog.terraform(name).is_some(), "{} names {name}", known.name);
            }
        }
    }
}
