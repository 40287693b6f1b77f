//! The `[[ignore]]`, `[[severity]]` and `[[accept_gap]]` tables.

use chrono::{DateTime, NaiveDate, Utc};
use serde::Deserialize;
use toml::Value;

use super::quiet::Quieter;
use crate::detect::Verdict;
use crate::model::pattern::Patterns;
use crate::model::report::{Change, Facts, Finding, Kind, Severity};
use crate::model::resource_id::ResourceId;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoreRule {
    pub finding: Option<String>,
    kind: Option<Kind>,
    r#type: Option<Patterns>,
    resource_id: Option<Patterns>,
    state: Option<Patterns>,
    attribute: Option<Patterns>,
    tag: Option<Patterns>,
    exposes: Option<bool>,
    /// The only exposures that it hides, as `baseline` writes them.
    seen: Option<Vec<String>>,
    #[serde(default)]
    pub by_policy: bool,
    pub reason: String,
    #[serde(default)]
    pub expires: Expiry,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SeverityRule {
    kind: Option<Kind>,
    r#type: Option<Patterns>,
    resource_id: Option<Patterns>,
    state: Option<Patterns>,
    exposes: Option<bool>,
    pub severity: Severity,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AcceptedGap {
    pub scope: Patterns,
    pub reason: String,
    #[serde(default)]
    pub expires: Expiry,
}

/// The last day, in UTC, on which a rule holds.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Expiry(Option<NaiveDate>);

impl Expiry {
    /// The day, once it is over.
    pub fn passed(self, now: DateTime<Utc>) -> Option<NaiveDate> {
        self.0.filter(|last_day| *last_day < now.date_naive())
    }
}

impl TryFrom<Value> for Expiry {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let day = match value {
            Value::Datetime(day) => day.to_string().parse().ok(),
            Value::String(day) => day.parse().ok(),
            _ => None,
        };
        day.map(|day| Self(Some(day))).ok_or("`expires` must be a date, such as 2027-03-31")
    }
}

/// What rules select by, of a verdict or of a stored finding.
#[derive(Clone, Copy)]
pub struct Traits<'a> {
    pub id: &'a str,
    pub kind: Kind,
    pub terraform_type: Option<&'a str>,
    pub resource_id: Option<&'a str>,
    pub state: Option<&'a str>,
    pub changes: &'a [Change],
    pub facts: &'a Facts,
    pub exposes: bool,
    /// Azure Policy deployed the resource or, if it is `changed`, set its tags.
    pub by_policy: bool,
}

impl<'a> From<&'a Verdict<'_>> for Traits<'a> {
    fn from(verdict @ Verdict { id, subject, changes, facts, .. }: &'a Verdict<'_>) -> Self {
        let (terraform_type, state) = (subject.terraform_type, subject.state_name());
        let resource_id = subject.id.as_ref().map(ResourceId::as_str);
        let (kind, exposes) = (verdict.kind(), verdict.exposes());
        Self { id, kind, terraform_type, resource_id, state, changes, facts, exposes, by_policy: false }
    }
}

impl<'a> From<&'a Finding> for Traits<'a> {
    fn from(finding @ Finding { id, changes, facts, .. }: &'a Finding) -> Self {
        let [terraform_type, resource_id, state] =
            [&finding.terraform_type, &finding.resource_id, &finding.state].map(Option::as_deref);
        Self {
            id,
            kind: finding.kind,
            terraform_type,
            resource_id,
            state,
            changes,
            facts,
            exposes: finding.exposes,
            by_policy: false,
        }
    }
}

impl IgnoreRule {
    /// By every selector but `finding`, under which the policy files its rules.
    pub fn selects(&self, finding: Traits<'_>) -> bool {
        self.covers(finding) && (finding.by_policy || !self.by_policy)
    }

    /// As `selects`, before it is known what Azure Policy did.
    pub fn covers(&self, finding: Traits<'_>) -> bool {
        // A baseline goes on hiding its finding once the exposure is mended.
        let exposes = self.exposes.filter(|_| self.seen.is_none());
        selects(finding, self.kind, exposes, [&self.r#type, &self.resource_id, &self.state])
    }

    pub(super) fn quieter(&self) -> Quieter<'_> {
        Quieter::Rule { exposes: self.exposes, seen: self.seen.as_deref() }
    }

    pub fn hides_all_of(&self, finding: Traits<'_>) -> bool {
        !self.names_differences() && (!self.by_policy || finding.changes.is_empty())
    }

    fn names_differences(&self) -> bool {
        self.attribute.is_some() || self.tag.is_some()
    }

    pub fn hides(&self, change: &Change) -> bool {
        let tag = change.attribute.tag();
        let is_named = self.attribute.as_ref().is_some_and(|patterns| patterns.matches(&change.attribute.to_string()))
            || self.tag.as_ref().zip(tag).is_some_and(|(patterns, key)| patterns.matches(key));
        if self.by_policy { change.sets_a_tag() && (is_named || !self.names_differences()) } else { is_named }
    }
}

impl SeverityRule {
    pub(super) fn quieter(&self) -> Quieter<'_> {
        Quieter::Rule { exposes: self.exposes, seen: None }
    }

    pub fn selects(&self, finding: Traits<'_>) -> bool {
        selects(finding, self.kind, self.exposes, [&self.r#type, &self.resource_id, &self.state])
    }
}

fn selects(
    finding: Traits<'_>,
    kind: Option<Kind>,
    exposes: Option<bool>,
    type_id_and_state: [&Option<Patterns>; 3],
) -> bool {
    let values = [finding.terraform_type, finding.resource_id, finding.state];
    kind.is_none_or(|kind| kind == finding.kind)
        && exposes.is_none_or(|exposes| exposes == finding.exposes)
        && type_id_and_state.into_iter().zip(values).all(|(patterns, value)| {
            patterns.as_ref().is_none_or(|patterns| value.is_some_and(|value| patterns.matches(value)))
        })
}

impl IgnoreRule {
    pub fn mistake(&self) -> Option<&'static str> {
        let patterns = [&self.r#type, &self.resource_id, &self.state, &self.attribute, &self.tag];
        if !self.by_policy
            && self.finding.is_none()
            && self.kind.is_none()
            && self.exposes.is_none()
            && patterns.into_iter().all(Option::is_none)
        {
            return Some(
                "this [[ignore]] rule would hide every finding: \
                 give it a kind, type, resource_id, state, attribute, tag, exposes, finding or by_policy",
            );
        }
        if self.seen.is_some() && (self.finding.is_none() || self.exposes != Some(true)) {
            return Some("`seen` goes with `finding` and `exposes = true`, as `azdrift baseline` writes them");
        }
        blank_reason(&self.reason)
    }
}

impl SeverityRule {
    pub fn mistake(&self) -> Option<&'static str> {
        (self.kind.is_none()
            && self.exposes.is_none()
            && self.r#type.is_none()
            && self.resource_id.is_none()
            && self.state.is_none())
        .then_some(
            "this [[severity]] rule would change every finding: give it a kind, type, resource_id, state or exposes",
        )
    }
}

impl AcceptedGap {
    pub fn mistake(&self) -> Option<&'static str> {
        blank_reason(&self.reason)
    }
}

fn blank_reason(reason: &str) -> Option<&'static str> {
    reason.trim().is_empty().then_some("this rule's `reason` is empty: say why it is here")
}
