//! Text under a secret's name is unknown, as if it were marked `sensitive`. So nothing that is made of it is shown.

use super::value::{Outcome, Value};
use crate::model::secrets::{is_secret_under, names_a_secret};

#[derive(Clone)]
pub struct Screened {
    pub value: Value,
    pub had_secrets: bool,
}

impl Screened {
    /// `name` is what the whole value is called, if anything.
    pub fn of(name: &str, value: Value) -> Self {
        let changed = without_secrets(Some(name).filter(|name| names_a_secret(name)), &value);
        Self { had_secrets: changed.is_some(), value: changed.unwrap_or(value) }
    }
}

/// `label` is the nearest secret name around the value. The result is `None` if nothing is taken out.
fn without_secrets(label: Option<&str>, value: &Value) -> Option<Value> {
    let rebuilt: Outcome = match value {
        Value::Text(text) | Value::Vague(_, text) => return is_secret_under(label?, text).then_some(Value::Unknown),
        Value::Number(number) => return is_secret_under(label?, &number.to_string()).then_some(Value::Unknown),
        Value::Set(items) => {
            return items.members.iter().find_map(|it| without_secrets(label, it)).map(|_| Value::Unknown);
        }
        Value::List(items) => Value::list(members(items.members.iter().map(|item| (label, item)))?),
        Value::Map(fields) => {
            let each =
                fields.members.iter().map(|(key, field)| (names_a_secret(key).then_some(&**key).or(label), field));
            Value::map(fields.members.keys().cloned().zip(members(each)?))
        }
        _ => return None,
    };
    Some(
        rebuilt
            .map_or(Value::Unknown, |new| if value.holds_text() { new.typed(true) } else { new }.shaped(value.shape())),
    )
}

fn members<'a>(each: impl Iterator<Item = (Option<&'a str>, &'a Value)>) -> Option<Vec<Value>> {
    let all: Vec<_> = each.map(|(label, old)| (without_secrets(label, old), old)).collect();
    let is_changed = all.iter().any(|(new, _)| new.is_some());
    is_changed.then(|| all.into_iter().map(|(new, old)| new.unwrap_or_else(|| old.clone())).collect())
}
