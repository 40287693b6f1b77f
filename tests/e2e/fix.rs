//! `azdrift fix` as a command, with the real Terraform's plan as the judge of what it writes.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::harness::*;
use crate::root::Root;
use crate::simulator::estate::parts::{self, network_id};

const CODE: &str = r#"resource "azurerm_resource_group" "this" {
  name     = "rg-app"
  location = "northeurope"
  tags     = { team = "app" }
}

resource "azurerm_virtual_network" "this" {
  name                = "vnet"
  resource_group_name = azurerm_resource_group.this.name
  location            = "northeurope"
  address_space       = ["10.9.0.0/16"]
}

resource "azurerm_subnet" "this" {
  for_each             = { web = "10.9.1.0/24", data = "10.9.2.0/24" }
  name                 = each.key
  resource_group_name  = azurerm_resource_group.this.name
  virtual_network_name = azurerm_virtual_network.this.name
  address_prefixes     = [each.value]
}

resource "azurerm_network_security_group" "this" {
  name                = "nsg"
  resource_group_name = azurerm_resource_group.this.name
  location            = "northeurope"
}

resource "azurerm_network_security_rule" "https" {
  name                        = "https"
  resource_group_name         = azurerm_resource_group.this.name
  network_security_group_name = azurerm_network_security_group.this.name
  priority                    = 100
  direction                   = "Inbound"
  access                      = "Allow"
  protocol                    = "Tcp"
  source_port_range           = "*"
  destination_port_range      = "443"
  source_address_prefix       = "VirtualNetwork"
  destination_address_prefix  = "*"
}
"#;

pub fn group() -> String {
    format!("/subscriptions/{}/resourceGroups/rg-app", shop().subscription)
}

fn subnet(name: &str) -> String {
    network_id(&group(), "virtualNetworks", &format!("vnet/subnets/{name}"))
}

fn security_group() -> String {
    network_id(&group(), "networkSecurityGroups", "nsg")
}

fn rule() -> String {
    format!("{}/securityRules/https", security_group())
}

fn applied() -> Root {
    let all = [
        ("azurerm_resource_group.this", parts::group(&group(), "app")),
        (
            "azurerm_virtual_network.this",
            parts::network(&network_id(&group(), "virtualNetworks", "vnet"), "10.9.0.0/16"),
        ),
        ("azurerm_subnet.this[\"web\"]", parts::subnet(&subnet("web"), "10.9.1.0/24")),
        ("azurerm_subnet.this[\"data\"]", parts::subnet(&subnet("data"), "10.9.2.0/24")),
        ("azurerm_network_security_group.this", parts::security_group(&security_group())),
        ("azurerm_network_security_rule.https", parts::security_rule(&rule(), 100, "VirtualNetwork", "443")),
    ];
    let imports = Vec::from_iter(all.iter().map(|(to, part)| ((*to).to_owned(), part.arm_id.clone())));
    let scene = Scene::after(|estate| all.into_iter().for_each(|(_, part)| drop(estate.create(part))));
    let root = Root::imported(scene, CODE, &imports);
    fs::remove_file(root.terraform.folder().join("imports.tf")).unwrap();
    root
}

impl Root {
    pub fn fix(&self, flags: &[&str]) -> Run {
        self.scene
            .run(&[&["fix", "--repo", self.terraform.folder().to_str().unwrap(), "--settle", "0s"], flags].concat())
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.terraform.folder().join(name)).unwrap()
    }

    /// Each step of the plan, as its action and its address.
    pub fn steps(&self, flags: &[&str]) -> BTreeSet<String> {
        let events = self.run(&[&["plan", "-json"], flags].concat());
        let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let changes = events.filter(|event| event["type"] == "planned_change");
        changes
            .map(|it| format!("{} {}", text(&it["change"]["action"]), text(&it["change"]["resource"]["addr"])))
            .collect()
    }

    #[track_caller]
    fn has_nothing_more_to_fix(&self) {
        assert_eq!(self.fix(&[]).exits(0).stdout, "");
        self.run(&["fmt", "-check"]);
    }
}

