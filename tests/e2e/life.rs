//! Drift that is still there stays open, and what is new is announced.

use chrono::{TimeDelta, Utc};
use serde_json::json;

use crate::harness::*;
use crate::journal::*;
use crate::simulator::Estate;
use crate::simulator::estate::spoke::CONNECTION;
use crate::simulator::estate::{hub, parts};
use crate::testing::Postgres;

type Damage = fn(&mut Estate);

const INLINE: &str = "azurerm_network_security_group.admin";

fn by_hand(estate: &mut Estate, group: &str) -> serde_json::Value {
    estate.create(parts::security_rule(&format!("{group}/securityRules/by-hand"), 300, "10.0.0.0/8", "3389"))
}

#[test]
fn no_other_verdict_hides_or_closes_a_change() {
    let others: [(&str, Damage); 3] = [
        ("tainted", |estate| estate.instance(SPOKE, ACCOUNT)["status"] = json!("tainted")),
        ("failed", |estate| estate.set(&shop().storage_account(), "provisioningState", "Failed")),
        ("contested", |estate| {
            let attributes = estate.attributes(SPOKE, ACCOUNT).clone();
            estate.record(HUB, ACCOUNT, attributes);
        }),
    ];
    for (kind, damage) in others {
        let (journal, account) = (Journal::after(lower_tls), shop().storage_account());
        journal.scan();
        journal.edit(damage).scan().finds(&[("changed", &account), (kind, &account)]);
        assert_eq!(journal.heard(), ["opened changed".to_owned(), format!("opened {kind}")]);
        journal.scene.write("quiet.toml", format!("[[ignore]]\nkind = '{kind}'\nreason = 'known'"));
        journal.scene.scan(&["--config", "quiet.toml"]).exits(2).only("changed", &account);
    }
}

#[test]
fn a_dangling_link_reports_its_change_too() {
    let link = format!("{}-old", shop().link(0));
    let run = scan_after(|estate| {
        let part = parts::dns_link(&link, &format!("{}-old", shop().network()));
        estate.apply(SPOKE, "azurerm_private_dns_zone_virtual_network_link.old", part);
        estate.set(&link, "registrationEnabled", true);
    });
    run.finds(&[("changed", &link), ("dangling", &link)]);
}

#[test]
fn what_two_owners_disagree_on_is_their_contest_alone() {
    let run = scan_after(|estate| {
        let attributes = estate.attributes(SPOKE, ACCOUNT).clone();
        estate.record(HUB, ACCOUNT, attributes)["attributes"]["min_tls_version"] = json!("TLS1_0");
    });
    run.only("contested", &shop().storage_account());
}

#[test]
fn an_ignored_tag_hides_no_phantom() {
    let link = shop().link(0);
    let scene = Scene::after(|estate| {
        estate.set(&link, "virtualNetwork", json!({"id": shop().network().to_uppercase()}));
        estate.cloud.body(&link)["tags"] = json!({"cost": "1"});
    });
    scene.scan(&[]).only("changed", &link);
    scene.write("quiet.toml", "[[ignore]]\ntag = 'cost'\nreason = 'set by policy'");
    scene.scan(&["--config", "quiet.toml"]).only("phantom", &link);
}

#[test]
fn a_finding_that_another_outranks_stays_open_until_it_is_mended() {
    let journal = Journal::after(|estate| drop(estate.forget(SPOKE, CONNECTION)));
    journal.scan().only("orphaned", &shop().connection());
    let fail = |estate: &mut Estate| estate.set(&shop().connection(), "provisioningState", "Failed");
    journal.edit(fail).scan().only("failed", &shop().connection());
    assert_eq!(journal.stored(), ["failed open", "orphaned open"]);
    journal.edit(heal).scan().is_clean();
    assert_eq!(journal.stored(), ["failed resolved", "orphaned resolved"]);
}

