//! What a configuration declares, as far as that is known. These types hold no secret.

use std::collections::HashMap;
use std::sync::Arc;

use super::layout::{KnownKeys, Layout};
use super::{Declaration, Declared};
use crate::model::address::Address;
use crate::model::report::{Gap, Source};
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
