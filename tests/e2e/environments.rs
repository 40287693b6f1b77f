//! One root and many environments: how they are found, named and told apart.

use serde_json::{Value, json};

use crate::harness::*;
use crate::repository_tools::*;

const CODE: &str = r#"variable "env" {}
variable "owner" { default = null }
resource "azurerm_resource_group" "this" {
  name = "rg-${var.env}"
  tags = { env = var.env, owner = var.owner }
}
"#;
const GIT_CRYPT: &[u8] = b"\0GITCRYPT\0\xfe\x81\x02";
const TABLE: &str = "[[repo]]\npath = 'repo'\n";

fn group(env: &str) -> String {
    format!("/subscriptions/{}/resourceGroups/rg-{env}", shop().subscription)
}

/// A root that was applied to dev and to prod, with its files where the templates say.
fn applied(backend_file: &str, var_file: &str) -> Scene {
    let scene = Scene::healthy();
    scene.write("repo/app/main.tf", backend("local", "") + CODE);
    for env in ["dev", "prod"] {
        let [id, name] = [group(env), format!("rg-{env}")];
        scene.edit(|estate| {
            estate.cloud.put(&id, json!({"location": "westeurope", "tags": {"env": env}}));
            let attributes = json!({"id": id, "name": name, "location": "westeurope", "tags": {"env": env}});
            estate.record(&format!("{env}.tfstate"), "azurerm_resource_group.this", attributes);
        });
        let place = |template: &str| format!("repo/app/{}", template.replace("ENV", env));
        scene.write(&place(backend_file), format!("path = \"../../{env}.tfstate\"\n"));
        let variables =
            if var_file.ends_with(".json") { json!({"env": env}).to_string() } else { format!("env = {env:?}\n") };
        scene.write(&place(var_file), variables);
    }
    scene
}

fn usual() -> Scene {
    applied("env/ENV.backend", "env/ENV.tfvars")
}

fn table(env: &str) -> String {
    format!("{TABLE}backend_config_files = ['env/{env}.backend']\nvar_files = ['env/{env}.tfvars']\n")
}

/// Each state as `name=environment`.
#[track_caller]
fn environments(run: &Run) -> Vec<String> {
    each(&run.report(), "/labels/env")
}

fn flags(report: &Value, at: usize) -> Value {
    json!([report["states"][at]["backend_config"], report["states"][at]["var_files"]])
}

/// The states that have an `unapplied` finding, in a scan with no gap.
#[track_caller]
fn unapplied(run: &Run) -> Vec<String> {
    assert_eq!(run.report()["gaps"], json!([]), "{run}");
    let findings = run.findings();
    assert!(findings.iter().all(|it| it["kind"] == "unapplied"), "{run}");
    findings.iter().map(|finding| text(&finding["state"]).to_owned()).collect()
}

#[test]
fn the_usual_layouts_need_no_config() {
    for (backend_file, var_file) in [
        ("env/ENV.backend", "env/ENV.tfvars"),
        ("ENV.tfbackend", "ENV.tfvars"),
        ("ENV.local.tfbackend", "vars/ENV.tfvars.json"),
        ("environments/ENV/backend.tfvars", "environments/ENV/terraform.tfvars"),
        ("clusters/ENV/backend.hcl", "clusters/ENV/sizes.tfvars"),
        ("backends/ENV.conf", "tfvars/ENV.tfvars"),
        ("config/backend-ENV.tfvars", "config/terraform.ENV.tfvars"),
        ("ENV/ENV_backend.hcl", "ENV/ENV.tfvars"),
        ("Env/ENV.Backend", "Env/ENV.tfvars"),
    ] {
        let scene = applied(backend_file, var_file);
        scene.write(&format!("repo/app/{}", backend_file.replace("ENV", "example")), "path = \"<YOURS>\"\n");
        let run = scan_repo(&scene);
        assert_eq!(environments(run.is_clean()), ["app@dev=dev", "app@prod=prod"], "{backend_file}");
        assert_eq!(
            flags(&run.report(), 1),
            json!([[backend_file.replace("ENV", "prod")], [var_file.replace("ENV", "prod")]])
        );
        assert_eq!(run.report()["notes"], Value::Null);

        let both = if var_file.ends_with(".json") {
            r#"{"env": "dev", "owner": "kim"}"#
        } else {
            "env = \"dev\"\nowner = \"kim\""
        };
        scene.write(&format!("repo/app/{}", var_file.replace("ENV", "dev")), both);
        assert_eq!(unapplied(&scan_repo(&scene)), ["app@dev"], "{var_file}");
    }
}

