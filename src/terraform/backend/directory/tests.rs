use serde_json::json;

use super::*;

fn spec(kind: &str, config: &Value, variables: &[(&str, &str)]) -> StateSpec {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("data")).unwrap();
    let pointer = json!({"version": 3, "backend": {"type": kind, "config": config}});
    fs::write(folder.path().join("data/terraform.tfstate"), format!("\u{feff}{pointer}")).unwrap();
    fs::write(folder.path().join("data/environment"), "dev\r\n").unwrap();
    let env = variables.iter().copied().chain([("TF_DATA_DIR", "data")]).collect();
    of_directory(folder.path(), &env, &[]).unwrap().unwrap()
}

#[test]
fn each_backend_becomes_its_address() {
    let env = [("TF_HTTP_ADDRESS", "https://git.example/state"), ("TF_CLOUD_ORGANIZATION", "acme")];
    let s3 = json!({"bucket": "b", "key": "k", "region": "north", "profile": null, "endpoints": {"s3": "store"}});
    let remote = json!({"hostname": "tfe.example", "organization": "o", "workspaces": [{"prefix": "app-"}]});
    for (kind, config, uri, workspace) in [
        ("local", json!({"path": "a.tfstate"}), "terraform.tfstate.d/dev/terraform.tfstate", None),
        (
            "azurerm",
            json!({"storage_account_name": "a", "container_name": "c", "key": "5%"}),
            "azurerm://a/c/5%25",
            Some("dev"),
        ),
        ("s3", s3, "s3://b/k?endpoint=store", Some("dev")),
        ("gcs", json!({"bucket": "b", "prefix": "p"}), "gcs://b/p", Some("dev")),
        ("gcs", json!({"bucket": "b", "prefix": "p/a.tfstate"}), "gcs://b/p/a.tfstate/", Some("dev")),
        ("http", json!({"address": null}), "https://git.example/state", Some("dev")),
        ("cloud", json!({"workspaces": {"tags": ["app"]}}), "tfe://app.terraform.io/acme/dev", None),
        ("remote", remote, "tfe://tfe.example/o/app-dev", None),
        ("consul", json!({"address": "https://kv:8501", "path": "a/b"}), "consul://kv:8501/a/b", Some("dev")),
        ("kubernetes", json!({"secret_suffix": "app"}), "kubernetes://default/app", Some("dev")),
    ] {
        let spec = spec(kind, &config, &env);
        assert_eq!((spec.uri.as_str(), spec.workspace.as_deref()), (uri, workspace));
    }
}

#[test]
fn a_secret_stays_out_of_the_address() {
    let spec = spec("pg", &json!({"conn_str": "password=hush"}), &[("TF_WORKSPACE", "default")]);
    assert_eq!((spec.uri.as_str(), spec.workspace), ("pg://", None));
    assert_eq!(spec.variables.get("PG_CONN_STR"), Some("password=hush"));
}

#[test]
fn commands_select_the_workspace_as_that_backend_names_it() {
    let hcp = |workspaces| json!({"organization": "o", "workspaces": workspaces});
    for (kind, config, selected, expected) in [
        ("local", json!({"path": "a.tfstate"}), "default", "default"),
        ("local", json!({"workspace_dir": "spaces"}), "dev", "dev"),
        ("http", json!({"address": "https://git.example/state"}), "default", "default"),
        ("cloud", hcp(json!({"name": "app-prod"})), "default", "app-prod"),
        ("cloud", hcp(json!({"tags": ["app"]})), "app-dev", "app-dev"),
        ("remote", hcp(json!([{"name": "app-prod"}])), "default", "default"),
        ("remote", hcp(json!([{"prefix": "app-"}])), "dev", "dev"),
    ] {
        assert_eq!(spec(kind, &config, &[("TF_WORKSPACE", selected)]).selection.as_deref(), Some(expected), "{config}");
    }
}

#[test]
fn a_consul_address_cannot_name_one_host_and_reach_another() {
    let settings = json!({"address": "https://consul.corp/x://other.example", "path": "a"});
    let states = Block { kind: "consul".to_owned(), settings }.states(Path::new("."), &Env::default());
    assert!(states.err().unwrap().to_string().contains("a host and a port alone"));
}
