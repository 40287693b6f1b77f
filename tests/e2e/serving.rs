//! The daemon's life: its schedule, its replicas, and what survives a crash.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::daemon::{Daemon, eventually};
use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::server::Reply;
use crate::testing::{Postgres, free_port};

fn stored_scans(daemon: &Daemon) -> Vec<Value> {
    let listed = daemon.json("GET", "/api/v1/scans");
    listed["scans"].as_array().unwrap_or_else(|| panic!("{listed}")).clone()
}

/// Keeps every scan in the middle of reading Azure, by throttling it, until it is opened.
struct Gate {
    is_open: Arc<AtomicBool>,
    was_reached: Arc<AtomicBool>,
}

impl Gate {
    fn close(scene: &Scene) -> Self {
        let gate = Self { is_open: Arc::default(), was_reached: Arc::default() };
        let (is_open, was_reached) = (Arc::clone(&gate.is_open), Arc::clone(&gate.was_reached));
        scene.world().faults.push(Box::new(move |request, _| {
            let is_held = request.path.ends_with("/virtualwans") && !is_open.load(Ordering::SeqCst);
            was_reached.fetch_or(is_held, Ordering::SeqCst);
            let headers = vec![("retry-after", "8".to_owned())];
            is_held.then(|| Reply { headers, ..Reply::error(429, "TooManyRequests", "Wait.") })
        }));
        gate
    }

    fn hold_a_scan_of(&self, daemon: &Daemon) {
        assert_eq!(daemon.call("POST", "/api/v1/scans", "").0, 202);
        eventually("a scan at the gate", || self.was_reached.load(Ordering::SeqCst));
    }

    fn open(&self) {
        self.is_open.store(true, Ordering::SeqCst);
    }
}

#[test]
fn two_replicas_make_one_scan_for_each_tick() {
    let (scene, postgres) = (Scene::after(Estate::lose_link), Postgres::start());
    let flags = ["--database", &postgres.url(), "--schedule", "* * * * *"];
    let replicas = [(); 2].map(|()| Daemon::start_without_waiting(&scene, &flags));
    // Each has then handled the tick that it started in, and at least one more.
    let ticks = |daemon: &Daemon| {
        daemon.log().lines().filter(|line| line.contains("scanned") || line.contains("already stored")).count()
    };
    eventually("two ticks on both", || replicas.iter().all(|replica| ticks(replica) >= 2));
    let mut minutes: Vec<String> =
        stored_scans(&replicas[0]).iter().map(|scan| text(&scan["started_at"])[..16].to_owned()).collect();
    let scans = minutes.len();
    minutes.dedup();
    assert!(scans >= 2 && minutes.len() == scans, "{scans} scans in {minutes:?}");
}

#[test]
fn a_restart_scans_only_if_the_last_scan_is_stale() {
    let scene = Scene::healthy();
    drop(Daemon::start(&scene, &[]));
    assert_eq!(stored_scans(&Daemon::start(&scene, &[])).len(), 1);
}

#[test]
fn a_kill_in_mid_scan_stores_nothing_and_frees_the_lock() {
    let (scene, postgres) = (Scene::after(Estate::lose_link), Postgres::start());
    let flags = ["--database", &postgres.url()];
    let daemon = Daemon::start(&scene, &flags);
    let before = daemon.json("GET", "/api/v1/report");
    let gate = Gate::close(&scene);
    gate.hold_a_scan_of(&daemon);
    drop(daemon);
    gate.open();

    let daemon = Daemon::start(&scene, &flags);
    assert_eq!(daemon.json("GET", "/api/v1/report"), before);
    assert_eq!(daemon.scan()["findings"][0]["first_seen"], before["findings"][0]["first_seen"]);
    assert_eq!(stored_scans(&daemon).len(), 2);
}

#[test]
fn a_database_restart_in_mid_scan_loses_no_finding() {
    let (scene, mut postgres) = (Scene::after(Estate::lose_link), Postgres::start());
    let daemon = Daemon::start(&scene, &["--database", &postgres.url()]);
    scene.edit(|estate| estate.set(&shop().rule(), "access", "Deny"));
    let gate = Gate::close(&scene);
    gate.hold_a_scan_of(&daemon);
    postgres.crash_and_restart();
    gate.open();
    assert_eq!(kinds(&daemon.scan()), ["orphaned", "changed"]);
    assert!(!daemon.log().contains("failed"), "{}", daemon.log());
}

#[test]
fn a_job_waits_for_the_daemons_scan() {
    let scene = Scene::healthy();
    let database = ["--database", "sqlite://shared.db"];
    let daemon = Daemon::start(&scene, &database);
    let gate = Gate::close(&scene);
    gate.hold_a_scan_of(&daemon);
    gate.open();
    scene.scan(&database).is_clean();
    let scans = stored_scans(&daemon);
    let time = |scan: usize, end: &str| text(&scans[scan][end]).parse::<chrono::DateTime<chrono::Utc>>().unwrap();
    assert!(scans.len() == 3 && time(0, "started_at") >= time(1, "finished_at"), "{scans:?}");
}

