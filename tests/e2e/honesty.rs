//! Not knowing is not a finding, and neither is an apply in flight.

use std::fs;

use chrono::{TimeDelta, Utc};
use serde_json::json;

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::estate::spoke::Spoke;
use crate::simulator::estate::{hub, parts};
use crate::simulator::server::{Behaviour, Reply};

#[test]
fn a_refused_read_is_a_gap_even_where_the_resource_is_gone() {
    let scene = Scene::after(|estate| estate.cloud.delete(&shop().link(0)));
    scene.deny("/virtualNetworkLinks");
    scene.scan(&[]).has_only_gaps().says("AuthorizationFailed");
    scene.scan(&["--allow-gaps"]).exits(0);
}

#[test]
fn a_finding_outranks_a_gap_in_the_exit_code() {
    let scene = Scene::after(Estate::lose_link);
    scene.deny("/hubVirtualNetworkConnections");
    let run = scene.scan(&[]);
    run.exits(2).only("orphaned", &shop().link(1));
    assert_eq!(run.report()["scan"]["complete"], false);
    scene.scan(&["--fail-on", "never"]).exits(3);
}

#[test]
fn a_lasting_server_error_is_a_gap() {
    let scene = Scene::healthy();
    scene.answer("/hubVirtualNetworkConnections", || Reply {
        headers: vec![("retry-after", "0".into())],
        ..Reply::error(503, "ServiceUnavailable", "Try later.")
    });
    scene.scan(&[]).has_only_gaps();
}

#[test]
fn a_passing_refusal_is_retried() {
    let scene = Scene::after(Estate::lose_link);
    let mut statuses = vec![429, 500];
    scene.world().faults.push(Box::new(move |request, _| {
        let status = request.path.ends_with("/virtualnetworklinks").then(|| statuses.pop())??;
        Some(Reply { headers: vec![("retry-after", "0".into())], ..Reply::error(status, "Busy", "Try again.") })
    }));
    let run = scene.scan(&[]);
    run.only("orphaned", &shop().link(1));
    assert_eq!(run.report()["gaps"], json!([]));
}

#[test]
fn a_broken_page_is_a_gap() {
    for body in [r#"{"value": [{"id": "#, "<html>Sign in to the proxy</html>", "{}"] {
        let scene = Scene::after(Estate::lose_link);
        scene.answer("/virtualNetworkLinks", move || Reply { status: 200, headers: Vec::new(), body: body.into() });
        scene.scan(&[]).has_only_gaps();
    }
}

#[test]
fn every_page_is_read() {
    let scene = Scene::after(|estate| {
        blog().build(estate);
        estate.lose_link();
    });
    scene.world().behaviour.page_size = 1;
    scene.scan(&[]).only("orphaned", &shop().link(1));
    assert!(scene.world().requests.iter().any(|request| request.query.contains_key("$skiptoken")));
}

#[test]
fn a_row_that_a_list_leaves_out_is_not_missing() {
    let scene = Scene::healthy();
    let late = [shop().network(), shop().link(0), shop().storage_account(), shop().group(), hub::zone(hub::ZONES[2])];
    scene.world().behaviour.unlisted = late.iter().map(|id| id.to_lowercase()).collect();
    scene.scan(&[]).is_clean();
}

#[test]
fn a_property_that_a_list_leaves_out_is_not_changed() {
    let scene = Scene::healthy();
    scene.world().behaviour.thin = ["addressSpace", "subnets", "securityRules", "aRecords"].map(String::from).into();
    scene.scan(&[]).is_clean();
}

/// Scans `damage` into a database, then again while `mislead` makes the lists look as if it were mended.
fn stays_open(kind: &str, id: &str, damage: impl FnOnce(&mut Estate), mislead: impl FnOnce(&mut Behaviour)) {
    const DATABASE: &str = "sqlite://drift.db";
    let scene = Scene::after(damage);
    let first = scene.scan(&["--database", DATABASE]).only(kind, id);
    mislead(&mut scene.world().behaviour);
    scene.scan(&["--database", DATABASE]).exits(2).only(kind, id);
    assert_eq!(scene.open_findings(DATABASE).only(kind, id)["first_seen"], first["first_seen"]);
}

#[test]
fn a_property_that_a_list_leaves_out_closes_no_finding() {
    let link = shop().link(0);
    let register = |estate: &mut Estate| estate.set(&link, "registrationEnabled", true);
    stays_open("changed", &link, register, |lists| lists.thin = vec!["registrationEnabled".into()]);
}

#[test]
fn a_stale_row_closes_no_finding() {
    let id = shop().storage_account();
    let as_before = |lists: &mut Behaviour| lists.stale = vec![(String::new(), Estate::healthy().cloud)];
    stays_open("missing", &id, |estate| estate.cloud.delete(&id), as_before);
    stays_open("changed", &id, |estate| estate.set(&id, "minimumTlsVersion", "TLS1_0"), as_before);
    stays_open("failed", &id, |estate| estate.set(&id, "provisioningState", "Failed"), as_before);
}

