use anyhow::{Result, bail};

use super::options::Shared;
use super::{Exit, output};
use crate::app::only::{Only, Territory};
use crate::model::report::Status;
use crate::model::resource_id::ResourceId;
use crate::output::render::Format;
use crate::store::FindingFilter;

const EXAMPLES: &str = "\
Examples:
  azdrift findings --database sqlite://drift.db
  azdrift findings --estate prod --format json
  azdrift findings --status absorbed    # what a refresh took in and nobody mended";

/// Show the findings in the database, without scanning.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    shared: Shared,
    #[command(flatten)]
    only: Only,
    /// Which findings. One that was open several times is listed for each.
    #[arg(long, value_enum, default_value_t)]
    status: Status,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

impl Args {
    pub async fn run(self) -> Result<Exit> {
        let (store, estate) = self.shared.open_store().await?;
        let Some(mut report) = store.latest_scan(&estate).await? else {
            match store.estates().await?.join(", ").as_str() {
                "" => bail!("the database holds no scan yet. Run `azdrift scan` with the same --database"),
                known => bail!("the database holds no scan of the estate {estate}. Pass --estate with one of: {known}"),
            }
        };
        let filter = FindingFilter { status: Some(self.status), ..FindingFilter::default() };
        report.findings = store.all_findings(&estate, &filter).await?;
        if self.only.is_given() {
            let only = self.only.in_report(&report)?;
            let names: Vec<_> = report.states.iter().map(|state| state.name.clone()).collect();
            let mut territory = Territory::default();
            for (name, held) in store.remembered(&estate, &names).await? {
                let is_chosen = only.chooses(&name);
                held.iter().filter_map(|id| ResourceId::parse(id)).for_each(|id| territory.add_held(&id, is_chosen));
            }
            // A stored scan does not say whose findings the rules hid.
            only.narrow(&mut report, &territory, 0);
        }
        output::print_report(&report, self.format)?;
        Ok(Exit::Clean)
    }
}
