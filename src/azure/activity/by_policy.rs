//! Which findings are Azure Policy's work: by the names that its built-in definitions use, or by its events.

use std::collections::{BTreeSet, HashMap, HashSet};

use chrono::{DateTime, Utc};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use super::event::Word;
use super::query::{self, Question};
use crate::azure::Arm;
use crate::model::resource_id::ResourceId;

const QUESTION: Question = Question {
    fields: "correlationId,eventTimestamp,operationName,properties,resourceId,status",
    otherwise: "what Azure Policy did there may be reported",
};

/// Globs for the ARM type and the name. The portal gives a hand-installed agent the same name.
const BUILT_IN_NAMES: &[(&str, &[&str])] = &[
    ("microsoft.insights/diagnosticsettings", &["setByPolicy*", "*DiagnosticsLogsToWorkspace"]),
    ("microsoft.network/privateendpoints/privatednszonegroups", &["deployedByPolicy"]),
    (
        "microsoft.authorization/policyassignments",
        &[
            "SecurityCenterBuiltIn",
            "DataProtectionSecurityCenter",
            "OpenSourceRelationalDatabasesProtectionSecurityCenter",
        ],
    ),
    ("microsoft.guestconfiguration/guestconfigurationassignments", &["AzureLinuxBaseline", "AzureWindowsBaseline"]),
    (
        "microsoft.*/*machine*/extensions",
        &[
            "AzurePolicyforLinux",
            "AzurePolicyforWindows",
            "AzureMonitorLinuxAgent",
            "AzureMonitorWindowsAgent",
            "AzureSecurityLinuxAgent",
            "AzureSecurityWindowsAgent",
            "ChangeTracking-Linux",
            "ChangeTracking-Windows",
            "DependencyAgentLinux",
            "DependencyAgentWindows",
            "IaaSAntimalware",
            "MicrosoftDefenderforSQL",
        ],
    ),
];

/// What Azure Policy may have done to a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PolicyAction {
    Deployed(ResourceId),
    Tagged(ResourceId),
}

/// Those of the deeds that Azure Policy did, and notes on what could not be looked up.
pub async fn confirm(
    arm: &Arm,
    policy_actions: Vec<PolicyAction>,
    now: DateTime<Utc>,
) -> (HashSet<PolicyAction>, Vec<String>) {
    let (mut done, asked): (HashSet<PolicyAction>, HashSet<PolicyAction>) = policy_actions
        .into_iter()
        .partition(|policy_action| matches!(policy_action, PolicyAction::Deployed(id) if has_built_in_name(id)));
    // A deployment is logged on the parent or neighbour that set it off, and a write of tags under an ID of its own.
    let place = |(PolicyAction::Deployed(id) | PolicyAction::Tagged(id)): &PolicyAction| {
        id.group().or_else(|| id.subscription())
    };
    let (scopes, left_out) = query::scopes(&asked.iter().filter_map(place).collect());
    let answers = join_all(scopes.iter().map(|scope| query::read(arm, scope, &QUESTION, now, parse))).await;
    let mut notes = BTreeSet::from_iter(QUESTION.left_out(left_out));
    let mut log = Log::default();
    for answer in answers {
        notes.extend(answer.note);
        answer.events.into_iter().for_each(|event| log.add(event));
    }
    done.extend(asked.into_iter().filter(|policy_action| match policy_action {
        PolicyAction::Deployed(id) => log.deployed.contains(id),
        PolicyAction::Tagged(id) => log.had_the_last_word(id),
    }));
    (done, notes.into_iter().collect())
}

fn has_built_in_name(id: &ResourceId) -> bool {
    let matches = |glob, text: &str| WildMatch::new_case_insensitive(glob).matches(text);
    BUILT_IN_NAMES
        .iter()
        .any(|(arm_type, names)| matches(arm_type, &id.arm_type()) && names.iter().any(|name| matches(name, id.name())))
}

enum Event {
    Deployed(Vec<ResourceId>),
    /// A `modify` or `append` effect altered a request.
    Amended(ResourceId, Request),
    Wrote(ResourceId, Request),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    time: DateTime<Utc>,
    correlation: String,
}

#[derive(Default)]
struct Log {
    deployed: HashSet<ResourceId>,
    amendments: HashMap<ResourceId, BTreeSet<Request>>,
    writes: HashMap<ResourceId, BTreeSet<Request>>,
}

impl Log {
    fn add(&mut self, event: Event) {
        match event {
            Event::Deployed(ids) => self.deployed.extend(ids),
            Event::Amended(id, request) => _ = self.amendments.entry(id).or_default().insert(request),
            Event::Wrote(id, request) => _ = self.writes.entry(id).or_default().insert(request),
        }
    }

    /// Whether a policy altered the last write. After any other write, the tags may be someone else's.
    fn had_the_last_word(&self, id: &ResourceId) -> bool {
        let last = self.writes.get(id).and_then(BTreeSet::last);
        let mut amendments = self.amendments.get(id).into_iter().flatten();
        amendments.any(|amended| last.is_none_or(|write| write.correlation == amended.correlation))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    resource_id: String,
    #[serde(default)]
    correlation_id: String,
    event_timestamp: DateTime<Utc>,
    operation_name: Word,
    status: Word,
    properties: Option<Properties>,
}

/// Each is a JSON list of `{"id": …}`, inside a string.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    created_resources: Option<String>,
    updated_resources: Option<String>,
}

fn parse(row: &str) -> Option<Event> {
    let row = serde_json::from_str(row).ok().filter(|row: &Row| row.status.value.eq_ignore_ascii_case("succeeded"))?;
    let request = Request { time: row.event_timestamp, correlation: row.correlation_id };
    let operation = row.operation_name.value.to_lowercase();
    match operation.strip_prefix("microsoft.authorization/policies/") {
        Some("deployifnotexists/action") => {
            let Properties { created_resources, updated_resources } = row.properties?;
            let lists = created_resources.into_iter().chain(updated_resources);
            let entries = lists.filter_map(|list| serde_json::from_str::<Vec<Value>>(&list).ok()).flatten();
            Some(Event::Deployed(entries.filter_map(|entry| ResourceId::parse(entry["id"].as_str()?)).collect()))
        }
        Some("modify/action" | "append/action") => Some(Event::Amended(ResourceId::parse(&row.resource_id)?, request)),
        None if operation.ends_with("/write") => {
            // A write of tags alone is logged under the resource's tags.
            let id = ResourceId::parse(&row.resource_id)?;
            Some(Event::Wrote(if id.arm_type() == "microsoft.resources/tags" { id.parent()? } else { id }, request))
        }
        _ => None,
    }
}
