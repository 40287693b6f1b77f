//! Members of a parent's own lists, added by hand.

use serde_json::{Value, json};

use crate::harness::*;
use crate::journal::Journal;
use crate::quirks::manage;
use crate::simulator::Estate;
use crate::simulator::server::Reply;

const KIM: &str = "44444444-4444-4444-8444-444444444444";
const SAM: &str = "55555555-5555-4555-8555-555555555555";

fn import(finding: &Value) -> (&str, &str) {
    (text(&finding["terraform_type"]), text(&finding["remedy"]["import"]["id"]))
}

fn allow(estate: &mut Estate, principals: &[&str]) {
    let policies: Vec<_> = principals.iter().map(|id| json!({"objectId": id})).collect();
    estate.set(&vault(), "accessPolicies", policies);
}

/// What a refresh does to the vault's own list.
fn refresh(estate: &mut Estate, principals: &[&str]) {
    let blocks: Value = principals.iter().map(|id| json!({"object_id": id})).collect();
    estate.attributes(SPOKE, "azurerm_key_vault.kv")["access_policy"] = blocks;
}

fn add_vault(estate: &mut Estate) {
    manage(estate, "azurerm_key_vault.kv", &vault(), json!({}), json!({}));
    allow(estate, &[KIM]);
    refresh(estate, &[KIM]);
}

fn own_policy(estate: &mut Estate, name: &str, principal: &str) {
    let attributes = json!({"id": format!("{}/objectId/{principal}", vault()), "object_id": principal});
    estate.record(SPOKE, &format!("azurerm_key_vault_access_policy.{name}"), attributes);
}

#[test]
fn a_policy_is_an_orphan_through_a_refresh_until_it_is_removed() {
    let journal = Journal::after(add_vault);
    journal.scan().is_clean();
    let found = journal.edit(|estate| allow(estate, &[KIM, SAM])).scan().only("orphaned", &vault());
    assert_eq!(import(&found), ("azurerm_key_vault_access_policy", &*format!("{}/objectId/{SAM}", vault())));
    assert!(steps(&found).contains("add a block"), "{found}");
    let again = journal.edit(|estate| refresh(estate, &[KIM, SAM])).scan().only("orphaned", &vault());
    assert_eq!(again["id"], found["id"]);
    let remove = |estate: &mut Estate| {
        allow(estate, &[KIM]);
        refresh(estate, &[KIM]);
    };
    journal.edit(remove).scan().is_clean();
    assert_eq!(journal.heard(), ["opened orphaned", "resolved orphaned"]);
}

#[test]
fn beside_standalone_policies_the_vaults_list_proves_nothing_and_an_import_resolves() {
    let journal = Journal::after(|estate| {
        add_vault(estate);
        own_policy(estate, "kim", KIM);
        allow(estate, &[KIM, SAM]);
        refresh(estate, &[KIM, SAM]);
    });
    journal.scan().only("orphaned", &vault());
    journal.edit(|estate| own_policy(estate, "sam", SAM)).scan().is_clean();
    assert_eq!(journal.heard(), ["opened orphaned", "resolved orphaned"]);
}

#[test]
fn members_are_withheld_while_a_state_is_unread() {
    let scene = Scene::after(|estate| {
        add_vault(estate);
        allow(estate, &[KIM, SAM]);
    });
    scene.write(HUB, "{");
    scene.scan(&[]).has_only_gaps();
}

#[test]
fn backups_policy_is_mere_info_only_where_there_is_a_backup_vault() {
    let scene = Scene::after(|estate| {
        add_vault(estate);
        let rights = json!({"secrets": ["Get", "List", "Backup"], "keys": ["Get", "List", "Backup"]});
        estate.set(&vault(), "accessPolicies", json!([{"objectId": KIM}, {"objectId": SAM, "permissions": rights}]));
    });
    scene.scan(&[]).only("orphaned", &vault());
    let backups = in_shop("Microsoft.RecoveryServices/vaults/rsv");
    scene.edit(|estate| manage(estate, "azurerm_recovery_services_vault.it", &backups, json!({}), json!({})));
    assert_eq!(scene.scan(&[]).exits(0).only("orphaned", &vault())["severity"], "info");
}

#[test]
fn a_first_pool_is_found_and_the_default_and_its_twin_are_not() {
    let cluster = in_shop("Microsoft.ContainerService/managedClusters/aks");
    let pool = |name: &str| format!("{cluster}/agentPools/{name}");
    let scene = Scene::after(|estate| {
        let state = json!({"default_node_pool": [{"name": "system", "temporary_name_for_rotation": "rotation"}]});
        let body = json!({"properties": {"agentPoolProfiles": [{"name": "system"}]}});
        manage(estate, "azurerm_kubernetes_cluster.aks", &cluster, body, state);
        for name in ["system", "rotation", "gpu"] {
            estate.cloud.put(&pool(name), json!({}));
        }
    });
    let found = scene.scan(&[]).only("orphaned", &pool("gpu"));
    assert_eq!(import(&found), ("azurerm_kubernetes_cluster_node_pool", &*pool("gpu")));
}

