//! The program: its config, the steps of a scan, the commands and the daemon.

mod cli;
mod config;
mod daemon;
mod digest_key;
mod doctor;
mod memory;
mod only;
mod plan_root;
mod scan;

pub use cli::run;
