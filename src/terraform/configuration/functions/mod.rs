//! Terraform's functions. None here reads a file or the clock, and one that is not here gives an unknown value.

mod collection;
mod decoding;
mod encoding;
mod format;
mod network;
pub mod path;
mod pattern;
mod text;
mod yaml;

pub use decoding::Format;
pub use encoding::of_bytes;

use super::types::unify;
use super::value::{Outcome, Stop, Vagueness, Value};

pub fn call(name: &str, arguments: &[Value]) -> Outcome {
    let families = [
        vague,
        path::call,
        collection::call,
        text::call,
        conversion,
        number,
        encoding::call,
        pattern::call,
        network::call,
    ];
    families.iter().find_map(|family| family(name, arguments).transpose()).unwrap_or(Err(Stop::Unknown))
}

/// The functions that can do something with text that depends on the machine.
fn vague(name: &str, arguments: &[Value]) -> Outcome<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("trimspace" | "chomp", [Value::Vague(Vagueness::LineEnds, text)]) => {
            Value::with_vague_line_ends(call(name, &[Value::Text(text.clone())])?.as_text()?)
        }
        ("format", [Value::Text(template), start @ Value::Vague(Vagueness::Path, _), rest @ ..]) => {
            let template = template.strip_prefix("%s").filter(|it| !it.contains('[')).ok_or(Stop::Unknown)?;
            Value::joined(&[start.clone(), format::format(template, rest)?])?
        }
        _ => return Ok(None),
    }))
}

/// These functions give back a part of an argument, and look at no more than its top.
fn only_picks(name: &str) -> bool {
    matches!(name, "lookup" | "element" | "one" | "coalescelist" | "nonsensitive")
}

/// These functions look at their arguments' members, and not into them.
fn is_shallow(name: &str) -> bool {
    matches!(name, "merge" | "concat" | "keys" | "values" | "slice" | "reverse" | "length")
}

/// The cost in evaluation steps.
pub fn cost(name: &str, arguments: &[Value]) -> usize {
    match (name, arguments) {
        ("length", [Value::List(_) | Value::Set(_) | Value::Map(_)]) => 0,
        // What may be converted is gone through, so that it loses its shape.
        ("lookup", [_, _, default]) if default.has_a_shape() && !collection::has_a_structure(&arguments[..1]) => {
            default.weight()
        }
        ("concat", _) if !collection::has_a_structure(arguments) && arguments.iter().any(Value::has_a_shape) => {
            arguments.iter().map(Value::weight).sum()
        }
        _ if only_picks(name) => arguments.len(),
        _ if is_shallow(name) => arguments.iter().map(|argument| 1 + argument.breadth()).sum(),
        _ => pattern::cost(name, arguments) + arguments.iter().map(Value::weight).sum::<usize>(),
    }
}

pub fn cost_of_result(name: &str, result: &Value) -> usize {
    if only_picks(name) || is_shallow(name) { 0 } else { result.weight() }
}

/// Whether the function could fail on a part of an argument that is unknown, or on the type of a null.
pub fn may_hide_an_error(name: &str, arguments: &[Value]) -> bool {
    let is_sound =
        |value: &Value| value.is_known() || matches!(value, Value::Vague(kind, _) if *kind != Vagueness::NewId);
    !only_picks(name) && !is_shallow(name) && !arguments.iter().all(is_sound)
        || name == "merge" && !arguments.is_empty() && arguments.iter().all(Value::is_null)
}

/// Terraform calculates with 512 bits. An `f64` agrees with it where nothing was rounded.
pub fn exact(number: f64) -> Outcome<f64> {
    let is_exact = number.fract() == 0.0 && number.abs() < 1e12 || (number * 64.0).fract() == 0.0 && number.abs() < 1e6;
    if is_exact { Ok(number) } else { Err(Stop::Unknown) }
}

fn conversion(name: &str, arguments: &[Value]) -> Outcome<Option<Value>> {
    let [value] = arguments else { return Ok(None) };
    Ok(Some(match name {
        "nonsensitive" => value.clone(),
        "tostring" | "tonumber" | "tobool" | "tolist" | "toset" | "tomap" if value.is_null() => Value::Null,
        "tostring" => Value::Text(value.as_text()?),
        "tonumber" => Value::number(value.as_number()?),
        "tobool" => Value::Bool(value.as_bool()?),
        "tolist" => Value::list(unified(value.items()?.to_vec())?)?.typed(value.holds_text()),
        "toset" => Value::set(unified(value.items()?.to_vec())?)?,
        "tomap" => {
            let fields = value.fields()?;
            Value::map(fields.keys().cloned().zip(unified(fields.values().cloned().collect())?))?
                .typed(value.holds_text())
        }
        _ => return Ok(None),
    }))
}

/// Values that may share no type are an error that `try` could see, so nothing of them is known.
fn unified(values: Vec<Value>) -> Outcome<Vec<Value>> {
    let were_known = values.iter().all(Value::is_known);
    let values = unify(values)?;
    if were_known && !values.iter().all(Value::is_known) { Err(Stop::Unknown) } else { Ok(values) }
}

fn number(name: &str, arguments: &[Value]) -> Outcome<Option<Value>> {
    let all = |values: &[Value]| values.iter().map(Value::as_number).collect::<Outcome<Vec<_>>>();
    Ok(Some(Value::number(match (name, arguments) {
        ("abs", [number]) => number.as_number()?.abs(),
        ("ceil", [number]) => number.as_number()?.ceil(),
        ("floor", [number]) => number.as_number()?.floor(),
        ("signum", [number]) => number.as_whole()?.signum() as f64,
        ("min", _) => all(arguments)?.into_iter().reduce(f64::min).ok_or(Stop::Error)?,
        ("max", _) => all(arguments)?.into_iter().reduce(f64::max).ok_or(Stop::Error)?,
        ("pow", [base, power]) => exact(exact(base.as_number()?)?.powf(power.as_whole()? as f64))?,
        ("sum", [list]) if list.items()?.is_empty() => return Err(Stop::Error),
        ("sum", [list]) => all(list.items()?)?.into_iter().try_fold(0.0, |sum, one| exact(sum + exact(one)?))?,
        ("parseint", [Value::Text(digits), base]) => {
            let base = u32::try_from(base.as_whole()?).ok().filter(|base| (2..=36).contains(base));
            i64::from_str_radix(digits, base.ok_or(Stop::Unknown)?).map_err(|_| Stop::Unknown)? as f64
        }
        _ => return Ok(None),
    })))
}
