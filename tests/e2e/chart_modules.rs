//! The containers that fetch the modules of a repository. Their scripts run, with the real Terraform and OpenTofu.

mod host;
mod pod;

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use walkdir::WalkDir;

use self::host::GitHost;
use self::pod::Pod;
use crate::chart_tools::{Clients, list, values};
use crate::cluster::Cluster;
use crate::harness::*;
use crate::repository_tools::{backend, count};
use crate::simulator::entra::CLIENT;

const TOKEN: &str = "a-git-token-for-tests";
const RULE_CODE: &str = "resource \"azurerm_network_security_rule\" \"https\" {\n  priority = 100\n}\n";

fn call(source: &str) -> String {
    format!("module \"network\" {{\n  source = \"{source}\"\n}}\n")
}

/// An estate whose fetcher trusts these hosts. The first has its repository.
fn estate(scene: &Scene, command: &str, hosts: &[&GitHost]) -> Value {
    scene.write("pod/ca/ca.pem", hosts.iter().map(|host| host.server.authority.as_str()).collect::<String>());
    let modules = json!({
        "image": command, "command": command, "retrySeconds": 1,
        "env": [{"name": "GIT_SSL_CAINFO", "value": "/ca/ca.pem"}],
        "volumeMounts": [{"name": "ca", "mountPath": "/ca"}],
    });
    let git = json!({"url": format!("https://{}/infra.git", hosts[0].server.host), "modules": modules});
    json!({"git": git, "volumes": [{"name": "ca", "secret": {"secretName": "ca"}}]})
}

/// The scene's two roots. The spoke's network is a remote module, and its root wants an old Terraform.
fn roots(scene: &Scene, source: &str) -> Vec<(&'static str, String)> {
    let local = |state| backend("local", &format!("path = {:?}", scene.folder.join(state)));
    let pin = "terraform {\n  required_version = \"1.3.0\"\n}\n";
    vec![("hub/main.tf", local(HUB)), ("shop/main.tf", local(SPOKE) + pin + &call(source))]
}

/// A scene in which someone has changed the rule that the module makes.
fn drifted() -> Scene {
    Scene::after(|estate| {
        let id = text(&estate.attributes(SPOKE, RULE)["id"]).to_owned();
        estate.set(&id, "priority", 4000);
    })
}

fn ignoring() -> String {
    RULE_CODE.replace('}', "  lifecycle {\n    ignore_changes = [priority]\n  }\n}")
}

/// Whether the changed rule is reported, and how many modules are said not to be fetched.
fn outcome(pod: &Pod) -> (bool, usize) {
    let report = pod.scan().report();
    let is_reported = list(&report["findings"]).iter().any(|it| it["kind"] == "changed" && it["address"] == RULE);
    (is_reported, count(&report, "notes", "fetched").min(1))
}

fn has_module(pod: &Pod, root: &str) -> bool {
    pod.seen().join(root).join(".terraform/modules/network/main.tf").is_file()
}

#[test]
fn a_job_reads_the_modules_that_terraform_or_tofu_fetched() {
    for command in ["terraform", "tofu"] {
        let (scene, host) = (drifted(), GitHost::start(None));
        let pod = Pod::new(&scene, "cronjob", estate(&scene, command, &[&host]));
        let source = host.release("v1", &ignoring());

        host.door.lock().unwrap().is_down = true;
        pod.sync("a1", &roots(&scene, &source));
        pod.run("modules-get").exits(0).says("Not every module of ./shop");
        assert_eq!(outcome(&pod), (true, 1), "{command}");

        host.door.lock().unwrap().is_down = false;
        pod.sync("b2", &roots(&scene, &source));
        pod.run("modules-get").exits(0);
        assert_eq!(outcome(&pod), (false, 0), "{command}");
        assert!(!pod.volume("git").join("current/shop/.terraform").exists());
    }
}

