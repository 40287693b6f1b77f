//! Removes a retired estate, whose open findings would otherwise alert for ever.

use anyhow::{Context, Result};

use super::{Store, column};

/// The last is the row that the others refer to.
const DELETIONS: [&str; 9] = [
    "DELETE FROM outbox WHERE estate = $1",
    "DELETE FROM set_aside WHERE estate = $1",
    "DELETE FROM announced WHERE estate = $1",
    "DELETE FROM baselines WHERE estate = $1",
    "DELETE FROM holdings WHERE estate = $1",
    "DELETE FROM latest WHERE estate = $1",
    "DELETE FROM findings WHERE estate = $1",
    "DELETE FROM scans WHERE estate = $1",
    "DELETE FROM estates WHERE name = $1",
];

impl Store {
    pub async fn forget(&self, estate: &str) -> Result<()> {
        let delete = async {
            let estate = column(estate);
            let mut transaction = self.begin_writing(&estate).await?;
            for statement in DELETIONS {
                sqlx::query(statement).bind(&estate).execute(&mut *transaction).await?;
            }
            anyhow::Ok(self.commit(transaction).await?)
        };
        delete.await.with_context(|| self.cannot("delete the estate from"))
    }
}
