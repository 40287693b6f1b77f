//! Blocks in which a parent declares children that a standalone resource can have too.

use serde::Deserialize;

use super::terraform_type::Mapping;
use super::{Association, Catalog, catalog};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inline {
    pub block: String,
    /// The standalone type, whose attributes the block shares.
    pub like: String,
    pub noun: String,
    /// The steps from the parent's ID to the standalone resource's. Only the first must have a value.
    pub keys: Vec<IdStep>,
    /// Each block is a member of a list in the parent's body, and no ARM resource.
    #[serde(default)]
    is_member: bool,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdStep {
    pub attribute: String,
    pub collection: String,
}

/// A block's `attribute`, which an association of the type `owner` sets too.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    pub attribute: String,
    pub owner: String,
}

impl Inline {
    pub fn collection(&self) -> &str {
        &self.keys[0].collection
    }

    /// The attribute that names a child.
    pub fn key(&self) -> &str {
        &self.keys[0].attribute
    }

    pub fn attachment_of(&self, terraform_type: &str) -> Option<&Attachment> {
        self.attachments.iter().find(|it| it.owner == terraform_type)
    }
}

impl Attachment {
    pub fn association(&self) -> Option<&'static Association> {
        catalog().terraform(&self.owner)?.mapping.association.as_ref()
    }
}

impl Mapping {
    /// The inline block, if its children are ARM resources. A scan compares only those.
    pub fn children(&self) -> Option<&Inline> {
        self.inline.as_ref().filter(|inline| !inline.is_member)
    }

    pub fn children_in(&self, block: &str) -> Option<&Inline> {
        self.children().filter(|inline| inline.block == block)
    }
}

impl Catalog {
    pub fn inline(&self, terraform_type: &str) -> Option<&Inline> {
        self.terraform(terraform_type)?.mapping.inline.as_ref()
    }
}
