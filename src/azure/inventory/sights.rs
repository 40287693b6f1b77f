//! The writable properties of managed resources, which a scan keeps only if it has a database.

use std::collections::HashMap;

use serde_json::Value;

use super::{Inventory, View, resource::inlined};
use crate::catalog::{ReadOnly, catalog};
use crate::model::projection::Projection;
use crate::model::resource_id::ResourceId;
use crate::model::settings::Settings;

/// The resources whose settings are kept, each with whether its values are all to be hidden.
pub type Watched = HashMap<ResourceId, bool>;

/// A resource's settings as one read showed them.
pub type Sight = ((ResourceId, View), Projection);

/// These are the resource's identity, or are compared for every type.
const NO_SETTINGS: [&str; 5] = ["id", "name", "type", "location", "tags"];

/// Adds the sights in `body`: the resource's own, and those of the children that come inside it.
pub(super) fn take(
    watched: &Watched,
    id: &ResourceId,
    body: &Value,
    (view, version): (View, &str),
    all: &mut Vec<Sight>,
) {
    if watched.is_empty() || view == View::Generic {
        return;
    }
    let arm_type = id.arm_type();
    inlined(id, &arm_type, body).for_each(|(id, child)| take(watched, &id, child, (view, version), all));
    // A child that is asked for by itself may hold its parent's settings.
    let parents = || id.ancestors().filter(|_| view == View::Fetched && id.is_child()).find_map(|it| watched.get(&it));
    let Some(hides_all) = watched.get(id).or_else(parents) else { return };
    let (read_only, habits) = (ReadOnly::of(&arm_type), catalog().arm(&arm_type).map(|arm| &arm.habits));
    let is_inlined = |name: &str| habits.is_some_and(|it| it.inlines.iter().any(|own| own.eq_ignore_ascii_case(name)));
    let skips = |path: &str| {
        NO_SETTINGS.contains(&path) || read_only.has(path) || path.strip_prefix("properties.").is_some_and(is_inlined)
    };
    all.push(((id.clone(), view), Projection::among_its_like(&Settings::of(body, version, *hides_all, &skips))));
}

impl Inventory {
    pub fn settings(&self, id: &ResourceId, view: View) -> Option<Settings> {
        serde_json::from_str(&self.sights.get(&(id.clone(), view))?.text()).ok()
    }
}
