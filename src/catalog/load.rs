//! Reads the embedded data files into a catalog.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::arm_type::{Companion, Habits};
use super::condition::Condition;
use super::terraform_type::{Claim, Mapping};
use super::{ArmType, Catalog, TerraformType};

const TERRAFORM_TYPES: &str = include_str!("data/terraform_types.tsv");
const ARM_TYPES: &str = include_str!("data/arm_types.tsv");
const MAPPINGS: &[(&str, &str)] = &[
    ("companions", include_str!("data/companions.toml")),
    ("compute", include_str!("data/compute.toml")),
    ("dns", include_str!("data/dns.toml")),
    ("grants", include_str!("data/grants.toml")),
    ("exposing_children", include_str!("data/exposing_children.toml")),
    ("imports", include_str!("data/imports.toml")),
    ("iot", include_str!("data/iot.toml")),
    ("key_vault", include_str!("data/key_vault.toml")),
    ("kinds", include_str!("data/kinds.toml")),
    ("network", include_str!("data/network.toml")),
    ("network_edge", include_str!("data/network_edge.toml")),
    ("private_dns", include_str!("data/private_dns.toml")),
    ("thin_lists", include_str!("data/thin_lists.toml")),
    ("virtual_wan", include_str!("data/virtual_wan.toml")),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MappingFile {
    terraform: BTreeMap<String, Mapping>,
    arm: BTreeMap<String, Habits>,
    companion: Vec<Companion>,
    kinds: BTreeMap<String, Vec<Condition>>,
    claims: BTreeMap<String, Vec<Claim>>,
    imports: BTreeMap<String, String>,
    thin_lists: BTreeMap<String, Vec<String>>,
}

impl Catalog {
    pub(super) fn load() -> Result<Self> {
        let mut catalog = Self {
            terraform: rows(TERRAFORM_TYPES, TerraformType::from_row)?,
            arm: rows(ARM_TYPES, ArmType::from_row)?,
            by_arm_type: HashMap::new(),
            companions: Vec::new(),
            unknown_arm_keep: std::sync::OnceLock::new(),
        };
        let mut seen = BTreeSet::new();
        for (name, text) in MAPPINGS {
            let file: MappingFile = toml::from_str(text).context(*name)?;
            for key in file.terraform.keys().chain(file.arm.keys()) {
                ensure!(seen.insert(key.clone()), "{key} is in {name} and in another file");
            }
            catalog.add(file).context(*name)?;
        }
        for known in catalog.terraform.values() {
            catalog.by_arm_type.entry(known.arm_type.clone()).or_default().push(known.name);
        }
        Ok(catalog)
    }

    fn add(&mut self, file: MappingFile) -> Result<()> {
        for (name, mapping) in file.terraform {
            self.row(&name)?.mapping = mapping;
        }
        for (name, when) in file.kinds {
            self.row(&name)?.when = Some(when);
        }
        for (name, claims) in file.claims {
            self.row(&name)?.claims = claims;
        }
        for (name, form) in file.imports {
            self.row(&name)?.import_form = Some(form);
        }
        for (name, habits) in file.arm {
            self.arm_row(&name)?.habits = habits;
        }
        for (name, paths) in file.thin_lists {
            self.arm_row(&name)?.unlisted = paths;
        }
        self.companions.extend(file.companion);
        Ok(())
    }

    fn arm_row(&mut self, name: &str) -> Result<&mut ArmType> {
        self.arm.get_mut(name).with_context(|| format!("{name} has no row"))
    }

    fn row(&mut self, name: &str) -> Result<&mut TerraformType> {
        self.terraform.get_mut(name).with_context(|| format!("{name} has no row"))
    }
}

fn rows<T, C: FromIterator<(&'static str, T)>, const N: usize>(
    table: &'static str,
    parse: fn([&'static str; N]) -> Result<T>,
) -> Result<C> {
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    lines
        .map(|line| {
            let Ok(row) = <[&str; N]>::try_from(line.split('\t').collect::<Vec<_>>()) else {
                bail!("not {N} columns: {line}")
            };
            Ok((row[0], parse(row).context(line)?))
        })
        .collect()
}
