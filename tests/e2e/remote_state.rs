//! Values that the code takes from states: another root's outputs, and what a provider worked out.

use serde_json::{Value, json};

use crate::harness::*;
use crate::repository_tools::*;
use crate::simulator::entra::SECRET_MARK;

const REMOTE: &str = r#"data "terraform_remote_state" "hub" {
  backend  = "local"
  config   = { path = "${path.module}/../hub/terraform.tfstate" }
  defaults = { tier = "basic", zone = "none" }
}
locals { hub = data.terraform_remote_state.hub.outputs }
"#;

/// What the code wants of each of these tags, where that is known. The group has none of them.
fn wanted(code: &str, resources: Value, tags: &[&str]) -> Vec<Value> {
    let (scene, id) = (Scene::healthy(), format!("/subscriptions/{}/resourceGroups/rg-app", shop().subscription));
    scene.edit(|estate| estate.cloud.put(&id, json!({"location": "westeurope", "tags": {}})));
    let outputs = json!({
        "zone": {"value": "corp.example", "type": "string"},
        "sites": {"value": ["a", "b"], "type": ["set", "string"]},
        "copy": {"value": "words", "type": "string"},
        "login": {"value": "kim/sunshine", "type": "string"},
        "marked": {"value": "words", "type": "string", "sensitive": true},
        "database": {"value": {"host": "db", "password": SECRET_MARK}, "type": ["map", "string"]},
    });
    scene.write("repo/hub/main.tf", PROVIDER);
    let password = json!({"mode": "managed", "type": "random_password", "name": "it", "instances": [{"attributes": {"result": "sunshine"}}]});
    scene.write(
        "repo/hub/terraform.tfstate",
        json!({"version": 4, "lineage": "hub", "outputs": outputs, "resources": [password]}).to_string(),
    );
    let instance = json!({"attributes": {"id": id, "name": "rg-app", "location": "westeurope", "tags": {}}});
    let group = json!({"mode": "managed", "type": "azurerm_resource_group", "name": "app", "instances": [instance]});
    let resources = [resources.as_array().unwrap().clone(), vec![group]].concat();
    scene.write(
        "repo/app/terraform.tfstate",
        json!({"version": 4, "lineage": "app", "resources": resources}).to_string(),
    );
    let lines: String = tags.iter().enumerate().map(|(at, tag)| format!("    t{at} = {tag}\n")).collect();
    scene.write(
        "repo/app/main.tf",
        format!("{code}resource \"azurerm_resource_group\" \"app\" {{\n  tags = {{\n{lines}  }}\n}}\n"),
    );

    let changes = scan_repo(&scene).findings().pop().map(|mut finding| finding["changes"].take()).unwrap_or(json!([]));
    let of = |at| changes.as_array().unwrap().iter().find(|change| change["attribute"] == format!("tags.t{at}"));
    (0..tags.len()).map(|at| of(at).map_or(Value::Null, |change| change["configuration"].clone())).collect()
}

#[test]
fn the_outputs_of_a_state_that_was_read_are_known_unless_they_may_be_secret() {
    let cases = [
        ("local.hub.zone", json!("corp.example")),
        ("local.hub.tier", json!("basic")),
        ("try(local.hub.absent, \"other\")", json!("other")),
        ("join(\"-\", [for key, _ in local.hub.sites : key])", json!("a-b")),
        ("local.hub.database.host", json!("db")),
        ("local.hub.database.password", Value::Null),
        ("local.hub.copy", Value::Null),
        ("local.hub.login", Value::Null),
        ("try(local.hub.marked, \"other\")", Value::Null),
    ];
    let (tags, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    assert_eq!(wanted(REMOTE, json!([]), &tags), expected);
    for unread in [REMOTE.replace("/hub/", "/other/"), REMOTE.replace("defaults", "workspace = \"prod\"\n  defaults")] {
        assert_eq!(wanted(&unread, json!([]), &tags), vec![Value::Null; tags.len()]);
    }
}

#[test]
fn what_names_are_made_of_is_taken_from_the_state_and_a_password_is_not() {
    let blocks = [
        ("data", "azurerm_client_config", "now", json!({"tenant_id": "contoso", "object_id": "kim"})),
        ("managed", "random_string", "suffix", json!({"result": "x7k2"})),
        ("managed", "random_string", "admin", json!({"result": "Winter"})),
        ("managed", "azurecaf_name", "group", json!({"result": "rg-app-weu"})),
    ];
    let keyword = |mode| if mode == "data" { "data" } else { "resource" };
    let code: String =
        blocks.iter().map(|(mode, kind, name, _)| format!("{} {kind:?} {name:?} {{}}\n", keyword(*mode))).collect();
    let resources = blocks.map(
        |(mode, kind, name, it)| json!({"mode": mode, "type": kind, "name": name, "instances": [{"attributes": it}]}),
    );
    let tags = [
        "data.azurerm_client_config.now.tenant_id",
        "data.azurerm_client_config.now.object_id",
        "\"st${random_string.suffix.result}\"",
        "random_string.admin.result",
        "azurecaf_name.group.result",
    ];
    assert_eq!(json!(wanted(&code, json!(resources), &tags)), json!(["contoso", null, "stx7k2", null, "rg-app-weu"]));
}

#[test]
fn what_has_a_secrets_name_or_too_many_digits_is_unknown() {
    let code = "locals { token = \"sunshine\" }\n";
    let cases = [
        ("upper(local.token)", Value::Null),
        ("yamldecode(\"password: sunshine\").password", Value::Null),
        ("yamldecode(\"{host: db, password: sunshine}\").host", json!("db")),
        ("yamldecode(\"subnet_key: web\").subnet_key", json!("web")),
        ("jsondecode(\"0.1234567890123456789\")", Value::Null),
        ("jsondecode(\"1.50\")", json!("1.5")),
    ];
    let (tags, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    assert_eq!(wanted(code, json!([]), &tags), expected);
}
