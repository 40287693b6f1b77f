//! `failed`, `missing`, `dangling` and `tainted`, and the rule that one incident is one finding.

use serde_json::json;

use crate::harness::*;
use crate::simulator::estate::spoke::{CONNECTION, NETWORK};
use crate::simulator::estate::{hub, parts};

#[test]
fn a_healthy_estate_is_clean_and_wholly_covered() {
    let scene = Scene::healthy();
    let report = scene.scan(&[]).is_clean().report();
    let world = scene.world();
    for state in report["states"].as_array().unwrap() {
        assert_eq!(state["resources"], world.estate.states[text(&state["name"])].instances.len());
    }
    let total: usize = world.estate.states.values().map(|state| state.instances.len()).sum();
    let tier = |name: &str| report["coverage"][name].as_u64().unwrap() as usize;
    assert_eq!((tier("compared") + tier("existence_only"), tier("unchecked")), (total, 0));
    assert_eq!(report["scan"]["arm_requests"], world.requests.len());
}

#[test]
fn a_failed_connection_in_the_state_is_replaced_not_imported() {
    for state in ["Failed", "Canceled"] {
        let run = scan_after(|estate| estate.set(&shop().connection(), "provisioningState", state));
        let finding = run.exits(2).only("failed", &shop().connection());
        assert_eq!((text(&finding["severity"]), text(&finding["address"])), ("critical", CONNECTION));
        assert!(finding["remedy"]["import"].is_null() && steps(&finding).contains("-replace"), "{finding}");
    }
}

#[test]
fn a_hub_whose_routing_failed_has_failed() {
    scan_after(|estate| estate.set(&hub::virtual_hub(), "routingState", "Failed")).only("failed", &hub::virtual_hub());
}

#[test]
fn a_peering_has_failed_only_once_it_is_disconnected() {
    let id = format!("{}/virtualNetworkPeerings/to-platform", shop().network());
    let scene = Scene::after(|estate| {
        estate.apply(SPOKE, "azurerm_virtual_network_peering.platform", parts::peering(&id, &hub::network()));
    });
    scene.scan(&[]).is_clean();
    scene.edit(|estate| estate.set(&id, "peeringState", "Disconnected"));
    scene.scan(&[]).only("failed", &id);
}

#[test]
fn a_tainted_resource_that_also_failed_is_reported_once() {
    let scene = Scene::after(|estate| estate.instance(SPOKE, CONNECTION)["status"] = json!("tainted"));
    assert_eq!(scene.scan(&[]).exits(2).only("tainted", &shop().connection())["severity"], "warning");
    scene.edit(|estate| estate.set(&shop().connection(), "provisioningState", "Failed"));
    scene.scan(&[]).only("failed", &shop().connection());
}

#[test]
fn a_deposed_instance_is_tainted_and_no_stranger() {
    let id = shop().security_group("old");
    let run = scan_after(|estate| {
        estate.apply(SPOKE, "azurerm_network_security_group.old", parts::security_group(&id))["deposed"] =
            json!("1a2b3c4d");
    });
    run.only("tainted", &id);
}

#[test]
fn a_deleted_resource_is_missing_once_its_own_get_says_so() {
    for id in [shop().link(0), shop().rule(), shop().storage_account()] {
        let scene = Scene::after(|estate| estate.cloud.delete(&id));
        let finding = scene.scan(&[]).exits(2).only("missing", &id);
        assert_eq!((text(&finding["severity"]), text(&finding["state"])), ("critical", SPOKE));
        assert!(scene.world().requests.iter().any(|request| request.path == id.to_lowercase()), "no GET of {id}");
    }
}

#[test]
fn a_detached_security_group_is_a_missing_association() {
    let run = scan_after(|estate| estate.unset(&shop().subnet("back"), "networkSecurityGroup"));
    let finding = run.only("missing", &shop().subnet("back"));
    assert_eq!(finding["address"], keyed("azurerm_subnet_network_security_group_association", "back"));
}

#[test]
fn two_associations_of_one_subnet_are_two_findings() {
    let subnet = shop().subnet("back");
    let run = scan_after(|estate| {
        estate.unset(&subnet, "networkSecurityGroup");
        estate.unset(&subnet, "routeTable");
    });
    let findings = run.finds(&[("missing", &subnet), ("missing", &subnet)]).findings();
    assert_ne!(findings[0]["id"], findings[1]["id"]);
}

#[test]
fn a_deleted_subnet_does_not_report_its_associations() {
    let run = scan_after(|estate| estate.cloud.delete(&shop().subnet("back")));
    assert_eq!(run.only("missing", &shop().subnet("back"))["address"], keyed("azurerm_subnet", "back"));
}

#[test]
fn a_deleted_network_does_not_report_what_went_with_it() {
    let run = scan_after(|estate| {
        for id in [shop().network(), shop().link(0), shop().link(1), shop().link(2), shop().connection()] {
            estate.cloud.delete(&id);
        }
    });
    assert_eq!(run.only("missing", &shop().network())["address"], NETWORK);
}

#[test]
fn a_deleted_zone_does_not_report_its_records_or_links() {
    let zone = hub::zone(hub::ZONES[2]);
    scan_after(|estate| estate.cloud.delete(&zone)).only("missing", &zone);
}

#[test]
fn a_deleted_group_does_not_report_its_contents() {
    let run = scan_after(|estate| {
        for id in [shop().group(), shop().link(0), shop().link(1), shop().link(2), shop().connection()] {
            estate.cloud.delete(&id);
        }
    });
    run.only("missing", &shop().group());
}

#[test]
fn a_link_dangles_only_when_its_network_is_proved_gone() {
    let link = format!("{}/virtualNetworkLinks/retired", hub::zone(hub::ZONES[0]));
    let network = parts::network_id(&shop().group(), "virtualNetworks", "vnet-retired");
    let scene = Scene::after(|estate| {
        estate.apply(HUB, "azurerm_private_dns_zone_virtual_network_link.retired", parts::dns_link(&link, &network));
    });
    assert_eq!(scene.scan(&[]).exits(2).only("dangling", &link)["severity"], "warning");
    scene.deny(&network);
    scene.scan(&[]).finds(&[]);
}

#[test]
fn an_instance_without_an_arm_id_is_counted_as_unchecked() {
    let run = scan_after(|estate| {
        estate.record(SPOKE, "azurerm_key_vault_secret.db", json!({"id": "https://vault.invalid/secrets/db/1"}));
    });
    assert_eq!(run.is_clean().says("azurerm_key_vault_secret").report()["coverage"]["unchecked"], 1);
}
