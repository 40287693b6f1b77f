//! One suite, run on SQLite and on a real Postgres.

use chrono::{DateTime, Utc};

use super::*;
use crate::model::record::{Doubt, Ledger};
use crate::model::report::{Change, Kind, ScanSummary, Severity, Status, sample_finding};
use crate::model::secrets::Secrets;
use crate::testing::Postgres;

macro_rules! on_both_databases {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            #[tokio::test]
            async fn sqlite() {
                let directory = tempfile::tempdir().unwrap();
                super::$case(&format!("sqlite://{}/my Drift#1.db", directory.path().display())).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$case(&super::Postgres::start().url()).await;
            }
        }
    )*};
}

mod acknowledgements;
mod outbox;
mod reading;
mod statements;

on_both_databases!(
    a_finding_opens_resolves_and_reopens,
    a_ledger_closes_rewrites_and_leaves_alone,
    what_no_report_has_is_kept_too,
    holdings_outlive_an_emptied_state,
    text_stays_text,
    a_failed_write_stores_nothing,
    concurrent_writers_take_turns,
    a_large_scan_is_stored_whole,
    a_newer_database_is_refused,
);

fn at(second: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(second, 123_456).unwrap()
}

fn scan(second: i64, resources: &[&str]) -> Report {
    let (id, now) = (format!("scan-{second}"), at(second));
    let scan = ScanSummary { id, estate: "prod".into(), started_at: now, finished_at: now, ..ScanSummary::default() };
    let findings = resources.iter().map(|id| Finding { first_seen: now, ..sample_finding(Kind::Missing, id) });
    Report { scan, findings: findings.collect(), ..Report::default() }
}

/// Stores the report's findings as the open ones, and resolves the others.
async fn record(store: &Store, report: &mut Report) {
    write(store, report, Vec::new()).await.unwrap().commit().await.unwrap();
}

async fn write(store: &Store, report: &mut Report, holdings: Vec<(String, Vec<String>)>) -> Result<Writer> {
    let mut writer = store.writer(&report.scan.estate).await?;
    let mut ended: BTreeMap<_, _> =
        writer.open().await?.into_iter().map(|it| (it.finding.id.clone(), it.finding)).collect();
    for finding in &mut report.findings {
        finding.first_seen = ended.remove(&finding.id).map_or(finding.first_seen, |old| old.first_seen);
    }
    let closed = ended.into_values().map(|finding| (Status::Resolved, finding)).collect();
    let open = report.findings.iter().cloned().map(Record::from).collect();
    writer.apply(&Ledger { closed, open, ..Ledger::default() }, report.scan.finished_at).await?;
    writer.add_scan(report, &Default::default()).await?;
    writer.keep_holdings(holdings).await?;
    Ok(writer)
}

async fn apply(store: &Store, second: i64, ledger: Ledger) {
    let mut writer = store.writer("prod").await.unwrap();
    writer.apply(&ledger, at(second)).await.unwrap();
    writer.commit().await.unwrap();
}

fn holding(state: &str, id: &str) -> (String, Vec<String>) {
    (state.to_owned(), vec![id.into()])
}

/// Each period as `first-last outcome`, in seconds.
async fn history(store: &Store, resource: &str) -> Vec<String> {
    let select = "SELECT first_seen, last_seen, coalesce(closed_as || ' at ' || (closed_at / 1000), 'open')
        FROM findings WHERE id = $1 ORDER BY period";
    let query = sqlx::query_as(select).bind(sample_finding(Kind::Missing, resource).id);
    let rows: Vec<(i64, i64, String)> = query.fetch_all(&store.pool).await.unwrap();
    rows.iter().map(|(first, last, outcome)| format!("{}-{} {outcome}", first / 1000, last / 1000)).collect()
}

async fn a_finding_opens_resolves_and_reopens(url: &str) {
    let store = Store::open(url).await.unwrap();
    assert_eq!(store.latest_report("prod").await.unwrap(), None);
    record(&store, &mut scan(1, &["/a", "/a", "/b"])).await;

    let mut second = scan(2, &["/b", "/a"]);
    second.findings[0].severity = Severity::Critical;
    record(&store, &mut second).await;
    assert_eq!(second.findings[0].first_seen, at(1));
    assert_eq!(store.open_findings("prod").await.unwrap(), second.findings);
    assert_eq!(store.latest_report("prod").await.unwrap(), Some(second));

    record(&store, &mut scan(3, &["/b"])).await;
    let mut fourth = scan(4, &["/a", "/b"]);
    let store = Store::open(url).await.unwrap();
    record(&store, &mut fourth).await;
    assert_eq!(fourth.findings[0].first_seen, at(4));

    let mut elsewhere = scan(5, &[]);
    elsewhere.scan.estate = "dev".into();
    record(&store, &mut elsewhere).await;
    assert_eq!(store.estates().await.unwrap(), ["dev", "prod"]);
    assert_eq!(store.latest_report("dev").await.unwrap(), Some(elsewhere));
    assert_eq!(history(&store, "/a").await, ["1-2 resolved at 3", "4-4 open"]);
    assert_eq!(history(&store, "/b").await, ["1-4 open"]);
}

