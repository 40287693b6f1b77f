//! Seeded edits in Azure, to code that is written in seeded ways. The real plan says whether `fix` has mended them.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Map, Value, json};

use crate::fix::group;
use crate::harness::*;
use crate::root::Root;
use crate::simulator::estate::parts::{self, network_id};

const FAMILIES: usize = 14;
const ROUNDS: u64 = 3;

const MODULE: &str = r#"variable "name" {}
variable "address_space" {}
variable "tags" { default = { team = "app" } }
variable "flow_timeout_in_minutes" { default = 10 }
resource "azurerm_virtual_network" "this" {
  name                    = var.name
  resource_group_name     = "rg-app"
  location                = "northeurope"
  address_space           = var.address_space
  flow_timeout_in_minutes = var.flow_timeout_in_minutes
  tags                    = merge(var.tags, {})
}
"#;

fn arguments() -> [(&'static str, Value); 3] {
    [
        ("address_space", json!(["10.9.0.0/16"])),
        ("flow_timeout_in_minutes", json!(10)),
        ("tags", json!({"team": "app"})),
    ]
}

/// JSON pointers into a network's body, with new values.
fn edits() -> [(&'static str, Value); 8] {
    [
        ("/properties/addressSpace/addressPrefixes", json!(["10.9.0.0/16", "10.8.0.0/16"])),
        ("/properties/addressSpace/addressPrefixes", json!(["10.7.0.0/16"])),
        ("/properties/flowTimeoutInMinutes", json!(20)),
        ("/properties/privateEndpointVNetPolicies", json!("Basic")),
        ("/properties/encryption", json!({"enabled": true, "enforcement": "AllowUnencrypted"})),
        ("/tags", json!({"team": "till"})),
        ("/tags", json!({"team": "app", "on call": "yes"})),
        ("/tags", json!({})),
    ]
}

#[derive(Default)]
struct Code {
    main: String,
    variables: String,
    data: Map<String, Value>,
    /// Each network's address and name.
    networks: Vec<(String, String)>,
}

impl Code {
    /// An expression for the value, with whatever that needs.
    fn expression(&mut self, random: &mut fastrand::Rng, argument: &str, value: &Value) -> String {
        let name = format!("v{}", self.main.len() + self.variables.len() + self.data.len());
        self.data.insert(name.clone(), value.clone());
        match random.usize(..8) {
            0 => value.to_string(),
            1 => {
                self.main += &format!("locals {{\n{name} = {value}\n}}\n");
                format!("local.{name}")
            }
            2 => {
                self.main += &format!("variable {name:?} {{}}\n");
                self.variables += &format!("{name} = {value}\n");
                format!("var.{name}")
            }
            3 => {
                self.main += &format!("variable {name:?} {{\ndefault = {value}\n}}\n");
                format!("var.{name}")
            }
            4 => format!("local.data.{name}"),
            5 => format!("lookup(local.data, {name:?}, null)"),
            6 => format!("terraform.workspace == \"other\" ? null : {}", self.expression(random, argument, value)),
            _ => format!("local.shared.{argument}"),
        }
    }

    fn family(&mut self, random: &mut fastrand::Rng, name: &str) {
        let shape = random.usize(..4);
        let mut lines = String::new();
        for (argument, value) in arguments() {
            if shape != 3 || argument == "address_space" || random.bool() {
                lines += &format!("{argument} = {}\n", self.expression(random, argument, &value));
            }
        }
        let (kind, keys) = ("azurerm_virtual_network", [format!("{name}a"), format!("{name}b")]);
        let block = |own: &str, lines: &str| {
            format!(
                "resource {kind:?} {name:?} {{\n{own}\nresource_group_name = \"rg-app\"\nlocation = \"northeurope\"\n{lines}}}\n"
            )
        };
        let keyed = keys.clone().map(|key| (format!("{kind}.{name}[{key:?}]"), key));
        let (text, networks) = match shape {
            0 => (block(&format!("name = {name:?}"), &lines), vec![(format!("{kind}.{name}"), name.to_owned())]),
            1 => (block(&format!("for_each = toset({keys:?})\nname = each.key"), &lines), keyed.into()),
            2 => {
                let rows = String::from_iter(keys.iter().map(|key| format!("{key} = {{\n{lines}}}\n")));
                let own =
                    String::from_iter(arguments().map(|(argument, _)| format!("{argument} = each.value.{argument}\n")));
                (block(&format!("for_each = {{\n{rows}}}\nname = each.key"), &own), keyed.into())
            }
            _ => (
                format!("module {name:?} {{\nsource = \"./network\"\nname = {name:?}\n{lines}}}\n"),
                vec![(format!("module.{name}.{kind}.this"), name.to_owned())],
            ),
        };
        self.main += &text;
        self.networks.extend(networks);
    }
}

fn id(name: &str) -> String {
    network_id(&group(), "virtualNetworks", name)
}

fn applied(random: &mut fastrand::Rng) -> (Root, Vec<(String, String)>) {
    let mut code = Code::default();
    (0..FAMILIES).for_each(|number| code.family(random, &format!("n{number}")));
    let root = Root::empty(Scene::after(|estate| {
        estate.create(parts::group(&group(), "app"));
        for (_, name) in &code.networks {
            estate.create(parts::network(&id(name), "10.9.0.0/16").tagged(json!({"team": "app"})));
            estate.set(&id(name), "flowTimeoutInMinutes", 10);
            estate.set(&id(name), "encryption", Value::Null);
        }
    }));
    let shared = Value::from_iter(arguments());
    fs::create_dir(root.terraform.folder().join("network")).unwrap();
    root.write("network/main.tf", MODULE);
    root.write(
        "main.tf",
        &format!("locals {{\nshared = {shared:#}\ndata = jsondecode(file(\"data.json\"))\n}}\n{}", code.main),
    );
    root.write("terraform.tfvars", &code.variables);
    root.write("data.json", &format!("{:#}\n", Value::from(code.data)));
    let imports = code.networks.iter().map(|(to, name)| format!("import {{\n  to = {to}\n  id = {:?}\n}}\n", id(name)));
    root.write("imports.tf", &String::from_iter(imports));
    for arguments in [&["get"][..], &["fmt", "-recursive"], &["apply", "-auto-approve"]] {
        root.run(arguments);
    }
    root.write("imports.tf", "");
    (root, code.networks)
}

#[test]
fn nine_edits_in_ten_end_in_an_empty_plan_and_no_other_resource_gains_a_change() {
    let mut random = fastrand::Rng::with_seed(25);
    let (root, networks) = applied(&mut random);
    let (mut edited, mut left, mut told) = (0, 0, String::new());
    let mut unmended = BTreeSet::new();
    for _ in 0..ROUNDS {
        let mut now = unmended.clone();
        for (address, name) in networks.iter().filter(|(address, _)| !unmended.contains(address)) {
            let (pointer, value) = random.choice(edits()).unwrap();
            if random.bool() {
                root.scene.edit(|estate| *estate.cloud.body(&id(name)).pointer_mut(pointer).unwrap() = value);
                now.insert(address.clone());
            }
        }
        let before = root.planned();
        let run = root.fix(&["--write"]);
        let after = root.planned();
        assert!(before.is_subset(&now) && after.is_subset(&before), "{:?}: {run}", after.difference(&before));
        assert!(after.iter().all(|address| run.stderr.contains(address)), "{after:?} is left without a word: {run}");
        (edited, left) = (edited + before.difference(&unmended).count(), left + after.difference(&unmended).count());
        (unmended, told) = (after, told + &run.stderr);
        root.run(&["fmt", "-check", "-recursive"]);
        assert_eq!(root.fix(&[]).stdout, "", "a second run has more to do");
        root.run(&["apply", "-refresh-only", "-auto-approve"]);
    }
    assert!(edited >= 20 && left * 10 <= edited, "{left} of {edited} are left: {told}");
}
