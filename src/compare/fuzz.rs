//! Seeded mutations of states, plans and resource IDs. AZDRIFT_FUZZ_CASES asks for a longer run.

use std::fmt::Debug;

use fastrand::Rng;
use serde_json::{Value, json};

use super::plan;
use crate::input::Env;
use crate::model::resource_id::ResourceId;
use crate::simulator::Estate;
use crate::simulator::entra::SECRET_MARK;
use crate::terraform::state;

/// A value that is compared. A parse keeps it, and an error does not repeat it.
const KEPT: &str = "an-ordinary-tag";
const NETWORK: &str = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v";
/// Among them are letters whose other case has another length in UTF-8.
const PIECES: [&str; 16] =
    ["/", "İ", "\u{212a}", "ẞ", "Ⱥ", "|", "..", "[", "]", "\"", "\\", ".", "\0", "/providers/x", "/a/b", "${"];

fn cases() -> impl Iterator<Item = Rng> {
    let count = std::env::var("AZDRIFT_FUZZ_CASES").map_or(500, |count| count.parse().unwrap());
    (0..count).map(Rng::with_seed)
}

fn mutate_text(rng: &mut Rng, text: &str) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=letters.len());
        let end = letters.len().min(start + rng.choice([0, 0, 1, 9]).unwrap());
        letters.splice(start..end, rng.choice(PIECES).unwrap().chars());
    }
    letters.into_iter().collect()
}

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, child)| pointers(child, format!("{at}/{key}"), all)),
        Value::Array(list) => {
            list.iter().enumerate().for_each(|(key, child)| pointers(child, format!("{at}/{key}"), all))
        }
        _ => {}
    }
    all.push(at);
}

/// Mostly still JSON, so that the code behind the parser is reached.
fn mutate(rng: &mut Rng, sample: &Value) -> Vec<u8> {
    let (mut value, mut all) = (sample.clone(), Vec::new());
    pointers(sample, String::new(), &mut all);
    for _ in 0..rng.usize(1..4) {
        let Some(node) = value.pointer_mut(rng.choice(&all).unwrap()) else { continue };
        *node = match node.as_str() {
            Some(text) if rng.bool() => mutate_text(rng, text).into(),
            _ => rng
                .choice([json!(null), json!(-1), json!(u64::MAX), json!(""), json!([[]]), json!({}), json!(true)])
                .unwrap(),
        };
    }
    let mut bytes = value.to_string().into_bytes();
    let at = rng.usize(..bytes.len());
    match rng.u8(..10) {
        0 => bytes.truncate(at),
        1 => bytes[at] = rng.u8(..),
        _ => {}
    }
    bytes
}

/// No panic, no secret in either outcome, and no value at all in an error.
fn survives<T: Debug>(samples: &[Value], read: impl Fn(&[u8]) -> anyhow::Result<T>) {
    let (mut refused, mut with_values) = (0, 0);
    for mut rng in cases() {
        let sample = rng.choice(samples).unwrap();
        let outcome = read(&mutate(&mut rng, sample));
        let shown = format!("{outcome:?}");
        assert!(!shown.contains(SECRET_MARK) && (outcome.is_ok() || !shown.contains(KEPT)), "{shown}");
        refused += usize::from(outcome.is_err());
        with_values += usize::from(shown.contains(KEPT));
    }
    // A `Debug` that showed no values would hide a secret from this test too.
    assert!(refused > 0 && with_values > 0, "{refused} refused, {with_values} shown with their values");
}

#[test]
fn states() {
    let flat = json!({
        "id": NETWORK, "tags.%": "1", "tags.a": KEPT, "address_space.#": "1", "address_space.0": "10.0.0.0/8",
        "shared_key": SECRET_MARK,
    });
    let old = json!({"type": "azurerm_virtual_network", "primary": {"id": NETWORK, "attributes": flat}, "deposed": []});
    let mut samples = vec![
        json!({"version": 3, "modules": [{"path": ["root", "a"], "resources": {"azurerm_virtual_network.n.0": old}}]}),
    ];
    for file in Estate::healthy().states.values() {
        for (address, instance) in &file.instances {
            let Some(kind) = address.split('.').find(|part| part.starts_with("azurerm_")) else { continue };
            let mut instance = instance.clone();
            instance["attributes"]["tags"] = json!({"a": KEPT});
            let resource = json!({"module": "module.a[\"x\"]", "mode": "managed", "type": kind, "name": "n", "instances": [instance]});
            samples.push(json!({"version": 4, "serial": 1, "outputs": {"a": SECRET_MARK}, "resources": [resource]}));
        }
    }
    survives(&samples, |bytes| state::read(bytes, &Env::default()));
}

#[test]
fn plans() {
    let subnet = json!({"name": "a", "id": format!("{NETWORK}/subnets/a"), "address_prefixes": ["10.0.0.0/24"]});
    let sample = |actions: &[&str]| {
        let change = json!({
            "actions": actions,
            "before": {"id": NETWORK, "name": "v", "subnet": [subnet], "tags": {"a": KEPT, "password": SECRET_MARK}},
            "after": {"id": NETWORK, "name": "V", "subnet": [], "tags": {"a": "b"}, "admin_password": SECRET_MARK},
            "after_unknown": {"guid": true}, "before_sensitive": {"tags": {"password": true}},
            "replace_paths": [["name"]],
        });
        let entry = json!({
            "address": "module.a[\"x\"].azurerm_virtual_network.n[0]", "mode": "managed",
            "type": "azurerm_virtual_network", "name": "n", "change": change,
        });
        json!({"format_version": "1.2", "resource_changes": [entry], "resource_drift": [entry]})
    };
    let samples = [sample(&["update"]), sample(&["create"]), sample(&["delete", "create"])];
    survives(&samples, |bytes| plan::read(bytes));
}

#[test]
fn resource_ids() {
    let lock = format!("{NETWORK}/subnets/a/providers/Microsoft.Authorization/locks/k");
    let ids: Vec<_> = cases().filter_map(|mut rng| ResourceId::parse(&mutate_text(&mut rng, &lock))).collect();
    assert!(!ids.is_empty());
    for id in ids {
        let folded = ResourceId::parse(&id.lowercase()).unwrap();
        assert!(folded == id && folded.cmp(&id).is_eq(), "{id}");
        assert!(!id.arm_type().is_empty());
        for above in id.ancestors().chain(id.group()).chain(id.subscription()) {
            assert!(id.as_str().starts_with(above.as_str()), "{id}");
        }
    }
}
