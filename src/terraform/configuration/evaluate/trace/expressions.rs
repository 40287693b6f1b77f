//! Which part of an expression gives a part of its value.

use std::rc::Rc;

use serde_json::Value as Json;

use super::super::super::patch::operation::{Action, New, Operation, Place, Way};
use super::super::super::patch::wish::{Turn, dotted};
use super::super::super::syntax::{Expr, For};
use super::super::super::value::Value;
use super::{Binding, MOST_STEPS, Spot, Tracer};
use crate::model::projection::text;

/// The functions that give their first argument back in another type or spelling.
const CONVERSIONS: [&str; 12] = [
    "tostring",
    "tonumber",
    "tobool",
    "tolist",
    "toset",
    "tomap",
    "lower",
    "upper",
    "trimspace",
    "distinct",
    "compact",
    "sort",
];

impl<'a> Tracer<'_, 'a> {
    pub(super) fn follow(&mut self, expression: &'a Expr, spot: &Spot<'a>, path: &[Turn], new: &New) {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return;
        }
        match (expression, path) {
            (Expr::Object(members), [Turn::Name(name), rest @ ..]) => {
                let found =
                    members.iter().rfind(|(key, _)| self.value(key, spot).as_text().is_ok_and(|it| *it == **name));
                match found {
                    Some((_, member)) => self.member(member, &spot.then(Way::Member(name.as_str().into())), rest, new),
                    None => self.add(spot.place.as_ref(), name, new.within(Json::Null, rest), None),
                }
            }
            (Expr::List(items), [Turn::Index(index), rest @ ..]) if *index < items.len() => {
                self.member(&items[*index], &spot.then(Way::Item(*index)), rest, new)
            }
            (Expr::List(items), []) if new.path.is_empty() => self.list(items, spot, &new.value),
            (Expr::Conditional(parts), _) => {
                if let Ok(is_first) = self.value(&parts[0], spot).as_bool() {
                    self.held(&parts[2 - usize::from(is_first)], &spot.then(Way::Branch(is_first)), path, new);
                }
            }
            (Expr::Joined(parts), []) if let (Expr::List(parts), Some(wanted)) = (&**parts, new.value.as_str()) => {
                self.template(parts, spot, wanted)
            }
            (Expr::Name(_), _) => self.reference(expression, &[], spot, path, new),
            (Expr::Path(first, accesses), _) => self.reference(first, accesses, spot, path, new),
            (Expr::Call { name, arguments, expands_last: false }, _) => self.call(name, arguments, spot, path, new),
            (Expr::For(each), [element, rest @ ..]) => self.comprehension(each, spot, element, rest, new),
            _ => {}
        }
    }

    /// What is to go is taken out, and not set to null.
    fn member(&mut self, member: &'a Expr, spot: &Spot<'a>, path: &[Turn], new: &New) {
        match &spot.place {
            Some(place) if path.is_empty() && new.is_removal() => {
                self.offer(place, None, None, vec![place.to(Action::Remove)])
            }
            _ => self.held(member, spot, path, new),
        }
    }

    pub(super) fn add(&mut self, holder: Option<&Place>, name: &str, new: New, test: Option<&String>) {
        if let Some(place) = holder.filter(|_| !New::joined(&[&new]).is_null()) {
            let member = format!("{name}.{}", dotted(&new.path));
            self.offer(place, Some(&member), test, vec![place.to(Action::Add(name.to_owned(), new))]);
        }
    }

    /// The items that stay keep their expressions, and so their references.
    fn list(&mut self, items: &'a [Expr], spot: &Spot<'a>, wanted: &Json) {
        let old: Option<Vec<_>> = items.iter().map(|item| self.value(item, spot).to_json().ok()).collect();
        let Some((gone, added)) = old.zip(wanted.as_array()).and_then(|(old, wanted)| difference(&old, wanted)) else {
            return;
        };
        if let ([at], [instead]) = (&gone[..], &added[..])
            && wanted[at] == *instead
        {
            self.held(&items[*at], &spot.then(Way::Item(*at)), &[], &New::of(instead.clone()));
        }
        if let Some(place) = spot.place.as_ref().filter(|_| !new_order(wanted, &added)) {
            self.offer(place, None, None, rearranged(place, &gone, added));
        }
    }

    /// Text with one part that varies, of which only that part has changed.
    fn template(&mut self, parts: &'a [Expr], spot: &Spot<'a>, wanted: &str) {
        let texts: Option<Vec<_>> = parts.iter().map(|part| self.value(part, spot).as_text().ok()).collect();
        let Some(texts) = texts else { return };
        for (at, part) in parts.iter().enumerate().filter(|(_, part)| !part.is_literal()) {
            let own =
                wanted.strip_prefix(&texts[..at].concat()).and_then(|it| it.strip_suffix(&texts[at + 1..].concat()));
            let value = match self.value(part, spot) {
                Value::Number(_) => own.and_then(|own| own.parse::<i64>().ok()).map(Json::from),
                _ => own.map(Json::from),
            };
            if let Some(value) = value {
                self.follow(part, &Spot { place: None, ..spot.clone() }, &[], &New::of(value));
            }
        }
    }

    fn call(&mut self, name: &str, arguments: &'a [Expr], spot: &Spot<'a>, path: &[Turn], new: &New) {
        let at = |position: usize| spot.then(Way::Item(position));
        match (name, arguments, path) {
            (_, [only], _) if CONVERSIONS.contains(&name) => self.held(only, &at(0), path, new),
            ("jsondecode" | "yamldecode", [text], _) => self.decoded(name, text, spot, path, new),
            ("merge", _, [Turn::Name(key), ..]) => {
                let has = |value: Value| value.fields().is_ok_and(|fields| fields.contains_key(key.as_str()));
                let last = arguments.iter().rposition(|map| has(self.value(map, spot))).unwrap_or(0);
                // A later map overrides the member, and so does not help to take it out.
                let count = if path.len() == 1 && !new.is_removal() { arguments.len() } else { 1 };
                for (position, map) in arguments.iter().enumerate().skip(last).take(count) {
                    self.follow(map, &at(position), path, new);
                }
            }
            ("lookup" | "element", [all, key, fallback @ ..], _) => {
                let (Some(key), held) = (turn(&self.value(key, spot), name == "element"), self.value(all, spot)) else {
                    return;
                };
                match (&key, fallback) {
                    (Turn::Name(own), [fallback]) if held.fields().is_ok_and(|it| !it.contains_key(own.as_str())) => {
                        if let Ok(usual) = self.value(fallback, spot).to_json() {
                            self.follow(all, &at(0), &[key], &new.within(usual, path));
                        }
                        self.held(fallback, &at(2), path, new);
                    }
                    _ => self.follow(all, &at(0), &[&[key], path].concat(), new),
                }
            }
            ("try" | "coalesce", _, _) => {
                let is_taken = |it: &'a Expr| match self.evaluator.evaluate(it, &spot.scope) {
                    Ok(value) => name == "try" || !value.is_null() && !value.as_text().is_ok_and(|it| it.is_empty()),
                    Err(_) => false,
                };
                let Some(taken) = arguments.iter().position(is_taken) else { return };
                if let Ok(usual) = self.value(&arguments[taken], spot).to_json() {
                    let whole = new.within(usual, path);
                    (0..taken).for_each(|position| self.follow(&arguments[position], &at(position), &[], &whole));
                }
                self.held(&arguments[taken], &at(taken), path, new);
            }
            ("concat" | "setunion", _, []) if let Some(wanted) = new.value.as_array() => {
                let lists = arguments.iter().map(|list| self.value(list, spot).to_json().ok()?.as_array().cloned());
                let Some(lists) = lists.collect::<Option<Vec<_>>>() else { return };
                for (position, own) in lists.iter().enumerate().rev() {
                    let others = Vec::from_iter(lists.iter().flatten().filter(|item| !own.contains(item)));
                    if others.iter().all(|item| wanted.contains(item)) {
                        let rest = wanted.iter().filter(|item| !others.contains(item)).cloned().collect();
                        self.follow(&arguments[position], &at(position), &[], &New::of(rest));
                    }
                }
            }
            ("concat", _, [Turn::Index(index), rest @ ..]) => {
                let mut index = *index;
                for (position, list) in arguments.iter().enumerate() {
                    let length = self.value(list, spot).breadth();
                    if index < length {
                        return self.follow(list, &at(position), &[&[Turn::Index(index)], rest].concat(), new);
                    }
                    index -= length;
                }
            }
            _ => {}
        }
    }

    fn comprehension(&mut self, each: &'a For, spot: &Spot<'a>, wanted: &Turn, path: &[Turn], new: &New) {
        let (all, source) = (self.value(&each.collection, spot), spot.then(Way::Source));
        let mut count = 0;
        for (key, value) in all.entries().into_iter().flatten().filter(|_| !each.groups) {
            let element = turn(&key, matches!(all, Value::List(_)));
            let mut inner = Spot { scope: spot.scope.within(each, key, value), ..spot.then(Way::Result) };
            if each.condition.as_ref().is_some_and(|condition| self.value(condition, &inner).as_bool() != Ok(true)) {
                continue;
            }
            let made = each.key.as_ref().map_or(Some(Turn::Index(count)), |key| turn(&self.value(key, &inner), false));
            count += 1;
            let Some(element) = element.filter(|_| made.as_ref() == Some(wanted)) else { continue };
            if path.is_empty() && new.is_removal() {
                return self.follow(&each.collection, &source, &[element], new);
            }
            let (name, collection) = (&*each.value_name, &each.collection);
            inner.bound = Some(Rc::new(Binding { name, is_entry: false, collection, element, spot: source }));
            return self.held(&each.value, &inner, path, new);
        }
        // A filter passes a new member on.
        self.follow(&each.collection, &source, &[std::slice::from_ref(wanted), path].concat(), new);
    }
}

