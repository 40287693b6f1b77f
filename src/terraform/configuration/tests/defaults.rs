//! A root variable's default is a guess.

use serde_json::{Value, json};

use super::{Configuration, GROUPS, Reader, Repository, group};
use crate::terraform::state;

const G: &str = "azurerm_resource_group.g";

fn dotted(paths: &[Vec<String>]) -> Vec<String> {
    paths.iter().map(|path| path.join(".")).collect()
}

/// The state has one instance, named `g`.
fn read(main: &str, terraform_type: &str, attributes: Value) -> Configuration {
    let resource =
        json!({"mode": "managed", "type": terraform_type, "name": "g", "instances": [{"attributes": attributes}]});
    let document = json!({"version": 4, "resources": [resource]}).to_string();
    let state = state::read(document.as_bytes(), &Default::default()).unwrap();
    Reader::default().read(&Repository::of(&[("main.tf", main)]).root, &state)
}

#[test]
fn a_default_is_followed_into_each_value_that_rests_on_it() {
    let main = r#"
        variable "guess" { default = "a" }
        variable "filed" { default = "b" }
        variable "input" { default = "c" }
        variable "shape" { type = object({ given = optional(string, "d"), left = optional(string, "e") }) }
        locals { upper = upper(var.guess) }
        module "m" {
          source   = "./m"
          for_each = { one = var.guess == "a" ? "yes" : "no", (var.guess) = "other" }
          passed   = each.value
        }"#;
    let tags = r#"tags = {
        literal = "x", local = local.upper, chosen = var.guess == "a" ? "y" : "z", filed = var.filed, input = var.input
        given = var.shape.given, left = var.shape.left, unknown = file(var.guess)
    }"#;
    let child = "variable \"passed\" {}\nvariable \"own\" { default = \"f\" }\n".to_owned()
        + &group("g", "tags = { passed = var.passed, own = var.own, literal = \"x\" }");
    let mut repository = Repository::of(&[
        ("main.tf", main),
        ("g.tf", &group("g", tags)),
        ("terraform.tfvars", "filed = \"B\"\nshape = { given = \"D\" }"),
        ("m/main.tf", &child),
    ]);
    repository.root.inputs.values.insert("input".into(), json!("C"));
    let configuration = repository.read();
    assert_eq!(dotted(&configuration.declared(G).defaulted), ["tags.chosen", "tags.left", "tags.local"]);
    assert_eq!(configuration.tags("g")["local"], "A");
    let inner = configuration.declared(&format!("module.m[\"one\"].{G}"));
    assert_eq!(dotted(&inner.defaulted), ["tags.passed"]);
    assert!(inner.exists_by_default && !configuration.declared(G).exists_by_default);
}

#[test]
fn a_default_that_the_state_contradicts_is_unknown() {
    let main = "variable \"a\" { default = \"a\" }\nvariable \"b\" { default = \"b\" }\n".to_owned()
        + &group("g", "tags = { a = var.a, b = var.b, literal = \"new\" }");
    let state = json!({"id": format!("{GROUPS}/g"), "tags": {"a": "a", "b": "other", "literal": "old"}});
    let configuration = read(&main, "azurerm_resource_group", state.clone());
    assert_eq!(configuration.tags("g"), json!({"a": "a", "literal": "new"}));
    assert_eq!(dotted(&configuration.declared(G).defaulted), ["tags.a"]);
    assert_eq!(dotted(&configuration.declared(G).unknown), ["tags.b"]);

    let hidden = read(&(main + "variable \"required\" {}"), "azurerm_resource_group", state);
    assert_eq!(hidden.tags("g"), json!({"literal": "new"}));
    assert_eq!(dotted(&hidden.declared(G).unknown), ["tags.a", "tags.b"]);
}

#[test]
fn blocks_that_rest_on_a_default_are_held_to_their_namesakes_in_the_state() {
    let rules = |blocks: &str, held: &[(&str, &str)]| {
        let main = format!(
            "variable \"ports\" {{ default = {{ ssh = 22, web = 443 }} }}
             resource \"azurerm_network_security_group\" \"g\" {{\n{blocks}\n}}"
        );
        let held = held.iter().map(|(name, port)| json!({"name": name, "destination_port_range": port, "priority": 1}));
        let id = format!("{GROUPS}/g/providers/Microsoft.Network/networkSecurityGroups/g");
        let state = json!({"id": id, "security_rule": held.collect::<Vec<_>>()});
        let configuration = read(&main, "azurerm_network_security_group", state);
        let declared = configuration.declared("azurerm_network_security_group.g");
        (dotted(&declared.unknown), declared.values.value().to_string().contains("22"))
    };
    let dynamic = "dynamic \"security_rule\" {\nfor_each = var.ports\ncontent {
        name = security_rule.key\ndestination_port_range = security_rule.value\n}\n}";
    assert_eq!(rules(dynamic, &[("web", "443"), ("ssh", "22")]), (vec![], true));
    for held in [&[("web", "443")][..], &[("web", "22"), ("ssh", "443")], &[("web", "443"), ("ssh", "22"), ("a", "1")]]
    {
        assert_eq!(rules(dynamic, held), (vec!["security_rule".to_owned()], false));
    }
    let fixed = "security_rule {\nname = \"ssh\"\ndestination_port_range = var.ports.ssh\n}";
    assert_eq!(rules(fixed, &[("web", "443"), ("ssh", "22")]), (vec![], true));
    let port = "security_rule.destination_port_range".to_owned();
    assert_eq!(rules(fixed, &[("web", "22"), ("ssh", "2222")]), (vec![port], false));
}

#[test]
fn keys_that_rest_on_a_default_destroy_nothing_and_still_name_what_is_wanted() {
    let main = "variable \"n\" { default = 1 }\nmodule \"m\" {\nsource = \"./m\"\ncount = var.n\n}\n".to_owned()
        + &group("g", "count = var.n\nname = \"g${count.index}\"")
        + &group("fixed", "count = 1");
    let mut repository = Repository::of(&[("main.tf", &main), ("m/main.tf", &group("g", "count = 1"))]);
    repository.root.inputs.files = Some(Vec::new());
    let configuration = repository.read();
    let addresses = [&format!("{G}[1]"), &format!("module.m[1].{G}[0]"), &format!("module.m[0].{G}[1]")];
    assert_eq!(addresses.map(|it| configuration.fate_of(it)), ["perhaps kept", "perhaps kept", "destroyed"]);
    assert_eq!(configuration.fate_of("azurerm_resource_group.fixed[1]"), "destroyed");
    let first = configuration.declared(&format!("{G}[0]"));
    assert!(first.exists_by_default && first.defaulted.is_empty());
    assert!(configuration.creates.iter().any(|create| create.name.as_deref() == Some("g0")));

    repository.write("terraform.tfvars", "n = 1");
    let configuration = repository.read();
    assert_eq!(addresses.map(|it| configuration.fate_of(it)), ["destroyed"; 3]);
    assert!(!configuration.declared(&format!("{G}[0]")).exists_by_default);
}
