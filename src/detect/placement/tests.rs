use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Orphan, place};
use crate::catalog::catalog;
use crate::estate::{Estate, ScannedState};
use crate::model::report::Confidence;
use crate::model::resource_id::ResourceId;

const NET: &str = "/subscriptions/s/resourceGroups/G/providers/Microsoft.Network";
const LINK: &str = "azurerm_private_dns_zone_virtual_network_link";

fn resource(module: &str, terraform_type: &str, key: Value, path: &str, network: &str) -> Value {
    let attributes =
        json!({"id": format!("{NET}/{path}"), "virtual_network_id": format!("{NET}/virtualNetworks/{network}")});
    json!({"module": module, "mode": "managed", "type": terraform_type, "name": "this", "instances": [{"index_key": key, "attributes": attributes}]})
}

fn network(module: &str, name: &str) -> Value {
    resource(module, "azurerm_virtual_network", Value::Null, &format!("virtualNetworks/{name}"), "")
}

fn link(module: &str, key: Value, zone: &str, network: &str) -> Value {
    resource(module, LINK, key, &format!("privateDnsZones/{zone}/virtualNetworkLinks/{network}"), network)
}

/// The address of each orphan, or `None` where it had to be invented. A link points at the network of its name.
fn addresses(resources: &[Value], orphans: &[&str]) -> Vec<Option<String>> {
    let states = [ScannedState::of_resources("app", resources)];
    let ids: Vec<ResourceId> =
        orphans.iter().map(|path| ResourceId::parse(&format!("{NET}/{path}")).unwrap()).collect();
    let orphans = ids.iter().map(|id| {
        let known = catalog().type_for(id, &Value::Null).unwrap();
        let target = ResourceId::parse(&format!("{NET}/virtualNetworks/{}", id.name())).filter(|_| known.name == LINK);
        Orphan { id, known, target, was_lost: true }
    });
    let placements = place(&Estate::new(&states, BTreeSet::new()), &orphans.collect::<Vec<_>>());
    let imports = placements.into_iter().map(|placement| placement.adoption.unwrap());
    imports.map(|import| (import.confidence == Confidence::Inferred).then(|| import.address.to_string())).collect()
}

#[test]
fn two_holes_in_a_count_are_not_guessed_between() {
    let resources = [network("", "a"), link("", json!(2), "z2", "a")];
    let lost = ["privateDnsZones/z0/virtualNetworkLinks/a", "privateDnsZones/z1/virtualNetworkLinks/a"];
    assert_eq!(addresses(&resources, &lost), [None, None]);
}

#[test]
fn another_instance_of_the_module_shows_the_index() {
    let (a, b) = (r#"module.spoke["a"]"#, r#"module.spoke["b"]"#);
    let resources = [network(a, "a"), network(b, "b"), link(a, json!(0), "z0", "a"), link(a, json!(1), "z1", "a")];
    let lost = ["privateDnsZones/z1/virtualNetworkLinks/b", "privateDnsZones/z0/virtualNetworkLinks/b"];
    assert_eq!(
        addresses(&resources, &lost),
        [Some(format!("{b}.{LINK}.this[1]")), Some(format!("{b}.{LINK}.this[0]"))]
    );
}

#[test]
fn a_key_that_is_the_zone_is_spelled_as_the_state_spells_it() {
    let zone = resource("", "azurerm_private_dns_zone", Value::Null, "privateDnsZones/Apps.Internal", "");
    let resources = [zone, network("", "a"), link("", json!("other.internal"), "other.internal", "a")];
    let found = addresses(&resources, &["privateDnsZones/apps.internal/virtualNetworkLinks/a"]);
    assert_eq!(found, [Some(format!(r#"{LINK}.this["Apps.Internal"]"#))]);
}

#[test]
fn a_key_may_be_a_modules_and_part_of_a_name() {
    let subnet = |key: &str| {
        resource(
            &format!(r#"module.subnet["{key}"]"#),
            "azapi_resource",
            json!(0),
            &format!("virtualNetworks/a/subnets/snet-{key}"),
            "",
        )
    };
    let found = addresses(&[network("", "a"), subnet("web"), subnet("data")], &["virtualNetworks/a/subnets/snet-jobs"]);
    assert_eq!(found, [Some(r#"module.subnet["jobs"].azapi_resource.this[0]"#.to_owned())]);
}

#[test]
fn a_name_unlike_its_counted_neighbours_gets_no_index() {
    let subnet =
        |index: u64| resource("", "azurerm_subnet", json!(index), &format!("virtualNetworks/a/subnets/app{index}"), "");
    let resources = [network("", "a"), subnet(0), subnet(1)];
    assert_eq!(addresses(&resources, &["virtualNetworks/a/subnets/app2"]), [Some("azurerm_subnet.this[2]".to_owned())]);
    assert_eq!(addresses(&resources, &["virtualNetworks/a/subnets/by-hand"]), [None]);
}
