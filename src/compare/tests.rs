//! The mapping language, on literal states and bodies that pass through their projections as a scan's do.

use serde_json::{Value, json};

use crate::catalog::table_of;
use crate::model::projection::Keep;
use crate::model::report::Change;
use crate::model::secrets::Secrets;

struct Outcome {
    changes: Vec<Change>,
    readings: Vec<Change>,
    /// All that was kept of both sides.
    held: String,
}

fn compare(lines: &str, notes: &str, state: Value, body: Value) -> Outcome {
    let lines: String = lines.lines().map(|line| format!("t ¦ {}\n", line.trim())).collect();
    let attributes = &table_of("", &lines, notes).unwrap().attributes;
    let (mut of_state, mut of_body) = (Keep::default(), Keep::default());
    for (name, attribute) in attributes {
        attribute.keep_in_state(name, &mut of_state);
        attribute.keep_in_azure(&mut of_body);
    }
    let (state, body) = (of_state.project(state).value(), of_body.project(body).value());
    let changes = attributes.iter().flat_map(|(name, attribute)| super::attribute(name, attribute, &state, &body));
    Outcome {
        changes: changes.map(|change| change.concealed(&Secrets::default())).collect(),
        readings: attributes.iter().flat_map(|(name, attribute)| super::readings(name, attribute, &body)).collect(),
        held: format!("{state}{body}"),
    }
}

impl Outcome {
    /// Each change as `[attribute, state, azure]`. A later scan must know each again from the body alone.
    fn shown(&self) -> Value {
        for change in self.changes.iter().filter(|change| !change.azure.is_null()) {
            assert!(
                super::readings_of(change, &self.readings).any(|reading| reading.repeats(change)),
                "{change:?} in {:?}",
                self.readings
            );
        }
        self.changes.iter().map(|change| json!([change.attribute, change.state, change.azure])).collect()
    }
}

fn changes(lines: &str, state: Value, body: Value) -> Value {
    compare(lines, "", state, body).shown()
}