#[test]
fn variables_are_paired_by_folder_or_by_the_words_that_tell_environments_apart() {
    for (backend_file, var_file) in [
        ("env/ENV/network.tfbackend", "env/ENV/terraform.tfvars"),
        ("backend/ENV.tfbackend", "vars/shop-ENV.tfvars"),
        ("shop-ENV.tfbackend", "ENV.tfvars"),
        ("env/ENV/eu/backend.hcl", "env/ENV/common.tfvars"),
        ("deploy/ENV.backend", "deploy/ENV.tfvars"),
        ("ENV.tfbackend", "sizes/ENV.tfvars"),
    ] {
        let report = scan_repo(&applied(backend_file, var_file)).is_clean().report();
        for (at, env) in ["dev", "prod"].into_iter().enumerate() {
            assert_eq!(report["states"][at]["var_files"], json!([var_file.replace("ENV", env)]), "{backend_file}");
        }
    }
}

#[test]
fn a_namesake_in_another_folder_is_not_passed() {
    let scene = usual();
    for name in ["old/dev", "drafts/dev", "tests/prod", "test/default"] {
        scene.write(&format!("repo/app/{name}.tfvars"), "env = \"other\"\n");
    }
    let report = scan_repo(&scene).is_clean().report();
    assert_eq!([0, 1].map(|at| flags(&report, at)[1].clone()), [json!(["env/dev.tfvars"]), json!(["env/prod.tfvars"])]);
}

#[test]
fn a_workspace_gets_its_own_file_and_a_state_without_one_gets_a_note() {
    let scene = usual();
    scene.write("repo/app/env/prod.backend", "path = \"../../none\"\nworkspace_dir = \"../../spaces\"\n");
    scene.write("spaces/blue/terraform.tfstate", scene.read("prod.tfstate"));
    scene.write("repo/app/env/prod.tfvars", "env = \"green\"\n");
    scene.write("repo/app/env/prod-blue.tfvars", "env = \"prod\"\n");
    let report = scan_repo(&scene).is_clean().report();
    assert_eq!(each(&report, "/var_files/1")[1], "app@prod:blue=env/prod-blue.tfvars");

    let scene = applied("ENV.tfbackend", "env/ENV.tfvars");
    std::fs::remove_file(scene.folder.join("repo/app/prod.tfbackend")).unwrap();
    scene.write("repo/app/main.tf", backend("local", "path = \"../../prod.tfstate\"") + CODE);
    assert_eq!(count(&scan_repo(&scene).is_clean().report(), "notes", "such as env/prod.tfvars"), 1);
}

#[test]
fn a_file_with_a_state_of_its_own_is_an_environment_whatever_its_name() {
    for (backend_file, var_file, state) in [
        ("env/shared.backend", "env/shared.tfvars", "app@shared"),
        ("env/global/backend.hcl", "env/global/terraform.tfvars", "app@global"),
        ("env/main.backend", "env/main.tfvars", "app@main"),
        ("backend.hcl", "terraform.tfvars", "app"),
    ] {
        let scene = usual();
        for (from, to) in [("env/prod.backend", backend_file), ("env/prod.tfvars", var_file)] {
            scene.write(&format!("repo/app/{to}"), scene.read(&format!("repo/app/{from}")));
            std::fs::remove_file(scene.folder.join(format!("repo/app/{from}"))).unwrap();
        }
        scene.edit(|estate| estate.cloud.body(&group("prod"))["tags"]["env"] = json!("portal"));
        let run = scan_repo(&scene);
        assert_eq!(run.only("changed", &group("prod"))["state"], state);
        let report = run.report();
        let dev = report["states"].as_array().unwrap().iter().position(|it| it["name"] == "app@dev").unwrap();
        assert_eq!(flags(&report, dev), json!([["env/dev.backend"], ["env/dev.tfvars"]]), "{backend_file}");
    }
}

