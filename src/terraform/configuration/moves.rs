//! Where `moved` blocks take an address, and what `removed` blocks forget.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Program;
use super::limit::MOVES;
use super::syntax::Block;
use super::tree::ModuleNode;
use crate::model::address::{self, Address, Mode, Module, Step};
use crate::model::report::Source;

#[derive(Default)]
pub struct Moves {
    /// The moves, by the last name in their `from`.
    moves: HashMap<String, Vec<Move>>,
    /// The names of each resource or module that leaves the state, as `flat` gives them.
    forgotten: HashSet<Vec<String>>,
    /// A `removed` block that does not say destroys in Terraform, and forgets in OpenTofu.
    forgets_by_default: bool,
}

struct Move {
    /// The names that lead to the module that declares the move. The move holds in each instance of that module.
    within: Vec<String>,
    from: Vec<Step>,
    to: Vec<Step>,
    source: Source,
}

/// An address's steps as they are written: `module`, a call, and so on to a type and a name.
fn flat(address: &Address) -> Vec<Step> {
    let bare = |name: &str| Step { name: name.to_owned(), key: None };
    let calls = address.block.module.0.iter().flat_map(|call| [bare("module"), call.clone()]);
    let own = Step { name: address.block.name.clone(), key: address.key.clone() };
    calls.chain([bare(&address.block.terraform_type), own]).collect()
}

pub fn address(steps: &[Step]) -> Option<Address> {
    let (pairs, []) = steps.as_chunks() else { return None };
    let ([terraform_type, own], calls) = pairs.split_last()?;
    let module = calls.iter().map(|[word, call]| (word.name == "module").then(|| call.clone()));
    let module = Module(module.collect::<Option<_>>()?);
    let (terraform_type, name) = (terraform_type.name.clone(), own.name.clone());
    let block = Arc::new(address::Block { module, mode: Mode::Managed, terraform_type, name });
    Some(Address { block, key: own.key.clone() })
}

impl Moves {
    pub fn of(root: &ModuleNode, program: Program) -> Self {
        let mut moves = Self { forgets_by_default: program == Program::OpenTofu, ..Self::default() };
        moves.gather(root, &[]);
        moves
    }

    fn gather(&mut self, node: &ModuleNode, within: &[String]) {
        for block in &node.module.refactorings {
            self.add(block, within);
        }
        for (name, call) in &node.calls {
            if let Ok(call) = call {
                self.gather(call, &[within, &["module".to_owned(), name.to_string()]].concat());
            }
        }
    }

    fn add(&mut self, block: &Block, within: &[String]) -> Option<()> {
        let steps = |name| block.body.value(name)?.literal_steps().filter(|steps| steps.len() % 2 == 0);
        let from = steps("from")?;
        if &*block.kind == "moved" {
            let name = from.last()?.name.clone();
            let one = Move { within: within.to_vec(), from, to: steps("to")?, source: block.source.clone() };
            self.moves.entry(name).or_default().push(one);
        } else if &*block.kind == "removed" && self.is_forgetting(block) {
            self.forgotten.insert(within.iter().cloned().chain(from.into_iter().map(|step| step.name)).collect());
        }
        Some(())
    }

    fn is_forgetting(&self, removed: &Block) -> bool {
        let lifecycle = removed.body.block("lifecycle").filter(|it| it.body.attribute("destroy").is_some());
        lifecycle.map_or(self.forgets_by_default, |it| it.body.may_differ_from("destroy", true))
    }

    /// The error is the block at which a chain of moves passes its limit.
    pub fn follow(&self, start: &Address) -> Result<Address, &Source> {
        if self.moves.is_empty() {
            return Ok(start.clone());
        }
        let mut steps = flat(start);
        let mut taken: Vec<&Move> = Vec::new();
        loop {
            let candidates = steps.iter().filter_map(|step| self.moves.get(&step.name)).flatten();
            let fresh = candidates.filter(|one| one.matches(&steps) && !taken.iter().any(|it| std::ptr::eq(*it, *one)));
            // A part of a module or a resource moves before the whole does.
            let Some(next) = fresh.max_by_key(|one| (one.within.len() + one.from.len(), !one.is_of_whole())) else {
                return Ok(address(&steps).unwrap_or_else(|| start.clone()));
            };
            if taken.len() == MOVES {
                return Err(&next.source);
            }
            let (start, mut to) = (next.within.len(), next.to.clone());
            let end = start + next.from.len();
            if let Some(last) = to.last_mut().filter(|_| next.is_of_whole()) {
                last.key = steps[end - 1].key.clone();
            }
            steps.splice(start..end, to);
            taken.push(next);
        }
    }

    pub fn forgets(&self, address: &Address) -> bool {
        let names: Vec<String> = flat(address).into_iter().map(|step| step.name).collect();
        (1..=names.len()).any(|length| self.forgotten.contains(&names[..length]))
    }
}

impl Move {
    /// A move with no key at either end takes every instance. Otherwise, no key means the instance that has none.
    fn is_of_whole(&self) -> bool {
        [&self.from, &self.to].iter().all(|end| end.last().is_some_and(|last| last.key.is_none()))
    }

    fn matches(&self, steps: &[Step]) -> bool {
        let Some((outer, rest)) = steps.split_at_checked(self.within.len()) else { return false };
        let (Some([ours @ .., our_last]), [theirs @ .., their_last]) = (rest.get(..self.from.len()), &self.from[..])
        else {
            return false;
        };
        (our_last == their_last || self.is_of_whole() && our_last.name == their_last.name)
            && ours == theirs
            && outer.iter().map(|step| &step.name).eq(&self.within)
    }
}
