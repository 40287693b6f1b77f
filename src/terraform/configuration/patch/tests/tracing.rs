//! Where a value is written, and where it is overridden.

use serde_json::{Value, json};

use super::{Checkout, Goal, in_second, set};

const PLAN: &str = "azurerm_service_plan.a";

fn plan(value: &str, rest: &str) -> Checkout {
    Checkout::of(&format!("resource \"azurerm_service_plan\" \"a\" {{\n  sku_name = {value}\n}}\n{rest}"))
}

#[test]
fn a_value_is_edited_where_it_is_written_whatever_leads_there() {
    for value in [
        "local.a.sku",
        "lookup(local.a, \"sku\", \"F1\")",
        "try(local.a.none, local.a[\"sku\"])",
        "merge({ sku = \"F1\" }, local.a).sku",
        "1 > 2 ? \"F1\" : (local.a.sku)",
        "upper(tomap(local.a).sku)",
        "[for it in [local.a] : it.sku][0]",
        "{ for key, it in local.a : \"x${key}\" => it }.xsku",
        "concat([\"F1\"], [local.a.sku])[1]",
    ] {
        let expected = match value.starts_with("try") {
            true => "main.tf\n-  a = { sku = \"B1\" }\n+  a = { sku = \"B1\", none = \"S1\" }",
            false => "main.tf\n-  a = { sku = \"B1\" }\n+  a = { sku = \"S1\" }",
        };
        plan(value, "locals {\n  a = { sku = \"B1\" }\n}\n").gives([set(PLAN, "sku_name", "S1")], expected);
    }
    plan("\"P${local.size}v3\"", "locals {\n  size = 1\n}\n")
        .gives([set(PLAN, "sku_name", "P2v3")], "main.tf\n-  size = 1\n+  size = 2");
}

#[test]
fn a_member_of_a_data_file_keeps_that_files_style() {
    let yaml =
        "-- plans.yaml\nweb:\n  sku: B1 # Small.\n  tags:\n    team: 'shop'\n    old: x\n  ranges:\n  - a\n  - b\n";
    let json = "-- plans.json\n{\n  \"web\": {\n    \"sku\": \"B1\",\n    \"tags\": {\n      \"team\": \"shop\",\n      \"old\": \"x\"\n    },\n    \"ranges\": [\"a\", \"b\"]\n  }\n}\n";
    let checkout = |read: &str, file: &str| {
        let code = "resource \"azurerm_x\" \"a\" {\n  sku    = local.all.web.sku\n  tags   = local.all.web.tags\n  ranges = local.all.web.ranges\n}\n";
        Checkout::of(&format!("{code}locals {{\n  all = {read}\n}}\n{file}"))
    };
    let at = |path, value: Value| set("azurerm_x.a", path, value);
    let wishes = || {
        [
            at("sku", json!("S1")),
            at("tags/old", Value::Null),
            at("tags/on: call", json!("no")),
            at("ranges", json!(["b", "c"])),
        ]
    };
    checkout("yamldecode(file(\"plans.yaml\"))", yaml).gives(
        wishes(),
        "plans.yaml\n-  sku: B1 # Small.\n+  sku: S1 # Small.\n-    old: x\n+    \"on: call\": \"no\"\n-  - a\n+  - c",
    );
    checkout("jsondecode(file(\"${path.module}/plans.json\"))", json).gives(
        wishes(),
        "plans.json\n-    \"sku\": \"B1\",\n+    \"sku\": \"S1\",\n-      \"old\": \"x\"\n+      \"on: call\": \"no\"\n\
         -    \"ranges\": [\"a\", \"b\"]\n+    \"ranges\": [\"b\", \"c\"]",
    );
    plan("var.sku", "variable \"sku\" {}\n-- terraform.tfvars.json\n{\"sku\": \"B1\"}")
        .gives([set(PLAN, "sku_name", "S1")], "terraform.tfvars.json\n-{\"sku\": \"B1\"}\n+{\"sku\": \"S1\"}");
}

const ENVIRONMENTS: &str =
    "variable \"env\" {}\n-- dev.env.tfvars\nenv = \"dev\"\n-- prod.env.tfvars\nenv = \"prod\"\n";

