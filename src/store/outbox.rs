//! Messages that wait until their receiver accepts them.

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use sqlx::AnyConnection;

use super::commit::Statement;
use super::{Store, column, decode};
use crate::model::message::Message;
use crate::model::part::Part;

/// A message that this process alone may send, until its lease ends. Once another has claimed it, this writes nothing.
pub struct Claim {
    number: i64,
    /// Counting this one.
    pub attempts: i64,
    /// How many entries, from the start, are delivered or set aside.
    pub sent: usize,
    pub message: Message,
}

impl Claim {
    /// At most `count` of the entries that are still to be sent.
    pub fn next(&self, count: usize) -> Part<'_> {
        self.message.part(self.sent, count)
    }

    pub fn is_done(&self) -> bool {
        self.sent >= self.message.entry_count()
    }
}

/// What one receiver has not had.
pub struct Backlog {
    pub receiver: String,
    /// Messages.
    pub queued: usize,
    /// Why the last attempt at the oldest of them failed.
    pub failure: Option<String>,
    /// Entries.
    pub set_aside: usize,
}

/// Only a receiver's oldest message can be claimed, which keeps the order.
const CLAIM: &str = "UPDATE outbox SET leased_until = $4, attempts = attempts + 1
    WHERE number = (SELECT min(number) FROM outbox WHERE estate = $1 AND receiver = $2)
        AND due_at <= $3 AND leased_until <= $3
    RETURNING number, attempts, sent, message";

/// Sent again after this message's word on the same finding, these would undo it.
const DROP_OVERTAKEN: &str = "DELETE FROM set_aside
    WHERE (estate, receiver) = (SELECT estate, receiver FROM outbox WHERE number = $1)
        AND number < $1 AND finding IN (SELECT value ->> 0 FROM {rows})";

const SET_ASIDE: &str = "INSERT INTO set_aside (number, place, estate, receiver, finding, message, failure)
    SELECT number, CAST(value ->> 0 AS BIGINT), estate, receiver, value ->> 1, value ->> 2, $3
    FROM outbox, {rows} WHERE number = $1";

const BACKLOGS: &str = "SELECT receiver, sum(queued), max(failure), sum(aside) FROM (
        SELECT receiver, 1 AS queued, failure, 0 AS aside FROM outbox WHERE estate = $1
        UNION ALL SELECT receiver, 0, '', 1 FROM set_aside WHERE estate = $1
    ) AS waiting GROUP BY receiver";

impl Store {
    /// The receiver's oldest message, if it is due and nobody else is sending it.
    pub async fn claim_message(
        &self,
        estate: &str,
        receiver: &str,
        now: DateTime<Utc>,
        until: DateTime<Utc>,
    ) -> Result<Option<Claim>> {
        let claim = async {
            let query = sqlx::query_as(CLAIM).bind(column(estate)).bind(receiver);
            // All rows, since SQLite commits only once the statement has run to its end.
            let mut rows: Vec<(i64, i64, i64, String)> =
                query.bind(now.timestamp_millis()).bind(until.timestamp_millis()).fetch_all(&self.pool).await?;
            let Some((number, attempts, sent, message)) = rows.pop() else { return Ok(None) };
            anyhow::Ok(Some(Claim { number, attempts, sent: sent.try_into()?, message: decode(&message)? }))
        };
        claim.await.with_context(|| self.cannot("read notifications from"))
    }

    /// False if the message is gone, or another process has claimed it.
    pub async fn renew_claim(&self, claim: &Claim, until: DateTime<Utc>) -> Result<bool> {
        let query = sqlx::query("UPDATE outbox SET leased_until = $3 WHERE number = $1 AND attempts = $2");
        let query = query.bind(claim.number).bind(claim.attempts).bind(until.timestamp_millis());
        Ok(self.write(query).await.with_context(|| self.cannot("hold a notification in"))? > 0)
    }

