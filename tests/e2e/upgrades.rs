//! A database that a release wrote opens, whole, in every later one. `tests/fixtures/` holds one of each release.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::daemon::Daemon;
use crate::harness::*;
use crate::simulator::Estate;
use crate::testing::{Postgres, free_port};

const SQLITE: &str = "sqlite://history.db";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Two scans: a change that resolves, and a lost link that stays open and is acknowledged. The receiver is down,
/// so both messages stay queued.
fn fill(scene: &Scene, database: &str) {
    scene.write(
        "notify.toml",
        format!("[[notify]]\nname = 'ops'\nkind = 'webhook'\nurl = 'http://127.0.0.1:{}'\n", free_port()),
    );
    let flags = ["--database", database, "--config", "notify.toml"];
    scene.edit(|estate| {
        *estate = Estate::healthy();
        estate.lose_link();
        estate.set(&shop().rule(), "access", "Deny");
    });
    scene.scan(&flags);
    scene.edit(|estate| estate.set(&shop().rule(), "access", "Allow"));
    let link = scene.scan(&flags).only("orphaned", &shop().link(1));
    scene.run(&["acknowledge", text(&link["id"]), "--reason", "Known", "--for", "1d", "--database", database]).exits(0);
}

#[test]
#[ignore = "writes this version's fixtures: run it when a release adds a migration"]
fn write_this_versions_fixtures() {
    let (scene, postgres, version) = (Scene::healthy(), Postgres::start(), env!("CARGO_PKG_VERSION"));
    fill(&scene, SQLITE);
    fill(&scene, &postgres.url());
    // The log may hold the last writes, so it is folded in.
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let target = fixture(&format!("{version}.sqlite"));
        let pool = sqlx::SqlitePool::connect(&format!("sqlite://{}", scene.folder.join("history.db").display()))
            .await
            .unwrap();
        sqlx::query("VACUUM INTO $1").bind(target.to_str().unwrap()).execute(&pool).await.unwrap();
    });
    fs::write(fixture(&format!("{version}.postgres.sql")), postgres.dump()).unwrap();
}

fn opens_whole(scene: &Scene, database: &str) {
    let inbox = crate::notifications::Inbox::start();
    scene.write(
        "notify.toml",
        format!("retention = '100y'\n[[notify]]\nname = 'ops'\nkind = 'webhook'\nurl = '{}'\n", inbox.url),
    );
    let flags = ["--database", database, "--config", "notify.toml"];
    let daemon = Daemon::start(scene, &[&flags[..], &["--schedule", "off"]].concat());
    let all = daemon.json("GET", "/api/v1/findings?status=all")["findings"].take();
    let life = |finding: &Value| format!("{} {}", text(&finding["kind"]), text(&finding["status"]));
    assert_eq!(all.as_array().unwrap().iter().map(life).collect::<Vec<_>>(), ["orphaned open", "changed resolved"]);
    assert_eq!(daemon.json("GET", "/api/v1/scans")["scans"].as_array().unwrap().len(), 2);

    // A new scan continues the old finding, and the old messages go out.
    assert_eq!(daemon.scan()["findings"][0]["first_seen"], all[0]["first_seen"]);
    let mut messages = 0;
    crate::daemon::eventually("the queued messages", || {
        messages += inbox.take().len();
        messages >= 2
    });
}

#[test]
fn every_released_database_opens() {
    let mut opened = 0;
    for file in fs::read_dir(fixture("")).unwrap().map(|entry| entry.unwrap().path()) {
        let scene = Scene::after(Estate::lose_link);
        if file.extension().is_some_and(|extension| extension == "sqlite") {
            fs::copy(&file, scene.folder.join("history.db")).unwrap();
            opens_whole(&scene, SQLITE);
        } else {
            let postgres = Postgres::start();
            postgres.restore(&file);
            opens_whole(&scene, &postgres.url());
        }
        opened += 1;
    }
    assert!(opened >= 2);
}