#[test]
fn one_environment_gets_its_own_value_and_all_together_change_the_source() {
    let shared = || plan("var.sku", &format!("variable \"sku\" {{\n  default = \"B1\"\n}}\n{ENVIRONMENTS}"));
    let (dev, prod) = (|| set(PLAN, "sku_name", "S1"), || in_second(set(PLAN, "sku_name", "S1")));
    shared().gives([prod()], "prod.env.tfvars\n+sku = \"S1\"");
    shared().gives([dev(), prod()], "main.tf\n-  default = \"B1\"\n+  default = \"S1\"");
    plan("\"B1\"", ENVIRONMENTS)
        .gives([prod()], "main.tf\n-  sku_name = \"B1\"\n+  sku_name = var.env == \"prod\" ? \"S1\" : \"B1\"");
    plan("\"B1\"", "-- dev.env.tfvars\n-- prod.env.tfvars\n")
        .leaves(prod(), "would also change azurerm_service_plan.a in dev");
}

#[test]
fn a_modules_default_is_overridden_in_the_one_call() {
    let code = r#"
module "a" {
  source = "./plan"
}
module "b" {
  source = "./plan"
}
-- plan/main.tf
variable "tags" {
  default = { team = "shop" }
}
resource "azurerm_service_plan" "a" {
  tags = var.tags
}
"#;
    let at = |key, value| set("module.b.azurerm_service_plan.a", key, value);
    Checkout::of(code).gives(
        [at("tags/team", "till"), at("tags/cost", "7")],
        "main.tf\n+  tags   = { cost = \"7\", team = \"till\" }",
    );
}

const SHARED: &str = r#"
locals {
  tags = {
    team = "shop"
  }
}
resource "azurerm_x" "a" {
  for_each = toset(["one", "two"])
  size     = 1
  tags     = local.tags
}
resource "azurerm_x" "b" {
  tags = local.tags
}
"#;
const USERS: [&str; 3] = ["azurerm_x.a[\"one\"]", "azurerm_x.a[\"two\"]", "azurerm_x.b"];

#[test]
fn what_all_users_have_gained_is_one_edit_that_each_finding_names() {
    let wishes = || USERS.map(|user| set(user, "tags/owner id", "7"));
    let patch = Checkout::of(SHARED).patch(wishes());
    assert!(patch.findings.values().all(|it| it.edits.len() == 1 && it.edits == patch.findings[&0].edits));
    Checkout::of(SHARED)
        .gives(wishes(), "main.tf\n-    team = \"shop\"\n+    team       = \"shop\"\n+    \"owner id\" = \"7\"");
}

