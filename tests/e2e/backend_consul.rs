//! The `consul` backend: the real Terraform and Consul, and a scripted store that is rewritten while it is read.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::{Path, RawQuery};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde_json::json;

use crate::backend_tools::*;
use crate::harness::*;
use crate::simulator::tls::Certificates;
use crate::testing::{Process, free_port, tool};

const ADMIN: &str = "a-consul-token-for-tests";

struct Consul {
    _agent: Process,
    host: String,
}

impl Consul {
    fn start(settings: &[&str]) -> Self {
        let [http, server, lan] = [(); 3].map(|()| free_port());
        let ports = format!(
            "ports {{ http = {http}, server = {server}, serf_lan = {lan}, serf_wan = -1, dns = -1, grpc = -1 }}"
        );
        let mut agent = Command::new(tool("consul"));
        agent.env_clear().args(["agent", "-dev", "-bind", "127.0.0.1", "-client", "127.0.0.1", "-hcl", &ports]);
        agent.args(settings.iter().flat_map(|one| ["-hcl", one]));
        let mut agent = Process::spawn(agent.args(["-hcl", "disable_update_check = true"]).stdout(Stdio::null()));
        let host = format!("127.0.0.1:{http}");
        // A lock's session needs the node to be registered.
        agent.wait_until(|| ask(&host, &["catalog", "nodes"]).contains("127.0.0.1"));
        Self { _agent: agent, host }
    }
}

fn ask(host: &str, arguments: &[&str]) -> String {
    Run::of(
        Command::new(tool("consul"))
            .env_clear()
            .envs([("CONSUL_HTTP_ADDR", host), ("CONSUL_HTTP_TOKEN", ADMIN)])
            .args(arguments),
    )
    .stdout
}

#[test]
fn terraform_writes_to_consul_and_azdrift_reads_it_plain_gzipped_and_in_chunks() {
    let (scene, consul) = (Scene::healthy(), Consul::start(&[]));
    let host = &consul.host;
    for gzip in [false, true] {
        let path = format!("team/{gzip}");
        let backend = format!("backend \"consul\" {{\n  address = {host:?}\n  path = {path:?}\n  gzip = {gzip}\n}}");
        let look = || doctor(&scene, &format!("consul://{host}/{path}?workspace=*"), &[]);
        let terraform = both_are_read_and_the_lock_is_seen(&scene, &backend, &[], FORCE_UNLOCK, look);

        grow(&terraform, &[]);
        assert!(ask(host, &["kv", "get", &format!("{path}-env:dev")]).contains("current-hash"));
        for run in [look(), from_directory(&scene, &terraform, "doctor", &[])] {
            assert_eq!(locks(&run), [false, false], "{run}");
        }
    }
    let found = doctor(&scene, &format!("consul://{host}/team/**"), &[]);
    assert_eq!(locks(&found), [false; 4], "{found}");
    doctor(&scene, &format!("consul://{host}/team/absent"), &[]).exits(1).says("no key team/absent");
}

#[test]
fn a_token_that_may_not_read_gives_a_gap_and_never_a_root_without_a_state() {
    let rules = format!("acl {{ enabled = true, default_policy = \"deny\", tokens {{ master = {ADMIN:?} }} }}");
    let (scene, consul) = (Scene::healthy(), Consul::start(&[&rules]));
    assert!(ask(&consul.host, &["kv", "put", "app", &scene.read(HUB)]).contains("Success"));
    let uri = format!("consul://{}/app?workspace=*", consul.host);
    doctor(&scene, &uri, &[]).exits(1).says("Consul refused the read");
    assert_eq!(locks(&doctor(&scene, &uri, &[("CONSUL_HTTP_TOKEN", ADMIN)])), [false]);
}

