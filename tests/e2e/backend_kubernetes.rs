//! The `kubernetes` backend: the real Terraform and kube-apiserver, and the access that the chart grants.

use std::fs;

use serde_json::json;

use crate::backend_tools::*;
use crate::chart_tools::{estate, values};
use crate::cluster::Cluster;
use crate::harness::*;
use crate::repository_tools::{backend, scan_repo};

#[test]
fn terraform_writes_to_kubernetes_and_azdrift_reads_it_with_what_the_chart_grants() {
    let (scene, cluster) = (Scene::healthy(), Cluster::start());
    let kubectl = |words: &str| cluster.clients.run("kubectl", &words.split(' ').collect::<Vec<_>>());
    kubectl("create namespace states").exits(0);
    let kubeconfig = cluster.clients.folder.path().join("kubeconfig");
    let admin = [("KUBE_CONFIG_PATH", kubeconfig.to_str().unwrap())];
    let backend = "backend \"kubernetes\" {\n  namespace = \"states\"\n  secret_suffix = \"my-app\"\n}";
    let every = "kubernetes://states/my-app?workspace=*";
    let look = || doctor(&scene, every, &admin);
    let terraform = both_are_read_and_the_lock_is_seen(&scene, backend, &admin, FORCE_UNLOCK, look);

    grow(&terraform, &admin);
    kubectl("get secret tfstate-dev-my-app-part-1 --namespace states").exits(0);
    for run in [look(), doctor(&scene, "kubernetes://states/my-*", &admin)] {
        assert_eq!(locks(&run), [false, false], "{run}");
    }

    let mut estates = [estate("none"), estate("named"), estate("all")];
    estates[1]["kubernetesStates"] = json!([{"namespace": "states", "secrets": ["tfstate-default-my-app"]}]);
    estates[2]["kubernetesStates"] = json!([{"namespace": "states"}]);
    cluster.clients.helm(&["install", "azdrift"], &values(json!({"estates": estates}))).exits(0);
    let host = format!("https://127.0.0.1:{}", cluster.clients.port);
    let authority = fs::read_to_string(cluster.clients.folder.path().join("api.crt")).unwrap();
    let as_estate = |name: &str, uri: &str| {
        let token = kubectl(&format!("create token azdrift-{name}")).exits(0).stdout.trim().to_owned();
        doctor(&scene, uri, &[("KUBE_HOST", &host), ("KUBE_CLUSTER_CA_CERT_DATA", &authority), ("KUBE_TOKEN", &token)])
    };
    let default = "kubernetes://states/my-app";
    as_estate("none", default).exits(1).says("get the Secret tfstate-default-my-app");
    as_estate("named", every).exits(1).says("list Secrets");
    for (run, count) in [(as_estate("named", default), 1), (as_estate("all", every), 2)] {
        assert!(locks(&run) == vec![false; count] && !run.stdout.contains("lock unknown"), "{run}");
    }

    // What a reader meets between the writes of two pieces.
    kubectl("delete secret tfstate-dev-my-app-part-1 --namespace states").exits(0);
    doctor(&scene, "kubernetes://states/my-app:dev", &admin).exits(1).says("do not fit together");
}

#[test]
fn a_repository_cannot_pair_a_user_of_the_kubeconfig_with_another_cluster() {
    let scene = Scene::healthy();
    for name in ["config_context_auth_info", "config_context_cluster"] {
        scene.write("repo/main.tf", backend("kubernetes", &format!("secret_suffix = \"app\"\n{name} = \"other\"")));
        scan_repo(&scene).exits(1).says(&format!("--trust {name}"));
    }
}
