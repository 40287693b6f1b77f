//! What the real Terraform applies is no drift, and neither is what that does to a parent or a host.

use std::fs;

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::harness::*;
use crate::root::Root;
use crate::simulator::entra::TENANT;
use crate::simulator::estate::parts::{self, LOCATION, Part, network_id};

const CALLERS: [&str; 2] = ["kim@shop.example", "0b1f6c3e-5d1a-4f7e-9a55-2c8d3e4f5a6b"];

const PARENTS: &str = r#"resource "azurerm_virtual_network" "parent" {
  name          = "parent"
  address_space = ["10.8.0.0/16"]
  PLACE
}
resource "azurerm_virtual_network" "host" {
  name          = "host"
  address_space = ["10.9.0.0/16"]
  PLACE
}
resource "azurerm_subnet" "host" {
  name                 = "host"
  resource_group_name  = "rg-app"
  virtual_network_name = azurerm_virtual_network.host.name
  address_prefixes     = ["10.9.0.0/24"]
}
resource "azurerm_route_table" "parent" {
  name = "parent"
  PLACE
}
resource "azurerm_network_security_group" "parent" {
  name = "parent"
  PLACE
}
resource "azurerm_key_vault" "parent" {
  name                          = "parent"
  sku_name                      = "standard"
  tenant_id                     = "TENANT"
  public_network_access_enabled = false
  PLACE
}
"#;

/// Each is the only one of its kind in its parent or host.
const PARTS: [&str; 6] = [
    r#"resource "azurerm_subnet" "part" {
      name                 = "part"
      resource_group_name  = "rg-app"
      virtual_network_name = azurerm_virtual_network.parent.name
      address_prefixes     = ["10.8.NUMBER.0/24"]
    }"#,
    r#"resource "azurerm_route" "part" {
      name                = "part"
      resource_group_name = "rg-app"
      route_table_name    = azurerm_route_table.parent.name
      address_prefix      = "10.NUMBER.0.0/16"
      next_hop_type       = "None"
    }"#,
    r#"resource "azurerm_network_security_rule" "part" {
      name                        = "part"
      resource_group_name         = "rg-app"
      network_security_group_name = azurerm_network_security_group.parent.name
      priority                    = 10NUMBER
      direction                   = "Inbound"
      access                      = "Deny"
      protocol                    = "Tcp"
      source_address_prefix       = "*"
      source_port_range           = "*"
      destination_address_prefix  = "*"
      destination_port_range      = "22"
    }"#,
    r#"resource "azurerm_key_vault_access_policy" "part" {
      key_vault_id       = azurerm_key_vault.parent.id
      tenant_id          = "TENANT"
      object_id          = "44444444-4444-4444-8444-444444444444"
      secret_permissions = ["Get"]
    }"#,
    r#"resource "azurerm_virtual_network_dns_servers" "part" {
      virtual_network_id = azurerm_virtual_network.host.id
      dns_servers        = ["10.9.0.1NUMBER"]
    }"#,
    r#"resource "azurerm_subnet_route_table_association" "part" {
      subnet_id      = azurerm_subnet.host.id
      route_table_id = azurerm_route_table.parent.id
    }"#,
];

fn group() -> String {
    format!("/subscriptions/{}/resourceGroups/rg-app", shop().subscription)
}

/// The parents, with these parts. The number sets one value of each.
fn code(parts: &[&str], number: usize) -> String {
    let place = format!("resource_group_name = \"rg-app\"\n  location = {LOCATION:?}");
    let all = format!("{PARENTS}{}\n", parts.join("\n"));
    all.replace("PLACE", &place).replace("TENANT", TENANT).replace("NUMBER", &number.to_string())
}

/// Scans with the code and without it, each with a database of its own.
fn scans(root: &Root) -> [Run; 2] {
    let folder = root.terraform.folder();
    root.scene.write("bare.json", fs::read(folder.join("terraform.tfstate")).unwrap());
    [["--repo", folder.to_str().unwrap(), "sqlite://code.db"], ["--state", "bare.json", "sqlite://bare.db"]].map(
        |[flag, source, database]| {
            root.scene.run(&["scan", flag, source, "--database", database, "--settle", "0s", "--format", "json"])
        },
    )
}

#[test]
fn no_apply_opens_a_finding_whoever_runs_it_and_whatever_it_leaves_stale() {
    let vault = format!("{}/providers/Microsoft.KeyVault/vaults/parent", group());
    let scene = Scene::after(|estate| {
        estate.create(parts::group(&group(), "app"));
        let properties = json!({
            "tenantId": TENANT, "sku": {"family": "A", "name": "standard"}, "accessPolicies": [], "enableSoftDelete": true,
            "softDeleteRetentionInDays": 90, "publicNetworkAccess": "Disabled",
        });
        estate.create(Part::new(&vault, json!({}), properties).regional());
    });
    // The provider asks a vault's data plane for its contacts, and takes a 404 for none.
    let command = scene.command();
    let host = command.get_envs().find(|(name, _)| *name == "ARM_METADATA_HOSTNAME").and_then(|(_, it)| it).unwrap();
    scene.edit(|estate| estate.set(&vault, "vaultUri", format!("https://{}/", host.display())));
    let root = Root::empty(scene);
    // The provider would wait for a new vault's data plane.
    root.write("imports.tf", &format!("import {{\n  to = azurerm_key_vault.parent\n  id = {vault:?}\n}}\n"));
    let mut random = fastrand::Rng::with_seed(24);
    let (some, others): (Vec<_>, Vec<_>) = PARTS.into_iter().partition(|_| random.bool());
    assert!(!some.is_empty() && !others.is_empty(), "the seed tries too little");

    // Each part comes once and goes once, and the first ones are changed in between.
    let first = random.usize(..CALLERS.len());
    for (round, parts) in [&[][..], &some, &PARTS, &[]].into_iter().enumerate() {
        root.write("main.tf", &code(parts, round));
        root.apply(CALLERS[(first + round) % CALLERS.len()]);
        for run in [scans(&root), scans(&root)].iter().flatten() {
            assert_eq!((run.findings(), &run.report()["gaps"]), (vec![], &json!([])), "round {round}");
        }
    }
    let state: Value = serde_json::from_str(&root.scene.read("bare.json")).unwrap();
    for list in ["subnet", "route", "security_rule", "access_policy", "dns_servers"] {
        let mut instances = state["resources"].as_array().unwrap().iter().map(|it| &it["instances"][0]["attributes"]);
        let is_stale = instances.any(|it| !it[list][0].is_null() && (list != "subnet" || it["name"] == "parent"));
        assert!(is_stale, "the provider has left no stale {list}");
    }
    assert_eq!(root.planned(), Default::default());

    // The same scans do tell an edit.
    let table = network_id(&group(), "routeTables", "parent");
    root.scene.edit(|estate| {
        estate.set(&table, "futureMode", "Loose");
        estate.cloud.log(&table, "write", "Succeeded", CALLERS[0], TimeDelta::zero());
    });
    for run in scans(&root) {
        run.only("edited", &table);
    }
}
