//! What a configuration declares, as far as that is known. These types hold no secret.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::layout::{KnownKeys, Layout};
use super::providers::Registrar;
use super::{Ability, Declaration, Declared, Extras, ImportBlock};
use crate::model::address::Address;
use crate::model::need::Fingerprint;
use crate::model::report::{Gap, Source};
use crate::terraform::plan::Create;

#[derive(Default)]
pub struct Configuration {
    /// The instances of managed azurerm and azapi blocks that should exist, by their address in the configuration.
    pub instances: HashMap<Address, Declared>,
    /// The instances that the state lacks, `moved` blocks considered, in the order of their addresses.
    pub creates: Vec<Create>,
    /// The `import` blocks whose address the state lacks.
    pub imports: Vec<ImportBlock>,
    /// Empty if no `provider "azurerm"` block was read.
    pub registrars: Vec<Registrar>,
    /// What `file` and its kin looked at.
    pub files_read: Vec<PathBuf>,
    /// `None` if the root's own module was not read.
    pub fingerprint: Option<Fingerprint>,
    pub extras: Extras,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
    pub(super) is_unread: bool,
    /// Where the root's own module is named, if that was not fetched.
    pub(super) unfetched_by: Option<Source>,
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
    /// The instance is in a module that was not fetched, or whose code is not all in its folder.
    Unseen,
    /// The instance's block may be in a file that is a gap.
    Unreadable,
}

impl Configuration {
    /// Stands for a root that could not be read at all, and may ignore anything.
    pub fn unread(gap: Gap) -> Self {
        Self { gaps: vec![gap], is_unread: true, ..Self::default() }
    }

    /// Stands for a Terragrunt unit whose `source` was not fetched.
    pub fn unfetched(source: Source, note: String) -> Self {
        Self { notes: vec![note], unfetched_by: Some(source), ..Self::default() }
    }

    /// `address` is the state's: `moved` blocks are followed, and so is the move that adding or removing `count`
    /// implies.
    pub fn fate(&self, address: &Address) -> Fate<'_> {
        match self {
            Self { is_unread: true, .. } => Fate::Unreadable,
            Self { unfetched_by: Some(_), .. } => Fate::Unseen,
            _ => self.layout.fate(address, &self.known_keys, &self.instances),
        }
    }

    /// Where the `moved` blocks take an address in the state. A further one must start there.
    pub fn after_written_moves<'a>(&'a self, address: &'a Address) -> &'a Address {
        self.layout.after_written_moves(address)
    }

    /// The address in the code of one in the state, with the moves that are written and those that are implied.
    pub fn destination(&self, address: &Address) -> Option<Address> {
        self.layout.destination(address).ok()
    }

    /// The place in the repository that names the address's module, if that was not fetched.
    pub fn unfetched_call(&self, address: &Address) -> Option<&Source> {
        let is_unseen = || matches!(self.fate(address), Fate::Unseen);
        self.unfetched_by.as_ref().or_else(|| self.layout.unfetched_call(address).filter(|_| is_unseen()))
    }

    pub fn ability(&self, terraform_type: &str) -> Ability {
        self.layout.ability(terraform_type)
    }

    /// Where to import what would have this address in the state. `None` if Terraform is known to refuse it.
    pub fn import_address(&self, address: &Address) -> Option<Address> {
        let moved = self.layout.destination(address).ok().filter(|it| self.layout.takes_the_keys_of(it))?;
        (!matches!(self.fate(address), Fate::Destroyed)).then_some(moved)
    }

    /// Whether a new block could not take the address.
    pub fn has_the_name_of(&self, address: &Address) -> bool {
        self.layout.has_the_name_of(address) || self.imports.iter().any(|it| it.address.shares_block_with(address))
    }
}
