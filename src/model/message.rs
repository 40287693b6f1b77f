//! What a scan has to tell one receiver, before it takes that receiver's format.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::model::report::{Finding, Severity};

/// Which findings a receiver hears of. It holds no URL, so a scan can carry it.
#[derive(Clone)]
pub struct Route {
    pub receiver: String,
    pub min_severity: Severity,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub finding: Finding,
    /// Those of the finding's state.
    pub labels: BTreeMap<String, String>,
    /// Only these of the finding's differences were absorbed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub still_open: bool,
    /// Where several of a list have one cause, they stand together, and each has the ID of the first here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Message {
    pub estate: String,
    pub scan_id: String,
    pub time: DateTime<Utc>,
    /// Each worst first.
    pub opened: Vec<Entry>,
    pub resolved: Vec<Entry>,
    /// Azure is as it was, and the state has moved to match it.
    #[serde(default)]
    pub absorbed: Vec<Entry>,
}

/// What one receiver has been told is open, by each finding's ID.
pub type Told = HashMap<String, Announcement>;

#[derive(Clone, Copy, PartialEq)]
pub enum Announcement {
    Current,
    /// The finding has another difference or a higher severity by now.
    Outgrown,
}

/// What one scan has for one receiver.
#[derive(Default)]
pub struct News {
    pub message: Option<Message>,
    /// The IDs that the receiver now knows to be open, and those that it need hear no more of.
    pub told: Vec<String>,
    pub ended: Vec<String>,
}