#[test]
fn lists_that_lag_resolve_nothing() {
    let incidents: [(&str, Damage); 6] = [
        ("changed", lower_tls),
        ("missing", |estate| estate.cloud.delete(&shop().storage_account())),
        ("missing", |estate| estate.unset(&shop().subnet("front"), "networkSecurityGroup")),
        ("failed", |estate| estate.set(&shop().connection(), "provisioningState", "Failed")),
        ("changed", |estate| estate.cloud.delete(&format!("{}/securityRules/ssh", hub::security_group()))),
        ("orphaned", |estate| drop(by_hand(estate, &shop().security_group("front")))),
    ];
    for (kind, damage) in incidents {
        let journal = Journal::after(damage);
        journal.scan();
        journal.edit(heal).freeze_lists();
        assert_eq!(kinds(&journal.edit(damage).scan().report()), [kind]);
        assert_eq!(journal.stored(), [format!("{kind} open")]);
    }
}

#[test]
fn a_list_that_still_shows_a_deleted_network_resolves_no_dangling_link() {
    let (link, network) = (format!("{}-old", shop().link(0)), format!("{}-old", shop().network()));
    let journal = Journal::after(|estate| drop(estate.create(parts::dns_link(&link, &network))));
    journal.scan().only("dangling", &link);
    journal.edit(|estate| drop(estate.create(parts::network(&network, "10.9.0.0/16")))).freeze_lists();
    journal.edit(|estate| estate.cloud.delete(&network)).scan().only("dangling", &link);
}

