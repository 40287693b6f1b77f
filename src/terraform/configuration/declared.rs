//! What a configuration declares, as far as that is known. These types hold no secret.

use std::collections::HashMap;
use std::sync::Arc;

use super::layout::{KnownKeys, Layout};
use crate::model::address::{Address, Step};
use crate::model::projection::Projection;
use crate::model::report::{Gap, Source};
use crate::model::secrets::Secrets;
use crate::terraform::plan::Create;

#[derive(Default)]
pub struct Configuration {
    /// The instances of managed azurerm and azapi blocks that should exist, by their address in the configuration.
    pub instances: HashMap<Address, Declared>,
    /// The instances that the state lacks, `moved` blocks considered, in the order of their addresses.
    pub creates: Vec<Create>,
    /// The `import` blocks whose address the state lacks, with the ID as it is written.
    pub imports: Vec<(Address, String, Source)>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
    pub(super) is_unread: bool,
    pub(super) layout: Arc<Layout>,
    pub(super) known_keys: KnownKeys,
}

/// What the next apply makes of an instance in the state.
#[derive(Clone, Copy)]
pub enum Fate<'a> {
    /// The instance's block is there. Its values are given if the block's keys are known.
    Kept(&'a Declaration, Option<&'a Declared>),
    /// A `removed` block takes the instance out of the state, and leaves it in Azure.
    Forgotten,
    /// The instance's block or key is certainly gone.
    Destroyed,
    /// The instance is in a module that was not fetched, or whose folder has no code.
    Unseen,
    /// The instance's block may be in a file that is a gap.
    Unreadable,
}

impl Configuration {
    /// Stands for a root that could not be read at all, and may ignore anything.
    pub fn unread(gap: Gap) -> Self {
        Self { gaps: vec![gap], is_unread: true, ..Self::default() }
    }

    /// `address` is the state's: `moved` blocks are followed, and so is the move that adding or removing `count`
    /// implies.
    pub fn fate(&self, address: &Address) -> Fate<'_> {
        if self.is_unread { Fate::Unreadable } else { self.layout.fate(address, &self.known_keys, &self.instances) }
    }
}

/// One `resource` block, with its overrides merged in.
pub struct Declaration {
    pub source: Source,
    pub origin: Origin,
    pub ignores: Ignores,
    /// Every argument and nested block that is written, `dynamic` ones by their label.
    pub arguments: Vec<Argument>,
}

pub enum Origin {
    Root,
    /// The block is in a module of the repository, which other calls may share.
    Local,
    /// The block is in a module that `init` fetched for the `module` block at this place in the repository.
    Fetched(Source),
}

#[derive(Hash)]
pub enum Ignores {
    All,
    /// `tags["cost"]` is the two steps `tags` and `cost`. A step's key is an index: `a[0]`, `a.0`.
    Paths(Vec<Vec<Step>>),
}

pub struct Argument {
    /// The names of the blocks around the argument, then its own.
    pub path: Vec<String>,
    pub source: Source,
    pub is_block: bool,
    /// The argument refers to nothing, so its value can be changed where it stands.
    pub is_literal: bool,
    /// The source text, kept only for a reference to another resource (`*_id`, `security_group`) that fits on a line.
    pub expression: Option<String>,
}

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
