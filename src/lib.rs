//! Finds where Azure and Terraform state have parted, and says how to mend it.
//!
//! The product is the `azdrift` command. This library only gives it an entry point.

mod app;
mod azure;
mod catalog;
mod compare;
mod detect;
mod estate;
mod input;
mod model;
mod net;
mod output;
mod reads;
mod remedy;
mod simulator;
mod store;
mod terraform;
#[cfg(test)]
#[allow(dead_code, unused_imports, reason = "the end-to-end tests include it too, and use the rest")]
mod testing;
mod triage;

/// Runs the command line and returns the process's exit code.
pub fn run() -> std::process::ExitCode {
    app::run()
}
