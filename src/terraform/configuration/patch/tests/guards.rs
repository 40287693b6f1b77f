//! What an edit must not do.

use super::super::NewResource;
use super::{Checkout, Goal, Setting, set};

const PLAN: &str = "azurerm_service_plan.a";
const CODE: &str =
    "locals {\n  sku = \"B1\"\n}\nresource \"azurerm_service_plan\" \"a\" {\n  sku_name = local.sku\n}\n";

#[test]
fn a_source_stays_if_it_also_feeds_something_else_even_what_is_unknown() {
    for other in [
        "resource \"random_pet\" \"b\" {\n  prefix = local.sku\n}",
        "resource \"azurerm_x\" \"b\" {\n  name = \"${local.sku}-${timestamp()}\"\n}",
        "resource \"azurerm_x\" \"b\" {\n  size = { a = local.sku }[uuid()]\n}",
        "resource \"azurerm_x\" \"b\" {\n  tags = { for key in [\"a\"] : key => format(uuid(), local.sku) }\n}",
        "resource \"azurerm_x\" \"b\" {\n  count = length(uuid())\n  size  = local.sku\n}",
        "resource \"azurerm_x\" \"b\" {\n  count = local.sku == \"B1\" ? 1 : 0\n}",
        "resource \"azurerm_x\" \"b\" {\n  provisioner \"local-exec\" {\n    command = local.sku\n  }\n}",
        "data \"azurerm_x\" \"b\" {\n  name = local.sku\n}",
        "module \"b\" {\n  source = \"example/remote/azurerm\"\n  size   = local.sku\n}",
        "provider \"helm\" {\n  alias = local.sku\n}",
        "module \"b\" {\n  source = \"./b\"\n  a      = local.sku\n}\n-- b/main.tf\nvariable \"a\" {\n  sensitive = true\n}",
    ] {
        let expected = "main.tf\n-  sku_name = local.sku\n+  sku_name = \"S1\"";
        Checkout::of(&format!("{CODE}{other}\n")).gives([set(PLAN, "sku_name", "S1")], expected);
    }
}

#[test]
fn an_unknown_neighbour_in_the_same_map_does_not_hold_the_edit_up() {
    let code = r#"
resource "azurerm_service_plan" "a" {
  for_each = { web = { sku = "B1", zone = uuid() } }
  sku_name = each.value.sku
  zone     = lookup(each.value, "zone", null)
}
"#;
    let lines = Checkout::of(code).mended([set("azurerm_service_plan.a[\"web\"]", "sku_name", "S1")]);
    assert_eq!(lines[2], "+  for_each = { web = { sku = \"S1\", zone = uuid() } }");
}

#[test]
fn a_variables_own_check_and_the_providers_are_obeyed() {
    let code = r#"
variable "sku" {
  validation {
    condition     = contains(["B1", "B2"], var.sku)
    error_message = "Too large."
  }
}
resource "azurerm_service_plan" "a" {
  sku_name = var.sku
}
-- terraform.tfvars
sku = "B1"
"#;
    assert_eq!(Checkout::of(code).mended([set(PLAN, "sku_name", "B2")])[0], "terraform.tfvars");
    assert_eq!(Checkout::of(code).mended([set(PLAN, "sku_name", "S1")])[2], "+  sku_name = \"S1\"");
    Checkout::of(code).leaves(set(PLAN, "sku_name", "Z9"), "the provider would refuse it");
}

#[test]
fn what_cannot_be_known_or_edited_is_left_with_the_reason() {
    let with = |value: &str, rest: &str| Checkout::of(&(CODE.replace("local.sku", value) + rest));
    let wish = || set(PLAN, "sku_name", "S1");
    with("uuid()", "").leaves(wish(), "cannot evaluate");
    with("var.a", "variable \"a\" {\n  sensitive = true\n}\n").leaves(wish(), "a secret");
    with("local.sku", "-- other.tf\nresource {").leaves(wish(), "does not parse");
    let Goal::Set(setting) = wish().1 else { unreachable!() };
    with("local.sku", "").leaves((0, Goal::Set(Setting { is_in_doubt: true, ..setting })), "var_files");
    Checkout::of("-- a.tf.json\n{\"resource\": {\"azurerm_service_plan\": {\"a\": {\"sku_name\": \"B1\"}}}}")
        .leaves(wish(), "is JSON");
}

#[test]
fn a_wish_that_the_code_has_met_needs_nothing() {
    let patch = Checkout::of(CODE).patch([set(PLAN, "sku_name", "B1")]);
    assert!(patch.findings[&0].edits.is_empty() && patch.findings[&0].left.is_empty() && patch.file_count() == 0);
}

