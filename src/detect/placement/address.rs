//! Infers the address that an orphan has in the configuration, from what the states still hold.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::Orphan;
use super::repetition::{Repetition, repetitions};
use crate::catalog::{Class, catalog};
use crate::estate::{Estate, Owner};
use crate::model::address::{Address, Block, Mode};
use crate::model::resource_id::ResourceId;
use crate::terraform::configuration::Ability;

pub(super) struct Guess<'a> {
    pub address: Address,
    /// An instance in the state that the orphan belongs in.
    pub like: Owner<'a>,
}

impl Guess<'_> {
    /// At the address that its root's code has for it now. `None` if Terraform would refuse to import there.
    fn accepted(self) -> Option<Self> {
        let Some(code) = &self.like.state.configuration else { return Some(self) };
        Some(Self { address: code.import_address(&self.address)?, ..self })
    }
}

/// Where instances of an orphan's kind are looked for.
#[derive(PartialEq, Eq, Hash)]
enum Place<'a> {
    /// Made for this network.
    For(ResourceId),
    Under(ResourceId),
    /// Under this parent and not in this state, but not what other states keep for their own networks.
    Beside(ResourceId, Option<&'a str>),
    In(&'a str),
}

/// The instances of one kind at one place.
#[derive(Default)]
struct Circle<'a> {
    owners: Vec<Owner<'a>>,
    repetitions: Vec<Repetition<'a>>,
    /// Those that are in one state with what they point at, each with that.
    anchored: Vec<(Owner<'a>, Owner<'a>)>,
}

/// Thousands of orphans may have the same neighbours, so each circle is worked out once.
pub(super) struct Neighbours<'e, 'a> {
    estate: &'e Estate<'a>,
    circles: HashMap<(&'static str, Place<'a>), Rc<Circle<'a>>>,
    /// By type and state.
    abilities: HashMap<(&'static str, &'a str), Ability>,
}

impl<'e, 'a> Neighbours<'e, 'a> {
    pub fn new(estate: &'e Estate<'a>) -> Self {
        Self { estate, circles: HashMap::new(), abilities: HashMap::new() }
    }

    /// The surest sign first.
    pub fn infer(&mut self, orphan: &Orphan<'_>) -> Option<Guess<'a>> {
        let (estate, kin) = (self.estate, self.kin(orphan));
        let by_key = |circle: &Circle<'a>| {
            circle.repetitions.iter().find_map(|repetition| repetition.by_name(estate, orphan)?.accepted())
        };
        let home = anchor(estate, orphan).and_then(|_| self.home(orphan)).map(|home| home.state.summary.name.as_str());
        by_key(&kin)
            .or_else(|| by_configuration(estate, orphan))
            .or_else(|| {
                by_analogy(estate, orphan, &kin.owners, &self.circle(orphan, orphan.id.parent().map(Place::Under)))?
                    .accepted()
            })
            .or_else(|| kin.repetitions.iter().find_map(|repetition| repetition.by_count(estate, orphan)?.accepted()))
            .or_else(|| by_key(&self.circle(orphan, home.map(Place::In))))
            .or_else(|| by_key(&self.circle(orphan, orphan.id.parent().map(|parent| Place::Beside(parent, home)))))
            .or_else(|| kin.owners.is_empty().then(|| after_its_anchor(estate, orphan)?.accepted()).flatten())
    }

