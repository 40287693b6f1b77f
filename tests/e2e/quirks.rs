//! Services that answer in their own way, and reads that do harm.

use serde_json::{Value, json};

use crate::harness::*;
use crate::journal::Journal;
use crate::simulator::Estate;
use crate::simulator::server::Reply;

/// Puts a resource into Azure and into the spoke's state.
pub fn manage(estate: &mut Estate, address: &str, id: &str, mut body: Value, mut attributes: Value) {
    (body["location"], attributes["id"]) = (json!("westeurope"), json!(id));
    estate.cloud.put(id, body);
    estate.record(SPOKE, address, attributes);
}

/// Answers at exactly this path, or at any that ends so.
fn answer_at(scene: &Scene, end: &str, status: u16, body: &str, is_stamped: bool) {
    let (end, body) = (end.to_lowercase(), body.to_owned());
    let headers = Vec::from_iter(is_stamped.then(|| ("x-ms-correlation-request-id", "1".to_owned())));
    let reply = move || Reply { status, headers: headers.clone(), body: body.clone() };
    scene.world().faults.push(Box::new(move |request, _| request.path.ends_with(&end).then(&reply)));
}

fn database() -> String {
    in_shop("Microsoft.Sql/servers/sql/databases/orders")
}

fn add_database(estate: &mut Estate, sku: &str, pause_delay: i32) {
    let (id, address) = (database(), "azurerm_mssql_database.orders");
    manage(estate, "azurerm_mssql_server.sql", &in_shop("Microsoft.Sql/servers/sql"), json!({}), json!({}));
    let body = json!({"sku": {"name": sku}, "properties": {"status": "Online", "autoPauseDelay": pause_delay}});
    manage(estate, address, &id, body, json!({"transparent_data_encryption_enabled": true, "tags": {}}));
    estate.cloud.put(&format!("{id}/transparentDataEncryption/current"), json!({"properties": {"state": "Enabled"}}));
    let auditing = format!("{id}/extendedAuditingSettings/default");
    manage(estate, "azurerm_mssql_database_extended_auditing_policy.orders", &auditing, json!({}), json!({}));
}

#[test]
fn only_a_database_that_cannot_pause_is_asked_about_encryption_and_auditing() {
    for (sku, pause_delay, can_pause) in [("GP_S_Gen5", 60, true), ("GP_S_Gen5", -1, false), ("GP_Gen5", 0, false)] {
        let scene = Scene::after(|estate| add_database(estate, sku, pause_delay));
        let report = scene.scan(&[]).is_clean().report();
        for child in ["/transparentdataencryption", "/extendedauditingsettings"] {
            assert_eq!(scene.world().requests.iter().any(|request| request.path.contains(child)), !can_pause, "{sku}");
        }
        assert_eq!(report["notes"].to_string().contains("serverless SQL database orders"), can_pause);
        assert_eq!(report["coverage"].to_string().contains("would wake"), can_pause);
    }
}

#[test]
fn a_serverless_databases_change_is_found_and_resolves() {
    let journal = Journal::after(|estate| {
        add_database(estate, "GP_S_Gen5", 60);
        estate.cloud.body(&database())["tags"] = json!({"owner": "kim"});
    });
    journal.scan().only("changed", &database());
    journal.edit(|estate| estate.cloud.body(&database())["tags"] = json!({})).scan().is_clean();
    assert_eq!(journal.heard(), ["opened changed", "resolved changed"]);
}

