//! A block's arguments, in the shape that a state gives them.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json};

use super::super::declaration::is_meta;
use super::super::syntax::{Attribute, Block, Body, Expr};
use super::super::value::{Outcome, Stop, Text, Vagueness, Value};
use super::repetition::check_instances;
use super::{Evaluator, Scope, Terraform};
use crate::model::body::BODY;

#[derive(Default)]
pub struct Arguments {
    pub values: Map<String, Json>,
    pub unknown: Unknown,
    /// The arguments that are the ID of a resource which is still to be created, each with that resource's name.
    pub new_ids: BTreeMap<Text, Text>,
}

/// Paths, each with whether something sensitive may have gone into it.
type Unknown = BTreeMap<Vec<String>, bool>;

impl<'a> Evaluator<'a, Terraform<'a>> {
    pub fn arguments(&mut self, body: &'a Body, scope: &Scope<'a>) -> Arguments {
        let mut unknown = Unknown::new();
        let values = self.body(body, scope, &[], &mut unknown);
        let is_an_id = |it: &&Attribute| it.name.ends_with("_id") || &*it.name == "scope";
        let open = body.attributes.iter().filter(is_an_id).filter(|it| !values.contains_key(&*it.name));
        let new_ids = open.filter_map(|it| match self.attribute(it, scope) {
            Value::Vague(Vagueness::NewId, name) => Some((it.name.clone(), name)),
            _ => None,
        });
        Arguments { new_ids: new_ids.collect(), values, unknown }
    }

    fn body(&mut self, body: &'a Body, scope: &Scope<'a>, outer: &[&str], unknown: &mut Unknown) -> Map<String, Json> {
        let is_argument = |name: &str| !outer.is_empty() || !is_meta(name);
        let mut values = Map::new();
        for attribute in body.attributes.iter().filter(|attribute| is_argument(&attribute.name)) {
            let before = self.secrets;
            let value = self.located(&attribute.source, |this| {
                let value = this.evaluate(without_encoding(attribute, body), scope)?;
                this.spend(value.weight()).map(|()| value)
            });
            let json = known_part(&value, &[outer, &[&attribute.name]].concat(), unknown);
            self.mark_secrets(before, &[outer, &[&attribute.name]].concat(), unknown);
            values.extend(json.map(|json| (attribute.name.to_string(), json)));
        }
        let mut lists: BTreeMap<&str, Option<Vec<Json>>> = BTreeMap::new();
        for block in body.blocks.iter().filter(|block| is_argument(block.name())) {
            let path = [outer, &[block.name()]].concat();
            let (mut members, before) = (None, self.secrets);
            self.located(&block.source, |this| {
                members = Some(this.members(block, scope, &path, unknown)?);
                Ok(Value::Null)
            });
            match (lists.entry(block.name()).or_insert(Some(Vec::new())), members) {
                (Some(list), Some(members)) => list.extend(members),
                (list, _) => {
                    *list = None;
                    note(&path, unknown);
                }
            }
            if block.is_dynamic() {
                self.mark_secrets(before, &path, unknown);
            }
        }
        values.extend(lists.into_iter().filter_map(|(name, list)| Some((name.to_owned(), list?.into()))));
        values
    }

    /// Marks what is unknown under `path`, if something sensitive was met since the count was `before`.
    fn mark_secrets(&self, before: usize, path: &[&str], unknown: &mut Unknown) {
        if self.secrets > before {
            let under = unknown.iter_mut().filter(|(own, _)| own.get(..path.len()).is_some_and(|start| start == path));
            under.for_each(|(_, is_secret)| *is_secret = true);
        }
    }

    fn members(
        &mut self,
        block: &'a Block,
        scope: &Scope<'a>,
        path: &[&str],
        unknown: &mut Unknown,
    ) -> Outcome<Vec<Json>> {
        self.spend(1)?;
        if !block.is_dynamic() {
            return Ok(vec![self.body(&block.body, scope, path, unknown).into()]);
        }
        let (each, content) = block.dynamic().ok_or(Stop::Unknown)?;
        let entries = self.evaluate(&each.value, scope)?.entries()?;
        check_instances(entries.len())?;
        let member = |(key, value)| {
            self.spend(4)?;
            Ok(self.body(&content.body, &scope.with_entry(block.iterator(), key, value), path, unknown).into())
        };
        entries.into_iter().map(member).collect()
    }
}

/// azapi 1.x takes its body as JSON text, of which one unknown member would leave nothing known.
pub(super) fn without_encoding<'a>(attribute: &'a Attribute, block: &Body) -> &'a Expr {
    let is_of_azapi = &*attribute.name == BODY && block.attribute("type").is_some();
    match &attribute.value {
        Expr::Call { name, arguments, expands_last: false } if is_of_azapi && &**name == "jsonencode" => {
            arguments.first().unwrap_or(&attribute.value)
        }
        whole => whole,
    }
}

fn note(path: &[&str], unknown: &mut Unknown) {
    unknown.entry(path.iter().map(|name| (*name).to_owned()).collect()).or_default();
}

fn known_part(value: &Value, path: &[&str], unknown: &mut Unknown) -> Option<Json> {
    let known = match value {
        Value::Null => return None,
        Value::Map(fields) => {
            let field =
                |(key, field): (&str, _)| Some((key.to_owned(), known_part(field, &[path, &[key]].concat(), unknown)?));
            Some(Json::Object(fields.members.iter().map(|(key, value)| (&**key, value)).filter_map(field).collect()))
        }
        Value::List(items) | Value::Set(items) => {
            items.members.iter().map(|it| known_part(it, path, unknown)).collect()
        }
        // A provider takes every tag as text.
        scalar if matches!(path, ["tags", _]) => scalar.as_text().ok().map(|text| (*text).into()),
        scalar => scalar.to_json().ok(),
    };
    if known.is_none() {
        note(path, unknown);
    }
    known
}