async fn a_ledger_closes_rewrites_and_leaves_alone(url: &str) {
    let store = Store::open(url).await.unwrap();
    let mut first = scan(1, &["/unseen", "/hidden", "/absorbed", "/in-part"]);
    record(&store, &mut first).await;
    let [_, hidden, absorbed, in_part] = first.findings.try_into().unwrap();
    let reworded = Finding { summary: "Run a plan.".into(), ..absorbed };
    let closed = vec![(Status::Ignored, hidden), (Status::Absorbed, reworded), (Status::Absorbed, in_part.clone())];
    apply(&store, 2, Ledger { closed, open: vec![in_part.into()], ..Ledger::default() }).await;

    assert_eq!(history(&store, "/unseen").await, ["1-1 open"]);
    assert_eq!(history(&store, "/hidden").await, ["1-1 ignored at 2"]);
    assert_eq!(history(&store, "/absorbed").await, ["1-1 absorbed at 2"]);
    assert_eq!(history(&store, "/in-part").await, ["1-1 absorbed at 2", "1-2 open"]);
    let listed = store
        .all_findings("prod", &FindingFilter { status: Some(Status::Absorbed), ..Default::default() })
        .await
        .unwrap();
    assert_eq!(listed.iter().map(|it| it.summary.as_str()).collect::<Vec<_>>(), ["Run a plan.", "A missing finding."]);
}

async fn what_no_report_has_is_kept_too(url: &str) {
    let store = Store::open(url).await.unwrap();
    let finding = sample_finding(Kind::Changed, "/a");
    let declared = Change::new("azurerm_container_registry_token.ci", "(declared)", "(declared)");
    let changes = vec![Change::new("tags.db", "a", "Password=b").concealed(&Secrets::default()), declared];
    assert!(changes[0].seal.is_some());
    let doubt = Doubt { is_under_apply: true, growing_since: Some(at(1)), gained: changes.clone() };
    let finding = Finding { changes, ..finding };
    let record = Record { finding: finding.clone(), planned: Some(finding.into()), doubt };
    apply(&store, 1, Ledger { open: vec![record.clone()], ..Ledger::default() }).await;
    assert_eq!(store.open_records("prod").await.unwrap(), [record]);

    let memory = Memory {
        plans: [("hub".into(), at(1))].into(),
        stale_copies: [("/b".into(), Some(7))].into(),
        ..Memory::default()
    };
    let mut writer = store.writer("prod").await.unwrap();
    writer.remember(&memory).await.unwrap();
    writer.commit().await.unwrap();
    assert_eq!((store.memory("prod").await.unwrap(), store.memory("dev").await.unwrap()), (memory, Memory::default()));
}

async fn holdings_outlive_an_emptied_state(url: &str) {
    let store = Store::open(url).await.unwrap();
    let record = async |holdings| write(&store, &mut scan(1, &[]), holdings).await.unwrap().commit().await.unwrap();
    record(vec![holding("hub", "/old"), holding("spoke", "/s"), holding("same", "/x")]).await;
    // A rewrite of the unchanged row would undo this.
    sqlx::query("UPDATE holdings SET resources = '[]' WHERE state = 'same'").execute(&store.pool).await.unwrap();
    record(vec![holding("hub", "/new"), ("spoke".into(), Vec::new()), holding("same", "/x")]).await;

    let states = ["hub", "spoke", "same", "unknown"].map(String::from);
    let expected = BTreeMap::from([holding("hub", "/new"), holding("spoke", "/s"), ("same".into(), Vec::new())]);
    assert_eq!(store.remembered("prod", &states).await.unwrap(), expected);
    assert_eq!(store.remembered("prod", &states[..1]).await.unwrap().len(), 1);
    assert!(store.remembered("dev", &states).await.unwrap().is_empty());
}