#[test]
fn the_daemon_sees_a_commit_only_with_its_modules_and_keeps_them_through_an_outage() {
    let (scene, host) = (drifted(), GitHost::start(None));
    let pod = Pod::new(&scene, "deployment", estate(&scene, "terraform", &[&host]));
    pod.sync("a1", &roots(&scene, &host.release("v1", &ignoring())));
    pod.run("modules-get").exits(0);
    let (first, mut follower) = (pod.seen().canonicalize().unwrap(), pod.start("modules-sync"));
    let shows = |commit: &str| fs::read_link(pod.seen()).unwrap().to_str().unwrap().contains(&format!("/{commit}."));

    host.door.lock().unwrap().waiting = Some(0);
    pod.sync("b2", &roots(&scene, &host.release("v2", RULE_CODE)));
    follower.0.wait_until(|| host.door.lock().unwrap().waiting > Some(0));
    assert_eq!(outcome(&pod), (false, 0));
    host.door.lock().unwrap().waiting = None;
    follower.0.wait_until(|| shows("b2"));
    assert_eq!(outcome(&pod), (true, 0));
    assert!(first.join("shop/main.tf").exists(), "a scan may still be reading it");

    host.door.lock().unwrap().is_down = true;
    let source = host.release("v3", RULE_CODE);
    let mut files = roots(&scene, &source.replace("=v3", "=v2"));
    files.push(("new/main.tf", call(&source)));
    pod.sync("c3", &files);
    follower.0.wait_until(|| shows("c3"));
    assert!(has_module(&pod, "shop") && !has_module(&pod, "new"));
    host.door.lock().unwrap().is_down = false;
    follower.0.wait_until(|| has_module(&pod, "new"));

    for copy in [&pod.seen(), &first] {
        fs::File::open(copy).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    }
    follower.0.wait_until(|| !first.exists());
    assert_eq!(outcome(&pod), (true, 0));
}

#[test]
fn only_roots_that_reach_a_remote_module_are_fetched_and_one_that_fails_stops_no_other() {
    let (scene, host, slow) = (Scene::healthy(), GitHost::start(None), GitHost::start(None));
    let mut estate = estate(&scene, "tofu", &[&host, &slow]);
    estate["config"] = json!({"repo": [{"path": "live"}, {"path": "/git/current/more/"}, {"path": "/elsewhere"}]});
    estate["git"]["modules"]["rootTimeoutSeconds"] = json!(10);
    let (pod, source) = (Pod::new(&scene, "cronjob", estate), host.release("v1", RULE_CODE));
    slow.door.lock().unwrap().waiting = Some(0);
    let files = [
        ("live/a-broken/main.tf", call(&source) + "resource {"),
        ("live/a-slow/main.tf", call(&slow.release("v1", ""))),
        ("live/by local/main.tf", call("../parts/outer") + &call("../both").replace("network", "both")),
        ("live/parts/outer/main.tf", call("../../../shared")),
        ("live/both/main.tf", backend("local", "") + &call(&source)),
        ("live/json/main.tf.json", json!({"module": {"network": {"source": source}}}).to_string()),
        ("live/linked/main.tofu", format!("module network {{ source = \"{source}\" }}\n")),
        ("live/plain/main.tf", call("./inner") + "# module \"old\" {\n"),
        ("live/plain/inner/main.tf", RULE_CODE.to_owned()),
        ("live/node_modules/x/main.tf", call(&source)),
        ("lively/main.tf", call(&source)),
        ("more/main.tf", call(&source)),
        ("shared/main.tf", call(&source)),
    ];
    pod.sync("a1", &files);
    symlink(pod.volume("ca"), pod.volume("git").join("current/live/linked/.terraform")).unwrap();
    let run = pod.run("modules-get");
    let after = |words| run.exits(0).stderr.lines().filter_map(|line| line.strip_prefix(words)).collect::<Vec<_>>();
    let expected = ["a-broken", "a-slow", "both", "by local", "json", "linked"].map(|it| format!("./live/{it}"));
    assert_eq!(after("Fetching the modules of "), [&expected[..], &["./more".into()]].concat(), "{run}");
    assert_eq!(after("Not every module of "), ["./live/a-broken was fetched", "./live/a-slow was fetched"], "{run}");
    assert!(["live/both", "live/json", "live/linked", "more"].iter().all(|root| has_module(&pod, root)), "{run}");
    assert!(pod.seen().join("live/by local/.terraform/modules/network.network.network/main.tf").exists());
    assert!(!pod.volume("ca").join("modules").exists());
}

