use anyhow::Result;

use super::{Exit, options, output};
use crate::config::{Config, StateSpec};
use crate::render::Format;
use crate::simulator::{Estate, Simulation};

const NOTICE: &str = "This is a simulation: the estate is made up, and Azure is played by a server on this machine.";

/// Scan a simulated estate. Needs no Azure, no database and no network.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  azdrift demo\n  azdrift demo --format json | azdrift imports --report -")]
pub struct Args {
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

impl Args {
    pub async fn run(self) -> Result<Exit> {
        let simulation = Simulation::start(Estate::with_incidents()).await?;
        let states = simulation.states().into_iter();
        let states =
            states.map(|(name, path)| StateSpec { name: Some(name), ..StateSpec::from_uri(path.to_string_lossy()) });
        let config = Config { estate: Some("demo".to_owned()), states: states.collect(), ..Config::default() };
        // Only the simulation's variables: no real credential or proxy may take part.
        let mut report = options::scan(&config, simulation.environment().into_iter().collect()).await?.report;
        report.notes.push(NOTICE.to_owned());
        output::print_report(&report, self.format)?;
        Ok(Exit::Clean)
    }
}
