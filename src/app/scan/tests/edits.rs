//! Values that people change in the portal, as ARM and as Terraform spell each.

use serde_json::{Value, json};

use super::layout::Site;
use super::secrets::connection_string;
use crate::simulator::entra::SECRET_MARK;

/// Either side of these holds a secret, so no finding says what they are.
pub const SECRET_TAGS: [&str; 3] = ["tags.db", "tags.api_token", "tags.database"];

#[derive(Clone, PartialEq)]
pub struct Edit {
    /// Terraform's name.
    pub attribute: &'static str,
    /// What a refresh records.
    pub value: Value,
    /// Under `properties`. `None` for a tag.
    property: Option<(&'static str, Value)>,
}

impl Edit {
    pub fn write_to_azure(&self, body: &mut Value) {
        match &self.property {
            Some((name, value)) => body["properties"][name] = value.clone(),
            None => self.write_to_state(body),
        }
    }

    pub fn exposes(&self) -> bool {
        ["min_tls_version", "https_traffic_only_enabled"].contains(&self.attribute)
    }

    pub fn write_to_state(&self, attributes: &mut Value) {
        *self.attribute.split('.').fold(attributes, |inside, name| &mut inside[name]) = self.value.clone();
    }
}

impl std::fmt::Debug for Edit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} = {}", self.attribute, self.value)
    }
}

fn mapped(attribute: &'static str, value: Value, property: &'static str, in_azure: Value) -> Edit {
    Edit { attribute, value, property: Some((property, in_azure)) }
}

fn plain(attribute: &'static str, property: &'static str, value: impl Into<Value> + Clone) -> Edit {
    mapped(attribute, value.clone().into(), property, value.into())
}

fn tag(attribute: &'static str, value: &str) -> Edit {
    Edit { attribute, value: value.into(), property: None }
}

pub fn edits_of(site: &Site) -> Vec<Edit> {
    let mut edits = match site.terraform_type {
        "azurerm_storage_account" => vec![
            plain("min_tls_version", "minimumTlsVersion", "TLS1_0"),
            plain("min_tls_version", "minimumTlsVersion", "TLS1_1"),
            plain("https_traffic_only_enabled", "supportsHttpsTrafficOnly", false),
            plain("sftp_enabled", "isSftpEnabled", true),
            tag("tags.database", "moved"),
        ],
        "azurerm_virtual_network" => vec![
            plain("flow_timeout_in_minutes", "flowTimeoutInMinutes", 10),
            mapped("dns_servers", json!(["10.9.0.4"]), "dhcpOptions", json!({"dnsServers": ["10.9.0.4"]})),
        ],
        "azurerm_subnet" => vec![
            mapped("address_prefixes", json!(["10.250.0.0/24"]), "addressPrefix", json!("10.250.0.0/24")),
            plain("private_endpoint_network_policies", "privateEndpointNetworkPolicies", "Enabled"),
        ],
        "azurerm_network_security_rule" => vec![
            plain("access", "access", "Deny"),
            plain("priority", "priority", 900),
            plain("priority", "priority", 901),
        ],
        "azurerm_route_table" => {
            vec![mapped("bgp_route_propagation_enabled", json!(false), "disableBgpRoutePropagation", json!(true))]
        }
        "azurerm_route" => {
            ["10.9.0.5", "10.9.0.6"].map(|it| plain("next_hop_in_ip_address", "nextHopIpAddress", it)).into()
        }
        "azurerm_private_dns_zone_virtual_network_link" => {
            vec![plain("registration_enabled", "registrationEnabled", true)]
        }
        "azurerm_private_dns_a_record" => [30, 60].map(|seconds| plain("ttl", "ttl", seconds)).into(),
        "azurerm_virtual_hub_connection" => vec![plain("internet_security_enabled", "enableInternetSecurity", true)],
        "azurerm_virtual_hub" => vec![plain("hub_routing_preference", "hubRoutingPreference", "ASPath")],
        _ => Vec::new(),
    };
    if site.part.body["location"].is_string() {
        let secrets = [tag("tags.db", &connection_string("x")), tag("tags.api_token", SECRET_MARK)];
        edits.extend([tag("tags.owner", "kim"), tag("tags.owner", "lee")].into_iter().chain(secrets));
    }
    edits
}
