//! What weakens security is critical, and what does not, or tightens it, is not.

use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::harness::*;
use crate::notifications::{Inbox, labelled_states};
use crate::simulator::Estate;
use crate::simulator::entra::SECRET_MARK;
use crate::simulator::estate::hub;
use crate::simulator::estate::parts::{self, Part};

fn by_hand() -> String {
    format!("{}/securityRules/by-hand", shop().security_group("front"))
}

fn open(estate: &mut Estate, id: &str, source: &str, port: &str) {
    estate.create(parts::security_rule(id, 200, source, port));
}

/// Of the one finding. It is critical if and only if it exposes.
#[track_caller]
fn exposes(run: &Run) -> bool {
    let [finding] = &run.findings()[..] else { panic!("not one finding: {run}") };
    assert_eq!(finding["exposes"] == true, finding["severity"] == "critical", "{run}");
    finding["exposes"] == true
}

#[test]
fn a_rule_made_by_hand_exposes_by_its_whole_meaning() {
    for (source, (name, value), expected) in [
        ("*", ("access", "Allow"), true),
        ("Internet", ("access", "Allow"), true),
        ("0.0.0.0/1", ("access", "Allow"), true),
        ("10.0.0.0/8", ("access", "Allow"), false),
        ("203.0.113.0/24", ("access", "Allow"), false),
        ("*", ("access", "Deny"), false),
        ("*", ("direction", "Outbound"), false),
    ] {
        let run = scan_after(|estate| {
            open(estate, &by_hand(), source, "22");
            estate.set(&by_hand(), name, value);
        });
        assert_eq!(exposes(&run), expected, "{source} {value}");
    }
}

#[test]
fn an_edit_exposes_only_if_an_open_rule_admits_more() {
    for (source, name, value, expected) in [
        ("*", "destinationPortRange", "22", true),
        ("*", "protocol", "*", true),
        ("*", "destinationAddressPrefix", "10.20.0.4", false),
        ("*", "sourceAddressPrefix", "Internet", false),
        ("*", "access", "Deny", false),
        ("10.0.0.0/8", "destinationPortRange", "22", false),
    ] {
        let run = scan_after(|estate| {
            estate.apply(SPOKE, RULE, parts::security_rule(&shop().rule(), 100, source, "443"));
            estate.set(&shop().rule(), name, value);
        });
        assert_eq!(exposes(&run), expected, "{source} {name} {value}");
    }
}

#[test]
fn an_inline_rule_exposes_when_added_or_edited() {
    let [added, edited] = ["new", "ssh"].map(|name| format!("{}/securityRules/{name}", hub::security_group()));
    for (source, expected) in [("*", true), ("192.168.7.0/24", false)] {
        assert_eq!(exposes(&scan_after(|estate| open(estate, &added, source, "22"))), expected);
        assert_eq!(exposes(&scan_after(|estate| estate.set(&edited, "sourceAddressPrefix", source))), expected);
    }
}

#[test]
fn a_stranger_answers_for_what_it_holds() {
    let group = shop().security_group("trial");
    for (source, expected) in [("*", true), ("10.0.0.0/8", false)] {
        let run = scan_after(|estate| {
            estate.create(parts::security_group(&group));
            open(estate, &format!("{group}/securityRules/ssh"), source, "22");
        });
        assert_eq!(exposes(&run), expected);
        assert_eq!(text(&run.only("unmanaged", &group)["summary"]).contains("holds ssh"), expected);
    }
}

