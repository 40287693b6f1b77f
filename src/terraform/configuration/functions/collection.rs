//! Functions of lists, sets and maps.

use std::collections::{BTreeMap, HashSet};

use super::super::types::equals;
use super::super::value::{Fields, Outcome, Shape, Stop, Text, Value, check_weight};
use super::{exact, text, unified};

/// Terraform's own limit.
const LONGEST_RANGE: usize = 1024;

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("length", [Value::Text(text)]) => Value::number(text::characters(text)?.len() as f64),
        ("length", [all @ (Value::List(_) | Value::Set(_) | Value::Map(_))]) => Value::number(all.breadth() as f64),
        ("length", [Value::Null]) => return Err(Stop::Error),
        ("keys", [map]) => Value::list(map.fields()?.keys().cloned().map(Value::Text))?,
        ("values", [map]) => Value::list(map.fields()?.values().cloned())?,
        ("lookup", [map, key, default @ ..]) if default.len() < 2 => {
            match (map.fields()?.get(&key.as_text()?), default) {
                (None, [default]) if map.holds_text() && !default.is_null() => Value::Text(default.as_text()?),
                // A map converts the default to the type of its members, and an object does not.
                (None, [default]) if map.shape() != Shape::Structure => default.shapeless(),
                (found, _) => found.or(default.first()).cloned().ok_or(Stop::Error)?,
            }
        }
        ("merge", _) => {
            let maps = arguments.iter().filter(|map| !map.is_null()).map(Value::fields).collect::<Outcome<Vec<_>>>()?;
            let merged = Value::map(maps.into_iter().flatten().map(|(key, value)| (key.clone(), value.clone())))?;
            match arguments {
                _ if has_a_structure(arguments) => merged.shaped(Shape::Structure),
                [_, ..] if arguments.iter().all(Value::holds_text) => merged.typed(true),
                _ => merged,
            }
        }
        ("zipmap", [keys, values]) => {
            let (keys, values) = (keys.items()?, list(values)?);
            known(keys.len() == values.len())?;
            Value::map(texts(keys)?.into_iter().zip(values.iter().cloned()))?
        }
        ("matchkeys", [values, keys, wanted]) => {
            let (values, keys, wanted) = (unified(values.items()?.to_vec())?, keys.items()?, wanted.items()?);
            known(values.len() == keys.len() && keys.iter().chain(wanted).all(|key| matches!(key, Value::Text(_))))?;
            let wanted = HashSet::<Text>::from_iter(texts(wanted)?);
            Value::list(texts(keys)?.iter().zip(values).filter(|(key, _)| wanted.contains(*key)).map(|(_, it)| it))?
        }
        ("transpose", [map]) => transpose(map.fields()?)?,
        ("concat", [_, ..]) => {
            let items = arguments.iter().map(list).collect::<Outcome<Vec<_>>>()?.concat();
            // Lists are given one type, and tuples are not.
            let has_other = items.iter().any(|item| matches!(item, Value::Number(_) | Value::Bool(_)));
            known(!has_other || !arguments.iter().any(Value::holds_text))?;
            if has_a_structure(arguments) { Value::list(items)? } else { Value::list(items)?.shapeless() }
        }
        ("flatten", [nested]) => {
            let mut flat = Vec::new();
            flatten(nested.items()?, &mut flat)?;
            Value::list(flat)?
        }
        ("element", [items, index]) => {
            let (items, index) = (list(items)?, usize::try_from(index.as_whole()?).map_err(|_| Stop::Unknown)?);
            items[index.checked_rem(items.len()).ok_or(Stop::Error)?].clone()
        }
        ("slice", [items, start, end]) => {
            let bound = |bound: &Value| usize::try_from(bound.as_whole()?).map_err(|_| Stop::Error);
            Value::list(list(items)?.get(bound(start)?..bound(end)?).ok_or(Stop::Error)?.to_vec())?
        }
        ("reverse", [items]) => Value::list(items.items()?.iter().rev().cloned())?,
        ("sort", [items]) => {
            let mut texts = texts(items.items()?)?;
            texts.sort();
            Value::list(texts.into_iter().map(Value::Text))?
        }
        ("compact", [items]) => {
            let texts = items.items()?.iter().filter(|item| !item.is_null()).map(Value::as_text);
            let texts = texts.collect::<Outcome<Vec<_>>>()?;
            Value::list(texts.into_iter().filter(|text| !text.is_empty()).map(Value::Text))?
        }
        ("distinct", [items]) => {
            known(items.is_known())?;
            let mut seen = HashSet::new();
            Value::list(unified(items.items()?.to_vec())?.into_iter().filter(|item| seen.insert(item.fingerprint())))?
        }
        ("chunklist", [items, size]) => {
            let size = usize::try_from(size.as_whole()?).ok().filter(|size| *size > 0).ok_or(Stop::Unknown)?;
            let items = unified(items.items()?.to_vec())?;
            Value::list(items.chunks(size).map(|chunk| Value::list(chunk.to_vec())).collect::<Outcome<Vec<_>>>()?)?
        }
        ("contains", [items, wanted]) => {
            known(!wanted.is_null())?;
            Value::Bool(any(items.items()?.iter().map(|item| equals(item, wanted)))?)
        }
        ("index", [items, wanted]) => {
            let mut answers = list(items)?.iter().map(|item| equals(item, wanted)).enumerate();
            let (at, answer) = answers.find(|(_, answer)| *answer != Ok(false)).ok_or(Stop::Error)?;
            answer.map(|_| Value::number(at as f64))?
        }
        ("anytrue", [items]) => Value::Bool(any(items.items()?.iter().map(is_true))?),
        ("alltrue", [items]) => Value::Bool(!any(items.items()?.iter().map(|item| Ok(!is_true(item)?)))?),
        ("one", [items]) => match items.items()? {
            [] => Value::Null,
            [only] => only.clone(),
            _ => return Err(Stop::Error),
        },
        ("coalesce", _) => {
            let is_set = |value: &Value| !value.is_null() && !matches!(value, Value::Text(text) if text.is_empty());
            unified(arguments.to_vec())?.into_iter().find(is_set).ok_or(Stop::Error)?
        }
        ("coalescelist", _) => {
            let is_empty = |value: &&Value| list(value).is_ok_and(<[Value]>::is_empty);
            let first = arguments.iter().find(|value| !is_empty(value)).ok_or(Stop::Error)?;
            known(list(first).is_ok()).map(|()| first.clone())?
        }
        ("range", _) => range(arguments)?,
        ("setproduct", [_, _, ..]) => product(arguments)?,
        ("setunion" | "setintersection", [_, ..]) | ("setsubtract", [_, _]) => combine(name, arguments)?,
        _ => return Ok(None),
    }))
}

