//! What each receiver is to hear: how the stored findings differ from what it was last told.

use std::collections::{HashMap, HashSet};

use crate::model::cause::by_cause;
use crate::model::message::{Announcement, Entry, Message, News, Route, Told};
use crate::model::report::{Finding, Report, Status};

/// The findings once a scan is stored, each list worst first.
pub struct StoredFindings<'a> {
    pub report: &'a Report,
    pub open_ids: &'a HashSet<String>,
    /// The open ones that may be news to some receiver.
    pub untold: &'a [Finding],
    /// The periods that this scan ended, and the last one of each other announced finding that is no longer open.
    pub closed: &'a [(Status, Finding)],
}

pub fn news(
    route: &Route,
    told: &Told,
    StoredFindings { report, open_ids, untold, closed }: &StoredFindings<'_>,
) -> News {
    let labels: HashMap<_, _> = report.states.iter().map(|state| (&state.name, &state.labels)).collect();
    let entry = |finding: &Finding, still_open| Entry {
        labels: finding.state.as_ref().and_then(|name| labels.get(name).copied()).cloned().unwrap_or_default(),
        finding: finding.clone().without_patch(),
        still_open,
        cause: None,
    };
    let [resolved, absorbed] = [Status::Resolved, Status::Absorbed].map(|wanted| {
        let ended = closed.iter().filter(|(status, _)| *status == wanted);
        let entries = ended.map(|(_, finding)| entry(finding, open_ids.contains(&finding.id)));
        // Drift that a refresh took in before it was announced is drift all the same.
        let is_due = |it: &Entry| told.contains_key(&it.finding.id) || wanted == Status::Absorbed && wants(route, it);
        with_causes(entries.filter(is_due).collect())
    });
    let untold = untold.iter().filter(|finding| may_be_news(route, Some(told), finding));
    let opened = with_causes(untold.map(|finding| entry(finding, false)).filter(|entry| wants(route, entry)).collect());
    let (estate, scan_id) = (report.scan.estate.clone(), report.scan.id.clone());
    let message = Message { estate, scan_id, time: report.scan.finished_at, opened, resolved, absorbed };
    News {
        told: message.opened.iter().map(|entry| entry.finding.id.clone()).collect(),
        ended: told.keys().filter(|id| !open_ids.contains(*id)).cloned().collect(),
        message: (message.entry_count() > 0).then_some(message),
    }
}

/// Decided here and stored with the message, since a queued finding has lost the seals of its hidden values.
fn with_causes(entries: Vec<Entry>) -> Vec<Entry> {
    let marked = by_cause(entries, |entry| &entry.finding).into_iter().flat_map(|alike| {
        let cause = (alike.len() > 1).then(|| alike[0].finding.id.clone());
        alike.into_iter().map(move |entry| Entry { cause: cause.clone(), ..entry })
    });
    marked.collect()
}

/// But for its state's labels, which the route may select too.
pub fn may_be_news(route: &Route, told: Option<&Told>, finding: &Finding) -> bool {
    matters(route, finding) && told.and_then(|told| told.get(&finding.id)) != Some(&Announcement::Current)
}

fn matters(route: &Route, finding: &Finding) -> bool {
    !finding.settling && finding.acknowledged.is_none() && finding.severity >= route.min_severity
}

fn wants(route: &Route, Entry { finding, labels, .. }: &Entry) -> bool {
    matters(route, finding) && route.labels.iter().all(|(key, value)| labels.get(key) == Some(value))
}