pub(super) fn turn(key: &Value, is_of_a_list: bool) -> Option<Turn> {
    match is_of_a_list {
        true => Some(Turn::Index(key.as_whole().ok()?.try_into().ok()?)),
        false => Some(Turn::Name(key.as_text().ok()?.to_string())),
    }
}

/// The positions of the items that go, and the new items. `None` if those that stay change their order.
pub(super) fn difference(old: &[Json], wanted: &[Json]) -> Option<(Vec<usize>, Vec<Json>)> {
    let has = |all: &[Json], item: &Json| all.iter().any(|own| text(own) == text(item));
    let (kept, added): (Vec<_>, Vec<_>) = wanted.iter().cloned().partition(|item| has(old, item));
    let is_in_order = old.iter().filter(|item| has(wanted, item)).map(text).eq(kept.iter().map(text));
    is_in_order.then(|| ((0..old.len()).filter(|at| !has(wanted, &old[*at])).collect(), added))
}

/// Whether some new item does not come last.
pub(super) fn new_order(wanted: &Json, added: &[Json]) -> bool {
    wanted.as_array().is_none_or(|all| !all.ends_with(added))
}

pub(super) fn rearranged(list: &Place, gone: &[usize], added: Vec<Json>) -> Vec<Operation> {
    let removals = gone.iter().map(|at| list.then(Way::Item(*at)).to(Action::Remove));
    removals.chain(added.into_iter().map(|item| list.to(Action::Append(item)))).collect()
}
