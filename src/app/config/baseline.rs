//! Writes ignore rules for the findings of today, so that a team can start from quiet.

use chrono::NaiveDate;
use toml::Value;

use crate::model::pattern::escape;
use crate::model::report::{Finding, Kind};
use crate::triage::Traits;

/// `[[ignore]]` tables to append to a config.
pub fn baseline(findings: &[Finding], reason: &str, expires: Option<NaiveDate>) -> String {
    findings.iter().map(|finding| table(finding, reason, expires)).collect()
}

fn table(finding: &Finding, reason: &str, expires: Option<NaiveDate>) -> String {
    // Only the finding's ID tells two facets of a resource apart. The kind and subject are for the reader.
    let mut keys = vec![("finding", Value::from(finding.id.as_str())), ("kind", finding.kind.to_string().into())];
    match (&finding.resource_id, &finding.state) {
        (Some(id), _) if !id.is_empty() => keys.push(("resource_id", escape(id).into())),
        (None, Some(state)) => keys.push(("state", escape(state).into())),
        _ => {}
    }
    if matches!(finding.kind, Kind::Changed | Kind::Edited) && !finding.changes.is_empty() {
        let attributes: Vec<_> = finding.changes.iter().map(|change| escape(&change.attribute.to_string())).collect();
        keys.push(("attribute", attributes.into()));
    }
    if finding.exposes {
        keys.extend([("exposes", true.into()), ("seen", Traits::from(finding).seen().into())]);
    }
    keys.push(("reason", reason.into()));

    let keys: String = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    let expires = expires.map(|day| format!("expires = {day}\n")).unwrap_or_default();
    // The first line break ends a config's last line, should it lack one.
    format!("\n[[ignore]]\n{keys}{expires}")
}
