//! Types beyond the network: extension resources, facets, sub-resources, and IDs that are not ARM's.

use serde_json::{Value, json};

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::estate::parts::Part;
use crate::simulator::server::Reply;

fn audit() -> String {
    format!("{}/providers/Microsoft.Insights/diagnosticSettings/audit", vault())
}

fn add_vault(estate: &mut Estate) {
    let policy = |object: &str| json!({"objectId": object, "permissions": {"secrets": ["Get"]}});
    estate.apply(
        SPOKE,
        "azurerm_key_vault.this",
        Part::new(&vault(), json!({}), json!({"accessPolicies": [policy("a"), policy("b")]})).regional(),
    );
    for object in ["a", "b"] {
        let attributes = json!({"id": format!("{}/objectId/{object}", vault()), "object_id": object, "application_id": "", "secret_permissions": ["Get"]});
        estate.record(SPOKE, &format!("azurerm_key_vault_access_policy.{object}"), attributes);
    }
    estate.cloud.put(&audit(), json!({}));
    estate.record(SPOKE, "azurerm_monitor_diagnostic_setting.audit", json!({"id": format!("{}|audit", vault())}));
    estate.record(
        SPOKE,
        "azurerm_key_vault_secret.password",
        json!({"id": "https://kv.vault.example/secrets/password/1"}),
    );
}

fn scan_with_vault(damage: impl FnOnce(&mut Estate)) -> Run {
    scan_after(|estate| {
        add_vault(estate);
        damage(estate);
    })
}

#[test]
fn only_the_data_plane_is_unchecked_and_the_report_says_why() {
    let unchecked = scan_with_vault(|_| {}).is_clean().report()["coverage"]["unchecked_types"].clone();
    assert_eq!(unchecked.as_array().unwrap().len(), 1);
    assert_eq!(unchecked[0]["terraform_type"], "azurerm_key_vault_secret");
    assert!(text(&unchecked[0]["reason"]).contains("data plane"));
}

#[test]
fn each_member_of_a_hosts_list_is_its_own_finding() {
    let run = scan_with_vault(|estate| estate.set(&vault(), "accessPolicies", json!([])));
    let mut addresses: Vec<Value> =
        run.findings().iter().map(|finding| json!([finding["kind"], finding["address"]])).collect();
    addresses.sort_by_key(Value::to_string);
    assert_eq!(
        addresses,
        [
            json!(["missing", "azurerm_key_vault_access_policy.a"]),
            json!(["missing", "azurerm_key_vault_access_policy.b"])
        ]
    );
    let run = scan_with_vault(|estate| {
        estate.cloud.properties(&vault())["accessPolicies"][1]["permissions"]["secrets"] = json!(["Get", "Purge"])
    });
    assert_eq!(run.only("changed", &vault())["address"], "azurerm_key_vault_access_policy.b");
}

#[test]
fn a_network_interfaces_association_is_imported_by_both_ids() {
    let nic = in_shop("Microsoft.Network/networkInterfaces/nic");
    let group = in_shop("Microsoft.Network/networkSecurityGroups/nsg-nic");
    let run = scan_after(|estate| {
        estate.apply(SPOKE, "azurerm_network_security_group.nic", Part::new(&group, json!({}), json!({})).regional());
        let properties = json!({"networkSecurityGroup": {"id": group}});
        estate.apply(SPOKE, "azurerm_network_interface.this", Part::new(&nic, json!({}), properties).regional());
    });
    let imports: Vec<Value> = run.findings().iter().map(|one| one["remedy"]["import"]["id"].clone()).collect();
    assert_eq!(imports, [json!(format!("{nic}|{group}"))]);
}

#[test]
fn a_deleted_host_takes_its_facets_and_extensions_along() {
    scan_with_vault(|estate| estate.cloud.delete(&vault())).only("missing", &vault());
    scan_with_vault(|estate| estate.cloud.delete(&audit())).only("missing", &audit());
}

#[test]
fn a_diagnostic_setting_is_imported_by_its_scope_and_name() {
    let stranger = audit().replace("/audit", "/by-hand").to_lowercase();
    let run = scan_with_vault(|estate| estate.cloud.put(&stranger, json!({})));
    assert_eq!(run.only("unmanaged", &stranger)["remedy"]["import"]["id"], format!("{}|by-hand", vault()));
}

#[test]
fn an_inherited_role_assignment_is_no_stranger() {
    let on = |scope: &str, name: &str| format!("{scope}/providers/Microsoft.Authorization/roleAssignments/{name}");
    let run = scan_after(|estate| {
        estate.apply(
            SPOKE,
            "azurerm_role_assignment.reader",
            Part::new(&on(&shop().group(), "ours"), json!({}), json!({})),
        );
        estate.cloud.put(&on(&format!("/subscriptions/{}", shop().subscription), "above"), json!({}));
        estate.cloud.put(&on(&shop().group(), "by-hand"), json!({}));
    });
    run.only("unmanaged", &on(&shop().group(), "by-hand"));
}

