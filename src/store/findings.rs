//! Reads findings: filtered pages, and one finding's history.

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use serde::Serialize;
use sqlx::any::AnyArguments;
use sqlx::{Arguments, AssertSqlSafe};
use utoipa::ToSchema;

use super::rows::decode_open;
use super::search::Words;
use super::{FindingFilter, Order, Store, column, decode, page_size, time};
use crate::model::report::{Finding, Period, Status};

#[derive(Debug, Serialize, ToSchema)]
pub struct FindingPage {
    /// Of all pages.
    pub total: u64,
    pub findings: Vec<StoredFinding>,
}

/// One period in which a finding was open.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct StoredFinding {
    #[serde(flatten)]
    pub finding: Finding,
    pub status: Status,
    pub last_seen: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
    /// Given with an acknowledgement, it keeps that from replacing what its author has not seen.
    pub revision: String,
}

const PERIOD: &str = "body, coalesce(closed_as, 'open'), last_seen, coalesce(closed_at, 0), period";
type Row = (String, String, i64, i64, i64);

impl StoredFinding {
    fn of((body, status, last_seen, closed_at, _): Row) -> Result<Self> {
        let status = status.parse()?;
        let (finding, closed_at) = match status {
            Status::Open => (decode_open(&body)?, None),
            _ => (decode(&body)?, Some(time(closed_at)?)),
        };
        Ok(Self { revision: finding.revision(), finding, status, last_seen: time(last_seen)?, closed_at })
    }
}

impl Store {
    pub async fn findings(&self, estate: &str, filter: &FindingFilter, order: Order) -> Result<FindingPage> {
        self.page(estate, filter, order, page_size(filter.limit)).await
    }

    /// Every period that fits, however many. The open ones come first, and then the worst.
    pub async fn all_findings(&self, estate: &str, filter: &FindingFilter) -> Result<Vec<Finding>> {
        let page = self.page(estate, filter, Order::WorstFirst, filter.limit.unwrap_or(u32::MAX)).await?;
        let with_period = |StoredFinding { finding, status, last_seen, closed_at, .. }| Finding {
            period: Some(Period { status, last_seen, closed_at }),
            ..finding
        };
        Ok(page.findings.into_iter().map(with_period).collect())
    }

    async fn page(&self, estate: &str, filter: &FindingFilter, order: Order, limit: u32) -> Result<FindingPage> {
        let words = filter.q.as_deref().and_then(Words::of);
        let labelled = serde_json::to_string(&self.states_labelled(estate, filter).await?)?;
        let (kind, severity) = (filter.kind.map(Into::into), filter.severity.map(Into::into));
        let (state, terraform_type) = (filter.state.as_deref(), filter.terraform_type.as_deref());
        let sieve = words.as_ref().map(Words::sieve);
        let values = [Some(estate), Some(&labelled), kind, severity, state, terraform_type, sieve.as_deref()];
        let now = Utc::now().timestamp_millis();
        let arguments = |paging: &[u32]| {
            let mut arguments = AnyArguments::default();
            for value in values {
                arguments.add(column(value.unwrap_or_default())).map_err(sqlx::Error::Encode)?;
            }
            for number in [now].into_iter().chain(paging.iter().copied().map(i64::from)) {
                arguments.add(number).map_err(sqlx::Error::Encode)?;
            }
            Ok::<_, sqlx::Error>(arguments)
        };
        let (chosen, offset) = (chosen(filter), filter.offset.unwrap_or(0));
        let sinking = match order {
            Order::WorstFirst => "",
            Order::ForTriage => "coalesce(closed_at, 0) DESC, quiet_until > $8,",
        };
        let sorted =
            format!("SELECT {PERIOD} {chosen} ORDER BY closed_at IS NOT NULL, {sinking} urgency, words, period DESC");
        let read = async {
            let Some(words) = &words else {
                let count = self.dialect.bulk(&format!("SELECT count(*) {chosen}"));
                let total: i64 = sqlx::query_scalar_with(count, arguments(&[])?).fetch_one(&self.pool).await?;
                let page = self.dialect.bulk(&format!("{sorted} LIMIT $9 OFFSET $10"));
                let page = sqlx::query_as_with(page, arguments(&[limit, offset])?);
                let findings = page.fetch_all(&self.pool).await?.into_iter().map(StoredFinding::of);
                return anyhow::Ok(FindingPage {
                    total: total.unsigned_abs(),
                    findings: findings.collect::<Result<_>>()?,
                });
            };
            let wanted = u64::from(offset)..u64::from(offset) + u64::from(limit);
            let mut page = FindingPage { total: 0, findings: Vec::new() };
            let mut rows = sqlx::query_as_with(self.dialect.bulk(&sorted), arguments(&[])?).fetch(&self.pool);
            while let Some(stored) = rows.try_next().await?.map(StoredFinding::of).transpose()? {
                if words.are_in(&stored.finding) {
                    page.findings.extend(wanted.contains(&page.total).then_some(stored));
                    page.total += 1;
                }
            }
            Ok(page)
        };
        read.await.with_context(|| self.cannot("read findings from"))
    }

    /// As rows. Labels are those of the last scan.
    async fn states_labelled(&self, estate: &str, filter: &FindingFilter) -> Result<Vec<[String; 1]>> {
        let Some(wanted) = &filter.label else { return Ok(Vec::new()) };
        let states = self.latest_scan(estate).await?.into_iter().flat_map(|scan| scan.states);
        Ok(states.filter(|state| wanted.are_among(&state.labels)).map(|state| [column(&state.name)]).collect())
    }

    /// Each period in which the finding was open, newest first.
    pub async fn history(&self, estate: &str, id: &str) -> Result<Vec<StoredFinding>> {
        // A half for each partial index.
        let half = format!("SELECT {PERIOD} FROM findings WHERE estate = $1 AND id = $2 AND closed_at");
        let select = AssertSqlSafe(format!("{half} IS NULL UNION ALL {half} IS NOT NULL ORDER BY period DESC"));
        let read = async {
            let rows = sqlx::query_as(select).bind(column(estate)).bind(column(id)).fetch_all(&self.pool).await?;
            rows.into_iter().map(StoredFinding::of).collect::<Result<_>>()
        };
        read.await.with_context(|| self.cannot("read findings from"))
    }
}

/// `$2` has the states with the labels, and `$8` is now. Every parameter occurs, so that Postgres knows its type.
fn chosen(filter: &FindingFilter) -> String {
    // Spelled out, or the planner could not use the partial indexes.
    let status = match filter.status.unwrap_or_default() {
        Status::Open => "closed_at IS NULL",
        Status::Resolved => "closed_at IS NOT NULL AND closed_as = 'resolved'",
        Status::Absorbed => "closed_at IS NOT NULL AND closed_as = 'absorbed'",
        Status::Ignored => "closed_at IS NOT NULL AND closed_as = 'ignored'",
        Status::All => "true",
    };
    let (any_label, any_acknowledgement) = (filter.label.is_none(), filter.acknowledged.is_none());
    let is_acknowledged = filter.acknowledged.unwrap_or_default();
    format!(
        "FROM findings WHERE estate = $1 AND {status} AND ({any_label} OR state IN (SELECT value ->> 0 FROM {{rows}}))
        AND ($3 = '' OR kind = $3) AND ($4 = '' OR severity = $4) AND ($5 = '' OR state = $5)
        AND ($6 = '' OR terraform_type = $6) AND ($7 = '' OR lower(body) LIKE $7)
        AND ({any_acknowledgement} OR (quiet_until > $8 AND closed_at IS NULL) = {is_acknowledged})"
    )
}
