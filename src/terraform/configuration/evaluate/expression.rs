//! The language's expressions.

use std::collections::BTreeMap;
use std::slice::from_ref;

use super::super::functions::{self, Format};
use super::super::syntax::{Access, BinaryOperator, Expr, For, UnaryOperator};
use super::super::types::unify;
use super::super::value::{Fields, Outcome, Shape, Stop, Text, Value};
use super::{Dialect, Evaluator, Scope, operator};

impl<'a, D: Dialect<'a>> Evaluator<'a, D> {
    pub(super) fn expression(&mut self, expression: &'a Expr, scope: &Scope<'a>) -> Outcome {
        match expression {
            Expr::Value(value) => Ok(value.clone()),
            Expr::Inexact(inner) if self.ignores_white_space => self.evaluate(inner, scope),
            Expr::Inexact(_) => Err(Stop::Unknown),
            Expr::List(items) => self.structure(expression, scope, |this| Value::list(this.each(items, scope)?)),
            Expr::Object(fields) => self.structure(expression, scope, |this| {
                let mut members = Fields::new();
                for (key, value) in fields {
                    members.insert(this.evaluate(key, scope)?.as_text()?, this.evaluate(value, scope)?);
                }
                Value::map(members)
            }),
            Expr::Joined(parts) => {
                let parts = self.evaluate(parts, scope)?;
                self.recalled(expression, from_ref(&parts), |this| {
                    this.spend(parts.weight())?;
                    Value::joined(parts.items()?)
                })
            }
            Expr::Name(name) => scope.get(name).cloned().ok_or(Stop::Unknown),
            Expr::Path(first, accesses) => self.path(first, accesses, scope),
            Expr::Call { name, arguments, expands_last } => {
                self.call(expression, name, arguments, *expands_last, scope)
            }
            Expr::Conditional(parts) => self.conditional(expression, parts, scope),
            Expr::Unary(UnaryOperator::Not, inner) => Ok(Value::Bool(!self.evaluate(inner, scope)?.as_bool()?)),
            Expr::Unary(UnaryOperator::Neg, inner) => Ok(Value::number(-self.evaluate(inner, scope)?.as_number()?)),
            Expr::Binary(BinaryOperator::And, sides) => self.logic(sides, false, scope),
            Expr::Binary(BinaryOperator::Or, sides) => self.logic(sides, true, scope),
            Expr::Binary(operator, sides) => {
                let sides @ [left, right] = &[self.evaluate(&sides[0], scope)?, self.evaluate(&sides[1], scope)?];
                self.recalled(expression, sides, |this| {
                    this.spend(left.weight().min(right.weight()))?;
                    operator::apply(*operator, left, right)
                })
            }
            Expr::For(each) => self.structure(expression, scope, |this| this.comprehension(each, scope)),
        }
    }

    pub(super) fn path(&mut self, first: &'a Expr, accesses: &'a [Access], scope: &Scope<'a>) -> Outcome {
        let (value, rest) = match first {
            Expr::Name(name) if scope.get(name).is_none() => D::reference(self, name, accesses, scope.module)?,
            other => (self.evaluate(other, scope)?, accesses),
        };
        self.traverse(value, rest, scope)
    }

    fn structure(&mut self, site: &'a Expr, scope: &Scope<'a>, make: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.recalled_in(scope, site, |this| Ok(make(this)?.shaped(Shape::Structure)))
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
                (Access::Splat(inner), _) if inner.iter().all(Access::is_fixed) => {
                    self.recalled(access, from_ref(&value), |this| this.splat(&value, inner, scope))?
                }
                (Access::Splat(inner), _) => self.splat(&value, inner, scope)?,
            };
        }
        Ok(value)
    }

    fn splat(&mut self, value: &Value, accesses: &'a [Access], scope: &Scope<'a>) -> Outcome {
        let items = value.items().unwrap_or(from_ref(value));
        self.spend(items.len())?;
        let results = items.iter().map(|item| {
            let outcome = self.traverse(item.clone(), accesses, scope);
            self.settle(outcome)
        });
        Value::list(results.collect::<Outcome<Vec<_>>>()?)
    }

    fn conditional(&mut self, site: &Expr, [condition, yes, no]: &'a [Expr; 3], scope: &Scope<'a>) -> Outcome {
        let (taken, other) = if self.evaluate(condition, scope)?.as_bool()? { (yes, no) } else { (no, yes) };
        let value = self.evaluate(taken, scope)?;
        if value.is_opaque()
            || matches!(value, Value::Text(_) | Value::Null)
            || matches!(other, Expr::Value(Value::Null))
        {
            return Ok(value);
        }
        // The other result only lends its type, and its errors do not count.
        let outer = (self.doubts, std::mem::replace(&mut self.is_untaken, true));
        let other = self.evaluate(other, scope).unwrap_or(Value::Unknown);
        (self.doubts, self.is_untaken) = outer;
        let results @ [value, other] = &[value, other];
        self.recalled(site, results, |this| {
            if value.has_a_shape() || !other.is_opaque() && !other.is_null() {
                this.spend(value.weight() + other.weight())?;
            }
            Ok(unify(results.to_vec())?.swap_remove(0))
        })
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
        let all = self.evaluate(&each.collection, scope)?;
        let entries = self.candidates(each, &all, scope).map_or_else(|| all.entries(), Ok)?;
        self.spend(entries.len())?;
        let (mut items, mut groups) = (Vec::new(), BTreeMap::<Text, Vec<Value>>::new());
        for (key, value) in entries {
            let scope = scope.within(each, key, value);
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

    fn call(
        &mut self,
        site: &Expr,
        name: &str,
        arguments: &'a [Expr],
        expands_last: bool,
        scope: &Scope<'a>,
    ) -> Outcome {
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
        let values = self.each(arguments, scope)?;
        if let Some(found) = self.search_in(site, name, &values).filter(|_| !expands_last) {
            return found;
        }
        self.recalled(site, &values, |this| match values.split_last().filter(|_| expands_last) {
            Some((last, first)) => this.function(name, &[first, last.items()?].concat(), scope.module),
            None => this.function(name, &values, scope.module),
        })
    }

    fn function(&mut self, name: &str, values: &[Value], at: usize) -> Outcome {
        if let ("lookup", [instance @ (Value::Resource(_) | Value::Module(_)), key, ..]) = (name, values) {
            return D::member(self, instance, &key.as_text()?);
        }
        if let Some(value) = D::call(self, name, values, at)? {
            return Ok(value);
        }
        if let Some(value) = self.disk_function(name, values, at)? {
            return Ok(value);
        }
        match (name, values, Format::decoded_by(name)) {
            (_, [text], Some(format)) => return self.decode(format, text, at),
            ("templatefile", [path, names], _) => return self.template_file(path, names, at),
            ("templatestring", [text, names], _) => return self.template_text(text, names, at),
            _ => {}
        }
        self.spend(functions::cost(name, values))?;
        self.doubts += usize::from(functions::may_hide_an_error(name, values));
        let value = functions::call(name, values)?;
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
