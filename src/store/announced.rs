//! What each receiver was told, and the messages that a scan queues.

use std::collections::HashMap;

use anyhow::Result;

use super::{Writer, decode};
use crate::model::message::{Announcement, News, Told};
use crate::model::report::{Finding, Status};

const ADD_ANNOUNCED: &str = "INSERT INTO announced (estate, receiver, id) SELECT $1, $3, value ->> 0 FROM {rows}
    WHERE true ON CONFLICT (estate, receiver, id) DO UPDATE SET outgrown = 0";

const DROP_ANNOUNCED: &str =
    "DELETE FROM announced WHERE estate = $1 AND receiver = $3 AND id IN (SELECT value ->> 0 FROM {rows})";

/// Of each finding's last period, since an earlier one may have ended otherwise.
const READ_CLOSED: &str = "SELECT closed_as, body FROM findings WHERE period IN (
    SELECT max(period) FROM findings
    WHERE estate = $1 AND closed_at IS NOT NULL AND id IN (SELECT value ->> 0 FROM {rows}) GROUP BY id)";

impl Writer {
    /// By the receiver's name.
    pub async fn told(&mut self) -> Result<HashMap<String, Told>> {
        let query = sqlx::query_as("SELECT receiver, id, outgrown FROM announced WHERE estate = $1").bind(&self.estate);
        let rows: Vec<(String, String, i64)> = query.fetch_all(&mut *self.transaction).await?;
        let mut told: HashMap<String, Told> = HashMap::new();
        for (receiver, id, outgrown) in rows {
            let announcement = if outgrown == 0 { Announcement::Current } else { Announcement::Outgrown };
            told.entry(receiver).or_default().insert(id, announcement);
        }
        Ok(told)
    }

    /// How each of these findings was last closed.
    pub async fn last_closings(&mut self, ids: &[&String]) -> Result<Vec<(Status, Finding)>> {
        let query = sqlx::query_as(self.dialect.bulk(READ_CLOSED)).bind(&self.estate).bind(as_rows(ids)?);
        let rows: Vec<(String, String)> = query.fetch_all(&mut *self.transaction).await?;
        rows.iter().map(|(status, body)| Ok((status.parse()?, decode(body)?))).collect()
    }

    pub async fn queue(&mut self, receiver: &str, news: &News) -> Result<()> {
        for (statement, ids) in [(ADD_ANNOUNCED, &news.told), (DROP_ANNOUNCED, &news.ended)] {
            let query = sqlx::query(self.dialect.bulk(statement)).bind(&self.estate).bind(as_rows(ids)?);
            query.bind(receiver).execute(&mut *self.transaction).await?;
        }
        if let Some(message) = &news.message {
            let insert = sqlx::query("INSERT INTO outbox (estate, receiver, message) VALUES ($1, $2, $3)");
            let insert = insert.bind(&self.estate).bind(receiver).bind(serde_json::to_string(message)?);
            insert.execute(&mut *self.transaction).await?;
        }
        Ok(())
    }

    /// Messages that were put off are due at once.
    pub async fn end_waits(&mut self) -> Result<()> {
        let update = sqlx::query("UPDATE outbox SET due_at = 0 WHERE estate = $1").bind(&self.estate);
        update.execute(&mut *self.transaction).await?;
        Ok(())
    }
}

fn as_rows(ids: &[impl serde::Serialize]) -> Result<String> {
    Ok(serde_json::to_string(&ids.iter().map(|id| [id]).collect::<Vec<_>>())?)
}
