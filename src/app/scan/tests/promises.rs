//! What a story holds each scan to. What is true comes from the ledger; all that is kept here is what users were shown.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use super::layout::SiteNumber;
use super::ledger::Ledger;
use super::secrets::{holds_secret, rendered};
use super::symptom::{Subject, Symptom, Symptoms, symptoms};
use super::weather::{Trouble, Weather};
use crate::model::message::{Entry, Message};
use crate::model::report::{Finding, Kind, Report};

const EMPTY: &[Trouble] = &[Trouble::Emptied, Trouble::ZeroBytes];
const UNKNOWN: &[Trouble] = &[Trouble::Emptied, Trouble::ZeroBytes, Trouble::Unreadable];

/// All that one scan put out.
pub struct Outputs {
    pub report: Report,
    pub open: Vec<Finding>,
    /// Every period so far that was closed as absorbed.
    pub absorbed: Vec<Finding>,
    pub messages: Vec<Message>,
}

#[derive(Default)]
pub struct Promises {
    /// Each promise that was broken, and by what.
    pub broken: Vec<(&'static str, String)>,
    /// As the last scan left them.
    pub open: Vec<Finding>,
    /// What a receiver who has read every message believes to be open.
    heard: Symptoms,
    /// What each acknowledged finding showed at the time.
    acknowledged: BTreeMap<Subject, Symptoms>,
    /// Findings that may be announced once more, since a part of them was absorbed.
    partly_absorbed: Vec<Subject>,
    true_before: Symptoms,
    /// What each state held when a scan last read it.
    held: BTreeSet<SiteNumber>,
}

fn told(entries: &[Entry]) -> Symptoms {
    symptoms(entries.iter().map(|entry| &entry.finding))
}

impl Promises {
    pub fn note_acknowledgement(&mut self, finding: &Finding) {
        self.acknowledged.insert(Subject::of(finding), symptoms([finding]));
    }

    fn hold(&mut self, promise: &'static str, is_kept: bool, evidence: impl Debug) {
        if !is_kept {
            self.broken.push((promise, format!("{evidence:?}")));
        }
    }

    pub fn check(&mut self, ledger: &mut Ledger, weather: &Weather, outputs: Outputs) {
        let truth = self.truth(ledger, weather);
        self.report_is_true(ledger, weather, &truth, &outputs);
        self.seen_drift_stays(ledger, weather, &outputs);
        for message in &outputs.messages {
            self.closings_are_true(ledger, weather, &truth, message);
            self.announcements_have_cause(ledger, message);
        }
        self.acknowledgements_cover_what_was_seen(ledger, &outputs);
        if weather.is_calm() {
            self.nothing_is_untold_or_left_over(ledger, &truth, &outputs);
        }
        let text = rendered(&outputs.report);
        self.hold("no report shows a secret", !holds_secret(&text), text.lines().find(|line| holds_secret(line)));
        let text = serde_json::to_string(&outputs.messages).unwrap();
        self.hold("no message shows a secret", !holds_secret(&text), text);
        (self.open, self.true_before) = (outputs.open, truth);
    }

    /// The ledger's, and what an emptied state adds.
    fn truth(&mut self, ledger: &Ledger, weather: &Weather) -> Symptoms {
        let mut subjects = Vec::new();
        for (number, site) in ledger.layout.sites.iter().enumerate() {
            let is_in_state = ledger.is_in_state(number);
            if weather.troubles(Some(&site.state), EMPTY) {
                subjects.push(Subject::new(Kind::StateEmptied, &site.state, ""));
                // No scan has seen that the state had it, so it is a stranger like any other.
                if is_in_state && !self.held.contains(&number) {
                    subjects.extend([Kind::Orphaned, Kind::Unmanaged].map(|kind| Subject::new(kind, &site.id, "")));
                }
            } else if !weather.troubles(Some(&site.state), UNKNOWN) {
                self.held.remove(&number);
                self.held.extend(is_in_state.then_some(number));
            }
        }
        subjects
            .into_iter()
            .map(|subject| Symptom { subject, difference: None })
            .chain(ledger.true_symptoms())
            .collect()
    }

