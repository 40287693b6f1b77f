//! How a reading appears in a change. The same values give the same text in every scan.

use serde_json::Value;

use super::Members;
use super::blocks::member;
use crate::catalog::{Attribute, Order};
use crate::model::digest::Digest;
use crate::model::projection::text;

pub(super) fn reading(attribute: &Attribute, values: &[Value], as_list: bool) -> Value {
    let is_sorted = attribute.transform.order != Order::Ordered;
    let mut values = values.to_vec();
    if attribute.blocks().is_some() {
        if is_sorted {
            values.sort_by_cached_key(|block| (rank(attribute, block), block.to_string()));
        }
        let whole = |block| {
            let members = attribute.members().map(|(name, one)| (name, reading(one, member(block, name), false)));
            members.filter(|(_, value)| !value.is_null()).collect::<Value>()
        };
        return values.iter().map(whole).collect();
    }
    if is_sorted {
        values.sort_by_cached_key(text);
    }
    if as_list || values.len() > 1 {
        values.into()
    } else {
        values.pop().or_else(|| attribute.absent.default.clone()).unwrap_or_default()
    }
}

/// A block that only one side has: what is set in it, without the repeated blocks that it holds.
pub(super) fn outline<'a>(members: impl Members<'a>, block: &Value) -> Value {
    let set = members.filter(|(name, one)| one.blocks().is_none() && !member(block, name).is_empty());
    set.map(|(name, one)| (name, reading(one, member(block, name), false))).collect()
}

/// Where one value or block of a reading sorts. A digest depends on the key, and must not move what is shown.
fn rank(attribute: &Attribute, value: &Value) -> Vec<String> {
    if attribute.blocks().is_some() {
        let each = attribute.members().map(|(name, one)| {
            let mut ranks: Vec<_> = member(value, name).iter().map(|inner| rank(one, inner)).collect();
            ranks.sort();
            ranks.concat().join("\0")
        });
        return each.collect();
    }
    let of = |value| Digest::of(value).map_or_else(|| attribute.spellings(value).loose, |_| String::new());
    match value {
        Value::Object(entries) => entries.iter().flat_map(|(key, entry)| [key.clone(), of(entry)]).collect(),
        _ => vec![of(value)],
    }
}
