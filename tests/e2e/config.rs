//! The config's rules, and `azdrift baseline`, which writes them.

use serde_json::json;

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::estate::{hub, parts};

fn scan_with(scene: &Scene, config: &str) -> Run {
    scene.write("azdrift.toml", config);
    scene.scan(&["--config", "azdrift.toml"])
}

#[test]
fn a_state_goes_by_its_configured_name_and_labels() {
    let scene = Scene::after(Estate::lose_link);
    let config =
        r#"state = [{ uri = "hub.tfstate" }, { uri = "spoke.tfstate", name = "shop", labels = { team = "web" } }]"#;
    scene.write("azdrift.toml", config);
    let run = scene.run(&["scan", "--config", "azdrift.toml", "--format", "json"]);
    assert_eq!(run.only("orphaned", &shop().link(1))["state"], "shop");
    let report = run.report();
    let state = report["states"].as_array().unwrap().iter().find(|state| state["name"] == "shop").unwrap();
    assert_eq!(state["labels"], json!({"team": "web"}));
}

#[test]
fn an_unknown_key_names_the_nearest_right_one_before_any_request() {
    let scene = Scene::healthy();
    scan_with(&scene, "alow_gaps = true").exits(1).says("azdrift.toml").says("allow_gaps");
    assert!(scene.world().requests.is_empty());
}

#[test]
fn a_rule_needs_a_reason() {
    scan_with(&Scene::healthy(), "[[ignore]]\nkind = 'orphaned'").exits(1).says("reason");
}

#[test]
fn a_rule_hides_and_counts_only_what_it_selects_until_it_expires() {
    let scene = Scene::after(Estate::lose_link);
    let selectors = [
        ("kind = 'orphaned'", true),
        ("kind = 'missing'", false),
        ("type = 'azurerm_private_dns_*'", true),
        ("type = 'azurerm_subnet'", false),
        ("resource_id = '*/VIRTUALNETWORKLINKS/shop'", true),
        ("resource_id = '*/virtualNetworkLinks/blog'", false),
        ("kind = 'orphaned'\nexpires = 2999-01-01", true),
        ("kind = 'orphaned'\nexpires = 2001-01-01", false),
    ];
    for (selector, hides) in selectors {
        let run = scan_with(&scene, &format!("[[ignore]]\nreason = 'known'\n{selector}"));
        let outcome = (run.findings().len(), run.report()["ignored"].clone(), run.code);
        assert_eq!(outcome, if hides { (0, json!(1), 0) } else { (1, json!(0), 2) }, "{selector}");
    }
}

#[test]
fn an_ignored_tag_or_attribute_leaves_the_other_changes() {
    let table = shop().route_table();
    let scene = Scene::after(|estate| {
        estate.cloud.body(&table)["tags"] = json!({"hidden-link": "x", "owner": "kim"});
        estate.set(&table, "disableBgpRoutePropagation", true);
    });
    let rules = "ignore = [{ tag = 'hidden-*', reason = 'Azure' }, { attribute = 'bgp_*', reason = 'a trial' }]";
    assert_eq!(changed_attributes(&scan_with(&scene, rules).only("changed", &table)), ["tags.owner"]);
}

#[test]
fn a_severity_override_decides_the_exit_code() {
    let scene = Scene::after(Estate::lose_link);
    let run = scan_with(&scene, "[[severity]]\nkind = 'orphaned'\nseverity = 'info'");
    assert_eq!(run.exits(0).only("orphaned", &shop().link(1))["severity"], "info");
}

#[test]
fn an_accepted_gap_is_listed_and_does_not_fail_the_run() {
    let scene = Scene::after(|estate| assert!(estate.cloud.subscriptions.remove(&shop().subscription)));
    let accept = |scope: &str| scan_with(&scene, &format!("[[accept_gap]]\nscope = '{scope}'\nreason = 'no role yet'"));
    accept(&format!("/subscriptions/{}*", shop().subscription)).exits(0).says("no role yet");
    accept("/subscriptions/another*").has_only_gaps();
}

#[test]
fn a_flag_outranks_the_config() {
    let scene = Scene::after(Estate::lose_link);
    scan_with(&scene, "fail_on = 'never'").exits(0);
    scene.scan(&["--config", "azdrift.toml", "--fail-on", "critical"]).exits(2);
}

#[test]
fn a_baseline_silences_todays_findings_and_no_later_one() {
    let record = |name: &str| format!("{}/A/{name}", hub::zone(hub::ZONES[2]));
    let scene = Scene::after(|estate| {
        *estate = Estate::with_incidents();
        estate.set(&shop().rule(), "sourceAddressPrefix", "*");
        estate.create(parts::a_record(&record("*.old"), "10.0.3.20"));
    });
    let rules = scene.on_states("baseline", &[]).exits(0).stdout.clone();
    let found = scene.scan(&[]).exits(2).findings().len();
    assert_eq!(scan_with(&scene, &rules).is_clean().report()["ignored"], found);

    scene.edit(|estate| {
        estate.create(parts::a_record(&record("www.old"), "10.0.3.21"));
        estate.set(&shop().rule(), "destinationPortRange", "22");
    });
    scan_with(&scene, &rules).finds(&[("orphaned", &record("www.old")), ("changed", &shop().rule())]);
}

#[test]
fn a_subscription_is_read_with_the_credential_that_lists_it() {
    let scene = Scene::after(Estate::lose_link);
    let inherited = "ARM_TENANT_ID = { env = 'ARM_TENANT_ID' }\nARM_CLIENT_ID = { env = 'ARM_CLIENT_ID' }";
    let table = format!(
        "[credential.shop]\nsubscriptions = ['{}']\n{inherited}\nARM_CLIENT_SECRET = {{ file = 'secret' }}\n",
        shop().subscription
    );
    scene.write("tenants.toml", table);
    scene.write("secret", format!("{}\n", crate::simulator::entra::CLIENT_SECRET));
    assert_eq!(scene.scan(&["--config", "tenants.toml"]).report()["gaps"], serde_json::json!([]));

    // The hub's subscription is still read, with the process's credential.
    scene.write("secret", "expired");
    let run = scene.scan(&["--config", "tenants.toml"]);
    run.says("AADSTS7000215").only("orphaned", &shop().link(1));
    assert_eq!(run.report()["gaps"][0]["scope"], format!("/subscriptions/{}", shop().subscription));
    scene.on_states("doctor", &["--config", "tenants.toml"]).exits(1).says("AADSTS7000215");
}
