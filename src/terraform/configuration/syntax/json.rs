//! From Terraform's JSON syntax to our tree. Raw values borrow from the text, which gives their lines.

use std::fmt;
use std::sync::Arc;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::super::limit::{Limit, NESTING};
use super::super::value::{Text, Value};
use super::{Attribute, Block, Body, Expr, Lines, native, pointer, unparsed};
use crate::catalog::catalog;
use crate::model::report::{Gap, Source};

type Members<'a> = Vec<(String, &'a RawValue)>;

pub fn configuration(name: &Arc<str>, text: &str) -> Result<Body, Gap> {
    let file = File { text, lines: Lines::of(name, text) };
    let mut body = Body::default();
    for top in file.each(file.top()?)? {
        for (kind, raw) in file.members(top)? {
            let labels = match kind.as_str() {
                "resource" | "data" => 2,
                "variable" | "output" | "module" | "provider" => 1,
                "terraform" | "locals" | "moved" | "import" | "removed" => 0,
                _ => continue,
            };
            file.blocks(&kind, labels, &[], raw, &[], &mut body.blocks)?;
        }
    }
    Ok(body)
}

pub fn variables(name: &Arc<str>, text: &str) -> Result<Body, Gap> {
    let file = File { text, lines: Lines::of(name, text) };
    let attribute = |(name, raw): (String, _)| file.attribute(&name, raw, Strings::Plain);
    let attributes = file.members(file.top()?)?.into_iter().map(attribute).collect::<Result<_, _>>()?;
    Ok(Body { attributes, blocks: Vec::new() })
}

#[derive(Clone, Copy)]
enum Strings {
    Plain,
    Templates,
    Expressions,
}

struct File<'a> {
    text: &'a str,
    lines: Lines,
}

