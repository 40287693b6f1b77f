use anyhow::{Context, Result};

use super::options::Shared;
use super::{Exit, output};
use crate::app::only::Only;
use crate::model::report::{StateList, StateSummary};
use crate::model::words::count;
use crate::output::render::{self, List, ListFormat, Row};

const EXAMPLES: &str = "\
Examples:
  azdrift states --database sqlite://drift.db
  azdrift states --needs-plan --format json    # for a pipeline's matrix";

/// Show the states of the last stored scan, and why each still needs a plan.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    shared: Shared,
    #[command(flatten)]
    only: Only,
    /// Only the states that need a plan.
    #[arg(long)]
    needs_plan: bool,
    #[arg(long, value_enum, default_value_t)]
    format: ListFormat,
}

impl Args {
    pub async fn run(self) -> Result<Exit> {
        let (store, estate) = self.shared.open_known_estate().await?;
        let advice = "the database holds no scan yet. Run `azdrift scan` with the same --database";
        let mut report = store.latest_scan(&estate).await?.context(advice)?;
        let only = self.only.in_report(&report)?;
        report.states.retain(|state| only.chooses(&state.name));
        let all = count(report.states.len(), "state");
        let list = StateList::of(report, self.needs_plan);
        let needy = list.states.iter().filter(|state| !state.needs_plan.is_empty()).count();
        let lists = [List {
            heading: format!("A plan is needed for {needy} of {all}."),
            rows: list.states.iter().map(row).collect(),
        }];
        output::print(|out| render::lists(out, &lists, &list, self.format))?;
        Ok(Exit::Clean)
    }
}

fn row(state: &StateSummary) -> Row {
    Row { name: state.name.clone(), facts: render::state_facts(state).join(", "), details: state.needs_plan.clone() }
}
