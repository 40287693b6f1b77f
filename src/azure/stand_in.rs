//! Lets a test answer for Azure in memory, so that whole scans run on a paused clock.

use azure_core::credentials::AccessToken;
use azure_core::http::HttpClient;

/// Gets every request that is meant for ARM, whatever its host.
pub trait StandIn: HttpClient {
    fn sign_in(&self) -> AccessToken;
}
