use chrono::DateTime;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use super::pull_request;
use crate::model::report::{Activity, Change, Finding, Kind, Severity, sample_finding};

fn written(mended: &[Finding], left: &[(&Finding, &str)]) -> String {
    let mut out = Vec::new();
    pull_request(&mut out, &mended.iter().collect::<Vec<_>>(), left).unwrap();
    String::from_utf8(out).unwrap()
}

fn tagged(name: &str, team: &str, caller: &str, minute: i64) -> Finding {
    let mut finding = sample_finding(Kind::Changed, &format!("/{name}"));
    finding.address = Some(format!("azurerm_route_table.{name}"));
    finding.changes = vec![Change::new("tags.team", Value::Null, team)];
    finding.remedy.edits = vec![format!("write `team = \"{team}\"` at spoke/main.tf:60")];
    finding.activity = Some(Activity {
        caller: Some(caller.to_owned()),
        time: DateTime::from_timestamp(minute * 60, 0).unwrap(),
        operation: "Microsoft.Network/routeTables/write".to_owned(),
        status: "Succeeded".to_owned(),
        error: None,
    });
    finding
}

#[test]
fn it_says_what_changed_who_did_it_and_when_once_for_each_cause_and_then_what_is_left() {
    let mut mended: Vec<_> = (0..200).map(|number| tagged(&format!("r{number}"), "till", "policy", number)).collect();
    mended.insert(1, tagged("own", "blog", "kim@example.com", 5));
    let mut open = tagged("open", "any", "lee", 0);
    (open.id, open.severity) = ("0a1b".to_owned(), Severity::Critical);
    let expected = r#"This makes the code agree with Azure for 201 findings. Merge it to keep what Azure has.

## What changed in Azure

### 200 findings with one cause

- Resources: `azurerm_route_table.r0` in `spoke.tfstate`, `azurerm_route_table.r1` in `spoke.tfstate`, `azurerm_route_table.r2` in `spoke.tfstate` and 197 more
- `tags.team`: `(none)` → `"till"`
- Last written by `policy` from 1970-01-01 00:00 UTC to 1970-01-01 03:19 UTC
- Edit: write `team = "till"` at `spoke/main.tf:60`

### `azurerm_route_table.own` in `spoke.tfstate`

- `tags.team`: `(none)` → `"blog"`
- Last written by `kim@example.com` at 1970-01-01 00:05 UTC
- Edit: write `team = "blog"` at `spoke/main.tf:60`

## Left as it is

- `azurerm_route_table.open` in `spoke.tfstate` (critical, changed, `0a1b`): It exposes, so name it.
"#;
    assert_eq!(written(&mended, &[(&open, "It exposes, so name it.")]), expected);
}

#[test]
fn no_text_from_azure_comes_alive() {
    for text in [
        "@kim fixes #12 !34 AB#56 GH-7 :tada: kim@example.com",
        "<img src=x> [a](https://example.com) www.example.com &amp; *b* _c_ ~~d~~ $e$",
        "` @kim `` #12 ``` <b>",
        "[`a`](https://example.com)`<b>`",
        "a\n\n# @kim\r\n| <b> |\\` @kim",
        "'` @kim \"`",
    ] {
        let mut finding = tagged(text, text, text, 0);
        (finding.state, finding.summary) = (Some(text.to_owned()), text.to_owned());
        finding.changes.push(Change::new(text, text, text));
        finding.remedy.edits.push(text.to_owned());
        let orphan = Finding { kind: Kind::Orphaned, changes: Vec::new(), ..finding.clone() };
        let markdown = written(&[finding.clone(), orphan], &[(&finding, text)]);
        assert!(!markdown.contains("Not shown"), "{markdown}");
        for event in Parser::new_ext(&markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
            let is_inert = match &event {
                Event::Text(prose) => !prose.contains(['@', '#', '!', '/', '&']) && !prose.contains("GH-"),
                Event::Start(tag) => matches!(tag, Tag::Paragraph | Tag::Heading { .. } | Tag::List(None) | Tag::Item),
                other => matches!(other, Event::Code(_) | Event::End(_)),
            };
            assert!(is_inert, "{event:?} in\n{markdown}");
        }
    }
}

#[test]
fn it_fits_azure_devops_and_counts_what_it_leaves_out() {
    for filler in [String::new(), "🙂".repeat(5_000), "`".repeat(5_000)] {
        let all: Vec<_> = (0..600).map(|n| tagged(&format!("r{n}"), &format!("{n}{filler}"), &filler, 0)).collect();
        let (mended, left) = all.split_at(500);
        let text = written(mended, &left.iter().map(|finding| (finding, "It is a secret.")).collect::<Vec<_>>());
        assert!(text.encode_utf16().count() <= 3_600, "{text}");
        let (kept, left) = (text.matches("\n### ").count(), text.matches("It is a secret.").count());
        assert!(kept > 0 && left > 0, "{text}");
        for hidden in [500 - kept, 100 - left] {
            assert!(text.contains(&format!("Not shown: {hidden} findings.")), "{text}");
        }
    }
}
