//! One finding must neither hide another incident nor close one that still holds.

use serde_json::json;

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::estate::spoke::{CONNECTION, NETWORK};
use crate::simulator::estate::{hub, parts};

const DATABASE: [&str; 2] = ["--database", "sqlite://history.db"];

fn open_kinds(scene: &Scene) -> Vec<String> {
    let run = scene.run(&["findings", DATABASE[0], DATABASE[1], "--format", "json"]);
    run.findings().iter().map(|finding| text(&finding["kind"]).to_owned()).collect()
}

fn fail_connection(estate: &mut Estate) {
    estate.set(&shop().connection(), "provisioningState", "Failed");
}

#[test]
fn an_unmanaged_hub_does_not_hide_its_failed_connection() {
    let run = scan_after(|estate| {
        estate.forget(HUB, "azurerm_virtual_hub.north");
        estate.forget(SPOKE, CONNECTION);
        fail_connection(estate);
    });
    run.finds(&[("failed", &shop().connection()), ("unmanaged", &hub::virtual_hub())]);
}

#[test]
fn a_failed_resource_is_reported_without_an_import_while_a_state_is_unreadable() {
    let scene = Scene::after(fail_connection);
    scene.write(SPOKE, "not a state");
    assert!(scene.scan(&[]).only("failed", &shop().connection())["remedy"]["import"].is_null());
}

#[test]
fn a_withheld_inline_child_stays_open() {
    let scene = Scene::after(|estate| {
        drop(estate.create(parts::subnet(&format!("{}/subnets/by-hand", hub::network()), "10.0.3.128/25")))
    });
    scene.scan(&DATABASE).only("changed", &hub::network());
    scene.write(SPOKE, "not a state");
    scene.scan(&DATABASE).has_only_gaps();
    assert_eq!(open_kinds(&scene), ["changed"]);
}

#[test]
fn an_emptied_state_closes_none_of_its_findings() {
    let scene = Scene::after(fail_connection);
    scene.scan(&DATABASE);
    scene.edit(|estate| estate.states.get_mut(SPOKE).unwrap().instances.clear());
    scene.scan(&DATABASE);
    assert_eq!(open_kinds(&scene), ["failed", "state_emptied"]);
}

#[test]
fn a_write_in_flight_closes_no_finding() {
    let subnet = shop().subnet("front");
    let scene = Scene::after(|estate| estate.set(&subnet, "privateLinkServiceNetworkPolicies", "Disabled"));
    scene.scan(&DATABASE).only("changed", &subnet);
    scene.edit(|estate| estate.set(&subnet, "provisioningState", "Updating"));
    scene.scan(&DATABASE);
    assert_eq!(open_kinds(&scene), ["changed", "failed"]);
}

#[test]
fn a_link_whose_target_cannot_be_read_is_no_orphan() {
    let (link, gone) =
        (format!("{}/virtualNetworkLinks/old", hub::zone(hub::ZONES[0])), format!("{}-old", shop().network()));
    let scene = Scene::after(|estate| drop(estate.create(parts::dns_link(&link, &gone))));
    scene.scan(&[]).only("dangling", &link);
    scene.deny(&shop().subscription);
    scene.scan(&[]).has_only_gaps();
}

#[test]
fn a_thin_list_neither_hides_nor_invents_an_orphan() {
    let rule = format!("{}/securityRules/by-hand", shop().security_group("front"));
    let scene = Scene::after(|estate| {
        estate.create(parts::security_rule(&rule, 300, "*", "22"));
        let record = format!("{}/A/vm1", hub::zone(hub::ZONES[2]));
        estate.create(parts::dns_record(&record, json!({}), json!({})));
        estate.set(&record, "isAutoRegistered", true);
    });
    scene.world().behaviour.thin.extend(["securityRules", "isAutoRegistered"].map(Into::into));
    scene.scan(&[]).only("orphaned", &rule);
}

#[test]
fn the_loss_of_an_unmanaged_network_is_one_finding_for_all_its_subnets() {
    let run = scan_after(|estate| {
        estate.forget(SPOKE, NETWORK);
        estate.cloud.delete(&shop().network());
    });
    run.only("missing", &shop().network());
}
