use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{Backends, Located, LockStatus, display_name};
use crate::azure::Session;
use crate::input::Env;
use crate::model::lock::{Lock, Release};
use crate::terraform::backend::StateSpec;

pub const LOCK_ID: &str = "5f1c2a9e-0000-4000-8000-000000000001";

pub fn lock_info() -> String {
    let created = "2026-01-02T03:04:05.678901234Z";
    serde_json::json!({"ID": LOCK_ID, "Who": "ci@runner", "Operation": "OperationTypeApply", "Created": created})
        .to_string()
}

pub async fn locate(backends: &Backends, uri: &str) -> Result<Vec<Located>> {
    backends.locate(&StateSpec::from_uri(uri)).await
}

/// The content of each state that `uri` stands for.
pub async fn read(backends: &Backends, uri: &str) -> Result<Vec<String>> {
    let mut contents = Vec::new();
    for state in locate(backends, uri).await? {
        let reader = state.open().await?.reader;
        contents.push(tokio::task::spawn_blocking(|| std::io::read_to_string(reader)).await??);
    }
    Ok(contents)
}

pub async fn failure(backends: &Backends, uri: &str) -> String {
    format!("{:#}", read(backends, uri).await.unwrap_err())
}

pub async fn held_lock(state: &Located) -> Lock {
    match state.observe().await.unwrap().lock {
        LockStatus::Held(lock) => *lock,
        other => panic!("the lock is {other:?}"),
    }
}

fn offline() -> Backends {
    Backends::new(Session::new(Env::default()).unwrap())
}

fn write(root: &Path, name: &str, content: &str) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[test]
fn a_name_holds_no_secret() {
    for (uri, name) in [
        ("prod/what?.tfstate", "prod/what?.tfstate"),
        ("a.tfstate?workspace=dev", "a.tfstate"),
        ("azurerm://acct/c/me@work.tfstate?sv=1&sig=SECRET", "azurerm://acct/c/me@work.tfstate"),
        ("azurerm://acct:SE/CR+ET==@acct/c/k", "azurerm://acct/c/k"),
        ("pg://me:SE@CR?ET@host:5432/db?password=SECRET", "pg://host:5432/db"),
        ("https://host:8443/state?token=SE@CRET", "https://host:8443/state"),
        ("host=db user=me password = 'a b' dbname=tf", "host=db user=me (sensitive)"),
        ("s3://bucket/env=prod/partition_key=a/app", "s3://bucket/env=prod/partition_key=a/app"),
        (r"C:\Users\me@work\a.tfstate", r"C:\Users\me@work\a.tfstate"),
        ("command://terraform -chdir=app state pull", "command://terraform -chdir=app state pull"),
        ("command://fetch app --api-key sunshine", "command://fetch app (sensitive)"),
    ] {
        assert_eq!(display_name(&StateSpec::from_uri(uri)), name);
    }
}

#[tokio::test]
async fn local_workspaces_are_found_and_named() {
    let (folder, backends) = (tempfile::tempdir().unwrap(), offline());
    write(folder.path(), "terraform.tfstate", "default");
    write(folder.path(), "terraform.tfstate.d/dev/terraform.tfstate", "dev");
    write(folder.path(), "terraform.tfstate.d/unused/terraform.tfstate.backup", "old");
    let root = folder.path().display();
    let all = format!("{root}/terraform.tfstate?workspace=*");
    assert_eq!(read(&backends, &all).await.unwrap(), ["default", "dev"]);
    let names: Vec<_> = locate(&backends, &all).await.unwrap().into_iter().map(|state| state.name).collect();
    assert_eq!(names, [format!("{root}/terraform.tfstate"), format!("{root}/terraform.tfstate@dev")]);
    for uri in [format!("file://{root}?workspace=dev"), format!("{root}/terraform.tfstate.d/dev/terraform.tfstate")] {
        assert_eq!(read(&backends, &uri).await.unwrap(), ["dev"]);
        assert_eq!(locate(&backends, &uri).await.unwrap()[0].workspace.as_deref(), Some("dev"));
    }
}