#[test]
fn the_token_goes_to_the_repositorys_host_alone_and_is_in_no_file_of_the_fetcher() {
    for command in ["terraform", "tofu"] {
        let (scene, pair) = (Scene::healthy(), format!("x-access-token:{TOKEN}"));
        let (own, other) = (GitHost::start(Some(&pair)), GitHost::start(Some(&pair)));
        let mut estate = estate(&scene, command, &[&own, &other]);
        estate["git"]["tokenSecret"] = json!("git-token");
        let (pod, source) = (Pod::new(&scene, "cronjob", estate), own.release("v1", RULE_CODE));
        scene.write("pod/git-secret/token", format!("{TOKEN}\n"));
        let files = [
            ("a-other/main.tf", call(&other.release("v1", RULE_CODE))),
            ("a-refused/main.tf", call(&source.replace("modules.git", "closed.git"))),
            ("plain/main.tf", call(&source)),
            ("ssh/main.tf", call("git::ssh://git@127.0.0.1/modules.git?ref=v1")),
            ("user/main.tf", call(&source.replace("://", "://acme@"))),
        ];
        pod.sync("a1", &files);
        let _agent = pod.start("modules-agent");
        // Should the SSH source not be rewritten, no connection is tried.
        let mut fetcher = pod.command("modules-get", &pod.container("modules-get")["command"]);
        let run = Run::of(fetcher.env("GIT_ALLOW_PROTOCOL", "https"));
        let fetched = files.map(|(file, _)| has_module(&pod, file.trim_end_matches("/main.tf")));
        assert_eq!(fetched, [false, false, true, true, true], "{run}");
        assert_eq!(other.door.lock().unwrap().shown, NOTHING);
        assert!(!run.exits(0).to_string().contains(TOKEN));
        for mount in list(&pod.container("modules-get")["volumeMounts"]) {
            for file in WalkDir::new(pod.volume(text(&mount["name"]))).into_iter().map(Result::unwrap) {
                let content = fs::read(file.path()).unwrap_or_default();
                assert!(!String::from_utf8_lossy(&content).contains(TOKEN), "{file:?}");
            }
        }
    }
}

#[test]
fn ssh_is_offered_the_key_for_the_repositorys_host_alone() {
    for url in ["git@git.test:acme/infra", "ssh://git@Git.test:2222/acme/infra"] {
        let scene = Scene::healthy();
        let git = json!({"url": url, "sshSecret": "key", "modules": {"image": "terraform"}});
        let pod = Pod::new(&scene, "cronjob", json!({"git": git}));
        let mut keygen = Command::new("ssh-keygen");
        Run::of(keygen.args(["-t", "ed25519", "-N", "", "-C", "deploy", "-f"]).arg(pod.volume("git-secret/ssh")))
            .exits(0);
        scene.write("pod/git-secret/known_hosts", "# The user's own.\n");
        pod.sync("a1", &[]);
        let _agent = pod.start("modules-agent");
        pod.run("modules-get").exits(0);

        // `ssh -G` prints what it would use for a host, and connects to none.
        let setting = |host: &str, name: &str| {
            let run = Run::of(&mut pod.command("modules-get", &json!(["ssh", "-F", "/tmp/ssh_config", "-G", host])));
            run.exits(0).stdout.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().to_owned()
        };
        let socket = setting("git.test", "identityagent");
        Run::of(Command::new("ssh-add").arg("-l").env("SSH_AUTH_SOCK", socket)).exits(0).says("deploy");
        assert_eq!(setting("git.test.other.test", "identityagent"), "none");
        assert_eq!(setting("git.test", "stricthostkeychecking"), "true");
        assert_eq!(fs::read_to_string(setting("git.test", "userknownhostsfile")).unwrap(), "# The user's own.\n");
    }
}

