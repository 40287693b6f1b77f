//! One builder per resource type: its attributes as azurerm 4 records them, and its body as ARM returns it.

use serde_json::{Value, json};

use super::super::cloud::{collection_of, name_of, owner_of};
use super::super::entra::SECRET_MARK;

pub const LOCATION: &str = "northeurope";

pub struct Part {
    /// As ARM spells it, which is not always as the state does.
    pub arm_id: String,
    pub attributes: Value,
    pub body: Value,
}

impl Part {
    /// Adds the attributes that follow from the ID.
    pub fn new(id: &str, mut attributes: Value, properties: Value) -> Self {
        attributes["id"] = json!(id);
        attributes["name"] = json!(name_of(id));
        attributes["timeouts"] = Value::Null;
        if id.contains("/providers/") {
            attributes["resource_group_name"] = json!(id.split('/').nth(4));
        }
        Self { arm_id: id.to_owned(), attributes, body: json!({"properties": properties}) }
    }

    /// For a resource with a region and tags of its own.
    pub fn regional(mut self) -> Self {
        self.attributes["location"] = json!(LOCATION);
        self.body["location"] = json!(LOCATION);
        self.tagged(json!({}))
    }

    pub fn tagged(mut self, tags: Value) -> Self {
        self.attributes["tags"] = if tags == json!({}) { Value::Null } else { tags.clone() };
        self.body["tags"] = tags;
        self
    }

    fn global(mut self) -> Self {
        self.body["location"] = json!("global");
        self.tagged(json!({}))
    }

    /// The private DNS service returns the names of the group and the zone in lower case.
    fn in_private_dns(mut self) -> Self {
        let lowered = |(at, segment): (usize, &str)| match at {
            4 | 8 => segment.to_lowercase(),
            _ => segment.to_owned(),
        };
        self.arm_id = self.arm_id.split('/').enumerate().map(lowered).collect::<Vec<_>>().join("/");
        self
    }
}

pub fn network_id(group: &str, collection: &str, name: &str) -> String {
    format!("{group}/providers/Microsoft.Network/{collection}/{name}")
}

fn parent(id: &str) -> &str {
    owner_of(collection_of(id))
}

pub fn group(id: &str, team: &str) -> Part {
    Part::new(id, json!({"managed_by": ""}), json!({})).regional().tagged(json!({"team": team}))
}

pub fn network(id: &str, space: &str) -> Part {
    let attributes = json!({
        "address_space": [space], "bgp_community": "", "ddos_protection_plan": [], "dns_servers": [], "edge_zone": "",
        "encryption": [], "flow_timeout_in_minutes": 0, "private_endpoint_vnet_policies": "Disabled", "subnet": [],
    });
    let properties = json!({
        "addressSpace": {"addressPrefixes": [space]}, "enableDdosProtection": false,
        "privateEndpointVNetPolicies": "Disabled",
    });
    Part::new(id, attributes, properties).regional()
}

pub fn subnet(id: &str, prefix: &str) -> Part {
    let attributes = json!({
        "virtual_network_name": name_of(parent(id)), "address_prefixes": [prefix],
        "default_outbound_access_enabled": true, "delegation": [], "private_endpoint_network_policies": "Disabled",
        "private_link_service_network_policies_enabled": true, "service_endpoint_policy_ids": null,
        "service_endpoints": null,
    });
    let properties = json!({
        "addressPrefix": prefix, "defaultOutboundAccess": true, "delegations": [],
        "privateEndpointNetworkPolicies": "Disabled", "privateLinkServiceNetworkPolicies": "Enabled",
    });
    Part::new(id, attributes, properties)
}

pub fn security_group(id: &str) -> Part {
    let fallback = json!({
        "id": format!("{id}/defaultSecurityRules/DenyAllInBound"), "name": "DenyAllInBound",
        "properties": {"access": "Deny", "direction": "Inbound", "priority": 65500, "protocol": "*"},
    });
    Part::new(id, json!({"security_rule": []}), json!({"defaultSecurityRules": [fallback]})).regional()
}

/// Allows TCP in from `source` to `port`.
pub fn security_rule(id: &str, priority: u16, source: &str, port: &str) -> Part {
    let attributes = json!({
        "network_security_group_name": name_of(parent(id)), "access": "Allow", "description": "",
        "direction": "Inbound", "priority": priority, "protocol": "Tcp",
        "source_address_prefix": source, "source_address_prefixes": [], "source_application_security_group_ids": [],
        "source_port_range": "*", "source_port_ranges": [],
        "destination_address_prefix": "*", "destination_address_prefixes": [],
        "destination_application_security_group_ids": [], "destination_port_range": port, "destination_port_ranges": [],
    });
    let properties = json!({
        "access": "Allow", "direction": "Inbound", "priority": priority, "protocol": "Tcp",
        "sourceAddressPrefix": source, "sourceAddressPrefixes": [], "sourcePortRange": "*", "sourcePortRanges": [],
        "destinationAddressPrefix": "*", "destinationAddressPrefixes": [],
        "destinationPortRange": port, "destinationPortRanges": [],
    });
    Part::new(id, attributes, properties)
}

pub fn route_table(id: &str) -> Part {
    let attributes = json!({"bgp_route_propagation_enabled": true, "route": [], "subnets": []});
    Part::new(id, attributes, json!({"disableBgpRoutePropagation": false})).regional()
}

pub fn route(id: &str, prefix: &str, appliance: &str) -> Part {
    let attributes = json!({
        "route_table_name": name_of(parent(id)), "address_prefix": prefix, "next_hop_type": "VirtualAppliance",
        "next_hop_in_ip_address": appliance,
    });
    let properties = json!({"addressPrefix": prefix, "nextHopType": "VirtualAppliance", "nextHopIpAddress": appliance});
    Part::new(id, attributes, properties)
}

