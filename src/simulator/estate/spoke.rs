//! A product team's state: standalone resources in a module, some of them in the hub's subscription.

use serde_json::json;

use super::parts::{self, network_id};
use super::{Estate, hub};

pub const NETWORK: &str = "module.network.azurerm_virtual_network.this";
pub const CONNECTION: &str = "module.network.azurerm_virtual_hub_connection.this";
pub const LINKS: &str = "module.network.azurerm_private_dns_zone_virtual_network_link.this";

/// A hub's own network lies in a subscription of Microsoft's, which no customer can read.
const HUB_NETWORK: &str = "/subscriptions/f0f0f0f0-0000-4000-8000-00000000000f/resourceGroups/RG_hub-north_1\
                           /providers/Microsoft.Network/virtualNetworks/HV_hub-north_1";

pub struct Spoke {
    pub state: String,
    pub name: String,
    pub subscription: String,
    /// The second number of its addresses.
    pub octet: u8,
}

impl Spoke {
    pub fn shop() -> Self {
        let subscription = "b0b0b0b0-0000-4000-8000-00000000000b".into();
        Self { state: "spoke.tfstate".into(), name: "shop".into(), subscription, octet: 20 }
    }

    pub fn group(&self) -> String {
        format!("/subscriptions/{}/resourceGroups/rg-{}", self.subscription, self.name)
    }

    pub fn network(&self) -> String {
        network_id(&self.group(), "virtualNetworks", &format!("vnet-{}", self.name))
    }

    /// The subnets are `front`, `back` and `data`.
    pub fn subnet(&self, name: &str) -> String {
        format!("{}/subnets/{name}", self.network())
    }

    pub fn security_group(&self, subnet: &str) -> String {
        network_id(&self.group(), "networkSecurityGroups", &format!("nsg-{}-{subnet}", self.name))
    }

    pub fn rule(&self) -> String {
        format!("{}/securityRules/https", self.security_group("front"))
    }

    pub fn route_table(&self) -> String {
        network_id(&self.group(), "routeTables", &format!("rt-{}", self.name))
    }

    pub fn connection(&self) -> String {
        format!("{}/hubVirtualNetworkConnections/{}", hub::virtual_hub(), self.name)
    }

    /// The peering that Azure makes for the hub connection.
    pub fn hub_peering(&self) -> String {
        format!("{}/virtualNetworkPeerings/RemoteVnetToHubPeering_{}", self.network(), self.subscription)
    }

    /// The link in the zone `hub::ZONES[index]`.
    pub fn link(&self, index: usize) -> String {
        format!("{}/virtualNetworkLinks/{}", hub::zone(hub::ZONES[index]), self.name)
    }

    pub fn storage_account(&self) -> String {
        format!("{}/providers/Microsoft.Storage/storageAccounts/st{}", self.group(), self.name)
    }

    pub fn build(&self, estate: &mut Estate) {
        let state = &self.state;
        estate.apply(state, "azurerm_resource_group.this", parts::group(&self.group(), &self.name));
        estate.apply(state, "azurerm_storage_account.files", parts::storage_account(&self.storage_account()));
        estate.apply(state, NETWORK, parts::network(&self.network(), &format!("10.{}.0.0/16", self.octet)));
        estate.add_network_watcher(&self.subscription);
        self.build_subnets(estate);
        self.build_routes(estate);
        self.join_hub(estate);
    }

    fn build_subnets(&self, estate: &mut Estate) {
        let state = &self.state;
        for (number, name) in ["front", "back", "data"].into_iter().enumerate() {
            let (subnet, nsg) = (self.subnet(name), self.security_group(name));
            let address = |terraform_type: &str| format!("module.network.{terraform_type}.this[{name:?}]");
            let prefix = format!("10.{}.{number}.0/24", self.octet);
            estate.apply(state, &address("azurerm_subnet"), parts::subnet(&subnet, &prefix));
            estate.apply(state, &address("azurerm_network_security_group"), parts::security_group(&nsg));
            let association = json!({"id": subnet, "subnet_id": subnet, "network_security_group_id": nsg});
            estate.record(state, &address("azurerm_subnet_network_security_group_association"), association);
            estate.cloud.properties(&subnet)["networkSecurityGroup"] = json!({"id": nsg});
        }
        let rule = parts::security_rule(&self.rule(), 100, "10.0.0.0/8", "443");
        estate.apply(state, "module.network.azurerm_network_security_rule.https", rule);
    }

    fn build_routes(&self, estate: &mut Estate) {
        let (state, table, subnet) = (&self.state, self.route_table(), self.subnet("back"));
        estate.apply(state, "module.network.azurerm_route_table.this", parts::route_table(&table));
        let route = parts::route(&format!("{table}/routes/egress"), "0.0.0.0/0", "10.0.3.4");
        estate.apply(state, "module.network.azurerm_route.egress", route);
        let association = json!({"id": subnet, "subnet_id": subnet, "route_table_id": table});
        estate.record(state, "module.network.azurerm_subnet_route_table_association.back", association);
        estate.cloud.properties(&subnet)["routeTable"] = json!({"id": table});
    }

    fn join_hub(&self, estate: &mut Estate) {
        let (state, network) = (&self.state, self.network());
        let connection = parts::hub_connection(&self.connection(), &network);
        estate.apply(state, CONNECTION, connection)["dependencies"] = json!([NETWORK]);
        estate.create(parts::peering(&self.hub_peering(), HUB_NETWORK));
        for index in 0..hub::ZONES.len() {
            let link = parts::dns_link(&self.link(index), &network);
            estate.apply(state, &format!("{LINKS}[{index}]"), link)["dependencies"] = json!([NETWORK]);
        }
    }
}
