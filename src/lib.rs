//! Finds where Azure and Terraform state have parted, and says how to mend it.
//!
//! The product is the `azdrift` command. This library only gives it an entry point.

mod activity;
mod azure;
mod backend;
mod catalog;
mod cli;
mod config;
mod daemon;
mod detect;
mod doctor;
mod env;
#[cfg(test)]
mod fuzz;
mod input;
mod inventory;
mod notify;
mod plan;
mod projection;
mod redact;
mod registration;
mod remedy;
mod render;
mod report;
mod resource_id;
mod scan;
mod simulator;
mod state;
mod store;
#[cfg(test)]
#[allow(dead_code, unused_imports, reason = "the end-to-end tests include it too, and use the rest")]
mod testing;

/// Runs the command line and returns the process's exit code.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