    /// The next `count` entries have arrived.
    pub async fn mark_delivered(&self, claim: &mut Claim, count: usize) -> Result<()> {
        let ids: Vec<_> = claim.next(count).finding_ids().map(|id| [column(id)]).collect();
        let query =
            sqlx::query(self.dialect.bulk(DROP_OVERTAKEN)).bind(claim.number).bind(serde_json::to_string(&ids)?);
        self.advance(claim, count, query).await.with_context(|| self.cannot("note a sent notification in"))
    }

    /// Takes the next `count` entries out of the queue, and keeps them.
    pub async fn set_aside(&self, claim: &mut Claim, count: usize, failure: &str) -> Result<()> {
        let part = claim.next(count);
        let rows = part.places.clone().zip(part.finding_ids()).map(|(place, id)| {
            Ok((place, column(id), serde_json::to_string(&claim.message.part(place, 1).to_message())?))
        });
        let rows = serde_json::to_string(&rows.collect::<Result<Vec<_>>>()?)?;
        let query = sqlx::query(self.dialect.bulk(SET_ASIDE)).bind(claim.number).bind(rows).bind(failure);
        self.advance(claim, count, query).await.with_context(|| self.cannot("set a notification aside in"))
    }

    /// A scan ends the wait until `due`, but not the one until `held_until`.
    pub async fn postpone(
        &self,
        claim: &Claim,
        due: DateTime<Utc>,
        held_until: DateTime<Utc>,
        failure: &str,
    ) -> Result<()> {
        const POSTPONE: &str =
            "UPDATE outbox SET due_at = $3, leased_until = $4, failure = $5 WHERE number = $1 AND attempts = $2";
        let query = sqlx::query(POSTPONE).bind(claim.number).bind(claim.attempts);
        let query = query.bind(due.timestamp_millis()).bind(held_until.timestamp_millis()).bind(failure);
        self.write(query).await.map(drop).with_context(|| self.cannot("postpone a notification in"))
    }

    /// Of each receiver that has one, by name.
    pub async fn backlogs(&self, estate: &str) -> Result<Vec<Backlog>> {
        let rows = sqlx::query_as(BACKLOGS).bind(column(estate)).fetch_all(&self.pool).await;
        let mut rows: Vec<(String, i64, String, i64)> = rows.with_context(|| self.cannot("count notifications in"))?;
        rows.sort();
        let backlog = |(receiver, queued, failure, set_aside): (String, i64, String, i64)| {
            let failure = (!failure.is_empty()).then_some(failure);
            Ok(Backlog { receiver, queued: queued.try_into()?, failure, set_aside: set_aside.try_into()? })
        };
        rows.into_iter().map(backlog).collect()
    }

    /// How many messages it deleted.
    pub async fn drop_queue(&self, estate: &str, receiver: &str) -> Result<u64> {
        let query = sqlx::query("DELETE FROM outbox WHERE estate = $1 AND receiver = $2");
        self.write(query.bind(column(estate)).bind(receiver))
            .await
            .with_context(|| self.cannot("delete notifications from"))
    }

    /// Moves past `count` entries and runs `with_it`, both or neither.
    async fn advance(&self, claim: &mut Claim, count: usize, with_it: Statement<'_>) -> Result<()> {
        claim.sent = claim.next(count).places.end;
        let mut transaction = self.pool.begin().await?;
        if note_progress(&mut transaction, claim).await? {
            with_it.execute(&mut *transaction).await?;
            if claim.is_done() {
                sqlx::query("DELETE FROM outbox WHERE number = $1")
                    .bind(claim.number)
                    .execute(&mut *transaction)
                    .await?;
            }
        }
        Ok(self.commit(transaction).await?)
    }
}

async fn note_progress(connection: &mut AnyConnection, claim: &Claim) -> Result<bool> {
    let query = sqlx::query("UPDATE outbox SET sent = $3, failure = '' WHERE number = $1 AND attempts = $2");
    let query = query.bind(claim.number).bind(claim.attempts).bind(i64::try_from(claim.sent)?);
    Ok(query.execute(connection).await?.rows_affected() > 0)
}