#[test]
fn a_setting_exposes_in_one_direction() {
    let acls = |action: &str| json!({"networkAcls": {"defaultAction": action}});
    let ranges = |ranges: &[&str]| json!({"apiServerAccessProfile": {"authorizedIPRanges": ranges}});
    let policy =
        |secrets: &[&str]| json!({"accessPolicies": [{"objectId": "kim", "permissions": {"secrets": secrets}}]});
    let address = in_shop("Microsoft.Network/publicIPAddresses/pip");
    let card = |properties: Value| json!({"ipConfigurations": [{"name": "one", "properties": properties}]});
    let cases = [
        (
            "storage_account",
            "Microsoft.Storage/storageAccounts/st",
            (json!({"min_tls_version": "TLS1_2"}), json!({"minimumTlsVersion": "TLS1_2"})),
            (json!({"min_tls_version": "TLS1_0"}), json!({"minimumTlsVersion": "TLS1_0"})),
        ),
        (
            "key_vault",
            "Microsoft.KeyVault/vaults/firewall",
            (json!({"network_acls": [{"default_action": "Deny"}]}), acls("Deny")),
            (json!({"network_acls": [{"default_action": "Allow"}]}), acls("Allow")),
        ),
        (
            "key_vault",
            "Microsoft.KeyVault/vaults/policies",
            (json!({"access_policy": [{"object_id": "kim", "secret_permissions": ["Get"]}]}), policy(&["Get"])),
            (json!({"access_policy": [{"object_id": "kim", "secret_permissions": ["Purge"]}]}), policy(&["Purge"])),
        ),
        (
            "kubernetes_cluster",
            "Microsoft.ContainerService/managedClusters/aks",
            (
                json!({"api_server_access_profile": [{"authorized_ip_ranges": ["203.0.113.0/24"]}]}),
                ranges(&["203.0.113.0/24"]),
            ),
            (json!({"api_server_access_profile": [{"authorized_ip_ranges": []}]}), ranges(&[])),
        ),
        (
            "network_interface",
            "Microsoft.Network/networkInterfaces/nic",
            (json!({"ip_configuration": [{"name": "one", "public_ip_address_id": ""}]}), card(json!({}))),
            (
                json!({"ip_configuration": [{"name": "one", "public_ip_address_id": address}]}),
                card(json!({"publicIPAddress": {"id": address}})),
            ),
        ),
        (
            "mssql_firewall_rule",
            "Microsoft.Sql/servers/sql/firewallRules/office",
            (
                json!({"start_ip_address": "203.0.113.9", "end_ip_address": "203.0.113.9"}),
                json!({"startIpAddress": "203.0.113.9", "endIpAddress": "203.0.113.9"}),
            ),
            (
                json!({"start_ip_address": "0.0.0.0", "end_ip_address": "255.255.255.255"}),
                json!({"startIpAddress": "0.0.0.0", "endIpAddress": "255.255.255.255"}),
            ),
        ),
    ];
    for (terraform_type, path, strong, weak) in cases {
        for (state, azure, expected) in [(&strong.0, &weak.1, true), (&weak.0, &strong.1, false)] {
            let run = scan_after(|estate| {
                if let Some((server, _)) = path.split_once("/firewallRules") {
                    estate.apply(SPOKE, "azurerm_mssql_server.it", Part::new(&in_shop(server), json!({}), json!({})));
                }
                let part = Part::new(&in_shop(path), state.clone(), azure.clone());
                estate.apply(SPOKE, &format!("azurerm_{terraform_type}.it"), part);
            });
            assert_eq!(exposes(&run), expected, "{run}");
        }
    }
}

#[test]
fn an_azapi_body_is_held_to_the_same_rules() {
    for (ours, theirs, expected) in [(true, false, true), (false, true, false)] {
        let id = in_shop("Microsoft.Storage/storageAccounts/stapi");
        let run = scan_after(|estate| {
            estate.cloud.put(&id, json!({"properties": {"supportsHttpsTrafficOnly": theirs}}));
            let body = json!({"value": {"properties": {"supportsHttpsTrafficOnly": ours}}, "type": ["object", {}]});
            let attributes = json!({"id": id, "type": "Microsoft.Storage/storageAccounts@2023-05-01", "body": body});
            estate.record(SPOKE, "azapi_resource.account", attributes);
        });
        assert_eq!(exposes(&run), expected);
    }
}

#[test]
fn a_hidden_value_exposes_all_the_same() {
    let run = scan_after(|estate| {
        estate.instance(SPOKE, ACCOUNT)["sensitive_attributes"] =
            json!([[{"type": "get_attr", "value": "min_tls_version"}]]);
        estate.set(&shop().storage_account(), "minimumTlsVersion", "TLS1_0");
    });
    assert!(exposes(&run) && !run.stdout.contains("TLS1_0"), "{run}");
}

