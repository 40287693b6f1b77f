//! Works through one receiver's queue: in parts that it takes, and past entries that it never will.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use reqwest::StatusCode;
use tokio::time::{Instant, sleep_until};

use super::receiver::{Failure, Receiver};
use crate::model::words::count;
use crate::store::{Claim, Store};

/// Renewed before each request, and well over a pause and a request, so that it ends only for a sender that died.
const LEASE: Duration = Duration::from_mins(1);
/// So that `scan` ends. The rest of a backlog waits for the next round.
const ROUND_LIMIT: Duration = Duration::from_mins(5);
/// A `Retry-After` up to this is waited for within the round, so many times for one request.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const PAUSES: usize = 3;
const FIRST_WAIT: Duration = Duration::from_secs(15);
const LONGEST_WAIT: Duration = Duration::from_mins(15);
/// In bytes. A server may hang up on a larger body before its 413 can be read.
const SMALL_BODY: usize = 64 << 10;
/// With so many entries in a row refused, and their notices too, the receiver will take none of the message.
const HOPELESS: usize = 10;

impl Receiver {
    /// Sends what is due. An error says what stays queued or was set aside.
    pub async fn deliver(&self, store: &Store, estate: &str) -> Result<()> {
        let now = Instant::now();
        let most_bytes = self.format.most_bytes();
        let mut round =
            Round { receiver: self, store, ends: now + ROUND_LIMIT, next_post: now, most_bytes, refused: 0 };
        let name = &self.name;
        round.run(estate).await.with_context(|| format!("the receiver {name:?} was not notified"))?;
        ensure!(
            round.refused == 0,
            "the receiver {name:?} refused {}, now set aside. `azdrift notifications` says why, and can send them again",
            count(round.refused, "finding")
        );
        Ok(())
    }
}

struct Round<'a> {
    receiver: &'a Receiver,
    store: &'a Store,
    ends: Instant,
    next_post: Instant,
    /// Falls with each 413.
    most_bytes: usize,
    refused: usize,
}

impl Round<'_> {
    async fn run(&mut self, estate: &str) -> Result<()> {
        let (store, name) = (self.store, &self.receiver.name);
        while let Some(mut claim) = store.claim_message(estate, name, Utc::now(), Utc::now() + LEASE).await? {
            if let Err(error) = self.send(&mut claim).await {
                let failure: Failure = error.downcast()?;
                self.postpone(&claim, &failure).await?;
                bail!("{failure}. The message stays queued; if this lasts, check the URL");
            }
            if !claim.is_done() {
                store.renew_claim(&claim, DateTime::UNIX_EPOCH).await?;
                bail!("its backlog takes longer than one round. The rest stays queued for the next");
            }
        }
        Ok(())
    }

    /// A refused part is halved until the entry at fault stands alone.
    async fn send(&mut self, claim: &mut Claim) -> Result<()> {
        let format = &self.receiver.format;
        let (mut most, mut refused_in_a_row) = (usize::MAX, 0);
        loop {
            let (count, body) = format.fill(claim.next(most), self.most_bytes);
            let mut status = match self.post(claim, &body).await {
                Err(error) if count > 1 && body.len() > SMALL_BODY && hung_up(&error) => StatusCode::PAYLOAD_TOO_LARGE,
                answer => answer?,
            };
            let is_single = format.cuts(&claim.next(count)).len() == 1;
            if is_single && status == StatusCode::PAYLOAD_TOO_LARGE {
                status = self.post(claim, &format.shortened(&claim.next(count))).await?;
            }
            if status.is_success() {
                self.store.mark_delivered(claim, count).await?;
                (most, refused_in_a_row) = (most.saturating_mul(2), 0);
            } else if !is_single && status == StatusCode::PAYLOAD_TOO_LARGE {
                self.most_bytes = body.len() / 2;
            } else if count > 1 {
                most = count / 2;
            } else {
                refused_in_a_row = if self.give_notice(claim).await? { 0 } else { refused_in_a_row + 1 };
                let count = claim.next(if refused_in_a_row < HOPELESS { 1 } else { usize::MAX }).places.len();
                self.store.set_aside(claim, count, &format!("it answered {status}")).await?;
                self.refused += count;
            }
            if claim.is_done() || Instant::now() >= self.ends {
                return Ok(());
            }
        }
    }

    /// Tells the receiver that it misses an entry, and says whether it took that. The notice holds nothing of the
    /// entry, so it also tells a firewall's 403 for one body from a revoked URL's 403 for all.
    async fn give_notice(&mut self, claim: &Claim) -> Result<bool> {
        let status = self.post(claim, &self.receiver.format.notice(&claim.next(1))).await?;
        let blames_url = matches!(status.as_u16(), 300..=399 | 401 | 403 | 404 | 405 | 407 | 410);
        ensure!(!blames_url, Failure::Answered { status, retry_after: None });
        Ok(status.is_success())
    }

    async fn post(&mut self, claim: &Claim, body: &str) -> Result<StatusCode> {
        let mut pauses = 0;
        loop {
            sleep_until(self.next_post).await;
            let is_ours = self.store.renew_claim(claim, Utc::now() + LEASE).await?;
            ensure!(is_ours, "another process has taken over its message, or dropped it");
            let answer = self.receiver.post(body).await;
            match answer.as_ref().map_err(Failure::retry_after) {
                Err(Some(pause)) if pause <= LONGEST_PAUSE && pauses < PAUSES => {
                    (self.next_post, pauses) = (Instant::now() + pause, pauses + 1);
                    continue;
                }
                Ok(status) if status.is_success() => self.next_post = Instant::now() + self.receiver.format.pace(),
                _ => {}
            }
            return Ok(answer?);
        }
    }

    async fn postpone(&self, claim: &Claim, failure: &Failure) -> Result<()> {
        let (now, asked) = (Utc::now(), failure.retry_after());
        // A chat may shut out a sender that ignores its limit, so not even a scan cuts that wait short.
        let hold = asked.filter(|asked| *asked > LONGEST_PAUSE && self.receiver.format.is_chat());
        let held_until = hold.map_or(DateTime::UNIX_EPOCH, |asked| now + asked.min(LONGEST_WAIT));
        self.store.postpone(claim, now + wait(claim.attempts, asked), held_until, &failure.summary()).await
    }
}

fn hung_up(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Failure::NoAnswer { connected: true, .. }))
}

/// Doubles with each attempt.
pub(super) fn wait(attempts: i64, retry_after: Option<Duration>) -> Duration {
    let backoff = FIRST_WAIT * (1 << (attempts - 1).clamp(0, 16));
    backoff.max(retry_after.unwrap_or_default()).min(LONGEST_WAIT)
}
