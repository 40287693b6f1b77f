//! The reads for an azapi instance, which is compared with ARM's whole answer at its own api-version.

use std::collections::HashSet;

use serde_json::Value;

use super::{Evidence, Known};
use crate::azure::inventory::{Need, Read, Version, View, WholeBody};
use crate::catalog::catalog;
use crate::estate::{Estate, Owner};
use crate::model::body::BODY;
use crate::model::projection::is_empty;
use crate::model::resource_id::ResourceId;
use crate::terraform::state::Status;

/// The resources whose whole bodies a scan needs.
pub fn ids(estate: &Estate<'_>) -> HashSet<ResourceId> {
    estate.instances().filter(|it| is_compared(*it)).filter_map(|it| it.instance.id.clone()).collect()
}

pub fn is_compared(owner: Owner<'_>) -> bool {
    owner.instance.is_azapi() && owner.instance.status != Status::Deposed
}

/// From `type`, which is such as `Microsoft.Web/sites@2024-04-01`.
pub fn version(state: &Value) -> Version {
    Some(state["type"].as_str()?.split_once('@')?.1.into())
}

pub fn needs_an_answer(state: &Value) -> bool {
    version(state).is_some() && (!is_empty(&state[BODY]) || state.get("identity").is_some())
}

/// The cheapest read that may show the resource's body.
pub fn first_read(id: &ResourceId) -> Read {
    let guess = || match id.parent().filter(|_| catalog().arm_of(id).is_none())? {
        parent if id.is_child() => Some(Read::children(parent, id.collection())),
        parent => {
            let scope = if parent.is_group() { parent.subscription()? } else { parent };
            Some(Read::OfType { scope, arm_type: id.arm_type() })
        }
    };
    let list = Read::listing(id).or_else(guess).filter(|_| !catalog().is_settings(id));
    list.unwrap_or_else(|| Read::One(id.clone()))
}

pub(super) fn first_read_of(owner: Owner<'_>) -> Option<Read> {
    let state = is_compared(owner).then(|| owner.instance.attributes.value()).filter(needs_an_answer)?;
    Some(first_read(owner.instance.id.as_ref()?).at(&version(&state)))
}

impl<'a> Evidence<'a> {
    /// The body that a GET at that version gave.
    pub fn fetch_at(&self, id: &ResourceId, version: &Version) -> Known<&'a WholeBody> {
        let answer = self.inventory.answer(id, version).filter(|answer| answer.view == View::Fetched);
        answer.ok_or_else(|| self.awaiting(Read::One(id.clone()).at(version), Need::Routine))
    }
}
