//! A state's lock, as Terraform describes it.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::bucket::is_plain_name;
use crate::config::StateSpec;
use crate::remedy::Terraform;
use crate::report::StateSummary;

#[derive(Clone, Debug, PartialEq)]
pub enum LockStatus {
    Free,
    /// The backend cannot tell.
    Unknown,
    Held(Lock),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lock {
    pub id: Option<String>,
    pub who: Option<String>,
    pub operation: Option<String>,
    pub since: Option<DateTime<Utc>>,
    /// One sentence, with the command that releases the lock in backticks.
    pub release: String,
}

impl Lock {
    /// `info` is Terraform's lock info. A lock whose info is absent or half written is held all the same.
    pub(super) fn from_info(
        info: &[u8],
        written: Option<DateTime<Utc>>,
        release: impl FnOnce(Option<&str>) -> String,
    ) -> Self {
        let info: Value = serde_json::from_reader(encoding_rs_io::DecodeReaderBytes::new(info)).unwrap_or_default();
        let text = |name: &str| info[name].as_str().filter(|text| !text.is_empty());
        Self {
            id: text("ID").map(String::from),
            who: text("Who").map(String::from),
            operation: text("Operation").map(String::from),
            since: text("Created").and_then(|time| time.parse().ok()).or(written),
            release: release(text("ID")),
        }
    }
}

/// Words the advice for a lock that is left behind.
#[derive(Clone)]
pub(super) struct Unlock(StateSummary);

impl Unlock {
    pub fn new(spec: &StateSpec) -> Self {
        Self(StateSummary {
            command: spec.command.clone(),
            directory: spec.directory.clone(),
            ..StateSummary::default()
        })
    }

    /// `by_hand` is the command for a lock without a usable ID.
    pub fn advice(&self, id: Option<&str>, workspace: Option<&str>, by_hand: String) -> String {
        let state = StateSummary { workspace: workspace.map(str::to_owned), ..self.0.clone() };
        let usable = id.filter(|id| is_plain_name(id) && !id.starts_with('-'));
        let command = usable.map_or(by_hand, |id| Terraform::of(Some(&state)).line(&["force-unlock", id]));
        format!("If no Terraform run is using this state, release its lock: `{command}`.")
    }
}
