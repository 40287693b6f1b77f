//! Who wrote a finding's resource, from the Activity Log.

use chrono::TimeDelta;
use serde_json::json;

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::entra::SECRET_MARK;
use crate::simulator::estate::{hub, parts};

/// Without those for a subscription's recent writes, which tell edits and alone ask for the caller's claims.
fn queries(scene: &Scene) -> usize {
    let is_for_edits = |fields: &String| fields.contains("claims");
    let world = scene.world();
    world
        .requests
        .iter()
        .filter(|it| it.path.ends_with(LOG) && !it.query.get("$select").is_some_and(is_for_edits))
        .count()
}

fn edit_rule(estate: &mut Estate) {
    estate.set(&shop().rule(), "access", "Deny");
    estate.cloud.log(&shop().rule(), "write", "Succeeded", "kim", TimeDelta::hours(5));
}

#[test]
fn a_change_names_the_last_write_that_succeeded() {
    let rule = shop().rule();
    let run = scan_after(|estate| {
        estate.cloud.log(&rule, "write", "Succeeded", "creator", TimeDelta::hours(9));
        edit_rule(estate);
        for (verb, status) in [("write", "Failed"), ("write", "Started"), ("audit/action", "Succeeded")] {
            estate.cloud.log(&rule, verb, status, "bystander", TimeDelta::hours(1));
        }
    });
    assert_eq!(run.only("changed", &rule)["activity"]["caller"], "kim");
}

#[test]
fn a_failure_shows_the_innermost_error_cut_short_and_nothing_of_the_request() {
    let id = shop().connection();
    let scene = Scene::after(|estate| {
        estate.set(&id, "provisioningState", "Failed");
        let inner = json!({"code": "Innermost", "message": format!("\u{1b}[2J<b>{}", "é".repeat(5000))});
        let message = json!({"error": {"code": "Outer", "details": [inner]}}).to_string();
        let event = estate.cloud.log(&id, "write", "Failed", "pipeline", TimeDelta::hours(3));
        event["properties"] = json!({"statusMessage": message, "requestbody": SECRET_MARK});
        event["claims"] = json!({"uti": SECRET_MARK});
        event["resourceId"] = json!(id.to_uppercase());
        estate.cloud.log(&id, "write", "Succeeded", "bystander", TimeDelta::hours(1));
    });
    let finding = scene.scan(&[]).only("failed", &id);
    let error = text(&finding["activity"]["error"]);
    assert!(error.starts_with("Innermost: ") && error.chars().count() < 500, "{error}");
    for format in ["table", "markdown"] {
        let run = scene.on_states("scan", &["--format", format]);
        assert!(!run.says("pipeline").says("Innermost").stdout.contains('\u{1b}'), "{run}");
    }
}

#[test]
fn an_error_that_speaks_of_a_secret_shows_only_its_code() {
    let id = shop().connection();
    let run = scan_after(|estate| {
        estate.set(&id, "provisioningState", "Failed");
        let message = json!({"error": {"code": "Refused", "message": format!("The password {SECRET_MARK} is weak.")}});
        let event = estate.cloud.log(&id, "write", "Failed", "pipeline", TimeDelta::hours(3));
        event["properties"] = json!({"statusMessage": message.to_string()});
    });
    assert_eq!(run.only("failed", &id)["activity"]["error"], "Refused");
}

#[test]
fn a_missing_resource_names_its_deleter_and_never_its_creator() {
    let link = shop().link(0);
    let scene = Scene::after(|estate| {
        estate.cloud.delete(&link);
        estate.cloud.log(&link, "write", "Succeeded", "creator", TimeDelta::hours(9));
    });
    assert!(scene.scan(&[]).only("missing", &link)["activity"].is_null());
    scene.edit(|estate| _ = estate.cloud.log(&link, "delete", "Succeeded", "kim", TimeDelta::hours(2)));
    assert_eq!(scene.scan(&[]).only("missing", &link)["activity"]["caller"], "kim");
}

#[test]
fn a_parents_finding_names_who_wrote_the_inline_child_that_differs() {
    let rule = |name: &str| format!("{}/securityRules/{name}", hub::security_group());
    let run = scan_after(|estate| {
        estate.set(&rule("ssh"), "access", "Deny");
        estate.cloud.log(&rule("ssh"), "write", "Succeeded", "kim", TimeDelta::hours(5));
        estate.cloud.log(&rule("rdp"), "write", "Succeeded", "bystander", TimeDelta::hours(1));
    });
    assert_eq!(run.only("changed", &hub::security_group())["activity"]["caller"], "kim");
}

#[test]
fn no_finding_costs_no_query_and_many_in_one_group_cost_one() {
    let scene = Scene::healthy();
    scene.scan(&[]).is_clean();
    assert_eq!(queries(&scene), 0);
    scene.edit(|estate| {
        for number in 10..40 {
            let id = shop().subnet(&format!("s{number}"));
            estate.create(parts::subnet(&id, &format!("10.20.{number}.0/24")));
            estate.cloud.log(&id, "write", "Succeeded", &format!("s{number}"), TimeDelta::hours(2));
        }
    });
    let findings = scene.scan(&[]).findings();
    assert_eq!((findings.len(), queries(&scene)), (30, 1));
    for finding in findings {
        assert_eq!(text(&finding["resource_id"]), shop().subnet(text(&finding["activity"]["caller"])));
    }
}

#[test]
fn a_log_that_may_not_be_read_is_a_note_and_no_gap() {
    let scene = Scene::after(edit_rule);
    scene.deny(LOG);
    let run = scene.scan(&["--fail-on", "never"]);
    assert!(run.exits(0).only("changed", &shop().rule())["activity"].is_null());
    assert_eq!(run.report()["gaps"], json!([]));
    assert!(text(&run.report()["notes"][0]).contains("Activity Log"), "{run}");
}

#[test]
fn an_open_finding_is_looked_up_again_only_when_it_differs() {
    let scene = Scene::after(edit_rule);
    let caller = || scene.scan(&["--database", "sqlite://drift.db"]).findings()[0]["activity"]["caller"].clone();
    assert_eq!((caller(), caller(), queries(&scene)), (json!("kim"), json!("kim"), 1));
    scene.edit(|estate| {
        estate.set(&shop().rule(), "priority", 900);
        estate.cloud.log(&shop().rule(), "write", "Succeeded", "noor", TimeDelta::hours(1));
    });
    assert_eq!(caller(), "noor");
}
