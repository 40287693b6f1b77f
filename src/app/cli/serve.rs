use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use chrono_tz::Tz;

use super::Exit;
use super::options::{self, ScanOptions};
use crate::app::config::Config;
use crate::app::daemon::{self, Access, Daemon, Prefix, Schedule, WRITE_TOKEN};
use crate::app::scan::Scanner;
use crate::app::scan::owner::{Claim, Role};
use crate::input::Env;
use crate::output::notify::Notifier;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8080";
const DEFAULT_DATABASE: &str = "sqlite://azdrift.db";
const DEFAULT_WATCH: Duration = Duration::from_mins(1);
const WATCH_RANGE: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_mins(10);

const EXAMPLES: &str = "\
Examples:
  azdrift serve --config azdrift.toml --schedule '*/15 * * * *'
  AZDRIFT_API_TOKEN=… azdrift serve --listen 0.0.0.0:8080 --schedule off --database postgres://…

Without a database, findings are kept in azdrift.db in the working directory.
AZDRIFT_API_TOKEN may read and write, and AZDRIFT_READ_TOKEN only read. AZDRIFT_PROXY_SECRET trusts a sign-in proxy.";

/// Scan on a schedule, and serve the report, a web page and metrics.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    options: ScanOptions,
    /// An IP address and port. Beyond loopback it needs AZDRIFT_API_TOKEN [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Five cron fields as in Kubernetes, @hourly and its kin, or off [default: @hourly]
    #[arg(long, value_name = "CRON")]
    schedule: Option<String>,
    /// The schedule's time zone, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// How often to ask the Activity Log what was written, and scan that; or off [default: 1m, with a schedule]
    #[arg(long, value_name = "DURATION")]
    watch: Option<String>,
    /// Serve everything under this path too, for a proxy that passes it on [default: the path of public_url]
    #[arg(long, value_name = "PATH")]
    path_prefix: Option<Prefix>,
    /// Listen beyond loopback with no token, so that anyone who can connect reads the findings and starts scans.
    #[arg(long)]
    allow_unauthenticated: bool,
}

impl Args {
    pub async fn run(self, env: Env) -> Result<Exit> {
        let mut config = self.options.config()?;
        let serve = &mut config.serve;
        serve.schedule = self.schedule.or(serve.schedule.take());
        serve.timezone = self.timezone.or(serve.timezone.take());
        serve.watch = self.watch.or(serve.watch.take());
        let address = self.listen.or(serve.listen).map_or_else(|| DEFAULT_LISTEN.parse(), Ok)?;
        let access = Access::of(&env)?;
        ensure!(
            address.ip().is_loopback() || access.is_guarded() || self.allow_unauthenticated,
            "{address} is open to other machines and there is no token. Set {WRITE_TOKEN}, or pass --allow-unauthenticated"
        );
        let mut daemon = prepare(&config, env, access).await?;
        daemon.prefix = self.path_prefix.or(daemon.prefix);
        daemon.serve(daemon::listen(address).await?).await?;
        Ok(Exit::Clean)
    }
}

pub async fn prepare(config: &Config, env: Env, access: Access) -> Result<Daemon> {
    let zone = config.serve.timezone.as_deref().map_or(Ok(Tz::UTC), |name| {
        name.parse().map_err(|_| anyhow!("{name:?} is not a time zone. Write its IANA name, such as Europe/Berlin"))
    })?;
    let schedule = Schedule::parse(config.serve.schedule.as_deref().unwrap_or("@hourly"), zone)?;
    let watch = match config.serve.watch.as_deref() {
        None => schedule.as_ref().map(|_| DEFAULT_WATCH),
        Some("off") => None,
        Some(text) => {
            Some(humantime::parse_duration(text).ok().filter(|every| WATCH_RANGE.contains(every)).ok_or_else(|| {
                anyhow!(
                    "`watch` is {text:?}. Write off, or a time from 1s to 10m: a longer one could miss late entries"
                )
            })?)
        }
    };
    ensure!(
        schedule.is_none() && watch.is_none() || !config.states.is_empty() || !config.repos.is_empty(),
        "no state is named. Pass --repo, --state or --config, or --schedule off to serve what other scans store"
    );
    ensure!(
        config.states.iter().all(|state| state.uri != "-"),
        "stdin can be read only once, so `serve` cannot scan it. Name the state's file or backend"
    );
    let prefix = config.public_url.as_ref().and_then(|url| url.path().parse().ok());
    let notifier = Notifier::new(&config.notify, config.public_url.clone(), &env)?;
    let mut scanner = Scanner::new(options::settings(config)?, env.clone())?;
    // A daemon that scans only on demand leaves the estate to the job that scans it on a schedule.
    scanner.claim = (schedule.is_some() || watch.is_some()).then_some(Claim { role: Role::Owner, ..config.claim });
    let store = options::open_store(config.database.as_deref().unwrap_or(DEFAULT_DATABASE), config, &env).await?;
    Ok(Daemon { store, scanner, notifier, schedule, watch, access, prefix })
}
