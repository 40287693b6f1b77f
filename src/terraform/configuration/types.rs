//! The two places where Terraform's types decide a value: equality, and finding one type for several values.

use std::mem::discriminant;

use super::value::{Outcome, Shape, Stop, Value};

/// A list never equals a tuple, and a conversion that was not seen may have made `1` of `"1"`. So only scalars of one
/// type, and tuples and objects of them, are certainly equal.
pub fn equals(one: &Value, other: &Value) -> Outcome<bool> {
    match (one, other) {
        _ if differs(one, other) => Ok(false),
        (Value::Null, Value::Null) => Ok(true),
        _ if has_the_type_of(one, other) => Ok(true),
        _ => Err(Stop::Unknown),
    }
}

/// The values are known not to differ in their keys or lengths.
fn has_the_type_of(one: &Value, other: &Value) -> bool {
    match (one, other) {
        _ if one.is_scalar() => discriminant(one) == discriminant(other),
        _ if one.shape() != Shape::Structure || other.shape() != Shape::Structure => false,
        (Value::List(ours), Value::List(theirs)) => {
            ours.members.iter().zip(&theirs.members).all(|(one, other)| has_the_type_of(one, other))
        }
        (Value::Map(ours), Value::Map(theirs)) => {
            ours.members.values().zip(theirs.members.values()).all(|(one, other)| has_the_type_of(one, other))
        }
        _ => false,
    }
}

fn differs(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Unknown, _) | (_, Value::Unknown) => false,
        (Value::Null, _) | (_, Value::Null) => one.is_null() != other.is_null(),
        _ if one.is_opaque() || other.is_opaque() => false,
        _ if one.shape() != other.shape() && ![one.shape(), other.shape()].contains(&Shape::Doubtful) => true,
        (Value::List(ours), Value::List(theirs)) | (Value::Set(ours), Value::Set(theirs)) => {
            let (ours, theirs) = (&ours.members, &theirs.members);
            ours.len() != theirs.len() || ours.iter().zip(theirs).any(|(one, other)| differs(one, other))
        }
        (Value::List(_), Value::Set(_)) | (Value::Set(_), Value::List(_)) => false,
        (Value::Map(ours), Value::Map(theirs)) => {
            let (ours, theirs) = (&ours.members, &theirs.members);
            !ours.keys().eq(theirs.keys()) || ours.values().zip(theirs.values()).any(|(one, other)| differs(one, other))
        }
        _ => !one.is_scalar() || !other.is_scalar() || one.as_text() != other.as_text(),
    }
}

/// Converts the values to the type that they share, as a conditional does its results and a list its elements.
pub fn unify(mut values: Vec<Value>) -> Outcome<Vec<Value>> {
    values.iter_mut().for_each(|value| *value = value.shapeless());
    let mut typed: Vec<&mut Value> = values.iter_mut().filter(|it| !it.is_null() && !it.is_opaque()).collect();
    if typed.len() < 2 {
        return Ok(values);
    }
    if typed.iter().all(|value| value.is_scalar()) {
        if typed.iter().any(|value| matches!(value, Value::Text(_))) {
            for value in typed {
                *value = Value::Text(value.as_text()?);
            }
        } else if !typed.iter().all(|value| discriminant(&**value) == discriminant(&*typed[0])) {
            typed.into_iter().for_each(|value| *value = Value::Unknown);
        }
    } else if typed.iter().all(|value| value.items().is_ok()) {
        let has_set = typed.iter().any(|value| matches!(value, Value::Set(_)));
        let rows: Vec<_> = typed.iter().map(|value| value.items().unwrap_or_default().to_vec()).collect();
        let is_aligned = !has_set && rows.iter().all(|row| row.len() == rows[0].len());
        for (value, row) in typed.iter_mut().zip(unify_rows(rows, is_aligned)?) {
            **value = match value {
                // A tuple beside a set becomes a set, and a list stays a list.
                Value::List(_) if has_set && !row.is_empty() => Value::Unknown,
                _ if has_set => Value::set(row)?,
                _ => Value::list(row)?,
            };
        }
    } else if let Ok(maps) = typed.iter().map(|value| value.fields().cloned()).collect::<Outcome<Vec<_>>>() {
        let is_aligned = maps.iter().all(|map| map.keys().eq(maps[0].keys()));
        let rows = unify_rows(maps.iter().map(|map| map.values().cloned().collect()).collect(), is_aligned)?;
        for ((value, map), row) in typed.into_iter().zip(maps).zip(rows) {
            let unified = Value::map(map.into_keys().zip(row))?;
            *value = if is_aligned && !value.holds_text() { unified } else { unified.typed(value.holds_text()) };
        }
    } else {
        typed.into_iter().for_each(|value| *value = Value::Unknown);
    }
    Ok(values)
}

/// Collections of one shape are unified member by member. Otherwise all their members share a type.
fn unify_rows(mut rows: Vec<Vec<Value>>, is_aligned: bool) -> Outcome<Vec<Vec<Value>>> {
    if is_aligned {
        for at in 0..rows[0].len() {
            let column = unify(rows.iter().map(|row| row[at].clone()).collect())?;
            rows.iter_mut().zip(column).for_each(|(row, value)| row[at] = value);
        }
    } else {
        let all = unify(rows.concat())?;
        rows.iter_mut().flatten().zip(all).for_each(|(place, value)| *place = value);
    }
    Ok(rows)
}
