//! Backends, states, plans and configurations, as typed values. Secrets stop here, and a plan's in `compare`.

pub mod backend;
pub mod configuration;
pub mod plan;
pub mod repository;
pub mod state;
