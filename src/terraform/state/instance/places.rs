//! An instance's name, group and parent are not kept. Its ID has them, so it is enough to know where.

use serde_json::Value;

use super::Instance;
use crate::catalog::catalog;
use crate::model::resource_id::ResourceId;

/// For the first of a type's places, how many names of the ID lead to the state's value. 0 if the ID lacks it.
/// It is no bigger than the padding of an instance.
#[derive(Debug, Default)]
pub struct Places([u8; 7]);

/// Set in a count where the value is the ID up to that name, and not the name alone.
const WHOLE: u8 = 0x80;
/// Set where the state spells the value just as the ID does.
const EXACT: u8 = 0x40;

impl Places {
    pub(super) fn of(terraform_type: &str, id: &ResourceId, attributes: &Value) -> Self {
        let mut places = Self::default();
        for (place, name) in places.0.iter_mut().zip(catalog().places(terraform_type)) {
            let Some(value) = attributes[name].as_str() else { continue };
            let whole = if value.starts_with('/') { WHOLE } else { 0 };
            let is_it = |(_, held): &(u8, &str)| held.eq_ignore_ascii_case(value);
            *place = parts(id, whole)
                .find(is_it)
                .map_or(0, |(count, held)| if held == value { count | EXACT } else { count });
        }
        places
    }
}

/// Each name in the ID, or the ID up to it, with its count.
fn parts(id: &ResourceId, whole: u8) -> impl Iterator<Item = (u8, &str)> {
    (1..EXACT).zip(id.pairs()).scan(0, move |end, (count, (collection, name))| {
        *end += collection.len() + name.len() + 2;
        Some((count | whole, if whole == 0 { name } else { &id.as_str()[..*end] }))
    })
}

impl Instance {
    /// Those of its type's places whose value in the state is known, with that value.
    pub fn places(&self) -> Vec<(&'static str, String)> {
        let Some(id) = &self.id else { return Vec::new() };
        // What a link attaches is not in its host's ID, and is kept to look for it.
        let also_kept = self.known_type().map_or(&[][..], |known| &known.mapping.also_keep);
        let kept = if self.is_facet() || !also_kept.is_empty() { self.attributes.value() } else { Value::Null };
        let counts = |name: &str, value: &str| {
            self.is_facet() && ResourceId::parse(value).is_some()
                || name.ends_with("_name") && !value.is_empty() && also_kept.iter().any(|own| own == name)
        };
        let held = catalog().places(self.terraform_type()).zip(self.places.0).filter_map(|(name, place)| {
            let in_id = parts(id, place & WHOLE).find(|(count, _)| *count == place & !EXACT).map(|(_, held)| held);
            Some((name, in_id.or(kept[name].as_str().filter(|it| counts(name, it)))?.to_owned()))
        });
        held.collect()
    }

    /// Whether the state is known to spell this place as `places` does, and another case would replace the resource.
    pub fn minds_case(&self, place: &str) -> bool {
        let mut all = catalog().places(self.terraform_type()).zip(self.places.0);
        all.any(|(name, count)| name == place && count & EXACT != 0)
            && catalog().minds_case(self.terraform_type(), place)
    }
}
