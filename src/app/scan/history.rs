//! What earlier scans add to this one.

use std::sync::Arc;

use anyhow::Result;

use super::{Settings, copies};
use crate::estate::ScannedState;
use crate::model::lock::LockStatus;
use crate::model::read_cache::ReadCache;
use crate::model::record::{Memory, Record};
use crate::model::report::StateSummary;
use crate::model::resource_id::ResourceId;
use crate::store::Store;

/// Adds the states that have vanished since the last scan, and tells them and the
/// empty ones what they once held.
pub(super) async fn recall(
    store: &Store,
    settings: &Settings,
    states: &mut Vec<ScannedState>,
    notes: &mut Vec<String>,
) -> Result<(Vec<Record>, Memory, Option<ReadCache>)> {
    let estate = &settings.estate;
    let mut earlier = store.latest_scan(estate).await?.map(|report| report.states).unwrap_or_default();
    earlier.retain(|state| !settings.exclude.matches(&state.name));
    let vanished = copies::follow(earlier, states, notes);
    let empty = states.iter().filter(|state| state.summary.error.is_none() && state.state.instances.is_empty());
    let asked: Vec<String> =
        empty.map(|state| &state.summary).chain(&vanished).map(|state| state.name.clone()).collect();
    let mut remembered = store.remembered(estate, &asked).await?;
    let recalled =
        (store.open_records(estate).await?, store.memory(estate).await?, Some(store.read_cache(estate).await?));

    states.extend(vanished.into_iter().filter(|state| remembered.contains_key(&state.name)).map(|summary| {
        let summary = StateSummary { resources: 0, error: None, ..summary };
        ScannedState { has_vanished: true, ..ScannedState::new(summary, Arc::default(), LockStatus::Unknown) }
    }));
    for state in states {
        let held = remembered.remove(&state.summary.name).into_iter().flatten();
        state.once_held = held.filter_map(|id| ResourceId::parse(&id)).collect();
    }
    Ok(recalled)
}