#[test]
fn paths_and_shapes_give_azures_value_in_terraforms_terms() {
    let body = json!({"kind": "Web", "Sku": "Standard_LRS", "none": "", "size": 2048, "txt": ["ab", "cd"], "ids": {"k": {}},
        "logs": [{"name": "a", "on": {"now": false}}, {"name": "b", "on": {"now": true}}, {"name": "c", "on": {"now": true}}]});
    for (rule, expected) in [
        ("sku ¦ -", json!("Standard_LRS")),
        ("config/web:none|absent|kind ¦ -", json!("Web")),
        ("logs.name ¦ -", json!(["a", "b", "c"])),
        ("logs[0].name ¦ -", json!("a")),
        ("logs[name!=B][on.now!=false][absent!=x].name ¦ -", json!("c")),
        ("logs[on.now=TRUE].name ¦ -", json!(["b", "c"])),
        ("logs[on.now=true][name=c*].name ¦ -", json!("c")),
        ("logs[on.now=true][0].name ¦ -", json!("b")),
        ("[kind=web].size ¦ -", json!(2048)),
        ("[kind=api].size ¦ -", json!(null)),
        ("sku ¦ part=_,1", json!("LRS")),
        ("sku ¦ split=_", json!(["LRS", "Standard"])),
        ("size ¦ divide=1024", json!(2)),
        ("txt ¦ pieces", json!("abcd")),
        ("ids ¦ keys", json!("k")),
        ("logs ¦ exists", json!(true)),
        ("none ¦ exists", json!(false)),
        (r#"kind ¦ table={"WEB": "a site", "*": 2}"#, json!("a site")),
        (r#"kind ¦ table={"Api": 1, "*": 2}"#, json!(2)),
        (r#"kind ¦ table={"Api": 1}"#, json!("Web")),
    ] {
        let line = format!("a ¦ {rule} ¦ -");
        assert_eq!(changes(&line, json!({"a": "old"}), body.clone()), json!([["a", "old", expected]]), "{rule}");
        assert_eq!(changes(&line, json!({"a": expected}), body.clone()), json!([]), "{rule}");
    }
}

#[test]
fn absence_means_what_its_column_says() {
    let (set, unset, no_block) = (json!({"b": [{"a": "x"}]}), json!({"b": [{"a": null}]}), json!({"b": []}));
    let (other, silent) = (json!({"a": "y"}), json!({}));
    for (absent, state, body, differs) in [
        ("-", &set, &silent, true),
        ("unknown", &set, &silent, false),
        ("unknown", &set, &other, true),
        ("-", &unset, &other, true),
        ("computed", &unset, &other, false),
        ("computed", &set, &silent, true),
        ("-", &no_block, &other, true),
        ("in-block", &no_block, &other, false),
        ("in-block", &unset, &other, true),
        (r#"="x""#, &set, &silent, false),
        (r#"="y""#, &no_block, &other, false),
        (r#"computed ="y""#, &set, &silent, true),
        ("-", &unset, &json!({"a": false}), false),
        ("-", &no_block, &json!({"a": 0}), false),
        ("opens", &no_block, &json!({"a": 0}), true),
        ("opens", &no_block, &silent, false),
        ("opens", &unset, &json!({"a": 0}), false),
        ("-", &json!({"b": [{"renamed": "x"}]}), &other, false),
    ] {
        let found = changes(&format!("b.a ¦ a ¦ - ¦ {absent}"), state.clone(), body.clone());
        assert_eq!(found != json!([]), differs, "{absent}: {state} and {body}");
    }
}

#[test]
fn an_empty_list_is_no_silence_where_the_line_says_so() {
    let flat = json!({"a": ["x"]});
    let nested = json!({"r": [{"name": "one", "a": ["x"]}]});
    let block = "r[] ¦ r ¦ blocks key=name ¦ -\nr[].name ¦ name ¦ - ¦ -\nr[].a";
    // Free text is read before the body is dropped, and the rest afterwards.
    for transform in ["-", "free"] {
        for (attribute, path, state, emptied, silent) in [
            ("a", "p.a", &flat, json!({"p": {"a": []}}), json!({"p": {"b": []}})),
            ("a", "p.id", &flat, json!({"P": []}), json!({"p": [{}]})),
            (block, "a", &nested, json!({"r": [{"name": "one", "a": []}]}), json!({"r": [{"name": "one", "a": null}]})),
        ] {
            let differs = |absent: &str, body: &Value| {
                changes(&format!("{attribute} ¦ {path} ¦ {transform} ¦ {absent}"), state.clone(), body.clone())
                    != json!([])
            };
            let found = [
                differs("emptiable unknown", &emptied),
                differs("emptiable unknown", &silent),
                differs("unknown", &emptied),
            ];
            assert_eq!(found, [true, false, false], "{path} {transform}");
        }
    }
}

#[test]
fn notes_give_other_names_and_excuses() {
    let lines = "pool[] ¦ pools ¦ blocks ¦ -\npool[].size ¦ size ¦ - ¦ -";
    let notes = "t.'pool.size' = { also = ['pool.count'], unless = ['pool.auto'] }";
    let differs =
        |pool| !compare(lines, notes, json!({"pool": [pool]}), json!({"pools": [{"size": 3}]})).changes.is_empty();
    assert!(differs(json!({"count": 2, "auto": false})));
    assert!(!differs(json!({"count": 3, "auto": false})));
    assert!(!differs(json!({"size": 2, "auto": true})));
}

fn rules(words: &str, ours: Value, theirs: Value) -> Value {
    let lines = format!(
        "rule[] ¦ rules ¦ blocks {words} ¦ -
        rule[].name ¦ name ¦ - ¦ -
        rule[].port ¦ properties.port ¦ - ¦ computed"
    );
    let element = |rule: &Value| json!({"name": rule[0], "properties": {"port": rule[1]}, "etag": "1"});
    let block = |rule: &Value| json!({"name": rule[0], "port": rule[1]});
    let [ours, theirs] = [&ours, &theirs].map(|side| side.as_array().unwrap().iter());
    changes(
        &lines,
        json!({"rule": Value::from_iter(ours.map(block))}),
        json!({"rules": Value::from_iter(theirs.map(element))}),
    )
}

#[test]
fn blocks_with_a_key_are_compared_one_by_one() {
    let (ours, theirs) = (json!([["a", 1], ["b", 2]]), json!([["c", 3], ["A", 9]]));
    let (edited, lost) = (json!([r#"rule["a"].port"#, 1, 9]), json!([r#"rule["b"]"#, {"name": "b", "port": 2}, null]));
    let added = json!([r#"rule["c"]"#, null, {"name": "c", "port": 3}]);
    assert_eq!(rules("key=name", ours.clone(), theirs.clone()), json!([edited, lost, added]));
    assert_eq!(rules("key=name partial", ours.clone(), theirs), json!([edited, lost]));
    assert_eq!(rules("key=name", ours.clone(), json!([["b", 2], ["a", 1]])), json!([]));
    assert_eq!(rules("key=name ordered", ours, json!([["b", 2], ["a", 1]]))[0][0], "rule");
}

#[test]
fn blocks_without_a_key_of_their_own_are_a_multiset() {
    for words in ["", "key=name"] {
        // The first fits both, and must leave the second its only partner.
        assert_eq!(rules(words, json!([["a", null], ["a", 1]]), json!([["a", 1], ["a", 2]])), json!([]));
        let [one, two] = [1, 2].map(|port| json!({"name": "a", "port": port}));
        let found = rules(words, json!([["a", 1], ["a", 1]]), json!([["a", 2], ["a", 1]]));
        assert_eq!(found, json!([["rule", [one, one], [one, two]]]));
    }
    assert_eq!(rules("", json!([["a", 1]]), json!([["b", 2], ["a", 1]]))[0][0], "rule");
    assert_eq!(rules("partial", json!([["a", 1]]), json!([["b", 2], ["a", 1]])), json!([]));
    assert_eq!(rules("ordered", json!([["a", 1], ["b", 2]]), json!([["b", 2], ["a", 1]]))[0][0], "rule");
}

#[test]
fn an_element_may_be_a_bare_value_or_hold_nothing_that_is_mapped() {
    let bare = "ip[] ¦ ips ¦ blocks ¦ -\nip[].range ¦ . ¦ - ¦ -";
    let found = changes(bare, json!({"ip": [{"range": "a"}]}), json!({"ips": ["b"]}));
    assert_eq!(found, json!([["ip", [{"range": "a"}], [{"range": "b"}]]]));
    let unmapped = "ip[] ¦ ips ¦ blocks ¦ -\nip[].range ¦ range ¦ - ¦ -";
    assert_eq!(changes(unmapped, json!({"ip": [{"range": ""}]}), json!({"ips": [{"other": 1}]})), json!([]));
}

#[test]
fn a_map_is_compared_key_by_key() {
    let state = json!({"labels": {"same": "1", "Case": "x", "edited": "a", "lost": "b", "blank": ""}});
    let body = json!({"labels": {"same": 1, "case": "x", "edited": "z", "added": "false", "password": "CANARY"}});
    let outcome = compare("labels ¦ labels ¦ entries ¦ -", "", state, body);
    let expected = json!([
        ["labels.added", null, "false"],
        ["labels.edited", "a", "z"],
        ["labels.lost", "b", null],
        ["labels.password", null, "(sensitive)"]
    ]);
    assert_eq!(outcome.shown(), expected);
    assert!(!outcome.held.contains("CANARY"));
}

#[test]
fn free_text_is_compared_and_neither_held_nor_shown() {
    let hidden = |name: &str| json!([[name, "(sensitive)", "(sensitive)"]]);
    for (line, ours, same, other, expected) in [
        ("note ¦ x ¦ free ¦ -", json!("CANARY"), json!("canary"), json!("CANARY2"), hidden("note")),
        ("script ¦ x ¦ exact ¦ -", json!("CANARY"), json!("CANARY"), json!("canary"), hidden("script")),
        ("script ¦ x ¦ part=_,1 ¦ -", json!("CANARY"), json!("a_CANARY"), json!("CANARY_b"), hidden("script")),
        (r#"script ¦ x ¦ - ¦ ="bash""#, json!("bash"), json!(null), json!("CANARY"), hidden("script")),
        (
            "parameters ¦ x ¦ json ¦ -",
            json!(r#"{"b": "CANARY", "a": 1}"#),
            json!({"a": 1, "b": "CANARY", "c": null}),
            json!({"a": 2, "b": "CANARY"}),
            hidden("parameters"),
        ),
        (
            "app_settings ¦ x ¦ entries ¦ -",
            json!({"A": "CANARY", "B": "CANARY", "C": ""}),
            json!({"A": "CANARY", "B": "CANARY"}),
            json!({"A": "CANARY", "B": "CANARY2"}),
            hidden("app_settings.B"),
        ),
    ] {
        let run = |theirs| compare(line, "", json!({line.split(' ').next().unwrap(): ours}), json!({"x": theirs}));
        let (same, other) = (run(same), run(other));
        assert_eq!((same.shown(), other.shown()), (json!([]), expected), "{line}");
        assert!(!(same.held + &other.held).to_lowercase().contains("canary"), "{line}");
    }
}

#[test]
fn free_text_in_a_nested_block_is_named_by_its_key() {
    let lines = "container[] ¦ containers ¦ blocks key=name ¦ -
        container[].name ¦ name ¦ - ¦ -
        container[].env[] ¦ env ¦ blocks key=name ¦ -
        container[].env[].name ¦ name ¦ - ¦ -
        container[].env[].value ¦ value ¦ exact ¦ -";
    let list = |value| json!([{"name": "api", "env": [{"name": "DB", "value": value}]}]);
    let outcome =
        compare(lines, "", json!({"container": list("CANARY-old")}), json!({"containers": list("CANARY-new")}));
    assert_eq!(outcome.shown(), json!([[r#"container["api"].env["DB"].value"#, "(sensitive)", "(sensitive)"]]));
    assert!(!outcome.held.contains("CANARY"));
}

#[test]
fn a_key_may_hold_dots_and_a_part_may_count_from_the_end() {
    let lines = "tls ¦ custom.\"Protocols.Tls10\" ¦ - ¦ -\nlast ¦ id ¦ part=/,-1 ¦ -";
    let body = json!({"custom": {"Protocols.Tls10": true}, "id": "a/b/c"});
    assert_eq!(compare(lines, "", json!({"tls": true, "last": "c"}), body.clone()).shown(), json!([]));
    let outcome = compare(lines, "", json!({"tls": false, "last": "b"}), body);
    assert_eq!(outcome.shown(), json!([["last", "b", "c"], ["tls", false, true]]));
}
