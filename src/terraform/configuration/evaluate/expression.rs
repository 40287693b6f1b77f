//! The language's expressions.

use std::collections::BTreeMap;

use super::super::functions;
use super::super::syntax::{Access, BinaryOperator, Expr, For, UnaryOperator};
use super::super::types::unify;
use super::super::value::{Fields, Outcome, Stop, Text, Value, check_length};
use super::{Dialect, Evaluator, Scope, operator};

impl<'a, D: Dialect<'a>> Evaluator<'a, D> {
    pub(super) fn expression(&mut self, expression: &'a Expr, scope: &Scope<'a>) -> Outcome {
        match expression {
            Expr::Value(value) => Ok(value.clone()),
            Expr::Inexact(inner) if self.ignores_white_space => self.evaluate(inner, scope),
            Expr::Inexact(_) => Err(Stop::Unknown),
            Expr::List(items) => Value::list(self.each(items, scope)?),
            Expr::Object(fields) => {
                let mut members = Fields::new();
                for (key, value) in fields {
                    members.insert(self.evaluate(key, scope)?.as_text()?, self.evaluate(value, scope)?);
                }
                Value::map(members)
            }
            Expr::Joined(parts) => {
                let parts = self.evaluate(parts, scope)?;
                self.spend(parts.weight())?;
                let text = parts.items()?.iter().map(Value::as_text).collect::<Outcome<Vec<_>>>()?.concat();
                check_length(text.len()).map(|()| Value::text(text))
            }
            Expr::Name(name) => scope.get(name).cloned().ok_or(Stop::Unknown),
            Expr::Path(first, accesses) => {
                let (value, rest) = match &**first {
                    Expr::Name(name) if scope.get(name).is_none() => D::reference(self, name, accesses, scope.module)?,
                    other => (self.evaluate(other, scope)?, &**accesses),
                };
                self.traverse(value, rest, scope)
            }
            Expr::Call { name, arguments, expands_last } => self.call(name, arguments, *expands_last, scope),
            Expr::Conditional(parts) => self.conditional(parts, scope),
            Expr::Unary(UnaryOperator::Not, inner) => Ok(Value::Bool(!self.evaluate(inner, scope)?.as_bool()?)),
            Expr::Unary(UnaryOperator::Neg, inner) => Ok(Value::number(-self.evaluate(inner, scope)?.as_number()?)),
            Expr::Binary(BinaryOperator::And, sides) => self.logic(sides, false, scope),
            Expr::Binary(BinaryOperator::Or, sides) => self.logic(sides, true, scope),
            Expr::Binary(operator, sides) => {
                let (left, right) = (self.evaluate(&sides[0], scope)?, self.evaluate(&sides[1], scope)?);
                self.spend(left.weight().min(right.weight()))?;
                operator::apply(*operator, &left, &right)
            }
            Expr::For(each) => self.comprehension(each, scope),
        }
    }

    fn each(&mut self, expressions: &'a [Expr], scope: &Scope<'a>) -> Outcome<Vec<Value>> {
        expressions.iter().map(|expression| self.evaluate(expression, scope)).collect()
    }

    fn traverse(&mut self, mut value: Value, accesses: &'a [Access], scope: &Scope<'a>) -> Outcome {
        self.spend(accesses.len())?;
        for access in accesses {
            value = match (access, &value) {
                (_, Value::Unknown) => return Err(Stop::Unknown),
                (Access::Name(name), _) => D::member(self, &value, name)?,
                (Access::Index(index), Value::List(items)) => {
                    let index = usize::try_from(self.evaluate(index, scope)?.as_whole()?).ok();
                    index.and_then(|index| items.members.get(index)).cloned().ok_or(Stop::Error)?
                }
                // A set may have been converted to a list, which has indexes.
                (Access::Index(_), Value::Set(items)) if !items.members.is_empty() => return Err(Stop::Unknown),
                (Access::Index(key), _) => {
                    let key = self.evaluate(key, scope)?.as_text()?;
                    D::member(self, &value, &key)?
                }
                // A null list is an error, and any other null is an empty list.
                (Access::Splat(_), Value::Null) => {
                    self.doubts += 1;
                    Value::list([])?
                }
                (Access::Splat(inner), _) => {
                    let items = value.items().unwrap_or(std::slice::from_ref(&value));
                    self.spend(items.len())?;
                    let results = items.iter().map(|item| {
                        let outcome = self.traverse(item.clone(), inner, scope);
                        self.settle(outcome)
                    });
                    Value::list(results.collect::<Outcome<Vec<_>>>()?)?
                }
            };
        }
        Ok(value)
    }

    fn conditional(&mut self, [condition, yes, no]: &'a [Expr; 3], scope: &Scope<'a>) -> Outcome {
        let (taken, other) = if self.evaluate(condition, scope)?.as_bool()? { (yes, no) } else { (no, yes) };
        let value = self.evaluate(taken, scope)?;
        if value.is_opaque() || matches!(value, Value::Text(_) | Value::Null) {
            return Ok(value);
        }
        // The other result only lends its type, and its errors do not count.
        let doubts = self.doubts;
        let other = self.evaluate(other, scope).unwrap_or(Value::Unknown);
        self.doubts = doubts;
        if !other.is_opaque() && !other.is_null() {
            self.spend(value.weight() + other.weight())?;
        }
        Ok(unify(vec![value, other])?.swap_remove(0))
    }

    /// One side that is `decisive` decides, whatever the other is.
    fn logic(&mut self, sides: &'a [Expr; 2], decisive: bool, scope: &Scope<'a>) -> Outcome {
        let [left, right] = sides.each_ref().map(|side| self.evaluate(side, scope)?.as_bool());
        if left != Ok(decisive) && right != Ok(decisive) {
            return if left == Err(Stop::Unknown) || right == Err(Stop::Unknown) {
                Err(Stop::Unknown)
            } else {
                left.and(right).map(Value::Bool)
            };
        }
        // Only newer versions of Terraform pass over an error in the other side.
        self.doubts += usize::from(left.is_err() || right.is_err());
        Ok(Value::Bool(decisive))
    }

    fn comprehension(&mut self, each: &'a For, scope: &Scope<'a>) -> Outcome {
        let entries = self.evaluate(&each.collection, scope)?.entries()?;
        self.spend(entries.len())?;
        let (mut items, mut groups) = (Vec::new(), BTreeMap::<Text, Vec<Value>>::new());
        for (key, value) in entries {
            let scope = scope.with(&each.value_name, value);
            let scope = each.key_name.iter().fold(scope, |scope, name| scope.with(name, key.clone()));
            if let Some(condition) = &each.condition
                && !self.evaluate(condition, &scope)?.as_bool()?
            {
                continue;
            }
            let into = match &each.key {
                Some(key) => groups.entry(self.evaluate(key, &scope)?.as_text()?).or_default(),
                None => &mut items,
            };
            into.push(self.evaluate(&each.value, &scope)?);
        }
        let field = |(key, mut group): (Text, Vec<Value>)| match group.len() {
            _ if each.groups => Ok((key, Value::list(group)?)),
            1 => Ok((key, group.swap_remove(0))),
            _ => Err(Stop::Error),
        };
        match each.key {
            Some(_) => Value::map(groups.into_iter().map(field).collect::<Outcome<Fields>>()?),
            None => Value::list(items),
        }
    }

    fn call(&mut self, name: &str, arguments: &'a [Expr], expands_last: bool, scope: &Scope<'a>) -> Outcome {
        self.secrets += usize::from(name == "sensitive");
        match (name, arguments) {
            ("try" | "can", _) if expands_last => return Err(Stop::Unknown),
            ("can", [only]) => return Ok(Value::Bool(self.attempt(only, scope)?.is_some())),
            ("try", _) => {
                let first = arguments.iter().find_map(|argument| self.attempt(argument, scope).transpose());
                return first.unwrap_or(Err(Stop::Error));
            }
            _ => {}
        }
        let mut values = self.each(arguments, scope)?;
        if let Some(last) = values.pop_if(|_| expands_last) {
            values.extend_from_slice(last.items()?);
        }
        if let ("lookup", [instance @ (Value::Resource(_) | Value::Module(_)), key, ..]) = (name, &values[..]) {
            return D::member(self, instance, &key.as_text()?);
        }
        if let Some(value) = D::call(self, name, &values, scope.module)? {
            return Ok(value);
        }
        self.spend(functions::cost(name, &values))?;
        self.doubts += usize::from(functions::may_hide_an_error(name, &values));
        let value = functions::call(name, &values)?;
        self.spend(functions::cost_of_result(name, &value))?;
        Ok(value)
    }

    /// The result is `None` if the expression certainly fails.
    fn attempt(&mut self, expression: &'a Expr, scope: &Scope<'a>) -> Outcome<Option<Value>> {
        let doubts = self.doubts;
        let outcome = self.evaluate(expression, scope).ok();
        if outcome.is_some() && self.doubts != doubts {
            return Err(Stop::Unknown);
        }
        self.doubts = doubts;
        Ok(outcome)
    }
}
