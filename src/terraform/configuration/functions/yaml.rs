//! YAML as Terraform's go-cty-yaml reads it. That follows libyaml, and the parser here follows YAML 1.2, so a document
//! on which the two may differ is unknown.

use std::collections::HashMap;
use std::sync::LazyLock;

use chrono::NaiveDate;
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput, StructureStyle, Tag};
use regex_lite::Regex;

use super::super::limit::{Limit, NESTING};
use super::super::value::{Fields, Outcome, Shape, Stop, Value, check_weight};

fn regex(expression: &str) -> Regex {
    Regex::new(expression).expect("the expression is valid")
}

static DECIMAL: LazyLock<Regex> = LazyLock::new(|| regex(r"^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$"));
static DATE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\d{4}-\d\d?-\d\d?$"));
/// Times, infinity, and what only some versions of Terraform take for a number.
static DOUBTFUL: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(\d{4}-\d\d?-\d\d?[Tt ].*|[-+]?(\.(inf|Inf|INF)|0[xXoObB][\da-fA-F_]+|[\d_]*\.?[\d_]+([eEpP][-+]?\d+)?))$")
});

struct Decoder<'t> {
    parser: Parser<'t, StrInput<'t>>,
    anchors: HashMap<usize, Value>,
    /// The elements so far, with each alias spelled out.
    weight: usize,
    /// Some colon starts a line or has a comma or a bracket right after it, where libyaml does not end a key.
    has_odd_colon: bool,
}

pub fn decode(text: &str) -> Outcome {
    let text = text.replace("\r\n", "\n");
    let is_odd = |it: char| it.is_control() && !matches!(it, '\n' | '\t') || "\u{2028}\u{2029}\u{feff}".contains(it);
    let has_leading_tab = text.lines().any(|line| line.trim_start_matches([' ', '-']).starts_with('\t'));
    let has_new_escape = text.contains('"') && ["\\/", "\\ud", "\\uD"].iter().any(|escape| text.contains(escape));
    if text.contains(is_odd) || has_leading_tab || has_new_escape {
        return Err(Stop::Unknown);
    }
    let options = granit_parser::options! {
        disallow_directives: true,
        block_scalar_eof_without_line_feed: true,
        emit_anchor_events: true,
        emit_comments: false,
    };
    let is_tight = |it: &[u8]| !b"\"'".contains(&it[0]) && it[1] == b':' && b",[]{}".contains(&it[2]);
    let mut decoder = Decoder {
        parser: Parser::new_from_str_with_options(&text, options),
        anchors: HashMap::new(),
        weight: 0,
        has_odd_colon: text.as_bytes().windows(3).any(is_tight)
            || text.lines().any(|line| line.trim_start().starts_with(':')),
    };
    let (Event::StreamStart, Event::DocumentStart(..)) = (decoder.next()?, decoder.next()?) else {
        return Err(Stop::Unknown);
    };
    let value = match decoder.next()? {
        Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..) => return Err(Stop::Unknown),
        first => decoder.node(first, 0, false)?,
    };
    match (decoder.next()?, decoder.next()?) {
        (Event::DocumentEnd, Event::StreamEnd) => Ok(value),
        (Event::DocumentEnd, Event::DocumentStart(true, _)) => Err(Stop::Error),
        _ => Err(Stop::Unknown),
    }
}

