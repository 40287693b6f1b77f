//! Associations that exist only in their host's body, undone by hand.

use serde_json::{Value, json};

use crate::harness::*;
use crate::journal::Journal;
use crate::quirks::manage;
use crate::simulator::Estate;

const POOLS: &str = "azurerm_network_interface_backend_address_pool_association";

fn interface() -> String {
    in_shop("Microsoft.Network/networkInterfaces/nic")
}

fn balancer() -> String {
    in_shop("Microsoft.Network/loadBalancers/lb")
}

fn pool(name: &str) -> String {
    format!("{}/backendAddressPools/{name}", balancer())
}

/// Azure's side: the pools of the interface's two configurations.
fn join(estate: &mut Estate, first: &[&str], second: &[&str]) {
    let configuration = |name, pools: &[&str]| {
        let pools: Vec<Value> = pools.iter().map(|name| json!({"id": pool(name).to_uppercase()})).collect();
        json!({"name": name, "properties": {"loadBalancerBackendAddressPools": pools}})
    };
    estate.set(
        &interface(),
        "ipConfigurations",
        json!([configuration("first", first), configuration("second", second)]),
    );
}

fn add_interface(estate: &mut Estate) {
    manage(estate, "azurerm_network_interface.nic", &interface(), json!({}), json!({}));
    manage(estate, "azurerm_lb.lb", &balancer(), json!({}), json!({}));
    for name in ["web", "api"] {
        manage(estate, &format!("azurerm_lb_backend_address_pool.{name}"), &pool(name), json!({}), json!({}));
        let id = format!("{}/ipConfigurations/first|{}", interface(), pool(name));
        let attributes = json!({"id": id, "ip_configuration_name": "first", "backend_address_pool_id": pool(name)});
        estate.record(SPOKE, &format!("{POOLS}.{name}"), attributes);
    }
    join(estate, &["web", "api"], &[]);
}

#[test]
fn each_lost_link_is_one_finding_until_it_is_back() {
    let journal = Journal::after(add_interface);
    journal.scan().is_clean();
    let moved = journal.edit(|estate| join(estate, &["web"], &["api"])).scan().only("missing", &interface());
    assert_eq!(moved["address"], format!("{POOLS}.api"));
    journal.edit(|estate| join(estate, &[], &[])).scan().finds(&[("missing", &interface()), ("missing", &interface())]);
    journal.edit(|estate| join(estate, &["api", "web"], &[])).scan().is_clean();
    assert_eq!(journal.heard(), ["opened missing", "opened missing", "resolved missing", "resolved missing"]);
}

#[test]
fn links_that_went_with_their_target_are_part_of_its_loss() {
    let run = scan_after(|estate| {
        add_interface(estate);
        join(estate, &[], &[]);
        estate.cloud.delete(&balancer());
    });
    run.only("missing", &balancer());
}

#[test]
fn a_link_that_a_list_leaves_out_is_not_lost() {
    let scene = Scene::after(add_interface);
    scene.world().behaviour.thin = vec!["ipConfigurations".into()];
    scene.scan(&[]).is_clean();
}

#[test]
fn a_link_may_be_a_bare_id_any_value_one_value_or_in_the_parent() {
    let workspace = in_shop("Microsoft.DesktopVirtualization/workspaces/w");
    let group = in_shop("Microsoft.DesktopVirtualization/applicationGroups/g");
    let binding = in_shop("Microsoft.Web/sites/app/hostNameBindings/shop.example");
    let stack = in_shop("PaloAltoNetworks.Cloudngfw/localRulestacks/s");
    let (certificate, account) = (format!("{stack}/certificates/root"), shop().storage_account());
    let cases = [
        (
            "azurerm_virtual_desktop_workspace_application_group_association",
            json!({"id": format!("{workspace}|{group}"), "application_group_id": group}),
            (&workspace, &workspace, "applicationGroupReferences", json!([group]), json!([])),
        ),
        (
            "azurerm_app_service_certificate_binding",
            json!({"id": format!("{binding}|/c"), "certificate_id": in_shop("Microsoft.Web/certificates/c")}),
            (&binding, &binding, "thumbprint", json!("AB12"), Value::Null),
        ),
        (
            "azurerm_storage_account_customer_managed_key",
            json!({"id": account, "key_name": "disk"}),
            (
                &account,
                &account,
                "encryption",
                json!({"keySource": "Microsoft.Keyvault", "keyvaultproperties": {"keyname": "disk"}}),
                json!({"keySource": "Microsoft.Storage"}),
            ),
        ),
        (
            "azurerm_palo_alto_local_rulestack_outbound_trust_certificate_association",
            json!({"id": certificate, "certificate_id": certificate}),
            (&certificate, &stack, "securityServices", json!({"outboundTrustCertificate": "root"}), json!({})),
        ),
    ];
    let scene = Scene::after(|estate| {
        manage(estate, "azurerm_virtual_desktop_workspace.w", &workspace, json!({}), json!({}));
        manage(estate, "azurerm_linux_web_app.app", &in_shop("Microsoft.Web/sites/app"), json!({}), json!({}));
        manage(estate, "azurerm_app_service_custom_hostname_binding.b", &binding, json!({}), json!({}));
        manage(estate, "azurerm_palo_alto_local_rulestack.s", &stack, json!({}), json!({}));
        manage(estate, "azurerm_palo_alto_local_rulestack_certificate.c", &certificate, json!({}), json!({}));
        for (name, attributes, (_, holder, property, linked, _)) in &cases {
            estate.record(SPOKE, &format!("{name}.this"), attributes.clone());
            estate.set(holder, property, linked.clone());
        }
    });
    scene.scan(&[]).is_clean();
    for (name, _, (host, holder, property, linked, undone)) in &cases {
        scene.edit(|estate| estate.set(holder, property, undone.clone()));
        assert_eq!(scene.scan(&[]).only("missing", host)["terraform_type"], *name);
        scene.edit(|estate| estate.set(holder, property, linked.clone()));
    }
}
