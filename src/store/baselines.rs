//! What is remembered of each managed resource.

use std::collections::HashMap;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use serde_json::json;

use super::rows::{BATCH, JsonArray};
use super::{Store, Writer, column};
use crate::model::baseline::{Key, Revisions};
use crate::model::projection::Projection;

const UPSERT: &str = "INSERT INTO baselines (estate, resource, body)
    SELECT $1, CAST(value ->> 0 AS BIGINT), value ->> 1 FROM {rows} WHERE true
    ON CONFLICT (estate, resource) DO UPDATE SET body = excluded.body";

const DELETE: &str =
    "DELETE FROM baselines WHERE estate = $1 AND resource IN (SELECT CAST(value ->> 0 AS BIGINT) FROM {rows})";

impl Store {
    pub async fn baselines(&self, estate: &str) -> Result<HashMap<Key, Projection>> {
        let query = sqlx::query_as("SELECT resource, body FROM baselines WHERE estate = $1").bind(column(estate));
        let rows =
            query.fetch(&self.pool).map_ok(|(key, body): (Key, String)| (key, Projection::text_among_its_like(&body)));
        rows.try_collect().await.with_context(|| self.cannot("read earlier scans from"))
    }
}

impl Writer {
    pub async fn revise(&mut self, revisions: &Revisions) -> Result<()> {
        for batch in Vec::from_iter(revisions).chunks(BATCH) {
            let [mut kept, mut forgotten] = [JsonArray::default(), JsonArray::default()];
            for (key, body) in batch {
                match body {
                    Some(body) => kept.push(&json!([key, body.text()])),
                    None => forgotten.push(&json!([key])),
                }
            }
            for (statement, rows) in [(UPSERT, kept), (DELETE, forgotten)] {
                let query = sqlx::query(self.dialect.bulk(statement)).bind(&self.estate).bind(rows.finish());
                query.execute(&mut *self.transaction).await?;
            }
        }
        Ok(())
    }
}