#[test]
fn the_config_decides_on_what_is_left() {
    let scene = Scene::after(|estate| {
        estate.set(&shop().storage_account(), "supportsHttpsTrafficOnly", false);
        estate.set(&shop().storage_account(), "accessTier", "Cool");
    });
    let with = |rule: &str, fail_on: &str| {
        scene.write("rules.toml", rule);
        scene.scan(&["--config", "rules.toml", "--fail-on", fail_on])
    };
    assert!(exposes(with("[[ignore]]\nattribute = 'access_tier'\nreason = 'x'", "exposes").exits(2)));
    assert!(!exposes(with("[[ignore]]\nattribute = 'https_*'\nexposes = true\nreason = 'x'", "exposes").exits(0)));
    let unseen = with(
        "[[ignore]]\nkind = 'changed'\nreason = 'x'\n[[severity]]\nkind = 'changed'\nseverity = 'info'",
        "critical",
    );
    assert_eq!(changed_attributes(&unseen.exits(2).findings()[0]), ["https_traffic_only_enabled"]);
    assert!(exposes(&with("[[ignore]]\nexposes = false\nreason = 'x'", "exposes")));
    with("[[ignore]]\nexposes = true\nreason = 'x'", "info").exits(0).finds(&[]);
    let lowered = with("[[severity]]\nexposes = true\nseverity = 'info'", "exposes").exits(2).findings();
    assert_eq!([&lowered[0]["severity"], &lowered[0]["exposes"]], [&json!("info"), &json!(true)]);
}

#[test]
fn an_unmanaged_exposure_waits_for_its_get() {
    let account = in_shop("Microsoft.Storage/storageAccounts/sttrial");
    let scene = Scene::after(|estate| drop(estate.create(parts::storage_account(&account))));
    scene.deny("/storageAccounts/sttrial");
    scene.edit(|estate| estate.set(&account, "supportsHttpsTrafficOnly", false));
    scene.scan(&[]).has_only_gaps();
    let run = scan_after(|estate| drop(estate.create(parts::storage_account(&account))));
    assert!(!exposes(&run));
    let facts = json!({"kind": "StorageV2", "location": "northeurope", "sku": "Standard_ZRS"});
    assert_eq!(run.only("unmanaged", &account)["facts"], facts);
}

#[test]
fn facts_are_in_every_format_and_hold_no_secret() {
    let scene = Scene::after(|estate| {
        open(estate, &by_hand(), "*", "3389");
        estate.set(&by_hand(), "protocol", format!("password={SECRET_MARK}"));
    });
    let facts =
        json!({"access": "Allow", "direction": "Inbound", "ports": "3389", "protocol": "(sensitive)", "source": "*"});
    assert_eq!(scene.scan(&[]).only("orphaned", &by_hand())["facts"], facts);
    for format in ["table", "markdown", "sarif"] {
        let run = scene.on_states("scan", &["--format", format]);
        assert!(run.stdout.contains(" 3389") && run.stdout.contains("in from the internet"), "{run}");
    }
}

