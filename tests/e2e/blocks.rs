//! Blocks that only Azure has, and properties that lists leave out.

use serde_json::{Value, json};

use crate::harness::*;
use crate::journal::Journal;
use crate::quirks::manage;
use crate::simulator::Estate;

fn app() -> String {
    in_shop("Microsoft.App/containerApps/worker")
}

fn scan_with_ingress(ingress: Value) -> Run {
    let body = json!({"properties": {"configuration": {"ingress": ingress}}});
    scan_after(|estate| manage(estate, "azurerm_container_app.worker", &app(), body, json!({"ingress": []})))
}

#[test]
fn an_ingress_that_the_state_lacks_is_a_change_and_exposes_only_if_it_is_external() {
    scan_with_ingress(Value::Null).is_clean();
    let inside = scan_with_ingress(json!({"external": false, "targetPort": 80})).only("changed", &app());
    assert_eq!((changed_attributes(&inside), text(&inside["severity"])), (vec!["ingress.target_port"], "warning"));
    let outside = scan_with_ingress(json!({"external": true, "targetPort": 80})).only("changed", &app());
    assert_eq!(outside["severity"], "critical");
}

#[test]
fn a_block_counts_only_while_its_switch_is_on() {
    let (cluster, workspace) = (
        in_shop("Microsoft.ContainerService/managedClusters/aks"),
        in_shop("Microsoft.OperationalInsights/workspaces/log"),
    );
    for (in_state, in_azure) in [(false, false), (false, true), (true, false), (true, true)] {
        // Azure keeps the workspace when Defender is switched off.
        let defender =
            json!({"logAnalyticsWorkspaceResourceId": workspace, "securityMonitoring": {"enabled": in_azure}});
        let body = json!({"properties": {"securityProfile": {"defender": defender}}});
        let blocks = Vec::from_iter(in_state.then(|| json!({"log_analytics_workspace_id": workspace})));
        let state = json!({"microsoft_defender": blocks});
        let run = scan_after(|estate| manage(estate, "azurerm_kubernetes_cluster.aks", &cluster, body, state));
        if in_state == in_azure {
            run.is_clean();
        } else {
            let finding = run.only("changed", &cluster);
            assert_eq!(changed_attributes(&finding), ["microsoft_defender.log_analytics_workspace_id"]);
        }
    }
}

fn server(number: usize) -> String {
    in_shop(&format!("Microsoft.DBforMySQL/flexibleServers/orders{number}"))
}

fn add_server(estate: &mut Estate, number: usize, attributes: Value) {
    let window = json!({"customWindow": "Enabled", "dayOfWeek": 3, "startHour": 2, "startMinute": 0});
    let body = json!({"properties": {"maintenanceWindow": window}});
    manage(estate, &format!("azurerm_mysql_flexible_server.orders{number}"), &server(number), body, attributes);
}

/// Azure's lists of these servers have no maintenance window.
fn thin(scene: &Scene) {
    scene.world().behaviour.thin.push("maintenanceWindow".to_owned());
}

/// The reads of single servers since the last call.
fn gets(scene: &Scene) -> usize {
    scene
        .world()
        .requests
        .drain(..)
        .filter(|request| request.path.rsplit('/').nth(1) == Some("flexibleservers"))
        .count()
}

#[test]
fn what_lists_leave_out_is_read_by_a_get_only_for_a_state_that_has_the_attribute() {
    let scene = Scene::after(|estate| add_server(estate, 0, json!({"maintenance_window": []})));
    thin(&scene);
    let finding = scene.scan(&[]).only("changed", &server(0));
    assert!(changed_attributes(&finding).contains(&"maintenance_window.day_of_week"), "{finding}");
    assert_eq!(gets(&scene), 1);

    scene.edit(|estate| add_server(estate, 0, json!({})));
    scene.scan(&[]).is_clean();
    assert_eq!(gets(&scene), 0);
}

#[test]
fn with_a_database_those_gets_take_turns_while_nothing_is_written() {
    let window = json!({"maintenance_window": [{"day_of_week": 3, "start_hour": 2, "start_minute": 0}]});
    let journal = Journal::after(|estate| (0..100).for_each(|number| add_server(estate, number, window.clone())));
    thin(&journal.scene);
    journal.scan().is_clean();
    assert_eq!(gets(&journal.scene), 100);
    // Each scan spends 40 requests on the oldest reads.
    journal.scan().is_clean();
    assert!(gets(&journal.scene) <= 41);
}

#[test]
fn types_says_when_an_attribute_is_compared_only_in_some_states() {
    let run = Scene::healthy().run(&["types", "azurerm_container_app"]);
    let line = |name: &str| run.exits(0).stdout.lines().find(|line| line.trim_start().starts_with(name)).unwrap();
    assert!(line("dapr.app_port ").ends_with("(if the state has dapr)"));
    assert!(!line("ingress.external_enabled ").contains("(if"));
}

#[test]
fn an_instance_that_no_mapping_applies_to_is_not_counted_as_compared() {
    let counts = |run: Run| ["compared", "existence_only"].map(|tier| run.report()["coverage"][tier].as_u64().unwrap());
    let [compared, existence_only] = counts(scan_after(|_| {}));
    // Its ID is of another ARM type than the one that its mapping is about.
    let run = scan_after(|estate| manage(estate, "azurerm_container_app.odd", &server(0), json!({}), json!({})));
    assert_eq!(counts(run), [compared, existence_only + 1]);
}

#[test]
fn a_number_is_not_held_as_a_digest_whatever_its_name() {
    let run = Scene::healthy().run(&["types", "azurerm_storage_management_policy"]);
    let days: Vec<_> =
        run.exits(0).stdout.lines().filter(|line| line.contains("base_blob.delete_after_days")).collect();
    assert!(days.len() == 3 && !days.concat().contains("by digest"), "{days:?}");
}
