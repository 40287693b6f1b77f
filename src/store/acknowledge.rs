//! Quiets an open finding for a while.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::{SubsecRound, Utc};

use super::rows::{decode_open, quiet_until};
use super::{Store, column, decode};
use crate::model::report::{Acknowledgement, Finding};

/// In characters.
const LONGEST_REASON: usize = 1_000;
const LONGEST_TIME: Duration = Duration::from_hours(366 * 24);

impl Acknowledgement {
    pub fn starting_now(reason: &str, duration: Duration, by: Option<String>) -> Result<Self> {
        let reason = reason.trim();
        ensure!(!reason.is_empty(), "the reason is empty: say why this finding can wait");
        ensure!(
            reason.chars().count() <= LONGEST_REASON,
            "the reason is too long: keep to {LONGEST_REASON} characters"
        );
        ensure!(!duration.is_zero(), "the duration is zero: give one such as 4h or 7d");
        ensure!(
            duration <= LONGEST_TIME,
            "the duration is over a year: for that, add an [[ignore]] rule to the config"
        );
        let at = Utc::now().trunc_subsecs(3);
        Ok(Self { reason: reason.to_owned(), until: at + duration, at, by })
    }
}

#[derive(Debug, PartialEq)]
pub enum Acknowledged {
    Stored,
    NotOpen,
    /// The finding is no longer at the revision that was named. This is the acknowledgement that it has now.
    Outdated(Option<Acknowledgement>),
}

impl Store {
    /// Sets or clears it. With a `revision`, only if the finding is still as its author saw it.
    pub async fn acknowledge(
        &self,
        estate: &str,
        id: &str,
        acknowledgement: Option<&Acknowledgement>,
        revision: Option<&str>,
    ) -> Result<Acknowledged> {
        const SELECT: &str = "SELECT body FROM findings WHERE estate = $1 AND id = $2 AND closed_at IS NULL";
        const UPDATE: &str = "UPDATE findings SET body = $3, quiet_until = $4
            WHERE estate = $1 AND id = $2 AND closed_at IS NULL";
        let (estate, id) = (column(estate), column(id));
        let write = async {
            let mut transaction = self.begin_writing(&estate).await?;
            let query = sqlx::query_scalar(SELECT).bind(&estate).bind(&id);
            let Some(body): Option<String> = query.fetch_optional(&mut *transaction).await? else {
                transaction.rollback().await?;
                return Ok(Acknowledged::NotOpen);
            };
            let shown = decode_open(&body)?;
            if revision.is_some_and(|revision| revision != shown.revision()) {
                transaction.rollback().await?;
                return Ok(Acknowledged::Outdated(shown.acknowledged));
            }
            let finding = Finding { acknowledged: acknowledgement.cloned(), ..decode(&body)? };
            let update = sqlx::query(UPDATE).bind(&estate).bind(&id).bind(serde_json::to_string(&finding)?);
            update.bind(quiet_until(&finding)).execute(&mut *transaction).await?;
            self.commit(transaction).await?;
            anyhow::Ok(Acknowledged::Stored)
        };
        write.await.with_context(|| self.cannot("store the acknowledgement in"))
    }
}
