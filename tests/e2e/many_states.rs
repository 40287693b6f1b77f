//! States that are copied, that vanish, and that have not moved since the daemon last read them.

use std::fs;

use serde_json::json;

use crate::daemon::Daemon;
use crate::harness::*;
use crate::simulator::Estate;

fn scan_all(scene: &Scene, flags: &[&str]) -> Run {
    scene.run(
        &[&["scan", "--state", "*.tfstate", "--database", "sqlite://history.db", "--format", "json"], flags].concat(),
    )
}

/// The hub and the spoke share a lineage, and no resource.
fn split_state() -> Scene {
    let scene = Scene::healthy();
    let mut hub: serde_json::Value = serde_json::from_str(&scene.read(HUB)).unwrap();
    hub["lineage"] = scene.world().estate.states[SPOKE].to_json()["lineage"].clone();
    scene.write(HUB, hub.to_string());
    scene
}

#[test]
fn of_copies_of_one_lineage_the_highest_serial_counts() {
    let scene = Scene::healthy();
    scene.write("a-copy.tfstate", scene.read(SPOKE));
    scene.edit(|estate| {
        estate.lose_link();
        estate.states.get_mut(SPOKE).unwrap().serial += 1;
    });
    let run = scan_all(&scene, &[]);
    assert_eq!(run.only("orphaned", &shop().link(1))["state"], SPOKE);
    assert!(text(&run.report()["notes"][0]).starts_with("a-copy.tfstate"), "{run}");
}

#[test]
fn halves_of_a_split_state_both_count() {
    let scene = split_state();
    assert_eq!(scan_all(&scene, &[]).is_clean().report()["states"].as_array().unwrap().len(), 2);
}

#[test]
fn a_vanished_state_is_a_gap_until_it_is_excluded() {
    let scene = Scene::healthy();
    scan_all(&scene, &[]).is_clean();
    fs::remove_file(scene.folder.join(SPOKE)).unwrap();
    for _ in 0..2 {
        assert_eq!(scan_all(&scene, &[]).has_only_gaps().report()["gaps"][0]["scope"], SPOKE);
    }
    assert_eq!(scan_all(&scene, &["--exclude", SPOKE]).exits(0).report()["gaps"], json!([]));
}

#[test]
fn a_state_that_was_renamed_or_destroyed_is_not_missed() {
    let scene = Scene::healthy();
    scan_all(&scene, &[]).is_clean();
    fs::rename(scene.folder.join(SPOKE), scene.folder.join("shop.tfstate")).unwrap();
    scan_all(&scene, &[]).is_clean();
    fs::remove_file(scene.folder.join("shop.tfstate")).unwrap();
    for id in [shop().group(), shop().connection(), shop().link(0), shop().link(1), shop().link(2)] {
        scene.world().estate.cloud.delete(&id);
    }
    assert_eq!(scan_all(&scene, &[]).is_clean().report()["states"].as_array().unwrap().len(), 1);
}

#[test]
fn the_daemon_reads_a_state_again_only_when_its_version_moves() {
    let scene = Scene::healthy();
    let daemon = Daemon::start(&scene, &[]);
    // Rubbish of the same size and time shows whether the file is read.
    let path = scene.folder.join(SPOKE);
    let before = fs::metadata(&path).unwrap();
    scene.write(SPOKE, "x".repeat(before.len() as usize));
    fs::File::options().write(true).open(&path).unwrap().set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(daemon.scan()["gaps"], json!([]));
    scene.edit(Estate::lose_link);
    assert_eq!(daemon.scan()["findings"][0]["kind"], "orphaned");
}

#[test]
fn a_vanished_half_of_a_split_state_is_a_gap() {
    let scene = split_state();
    scan_all(&scene, &[]).is_clean();
    fs::remove_file(scene.folder.join(SPOKE)).unwrap();
    scan_all(&scene, &[]).has_only_gaps();
}

#[test]
fn an_older_copy_does_not_stand_in_for_a_lost_state() {
    let scene = Scene::healthy();
    scene.write("old.tfstate", scene.read(SPOKE));
    scene.edit(|estate| {
        estate.lose_link();
        estate.cloud.delete(&shop().link(1));
        estate.states.get_mut(SPOKE).unwrap().serial += 1;
    });
    scan_all(&scene, &[]).is_clean();
    scene.write(SPOKE, "not a state");
    for _ in 0..2 {
        scan_all(&scene, &[]).has_only_gaps().says("old.tfstate (serial");
    }
    fs::remove_file(scene.folder.join(SPOKE)).unwrap();
    for _ in 0..2 {
        scan_all(&scene, &[]).has_only_gaps().says("has vanished");
    }
}

#[test]
fn a_renamed_states_finding_resolves_once_a_scan_sees_it_mended() {
    let scene = Scene::after(Estate::lose_link);
    let open = || scene.open_findings("sqlite://history.db").findings().len();
    scan_all(&scene, &[]).exits(2);
    scene.edit(|estate| *estate = Estate::healthy());
    fs::rename(scene.folder.join(SPOKE), scene.folder.join("shop.tfstate")).unwrap();
    scene.deny("/virtualNetworkLinks");
    scan_all(&scene, &[]).has_only_gaps();
    assert_eq!(open(), 1);
    scene.world().faults.clear();
    scan_all(&scene, &[]).is_clean();
    assert_eq!(open(), 0);
}

#[test]
fn a_state_given_twice_counts_once_and_two_with_one_name_are_refused() {
    let scene = Scene::healthy();
    assert_eq!(scan_all(&scene, &["--state", HUB]).is_clean().report()["states"].as_array().unwrap().len(), 2);
    let schemas = ["hub", "spoke"].map(|name| format!("postgres://127.0.0.1/states?schema_name={name}"));
    scene.run(&["scan", "--state", &schemas[0], "--state", &schemas[1]]).exits(1).says("its own `name`");
}

#[test]
fn nothing_piped_in_is_an_error_and_a_blank_file_is_a_note() {
    let scene = Scene::healthy();
    scene.run(&["scan", "--state", "-"]).exits(1).says("standard input is empty");
    scene.write("new.tfstate", "");
    scan_all(&scene, &[]).is_clean().says("new.tfstate has zero bytes");
}
