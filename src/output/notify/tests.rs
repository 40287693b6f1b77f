use std::time::Duration;

use chrono::Utc;
use serde_json::{Value, json};

use super::delivery::wait;
use super::format::Format;
use super::spec::ReceiverKind;
use super::*;
use crate::model::message::{Entry, Message};
use crate::model::report::{Finding, Kind, Source, sample_finding};

const CHATS: [ReceiverKind; 2] = [ReceiverKind::Slack, ReceiverKind::Teams];

fn message(count: usize, text: &str) -> Message {
    let entry = |number| {
        let mut finding =
            Finding { summary: text.into(), ..sample_finding(Kind::Missing, &format!("/r/{number}/{text}")) };
        (finding.address, finding.remedy.steps) = (Some(text.into()), vec![text.into(); 3]);
        Entry { still_open: false, cause: None, finding, labels: [("team".into(), text.into())].into() }
    };
    let (opened, resolved) = ((0..count).map(entry).collect(), vec![entry(count)]);
    Message { estate: text.into(), scan_id: "scan".into(), time: Utc::now(), opened, resolved, absorbed: Vec::new() }
}

/// Every request that the message takes.
fn bodies(kind: ReceiverKind, message: &Message, public_url: Option<&Url>) -> Vec<String> {
    let format = Format { kind, public_url: public_url.cloned() };
    let (mut bodies, mut sent) = (Vec::new(), 0);
    while sent < message.entry_count() {
        let (count, body) = format.fill(message.part(sent, usize::MAX), format.most_bytes());
        sent += count;
        bodies.push(body);
    }
    bodies
}

#[test]
fn every_finding_is_in_exactly_one_request_that_fits() {
    for text in ["a".to_owned(), "\"".repeat(400), "é\\\"".repeat(1000)] {
        let message = message(200, &text);
        for (kind, limit) in [(CHATS[0], 14_000), (CHATS[1], 14_000), (ReceiverKind::Webhook, 1_000_000)] {
            let bodies = bodies(kind, &message, None);
            for body in &bodies {
                assert!(body.len() < limit && body.matches("rich_text_section").count() <= 50, "{}", body.len());
            }
            let numbers = bodies.iter().flat_map(|body| body.split("/r/").skip(1));
            let numbers: Vec<usize> = numbers.map(|rest| rest.split('/').next().unwrap().parse().unwrap()).collect();
            assert_eq!(numbers, Vec::from_iter(0..=200));
        }
    }
}

#[test]
fn a_thousand_findings_are_a_few_dozen_chat_messages_that_say_where_they_stand() {
    for kind in CHATS {
        let bodies = bodies(kind, &message(1_000, &"x".repeat(150)), None);
        assert!(bodies.len() < 36, "{}", bodies.len());
        assert!(bodies[0].contains("azdrift: 1000 opened, 1 resolved") && bodies[0].contains("(1 to "));
        assert!(bodies.last().unwrap().contains(" to 1001 of 1001)"));
    }
}

#[test]
fn an_entry_over_a_webhooks_limit_is_shortened_before_it_is_sent() {
    let mut message = message(2, "a");
    message.opened[0].finding.summary = "s".repeat(1_000_000);
    let first: Value = serde_json::from_str(&bodies(ReceiverKind::Webhook, &message, None)[0]).unwrap();
    assert!(first.to_string().len() < 2_000);
    assert_eq!(
        (&first["opened"][0]["resource_id"], &first["opened"][0]["shortened"]),
        (&json!("/r/0/a"), &json!(true))
    );
}

#[test]
fn absorbed_findings_stand_apart_with_their_advice_and_changed_ones_name_their_attributes() {
    let changes = json!([{"attribute": "min_tls_version", "state": "TLS1_2", "azure": "TLS1_0"}]);
    let mut absorbed = Finding { summary: "Nothing was mended.".into(), ..sample_finding(Kind::Changed, "/account") };
    absorbed.remedy.steps = vec!["Run a plan.".into()];
    let mut message = message(1, "a");
    message.opened[0].finding.changes = serde_json::from_value(changes).unwrap();
    message.absorbed.push(Entry { still_open: false, cause: None, finding: absorbed, labels: Default::default() });
    for kind in CHATS {
        let body = bodies(kind, &message, None).concat();
        for words in [
            "1 opened, 1 absorbed, 1 resolved in",
            "Attributes: min_tls_version",
            "Absorbed by the state, not mended: changed",
            "Nothing was mended.",
            "1. Run a plan.",
        ] {
            assert!(body.contains(words), "{words} is not in {body}");
        }
    }
    let body: Value = serde_json::from_str(&bodies(ReceiverKind::Webhook, &message, None).concat()).unwrap();
    assert_eq!(
        ["opened", "absorbed", "resolved"].map(|list| &body[list][0]["resource_id"]),
        ["/r/0/a", "/account", "/r/1/a"]
    );
}

