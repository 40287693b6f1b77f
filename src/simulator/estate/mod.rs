//! A hub and its spokes, as Terraform's states and Azure each see them.

pub mod hub;
mod incidents;
pub mod parts;
pub mod portal;
#[cfg(test)]
#[allow(dead_code, reason = "the benchmark uses the rest")]
pub mod services;
pub mod spoke;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::state_file::StateFile;
use parts::Part;
use spoke::Spoke;

#[derive(Default)]
pub struct Estate {
    pub cloud: Cloud,
    /// By file name.
    pub states: BTreeMap<String, StateFile>,
}

impl Estate {
    /// `hub.tfstate` and `spoke.tfstate`, in full agreement with Azure.
    pub fn healthy() -> Self {
        let mut estate = Self::default();
        hub::build(&mut estate);
        Spoke::shop().build(&mut estate);
        estate
    }

    /// Creates a resource in Azure and records it in a state, as an apply does. Returns the state's instance.
    pub fn apply(&mut self, state: &str, address: &str, part: Part) -> &mut Value {
        let attributes = self.create(part);
        self.record(state, address, attributes)
    }

    /// Creates a resource in Azure alone. Returns the attributes that a state would hold for it.
    pub fn create(&mut self, part: Part) -> Value {
        self.cloud.put(&part.arm_id, part.body);
        part.attributes
    }

    /// Writes to a state alone. Returns the instance.
    pub fn record(&mut self, state: &str, address: &str, attributes: Value) -> &mut Value {
        let file = self.states.entry(state.to_owned()).or_insert_with(|| StateFile::new(state));
        file.serial += 1;
        let instance = json!({"schema_version": 0, "attributes": attributes, "sensitive_attributes": []});
        file.instances.entry(address.to_owned()).and_modify(|old| old.clone_from(&instance)).or_insert(instance)
    }

    /// Drops an instance from a state and leaves Azure as it is. Returns the instance.
    pub fn forget(&mut self, state: &str, address: &str) -> Value {
        let instance = self.states.get_mut(state).and_then(|file| file.instances.remove(address));
        instance.unwrap_or_else(|| panic!("{state} has no {address}"))
    }

    /// Azure puts a Network Watcher into each subscription that has a network.
    fn add_network_watcher(&mut self, subscription: &str) {
        let group = format!("/subscriptions/{subscription}/resourceGroups/NetworkWatcherRG");
        let watcher = parts::network_id(&group, "networkWatchers", &format!("NetworkWatcher_{}", parts::LOCATION));
        for id in [group, watcher] {
            self.cloud.put(&id, json!({"location": parts::LOCATION}));
        }
    }
}