#[tokio::test]
async fn a_local_lock_and_a_rewrite_are_seen() {
    let (folder, backends) = (tempfile::tempdir().unwrap(), offline());
    write(folder.path(), "it's.tfstate", "1");
    let state = locate(&backends, folder.path().join("it's.tfstate").to_str().unwrap()).await.unwrap().remove(0);
    let before = state.open().await.unwrap().observation;
    assert_eq!((&before, &before.lock), (&state.observe().await.unwrap(), &LockStatus::Free));
    write(folder.path(), "it's.tfstate", "22");
    assert_ne!(state.observe().await.unwrap().version, before.version);

    write(folder.path(), ".it's.tfstate.lock.info", &format!("\u{feff}{}", lock_info()));
    let lock = held_lock(&state).await;
    assert_eq!((lock.who.as_deref(), lock.since.unwrap().timestamp()), (Some("ci@runner"), 1_767_323_045));
    let file = folder.path().join(".it's.tfstate.lock.info");
    assert_eq!(lock.release, Release::DeleteFile(file.to_str().unwrap().into()));

    write(folder.path(), ".it's.tfstate.lock.info", "{\"ID\":");
    let half_written = held_lock(&state).await;
    assert!(half_written.id.is_none() && half_written.since.is_some());
}

#[tokio::test]
async fn a_bad_address_says_what_to_do() {
    let backends = offline();
    for (uri, words) in [
        ("oss://bucket/key", "terraform state pull | azdrift scan --state -"),
        ("azurerm://account/container", "azurerm://ACCOUNT/CONTAINER/KEY"),
        ("azurerm://other.example/c/k", "not a storage account's name"),
        ("azurerm://account/c/k?workspaec=dev", "takes `workspace`"),
        ("azurerm://account/c/k?endpoint=http://storage.invalid", "plain HTTP"),
        ("a.tfstate?workspace=../up", "not the name of a workspace"),
        ("-?workspace=*", "holds one state"),
        ("absent/a.tfstate?workspace=*", "no workspace has a state"),
    ] {
        let text = format!("{:#}", locate(&backends, uri).await.err().unwrap());
        assert!(text.contains(words), "{uri}: {text}");
    }
    assert!(failure(&backends, "absent.tfstate").await.contains("there is no file absent.tfstate"));
}

#[tokio::test]
async fn a_summary_names_the_workspace_only_where_it_is_known() {
    let variables = [("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b"), ("TFE_TOKEN", "c")];
    let backends = Backends::new(Session::new(variables.into_iter().collect()).unwrap());
    for (uri, directory, workspace, expected) in [
        ("terraform.tfstate", None, None, Some("default")),
        ("app/terraform.tfstate.d/dev/terraform.tfstate", None, None, Some("dev")),
        ("pulled.tfstate", None, None, None),
        ("pulled.tfstate", Some("app"), None, Some("default")),
        ("pulled.tfstate", None, Some("default"), Some("default")),
        ("-", Some("app"), None, None),
        ("-", None, Some("dev"), Some("dev")),
        ("azurerm://account/states/app", None, None, Some("default")),
        ("azurerm://account/states/appenv:dev", None, None, Some("dev")),
        ("s3://states/app?region=north", None, None, Some("default")),
        ("https://127.0.0.1/state", Some("app"), None, None),
        ("tfe://127.0.0.1/acme/app-prod", Some("app"), None, None),
        ("tfe://127.0.0.1/acme/app-*", None, Some("prod"), Some("prod")),
        ("tfe://127.0.0.1/acme/app-*?tag=net", None, Some("prod"), Some("app-prod")),
    ] {
        let (directory, workspace) = (directory.map(String::from), workspace.map(String::from));
        let spec = StateSpec { directory, workspace, ..StateSpec::from_uri(uri) };
        assert_eq!(backends.locate(&spec).await.unwrap()[0].summary().workspace.as_deref(), expected, "{uri}");
    }
}
