//! A Terraform state under construction.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub struct StateFile {
    pub serial: u64,
    pub lineage: String,
    /// Instance objects of format 4, by address. The address gives each its `index_key`.
    pub instances: BTreeMap<String, Value>,
    /// What Terraform writes to the lock file beside the state.
    pub lock: Option<Value>,
}

impl StateFile {
    pub fn new(name: &str) -> Self {
        Self { serial: 1, lineage: format!("simulated-{name}"), instances: BTreeMap::new(), lock: None }
    }

    pub fn to_json(&self) -> Value {
        let mut resources: BTreeMap<_, Vec<Value>> = BTreeMap::new();
        for (address, instance) in &self.instances {
            let (resource, key) = split_key(address);
            let mut instance = instance.clone();
            if let Some(key) = key {
                instance["index_key"] = key;
            }
            resources.entry(resource).or_default().push(instance);
        }
        let resources: Vec<_> = resources.into_iter().map(|(address, list)| resource(address, list)).collect();
        json!({
            "version": 4,
            "terraform_version": "1.13.0",
            "serial": self.serial,
            "lineage": self.lineage,
            "outputs": {},
            "resources": resources,
        })
    }
}

/// Enough for the addresses that the simulation uses: no module's name holds a provider's prefix.
fn type_start(address: &str) -> usize {
    address.find("azurerm_").or_else(|| address.find("azapi_")).expect("an azurerm or azapi address")
}

fn split_key(address: &str) -> (&str, Option<Value>) {
    let start = type_start(address);
    let Some(open) = address[start..].find('[').map(|offset| start + offset) else { return (address, None) };
    let key = serde_json::from_str(&address[open + 1..address.len() - 1]).expect("a number or a JSON string");
    (&address[..open], Some(key))
}

fn resource(address: &str, instances: Vec<Value>) -> Value {
    let (prefix, rest) = address.split_at(type_start(address));
    let (terraform_type, name) = rest.split_once('.').expect("a type and a name");
    let (module, mode) = prefix.strip_suffix("data.").map_or((prefix, "managed"), |module| (module, "data"));
    let provider = if terraform_type.starts_with("azapi_") { "azure/azapi" } else { "hashicorp/azurerm" };
    let mut resource = json!({
        "mode": mode,
        "type": terraform_type,
        "name": name,
        "provider": format!("provider[\"registry.terraform.io/{provider}\"]"),
        "instances": instances,
    });
    if let Some(module) = module.strip_suffix('.') {
        resource["module"] = json!(module);
    }
    resource
}
