//! Decides what harm a parent's inline blocks do to another resource, whether a plan or the code shows them.

use crate::catalog::Inline;
use crate::compare::plan::Effect;
use crate::estate::Owner;
use crate::model::address::Address;
use crate::model::resource_id::ResourceId;

/// What the apply of a parent would do to a child that another resource owns, or to an association of that child.
pub struct Contest<'a> {
    pub child: &'a ResourceId,
    /// The name as a plan has it, unless that marks it as sensitive.
    pub name: Option<&'a str>,
    pub owner: Option<&'a Address>,
    /// The owner's state, unless a plan is all that shows the owner.
    pub state: Option<&'a str>,
    pub harm: Harm,
}

#[derive(PartialEq)]
pub enum Harm {
    Deletes,
    Overwrites,
    /// The apply takes off the thing with this noun.
    Detaches(&'static str),
}

/// `owner` is the type of the resource that has the child, or an association of it.
pub(super) fn harm(inline: &Inline, effect: &Effect, owner: &str) -> Option<Harm> {
    let Effect::Writes { overwrites, detaches } = effect else { return Some(Harm::Deletes) };
    match inline.attachments().find(|it| it.owner == owner) {
        Some(attachment) => detaches.contains(&owner).then_some(Harm::Detaches(&attachment.association.noun)),
        None => overwrites.then_some(Harm::Overwrites),
    }
}

impl<'a> Contest<'a> {
    pub(super) fn with(victim: Owner<'a>, inline: &Inline, effect: &Effect) -> Option<Self> {
        let Owner { instance, state } = victim;
        let (child, harm) = (instance.id.as_ref()?, harm(inline, effect, instance.terraform_type())?);
        Some(Self { child, name: None, owner: Some(&instance.address), state: Some(&state.summary.name), harm })
    }
}
