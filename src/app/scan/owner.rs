//! Who may store an estate's scans. A branch's rules, plans and code would open and close the estate's findings, and
//! the receivers would hear of that.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::input::Env;
use crate::store::Store;

/// GitHub Actions, Azure Pipelines and GitLab each set one of these for a pull request only.
const PULL_REQUEST: [&str; 3] = ["GITHUB_HEAD_REF", "SYSTEM_PULLREQUEST_PULLREQUESTID", "CI_MERGE_REQUEST_IID"];

/// A writer takes an estate over from its own role and from those above it here.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    PullRequest,
    #[default]
    Scan,
    /// A daemon that scans by itself, or `scan --as-owner`.
    Owner,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub role: Role,
    /// A hash of the working directory, the config file and the flags that say what is read.
    pub inputs: u64,
}

impl Claim {
    pub fn in_pipeline(self, env: &Env) -> Self {
        let is_pull_request = self.role == Role::Scan && env.first(&PULL_REQUEST).is_some();
        Self { role: if is_pull_request { Role::PullRequest } else { self.role }, ..self }
    }

    /// The caller must hold the estate's turn.
    pub(super) async fn make(self, store: &Store, estate: &str) -> Result<()> {
        let stored: Option<Self> = store.owner(estate).await?.map(|json| serde_json::from_str(&json)).transpose()?;
        // Scans that made no claim were a plain writer's.
        let is_in_use =
            stored.is_none() && self.role == Role::PullRequest && store.latest_scan(estate).await?.is_some();
        match stored.or(is_in_use.then(Self::default)) {
            Some(owner) if owner == self => {}
            // A scan with the owner's very inputs sees what the owner would.
            Some(owner) if owner.role > self.role => ensure!(
                self.role == Role::Scan && self.inputs == owner.inputs,
                "the estate {estate} belongs to {}. Pass --no-notify and no --database to store nothing, --estate NAME \
                 to keep this scan apart, or `scan --as-owner` to take the estate over",
                if owner.role == Role::Owner { "a daemon or a scheduled job" } else { "scans outside pull requests" }
            ),
            _ => store.set_owner(estate, &serde_json::to_string(&self)?).await?,
        }
        Ok(())
    }
}
