//! Reads Terraform's lock info.

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::bucket::is_plain_name;
use crate::model::lock::{Lock, LockStatus, Release};

/// No larger file is read for a lock's info.
pub const MOST_BYTES: u64 = 1 << 20;

/// A lock whose info is absent or half written is held all the same. `release` is given the lock's ID.
pub(super) fn held(
    info: &[u8],
    written: Option<DateTime<Utc>>,
    release: impl FnOnce(Option<&str>) -> Release,
) -> LockStatus {
    let info: Value = serde_json::from_reader(crate::input::text(info)).unwrap_or_default();
    let text = |name: &str| info[name].as_str().filter(|text| !text.is_empty());
    LockStatus::Held(Box::new(Lock {
        id: text("ID").map(String::from),
        who: text("Who").map(String::from),
        operation: text("Operation").map(String::from),
        since: text("Created").and_then(|time| time.parse().ok()).or(written),
        release: release(text("ID")),
    }))
}

/// `by_hand` is the command for a lock without a usable ID.
pub(super) fn unlock(id: Option<&str>, by_hand: &[&str]) -> Release {
    match id.filter(|id| is_plain_name(id) && !id.starts_with('-')) {
        Some(id) => Release::ForceUnlock(id.to_owned()),
        None => Release::Command(by_hand.iter().map(|&word| word.to_owned()).collect()),
    }
}
