//! What is unknown, and what a block's arguments become.

mod data_files;
mod growth;

use serde_json::{Value, json};

use super::super::{Ignores, Origin};
use super::{GROUPS, Repository, evaluate, group};

/// The value of each expression beside the `declarations`, in a repository that may hold other files.
pub fn evaluate_in(repository: &Repository, declarations: &str, expressions: &[&str]) -> Vec<Option<Value>> {
    let (values, gaps) = probe(repository, declarations, expressions);
    assert_eq!(gaps, [""; 0]);
    values
}

fn probe(repository: &Repository, declarations: &str, expressions: &[&str]) -> (Vec<Option<Value>>, Vec<String>) {
    let tags = expressions.iter().enumerate().map(|(at, it)| format!("t{at} = jsonencode(\n{it}\n)\n"));
    let main = declarations.to_owned() + &group("probe", &format!("tags = {{\n{}}}", String::from_iter(tags)));
    std::fs::write(repository.root.directory.join("main.tf"), main).unwrap();
    let configuration = repository.read();
    let tags = configuration.tags("probe");
    let value = |at| Some(serde_json::from_str(tags[format!("t{at}")].as_str()?).unwrap());
    ((0..expressions.len()).map(value).collect(), configuration.gaps.into_iter().map(|gap| gap.reason).collect())
}

const UNKNOWNS: &str = r#"
variable "unset" {}
variable "secret" {
  default   = "hunter2"
  sensitive = true
}
variable "passing" {
  default   = "hunter2"
  ephemeral = true
}
locals {
  partial = { a = 1, b = var.unset }
  failing = {}.a
}
"#;

#[test]
fn what_an_unknown_value_could_change_is_unknown() {
    let cases = [
        "var.unset",
        "var.secret",
        "length(var.passing)",
        "nonsensitive(var.secret)",
        "sensitive(1)",
        "path.cwd",
        "timestamp()",
        "(true ? {} : var.unset) == {}",
        "(true ? {a = []} : var.unset).a == []",
        r#"provider::a::lower("A")"#,
        "local.undeclared",
        "try(local.failing, 1)",
        "var.unset ? 1 : 1",
        "var.unset == null",
        "true && var.unset",
        "try(var.unset.a, 1)",
        "try([var.unset.a, 2][1], 1)",
        "try(file(\"a\"), 1)",
        "can(var.unset.a)",
        "merge(var.unset, {a = 1}).a",
        "{(var.unset) = 1, a = 2}.a",
        "length(toset([1, var.unset]))",
        "length(flatten([1, var.unset]))",
        "length(compact([var.unset]))",
        "length([for it in [1] : it if var.unset])",
        "contains([1, var.unset], 2)",
        "coalesce(var.unset, 1)",
        "lookup(local.partial, \"b\", 1)",
    ];
    for (case, value) in cases.iter().zip(evaluate(UNKNOWNS, &cases)) {
        assert_eq!(value, None, "{case}");
    }
}

#[test]
fn what_it_could_not_change_is_known() {
    let cases = [
        ("local.partial.a", json!(1)),
        ("keys(merge(local.partial, {c = var.secret}))", json!(["a", "b", "c"])),
        ("try(local.partial.c, 2)", json!(2)),
        ("try(local.partial, {}).a", json!(1)),
        ("length([var.unset, 1])", json!(2)),
        ("true ? 1 : var.unset", json!(1)),
        ("var.unset && false", json!(false)),
        ("coalesce(\"a\", var.unset)", json!("a")),
        ("local.partial != null", json!(true)),
        ("terraform.workspace", json!("prod")),
    ];
    for ((case, expected), value) in cases.iter().zip(evaluate(UNKNOWNS, &cases.each_ref().map(|case| case.0))) {
        assert_eq!(value.as_ref(), Some(expected), "{case}");
    }
}

#[test]
fn another_resource_gives_what_is_written_and_its_id_in_the_state() {
    let other = "name = \"one\"\nlocation = \"West Europe\"\nmanaged_by = \"x\"\nadmin_password = \"hunter2\"
        lifecycle { ignore_changes = [managed_by] }";
    let tags = r#"tags = {
        name = azurerm_resource_group.a.name, place = azurerm_resource_group.a.location
        id = azurerm_resource_group.a.id, found = data.azurerm_resource_group.c.id
        ignored = azurerm_resource_group.a.managed_by, secret = azurerm_resource_group.a.admin_password
        computed = try(azurerm_resource_group.a.tags, "none"), new = azurerm_resource_group.new.id
    }"#;
    let main = group("a", other) + &group("b", tags) + &group("new", "") + "data \"azurerm_resource_group\" \"c\" {}";
    let state = [("azurerm_resource_group.a", "one"), ("data.azurerm_resource_group.c", "three")];
    let configuration = Repository::of(&[("main.tf", &main)]).read_with(&state);
    let (id, found) = (format!("{GROUPS}/one"), format!("{GROUPS}/three"));
    assert_eq!(configuration.tags("b"), json!({"name": "one", "place": "westeurope", "id": id, "found": found}));
    let unknown = ["computed", "ignored", "new", "secret"].map(|key| ["tags", key]);
    assert_eq!(configuration.declared("azurerm_resource_group.b").unknown, unknown);
}

