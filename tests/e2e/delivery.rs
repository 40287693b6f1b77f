//! Delivery loses nothing, whatever a receiver on loopback answers.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::backend_tools::serve;
use crate::daemon::{Daemon, eventually};
use crate::harness::*;
use crate::simulator::Estate;
use crate::simulator::entra::SECRET_MARK;
use crate::simulator::estate::parts;
use crate::testing::Postgres;

const SQLITE: &str = "sqlite://delivery.db";

type Rule = Box<dyn FnMut(&str) -> u16 + Send>;

/// A receiver that answers each body as its rule says, and keeps what it accepts.
struct Hook {
    url: String,
    shared: Arc<Mutex<Shared>>,
    _runtime: Runtime,
}

struct Shared {
    rule: Rule,
    retry_after: Option<&'static str>,
    requests: usize,
    accepted: Vec<Value>,
}

impl Hook {
    fn start(rule: impl FnMut(&str) -> u16 + Send + 'static) -> Self {
        let shared = Shared { rule: Box::new(rule), retry_after: None, requests: 0, accepted: Vec::new() };
        let shared = Arc::new(Mutex::new(shared));
        let own = shared.clone();
        let router = Router::new().fallback(async move |body: String| {
            let mut own = own.lock().unwrap();
            let status = StatusCode::from_u16((own.rule)(&body)).unwrap();
            own.requests += 1;
            own.accepted.extend(status.is_success().then(|| serde_json::from_str::<Value>(&body).unwrap()));
            let header = own.retry_after.map(|value| ("retry-after".parse().unwrap(), value.parse().unwrap()));
            (status, HeaderMap::from_iter(header), SECRET_MARK)
        });
        let (runtime, address) = serve(router.layer(DefaultBodyLimit::disable()));
        Self { url: format!("{address}/{SECRET_MARK}"), shared, _runtime: runtime }
    }

    fn refusing(words: &'static str, status: u16) -> Self {
        Self::start(move |body| if body.contains(words) { status } else { 200 })
    }

    fn mend(&self) {
        self.shared.lock().unwrap().rule = Box::new(|_| 200);
    }

    fn requests(&self) -> usize {
        self.shared.lock().unwrap().requests
    }

    fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.shared.lock().unwrap().accepted)
    }

    fn table(&self, name: &str, kind: &str) -> String {
        format!("[[notify]]\nname = '{name}'\nkind = '{kind}'\nurl = '{}'\n", self.url)
    }
}

/// The last segment of each resource ID in that list of a webhook's messages.
fn told(messages: &[Value], list: &str) -> Vec<String> {
    let entries = messages.iter().flat_map(|message| message[list].as_array().unwrap());
    entries.map(|entry| text(&entry["resource_id"]).rsplit('/').next().unwrap().to_owned()).collect()
}

fn names(numbers: impl Iterator<Item = usize>) -> Vec<String> {
    numbers.map(|number| format!("lost{number:04}")).collect()
}

fn subnet(name: &str) -> String {
    format!("{}/subnets/{name}", shop().network())
}

/// Orphans, since a thousand missing ones would wait for a GET each.
fn lost_subnets(count: usize) -> Scene {
    Scene::after(|estate| {
        for name in names(0..count) {
            let address = format!("azurerm_subnet.{name}");
            estate.apply(SPOKE, &address, parts::subnet(&subnet(&name), "10.0.2.128/25"));
            estate.forget(SPOKE, &address);
        }
    })
}

fn flags(database: &str) -> [&str; 4] {
    ["--config", "notify.toml", "--database", database]
}

fn scan(scene: &Scene, config: &str) -> Run {
    scene.write("notify.toml", config);
    scene.scan(&flags(SQLITE))
}

fn notifications(scene: &Scene, database: &str, more: &[&str]) -> Run {
    scene.run(&[&["notifications", "--database", database], more].concat())
}

#[test]
fn one_scan_gets_a_thousand_findings_out_once_and_in_order_whatever_size_a_webhook_takes() {
    let scene = lost_subnets(1_000);
    let limited = |bytes: usize| Hook::start(move |body| if body.len() > bytes { 413 } else { 200 });
    let (large, small) = (limited(1_000_000), limited(20_000));
    scan(&scene, &(large.table("large", "webhook") + &small.table("small", "webhook"))).exits(2);
    for hook in [large, small] {
        let messages = hook.take();
        assert_eq!(told(&messages, "opened"), names(0..1_000));
        assert!(hook.requests() - messages.len() < 10, "the size that it takes was not remembered");
        for message in messages {
            assert_eq!(message["left_out"], json!({"opened": 0, "resolved": 0, "absorbed": 0}));
            assert_eq!([&message["resolved"], &message["absorbed"]], [&json!([]); 2]);
        }
    }
}

