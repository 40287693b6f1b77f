//! Members of JSON and YAML files.

use serde_json::Value as Json;

use super::super::super::functions::Format;
use super::super::super::patch::operation::{Action, New, Place, Way};
use super::super::super::patch::wish::Turn;
use super::super::super::syntax::Expr;
use super::super::super::value::Value;
use super::expressions::{difference, new_order, rearranged};
use super::{Spot, Tracer};

impl<'a> Tracer<'_, 'a> {
    pub(super) fn decoded(&mut self, function: &str, text: &'a Expr, spot: &Spot<'a>, path: &[Turn], new: &New) {
        let Expr::Call { name, arguments, .. } = text else { return };
        let ("file", [written], Some(format)) = (&**name, &arguments[..], Format::decoded_by(function)) else { return };
        let written = self.value(written, spot);
        if let Ok(file) = self.evaluator.file(&written, spot.scope.module)
            && let Ok(whole) = file.decoded(format)
        {
            self.data(Place::top(file.path.as_path().into()), &whole.value, path, new);
        }
    }

    /// `old` is what the file has at the place.
    pub(super) fn data(&mut self, place: Place, old: &Value, path: &[Turn], new: &New) {
        match (old, path) {
            (Value::Map(members), [Turn::Name(name), rest @ ..]) => match members.members.get(name.as_str()) {
                Some(member) => self.data(place.then(Way::Member(name.as_str().into())), member, rest, new),
                None => self.add(Some(&place), name, new.within(Json::Null, rest), None),
            },
            (Value::List(items), [Turn::Index(index), rest @ ..]) if *index < items.members.len() => {
                self.data(place.then(Way::Item(*index)), &items.members[*index], rest, new)
            }
            (_, []) if new.is_removal() => self.offer(&place, None, None, vec![place.to(Action::Remove)]),
            (_, []) | (Value::Null, _) => {
                let old = old.to_json().unwrap_or_default();
                let change = old.as_array().zip(new.value.as_array()).and_then(|(old, wanted)| difference(old, wanted));
                if let Some((gone, added)) = change.filter(|(_, added)| new.path.is_empty() && !new_order(&new.value, added)) {
                    self.offer(&place, None, None, rearranged(&place, &gone, added));
                }
                self.offer(&place, None, None, vec![place.to(Action::Write(new.within(Json::Null, path)))]);
            }
            _ => {}
        }
    }
}
