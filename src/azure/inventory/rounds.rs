//! Makes the reads that a judgement asks for. A slow one holds up only the verdicts that wait for it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use indicatif::ProgressBar;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::collect::Collector;
use super::{Found, Inventory, Need, Read, Resource, Watched};
use crate::azure::{Arm, ArmError};
use crate::model::resource_id::ResourceId;

/// Answers are gathered for this long before the next judgement, unless all have come.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// And for this many times as long as the last judgement took, since that grows with the estate.
const PATIENCE_PER_JUDGEMENT: u32 = 10;
/// Lists of this many rows put the next judgement off until they stop for `LULL`. Those that came during it would pile
/// up, each row with a copy of its ID.
const LONG_LIST: usize = 50;
const LULL: Duration = Duration::from_millis(500);

/// Of a subscription's scarce lists: for the pages of its list of accounts, and for what is written before the next scan.
const KEPT_FROM_OPTIONAL: usize = 10;
const KEPT_FROM_WRITTEN: usize = 3;

pub struct Rounds<'a> {
    collector: Collector,
    progress: &'a ProgressBar,
    tasks: JoinSet<(Read, Found, Result<(), ArmError>)>,
    under_way: HashSet<Read>,
    /// How many more scarce lists each subscription can afford in this scan.
    rations: HashMap<Option<ResourceId>, usize>,
    judging_since: Instant,
}

impl<'a> Rounds<'a> {
    /// `whole` are the resources that an azapi instance stands for.
    pub fn new(arm: Arm, whole: HashSet<ResourceId>, progress: &'a ProgressBar) -> Self {
        progress.set_message("Reading Azure");
        let (tasks, under_way, rations) = Default::default();
        Self {
            collector: Collector::new(arm, whole),
            progress,
            tasks,
            under_way,
            rations,
            judging_since: Instant::now(),
        }
    }

    pub fn watching(mut self, watched: Watched) -> Self {
        self.collector.watched = watched.into();
        self
    }

    pub fn is_idle(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Starts those that are not under way. The client's limiter paces them. Scarce lists go to whoever is first.
    pub fn start(&mut self, reads: impl IntoIterator<Item = (Read, Need)>) {
        for (read, need) in reads {
            if !self.under_way.insert(read.clone()) {
                continue;
            }
            self.progress.inc_length(1);
            let is_spared = read.is_scarce() && !self.draw_ration(&read, need);
            let mut collector = self.collector.clone();
            if matches!(need, Need::Optional | Need::Routine) && read.family().is_some() {
                collector.arm = collector.arm.unhurried();
            }
            self.tasks.spawn(async move {
                let mut found = Found::default();
                let outcome = match is_spared {
                    true => Err(ArmError::Spared),
                    // Boxed, so that a finished task that waits for its turn holds no request's buffers.
                    false => Box::pin(carry_out(&collector, &read, &mut found)).await,
                };
                (read, found, outcome)
            });
        }
    }

    /// False if the list is to be spared.
    fn draw_ration(&mut self, list: &Read, need: Need) -> bool {
        let room = || self.collector.arm.room_for(&list.path());
        let left = self.rations.entry(list.scope().subscription()).or_insert_with(room);
        let is_granted = match need {
            Need::Optional => *left > KEPT_FROM_OPTIONAL,
            Need::RecentlyWritten => *left > KEPT_FROM_WRITTEN,
            Need::Routine | Need::Urgent => true,
        };
        *left = left.saturating_sub(is_granted.into());
        is_granted
    }

    /// Until every read has ended, or some have and the rest are slow.
    /// `lend_text` may give an ID a copy of its text that is held anyway.
    pub async fn wait(&mut self, inventory: &mut Inventory, lend_text: impl Fn(&mut ResourceId)) {
        let patience = LEAST_PATIENCE.max(self.judging_since.elapsed() * PATIENCE_PER_JUDGEMENT);
        let mut limit = None;
        loop {
            let next = match limit {
                Some(limit) => timeout_at(limit, self.tasks.join_next()).await.ok().flatten(),
                None => self.tasks.join_next().await,
            };
            let Some(done) = next else { break };
            let (read, mut found, outcome) = done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            for Resource { id, inlined, .. } in &mut found.resources {
                inlined.iter_mut().chain([id]).for_each(&lend_text);
            }
            found.sights.iter_mut().for_each(|((id, _), _)| lend_text(id));
            self.under_way.remove(&read);
            let limit = limit.get_or_insert(Instant::now() + patience);
            if found.resources.len() >= LONG_LIST {
                *limit = (Instant::now() + LULL).max(*limit);
            }
            inventory.record(read, found, outcome);
            self.progress.inc(1);
        }
        self.judging_since = Instant::now();
    }
}

async fn carry_out(collector: &Collector, read: &Read, found: &mut Found) -> Result<(), ArmError> {
    collector.sleepers.allow(&collector.arm, read).await?;
    // Service Bus and API Management have subscriptions of their own, and use ARM's code for one that is gone.
    let is_inner = read.scope().pairs().skip(1).any(|(collection, _)| collection.eq_ignore_ascii_case("subscriptions"));
    match collector.read(read, found).await {
        Err(ArmError::SubscriptionUnreadable { code })
            if is_inner && code.eq_ignore_ascii_case("SubscriptionNotFound") =>
        {
            Err(ArmError::NotFound { code })
        }
        outcome => outcome,
    }
}
