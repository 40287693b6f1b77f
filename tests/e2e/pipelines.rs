//! The example pipelines' own scripts, run by bash on plans that the real Terraform made.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::entra::{CLIENT, CLIENT_SECRET, TENANT, endpoints};
use crate::simulator::tls::TlsServer;
use crate::testing::{Terraform, tool};

pub const FILES: [&str; 2] = ["github-actions.yml", "azure-pipelines.yml"];
const PROVIDER: &str = "provider \"azurerm\" {\n  features {}\n  resource_provider_registrations = \"none\"\n}\n";

/// The block of text in the step with this name.
pub fn script(file: &str, step: &str) -> String {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(file)).unwrap();
    let from_step = text.lines().skip_while(|line| !line.ends_with(&format!("ame: {step}")));
    let mut lines = from_step.skip_while(|line| !line.ends_with(": |"));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let key = indent(lines.next().unwrap_or_else(|| panic!("{file} has no step {step}")));
    lines.take_while(|line| indent(line) > key).collect::<Vec<_>>().join("\n")
}

/// The daemon's config, with a database and a receiver that no job can reach.
fn checkout(damage: impl FnOnce(&mut Estate)) -> Scene {
    let scene = Scene::after(damage);
    let daemons = "database = 'sqlite://absent/drift.db'\n[[notify]]\nname = 'ops'\nkind = 'slack'\nurl_env = 'UNSET'";
    let states = format!("[[state]]\nuri = '{HUB}'\nname = 'hub'\n[[state]]\nuri = '{SPOKE}'\nname = 'shop'");
    scene.write("azdrift.toml", format!("{daemons}\n{states}"));
    symlink(binary(), scene.folder.join("azdrift")).unwrap();
    symlink(tool("rm"), scene.folder.join("rm")).unwrap();
    scene
}

/// Signs the provider in, with a token that says who it is. A plan without a refresh asks for nothing else.
fn entra(host: &str) -> Router {
    let host = host.to_owned();
    let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"tid": TENANT, "oid": CLIENT, "appid": CLIENT}).to_string());
    let token = json!({"token_type": "Bearer", "expires_in": 3600, "access_token": format!("e30.{claims}.e30")});
    Router::new()
        .route("/metadata/endpoints", get(async move || endpoints(&host)))
        .route(&format!("/{TENANT}/oauth2/v2.0/token"), post(async move || Json(token)))
}

/// The step's exit code, and all that it left for people to read.
fn run_step(scene: &Scene, file: &str, step: &str, variables: &[(&str, &str)]) -> (i32, String) {
    let mut bash = Command::new(tool("bash"));
    bash.env_clear().current_dir(&scene.folder);
    bash.envs(scene.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    bash.envs([("GITHUB_STEP_SUMMARY", "summary.md"), ("AZURESUBSCRIPTION_SERVICE_CONNECTION_ID", "")]);
    bash.envs([("AZURESUBSCRIPTION_TENANT_ID", TENANT), ("AZURESUBSCRIPTION_CLIENT_ID", CLIENT)]);
    bash.envs(variables.iter().copied()).args(["--noprofile", "--norc", "-eo", "pipefail", "-c", &script(file, step)]);
    let run = scene.finish(&mut bash);
    let take = |name| {
        let text = fs::read_to_string(scene.folder.join(name)).ok()?;
        fs::remove_file(scene.folder.join(name)).unwrap();
        Some(text)
    };
    let reports: String = ["summary.md", "plan.md", "drift.md", "drift.sarif"].into_iter().filter_map(take).collect();
    (run.code, reports + &run.stderr)
}

/// A root whose state has the spoke's resource group, and two resources of Terraform's own.
fn root(scene: &Scene) -> Terraform {
    let module = TempDir::new().unwrap();
    fs::write(module.path().join("provider.tf"), PROVIDER).unwrap();
    let terraform = Terraform::init(module.path());
    let resource = |provider: &str, terraform_type: &str, name: &str, attributes| {
        json!({
            "mode": "managed", "type": terraform_type, "name": name, "provider": format!("provider[{provider:?}]"),
            "instances": [{"schema_version": 0, "attributes": attributes}],
        })
    };
    let location = scene.edit(|estate| estate.cloud.body(&shop().group())["location"].clone());
    let group = json!({"id": shop().group(), "name": "rg-shop", "location": location});
    let resources = [
        resource("registry.terraform.io/hashicorp/azurerm", "azurerm_resource_group", "shop", group),
        resource("terraform.io/builtin/terraform", "terraform_data", "seed", json!({"id": "1"})),
        resource("terraform.io/builtin/terraform", "terraform_data", "kept", json!({"id": "2"})),
    ];
    let state =
        json!({"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "l", "resources": resources});
    fs::write(terraform.folder().join("terraform.tfstate"), state.to_string()).unwrap();
    let forget = "removed {\n  from = terraform_data.kept\n  lifecycle {\n    destroy = false\n  }\n}\n";
    fs::write(terraform.folder().join("kept.tf"), format!("{forget}locals {{\n  location = {location}\n}}\n")).unwrap();
    terraform
}

fn plan(scene: &Scene, terraform: &Terraform, group_name: &str, rest: &str) {
    let group = format!("name = {group_name:?}\nlocation = local.location\ntags = {{ team = \"checkout\" }}");
    let code = format!("resource \"azurerm_resource_group\" \"shop\" {{\n{group}\n}}\n{rest}");
    fs::write(terraform.folder().join("main.tf"), code).unwrap();
    let mut command = terraform.command();
    let runtime = Runtime::new().unwrap();
    let server = runtime.block_on(TlsServer::start(entra)).unwrap();
    scene.write("entra.pem", &server.authority);
    command.env("ARM_METADATA_HOSTNAME", &server.host).env("SSL_CERT_FILE", scene.folder.join("entra.pem"));
    // A request for any other host ends at the same server.
    command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, format!("https://{}", server.host))));
    command.envs([("ARM_TENANT_ID", TENANT), ("ARM_CLIENT_ID", CLIENT), ("ARM_CLIENT_SECRET", CLIENT_SECRET)]);
    command.env("ARM_SUBSCRIPTION_ID", shop().subscription).env("ARM_PROVIDER_ENHANCED_VALIDATION", "false");
    Run::of(command.args(["plan", "-refresh=false", "-out=tfplan"])).exits(0);
    scene.write("plan.json", terraform.run(&["show", "-json", "tfplan"]));
}

