//! What other code may refer to: a state's outputs, and the few computed values that names are made of.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::projection::{Projection, select};
use crate::model::secrets::{HIDDEN, Secrets, has_secret_word, is_secret_under, names_a_secret};

/// A scan holds every state at once, so a larger output is unknown.
const MOST_BYTES: usize = 64 << 10;
/// A random text that is longer, or has more than small letters and digits, may be a password.
const LONGEST_SUFFIX: usize = 12;
/// A shorter secret may be a part of any text by chance.
const SHORTEST_PART: usize = 6;
/// The attributes that are kept of each type. Who runs Terraform is not among them, since that differs between runs.
const COMPUTED: [(&str, &str); 7] = [
    ("azurerm_client_config", "tenant_id subscription_id"),
    ("azurerm_subscription", "tenant_id subscription_id"),
    ("azapi_client_config", "tenant_id subscription_id"),
    ("azurecaf_name", "result"),
    ("random_pet", "id"),
    ("random_integer", "result"),
    ("random_string", "result id"),
];

/// By name. What may be a secret is `HIDDEN`.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Box<RawValue>")]
pub struct Outputs(pub BTreeMap<String, Option<Output>>);

#[derive(Debug)]
pub struct Output {
    pub value: Projection,
    /// As Terraform writes a type in JSON.
    pub kind: Projection,
}

#[derive(Deserialize)]
struct Written {
    value: Value,
    #[serde(default)]
    r#type: Value,
    #[serde(default)]
    sensitive: bool,
}

impl From<Box<RawValue>> for Outputs {
    fn from(all: Box<RawValue>) -> Self {
        let mut secrets = HashSet::new();
        let output = |(name, raw): (String, &RawValue)| {
            let written =
                Some(raw.get()).filter(|it| it.len() <= MOST_BYTES).and_then(|it| serde_json::from_str(it).ok());
            let output = written.map(|Written { value, r#type, sensitive }| {
                if sensitive {
                    secrets.extend(texts(&value));
                }
                let value = if sensitive { HIDDEN.into() } else { Secrets::default().show(&[&name], &value) };
                Output { value: Projection::of(&vec![value].into()), kind: Projection::of(&vec![r#type].into()) }
            });
            (name, output)
        };
        let all: BTreeMap<String, &RawValue> = serde_json::from_str(all.get()).unwrap_or_default();
        let mut outputs = Self(all.into_iter().map(output).collect());
        outputs.hide(&secrets);
        outputs
    }
}

impl Outputs {
    /// An output may be unmarked, and repeat what its state holds as a secret elsewhere.
    pub(super) fn hide(&mut self, secrets: &HashSet<String>) {
        let is_secret = |text: &String| {
            secrets.contains(text) || secrets.iter().any(|it| it.len() >= SHORTEST_PART && text.contains(it))
        };
        for output in self.0.values_mut().flatten().filter(|it| texts(&it.value.value()).iter().any(is_secret)) {
            output.value = Projection::of(&vec![HIDDEN].into());
        }
    }
}

/// The texts that a resource marks, or has under a secret's name.
pub(super) fn secrets_in(terraform_type: &str, attributes: &Value, marked: &[Vec<String>]) -> Vec<String> {
    let named = attributes.as_object().into_iter().flatten().filter_map(|(name, value)| {
        let text = value.as_str().filter(|text| text.len() >= SHORTEST_PART)?;
        let label = if matches!(name.as_str(), "result" | "value") && has_secret_word(terraform_type) {
            terraform_type
        } else {
            name
        };
        (names_a_secret(label) && is_secret_under(label, text)).then(|| text.to_owned())
    });
    let marked = marked.iter().filter_map(|path| select(attributes, &path.join("."))).flatten();
    marked.flat_map(texts).chain(named).collect()
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if !text.is_empty() => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn is_computed(terraform_type: &str) -> bool {
    COMPUTED.iter().any(|(own, _)| *own == terraform_type)
}

pub(super) fn computed(terraform_type: &str, attributes: &Value, marked: &Secrets) -> Projection {
    let is_a_suffix =
        |text: &str| text.len() <= LONGEST_SUFFIX && text.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9'));
    let names = COMPUTED.iter().filter(|(own, _)| *own == terraform_type).flat_map(|(_, names)| names.split(' '));
    let kept =
        names.filter_map(|name| Some((name.to_owned(), attributes.get(name)?.clone()))).filter(|(name, value)| {
            let is_set = value.is_number() || value.as_str().is_some_and(|text| !text.is_empty());
            is_set
                && !marked.hides(&[name], value)
                && (terraform_type != "random_string" || value.as_str().is_some_and(is_a_suffix))
        });
    Projection::of(&kept.collect::<Map<_, _>>().into())
}