pub fn has_a_structure(values: &[Value]) -> bool {
    values.iter().any(|value| value.shape() == Shape::Structure)
}

fn known(is_known: bool) -> Outcome<()> {
    if is_known { Ok(()) } else { Err(Stop::Unknown) }
}

/// Some functions refuse a set. The result is unknown, since the set may have been converted to a list.
fn list(value: &Value) -> Outcome<&[Value]> {
    known(!matches!(value, Value::Set(_))).and(value.items())
}

fn texts(values: &[Value]) -> Outcome<Vec<Text>> {
    values.iter().map(Value::as_text).collect()
}

fn is_true(value: &Value) -> Outcome<bool> {
    if value.is_null() { Ok(false) } else { value.as_bool() }
}

/// One certain yes outweighs what is unknown.
fn any(answers: impl Iterator<Item = Outcome<bool>>) -> Outcome<bool> {
    let answers: Vec<_> = answers.collect();
    known(!answers.contains(&Err(Stop::Error)))?;
    if answers.contains(&Ok(true)) { Ok(true) } else { known(answers.iter().all(Result::is_ok)).map(|()| false) }
}

fn flatten(items: &[Value], into: &mut Vec<Value>) -> Outcome<()> {
    for item in items {
        // An unknown item may be a list, and Terraform's handling of a null depends on its type.
        known(!matches!(item, Value::Unknown | Value::Null))?;
        match item.items() {
            Ok(inner) => flatten(inner, into)?,
            Err(_) => into.push(item.clone()),
        }
    }
    Ok(())
}

fn transpose(fields: &Fields) -> Outcome {
    let mut turned = BTreeMap::<Text, Vec<Value>>::new();
    for (key, values) in fields {
        for value in texts(values.items()?)? {
            turned.entry(value).or_default().push(Value::Text(key.clone()));
        }
    }
    Value::map(turned.into_iter().map(|(key, keys)| Ok((key, Value::list(keys)?))).collect::<Outcome<Fields>>()?)
}

fn range(arguments: &[Value]) -> Outcome {
    let numbers = arguments.iter().map(|number| exact(number.as_number()?)).collect::<Outcome<Vec<_>>>()?;
    let (start, end, step) = match numbers[..] {
        [end] => (0.0, end, end.signum()),
        [start, end] => (start, end, (end - start).signum()),
        [start, end, step] if step != 0.0 && (end - start) * step >= 0.0 => (start, end, step),
        _ => return Err(Stop::Unknown),
    };
    let count = ((end - start) / step).ceil() as usize;
    check_weight(count)?;
    if count > LONGEST_RANGE {
        return Err(Stop::Error);
    }
    Value::list((0..count).map(|at| Value::number(start + step * at as f64)))
}

fn product(arguments: &[Value]) -> Outcome {
    let factors = arguments.iter().map(|factor| unified(factor.items()?.to_vec())).collect::<Outcome<Vec<_>>>()?;
    let count = factors.iter().map(Vec::len).fold(1, usize::saturating_mul);
    check_weight(count.saturating_mul(factors.len()))?;
    let row = |mut at: usize| {
        let mut row = Vec::new();
        for factor in factors.iter().rev() {
            row.push(factor[at % factor.len()].clone());
            at /= factor.len();
        }
        Value::list(row.into_iter().rev())
    };
    let rows = (0..count).map(row).collect::<Outcome<Vec<_>>>()?;
    if arguments.iter().any(|factor| matches!(factor, Value::Set(_))) { Value::set(rows) } else { Value::list(rows) }
}

fn combine(name: &str, arguments: &[Value]) -> Outcome {
    known(arguments.iter().all(Value::is_known))?;
    let sets = arguments.iter().map(Value::items).collect::<Outcome<Vec<_>>>()?;
    let mut all = unified(sets.concat())?.into_iter();
    if name == "setunion" {
        return Value::set(all);
    }
    let mut kept: Vec<_> = all.by_ref().take(sets[0].len()).map(|item| (item.fingerprint(), item)).collect();
    for set in &sets[1..] {
        let other: HashSet<String> = all.by_ref().take(set.len()).map(|item| item.fingerprint()).collect();
        kept.retain(|(fingerprint, _)| other.contains(fingerprint) == (name == "setintersection"));
    }
    Value::set(kept.into_iter().map(|(_, item)| item))
}
