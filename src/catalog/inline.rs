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
    /// The collections from the parent's ID to the child's, each with the attribute that has the name. Only the first
    /// attribute must have a value.
    pub keys: Vec<(String, String)>,
    /// Each block is a member of a list in the parent's body, and no ARM resource.
    #[serde(default)]
    is_member: bool,
}

/// An association whose reference a child's block sets too.
pub struct Attachment {
    pub owner: &'static str,
    pub in_block: &'static str,
    pub association: &'static Association,
}

impl Inline {
    pub fn collection(&self) -> &str {
        &self.keys[0].0
    }

    /// The attribute that names a child.
    pub fn key(&self) -> &str {
        &self.keys[0].1
    }

    pub fn attachments(&self) -> impl Iterator<Item = Attachment> {
        let like = catalog().terraform(&self.like).into_iter();
        like.flat_map(|like| catalog().types_on(&like.arm_type)).filter_map(|known| {
            let association = known.mapping.association.as_ref()?;
            Some(Attachment { owner: known.name, in_block: association.in_block.as_ref()?, association })
        })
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
