//! The HTTP API, as a script and a pipeline use it.

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::daemon::{Daemon, TOKEN};
use crate::harness::*;
use crate::simulator::Estate;
use crate::with_plans::change;

#[track_caller]
fn is_problem((status, headers, body): (u16, HeaderMap, String), expected: u16, words: &str) {
    assert_eq!(status, expected, "{body}");
    assert_eq!(headers["content-type"], "application/problem+json", "{body}");
    let problem: Value = body.parse().unwrap();
    assert!(problem["status"] == expected && text(&problem["detail"]).contains(words), "{body}");
}

#[test]
fn a_finding_is_listed_imported_and_remembered() {
    let scene = Scene::after(Estate::lose_link);
    let daemon = Daemon::start(&scene, &DATABASE);
    let page = daemon.json("GET", "/api/v1/findings?kind=orphaned&severity=&estate=&limit=5");
    assert_eq!((&page["total"], text(&page["findings"][0]["status"])), (&json!(1), "open"));
    assert_eq!(daemon.json("GET", "/api/v1/findings?kind=missing")["total"], 0);
    assert!(daemon.call("GET", "/api/v1/imports", "").2.contains("terraform import"));
    assert!(daemon.call("GET", "/api/v1/imports?format=blocks", "").2.contains("import {"));
    for (query, is_chosen) in [("state=spoke.tfstate&_=1", true), ("state=hub.tfstate", false), ("kind=failed", false)]
    {
        assert_eq!(
            daemon.call("GET", &format!("/api/v1/imports?{query}"), "").2.contains("terraform import"),
            is_chosen
        );
        assert_eq!(kinds(&daemon.json("GET", &format!("/api/v1/report?{query}"))).len(), usize::from(is_chosen));
    }

    scene.edit(heal);
    assert_eq!(daemon.scan()["findings"], json!([]));
    scene.edit(Estate::lose_link);
    daemon.scan();
    let finding = daemon.json("GET", &format!("/api/v1/findings/{}", text(&page["findings"][0]["id"])));
    assert_eq!([text(&finding["status"]), text(&finding["history"][0]["status"])], ["open", "resolved"]);
    let scans = daemon.json("GET", "/api/v1/scans");
    assert_eq!(scans["scans"].as_array().unwrap().iter().map(|scan| &scan["critical"]).collect::<Vec<_>>(), [1, 0, 1]);
}

