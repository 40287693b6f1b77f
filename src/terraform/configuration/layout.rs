//! What is kept of a configuration to tell the fate of any address.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::module::Named;
use super::moves::Moves;
use super::tree::{Absence, ModuleNode};
use super::{Declaration, Declared, Fate, Origin};
use crate::model::address::{Address, Block, Key, Step};
use crate::model::report::Source;
use crate::terraform::state::State;

pub fn is_azure(terraform_type: &str) -> bool {
    terraform_type.starts_with("azurerm_") || terraform_type.starts_with("azapi_")
}

/// The blocks, whatever the variables are.
#[derive(Default)]
pub struct Layout {
    root: Call,
    moves: Moves,
    /// Addresses of the state that cannot move, since it has their destination too.
    blocked: HashSet<Address>,
}

#[derive(Default)]
struct Call {
    /// Every file was read.
    is_whole: bool,
    /// The module's folder has no code, as while a checkout is being replaced.
    is_vacant: bool,
    blocks: Named<Named<Placed>>,
    calls: Named<Result<Call, Absence>>,
}

struct Placed {
    declaration: Arc<Declaration>,
    has_count: bool,
    has_for_each: bool,
}

/// The blocks whose keys are known.
#[derive(Default)]
pub struct KnownKeys {
    pub resources: HashSet<Arc<Block>>,
    /// The keys of each call, by the path that ends in its name.
    pub calls: HashMap<Vec<Step>, HashSet<Option<Key>>>,
}

impl Call {
    fn of(node: &ModuleNode, is_root: bool) -> Self {
        let module = &node.module;
        let mut blocks = Named::<Named<Placed>>::new();
        for (terraform_type, named) in module.resources.iter().filter(|(it, _)| is_azure(it) && !module.is_in_doubt) {
            let placed = named.iter().map(|(name, resource)| {
                let declare = |origin| Arc::new(Declaration::of(&resource.block, origin));
                let declaration = match &node.fetched_by {
                    Some(call) => declare(Origin::Fetched(call.clone())),
                    None if is_root => declare(Origin::Root),
                    None => resource.declaration.get_or_init(|| declare(Origin::Local)).clone(),
                };
                let has = |name| resource.block.body.attribute(name).is_some();
                (name.clone(), Placed { declaration, has_count: has("count"), has_for_each: has("for_each") })
            });
            blocks.insert(terraform_type.clone(), placed.collect());
        }
        let call =
            |call: &Result<ModuleNode, Absence>| call.as_ref().map(|node| Self::of(node, false)).map_err(|it| *it);
        let calls = node.calls.iter().map(|(name, node)| (name.clone(), call(node))).collect();
        let is_vacant = !module.has_files && module.gaps.is_empty();
        Self { is_vacant, is_whole: module.gaps.is_empty() && node.calls.len() == module.calls.len(), blocks, calls }
    }

    fn placed(&self, block: &Block) -> Option<&Placed> {
        self.blocks.get(block.terraform_type.as_str())?.get(block.name.as_str())
    }
}

impl Layout {
    pub fn of(root: &ModuleNode, state: &State) -> Self {
        let mut layout = Self { root: Call::of(root, true), moves: Moves::of(root), blocked: HashSet::new() };
        let addresses = state.instances.iter().map(|instance| &instance.address);
        let moved = addresses.filter_map(|address| Some((address, layout.destination(address).ok()?)));
        let (staying, moving): (HashMap<_, _>, HashMap<_, _>) = moved.partition(|(from, to)| *from == to);
        let blocked = moving.into_iter().filter(|(_, to)| staying.contains_key(to));
        layout.blocked = blocked.map(|(from, _)| from.clone()).collect();
        layout
    }

    fn placed(&self, block: &Block) -> Option<&Placed> {
        block.module.names().try_fold(&self.root, |call, name| call.calls.get(name)?.as_ref().ok())?.placed(block)
    }

    pub fn declaration(&self, block: &Block) -> Option<&Arc<Declaration>> {
        self.placed(block).map(|placed| &placed.declaration)
    }

    /// The address in the configuration of an address in the state.
    pub fn destination(&self, address: &Address) -> Result<Address, &Source> {
        if self.blocked.contains(address) {
            return Ok(address.clone());
        }
        let mut moved = self.moves.follow(address)?;
        // Terraform implies no move after one that is written.
        match (self.placed(&moved.block).filter(|_| moved == *address), &moved.key) {
            (Some(Placed { has_count: true, .. }), None) => moved.key = Some(Key::Index(0)),
            (Some(Placed { has_count: false, has_for_each: false, .. }), Some(Key::Index(0))) => moved.key = None,
            _ => {}
        }
        Ok(moved)
    }

    pub fn fate<'a>(
        &'a self,
        address: &Address,
        known: &KnownKeys,
        instances: &'a HashMap<Address, Declared>,
    ) -> Fate<'a> {
        let Ok(address) = self.destination(address) else { return Fate::Unreadable };
        if let Some(declared) = instances.get(&address) {
            return Fate::Kept(&declared.declaration, Some(declared));
        }
        if self.moves.forgets(&address) {
            return Fate::Forgotten;
        }
        // A file that was not read may hold the block, or one that moves it.
        let gone = |is_whole| if is_whole { Fate::Destroyed } else { Fate::Unreadable };
        let (mut call, mut is_whole, mut path) = (&self.root, self.root.is_whole, Vec::new());
        for step in &address.block.module.0 {
            path.push(Step { name: step.name.clone(), key: None });
            if known.calls.get(&path).is_some_and(|keys| !keys.contains(&step.key)) {
                return gone(is_whole);
            }
            path.pop();
            path.push(step.clone());
            call = match call.calls.get(step.name.as_str()) {
                Some(Ok(call)) => call,
                Some(Err(Absence::Unfetched)) => return Fate::Unseen,
                Some(Err(Absence::Unreadable)) => return Fate::Unreadable,
                None if call.is_vacant => return Fate::Unseen,
                None => return gone(is_whole),
            };
            is_whole &= call.is_whole;
        }
        match call.placed(&address.block) {
            Some(placed) if !known.resources.contains(&address.block) => Fate::Kept(&placed.declaration, None),
            None if call.is_vacant => Fate::Unseen,
            _ => gone(is_whole),
        }
    }
}
