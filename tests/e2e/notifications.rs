//! Notifications, as a receiver on loopback gets them.

use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::backend_tools::serve;
use crate::daemon::{Daemon, eventually};
use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::entra::SECRET_MARK;
use crate::simulator::estate::parts;
use crate::testing::{Postgres, free_port};

const SQLITE: &str = "sqlite://notify.db";

/// A webhook that keeps what it accepts.
pub struct Inbox {
    pub url: String,
    status: Arc<AtomicU16>,
    accepted: Arc<Mutex<Vec<Value>>>,
    _runtime: Runtime,
}

impl Inbox {
    pub fn start() -> Self {
        let (status, accepted) = (Arc::new(AtomicU16::new(200)), Arc::<Mutex<Vec<Value>>>::default());
        let shared = (status.clone(), accepted.clone());
        let router = Router::new().fallback(async move |Json(body): Json<Value>| {
            let status = StatusCode::from_u16(shared.0.load(Ordering::SeqCst)).unwrap();
            shared.1.lock().unwrap().extend(status.is_success().then_some(body));
            (status, SECRET_MARK)
        });
        let (runtime, address) = serve(router);
        let url = format!("{address}/{SECRET_MARK}");
        Self { url, status, accepted, _runtime: runtime }
    }

    /// What came since the last call.
    pub fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.accepted.lock().unwrap())
    }

    fn titles(&self) -> Vec<String> {
        let title =
            |message: &Value| text(&message["text"]).replace("azdrift: ", "").replace(" in the estate default", "");
        self.take().iter().map(title).collect()
    }

    fn table(&self, name: &str, kind: &str) -> String {
        format!("[[notify]]\nname = '{name}'\nkind = '{kind}'\nurl = '{}'\n", self.url)
    }
}

/// Both states, of which the spoke has a label.
pub fn labelled_states() -> String {
    format!("[[state]]\nuri = '{HUB}'\n[[state]]\nuri = '{SPOKE}'\nlabels = {{ team = 'shop' }}\n")
}

fn scan(scene: &Scene, database: &str, config: &str) -> Run {
    scene.write("notify.toml", format!("public_url = 'https://drift.example'\n{}{config}", labelled_states()));
    scene.run(&["scan", "--config", "notify.toml", "--database", database, "--format", "json"])
}

fn a_finding_is_told_once_and_in_order_through_an_outage(database: &str) {
    let (scene, inbox) = (Scene::after(Estate::lose_link), Inbox::start());
    let config = inbox.table("all", "webhook");
    let finding = scan(&scene, database, &config).exits(2).only("orphaned", &shop().link(1));
    let [message] = &inbox.take()[..] else { panic!("not one message") };
    let entry = &message["opened"][0];
    assert_eq!((&entry["resource_id"], &entry["remedy"]), (&finding["resource_id"], &finding["remedy"]));
    assert_eq!(entry["labels"], json!({"team": "shop"}));
    assert_eq!(message["url"], "https://drift.example/?estate=default");

    scan(&scene, database, &config).exits(2);
    scene.deny("/virtualNetworkLinks");
    scan(&scene, database, &config).has_only_gaps();
    scene.world().faults.clear();
    assert_eq!(inbox.titles(), [""; 0]);

    inbox.status.store(503, Ordering::SeqCst);
    scene.edit(heal);
    scan(&scene, database, &config).exits(0).says("warning: the receiver \"all\" was not notified: it answered 503");
    scene.edit(Estate::lose_link);
    scan(&scene, database, &config).exits(2);
    inbox.status.store(202, Ordering::SeqCst);
    scan(&scene, database, &config).exits(2);
    assert_eq!(inbox.titles(), ["1 resolved", "1 opened"]);

    scan(&scene, database, &format!("{config}[[ignore]]\nkind = 'orphaned'\nreason = 'known'")).exits(0);
    assert_eq!(inbox.titles(), [""; 0]);
}

#[test]
fn messages_on_sqlite() {
    a_finding_is_told_once_and_in_order_through_an_outage(SQLITE);
}

#[test]
fn messages_on_postgres() {
    a_finding_is_told_once_and_in_order_through_an_outage(&Postgres::start().url());
}

#[test]
fn receivers_hear_only_of_their_own_and_a_dead_one_holds_up_no_other() {
    let scene = Scene::after(|estate| estate.set(&shop().rule(), "access", "Deny"));
    let [ours, theirs, pager] = [(); 3].map(|()| Inbox::start());
    scene.write("url", format!("\u{feff}http://127.0.0.1:{}/{SECRET_MARK}\r\n", free_port()));
    let config = [
        "[[notify]]\nname = 'dead'\nkind = 'teams'\nurl_file = 'url'".to_owned(),
        ours.table("ours", "slack") + "labels = { team = 'shop' }",
        theirs.table("theirs", "slack") + "labels = { team = 'blog' }",
        pager.table("pager", "slack") + "min_severity = 'critical'",
    ]
    .join("\n");
    scan(&scene, SQLITE, &config).exits(2).says("\"dead\" was not notified");
    scene.edit(heal);
    scan(&scene, SQLITE, &config).exits(0);
    assert_eq!(ours.titles(), ["1 opened", "1 resolved"]);
    assert_eq!([theirs.titles(), pager.titles()].concat(), [""; 0]);

    for file in std::fs::read_dir(&scene.folder).unwrap().map(Result::unwrap) {
        if file.file_name().to_string_lossy().starts_with("notify.db") {
            assert!(!String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).contains(SECRET_MARK));
        }
    }
}

