//! Reads the Activity Log within fixed bounds of requests, rows and time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

use crate::azure::{Arm, ArmError};
use crate::model::resource_id::ResourceId;

pub const LOG: &str = "providers/Microsoft.Insights/eventtypes/management/values";
const API_VERSION: &str = "2015-04-01";
/// Azure keeps 90 days, and refuses a range that starts before them.
const LOOK_BACK: TimeDelta = TimeDelta::days(89);
const MOST_QUERIES: usize = 40;
const MOST_QUERIES_IN_A_SUBSCRIPTION: usize = 8;
/// Five of Azure's pages, which come newest first.
const MOST_ROWS: usize = 1_000;
/// The longest that the service itself works on a query.
pub const PATIENCE: Duration = Duration::from_secs(75);

pub struct Question {
    pub fields: &'static str,
    /// What follows where the log is not read.
    pub otherwise: &'static str,
}

impl Question {
    pub fn left_out(&self, subscriptions: usize) -> Option<String> {
        (subscriptions > 0).then(|| format!("To save requests, the Activity Log was not read in {subscriptions} of the subscriptions with findings, so {}.", self.otherwise))
    }
}

pub struct LogEntries<E> {
    pub events: Vec<E>,
    pub note: Option<String>,
}

/// The narrowest resources, groups or subscriptions to ask about, and how many subscriptions are left out.
pub fn scopes(resources: &BTreeSet<ResourceId>) -> (Vec<ResourceId>, usize) {
    let mut by_subscription: BTreeMap<ResourceId, Vec<ResourceId>> = BTreeMap::new();
    for (subscription, id) in resources.iter().filter_map(|id| Some((id.subscription()?, id))) {
        by_subscription.entry(subscription).or_default().push(id.clone());
    }
    let count = by_subscription.len();
    let share = (MOST_QUERIES / count.max(1)).clamp(1, MOST_QUERIES_IN_A_SUBSCRIPTION);
    let narrowest = |(subscription, ids): (ResourceId, Vec<ResourceId>)| {
        let groups: BTreeSet<_> = ids.iter().map(|id| id.group().unwrap_or_else(|| id.clone())).collect();
        [ids, Vec::from_iter(groups)]
            .into_iter()
            .find(|scopes| scopes.len() <= share)
            .unwrap_or_else(|| vec![subscription])
    };
    (by_subscription.into_iter().take(MOST_QUERIES).flat_map(narrowest).collect(), count.saturating_sub(MOST_QUERIES))
}

/// The events in `scope` that `parse` keeps. What was read before a failure is kept.
pub async fn read<E: Send>(
    arm: &Arm,
    scope: &ResourceId,
    question: &Question,
    now: DateTime<Utc>,
    parse: impl Fn(&str) -> Option<E> + Send + Sync,
) -> LogEntries<E> {
    let subscription = scope.subscription().unwrap_or_else(|| scope.clone());
    let (mut events, mut rows) = (Vec::new(), 0);
    let list = entries(arm, scope, now - LOOK_BACK..now, question.fields, |row| {
        events.extend(parse(row));
        rows += 1;
        if rows < MOST_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let trouble = match tokio::time::timeout(PATIENCE, list).await {
        Ok(Ok(())) => (rows == MOST_ROWS).then(|| format!("was read only to its newest {MOST_ROWS} entries")),
        Ok(Err(ArmError::Forbidden { .. })) => {
            Some("may not be read (that takes Reader on the subscription)".to_owned())
        }
        Ok(Err(error)) => Some(format!("could not be read ({error})")),
        Err(_) => Some(format!("did not answer within {} seconds", PATIENCE.as_secs())),
    };
    let note =
        trouble.map(|trouble| format!("The Activity Log of {subscription} {trouble}, so {}.", question.otherwise));
    LogEntries { events, note }
}

/// Shows `each` the entries of that time in `scope`, newest first.
pub async fn entries(
    arm: &Arm,
    scope: &ResourceId,
    span: Range<DateTime<Utc>>,
    fields: &str,
    mut each: impl FnMut(&str) -> ControlFlow<()> + Send,
) -> Result<(), ArmError> {
    let subscription = scope.subscription().unwrap_or_else(|| scope.clone());
    let (path, filter) = (format!("{subscription}/{LOG}"), filter(scope, span));
    arm.list(&path, API_VERSION, &[("$filter", &filter), ("$select", fields)], |row| each(row.get())).await
}

fn filter(scope: &ResourceId, span: Range<DateTime<Utc>>) -> String {
    let [from, to] = [span.start, span.end].map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true));
    let range = format!("eventTimestamp ge '{from}' and eventTimestamp le '{to}'");
    let (field, value) = match scope {
        _ if scope.is_subscription() => return range,
        _ if scope.is_group() => ("resourceGroupName", scope.name()),
        _ => ("resourceUri", scope.as_str()),
    };
    format!("{range} and {field} eq '{}'", value.replace('\'', "''"))
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use axum::response::Response;

    use super::*;
    use crate::azure::mock::{Mock, SECRET};

    fn networks(subscriptions: usize, groups: usize, each: usize) -> BTreeSet<ResourceId> {
        let id = |n: usize| {
            let (subscription, group) = (n % subscriptions, n / subscriptions % groups);
            format!("/subscriptions/s{subscription}/resourceGroups/g{group}/providers/A.B/networks/n{n}")
        };
        (0..subscriptions * groups * each).map(|n| ResourceId::parse(&id(n)).unwrap()).collect()
    }

    #[test]
    fn queries_widen_as_findings_grow_and_never_pass_the_cap() {
        let shape = |resources| {
            let (scopes, left_out) = scopes(&resources);
            (scopes.len(), scopes[0].collection().to_owned(), left_out)
        };
        assert_eq!(shape(networks(2, 2, 2)), (8, "networks".into(), 0));
        assert_eq!(shape(networks(2, 2, 50)), (4, "resourceGroups".into(), 0));
        assert_eq!(shape(networks(2, 50, 2)), (2, "subscriptions".into(), 0));
        assert_eq!(shape(networks(45, 2, 2)), (40, "subscriptions".into(), 5));
    }

    #[tokio::test]
    async fn a_slow_log_is_waited_for() {
        let slowly = || {
            Response::new(Body::from_stream(futures::stream::once(async {
                tokio::time::sleep(Duration::from_secs(11)).await;
                Ok::<_, std::io::Error>(r#"{"value": [1]}"#)
            })))
        };
        let mock = Mock::start(move |seen| seen.uri.path().ends_with("/values").then(slowly)).await;
        let arm = mock.session(&[SECRET]).arm(1).await.unwrap();
        let (scope, question) =
            (ResourceId::parse("/subscriptions/s").unwrap(), Question { fields: "", otherwise: "" });
        let answer = read(&arm, &scope, &question, Utc::now(), |row| Some(row.to_owned())).await;
        assert_eq!((answer.events, answer.note), (vec!["1".to_owned()], None));
    }

    #[test]
    fn a_quote_in_a_name_stays_inside_the_filters_string() {
        let group = ResourceId::parse("/subscriptions/s/resourceGroups/it's").unwrap();
        assert!(filter(&group, Utc::now()..Utc::now()).ends_with("resourceGroupName eq 'it''s'"));
    }
}
