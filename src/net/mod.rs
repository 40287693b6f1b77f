//! The HTTP client, and the one retry policy.

pub mod alias;
pub mod http;
pub mod retry;
