//! Values that are put together, or lie in another resource.

use serde_json::{Value, json};

use crate::harness::*;
use crate::simulator::estate::parts::Part;

/// Clean with the first properties, and what is named with the second.
fn named(address: &str, id: &str, attributes: Value, [before, after]: [Value; 2]) -> Vec<String> {
    let scene = Scene::after(|estate| _ = estate.apply(SPOKE, address, Part::new(id, attributes, before).regional()));
    scene.scan(&[]).is_clean();
    scene.edit(|estate| estate.cloud.body(id)["properties"] = after);
    changed_attributes(&scene.scan(&[]).only("changed", id)).into_iter().map(str::to_owned).collect()
}

#[test]
fn an_apps_image_is_compared_without_its_registry() {
    let app = in_shop("Microsoft.Web/sites/app");
    let config = format!("{app}/config/web");
    let scene = Scene::after(|estate| {
        let attributes = json!({"site_config": [{"application_stack": [{"docker_image_name": "team/shop:1.0"}]}]});
        estate.apply(SPOKE, "azurerm_linux_web_app.this", Part::new(&app, attributes, json!({})).regional());
        estate.cloud.put(&config, json!({"properties": {}}));
    });
    // The registry's URL may have a path, and is an app setting.
    for registry in ["acr.example.com:5000", "acr.example.com/mirror"] {
        scene.edit(|estate| estate.set(&config, "linuxFxVersion", format!("DOCKER|{registry}/team/shop:1.0")));
        scene.scan(&[]).is_clean();
    }
    scene.edit(|estate| estate.set(&config, "linuxFxVersion", "DOCKER|acr.example.com/team/shop:1.7"));
    assert_eq!(scene.scan(&[]).only("changed", &app)["changes"][0]["azure"], "team/shop:1.7");
}

#[test]
fn a_slots_java_is_read_from_its_own_body() {
    let slot = in_shop("Microsoft.Web/sites/app/slots/staging");
    let stack = json!({"java_server": "JAVA", "java_server_version": "17.0.2", "java_version": "17"});
    let runtimes = ["JAVA|17.0.2", "TOMCAT|10.0-java17"].map(|it| json!({"siteConfig": {"linuxFxVersion": it}}));
    let attributes = json!({"site_config": [{"application_stack": [stack]}]});
    assert_eq!(
        named("azurerm_linux_web_app_slot.this", &slot, attributes, runtimes),
        ["site_config.application_stack.java_server", "site_config.application_stack.java_server_version"]
    );
}

#[test]
fn an_add_on_that_is_switched_off_keeps_its_settings_and_is_a_change() {
    let cluster = in_shop("Microsoft.ContainerService/managedClusters/aks");
    let bodies = [true, false]
        .map(|on| json!({"addonProfiles": {"aciConnectorLinux": {"enabled": on, "config": {"SubnetName": "aci"}}}}));
    let attributes = json!({"aci_connector_linux": [{"subnet_name": "aci"}]});
    assert_eq!(
        named("azurerm_kubernetes_cluster.this", &cluster, attributes, bodies),
        ["aci_connector_linux.subnet_name"]
    );
}

#[test]
fn blocks_are_read_from_the_values_of_a_map() {
    let budget = in_shop("Microsoft.Consumption/budgets/monthly");
    let bodies =
        [80.5, 95.0].map(|it| json!({"notifications": {"first": {"threshold": it}, "last": {"threshold": 100}}}));
    let attributes = json!({"notification": [{"threshold": 100}, {"threshold": 80}]});
    assert_eq!(named("azurerm_consumption_budget_resource_group.this", &budget, attributes, bodies), ["notification"]);
}

#[test]
fn only_the_first_criterion_of_an_alert_on_one_resource_counts() {
    let alert = in_shop("Microsoft.Insights/metricAlerts/busy");
    let criteria = [90, 95].map(|it| json!({"criterionType": "StaticThresholdCriterion", "threshold": it}));
    let bodies = ["SingleResource", "MultipleResource"].map(|kind| {
        json!({"criteria": {"odata.type": format!("Microsoft.Azure.Monitor.{kind}MultipleMetricCriteria"), "allOf": criteria}})
    });
    assert_eq!(
        named("azurerm_monitor_metric_alert.this", &alert, json!({"criteria": [{"threshold": 90}]}), bodies),
        ["criteria"]
    );
}

