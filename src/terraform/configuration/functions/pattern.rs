//! Regular expressions, where Go and Rust read them alike.

use regex_lite::{Captures, Regex, RegexBuilder};

use super::super::value::{Outcome, Stop, Value, check_length};

/// Finding every match may take quadratic time, so longer text is left unknown.
const LONGEST_TEXT: usize = 1024;
const LARGEST_PROGRAM: usize = 32 << 10;

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Option<Value>> {
    let ("regex" | "regexall", [expression, text]) = (name, arguments) else { return Ok(None) };
    let text = text.as_text()?;
    let regex = compile(&expression.as_text()?, &text)?;
    let mut matches = regex.captures_iter(&text).map(|captures| found(&regex, &captures));
    match name {
        "regex" => matches.next().unwrap_or(Err(Stop::Error)).map(Some),
        _ => Value::list(matches.collect::<Outcome<Vec<_>>>()?).map(Some),
    }
}

pub fn replace(text: &str, expression: &str, replacement: &str) -> Outcome {
    let regex = compile(expression, text)?;
    check_length((text.len() + 1) * replacement.len())?;
    Ok(Value::text(regex.replace_all(text, replacement)))
}

/// The cost in evaluation steps, beyond reading the arguments.
pub fn cost(name: &str, arguments: &[Value]) -> usize {
    let text = match (name, arguments) {
        ("regex" | "regexall", [_, text]) => text,
        ("replace", [text, Value::Text(old), _]) if old.starts_with('/') => text,
        _ => return 0,
    };
    20 + 4 * text.weight().min(LONGEST_TEXT / 16).pow(2)
}

fn compile(expression: &str, text: &str) -> Outcome<Regex> {
    let differs = ["\\<", "\\>", "\\b{", "(?x", "(?R", "(?u"].iter().any(|syntax| expression.contains(syntax));
    let has_spaced_count =
        expression.split('{').skip(1).any(|rest| rest.split('}').next().is_some_and(|it| it.contains(' ')));
    if differs
        || has_spaced_count
        || text.contains('\x0b')
        || text.len() > LONGEST_TEXT
        || !text.is_ascii()
        || !expression.is_ascii()
    {
        return Err(Stop::Unknown);
    }
    RegexBuilder::new(expression).size_limit(LARGEST_PROGRAM).build().map_err(|_| Stop::Unknown)
}

fn found(regex: &Regex, captures: &Captures) -> Outcome {
    let groups = captures.iter().skip(1).map(|group| group.map_or(Value::Null, |group| Value::text(group.as_str())));
    let names: Vec<_> = regex.capture_names().flatten().collect();
    match (captures.len() - 1, names.len()) {
        (0, _) => Ok(Value::text(&captures[0])),
        (_, 0) => Value::list(groups),
        (all, named) if all == named => Value::map(names.into_iter().map(Into::into).zip(groups)),
        _ => Err(Stop::Error),
    }
}
