//! The state and the address that each adopted resource gets.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::facets::Form;
use super::{AdoptionPlan, Batch, Candidate, Choice, Omission};
use crate::catalog::catalog;
use crate::detect::Adoption;
use crate::detect::placement::{self, Orphan};
use crate::estate::{Estate, ScannedState};
use crate::model::address::{Address, Block, Module};
use crate::model::report::{Confidence, StateSummary};
use crate::model::resource_id::ResourceId;

pub(super) fn assign(
    estate: &Estate<'_>,
    candidates: &[Candidate],
    sole: Option<&ScannedState>,
    adoptions: &mut AdoptionPlan,
) {
    let orphans: Vec<Orphan<'_>> = candidates.iter().map(Candidate::as_orphan).collect();
    let mut names = Names::of(estate);
    let mut homes: HashMap<ResourceId, Option<&StateSummary>> = HashMap::new();
    for (candidate, placement) in candidates.iter().zip(placement::place(estate, &orphans)) {
        let adoption = placement.adoption.and_then(|it| Some(Adoption { id: candidate.import_id(&it.id)?, ..it }));
        let Some(adoption) = adoption else {
            adoptions.left_out.push((candidate.id.clone(), Omission::NoType));
            continue;
        };
        let (adoption, expected_in) = match &candidate.form {
            // A host's members share its ID, and only their own attributes tell which address is whose.
            Form::Member(entry) => match estate.expected.member(&candidate.id, candidate.known, entry) {
                Some(expected) => (adoption.at(expected), Some(&expected.state.summary)),
                None => (Adoption { confidence: Confidence::Invented, block: None, ..adoption }, None),
            },
            _ => (adoption, placement.state),
        };
        let is_expected = adoption.confidence != Confidence::Invented;
        let with_its_holder = candidate.id.and_ancestors().find_map(|above| homes.get(&above).copied());
        let owner = candidate.id.and_ancestors().filter(|id| !id.is_subscription()).find_map(|id| estate.owner(&id));
        let belongs_to = candidate.target.as_ref().filter(|_| catalog().belongs_to_target(&candidate.id));
        let anchor = belongs_to.and_then(|target| estate.owner(target));
        let by_owners = anchor.or(owner).map(|owner| &owner.state.summary);
        let (state, choice) = match (sole, with_its_holder.filter(|_| anchor.is_none()).unwrap_or(by_owners)) {
            _ if is_expected => (expected_in, Choice::Expected),
            (Some(sole), _) => (Some(&sole.summary), Choice::Sole),
            (None, Some(state)) => (Some(state), Choice::Holder),
            (None, None) => (None, Choice::Open),
        };
        homes.entry(candidate.id.clone()).or_insert(state);
        let address = if is_expected { adoption.address } else { names.free(&adoption.address) };
        let import = (Adoption { address, ..adoption }, candidate.known);
        let is_its = |batch: &&mut Batch| {
            batch.choice == choice && batch.state.as_ref().map(|it| &it.name) == state.map(|it| &it.name)
        };
        match adoptions.batches.iter_mut().find(is_its) {
            Some(batch) => batch.imports.push(import),
            None => adoptions.batches.push(Batch { state: state.cloned(), choice, imports: vec![import] }),
        }
    }
}

/// A name is free only if it is in every state, since the blocks may be put into any root module.
struct Names<'a> {
    states: &'a [ScannedState],
    /// Without keys: a block with keys cannot also be used without one.
    taken: HashSet<Address>,
}

impl<'a> Names<'a> {
    fn of(estate: &Estate<'a>) -> Self {
        let addresses = estate.states.iter().flat_map(|state| {
            let written = state.configuration.iter().flat_map(|code| code.instances.keys());
            state.state.instances.iter().map(|instance| &instance.address).chain(written)
        });
        let taken = addresses.map(|address| Address { key: None, ..address.clone() }).collect();
        Self { states: estate.states, taken }
    }

    fn free(&mut self, wanted: &Address) -> Address {
        let own = &wanted.block.name;
        let mut addresses = (1..).map(|number| {
            let name = if number == 1 { own.clone() } else { format!("{own}_{number}") };
            let block = Block { name, module: Module::default(), ..(*wanted.block).clone() };
            Address { block: Arc::new(block), key: None }
        });
        let is_written = |address: &Address| {
            let mut configurations = self.states.iter().filter_map(|state| state.configuration.as_ref());
            configurations.any(|code| code.has_the_name_of(address))
        };
        let free = addresses.find(|it| !self.taken.contains(it) && !is_written(it)).expect("the numbers do not end");
        self.taken.insert(free.clone());
        free
    }
}
