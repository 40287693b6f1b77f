use anyhow::{Context, Result, ensure};

use super::options::{self, ScanOptions};
use super::{Exit, exit, output};
use crate::app::config::{Config, FailOn};
use crate::app::scan::owner::Role;
use crate::app::scan::within;
use crate::input::Env;
use crate::model::report::{Report, Severity};
use crate::output::notify::Notifier;
use crate::output::render::Format;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  azdrift scan --state terraform.tfstate
  azdrift scan --state azurerm://account/tfstate/hub.tfstate --state azurerm://account/tfstate/shop.tfstate
  azdrift scan --config azdrift.toml --database sqlite://drift.db --format json
  azdrift scan --config azdrift.toml --no-notify --only shop --plan plan.json --fail-on destroy,critical";
const NO_PLAN: &str = "`destroy` in --fail-on or `fail_on` needs a plan, or it could never fail. \
                       Pass --plan FILE, or a --fail-on without `destroy`: what the code alone is known to destroy \
                       is an `unapplied` warning";
const NO_DATABASE: &str = "With --no-notify the database was not opened: this scan is not stored, \
                           and knows no acknowledgement and no earlier scan.";

/// Compare states with Azure, once.
#[derive(clap::Args)]
#[command(after_help = format!("{EXAMPLES}\n\n{}", exit::HELP))]
pub struct Args {
    #[command(flatten)]
    options: ScanOptions,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    notifying: NotifyFlag,
    /// Take the estate over in the database, and have it refuse other scans. For the job that scans it on a schedule.
    #[arg(long)]
    as_owner: bool,
    #[command(flatten)]
    exit: ExitFlags,
}

/// The flag that lets a pipeline share the daemon's config.
#[derive(clap::Args)]
pub struct NotifyFlag {
    /// Tell no receiver, and open no database but one that --database names on the command line.
    #[arg(long)]
    no_notify: bool,
}

impl NotifyFlag {
    pub fn config(&self, options: ScanOptions, env: &Env) -> Result<Config> {
        let typed_database = options.typed_database(env);
        let mut config = options.config()?;
        if self.no_notify {
            // The daemon's database would take a laptop's or a branch's view for the estate's, and announce from it.
            config
                .notes
                .extend((config.database.is_some() && typed_database.is_none()).then(|| NO_DATABASE.to_owned()));
            (config.database, config.notify) = (typed_database, Vec::new());
        }
        Ok(config)
    }
}

/// The flags that decide the exit code.
#[derive(clap::Args)]
pub struct ExitFlags {
    /// What gives exit code 2: never, or a comma-separated list of a least severity (info, warning, critical),
    /// kinds of finding, and destroy, which is any deletion or replacement in a plan [default: warning]
    #[arg(long, value_name = "LIST")]
    fail_on: Option<FailOn>,
    /// Exit 0, not 3, when something could not be read.
    #[arg(long)]
    allow_gaps: bool,
}

impl ExitFlags {
    pub fn fail_on(&self, config: &Config) -> FailOn {
        self.fail_on.as_ref().or(config.fail_on.as_ref()).cloned().unwrap_or_else(|| FailOn::at(Severity::Warning))
    }

    pub fn on(&self, report: &Report, config: &Config) -> Exit {
        Exit::of(report, &self.fail_on(config), self.allow_gaps || config.allow_gaps)
    }
}

impl Args {
    pub async fn run(self, env: Env) -> Result<Exit> {
        let mut config = self.notifying.config(self.options, &env)?;
        if self.as_owner {
            config.claim.role = Role::Owner;
        }
        let stops_destroys = self.exit.fail_on(&config).destroy;
        let has_plans = !config.plans.is_empty() || config.states.iter().any(|state| state.plan.is_some());
        ensure!(has_plans || !stops_destroys, NO_PLAN);
        let notifying = notifying(&config, &env)?;
        let mut outcome = options::scan(&config, env).await?;
        // A plan that could not be read is a gap, but not one that a gate on destroys may allow.
        let lacks_its_plan = stops_destroys && outcome.destroys.is_none();
        outcome.report.destroys = outcome.destroys.filter(|_| stops_destroys).unwrap_or_default();
        let printed = output::print_report(&outcome.report, self.format);
        if let Some((notifier, database)) = notifying.filter(|_| outcome.store_error.is_none()) {
            let (database, estate) = (database.to_owned(), outcome.report.scan.estate.clone());
            let deliver = async move { notifier.deliver(&Store::open(&database).await?, &estate).await };
            let delivered = within(options::deadline(&config), "sending notifications", deliver).await;
            delivered.unwrap_or_else(|error| eprintln!("warning: {error:#}"));
        }
        printed?;
        ensure!(!lacks_its_plan, "no plan of the chosen states was read. {NO_PLAN}");
        outcome.store_error.map_or_else(
            || Ok(self.exit.on(&outcome.report, &config)),
            |error| Err(error.context("the scan was not stored")),
        )
    }
}

/// The notifier and the database that holds its queue, if the config has a receiver.
fn notifying<'a>(config: &'a Config, env: &Env) -> Result<Option<(Notifier, &'a str)>> {
    if config.notify.is_empty() {
        return Ok(None);
    }
    let database = config.database.as_deref().context(
        "[[notify]] needs a database, to remember what was announced and to keep what could not be sent. \
         Pass --database sqlite://drift.db, or set `database` in the config",
    )?;
    Ok(Some((Notifier::new(&config.notify, config.public_url.clone(), env)?, database)))
}
