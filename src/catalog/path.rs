//! Where a value is in an ARM body: the `path` column.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wildmatch::WildMatch;

use crate::model::projection::{field, is_empty, text, text_at};

/// The step to each value of a map.
const EVERY: &str = "*";

#[derive(Clone, Default)]
pub struct Path {
    /// As it was written.
    pub text: &'static str,
    /// The child whose body has it, such as `config/web`.
    pub child: Option<&'static str>,
    /// The first that has a value counts.
    routes: Vec<Vec<Step>>,
}

#[derive(Clone)]
struct Step {
    /// Empty for the place where the path starts.
    key: &'static str,
    picks: Vec<Pick>,
}

#[derive(Clone)]
enum Pick {
    /// A key, a glob, and whether to keep what fits it or what does not.
    Matching(&'static str, WildMatch, bool),
    Nth(usize),
}

impl Path {
    pub(super) fn parse(text: &'static str) -> Result<Self> {
        let child = text.split_once(':').map(|(child, _)| child).filter(|child| !child.contains('['));
        let own =
            |route: &'static str| child.and_then(|child| route.strip_prefix(child)?.strip_prefix(':')).unwrap_or(route);
        let route = |route| match own(route) {
            "." => Ok(Vec::new()),
            route => split_outside_brackets(route, '.').map(Step::parse).collect(),
        };
        Ok(Self { text, child, routes: split_outside_brackets(text, '|').map(route).collect::<Result<_>>()? })
    }

    /// The values that are set, with lists taken apart.
    pub fn values<'a>(&self, body: &'a Value) -> Vec<&'a Value> {
        self.first(body, |value| !is_empty(value))
    }

    /// An object counts even if it is empty: a projection may have dropped all its keys.
    pub(super) fn elements<'a>(&self, body: &'a Value) -> Vec<&'a Value> {
        self.first(body, |value| value.is_object() || !is_empty(value))
    }

    fn first<'a>(&self, body: &'a Value, counts: fn(&Value) -> bool) -> Vec<&'a Value> {
        let along = |route: &Vec<Step>| {
            let mut found = flattened(body);
            for step in route {
                found = found.into_iter().flat_map(|value| step.take(value)).collect();
            }
            found.retain(|value| counts(value));
            found
        };
        self.routes.iter().map(along).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// Whether Azure spells out that a list on the way has nothing in it.
    pub(super) fn meets_empty_list(&self, body: &Value) -> bool {
        self.routes.iter().any(|route| {
            let mut found = flattened(body);
            route.iter().any(|step| {
                let mut fields = found.iter().filter_map(|value| field(value.as_object()?, step.key));
                let is_met = fields.any(|value| value.as_array().is_some_and(Vec::is_empty));
                found = found.iter().flat_map(|value| step.take(value)).collect();
                is_met
            })
        })
    }

    /// A projection cannot name such a key, nor every key of a map.
    pub(super) fn has_dotted_key(&self) -> bool {
        self.routes.iter().flatten().any(|step| {
            let is_quoted = |pick: &Pick| matches!(pick, Pick::Matching(key, ..) if key.starts_with('"'));
            step.key.contains('.') || step.key == EVERY || step.picks.iter().any(is_quoted)
        })
    }

    /// It leads to one place in the resource's own body, whatever else that holds.
    pub(super) fn is_plain(&self) -> bool {
        let is_one_place = matches!(&self.routes[..], [route] if route.iter().all(|step| step.picks.is_empty()));
        is_one_place && self.child.is_none() && !self.has_dotted_key()
    }

    /// The key that holds its values, by the first alternative.
    pub fn last_key(&self) -> Option<&'static str> {
        Some(self.routes.first()?.last()?.key)
    }

    /// The keys that lead to its values, for each alternative.
    pub(super) fn ends(&self) -> impl Iterator<Item = String> {
        self.routes.iter().map(|route| dotted(route, ""))
    }

    /// The keys that lead to what its filters test.
    pub(super) fn tested(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for route in &self.routes {
            for (index, step) in route.iter().enumerate() {
                paths.extend(step.picks.iter().filter_map(|pick| match pick {
                    Pick::Matching(key, ..) => Some(dotted(&route[..=index], key)),
                    Pick::Nth(_) => None,
                }));
            }
        }
        paths
    }
}

impl Step {
    fn parse(text: &'static str) -> Result<Self> {
        ensure!(!text.is_empty(), "a path has an empty step");
        let Some((key, picks)) = text.split_once('[') else {
            return Ok(Self { key: text.trim_matches('"'), picks: Vec::new() });
        };
        let picks = picks.strip_suffix(']').context("a bracket is not closed")?.split("][");
        let picks = picks.map(|pick| match pick.split_once('=') {
            Some((key, glob)) => Ok(Pick::Matching(
                key.trim_end_matches('!'),
                WildMatch::new_case_insensitive(glob),
                !key.ends_with('!'),
            )),
            None => pick.parse().map(Pick::Nth).context("a bracket holds neither a filter nor an index"),
        });
        Ok(Self { key, picks: picks.collect::<Result<_>>()? })
    }

    fn take<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let mut found = match (self.key, value.as_object()) {
            ("", _) => flattened(value),
            (EVERY, Some(fields)) => fields.values().flat_map(flattened).collect(),
            (key, fields) => fields.and_then(|fields| field(fields, key)).map(flattened).unwrap_or_default(),
        };
        for pick in &self.picks {
            match pick {
                Pick::Matching(key, glob, fits) => {
                    found.retain(|one| glob.matches(&tested(one, key).unwrap_or_default()) == *fits)
                }
                Pick::Nth(index) => found = found.get(*index).copied().into_iter().collect(),
            }
        }
        found
    }
}

fn tested(element: &Value, key: &str) -> Option<String> {
    match key.strip_prefix('"') {
        Some(quoted) => field(element.as_object()?, quoted.trim_end_matches('"')).map(text),
        None => text_at(element, key),
    }
}

pub(super) fn flattened(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(flattened).collect(),
        other => vec![other],
    }
}

fn dotted(steps: &[Step], last: &str) -> String {
    let keys = steps.iter().map(|step| step.key).chain([last]);
    keys.filter(|key| !key.is_empty()).collect::<Vec<_>>().join(".")
}

fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut is_inside, mut is_quoted) = (false, false);
    text.split(move |letter| {
        is_inside = letter == '[' || is_inside && letter != ']';
        is_quoted ^= letter == '"';
        letter == separator && !is_inside && !is_quoted
    })
}
