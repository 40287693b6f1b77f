//! `changed`: a difference in meaning is a finding, and a difference in spelling is not.

use serde_json::json;

use crate::harness::*;
use crate::simulator::estate::spoke::NETWORK;
use crate::simulator::estate::{hub, parts};

#[test]
fn a_portal_edit_shows_both_values() {
    let run = scan_after(|estate| estate.set(&shop().rule(), "sourceAddressPrefix", "*"));
    let finding = run.exits(2).only("changed", &shop().rule());
    assert_eq!(
        finding["changes"],
        json!([{"attribute": "source_address_prefix", "state": "10.0.0.0/8", "azure": "*", "exposes": true}])
    );
    assert_eq!(finding["address"], "module.network.azurerm_network_security_rule.https");
    assert_eq!(finding["severity"], "critical");
}

#[test]
fn each_edit_is_named_by_terraforms_attribute() {
    let record = format!("{}/A/@", hub::zone(hub::ZONES[2]));
    let route = format!("{}/routes/egress", shop().route_table());
    let edits = [
        (shop().network(), "addressSpace", json!({"addressPrefixes": ["10.20.0.0/15"]}), "address_space"),
        (shop().subnet("data"), "addressPrefix", json!("10.20.2.0/25"), "address_prefixes"),
        (shop().subnet("front"), "serviceEndpoints", json!([{"service": "Microsoft.Sql"}]), "service_endpoints"),
        (shop().route_table(), "disableBgpRoutePropagation", json!(true), "bgp_route_propagation_enabled"),
        (route, "nextHopIpAddress", json!("10.0.3.5"), "next_hop_in_ip_address"),
        (shop().link(0), "registrationEnabled", json!(true), "registration_enabled"),
        (shop().connection(), "enableInternetSecurity", json!(true), "internet_security_enabled"),
        (hub::virtual_hub(), "hubRoutingPreference", json!("ASPath"), "hub_routing_preference"),
        (record, "aRecords", json!([{"ipv4Address": "10.0.3.11"}]), "records"),
    ];
    let run = scan_after(|estate| edits.iter().for_each(|(id, name, value, _)| estate.set(id, name, value.clone())));
    let findings = run.finds(&edits.each_ref().map(|(id, ..)| ("changed", id.as_str()))).findings();
    for (id, _, _, attribute) in &edits {
        let finding = findings.iter().find(|finding| text(&finding["resource_id"]).eq_ignore_ascii_case(id)).unwrap();
        assert_eq!(changed_attributes(finding), [*attribute]);
    }
}

#[test]
fn every_type_of_record_is_compared() {
    let records = [
        ("AAAA", json!({"records": ["fd00::1"]}), json!({"aaaaRecords": [{"ipv6Address": "fd00::1"}]})),
        ("CNAME", json!({"record": "a1.example"}), json!({"cnameRecord": {"cname": "a1.example"}})),
        ("PTR", json!({"records": ["a1.example"]}), json!({"ptrRecords": [{"ptrdname": "a1.example"}]})),
        ("TXT", json!({"record": [{"value": "v=1"}]}), json!({"txtRecords": [{"value": ["v=1"]}]})),
        (
            "MX",
            json!({"record": [{"preference": 5, "exchange": "a1.example"}]}),
            json!({"mxRecords": [{"preference": 5, "exchange": "a1.example"}]}),
        ),
        (
            "SRV",
            json!({"record": [{"priority": 5, "weight": 5, "port": 80, "target": "a1.example"}]}),
            json!({"srvRecords": [{"priority": 5, "weight": 5, "port": 80, "target": "a1.example"}]}),
        ),
    ];
    let ids = records.each_ref().map(|(kind, ..)| format!("{}/{kind}/app", hub::zone(hub::ZONES[2])));
    let scene = Scene::healthy();
    for ((kind, attributes, properties), id) in records.iter().zip(&ids) {
        let address = format!("azurerm_private_dns_{}_record.app", kind.to_lowercase());
        let record = parts::dns_record(id, attributes.clone(), properties.clone());
        scene.edit(|estate| {
            estate.apply(HUB, &address, record);
        });
    }
    scene.scan(&[]).is_clean();
    for ((_, attributes, properties), id) in records.iter().zip(&ids) {
        let edited = serde_json::from_str(&properties.to_string().replace('1', "2")).unwrap();
        scene.edit(|estate| estate.create(parts::dns_record(id, attributes.clone(), edited)));
    }
    scene.scan(&[]).finds(&ids.each_ref().map(|id| ("changed", id.as_str())));
}