    /// An instance in the state that the orphan most likely belongs in. A root whose code has no block of the orphan's
    /// type yields to one near it that has.
    pub fn home(&mut self, orphan: &Orphan<'_>) -> Option<Owner<'a>> {
        let (estate, kin) = (self.estate, self.kin(orphan));
        let nearest =
            anchor(estate, orphan).or_else(|| kin.owners.first().copied()).or_else(|| estate.owner_above(orphan.id))?;
        if !orphan.was_lost || self.ability(nearest, orphan) != Ability::No {
            return Some(nearest);
        }
        let beside = self.circle(orphan, orphan.id.parent().map(|parent| Place::Beside(parent, None)));
        let mut others = kin
            .owners
            .first()
            .copied()
            .into_iter()
            .chain(estate.owner_above(orphan.id))
            .chain(beside.owners.first().copied());
        others.find(|other| self.ability(*other, orphan) == Ability::Yes).or(Some(nearest))
    }

    fn ability(&mut self, owner: Owner<'a>, orphan: &Orphan<'_>) -> Ability {
        let code = owner.state.configuration.as_ref();
        let known = self.abilities.entry((orphan.known.name, &owner.state.summary.name));
        *known.or_insert_with(|| code.map_or(Ability::Perhaps, |code| code.ability(orphan.known.name)))
    }

    /// Those that were made for the same network, or else under the same parent.
    fn kin(&mut self, orphan: &Orphan<'_>) -> Rc<Circle<'a>> {
        let target = orphan.target.clone().filter(|_| catalog().belongs_to_target(orphan.id));
        self.circle(orphan, target.map(Place::For).or_else(|| orphan.id.parent().map(Place::Under)))
    }

    fn circle(&mut self, orphan: &Orphan<'_>, place: Option<Place<'a>>) -> Rc<Circle<'a>> {
        let (estate, Some(place)) = (self.estate, place) else { return Rc::default() };
        let circle = self.circles.entry((orphan.known.name, place)).or_insert_with_key(|(_, place)| {
            let mut owners: Vec<Owner<'a>> = match place {
                Place::For(target) => estate.pointing_at(target).to_vec(),
                Place::Under(parent) | Place::Beside(parent, _) => estate.inside(parent).to_vec(),
                Place::In(name) => estate.state(name).into_iter().flat_map(|state| state.owners()).collect(),
            };
            owners.retain(|owner| is_same_kind(owner, orphan));
            if let Place::Beside(_, home) = place {
                owners.retain(|owner| {
                    let its_network = owner.target().and_then(|target| estate.owner(&target));
                    !its_network.is_some_and(|network| network.shares_state_with(*owner))
                        && *home != Some(owner.state.summary.name.as_str())
                });
            }
            let anchored = owners.iter().filter(|_| matches!(place, Place::Under(_))).filter_map(|owner| {
                Some((*owner, estate.owner_or_lookup(&owner.target()?).filter(|its| its.shares_state_with(*owner))?))
            });
            Rc::new(Circle { repetitions: repetitions(estate, &owners), anchored: anchored.collect(), owners })
        });
        Rc::clone(circle)
    }
}

fn by_configuration<'a>(estate: &Estate<'a>, orphan: &Orphan<'_>) -> Option<Guess<'a>> {
    let expected = estate.expected.nameless(orphan.id, orphan.known)?;
    Some(Guess { address: expected.address.clone(), like: expected.state.owners().next()? })
}

/// The resource that an orphan is made for: a link's network, an association's subnet, a child's parent.
fn anchor<'a>(estate: &Estate<'a>, orphan: &Orphan<'_>) -> Option<Owner<'a>> {
    estate.owner_or_lookup(&anchor_id(orphan.id, orphan.target.clone(), orphan.known.class)?)
}

fn anchor_id(id: &ResourceId, target: Option<ResourceId>, class: Class) -> Option<ResourceId> {
    match class {
        Class::Facet => Some(id.clone()),
        _ if catalog().belongs_to_target(id) => target,
        _ => id.parent(),
    }
}

fn is_same_kind(owner: &Owner<'_>, orphan: &Orphan<'_>) -> bool {
    let instance = owner.instance;
    instance.terraform_type() == orphan.known.name
        || instance.is_azapi()
            && orphan.known.class == Class::Plain
            && instance.id.as_ref().is_some_and(|id| id.arm_type() == orphan.known.arm_type)
}

/// Another instance of the same module has this very link, to its own network: the orphan's address is that one's,
/// in its own network's module.
fn by_analogy<'a>(
    estate: &Estate<'a>,
    orphan: &Orphan<'_>,
    kin: &[Owner<'a>],
    beside: &Circle<'a>,
) -> Option<Guess<'a>> {
    let anchor = anchor(estate, orphan).filter(|_| catalog().belongs_to_target(orphan.id))?;
    let ours = &anchor.instance.address;
    beside.anchored.iter().find_map(|(model, its_anchor)| {
        let (theirs, link) = (&its_anchor.instance.address, &model.instance.address);
        let is_parallel = theirs.block.name == ours.block.name
            && theirs.key == ours.key
            && theirs.block.module == link.block.module
            && theirs.block.module.names().eq(ours.block.module.names())
            && (kin.is_empty() || kin.iter().any(|own| own.instance.address.block.name == link.block.name));
        if !is_parallel {
            return None;
        }
        let block = Block { module: ours.block.module.clone(), ..(*link.block).clone() };
        let address = Address { block: Arc::new(block), key: link.key.clone() };
        let is_free = kin.iter().all(|own| own.instance.address != address);
        is_free.then_some(Guess { address, like: anchor })
    })
}

/// Modules tend to give the resources that belong together one name, such as `this`.
fn after_its_anchor<'a>(estate: &Estate<'a>, orphan: &Orphan<'_>) -> Option<Guess<'a>> {
    let anchor = anchor(estate, orphan)
        .filter(|_| catalog().belongs_to_target(orphan.id) || orphan.known.class == Class::Facet)?;
    let theirs = &anchor.instance.address;
    let block = Block { mode: Mode::Managed, terraform_type: orphan.known.name.to_owned(), ..(*theirs.block).clone() };
    Some(Guess { address: Address { block: Arc::new(block), key: theirs.key.clone() }, like: anchor })
}