    fn report_is_true(&mut self, ledger: &mut Ledger, weather: &Weather, truth: &Symptoms, outputs: &Outputs) {
        let found = symptoms(&outputs.report.findings);
        for symptom in &found {
            // A mere `unmanaged` is not worth a GET, so a stale row can give one for what has been deleted.
            let has_left = |it: &Symptom| it.subject == Subject::new(Kind::Missing, &symptom.subject.id, "");
            let lingers = weather.stale_lists.is_some()
                && symptom.subject.kind == Kind::Unmanaged
                && (self.true_before.contains(symptom) || ledger.absorbed_symptoms().iter().any(has_left));
            self.hold("no finding is false", truth.contains(symptom) || lingers, symptom);
        }
        for finding in &outputs.report.findings {
            let is_open = outputs.open.iter().any(|open| open.id == finding.id);
            self.hold("what is reported is open", is_open, Subject::of(finding));
        }
        let confirmed = symptoms(outputs.report.findings.iter().filter(|finding| !finding.settling));
        for drift in &mut ledger.drifts {
            drift.was_seen |= confirmed.contains(&drift.symptom);
        }
        if weather.is_calm() {
            let due: Symptoms = ledger.due().map(|drift| drift.symptom.clone()).collect();
            self.hold("a calm scan finds every drift", due.is_subset(&found), &due - &found);
            self.hold("one incident is one finding", found.is_subset(&due), &found - &due);
        }
    }

    fn seen_drift_stays(&mut self, ledger: &mut Ledger, weather: &Weather, outputs: &Outputs) {
        let (open, absorbed, found) =
            (symptoms(&outputs.open), symptoms(&outputs.absorbed), symptoms(&outputs.report.findings));
        let mut events = Vec::new();
        for drift in ledger.drifts.iter().filter(|drift| drift.was_seen) {
            let symptom = &drift.symptom;
            let is_kept = open.contains(symptom) || drift.is_absorbed && absorbed.contains(symptom);
            self.hold("a drift that was seen is open or absorbed until it is mended", is_kept, symptom);
            let is_locked = weather.troubles(Some(&ledger.site(drift).state), &[Trouble::Locked]);
            let happened = [
                ("open and outranked", !drift.is_absorbed && ledger.is_outranked(drift)),
                ("open and out of sight", !drift.is_absorbed && !found.contains(symptom)),
                ("open under a stale list", weather.stale_lists.is_some() && !drift.is_absorbed),
                (
                    "open and copied into its parent",
                    drift.kind() == Kind::Orphaned && ledger.copies.contains(&drift.site),
                ),
                ("an exposure outlives a refresh", drift.is_refreshed && !drift.is_absorbed && found.contains(symptom)),
                ("a change absorbed", drift.is_absorbed && drift.kind() == Kind::Changed),
                ("a deletion absorbed", drift.is_absorbed && drift.kind() == Kind::Missing),
                ("absorbed in part", drift.is_absorbed && ledger.due().any(|it| it.symptom.subject == symptom.subject)),
                ("refreshed under a lock", drift.is_absorbed && is_locked && symptoms(&self.open).contains(symptom)),
            ];
            events.extend(happened.into_iter().filter_map(|(event, did)| did.then_some(event)));
        }
        ledger.events.extend(events);
        for earlier in std::mem::take(&mut self.open).iter().filter(|it| weather.troubles(it.state.as_deref(), UNKNOWN))
        {
            let is_open = outputs.open.iter().any(|finding| finding.id == earlier.id);
            self.hold("an emptied or unreadable state closes nothing", is_open, Subject::of(earlier));
        }
    }

