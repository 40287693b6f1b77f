//! Many scans with a database, while people break, mend, refresh and acknowledge things between them.
//!
//! `AZDRIFT_STORIES=100..2000` tells the stories of other seeds, and `AZDRIFT_STORIES=7..8` only one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use fastrand::Rng;
use serde_json::json;
use strum::IntoEnumIterator;

use super::layout::Role;
use super::ledger::{Ledger, SORTS};
use super::promises::{Outputs, Promises};
use super::rig::Rig;
use super::secrets::holds_secret;
use super::symptom::Subject;
use super::weather::{Trouble, Weather};
use crate::model::message::Route;
use crate::model::report::{Acknowledgement, Severity};
use crate::net::retry::Timing;
use crate::simulator::Estate;
use crate::simulator::faults::Fault;
use crate::store::{Acknowledged, Order, Store, Turn};

const SEEDS: Range<u64> = 0..60;
const RECEIVER: &str = "inbox";
/// Besides each sort of drift and each trouble of a state.
const EVENTS: [&str; 14] = [
    "resolved",
    "open and outranked",
    "open and out of sight",
    "open under a stale list",
    "open and copied into its parent",
    "a copy outlives its orphan",
    "an exposure outlives a refresh",
    "a change absorbed",
    "a deletion absorbed",
    "absorbed in part",
    "refreshed under a lock",
    "an acknowledgement lasts",
    "a drift joins an acknowledged finding",
    "a drift joins an announced finding",
];

struct Story {
    rng: Rng,
    ledger: Ledger,
    promises: Promises,
    rig: Rig,
    turn: Turn,
    fired: BTreeSet<Fault>,
    /// By promise: the story up to where it was first broken.
    breaches: BTreeMap<&'static str, Vec<String>>,
}

impl Story {
    async fn tell(seed: u64, store: &Store) -> Self {
        let mut rig = Rig::new(Estate::default());
        rig.settings.estate = format!("estate-{seed}");
        rig.settings.routes =
            vec![Route { receiver: RECEIVER.into(), min_severity: Severity::Info, labels: [].into() }];
        // SQLite works on threads that a paused clock would not wait for, so the clock runs and the waits are short.
        rig.timing = Timing { first_backoff: Duration::from_micros(100), stall: Duration::from_millis(1) };
        rig.azure().slowest = Duration::ZERO;
        let mut story = Self {
            rng: Rng::with_seed(seed.rotate_left(32)),
            ledger: Ledger::new(seed),
            promises: Promises::default(),
            turn: store.take_turn(&rig.settings.estate).await.unwrap(),
            rig,
            fired: BTreeSet::new(),
            breaches: BTreeMap::new(),
        };
        story.ledger.log.push(format!("seed {seed}"));
        (0..story.rng.usize(1..4)).for_each(|_| story.ledger.make_drift(&mut story.rng));
        story.scan(Weather::default()).await;
        for _ in 0..7 {
            for _ in 0..story.rng.usize(..4) {
                story.act().await;
            }
            let weather = Weather::random(&mut story.rng, &story.ledger.layout.states);
            story.scan(weather).await;
        }
        story.scan(Weather::default()).await;
        story.ledger.mend_all();
        story.scan(Weather::default()).await;
        story
    }

    async fn act(&mut self) {
        let (rng, ledger) = (&mut self.rng, &mut self.ledger);
        match (rng.u8(..10), rng.choice(0..ledger.drifts.len()), rng.choice(&self.promises.open).cloned()) {
            (0..2, Some(drift), _) => ledger.mend(drift),
            (2..4, Some(drift), _) => ledger.refresh(&ledger.site(&ledger.drifts[drift]).state.clone()),
            (4..6, _, Some(finding)) => {
                ledger.log.push(format!("acknowledge {:?}", Subject::of(&finding)));
                let known = Acknowledgement::starting_now("known", Duration::from_hours(24), None).unwrap();
                let stored = self.turn.store.acknowledge(&self.rig.settings.estate, &finding.id, Some(&known), None);
                assert_eq!(stored.await.unwrap(), Acknowledged::Stored);
                self.promises.note_acknowledgement(&finding);
                let drift = ledger.drifts.iter().find(|drift| drift.symptom.subject == Subject::of(&finding));
                if let Some(site) = drift.map(|drift| drift.site).filter(|_| rng.bool()) {
                    ledger.make_drift_near(Some(site), rng);
                }
            }
            _ => ledger.make_drift(rng),
        }
    }