#[test]
fn a_placeholder_makes_no_environment_of_a_file_for_all() {
    let scene = applied("../ENV.elsewhere", "ENV.tfvars");
    for name in ["terraform", "team.auto", "common"] {
        scene.write(&format!("repo/app/{name}.tfvars"), "");
    }
    let keys = "var_files = ['{env}.tfvars']\nbackend_config = { path = '../../{env}.tfstate' }";
    let run = scan_with(&scene, &format!("{TABLE}{keys}"), &[]);
    assert_eq!(environments(run.is_clean()), ["app@dev=dev", "app@prod=prod"]);
    assert_eq!(run.report()["notes"], Value::Null);
}

#[test]
fn a_table_for_one_root_takes_nothing_from_the_others() {
    let scene = usual();
    scene.write("repo/app/env/common.tfvars", "");
    scene.write("repo/net/main.tf", backend("local", ""));
    scene.write("repo/net/state.conf", "path = \"none\"\n");
    let keys = "backend_config_files = ['state.conf']\nvar_files = ['env/{env}.tfvars']";
    let report = scan_with(&scene, &format!("{TABLE}{keys}"), &[]).is_clean().report();
    assert_eq!(flags(&report, 1), json!([["env/prod.backend"], ["env/common.tfvars", "env/prod.tfvars"]]));
}

#[test]
fn a_plan_for_a_root_goes_to_the_environment_that_has_its_resources() {
    let scene = usual();
    let side = |env: &str| json!({"id": group("prod"), "name": "rg-prod", "tags": {"env": env}});
    let change = json!({
        "address": "azurerm_resource_group.this", "mode": "managed", "type": "azurerm_resource_group", "name": "this",
        "change": {"actions": ["update"], "before": side("prod"), "after": side("new")},
    });
    scene.write(
        "p.json",
        json!({"format_version": "1.2", "planned_values": {}, "resource_changes": [change]}).to_string(),
    );
    let run = scan_with(&scene, &format!("{TABLE}[[state]]\nuri = 'repo/app'\nplan = 'p.json'"), &[]);
    assert_eq!(Vec::from_iter(run.findings().iter().map(|it| it["state"].clone())), ["app@prod"], "{run}");

    let config = format!("{TABLE}[[state]]\nuri = 'repo/app'\nplan = 'p.json'");
    let has_gap_of = |run: Run, states: Value| {
        let gaps = run.has_only_gaps().report()["gaps"].take();
        assert_eq!((&gaps[0]["scope"], &gaps[0]["states"], &gaps[1]), (&json!("p.json"), &states, &Value::Null));
    };
    has_gap_of(scan_with(&scene, &format!("exclude = ['app@prod']\n{config}"), &[]), json!(["app@dev"]));
    scene.write("p.json", scene.read("p.json").replace("rg-prod", "rg-other"));
    has_gap_of(scan_with(&scene, &config, &[]), json!(["app@dev", "app@prod"]));
}

#[test]
fn files_that_name_no_environment_are_passed_to_each() {
    let scene = usual();
    scene.write("repo/app/backend.hcl", "workspace_dir = \"spaces\"\n");
    scene.write("repo/app/env/common.tfvars", "owner = \"kim\"\nenv = \"none\"\n");
    scene.write("repo/app/backend.tfvars", "replicas = 2\n");
    let run = scan_repo(&scene);
    assert_eq!(unapplied(&run), ["app@dev", "app@prod"]);
    assert_eq!(
        flags(&run.report(), 0),
        json!([["backend.hcl", "env/dev.backend"], ["env/common.tfvars", "env/dev.tfvars"]])
    );
}