#[test]
fn what_was_edited_lost_made_by_hand_or_renamed_ends_in_a_plan_that_changes_nothing() {
    let root = applied();
    root.run(&["state", "rm", "azurerm_subnet.this[\"data\"]"]);
    root.write("main.tf", &CODE.replace("\"https\" {", "\"tls\" {"));
    root.scene.edit(|estate| {
        estate.cloud.body(&group())["tags"]["cost centre"] = json!("${var.x}");
        estate.create(parts::subnet(&subnet("till"), "10.9.3.0/24"));
        let actions = ["Microsoft.Network/virtualNetworks/subnets/action"];
        let delegation =
            json!({"name": "apps", "properties": {"serviceName": "Microsoft.Web/serverFarms", "actions": actions}});
        estate.set(&rule(), "destinationPortRange", Value::Null);
        estate.set(&rule(), "destinationPortRanges", json!(["8443"]));
        estate.set(&subnet("web"), "delegations", json!([delegation]));
        estate.set(&subnet("web"), "networkSecurityGroup", json!({"id": security_group()}));
    });
    let before = root.read("main.tf");
    let printed = root.fix(&[]).exits(0).stdout.clone();
    assert_eq!(root.read("main.tf"), before);

    let summary = root.scene.folder.join("summary.md");
    assert_eq!(root.fix(&["--write", "--summary", summary.to_str().unwrap()]).exits(0).stdout, printed);
    let expected = [
        "import azurerm_subnet.this[\"data\"]",
        "import azurerm_subnet.till",
        "import azurerm_subnet_network_security_group_association.web",
        "move azurerm_network_security_rule.tls",
    ];
    assert_eq!(root.steps(&[]), expected.map(String::from).into(), "{printed}");
    let code = root.read("main.tf");
    assert!(!code.split_once("import {").unwrap().0.contains("/subscriptions/"), "an ID was copied: {printed}");
    assert!(root.scene.read("summary.md").contains("cost centre"));
    root.has_nothing_more_to_fix();
}

#[test]
fn an_exposure_and_a_secret_are_left_with_their_reasons_and_a_way_back() {
    let root = applied();
    root.scene.edit(|estate| {
        estate.cloud.body(&group())["tags"] = json!({"team": "till", "db": "Password=sunshine"});
        estate.set(&rule(), "sourceAddressPrefix", "*");
        estate.set(&rule(), "destinationPortRange", Value::Null);
        estate.set(&rule(), "destinationPortRanges", json!(["443", "8443"]));
    });
    let findings = root.findings();
    let (exposure, tags) = (&findings["azurerm_network_security_rule.https"], &findings["azurerm_resource_group.this"]);
    let run = root.fix(&["--write"]);
    run.exits(2).says(text(&exposure["id"])).says("weakens security").says("tags.db: its value may be a secret");
    assert!(
        run.stderr.contains("-target=azurerm_network_security_rule.https") && !run.to_string().contains("sunshine"),
        "{run}"
    );
    assert_eq!(root.read("main.tf"), CODE.replace("\"app\" }", "\"till\" }"));
    assert!(run.stdout.contains(text(&tags["remedy"]["patch"]).lines().find(|it| it.starts_with("+ ")).unwrap()));
    assert!(steps(tags).contains("write `team = \"till\"` in tags at main.tf:4"), "{tags}");

    root.scene
        .run(&["scan", "--repo", root.terraform.folder().to_str().unwrap()])
        .says(&format!("ID {}", text(&exposure["id"])));
    root.fix(&["--write", text(&exposure["id"])]).exits(0);
    assert_eq!(root.steps(&[]), ["update azurerm_resource_group.this".to_owned()].into());
    root.fix(&["--write", "--ignore", text(&tags["id"])]).exits(0);
    assert_eq!(root.steps(&[]), BTreeSet::new());
    root.fix(&["0000"]).exits(1).says("no finding has the ID");
}

#[test]
fn a_stranger_is_adopted_only_by_name_and_only_where_terraform_takes_import_blocks() {
    let root = applied();
    let table = network_id(&group(), "routeTables", "rt-2");
    root.scene.edit(|estate| estate.create(parts::route_table(&table).tagged(json!({"by": "hand"}))));
    let id = text(
        &root
            .scene
            .run(&["scan", "--repo", root.terraform.folder().to_str().unwrap(), "--format", "json"])
            .only("unmanaged", &table)["id"],
    )
    .to_owned();
    assert_eq!(root.fix(&[]).exits(0).says("only if its ID is named").stdout, "");

    let state = root.read("terraform.tfstate");
    let mut older: Value = serde_json::from_str(&state).unwrap();
    older["terraform_version"] = json!("1.4.7");
    root.write("terraform.tfstate", &older.to_string());
    assert_eq!(root.fix(&[&id]).says("needs Terraform 1.5").stdout, "");
    root.write("terraform.tfstate", &state);
    root.fix(&["--write", &id]).exits(0);
    assert_eq!(root.steps(&[]), ["import azurerm_route_table.rt_2".to_owned()].into());
    root.has_nothing_more_to_fix();
}

