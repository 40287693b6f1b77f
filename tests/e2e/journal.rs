//! A scene with a database and a webhook, for stories that take several scans.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::harness::*;
use crate::notifications::Inbox;
use crate::simulator::Estate;
use crate::simulator::server::{Reply, Request};

/// No word in this canary gives it away.
pub const KEY: &str = "q7Zk3vN8xW1r";

pub struct Journal {
    pub scene: Scene,
    pub inbox: Inbox,
    pub database: String,
}

pub fn lower_tls(estate: &mut Estate) {
    estate.set(&shop().storage_account(), "minimumTlsVersion", "TLS1_0");
}

/// An edit that exposes nothing.
pub fn cool(estate: &mut Estate) {
    estate.set(&shop().storage_account(), "accessTier", "Cool");
}

pub fn refresh_tier(estate: &mut Estate) {
    estate.attributes(SPOKE, ACCOUNT)["access_tier"] = json!("Cool");
}

pub fn tag(estate: &mut Estate, key: &str, value: &str) {
    estate.cloud.body(&shop().storage_account())["tags"][key] = json!(value);
}

/// Returns all that a SQLite database's files hold, their free pages included.
pub fn sqlite_text(scene: &Scene, name: &str) -> String {
    let files = ["", "-wal"].map(|end| std::fs::read(scene.folder.join(format!("{name}{end}"))).unwrap_or_default());
    String::from_utf8_lossy(&files.concat()).into_owned()
}

/// Runs one statement on a database that the binary uses.
pub fn execute(database: &str, statement: &str) {
    sqlx::any::install_default_drivers();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut connection = AnyConnection::connect(database).await.unwrap();
        sqlx::query(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    });
}

impl Journal {
    pub fn after(damage: impl FnOnce(&mut Estate)) -> Self {
        let (scene, inbox) = (Scene::after(damage), Inbox::start());
        let receiver = format!("name = 'ops'\nkind = 'webhook'\nurl = '{}'\nmin_severity = 'info'", inbox.url);
        scene.write("journal.toml", format!("retention = '100y'\n[[notify]]\n{receiver}\n"));
        let database = format!("sqlite://{}", scene.folder.join("journal.db").display());
        Self { scene, inbox, database }
    }

    pub fn scan(&self) -> Run {
        self.scan_with(&[])
    }

    pub fn scan_with(&self, flags: &[&str]) -> Run {
        self.scene.scan(&[&["--config", "journal.toml", "--database", &self.database], flags].concat())
    }

    pub fn edit(&self, change: impl FnOnce(&mut Estate)) -> &Self {
        self.scene.edit(change);
        self
    }

    pub fn findings(&self, status: &str) -> Vec<Value> {
        self.scene.run(&["findings", "--database", &self.database, "--status", status, "--format", "json"]).findings()
    }

    /// Every period, as in `changed open`.
    pub fn stored(&self) -> Vec<String> {
        let mut all: Vec<_> =
            self.findings("all").iter().map(|it| format!("{} {}", text(&it["kind"]), text(&it["status"]))).collect();
        all.sort();
        all
    }

    /// What the webhook got since the last call, as in `opened changed`.
    pub fn heard(&self) -> Vec<String> {
        let mut heard = Vec::new();
        for (message, list) in
            self.inbox.take().iter().flat_map(|it| ["opened", "resolved", "absorbed"].map(|list| (it, list)))
        {
            heard.extend(
                message[list].as_array().unwrap().iter().map(|entry| format!("{list} {}", text(&entry["kind"]))),
            );
        }
        heard
    }

    pub fn acknowledge(&self, finding: &Value) {
        let flags = ["--reason", "Known", "--for", "30d", "--database", &self.database];
        self.scene.run(&[&["acknowledge", text(&finding["id"])], &flags[..]].concat()).exits(0);
    }

    /// As if the open findings had first been seen so long ago.
    pub fn age(&self, span: TimeDelta) {
        let time = json!(Utc::now() - span);
        execute(&self.database, &format!("UPDATE findings SET body = json_set(body, '$.first_seen', json('{time}'))"));
    }

    /// From now on, lists give the rows that they have now, and only a GET tells the truth.
    pub fn freeze_lists(&self) {
        self.scene.world().requests.clear();
        self.scene.scan(&[]);
        let mut world = self.scene.world();
        let paths: Vec<String> = world.requests.iter().map(|request| request.path.clone()).collect();
        for path in
            paths.into_iter().filter(|path| path.split('/').count() % 2 == 0 && !path.contains("microsoft.insights"))
        {
            let reply =
                world.read("localhost", &Request::new(http::Method::GET, &path, Some("api-version=2024-01-01")));
            let body: Value = serde_json::from_slice(reply.body.as_ref()).unwrap();
            assert!(body["value"].is_array(), "{path}: {body}");
            world.faults.push(Box::new(move |request, _| (request.path == path).then(|| Reply::ok(body.clone()))));
        }
    }
}
