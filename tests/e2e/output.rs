//! The report's formats, the exit codes, and the demo.

use std::process::Stdio;

use serde_json::json;

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::estate::hub;

fn incidents() -> Scene {
    Scene::after(|estate| {
        *estate = Estate::with_incidents();
        estate.set(&shop().rule(), "sourceAddressPrefix", "*");
    })
}

#[test]
fn fail_on_sets_the_severity_that_fails_the_run() {
    let scene = Scene::after(|estate| estate.set(&shop().rule(), "access", "Deny"));
    for (level, code) in [("info", 2), ("warning", 2), ("critical", 0), ("never", 0)] {
        scene.scan(&["--fail-on", level]).exits(code).only("changed", &shop().rule());
    }
}

#[test]
fn findings_come_worst_first_and_alike_in_every_scan() {
    let scene = incidents();
    let field = |name: &str| scene.scan(&[]).findings().iter().map(|finding| finding[name].clone()).collect::<Vec<_>>();
    let severities = field("severity");
    assert!(severities[0] == "critical" && severities[severities.len() - 1] != "critical", "{severities:?}");
    let first = field("id");
    assert_eq!(field("id"), first);
}

#[test]
fn the_table_and_markdown_say_what_differs_and_what_to_do() {
    let scene = incidents();
    for format in ["table", "markdown"] {
        let run = scene.on_states("scan", &["--format", format]);
        run.exits(2).says(SPOKE).says("orphaned").says("failed").says("10.0.0.0/8").says("import").says("-replace");
        assert!(!run.to_string().contains('\u{1b}'), "colour in a pipe: {run}");
    }
}

#[test]
fn the_tables_last_line_never_hides_a_gap() {
    let scene = Scene::healthy();
    scene.deny("/virtualNetworkLinks");
    let run = scene.on_states("scan", &[]);
    assert!(run.exits(3).stdout.trim_end().lines().last().unwrap().contains("gap"), "{run}");
}

#[test]
fn text_from_azure_cannot_drive_a_terminal_or_a_browser() {
    let tags = json!({"team": "shop", "note\u{1b}[2J": "\u{1b}]0;owned\u{7}<script>alert(1)</script>"});
    let scene = Scene::after(|estate| estate.cloud.body(&shop().group())["tags"] = tags);
    let table = scene.on_states("scan", &[]);
    assert!(!table.says("owned").stdout.contains(['\u{1b}', '\u{7}']), "{table}");
    let markdown = scene.on_states("scan", &["--format", "markdown"]);
    let outside_code: String = markdown.says("owned").stdout.split('`').step_by(2).collect();
    assert!(!outside_code.replace("\\<", "").contains("<script"), "{markdown}");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scene = incidents();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = scene.finish(scene.command_on_states("scan").stdout(Stdio::from(writer)));
    assert!(!run.stderr.to_lowercase().contains("pipe"), "{run}");
}

#[test]
fn the_demo_finds_its_incidents_and_leaves_the_users_azure_alone() {
    let scene = Scene::healthy();
    scene.run(&["demo"]).exits(0).says("simulat").says("orphaned");
    let run = scene.run(&["demo", "--format", "json"]);
    run.exits(0).says("PutHubVnetConnectionFailedInPutVnetPeering").finds(&[
        ("orphaned", &shop().link(1)),
        ("failed", &shop().connection()),
        ("phantom", &hub::network()),
        ("stuck_lock", ""),
        ("orphaned", &shop().subnet("data")),
        ("registration_stuck", &format!("/subscriptions/{}", shop().subscription)),
    ]);
    assert_eq!(run.report()["gaps"], json!([]));
    assert!(scene.world().requests.is_empty());
}

#[test]
fn the_demo_needs_no_variable() {
    let scene = Scene::healthy();
    scene.finish(scene.command().env_clear().arg("demo")).exits(0).says("orphaned");
}
