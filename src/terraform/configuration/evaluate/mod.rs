//! Evaluates what is asked for, once. Whatever is unsupported, doubtful or past a limit is unknown.

mod arguments;
mod constants;
mod convert;
mod disk;
mod effects;
mod expression;
mod operator;
mod recall;
mod reference;
mod remote_state;
mod repetition;
mod search;
mod template;
mod trace;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

pub(super) use arguments::Arguments;
pub use constants::constants;
pub(super) use effects::Effects;
pub(super) use reference::{ResourceInstance, Terraform, is_hidden};
pub use remote_state::RemoteStates;
pub(super) use trace::{Tracer, Trail};

pub use super::data_files::{DataFiles, Disk};
use super::limit::{Limit, REFERENCE_DEPTH, STEPS};
use super::syntax::{Access, Attribute, Body, Expr, For};
use super::value::{Outcome, Stop, Value};
use crate::model::report::{Gap, Source};

/// The names and functions that a program, such as Terraform or Terragrunt, adds to HCL. `at` is the number that the
/// dialect gave to `Scope::of`.
pub trait Dialect<'a>: Sized {
    /// An expression's value depends only on what its references stand for, so another instance may have it too.
    const SHARES_VALUES: bool = false;

    /// The value that `first` and the leading accesses name, with the accesses that are left.
    fn reference(
        evaluator: &mut Evaluator<'a, Self>,
        first: &str,
        accesses: &'a [Access],
        at: usize,
    ) -> Outcome<(Value, &'a [Access])>;

    /// The result of one of the dialect's own functions, or `None` for any other function.
    fn call(_: &mut Evaluator<'a, Self>, _name: &str, _arguments: &[Value], _at: usize) -> Outcome<Option<Value>> {
        Ok(None)
    }

    fn member(_: &mut Evaluator<'a, Self>, of: &Value, name: &str) -> Outcome {
        of.field(name)
    }

    /// What `file` and its kin read. Without it they give unknown values.
    fn disk(&mut self, _at: usize) -> Option<Disk<'_>> {
        None
    }

    /// Asks to use a value that a pipeline may change. The dialect must then keep it apart from what is certain.
    fn takes_a_guess(&mut self) -> bool {
        false
    }
}

pub struct Evaluator<'a, D> {
    pub dialect: D,
    /// An `Expr::Inexact` is evaluated, for a caller to whom white space does not matter.
    pub ignores_white_space: bool,
    /// The values of definitions, by instance and by place in memory, each with whether something sensitive went into
    /// it. An entry is `None` while it is being evaluated.
    memory: HashMap<(usize, usize), Option<(Value, bool)>>,
    recall: recall::Recall<'a>,
    /// The texts of files whose decoding has been paid for, by place in memory.
    decoded: HashSet<usize>,
    /// The expression at hand is a result that its conditional did not take.
    is_untaken: bool,
    /// How often something sensitive was met.
    pub(super) secrets: usize,
    /// How often something unknown was met, which may hide an error from `try`.
    doubts: usize,
    steps: usize,
    depth: usize,
    at: Option<&'a Source>,
    /// Each place where a limit was passed.
    pub gaps: BTreeMap<Gap, Limit>,
}

/// A module instance or a Terragrunt file, and the names that `for`, `for_each`, `count` and `dynamic` have bound in
/// it.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    module: usize,
    bound: Option<Rc<(&'a str, Value, Scope<'a>)>>,
}

impl<'a> Scope<'a> {
    pub fn of(module: usize) -> Self {
        Self { module, bound: None }
    }

    fn with(&self, name: &'a str, value: Value) -> Self {
        Self { module: self.module, bound: Some(Rc::new((name, value, self.clone()))) }
    }

    fn within(&self, each: &'a For, key: Value, value: Value) -> Self {
        each.key_name.iter().fold(self.with(&each.value_name, value), |scope, name| scope.with(name, key.clone()))
    }

    fn with_entry(&self, name: &'a str, key: Value, value: Value) -> Self {
        self.with(name, Value::map([("key".into(), key), ("value".into(), value)]).unwrap_or(Value::Unknown))
    }

