//! `contested`: two addresses own one resource, so each apply may undo the other's.

use super::{Case, Ground, Subject, Verdict};
use crate::estate::Owner;
use crate::terraform::configuration::Fate;
use crate::terraform::state::{Instance, Status};

pub(super) fn judge<'a>(case: &Case<'a, '_>, owner: Owner<'a>) -> Option<Verdict<'a>> {
    let mut owners = owners(case, owner);
    owners.retain(|one| !matches!(one.fate(), Fate::Forgotten));
    let [first, _, ..] = owners[..] else { return None };
    let destroying = owners.iter().filter(|one| matches!(one.fate(), Fate::Destroyed));
    let destroyed_by = destroying.map(|one| one.state.summary.name.as_str()).collect();
    Some(case.verdict(Ground::Rivals { owners, destroyed_by }, Subject::owned(first)))
}

/// The instance and its rivals, in the estate's order.
pub(super) fn owners<'a>(case: &Case<'a, '_>, owner: Owner<'a>) -> Vec<Owner<'a>> {
    let claims = owner.instance.id.iter().flat_map(|id| case.estate.claims(id));
    claims.filter(|other| other.is(owner) || are_rivals(owner.instance, other.instance)).copied().collect()
}

/// Many facets share a host by design, and so may types that the catalog does not know.
fn are_rivals(one: &Instance, other: &Instance) -> bool {
    let is_whole =
        |instance: &Instance| !instance.is_facet() && (instance.is_azapi() || instance.known_type().is_some());
    let is_association =
        one.known_type().is_some_and(|known| known.mapping.association.is_some() || known.mapping.member.is_some());
    other.status != Status::Deposed
        && (is_whole(one) && is_whole(other) || is_association && one.facet() == other.facet())
}
