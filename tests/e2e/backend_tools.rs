//! What the tests of the remote backends share.

use std::fs;
use std::process::Stdio;

use serde_json::json;
use tempfile::TempDir;

use crate::harness::*;
use crate::repository_tools::each;
use crate::testing::{Process, Terraform};

pub const FORCE_UNLOCK: &str = "TF_WORKSPACE=dev terraform force-unlock";

const RESOURCES: &str = r#"
variable "hold" { default = false }
resource "terraform_data" "kept" {}
resource "terraform_data" "waiting" {
  count = var.hold ? 1 : 0
  provisioner "local-exec" { command = ": > held; while [ -e held ]; do /bin/sleep 0.1; done" }
}
"#;

pub fn doctor(scene: &Scene, uri: &str, variables: &[(&str, &str)]) -> Run {
    scene.finish(scene.command().args(["doctor", "--state", uri]).envs(variables.iter().copied()))
}

/// Runs `doctor` where `terraform init` has saved this backend, and trusts each of its settings.
pub fn doctor_after_init(scene: &Scene, kind: &str, config: serde_json::Value, variables: &[(&str, &str)]) -> Run {
    scene.write("app/.terraform/terraform.tfstate", json!({"backend": {"type": kind, "config": config}}).to_string());
    let mut command = scene.command();
    command.arg("doctor").args(config.as_object().unwrap().keys().map(|name| format!("--trust={name}")));
    command
        .args(["--trust=endpoints.s3", "--trust=endpoints.dynamodb"])
        .env("HOME", &scene.folder)
        .envs(variables.iter().copied());
    scene.finish(command.current_dir(scene.folder.join("app")))
}

/// Runs a subcommand on what is in a directory. The loopback hosts that its code names are trusted.
pub fn from_directory(scene: &Scene, terraform: &Terraform, words: &str, variables: &[(&str, &str)]) -> Run {
    let code = fs::read_to_string(terraform.folder().join("main.tf")).unwrap();
    let hosts: Vec<_> = code.split(['"', '/']).filter(|word| word.starts_with("127.0.0.1:")).collect();
    scene.write("repo.toml", format!("[[repo]]\npath = {:?}\ntrust = {hosts:?}", terraform.folder()));
    let mut command = scene.command();
    scene.finish(command.args(words.split(' ')).args(["--config", "repo.toml"]).envs(variables.iter().copied()))
}

/// Whether each state that was read is locked, in the order of their names.
pub fn locks(run: &Run) -> Vec<bool> {
    run.stdout
        .lines()
        .filter(|line| line.contains("readable; Azure resources"))
        .map(|line| line.contains("locked by"))
        .collect()
}

/// Terraform writes `default` and `dev`, and then holds the lock of `dev`. azdrift must see both from the directory
/// alone, and so must `look`, which runs `azdrift doctor` on their address.
pub fn both_are_read_and_the_lock_is_seen(
    scene: &Scene,
    backend: &str,
    variables: &[(&str, &str)],
    advice: &str,
    look: impl Fn() -> Run,
) -> Terraform {
    let terraform = Terraform::init(TempDir::new().unwrap().path());
    fs::write(terraform.folder().join("main.tf"), format!("terraform {{\n{backend}\n}}\n{RESOURCES}")).unwrap();
    let command = |arguments: &str| {
        let mut command = terraform.command();
        command.envs(variables.iter().copied()).args(arguments.split(' ')).stdout(Stdio::null());
        command
    };
    for arguments in ["init", "apply -auto-approve", "workspace new dev", "apply -auto-approve"] {
        assert!(command(arguments).status().unwrap().success(), "terraform {arguments}");
    }
    let looks = || [look(), from_directory(scene, &terraform, "doctor", variables)];
    for run in looks() {
        assert_eq!(locks(&run), [false, false], "{run}");
    }
    look().says("@dev");
    let scan = from_directory(scene, &terraform, "scan --format json", variables);
    let workspaces = each(&scan.is_clean().report(), "/workspace");
    assert!(workspaces.len() == 2 && workspaces[1].ends_with("=dev"), "{scan}");

    let held = terraform.folder().join("held");
    let mut apply = Process::spawn(&mut command("apply -auto-approve -var hold=true"));
    apply.wait_until(|| held.exists());
    let while_held = looks();
    fs::remove_file(held).unwrap();
    assert!(apply.child.wait().unwrap().success());
    for run in while_held {
        assert_eq!(locks(run.says(advice)), [false, true], "{run}");
    }
    assert_eq!(locks(&look()), [false, false]);
    terraform
}

/// Has the selected workspace's state grow by more than 1 MiB that does not compress.
pub fn grow(terraform: &Terraform, variables: &[(&str, &str)]) {
    let digests = r#"[for a in range(18) : join("", [for b in range(1000) : base64sha512("${a} ${b}")])]"#;
    fs::write(terraform.folder().join("large.tf"), format!("output \"large\" {{\n  value = {digests}\n}}\n")).unwrap();
    let apply = terraform.command().envs(variables.iter().copied()).args(["apply", "-auto-approve"]).output().unwrap();
    assert!(apply.status.success(), "{}", String::from_utf8_lossy(&apply.stderr));
}

/// A scripted server on loopback, and its address. It ends with the runtime.
pub fn serve(router: axum::Router) -> (tokio::runtime::Runtime, String) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(async { axum::serve(listener, router).await });
    (runtime, address)
}