#[test]
fn a_lone_file_of_settings_completes_the_root_under_its_own_name() {
    let scene = applied("../ENV.elsewhere", "../ENV.vars");
    scene.write("repo/app/backend.ini", "path=\"../../prod.tfstate\"\ncluster_name=\"aks\"\n");
    let report = scan_repo(&scene).is_clean().report();
    assert_eq!(each(&report, "/backend_config/0"), ["app=path=../../prod.tfstate"]);
}

#[test]
fn a_state_that_is_found_without_its_environment_keeps_its_name() {
    let scene = usual();
    let saved = json!({"backend": {"type": "local", "config": {"path": "../../prod.tfstate"}}});
    scene.write("repo/app/.terraform/terraform.tfstate", saved.to_string());
    let run = scan_repo(&scene);
    assert_eq!(environments(run.is_clean()), ["app=prod", "app@dev=dev"]);
    assert_eq!(flags(&run.report(), 0), json!([["env/prod.backend"], ["env/prod.tfvars"]]));
    // The table's one file is for whichever environment `init` was run for.
    scan_with(&scene, &format!("{TABLE}var_files = ['env/prod.tfvars']"), &[]).is_clean();

    let scene = usual();
    scene.write("repo/app/main.tf", backend("local", "path = \"../../dev.tfstate\"") + CODE);
    assert_eq!(environments(scan_repo(&scene).is_clean()), ["app=dev", "app@prod=prod"]);

    let scene = usual();
    let run = scene.run(&["scan", "--repo", "repo", "--state", "prod.tfstate", "--format", "json"]);
    assert_eq!(environments(run.is_clean()), ["app@dev=dev", "prod.tfstate=prod"]);
    let run = scan_with(&scene, &format!("{TABLE}[[state]]\nuri = 'prod.tfstate'\ndirectory = 'repo/app'"), &[]);
    assert_eq!(environments(run.is_clean()), ["app@dev=dev", "app=prod"]);
}

#[test]
fn every_table_is_used_or_named() {
    let scene = usual();
    let run = scan_with(&scene, &(table("prod") + &table("dev")), &[]);
    assert_eq!(environments(run.is_clean()), ["app=prod", "app@dev=dev"]);
    assert_eq!(run.report()["notes"], Value::Null);

    let by_key = |env: &str| {
        format!("{TABLE}var_files = ['env/{env}.tfvars']\nbackend_config = {{ path = '../../{env}.tfstate' }}\n")
    };
    let run = scan_with(&applied("../ENV.elsewhere", "env/ENV.tfvars"), &(by_key("prod") + &by_key("dev")), &[]);
    assert_eq!(environments(run.is_clean()), ["app=prod", "app@dev=dev"]);

    let report = scan_with(&scene, &(table("prod") + &table("prod") + "labels = { a = 'b' }"), &[]).report();
    assert_eq!(count(&report, "notes", "table number 2, for repo, is not used"), 1, "{report}");
    let report = scan_with(&scene, &(table("prod") + &table("dve") + "backend_config_for.dbb = {}"), &[]).report();
    for slip in ["names env/dve.backend,", "names env/dve.tfvars,", "names dbb,"] {
        assert_eq!(count(&report, "notes", slip), 1, "{report}");
    }
}

