//! `--only`: what one team sees of a scan of everything.

use std::fs;

use chrono::TimeDelta;
use serde_json::json;

use crate::harness::*;
use crate::journal::{Journal, lower_tls};
use crate::simulator::Estate;
use crate::simulator::estate::hub;

const BLOG: &str = "blog.tfstate";

#[test]
fn one_team_is_judged_while_all_are_read_stored_and_announced() {
    let journal = Journal::after(Estate::lose_link);
    let report = journal.scan_with(&["--only", "hub*"]).is_clean().says("1 finding and 0 gaps").report();
    assert_eq!(report["states"].as_array().unwrap().len(), 2);
    assert_eq!([journal.stored(), journal.heard()], [["orphaned open"], ["opened orphaned"]]);
    journal.scan_with(&["--only", HUB, "--only", SPOKE]).exits(2).only("orphaned", &shop().link(1));

    let scene = &journal.scene;
    scene.write("report.json", scene.scan(&[]).stdout);
    for (state, is_configured) in [(HUB, false), (SPOKE, true)] {
        let stored = scene.run(&["findings", "--database", &journal.database, "--only", state]);
        let from_report = scene.run(&["imports", "--report", "report.json", "--only", state]);
        for run in [stored, from_report, scene.on_states("imports", &["--only", state])] {
            assert_eq!(run.exits(0).stdout.contains(&shop().link(1)), is_configured, "{run}");
        }
        assert_eq!(
            scene.on_states("baseline", &["--only", state]).exits(0).stdout.contains("[[ignore]]"),
            is_configured
        );
    }
}

#[test]
fn a_glob_that_matches_no_state_is_refused_with_the_names() {
    let journal = Journal::after(|_| {});
    journal.scan();
    let stored = journal.scene.run(&["findings", "--database", &journal.database, "--only", "spoke"]);
    for run in [stored, journal.scan_with(&["--only", HUB, "--only", "spoke"])] {
        run.exits(1).says("matches no state").says("hub.tfstate, spoke.tfstate");
    }
    journal.scan_with(&["--only", "[a"]).exits(1).says("not a valid glob");
}

#[test]
fn a_name_covers_its_workspaces_and_no_longer_name() {
    let scene = Scene::after(lower_tls);
    for (name, code) in [("shop:prod", 2), ("shop@prod", 2), ("shop-two", 0)] {
        let states = format!("[[state]]\nuri = '{HUB}'\nname = 'shop'\n[[state]]\nuri = '{SPOKE}'\nname = '{name}'");
        scene.write("azdrift.toml", states);
        scene.run(&["scan", "--config", "azdrift.toml", "--only", "shop"]).exits(code);
    }
}

#[test]
fn only_the_teams_ignored_findings_are_counted() {
    let scene = Scene::after(lower_tls);
    scene.write("azdrift.toml", "[[ignore]]\nkind = 'changed'\nexposes = true\nreason = 'Known'");
    let ignored = |state| scene.scan(&["--config", "azdrift.toml", "--only", state]).report()["ignored"].clone();
    assert_eq!([ignored(HUB), ignored(SPOKE)], [0, 1]);
}

#[test]
fn a_finding_with_no_state_goes_to_those_who_use_its_place() {
    let journal = Journal::after(|estate| {
        estate.cloud.registrations.insert("Microsoft.Web".into(), "Registering".into());
        estate.cloud.registrations_only_in = Some(shop().subscription);
        blog().build(estate);
    });
    journal.scan();
    journal.age(TimeDelta::days(1));
    for (state, expected) in [(SPOKE, 1), (BLOG, 1), (HUB, 0)] {
        let stored = ["findings", "--database", &journal.database, "--format=json", "--only", state];
        for run in [journal.scan_with(&["--only", state]), journal.scene.run(&stored)] {
            let states: Vec<_> = run.findings().iter().map(|finding| finding["state"].clone()).collect();
            assert_eq!(states, vec![json!(null); expected], "{run}");
        }
    }
}

#[test]
fn a_gap_counts_for_those_whom_it_blinds() {
    let scene = Scene::after(|estate| blog().build(estate));
    // Absent from the lists, it is asked for by itself.
    scene.world().behaviour.unlisted.insert(blog().storage_account().to_lowercase());
    scene.deny(&blog().group());
    scene.scan(&["--only", BLOG]).has_only_gaps();
    assert_eq!(scene.scan(&["--only", SPOKE]).is_clean().report()["scan"]["complete"], true);

    scene.deny(&shop().subscription);
    scene.scan(&["--only", SPOKE]).has_only_gaps();
}

#[test]
fn anothers_unread_state_is_everyones_gap_and_its_unread_plan_is_not() {
    let scene = Scene::healthy();
    scene.write("azdrift.toml", format!("[[state]]\nuri = '{SPOKE}'\nplan = 'absent.json'"));
    scene.scan(&["--config", "azdrift.toml", "--only", SPOKE]).has_only_gaps();
    scene.scan(&["--config", "azdrift.toml", "--only", HUB]).is_clean().says("0 findings and 1 gap");

    fs::write(scene.folder.join(SPOKE), "{").unwrap();
    scene.scan(&["--only", HUB]).has_only_gaps().says("withheld");
}

#[test]
fn anothers_broken_code_fails_only_its_own_gate() {
    let scene = Scene::healthy();
    for root in ["hub", "spoke"] {
        fs::create_dir_all(scene.folder.join("repo").join(root)).unwrap();
        let backend = format!("terraform {{\n  backend \"local\" {{ path = \"../../{root}.tfstate\" }}\n}}\n");
        scene.write(&format!("repo/{root}/backend.tf"), backend);
    }
    scene.write("repo/spoke/draft.tf", "resource \"azurerm_route\" {\n  name = \n");
    let scan = |state| scene.run(&["scan", "--repo", "repo", "--format", "json", "--only", state]);
    scan("spoke").has_only_gaps().says("draft.tf");
    // The hub's code has lost every block.
    assert_eq!(scan("hub").finds(&[("unapplied", &hub::group())]).report()["gaps"], json!([]));
}
