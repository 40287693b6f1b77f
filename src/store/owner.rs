//! Who stores an estate's scans.

use anyhow::{Context, Result};

use super::{Store, column};

impl Store {
    pub async fn owner(&self, estate: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT body FROM latest WHERE estate = $1 AND part = 'owner'");
        query.bind(column(estate)).fetch_optional(&self.pool).await.with_context(|| self.cannot("read the owner from"))
    }

    /// An estate gets no row for this before its first scan, or it would alert as stale.
    pub async fn set_owner(&self, estate: &str, owner: &str) -> Result<()> {
        const UPSERT: &str = "INSERT INTO latest (estate, part, body) SELECT name, 'owner', $2 FROM estates
            WHERE name = $1 ON CONFLICT (estate, part) DO UPDATE SET body = excluded.body";
        let upsert = sqlx::query(UPSERT).bind(column(estate)).bind(owner);
        self.write(upsert).await.map(drop).with_context(|| self.cannot("store the owner in"))
    }
}