#[test]
fn what_an_import_would_also_change_is_said_and_a_plural_is_ignored_with_its_singular() {
    let root = applied();
    root.run(&["state", "rm", "azurerm_subnet.this[\"data\"]"]);
    root.scene.edit(|estate| {
        estate.set(&subnet("data"), "addressPrefix", "10.9.8.0/24");
        estate.set(&rule(), "destinationPortRange", Value::Null);
        estate.set(&rule(), "destinationPortRanges", json!(["443", "8443"]));
    });
    root.fix(&["--write", "--ignore"]).exits(2).says("also gives it the code's address_prefixes");
    assert_eq!(root.planned(), ["azurerm_subnet.this[\"data\"]".to_owned()].into());
}

#[test]
fn the_last_inline_block_leaves_an_empty_list_and_unknown_environments_stop_every_edit() {
    let (table, route) =
        (network_id(&group(), "routeTables", "rt"), network_id(&group(), "routeTables", "rt/routes/out"));
    let scene = Scene::after(|estate| {
        for part in
            [parts::group(&group(), "app"), parts::route_table(&table), parts::route(&route, "0.0.0.0/0", "10.1.0.4")]
        {
            estate.create(part);
        }
    });
    let code = r#"resource "azurerm_route_table" "this" {
  name                = "rt"
  resource_group_name = "rg-app"
  location            = "northeurope"

  route {
    name                   = "out"
    address_prefix         = "0.0.0.0/0"
    next_hop_type          = "VirtualAppliance"
    next_hop_in_ip_address = "10.1.0.4"
  }
}
"#;
    let root = Root::imported(scene, code, &[("azurerm_route_table.this".to_owned(), table)]);
    root.scene.edit(|estate| estate.cloud.delete(&route));
    root.write("a.tfvars", "env = \"a\"\n");
    root.write("b.tfvars", "env = \"b\"\n");
    assert_eq!(root.fix(&[]).exits(2).says("a.tfvars and b.tfvars").stdout, "");
    fs::remove_file(root.terraform.folder().join("b.tfvars")).unwrap();
    assert!(root.fix(&["--write"]).exits(0).stdout.contains("+  route               = []"));
    assert_eq!(root.steps(&[]), BTreeSet::new());
    root.has_nothing_more_to_fix();
}

#[test]
fn an_inline_rule_takes_the_singular_where_azure_has_one_port() {
    let scene = Scene::after(|estate| {
        let all = [
            parts::group(&group(), "app"),
            parts::security_group(&security_group()),
            parts::security_rule(&rule(), 100, "10.0.0.0/8", ""),
        ];
        all.into_iter().for_each(|part| drop(estate.create(part)));
        estate.set(&rule(), "destinationPortRanges", json!(["22", "23"]));
    });
    let (head, rule_code) = CODE.split_once("resource \"azurerm_network_security_rule\"").unwrap();
    let members = Vec::from_iter(rule_code.lines().skip(1).filter(|line| !line.contains("azurerm_"))).join("\n");
    let members =
        members.replace("range      = \"443\"", "ranges = [\"22\", \"23\"]").replace("VirtualNetwork", "10.0.0.0/8");
    let nsg = head[head.find("resource \"azurerm_network_security_group").unwrap()..].trim_end().trim_end_matches('}');
    let code =
        format!("{nsg}security_rule {{\n{members}\n}}\n").replace("azurerm_resource_group.this.name", "\"rg-app\"");
    let root = Root::imported(scene, &code, &[("azurerm_network_security_group.this".to_owned(), security_group())]);
    root.scene.edit(|estate| {
        estate.set(&rule(), "destinationPortRanges", json!([]));
        estate.set(&rule(), "destinationPortRange", "22");
    });
    let run = root.fix(&["--write"]);
    assert_eq!(root.steps(&[]), BTreeSet::new(), "{run}");
}

#[test]
fn a_settling_finding_and_one_with_no_code_are_left() {
    let scene = Scene::after(|estate| estate.cloud.body(&shop().group())["tags"]["team"] = json!("till"));
    let run = scene.on_states("fix", &["--settle", "0s"]);
    assert_eq!(run.exits(2).says("Pass --repo").stdout, "");
    scene.lock_state("spoke.tfstate", chrono::TimeDelta::minutes(1));
    scene.on_states("fix", &[]).exits(0).says("it is settling");
}

#[test]
fn the_demo_shows_a_patch() {
    let run = Scene::healthy().run(&["demo", "--fix"]);
    let added = Vec::from_iter(run.exits(0).stdout.lines().filter(|line| line.starts_with('+')));
    for line in ["+firewall = \"10.1.0.5\"", "+    cost-centre = \"4711\"", "+resource \"azurerm_route\" \"office\" {"]
    {
        assert_eq!(added.iter().filter(|it| **it == line).count(), 1, "{line}: {run}");
    }
}
