//! `jsondecode`, `yamldecode` and `csvdecode`.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::super::limit::Limit;
use super::super::screening::Screened;
use super::super::value::{Outcome, Stop, Value, check_weight};
use super::yaml;

/// The crate takes quotes where Go refuses them.
static SOUND_QUOTES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(?:(?:"(?:[^"]|"")*"|[^",\n]*)(?:[,\n]|$))*$"#).expect("the expression is valid"));

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Yaml,
    Csv,
}

impl Format {
    pub fn decoded_by(function: &str) -> Option<Self> {
        match function {
            "jsondecode" => Some(Self::Json),
            "yamldecode" => Some(Self::Yaml),
            "csvdecode" => Some(Self::Csv),
            _ => None,
        }
    }

    pub fn decode(self, text: &str) -> Outcome<Screened> {
        let whole = match self {
            Self::Json => json(text),
            Self::Yaml => yaml::decode(text),
            Self::Csv => csv(text),
        };
        Ok(Screened::of("", whole?))
    }
}

fn json(text: &str) -> Outcome {
    Value::of_json(&serde_json::from_str(text).map_err(|error| match text.trim_start() {
        _ if error.to_string().starts_with("recursion limit") => Stop::Limit(Limit::Nesting),
        // Go's parser is the more lenient, but no JSON starts otherwise.
        start if start.starts_with(|first| "{[\"-0123456789tfn".contains(first)) => Stop::Unknown,
        _ => Stop::Error,
    })?)
}

fn csv(text: &str) -> Outcome {
    let text = text.replace("\r\n", "\n");
    if text.contains(['\r', '\u{feff}']) || text.contains('"') && !SOUND_QUOTES.is_match(&text) {
        return Err(Stop::Unknown);
    }
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let names = reader.headers().map_err(|_| Stop::Unknown)?.iter().map(|name| Value::text(name).as_text());
    let names = names.collect::<Outcome<Vec<_>>>()?;
    if names.is_empty() || HashSet::<_>::from_iter(&names).len() < names.len() {
        return Err(Stop::Unknown);
    }
    let mut weight = 0;
    let rows = reader.records().map(|row| {
        let row = Value::map(names.iter().cloned().zip(row.map_err(|_| Stop::Unknown)?.iter().map(Value::text)))?;
        weight += row.weight();
        check_weight(weight).map(|()| row)
    });
    Value::list(rows.collect::<Outcome<Vec<_>>>()?)
}
