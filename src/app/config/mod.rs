//! The TOML config file.

mod backslashes;
mod baseline;
mod credential;
mod error;
mod exclusions;
mod fail_on;
mod notify;
#[cfg(test)]
mod tenant_tests;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use toml::Spanned;

pub use baseline::baseline;
use error::{Mistake, checked};
pub use exclusions::{ANY_WORKSPACE, Exclusions};
pub use fail_on::FailOn;

use crate::app::only::Only;
use crate::app::scan::Request;
use crate::app::scan::owner::Claim;
use crate::input::{self, NamedCredential};
use crate::output::notify::ReceiverSpec;
use crate::terraform::backend::StateSpec;
use crate::terraform::repository::RepoSpec;
use crate::triage::{AcceptedGap, IgnoreRule, Policy, SeverityRule};

/// A baseline of 50,000 findings takes about half of it.
const MOST_BYTES: u64 = 16 << 20;

/// Not `Debug`: the database URL and the state URIs may carry secrets.
#[derive(Clone, Default)]
pub struct Config {
    pub estate: Option<String>,
    pub database: Option<String>,
    pub subscriptions: Vec<String>,
    pub whole_subscriptions: bool,
    pub management_groups: Vec<String>,
    pub fail_on: Option<FailOn>,
    pub allow_gaps: bool,
    pub fresh: bool,
    pub settle: Option<Duration>,
    pub concurrency: Option<usize>,
    pub deadline: Option<Duration>,
    pub retention: Option<Duration>,
    pub plan_every: Option<Duration>,
    pub serve: Serve,
    /// Added to every report. Only the demo has any.
    pub notes: Vec<String>,
    pub states: Vec<StateSpec>,
    pub repos: Vec<RepoSpec>,
    pub credentials: Vec<NamedCredential>,
    pub exclude: Exclusions,
    /// From `--plan`. The file names a plan beside its state.
    pub plans: Vec<PathBuf>,
    /// From the command line.
    pub claim: Claim,
    /// From `--trust`.
    pub trust: Vec<String>,
    /// From `--only`.
    pub only: Only,
    /// From `azdrift fix`.
    pub fix: Option<Request>,
    pub policy: Policy,
    pub notify: Vec<ReceiverSpec>,
    /// Where people reach the page, for links in notifications.
    pub public_url: Option<url::Url>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Serve {
    pub listen: Option<std::net::SocketAddr>,
    pub schedule: Option<String>,
    pub timezone: Option<String>,
    pub watch: Option<String>,
}

/// The file as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    estate: Option<String>,
    database: Option<String>,
    subscriptions: Vec<String>,
    whole_subscriptions: bool,
    management_groups: Vec<String>,
    fail_on: Option<FailOn>,
    allow_gaps: bool,
    fresh: bool,
    #[serde(with = "humantime_serde")]
    settle: Option<Duration>,
    concurrency: Option<NonZeroUsize>,
    #[serde(with = "humantime_serde")]
    deadline: Option<Duration>,
    #[serde(with = "humantime_serde")]
    retention: Option<Duration>,
    #[serde(with = "humantime_serde")]
    plan_every: Option<Duration>,
    serve: Serve,
    state: Vec<StateSpec>,
    repo: Vec<RepoSpec>,
    exclude: Exclusions,
    credential: BTreeMap<String, credential::Table>,
    ignore: Vec<Spanned<IgnoreRule>>,
    severity: Vec<Spanned<SeverityRule>>,
    accept_gap: Vec<Spanned<AcceptedGap>>,
    notify: Vec<Spanned<ReceiverSpec>>,
    public_url: Option<Spanned<String>>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| input::text(input::bounded(file, MOST_BYTES)).read_to_string(&mut text))
            .with_context(|| format!("cannot read the config {} (--config takes a TOML file)", path.display()))?;
        Self::parse(&text)
            .map_err(|mistake| anyhow!("config {}, line {}: {}", path.display(), mistake.line(&text), mistake.message))
    }

    fn parse(text: &str) -> Result<Self, Mistake> {
        backslashes::check(text)?;
        let mut document: Document = toml::from_str(text)?;
        Ok(Self {
            credentials: credential::assign(document.credential, &mut document.state, &mut document.repo)?,
            estate: document.estate,
            database: document.database,
            subscriptions: document.subscriptions,
            whole_subscriptions: document.whole_subscriptions,
            management_groups: document.management_groups,
            fail_on: document.fail_on,
            allow_gaps: document.allow_gaps,
            fresh: document.fresh,
            settle: document.settle,
            deadline: document.deadline,
            retention: document.retention,
            plan_every: document.plan_every,
            serve: document.serve,
            concurrency: document.concurrency.map(NonZeroUsize::get),
            states: document.state,
            repos: document.repo,
            exclude: document.exclude,
            policy: Policy::new(
                checked(document.ignore, IgnoreRule::mistake)?,
                checked(document.severity, SeverityRule::mistake)?,
                checked(document.accept_gap, AcceptedGap::mistake)?,
            ),
            notify: notify::receivers(document.notify)?,
            public_url: document.public_url.map(notify::public_url).transpose()?,
            ..Self::default()
        })
    }
}
