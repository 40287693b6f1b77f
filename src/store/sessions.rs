//! The sessions that were signed out of, so that no replica accepts a copy of their cookies.

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};

use super::Store;

impl Store {
    pub async fn end_session(&self, id: &str, expires: DateTime<Utc>) -> Result<()> {
        let write = async {
            let lapsed = sqlx::query("DELETE FROM ended_sessions WHERE expires < $1");
            lapsed.bind(Utc::now().timestamp_millis()).execute(&self.pool).await?;
            let insert = sqlx::query("INSERT INTO ended_sessions (id, expires) VALUES ($1, $2) ON CONFLICT DO NOTHING");
            self.write(insert.bind(id).bind(expires.timestamp_millis())).await
        };
        write.await.map(drop).with_context(|| self.cannot("end the session in"))
    }

    pub async fn has_session_ended(&self, id: &str) -> Result<bool> {
        let row = sqlx::query("SELECT 1 FROM ended_sessions WHERE id = $1").bind(id).fetch_optional(&self.pool).await;
        row.map(|row| row.is_some()).with_context(|| self.cannot("check the session in"))
    }
}
