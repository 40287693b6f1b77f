//! Addresses that own one resource between them.

use super::{Estate, Owner};
use crate::terraform::state::{Instance, Status};

impl<'a> Estate<'a> {
    /// The instance and its rivals, in the estate's order.
    pub fn with_rivals(&self, owner: Owner<'a>) -> Vec<Owner<'a>> {
        let claims = owner.instance.id.iter().flat_map(|id| self.claims(id));
        claims.filter(|other| other.is(owner) || are_rivals(owner.instance, other.instance)).copied().collect()
    }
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
