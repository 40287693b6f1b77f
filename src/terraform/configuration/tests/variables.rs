//! What sets a root's variables.

use serde_json::json;

use super::{Repository, group};

fn repository(files: &[(&str, &str)]) -> Repository {
    let names = ["a", "b", "c", "d", "e"];
    let variables = names.map(|name| format!("variable \"{name}\" {{ default = \"default\" }}\n")).concat();
    let tags = names.map(|name| format!("{name} = var.{name}")).join(", ");
    let main = variables + &group("g", &format!("name = var.a\ntags = {{ {tags} }}"));
    Repository::of(&[&[("main.tf", &*main)], files].concat())
}

#[test]
fn later_sources_outrank_earlier_ones() {
    let mut repository = repository(&[
        ("terraform.tfvars", "c = \"own\"\nd = \"own\""),
        ("a.auto.tfvars.json", r#"{"d": "${auto}", "e": "auto"}"#),
        ("env/prod.tfvars", "e = \"given\""),
        ("env/test.tfvars", "a = \"other\""),
    ]);
    repository.root.inputs.values.extend(["b", "c"].map(|name| (name.to_owned(), json!("input"))));
    assert_eq!(repository.read().tags("g"), json!({"b": "input", "c": "own", "d": "${auto}"}));

    repository.root.inputs.files = Some(vec!["env/prod.tfvars".into()]);
    let all = json!({"a": "default", "b": "input", "c": "own", "d": "${auto}", "e": "given"});
    assert_eq!(repository.read().tags("g"), all);

    repository.root.inputs.unknown = vec!["*".into()];
    assert_eq!(repository.read().tags("g"), json!({}));
}

#[test]
fn a_broken_file_of_variables_leaves_only_later_ones_known() {
    let configuration = repository(&[("terraform.tfvars", "a = "), ("z.auto.tfvars", "b = 1")]).read();
    assert_eq!(configuration.tags("g"), json!({"b": "1"}));
    assert_eq!(configuration.gaps[0].scope, "terraform.tfvars");
}

#[test]
fn a_state_that_contradicts_the_variables_shows_that_they_are_set_elsewhere() {
    let mut repository = repository(&[("terraform.tfvars", "b = \"own\"")]);
    let is_trusted = |repository: &Repository, state: &[(&str, &str)]| {
        let configuration = repository.read_with(state);
        let is_trusted = configuration.tags("g")["b"] == "own";
        assert_eq!(configuration.notes.iter().any(|note| note.contains("`var_files`")), !is_trusted);
        is_trusted
    };
    assert!(is_trusted(&repository, &[("azurerm_resource_group.g", "DEFAULT")]));
    assert!(!is_trusted(&repository, &[("azurerm_resource_group.g", "prod")]));

    repository.write("more.tf", group("each", "for_each = toset([var.c])") + &group("fixed", "name = \"a\""));
    assert!(!is_trusted(&repository, &[("azurerm_resource_group.each[\"prod\"]", "x")]));
    assert!(is_trusted(&repository, &[("azurerm_resource_group.fixed", "b"), ("azurerm_resource_group.gone", "c")]));

    repository.root.inputs.files = Some(Vec::new());
    assert!(is_trusted(&repository, &[("azurerm_resource_group.g", "prod")]));
}