pub fn wan(id: &str) -> Part {
    let attributes = json!({
        "type": "Standard", "allow_branch_to_branch_traffic": true, "disable_vpn_encryption": false,
        "office365_local_breakout_category": "None",
    });
    let properties = json!({
        "type": "Standard", "allowBranchToBranchTraffic": true, "disableVpnEncryption": false,
        "office365LocalBreakoutCategory": "None",
    });
    Part::new(id, attributes, properties).regional()
}

pub fn hub(id: &str, wan: &str, prefix: &str) -> Part {
    let attributes = json!({
        "virtual_wan_id": wan, "address_prefix": prefix, "branch_to_branch_traffic_enabled": false, "route": [],
        "default_route_table_id": default_route_table(id), "hub_routing_preference": "ExpressRoute", "sku": "",
        "virtual_router_asn": 65515, "virtual_router_auto_scale_min_capacity": 2,
    });
    let properties = json!({
        "virtualWan": {"id": wan}, "addressPrefix": prefix, "allowBranchToBranchTraffic": false,
        "hubRoutingPreference": "ExpressRoute", "routingState": "Provisioned", "sku": "Standard",
        "virtualRouterAsn": 65515, "virtualRouterAutoScaleConfiguration": {"minCapacity": 2},
    });
    Part::new(id, attributes, properties).regional()
}

pub fn default_route_table(hub: &str) -> String {
    format!("{hub}/hubRouteTables/defaultRouteTable")
}

pub fn hub_connection(id: &str, network: &str) -> Part {
    let table = default_route_table(parent(id));
    let attributes = json!({
        "id": id, "name": name_of(id), "timeouts": null, "virtual_hub_id": parent(id),
        "remote_virtual_network_id": network, "internet_security_enabled": false,
        "routing": [{
            "associated_route_table_id": table, "inbound_route_map_id": "", "outbound_route_map_id": "",
            "propagated_route_table": [{"labels": ["default"], "route_table_ids": [table]}], "static_vnet_route": [],
            "static_vnet_local_route_override_criteria": "Contains", "static_vnet_propagate_static_routes_enabled": true,
        }],
    });
    let properties = json!({
        "remoteVirtualNetwork": {"id": network}, "enableInternetSecurity": false,
        "routingConfiguration": {
            "associatedRouteTable": {"id": table},
            "propagatedRouteTables": {"labels": ["default"], "ids": [{"id": table}]},
            "vnetRoutes": {
                "staticRoutes": [],
                "staticRoutesConfig": {"propagateStaticRoutes": true, "vnetLocalRouteOverrideCriteria": "Contains"},
            },
        },
    });
    Part { arm_id: id.to_owned(), attributes, body: json!({"properties": properties}) }
}

pub fn peering(id: &str, remote: &str) -> Part {
    let attributes = json!({
        "virtual_network_name": name_of(parent(id)), "remote_virtual_network_id": remote,
        "allow_virtual_network_access": true, "allow_forwarded_traffic": false, "allow_gateway_transit": false,
        "use_remote_gateways": false,
    });
    let properties = json!({
        "remoteVirtualNetwork": {"id": remote}, "peeringState": "Connected", "allowVirtualNetworkAccess": true,
        "allowForwardedTraffic": false, "allowGatewayTransit": false, "useRemoteGateways": false,
    });
    Part::new(id, attributes, properties)
}

pub fn dns_zone(id: &str) -> Part {
    let attributes = json!({"max_number_of_record_sets": 25000, "number_of_record_sets": 1});
    Part::new(id, attributes, json!({"maxNumberOfRecordSets": 25000})).global().in_private_dns()
}

pub fn dns_link(id: &str, network: &str) -> Part {
    let attributes = json!({
        "private_dns_zone_name": name_of(parent(id)), "virtual_network_id": network, "registration_enabled": false,
        "resolution_policy": "",
    });
    let properties = json!({"virtualNetwork": {"id": network}, "registrationEnabled": false, "virtualNetworkLinkState": "Completed"});
    Part::new(id, attributes, properties).global().in_private_dns()
}

pub fn a_record(id: &str, address: &str) -> Part {
    dns_record(id, json!({"records": [address]}), json!({"aRecords": [{"ipv4Address": address}]}))
}

/// Adds what every type of record has.
pub fn dns_record(id: &str, mut attributes: Value, mut properties: Value) -> Part {
    let zone = name_of(parent(id));
    let fqdn = format!("{}.{zone}.", name_of(id)).to_lowercase().replace("@.", "");
    attributes["zone_name"] = json!(zone);
    attributes["tags"] = Value::Null;
    properties["isAutoRegistered"] = json!(false);
    for side in [&mut attributes, &mut properties] {
        side["fqdn"] = json!(fqdn);
        side["ttl"] = json!(600);
    }
    Part::new(id, attributes, properties).in_private_dns()
}

pub fn storage_account(id: &str) -> Part {
    let key = format!("{SECRET_MARK}-storage-key");
    let attributes = json!({
        "account_kind": "StorageV2", "account_tier": "Standard", "account_replication_type": "ZRS", "access_tier": "Hot",
        "https_traffic_only_enabled": true, "min_tls_version": "TLS1_2", "primary_access_key": key,
        "primary_connection_string": format!("AccountName={};AccountKey={key}", name_of(id)),
    });
    let properties = json!({"accessTier": "Hot", "supportsHttpsTrafficOnly": true, "minimumTlsVersion": "TLS1_2", "allowBlobPublicAccess": false});
    let mut part = Part::new(id, attributes, properties).regional();
    part.body["kind"] = json!("StorageV2");
    part.body["sku"] = json!({"name": "Standard_ZRS", "tier": "Standard"});
    part
}