#[test]
fn tags_are_compared_key_by_key_on_any_type() {
    let account = shop().storage_account();
    let run = scan_after(|estate| estate.cloud.body(&account)["tags"] = json!({"owner": "kim"}));
    assert_eq!(
        run.only("changed", &account)["changes"],
        json!([{"attribute": "tags.owner", "state": null, "azure": "kim"}])
    );
}

#[test]
fn drift_in_an_inline_child_is_the_parents_finding() {
    let run = scan_after(|estate| {
        estate.set(&format!("{}/securityRules/ssh", hub::security_group()), "access", "Deny");
        estate.cloud.delete(&format!("{}/subnets/AzureBastionSubnet", hub::network()));
    });
    run.finds(&[("changed", &hub::security_group()), ("changed", &hub::network())]);
    let named: Vec<_> = run.findings().iter().map(|finding| finding["changes"].to_string()).collect();
    assert!(named.concat().contains("ssh") && named.concat().contains("AzureBastionSubnet"), "{run}");
    assert!(!named.concat().contains("rdp"), "{run}");
}

#[test]
fn a_swapped_security_group_is_the_associations_change() {
    let subnet = shop().subnet("data");
    let run =
        scan_after(|estate| estate.set(&subnet, "networkSecurityGroup", json!({"id": shop().security_group("front")})));
    assert_eq!(changed_attributes(&run.only("changed", &subnet)), ["network_security_group_id"]);
}

#[test]
fn spelling_is_no_change() {
    scan_after(|estate| {
        let network = shop().network();
        estate.cloud.body(&network)["id"] = json!(network.to_uppercase());
        estate.cloud.body(&network)["location"] = json!("North Europe");
        estate.attributes(SPOKE, NETWORK)["address_space"] = json!(["10.20.0.0/16", "10.99.0.0/16"]);
        estate.set(&network, "addressSpace", json!({"addressPrefixes": ["10.99.0.0/16", "10.20.0.0/16"]}));
        estate.set(&network, "dhcpOptions", json!({}));
        estate.cloud.body(&shop().route_table())["tags"] = json!(null);
        estate.unset(&shop().route_table(), "disableBgpRoutePropagation");
        estate.unset(&shop().subnet("data"), "addressPrefix");
        estate.set(&shop().subnet("data"), "addressPrefixes", json!(["10.20.2.0/24"]));
    })
    .is_clean();
}

#[test]
fn the_order_of_dns_servers_has_meaning() {
    let run = scan_after(|estate| {
        estate.attributes(SPOKE, NETWORK)["dns_servers"] = json!(["10.0.3.4", "10.0.3.5"]);
        estate.set(&shop().network(), "dhcpOptions", json!({"dnsServers": ["10.0.3.5", "10.0.3.4"]}));
    });
    assert_eq!(changed_attributes(&run.only("changed", &shop().network())), ["dns_servers"]);
}

#[test]
fn a_delegations_actions_are_azures_to_choose() {
    scan_after(|estate| {
        let service = "Microsoft.Web/serverFarms";
        estate.attributes(SPOKE, &keyed("azurerm_subnet", "front"))["delegation"] =
            json!([{"name": "web", "service_delegation": [{"name": service, "actions": ["join/action"]}]}]);
        let delegation = json!({"name": "web", "properties": {"serviceName": service, "actions": ["other/action"]}});
        estate.set(&shop().subnet("front"), "delegations", json!([delegation]));
    })
    .is_clean();
}

#[test]
fn an_attribute_that_the_state_lacks_is_not_compared() {
    scan_after(|estate| {
        let attributes = estate.attributes(SPOKE, &keyed("azurerm_subnet", "data")).as_object_mut().unwrap();
        attributes.remove("default_outbound_access_enabled");
        estate.set(&shop().subnet("data"), "defaultOutboundAccess", false);
    })
    .is_clean();
}

#[test]
fn a_link_as_provider_5_records_it_is_understood() {
    let scene = Scene::after(|estate| {
        let attributes = estate.attributes(SPOKE, &link_address(0)).as_object_mut().unwrap();
        attributes.retain(|name, _| name != "private_dns_zone_name" && name != "resource_group_name");
        attributes.insert("private_dns_zone_id".into(), json!(hub::zone(hub::ZONES[0])));
    });
    scene.scan(&[]).is_clean();
    scene.edit(|estate| estate.set(&shop().link(0), "registrationEnabled", true));
    scene.scan(&[]).only("changed", &shop().link(0));
}

#[test]
fn a_parents_stale_copy_of_a_standalone_child_is_no_drift() {
    scan_after(|estate| {
        let old = parts::subnet(&shop().subnet("front"), "10.20.77.0/24");
        estate.attributes(SPOKE, NETWORK)["subnet"] = json!([old.attributes]);
    })
    .is_clean();
}
