//! What the configuration adds to a judgement. Where it was not read, or does not know, nothing here has a say.

pub(super) mod body;
pub(super) mod ignores;
pub(super) mod inline;
mod overlay;
pub(super) mod replacing;
pub(super) mod unapplied;

use super::{Ground, Verdict};
use crate::estate::{Estate, Owner};
use crate::model::report::{Confidence, Kind};
use crate::terraform::configuration::{Configuration, Fate};
pub(super) use overlay::wanted;

/// Gives a verdict its place in the code of its state.
pub(super) fn annotate<'a>(estate: &Estate<'a>, verdict: &mut Verdict<'a>) {
    let state = verdict.subject.state_name().and_then(|name| estate.state(name));
    let Some((state, configuration)) = state.and_then(|state| Some((state, state.configuration.as_ref()?))) else {
        return;
    };
    place(configuration, verdict);
    if let (Ground::Destroyed, [doom]) = (&verdict.ground, &verdict.doomed[..]) {
        let block = doom.renamed().map_or_else(|| doom.owner.block(), |heir| configuration.block(heir.address));
        verdict.source = block.map(|block| block.source.clone());
    }
    if verdict.source.is_none() && verdict.subject.address.is_none() {
        // What has no block is shown at the block of what holds it, or of what it was made for.
        let near = verdict.subject.id.iter().chain(&verdict.target).flat_map(|id| id.and_ancestors());
        let mut owners = near.filter_map(|id| estate.owner(&id)).filter(|owner| std::ptr::eq(owner.state, state));
        let source = |owner: Owner<'a>| {
            owner.declaration().map(|it| &it.source).or_else(|| configuration.unfetched_call(&owner.instance.address))
        };
        verdict.source = owners.find_map(source).cloned();
    }
    ignores::mark(verdict);
    super::exposure::note_import(verdict);
}

/// By its address alone, which is all that a plan's verdict has.
pub fn place<'a>(configuration: &'a Configuration, verdict: &mut Verdict<'a>) {
    let adopted = verdict.subject.adoption.as_ref().filter(|adoption| adoption.confidence != Confidence::Invented);
    let Some(address) = verdict.subject.address.or(adopted.map(|adoption| &adoption.address)) else { return };
    verdict.fate = configuration.fate(address);
    match verdict.fate {
        Fate::Kept(declaration, _) => verdict.source = Some(declaration.source.clone()),
        Fate::Unseen => verdict.source = configuration.unfetched_call(address).cloned().or(verdict.source.take()),
        // Terraform has nothing to do for what is gone and no longer wanted.
        Fate::Destroyed | Fate::Forgotten if verdict.kind() == Kind::Missing => {
            verdict.is_intended = !verdict.is_from_plan()
        }
        _ => {}
    }
}
