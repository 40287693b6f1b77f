//! Between scheduled scans, asks the Activity Log what was written, and scans that.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use futures::future::join_all;
use tokio::time::MissedTickBehavior;
use tracing::warn;

use super::Scans;
use crate::app::scan::{Occasion, Scanner};
use crate::azure::Arm;
use crate::azure::activity::writes::{self, OVERLAP, Write};
use crate::model::resource_id::ResourceId;
use crate::model::text::plain;
use crate::reads::Pace;
use crate::store::Store;

pub(super) struct Watcher {
    store: Store,
    scanner: Arc<Scanner>,
    scans: Scans,
    /// Kept while it works, so that a quiet minute needs no sign-in.
    arm: Option<Arm>,
    /// The entries that a scan has answered.
    answered: HashSet<Write>,
    /// When the writes that may have been an apply's stop settling.
    second_looks: BTreeSet<DateTime<Utc>>,
    /// By what failed last time: a subscription's log, `SETUP` or `SCAN`.
    setbacks: HashMap<String, Setback>,
}

const SETUP: &str = "setup";
const SCAN: &str = "scan";
const MOST_TICKS_SKIPPED: u32 = 15;

/// What keeps failing is tried half as often each time.
#[derive(Default)]
struct Setback {
    pause: u32,
    ticks_left: u32,
}

impl Watcher {
    pub fn new(store: Store, scanner: Arc<Scanner>, scans: Scans) -> Self {
        let (arm, answered, second_looks, setbacks) = Default::default();
        Self { store, scanner, scans, arm, answered, second_looks, setbacks }
    }

    pub async fn run(mut self, every: Duration) {
        let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + every, every);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            self.setbacks.values_mut().for_each(|setback| setback.ticks_left = setback.ticks_left.saturating_sub(1));
            let asked = self.ask().await;
            let writes = self.note(SETUP, asked).unwrap_or_default();
            self.answer(writes).await;
        }
    }

    fn is_due(&self, what: &str) -> bool {
        self.setbacks.get(what).is_none_or(|setback| setback.ticks_left == 0)
    }

    /// The first of a run of failures is logged.
    fn note<T>(&mut self, what: &str, outcome: Result<T>) -> Option<T> {
        let error = match outcome {
            Ok(value) => {
                self.setbacks.remove(what);
                return Some(value);
            }
            Err(error) => format!("{what}: {error:#}"),
        };
        let setback = self.setbacks.entry(what.to_owned()).or_default();
        if setback.pause == 0 {
            warn!(reason = %plain(&error), "the Activity Log is not watched, so drift waits for a scheduled scan");
        }
        setback.pause = (setback.pause * 2).clamp(1, MOST_TICKS_SKIPPED);
        setback.ticks_left = setback.pause;
        self.arm = None;
        None
    }

    /// What was written lately in the last scan's subscriptions.
    async fn ask(&mut self) -> Result<Vec<Write>> {
        let memory = self.store.memory(&self.scanner.settings.estate).await?;
        let arm = match self.arm.take() {
            Some(arm) => arm,
            None => self.scanner.arm().await?,
        };
        let (arm, since) = (&self.arm.insert(arm).clone(), Utc::now() - OVERLAP);
        let due = memory.subscriptions.iter().filter(|id| self.is_due(id)).filter_map(|id| ResourceId::parse(id));
        let asked = join_all(due.map(|id| async move {
            let mut found = Vec::new();
            let outcome = writes::read(arm, &id, since, &mut found).await;
            (id, outcome.map(|()| found).map_err(Into::into))
        }));
        let found = asked.await.into_iter().filter_map(|(id, outcome)| self.note(id.as_str(), outcome));
        Ok(found.flatten().filter(|write| write.time >= since).collect())
    }

    async fn answer(&mut self, mut writes: Vec<Write>) {
        let (now, settle) = (Utc::now(), self.scanner.settings.settle);
        let occasion = Occasion { pace: Pace::Prompted, by_hand: by_hand(&mut writes) };
        writes.retain(|write| write.has_ended && !self.answered.contains(write));
        let has_settled = self.second_looks.first().is_some_and(|time| *time <= now) && self.scans.left_some_settling();
        if has_settled || !writes.is_empty() {
            if !self.is_due(SCAN) {
                return;
            }
            let outcome = self.scans.prompt(occasion).await.map_err(anyhow::Error::msg);
            // After a failure, the same entries are new again.
            let Some(()) = self.note(SCAN, outcome) else { return };
            self.second_looks.extend(writes.iter().map(|write| write.time + settle));
            self.answered.extend(writes);
        }
        self.second_looks.retain(|time| *time > now);
        self.answered.retain(|write| write.time >= now - OVERLAP * 2);
    }
}

/// The families, and the resources outside any, whose last entry is of a write in the portal.
fn by_hand(writes: &mut [Write]) -> HashMap<ResourceId, DateTime<Utc>> {
    writes.sort_by_key(|write| (write.time, write.has_ended));
    let last: HashMap<_, _> = writes.iter().map(|write| (write.resource.family_or_self(), write)).collect();
    last.into_iter().filter(|(_, write)| write.is_by_hand).map(|(id, write)| (id, write.time)).collect()
}