#[test]
fn every_error_is_a_problem_that_names_its_cause() {
    let scene = Scene::healthy();
    let daemon = Daemon::start(&scene, &DATABASE);
    let acknowledgement = "/api/v1/findings/none/acknowledgement";
    let plans = "/api/v1/plans?state=hub.tfstate";
    for (method, path, body, status, words) in [
        ("GET", "/api/v2", "", 404, "openapi.json"),
        ("PUT", "/api/v1/scans", "", 405, "Allow"),
        ("GET", "/api/v1/findings?kind=odd", "", 400, "orphaned"),
        ("GET", "/api/v1/findings?limit=-1", "", 400, "limit"),
        ("GET", "/api/v1/findings?sevrity=info", "", 400, "It takes estate, kind, severity"),
        ("GET", "/api/v1/findings?state=a&state=b", "", 400, "state is given twice"),
        ("GET", "/api/v1/scans?state=hub", "", 400, "does not take ?state="),
        ("GET", "/api/v1/imports?state=hub", "", 404, HUB),
        ("GET", "/api/v1/report?label=team=a", "", 404, "the label team=a"),
        ("PUT", acknowledgement, r#"{"reason": "x", "for": "soon"}"#, 422, "a duration such as"),
        ("GET", "/api/v1/imports?status=resolved", "", 400, "only open findings"),
        ("GET", "/api/v1/findings?estate=other", "", 404, "other"),
        ("GET", "/api/v1/findings/none", "", 404, "none"),
        ("GET", "/api/v1/findings/none/patch", "", 404, "no open finding"),
        ("POST", "/api/v1/scans?estate=other", "", 409, ""),
        ("PUT", acknowledgement, "{", 400, "JSON"),
        ("PUT", acknowledgement, r#"{"reason": " ", "for": "1h"}"#, 422, "reason"),
        ("PUT", acknowledgement, r#"{"reason": "x", "for": "9999999y"}"#, 422, "year"),
        ("PUT", acknowledgement, r#"{"reason": "x", "for": "1h"}"#, 404, "none"),
        ("PUT", acknowledgement, &" ".repeat(66_000), 413, "64 KiB"),
        ("POST", "/api/v1/plans", "", 400, "state"),
        ("POST", plans, &scene.read(HUB), 422, "a state, not a plan"),
        ("POST", plans, &" ".repeat(66_000), 422, "the plan"),
    ] {
        is_problem(daemon.call(method, path, body), status, words);
    }
    assert!(daemon.call("PUT", "/api/v1/report", "").1["allow"].to_str().unwrap().contains("GET"));

    let refused =
        (0..20).map(|_| daemon.call("POST", "/api/v1/scans?wait=true", "")).find(|reply| reply.0 != 200).unwrap();
    assert!(refused.1.contains_key("retry-after"));
    is_problem(refused, 429, "");
}

#[test]
fn every_documented_route_needs_the_token() {
    let scene = Scene::healthy();
    let daemon = Daemon::start(&scene, &DATABASE);
    let document = daemon.json("GET", "/api/v1/openapi.json");
    let paths = document["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 9);
    for (path, methods) in paths {
        for method in methods.as_object().unwrap().keys() {
            for header in
                [("accept", "*/*"), ("authorization", "Bearer wrong"), ("cookie", &format!("azdrift_session={TOKEN}"))]
            {
                is_problem(daemon.call_with(&method.to_uppercase(), path, &[header], ""), 401, "Bearer");
            }
        }
    }
    for reference in document.to_string().split("\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} is not in the document");
    }
    for path in ["/healthz", "/readyz", "/metrics"] {
        assert_eq!(daemon.call_with("GET", path, &[], "").0, 200);
    }
}

#[test]
fn without_a_token_other_sites_are_refused() {
    let scene = Scene::healthy();
    let daemon = Daemon::of(&scene, scene.command_on_states("serve").args(DATABASE).args(["--schedule", "off"]));
    let post = |header: (&str, &str)| daemon.call_with("POST", "/api/v1/scans", &[header], "");
    is_problem(post(("sec-fetch-site", "same-site")), 403, "another site");
    is_problem(post(("origin", "http://other.example")), 403, "another site");
    is_problem(post(("origin", "null")), 403, "another site");
    is_problem(daemon.call_with("GET", "/api/v1/scans", &[("host", "other.example")], ""), 403, "localhost");
    assert_eq!(post(("origin", &daemon.url())).0, 202);
    assert_eq!(post(("accept", "*/*")).0, 202);
}

#[test]
fn the_api_and_the_command_line_share_acknowledgements() {
    let scene = Scene::after(Estate::lose_link);
    let daemon = Daemon::start(&scene, &DATABASE);
    let finding = || daemon.json("GET", "/api/v1/report")["findings"][0].take();
    let id = text(&finding()["id"]).to_owned();
    let path = format!("/api/v1/findings/{id}/acknowledgement");
    let acknowledge = |flags: &[&str]| scene.run(&[&["acknowledge"], flags, &DATABASE].concat());

    assert_eq!(daemon.call("PUT", &path, r#"{"reason": "<b>in review", "for": "3d"}"#).0, 200);
    scene.on_states("scan", &DATABASE).exits(0).says(": <b>in review").says("(1 acknowledged)");
    scene.run(&["findings", DATABASE[0], DATABASE[1], "--format", "markdown"]).says(r": \<b\>in review");
    acknowledge(&[&id, "--undo"]).exits(0);
    scene.scan(&DATABASE).exits(2);

    acknowledge(&[&id, "--reason", "later", "--for", "4h", "--by", "Lee"]).exits(0);
    assert_eq!(finding()["acknowledged"]["by"], "Lee (command line)");
    assert_eq!(finding()["acknowledged"]["reason"], "later");
    assert_eq!(daemon.call("DELETE", &path, "").0, 204);
    assert_eq!(finding()["acknowledged"], Value::Null);
    acknowledge(&["none", "--undo"]).exits(1).says("no open finding none");
    acknowledge(&[&id, "--reason", "later"]).exits(1).says("--for");
}

#[test]
fn a_posted_plans_phantom_stays_open_until_the_next_plan() {
    let scene = Scene::healthy();
    let daemon = Daemon::start(&scene, &DATABASE);
    let before = scene.edit(|estate| estate.attributes(SPOKE, &link_address(0)).clone());
    let post = |state: &str, attribute: &str, value: Value| {
        let mut after = before.clone();
        after[attribute] = value;
        let change = change(&link_address(0), &["update"], before.clone(), after);
        let plan = json!({"format_version": "1.2", "planned_values": {}, "resource_changes": [change]});
        daemon.call("POST", &format!("/api/v1/plans?state={state}"), &plan.to_string())
    };
    let respelled = json!(text(&before["virtual_network_id"]).to_uppercase());
    is_problem(post("nobody", "virtual_network_id", respelled.clone()), 404, SPOKE);
    is_problem(post(HUB, "virtual_network_id", respelled.clone()), 422, "shares no resource");

    let (status, _, body) = post(SPOKE, "virtual_network_id", respelled);
    assert!(status == 200 && body.contains("phantom"), "{body}");
    assert_eq!(daemon.scan()["findings"][0]["kind"], "phantom");
    // A real change is the plan's purpose, and no finding.
    assert_eq!(post(SPOKE, "registration_enabled", json!(true)).0, 200);
    assert_eq!(daemon.json("GET", "/api/v1/report")["findings"], json!([]));
}
