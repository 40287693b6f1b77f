//! Signing in to Azure and reading Azure Resource Manager.

mod arm;
mod cloud;
mod credential;
mod http;
mod limiter;
#[cfg(test)]
pub mod mock;
mod retry;
mod session;
#[cfg(test)]
mod stand_in;
mod tokens;

pub use arm::{Arm, ArmError};
pub use http::{client, client_builder, describe_failure, encode_path, encode_query};
pub use retry::Timing;
pub use session::Session;
#[cfg(test)]
pub use stand_in::StandIn;
