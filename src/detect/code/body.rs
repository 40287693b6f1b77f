//! An azapi state as an apply would leave it.

use serde_json::{Value, json};

use super::overlay::{Unknown, map, under};
use crate::compare::azapi::Rules;
use crate::model::body::{BODY, are_same};
use crate::model::projection::is_empty;
use crate::model::report::Change;
use crate::reads::Known;

pub(super) fn wanted(state: &Value, written: &Value, unknown: &Unknown<'_>) -> Value {
    let mut wanted = state.clone();
    for (name, value) in written.as_object().into_iter().flatten() {
        let (held, unknown) = (&state[name], under(unknown, name));
        wanted[name] = match name.as_str() {
            BODY => merged(&Rules(state), &[], held, value, &unknown),
            "tags" | "location" if state.get(name).is_none() => continue,
            "tags" if value.is_object() => map(held, value, &unknown),
            _ if is_empty(value) => continue,
            _ => value.clone(),
        };
    }
    wanted
}

/// What the code leaves out stays, since an apply does not put it back to a default that is known.
fn merged(rules: &Rules<'_>, path: &[&str], held: &Value, written: &Value, unknown: &Unknown<'_>) -> Value {
    match written {
        Value::Object(fields) => {
            let mut all = held.as_object().cloned().unwrap_or_default();
            for (name, field) in fields {
                let inner = merged(rules, &[path, &[name]].concat(), &held[name], field, &under(unknown, name));
                all.insert(name.clone(), inner);
            }
            all.into()
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            let (names, others) = (rules.identifiers(&path.join(".")), held.as_array().map_or(&[][..], Vec::as_slice));
            let is_named = items.iter().all(|item| names.iter().any(|name| !is_empty(&item[name])));
            // With no names, an unknown member may be what pairs two elements.
            if !is_named && !unknown.is_empty() && items.len() != others.len() {
                return held.clone();
            }
            let each = items.iter().enumerate().map(|(at, item)| {
                let is_it = |other: &&Value| names.iter().all(|name| are_same(&[], &item[name], &other[name], true));
                let by_place = others.get(at).filter(|_| items.len() == others.len());
                let pair = if is_named { others.iter().find(is_it) } else { by_place };
                merged(rules, path, pair.unwrap_or(&Value::Null), item, unknown)
            });
            each.collect()
        }
        _ => written.clone(),
    }
}

/// Azure's silence on a property excuses only what has been applied. `compare` holds a state to Azure.
pub(in crate::detect) fn never_sent(
    state: &Value,
    wanted: &Value,
    compare: impl Fn(&Value) -> Known<Vec<Change>>,
) -> Known<Vec<Change>> {
    if state[BODY] == wanted[BODY] {
        return Ok(Vec::new());
    }
    let [applied, all] = [state, wanted].map(|side| {
        let mut strict = side.clone();
        strict["ignore_missing_property"] = json!(false);
        compare(&strict)
    });
    let (applied, mut all) = (applied?, all?);
    all.retain(|it| it.azure.is_null() && applied.iter().all(|other| other.attribute != it.attribute));
    Ok(all)
}