#[test]
fn a_hand_made_address_on_a_gateway_is_one_finding() {
    let (gateway, address) =
        (in_shop("Microsoft.Network/natGateways/nat"), in_shop("Microsoft.Network/publicIPAddresses/ip"));
    let run = scan_after(|estate| {
        let body = json!({"properties": {"publicIpAddresses": [{"id": address}]}});
        manage(estate, "azurerm_nat_gateway.nat", &gateway, body, json!({}));
        estate.cloud.put(&address, json!({"location": "westeurope"}));
    });
    let found = run.only("orphaned", &gateway);
    assert_eq!(import(&found), ("azurerm_nat_gateway_public_ip_association", &*format!("{gateway}|{address}")));
}

#[test]
fn an_attached_disk_is_an_orphan_unless_it_is_the_images_or_the_machines_own() {
    let machine = in_shop("Microsoft.Compute/virtualMachines/vm");
    let disk = |name: &str, option: &str| {
        let id = in_shop(&format!("Microsoft.Compute/disks/{name}"));
        json!({"name": name, "createOption": option, "managedDisk": {"id": id}})
    };
    let scan = |address: &str, state: Value, disks: Value| {
        let body = json!({"properties": {"storageProfile": {"dataDisks": disks}}});
        scan_after(|estate| manage(estate, address, &machine, body, state))
    };
    let disks = json!([disk("baked", "FromImage"), disk("logs", "Attach")]);
    let found = scan("azurerm_linux_virtual_machine.vm", json!({}), disks).only("orphaned", &machine);
    assert_eq!(import(&found), ("azurerm_virtual_machine_data_disk_attachment", &*format!("{machine}/dataDisks/logs")));
    let legacy = json!({"storage_data_disk": [{"name": "logs"}]});
    scan("azurerm_virtual_machine.vm", legacy.clone(), json!([disk("logs", "Attach")])).is_clean();
    let disks = json!([disk("logs", "Attach"), disk("more", "Attach")]);
    scan("azurerm_virtual_machine.vm", legacy, disks).only("changed", &machine);
}

#[test]
fn each_pool_that_an_interface_joined_is_a_finding_unless_its_old_attribute_has_it() {
    let interface = in_shop("Microsoft.Network/networkInterfaces/nic");
    let pool = |name: &str| in_shop(&format!("Microsoft.Network/loadBalancers/lb/backendAddressPools/{name}"));
    let scan = |configuration: Value| {
        let pools = json!({"loadBalancerBackendAddressPools": [{"id": pool("api")}, {"id": pool("web")}]});
        let body = json!({"properties": {"ipConfigurations": [{"name": "first", "properties": pools}]}});
        let state = json!({"ip_configuration": [configuration]});
        scan_after(|estate| manage(estate, "azurerm_network_interface.nic", &interface, body, state))
    };
    scan(json!({"name": "first"})).finds(&[("orphaned", &interface), ("orphaned", &interface)]);
    let old = json!({"name": "first", "load_balancer_backend_address_pools_ids": [pool("api")]});
    let found = scan(old).only("orphaned", &interface);
    assert_eq!(import(&found).1, format!("{interface}/ipConfigurations/first|{}", pool("web")));
}

pub fn plan_to_create(scene: &Scene, creates: &[(&str, Value)]) -> Run {
    let change = |address: &str, action: &str, before: &Value, after: &Value| {
        json!({
            "address": address, "mode": "managed", "type": address.split('.').next(), "name": "any",
            "change": {"actions": [action], "before": before, "after": after, "after_unknown": {}},
        })
    };
    let group = scene.edit(|estate| estate.attributes(SPOKE, "azurerm_resource_group.this").clone());
    let mut changes = vec![change("azurerm_resource_group.this", "no-op", &group, &group)];
    changes.extend(creates.iter().map(|(address, after)| change(address, "create", &Value::Null, after)));
    let plan = json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes});
    scene.write("plan.json", plan.to_string());
    scene.scan(&["--plan", "plan.json"])
}

fn addresses(run: &Run) -> Vec<String> {
    let mut found: Vec<_> =
        run.findings().iter().map(|it| text(&it["remedy"]["import"]["address"]).to_owned()).collect();
    found.sort();
    found
}

