use std::io::{IsTerminal, Write};
use std::net::SocketAddr;

use anyhow::{Result, ensure};

use super::{Exit, options, output, serve};
use crate::app::config::Config;
use crate::app::daemon::{self, Access, WRITE_TOKEN};
use crate::app::scan::Request;
use crate::input::Env;
use crate::output::render::Format;
use crate::simulator::estate::portal;
use crate::simulator::{Estate, Simulation};
use crate::terraform::backend::StateSpec;
use crate::terraform::repository::RepoSpec;

const NOTICE: &str = "This is a simulation: the estate is made up, and Azure is played by a server on this machine.";

const EXAMPLES: &str = "\
Examples:
  azdrift demo
  azdrift demo --fix
  azdrift demo --serve
  azdrift demo --format json | azdrift imports --report -";

/// Scan a simulated estate. Needs no Azure, no database and no network.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Serve the web page until Ctrl-C, and open it if this is a terminal.
    #[arg(long)]
    serve: bool,
    /// Print instead the patch that `azdrift fix` makes of some edits in the portal.
    #[arg(long, conflicts_with_all = ["serve", "format"])]
    fix: bool,
    /// An IP address and port for --serve. Beyond loopback it needs AZDRIFT_API_TOKEN.
    #[arg(long, value_name = "ADDR", default_value = serve::DEFAULT_LISTEN, requires = "serve")]
    listen: SocketAddr,
}

impl Args {
    pub async fn run(self, process: &Env) -> Result<Exit> {
        if self.fix {
            return show_patch().await.map(|()| Exit::Clean);
        }
        let simulation = Simulation::start(Estate::with_incidents()).await?;
        let states = simulation.states().into_iter();
        let states =
            states.map(|(name, path)| StateSpec { name: Some(name), ..StateSpec::from_uri(path.to_string_lossy()) });
        let config = Config {
            estate: Some("demo".to_owned()),
            states: states.collect(),
            notes: vec![NOTICE.to_owned()],
            ..Config::default()
        };
        // Only the simulation's variables: no real credential or proxy may take part.
        let env: Env = simulation.environment().into_iter().collect();
        if self.serve {
            self.show_page(config, env, Access::of(process)?).await?;
        } else {
            output::print_report(&options::scan(&config, env).await?.report, self.format)?;
        }
        Ok(Exit::Clean)
    }

    async fn show_page(self, config: Config, env: Env, access: Access) -> Result<()> {
        ensure!(
            self.listen.ip().is_loopback() || access.is_guarded(),
            "with no token, --listen must be a loopback address. Choose one, or set {WRITE_TOKEN}"
        );
        let listener = daemon::listen(self.listen).await?;
        let folder = tempfile::tempdir()?;
        let config =
            Config { database: Some(format!("sqlite://{}", folder.path().join("demo.db").display())), ..config };
        // Scanned first, so that the page never opens empty.
        options::scan(&config, env.clone()).await?.store_error.map_or(Ok(()), Err)?;
        let url = format!("http://{}/", listener.local_addr()?);
        println!("{NOTICE}\nThe page is at {url} until you press Ctrl-C.");
        if access.is_guarded() {
            println!(
                "It asks you to sign in, as `azdrift serve` would with these variables. Unset {WRITE_TOKEN} and its kin to do without."
            );
        }
        if std::io::stdout().is_terminal() && open::that_detached(&url).is_err() {
            println!("No browser could be opened from here.");
        }
        serve::prepare(&config, env, access).await?.serve(listener).await
    }
}

async fn show_patch() -> Result<()> {
    let simulation = Simulation::start(Estate::edited_in_the_portal()).await?;
    for (name, text) in portal::CODE {
        std::fs::write(simulation.folder().join(name), text)?;
    }
    let (repos, fix) = (vec![RepoSpec::at(simulation.folder().to_owned())], Some(Request::default()));
    let config = Config { repos, fix, ..Config::default() };
    let outcome = options::scan(&config, simulation.environment().into_iter().collect()).await?;
    eprintln!("{NOTICE}");
    outcome.report.findings.iter().for_each(|finding| eprintln!("{}: {}", finding.kind, finding.summary));
    output::print(|out| out.write_all(outcome.fix.patch.preview().diff.as_bytes()))
}
