//! How one Terraform type lies on ARM.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use strum::EnumString;

use super::Catalog;
use super::attribute::{Attribute, Attributes};
use super::pattern::Pattern;
use crate::projection::Keep;
use crate::resource_id::ResourceId;

pub struct TerraformType {
    pub name: &'static str,
    pub class: Class,
    /// In lower case. For a facet, its host's.
    pub arm_type: String,
    pub pattern: Pattern,
    pub mapping: Mapping,
    pub(super) keep: Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    /// An ARM resource of its own.
    Plain,
    /// A setting of another resource, its host. The pattern is the host's, and the state's ID starts with it.
    Facet,
}

impl TerraformType {
    pub(super) fn from_row([name, class, pattern]: [&'static str; 3]) -> Result<Self> {
        let pattern = Pattern(pattern);
        let arm_type = pattern.example().map(|id| id.arm_type()).unwrap_or_default();
        Ok(Self { name, class: class.parse()?, arm_type, pattern, mapping: Mapping::default(), keep: Keep::default() })
    }

    /// The ARM resource that an instance with this `id` stands for.
    pub fn locate(&self, id: &str) -> Option<ResourceId> {
        match self.class {
            Class::Plain => ResourceId::parse(id),
            Class::Facet => ResourceId::parse(id)?.and_ancestors().find(|host| host.arm_type() == self.arm_type),
        }
    }

    /// Whether more than existence, tags and location is checked.
    pub fn is_compared(&self) -> bool {
        self.mapping.is_complete || !self.mapping.attributes.is_empty()
    }

    pub(super) fn inline_paths(&self, catalog: &Catalog) -> Vec<String> {
        let mut paths = Vec::new();
        for (block, inline) in &self.mapping.inline {
            paths.push(format!("{block}.name"));
            for (name, attribute) in inline.attributes(catalog) {
                paths.extend(attribute.state_paths(name).iter().map(|path| format!("{block}.{path}")));
            }
        }
        paths
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    pub attributes: Attributes,
    /// Tags and location are all there is to compare.
    #[serde(rename = "complete")]
    is_complete: bool,
    /// Blocks that declare children, by the block's name.
    pub inline: BTreeMap<String, Inline>,
    pub association: Option<Association>,
    /// Attributes that are read but not compared.
    also_keep: Vec<String>,
}

impl Mapping {
    pub(super) fn state_paths(&self) -> Vec<String> {
        let compared = self.attributes.iter().flat_map(|(name, attribute)| attribute.state_paths(name));
        compared.chain(self.also_keep.iter().cloned()).collect()
    }

    pub(super) fn azure_paths(&self) -> Vec<String> {
        self.attributes.values().flat_map(Attribute::azure_paths).collect()
    }
}

/// A block that declares the same child as a standalone resource does.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inline {
    pub collection: String,
    /// The standalone type, whose attributes the block shares.
    pub like: String,
    /// Those that only the block has. Their Azure paths must be ones that the child's own types keep.
    #[serde(default)]
    attributes: Attributes,
}

impl Inline {
    pub fn attributes<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = (&'a String, &'a Attribute)> {
        let shared = catalog.terraform(&self.like).into_iter().flat_map(|like| &like.mapping.attributes);
        shared.chain(&self.attributes)
    }
}

/// A facet that exists for as long as its host refers to something.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Association {
    /// The attribute that holds the reference.
    pub attribute: String,
    /// What is referred to, in words.
    pub noun: String,
}
