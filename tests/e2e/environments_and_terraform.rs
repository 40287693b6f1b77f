//! The real Terraform applies one root to two environments, and runs what azdrift prints for each.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::harness::*;
use crate::root::Root;
use crate::testing::tool;

const CODE: &str = r#"terraform {
  backend "local" {}
}
variable "env" {}
variable "routes" { type = map(string) }
resource "azurerm_resource_group" "this" {
  name     = "rg-${var.env}"
  location = "westeurope"
  tags     = { env = var.env }
}
resource "azurerm_route_table" "this" {
  name                = "rt-${var.env}"
  resource_group_name = azurerm_resource_group.this.name
  location            = "westeurope"
}
resource "azurerm_route" "this" {
  for_each            = var.routes
  name                = each.key
  resource_group_name = azurerm_resource_group.this.name
  route_table_name    = azurerm_route_table.this.name
  address_prefix      = each.value
  next_hop_type       = "None"
}
"#;

fn group(env: &str) -> String {
    format!("/subscriptions/{}/resourceGroups/rg-{env}", shop().subscription)
}

fn table(env: &str) -> String {
    format!("{}/providers/Microsoft.Network/routeTables/rt-{env}", group(env))
}

fn route(env: &str) -> String {
    format!("{}/routes/{env}-out", table(env))
}

/// As the team's own pipeline runs Terraform.
fn in_environment(root: &Root, env: &str, arguments: &[&str]) -> String {
    let data = root.terraform.folder().join(".terraform-of-the-pipeline");
    let run = |arguments: &[&str]| {
        Run::of(root.simulated(root.terraform.command()).env("TF_DATA_DIR", &data).args(arguments))
            .exits(0)
            .stdout
            .clone()
    };
    run(&["init", "-reconfigure", &format!("-backend-config=env/{env}.backend")]);
    run(arguments)
}

fn apply(root: &Root, env: &str, prefix: &str) {
    root.scene.edit(|estate| {
        estate.cloud.put(&group(env), json!({"location": "westeurope", "tags": {"env": env}}));
        estate
            .cloud
            .put(&table(env), json!({"location": "westeurope", "properties": {"disableBgpRoutePropagation": false}}));
        estate.cloud.put(&route(env), json!({"properties": {"addressPrefix": prefix, "nextHopType": "None"}}));
    });
    root.write(&format!("env/{env}.backend"), &format!("path = \"states/{env}.tfstate\"\n"));
    root.write(&format!("env/{env}.tfvars"), &format!("env = {env:?}\nroutes = {{ {env}-out = {prefix:?} }}\n"));
    // The simulator takes no writes, so the apply imports what it would create.
    let route_address = format!("azurerm_route.this[\"{env}-out\"]");
    let imports = [
        ("azurerm_resource_group.this", group(env)),
        ("azurerm_route_table.this", table(env)),
        (&route_address, route(env)),
    ];
    root.write("imports.tf", &imports.map(|(to, id)| format!("import {{\n  to = {to}\n  id = {id:?}\n}}\n")).concat());
    in_environment(root, env, &["apply", "-auto-approve", &format!("-var-file=env/{env}.tfvars")]);
    root.write("imports.tf", "");
}

/// In a shell that has only Terraform, somewhere else, with someone there to answer yes.
fn paste(root: &Root, shell: &[&str], text: &str) -> String {
    let (model, mut command) = (root.simulated(root.terraform.command()), Command::new(shell[0]));
    let variables = model.get_envs().filter(|(name, _)| *name != "TF_INPUT");
    command.env_clear().envs(variables.filter_map(|(name, value)| Some((name, value?))));
    command.env("PATH", tool("terraform").parent().unwrap()).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    command.args(&shell[1..]).arg(text).current_dir(&root.scene.folder);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    let output = child.wait_with_output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}\n{printed}");
    printed
}

