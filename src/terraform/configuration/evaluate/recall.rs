//! Lets the instances of a block share costly work. Without that, a map that each of its own entries goes through
//! would take quadratic time and memory.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use super::super::syntax::{Access, Expr, Reference};
use super::super::value::{Outcome, Value};
use super::{Dialect, Evaluator, Scope};

/// Work of fewer steps is done again, and values of less weight are compared by their contents.
const LIGHT: usize = 40;
/// The results kept for each place in the code. Keeping all would hold on to what differs in every instance.
const RESULTS: usize = 8;

/// A place in the code, by its place in memory.
type Site = usize;

#[derive(Default)]
pub struct Recall<'a> {
    /// A site is here once it has proved costly, so what is evaluated only once keeps nothing.
    results: HashMap<Site, VecDeque<Remembered>>,
    references: HashMap<Site, Rc<[Reference<'a>]>>,
}

struct Remembered {
    inputs: Vec<Value>,
    is_untaken: bool,
    outcome: Outcome,
    has_doubts: bool,
    has_secrets: bool,
}

fn site_of<T>(code: &T) -> Site {
    std::ptr::from_ref(code).addr()
}

impl<'a, D: Dialect<'a>> Evaluator<'a, D> {
    /// The outcome of `work`, which depends only on `code` and the `inputs`.
    pub(super) fn recalled<T>(
        &mut self,
        code: &T,
        inputs: &[Value],
        work: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        self.recall(site_of(code), |_| inputs.to_vec(), work)
    }

    /// The outcome of `work`, which evaluates `code` in the scope.
    pub(super) fn recalled_in(
        &mut self,
        scope: &Scope<'a>,
        code: &'a Expr,
        work: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let inputs = |this: &mut Self| {
            let references = this.recall.references.entry(site_of(code)).or_insert_with(|| code.references().into());
            references.clone().iter().flat_map(|reference| this.input(*reference, scope)).collect()
        };
        self.recall(site_of(code), inputs, work)
    }

    /// As `recalled`, for a second kind of work at the same code. Sites are aligned, so an odd one is free.
    pub(super) fn recalled_beside(
        &mut self,
        code: &Expr,
        inputs: &[Value],
        work: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        self.recall(site_of(code) + 1, |_| inputs.to_vec(), work)
    }

    /// What a reference stands for as far as its names lead, and whether something sensitive went into that.
    fn input(&mut self, (name, accesses): Reference<'a>, scope: &Scope<'a>) -> [Value; 2] {
        let outer = (self.doubts, self.secrets);
        self.pay(1);
        let (mut value, mut rest) = match scope.get(name) {
            Some(value) => (value.clone(), accesses),
            None => D::reference(self, name, accesses, scope.module).unwrap_or((Value::Unknown, accesses)),
        };
        while let ([Access::Name(name), more @ ..], Value::Map(_) | Value::Module(_)) = (rest, &value)
            && let Ok(member) = D::member(self, &value, name)
        {
            (value, rest) = (member, more);
        }
        // One value may be what two different lengths of the path lead to.
        let way = Value::number((2 * rest.len() + usize::from(self.secrets > outer.1)) as f64);
        (self.doubts, self.secrets) = outer;
        [value, way]
    }

    fn recall(
        &mut self,
        site: Site,
        inputs: impl FnOnce(&mut Self) -> Vec<Value>,
        work: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let inputs = self.recall.results.contains_key(&site).then(|| inputs(self));
        let is_untaken = self.is_untaken;
        let fits = |it: &&Remembered| {
            it.is_untaken == is_untaken && inputs.as_ref().is_some_and(|own| are_same(own, &it.inputs))
        };
        if let Some(found) = self.recall.results.get(&site).and_then(|results| results.iter().find(fits)) {
            self.doubts += usize::from(found.has_doubts);
            self.secrets += usize::from(found.has_secrets);
            return found.outcome.clone();
        }
        let (steps, doubts, secrets) = (self.steps, self.doubts, self.secrets);
        let outcome = work(self);
        if D::SHARES_VALUES && self.steps - steps >= LIGHT {
            let (has_doubts, has_secrets) = (self.doubts > doubts, self.secrets > secrets);
            let results = self.recall.results.entry(site).or_default();
            if let Some(inputs) = inputs {
                results.truncate(RESULTS - 1);
                results.push_front(Remembered {
                    inputs,
                    is_untaken,
                    outcome: outcome.clone(),
                    has_doubts,
                    has_secrets,
                });
            }
        }
        outcome
    }
}

fn are_same(ours: &[Value], theirs: &[Value]) -> bool {
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(one, other)| is_same(one, other, true))
}

/// Whether nothing can tell the values apart. The answer must be quick, so it is no for large values that were made
/// apart. `looks_into_a_wrapper` lets each instance put its own brackets or braces round a shared value.
fn is_same(one: &Value, other: &Value, looks_into_a_wrapper: bool) -> bool {
    let is_comparable = (one.weight() < LIGHT || looks_into_a_wrapper && one.breadth() < LIGHT / 4)
        && (one.weight(), one.breadth(), one.holds_text()) == (other.weight(), other.breadth(), other.holds_text())
        && one.shape() == other.shape();
    let is_same_text = |ours: &Arc<str>, theirs| Arc::ptr_eq(ours, theirs) || is_comparable && ours == theirs;
    match (one, other) {
        (Value::Unknown, Value::Unknown) | (Value::Null, Value::Null) => true,
        (Value::Bool(ours), Value::Bool(theirs)) => ours == theirs,
        (Value::Number(ours), Value::Number(theirs)) => ours == theirs,
        (Value::Resource(ours), Value::Resource(theirs)) | (Value::Module(ours), Value::Module(theirs)) => {
            ours == theirs
        }
        (Value::Text(ours), Value::Text(theirs)) => is_same_text(ours, theirs),
        (Value::Vague(our_kind, ours), Value::Vague(their_kind, theirs)) => {
            our_kind == their_kind && is_same_text(ours, theirs)
        }
        (Value::List(ours), Value::List(theirs)) | (Value::Set(ours), Value::Set(theirs)) => {
            let mut pairs = ours.members.iter().zip(&theirs.members);
            Arc::ptr_eq(ours, theirs) || is_comparable && pairs.all(|(one, other)| is_same(one, other, false))
        }
        (Value::Map(ours), Value::Map(theirs)) => {
            let mut pairs = ours.members.iter().zip(&theirs.members);
            Arc::ptr_eq(ours, theirs)
                || is_comparable && pairs.all(|(one, other)| one.0 == other.0 && is_same(one.1, other.1, false))
        }
        _ => false,
    }
}