#[test]
fn the_restricted_profile_admits_the_containers_and_they_get_none_of_azdrifts_credentials() {
    let (scene, cluster) = (Scene::healthy(), Cluster::start());
    let kubectl = |words: &str| cluster.clients.run("kubectl", &words.split(' ').collect::<Vec<_>>());
    kubectl("label namespace default pod-security.kubernetes.io/enforce=restricted").exits(0);
    for (mode, mut git, names) in [
        ("cronjob", json!({"url": "https://git.test/infra"}), "git-clone modules-get azdrift"),
        (
            "cronjob",
            json!({"url": "git@git.test:infra", "sshSecret": "a"}),
            "git-clone modules-agent modules-get azdrift",
        ),
        (
            "deployment",
            json!({"url": "https://git.test/infra", "tokenSecret": "a"}),
            "git-clone modules-agent modules-get azdrift git-sync modules-sync",
        ),
    ] {
        git["modules"] = json!({"image": "terraform", "envFrom": [{"secretRef": {"name": "registry"}}]});
        let estate = json!({
            "name": "a", "git": git, "clientId": CLIENT, "kubernetesStates": [{"namespace": "default"}],
            "envFrom": [{"secretRef": {"name": "receivers"}}],
        });
        let values = values(json!({"mode": mode, "estates": [estate]}));
        cluster.clients.helm(&["upgrade", "--install", "azdrift"], &values).exits(0);
        let pod = Pod::new(&scene, mode, estate);
        let trial =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": pod.template["spec"]});
        let admitted =
            cluster.create(&trial, &["--dry-run=server", "--warnings-as-errors", "-ojson"]).exits(0).report();
        let all = [list(&admitted["spec"]["initContainers"]), list(&admitted["spec"]["containers"])].concat();
        assert_eq!(all.iter().map(|it| text(&it["name"])).collect::<Vec<_>>().join(" "), names);

        let skipped = text(&pod.template["metadata"]["annotations"]["azure.workload.identity/skip-containers"]);
        for container in all.iter().filter(|it| text(&it["name"]).starts_with("modules-")) {
            let (whole, is_agent) = (container.to_string(), container["name"] == "modules-agent");
            assert!(skipped.split(';').any(|name| container["name"] == name), "{skipped}");
            assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
            assert_eq!(container["securityContext"]["runAsUser"] == 65534, git["sshSecret"].is_string());
            assert_eq!(container["restartPolicy"] == "Always", is_agent);
            assert_eq!([whole.contains("git-secret"), !whole.contains("registry")], [is_agent; 2], "{whole}");
            for word in ["postgres", "receivers", "kube-api", "secretKeyRef", "/etc/azdrift"] {
                assert!(!whole.contains(word), "{word}: {whole}");
            }
        }
    }
}

#[test]
fn refuses_what_would_show_a_credential_or_could_not_work() {
    let from = |secret| json!([{"name": "A", "valueFrom": {"secretKeyRef": {"name": secret, "key": "a"}}}]);
    for (modules, version, words) in [
        (json!({}), "1.29.0", "image"),
        (json!({"image": "a", "command": "terragrunt"}), "1.29.0", "tofu"),
        (json!({"image": "a"}), "1.28.9", "needs Kubernetes 1.29"),
        (json!({"image": "a", "env": [{"name": "TF_DATA_DIR", "value": "a"}]}), "1.29.0", "Remove TF_DATA_DIR"),
        (json!({"image": "a", "env": from("git-token")}), "1.29.0", "the Secret git-token"),
        (json!({"image": "a", "envFrom": [{"secretRef": {"name": "postgres"}}]}), "1.29.0", "the Secret postgres"),
        (json!({"image": "a", "volumeMounts": [{"name": "own", "mountPath": "/a"}]}), "1.29.0", "the Secret git-token"),
        (
            json!({"image": "a", "volumeMounts": [{"name": "git-secret", "mountPath": "/a"}]}),
            "1.29.0",
            "not one of your",
        ),
    ] {
        let git = json!({"url": "https://git.test/infra", "tokenSecret": "git-token", "modules": modules});
        let estate =
            json!({"name": "a", "git": git, "volumes": [{"name": "own", "secret": {"secretName": "git-token"}}]});
        let arguments = ["template", "azdrift", "--kube-version", version];
        Clients::new().helm(&arguments, &values(json!({"estates": [estate]}))).exits(1).says(words);
    }
}
