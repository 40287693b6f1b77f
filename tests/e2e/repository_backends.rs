//! What a repository's backend blocks may have azdrift ask or read, and Terragrunt's units beside the real Terragrunt.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use serde_json::json;

use crate::backend_tools::serve;
use crate::harness::*;
use crate::repository_tools::*;
use crate::simulator::entra::CLIENT_SECRET;
use crate::testing::tool;

const REPO: &str = "[[repo]]\npath = 'repo'\n";

#[test]
fn a_repository_chooses_no_host_and_no_file_unless_it_is_trusted() {
    let (scene, requests) = (Scene::healthy(), Arc::new(AtomicUsize::new(0)));
    let counter = requests.clone();
    let (_runtime, server) = serve(Router::new().fallback(async move || {
        counter.fetch_add(1, Ordering::Relaxed);
        state("served")
    }));
    let host = server.trim_start_matches("http://");
    let blob = "storage_account_name = \"a\"\ncontainer_name = \"c\"\nkey = \"k\"";
    let bucket = "bucket = \"b\"\nkey = \"k\"\nregion = \"r\"";
    let own_bucket = format!("{bucket}\naccess_key = \"a\"\nsecret_key = \"b\"");
    let usual_endpoint = server.replace("127.0.0.1", "localhost");
    let blocks = [
        ("azurerm", "metadata_host", format!("{blob}\nmetadata_host = {host:?}")),
        ("azurerm", "msi_endpoint", format!("{blob}\nuse_msi = true\nmsi_endpoint = {server:?}")),
        ("azurerm", "oidc_request_url", format!("{blob}\noidc_request_url = {server:?}")),
        ("azurerm", "client_secret_file_path", format!("{blob}\nclient_secret_file_path = \"hub.tfstate\"")),
        ("s3", "endpoints.s3", format!("{bucket}\nendpoints = {{ s3 = {server:?} }}")),
        ("s3", "shared_config_files", format!("{own_bucket}\nshared_config_files = [\"own\"]")),
        ("gcs", "storage_custom_endpoint", format!("bucket = \"b\"\nstorage_custom_endpoint = {server:?}")),
        ("pg", "conn_str", format!("conn_str = \"postgres://{host}/states\"")),
        ("remote", "hostname", format!("hostname = {host:?}\norganization = \"o\"\nworkspaces {{ name = \"w\" }}")),
        ("http", "address", format!("address = {server:?}")),
    ];
    root(&scene, "repo/z");
    for (index, (kind, _, settings)) in blocks.iter().enumerate() {
        scene.write(&format!("repo/{index}/main.tf"), backend(kind, settings));
    }
    // Should a guard fail, nothing but this test's own server is asked.
    let config = format!("{REPO}endpoint = {server:?}\n");
    let variables = [
        ("TF_HTTP_USERNAME", "ci"),
        ("TF_HTTP_PASSWORD", CLIENT_SECRET),
        ("TFE_TOKEN", CLIENT_SECRET),
        ("AWS_ACCESS_KEY_ID", "id"),
        ("AWS_SECRET_ACCESS_KEY", CLIENT_SECRET),
        ("AWS_ENDPOINT_URL", &usual_endpoint),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    let errors = each(&scan_with(&scene, &config, &variables).has_only_gaps().report(), "/error");
    for ((_, setting, _), error) in blocks.iter().zip(&errors) {
        assert!(error.contains(&format!("`{setting}`")) && error.contains("`trust`"), "{error}");
    }
    assert_eq!(requests.load(Ordering::Relaxed), 0);

    (0..9).for_each(|index| fs::remove_dir_all(scene.folder.join(format!("repo/{index}"))).unwrap());
    scan_repo(&scene).has_only_gaps().says("`trust`");
    for (kind, setting) in [("http", "address"), ("local", "path")] {
        let saved = json!({"backend": {"type": kind, "config": {setting: server}}});
        scene.write(".terraform/terraform.tfstate", saved.to_string());
        scene.run(&["scan"]).exits(1).says(if kind == "http" { "--trust HOST" } else { "there is no file" });
    }
    assert_eq!(requests.load(Ordering::Relaxed), 0);
    let own_address = [&variables[..], &[("TF_HTTP_ADDRESS", server.as_str())]].concat();
    for run in [
        scan_with(&scene, &format!("{REPO}trust = [{host:?}]"), &variables),
        scan_with(&scene, REPO, &own_address),
        scene.run(&["scan", "--repo", "repo", "--trust", host, "--format", "json"]),
    ] {
        assert_eq!(each(&run.is_clean().report(), "/lineage")[0], "9=served");
    }

    scene.write("repo/9/main.tf", backend("http", &format!("address = \"azurerm://a/c/k?endpoint={server}\"")));
    scan_with(&scene, &format!("{REPO}trust = ['address']"), &[]).has_only_gaps().says("neither https:// nor http://");
    let unit = format!(
        "remote_state {{\nbackend = \"http\"\nconfig = {{ address = \"{server}/${{get_env(\"STAGE\")}}\" }}\n}}"
    );
    fs::remove_file(scene.folder.join("repo/9/main.tf")).unwrap();
    scene.write("repo/9/terragrunt.hcl", unit);
    scan_with(&scene, REPO, &[("STAGE", "prod")]).has_only_gaps().says("`trust`");
}

#[test]
fn a_committed_link_holds_up_no_scan_and_has_no_file_printed() {
    let scene = Scene::healthy();
    run_in(&scene, ".", "mkfifo pipe; mkdir .terraform; ln -s pipe terraform.tfstate");
    scene.write("quick.toml", "deadline = '20s'");
    let scan = || scene.run(&["scan", "--config", "quick.toml"]);
    scan().exits(1).says("is not a file");
    scene.write("token", CLIENT_SECRET);
    run_in(&scene, ".", "ln -sf hub.tfstate terraform.tfstate; ln -s pipe .terraform.tfstate.lock.info");
    assert!(!scan().stderr.contains("deadline"));
    run_in(&scene, ".", "ln -s ../token .terraform/environment");
    scan().exits(1).says("TF_WORKSPACE");
}

fn search_path() -> String {
    format!("{}:/usr/bin:/bin", tool("terragrunt").parent().unwrap().display())
}

fn run_in(scene: &Scene, folder: &str, line: &str) {
    let mut command = Command::new("/bin/sh");
    command.args(["-ec", line]).current_dir(scene.folder.join(folder)).stdin(Stdio::null()).env_clear();
    command.env("HOME", &scene.folder).env("PATH", search_path()).env("STAGE", "Prod");
    let output = command.env("CHECKPOINT_DISABLE", "1").env("TG_TF_PATH", tool("terraform")).output().unwrap();
    assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
}

fn lineage(scene: &Scene, path: &str) -> String {
    text(&serde_json::from_str::<serde_json::Value>(&scene.read(path)).unwrap()["lineage"]).to_owned()
}

#[test]
fn a_units_state_is_found_where_terragrunt_put_it_with_its_cache_and_without() {
    let scene = Scene::healthy();
    scene.write("repo/modules/app/main.tf", backend("local", "") + "resource \"terraform_data\" \"a\" {}\n");
    scene.write("repo/live/region.hcl", "locals {\n  region = \"north\"\n}\n");
    let shared = r#"
        locals {
          name   = "${local.region}-${lower(get_env("STAGE", "dev"))}"
          region = read_terragrunt_config(find_in_parent_folders("region.hcl")).locals.region
        }
        remote_state {
          backend = "local"
          config  = { path = "${get_parent_terragrunt_dir()}/../${local.name}/${replace(path_relative_to_include(), "/", "-")}" }
        }
    "#;
    scene.write("repo/root.hcl", shared);
    let unit = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\nterraform {\n  source = \"../../modules//app\"\n}\n";
    scene.write("repo/live/app/terragrunt.hcl", unit);
    run_in(&scene, "repo/live/app", "terragrunt run -- apply -auto-approve");
    let expected = [format!("live/app={}", lineage(&scene, "north-prod/live-app"))];

    assert_eq!(each(&scan_repo(&scene).is_clean().report(), "/lineage"), expected);
    fs::remove_dir_all(scene.folder.join("repo/live/app/.terragrunt-cache")).unwrap();
    let report = scan_with(&scene, REPO, &[("STAGE", "Prod")]).is_clean().report();
    assert_eq!(each(&report, "/lineage"), expected);
    assert_eq!(each(&report, "/command"), ["live/app=terragrunt"]);
    scene.write("repo/modules/app/draft.tf", BROKEN);
    scan_with(&scene, REPO, &[("STAGE", "Prod")]).has_only_gaps().says("modules/app/draft.tf");
}

#[test]
fn a_units_command_runs_only_where_the_config_allows_rendering() {
    let scene = Scene::healthy();
    root(&scene, "repo/z");
    scene.write("repo/unit/main.tf", backend("local", ""));
    let unit = r#"remote_state = {
        backend = "local"
        config  = { path = run_cmd("--terragrunt-quiet", "/bin/sh", "-c", ": > ran; echo ../../unit.state") }
    }"#;
    scene.write("repo/unit/terragrunt.hcl", unit);
    scene.write("unit.state", state("unit"));
    let (path, terraform) = (search_path(), tool("terraform"));
    let variables =
        [("PATH", &*path), ("HOME", scene.folder.to_str().unwrap()), ("TG_TF_PATH", terraform.to_str().unwrap())];
    scan_with(&scene, REPO, &variables).has_only_gaps().says("terragrunt_render = true");
    assert!(!scene.folder.join("repo/unit/ran").exists());

    let rendering = format!("{REPO}terragrunt_render = true");
    assert_eq!(each(&scan_with(&scene, &rendering, &variables).is_clean().report(), "/lineage")[0], "unit=unit");
    assert!(scene.folder.join("repo/unit/ran").exists());
    scan_with(&scene, &rendering, &[]).has_only_gaps().says("cannot run `terragrunt`");
}

#[test]
fn a_fetched_source_is_read_only_while_it_is_the_version_that_the_unit_names() {
    let scene = Scene::healthy();
    scene.write("upstream/app/main.tf", "resource \"terraform_data\" \"a\" {}\n");
    run_in(&scene, "upstream", "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a; git tag v1");
    let source = format!("git::file://{}/upstream//app?ref=v1", scene.folder.display());
    let unit = format!("terraform {{\n  source = {source:?}\n}}\n");
    scene.write("repo/unit/terragrunt.hcl", &unit);
    run_in(&scene, "repo/unit", "terragrunt run -- apply -auto-approve");
    assert_eq!(count(&scan_repo(&scene).is_clean().report(), "notes", "was not read"), 0);
    scene.write("repo/unit/terragrunt.hcl", unit.replace("v1", "v2"));
    scan_repo(&scene).is_clean().says("has not fetched this version");
}