#[test]
fn a_stranger_that_lingers_in_the_generic_list_is_not_reported() {
    let id = format!("{}/providers/Microsoft.Maps/accounts/gone", shop().group());
    let scene = Scene::after(|estate| estate.cloud.put(&id, json!({"location": parts::LOCATION})));
    scene.answer(&id, || Reply::error(404, "ResourceNotFound", "Deleted a moment ago."));
    scene.answer("/microsoft.maps/accounts", || Reply::ok(json!({"value": []})));
    scene.scan(&[]).is_clean();
}

#[test]
fn lists_that_a_role_filters_make_nothing_missing() {
    let scene = Scene::healthy();
    scene.world().behaviour.readable = Some(vec![hub::group(), shop().storage_account()]);
    scene.scan(&[]).has_only_gaps();
}

#[test]
fn a_subscription_that_is_not_found_makes_nothing_missing_or_dangling() {
    let run = scan_after(|estate| assert!(estate.cloud.subscriptions.remove(&shop().subscription)));
    assert!(run.has_only_gaps().report()["gaps"].to_string().contains(&shop().subscription), "{run}");
}

#[test]
fn strangers_are_withheld_while_a_state_is_unread_but_other_verdicts_stand() {
    let scene = Scene::after(|estate| estate.set(&hub::virtual_hub(), "routingState", "Failed"));
    scene.write(SPOKE, "{");
    let run = scene.scan(&[]);
    run.exits(2).only("failed", &hub::virtual_hub());
    assert!(run.report()["gaps"].to_string().contains(SPOKE), "{run}");
}

#[test]
fn a_resource_changed_just_now_is_settling() {
    let scene = Scene::after(|estate| {
        estate.lose_link();
        estate.cloud.changed.insert(shop().link(1).to_lowercase(), Utc::now() - TimeDelta::minutes(5));
    });
    assert_eq!(scene.scan(&[]).exits(0).only("orphaned", &shop().link(1))["settling"], true);
    assert_eq!(scene.scan(&["--settle", "1m"]).exits(2).only("orphaned", &shop().link(1))["settling"], false);
}

#[test]
fn a_transitional_resource_settles_for_an_hour() {
    let (scene, table) = (Scene::healthy(), shop().route_table());
    for (minutes, settling) in [(30, true), (90, false)] {
        scene.edit(|estate| {
            estate.set(&table, "provisioningState", "Updating");
            estate.cloud.changed.insert(table.to_lowercase(), Utc::now() - TimeDelta::minutes(minutes));
        });
        assert_eq!(scene.scan(&[]).only("failed", &table)["settling"], settling, "after {minutes} minutes");
    }
}

#[test]
fn a_transitional_connection_has_no_change_time_and_is_settling() {
    let run = scan_after(|estate| estate.set(&shop().connection(), "provisioningState", "Updating"));
    assert_eq!(run.exits(0).only("failed", &shop().connection())["settling"], true);
}

#[test]
fn a_fresh_lock_settles_a_finding_and_a_stuck_one_does_not() {
    let scene = Scene::after(Estate::lose_link);
    for (minutes, settling) in [(2, true), (180, false)] {
        scene.lock_state(SPOKE, TimeDelta::minutes(minutes));
        let run = scene.scan(&[]);
        let orphan = run.findings().into_iter().find(|finding| finding["kind"] == "orphaned");
        assert_eq!(orphan.unwrap_or_default()["settling"], settling, "{run}");
    }
}

#[test]
fn a_state_rewritten_during_the_scan_raises_no_alarm() {
    let scene = Scene::after(Estate::lose_link);
    let mut applied = Estate::healthy().states[SPOKE].to_json();
    applied["serial"] = json!(1000);
    let path = scene.folder.join(SPOKE);
    scene.world().faults.push(Box::new(move |request, _| {
        if request.path.ends_with("/virtualnetworklinks") {
            fs::write(&path, applied.to_string()).unwrap();
        }
        None
    }));
    let run = scene.scan(&[]);
    assert!(run.exits(0).findings().iter().all(|finding| finding["settling"] == true), "{run}");
}

#[test]
fn requests_do_not_grow_with_the_number_of_spokes() {
    let requests = |spokes: u8| {
        let run = scan_after(|estate| {
            for octet in 100..100 + spokes {
                let name = format!("team{octet}");
                Spoke { state: format!("{name}.tfstate"), name, octet, ..shop() }.build(estate);
            }
        });
        run.is_clean().report()["scan"]["arm_requests"].as_u64().unwrap()
    };
    assert_eq!(requests(12), requests(2));
}

#[test]
fn what_could_not_be_read_counts_as_unread() {
    let scene = Scene::healthy();
    let whole = scene.scan(&[]).report()["coverage"].clone();
    scene.deny("microsoft.storage/");
    let coverage = scene.scan(&[]).has_only_gaps().report()["coverage"].clone();
    assert_eq!([&whole["unread"], &coverage["unread"]], [0, 1]);
    assert_eq!(coverage["compared"], whole["compared"].as_u64().unwrap() - 1);
}