#[test]
fn the_gate_passes_an_update_and_stops_a_destroying_plan() {
    let scene = checkout(|_| {});
    let terraform = root(&scene);
    let judge = |file, may| run_step(&scene, file, "Judge the plan", &[("STATE", "shop"), ("MAY_DESTROY", may)]);

    plan(&scene, &terraform, "rg-shop", "resource \"terraform_data\" \"seed\" {}\n");
    for file in FILES {
        let (code, report) = judge(file, "false");
        assert!(code == 0 && report.contains("warning: changed") && report.contains("checkout"), "{file}: {report}");
    }

    plan(&scene, &terraform, "rg-renamed", "");
    for file in FILES {
        let (code, report) = judge(file, "false");
        assert_eq!(code, 2, "{file}: {report}");
        for line in
            ["`azurerm_resource_group.shop` is replaced", "`terraform_data.seed` is deleted", "2 resources would"]
        {
            assert!(report.contains(line), "{file}: {report}");
        }
        assert_eq!(judge(file, "true").0, 0, "{file}");
    }
}

#[test]
fn an_orphan_fails_its_own_teams_gate() {
    let scene = checkout(Estate::lose_link);
    for file in FILES {
        let judge = |state| run_step(&scene, file, "Judge the team's state", &[("STATE", state)]);
        let (code, report) = judge("shop");
        assert!(code == 2 && report.contains(&shop().link(1)), "{file}: {report}");
        let (code, report) = judge("hub");
        assert!(code == 0 && report.contains("1 finding") && !report.contains(&shop().link(1)), "{file}: {report}");
        assert_eq!(judge("misspelt").0, 1, "{file}");
    }
}

#[test]
fn the_install_step_unpacks_a_release_only_if_its_checksum_holds() {
    let scene = Scene::healthy();
    for program in ["curl", "gzip", "mkdir", "sha256sum", "tar"] {
        symlink(tool(program), scene.folder.join(program)).unwrap();
    }
    scene.write("release/azdrift", "the binary");
    let pack = "tar -czf azdrift-x86_64-linux.tar.gz azdrift && sha256sum * > SHA256SUMS";
    Run::of(Command::new("/bin/sh").args(["-c", pack]).current_dir(scene.folder.join("release"))).exits(0);
    let url = format!("file://{}/release", scene.folder.display());
    let install = |file| {
        let temporary = TempDir::new().unwrap();
        let folder = temporary.path().to_str().unwrap();
        let variables = [
            ("AZDRIFT_RELEASE_URL", &*url),
            ("RUNNER_TEMP", folder),
            ("AGENT_TEMPDIRECTORY", folder),
            ("GITHUB_PATH", "path"),
        ];
        let (code, _) = run_step(&scene, file, "Install", &variables);
        (code, fs::read_to_string(temporary.path().join("azdrift-bin/azdrift")).ok())
    };
    assert_eq!(FILES.map(install), [(); 2].map(|()| (0, Some("the binary".to_owned()))));
    scene.write("release/SHA256SUMS", format!("{}  azdrift-x86_64-linux.tar.gz\n", "0".repeat(64)));
    assert_eq!(FILES.map(install), [(1, None), (1, None)]);
}