/// The `type` of each element that has `text` in one of its own strings.
fn holders<'a>(value: &'a Value, text: &str) -> Vec<&'a Value> {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    let holds = children.iter().any(|child| child.as_str().is_some_and(|own| own.contains(text)));
    children.iter().flat_map(|child| holders(child, text)).chain(holds.then(|| &value["type"])).collect()
}

#[test]
fn markup_reaches_only_elements_that_are_shown_literally() {
    const MARKUP: &str = "<!channel> <at>all</at> [here](https://example.com)";
    let page = Url::parse("https://drift.example").unwrap();
    for (kind, literal) in [(ReceiverKind::Slack, "text"), (ReceiverKind::Teams, "TextRun")] {
        let body: Value = serde_json::from_str(&bodies(kind, &message(1, MARKUP), Some(&page)).concat()).unwrap();
        let types = holders(&body, MARKUP);
        assert!(!types.is_empty() && types.iter().all(|found| *found == literal), "{body}");
        for part in ["/r/0/", "(team=<!", "3. <!", "Resolved: missing", "https://drift.example/?estate=%3C"] {
            assert!(body.to_string().contains(part), "{part} is not in {body}");
        }
    }
}

#[test]
fn the_wait_doubles_up_to_a_limit_and_obeys_the_receiver() {
    assert_eq!([1, 2, 3, 9999].map(|attempts| wait(attempts, None).as_secs()), [15, 30, 60, 900]);
    assert_eq!([1, 100, u64::MAX].map(|asked| wait(1, Some(Duration::from_secs(asked))).as_secs()), [15, 100, 900]);
}

#[test]
fn a_chat_message_names_the_findings_file_and_line() {
    let mut message = message(1, "a");
    message.opened[0].finding.source = Some(Source { file: "shop/main.tf".into(), line: 7 });
    for kind in CHATS {
        assert!(bodies(kind, &message, None)[0].contains("Source: shop/main.tf:7"));
    }
}

/// So many runs of entries, each with one cause and one edit.
fn with_causes(sizes: &[usize]) -> Message {
    let mut message = message(sizes.iter().sum(), &"x".repeat(150));
    let causes = sizes.iter().enumerate().flat_map(|(cause, size)| std::iter::repeat_n(cause, *size));
    for (entry, cause) in message.opened.iter_mut().zip(causes) {
        entry.cause = Some(cause.to_string());
        entry.finding.remedy.edits = vec![format!("write <@{cause}> at main.tf")];
    }
    message
}

#[test]
fn a_chat_never_splits_a_cause_over_requests_and_counts_every_finding() {
    let sizes = Vec::from_iter(101..=160);
    let message = with_causes(&sizes);
    for (kind, literal) in [(ReceiverKind::Slack, "text"), (ReceiverKind::Teams, "TextRun")] {
        let bodies = bodies(kind, &message, None);
        assert!((2..8).contains(&bodies.len()) && bodies.iter().all(|body| body.len() < 14_000), "{bodies:?}");
        assert!(bodies[0].contains("7830 opened (60 causes), 1 resolved"));
        let all = bodies.concat();
        for (rank, size) in sizes.iter().enumerate() {
            let words = if rank < 20 { "findings with one cause" } else { "with one cause, such as" };
            assert_eq!(all.matches(&format!("{size} {words}")).count(), 1, "{size} in {all}");
        }
        assert_eq!(holders(&bodies[0].parse().unwrap(), "write <@0>"), [literal]);
    }
}

#[test]
fn a_message_that_an_earlier_release_queued_is_told_finding_by_finding() {
    let entry = |name: &str| {
        json!({
            "id": name, "kind": "changed", "severity": "warning", "settling": false, "resource_id": name,
            "terraform_type": null, "state": null, "address": null, "summary": "It differs.", "labels": {},
            "changes": [{"attribute": "tags.a", "state": null, "azure": "b"}], "remedy": {"steps": []},
            "first_seen": "2025-01-01T00:00:00Z",
        })
    };
    let queued = json!({
        "estate": "e", "scan_id": "s", "time": "2025-01-01T00:00:00Z", "opened": [entry("/one"), entry("/two")], "resolved": [],
    });
    let body = bodies(ReceiverKind::Slack, &serde_json::from_value(queued).unwrap(), None).concat();
    assert!(["2 opened in", "/one", "/two"].iter().all(|words| body.contains(words)), "{body}");
}
