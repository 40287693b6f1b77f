//! The platform team's state: the WAN, the DNS zones, and a network written with inline blocks.

use serde_json::{Value, json};

use super::Estate;
use super::parts::{self, network_id};

pub const STATE: &str = "hub.tfstate";
pub const SUBSCRIPTION: &str = "a0a0a0a0-0000-4000-8000-00000000000a";
pub const ZONES: [&str; 3] = ["privatelink.blob.core.windows.net", "privatelink.vaultcore.azure.net", "Corp.Example"];

pub fn group() -> String {
    format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/RG-Platform")
}

pub fn virtual_hub() -> String {
    network_id(&group(), "virtualHubs", "hub-north")
}

pub fn zone(name: &str) -> String {
    network_id(&group(), "privateDnsZones", name)
}

pub fn network() -> String {
    network_id(&group(), "virtualNetworks", "vnet-platform")
}

pub fn security_group() -> String {
    network_id(&group(), "networkSecurityGroups", "nsg-admin")
}

pub fn build(estate: &mut Estate) {
    estate.apply(STATE, "azurerm_resource_group.platform", parts::group(&group(), "platform"));
    estate.add_network_watcher(SUBSCRIPTION);
    build_wan(estate);
    build_zones(estate);
    build_network(estate);
}

fn build_wan(estate: &mut Estate) {
    let (wan, hub) = (network_id(&group(), "virtualWans", "wan-global"), virtual_hub());
    estate.apply(STATE, "azurerm_virtual_wan.global", parts::wan(&wan));
    estate.apply(STATE, "azurerm_virtual_hub.north", parts::hub(&hub, &wan, "10.0.0.0/23"));
    for (name, label) in [("defaultRouteTable", "default"), ("noneRouteTable", "none")] {
        let body = json!({"properties": {"labels": [label], "routes": []}});
        estate.cloud.put(&format!("{hub}/hubRouteTables/{name}"), body);
    }
}

fn build_zones(estate: &mut Estate) {
    for name in ZONES {
        let id = zone(name);
        estate.apply(STATE, &format!("azurerm_private_dns_zone.this[{name:?}]"), parts::dns_zone(&id));
        let authority = json!({"soaRecord": {"host": "azureprivatedns.net", "serialNumber": 1}});
        estate.create(parts::dns_record(&format!("{id}/SOA/@"), json!({}), authority));
    }
    for name in ["@", "*", "*.scm"] {
        let record = parts::a_record(&format!("{}/A/{name}", zone(ZONES[2])), "10.0.3.10");
        estate.apply(STATE, &format!("azurerm_private_dns_a_record.apps[{name:?}]"), record);
    }
}

fn build_network(estate: &mut Estate) {
    let (network, nsg) = (network(), security_group());
    let rules = [("ssh", 200, "22"), ("rdp", 210, "3389")].map(|(name, priority, port)| {
        let rule = parts::security_rule(&format!("{nsg}/securityRules/{name}"), priority, "10.0.2.0/26", port);
        as_block(estate.create(rule), &["id", "network_security_group_name"])
    });
    let instance = estate.apply(STATE, "azurerm_network_security_group.admin", parts::security_group(&nsg));
    instance["attributes"]["security_rule"] = json!(rules);

    let subnets = [("AzureBastionSubnet", "10.0.2.0/26", None), ("admin", "10.0.3.0/24", Some(&nsg))];
    let subnets = subnets.map(|(name, prefix, nsg)| {
        let mut subnet = parts::subnet(&format!("{network}/subnets/{name}"), prefix);
        subnet.attributes["route_table_id"] = json!("");
        subnet.attributes["security_group"] = json!(nsg.map_or("", String::as_str));
        if let Some(nsg) = nsg {
            subnet.body["properties"]["networkSecurityGroup"] = json!({"id": nsg});
        }
        as_block(estate.create(subnet), &["virtual_network_name"])
    });
    let instance = estate.apply(STATE, "azurerm_virtual_network.platform", parts::network(&network, "10.0.2.0/23"));
    instance["attributes"]["subnet"] = json!(subnets);
}

/// An inline block is the standalone resource without the attributes that say where it lies.
fn as_block(mut attributes: Value, placing: &[&str]) -> Value {
    if let Some(attributes) = attributes.as_object_mut() {
        attributes
            .retain(|name, _| !placing.contains(&name.as_str()) && name != "resource_group_name" && name != "timeouts");
    }
    attributes
}