#[test]
fn a_copy_of_the_one_sqlite_file_has_every_write_that_has_ended() {
    let scene = Scene::after(Estate::lose_link);
    let copied = |name: &str| {
        std::fs::copy(scene.folder.join("drift.db"), scene.folder.join(name)).unwrap();
        scene.open_findings(&format!("sqlite://{name}")).findings()
    };
    // The daemon's open connections keep SQLite from tidying up when a command ends.
    let daemon = Daemon::start(&scene, &DATABASE);
    let id = copied("scanned.db")[0]["id"].clone();
    scene.run(&["acknowledge", text(&id), "--reason", "Later", "--for", "1h", DATABASE[0], DATABASE[1]]).exits(0);
    assert_eq!(copied("acknowledged.db")[0]["acknowledged"]["reason"], "Later");
    scene.edit(heal);
    scene.scan(&DATABASE).is_clean();
    assert_eq!((copied("healed.db").len(), stored_scans(&daemon).len()), (0, 2));
}

#[test]
fn only_an_estates_owner_stores_its_scans() {
    let (scene, postgres) = (Scene::after(Estate::lose_link), Postgres::start());
    scene.write("branch.toml", "[[ignore]]\nkind = 'orphaned'\nreason = 'On this branch'\n");
    for url in [DATABASE[1], &postgres.url()] {
        let branch = |flags: &[&str], variable: &str| {
            let mut scan = scene.command_on_states("scan");
            scene.finish(scan.args(["--config", "branch.toml", "--database", url]).args(flags).env(variable, "7"))
        };
        scene.scan(&["--database", url]).exits(2);
        branch(&[], "GITHUB_HEAD_REF").exits(1).says("belongs to scans outside pull requests");
        // The daemon finds a scan that is new enough, and still takes the estate.
        drop(Daemon::start(&scene, &["--database", url]));
        branch(&[], "CI").exits(1).says("belongs to a daemon").says("--as-owner");
        branch(&["--estate", "branch"], "GITHUB_HEAD_REF").exits(0);
        assert_eq!(scene.open_findings(url).findings().len(), 1);
        branch(&["--as-owner"], "CI").exits(0);
        scene.scan(&["--database", url]).exits(1).says("was not stored");
        assert_eq!(scene.open_findings(url).findings().len(), 0);
    }
}

#[test]
fn a_job_that_waits_in_vain_does_not_scan() {
    let scene = Scene::healthy();
    let database = ["--database", "sqlite://shared.db"];
    let daemon = Daemon::start(&scene, &database);
    Gate::close(&scene).hold_a_scan_of(&daemon);
    scene.write("job.toml", "deadline = '1s'\n");
    let run = scene.scan(&[database[0], database[1], "--config", "job.toml"]);
    assert_eq!(run.exits(1).says("has held the database's lock").stdout, "");
}

#[test]
fn a_scan_past_its_deadline_fails_and_the_daemon_goes_on() {
    let scene = Scene::healthy();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let state = format!("http://{}/state", silent.local_addr().unwrap());
    scene.write("azdrift.toml", format!("deadline = '2s'\n[[state]]\nuri = '{state}'\n"));
    let daemon = Daemon::start(&scene, &["--config", "azdrift.toml", "--log-format", "json"]);
    let last: Value = serde_json::from_str(daemon.log().lines().last().unwrap()).unwrap();
    assert_eq!(last["level"], json!("ERROR"));
    assert!(text(&last["reason"]).contains("deadline"), "{last}");
    assert_eq!(daemon.call("GET", "/readyz", "").0, 200);
}

#[test]
fn sigterm_in_mid_scan_is_a_clean_end() {
    let scene = Scene::healthy();
    let mut daemon = Daemon::start(&scene, &[]);
    Gate::close(&scene).hold_a_scan_of(&daemon);
    assert!(Command::new("kill").arg(daemon.process.child.id().to_string()).status().unwrap().success());
    assert_eq!(daemon.process.child.wait().unwrap().code(), Some(0));
}

#[test]
fn old_scans_are_removed() {
    let scene = Scene::healthy();
    scene.write("azdrift.toml", "retention = \"1ms\"\n");
    let daemon = Daemon::start(&scene, &["--config", "azdrift.toml"]);
    daemon.scan();
    let latest = daemon.scan();
    assert_eq!(stored_scans(&daemon).iter().map(|scan| &scan["id"]).collect::<Vec<_>>(), [&latest["scan"]["id"]]);
}

#[test]
fn what_cannot_work_is_refused_before_listening() {
    let scene = Scene::healthy();
    let open_address = format!("0.0.0.0:{}", free_port());
    scene.on_states("serve", &["--listen", &open_address]).exits(1).says("AZDRIFT_API_TOKEN");
    scene.on_states("serve", &["--timezone", "Mars/Base"]).exits(1).says("Mars/Base");
    scene.run(&["serve"]).exits(1).says("--schedule off");
}

#[test]
fn the_demo_serves_its_estate() {
    let scene = Scene::healthy();
    let daemon = Daemon::of(&scene, scene.command().args(["demo", "--serve"]));
    let (status, _, page) = daemon.call_with("GET", "/", &[], "");
    assert!(status == 200 && page.contains("orphaned") && page.contains("simulation"), "{page}");
    assert!(scene.world().requests.is_empty());
}
