//! Stores one scan: one transaction, and the same few statements however large the scan is.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};
use sqlx::AnyConnection;

use super::{Remembered, Store, column, read_open};
use crate::report::{Finding, Report};

pub struct ScanRecord<'a> {
    /// Findings that were already open get their stored `first_seen`.
    pub report: &'a mut Report,
    /// What the ignore rules took out of the report.
    pub ignored: &'a [Finding],
    /// Whether a rule hides an open finding that this scan did not report.
    pub is_ignored: &'a (dyn Fn(&Finding) -> bool + Sync),
    /// Whether this scan would have reported an open finding, were it still true.
    pub could_see: &'a (dyn Fn(&Finding) -> bool + Sync),
    /// The resources of each state that has any.
    pub holdings: Vec<(String, Vec<Remembered>)>,
}

/// The idle update takes the row's lock on Postgres and the write lock on SQLite.
const LOCK_ESTATE: &str = "INSERT INTO estates (name) VALUES ($1)
    ON CONFLICT (name) DO UPDATE SET name = excluded.name";

const INSERT_SCAN: &str = "
    INSERT INTO scans (estate, id, started_at, finished_at, complete, gaps, arm_requests, report)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";

// SQLite needs `WHERE true` to tell an upsert's ON from a join's.
const UPSERT_FINDINGS: &str = "
    INSERT INTO findings (estate, id, kind, severity, settling, terraform_type, state, first_seen, last_seen, body)
    SELECT $1, value ->> 'id', value ->> 'kind', value ->> 'severity', CAST(value ->> 'settling' AS BOOLEAN),
        value ->> 'terraform_type', value ->> 'state', CAST(value ->> 'first_seen' AS BIGINT),
        CAST(value ->> 'last_seen' AS BIGINT), value ->> 'body'
    FROM {rows} WHERE true
    ON CONFLICT (estate, id) WHERE closed_at IS NULL DO UPDATE SET
        severity = excluded.severity, settling = excluded.settling, terraform_type = excluded.terraform_type,
        state = excluded.state, last_seen = excluded.last_seen, body = excluded.body";

const CLOSE_FINDINGS: &str = "UPDATE findings SET closed_at = $3, closed_as = $4
    WHERE estate = $1 AND closed_at IS NULL AND id IN (SELECT value ->> 0 FROM {rows})";

const UPSERT_HOLDINGS: &str = "INSERT INTO holdings (estate, state, digest, resources)
    SELECT $1, value ->> 'state', value ->> 'digest', value ->> 'resources' FROM {rows} WHERE true
    ON CONFLICT (estate, state) DO UPDATE SET digest = excluded.digest, resources = excluded.resources";

impl Store {
    /// Writers of one estate take turns. If this fails, nothing of the scan is stored.
    pub async fn record(&self, scan: ScanRecord<'_>) -> Result<()> {
        self.write(scan).await.with_context(|| self.cannot("store the scan in"))
    }

    async fn write(&self, scan: ScanRecord<'_>) -> Result<()> {
        let estate = column(&scan.report.scan.estate);
        let mut transaction = self.pool.begin().await?;
        sqlx::query(LOCK_ESTATE).bind(&estate).execute(&mut *transaction).await?;

        let open = read_open(&mut *transaction, &estate).await?;
        keep_first_seen(scan.report, &open);
        insert_scan(&mut transaction, &estate, scan.report).await?;
        self.upsert_findings(&mut transaction, &estate, scan.report).await?;
        self.close_findings(&mut transaction, &estate, &scan, &open).await?;
        self.upsert_holdings(&mut transaction, &estate, scan.holdings).await?;
        Ok(transaction.commit().await?)
    }

    async fn upsert_findings(&self, connection: &mut AnyConnection, estate: &str, report: &Report) -> Result<()> {
        // Postgres refuses an upsert that names a row twice. The first is the worst.
        let mut seen = HashSet::new();
        let mut rows = JsonArray::default();
        for finding in report.findings.iter().filter(|finding| seen.insert(&finding.id)) {
            rows.push(&json!({
                "id": finding.id,
                "kind": finding.kind,
                "severity": finding.severity,
                "settling": finding.settling,
                "terraform_type": finding.terraform_type.as_deref().map(column),
                "state": finding.state.as_deref().map(column),
                "first_seen": finding.first_seen.timestamp_millis(),
                "last_seen": report.scan.finished_at.timestamp_millis(),
                "body": serde_json::to_string(finding)?,
            }));
        }
        sqlx::query(self.dialect.bulk(UPSERT_FINDINGS)).bind(estate).bind(rows.finish()).execute(connection).await?;
        Ok(())
    }

