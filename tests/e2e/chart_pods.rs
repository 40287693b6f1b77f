//! Runs the real binary as the chart's Pods would, against Postgres and the simulator.

use std::fs;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::chart_tools::{Clients, Rendered, decoded, estate, list, pod_template, values};
use crate::daemon::{Daemon, RARELY, eventually};
use crate::harness::{Run, Scene, kinds, text};
use crate::simulator::Estate;
use crate::testing::Postgres;

/// Does the work of the kubelet and of the workload identity webhook.
struct Node<'a> {
    scene: &'a Scene,
    objects: Rendered,
}

impl<'a> Node<'a> {
    fn new(scene: &'a Scene, postgres: Option<&Postgres>, changes: Value) -> Self {
        let mut objects = Clients::new().render(&values(changes));
        objects.0.extend(postgres.map(|postgres| {
            let url = BASE64_STANDARD.encode(postgres.url());
            json!({"kind": "Secret", "metadata": {"name": "postgres"}, "data": {"url": url}})
        }));
        Self { scene, objects }
    }

    /// Makes each volume a folder, and returns the mount paths with those folders.
    fn mount(&self, name: &str, pod: &Value) -> Vec<(String, String)> {
        let mounts = list(&pod["containers"][0]["volumeMounts"]).iter().map(|mount| {
            let folder = self.scene.folder.join(name).join(text(&mount["name"]));
            fs::create_dir_all(&folder).unwrap();
            let volume = list(&pod["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            if let Some(secret) = volume["secret"]["secretName"].as_str() {
                for (file, content) in self.objects.get("Secret", secret)["data"].as_object().unwrap() {
                    fs::write(folder.join(file), decoded(content)).unwrap();
                }
            }
            (text(&mount["mountPath"]).to_owned(), folder.display().to_string())
        });
        mounts.collect()
    }

    fn command(&self, kind: &str, name: &str) -> Command {
        let template = pod_template(self.objects.get(kind, name));
        let container = &template["spec"]["containers"][0];
        assert!(container["command"].is_null(), "the image's entry point is the binary");
        let mounts = self.mount(name, &template["spec"]);
        let mut command = self.scene.command();
        command.env_remove("ARM_CLIENT_SECRET").env_remove("ARM_CLIENT_ID").env_remove("ARM_TENANT_ID");

        let mut arguments: Vec<_> = list(&container["args"]).iter().map(text).collect();
        // `Daemon` puts a free loopback port in its place.
        if let Some(at) = arguments.iter().position(|argument| *argument == "--listen") {
            assert_eq!(arguments[at + 1], format!("0.0.0.0:{}", container["ports"][0]["containerPort"]));
            arguments.drain(at..at + 2);
        }
        command.args(arguments);

        for variable in list(&container["env"]) {
            let source = &variable["valueFrom"]["secretKeyRef"];
            let value = match variable["value"].as_str() {
                None => self.objects.secret(text(&source["name"]), text(&source["key"])),
                Some(value) => match mounts.iter().find(|(path, _)| value.contains(path)) {
                    Some((path, folder)) => value.replace(path, folder),
                    None if value.contains('/') => panic!("{value} is on no volume"),
                    None => value.to_owned(),
                },
            };
            command.env(text(&variable["name"]), value);
        }

        let account = self.objects.get("ServiceAccount", text(&template["spec"]["serviceAccountName"]));
        if template["metadata"]["labels"]["azure.workload.identity/use"] == "true" {
            let annotations = &account["metadata"]["annotations"];
            self.scene.write("federated-token", "a-service-account-token");
            command.env("AZURE_FEDERATED_TOKEN_FILE", self.scene.folder.join("federated-token"));
            command.env("AZURE_CLIENT_ID", text(&annotations["azure.workload.identity/client-id"]));
            command.env("AZURE_TENANT_ID", text(&annotations["azure.workload.identity/tenant-id"]));
        }
        command
    }

    fn job(&self, estate: &str) -> Run {
        self.scene.finish(&mut self.command("CronJob", &format!("azdrift-{estate}")))
    }

    fn deployment(&self) -> Daemon {
        let daemon = Daemon::of(self.scene, &mut self.command("Deployment", "azdrift"));
        let container = &pod_template(self.objects.get("Deployment", "azdrift"))["spec"]["containers"][0];
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
            assert_eq!(daemon.call_with("GET", text(&container[probe]["httpGet"]["path"]), &[], "").0, 200, "{probe}");
        }
        assert_eq!(daemon.call_with("GET", "/api/v1/report", &[], "").0, 401);
        daemon
    }