async fn text_stays_text(url: &str) {
    const TEXT: &str = "a\0b'); DROP TABLE findings; -- $1 {rows} \\u0000 \" é 🦀";
    let store = Store::open(url).await.unwrap();
    let mut report = Report { notes: vec![TEXT.into()], ..scan(1, &[TEXT]) };
    report.scan.estate = TEXT.into();
    report.findings[0].state = Some(TEXT.into());
    report.findings[0].terraform_type = Some(TEXT.into());
    write(&store, &mut report, vec![holding(TEXT, TEXT)]).await.unwrap().commit().await.unwrap();
    assert_eq!(store.latest_report(TEXT).await.unwrap(), Some(report));
    assert_eq!(store.remembered(TEXT, &[TEXT.into()]).await.unwrap(), BTreeMap::from([holding(TEXT, TEXT)]));
}

async fn a_failed_write_stores_nothing(url: &str) {
    let store = Store::open(url).await.unwrap();
    let mut first = scan(1, &["/a"]);
    record(&store, &mut first).await;
    // Holdings are written last.
    sqlx::query("DROP TABLE holdings").execute(&store.pool).await.unwrap();
    assert!(write(&store, &mut scan(2, &["/b"]), Vec::new()).await.is_err());
    assert_eq!(store.latest_report("prod").await.unwrap(), Some(first));
}

async fn concurrent_writers_take_turns(url: &str) {
    let writers = (1..=6).map(|second| {
        let url = url.to_owned();
        tokio::spawn(async move {
            let mut report = scan(second, &["/shared", &format!("/own-{second}")]);
            record(&Store::open(&url).await.unwrap(), &mut report).await;
            report.findings[0].first_seen
        })
    });
    let first_seen = futures::future::try_join_all(writers).await.unwrap();
    assert!(first_seen.iter().all(|time| *time == first_seen[0]), "{first_seen:?}");
    // Each writer resolved what the one before it had opened.
    assert_eq!(Store::open(url).await.unwrap().open_findings("prod").await.unwrap().len(), 2);
}

async fn a_large_scan_is_stored_whole(url: &str) {
    let store = Store::open(url).await.unwrap();
    let ids: Vec<_> = (0..10_000).map(|number| format!("/subnets/{number}")).collect();
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    record(&store, &mut scan(1, &ids)).await;
    record(&store, &mut scan(2, &ids[..4_000])).await;
    assert_eq!(store.open_findings("prod").await.unwrap().len(), 4_000);
    assert_eq!(history(&store, ids[9_999]).await, ["1-1 resolved at 2"]);
}

async fn a_newer_database_is_refused(url: &str) {
    let store = Store::open(url).await.unwrap();
    sqlx::query("UPDATE _sqlx_migrations SET version = version + 1000").execute(&store.pool).await.unwrap();
    assert!(refusal(url).await.contains("written by a newer azdrift"));
}

async fn refusal(url: &str) -> String {
    let message = format!("{:#}", Store::open(url).await.err().expect("the database opened"));
    assert!(message.contains("database") && !message.contains("hunter"), "{message}");
    message
}

#[tokio::test]
async fn a_silent_or_stopped_server_is_named_without_the_password() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let url = format!("postgres://drift:hunter2@{address}/drift");
    assert!(refusal(&url).await.contains("no answer within"));
    drop(listener);
    assert!(refusal(&url).await.contains(&format!("{address}/drift (check that the server is up")));
}

#[test]
fn a_malformed_url_is_not_repeated() {
    let urls = [
        "mysql://drift:hunter2@db/drift",
        "host=db password=hunter2",
        "postgres://drift:hunter/2@db/drift",
        "postgres://drift:12/hunter@db/drift",
        "postgres://drift:12?hunter@db/drift",
        "postgres://drift:12#hunter@db/drift",
        "postgres://db/drift?sslmode=hunter2",
        "sqlite://",
        "sqlite::memory:",
    ];
    for url in urls {
        let message = format!("{:#}", Location::parse(url).err().expect(url));
        assert!(message.contains("database URL") && !message.contains("hunter"), "{message}");
    }
}

#[tokio::test]
async fn a_sqlite_file_is_created_in_wal_mode_and_a_wrong_one_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let url = |name: &str| format!("sqlite://{}", directory.path().join(name).display());
    let store = Store::open(&url("My Drift.db")).await.unwrap();
    assert!(directory.path().join("My Drift.db").exists());
    let mode: String = sqlx::query_scalar("PRAGMA journal_mode").fetch_one(&store.pool).await.unwrap();
    assert_eq!(mode, "wal");

    std::fs::write(directory.path().join("notes.txt"), "not SQLite at all ".repeat(100)).unwrap();
    assert!(refusal(&url("notes.txt")).await.contains("notes.txt"));
    assert!(refusal(&url("absent/drift.db")).await.contains("directory exists"));
}
