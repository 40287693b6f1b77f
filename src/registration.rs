//! The resource providers that azurerm registers when it starts, and waits for.

use std::ops::ControlFlow;

use serde::Deserialize;

use crate::azure::{Arm, ArmError};
use crate::remedy::quote;
use crate::resource_id::ResourceId;

const API_VERSION: &str = "2022-09-01";
/// What azurerm 3.60 or 4.74 registers by default, one namespace on each line.
const DEFAULT_SET: &str = include_str!("registration.txt");

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Registration {
    pub namespace: String,
    #[serde(rename = "registrationState")]
    pub state: String,
}

impl Registration {
    /// A refused registration fails in seconds. Only one that is under way makes a plan wait.
    pub fn is_stuck(&self) -> bool {
        self.state.eq_ignore_ascii_case("Registering")
    }

    fn is_awaited(&self) -> bool {
        !self.state.eq_ignore_ascii_case("Registered")
            && DEFAULT_SET.lines().any(|namespace| namespace.eq_ignore_ascii_case(&self.namespace))
    }
}

/// The namespaces of azurerm's default set that are not registered, by name.
pub async fn read(arm: &Arm, subscription: &ResourceId) -> Result<Vec<Registration>, ArmError> {
    let mut awaited = Vec::new();
    arm.list(&format!("{subscription}/providers"), API_VERSION, &[], |row| {
        awaited.extend(serde_json::from_str(row.get()).ok().filter(Registration::is_awaited));
        ControlFlow::Continue(())
    })
    .await?;
    awaited.sort_by_cached_key(|registration| registration.namespace.to_lowercase());
    Ok(awaited)
}

/// How to register these namespaces, and how to plan without waiting for them.
pub fn steps(subscription: &ResourceId, namespaces: &[&str]) -> Vec<String> {
    let register = |namespace: &str| {
        format!("az provider register --namespace {namespace} --subscription {}", quote(subscription.name()))
    };
    let words: Vec<_> = namespaces.iter().map(|namespace| quote(namespace)).collect();
    let command = match &words[..] {
        [one] => register(one),
        many => format!("for name in {}; do {}; done", many.join(" "), register("\"$name\"")),
    };
    vec![
        "To plan without the wait, set `resource_provider_registrations = \"none\"` in the azurerm provider block \
         (before 4.0, `skip_provider_registration = true`)."
            .to_owned(),
        format!("To register, run as a Contributor: `{command}`. If it stays in Registering, ask Azure support."),
    ]
}
