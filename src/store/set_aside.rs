//! Entries that a receiver refused for good, kept until someone sends them again or drops them.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};
use sqlx::{AnyConnection, AnyExecutor};

use super::{Store, column, decode};
use crate::model::message::Message;

pub struct SetAside {
    number: i64,
    finding: String,
    /// With this entry alone.
    pub message: Message,
    pub failure: String,
}

const TAKE: &str =
    "DELETE FROM set_aside WHERE estate = $1 AND receiver = $3 AND finding IN (SELECT value ->> 0 FROM {rows})";

impl Store {
    /// Oldest first.
    pub async fn set_aside_for(&self, estate: &str, receiver: &str) -> Result<Vec<SetAside>> {
        read(&self.pool, &column(estate), receiver).await.with_context(|| self.cannot("read notifications from"))
    }

    /// Puts the entries at the end of the queue, and says how many. One whose finding is in the queue stays aside:
    /// it would arrive after the newer word.
    pub async fn queue_again(&self, estate: &str, receiver: &str) -> Result<usize> {
        let queue = async {
            let estate = column(estate);
            // No scan queues a newer word meanwhile.
            let mut transaction = self.begin_writing(&estate).await?;
            // The queue first: a word that is delivered between the two reads has by then removed the older one.
            let queued = queued_findings(&mut transaction, &estate, receiver).await?;
            let mut entries = read(&mut *transaction, &estate, receiver).await?;
            entries.retain(|entry| !queued.contains(&entry.finding));

            let ids: Vec<_> = entries.iter().map(|entry| [&entry.finding]).collect();
            let take = sqlx::query(self.dialect.bulk(TAKE)).bind(&estate).bind(serde_json::to_string(&ids)?);
            take.bind(receiver).execute(&mut *transaction).await?;
            let count = entries.len();
            for message in joined(entries) {
                let insert = sqlx::query("INSERT INTO outbox (estate, receiver, message) VALUES ($1, $2, $3)");
                let insert = insert.bind(&estate).bind(receiver).bind(serde_json::to_string(&message)?);
                insert.execute(&mut *transaction).await?;
            }
            self.commit(transaction).await?;
            anyhow::Ok(count)
        };
        queue.await.with_context(|| self.cannot("queue notifications in"))
    }

    /// How many entries it deleted.
    pub async fn drop_set_aside(&self, estate: &str, receiver: &str) -> Result<u64> {
        let query = sqlx::query("DELETE FROM set_aside WHERE estate = $1 AND receiver = $2");
        self.write(query.bind(column(estate)).bind(receiver))
            .await
            .with_context(|| self.cannot("delete notifications from"))
    }
}

async fn read(database: impl AnyExecutor<'_>, estate: &str, receiver: &str) -> Result<Vec<SetAside>> {
    const SELECT: &str = "SELECT number, finding, message, failure FROM set_aside
        WHERE estate = $1 AND receiver = $2 ORDER BY number, place";
    let rows: Vec<(i64, String, String, String)> =
        sqlx::query_as(SELECT).bind(estate).bind(receiver).fetch_all(database).await?;
    let entry = |(number, finding, message, failure): (_, _, String, _)| {
        Ok(SetAside { number, finding, message: decode(&message)?, failure })
    };
    rows.into_iter().map(entry).collect()
}

async fn queued_findings(connection: &mut AnyConnection, estate: &str, receiver: &str) -> Result<HashSet<String>> {
    let query = sqlx::query_as("SELECT sent, message FROM outbox WHERE estate = $1 AND receiver = $2");
    let rows: Vec<(i64, String)> = query.bind(estate).bind(receiver).fetch_all(connection).await?;
    let mut findings = HashSet::new();
    for (sent, message) in rows {
        findings.extend(decode::<Message>(&message)?.part(sent.try_into()?, usize::MAX).finding_ids().map(column));
    }
    Ok(findings)
}

/// Entries of one message make one again.
fn joined(entries: Vec<SetAside>) -> impl Iterator<Item = Message> {
    let mut messages = BTreeMap::<_, Message>::new();
    for SetAside { number, message, .. } in entries {
        match messages.get_mut(&number) {
            Some(earlier) => earlier.append(message),
            None => _ = messages.insert(number, message),
        }
    }
    messages.into_values()
}
