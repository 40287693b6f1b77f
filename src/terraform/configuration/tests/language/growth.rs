//! Work grows with the code. Each part of a value that is made costs a step, so the steps bound the memory too.

use std::collections::HashMap;

use serde_json::{Map, json};

use super::super::super::evaluate::{DataFiles, Evaluator, Scope, Terraform};
use super::super::super::limit::on_a_deep_stack;
use super::super::super::syntax::parse_expression;
use super::super::super::tree::ModuleTree;
use super::super::super::variables::RootVariables;
use super::{Repository, evaluate, group};

const VARIABLES: &str = r#"
variable "key" {}
variable "all" { type = map(object({ name = string, tags = optional(map(string), { a = 1 }) })) }
"#;

/// The steps that a module takes for each key of the map that it is given. `name` must give the key's name.
fn steps(keys: usize, given: &str, name: &str) -> usize {
    let teams = Map::from_iter((0..keys).map(|at| (format!("t{at}"), json!({"name": format!("name-t{at}")}))));
    let main = format!(
        "variable \"teams\" {{}}
        locals {{ teams = var.teams }}
        module \"team\" {{\nsource = \"./team\"\nfor_each = var.teams\nkey = each.key\nall = {given}\n}}"
    );
    let team = format!(
        "{VARIABLES}
        locals {{ all = merge(var.all, {{}}) }}
        module \"inner\" {{\nsource = \"../inner\"\nkey = var.key\nall = local.all\n}}
        output \"name\" {{ value = {name} }}"
    );
    let repository = Repository::of(&[
        ("main.tf", &main),
        ("terraform.tfvars.json", &json!({"teams": teams}).to_string()),
        ("teams.yaml", &json!(teams).to_string()),
        ("team/main.tf", &team),
        ("inner/main.tf", &format!("{VARIABLES}output \"all\" {{ value = var.all }}")),
    ]);
    let count = || {
        let (root, data, ids) = (&repository.root, DataFiles::default(), HashMap::new());
        let node = ModuleTree::read(root, &Default::default()).root;
        let variables = RootVariables::read(root, &node.module, &mut Vec::new());
        let code = parse_expression(r#"alltrue([for key, it in module.team : it.name == "name-${key}"])"#).unwrap();
        let mut evaluator = Evaluator::new(Terraform::new(root, &node, &variables, &ids, &data));
        assert_eq!(evaluator.evaluate(&code, &Scope::default()).unwrap().as_bool(), Ok(true), "{given}, {name}");
        evaluator.steps()
    };
    on_a_deep_stack(count).unwrap()
}

#[test]
fn a_module_that_is_given_its_own_map_takes_linear_work() {
    let plain = "var.all[var.key].name";
    for (given, name) in [
        ("var.teams", plain),
        ("merge(local.teams, { other = { name = \"a\" } })", plain),
        ("{ for key, team in var.teams : key => team if team.name != \"\" }", plain),
        ("each.key != \"\" ? var.teams : {}", plain),
        ("merge([var.teams, {}]...)", plain),
        ("yamldecode(file(\"teams.yaml\"))", plain),
        ("yamldecode(templatefile(\"teams.yaml\", {}))", plain),
        ("var.teams", "lookup(local.all, var.key, null).name"),
        ("var.teams", "module.inner.all[var.key].name"),
        ("var.teams", "one([for key, team in var.all : team.name if key == var.key])"),
        ("var.teams", "one([for team in values(var.all) : team.name if \"name-${var.key}\" == team.name])"),
        ("var.teams", "{ for key, team in module.inner.all : key => team.name }[var.key]"),
        ("var.teams", "contains(keys(var.all), var.key) ? var.all[var.key].name : \"\""),
        ("var.teams", "(values(var.all)[*].name)[index(keys(var.all), var.key)]"),
        ("var.teams", "try(coalesce(var.all, {})[var.key].name, \"\")"),
    ] {
        let (few, many) = (steps(80, given, name), steps(800, given, name));
        assert!(many < 11 * few, "{given}, {name}: {few} steps, then {many}");
    }
}

#[test]
fn eight_thousand_keys_are_far_from_the_limit_of_steps() {
    assert!(steps(8000, "var.teams", "{ for key, team in module.inner.all : key => team.name }[var.key]") < 1_500_000);
}

#[test]
fn instances_share_no_value_that_differs() {
    let cases = [
        "[for n in range(5) : [for at in range(50) : at + n][1]]",
        "[for n in range(5) : [for it in [{ a = { b = n } }] : [for at in range(50) : it.a.b][0]][0] + 1]",
        "[for n in range(5) : [for at in range(50) : range(1, 9)[n]][0]]",
        "[for n in range(5) : ([for at in range(50) : range(1, 9)][*][n])[0]]",
        "[for n in range(5) : concat([n + 1], range(50))[0]]",
    ];
    assert_eq!(evaluate("", &cases), vec![Some(json!([1, 2, 3, 4, 5])); 5]);
}

#[test]
fn a_shared_value_keeps_its_secrets_and_its_doubts() {
    let tags = "tags = { a = [for at in range(50) : sensitive(at)][0], b = try([for at in range(50) : [uuid(), 1][1]][0], 2) }";
    let configuration = Repository::of(&[("main.tf", &group("a", &format!("count = 4\n{tags}")))]).read();
    let last = configuration.declared("azurerm_resource_group.a[3]");
    assert_eq!(last.unknown, [["tags", "a"], ["tags", "b"]]);
    assert!(last.secrets.is_marked(&["tags", "a"]));
}