#[test]
fn a_state_that_is_rewritten_between_its_chunks_is_read_again_and_never_in_part() {
    let scene = Scene::healthy();
    let (state, reads) = (scene.read(HUB), Arc::new(AtomicUsize::new(0)));
    let hash = hex::encode(Md5::digest(&state));
    let store = async move |Path(key): Path<String>| {
        let head = |chunk| json!({"current-hash": hash, "chunks": [chunk]}).to_string();
        let value = match key.as_str() {
            "app" if reads.fetch_add(1, Ordering::SeqCst) == 0 => head("deleted"),
            "app" => head("whole"),
            "torn" => head("other"),
            "whole" => state,
            "other" => json!({"version": 4, "resources": []}).to_string(),
            _ => return Err(StatusCode::NOT_FOUND),
        };
        Ok(Json(json!([{"Value": BASE64_STANDARD.encode(value), "ModifyIndex": 1}])))
    };
    let (_runtime, server) = serve(Router::new().route("/v1/kv/{*key}", get(store)));
    let uri = |key: &str| format!("{}/{key}", server.replace("http", "consul"));
    scene.run(&["scan", "--format", "json", "--state", &uri("app"), "--state", SPOKE]).is_clean();
    doctor(&scene, &uri("torn"), &[]).exits(1).says("do not fit together");
}

#[test]
fn a_folder_of_authorities_and_a_server_name_count_as_they_do_for_consuls_own_client() {
    let (scene, port) = (Scene::healthy(), free_port());
    let [own, other] = [(); 2].map(|()| Certificates::generate(&["server.dc1.test"]).unwrap());
    for (name, content) in [
        ("leaf.pem", own.leaf.as_str()),
        ("leaf.key", &own.leaf_key),
        ("both/a.pem", &other.authority),
        ("both/deeper/b.pem", &own.authority),
        ("other/a.pem", &other.authority),
    ] {
        scene.write(name, content);
    }
    let (leaf, key) = (scene.folder.join("leaf.pem"), scene.folder.join("leaf.key"));
    let consul = Consul::start(&[&format!("ports {{ https = {port} }}\ncert_file = {leaf:?}\nkey_file = {key:?}")]);
    assert!(ask(&consul.host, &["kv", "put", "app", &scene.read(HUB)]).contains("Success"));
    let address = format!("https://127.0.0.1:{port}");
    for (folder, file, name, is_read) in [
        ("both", "", "server.dc1.test", true),
        ("both", "", "server.dc1.test:8501", true),
        ("both", "", "", false),
        ("both", "", "server.dc2.test", false),
        ("both", "", "127.0.0.2", false),
        ("other", "", "server.dc1.test", false),
        ("absent", "", "server.dc1.test", false),
        ("both", "other/a.pem", "server.dc1.test", false),
    ] {
        let variables = [
            ("CONSUL_HTTP_ADDR", address.as_str()),
            ("CONSUL_CAPATH", folder),
            ("CONSUL_CACERT", file),
            ("CONSUL_TLS_SERVER_NAME", name),
        ];
        let mut client = Command::new(tool("consul"));
        let theirs = Run::of(client.env_clear().envs(variables).args(["kv", "get", "app"]).current_dir(&scene.folder));
        let ours = doctor(&scene, "consul:///app", &variables);
        assert_eq!([theirs.code == 0, locks(&ours) == [false]], [is_read; 2], "{variables:?}: {ours}\n{theirs}");
    }
}

/// Only Consul Enterprise has partitions.
#[test]
fn the_state_is_asked_for_in_its_partition() {
    let scene = Scene::healthy();
    let pair = json!([{"Value": BASE64_STANDARD.encode(scene.read(HUB)), "ModifyIndex": 1}]);
    let store = async move |RawQuery(query): RawQuery| {
        let is_there = query.unwrap_or_default().split('&').any(|pair| pair == "partition=shop");
        is_there.then_some(Json(pair)).ok_or(StatusCode::NOT_FOUND)
    };
    let (_runtime, server) = serve(Router::new().route("/v1/kv/app", get(store)));
    let uri = format!("{}/app", server.replace("http", "consul"));
    doctor(&scene, &uri, &[]).exits(1).says("no key app");
    assert_eq!(locks(&doctor(&scene, &uri, &[("CONSUL_PARTITION", "shop")])), [false]);
}