    async fn scan(&mut self, weather: Weather) {
        let ledger = &mut self.ledger;
        ledger.log.push(if weather.is_calm() { "SCAN".into() } else { format!("SCAN in {weather:?}") });
        ledger.events.extend(weather.state.as_ref().map(|(_, trouble)| <&str>::from(trouble)));
        let is_stale = |copy: &usize| {
            ledger.layout.sites[*copy].role == Role::Spare && ledger.drifts.iter().all(|drift| drift.site != *copy)
        };
        let has_stale_copy = ledger.copies.iter().any(is_stale);
        ledger.events.extend(has_stale_copy.then_some("a copy outlives its orphan"));

        weather.stage(&mut self.rig, ledger);
        self.rig.azure().schedule.longest_pause = 0;
        let outputs = self.outputs().await;
        self.fired.extend(&self.rig.azure().schedule.fired);
        self.promises.check(&mut self.ledger, &weather, outputs);
        for (promise, evidence) in self.promises.broken.drain(..) {
            self.breaches.entry(promise).or_insert_with(|| [&self.ledger.log[..], &[evidence]].concat());
        }
    }

    async fn outputs(&mut self) -> Outputs {
        let report = self.rig.scan(Some(&mut self.turn)).await;
        let (store, estate) = (&self.turn.store, &self.rig.settings.estate);
        let everything = serde_json::from_value(json!({"status": "all", "limit": "1000"})).unwrap();
        let periods = store.findings(estate, &everything, Order::WorstFirst).await.unwrap().findings;
        let with_status = |status: &str| {
            periods.iter().filter(|period| json!(period.status) == status).map(|it| it.finding.clone()).collect()
        };
        let (mut messages, now) = (Vec::new(), Utc::now());
        while let Some(mut claim) = store.claim_message(estate, RECEIVER, now, now + TimeDelta::hours(1)).await.unwrap()
        {
            let entries = claim.message.entry_count();
            store.mark_delivered(&mut claim, entries).await.unwrap();
            messages.push(claim.message);
        }
        Outputs { report, open: with_status("open"), absorbed: with_status("absorbed"), messages }
    }
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("AZDRIFT_STORIES") else { return SEEDS };
    let (start, end) = text.split_once("..").expect("a range such as 100..2000");
    start.parse().unwrap()..end.parse().unwrap()
}

#[tokio::test]
async fn drift_is_told_once_and_stays_open_until_it_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&format!("sqlite://{}", folder.path().join("db").display())).await.unwrap();
    let (mut events, mut fired) = (BTreeSet::new(), BTreeSet::new());
    let mut breaches: BTreeMap<&str, Vec<Vec<String>>> = BTreeMap::new();
    for seed in seeds() {
        let story = Story::tell(seed, &store).await;
        events.extend(story.ledger.events);
        fired.extend(story.fired);
        story.breaches.into_iter().for_each(|(promise, log)| breaches.entry(promise).or_default().push(log));
    }
    for (promise, logs) in &mut breaches {
        logs.sort_by_key(Vec::len);
        let seeds: Vec<_> = logs.iter().map(|log| log[0].as_str()).collect();
        eprintln!("Not true that {promise}: {}. The shortest:\n  {}\n", seeds.join(", "), logs[0].join("\n  "));
    }
    let files = fs::read_dir(folder.path()).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&files.collect::<Vec<_>>().concat()).into_owned();
    assert!(stored.contains("vnet-team0") && !holds_secret(&stored), "the database's files hold a secret");
    assert!(breaches.is_empty(), "{:#?}", breaches.keys());
    if seeds() == SEEDS {
        assert_eq!(events, EVENTS.into_iter().chain(SORTS).chain(Trouble::iter().map(Into::into)).collect());
        assert_eq!(fired, Fault::iter().collect());
    }
}