#[test]
fn a_policy_that_tags_two_hundred_resources_is_told_once_and_so_is_its_end() {
    let tables = || (0..200).map(|number| parts::network_id(&shop().group(), "routeTables", &format!("rt-{number}")));
    let scene = Scene::after(|estate| {
        for (number, id) in tables().enumerate() {
            estate.apply(
                SPOKE,
                &format!("azurerm_route_table.many[{number}]"),
                parts::route_table(&id).tagged(json!({})),
            );
        }
    });
    let tag = |tags: Value| scene.edit(|estate| tables().for_each(|id| estate.cloud.body(&id)["tags"] = tags.clone()));
    let [slack, teams, webhook] = [(); 3].map(|()| Inbox::start());
    let config =
        [slack.table("slack", "slack"), teams.table("teams", "teams"), webhook.table("hook", "webhook")].concat();
    let told = |inbox: &Inbox| {
        let [message] = &inbox.take()[..] else { panic!("not one message") };
        message.clone()
    };

    tag(json!({"cost": "retail"}));
    scene.edit(|estate| estate.set(&shop().rule(), "access", "Deny"));
    assert_eq!(scan(&scene, SQLITE, &config).exits(2).findings().len(), 201);
    for chat in [&slack, &teams].map(|inbox| told(inbox).to_string()) {
        for words in ["201 opened (2 causes)", "200 findings with one cause", "and 192 more", "retail", &shop().rule()]
        {
            assert!(chat.contains(words), "{words} is not in {chat}");
        }
        assert_eq!(chat.matches("Opened: changed").count(), 2, "{chat}");
    }
    let opened = told(&webhook)["opened"].as_array().unwrap().clone();
    let tagged: Vec<_> = opened.iter().filter(|entry| changed_attributes(entry) == ["tags.cost"]).collect();
    assert!(tagged.len() == 200 && tagged.iter().all(|entry| entry["cause"] == tagged[0]["id"]));
    assert_eq!(opened.iter().filter(|entry| entry.get("cause").is_none()).count(), 1);

    tag(json!({}));
    scan(&scene, SQLITE, &config).exits(2);
    for chat in [&slack, &teams].map(|inbox| told(inbox).to_string()) {
        assert!(chat.contains("200 resolved (1 cause)") && chat.matches("Resolved: changed").count() == 1, "{chat}");
    }
    assert_eq!(told(&webhook)["resolved"].as_array().unwrap().len(), 200);
}

#[test]
fn a_finding_is_held_back_while_it_settles_or_is_acknowledged() {
    let (scene, inbox) = (Scene::after(Estate::lose_link), Inbox::start());
    let config = inbox.table("all", "webhook");
    let changed_at = |time: String| {
        scene.edit(|estate| estate.cloud.body(&shop().link(1))["systemData"] = json!({"lastModifiedAt": time}));
    };
    changed_at(chrono::Utc::now().to_rfc3339());
    let finding = scan(&scene, SQLITE, &config).only("orphaned", &shop().link(1));
    assert_eq!(finding["settling"], true);

    let acknowledge = |flags: &[&str]| {
        scene.run(&[&["acknowledge", text(&finding["id"]), "--database", SQLITE], flags].concat()).exits(0);
    };
    acknowledge(&["--reason", "in review", "--for", "1d"]);
    changed_at("2020-01-01T00:00:00Z".into());
    assert_eq!(scan(&scene, SQLITE, &config).only("orphaned", &shop().link(1))["settling"], false);
    assert_eq!(inbox.titles(), [""; 0]);

    acknowledge(&["--undo"]);
    scan(&scene, SQLITE, &config);
    assert_eq!(inbox.titles(), ["1 opened"]);
}

#[test]
fn a_receiver_that_cannot_work_is_refused_before_the_scan() {
    let scene = Scene::healthy();
    let table = "[[notify]]\nname = 'team'\nkind = 'slack'\n";
    for (keys, words) in [
        (String::new(), "exactly one of"),
        ("url_env = 'HOOK'".into(), "set the variable HOOK"),
        ("url_file = 'absent'".into(), "cannot read its `url_file`"),
        (format!("url = 'hooks/{SECRET_MARK}'"), "whole address"),
        (format!("url_env = 'http://127.0.0.1/{SECRET_MARK}'"), "name of the variable"),
        (format!("url_env = 'A'\n{table}url_env = 'B'"), "give each its own"),
    ] {
        scan(&scene, SQLITE, &format!("{table}{keys}")).exits(1).says(words);
    }
    scene.write("notify.toml", format!("{table}url_env = 'HOOK'"));
    scene.scan(&["--config", "notify.toml"]).exits(1).says("needs a database");
    assert!(scene.world().requests.is_empty());
}

#[test]
fn the_daemon_tells_of_a_finding_and_of_its_end() {
    let (scene, inbox) = (Scene::after(Estate::lose_link), Inbox::start());
    scene.write("notify.toml", inbox.table("all", "webhook"));
    let daemon = Daemon::start(&scene, &["--config", "notify.toml"]);
    scene.edit(heal);
    daemon.scan();
    let mut messages = Vec::new();
    eventually("two messages", || {
        messages.extend(inbox.take());
        messages.len() >= 2
    });
    let counts = |message: &Value| ["opened", "resolved"].map(|part| message[part].as_array().unwrap().len());
    assert_eq!(messages.iter().map(counts).collect::<Vec<_>>(), [[1, 0], [0, 1]]);
}
