//! Decides, for each orphan, the state, the address and the spelling of the ID to import it with.

mod address;
mod repetition;
mod spelling;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Adoption;
use crate::catalog::{Class, TerraformType, catalog};
use crate::estate::{Estate, ScannedState};
use crate::model::address::{Address, Block, Mode, Module};
use crate::model::report::{Confidence, StateSummary};
use crate::model::resource_id::ResourceId;
use crate::terraform::configuration::{Configuration, Fate, ImportBlock};
use crate::terraform::plan::Create;
use address::{Guess, Neighbours};
use spelling::Spelling;
pub(super) use spelling::spelled_as_in_states;

pub struct Orphan<'a> {
    pub id: &'a ResourceId,
    pub known: &'static TerraformType,
    /// What it points at.
    pub target: Option<ResourceId>,
    /// A configuration may well have it. Otherwise no address is inferred.
    pub was_lost: bool,
}

pub struct Placement<'a> {
    pub state: Option<&'a StateSummary>,
    pub adoption: Option<Adoption>,
    /// A `removed` block has the address that it had.
    pub is_released: bool,
}

/// One placement for each orphan, in order. No two get the same address.
pub fn place<'a>(estate: &Estate<'a>, orphans: &[Orphan<'_>]) -> Vec<Placement<'a>> {
    let mut neighbours = Neighbours::new(estate);
    let guesses: Vec<Option<Guess<'a>>> =
        orphans.iter().map(|orphan| orphan.was_lost.then(|| neighbours.infer(orphan)).flatten()).collect();
    let mut claims: HashMap<(&str, &Address), usize> = HashMap::new();
    for guess in guesses.iter().flatten() {
        *claims.entry((&guess.like.state.summary.name, &guess.address)).or_default() += 1;
    }
    let mut books: HashMap<&str, Book<'a>> = HashMap::new();
    let mut placements = Vec::new();
    for (orphan, guess) in orphans.iter().zip(&guesses) {
        let planned = estate.expected.of(orphan.id, orphan.known);
        let mut neighbour = || guess.as_ref().map(|guess| guess.like).or_else(|| neighbours.home(orphan));
        let state = planned.map(|planned| planned.state).or_else(|| Some(neighbour()?.state));
        let name = state.map_or("", |state| state.summary.name.as_str());
        let book = books.entry(name).or_insert_with(|| state.map(Book::of).unwrap_or_default());
        // An import at the wrong index makes the next apply replace the resource, so a doubtful address is not given.
        let sure =
            guess.as_ref().map(|guess| &guess.address).filter(|it| planned.is_none() && claims[&(name, *it)] == 1);
        let fate = state.and_then(|state| Some(state.configuration.as_ref()?.fate(sure?)));
        let is_released = matches!(fate, Some(Fate::Forgotten));
        let sure = sure.filter(|it| book.has_room(it, orphan));
        let (address, confidence) = match (planned, sure) {
            (Some(planned), _) => (planned.address.clone(), planned.confidence),
            (None, Some(address)) => (address.clone(), Confidence::Inferred),
            (None, None) => (invent(orphan, book), Confidence::Invented),
        };
        book.taken.insert(address.clone());
        let id = book.spelling.import_id(
            orphan,
            &spelled_as_in_states(estate, orphan.id, state),
            book.creates.get(&address).copied(),
            &address,
        );
        let written = book.imports.get(&address).filter(|it| it.resource().is_none_or(|id| id == *orphan.id));
        let block = planned.and_then(|planned| planned.import_block).or_else(|| Some(&written?.source)).cloned();
        let possible_block = book.loose_imports.iter().find(|it| it.may_be_for(&address)).map(|it| it.source.clone());
        let adoption =
            id.filter(|_| !is_released).map(|id| Adoption { address, id, confidence, block, possible_block });
        placements.push(Placement { state: state.map(|state| &state.summary), adoption, is_released });
    }
    placements
}

/// What is known of one state's addresses.
#[derive(Default)]
struct Book<'a> {
    /// In the state or its configuration. A block with keys cannot also be used without one.
    taken: HashSet<Address>,
    creates: HashMap<&'a Address, &'a Create>,
    code: Option<&'a Configuration>,
    /// The `import` blocks whose keys are known.
    imports: HashMap<&'a Address, &'a ImportBlock>,
    loose_imports: Vec<&'a ImportBlock>,
    spelling: Spelling<'a>,
}

impl<'a> Book<'a> {
    fn of(state: &'a ScannedState) -> Self {
        let held = state.state.instances.iter().map(|instance| &instance.address);
        let all = held.chain(state.configuration.iter().flat_map(|code| code.instances.keys()));
        let written = state.configuration.iter().flat_map(|code| &code.creates);
        let imports = state.configuration.iter().flat_map(|code| &code.imports);
        let creates = written.chain(state.plans.iter().flat_map(|plan| &plan.creates));
        Self {
            taken: all.flat_map(|address| [address.clone(), Address { key: None, ..address.clone() }]).collect(),
            creates: creates.map(|create| (&create.address, create)).collect(),
            code: state.configuration.as_deref(),
            loose_imports: imports.clone().filter(|it| it.has_unknown_keys).collect(),
            imports: imports.filter(|it| !it.has_unknown_keys).map(|it| (&it.address, it)).collect(),
            spelling: Spelling::of(state),
        }
    }

    /// Terraform replaces what it is to create under another name, and refuses a second import to one address.
    fn has_room(&self, address: &Address, orphan: &Orphan<'_>) -> bool {
        if self.imports.get(address).is_some_and(|it| it.id.is_some()) {
            return false;
        }
        let Some(create) = self.creates.get(address) else { return !self.taken.contains(address) };
        let name = create.name.as_ref().filter(|_| orphan.known.class == Class::Plain);
        name.is_none_or(|name| name.eq_ignore_ascii_case(orphan.id.name()))
    }
}

fn invent(orphan: &Orphan<'_>, book: &Book<'_>) -> Address {
    let own = match orphan.id.name() {
        "@" => "apex".to_owned(),
        name => name.replace('*', "wildcard"),
    };
    let parent = catalog().named_parent(orphan.id).filter(|_| orphan.known.class == Class::Plain);
    let words = parent.map_or_else(|| own.clone(), |parent| format!("{}_{own}", parent.name()));
    let mut name: String =
        words.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' }).collect();
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        name.insert(0, '_');
    }
    let address = |name: String| {
        let terraform_type = orphan.known.name.to_owned();
        Address {
            block: Arc::new(Block { module: Module::default(), mode: Mode::Managed, terraform_type, name }),
            key: None,
        }
    };
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    let mut candidates = std::iter::once(name.clone()).chain(numbered).map(address);
    let is_taken = |it: &Address| book.taken.contains(it) || book.code.is_some_and(|code| code.has_the_name_of(it));
    candidates.find(|address| !is_taken(address)).expect("the numbers do not end")
}
