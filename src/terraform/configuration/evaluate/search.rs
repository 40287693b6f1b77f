//! Searches of a large collection, by a table that the instances share.

use std::collections::BTreeMap;
use std::slice::from_ref;

use super::super::syntax::{BinaryOperator, Expr, For};
use super::super::value::{Fields, Outcome, Stop, Text, Value};
use super::{Dialect, Evaluator, Scope};

/// A smaller collection is simply gone through.
const FEWEST_MEMBERS: usize = 40;

impl<'a, D: Dialect<'a>> Evaluator<'a, D> {
    /// The result of `contains` or `index` in a list of text. `None` for any other call.
    pub(super) fn search_in(&mut self, call: &Expr, name: &str, arguments: &[Value]) -> Option<Outcome> {
        let (("contains", [list @ (Value::List(_) | Value::Set(_)), Value::Text(wanted)])
        | ("index", [list @ Value::List(_), Value::Text(wanted)])) = (name, arguments)
        else {
            return None;
        };
        let first_place = self.table(call, list, |_, _, item| Ok(item))?.field(wanted);
        Some(match name {
            "contains" => Ok(Value::Bool(first_place.is_ok())),
            _ => first_place.and_then(|places| Ok(places.items()?[0].clone())),
        })
    }

    /// The entries that can pass a condition such as `if it.team == each.key`. `None` if all must be tried.
    pub(super) fn candidates(&mut self, each: &'a For, all: &Value, scope: &Scope<'a>) -> Option<Vec<(Value, Value)>> {
        let condition = each.condition.as_ref().filter(|_| all.breadth() >= FEWEST_MEMBERS)?;
        let Expr::Binary(BinaryOperator::Eq, sides) = condition else { return None };
        let is_bound = |name: &str| *each.value_name == *name || each.key_name.as_deref() == Some(name);
        let is_all = |side: &Expr, bound| side.references().iter().all(|(name, _)| is_bound(name) == bound);
        let (own, outer) = if is_all(&sides[0], true) { (&sides[0], &sides[1]) } else { (&sides[1], &sides[0]) };
        if !is_all(own, true) || !is_all(outer, false) {
            return None;
        }
        let Ok(Value::Text(wanted)) = self.evaluate(outer, scope) else { return None };
        let table =
            self.table(condition, all, |this, key, value| this.evaluate(own, &scope.within(each, key, value)))?;
        let Ok(keys) = table.field(&wanted) else { return Some(Vec::new()) };
        let entry = |key: &Value| match all {
            Value::List(items) => Ok((key.clone(), items.members[key.as_whole()? as usize].clone())),
            Value::Set(_) => Ok((key.clone(), key.clone())),
            _ => Ok((key.clone(), all.field(&key.as_text()?)?)),
        };
        keys.items().and_then(|keys| keys.iter().map(entry).collect()).ok()
    }

    /// The keys of a collection's entries, grouped by the text that each gives. `None` if one gives anything else.
    fn table(
        &mut self,
        code: &Expr,
        all: &Value,
        mut text_of: impl FnMut(&mut Self, Value, Value) -> Outcome,
    ) -> Option<Value> {
        if !D::SHARES_VALUES || all.breadth() < FEWEST_MEMBERS {
            return None;
        }
        let table = self.recalled_beside(code, from_ref(all), |this| {
            this.pay(all.breadth());
            if this.is_spent() {
                return Err(Stop::Unknown);
            }
            let mut groups = BTreeMap::<Text, Vec<Value>>::new();
            for (key, value) in all.entries()? {
                let Value::Text(text) = text_of(this, key.clone(), value)? else { return Err(Stop::Unknown) };
                groups.entry(text).or_default().push(key);
            }
            Value::map(
                groups.into_iter().map(|(text, keys)| Ok((text, Value::list(keys)?))).collect::<Outcome<Fields>>()?,
            )
        });
        table.ok()
    }
}
