//! A checkout that changes under a scan, or between the daemon's scans.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;

use crate::backend_tools::serve;
use crate::daemon::{Daemon, RARELY, TOKEN};
use crate::harness::*;
use crate::repository_tools::*;
use crate::simulator::Estate;

/// A root for one of the scene's states. Its resources are in a module that was not fetched.
fn root_of(scene: &Scene, path: &str, state: &str) {
    let call = "module \"network\" {\n  source = \"acme/network/azurerm\"\n}\n";
    scene.write(&format!("{path}/main.tf"), backend("local", &format!("path = \"../../{state}\"")) + call);
}

#[test]
fn findings_settle_if_their_own_root_is_edited_or_the_checkout_swapped_while_azure_is_read() {
    for (change, settles) in [("v1/other/new.tf", false), ("v1/spoke/new.tf", true), ("swap", true)] {
        let scene = Scene::after(Estate::lose_link);
        for version in ["v1", "v2"] {
            root_of(&scene, &format!("{version}/hub"), HUB);
            root_of(&scene, &format!("{version}/spoke"), SPOKE);
        }
        root(&scene, "v1/other");
        symlink("v1", scene.folder.join("repo")).unwrap();
        symlink("v2", scene.folder.join("next")).unwrap();
        let folder = scene.folder.clone();
        scene.world().faults.push(Box::new(move |_, _| {
            if change != "swap" {
                fs::write(folder.join(change), "locals {}\n").unwrap();
            } else if fs::rename(folder.join("next"), folder.join("repo")).is_ok() {
                fs::remove_dir_all(folder.join("v1")).unwrap();
            }
            None
        }));
        let run = scan_repo(&scene);
        let orphan =
            run.findings().into_iter().find(|finding| finding["kind"] == "orphaned" && finding["state"] == "spoke");
        assert_eq!(orphan.unwrap_or_else(|| panic!("{run}"))["settling"], settles, "{change}: {run}");
    }
}

#[test]
fn a_checkout_that_moves_is_read_again_and_one_that_keeps_moving_is_a_gap() {
    for (edits, is_steady) in [(1, true), (usize::MAX, false)] {
        let (scene, requests) = (Scene::healthy(), Arc::new(AtomicUsize::new(0)));
        let folder = scene.folder.clone();
        // Each download of the state moves it to a longer address, and mends the half-written file.
        let (_runtime, server) = serve(Router::new().fallback(async move || {
            if requests.fetch_add(1, Ordering::Relaxed) < edits {
                let file = folder.join("repo/app/backend.tf");
                fs::write(&file, fs::read_to_string(&file).unwrap().replace("/state", "/state/s")).unwrap();
                fs::write(folder.join("repo/app/main.tf"), PROVIDER).unwrap();
            }
            state("app")
        }));
        scene.write("repo/app/backend.tf", backend("http", &format!("address = \"{server}/state\"")));
        scene.write("repo/app/main.tf", BROKEN);
        let run = scene.run(&["scan", "--repo", "repo", "--trust", "address", "--format", "json"]);
        if is_steady {
            run.is_clean()
        } else {
            run.has_only_gaps().says("app kept changing")
        };
    }
}

#[test]
fn the_daemon_finds_roots_anew_and_follows_a_rename_but_not_a_removal() {
    let scene = Scene::healthy();
    root_of(&scene, "repo/hub", HUB);
    root_of(&scene, "repo/spoke", SPOKE);
    let mut command = scene.command();
    command.env("AZDRIFT_API_TOKEN", TOKEN).args(["serve", "--repo", "repo", "--schedule", RARELY]);
    let daemon = Daemon::of(&scene, &mut command);
    assert_eq!(each(&daemon.scan(), "/error"), ["hub=", "spoke="]);

    fs::rename(scene.folder.join("repo/spoke"), scene.folder.join("repo/shop")).unwrap();
    let report = daemon.scan();
    assert_eq!(each(&report, "/error"), ["hub=", "shop="]);
    assert_eq!(report["scan"]["complete"], true, "{report}");

    fs::remove_dir_all(scene.folder.join("repo/shop")).unwrap();
    let report = daemon.scan();
    assert!(count(&report, "gaps", "shop") == 1 && !kinds(&report).contains(&"orphaned"), "{report}");
}