#[test]
fn a_first_child_that_a_plan_would_create_is_found_by_one_list() {
    let server = in_shop("Microsoft.Sql/servers/sql");
    let rule = format!("{server}/firewallRules/r7");
    let scene = Scene::after(|estate| {
        manage(
            estate,
            "azurerm_mssql_server.sql",
            &server,
            json!({"properties": {"publicNetworkAccess": "Disabled"}}),
            json!({}),
        );
        estate.cloud.put(&rule, json!({}));
    });
    scene.scan(&[]).is_clean();
    let names: Vec<_> = (0..20).map(|n| (format!("azurerm_mssql_firewall_rule.r{n}"), format!("r{n}"))).collect();
    let creates: Vec<_> = names.iter().map(|(at, name)| (&**at, json!({"name": name, "server_id": server}))).collect();
    let run = plan_to_create(&scene, &creates);
    assert_eq!(addresses(run.finds(&[("orphaned", &rule)])), ["azurerm_mssql_firewall_rule.r7"]);
    let world = scene.world();
    let reads = world.requests.iter().filter(|it| it.path.contains("/firewallrules") && !it.path.contains("insights"));
    assert_eq!(reads.count(), 2, "a list, and a GET to confirm");
}

#[test]
fn a_new_group_and_what_is_planned_in_it_are_found_in_the_states_own_subscription() {
    let group = format!("/subscriptions/{}/resourceGroups/rg-new", shop().subscription);
    let zone = format!("{group}/providers/Microsoft.Network/dnsZones/example.com");
    let scene = Scene::after(|estate| {
        let groups = [format!("/subscriptions/{}/resourceGroups/rg-other", shop().subscription), group.clone()];
        groups.iter().chain([&zone]).for_each(|id| estate.cloud.put(id, json!({"location": "global"})));
    });
    let creates = [
        ("azurerm_resource_group.new", json!({"name": "rg-new"})),
        ("azurerm_resource_group.absent", json!({"name": "rg-absent"})),
        ("azurerm_dns_zone.it", json!({"name": "example.com", "resource_group_name": "rg-new"})),
        ("azurerm_dns_zone.absent", json!({"name": "example.com", "resource_group_name": "rg-absent"})),
    ];
    let run = plan_to_create(&scene, &creates);
    run.finds(&[("orphaned", &group), ("orphaned", &zone)]);
    assert_eq!(addresses(&run), ["azurerm_dns_zone.it", "azurerm_resource_group.new"]);
    assert_eq!(run.report()["gaps"], json!([]));
}

#[test]
fn a_planned_member_gets_its_own_address_and_no_other_does() {
    let scene = Scene::after(|estate| {
        add_vault(estate);
        refresh(estate, &[]);
        allow(estate, &[KIM, SAM]);
    });
    let create = ("azurerm_key_vault_access_policy.sam", json!({"key_vault_id": vault(), "object_id": SAM}));
    let findings =
        plan_to_create(&scene, &[create]).finds(&[("orphaned", &vault()), ("orphaned", &vault())]).findings();
    for finding in findings {
        let is_planned = finding["remedy"]["import"]["address"] == "azurerm_key_vault_access_policy.sam";
        assert_eq!(is_planned, import(&finding).1.ends_with(SAM), "{finding}");
    }
}

#[test]
fn a_policy_that_can_write_exposes_and_says_whose_it_is() {
    let grant = |permission: &'static str| {
        let run = scan_after(|estate| {
            add_vault(estate);
            let policies = json!([{"objectId": KIM}, {"objectId": SAM, "permissions": {"secrets": [permission]}}]);
            estate.set(&vault(), "accessPolicies", policies);
        });
        let found = run.only("orphaned", &vault());
        assert_eq!(found["facts"]["principal"], SAM);
        found["severity"].clone()
    };
    assert_eq!([grant("Get"), grant("all")], ["warning", "critical"]);
}

#[test]
fn a_first_firewall_rule_is_found_if_it_is_wide_and_its_server_is_public() {
    let server = in_shop("Microsoft.Sql/servers/sql");
    let rule = format!("{server}/firewallRules/by-hand");
    let scan = |access: &str, last: &str| {
        scan_after(|estate| {
            manage(
                estate,
                "azurerm_mssql_server.sql",
                &server,
                json!({"properties": {"publicNetworkAccess": access}}),
                json!({}),
            );
            estate.cloud.put(&rule, json!({"properties": {"startIpAddress": "1.0.0.1", "endIpAddress": last}}));
        })
    };
    let finding = scan("Enabled", "255.255.255.255").exits(2).only("orphaned", &rule);
    assert!(text(&finding["remedy"]["steps"][0]).contains("az resource delete"), "{finding}");
    scan("Enabled", "1.0.0.1").is_clean();
    scan("Disabled", "255.255.255.255").is_clean();

    let scene = Scene::after(|estate| manage(estate, "azurerm_mssql_server.sql", &server, json!({}), json!({})));
    scene.answer("/firewallrules", || Reply::error(409, "OperationInProgress", "Busy."));
    scene.scan(&[]).has_only_gaps();
}