#[test]
fn a_placeholder_finds_the_environments_of_any_other_layout() {
    let scene = applied("../deploy/ENV/app.conf", "../deploy/ENV/app.tfvars");
    let keys =
        "backend_config_files = ['../deploy/{env}/{folder}.conf']\nvar_files = ['../deploy/{env}/{folder}.tfvars']";
    let run = scan_with(&scene, &format!("{TABLE}{keys}"), &[]);
    assert_eq!(environments(run.is_clean()), ["app@dev=dev", "app@prod=prod"]);
    assert_eq!(flags(&run.report(), 0), json!([["../deploy/dev/app.conf"], ["../deploy/dev/app.tfvars"]]));

    let keys = "var_files = ['../deploy/{stage}/app.tfvars']\nbackend_config = { path = 'none-{stage}' }\n\
                [repo.backend_config_for]\n'*' = { path = 'neither' }\n'app@*' = { path = '../../{stage}.tfstate' }";
    let report = scan_with(&scene, &format!("{TABLE}{keys}"), &[]).is_clean().report();
    assert_eq!(each(&report, "/labels/stage"), ["app@dev=dev", "app@prod=prod"]);
    assert_eq!(each(&report, "/backend_config/0")[1], "app@prod=path=../../prod.tfstate");
}

#[test]
fn an_environment_that_cannot_be_completed_is_a_gap() {
    for (contents, words) in [
        (GIT_CRYPT, "env/test.backend"),
        (b"path = \n", "env/test.backend:1"),
        (b"path = \"#{stage}#.tfstate\"", "a pipeline fills in the `path`"),
        (b"path = \"${STAGE}.tfstate\"", "a pipeline fills in the `path`"),
        (b"path = \"{{ stage }}.tfstate\"", "a pipeline fills in the `path`"),
        (b"", "env/test.backend holds no setting"),
        (b"path = \"../../dev.tfstate\"", "app@dev and app@test have the same backend and key"),
    ] {
        let scene = usual();
        scene.write("repo/app/env/test.backend", contents);
        let report = scan_repo(&scene).has_only_gaps().report();
        assert!(count(&report, "gaps", words) > 0, "{words}: {report}");
        scan_with(&scene, &format!("exclude = ['*@test']\n{TABLE}"), &[]).is_clean();
    }
}

#[test]
fn a_root_is_chosen_or_excluded_with_its_environments() {
    let scene = usual();
    root(&scene, "repo/other");
    scene.edit(|estate| estate.cloud.body(&group("dev"))["tags"]["env"] = json!("portal"));
    let scan = |flag, name| scene.run(&["scan", "--repo", "repo", "--format", "json", flag, name]);
    scan("--only", "app").only("changed", &group("dev"));
    scan("--only", "app@prod").is_clean();
    assert_eq!(environments(scan("--exclude", "app").is_clean()), ["other="]);

    // `init` for dev gives that state the root's own name.
    let saved = json!({"backend": {"type": "local", "config": {"path": "../../dev.tfstate"}}});
    scene.write("repo/app/.terraform/terraform.tfstate", saved.to_string());
    assert_eq!(scan("--only", "app@dev").only("changed", &group("dev"))["state"], "app");
    let stored = |keys: &str| scan_with(&scene, &format!("database = 'sqlite://drift.db'\n{keys}\n{TABLE}"), &[]);
    stored("").exits(2);
    let run = stored("exclude = ['*@dev']");
    assert_eq!(environments(&run), ["app@prod=prod", "other="]);
    assert_eq!(run.report()["gaps"], json!([]), "{run}");
    let run = stored("exclude = ['app']");
    assert_eq!((environments(&run), &run.report()["gaps"]), (vec!["other=".to_owned()], &json!([])), "{run}");
}