    fn closings_are_true(&mut self, ledger: &mut Ledger, weather: &Weather, truth: &Symptoms, message: &Message) {
        let absorbed = ledger.absorbed_symptoms();
        for symptom in told(&message.resolved) {
            let lasts = absorbed.contains(&symptom) || truth.iter().any(|it| it.subject == symptom.subject);
            self.hold("no message calls a drift resolved while it lasts", !lasts, &symptom);
            self.heard.retain(|heard| heard.subject != symptom.subject);
            ledger.events.insert("resolved");
        }
        for entry in &message.absorbed {
            let is_locked = weather.troubles(entry.finding.state.as_deref(), &[Trouble::Locked]);
            self.hold("nothing is absorbed while its state is locked", !is_locked, Subject::of(&entry.finding));
        }
        for symptom in told(&message.absorbed) {
            self.hold("only what a refresh took in is called absorbed", absorbed.contains(&symptom), &symptom);
            // What was mended since the last announcement goes with it, unannounced.
            self.heard.retain(|heard| heard.subject != symptom.subject || truth.contains(heard));
            self.partly_absorbed.push(symptom.subject);
        }
    }

    fn announcements_have_cause(&mut self, ledger: &mut Ledger, message: &Message) {
        for Entry { finding, .. } in &message.opened {
            let (subject, shown) = (Subject::of(finding), symptoms([finding]));
            let mut has_cause = !shown.is_subset(&self.heard) || self.partly_absorbed.contains(&subject);
            for drift in ledger.drifts.iter_mut().filter(|drift| shown.contains(&drift.symptom)) {
                has_cause |= !std::mem::replace(&mut drift.was_announced, true);
            }
            self.hold("nothing is announced again without cause", has_cause, &shown);
            let is_covered = self.acknowledged.get(&subject).is_some_and(|covered| shown.is_subset(covered));
            let is_quiet = is_covered && !self.partly_absorbed.contains(&subject);
            self.hold("what is acknowledged is not announced", !is_quiet, &shown);
            self.partly_absorbed.retain(|other| *other != subject);
            self.heard.retain(|heard| heard.subject != subject);
            self.heard.extend(shown);
        }
    }

    fn acknowledgements_cover_what_was_seen(&mut self, ledger: &mut Ledger, outputs: &Outputs) {
        for (subject, covered) in std::mem::take(&mut self.acknowledged) {
            let Some(finding) = outputs.open.iter().find(|finding| Subject::of(finding) == subject) else { continue };
            let (shown, is_acknowledged) = (symptoms([finding]), finding.acknowledged.is_some());
            if shown.is_subset(&covered) {
                self.hold("an acknowledgement lasts while nothing is new", is_acknowledged, &shown);
                ledger.events.insert("an acknowledgement lasts");
            } else {
                self.hold("a new difference ends an acknowledgement", !is_acknowledged || finding.settling, &shown);
                ledger.events.insert("a drift joins an acknowledged finding");
            }
            if is_acknowledged {
                self.acknowledged.insert(subject, covered);
            }
        }
    }

    fn nothing_is_untold_or_left_over(&mut self, ledger: &mut Ledger, truth: &Symptoms, outputs: &Outputs) {
        let mut has_joined = false;
        for symptom in ledger.due().map(|drift| &drift.symptom) {
            let is_covered = self.acknowledged.values().any(|covered| covered.contains(symptom));
            self.hold("each drift is announced", self.heard.contains(symptom) || is_covered, symptom);
            let is_older = |it: &Symptom| it.subject == symptom.subject && self.true_before.contains(it);
            has_joined |= !self.true_before.contains(symptom) && self.heard.iter().any(is_older);
        }
        ledger.events.extend(has_joined.then_some("a drift joins an announced finding"));
        for symptom in symptoms(&outputs.open) {
            // What was wrong with a resource that has since been deleted may wait for that to be mended.
            let mut sites = ledger.layout.sites.iter().filter(|site| site.id == symptom.subject.id);
            let waits = sites.any(|site| ledger.deletions(site).any(|deletion| !deletion.is_absorbed));
            self.hold("nothing stays open once it is mended or absorbed", truth.contains(&symptom) || waits, symptom);
        }
        for heard in self.heard.clone() {
            let is_open = outputs.open.iter().any(|finding| Subject::of(finding) == heard.subject);
            self.hold("a receiver hears of the end of what it was told", is_open, heard);
        }
    }
}
