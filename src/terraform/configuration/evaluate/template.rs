//! `templatefile` and `templatestring`.

use super::super::syntax::{self, Access, Expr};
use super::super::value::{Outcome, Stop, Vagueness, Value};
use super::{Dialect, Disk, Evaluator, Scope};

/// A scope is a chain, which each reference goes along.
const MOST_NAMES: usize = 1_000;

/// A template has the functions, and no names but those that it is given.
struct Template<'d>(Option<Disk<'d>>);

impl<'a> Dialect<'a> for Template<'_> {
    const SHARES_VALUES: bool = true;

    fn reference(_: &mut Evaluator<'a, Self>, _: &str, _: &[Access], _: usize) -> Outcome<(Value, &'a [Access])> {
        Err(Stop::Unknown)
    }

    fn disk(&mut self, _: usize) -> Option<Disk<'_>> {
        self.0.as_mut().map(Disk::again)
    }
}

impl<'a, D: Dialect<'a>> Evaluator<'a, D> {
    pub(super) fn template_file(&mut self, path: &Value, names: &Value, at: usize) -> Outcome {
        let file = self.file(path, at)?;
        match file.template() {
            Ok(template) => self.render(template, &file.text, names, at),
            Err(Stop::Limit(limit)) => Err(self.refuse(&path.as_path()?, limit, at)),
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn template_text(&mut self, source: &Value, names: &Value, at: usize) -> Outcome {
        let (Value::Text(text) | Value::Vague(Vagueness::LineEnds | Vagueness::Encoding, text)) = source else {
            return Err(Stop::Unknown);
        };
        self.spend(text.len())?;
        self.render(&syntax::parse_template(text)?, source, names, at)
    }

    /// The result is as vague as the `source` of the template.
    fn render(&mut self, template: &Expr, source: &Value, names: &Value, at: usize) -> Outcome {
        let names = names.fields().ok().filter(|names| names.len() <= MOST_NAMES).ok_or(Stop::Unknown)?;
        self.spend(names.len())?;
        // Terraform checks the names before it renders, and its versions differ on what a template may call.
        self.doubts += 1;
        let scope = names.iter().fold(Scope::default(), |scope, (name, value)| scope.with(name, value.clone()));
        let mut inner = Evaluator::new(Template(self.dialect.disk(at)));
        (inner.steps, inner.depth, inner.at, inner.is_untaken) = (self.steps, self.depth, self.at, self.is_untaken);
        let outcome = inner.evaluate(template, &scope);
        (self.steps, self.secrets) = (inner.steps, self.secrets + inner.secrets);
        self.gaps.append(&mut inner.gaps);
        match (outcome?, source) {
            (Value::Text(text), Value::Vague(Vagueness::LineEnds, _)) if !text.contains('\r') => {
                Ok(Value::with_vague_line_ends(text))
            }
            (Value::Text(text), Value::Vague(Vagueness::Encoding, _)) => Ok(Value::Vague(Vagueness::Encoding, text)),
            (text @ Value::Text(_), Value::Text(_)) => Ok(text),
            _ => Err(Stop::Unknown),
        }
    }
}