#[test]
fn chats_hear_of_every_finding_through_their_rate_limit() {
    let scene = lost_subnets(80);
    let hooks = ["slack", "teams"].map(|kind| {
        let mut statuses = [200, 429].into_iter().cycle();
        let hook = Hook::start(move |_| statuses.next().unwrap());
        hook.shared.lock().unwrap().retry_after = Some("1");
        (hook.table(kind, kind), hook)
    });
    scan(&scene, &format!("{}{}", hooks[0].0, hooks[1].0)).exits(2);
    for (_, hook) in hooks {
        let messages: Vec<_> = hook.take().iter().map(Value::to_string).collect();
        let holder = |name: &String| messages.iter().position(|message| message.contains(name)).expect(name);
        let holders: Vec<_> = names(0..80).iter().map(holder).collect();
        assert!(holders.is_sorted() && holders[79] > 0, "{holders:?}");
    }
}

#[test]
fn a_cause_reaches_a_chat_that_takes_only_its_short_form_or_refuses_one_of_its_findings() {
    let table = |name: &str| parts::network_id(&shop().group(), "routeTables", name);
    let scene = Scene::after(|estate| {
        for name in names(0..4) {
            estate.apply(
                SPOKE,
                &format!("azurerm_route_table.{name}"),
                parts::route_table(&table(&name)).tagged(json!({})),
            );
            estate.cloud.body(&table(&name))["tags"] = json!({"cost": "retail"});
        }
    });
    let (small, picky) = (Hook::refusing("retail", 413), Hook::refusing("lost0003", 400));
    scan(&scene, &(small.table("small", "slack") + &picky.table("picky", "slack"))).says("\"picky\" refused 1 finding");
    let [short] = &small.take()[..] else { panic!("not one message") };
    assert!(short.to_string().contains("4 with one cause, such as"), "{short}");
    let others = json!(picky.take()).to_string();
    assert!(names(0..3).iter().all(|name| others.contains(name)), "{others}");
}

#[test]
fn a_chat_that_asks_for_a_long_wait_is_left_alone_by_the_next_scan() {
    let (scene, hook) = (lost_subnets(1), Hook::start(|_| 429));
    hook.shared.lock().unwrap().retry_after = Some("Fri, 01 Jan 2100 00:00:00 GMT");
    scan(&scene, &hook.table("team", "slack")).says("it answered 429");
    scene.scan(&flags(SQLITE));
    assert_eq!(hook.requests(), 1);
}

#[test]
fn an_outage_between_parts_loses_and_repeats_nothing() {
    let mut parts = 0;
    let hook = Hook::start(move |body| {
        parts += usize::from(body.len() <= 10_000);
        if body.len() > 10_000 { 413 } else { [200, 503][usize::from(parts == 3)] }
    });
    let scene = lost_subnets(60);
    scan(&scene, &hook.table("team", "webhook")).says("it answered 503");
    let mut messages = hook.take();
    assert_eq!(messages.len(), 2);
    scene.scan(&flags(SQLITE));
    messages.extend(hook.take());
    assert_eq!(told(&messages, "opened"), names(0..60));
}

#[test]
fn a_finding_that_is_too_large_alone_arrives_shortened() {
    let tags: Value = (0..50).map(|number| (format!("note{number:02}"), "a long remark ".repeat(15))).collect();
    let scene = Scene::after(|estate| estate.cloud.body(&shop().network())["tags"] = tags);
    let hook = Hook::start(|body| if body.len() > 5_000 { 413 } else { 200 });
    let finding = scan(&scene, &hook.table("team", "webhook")).findings().remove(0);
    let [message] = &hook.take()[..] else { panic!("not one message") };
    let entry = &message["opened"][0];
    assert_eq!((&entry["id"], &entry["shortened"]), (&finding["id"], &json!(true)));
    assert_eq!(changed_attributes(entry), changed_attributes(&finding)[..10]);
}

fn a_refused_finding_is_set_aside_alone_and_can_be_sent_again(database: &str, status: u16) {
    let (scene, hook) = (lost_subnets(40), Hook::refusing("lost0017", status));
    scene.write("notify.toml", hook.table("team", "webhook"));
    scene.scan(&flags(database)).exits(2).says("\"team\" refused 1 finding, now set aside");
    let messages = hook.take();
    assert_eq!(told(&messages, "opened"), names((0..40).filter(|number| *number != 17)));
    assert_eq!(messages.iter().map(|message| message["left_out"]["opened"].as_u64().unwrap()).sum::<u64>(), 1);

    let requests = hook.requests();
    scene.scan(&flags(database));
    scene.on_states("doctor", &flags(database)).exits(1).says("team: 0 messages queued, 1 finding set aside");
    assert_eq!(hook.requests(), requests);
    notifications(&scene, database, &[]).exits(0).says(&subnet("lost0017")).says(&format!("it answered {status}"));
    let daemon = Daemon::start(&scene, &["--database", database, "--schedule", "off"]);
    let metrics = || daemon.call("GET", "/metrics", "").2;
    assert!(metrics().contains("azdrift_notifications_set_aside{estate=\"default\",receiver=\"team\"} 1\n"));

    hook.mend();
    notifications(&scene, database, &["--resend"]).exits(0).says("team: 1 finding queued again");
    assert!(metrics().contains("azdrift_notifications_queued{estate=\"default\",receiver=\"team\"} 1\n"));
    scene.scan(&flags(database));
    assert_eq!(told(&hook.take(), "opened"), ["lost0017"]);
    assert!(metrics().contains("azdrift_notifications_set_aside{estate=\"default\",receiver=\"\"} 0\n"));
    scene.on_states("doctor", &flags(database)).exits(0).says("receiver team: its URL is well formed");
}

