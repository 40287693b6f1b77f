//! Gives a variable's value the type that it declares.

use super::super::syntax::Expr;
use super::super::types::unify;
use super::super::value::{Fields, Outcome, Shape, Stop, Value};
use super::{Dialect, Evaluator, Terraform};

impl<'a> Evaluator<'a, Terraform<'a>> {
    pub(super) fn convert(&mut self, value: Value, kind: &'a Expr, at: usize) -> Outcome {
        match value {
            Value::Null | Value::Unknown => Ok(value),
            _ => self.recalled(kind, std::slice::from_ref(&value), |this| this.converted(value.clone(), kind, at)),
        }
    }

    fn converted(&mut self, value: Value, kind: &'a Expr, at: usize) -> Outcome {
        self.spend(1)?;
        let (name, inner) = match kind {
            Expr::Call { name, arguments, .. } => (&**name, arguments.first()),
            word => (word.as_word().ok_or(Stop::Unknown)?, None),
        };
        let converted = match (name, inner) {
            ("any", None) => Ok(value),
            ("string", None) if matches!(value, Value::Vague(..)) => Ok(value),
            ("string", None) => value.as_text().map(Value::Text),
            ("number", None) => value.as_number().map(Value::number),
            ("bool", None) => value.as_bool().map(Value::Bool),
            ("list", _) => value.items().and_then(|items| Value::list(self.elements(items.to_vec(), inner, at)?)),
            ("set", _) => value.items().and_then(|items| Value::set(self.elements(items.to_vec(), inner, at)?)),
            ("map", _) => value.fields().and_then(|fields| {
                Value::map(fields.keys().cloned().zip(self.elements(fields.values().cloned().collect(), inner, at)?))
            }),
            ("tuple", Some(Expr::List(kinds))) if value.items()?.len() == kinds.len() => {
                let items = value.items()?.iter().zip(kinds).map(|(item, kind)| self.convert(item.clone(), kind, at));
                Value::list(items.collect::<Outcome<Vec<_>>>()?)
            }
            ("object", Some(Expr::Object(kinds))) => self.object(&value, kinds, at),
            _ => Err(Stop::Unknown),
        };
        let is_of_text = inner.and_then(Expr::as_word) == Some("string");
        self.settle(converted.map(|value| {
            if matches!(name, "list" | "map") { value.typed(is_of_text).shaped(Shape::Collection) } else { value }
        }))
    }

    fn elements(&mut self, mut values: Vec<Value>, kind: Option<&'a Expr>, at: usize) -> Outcome<Vec<Value>> {
        self.spend(values.len())?;
        if let Some(kind) = kind {
            values = values.into_iter().map(|value| self.convert(value, kind, at)).collect::<Outcome<_>>()?;
        }
        if kind.is_none_or(has_any) {
            self.spend(values.iter().map(Value::weight).sum())?;
            values = unify(values)?;
        }
        Ok(values)
    }

    fn object(&mut self, value: &Value, kinds: &'a [(Expr, Expr)], at: usize) -> Outcome {
        if !value.is_opaque() {
            value.fields()?;
        }
        self.spend(kinds.len())?;
        let mut fields = Fields::new();
        for (key, kind) in kinds {
            let Expr::Value(Value::Text(key)) = key else { return Err(Stop::Unknown) };
            let given = Terraform::member(self, value, key);
            let given = self.settle(given);
            let field = match kind {
                Expr::Call { name, arguments, .. } if &**name == "optional" => {
                    let field = match (given.unwrap_or(Value::Null), arguments.get(1)) {
                        (Value::Null, Some(default)) => self.default(default, at)?,
                        (given, _) => given,
                    };
                    self.convert(field, arguments.first().ok_or(Stop::Unknown)?, at)?
                }
                _ => self.convert(given?, kind, at)?,
            };
            fields.insert(key.clone(), field);
        }
        Ok(Value::map(fields)?.shaped(Shape::Structure))
    }
}

fn has_any(kind: &Expr) -> bool {
    match kind {
        Expr::Call { arguments, .. } => arguments.first().is_some_and(has_any),
        Expr::List(kinds) => kinds.iter().any(has_any),
        Expr::Object(kinds) => kinds.iter().any(|(_, kind)| has_any(kind)),
        word => !matches!(word.as_word(), Some("string" | "number" | "bool")),
    }
}
