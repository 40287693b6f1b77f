//! Functions of text.

use super::super::value::{Outcome, Stop, Value, check_length, check_weight};
use super::{format, pattern};

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Option<Value>> {
    let text = |at: usize| arguments[at].as_text();
    Ok(Some(match (name, arguments) {
        ("lower", [_]) => recase(&text(0)?, char::to_lowercase)?,
        ("upper", [_]) => recase(&text(0)?, char::to_uppercase)?,
        ("title", [_]) => title(&text(0)?)?,
        ("trimspace", [_]) => Value::text(text(0)?.trim()),
        ("chomp", [_]) => Value::text(text(0)?.trim_end_matches(['\r', '\n'])),
        ("trim", [_, _]) => {
            let cut: std::collections::HashSet<char> = text(1)?.chars().collect();
            Value::text(text(0)?.trim_matches(|character| cut.contains(&character)))
        }
        ("trimprefix", [whole, _]) => {
            text(0)?.strip_prefix(&*text(1)?).map_or(Value::Text(whole.as_text()?), Value::text)
        }
        ("trimsuffix", [whole, _]) => {
            text(0)?.strip_suffix(&*text(1)?).map_or(Value::Text(whole.as_text()?), Value::text)
        }
        ("startswith", [_, _]) => Value::Bool(text(0)?.starts_with(&*text(1)?)),
        ("endswith", [_, _]) => Value::Bool(text(0)?.ends_with(&*text(1)?)),
        ("strcontains", [_, _]) => Value::Bool(text(0)?.contains(&*text(1)?)),
        ("strrev", [_]) => Value::text(String::from_iter(characters(&text(0)?)?.iter().rev())),
        ("substr", [_, offset, length]) => substring(&text(0)?, offset.as_whole()?, length.as_whole()?)?,
        ("split", [_, _]) => {
            let (separator, whole) = (text(0)?, text(1)?);
            check_weight(whole.matches(&*separator).count())?;
            let parts = whole.split(&*separator).filter(|part| !separator.is_empty() || !part.is_empty());
            Value::list(parts.map(Value::text))?
        }
        ("join", [_, lists @ ..]) if !lists.is_empty() => {
            let items = lists.iter().map(Value::items).collect::<Outcome<Vec<_>>>()?.concat();
            let (separator, parts) = (text(0)?, items.iter().map(Value::as_text).collect::<Outcome<Vec<_>>>()?);
            check_length(parts.iter().map(|part| part.len() + separator.len()).sum())?;
            Value::text(parts.join(&separator))
        }
        ("replace", [_, _, _]) => {
            let (whole, old, new) = (text(0)?, text(1)?, text(2)?);
            if let Some(expression) = old.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
                return pattern::replace(&whole, expression, &new).map(Some);
            }
            check_length(whole.len() + whole.matches(&*old).count().saturating_mul(new.len()))?;
            Value::text(whole.replace(&*old, &new))
        }
        ("indent", [spaces, _]) => {
            let (spaces, whole) = (usize::try_from(spaces.as_whole()?).map_err(|_| Stop::Unknown)?, text(1)?);
            check_length(whole.len().saturating_add(spaces.saturating_mul(1 + whole.matches('\n').count())))?;
            Value::text(whole.replace('\n', &format!("\n{}", " ".repeat(spaces))))
        }
        ("format", [_, values @ ..]) => format::format(&text(0)?, values)?,
        ("formatlist", [_, values @ ..]) => format::each(&text(0)?, values)?,
        _ => return Ok(None),
    }))
}

/// Terraform counts grapheme clusters. Below the combining marks, each character is one.
pub fn characters(text: &str) -> Outcome<Vec<char>> {
    let is_simple = text.chars().all(|character| character < '\u{300}' && character != '\r');
    if is_simple { Ok(text.chars().collect()) } else { Err(Stop::Unknown) }
}

/// Go maps one character to one, where Rust may give several.
fn recase<I: ExactSizeIterator<Item = char>>(text: &str, map: fn(char) -> I) -> Outcome {
    let mapped = text.chars().map(|character| Some(map(character)).filter(|all| all.len() == 1)?.next());
    mapped.collect::<Option<String>>().map(Value::text).ok_or(Stop::Unknown)
}

fn title(text: &str) -> Outcome {
    let mut is_in_word = false;
    let titled = text.chars().map(|character| {
        let own = if is_in_word { character } else { character.to_ascii_uppercase() };
        is_in_word = character.is_ascii_alphanumeric() || character == '_';
        character.is_ascii().then_some(own)
    });
    titled.collect::<Option<String>>().map(Value::text).ok_or(Stop::Unknown)
}

fn substring(text: &str, offset: i64, length: i64) -> Outcome {
    let characters = characters(text)?;
    if offset < 0 && length == 0 {
        return Err(Stop::Unknown);
    }
    let start = if offset < 0 { offset + characters.len() as i64 } else { offset };
    let rest = characters.iter().skip(usize::try_from(start).map_err(|_| Stop::Unknown)?);
    Ok(Value::text(String::from_iter(rest.take(usize::try_from(length).unwrap_or(usize::MAX)))))
}
