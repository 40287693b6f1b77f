//! Who last wrote a finding's resource, and what Azure answered. Best effort: a failure is a note, never a gap.

mod ahead;
pub mod by_policy;
mod event;
mod query;
mod trail;
pub mod unfinished;
pub mod writes;

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, Utc};
use futures::future::{join, join_all};
use tokio::task::JoinSet;

pub use self::ahead::Ahead;
use self::event::{Event, QUESTION};
pub use self::query::LOG;
use self::trail::Trail;
use crate::azure::Arm;
use crate::model::record::Record;
use crate::model::report::{Finding, Kind};

/// Fills in `activity`, with all requests sent at once. Returns notes on what could not be looked up.
pub async fn attribute(
    arm: &Arm,
    ahead: Ahead,
    findings: &mut [Finding],
    open: &[Record],
    now: DateTime<Utc>,
) -> Vec<String> {
    let open: HashMap<&str, &Finding> =
        open.iter().map(|Record { finding, .. }| (finding.id.as_str(), finding)).collect();
    let mut wanted = Vec::new();
    // An edit comes with the write that made it one.
    for finding in findings.iter_mut().filter(|finding| finding.kind != Kind::Edited) {
        // The log lags by minutes, so what was read for a settling finding may be the write before.
        let same = open.get(finding.id.as_str()).filter(|old| !old.settling && old.changes == finding.changes);
        finding.activity = same.and_then(|old| old.activity.clone());
        if finding.activity.is_none() {
            wanted.extend(Trail::of(finding).map(|trail| (trail, finding)));
        }
    }

    let mut resources: BTreeSet<_> = wanted.iter().flat_map(|(trail, _)| trail.resources()).cloned().collect();
    let asked = ahead.take(&mut resources);
    let (scopes, left_out) = query::scopes(&resources);
    let parse = |row: &str| Event::parse(row).filter(|event| resources.contains(&event.resource));
    let rest = join_all(scopes.iter().map(|scope| query::read(arm, scope, &QUESTION, now, parse)));
    let (asked, rest) = join(join_all(asked.into_iter().map(JoinSet::join_all)), rest).await;

    let mut notes = BTreeSet::from_iter(QUESTION.left_out(left_out));
    let mut events: HashMap<_, Vec<_>> = HashMap::new();
    for answer in asked.into_iter().flatten().chain(rest) {
        notes.extend(answer.note);
        for event in answer.events {
            events.entry(event.resource.clone()).or_default().push(event);
        }
    }
    for (trail, finding) in wanted {
        finding.activity = trail.pick(&events);
    }
    notes.into_iter().collect()
}
