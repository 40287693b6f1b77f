use std::time::Duration;

use anyhow::{Result, ensure};

use super::Exit;
use super::options::Shared;
use crate::input::Env;
use crate::model::author;
use crate::model::report::Acknowledgement;
use crate::model::words::instant;
use crate::store::Acknowledged;

const EXAMPLES: &str = "\
Examples:
  azdrift acknowledge 3f9a1c0be27d45a86c10 --reason 'Import is in review' --for 3d
  azdrift acknowledge 3f9a1c0be27d45a86c10 --undo";

/// Keep an open finding out of the alerts and the exit code for a while.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The finding's ID, which `azdrift findings` shows.
    id: String,
    /// Why it can wait.
    #[arg(long, required_unless_present = "undo")]
    reason: Option<String>,
    /// For how long, such as 4h or 7d.
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration, required_unless_present = "undo")]
    duration: Option<Duration>,
    /// Your name, to be recorded with it [default: $USER]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// End the acknowledgement now.
    #[arg(long, conflicts_with_all = ["reason", "duration", "by"])]
    undo: bool,
    #[command(flatten)]
    shared: Shared,
}

impl Args {
    pub async fn run(self, env: &Env) -> Result<Exit> {
        let name = self.by.as_deref().or(env.get("USER")).or(env.get("USERNAME"));
        let by = author::unverified(name.unwrap_or_default(), "command line")?;
        let given = self.reason.zip(self.duration);
        let acknowledgement =
            given.map(|(reason, duration)| Acknowledgement::starting_now(&reason, duration, Some(by))).transpose()?;
        let (store, estate) = self.shared.open_store().await?;
        let id = self.id;
        let outcome = store.acknowledge(&estate, &id, acknowledgement.as_ref(), None).await?;
        ensure!(
            outcome == Acknowledged::Stored,
            "the estate {estate} has no open finding {id}. `azdrift findings` shows the IDs"
        );
        match acknowledgement {
            Some(Acknowledgement { until, .. }) => {
                eprintln!("{id} is acknowledged until {}.", instant(until))
            }
            None => eprintln!("{id} is not acknowledged."),
        }
        Ok(Exit::Clean)
    }
}
