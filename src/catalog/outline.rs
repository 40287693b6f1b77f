//! What the mappings say of an ARM type's body, for those who hold a body and no attributes.

use std::collections::BTreeSet;

use super::{Attribute, Catalog, Class, Shape};

impl Catalog {
    /// The paths that a GET returns whenever they are set: the provider takes Azure's silence on them for no value.
    pub fn returned_paths(&self, arm_type: &str) -> BTreeSet<String> {
        self.paths_where(arm_type, |_| true).chain(self.link_paths(arm_type)).collect()
    }

    /// The paths of objects whose keys are all the user's.
    pub fn map_paths(&self, arm_type: &str) -> BTreeSet<String> {
        self.paths_where(arm_type, |it| it.notes.is_map || matches!(it.transform.shape, Shape::Entries)).collect()
    }

    fn paths_where(&self, arm_type: &str, is_wanted: fn(&Attribute) -> bool) -> impl Iterator<Item = String> {
        let own = self.types_on(arm_type).filter(|known| known.class == Class::Plain);
        let is_sure = |it: &Attribute| !it.absent.is_unknown && !it.absent.is_computed && it.path.is_plain();
        let attributes = own.flat_map(|known| known.attributes().values());
        attributes.filter(move |it| is_sure(it) && is_wanted(it)).flat_map(|it| it.path.ends())
    }
}
