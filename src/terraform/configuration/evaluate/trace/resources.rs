//! From a resource's block down to the argument or the nested block that a wish is about.

use std::rc::Rc;

use serde_json::{Value as Json, json};

use super::super::super::patch::literal;
use super::super::super::patch::operation::{Action, New, Way};
use super::super::super::patch::wish::{Setting, Turn};
use super::super::super::syntax::{Attribute, Block, Body, Expr};
use super::super::super::value::Value;
use super::super::ResourceInstance;
use super::super::arguments::without_encoding;
use super::expressions::turn;
use super::{Binding, Spot, Tracer, Trail};

/// What is wanted of one value.
#[derive(Clone, Copy)]
struct Want<'w> {
    value: &'w Json,
    /// The same ID as it is written, if only its spelling is to change.
    written: Option<&'w Json>,
}

impl<'a> Tracer<'_, 'a> {
    /// `written` is what the code has, where only its spelling is to change.
    pub fn setting(&mut self, resource: &ResourceInstance<'a>, setting: &Setting, written: Option<&Json>) -> Trail {
        self.is_for_a_tag = setting.is_a_tag();
        let spot = self.instance(resource.block, resource.scope.clone(), resource.address.key.as_ref());
        self.body(&resource.block.body, &spot, &setting.path, Want { value: &setting.value, written });
        if self.is_set_elsewhere {
            self.trail.candidates.clear();
        }
        self.finish()
    }

    pub fn ignoring(&mut self, resource: &ResourceInstance<'a>, reference: &str) -> Trail {
        if let Some(place) = self.place(resource.scope.module, &resource.block.source, &resource.block.kind) {
            self.offer(&place, None, None, vec![place.to(Action::Ignore(reference.to_owned()))]);
        }
        self.trail.candidates.iter_mut().for_each(|candidate| candidate.feed = None);
        self.finish()
    }

    fn body(&mut self, body: &'a Body, spot: &Spot<'a>, path: &[Turn], want: Want<'_>) {
        let [Turn::Name(name), rest @ ..] = path else { return };
        if let Some(attribute) = body.attribute(name) {
            return self.argument(attribute, body, spot, rest, want);
        }
        let tests = self.tests(spot);
        let tests = [None].into_iter().chain(tests.iter().map(Some));
        let [Turn::Index(index), inner @ ..] = rest else {
            let new = New::of(want.value.clone()).within(Json::Null, rest);
            return tests.for_each(|test| self.add(spot.place.as_ref(), name, new.clone(), test));
        };
        let mut index = *index;
        for block in body.blocks.iter().filter(|block| **block.name() == **name) {
            match self.nested(block, spot, index, inner, want) {
                Some(count) => index -= count,
                None => return,
            }
        }
        if let Some(place) = spot.place.as_ref().filter(|_| inner.is_empty()) {
            let add = place.to(Action::AddBlock(name.clone(), want.value.clone()));
            tests.for_each(|test| self.offer(place, Some(name), test, vec![add.clone()]));
        }
    }

    /// How many blocks this one stands for, if the one with the index is not among them.
    fn nested(
        &mut self,
        block: &'a Block,
        outer: &Spot<'a>,
        index: usize,
        path: &[Turn],
        want: Want<'_>,
    ) -> Option<usize> {
        let module = outer.scope.module;
        let Some((each, content)) = block.dynamic() else {
            if index > 0 {
                return Some(1);
            }
            let spot = Spot { place: self.place(module, &block.source, &block.kind), ..outer.clone() };
            match spot.place.as_ref().filter(|_| path.is_empty()) {
                Some(place) => self.offer(place, None, None, vec![place.to(Action::Remove)]),
                None => self.body(&block.body, &spot, path, want),
            }
            return None;
        };
        let (all, source) = (self.value(&each.value, outer), self.at(each, outer));
        let mut entries = all.entries().ok()?;
        if index >= entries.len() {
            return Some(entries.len());
        }
        let (key, value) = entries.swap_remove(index);
        let element = turn(&key, matches!(all, Value::List(_)));
        if path.is_empty() {
            element.into_iter().for_each(|it| self.follow(&each.value, &source, &[it], &New::of(Json::Null)));
            let none = New::of(if matches!(all, Value::Map(_)) { json!({}) } else { json!([]) });
            for test in self.tests(&source).iter().filter(|_| entries.is_empty()) {
                self.overwrite(&each.value, &source, &[], &none, Some(test));
            }
            return None;
        }
        let (name, collection) = (block.iterator(), &each.value);
        let mut spot = Spot { scope: outer.scope.with_entry(name, key.clone(), value), ..outer.clone() };
        spot.place = self.place(module, &content.source, &content.kind);
        if let (Ok(key), false) = (key.to_json(), entries.is_empty() || !key.is_scalar()) {
            spot.keys.push(format!("{name}.key == {}", literal(&key)));
        }
        spot.bound =
            element.map(|element| Rc::new(Binding { name, is_entry: true, collection, element, spot: source }));
        self.body(&content.body, &spot, path, want);
        None
    }

    fn argument(&mut self, attribute: &'a Attribute, body: &Body, outer: &Spot<'a>, path: &[Turn], want: Want<'_>) {
        let (spot, new) = (self.at(attribute, outer), New::of(want.value.clone()));
        if let (Some(written), []) = (want.written, path) {
            return self.respell(&attribute.value, &spot, written, &new);
        }
        if let Some(place) = spot.place.as_ref().filter(|_| path.is_empty() && new.is_removal()) {
            self.offer(place, None, None, vec![place.to(Action::Remove)]);
        }
        match without_encoding(attribute, body) {
            inner if !std::ptr::eq(inner, &attribute.value) => self.held(inner, &spot.then(Way::Item(0)), path, &new),
            _ => self.definition(attribute, outer, path, &new),
        }
    }

    /// A reference stays, since it orders the apply and follows a replacement.
    fn respell(&mut self, expression: &'a Expr, spot: &Spot<'a>, written: &Json, new: &New) {
        self.follow(expression, spot, &[], new);
        if expression.is_literal() {
            self.overwrite(expression, spot, &[], new, None);
        }
        let (Some(place), tests) = (&spot.place, self.tests(spot)) else { return };
        let respell = place.to(Action::Respell { written: written.clone(), in_azure: new.value.clone() });
        for test in [None].into_iter().chain(tests.iter().map(Some)) {
            self.offer(place, None, test, vec![respell.clone()]);
        }
    }
}
