//! The queue of messages, and what is set aside from it.

use futures::future::join_all;

use super::*;
use crate::model::message::{Entry, Message};

on_both_databases!(
    one_sender_holds_a_message_until_its_lease_ends,
    a_sender_that_dies_is_followed_from_its_last_part,
    a_scan_ends_a_wait_but_not_a_hold,
    refused_entries_are_kept_until_queued_again_or_dropped,
    an_older_word_never_follows_a_newer_one,
);

async fn queue(store: &Store, receiver: &str, opened: &[&str], resolved: &[&str]) {
    let entries = |ids: &[&str]| {
        ids.iter()
            .map(|id| Entry {
                still_open: false,
                cause: None,
                finding: sample_finding(Kind::Missing, id),
                labels: BTreeMap::new(),
            })
            .collect()
    };
    let (opened, resolved) = (entries(opened), entries(resolved));
    let message =
        Message { estate: "prod".into(), scan_id: "scan".into(), time: at(0), opened, resolved, absorbed: Vec::new() };
    let mut transaction = store.begin_writing("prod").await.unwrap();
    let insert = sqlx::query("INSERT INTO outbox (estate, receiver, message) VALUES ('prod', $1, $2)");
    insert.bind(receiver).bind(serde_json::to_string(&message).unwrap()).execute(&mut *transaction).await.unwrap();
    transaction.commit().await.unwrap();
}

/// For a minute.
async fn claim(store: &Store, second: i64) -> Option<Claim> {
    store.claim_message("prod", "team", at(second), at(second + 60)).await.unwrap()
}

fn unsent(claim: &Claim) -> String {
    let entries = claim.next(usize::MAX).entries();
    let words = entries.map(|(event, entry)| format!("{event} {}", entry.finding.resource_id.as_ref().unwrap()));
    words.collect::<Vec<_>>().join(", ")
}

async fn deliver_all(store: &Store) -> Vec<String> {
    let mut messages = Vec::new();
    while let Some(mut claim) = claim(store, 1_000).await {
        messages.push(unsent(&claim));
        store.mark_delivered(&mut claim, usize::MAX).await.unwrap();
    }
    messages
}

async fn refuse_next_message(store: &Store) {
    store.set_aside(&mut claim(store, 1).await.unwrap(), usize::MAX, "400").await.unwrap();
}

/// Each as `receiver queued set-aside failure`.
async fn backlogs(store: &Store) -> Vec<String> {
    let word = |it: Backlog| format!("{} {} {} {:?}", it.receiver, it.queued, it.set_aside, it.failure);
    store.backlogs("prod").await.unwrap().into_iter().map(word).collect()
}

async fn one_sender_holds_a_message_until_its_lease_ends(url: &str) {
    let store = &Store::open(url).await.unwrap();
    queue(store, "team", &["first"], &[]).await;
    queue(store, "team", &["second"], &[]).await;

    let mut winners: Vec<_> = join_all([1; 4].map(|second| claim(store, second))).await.into_iter().flatten().collect();
    assert_eq!(winners.len(), 1);
    assert!(store.renew_claim(&winners[0], at(90)).await.unwrap());
    assert!(claim(store, 89).await.is_none());
    let heir = claim(store, 90).await.unwrap();
    assert_eq!((unsent(&heir).as_str(), heir.attempts), ("opened first", 2));

    let late = &mut winners[0];
    assert!(!store.renew_claim(late, at(0)).await.unwrap());
    store.postpone(late, at(0), at(0), "503").await.unwrap();
    store.set_aside(late, 1, "400").await.unwrap();
    assert!(claim(store, 91).await.is_none(), "a sender that lost its lease freed the message");
    assert_eq!(backlogs(store).await, ["team 2 0 None"]);
    assert_eq!(deliver_all(store).await, ["opened first", "opened second"]);
}

async fn a_sender_that_dies_is_followed_from_its_last_part(url: &str) {
    let store = &Store::open(url).await.unwrap();
    queue(store, "team", &["a", "b", "c"], &["d"]).await;
    queue(store, "team", &[], &["a"]).await;
    store.mark_delivered(&mut claim(store, 1).await.unwrap(), 2).await.unwrap();
    assert!(claim(store, 2).await.is_none());
    assert_eq!(deliver_all(store).await, ["opened c, resolved d", "resolved a"]);
    assert_eq!(backlogs(store).await, [""; 0]);
}

async fn a_scan_ends_a_wait_but_not_a_hold(url: &str) {
    let store = &Store::open(url).await.unwrap();
    queue(store, "team", &["a", "b"], &[]).await;
    store.postpone(&claim(store, 1).await.unwrap(), at(30), at(20), "429").await.unwrap();
    assert_eq!(backlogs(store).await, [r#"team 1 0 Some("429")"#]);
    assert!(claim(store, 29).await.is_none());
    sqlx::query("UPDATE outbox SET due_at = 0").execute(&store.pool).await.unwrap();
    assert!(claim(store, 19).await.is_none());
    store.mark_delivered(&mut claim(store, 20).await.unwrap(), 1).await.unwrap();
    assert_eq!(backlogs(store).await, ["team 1 0 None"]);
}

async fn refused_entries_are_kept_until_queued_again_or_dropped(url: &str) {
    let store = &Store::open(url).await.unwrap();
    queue(store, "team", &["a", "b", "nul\0"], &["d"]).await;
    queue(store, "other", &["a"], &[]).await;
    let mut first = claim(store, 1).await.unwrap();
    store.set_aside(&mut first, 1, "400").await.unwrap();
    store.mark_delivered(&mut first, 1).await.unwrap();
    store.set_aside(&mut first, 2, "422").await.unwrap();
    assert_eq!(backlogs(store).await, ["other 1 0 None", "team 0 3 None"]);
    let aside = store.set_aside_for("prod", "team").await.unwrap();
    assert_eq!(aside.iter().map(|entry| &entry.failure).collect::<Vec<_>>(), ["400", "422", "422"]);

    assert_eq!(store.queue_again("prod", "team").await.unwrap(), 3);
    assert_eq!(deliver_all(store).await, ["opened a, opened nul\0, resolved d"]);

    queue(store, "team", &["e"], &[]).await;
    refuse_next_message(store).await;
    assert_eq!(store.drop_set_aside("prod", "other").await.unwrap(), 0);
    assert_eq!(store.drop_queue("prod", "other").await.unwrap(), 1);
    assert_eq!(store.drop_set_aside("prod", "team").await.unwrap(), 1);
    assert_eq!(backlogs(store).await, [""; 0]);

    queue(store, "team", &["f"], &[]).await;
    refuse_next_message(store).await;
    store.forget("prod").await.unwrap();
    assert_eq!(backlogs(store).await, [""; 0]);
}

async fn an_older_word_never_follows_a_newer_one(url: &str) {
    let store = &Store::open(url).await.unwrap();
    queue(store, "team", &["delivered", "refused", "queued", "open"], &[]).await;
    refuse_next_message(store).await;
    queue(store, "team", &[], &["delivered"]).await;
    assert_eq!(deliver_all(store).await, ["resolved delivered"]);
    queue(store, "team", &[], &["refused"]).await;
    refuse_next_message(store).await;
    queue(store, "team", &[], &["queued"]).await;

    assert_eq!(store.queue_again("prod", "team").await.unwrap(), 3);
    assert_eq!(deliver_all(store).await, ["resolved queued", "opened refused, opened open", "resolved refused"]);
    assert_eq!(backlogs(store).await, [""; 0]);
}
