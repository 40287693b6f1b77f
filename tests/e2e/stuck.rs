//! Phantoms, two owners, and what a hung apply leaves behind: all seen without a plan.

use chrono::TimeDelta;
use serde_json::json;

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::estate::hub;

const ASSOCIATION: &str = "azurerm_subnet_network_security_group_association";

fn shout(estate: &mut Estate, id: &str, reference: &str) {
    let target = &mut estate.cloud.properties(id)[reference]["id"];
    *target = json!(text(target).to_uppercase());
}

#[test]
fn a_respelled_reference_is_a_phantom_that_names_its_member() {
    let run = scan_after(|estate| shout(estate, &format!("{}/subnets/admin", hub::network()), "networkSecurityGroup"));
    let phantom = run.exits(0).only("phantom", &hub::network());
    assert_eq!(changed_attributes(&phantom), [r#"subnet["admin"].security_group"#]);
}

#[test]
fn a_phantom_that_forces_a_replacement_is_a_warning() {
    for (id, reference) in [(shop().link(0), "virtualNetwork"), (shop().subnet("front"), "networkSecurityGroup")] {
        assert_eq!(scan_after(|estate| shout(estate, &id, reference)).only("phantom", &id)["severity"], "warning");
    }
}

#[test]
fn a_real_change_beside_a_respelling_is_no_phantom() {
    let run = scan_after(|estate| {
        shout(estate, &shop().link(0), "virtualNetwork");
        estate.set(&shop().link(0), "registrationEnabled", true);
    });
    assert_eq!(changed_attributes(&run.only("changed", &shop().link(0))), ["registration_enabled"]);
}

#[test]
fn two_owners_are_one_finding_that_names_both() {
    let run = scan_after(|estate| {
        let attributes = estate.attributes(SPOKE, &link_address(0)).clone();
        estate.record(HUB, "azurerm_private_dns_zone_virtual_network_link.shop", attributes);
    });
    let contested = run.only("contested", &shop().link(0));
    assert!([HUB, SPOKE, "state rm"].iter().all(|word| steps(&contested).contains(word)), "{contested}");
}

#[test]
fn an_association_in_no_state_is_an_orphan_with_its_key() {
    let run = scan_after(|estate| drop(estate.forget(SPOKE, &keyed(ASSOCIATION, "front"))));
    let import = run.only("orphaned", &shop().subnet("front"))["remedy"]["import"].clone();
    assert_eq!(import["address"], keyed(ASSOCIATION, "front"));
    assert_eq!(import["id"], shop().subnet("front"));
}

#[test]
fn a_group_that_azapi_sets_needs_no_association() {
    scan_after(|estate| {
        estate.forget(SPOKE, &keyed(ASSOCIATION, "front"));
        estate.record(SPOKE, "azapi_update_resource.guard", json!({"id": shop().subnet("front")}));
    })
    .is_clean();
}

#[test]
fn a_lock_is_stuck_after_an_hour_and_then_settles_nothing() {
    let scene = Scene::after(|estate| estate.set(&shop().subnet("front"), "provisioningState", "Updating"));
    scene.lock_state(SPOKE, TimeDelta::minutes(59));
    assert_eq!(scene.scan(&[]).exits(0).only("failed", &shop().subnet("front"))["settling"], true);
    scene.lock_state(SPOKE, TimeDelta::minutes(61));
    let run = scene.scan(&[]);
    let seen: Vec<_> = run
        .exits(2)
        .says("kim@ci")
        .findings()
        .iter()
        .map(|one| (one["kind"].clone(), one["settling"].clone()))
        .collect();
    assert_eq!(seen, [(json!("failed"), json!(false)), (json!("stuck_lock"), json!(false))]);
}
