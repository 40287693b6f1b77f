//! Runs the real `azdrift` binary against the ARM simulator, and against a real Postgres.

#[path = "../../src/simulator/mod.rs"]
pub mod simulator;
#[path = "../../src/testing/mod.rs"]
pub mod testing;

mod harness;

mod activity;
mod changes;
mod config;
mod doctor;
mod daemon;
mod history;
mod honesty;
mod imports;
mod inputs;
mod masking;
mod orphans;
mod output;
mod plans;
mod simulation;
mod stuck;
mod verdicts;
mod with_plans;