#[test]
fn doctor_prints_a_table_that_finds_the_environments() {
    let scene = Scene::healthy();
    scene.write("repo/app/main.tf", backend("azurerm", ""));
    for env in ["dev", "prod-eu"] {
        let settings = format!("storage_account_name = \"st\"\ncontainer_name = \"c\"\nkey = \"{env}\"\n");
        scene.write(&format!("repo/app/cfg/store-{env}.conf"), settings);
        scene.write(&format!("repo/app/cfg/{env}.tfvars"), "");
    }
    scene.write("repo/db/main.tf", backend("azurerm", "container_name = \"c\""));
    let run = scene.run(&["doctor", "--repo", "repo"]);
    let lines =
        run.exits(1).stdout.lines().skip_while(|line| line.trim() != "[[repo]]").take_while(|it| it.starts_with(' '));
    let table = lines.collect::<Vec<_>>().join("\n");
    let expected = json!({"repo": [{
        "path": "repo", "backend_config_files": ["cfg/store-{env}.conf"], "var_files": ["cfg/{env}.tfvars"],
        "backend_config_for": {"db": {"storage_account_name": "FILL IN", "key": "FILL IN"}},
    }]});
    assert_eq!(toml::from_str::<Value>(&table).unwrap(), expected, "{run}");

    // The simulator stands for the blob service, and refuses to list.
    let host =
        scene.command().get_envs().find(|(name, _)| *name == "ARM_METADATA_HOSTNAME").unwrap().1.unwrap().to_owned();
    let endpoint = format!("endpoint = 'https://{}/st'\npath =", host.display());
    scene.write("azdrift.toml", table.replace("FILL IN", "stdb").replace("path =", &endpoint));
    let run = scene.run(&["doctor", "--config", "azdrift.toml"]);
    run.says("state app@dev: ").says("state app@prod-eu: ").says("state db: ");
    assert!(!run.stdout.contains("has no known") && !run.stdout.contains("[[repo]]"), "{run}");
}

#[test]
fn no_secret_of_the_table_gets_into_a_command() {
    let scene = Scene::healthy();
    root(&scene, "repo/other");
    scene.write("repo/app/main.tf", backend("http", ""));
    scene.write("repo/app/prod.tfbackend", "address = \"http://127.0.0.1:9/prod\"\n");
    let keys = "trust = ['127.0.0.1:9']\nbackend_config = { password = 'hunter2', retry_max = 0, skip_cert_verification = false }";
    let run = scan_with(&scene, &format!("{TABLE}{keys}"), &[]);
    assert_eq!(run.report()["states"][0]["backend_config"], json!(["prod.tfbackend", "skip_cert_verification=false"]));
    assert!(!run.to_string().contains("hunter2"), "{run}");
}

#[test]
fn a_file_that_terraform_would_not_load_makes_its_variables_unknown() {
    let sops = json!({"owner": "ENC[AES256_GCM,data:AA==,type:str]", "sops": {"version": "3.9.0"}}).to_string();
    let whole = json!({"data": "ENC[AES256_GCM,data:AA==,type:str]", "sops": {}}).to_string();
    let (dev, both): (&[&str], &[&str]) = (&["app@dev"], &["app@dev", "app@prod"]);
    for (name, contents, still_unapplied) in [
        ("secrets.auto.tfvars", GIT_CRYPT, both),
        ("z.auto.tfvars", GIT_CRYPT, &[]),
        ("z.auto.tfvars", whole.as_bytes(), &[]),
        ("z.auto.tfvars.json", sops.as_bytes(), &[]),
        ("z.auto.tfvars", b"owner = \"#{owner}#\"", &[]),
        ("env/prod.secrets.tfvars", GIT_CRYPT, dev),
        ("example.tfvars", b"owner = <YOUR NAME>", &[]),
        ("example.tfvars", b"subscription = <YOURS>", both),
    ] {
        let scene = usual();
        scene.write("repo/app/team.auto.tfvars", "owner = \"kim\"\n");
        scene.write(&format!("repo/app/{name}"), contents);
        assert_eq!(unapplied(&scan_repo(&scene)), still_unapplied, "{name}");
    }
    let scene = usual();
    scene.write("repo/app/env/dev.tfvars", "env = <YOURS>\n");
    assert_eq!(count(&scan_repo(&scene).has_only_gaps().report(), "gaps", "env/dev.tfvars:1"), 1);
}