#[test]
fn every_printed_command_runs_as_printed_in_its_own_environment() {
    let root = Root::empty(Scene::healthy());
    let folder = root.terraform.folder();
    fs::create_dir(folder.join("env")).unwrap();
    root.write("main.tf", CODE);
    apply(&root, "dev", "10.1.0.0/16");
    apply(&root, "prod", "10.2.0.0/16");
    let azdrift =
        |words: &[&str]| root.scene.run(&[words, &["--repo", folder.to_str().unwrap(), "--settle", "0s"]].concat());
    let scan = || azdrift(&["scan", "--format", "json"]);
    scan().is_clean();

    let lose_route =
        |env: &str| in_environment(&root, env, &["state", "rm", &format!("azurerm_route.this[\"{env}-out\"]")]);
    lose_route("dev");
    root.scene.edit(|estate| estate.cloud.body(&group("prod"))["tags"]["env"] = json!("portal"));
    let findings = scan().finds(&[("orphaned", &route("dev")), ("changed", &group("prod"))]).findings();
    let untouched = |env: &str| fs::read_to_string(folder.join(format!("states/{env}.tfstate"))).unwrap();
    let mut printed = String::new();
    for finding in &findings {
        let (own, other) = if finding["kind"] == "orphaned" { ("dev", "prod") } else { ("prod", "dev") };
        assert_eq!(finding["state"], format!(".@{own}"));
        let (before, steps) = (untouched(other), steps(finding));
        for command in steps.split('`').skip(1).step_by(2).filter(|it| it.contains("terraform ")) {
            printed += &paste(&root, &["/bin/sh", "-c"], command);
        }
        assert_eq!(untouched(other), before);
    }
    for words in
        ["Import successful", r#""env" = "portal" -> "prod""#, "0 to add, 1 to change, 0 to destroy", "Apply complete"]
    {
        assert!(printed.contains(words), "{words}: {printed}");
    }
    root.write("main.tf", &CODE.replace("{ env = var.env }", r#"{ env = var.env == "prod" ? "portal" : var.env }"#));
    scan().is_clean();

    let pwsh = tool("pwsh");
    for (name, shell) in
        [("posix", &["/bin/sh", "-e", "-c"]), ("powershell", &[pwsh.to_str().unwrap(), "-NoProfile", "-Command"])]
    {
        _ = ["dev", "prod"].map(lose_route);
        paste(&root, shell, &azdrift(&["imports", "--shell", name]).stdout);
        scan().is_clean();
    }
    for env in ["dev", "prod"] {
        in_environment(&root, env, &["plan", "-detailed-exitcode", &format!("-var-file=env/{env}.tfvars")]);
    }
    assert!(!folder.join(".terraform/terraform.tfstate").exists(), "a command turned the user's own directory");
}

#[test]
fn a_patch_for_one_environment_leaves_the_others_plan_as_it_was() {
    let root = Root::empty(Scene::healthy());
    fs::create_dir(root.terraform.folder().join("env")).unwrap();
    root.write("main.tf", CODE);
    apply(&root, "dev", "10.1.0.0/16");
    apply(&root, "prod", "10.2.0.0/16");
    in_environment(&root, "dev", &["state", "rm", "azurerm_route.this[\"dev-out\"]"]);
    root.scene.edit(|estate| {
        estate.set(&route("prod"), "addressPrefix", "10.3.0.0/16");
        estate.cloud.body(&group("prod"))["tags"]["cost"] = json!("7");
        let by_hand = json!({"properties": {"addressPrefix": "10.4.0.0/16", "nextHopType": "None"}});
        estate.cloud.put(&format!("{}/routes/office", table("prod")), by_hand);
    });
    let run = root.fix(&["--write"]);
    assert!(run.exits(0).stdout.contains("+routes = { prod-out = \"10.3.0.0/16\" }"), "{run}");
    for env in ["dev", "prod"] {
        let plan = in_environment(&root, env, &["plan", "-no-color", &format!("-var-file=env/{env}.tfvars")]);
        assert!(plan.contains("Plan: 1 to import, 0 to add, 0 to change, 0 to destroy."), "{env}: {plan}\n{run}");
    }
    assert_eq!(root.fix(&[]).exits(0).stdout, "");
}
