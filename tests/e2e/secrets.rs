//! One rule says what is shown of a value, for scans and plans.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::*;
use crate::journal::*;
use crate::simulator::entra::SECRET_MARK;
use crate::testing::Postgres;

fn azures_side(finding: &Value) -> Value {
    finding["changes"].as_array().unwrap().iter().map(|it| (text(&it["attribute"]), it["azure"].clone())).collect()
}

#[test]
fn a_scan_and_a_plan_show_and_hide_the_same_tags() {
    let tags = json!({
        "db": format!("Server=x;Password={SECRET_MARK}"),
        "link": format!("https://a.example/b?sig={SECRET_MARK}"),
        "api_key": SECRET_MARK,
        "note": KEY,
        "token-service": "10.1.0.0/24",
        "owner": "kim",
    });
    let expected = json!({
        "tags.db": "(sensitive)", "tags.link": "(sensitive)", "tags.api_key": "(sensitive)",
        "tags.token-service": "10.1.0.0/24", "tags.owner": "kim", "tags.note": "(sensitive)",
    });
    let account = shop().storage_account();
    let journal = Journal::after(|estate| {
        estate.attributes(SPOKE, ACCOUNT)["tags"] = json!({});
        estate.cloud.body(&account)["tags"] = tags.clone();
    });
    assert_eq!(azures_side(&journal.scan().only("changed", &account)), expected);
    assert_eq!(azures_side(&journal.inbox.take()[0]["opened"][0]), expected);

    let change =
        json!({"actions": ["update"], "before": {"id": account, "tags": {}}, "after": {"id": account, "tags": tags}});
    let entry = json!({"address": ACCOUNT, "type": "azurerm_storage_account", "change": change});
    journal.scene.write("plan.json", json!({"format_version": "1.2", "resource_changes": [entry]}).to_string());
    let run = journal.scene.run(&["explain-plan", "plan.json", "--format", "json"]);
    assert_eq!(azures_side(&run.only("changed", &account)), expected);
}

#[test]
fn a_states_mark_hides_its_own_value_and_no_neighbour() {
    let name = |name: &str| json!({"type": "get_attr", "value": name});
    let index = |key: Value| json!({"type": "index", "value": {"value": key}});
    let run = scan_after(|estate| {
        let account = estate.instance(SPOKE, ACCOUNT);
        account["attributes"]["tags"] = json!({"pin": SECRET_MARK});
        account["attributes"]["network_rules"] = json!([{"default_action": "Deny", "ip_rules": ["192.0.2.0/24"]}]);
        account["sensitive_attributes"] = json!([
            [name("tags"), index(json!("pin"))],
            [name("network_rules"), index(json!(0)), name("default_action")]
        ]);
        estate.cloud.body(&shop().storage_account())["tags"] = json!({"pin": "0000", "owner": "kim"});
        let rules = json!({"defaultAction": "Allow", "ipRules": [{"value": "198.51.100.0/24"}]});
        estate.set(&shop().storage_account(), "networkAcls", rules);

        estate.instance(SPOKE, RULE)["sensitive_attributes"] = json!([[name("source_address_prefix")]]);
        estate.set(&shop().rule(), "sourceAddressPrefix", "10.9.0.0/16");
    });
    let [account, rule] = &run.findings().iter().map(azures_side).collect::<Vec<_>>()[..] else { panic!("{run}") };
    assert_eq!(*rule, json!({"source_address_prefix": "(sensitive)"}));
    let expected = json!({
        "network_rules.default_action": "(sensitive)", "network_rules.ip_rules": ["198.51.100.0/24"],
        "tags.pin": "(sensitive)", "tags.owner": "kim",
    });
    assert_eq!(*account, expected);
}

#[test]
fn a_new_key_ends_no_acknowledgement_and_resolves_nothing() {
    let journal = Journal::after(|estate| tag(estate, "note", KEY));
    journal.acknowledge(&journal.scan().findings()[0]);
    let lose_key = || fs::remove_file(journal.scene.folder.join("journal.db.key")).unwrap();
    lose_key();
    assert_eq!(journal.scan().findings()[0]["acknowledged"]["reason"], "Known");
    assert_eq!(journal.heard(), ["opened changed"]);

    // The new key is kept, so the next change is noticed. Two bytes miss it in one run of 65,536.
    journal.edit(|estate| tag(estate, "note", "Zr5Tq9bX2mWk")).scan();
    assert_eq!(journal.heard(), ["opened changed"]);

    lose_key();
    journal.edit(|estate| estate.attributes(SPOKE, ACCOUNT)["tags"]["note"] = json!("Zr5Tq9bX2mWk")).scan();
    assert_eq!(journal.heard(), ["absorbed changed"]);
}

#[test]
fn the_key_for_postgres_is_in_the_users_state_folder_unless_a_variable_gives_it() {
    let (scene, postgres) = (Scene::healthy(), Postgres::start());
    let scan = |key: &str| {
        let mut command = scene.command_on_states("scan");
        command.args(["--database", &postgres.url()]).env("HOME", &scene.folder).env("AZDRIFT_DIGEST_KEY", key);
        scene.finish(&mut command)
    };
    let file = scene.folder.join(".local/state/azdrift/digest.key");
    scan("short").exits(1).says("AZDRIFT_DIGEST_KEY is too short");
    scan(&KEY.repeat(3)).exits(0);
    assert!(!file.exists());
    scan("").exits(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!postgres.dump().contains(&fs::read_to_string(file).unwrap()));
}

#[test]
fn a_credential_in_a_states_address_is_neither_printed_nor_stored() {
    let addresses = [
        "host=127.0.0.1 password=KEY dbname=tf",
        "pg://host=127.0.0.1 password='a@KEY'",
        "postgres://127.0.0.1:1/tf;Pwd=KEY",
        "AccountName=a;AccountKey=KEY==",
        "jdbc:postgresql://me:KEY@127.0.0.1:1/tf",
        "https://127.0.0.1:1/state&t=KEY",
        "a.tfstate?workspace=dev;password=KEY",
        "command://PGPASSWORD=KEY pull",
        "command:///bin/false -u me:KEY",
    ];
    let (scene, addresses) = (Scene::healthy(), addresses.map(|address| address.replace("KEY", KEY)));
    let run = scene.scan(&Vec::from_iter(addresses.iter().flat_map(|it| ["--state", it]).chain(DATABASE)));
    assert_eq!(run.exits(3).report()["states"].as_array().unwrap().len(), addresses.len() + 2);
    assert!(!run.to_string().contains(KEY) && !sqlite_text(&scene, "drift.db").contains(KEY), "{run}");
}