#[test]
fn a_400_on_sqlite() {
    a_refused_finding_is_set_aside_alone_and_can_be_sent_again(SQLITE, 400);
}

#[test]
fn a_firewalls_403_for_one_body_on_postgres() {
    a_refused_finding_is_set_aside_alone_and_can_be_sent_again(&Postgres::start().url(), 403);
}

#[test]
fn a_wrong_url_keeps_its_queue_until_it_is_mended() {
    let scene = lost_subnets(3);
    let statuses = [301, 401, 403, 404, 410];
    let hooks = statuses.map(|status| Hook::start(move |_| status));
    let tables = hooks.iter().zip(statuses).map(|(hook, status)| hook.table(&format!("r{status}"), "webhook"));
    scan(&scene, &tables.collect::<String>()).says("\"r404\" was not notified: it answered 404");
    scene.on_states("doctor", &flags(SQLITE)).exits(1).says("1 message queued (it answered 410 Gone), 0 findings");

    notifications(&scene, SQLITE, &["--drop-queue"]).exits(1).says("--receiver");
    notifications(&scene, SQLITE, &["--receiver", "r410", "--drop-queue"]).exits(0).says("1 queued message dropped");
    hooks.iter().for_each(Hook::mend);
    scene.scan(&flags(SQLITE));
    assert_eq!(hooks.map(|hook| told(&hook.take(), "opened").len()), [3, 3, 3, 3, 0]);
}

#[test]
fn a_receiver_that_refuses_everything_is_not_asked_for_each_finding() {
    let (scene, hook) = (lost_subnets(200), Hook::start(|_| 400));
    scan(&scene, &hook.table("team", "slack")).says("refused 200 findings");
    assert!(hook.requests() < 40, "{}", hook.requests());
    notifications(&scene, SQLITE, &["--drop"]).exits(0).says("200 set-aside findings dropped");
    notifications(&scene, SQLITE, &[]).exits(0).says("Nothing is queued or set aside");
}

#[test]
fn an_opening_that_was_set_aside_does_not_follow_its_resolution() {
    let (scene, hook) = (Scene::after(Estate::lose_link), Hook::refusing("virtualNetworkLinks", 422));
    scan(&scene, &hook.table("team", "webhook")).says("set aside");
    hook.mend();
    scene.edit(|estate| *estate = Estate::healthy());
    scene.scan(&flags(SQLITE));
    notifications(&scene, SQLITE, &["--resend"]).exits(0).says("Nothing is queued or set aside");
    scene.scan(&flags(SQLITE));
    let messages = hook.take();
    assert_eq!(["opened", "resolved"].map(|list| told(&messages, list).len()), [0, 1]);
}

#[test]
fn doctor_names_a_receiver_without_a_url() {
    let scene = Scene::healthy();
    scene.write("notify.toml", "[[notify]]\nname = 'team'\nkind = 'slack'\nurl_env = 'HOOK'");
    scene.on_states("doctor", &["--config", "notify.toml"]).exits(1).says("receiver team: set the variable HOOK");
}

#[test]
fn in_the_daemon_a_receiver_hears_of_later_scans_while_another_is_still_busy() {
    let (scene, quick) = (Scene::after(Estate::lose_link), Hook::start(|_| 200));
    let busy = Hook::start(|_| 429);
    busy.shared.lock().unwrap().retry_after = Some("30");
    scene.write("notify.toml", busy.table("busy", "webhook") + &quick.table("quick", "webhook"));
    let daemon = Daemon::start(&scene, &["--config", "notify.toml"]);
    eventually("the first messages", || busy.requests() > 0 && quick.requests() == 1);
    scene.edit(|estate| *estate = Estate::healthy());
    daemon.scan();
    eventually("the second message", || quick.requests() == 2);
    assert!(!daemon.log().contains("\"busy\" was not notified"), "it waited for the other's round to end");
    assert_eq!(daemon.call("GET", "/healthz", "").0, 200);
}

#[test]
fn slacks_refusal_in_a_200_is_no_delivery() {
    let scene = lost_subnets(1);
    let refusal = r#"{"ok": false, "error": "invalid_blocks"}"#;
    let (_runtime, url) = crate::backend_tools::serve(axum::Router::new().fallback(refusal));
    scan(&scene, &format!("[[notify]]\nname = 'team'\nkind = 'slack'\nurl = '{url}'")).says("refused 1 finding");
}