#[test]
fn an_apps_site_config_is_read_from_its_sub_resource() {
    let app = in_shop("Microsoft.Web/sites/app");
    let config = format!("{app}/config/web");
    let scene = Scene::after(|estate| {
        let attributes = json!({"site_config": [{"minimum_tls_version": "1.2"}]});
        estate.apply(SPOKE, "azurerm_linux_web_app.this", Part::new(&app, attributes, json!({})).regional());
        estate.cloud.put(&config, json!({"properties": {"minTlsVersion": "1.2"}}));
    });
    scene.scan(&[]).is_clean();
    scene.edit(|estate| estate.set(&config, "minTlsVersion", "1.0"));
    assert_eq!(changed_attributes(&scene.scan(&[]).only("changed", &app)), ["site_config.minimum_tls_version"]);
    scene.deny("/config/web");
    scene.scan(&[]).has_only_gaps();
}

#[test]
fn a_linux_apps_runtime_is_compared() {
    let app = in_shop("Microsoft.Web/sites/app");
    let config = format!("{app}/config/web");
    let scene = Scene::after(|estate| {
        let attributes =
            json!({"site_config": [{"application_stack": [{"python_version": "3.12", "node_version": ""}]}]});
        estate.apply(SPOKE, "azurerm_linux_web_app.this", Part::new(&app, attributes, json!({})).regional());
        estate.cloud.put(&config, json!({"properties": {"linuxFxVersion": "Python|3.12"}}));
    });
    scene.scan(&[]).is_clean();
    for runtime in ["PYTHON|3.9", "NODE|3.12"] {
        scene.edit(|estate| estate.set(&config, "linuxFxVersion", runtime));
        let finding = scene.scan(&[]).only("changed", &app);
        assert_eq!(changed_attributes(&finding), ["site_config.application_stack.python_version"]);
    }
}

#[test]
fn what_the_provider_hides_or_asks_for_separately_is_no_change() {
    let run = scan_after(|estate| {
        let any = json!([{"name": "Allow all", "ipAddress": "Any", "action": "Allow"}]);
        let root = json!([{"virtualPath": "/", "physicalPath": "site\\wwwroot"}]);
        let config = json!({"properties": {"ipSecurityRestrictions": any, "virtualApplications": root}});
        for kind in ["windows_web_app", "function_app_flex_consumption", "logic_app_standard"] {
            let app = in_shop(&format!("Microsoft.Web/sites/{kind}"));
            let attributes = json!({"site_config": [{"ip_restriction": [], "virtual_application": []}]});
            estate.apply(SPOKE, &format!("azurerm_{kind}.this"), Part::new(&app, attributes, json!({})).regional());
            estate.cloud.put(&format!("{app}/config/web"), config.clone());
        }
        let slot = in_shop("Microsoft.Web/sites/windows_web_app/slots/staging");
        let plan = json!({"serverFarmId": in_shop("Microsoft.Web/serverFarms/plan")});
        let slot = Part::new(&slot, json!({"service_plan_id": ""}), plan).regional();
        estate.apply(SPOKE, "azurerm_windows_web_app_slot.this", slot);
        let machine = in_shop("Microsoft.Compute/virtualMachines/vm");
        let machine = Part::new(&machine, json!({"user_data": "aGk="}), json!({})).regional();
        estate.apply(SPOKE, "azurerm_linux_virtual_machine.this", machine);
    });
    run.is_clean();
}

#[test]
fn a_list_of_children_gives_way_to_those_that_have_resources_of_their_own() {
    let set = in_shop("Microsoft.Compute/virtualMachineScaleSets/set");
    let scene = Scene::after(|estate| {
        let extensions = json!([{"name": "first"}, {"name": "second"}]);
        let properties = json!({"virtualMachineProfile": {"extensionProfile": {"extensions": extensions}}});
        let part = Part::new(&set, json!({"extension": [{"name": "first"}]}), properties).regional();
        estate.apply(SPOKE, "azurerm_linux_virtual_machine_scale_set.this", part);
    });
    assert_eq!(changed_attributes(&scene.scan(&[]).only("changed", &set)), ["extension[\"second\"]"]);
    let second = Part::new(&format!("{set}/extensions/second"), json!({}), json!({}));
    scene.edit(|estate| _ = estate.apply(SPOKE, "azurerm_virtual_machine_scale_set_extension.second", second));
    scene.scan(&[]).is_clean();
}