#[test]
fn a_stack_that_cannot_be_read_is_an_unread_state() {
    let scene = Scene::healthy();
    root(&scene, "repo/other");
    scene.write("repo/units/app/terragrunt.hcl", "remote_state { backend = values.backend }");
    scene.write(
        "repo/live/terragrunt.stack.hcl",
        "unit \"shop\" {\n  source = \"../units/app\"\n  path = \"eu/shop\"\n}\n",
    );
    scene.write("repo/hosted/main.tfcomponent.hcl", "component \"a\" {\n  source = \"./a\"\n}\n");
    scene.write("repo/hosted/a/main.tf", PROVIDER);
    let report = scan_repo(&scene).has_only_gaps().report();
    let errors = each(&report, "/error");
    assert_eq!(each(&report, "/lineage"), ["hosted=", "live=", "other=repo/other"]);
    assert!(errors[0].contains("Terraform Stack") && errors[1].contains("not generated: shop"), "{errors:?}");
    assert_eq!(report["notes"], Value::Null);

    scene.write("repo/live/.terragrunt-stack/eu/shop/terragrunt.hcl", "");
    root(&scene, "repo/live/.terragrunt-stack/eu/shop");
    let report = scan_with(&scene, &format!("exclude = ['hosted']\n{TABLE}"), &[]).is_clean().report();
    assert_eq!(each(&report, "/command"), ["live/.terragrunt-stack/eu/shop=terragrunt", "other="]);
}

#[test]
fn a_shared_import_block_adopts_only_in_the_environment_that_its_id_is_of() {
    let scene = usual();
    let id = |env| format!("{}/providers/Microsoft.Network/routeTables/rt-{env}", group(env));
    let block = "resource \"azurerm_route_table\" \"t\" {\nname = \"rt-${var.env}\"\nresource_group_name = \"rg-${var.env}\"\n}";
    scene.write(
        "repo/app/table.tf",
        format!("{block}\nimport {{\nto = azurerm_route_table.t\nid = {:?}\n}}", id("prod")),
    );
    scene.edit(|estate| {
        ["dev", "prod"].into_iter().for_each(|env| estate.cloud.put(&id(env), json!({"location": "westeurope"})))
    });
    let findings = scan_repo(&scene).findings();
    for env in ["dev", "prod"] {
        let finding = findings.iter().find(|it| it["resource_id"] == id(env)).unwrap();
        assert_eq!(finding["state"], format!("app@{env}"));
        assert_eq!(steps(finding).contains("adopts it"), env == "prod", "{finding}");
    }
}

#[test]
fn a_files_value_is_kept_secret_or_doubted_or_believed() {
    let scene = usual();
    scene.write("repo/app/more.tf", "variable \"db_password\" {}\nvariable \"login\" { sensitive = true }");
    scene.write("repo/app/secrets.yaml", "owner: sunshine");
    scene.write("repo/app/terraform.tfvars", "db_password = \"sunshine\"");
    for owner in ["var.db_password", "yamldecode(file(\"secrets.yaml\")).owner"] {
        scene.write("repo/app/main.tf", backend("local", "") + &CODE.replace("var.owner", owner));
        assert_eq!(unapplied(&scan_repo(&scene)), [""; 0]);
    }
    // `login` is unset, and no `TF_VAR_` overrides a file.
    scene.write("repo/app/env/prod.tfvars", "env = \"live\"");
    assert_eq!(unapplied(&scan_repo(&scene)), ["app@prod"]);

    scene.write("lone/app/main.tf", backend("local", "path = \"../../prod.tfstate\"") + CODE);
    scene.write("lone/app/terraform.tfvars", "env = \"dev\"");
    let count = || unapplied(&scene.run(&["scan", "--repo", "lone", "--format", "json"])).len();
    assert_eq!(count(), 1);
    scene.write("lone/environments/prod.tfvars", "env = \"prod\"");
    assert_eq!(count(), 0);
}