#[test]
fn a_backup_that_was_stopped_is_a_change_and_one_that_has_begun_is_none() {
    let vault = in_shop("Microsoft.RecoveryServices/vaults/rsv");
    let item = format!("{vault}/backupFabrics/Azure/protectionContainers/vm/protectedItems/vm");
    let policy = format!("{vault}/backupPolicies/daily");
    let bodies = [
        json!({"protectedItemType": "Microsoft.Compute/virtualMachines", "protectionState": "Protected", "policyId": policy}),
        json!({"protectionState": "ProtectionStopped"}),
    ];
    let attributes = json!({"protection_state": "IRPending", "backup_policy_id": policy});
    assert_eq!(
        named("azurerm_backup_protected_vm.this", &item, attributes, bodies),
        ["backup_policy_id", "protection_state"]
    );
}

#[test]
fn a_gateways_tier_is_a_change_and_its_autoscaled_capacity_is_none() {
    let service = in_shop("Microsoft.ApiManagement/service/apim");
    let scene = Scene::after(|estate| {
        let part = Part::new(&service, json!({"sku_name": "Standard_1"}), json!({})).regional();
        estate.apply(SPOKE, "azurerm_api_management.this", part);
        estate.cloud.body(&service)["sku"] = json!({"name": "Standard", "capacity": 3});
    });
    scene.scan(&[]).is_clean();
    scene.edit(|estate| estate.cloud.body(&service)["sku"]["name"] = json!("Premium"));
    assert_eq!(scene.scan(&[]).only("changed", &service)["changes"][0]["azure"], "Premium_3");
}

#[test]
fn a_policy_that_is_edited_or_gone_is_a_change_and_is_not_shown() {
    let api = in_shop("Microsoft.ApiManagement/service/apim/apis/orders");
    let policy = format!("{api}/policies/policy");
    let xml = |value: &str| format!("<policies>\r\n\t<check value=\"@(a == &quot;{value}&quot;)\" />\r\n</policies>");
    let scene = Scene::after(|estate| {
        estate.apply(SPOKE, "azurerm_api_management_api.this", Part::new(&api, json!({}), json!({})));
        let attributes = json!({"id": api, "xml_content": r#"<policies><check value="@(a == "plum")"/></policies>"#});
        estate.record(SPOKE, "azurerm_api_management_api_policy.this", attributes);
        estate.cloud.put(&policy, json!({"properties": {"value": xml("plum")}}));
    });
    scene.scan(&[]).is_clean();
    scene.edit(|estate| estate.set(&policy, "value", xml("plumber")));
    let edited = scene.scan(&[]).only("changed", &api);
    scene.edit(|estate| estate.cloud.delete(&policy));
    for finding in [edited, scene.scan(&[]).only("changed", &api)] {
        assert_eq!(changed_attributes(&finding), ["xml_content"]);
        assert!(!finding.to_string().contains("plum"));
    }
}

#[test]
fn a_hubs_route_is_its_own_resources_finding() {
    let hub = in_shop("Microsoft.Devices/iotHubs/hub");
    let routing = |is_on| json!({"routes": [{"name": "all", "isEnabled": is_on}]});
    let scene = Scene::after(|estate| {
        let route = json!({"id": format!("{hub}/routes/all"), "name": "all", "enabled": true});
        let part = Part::new(&hub, json!({"route": [route]}), json!({"routing": routing(true)})).regional();
        estate.apply(SPOKE, "azurerm_iothub.this", part);
        estate.record(SPOKE, "azurerm_iothub_route.all", route);
    });
    scene.scan(&[]).is_clean();
    for (routing, kind) in [(routing(false), "changed"), (json!({"routes": []}), "missing")] {
        scene.edit(|estate| estate.set(&hub, "routing", routing));
        assert_eq!(scene.scan(&[]).only(kind, &hub)["address"], "azurerm_iothub_route.all");
    }
}