#[test]
fn throughput_is_read_only_where_the_state_has_some() {
    let account = in_shop("Microsoft.DocumentDB/databaseAccounts/cosmos");
    let database = format!("{account}/sqlDatabases/orders");
    let with = |throughput: u32| {
        Scene::after(|estate| {
            estate.apply(SPOKE, "azurerm_cosmosdb_account.this", Part::new(&account, json!({}), json!({})).regional());
            let part = Part::new(&database, json!({"throughput": throughput}), json!({}));
            estate.apply(SPOKE, "azurerm_cosmosdb_sql_database.this", part);
            let settings = json!({"properties": {"resource": {"throughput": 1000}}});
            estate.cloud.put(&format!("{database}/throughputSettings/default"), settings);
        })
    };
    assert_eq!(changed_attributes(&with(400).scan(&[]).only("changed", &database)), ["throughput"]);
    // A serverless account refuses the request.
    let serverless = with(0);
    serverless.deny("/throughputsettings/default");
    serverless.scan(&[]).is_clean();
}

#[test]
fn an_import_follows_the_spelling_of_a_sibling() {
    let stranger = in_shop("microsoft.web/SERVERFARMS/by-hand");
    let scene = Scene::after(|estate| drop(estate.create(Part::new(&stranger, json!({}), json!({})).regional())));
    let import = || scene.scan(&[]).only("unmanaged", &stranger)["remedy"]["import"]["id"].clone();
    assert_eq!(import(), in_shop("Microsoft.Web/serverFarms/by-hand"));
    let old = Part::new(&in_shop("Microsoft.Web/serverfarms/old"), json!({}), json!({})).regional();
    scene.edit(|estate| _ = estate.apply(SPOKE, "azurerm_service_plan.old", old));
    assert_eq!(import(), in_shop("Microsoft.Web/serverfarms/by-hand"));
}

#[test]
fn a_refused_api_version_is_replaced_by_one_from_the_providers_listing() {
    let scene = Scene::after(|estate| estate.set(&shop().route_table(), "disableBgpRoutePropagation", true));
    let refused = std::sync::OnceLock::new();
    scene.world().faults.push(Box::new(move |request, _| {
        let version = request.query.get("api-version").filter(|_| request.path.contains("/routetables"))?;
        (refused.get_or_init(|| version.clone()) == version)
            .then(|| Reply::error(400, "NoRegisteredProviderFound", "Not here."))
    }));
    let run = scene.scan(&[]);
    run.only("changed", &shop().route_table());
    assert_eq!(run.report()["gaps"], json!([]));
}

#[test]
fn the_docs_give_the_totals_that_types_prints() {
    let run = Scene::healthy().run(&["types"]);
    let totals = run.exits(0).stdout.lines().last().unwrap();
    assert!(include_str!("../../docs/types.md").contains(totals), "docs/types.md should say: {totals}");
}

#[test]
fn a_whole_type_name_lists_what_is_compared_and_why_the_rest_is_not() {
    let scene = Scene::healthy();
    let run = scene.run(&["types", "azurerm_service_plan"]);
    let lines: Vec<Vec<&str>> = run.exits(0).stdout.lines().map(|line| line.split_whitespace().collect()).collect();
    assert!(lines.contains(&vec!["sku_name", "sku.name"]), "{lines:?}");
    assert!(lines.contains(&vec!["worker_count", "moves:", "it", "moves", "by", "itself"]), "{lines:?}");

    let run = scene.run(&["types", "azurerm_route", "--format", "json"]);
    let listed: serde_json::Value = serde_json::from_str(&run.exits(0).stdout).unwrap();
    let hop = json!({"attribute": "next_hop_type", "path": "properties.nextHopType", "free_text": false});
    assert!(listed["types"][0]["compared"].as_array().unwrap().contains(&hop), "{listed}");
    // The name is still a filter, and the others that it matches have no detail.
    assert!(listed["types"][1]["attributes"].is_array() && listed["types"][1].get("compared").is_none(), "{listed}");
}

#[test]
fn blob_properties_cost_a_request_only_while_one_of_them_is_on() {
    let account = in_shop("Microsoft.Storage/storageAccounts/logs");
    let service = format!("{account}/blobServices/default");
    let scene = |versioning: bool| {
        Scene::after(|estate| {
            let attributes = json!({"blob_properties": [{"versioning_enabled": versioning, "cors_rule": []}]});
            estate.apply(SPOKE, "azurerm_storage_account.logs", Part::new(&account, attributes, json!({})).regional());
            estate.cloud.put(&service, json!({"properties": {"isVersioningEnabled": false}}));
        })
    };
    let off = scene(false);
    off.scan(&[]).is_clean();
    assert!(!off.world().requests.iter().any(|request| request.path.ends_with("blobservices/default")));
    let finding = scene(true).scan(&[]).only("changed", &account);
    assert_eq!(changed_attributes(&finding), ["blob_properties.versioning_enabled"]);
}