    async fn close_findings(
        &self,
        connection: &mut AnyConnection,
        estate: &str,
        scan: &ScanRecord<'_>,
        open: &[Finding],
    ) -> Result<()> {
        let (reported, hidden) = (ids(&scan.report.findings), ids(scan.ignored));
        let (mut ignored, mut resolved) = (Vec::new(), Vec::new());
        for finding in open.iter().filter(|finding| !reported.contains(finding.id.as_str())) {
            if hidden.contains(finding.id.as_str()) || (scan.is_ignored)(finding) {
                ignored.push([&finding.id]);
            } else if (scan.could_see)(finding) {
                resolved.push([&finding.id]);
            }
        }
        for (closed_as, rows) in [("ignored", ignored), ("resolved", resolved)] {
            sqlx::query(self.dialect.bulk(CLOSE_FINDINGS))
                .bind(estate)
                .bind(serde_json::to_string(&rows)?)
                .bind(scan.report.scan.finished_at.timestamp_millis())
                .bind(closed_as)
                .execute(&mut *connection)
                .await?;
        }
        Ok(())
    }

    async fn upsert_holdings(
        &self,
        connection: &mut AnyConnection,
        estate: &str,
        holdings: Vec<(String, Vec<Remembered>)>,
    ) -> Result<()> {
        let query = sqlx::query_as("SELECT state, digest FROM holdings WHERE estate = $1").bind(estate);
        let stored: Vec<(String, String)> = query.fetch_all(&mut *connection).await?;
        let stored: HashMap<_, _> = stored.into_iter().collect();

        let mut seen = HashSet::new();
        let mut rows = JsonArray::default();
        for (state, resources) in holdings.into_iter().filter(|(_, resources)| !resources.is_empty()) {
            let (state, resources) = (column(&state), serde_json::to_string(&resources)?);
            let digest = hex::encode(digest(&SHA256, resources.as_bytes()));
            if seen.insert(state.clone()) && stored.get(&state) != Some(&digest) {
                rows.push(&json!({"state": state, "digest": digest, "resources": resources}));
            }
        }
        sqlx::query(self.dialect.bulk(UPSERT_HOLDINGS)).bind(estate).bind(rows.finish()).execute(connection).await?;
        Ok(())
    }
}

fn ids(findings: &[Finding]) -> HashSet<&str> {
    findings.iter().map(|finding| finding.id.as_str()).collect()
}

fn keep_first_seen(report: &mut Report, open: &[Finding]) {
    let stored: HashMap<_, _> = open.iter().map(|finding| (&finding.id, finding.first_seen)).collect();
    for finding in &mut report.findings {
        finding.first_seen = stored.get(&finding.id).copied().unwrap_or(finding.first_seen);
    }
}

async fn insert_scan(connection: &mut AnyConnection, estate: &str, report: &mut Report) -> Result<()> {
    let findings = std::mem::take(&mut report.findings);
    let without_findings = serde_json::to_string(report);
    report.findings = findings;

    sqlx::query(INSERT_SCAN)
        .bind(estate)
        .bind(&report.scan.id)
        .bind(report.scan.started_at.timestamp_millis())
        .bind(report.scan.finished_at.timestamp_millis())
        .bind(report.scan.complete)
        .bind(i64::try_from(report.gaps.len())?)
        .bind(i64::try_from(report.scan.arm_requests)?)
        .bind(without_findings?)
        .execute(connection)
        .await?;
    Ok(())
}

/// Grows as text, so that a large scan is never held as a tree.
#[derive(Default)]
struct JsonArray(String);

impl JsonArray {
    fn push(&mut self, row: &Value) {
        self.0.push(if self.0.is_empty() { '[' } else { ',' });
        self.0.push_str(&row.to_string());
    }

    fn finish(self) -> String {
        if self.0.is_empty() { "[]".to_owned() } else { self.0 + "]" }
    }
}
