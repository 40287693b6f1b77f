//! A small root with its code, whose resources someone has edited in the portal.

use serde_json::json;

use super::{Estate, parts};

const GROUP: &str = "/subscriptions/c0c0c0c0-0000-4000-8000-000000000003/resourceGroups/rg-blog";
const STATE: &str = "terraform.tfstate";

/// The root's files, by their names.
pub const CODE: [(&str, &str); 2] =
    [("main.tf", include_str!("portal.tf")), ("terraform.tfvars", "firewall = \"10.1.0.4\"\n")];

impl Estate {
    /// A route has another next hop, a policy has tagged everything, and one route was made by hand.
    pub fn edited_in_the_portal() -> Self {
        let (mut estate, table) = (Self::default(), parts::network_id(GROUP, "routeTables", "rt-blog"));
        let route = |name: &str, prefix, hop| parts::route(&format!("{table}/routes/{name}"), prefix, hop);
        estate.apply(STATE, "azurerm_resource_group.this", parts::group(GROUP, "blog"));
        estate.apply(STATE, "azurerm_route_table.this", parts::route_table(&table).tagged(json!({"team": "blog"})));
        estate.apply(STATE, "azurerm_route.default", route("default", "0.0.0.0/0", "10.1.0.4"));
        estate.create(route("default", "0.0.0.0/0", "10.1.0.5"));
        estate.create(route("office", "192.168.0.0/16", "10.1.0.9"));
        for id in [GROUP, &table] {
            estate.cloud.body(id)["tags"]["cost-centre"] = json!("4711");
        }
        estate
    }
}