#[test]
fn a_list_that_is_refused_or_oddly_shaped_gives_way_to_gets() {
    let ids = ["kept", "lost"].map(|name| in_shop(&format!("Microsoft.Sql/servers/sql/firewallRules/{name}")));
    for (status, body) in [(400, r#"{"error": {"code": "BadRequest"}}"#), (200, "[]"), (204, "")] {
        let scene = Scene::after(|estate| {
            let private = json!({"properties": {"publicNetworkAccess": "Disabled"}});
            manage(estate, "azurerm_mssql_server.sql", &in_shop("Microsoft.Sql/servers/sql"), private, json!({}));
            manage(estate, "azurerm_mssql_firewall_rule.kept", &ids[0], json!({}), json!({}));
            estate.record(SPOKE, "azurerm_mssql_firewall_rule.lost", json!({"id": ids[1]}));
        });
        for list in ["/firewallRules", "/Microsoft.Sql/servers"] {
            answer_at(&scene, list, status, body, false);
        }
        let report = scene.scan(&[]).finds(&[("missing", &ids[1])]).report();
        assert_eq!(report["gaps"], json!([]), "{status}");
        assert_eq!(report["notes"].to_string().contains("refused a list"), status == 400);
    }
}

#[test]
fn a_refused_list_of_links_is_a_gap_since_no_get_finds_an_orphan() {
    let scene = Scene::after(Estate::lose_link);
    answer_at(&scene, "/virtualNetworkLinks", 400, r#"{"error": {"code": "BadRequest"}}"#, false);
    assert!(scene.scan(&[]).report()["gaps"].to_string().contains("400 BadRequest"));
}

#[test]
fn a_404_with_no_code_means_gone_only_if_it_came_through_arm() {
    let account = shop().storage_account();
    for (body, is_stamped, is_gone) in [("", true, true), ("", false, false), ("<html>", true, false)] {
        let scene = Scene::after(|estate| estate.cloud.delete(&account));
        answer_at(&scene, &account, 404, body, is_stamped);
        let run = scene.scan(&[]);
        if is_gone {
            run.finds(&[("missing", &account)])
        } else {
            run.has_only_gaps()
        };
    }
}

#[test]
fn a_topics_subscription_is_gone_under_arms_code_and_takes_its_rule_along() {
    let space = in_shop("Microsoft.ServiceBus/namespaces/bus");
    let (topic, reader) = (format!("{space}/topics/t"), format!("{space}/topics/t/subscriptions/s"));
    let scene = Scene::after(|estate| {
        manage(estate, "azurerm_servicebus_namespace.bus", &space, json!({}), json!({}));
        manage(estate, "azurerm_servicebus_topic.t", &topic, json!({}), json!({}));
        estate.record(SPOKE, "azurerm_servicebus_subscription.s", json!({"id": reader}));
        estate.record(SPOKE, "azurerm_servicebus_subscription_rule.r", json!({"id": format!("{reader}/rules/r")}));
    });
    scene.answer(&reader, || Reply::error(404, "SubscriptionNotFound", "It does not exist."));
    assert_eq!(scene.scan(&[]).finds(&[("missing", &reader)]).report()["gaps"], json!([]));

    let scene = Scene::after(|estate| {
        estate.record(SPOKE, "azurerm_servicebus_subscription.s", json!({"id": reader}));
    });
    scene.answer("/subscriptions/", || Reply::error(404, "SubscriptionNotFound", "It could not be found."));
    scene.scan(&[]).has_only_gaps();
}

#[test]
fn a_management_groups_assignments_are_listed_with_a_filter_and_its_403_is_explained() {
    let group = "/providers/Microsoft.Management/managementGroups/corp";
    let id = format!("{group}/providers/Microsoft.Authorization/policyAssignments/audit");
    let scene = Scene::after(|estate| {
        estate.record(SPOKE, "azurerm_management_group_policy_assignment.audit", json!({"id": id}));
    });
    scene.world().faults.push(Box::new(move |request, _| {
        let is_list = request.path.ends_with("/corp/providers/microsoft.authorization/policyassignments");
        (is_list && request.query.contains_key("$filter")).then(|| Reply::ok(json!({"value": [{"id": id}]})))
    }));
    scene.scan(&[]).is_clean();
    scene.world().faults.clear();
    scene.deny(group);
    scene.scan(&[]).has_only_gaps().says("management group that was deleted");
}

#[test]
fn a_tag_is_the_services_own_only_where_the_provider_drops_it() {
    let dashboard = in_shop("Microsoft.Portal/dashboards/d");
    let run = scan_after(|estate| {
        for (address, id, tag) in [
            ("azurerm_application_insights_workbook.w", &in_shop("Microsoft.Insights/workbooks/w"), "hidden-title"),
            ("azurerm_monitor_autoscale_setting.a", &in_shop("Microsoft.Insights/autoscaleSettings/a"), "$type"),
            ("azurerm_portal_dashboard.d", &dashboard, "hidden-title"),
        ] {
            manage(estate, address, id, json!({"tags": {tag: "text"}}), json!({"tags": {}}));
        }
    });
    run.only("changed", &dashboard);
}

#[test]
fn agents_and_an_apps_content_share_are_no_strangers_and_their_near_misses_are() {
    let machine = in_shop("Microsoft.Compute/virtualMachines/vm");
    let shares = format!("{}/fileServices/default/shares", shop().storage_account());
    let extension = |name: &str| format!("{machine}/extensions/{name}");
    let share = |name: &str| format!("{shares}/{name}");
    let by_hand = [extension("Backdoor"), share("billing-data"), share("other-4f2a")];
    let run = scan_after(|estate| {
        manage(estate, "azurerm_windows_virtual_machine.vm", &machine, json!({}), json!({}));
        manage(estate, "azurerm_virtual_machine_extension.own", &extension("own"), json!({}), json!({}));
        manage(
            estate,
            "azurerm_linux_function_app.billing",
            &in_shop("Microsoft.Web/sites/Billing"),
            json!({}),
            json!({}),
        );
        estate.cloud.put(shares.trim_end_matches("/shares"), json!({}));
        manage(estate, "azurerm_storage_share.own", &share("own"), json!({}), json!({}));
        let azures = ["SqlIaasExtension", "GuestAttestation", "MDE.Windows"].map(extension);
        for id in azures.iter().chain(&["billing-4f2a", "billing-content"].map(share)).chain(&by_hand) {
            estate.cloud.put(id, json!({}));
        }
    });
    run.finds(&[("orphaned", &by_hand[0]), ("orphaned", &by_hand[1]), ("orphaned", &by_hand[2])]);
}
