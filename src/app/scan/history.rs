//! What earlier scans add to this one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::copies;
use crate::app::config::Exclusions;
use crate::estate::ScannedState;
use crate::model::baseline::Baselines;
use crate::model::lock::LockStatus;
use crate::model::read_cache::ReadCache;
use crate::model::record::{Memory, Record};
use crate::model::report::StateSummary;
use crate::model::resource_id::ResourceId;
use crate::store::Store;

/// Adds the states that have vanished since the last scan. Those, the empty ones and the ones that were overwritten are
/// told what they once held.
pub(super) async fn recall(
    store: &Store,
    estate: &str,
    excluded: &Exclusions,
    states: &mut Vec<ScannedState>,
    notes: &mut Vec<String>,
) -> Result<(Vec<Record>, Memory, Option<(ReadCache, Baselines)>)> {
    let mut earlier = store.latest_scan(estate).await?.map(|report| report.states).unwrap_or_default();
    earlier.retain(|state| !excluded.covers(state));
    let memory = store.memory(estate).await?;
    let before: HashMap<_, _> = earlier.iter().map(|state| (state.name.clone(), state.clone())).collect();
    let vanished = copies::follow(earlier, states, notes);
    let was_empty = |name: &str| before.get(name).is_some_and(|then| then.resources == 0 && then.error.is_none());
    let is_overwritten = |now: &StateSummary| {
        memory.overwritten.contains(&now.name)
            || was_empty(&now.name)
            || before.get(&now.name).is_some_and(|then| then.lineage != now.lineage || now.serial < then.serial)
    };
    let read = states.iter().filter(|state| state.summary.error.is_none());
    let losing = read.filter(|state| state.state.instances.is_empty() || is_overwritten(&state.summary));
    let asked: Vec<String> =
        losing.map(|state| &state.summary).chain(&vanished).map(|state| state.name.clone()).collect();
    let mut remembered = store.remembered(estate, &asked).await?;
    let is_rewritten = |now: &&StateSummary| before.get(&now.name).is_some_and(|then| then.serial != now.serial);
    let rewritten = states.iter().map(|state| &state.summary).filter(is_rewritten).map(|it| it.name.clone()).collect();
    let baselines = Baselines { rows: store.baselines(estate).await?, rewritten };
    let recalled = (store.open_records(estate).await?, memory, Some((store.read_cache(estate).await?, baselines)));
    states.extend(vanished.into_iter().filter(|state| remembered.contains_key(&state.name)).map(|summary| {
        let summary = StateSummary { resources: 0, error: None, ..summary };
        ScannedState { has_vanished: true, ..ScannedState::new(summary, Arc::default(), LockStatus::Unknown) }
    }));
    for state in states {
        let held = remembered.remove(&state.summary.name).into_iter().flatten();
        let mut held: Vec<_> = held.filter_map(|id| ResourceId::parse(&id)).collect();
        let kept: HashSet<_> = state.ids().take_while(|_| !held.is_empty()).collect();
        // An empty state has no lineage worth keeping. What follows it with most of the old resources is the state, back.
        let is_back =
            was_empty(&state.summary.name) && 2 * held.iter().filter(|id| kept.contains(id)).count() > held.len();
        held.retain(|id| !is_back && !kept.contains(id));
        state.once_held = held;
    }
    Ok(recalled)
}
