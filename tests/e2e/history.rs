//! A finding's life in the store, as the command line shows it.

use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::entra::SECRET_MARK;
use crate::testing::{Postgres, free_port};

const SQLITE: &str = "sqlite://history.db";

fn a_finding_opens_outlasts_a_gap_resolves_and_reopens(database: &str) {
    let scene = Scene::after(Estate::lose_link);
    let scan = || scene.scan(&["--database", database]);
    let stored = || scene.open_findings(database);
    let link = shop().link(1);

    let first = scan().exits(2).only("orphaned", &link);
    let second = scan().only("orphaned", &link);
    assert_eq!((&second["id"], &second["first_seen"]), (&first["id"], &first["first_seen"]));
    assert_eq!(stored().only("orphaned", &link)["remedy"], first["remedy"]);

    scene.deny("/virtualNetworkLinks");
    scan().has_only_gaps();
    stored().only("orphaned", &link);
    scene.world().faults.clear();

    scene.write(SPOKE, "not a state");
    scan().has_only_gaps();
    stored().only("orphaned", &link);

    scene.edit(|estate| *estate = Estate::healthy());
    scan().is_clean();
    stored().finds(&[]);

    scene.edit(Estate::lose_link);
    scan();
    assert_eq!(stored().only("orphaned", &link)["id"], first["id"]);
}

#[test]
fn a_findings_life_on_sqlite() {
    a_finding_opens_outlasts_a_gap_resolves_and_reopens(SQLITE);
}

#[test]
fn a_findings_life_on_postgres() {
    let postgres = Postgres::start();
    a_finding_opens_outlasts_a_gap_resolves_and_reopens(&postgres.url());
}

#[test]
fn a_scan_without_a_findings_state_does_not_resolve_it() {
    let scene = Scene::after(|estate| estate.set(&shop().rule(), "access", "Deny"));
    scene.scan(&["--database", SQLITE]);
    scene.run(&["scan", "--state", HUB, "--database", SQLITE]).exits(3);
    let run = scene.open_findings(SQLITE);
    assert!(run.findings().iter().any(|finding| finding["kind"] == "changed"), "{run}");
}

#[test]
fn estates_share_a_database_and_no_findings() {
    let scene = Scene::after(Estate::lose_link);
    scene.scan(&["--database", SQLITE, "--estate", "production"]).exits(2);
    scene.edit(|estate| *estate = Estate::healthy());
    scene.scan(&["--database", SQLITE]).is_clean();
    scene.open_findings(SQLITE).finds(&[]);
    scene
        .run(&["findings", "--database", SQLITE, "--estate", "production", "--format", "json"])
        .only("orphaned", &shop().link(1));
}

#[test]
fn an_emptied_state_is_one_finding_for_as_long_as_its_resources_exist() {
    let scene = Scene::healthy();
    scene.scan(&["--database", SQLITE]).is_clean();
    scene.edit(|estate| estate.states.get_mut(SPOKE).unwrap().instances.clear());
    for _ in 0..2 {
        let findings = scene.scan(&["--database", SQLITE]).exits(2).findings();
        let summary: Vec<_> =
            findings.iter().map(|f| [text(&f["kind"]), text(&f["severity"]), text(&f["state"])]).collect();
        assert_eq!(summary, [["state_emptied", "critical", SPOKE]]);
    }
}

#[test]
fn a_state_emptied_by_a_destroy_is_no_finding() {
    let scene = Scene::healthy();
    scene.scan(&["--database", SQLITE]).is_clean();
    scene.edit(|estate| {
        estate.states.get_mut(SPOKE).unwrap().instances.clear();
        for id in [shop().group(), shop().link(0), shop().link(1), shop().link(2), shop().connection()] {
            estate.cloud.delete(&id);
        }
    });
    scene.scan(&["--database", SQLITE]).is_clean();
}

#[test]
fn with_the_database_down_the_report_is_printed_and_the_run_fails() {
    let database = format!("postgres://azdrift:{SECRET_MARK}@127.0.0.1:{}/drift", free_port());
    let run = Scene::after(Estate::lose_link).scan(&["--database", &database]);
    run.exits(1).only("orphaned", &shop().link(1));
    assert!(run.stderr.to_lowercase().contains("database"), "{run}");
}

#[test]
fn only_a_named_database_is_written_and_it_holds_no_secret() {
    let scene = Scene::after(|estate| estate.cloud.delete(&shop().storage_account()));
    let files = || scene.folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let before = files();
    scene.scan(&[]).exits(2);
    assert_eq!(files().len(), before.len());

    scene.finish(scene.command_on_states("scan").env("AZDRIFT_DATABASE_URL", SQLITE)).exits(2);
    let written =
        files().into_iter().filter(|path| !before.contains(path)).flat_map(|path| std::fs::read(path).unwrap());
    let written = String::from_utf8_lossy(&written.collect::<Vec<_>>()).into_owned();
    assert!(written.contains("stshop") && !written.contains(SECRET_MARK));
}

#[test]
fn a_forgotten_estate_leaves_the_others_whole() {
    let (scene, postgres) = (Scene::after(Estate::lose_link), Postgres::start());
    for database in [SQLITE, &postgres.url()] {
        scene.scan(&["--database", database]);
        scene.scan(&["--database", database, "--estate", "retired"]);
        scene.run(&["forget", "--database", database]).exits(1).says("--estate");
        let forget = || scene.run(&["forget", "--database", database, "--estate", "retired"]);
        forget().exits(0);
        forget().exits(1).says("It has: default");
        scene.open_findings(database).only("orphaned", &shop().link(1));
    }
}