#[test]
fn a_chat_gets_values_facts_and_a_link_and_hears_of_an_edited_stranger() {
    for kind in ["slack", "teams"] {
        let (scene, inbox) = (Scene::after(|estate| open(estate, &by_hand(), "*", "3389")), Inbox::start());
        scene.edit(|estate| estate.set(&shop().storage_account(), "minimumTlsVersion", "TLS1_0"));
        let receiver = format!("[[notify]]\nname = 'chat'\nkind = '{kind}'\nurl = '{}'\n", inbox.url);
        scene.write("chat.toml", format!("public_url = 'https://drift.example'\n{}{receiver}", labelled_states()));
        let scan = || scene.run(&[&["scan", "--config", "chat.toml", "--format", "json"][..], &DATABASE].concat());
        let (findings, sent) = (scan().findings(), json!(inbox.take()).to_string());
        assert!(sent.contains("ports: 3389") && sent.contains(r#"state \"TLS1_2\", Azure \"TLS1_0\""#), "{sent}");
        for finding in findings {
            assert!(sent.contains(&format!("https://drift.example/?estate=default&finding={}", text(&finding["id"]))));
        }
        scan();
        assert_eq!(inbox.take().len(), 0);
        scene.edit(|estate| estate.set(&by_hand(), "destinationPortRange", "22"));
        scan();
        let sent = json!(inbox.take()).to_string();
        assert!(sent.contains("ports: 22") && !sent.contains("TLS1_0"), "{sent}");
    }
}

#[test]
fn the_daemon_counts_an_exposure_and_shows_it_alone_even_once_it_is_mended() {
    let scene = Scene::after(|estate| open(estate, &by_hand(), "*", "3389"));
    scene.edit(Estate::lose_link);
    let daemon = Daemon::start(&scene, &["--schedule", "off"]);
    let report = daemon.scan();
    let finding = report["findings"].as_array().unwrap().iter().find(|it| it["exposes"] == true).unwrap();
    let counts = || {
        let metrics = daemon.call("GET", "/metrics", "").2;
        let lines = metrics.lines().filter(|line| line.starts_with("azdrift_exposures"));
        lines.map(|line| (line.contains("security_rule"), line.ends_with(" 1"))).collect::<Vec<_>>()
    };
    let page = |id: &str| daemon.call("GET", &format!("/?estate=default&finding={id}"), "").2;
    assert_eq!(counts(), [(true, true)]);
    let shown = page(text(&finding["id"]));
    assert!(shown.matches("<article").count() == 1 && shown.contains("ports: 3389"), "{shown}");

    scene.edit(|estate| estate.cloud.delete(&by_hand()));
    daemon.scan();
    assert_eq!(counts(), [(false, false)]);
    let shown = page(text(&finding["id"]));
    assert!(shown.contains("ports: 3389") && shown.contains("resolved") && !shown.contains(">Acknowledge<"), "{shown}");
    assert!(page("none").contains("no such finding"));
}

#[test]
fn each_further_exposure_inside_a_stranger_is_announced_and_a_mend_is_not() {
    let group = in_shop("Microsoft.Network/networkSecurityGroups/by-hand");
    let rule = |name: &str| format!("{group}/securityRules/{name}");
    let journal = crate::journal::Journal::after(|estate| {
        estate.cloud.put(&group, json!({"location": "westeurope", "properties": {}}));
        open(estate, &rule("web"), "*", "443");
    });
    journal.scan();
    let found = journal.edit(|estate| open(estate, &rule("ssh"), "*", "22")).scan().only("unmanaged", &group);
    assert!(text(&found["summary"]).contains("holds ssh") && text(&found["facts"]["exposed"][0]).contains("22"));
    journal.edit(|estate| estate.cloud.delete(&rule("ssh"))).scan();
    assert_eq!(journal.heard(), ["opened unmanaged"; 2]);
}

#[test]
fn a_scan_sees_the_public_container_of_an_account_made_by_hand() {
    let account = shop().storage_account() + "2";
    let scene = Scene::after(|estate| {
        estate.create(parts::storage_account(&account));
        estate.set(&account, "allowBlobPublicAccess", true);
        estate.cloud.put(&format!("{account}/blobServices/default"), json!({}));
        let public = json!({"properties": {"publicAccess": "Container"}});
        estate.cloud.put(&format!("{account}/blobServices/default/containers/dump"), public);
    });
    assert!(exposes(&scene.scan(&[])) && exposes(&scene.scan(&["--whole-subscriptions"])));
}

#[test]
fn a_failed_rule_made_by_hand_still_says_what_it_opens() {
    let run = scan_after(|estate| {
        open(estate, &by_hand(), "*", "3389");
        estate.set(&by_hand(), "provisioningState", "Failed");
    });
    assert!(exposes(&run) && run.only("failed", &by_hand())["facts"].to_string().contains("3389"));
}
