//! What Azure has and no state does: whose it is, and where it belongs.

use serde_json::json;

use crate::harness::*;
use crate::simulator::estate::spoke::{CONNECTION, NETWORK};
use crate::simulator::estate::{hub, parts};

#[test]
fn a_lost_link_fills_the_hole_in_its_count() {
    for index in 0..hub::ZONES.len() {
        let run = scan_after(|estate| drop(estate.forget(SPOKE, &link_address(index))));
        let finding = run.exits(2).only("orphaned", &shop().link(index));
        assert_eq!(finding["severity"], "critical");
        assert_eq!(finding["state"], SPOKE, "the link lies in the hub's subscription, but is the spoke's");
        assert_eq!(finding["terraform_type"], "azurerm_private_dns_zone_virtual_network_link");
        let import = &finding["remedy"]["import"];
        assert_eq!(import["address"], link_address(index));
        assert_eq!(import["confidence"], "inferred");
        assert!(text(&import["id"]).eq_ignore_ascii_case(&shop().link(index)), "{import}");
    }
}

#[test]
fn a_lost_link_goes_to_the_spoke_that_it_points_at() {
    let run = scan_after(|estate| {
        blog().build(estate);
        estate.forget(&blog().state, &link_address(0));
    });
    assert_eq!(run.only("orphaned", &blog().link(0))["state"], blog().state);
}

#[test]
fn a_lost_link_is_found_when_its_network_is_only_a_data_source() {
    let run = scan_after(|estate| {
        let id = parts::network_id(&blog().group(), "virtualNetworks", "vnet-lent");
        estate.create(parts::group(&blog().group(), "other"));
        let network = estate.create(parts::network(&id, "10.90.0.0/16"));
        estate.record(SPOKE, "module.lent.data.azurerm_virtual_network.this", network);
        estate.create(parts::dns_link(&blog().link(0), &id));
    });
    let finding = run.only("orphaned", &blog().link(0));
    assert_eq!(finding["state"], SPOKE);
    assert!(text(&finding["remedy"]["import"]["address"]).starts_with("module.lent.azurerm_"), "{finding}");
}

#[test]
fn an_import_id_has_the_providers_spelling_whatever_arm_returns() {
    let run = scan_after(|estate| {
        estate.lose_link();
        estate.cloud.body(&shop().link(1))["id"] = json!(shop().link(1).to_lowercase());
    });
    let finding = run.only("orphaned", &shop().link(1));
    let id = text(&finding["remedy"]["import"]["id"]);
    for fixed in ["/resourceGroups/", "/Microsoft.Network/privateDnsZones/", "/virtualNetworkLinks/"] {
        assert!(id.contains(fixed), "{id}");
    }
}

#[test]
fn a_lost_connection_that_failed_is_one_finding_with_its_steps_in_order() {
    let run = scan_after(|estate| {
        estate.forget(SPOKE, CONNECTION);
        estate.set(&shop().connection(), "provisioningState", "Failed");
    });
    let finding = run.exits(2).only("failed", &shop().connection());
    assert_eq!(finding["state"], SPOKE);
    assert_eq!(
        finding["remedy"]["import"],
        json!({"address": CONNECTION, "id": shop().connection(), "confidence": "inferred"})
    );
    let steps = steps(&finding).to_lowercase();
    let places = ["import", "depends_on", "-replace"].map(|word| steps.find(word).unwrap_or_else(|| panic!("{steps}")));
    assert!(places.is_sorted() && steps.contains("traffic"), "{steps}");
}

#[test]
fn a_lost_connection_that_works_is_a_critical_orphan() {
    let run = scan_after(|estate| drop(estate.forget(SPOKE, CONNECTION)));
    assert_eq!(run.only("orphaned", &shop().connection())["severity"], "critical");
}

#[test]
fn a_lost_subnet_takes_its_key_from_its_siblings() {
    let run = scan_after(|estate| {
        estate.create(parts::subnet(&shop().subnet("batch"), "10.20.9.0/24"));
    });
    let finding = run.only("orphaned", &shop().subnet("batch"));
    assert_eq!(finding["severity"], "warning");
    assert_eq!(finding["remedy"]["import"]["address"], keyed("azurerm_subnet", "batch"));
}

#[test]
fn a_lost_wildcard_record_is_an_ordinary_orphan() {
    let address = r#"azurerm_private_dns_a_record.apps["*.scm"]"#;
    let run = scan_after(|estate| drop(estate.forget(HUB, address)));
    let finding = run.only("orphaned", &format!("{}/A/*.scm", hub::zone(hub::ZONES[2])));
    assert_eq!((text(&finding["state"]), text(&finding["remedy"]["import"]["address"])), (HUB, address));
}

#[test]
fn a_refreshed_inline_list_proves_no_ownership_beside_standalone_children() {
    let run = scan_after(|estate| {
        let copy = estate.create(parts::subnet(&shop().subnet("manual"), "10.20.9.0/24"));
        estate.attributes(SPOKE, NETWORK)["subnet"] = json!([copy]);
    });
    assert!(steps(&run.only("orphaned", &shop().subnet("manual"))).contains("inline"), "{run}");
}

#[test]
fn a_resource_made_by_hand_in_a_managed_group_is_only_information() {
    let id = format!("{}/providers/Microsoft.Storage/storageAccounts/sthand", shop().group());
    let run = scan_after(|estate| drop(estate.create(parts::storage_account(&id))));
    let finding = run.exits(0).only("unmanaged", &id);
    assert_eq!(finding["severity"], "info");
    assert!(steps(&finding).to_lowercase().contains("delete"), "{finding}");
}

#[test]
fn another_teams_link_and_connection_get_no_import() {
    let run = scan_after(|estate| {
        blog().build(estate);
        estate.states.remove(&blog().state);
    });
    let ids = [blog().link(0), blog().link(1), blog().link(2), blog().connection()];
    run.exits(0).finds(&ids.each_ref().map(|id| ("unmanaged", id.as_str())));
    assert!(run.findings().iter().all(|finding| finding["remedy"]["import"].is_null()), "{run}");
}

#[test]
fn what_azure_makes_by_itself_is_no_orphan() {
    scan_after(|estate| {
        let record = format!("{}/A/vm1", hub::zone(hub::ZONES[2]));
        estate.create(parts::a_record(&record, "10.20.0.5"));
        estate.set(&record, "isAutoRegistered", true);
        let disk = format!("{}/providers/Microsoft.Compute/disks/vm1-os", shop().group());
        let machine = format!("{}/providers/Microsoft.Compute/virtualMachines/vm1", blog().group());
        estate.cloud.put(&disk, json!({"location": parts::LOCATION, "managedBy": machine}));
    })
    .is_clean();
}

#[test]
fn a_link_that_azapi_owns_is_no_orphan_and_is_missed_when_gone() {
    let address = "module.network.azapi_resource.link";
    let scene = Scene::after(|estate| {
        estate.lose_link();
        let attributes = json!({
            "id": shop().link(1), "name": "shop", "parent_id": hub::zone(hub::ZONES[1]),
            "type": "Microsoft.Network/privateDnsZones/virtualNetworkLinks@2024-06-01",
        });
        estate.record(SPOKE, address, attributes);
    });
    scene.scan(&[]).is_clean();
    scene.edit(|estate| estate.cloud.delete(&shop().link(1)));
    assert_eq!(scene.scan(&[]).only("missing", &shop().link(1))["address"], address);
}