#[test]
fn modules_take_inputs_and_give_outputs() {
    let main = r#"
module "m" {
  source   = "./m"
  for_each = { x = 2, y = 0 }
  size     = each.value
  tier     = null
}
module "unsure" {
  source = "./m"
  count  = var.unset
}
"#
    .to_owned()
        + &group("a", "tags = { all = join(\",\", module.m[\"x\"].names), hidden = module.m.x.hidden }");
    let module = r#"
variable "size" {}
variable "tier" {
  default  = "hot"
  nullable = false
}
output "names" { value = azurerm_resource_group.g[*].name }
output "hidden" {
  value     = 1
  sensitive = true
}
"#
    .to_owned()
        + &group("g", "count = var.size\nname = \"${var.tier}${count.index}\"");
    let configuration = Repository::of(&[("main.tf", &main), ("m/main.tf", &module)]).read();
    assert_eq!(configuration.tags("a"), json!({"all": "hot0,hot1"}));
    let creates: Vec<_> = configuration.creates.iter().map(|create| create.name.as_deref()).collect();
    assert_eq!(creates, [None, Some("hot0"), Some("hot1")]);
    let declaration = &configuration.declared(r#"module.m["x"].azurerm_resource_group.g[1]"#).declaration;
    assert!(matches!(declaration.origin, Origin::Local));
    assert_eq!(declaration.source.to_string(), "m/main.tf:12");
    for (address, fate) in [
        (r#"module.m["x"].azurerm_resource_group.g[2]"#, "destroyed"),
        (r#"module.m["y"].azurerm_resource_group.g[0]"#, "destroyed"),
        (r#"module.m["z"].azurerm_resource_group.g[0]"#, "destroyed"),
        ("module.unsure[3].azurerm_resource_group.g[0]", "perhaps kept"),
        ("module.unsure[3].azurerm_resource_group.other", "destroyed"),
        ("module.gone.azurerm_resource_group.g", "destroyed"),
    ] {
        assert_eq!(configuration.fate_of(address), fate, "{address}");
    }
}

#[test]
fn blocks_take_the_shape_of_a_state() {
    let dynamic =
        |each| format!("dynamic \"subnet\" {{\nfor_each = {each}\niterator = it\ncontent {{ name = it.value }}\n}}");
    let fixed = "subnet { name = \"a\" }\n";
    let cases: [(String, Value, &[&[&str]]); 6] = [
        (fixed.to_owned() + &dynamic("[\"b\"]"), json!([{"name": "a"}, {"name": "b"}]), &[]),
        (dynamic("{}"), json!([]), &[]),
        (fixed.to_owned() + &dynamic("var.unset"), Value::Null, &[&["subnet"]]),
        (dynamic("[var.unset]"), json!([{}]), &[&["subnet", "name"]]),
        (
            "subnet = [{ name = \"a\", id = null }, { name = var.unset }]".into(),
            json!([{"name": "a"}, {}]),
            &[&["subnet", "name"]],
        ),
        ("address_space = [\"10.0.0.0/8\", var.unset]".into(), Value::Null, &[&["address_space"]]),
    ];
    for (body, subnets, unknown) in cases {
        let main = format!("resource \"azurerm_virtual_network\" \"a\" {{\n{body}\n}}");
        let configuration = Repository::of(&[("main.tf", &main)]).read();
        let declared = configuration.declared("azurerm_virtual_network.a");
        let expected = if subnets.is_null() { json!({}) } else { json!({"subnet": subnets}) };
        assert_eq!(declared.values.value(), expected, "{body}");
        assert_eq!(declared.unknown, unknown, "{body}");
    }
}

#[test]
fn only_what_is_compared_is_kept_and_no_secret_is() {
    let main = r#"resource "azurerm_key_vault" "a" {
  name                = "vault"
  resource_group_name = "group"
  secret_id           = "hunter2"
  other_id            = sensitive("hunter2")
  subnet_id           = azurerm_subnet.a["x"].id
  access_policy {
    object_id = "me"
  }
}"#;
    let configuration = Repository::of(&[("main.tf", main)]).read();
    let declared = configuration.declared("azurerm_key_vault.a");
    assert_eq!(declared.values.value()["access_policy"], json!([{"object_id": "me"}]));
    assert!(!declared.values.value().to_string().contains("hunter2"));
    assert_eq!(json!(configuration.creates[0].places), json!({"resource_group_name": "group"}));
    let arguments = declared.declaration.arguments.iter();
    let arguments = arguments.map(|it| json!([it.path.join("."), it.source.line, it.is_literal, it.expression]));
    let expected = [
        json!(["secret_id", 4, true, null]),
        json!(["other_id", 5, false, null]),
        json!(["subnet_id", 6, false, "azurerm_subnet.a[\"x\"].id"]),
        json!(["access_policy", 7, true, null]),
        json!(["access_policy.object_id", 8, true, null]),
    ];
    assert_eq!(arguments.skip(2).collect::<Vec<_>>(), expected);
}

pub fn ignored(ignores: &Ignores) -> String {
    let Ignores::Paths(paths) = ignores else { return "all".into() };
    let path = |steps: &Vec<_>| steps.iter().map(ToString::to_string).collect::<Vec<_>>().join("/");
    paths.iter().map(path).collect::<Vec<_>>().join(" ")
}

#[test]
fn ignore_changes_is_read_in_every_form() {
    for (written, expected) in [
        ("all", "all"),
        (r#"["*"]"#, "all"),
        ("[]", ""),
        (r#"[tags, "location"]"#, "tags location"),
        (r#"[tags["a.b"], tags.c, "tags.d", "tags[\"e\"]", "tags.%"]"#, "tags/a.b tags/e tags"),
        ("[body.properties.sku]", "body/properties/sku"),
        (r#"[a[0].b, a.1.b, "a.2.b", a[0].tags["x"]]"#, "a[0]/b a[1]/b a[2]/b a[0]/tags/x"),
    ] {
        let main = group("a", &format!("lifecycle {{\nignore_changes = {written}\n}}"));
        let configuration = Repository::of(&[("main.tf", &main)]).read();
        assert_eq!(ignored(&configuration.declared("azurerm_resource_group.a").declaration.ignores), expected);
    }
}
