//! What is too large or too slow is refused in time.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::daemon::{Daemon, TOKEN};
use crate::harness::*;
use crate::with_plans::change;

/// Gzip members may follow each other, so this takes no time to make.
fn zipped_blanks(mebibytes: usize) -> Vec<u8> {
    let mut member = GzEncoder::new(Vec::new(), Compression::default());
    member.write_all(&[b' '; 1 << 20]).unwrap();
    member.finish().unwrap().repeat(mebibytes)
}

/// The connection is left open, as by a sender who has more to send.
pub fn post_plan(daemon: &Daemon, length: usize, start: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", daemon.port)).unwrap();
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {length}");
    write!(stream, "POST /api/v1/plans?state={SPOKE} HTTP/1.1\r\nContent-Type: application/json\r\n{headers}\r\n\r\n")
        .unwrap();
    stream.write_all(start).unwrap();
    stream
}

pub fn status(mut stream: TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line[9..]).into_owned()
}

#[test]
fn a_posted_plan_is_limited_by_its_unpacked_size_and_others_wait_their_turn() {
    let scene = Scene::healthy();
    let daemon = Daemon::start(&scene, &[]);
    let bomb = zipped_blanks(129);
    assert_eq!(status(post_plan(&daemon, bomb.len(), &bomb)), "413");
    assert_eq!(status(post_plan(&daemon, 129 << 20, b"")), "413");

    let plan = json!({"format_version": "1.2", "resource_changes": []}).to_string().into_bytes();
    let mut slow = post_plan(&daemon, plan.len(), &plan[..10]);
    let queued = [(); 3].map(|()| post_plan(&daemon, plan.len(), &plan));
    slow.write_all(&plan[10..]).unwrap();
    assert!(queued.into_iter().chain([slow]).map(status).all(|status| status == "200"));
}

#[test]
fn a_posted_plan_is_limited_by_its_findings_and_not_by_its_real_changes() {
    let scene = Scene::healthy();
    let daemon = Daemon::start(&scene, &[]);
    let post = |location: &str| {
        let [before, after] = ["northeurope", location].map(|place| json!({"id": shop().group(), "location": place}));
        let entry = |number| {
            change(&format!("azurerm_resource_group.all[{number}]"), &["update"], before.clone(), after.clone())
        };
        let plan = json!({"format_version": "1.2", "resource_changes": (0..20_001).map(entry).collect::<Vec<_>>()});
        daemon.call("POST", &format!("/api/v1/plans?state={SPOKE}"), &plan.to_string())
    };
    let (status, _, body) = post("North Europe");
    assert!(status == 413 && body.contains("20001 findings") && body.contains("explain-plan"), "{status} {body:.200}");
    assert_eq!(daemon.json("GET", "/api/v1/report")["findings"], json!([]));
    assert_eq!(post("eastus").0, 200);
}

#[test]
fn an_oversized_config_or_gzipped_state_is_refused_by_its_limit() {
    let scene = Scene::healthy();
    scene.write("large.toml", "#".repeat((16 << 20) + 1));
    scene.scan(&["--config", "large.toml"]).exits(1).says("limit of 16 MiB");
    // Not JSON at its start, so only a count that comes before parsing can name the limit.
    let mut junk = GzEncoder::new(Vec::new(), Compression::default());
    junk.write_all(b"{]").unwrap();
    scene.write("bomb.tfstate", [junk.finish().unwrap(), zipped_blanks(513)].concat());
    scene.run(&["scan", "--state", "bomb.tfstate"]).exits(1).says("limit of 512 MiB");
}

#[test]
fn the_deadline_ends_a_scan_that_is_not_waiting_on_the_network() {
    let scene = Scene::healthy();
    assert!(Command::new("mkfifo").arg(scene.folder.join("plan.json")).status().unwrap().success());
    scene.write("azdrift.toml", "deadline = '1s'");
    scene.scan(&["--config", "azdrift.toml", "--plan", "plan.json"]).exits(1).says("did not end within 1s");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_deadline_ends_a_wait_on_a_locked_table() {
    use sqlx::{AnyConnection, Connection};
    let run = |database: String| {
        tokio::task::spawn_blocking(move || {
            let scene = Scene::healthy();
            scene.write("azdrift.toml", "deadline = '3s'");
            scene.scan(&["--config", "azdrift.toml", "--database", &database])
        })
    };
    let postgres = crate::testing::Postgres::start();
    run(postgres.url()).await.unwrap();
    sqlx::any::install_default_drivers();
    for (table, what) in [("_sqlx_migrations", "opening the database"), ("findings", "the scan")] {
        let mut holder = AnyConnection::connect(&postgres.url()).await.unwrap();
        sqlx::raw_sql(sqlx::AssertSqlSafe(format!("BEGIN; LOCK TABLE {table}"))).execute(&mut holder).await.unwrap();
        run(postgres.url()).await.unwrap().exits(1).says(&format!("{what} did not end within 3s"));
        holder.close().await.unwrap();
    }
}