#[test]
fn what_terraform_has_destroyed_is_no_orphan_while_lists_lag() {
    let journal = Journal::after(|_| {});
    journal.freeze_lists();
    journal.edit(|estate| {
        for (state, address) in [
            (SPOKE, link_address(1).as_str()),
            (SPOKE, "module.network.azurerm_network_security_rule.https"),
            (HUB, r#"azurerm_private_dns_a_record.apps["@"]"#),
        ] {
            let instance = estate.forget(state, address);
            estate.cloud.delete(text(&instance["attributes"]["id"]));
        }
    });
    journal.scan().is_clean();
}

fn a_refresh_is_absorbed_and_a_mend_resolved(database: Option<String>) {
    let stories: [(&str, Damage, Damage); 6] = [
        ("changed", cool, refresh_tier),
        (
            "changed",
            |it| tag(it, "db", "Password=x"),
            |it| it.attributes(SPOKE, ACCOUNT)["tags"]["db"] = json!("Password=x"),
        ),
        (
            "changed",
            |it| drop(by_hand(it, &hub::security_group())),
            |it| {
                let rule = by_hand(it, &hub::security_group());
                it.attributes(HUB, INLINE)["security_rule"].as_array_mut().unwrap().push(rule);
            },
        ),
        (
            "changed",
            |it| it.cloud.delete(&format!("{}/securityRules/rdp", hub::security_group())),
            |it| drop(it.attributes(HUB, INLINE)["security_rule"].as_array_mut().unwrap().pop()),
        ),
        ("missing", |it| it.cloud.delete(&shop().storage_account()), |it| drop(it.forget(SPOKE, ACCOUNT))),
        (
            "missing",
            |it| it.unset(&shop().subnet("front"), "networkSecurityGroup"),
            |it| drop(it.forget(SPOKE, &keyed("azurerm_subnet_network_security_group_association", "front"))),
        ),
    ];
    let mut journal = Journal::after(|_| {});
    journal.database = database.unwrap_or(journal.database);
    for (number, (kind, damage, refresh)) in stories.into_iter().enumerate() {
        for (step, outcome) in [(heal as Damage, "resolved"), (refresh, "absorbed")] {
            journal.edit(heal).edit(damage).scan();
            journal.edit(step).scan().is_clean();
            assert_eq!(journal.heard(), [format!("opened {kind}"), format!("{outcome} {kind}")], "story {number}");
        }
    }
    let absorbed = journal.findings("absorbed");
    assert!(absorbed.len() == 6 && absorbed.iter().all(|it| steps(it).contains("terraform plan`")), "{absorbed:?}");
    assert_eq!((journal.findings("resolved").len(), journal.findings("open").len()), (6, 0));
    let table = journal.scene.run(&["findings", "--database", &journal.database, "--status", "all"]);
    table.exits(0).says("Closed as absorbed at").says("(6 absorbed, 6 resolved)");
}

#[test]
fn refreshes_on_sqlite() {
    a_refresh_is_absorbed_and_a_mend_resolved(None);
}

#[test]
fn refreshes_on_postgres() {
    let postgres = Postgres::start();
    a_refresh_is_absorbed_and_a_mend_resolved(Some(postgres.url()));
}

#[test]
fn a_third_value_is_absorbed_and_a_resource_made_anew_resolves() {
    let journal = Journal::after(|estate| {
        tag(estate, "stage", "a");
        estate.cloud.delete(&shop().rule());
    });
    journal.scan();
    journal.edit(|estate| {
        tag(estate, "stage", "b");
        estate.attributes(SPOKE, ACCOUNT)["tags"]["stage"] = json!("b");
        let rule = parts::security_rule(&format!("{}-2", shop().rule()), 100, "10.0.0.0/8", "443");
        estate.apply(SPOKE, "module.network.azurerm_network_security_rule.https", rule);
    });
    journal.scan().is_clean();
    assert_eq!(journal.stored(), ["changed absorbed", "missing resolved"]);
}

#[test]
fn a_difference_that_a_refresh_takes_in_is_absorbed_while_a_later_one_stays_open() {
    let journal = Journal::after(cool);
    journal.scan();
    journal.edit(refresh_tier);
    journal.edit(|estate| tag(estate, "stage", "a")).scan();
    let message = journal.inbox.take().remove(1);
    assert_eq!(changed_attributes(&message["opened"][0]), ["tags.stage"]);
    assert_eq!(message["absorbed"][0]["still_open"], true);
    assert_eq!(changed_attributes(&journal.findings("absorbed")[0]), ["access_tier"]);
    assert_eq!(changed_attributes(&journal.findings("open")[0]), ["tags.stage"]);
}

#[test]
fn a_hand_made_rule_outlives_a_refresh_and_its_copy_is_nothing_once_it_is_deleted() {
    let (group, address) = (shop().security_group("back"), keyed("azurerm_network_security_group", "back"));
    let rule = format!("{group}/securityRules/by-hand");
    let journal = Journal::after(|estate| drop(by_hand(estate, &group)));
    journal.scan().only("orphaned", &rule);
    journal.edit(|estate| estate.attributes(SPOKE, &address)["security_rule"] = json!([by_hand(estate, &group)]));
    for _ in 0..2 {
        journal.scan().only("orphaned", &rule);
    }
    journal.edit(|estate| estate.cloud.delete(&rule));
    for _ in 0..3 {
        journal.scan().is_clean();
    }
    assert_eq!(journal.heard(), ["opened orphaned", "resolved orphaned"]);

    // An inline block now declares a rule of that name.
    journal.edit(|estate| {
        by_hand(estate, &group);
        estate.states.get_mut(SPOKE).unwrap().serial += 1;
    });
    journal.scan().is_clean();
    journal.edit(|estate| estate.cloud.delete(&rule)).scan().only("changed", &group);
}

#[test]
fn another_difference_ends_an_acknowledgement_and_is_announced_once() {
    let journal = Journal::after(|estate| tag(estate, "note", "moved"));
    journal.scan();
    assert_eq!(journal.heard(), ["opened changed"]);
    let more: [Damage; 4] = [
        |estate| tag(estate, "note", "moved again"),
        lower_tls,
        |estate| tag(estate, "db", "Password=one"),
        |estate| tag(estate, "db", "Password=two"),
    ];
    for damage in more {
        journal.acknowledge(&journal.findings("open")[0]);
        journal.scan().exits(0);
        assert_eq!(journal.heard(), NOTHING);
        journal.edit(damage).scan().exits(2);
        journal.scan().exits(2);
        assert_eq!(journal.heard(), ["opened changed"]);
    }
}

#[test]
fn a_higher_severity_ends_an_acknowledgement_and_is_announced() {
    let journal = Journal::after(|estate| tag(estate, "stage", "new"));
    journal.acknowledge(&journal.scan().findings()[0]);
    let rule = "[[severity]]\nkind = 'changed'\nseverity = 'critical'";
    journal.scene.write("journal.toml", journal.scene.read("journal.toml") + rule);
    journal.scan().exits(2);
    assert_eq!(journal.heard(), ["opened changed"; 2]);
}

#[test]
fn a_mend_resolves_although_an_ignored_difference_remains() {
    let journal = Journal::after(|estate| tag(estate, "cost", "1"));
    journal.scene.write("journal.toml", journal.scene.read("journal.toml") + "[[ignore]]\ntag = 'cost'\nreason = 'r'");
    journal.edit(lower_tls).scan();
    journal.edit(heal).edit(|estate| tag(estate, "cost", "1")).scan().is_clean();
    assert_eq!(journal.heard(), ["opened changed", "resolved changed"]);
}

#[test]
fn an_orphan_in_an_inline_list_leaves_its_neighbours_declared() {
    let (group, address) = (shop().security_group("back"), keyed("azurerm_network_security_group", "back"));
    let (stray, own) = (format!("{group}/securityRules/by-hand"), format!("{group}/securityRules/own"));
    let journal = Journal::after(|estate| drop(by_hand(estate, &group)));
    journal.scan();
    journal.edit(|estate| {
        let rules = [by_hand(estate, &group), estate.create(parts::security_rule(&own, 310, "10.0.0.0/8", "22"))];
        estate.attributes(SPOKE, &address)["security_rule"] = json!(rules);
    });
    journal.scan().only("orphaned", &stray);
    journal.edit(|estate| estate.cloud.delete(&own)).scan().finds(&[("orphaned", &stray), ("changed", &group)]);
}

#[test]
fn a_refresh_is_absorbed_although_a_plan_file_tells_of_the_drift_for_a_while() {
    let journal = Journal::after(cool);
    let [before, after] = ["Hot", "Cool"].map(|it| json!({"id": shop().storage_account(), "access_tier": it}));
    let change = json!({"actions": ["update"], "before": before, "after": after});
    let stored = json!({"address": ACCOUNT, "type": "azurerm_storage_account", "values": before});
    let scan = |drift| {
        let state = json!({"values": {"root_module": {"resources": [stored]}}});
        let plan = json!({"format_version": "1.2", "resource_drift": drift, "prior_state": state});
        journal.scene.write("plan.json", plan.to_string());
        journal.scan_with(&["--plan", "plan.json"])
    };
    let drift = json!([{"address": ACCOUNT, "type": "azurerm_storage_account", "change": change}]);
    scan(drift.clone());
    journal.edit(refresh_tier);
    scan(drift).exits(2);
    scan(json!([])).is_clean();
    assert_eq!(journal.heard(), ["opened changed", "absorbed changed"]);
}

#[test]
fn a_deleted_parent_is_missing_and_not_changed_while_lists_lag() {
    let rule = format!("{}/securityRules/ssh", hub::security_group());
    let journal = Journal::after(|estate| estate.set(&rule, "provisioningState", "Failed"));
    journal.scan().only("failed", &rule);
    journal.freeze_lists();
    journal.edit(|estate| estate.cloud.delete(&hub::security_group())).scan().only("missing", &hub::security_group());
}

#[test]
fn an_exposure_that_a_refresh_took_in_stays_open_until_a_later_plan_agrees() {
    let journal = Journal::after(lower_tls);
    let advice = steps(&journal.scan().findings()[0]);
    assert!(advice.contains(&format!("apply -refresh-only '-target={ACCOUNT}'")), "{advice}");
    journal.edit(|estate| estate.attributes(SPOKE, ACCOUNT)["min_tls_version"] = json!("TLS1_0"));
    let with_plan = |age: TimeDelta, wanted: &str| {
        let [before, after] =
            ["TLS1_0", wanted].map(|it| json!({"id": shop().storage_account(), "min_tls_version": it}));
        let change =
            json!({"actions": [if before == after { "no-op" } else { "update" }], "before": before, "after": after});
        let changes = json!([{"address": ACCOUNT, "type": "azurerm_storage_account", "change": change}]);
        let plan = json!({"format_version": "1.2", "timestamp": Utc::now() - age, "resource_changes": changes});
        journal.scene.write("plan.json", plan.to_string());
        journal.scan_with(&["--plan", "plan.json"])
    };
    for run in [journal.scan(), with_plan(TimeDelta::days(1), "TLS1_0"), with_plan(TimeDelta::zero(), "TLS1_2")] {
        let change = &run.exits(2).only("changed", &shop().storage_account())["changes"][0];
        assert_eq!(
            [&change["state"], &change["refreshed"], &change["exposes"]],
            [&json!("TLS1_2"), &json!(true), &json!(true)]
        );
    }
    with_plan(TimeDelta::zero(), "TLS1_0").is_clean();
    assert_eq!(journal.heard(), ["opened changed", "resolved changed"]);
}

#[test]
fn an_open_port_outlives_the_refresh_that_makes_it_an_inline_rule() {
    let rule = format!("{}/securityRules/open", hub::security_group());
    let open = |estate: &mut Estate| estate.create(parts::security_rule(&rule, 300, "*", "22"));
    let journal = Journal::after(|estate| drop(open(estate)));
    journal.scan();
    journal.edit(|estate| {
        let copy = open(estate);
        estate.attributes(HUB, INLINE)["security_rule"].as_array_mut().unwrap().push(copy);
    });
    for _ in 0..2 {
        assert_eq!(journal.scan().exits(2).only("changed", &hub::security_group())["exposes"], true);
    }
    assert_eq!(journal.heard(), ["opened changed"]);
}

#[test]
fn no_later_edit_and_no_lock_lets_a_refresh_end_an_exposure() {
    let account = shop().storage_account();
    let edit = |version: &'static str| {
        move |estate: &mut Estate| estate.set(&shop().storage_account(), "minimumTlsVersion", version)
    };
    let refresh = |version: &'static str| {
        move |estate: &mut Estate| estate.attributes(SPOKE, ACCOUNT)["min_tls_version"] = json!(version)
    };
    let journal = Journal::after(edit("TLS1_3"));
    assert_eq!(journal.scan().only("changed", &account)["severity"], "warning");
    journal.edit(edit("TLS1_0")).edit(refresh("TLS1_0"));
    for run in [journal.scan(), journal.edit(edit("TLS1_1")).scan(), journal.edit(refresh("TLS1_1")).scan()] {
        assert_eq!(run.only("changed", &account)["severity"], "critical");
    }

    // Only a write that Azure dates within the lock is the apply's own.
    for (minutes, code) in [(1, 0), (600, 2)] {
        let journal = Journal::after(lower_tls);
        journal
            .edit(|it| _ = it.cloud.changed.insert(account.to_lowercase(), Utc::now() - TimeDelta::minutes(minutes)));
        journal.scene.lock_state(SPOKE, TimeDelta::minutes(3));
        journal.scan().exits(0);
        std::fs::remove_file(journal.scene.folder.join(format!(".{SPOKE}.lock.info"))).unwrap();
        journal.edit(refresh("TLS1_0")).scan_with(&["--settle", "0s"]).exits(code);
    }
}

#[test]
fn what_an_overwritten_state_lost_is_a_finding_or_a_gap_until_a_rule_accepts_it() {
    let journal = Journal::after(|estate| estate.set(&shop().rule(), "priority", 900));
    journal.scan();
    journal.edit(|estate| {
        estate.set(&shop().rule(), "priority", 100);
        estate.forget(SPOKE, ACCOUNT);
        estate.states.get_mut(SPOKE).unwrap().lineage = "another".to_owned();
    });
    let finding = journal.scan().exits(2).only("state_emptied", "");
    assert_eq!(journal.stored(), ["changed resolved", "state_emptied open"]);
    journal.acknowledge(&finding);
    journal.scan().exits(3);
    journal.scene.write("journal.toml", "[[ignore]]\nkind = 'state_emptied'\nreason = 'Moved'");
    journal.scan().exits(3);
    journal.scan().exits(0).only("unmanaged", &shop().storage_account());
}
