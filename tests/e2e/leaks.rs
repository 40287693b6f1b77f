//! Secrets in states and in Azure's tags reach no output of a daemon.

use serde_json::json;

use crate::daemon::{Daemon, eventually};
use crate::harness::*;
use crate::journal::sqlite_text;
use crate::notifications::Inbox;
use crate::simulator::Estate;
use crate::simulator::entra::SECRET_MARK;

/// Each output names these, which shows that it is one in which the values could have stood.
const TAGS: [&str; 4] = ["added", "api_token", "removed", "rotated"];

fn plant(estate: &mut Estate) {
    let secret = |server: &str| format!("Server={server};Password={SECRET_MARK}");
    estate.attributes(SPOKE, ACCOUNT)["tags"] = json!({"removed": secret("a"), "rotated": secret("b")});
    let tags = json!({"added": secret("c"), "rotated": secret("d"), "api_token": SECRET_MARK});
    estate.cloud.body(&shop().storage_account())["tags"] = tags;
    estate.lose_link();
    estate.cloud.body(&shop().link(1))["tags"] = json!({"added": secret("e")});
}

#[track_caller]
fn assert_names_the_tags_alone(output: &str) {
    assert!(!output.contains(SECRET_MARK) && TAGS.iter().all(|tag| output.contains(tag)), "{output}");
}

/// `Daemon` itself searches every answer and the log for the mark.
#[test]
fn the_api_the_page_the_receivers_and_the_database_get_no_secret() {
    let scene = Scene::after(plant);
    let inboxes = ["webhook", "slack", "teams"].map(|kind| (kind, Inbox::start()));
    let table = |(kind, inbox): &(&str, Inbox)| {
        format!("[[notify]]\nname = '{kind}'\nkind = '{kind}'\nurl = '{}'\n", inbox.url)
    };
    scene.write("notify.toml", inboxes.iter().map(table).collect::<String>());
    let daemon = Daemon::start(&scene, &["--config", "notify.toml", "--database", "sqlite://drift.db"]);
    let get = |path: &str| {
        let (status, _, body) = daemon.call("GET", path, "");
        assert_eq!(status, 200, "{path}: {body}");
        body
    };
    let delivered = || {
        for (kind, inbox) in &inboxes {
            let mut messages = Vec::new();
            eventually(kind, || {
                messages.extend(inbox.take());
                !messages.is_empty()
            });
            let body = json!(messages).to_string();
            assert!(!body.contains(SECRET_MARK) && body.contains("stshop"), "{kind}: {body}");
        }
    };

    let changed = daemon.json("GET", "/api/v1/findings?kind=changed");
    let finding = format!("/api/v1/findings/{}", text(&changed["findings"][0]["id"]));
    for path in ["/api/v1/report", "/api/v1/findings", &finding, "/"] {
        assert_names_the_tags_alone(&get(path));
    }
    for path in ["/api/v1/imports", "/api/v1/scans", "/metrics"] {
        get(path);
    }
    delivered();

    // A refresh copies the secrets into the state, and the closed finding is told and kept.
    scene.edit(|estate| {
        let tags = estate.cloud.body(&shop().storage_account())["tags"].clone();
        estate.attributes(SPOKE, ACCOUNT)["tags"] = tags;
    });
    assert_eq!(kinds(&daemon.scan()), ["orphaned"]);
    assert_names_the_tags_alone(&get("/api/v1/findings?status=all"));
    delivered();
    daemon.log();

    let stored = sqlite_text(&scene, "drift.db");
    assert!(stored.contains("rotated") && !stored.contains(SECRET_MARK), "the database's files hold a secret");
}