#[test]
fn what_one_user_has_lost_is_overridden_for_that_one() {
    let gives = |wishes: Vec<_>, line: &str| assert_eq!(Checkout::of(SHARED).mended(wishes).last().unwrap(), line);
    gives(
        vec![set(USERS[2], "tags/team", "till"), set(USERS[2], "tags/a", "b")],
        r#"+  tags = merge(local.tags, { a = "b", team = "till" })"#,
    );
    gives(
        vec![set(USERS[0], "tags/team", "till")],
        r#"+  tags     = merge(local.tags, each.key == "one" ? { team = "till" } : {})"#,
    );
    gives(
        vec![set(USERS[2], "tags/team", Value::Null)],
        r#"+  tags = { for key, value in local.tags : key => value if !(key == "team") }"#,
    );
    gives(
        vec![set(USERS[0], "size", 2), set(USERS[1], "size", 3)],
        r#"+  size     = each.key == "one" ? 2 : each.key == "two" ? 3 : 1"#,
    );
    gives(vec![set(USERS[1], "zone", "2")], r#"+  zone     = each.key == "two" ? "2" : null"#);
}

#[test]
fn nested_blocks_are_edited_added_and_taken_out_whether_they_are_dynamic_or_not() {
    let code = r#"
locals {
  rules = [
    { port = 80 },
    { port = 81 },
  ]
}
resource "azurerm_x" "a" {
  name = "a"

  limits { most = 1 }

  rule {
    port = 1
  }

  dynamic "rule" {
    for_each = local.rules
    iterator = it
    content {
      port = it.value.port
    }
  }
}
"#;
    let at = |path, value: Value| [set("azurerm_x.a", path, value)];
    Checkout::of(code).gives(at("rule/2/port", json!(82)), "main.tf\n-    { port = 81 },\n+    { port = 82 },");
    Checkout::of(code).gives(at("rule/1", Value::Null), "main.tf\n-    { port = 80 },");
    assert_eq!(Checkout::of(code).mended(at("rule/0", Value::Null)).iter().filter(|it| it.starts_with('-')).count(), 4);
    Checkout::of(code).gives(
        at("rule/3", json!({"port": 2, "name": "b", "from": [{"range": "*"}]})),
        "main.tf\n+\n+  rule {\n+    name = \"b\"\n+    port = 2\n+\n+    from {\n+      range = \"*\"\n+    }\n+  }",
    );
    Checkout::of(code).gives(
        at("limits/0/least", json!(0)),
        "main.tf\n-  limits { most = 1 }\n+  limits {\n+    most  = 1\n+    least = 0\n+  }",
    );
}

#[test]
fn a_list_keeps_the_references_and_comments_of_the_items_that_stay() {
    let code = "locals {\n  own = \"a\"\n}\nresource \"azurerm_x\" \"a\" {\n  ranges = [\n    local.own, # Ours.\n    \"b\",\n    \"c\"\n  ]\n}\n";
    Checkout::of(code).gives(
        [set("azurerm_x.a", "ranges", json!(["a", "c", "d"]))],
        "main.tf\n-    \"b\",\n-    \"c\"\n+    \"c\",\n+    \"d\",",
    );
}

#[test]
fn an_import_block_imports_only_where_it_is_needed() {
    let import = |id: &str| Goal::Import { address: PLAN.parse().unwrap(), id: id.to_owned() };
    plan("\"B1\"", "")
        .gives([(0, import("/a"))], "imports.tf\n+import {\n+  to = azurerm_service_plan.a\n+  id = \"/a\"\n+}");
    let lines = plan("\"B1\"", ENVIRONMENTS).mended([(0, import("/a")), (1, import("/b"))]);
    assert_eq!(lines[2], r#"+  for_each = var.env == "dev" ? ["/a"] : var.env == "prod" ? ["/b"] : []"#);
    plan("\"B1\"", "-- dev.env.tfvars\n-- prod.env.tfvars\n").leaves((1, import("/b")), "would import in dev too");
    let taken = format!("import {{\n  for_each = []\n  to = {PLAN}\n  id = each.value\n}}\n");
    plan("\"B1\"", &taken).leaves((0, import("/a")), "one import block");
}

#[test]
fn ignoring_joins_what_is_there() {
    let ignore =
        |reference: &str| (0, Goal::Ignore { address: PLAN.parse().unwrap(), reference: reference.to_owned() });
    for (lifecycle, expected) in [
        ("", "+\n+  lifecycle {\n+    ignore_changes = [sku_name, tags[\"a\"]]\n+  }"),
        ("\n  lifecycle {\n    prevent_destroy = true\n  }", "+    ignore_changes  = [sku_name, tags[\"a\"]]"),
        (
            "\n  lifecycle {\n    ignore_changes = [sku_name]\n  }",
            "-    ignore_changes = [sku_name]\n+    ignore_changes = [sku_name, tags[\"a\"]]",
        ),
    ] {
        plan(&format!("\"B1\"{lifecycle}"), "")
            .gives([ignore("sku_name"), ignore("tags[\"a\"]")], &format!("main.tf\n{expected}"));
    }
}

#[test]
fn a_block_may_be_empty_and_may_go_for_one_instance_or_with_its_lists_last_item() {
    plan("\"B1\"", "").gives([set(PLAN, "logs/0", json!({}))], "main.tf\n+\n+  logs {}");
    let code = |each: &str| {
        format!(
            "resource \"azurerm_x\" \"a\" {{\n  count = 2\n  dynamic \"rule\" {{\n    for_each = {each}\n    content {{\n      kind = \"a\"\n    }}\n  }}\n}}\n"
        )
    };
    let both = |path, value: Value| [0, 1].map(|at| set(&format!("azurerm_x.a[{at}]"), path, value.clone()));
    let [one, _] = both("rule/0", Value::Null);
    assert_eq!(Checkout::of(&code("[1]")).mended([one])[2], "+    for_each = count.index == 0 ? [] : [1]");
    assert_eq!(Checkout::of(&code("[1]")).mended(both("rule/0/kind", json!("b")))[2], "+      kind = \"b\"");
    Checkout::of(&(code("yamldecode(file(\"a.yaml\")).rules") + "-- a.yaml\nrules:\n  - a: 1\n"))
        .gives(both("rule/0", Value::Null), "a.yaml\n-rules:\n-  - a: 1\n+rules: []");
}

#[test]
fn optional_members_of_one_input_are_each_set_in_the_call() {
    let code = r#"
module "a" {
  source = "./a"
}
-- a/main.tf
variable "sizes" {
  type    = object({ a = optional(number, 1), b = optional(number, 1) })
  default = {}
}
resource "azurerm_x" "a" {
  size = var.sizes.a
}
resource "azurerm_x" "b" {
  size = var.sizes.b
}
"#;
    let wishes = [set("module.a.azurerm_x.a", "size", 2), set("module.a.azurerm_x.b", "size", 3)];
    Checkout::of(code).gives(wishes, "main.tf\n+  sizes  = { a = 2, b = 3 }");
}
