//! The command line. Each command has a file: it parses, calls and prints.

mod acknowledge;
mod baseline;
mod compare;
mod completions;
mod demo;
mod doctor;
mod exit;
mod explain_plan;
mod findings;
mod fix;
mod forget;
mod imports;
mod logs;
mod notifications;
mod options;
mod output;
mod scan;
mod serve;
mod states;
#[cfg(test)]
mod tests;
mod types;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::input::Env;
use crate::model::text::plain;
use exit::Exit;

/// Finds where Azure and Terraform state have parted, and says how to mend it. It only reads.
#[derive(Parser)]
#[command(name = "azdrift", version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How logs are written to stderr.
    #[arg(long, global = true, value_enum, default_value_t, env = "AZDRIFT_LOG_FORMAT")]
    log_format: logs::LogFormat,
}

#[derive(clap::Subcommand)]
enum Command {
    Scan(scan::Args),
    Imports(imports::Args),
    Fix(fix::Args),
    ExplainPlan(explain_plan::Args),
    Compare(compare::Args),
    Serve(serve::Args),
    Findings(findings::Args),
    States(states::Args),
    Acknowledge(acknowledge::Args),
    Notifications(notifications::Args),
    Forget(forget::Args),
    Baseline(baseline::Args),
    Doctor(doctor::Args),
    Types(types::Args),
    Demo(demo::Args),
    Completions(completions::Args),
}

pub fn run() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => execute(cli).unwrap_or_else(|error| fail(&error)),
        // clap's own code for a usage error is 2, which here means findings.
        Err(usage) if usage.print().is_err() || usage.use_stderr() => Exit::CouldNotRun,
        Err(_) => Exit::Clean,
    };
    ExitCode::from(exit as u8)
}

fn execute(Cli { command, log_format }: Cli) -> Result<Exit> {
    super::memory::tune();
    logs::start(log_format);
    let env = Env::of_process();
    let runtime = tokio::runtime::Runtime::new()?;
    let exit = runtime.block_on(async {
        #[cfg(unix)]
        if !matches!(command, Command::Serve(_) | Command::Demo(_)) {
            end_on_signals()?;
        }
        match command {
            Command::Scan(args) => args.run(env).await,
            Command::Imports(args) => args.run(env).await,
            Command::Fix(args) => args.run(env).await,
            Command::ExplainPlan(args) => args.run(&env),
            Command::Compare(args) => args.run(env).await,
            Command::States(args) => args.run().await,
            Command::Serve(args) => args.run(env).await,
            Command::Findings(args) => args.run().await,
            Command::Acknowledge(args) => args.run(&env).await,
            Command::Notifications(args) => args.run().await,
            Command::Forget(args) => args.run().await,
            Command::Baseline(args) => args.run(env).await,
            Command::Doctor(args) => args.run(env).await,
            Command::Types(args) => args.run(),
            Command::Demo(args) => args.run(&env).await,
            Command::Completions(args) => args.run(),
        }
    });
    // A read of stdin that was never finished must not hold the process.
    runtime.shutdown_background();
    exit
}

/// As a container's first process, it gets no signal for which it has no handler.
#[cfg(unix)]
fn end_on_signals() -> Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    for kind in [SignalKind::terminate(), SignalKind::interrupt()].into_iter().filter(|_| std::process::id() == 1) {
        let mut signals = signal(kind)?;
        tokio::spawn(async move {
            signals.recv().await;
            std::process::exit(128 + kind.as_raw_value())
        });
    }
    Ok(())
}

fn fail(error: &anyhow::Error) -> Exit {
    let text = format!("{error:#}");
    let lines: Vec<_> = text.lines().map(plain).collect();
    eprintln!("error: {}", lines.join("\n  "));
    Exit::CouldNotRun
}
