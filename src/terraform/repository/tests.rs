use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::terraform::configuration::Root;

fn checkout(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn found(folder: &TempDir, keys: &str) -> Vec<FoundRoot> {
    let spec: RepoSpec = toml::from_str(&format!("path = {:?}\n{keys}", folder.path())).unwrap();
    let env = [("TF_VAR_region", "north"), ("STAGE", "prod"), ("ARM_CLIENT_SECRET", "hush")].into_iter().collect();
    survey(&spec, &env, &Reader::default()).unwrap().roots
}

fn root(found: &FoundRoot, workspace: &str) -> Root {
    found.module.root(Some(workspace)).ok().unwrap()
}

fn addresses(found: &FoundRoot) -> Result<Vec<&str>, String> {
    found
        .states
        .as_ref()
        .map_err(ToString::to_string)
        .map(|states| states.iter().map(|state| state.uri.as_str()).collect())
}

#[test]
fn a_units_inputs_are_known_only_where_nothing_else_decides_them() {
    let shared = "locals {\n size = 2\n}\ninputs = { tier = \"basic\", zone = 1, size = local.size }\n";
    let unit = r#"
        include "root" {
          path   = find_in_parent_folders()
          expose = true
        }
        terraform { source = "../module" }
        locals {
          one   = local.other
          other = local.one
        }
        inputs = merge({ tier = "premium", big = include.root.locals.size > 1 }, {
          stage = get_env("STAGE", "dev")
          zone  = dependency.hub.outputs.zone
          loop  = local.one
        })
    "#;
    let passes_files =
        "terraform {\n source = \"../module\"\n extra_arguments \"a\" {\n optional_var_files = [\"a\"]\n }\n}";
    let folder = checkout(&[
        ("terragrunt.hcl", shared),
        ("a/terragrunt.hcl", unit),
        ("b/terragrunt.hcl", passes_files),
        ("module/main.tf", ""),
    ]);
    let roots = found(&folder, "unknown_variables = ['db_*']");
    assert_eq!(Vec::from_iter(roots.iter().map(|it| it.name.as_str())), ["a", "b"]);
    let Root { directory, inputs, .. } = root(&roots[0], "default");
    assert!(directory.ends_with("module"));
    assert_eq!(Value::from(inputs.values), json!({"tier": "premium", "big": true, "size": 2}));
    assert_eq!(inputs.unknown, ["loop", "stage", "zone", "db_*", "region"]);
    assert_eq!(root(&roots[1], "default").inputs.unknown[0], "*");
}

#[test]
fn a_generated_backend_is_found_and_no_secret_gets_into_an_address() {
    let unit = |key: &str| {
        let block = format!("storage_account_name = \"a\"\ncontainer_name = \"c\"\nkey = \"${{{key}}}.tfstate\"");
        let contents = format!("terraform {{\nbackend \"azurerm\" {{\n{block}\n}}\n}}");
        format!("generate \"backend\" {{\npath = \"backend.tf\"\ncontents = <<EOF\n{contents}\nEOF\n}}\n")
    };
    let [plain, secret] = ["STAGE", "ARM_CLIENT_SECRET"].map(|name| unit(&format!("get_env({name:?})")));
    let roots = found(&checkout(&[("a/terragrunt.hcl", &plain), ("b/terragrunt.hcl", &secret)]), "");
    assert_eq!(addresses(&roots[0]).unwrap(), ["azurerm://a/c/prod.tfstate"]);
    assert!(addresses(&roots[1]).unwrap_err().contains("no known `key`"));
}

#[test]
fn a_unit_has_terraforms_expressions_and_no_fallback_for_what_is_only_unknown() {
    let unit = r#"
        locals { shared = read_terragrunt_config("../shared.hcl") }
        inputs = {
          spaces   = [for at in range(2) : cidrsubnet(local.shared.locals.space, 8, at)]
          absent   = try(local.shared.locals.zone, "none")
          upstream = try(local.shared.dependency.hub.outputs.id, "none")
          folder   = basename(dirname("${get_terragrunt_dir()}/a"))
        }
    "#;
    let shared = "locals { space = \"10.1.0.0/16\" }\ndependency \"hub\" { config_path = \"hub\" }";
    let folder = checkout(&[("shared.hcl", shared), ("app/terragrunt.hcl", unit), ("app/main.tf", "")]);
    let inputs = root(&found(&folder, "")[0], "default").inputs;
    let expected = json!({"spaces": ["10.1.0.0/24", "10.1.1.0/24"], "absent": "none", "folder": "app"});
    assert_eq!((Value::from(inputs.values), inputs.unknown[0].as_str()), (expected, "upstream"));
}

#[test]
fn generated_code_is_read_whatever_its_white_space_and_its_unknown_parts() {
    let generate = |contents: &str| {
        let unit = format!("generate \"a\" {{\npath = \"a.tf\"\ncontents = <<-EOF\n{contents}\nEOF\n}}\n");
        found(&checkout(&[("terragrunt.hcl", &unit.replace('\n', "\r\n")), ("main.tf", "")]), "").remove(0)
    };
    let backend = "terraform {\n  \nbackend \"azurerm\" {\nstorage_account_name = \"a\"\ncontainer_name = \"c\"
        key = \"k\"\nclient_id = \"${run_cmd(\"id\")}\"\n}\n}";
    let unit = generate(backend);
    assert_eq!(addresses(&unit).unwrap(), ["azurerm://a/c/k"]);
    assert!(unit.module.root(None).is_ok());
    let by_local =
        "locals {\r\ncode = <<EOF\r\nmodule \"m\" {}\r\nEOF\r\n}\r\ngenerate \"a\" { contents = local.code }";
    assert!(found(&checkout(&[("terragrunt.hcl", by_local), ("main.tf", "")]), "")[0].module.root(None).is_err());
    for condition in ["true", "dependency.hub.outputs.is_locked"] {
        let unit = generate(&format!("%{{ if {condition} ~}}\nresource \"a\" \"b\" {{}}\n%{{ endif ~}}"));
        assert!(matches!(unit.module.root(None), Err(Unread::Note(note)) if note.contains("adds resources")));
    }
}

#[test]
fn a_unit_past_a_limit_is_refused_with_that_limit() {
    let chain = |count, link: fn(usize) -> String| {
        let locals: String = (0..count).map(|at| format!("l{at} = {}\n", link(at + 1))).collect();
        format!("locals {{\n{locals}l{count} = \"x\"\n}}\nremote_state = {{ backend = local.l0 }}")
    };
    for (unit, words) in [
        (chain(60, |next| format!("\"${{local.l{next}}}${{local.l{next}}}\"")), "500000 elements"),
        (chain(5000, |next| format!("local.l{next}")), "1000 levels"),
        (format!("inputs = {}", "[".repeat(100_000)), "limit"),
        (format!("inputs = {}true", "!".repeat(1_000_000)), "limit"),
        ("\ninputs = {".to_owned(), "terragrunt.hcl:2 "),
        ("remote_state = read_terragrunt_config(\"terragrunt.hcl\").remote_state".to_owned(), "cannot be evaluated"),
    ] {
        let roots = found(&checkout(&[("terragrunt.hcl", &unit)]), "");
        let error = addresses(&roots[0]).unwrap_err();
        assert!(error.contains(words), "{words}: {error}");
    }
}

#[test]
fn hcp_terraform_is_asked_for_every_workspace_and_sets_every_variable() {
    let block = |opener: &str, workspaces: &str| {
        format!("terraform {{\n{opener} {{\norganization = \"o\"\nworkspaces {{\n{workspaces}\n}}\n}}\n}}")
    };
    for (text, address) in [
        (block("cloud", "name = \"app\""), "tfe://app.terraform.io/o/app"),
        (block("cloud", "tags = [\"a\", \"b\"]"), "tfe://app.terraform.io/o/*?tag=a&tag=b"),
        (block("cloud", "tags = { layer = \"net\" }"), "tfe://app.terraform.io/o/*?tag=layer%3Dnet"),
        (block("backend \"remote\"", "prefix = \"app-\""), "tfe://app.terraform.io/o/app-*"),
    ] {
        let roots = found(&checkout(&[("main.tf", &text)]), "");
        assert_eq!(addresses(&roots[0]).unwrap(), [address]);
        assert!(root(&roots[0], "dev").inputs.unknown.contains(&"*".to_owned()));
    }
}

#[test]
fn variable_files_follow_the_workspace_and_are_unsaid_where_none_is_there() {
    let folder = checkout(&[("main.tf", ""), ("envs/dev.tfvars", "")]);
    let roots = found(&folder, "var_files = ['envs/{workspace}.tfvars']");
    let dev = folder.path().canonicalize().unwrap().join("envs/dev.tfvars");
    assert_eq!(root(&roots[0], "dev").inputs.files, Some(vec![dev]));
    assert_eq!(root(&roots[0], "prod").inputs.files, None);
}

#[test]
fn gitlabs_sections_give_their_owner_to_the_rules_that_name_none() {
    let text = "[Network][2] @acme/infra/net\nhub/\n/my\\ apps/**/db kim@acme.test\n";
    let owners = Codeowners::parse(Path::new("/top"), text).unwrap();
    for (file, team) in
        [("live/hub/main.tf", Some("net")), ("my apps/a/db/main.tf", Some("kim@acme.test")), ("hub", None)]
    {
        assert_eq!(owners.team_of(&Path::new("/top").join(file)).as_deref(), team, "{file}");
    }
}

#[test]
fn a_block_may_be_in_generated_code_that_is_unknown() {
    let block = |contents: &str| format!("generate \"a\" {{\npath = \"a.tf\"\ncontents = {contents}\n}}\n");
    for (unit, may_have_more) in [
        (block("run_cmd(\"locks\")"), true),
        (block("\"${run_cmd(\"locks\")}\\nlocals {}\""), true),
        (block("\"locals { a = \\\"${run_cmd(\"id\")}\\\" }\""), false),
        ("generate = dependency.a.outputs.generate".to_owned(), true),
        ("generate = { a = { path = \"a.tf\", contents = \"locals {}\" } }".to_owned(), false),
    ] {
        let roots = found(&checkout(&[("terragrunt.hcl", &unit), ("main.tf", "")]), "");
        assert_eq!(root(&roots[0], "default").may_have_more, may_have_more, "{unit}");
    }
}

#[test]
fn a_unit_reads_files_within_the_checkout() {
    let unit = r#"
        locals { shared = yamldecode(file(find_in_parent_folders("shared.yaml"))) }
        inputs = { tier = local.shared.tier, host = file("/etc/hostname") }
        generate "a" {
          path = "a.tf"
          contents = templatefile("a.tftpl", { tier = local.shared.tier })
        }
    "#;
    let template = "locals { tier = \"${tier}\" }";
    let files =
        [("shared.yaml", "tier: basic"), ("a/terragrunt.hcl", unit), ("a/main.tf", ""), ("a/a.tftpl", template)];
    let folder = checkout(&files);
    let roots = found(&folder, "");
    let Root { inputs, may_have_more, .. } = root(&roots[0], "default");
    assert_eq!(
        (Value::from(inputs.values), &*inputs.unknown[0], may_have_more),
        (json!({"tier": "basic"}), "host", false)
    );
    let gaps = roots[0].module.read(&Reader::default(), None, &Default::default()).ok().unwrap().gaps;
    assert!(matches!(&gaps[..], [only] if only.reason.contains("/etc/hostname")), "{gaps:?}");
}
