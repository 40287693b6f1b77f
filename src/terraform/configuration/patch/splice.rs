//! Turns operations into changes of a file's text, in the style that the file has there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use serde_json::{Map, Value as Json, json};

use super::document::{Document, Syntax};
use super::literal::{block, is_a_word, key, literal, quoted, respelled, visible};
use super::members::Rearrangement;
use super::operation::{Action, New, Operation, Way};
use super::outline::{Kind, Node};

/// YAML takes these for no text.
const YAML_WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

pub struct Splice {
    pub range: Range<usize>,
    /// With LF line ends.
    pub text: String,
    /// It may move the columns of the lines around it.
    pub moves_columns: bool,
}

/// By their tests. The change that has none sorts first.
type Cases<'o, T> = BTreeMap<Option<&'o str>, T>;

/// All that is done at one node.
#[derive(Default)]
struct Work<'o> {
    written: Cases<'o, Vec<&'o New>>,
    merged: Cases<'o, Map<String, Json>>,
    respelled: Vec<(Option<&'o str>, &'o Json, &'o Json)>,
    added: BTreeMap<&'o str, Cases<'o, Vec<&'o New>>>,
    ignored: BTreeSet<&'o str>,
    imported: BTreeMap<&'o str, Cases<'o, &'o str>>,
    members: Rearrangement,
}

