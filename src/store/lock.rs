//! Makes scans of one estate take turns, across processes. A holder that dies lets go.

use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};
use sqlx::{AnyConnection, Connection};

use super::{Dialect, Store};

const POLL: Duration = Duration::from_millis(250);
/// A node that vanishes closes no connection. With these, the server notices within two minutes.
const KEEP_ALIVE: &str = "SELECT set_config('tcp_keepalives_idle', '60', false),
    set_config('tcp_keepalives_interval', '10', false), set_config('tcp_keepalives_count', '6', false)";

/// The right to scan an estate, until it is dropped.
pub struct Turn {
    pub store: Store,
    key: i64,
    hold: Hold,
}

enum Hold {
    /// A session with an advisory lock. It is never returned to the pool, so closing it is what unlocks.
    Session(AnyConnection),
    File {
        _locked: File,
    },
}

impl Store {
    /// Waits for as long as another scan of the estate runs.
    pub async fn take_turn(&self, estate: &str) -> Result<Turn> {
        let hash = digest(&SHA256, format!("azdrift scan\0{estate}").as_bytes());
        let key = hash.as_ref()[..8].iter().fold(0, |key, byte| key << 8 | i64::from(*byte));
        let hold = self.hold(key).await.with_context(|| self.cannot("take the scan lock in"))?;
        Ok(Turn { store: self.clone(), key, hold })
    }

    async fn hold(&self, key: i64) -> Result<Hold> {
        if self.dialect == Dialect::Sqlite {
            let file = File::options().create(true).append(true).open(format!("{}.{key:016x}.lock", self.name))?;
            loop {
                match file.try_lock() {
                    Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL).await,
                    outcome => return Ok(outcome.map(|()| Hold::File { _locked: file })?),
                }
            }
        }
        let mut session = self.pool.acquire().await?.detach();
        sqlx::query(KEEP_ALIVE).execute(&mut session).await?;
        while !sqlx::query_scalar::<_, bool>("SELECT pg_try_advisory_lock($1)")
            .bind(key)
            .fetch_one(&mut session)
            .await?
        {
            tokio::time::sleep(POLL).await;
        }
        Ok(Hold::Session(session))
    }
}

impl Turn {
    /// Takes the lock again if a restart of the server has dropped it. True if it had to.
    pub async fn renew(&mut self) -> Result<bool> {
        let Hold::Session(session) = &mut self.hold else { return Ok(false) };
        if session.ping().await.is_ok() {
            return Ok(false);
        }
        self.hold =
            self.store.hold(self.key).await.with_context(|| self.store.cannot("take the scan lock again in"))?;
        Ok(true)
    }
}
