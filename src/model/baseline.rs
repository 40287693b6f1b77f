//! What is remembered of each managed resource, so that an edit which no mapping names can be told.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use aws_lc_rs::digest::{SHA256, digest};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::digest::Seal;
use super::projection::Projection;
use super::report::Activity;
use super::resource_id::ResourceId;
use super::settings::{Settings, Values};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// As they were last seen, by where: in a list, by a GET, or in a child that holds settings.
    pub views: BTreeMap<String, Settings>,
    /// Of the resource's instance.
    pub own: Seal,
    /// Of all instances in its family.
    pub kin: Seal,
    /// Of its facets, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facets: Option<Seal>,
    /// No write up to then can explain a further difference.
    pub since: DateTime<Utc>,
    /// Up to then, only a person's write can: an apply was running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied_at: Option<DateTime<Utc>>,
    /// A later write, which the next scan's stretch of the log may no longer have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write: Option<Activity>,
    /// By path, what has moved with no write in the log so far: when that was seen, and the values before.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unexplained: BTreeMap<String, (DateTime<Utc>, Values)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<Edit>,
    /// The paths of an edit that was not put back when the instance changed, until its finding is closed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub absorbed: BTreeSet<String>,
    /// The places in its state that copy what a standalone resource has, or had until an apply destroyed it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub copies: BTreeSet<String>,
}

impl Baseline {
    /// A child was written whose values are not known.
    pub fn note_unseen(&mut self, (child, write): &(String, Activity), now: DateTime<Utc>) {
        let edit = self.edit.get_or_insert_default();
        let is_new = edit.before.insert(child.clone(), None).is_none();
        if is_new || edit.activity.as_ref().is_none_or(|known| known.time < write.time) {
            (edit.seen_at, edit.activity) = (now, Some(write.clone()));
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// By path, the values before. `None` for a child of which only the write is known.
    pub before: BTreeMap<String, Option<Values>>,
    /// When a scan last added to it.
    pub seen_at: DateTime<Utc>,
    pub activity: Option<Activity>,
}

/// Stands for a resource's ID, in a twentieth of the room.
pub type Key = i64;

pub fn key_of(id: &ResourceId) -> Key {
    let hash = digest(&SHA256, id.lowercase().as_bytes());
    hash.as_ref()[..8].iter().fold(0, |key, byte| key << 8 | Key::from(*byte))
}

/// Those of an estate, as packed JSON.
#[derive(Default)]
pub struct Baselines {
    pub rows: HashMap<Key, Projection>,
    /// The states that were written since the last scan.
    pub rewritten: HashSet<String>,
}

impl Baselines {
    /// One that another release wrote otherwise counts as none.
    pub fn get(&self, key: Key) -> Option<Baseline> {
        serde_json::from_str(&self.rows.get(&key)?.text()).ok()
    }
}

/// What a scan changes of them. `None` forgets a resource.
pub type Revisions = HashMap<Key, Option<Projection>>;
