//! One audience's token, fetched once however many requests wait for it.

use std::time::Duration;

use anyhow::{Result, anyhow};
use azure_core::credentials::{AccessToken, Secret};
use azure_core::time::OffsetDateTime;
use tokio::sync::Mutex;
use tokio::time::Instant;

const RENEW_EARLY: Duration = Duration::from_secs(300);
/// A failed sign-in answers for this long, so that a scan's requests do not each repeat it.
const FAILURE_STANDS: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct TokenCache(Mutex<Slot>);

#[derive(Default)]
struct Slot {
    /// A token, and when to renew it.
    held: Option<(AccessToken, OffsetDateTime)>,
    failure: Option<(Instant, String)>,
}

impl TokenCache {
    pub async fn get(
        &self,
        refused: Option<&Secret>,
        fetch: impl Future<Output = Result<AccessToken>>,
    ) -> Result<Secret> {
        let mut slot = self.0.lock().await;
        let now = OffsetDateTime::now_utc();
        slot.held.take_if(|(held, _)| Some(&held.token) == refused || held.expires_on <= now);
        if let Some((held, _)) = slot.held.as_ref().filter(|(_, renew_at)| now < *renew_at) {
            return Ok(held.token.clone());
        }
        let reason = match slot.failure.as_ref().filter(|(at, _)| at.elapsed() < FAILURE_STANDS) {
            Some((_, reason)) => reason.clone(),
            None => match fetch.await {
                Ok(fresh) => {
                    let renew_at = (fresh.expires_on - RENEW_EARLY).max(now + (fresh.expires_on - now) / 2);
                    let token = fresh.token.clone();
                    *slot = Slot { held: Some((fresh, renew_at)), failure: None };
                    return Ok(token);
                }
                Err(error) => slot.failure.insert((Instant::now(), format!("{error:#}"))).1.clone(),
            },
        };
        // A token that could not be renewed early is still good.
        slot.held.as_ref().map(|(held, _)| held.token.clone()).ok_or_else(|| anyhow!(reason))
    }
}