    /// Null until a scan is stored.
    fn report(&self, daemon: &Daemon, query: &str) -> Value {
        let bearer = format!("Bearer {}", self.objects.secret("azdrift", "token"));
        match daemon.call_with("GET", &format!("/api/v1/report{query}"), &[("authorization", &bearer)], "") {
            (200, _, body) => serde_json::from_str(&body).unwrap(),
            (404, ..) => Value::Null,
            (status, _, body) => panic!("{status} {body}"),
        }
    }
}

#[test]
fn the_deployment_shows_what_the_cronjob_found() {
    let (scene, postgres) = (Scene::after(Estate::lose_link), Postgres::start());
    let node = Node::new(&scene, Some(&postgres), json!({}));
    let daemon = node.deployment();
    assert!(node.report(&daemon, "").is_null());
    node.job("production").exits(0);
    assert_eq!(kinds(&node.report(&daemon, "")), ["orphaned"]);
}

#[test]
fn gaps_do_not_fail_the_job_but_a_scan_that_could_not_run_or_be_stored_does() {
    let (scene, postgres) = (Scene::healthy(), Postgres::start());
    let estates = json!([estate("production"), {"name": "anonymous", "config": estate("")["config"]}]);
    let node = Node::new(&scene, Some(&postgres), json!({"estates": estates}));
    node.job("anonymous").exits(1);
    scene.deny("privatednszones");
    node.job("production").exits(0).says("403");
    drop(postgres);
    node.job("production").exits(1).says("not stored");
}

#[test]
fn two_estates_share_one_database_and_one_deployment() {
    let (scene, postgres) = (Scene::after(Estate::lose_link), Postgres::start());
    let mut staging = estate("staging");
    staging["config"]["ignore"] = json!([{"kind": "orphaned", "reason": "It's \"known\"", "expires": "2999-01-01"}]);
    let shared = json!({"concurrency": 8, "ignore": [{"tag": ["hidden-*"], "reason": "Azure sets these"}]});
    let node =
        Node::new(&scene, Some(&postgres), json!({"estates": [estate("production"), staging], "config": shared}));
    assert!(node.objects.secret("azdrift-staging.config", "azdrift.toml").contains("hidden-*"));
    node.job("production").exits(0);
    node.job("staging").exits(0);

    let daemon = node.deployment();
    assert_eq!(node.report(&daemon, "")["scan"]["estate"], "production");
    assert_eq!(kinds(&node.report(&daemon, "?estate=production")), ["orphaned"]);
    assert!(kinds(&node.report(&daemon, "?estate=staging")).is_empty());
    let (_, _, metrics) = daemon.call_with("GET", "/metrics", &[], "");
    for estate in ["production", "staging"] {
        assert!(metrics.contains(&format!("azdrift_scan_gaps{{estate={estate:?}}} 0")), "{metrics}");
    }
}

#[test]
fn the_deployment_alone_scans_into_postgres_or_sqlite() {
    let (scene, postgres) = (Scene::after(Estate::lose_link), Postgres::start());
    let mut estate = estate("production");
    estate["schedule"] = json!(RARELY);
    for (postgres, database) in [(Some(&postgres), json!({"existingSecret": "postgres"})), (None, json!({}))] {
        let node =
            Node::new(&scene, postgres, json!({"mode": "deployment", "estates": [estate], "database": database}));
        assert!(node.objects.all("CronJob").is_empty());
        let daemon = node.deployment();
        eventually("the first scan", || !node.report(&daemon, "").is_null());
        assert_eq!(kinds(&node.report(&daemon, "")), ["orphaned"]);
        assert_eq!(scene.folder.join("azdrift/data/azdrift.db").exists(), postgres.is_none());
    }
}
