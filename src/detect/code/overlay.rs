//! The state as an apply would leave it, as far as the configuration is known. It can be compared as a state is.

use serde_json::{Map, Value};

use super::body;
use crate::estate::Owner;
use crate::model::projection::{field, is_empty, text};
use crate::model::resource_id::ResourceId;

/// The unknown paths, from some value on.
pub(super) type Unknown<'a> = [&'a [String]];

/// `None` where that is the state itself.
pub(in crate::detect) fn wanted(owner: Owner<'_>, state: &Value) -> Option<Value> {
    let declared = owner.declared()?;
    let (values, unknown) = (declared.values.value(), Vec::from_iter(declared.unknown.iter().map(Vec::as_slice)));
    let inline = owner.instance.known_type().and_then(|known| known.mapping.children());
    let is_inline = |name: &str| inline.is_some_and(|inline| inline.block == name);
    let wanted = match owner.instance.is_azapi() && state.is_object() {
        true => body::wanted(state, &values, &unknown),
        false => block(state.as_object()?, values.as_object()?, &unknown, &is_inline).into(),
    };
    (wanted != *state).then_some(wanted)
}

pub(super) fn under<'a>(unknown: &Unknown<'a>, name: &str) -> Vec<&'a [String]> {
    let inner = unknown.iter().filter_map(|path| path.split_first());
    inner.filter(|(first, _)| first.eq_ignore_ascii_case(name)).map(|(_, rest)| rest).collect()
}

/// What the state lacks is another provider version's, and stays out.
fn block(
    state: &Map<String, Value>,
    written: &Map<String, Value>,
    unknown: &Unknown<'_>,
    is_inline: &dyn Fn(&str) -> bool,
) -> Map<String, Value> {
    let value = |name: &str, held: &Value| match written.get(name) {
        Some(Value::Array(blocks)) if blocks.first().is_some_and(Value::is_object) => {
            list(held.as_array().map_or(&[], Vec::as_slice), blocks, &under(unknown, name), is_inline(name)).into()
        }
        Some(none @ Value::Array(items)) if items.is_empty() && !held[0].is_object() => none.clone(),
        Some(entries @ Value::Object(_)) => map(held, entries, &under(unknown, name)),
        // The digest of a map that lacks its unknown entries says nothing.
        Some(_) if under(unknown, name).iter().any(|rest| !rest.is_empty()) => held.clone(),
        // The provider takes an empty text or no block for unset, and may fill in Azure's.
        Some(value) if !is_empty(value) && !is_another_form(held, value) => value.clone(),
        _ => held.clone(),
    };
    state.iter().map(|(name, held)| (name.clone(), value(name, held))).collect()
}

/// The written entries, and the state's in place of those that are unknown.
pub(super) fn map(held: &Value, written: &Value, unknown: &Unknown<'_>) -> Value {
    let Some(mut entries) = written.as_object().cloned() else { return written.clone() };
    for (key, entry) in held.as_object().into_iter().flatten() {
        let inner = under(unknown, key);
        match field(&entries, key) {
            Some(own) if own.is_object() => drop(entries.insert(key.clone(), map(entry, own, &inner))),
            None if !inner.is_empty() => drop(entries.insert(key.clone(), entry.clone())),
            _ => {}
        }
    }
    entries.into()
}

/// Azure adds blocks of its own to many lists, so one that is not written goes only from a list of children.
fn list(held: &[Value], written: &[Value], unknown: &Unknown<'_>, is_of_children: bool) -> Vec<Value> {
    let merged = |held: &Value, written: &Value| match held.as_object().zip(written.as_object()) {
        Some((held, written)) => block(held, written, unknown, &|_| false).into(),
        None => held.clone(),
    };
    let name = |block: &Value| block.get("name").map(|name| text(name).to_lowercase());
    let (mut rest, mut wanted, mut unpaired) = (Vec::from_iter(held), Vec::new(), Vec::new());
    for one in written {
        let is_it = |other: &&Value| match name(one) {
            Some(own) => name(other) == Some(own),
            None => merged(other, one) == **other,
        };
        match rest.iter().position(is_it) {
            Some(at) => wanted.push(merged(rest.remove(at), one)),
            None => unpaired.push(one),
        }
    }
    match (&unpaired[..], &rest[..]) {
        ([one], [other]) if name(one).is_none() => wanted.push(merged(other, one)),
        // Which of them stands for which cannot be told.
        _ if unpaired.iter().any(|one| name(one).is_none()) && (!rest.is_empty() || is_of_children) => {
            return held.to_vec();
        }
        _ => wanted.extend(unpaired.iter().chain(rest.iter().filter(|_| !is_of_children)).copied().cloned()),
    }
    // The written order counts only where every block has its pair.
    if rest.is_empty() || !unpaired.is_empty() || is_of_children {
        return wanted;
    }
    held.iter()
        .map(|one| wanted.iter().find(|it| name(it).is_some() && name(it) == name(one)).unwrap_or(one).clone())
        .collect()
}

/// The provider takes a URL for an ID, or a role's ID at another scope, and stores its own form.
fn is_another_form(held: &Value, written: &Value) -> bool {
    let Some((held, written)) = held.as_str().zip(written.as_str()) else { return false };
    let last = |id: &str| id.rsplit('/').next().map(str::to_lowercase);
    let is_id = |text| ResourceId::parse(text).is_some();
    !held.is_empty()
        && !held.eq_ignore_ascii_case(written)
        && (is_id(held) != is_id(written) || held.starts_with('/') && last(held) == last(written))
}