#[test]
fn no_line_that_may_hold_a_secret_is_shown() {
    let code = r#"
variable "sku" {}
variable "a" {}
variable "b" {
  sensitive = true
}
resource "azurerm_service_plan" "a" {
  sku_name       = var.sku
  admin_password = var.a
}
-- terraform.tfvars
sku = "B1"
"#;
    for secret in [
        "a = \"sunshine\"",
        "b = \"sunshine\"",
        "db_password = \"sunshine\"",
        "# The password is sunshine.",
        "token = <<END\nsunshine\nEND",
    ] {
        let checkout = Checkout::of(&format!("{code}{secret}\n"));
        let patch = checkout.patch([set(PLAN, "sku_name", "S1")]);
        let (preview, own) = (patch.preview(), &patch.findings[&0]);
        assert!(preview.diff.contains("+sku = \"S1\"") && !preview.diff.contains("sunshine"), "{}", preview.diff);
        assert!(preview.lacks_context && own.diff.is_none(), "{secret}");
    }
    let code =
        CODE.replace("\"B1\"", "{ sku = \"B1\", password = \"sunshine\" }").replace("local.sku", "local.sku.sku");
    let patch = Checkout::of(&code).patch([set(PLAN, "sku_name", "S1")]);
    assert_eq!((patch.preview().diff, patch.preview().withheld), (String::new(), ["main.tf".into()].into()));
    assert!(patch.findings[&0].edits.iter().all(|edit| edit.code.is_none()));
}

#[test]
fn a_secret_in_a_default_is_not_copied_to_the_call() {
    let module = "variable \"tags\" {\n  default = { a = \"q7Zk3vN8xW1r\" }\n}\nresource \"azurerm_x\" \"a\" {\n  tags = var.tags\n}\n";
    let checkout = Checkout::of(&format!("module \"a\" {{\n  source = \"./a\"\n}}\n-- a/main.tf\n{module}"));
    let lines = checkout.mended([set("module.a.azurerm_x.a", "tags/b", "c")]);
    assert_eq!(lines.last().unwrap(), "+  tags = merge(var.tags, { b = \"c\" })");
}

#[test]
fn hundreds_of_overrides_in_one_root_stay_within_its_trials() {
    let block = |number| format!("resource \"azurerm_x\" \"a{number}\" {{\n  count = 2\n  size  = 1\n}}\n");
    let wishes = (0..300).map(|number| set(&format!("azurerm_x.a{number}[1]"), "size", 2));
    let lines = Checkout::of(&String::from_iter((0..300).map(block))).mended(wishes);
    assert_eq!(lines.iter().filter(|line| *line == "+  size  = count.index == 1 ? 2 : 1").count(), 300);
}

#[test]
fn an_import_is_not_printed_without_the_block_that_it_needs() {
    let code =
        CODE.replace("\"B1\"", "{ sku = \"B1\", password = \"sunshine\" }").replace("local.sku", "local.sku.sku");
    let (code, plan) =
        (format!("module \"a\" {{\n  source = \"./a\"\n}}\n-- a/main.tf\n{code}"), format!("module.a.{PLAN}"));
    let new = NewResource {
        terraform_type: "azurerm_x".to_owned(),
        name: "b".to_owned(),
        id: "/b".to_owned(),
        arguments: Default::default(),
        neighbours: vec![(plan.parse().unwrap(), "/a".to_owned())],
    };
    let preview = Checkout::of(&code).patch([set(&plan, "sku_name", "S1"), (0, Goal::Declare(new))]).preview();
    assert_eq!((preview.diff, preview.withheld), (String::new(), ["imports.tf".into(), "a/main.tf".into()].into()));
}

#[test]
fn a_secret_is_known_by_where_it_goes_and_by_its_variable_in_any_file() {
    for user in [
        "variable \"a\" {\n  sensitive = true\n}\n-- z.auto.tfvars\na = \"other\"\n",
        "variable \"a\" {}\nprovider \"azurerm\" {\n  client_secret = var.a\n}\n",
        "variable \"a\" {}\nresource \"azurerm_x\" \"b\" {\n  value = \"Server=db;Password=${var.a}\"\n}\n",
        "variable \"a\" {}\nmodule \"b\" {\n  source = \"./b\"\n  admin_password = var.a\n}\n-- b/main.tf\nvariable \"admin_password\" {}\n",
    ] {
        let code = CODE.replace("local.sku", "var.sku") + "variable \"sku\" {}\n" + user;
        let checkout = Checkout::of(&(code + "-- terraform.tfvars\nsku = \"B1\"\na = \"sunshine\"\n"));
        let diff = checkout.patch([set(PLAN, "sku_name", "S1")]).preview().diff;
        assert!(diff.contains("+sku = \"S1\"") && !diff.contains("sunshine"), "{user}: {diff}");
    }
}