impl<'t> Decoder<'t> {
    fn next(&mut self) -> Outcome<Event<'t>> {
        let is_in_name = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_');
        match self.parser.next().ok_or(Stop::Unknown)? {
            Ok((Event::Anchor(_, name), _)) if name.chars().all(is_in_name) => self.next(),
            Ok((event, _)) => Ok(event),
            Err(error) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => Err(Stop::Limit(Limit::Nesting)),
            Err(_) => Err(Stop::Unknown),
        }
    }

    fn node(&mut self, event: Event<'t>, depth: usize, is_in_flow: bool) -> Outcome {
        if depth > NESTING {
            return Err(Stop::Limit(Limit::Nesting));
        }
        let before = self.weight;
        let (value, anchor) = match event {
            Event::Alias(anchor) => (self.anchors.get(&anchor).cloned().ok_or(Stop::Unknown)?, 0),
            Event::Scalar(text, ScalarStyle::Plain, ..)
                if is_in_flow && (self.has_odd_colon || text.contains('?') || text.starts_with(':')) =>
            {
                return Err(Stop::Unknown);
            }
            // Terraform reads a block as it reads a plain scalar, and then makes text of the result.
            Event::Scalar(text, style @ (ScalarStyle::Literal | ScalarStyle::Folded), anchor, tag) => {
                let value = scalar(&text, style, tag.as_deref())?;
                (value.as_text().map_or(value, Value::Text), anchor)
            }
            Event::Scalar(text, style, anchor, tag) => (scalar(&text, style, tag.as_deref())?, anchor),
            Event::SequenceStart(style, anchor, None) => {
                (self.sequence(depth + 1, style == StructureStyle::Flow)?, anchor)
            }
            Event::MappingStart(style, anchor, None) => {
                (self.mapping(depth + 1, style == StructureStyle::Flow)?, anchor)
            }
            _ => return Err(Stop::Unknown),
        };
        self.weight = self.weight.max(before + value.weight());
        check_weight(self.weight)?;
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn sequence(&mut self, depth: usize, is_flow: bool) -> Outcome {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(Value::list(items)?.shaped(Shape::Structure)),
                item => items.push(self.node(item, depth, is_flow)?),
            }
        }
    }

    /// The last mention of a key wins, even where that is in a merge.
    fn mapping(&mut self, depth: usize, is_flow: bool) -> Outcome {
        let mut fields = Fields::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(Value::map(fields)?.shaped(Shape::Structure)),
                Event::Scalar(text, ScalarStyle::Plain, 0, None) if text == "<<" => None,
                key @ Event::Scalar(_, _, 0, _) => Some(self.node(key, depth, is_flow)?),
                _ => return Err(Stop::Unknown),
            };
            let value = self.next().and_then(|event| self.node(event, depth, is_flow))?;
            match (key, &value) {
                (Some(key), _) => drop(fields.insert(key.as_text().map_err(|_| Stop::Unknown)?, value)),
                (None, Value::Map(merged)) => fields.extend(merged.members.clone()),
                // Only newer versions merge a list of maps.
                (None, _) => return Err(Stop::Unknown),
            }
        }
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Outcome {
    let radix = |prefix, radix| {
        let digits = text.strip_prefix(prefix).filter(|digits: &&str| !digits.starts_with('+'))?;
        u64::from_str_radix(digits, radix).ok()
    };
    Ok(match (text, tag) {
        ("<<", _) | ("~", Some(_)) => return Err(Stop::Unknown),
        (_, Some(tag)) if tag.is_yaml_core_schema_tag("str") => Value::text(text),
        (_, Some(_)) => return Err(Stop::Unknown),
        _ if matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) => Value::text(text),
        ("" | "~" | "null" | "Null" | "NULL", _) => Value::Null,
        ("y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON", _) => Value::Bool(true),
        ("n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF", _) => Value::Bool(false),
        (".nan" | ".NaN" | ".NAN", _) => return Err(Stop::Unknown),
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => Value::text(text),
        _ if DECIMAL.is_match(text) => Value::text(text).as_number().map_or(Value::Unknown, Value::number),
        _ if DATE.is_match(text) => NaiveDate::parse_from_str(text, "%Y-%m-%d")
            .map_or(Value::text(text), |date| Value::text(format!("{date}T00:00:00Z"))),
        _ => match radix("0x", 16).or(radix("0o", 8)) {
            Some(number) => Value::number(number as f64),
            None if DOUBTFUL.is_match(text) => Value::Unknown,
            None => Value::text(text),
        },
    })
}
