//! Values and blocks as HCL. Text stays text: nothing in it is a template, and nothing moves a terminal.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::align::aligned;
use crate::model::text::is_active;

/// These would end a map's key, or begin a `for`.
const KEYWORDS: [&str; 6] = ["for", "if", "in", "null", "true", "false"];
/// A new block begins with these, as people write them.
const LEADING: [&str; 4] = ["count", "provider", "name", "resource_group_name"];

/// On one line.
pub fn literal(value: &Json) -> String {
    match value {
        Json::String(text) => quoted(text),
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", ")),
        Json::Object(fields) if fields.is_empty() => "{}".to_owned(),
        Json::Object(fields) => {
            let each = fields.iter().map(|(name, field)| format!("{} = {}", key(name), literal(field)));
            format!("{{ {} }}", Vec::from_iter(each).join(", "))
        }
        Json::Number(number) => {
            number.as_f64().filter(|_| number.is_f64()).map_or(value.to_string(), |it| it.to_string())
        }
        _ => value.to_string(),
    }
}

pub fn quoted(text: &str) -> String {
    visible(&hcl::Expression::from(text).to_string())
}

/// HCL, JSON and YAML have the same escape for a character that a terminal would obey.
pub fn visible(quoted: &str) -> String {
    let spell = |it: char| if is_active(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() };
    quoted.chars().map(spell).collect()
}

pub fn is_a_word(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
}

pub fn key(name: &str) -> String {
    if is_a_word(name) && !KEYWORDS.contains(&name) { name.to_owned() } else { quoted(name) }
}

pub fn is_blocks(value: &Json) -> bool {
    value[0].is_object()
}

/// Lines with no indent of their own. `code` has the top-level arguments that are expressions.
pub fn block(heading: &str, arguments: &Json, code: &HashMap<&str, String>) -> String {
    let all = || arguments.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let written = all().filter(|(name, value)| !is_blocks(value) && !value.is_null() && !code.contains_key(name));
    let written = written.map(|(name, value)| (name, literal(value)));
    let mut lines: Vec<_> = written.chain(code.iter().map(|(name, text)| (*name, text.clone()))).collect();
    lines.sort_by_key(|(name, _)| {
        (
            LEADING.iter().position(|it| it == name).unwrap_or(LEADING.len()),
            *name == "tags",
            !code.contains_key(name),
            *name,
        )
    });
    let lines = aligned(&String::from_iter(lines.iter().map(|(name, text)| format!("{name} = {text}\n"))));
    let nested = all().filter(|(_, value)| is_blocks(value)).flat_map(|(name, blocks)| {
        blocks.as_array().into_iter().flatten().map(|inner| block(name, inner, &HashMap::new()) + "\n")
    });
    let parts = Vec::from_iter(Some(lines).filter(|lines| !lines.is_empty()).into_iter().chain(nested));
    if parts.is_empty() {
        format!("{heading} {{}}")
    } else {
        format!("{heading} {{\n{}}}", indented(&parts.join("\n"), "  "))
    }
}

pub fn indented(lines: &str, indent: &str) -> String {
    lines
        .split_inclusive('\n')
        .map(|line| if line == "\n" { line.to_owned() } else { format!("{indent}{line}") })
        .collect()
}

/// Respells one ID and no other, and keeps the reference that orders the apply.
pub fn respelled(test: Option<&str>, expression: &str, written: &Json, in_azure: &Json) -> String {
    let test = test.map(|test| format!("{test} && ")).unwrap_or_default();
    let old = if expression.contains(' ') { format!("({expression})") } else { expression.to_owned() };
    format!("{test}{old} == {} ? {} : {old}", literal(written), literal(in_azure))
}
