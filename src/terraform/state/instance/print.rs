//! What is known of all of an instance's attributes, also those that are not kept.

use serde_json::Value;

use crate::model::body::{BODY, may_show};
use crate::model::projection::{is_empty, select};
use crate::model::secrets::{Secrets, looks_secret};

#[derive(Clone, Copy, Debug)]
pub struct Print {
    /// Changes with any attribute. It is stored only under the key, and is the same in every release.
    pub hash: u32,
    /// Terraform marks a value that nothing else would hide, and it may be anywhere in the resource's body.
    pub has_plain_secret: bool,
}

impl Print {
    pub(super) fn of(attributes: &Value, sensitive: &[Vec<String>]) -> Self {
        let is_plain = |mark: &Vec<String>| {
            // A map's key may hold a dot, and its value is then not found.
            let values = || select(attributes, &mark.join("."));
            let would_show = |value: &&Value| may_show(&[BODY, "properties"], value, &Secrets::default());
            !looks_secret(&Vec::from_iter(mark.iter().map(String::as_str)))
                && values().is_none_or(|values| values.iter().any(would_show))
        };
        Self { hash: (hash(attributes) >> 32) as u32, has_plain_secret: sensitive.iter().any(is_plain) }
    }
}

fn mix(sum: u64, word: u64) -> u64 {
    let product = u128::from(sum ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

fn of_text(text: &str) -> u64 {
    let (words, rest) = text.as_bytes().as_chunks();
    let last = rest.iter().fold(1, |word, byte| word << 8 | u64::from(*byte));
    words.iter().map(|word| u64::from_le_bytes(*word)).chain([last]).fold(0, mix)
}

/// Empty attributes do not count: a refresh and a new provider turn null into `[]`, and add more of them.
fn hash(value: &Value) -> u64 {
    match value {
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, field)| !is_empty(field));
            set.map(|(name, field)| mix(of_text(name), hash(field))).fold(0, u64::wrapping_add)
        }
        Value::Array(items) => items.iter().map(hash).fold(1, mix),
        Value::String(text) => of_text(text),
        Value::Number(number) => mix(2, number.as_f64().unwrap_or_default().to_bits()),
        Value::Bool(is_on) => mix(3, u64::from(*is_on)),
        Value::Null => 0,
    }
}
