use std::io::Write;

use anyhow::Result;

use super::options::Shared;
use super::{Exit, output};
use crate::app::doctor::describe_backlog;
use crate::model::text::plain;
use crate::model::words::{count, instant};
use crate::store::{Backlog, Store};

const EXAMPLES: &str = "\
Examples:
  azdrift notifications --database sqlite://drift.db
  azdrift notifications --config azdrift.toml --resend
  azdrift notifications --config azdrift.toml --receiver old-team --drop --drop-queue";

/// List what receivers have not had, and send again or drop what they refused.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only the receiver of this name.
    #[arg(long, value_name = "NAME")]
    receiver: Option<String>,
    /// Queue what is set aside again, for `serve` or the next scan to send.
    #[arg(long, conflicts_with_all = ["drop", "drop_queue"])]
    resend: bool,
    /// Delete what is set aside.
    #[arg(long)]
    drop: bool,
    /// Delete the receiver's queued messages, as when it is retired.
    #[arg(long, requires = "receiver")]
    drop_queue: bool,
    #[command(flatten)]
    shared: Shared,
}

impl Args {
    pub async fn run(self) -> Result<Exit> {
        let (store, estate) = self.shared.open_known_estate().await?;
        let mut backlogs = store.backlogs(&estate).await?;
        backlogs.retain(|backlog| self.receiver.as_ref().is_none_or(|name| *name == backlog.receiver));
        if backlogs.is_empty() {
            let whom = self.receiver.map(|name| format!(" for {name:?}")).unwrap_or_default();
            eprintln!("Nothing is queued or set aside{whom} in the estate {}.", plain(&estate));
        }
        for backlog in &backlogs {
            let (receiver, shown) = (&backlog.receiver, plain(&backlog.receiver));
            if self.resend {
                let queued = store.queue_again(&estate, receiver).await?;
                eprintln!("{shown}: {} queued again, for `serve` or the next scan to send.", count(queued, "finding"));
                if queued < backlog.set_aside {
                    eprintln!("{shown}: the rest stay aside, since a newer message about each is queued.");
                }
            }
            if self.drop {
                let dropped = store.drop_set_aside(&estate, receiver).await?;
                eprintln!("{shown}: {} dropped.", count(dropped, "set-aside finding"));
            }
            if self.drop_queue {
                eprintln!("{shown}: {} dropped.", count(store.drop_queue(&estate, receiver).await?, "queued message"));
            }
            if !(self.resend || self.drop || self.drop_queue) {
                list(&store, &estate, backlog).await?;
            }
        }
        Ok(Exit::Clean)
    }
}

async fn list(store: &Store, estate: &str, backlog: &Backlog) -> Result<()> {
    let mut lines = vec![format!("{}: {}", backlog.receiver, describe_backlog(backlog))];
    for aside in store.set_aside_for(estate, &backlog.receiver).await? {
        lines.extend(aside.message.part(0, 1).entries().map(|(event, entry)| {
            let (finding, time) = (&entry.finding, instant(aside.message.time));
            let subject = finding.resource_id.as_deref().or(finding.state.as_deref()).unwrap_or_default();
            format!("  {time}  {event}  {}  {}  {subject}  ({})", finding.id, finding.kind, aside.failure)
        }));
    }
    output::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", plain(line))))
}