impl Document {
    /// `None` if a place is not there, or two changes overlap.
    pub fn splices(&self, operations: &[&Operation]) -> Option<Vec<Splice>> {
        let mut all: BTreeMap<_, (&Node, Work<'_>)> = BTreeMap::new();
        for Operation { place, action, test } in operations {
            let (mut nodes, test) = (self.find(place)?, test.as_deref());
            let removed = if *action == Action::Remove { nodes.pop() } else { None };
            let mut node = *nodes.last()?;
            if let Action::Ignore(_) = action {
                let inner = ["lifecycle", "ignore_changes"].map(|name| Way::Member(name.into()));
                node = inner.iter().scan(node, |at, way| at.child(way).inspect(|it| *at = it)).last().unwrap_or(node);
            }
            let order = (node.span.start, std::ptr::from_ref(node));
            let work = &mut all.entry(order).or_insert_with(|| (node, Work::default())).1;
            match action {
                Action::Write(new) => work.written.entry(test).or_default().push(new),
                Action::Remove => work.members.removed.extend(removed.map(|it| it.start)),
                Action::Add(name, new) => work.added.entry(name).or_default().entry(test).or_default().push(new),
                Action::Append(item) => work.members.added.push(self.value(item, node.children.last())),
                Action::AddBlock(name, arguments) => work.members.blocks.push(nested_block(name, arguments, test)),
                Action::Merge(name, value) => drop(work.merged.entry(test).or_default().insert(name.clone(), value.clone())),
                Action::Respell { written, in_azure } => work.respelled.push((test, written, in_azure)),
                Action::Ignore(reference) => drop(work.ignored.insert(reference)),
                Action::Import { address, id } => drop(work.imported.entry(address).or_default().insert(test, id)),
                Action::Declare(text) => work.members.blocks.push(text.clone()),
            }
        }
        let mut splices = Vec::new();
        for (node, work) in all.into_values() {
            splices.extend(self.around(node, &work)?);
            splices.extend(self.within(node, work)?);
        }
        splices.sort_by_key(|it| (it.range.start, it.range.end));
        splices.is_sorted_by(|one, next| one.range.end <= next.range.start).then_some(splices)
    }

    /// Replaces the node's value, or wraps it.
    fn around(&self, node: &Node, work: &Work<'_>) -> Option<Vec<Splice>> {
        let Range { start, end } = node.span;
        let (mut front, mut back, mut middle) = (String::new(), String::new(), None);
        for (test, new) in &work.written {
            let value = self.value(&New::joined(new), Some(node));
            match test {
                Some(test) => front += &format!("{test} ? {value} : "),
                None => middle = Some(if start == end { format!(" {value}") } else { value }),
            }
        }
        for (test, written, in_azure) in &work.respelled {
            middle = Some(respelled(*test, middle.as_deref().unwrap_or(&self.text[start..end]), written, in_azure));
        }
        let (mut layers, mut filters) = (String::new(), Vec::new());
        for (test, members) in &work.merged {
            let (gone, set): (Map<_, _>, Map<_, _>) = members.clone().into_iter().partition(|(_, it)| it.is_null());
            let only = test.map(|test| format!("{test} && ")).unwrap_or_default();
            filters.extend(gone.keys().map(|name| format!("!({only}key == {})", quoted(name))));
            layers.extend(Some(literal(&set.into())).filter(|map| map != "{}").map(|map| match test {
                Some(test) => format!(", {test} ? {map} : {{}}"),
                None => format!(", {map}"),
            }));
        }
        if !layers.is_empty() {
            (front, back) = (front + "merge(", layers + ")");
        }
        if !filters.is_empty() {
            front += "{ for key, value in ";
            back = format!(" : key => value if {} }}{back}", filters.join(" && "));
        }
        if node.kind == Kind::Heredoc && (self.syntax != Syntax::Hcl || !back.is_empty()) {
            return None;
        }
        let rest = &self.text[end..self.lines_around(start..end).end];
        let moves_columns = rest.contains(['#', '/']) || self.text[start..end].contains('\n');
        let splice = |range, text| Splice { range, text, moves_columns };
        let splices = match middle {
            Some(middle) => vec![splice(start..end, front + &middle + &back)],
            None => vec![splice(start..start, front), splice(end..end, back)],
        };
        Some(splices.into_iter().filter(|it| !it.text.is_empty()).collect())
    }

    /// Adds to the node's members, and takes from them.
    fn within(&self, node: &Node, Work { added, ignored, imported, mut members, .. }: Work<'_>) -> Option<Vec<Splice>> {
        for (name, cases) in added {
            let value = |new: &Vec<&New>| self.value(&New::joined(new), node.children.last());
            let tested = cases.iter().filter_map(|(test, new)| Some(format!("{} ? {} : ", (*test)?, value(new))));
            let value = String::from_iter(tested) + &cases.get(&None).map_or("null".to_owned(), value);
            members.added.push(match (self.syntax, node.kind) {
                (Syntax::Hcl, Kind::Map) => format!("{} = {value}", key(name)),
                (Syntax::Hcl, _) => format!("{name} = {value}"),
                (Syntax::Yaml, _) if is_bare(name) => format!("{name}: {value}"),
                _ => format!("{}: {value}", visible(&json!(name).to_string())),
            });
        }
        let list = format!("ignore_changes = [{}]", Vec::from_iter(ignored.iter().copied()).join(", "));
        match node.name() {
            _ if ignored.is_empty() => {}
            Some("ignore_changes") => members.added.extend(ignored.into_iter().map(str::to_owned)),
            Some("lifecycle") => members.added.push(list),
            _ => members.blocks.push(format!("lifecycle {{\n  {list}\n}}")),
        }
        members.blocks.extend(imported.into_iter().map(|(address, ids)| import_block(address, &ids)));
        self.rearrange(node, members)
    }

    /// `like` is what it replaces or follows, whose style it takes.
    fn value(&self, value: &Json, like: Option<&Node>) -> String {
        match (self.syntax, value) {
            (Syntax::Hcl, _) => literal(value),
            (Syntax::Yaml, Json::String(text)) if is_bare(text) && like.is_some_and(|it| it.kind == Kind::Bare) => {
                text.clone()
            }
            _ => visible(&value.to_string()),
        }
    }
}

fn is_bare(text: &str) -> bool {
    is_a_word(text) && !text.starts_with('_') && !YAML_WORDS.contains(&text.to_lowercase().as_str())
}

fn nested_block(name: &str, arguments: &Json, test: Option<&str>) -> String {
    let Some(test) = test else { return block(name, arguments, &HashMap::new()) };
    let each = HashMap::from([("for_each", format!("{test} ? [1] : []"))]);
    block(&format!("dynamic \"{name}\""), &json!({"content": [arguments]}), &each)
}

/// Terraform takes one block for an address, so that one serves every environment that needs it.
fn import_block(address: &str, ids: &Cases<'_, &str>) -> String {
    if let Some(id) = ids.get(&None) {
        return format!("import {{\n  to = {address}\n  id = {}\n}}", quoted(id));
    }
    let each = ids.iter().filter_map(|(test, id)| Some(format!("{} ? [{}] : ", (*test)?, quoted(id))));
    format!("import {{\n  for_each = {}[]\n  to       = {address}\n  id       = each.value\n}}", String::from_iter(each))
}
