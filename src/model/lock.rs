//! A state's lock, as Terraform describes it.

use chrono::{DateTime, Utc};

#[derive(Clone, Debug, PartialEq)]
pub enum LockStatus {
    Free,
    /// The backend cannot tell.
    Unknown,
    Held(Box<Lock>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lock {
    pub id: Option<String>,
    pub who: Option<String>,
    pub operation: Option<String>,
    pub since: Option<DateTime<Utc>>,
    pub release: Release,
}

/// How a lock that was left behind is released.
#[derive(Clone, Debug, PartialEq)]
pub enum Release {
    /// By `terraform force-unlock`, with this ID.
    ForceUnlock(String),
    /// By the words of a command of the backend's own tool.
    Command(Vec<String>),
    DeleteFile(String),
    /// By ending the Postgres session with this process ID.
    EndSession(i64),
    /// A run in HCP Terraform holds it.
    EndRun,
    /// A user or team in HCP Terraform holds it.
    UnlockWorkspace,
}