impl<'a> File<'a> {
    fn top(&self) -> Result<&'a RawValue, Gap> {
        let source = |line: usize| Source { file: self.lines.file.clone(), line: line.max(1) };
        serde_json::from_str(self.text).map_err(|error| unparsed(&source(error.line())))
    }

    fn source(&self, raw: &RawValue) -> Source {
        self.lines.at(raw.get().as_ptr().addr() - self.text.as_ptr().addr())
    }

    fn members(&self, raw: &'a RawValue) -> Result<Members<'a>, Gap> {
        serde_json::Deserializer::from_str(raw.get()).deserialize_map(InOrder).map_err(|_| unparsed(&self.source(raw)))
    }

    /// An array's elements, or the one value that stands for them.
    fn each(&self, raw: &'a RawValue) -> Result<Vec<&'a RawValue>, Gap> {
        match raw.get() {
            "null" => Ok(Vec::new()),
            text if text.starts_with('[') => serde_json::from_str(text).map_err(|_| unparsed(&self.source(raw))),
            _ => Ok(vec![raw]),
        }
    }

    /// `outer` has the kind and labels of each block that these are in.
    fn blocks(
        &self,
        kind: &str,
        wanted: usize,
        labels: &[Text],
        raw: &'a RawValue,
        outer: &[(&str, &[Text])],
        into: &mut Vec<Block>,
    ) -> Result<(), Gap> {
        if outer.len() > NESTING {
            return Err(Limit::Nesting.at(&self.source(raw)));
        }
        for raw in self.each(raw)? {
            if labels.len() == wanted {
                let body = self.body(raw, &[outer, &[(kind, labels)]].concat())?;
                into.push(Block { kind: kind.into(), labels: labels.to_vec(), source: self.source(raw), body });
                continue;
            }
            for (label, inner) in self.members(raw)?.into_iter().filter(|(label, _)| label != "//") {
                self.blocks(kind, wanted, &[labels, &[label.into()]].concat(), inner, outer, into)?;
            }
        }
        Ok(())
    }

    fn body(&self, raw: &'a RawValue, within: &[(&str, &[Text])]) -> Result<Body, Gap> {
        let mut body = Body::default();
        let kinds: Vec<&str> = within.iter().map(|(kind, _)| *kind).collect();
        for (name, raw) in self.members(raw)?.into_iter().filter(|(name, _)| name != "//") {
            let labels = match (&kinds[..], name.as_str()) {
                (["resource" | "data", ..], "dynamic") | (["terraform"], "backend") => Some(1),
                (["resource" | "removed"], "lifecycle") | (["terraform"], "cloud") => Some(0),
                ([_, .., "dynamic"], "content") | (["terraform", _], "workspaces") => Some(0),
                (["resource", ..], _) if is_block(within, &name, raw) => Some(0),
                _ => None,
            };
            let strings = match (&kinds[..], name.as_str()) {
                (["variable"], "type") | (["moved" | "removed" | "import"], "from" | "to") => Strings::Expressions,
                ([_, .., "dynamic"], "iterator") => Strings::Expressions,
                (["variable" | "terraform", ..] | [_, "lifecycle"], _) => Strings::Plain,
                _ => Strings::Templates,
            };
            match labels {
                Some(labels) => self.blocks(&name, labels, &[], raw, within, &mut body.blocks)?,
                None => body.attributes.push(self.attribute(&name, raw, strings)?),
            }
        }
        Ok(body)
    }

    fn attribute(&self, name: &str, raw: &'a RawValue, strings: Strings) -> Result<Attribute, Gap> {
        let value = self.expression(raw, strings, 0)?;
        let written = raw.get().strip_prefix("\"${").and_then(|text| text.strip_suffix("}\""));
        let pointer = written.and_then(|written| pointer(name, &value, &written.replace("\\\"", "\"")));
        Ok(Attribute { name: name.into(), source: self.source(raw), value, pointer })
    }

    fn expression(&self, raw: &'a RawValue, strings: Strings, depth: usize) -> Result<Expr, Gap> {
        if depth > NESTING {
            return Err(Limit::Nesting.at(&self.source(raw)));
        }
        let text = |text: &str| match strings {
            Strings::Plain => Expr::Value(Value::text(text)),
            // A string that Terraform never evaluates, such as a provisioner's, need not parse.
            Strings::Templates => native::template(text).unwrap_or(Expr::Value(Value::Unknown)),
            Strings::Expressions => native::expression(text).unwrap_or(Expr::Value(Value::Unknown)),
        };
        let inner = |raw| self.expression(raw, strings, depth + 1);
        Ok(match raw.get().as_bytes() {
            [b'[', ..] => Expr::List(self.each(raw)?.into_iter().map(inner).collect::<Result<_, _>>()?),
            [b'{', ..] => {
                let fields = self.members(raw)?.into_iter().map(|(key, raw)| Ok((text(&key), inner(raw)?)));
                Expr::Object(fields.collect::<Result<_, Gap>>()?)
            }
            _ => match serde_json::from_str(raw.get()) {
                Ok(serde_json::Value::String(string)) => text(&string),
                scalar => Expr::Value(scalar.ok().and_then(|it| Value::of_json(&it).ok()).unwrap_or(Value::Unknown)),
            },
        })
    }
}

/// Only a provider's schema tells a block from a map. The catalog knows it for all that is compared.
fn is_block(within: &[(&str, &[Text])], name: &str, raw: &RawValue) -> bool {
    let [(_, [terraform_type, _]), inner @ ..] = within else { return false };
    let Some(known) = catalog().terraform(terraform_type) else { return false };
    let first_element = raw.get().strip_prefix('[').unwrap_or(raw.get()).trim_start();
    if !first_element.starts_with('{') || matches!(inner, [.., ("dynamic", _)]) {
        return false;
    }
    let names = inner.iter().filter(|(kind, _)| *kind != "content");
    let names = names.map(|(kind, labels)| labels.first().map_or(*kind, |label| label));
    let prefix: String = names.chain([name]).flat_map(|name| [name, "."]).collect();
    let mut lines = known.attributes().iter().flat_map(|(name, attribute)| attribute.with_members(name));
    inner.is_empty() && known.mapping.children_in(name).is_some()
        || lines.any(|(line, _)| line.replace("[]", "").starts_with(&prefix))
}

/// A name may come twice, for two blocks.
struct InOrder;

impl<'a> Visitor<'a> for InOrder {
    type Value = Members<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
