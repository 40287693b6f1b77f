//! What other code may refer to: a state's outputs, and the few computed values that names are made of.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::projection::Projection;
use crate::model::secrets::{HIDDEN, Secrets};

/// A scan holds every state at once, so a larger output is unknown.
const MOST_BYTES: usize = 64 << 10;
/// A random text that is longer, or has more than small letters and digits, may be a password.
const LONGEST_SUFFIX: usize = 12;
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
        let output = |(name, raw): (String, &RawValue)| {
            let written =
                Some(raw.get()).filter(|it| it.len() <= MOST_BYTES).and_then(|it| serde_json::from_str(it).ok());
            let output = written.map(|Written { value, r#type, sensitive }| {
                let value = if sensitive { HIDDEN.into() } else { Secrets::default().show(&[&name], &value) };
                Output { value: Projection::of(&vec![value].into()), kind: Projection::of(&vec![r#type].into()) }
            });
            (name, output)
        };
        let all: BTreeMap<String, &RawValue> = serde_json::from_str(all.get()).unwrap_or_default();
        Self(all.into_iter().map(output).collect())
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