    fn with_count(&self, index: u64) -> Self {
        self.with("count", Value::map([("index".into(), Value::number(index as f64))]).unwrap_or(Value::Unknown))
    }

    fn get(&self, name: &str) -> Option<&Value> {
        let (own, value, outer) = self.bound.as_deref()?;
        if *own == name { Some(value) } else { outer.get(name) }
    }
}

impl<'a, D: Dialect<'a>> Evaluator<'a, D> {
    pub fn new(dialect: D) -> Self {
        let (memory, recall, decoded, gaps) = Default::default();
        Self {
            dialect,
            ignores_white_space: false,
            memory,
            recall,
            decoded,
            is_untaken: false,
            secrets: 0,
            doubts: 0,
            steps: 0,
            depth: 0,
            at: None,
            gaps,
        }
    }

    /// A body as an object, with an object for each of its blocks.
    pub fn body_as_object(&mut self, body: &'a Body, scope: &Scope<'a>) -> Value {
        let mut fields = Vec::from_iter(body.attributes.iter().map(|it| (it.name.clone(), self.attribute(it, scope))));
        fields.extend(body.blocks.iter().map(|it| (it.kind.clone(), self.body_as_object(&it.body, scope))));
        Value::map(fields).unwrap_or(Value::Unknown)
    }

    /// An error is unknown here: Terraform would plan nothing, and nothing can be said.
    pub fn attribute(&mut self, attribute: &'a Attribute, scope: &Scope<'a>) -> Value {
        self.located(&attribute.source, |this| this.evaluate(&attribute.value, scope))
    }

    /// The only error is `Stop::Error`.
    pub fn evaluate(&mut self, expression: &'a Expr, scope: &Scope<'a>) -> Outcome {
        self.depth += 1;
        let outcome = match self.depth > REFERENCE_DEPTH {
            true => Err(Stop::Limit(Limit::ReferenceDepth)),
            false => self.spend(1).and_then(|()| self.expression(expression, scope)),
        };
        self.depth -= 1;
        self.settle(outcome)
    }

    #[cfg(test)]
    pub fn steps(&self) -> usize {
        self.steps
    }

    pub fn is_spent(&self) -> bool {
        self.steps > STEPS
    }

    fn settle(&mut self, outcome: Outcome) -> Outcome {
        match outcome {
            Ok(Value::Unknown) | Err(Stop::Unknown) => {}
            Err(Stop::Limit(limit)) => self.gaps.extend(self.at.map(|source| (limit.at(source), limit))),
            certain => return certain,
        }
        self.doubts += 1;
        Ok(Value::Unknown)
    }

    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        if self.is_spent() {
            return Err(Stop::Unknown);
        }
        self.steps += steps;
        if self.is_spent() { Err(Stop::Limit(Limit::Steps)) } else { Ok(()) }
    }

    /// As `spend`, for a caller that hands on no outcome.
    fn pay(&mut self, steps: usize) {
        if let Err(stop) = self.spend(steps) {
            _ = self.settle(Err(stop));
        }
    }

    pub fn located(&mut self, source: &'a Source, work: impl FnOnce(&mut Self) -> Outcome) -> Value {
        let outer = (self.at.replace(source), self.doubts, std::mem::take(&mut self.is_untaken));
        let outcome = work(self);
        let value = self.settle(outcome).unwrap_or(Value::Unknown);
        (self.at, self.doubts, self.is_untaken) = outer;
        value
    }

    /// `source` is the definition's own, so its place in memory names it.
    pub fn once(&mut self, instance: usize, source: &'a Source, work: impl FnOnce(&mut Self) -> Outcome) -> Value {
        let key = (instance, std::ptr::from_ref(source).addr());
        match self.memory.get(&key) {
            Some(Some((value, is_secret))) => {
                self.secrets += usize::from(*is_secret);
                value.clone()
            }
            Some(None) => self.located(source, |_| Err(Stop::Limit(Limit::ReferenceCycle))),
            None => {
                self.memory.insert(key, None);
                let before = self.secrets;
                let value = self.located(source, work);
                self.memory.insert(key, Some((value.clone(), self.secrets > before)));
                value
            }
        }
    }
}
