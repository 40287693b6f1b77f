//! Evaluates what is asked for, once. Whatever is unsupported, doubtful or past a limit is unknown.

mod arguments;
mod convert;
mod expression;
mod operator;
mod reference;
mod repetition;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

pub use arguments::Arguments;

use super::limit::{Limit, REFERENCE_DEPTH, STEPS};
use super::syntax::{Attribute, Block, Expr};
use super::tree::Node;
use super::value::{Outcome, Stop, Value};
use super::variables::Settings;
use crate::model::address::{Address, Module};
use crate::model::report::{Gap, Source};

pub struct Evaluator<'a> {
    settings: &'a Settings,
    workspace: Option<&'a str>,
    ids: &'a HashMap<Address, &'a str>,
    /// What `Value::Module` counts. The root is the first.
    pub modules: Vec<ModuleInstance<'a>>,
    /// What `Value::Resource` counts.
    pub resources: Vec<ResourceInstance<'a>>,
    /// By the instance and by where its definition is in memory. `None` while it is being evaluated.
    /// With each value, whether something sensitive went into it.
    memory: HashMap<(usize, usize), Option<(Value, bool)>>,
    /// How often something sensitive was met.
    pub secrets: usize,
    /// If this is false, the defaults of the root's variables are unknown.
    pub trusts_defaults: bool,
    /// A default of a root variable has gone into some value.
    pub has_used_a_default: bool,
    /// How often something unknown was met, which may hide an error from `try`.
    doubts: usize,
    steps: usize,
    depth: usize,
    at: Option<&'a Source>,
    pub gaps: BTreeSet<Gap>,
}

pub struct ModuleInstance<'a> {
    pub node: &'a Node,
    pub address: Module,
    call: Option<(&'a Block, Scope<'a>)>,
}

#[derive(Clone)]
pub struct ResourceInstance<'a> {
    pub address: Address,
    pub block: &'a Block,
    pub scope: Scope<'a>,
}

/// A module instance, and the names that `for`, `for_each`, `count` and `dynamic` have bound in it.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    module: usize,
    bound: Option<Rc<(&'a str, Value, Scope<'a>)>>,
}

impl<'a> Scope<'a> {
    fn of(module: usize) -> Self {
        Self { module, bound: None }
    }

    fn with(&self, name: &'a str, value: Value) -> Self {
        Self { module: self.module, bound: Some(Rc::new((name, value, self.clone()))) }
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

impl<'a> Evaluator<'a> {
    /// `ids` has what `.id` stands for.
    pub fn new(
        root: &'a Node,
        settings: &'a Settings,
        workspace: Option<&'a str>,
        ids: &'a HashMap<Address, &'a str>,
    ) -> Self {
        Self {
            settings,
            workspace,
            ids,
            modules: vec![ModuleInstance { node: root, address: Module::default(), call: None }],
            resources: Vec::new(),
            memory: HashMap::new(),
            secrets: 0,
            trusts_defaults: true,
            has_used_a_default: false,
            doubts: 0,
            steps: 0,
            depth: 0,
            at: None,
            gaps: BTreeSet::new(),
        }
    }

    /// An error is unknown here: Terraform would plan nothing, and nothing can be said.
    pub fn attribute(&mut self, attribute: &'a Attribute, scope: &Scope<'a>) -> Value {
        self.located(&attribute.source, |this| this.evaluate(&attribute.value, scope))
    }

    /// Fails only with `Stop::Error`.
    pub fn evaluate(&mut self, expression: &'a Expr, scope: &Scope<'a>) -> Outcome {
        self.depth += 1;
        let outcome = match self.depth > REFERENCE_DEPTH {
            true => Err(Stop::Limit(Limit::ReferenceDepth)),
            false => self.spend(1).and_then(|()| self.expression(expression, scope)),
        };
        self.depth -= 1;
        self.settle(outcome)
    }

    pub fn is_spent(&self) -> bool {
        self.steps > STEPS
    }

    fn settle(&mut self, outcome: Outcome) -> Outcome {
        match outcome {
            Ok(Value::Unknown) | Err(Stop::Unknown) => {}
            Err(Stop::Limit(limit)) => self.gaps.extend(self.at.map(|source| limit.at(source))),
            certain => return certain,
        }
        self.doubts += 1;
        Ok(Value::Unknown)
    }

    fn spend(&mut self, steps: usize) -> Outcome<()> {
        if self.is_spent() {
            return Err(Stop::Unknown);
        }
        self.steps += steps;
        if self.is_spent() { Err(Stop::Limit(Limit::Steps)) } else { Ok(()) }
    }

    /// For finding an argument by its name.
    fn search(&mut self, block: &Block) -> Outcome<()> {
        self.spend(1 + (block.body.attributes.len() + block.body.blocks.len()) / 64)
    }

    fn located(&mut self, source: &'a Source, work: impl FnOnce(&mut Self) -> Outcome) -> Value {
        let outer = (self.at.replace(source), self.doubts);
        let outcome = work(self);
        let value = self.settle(outcome).unwrap_or(Value::Unknown);
        (self.at, self.doubts) = outer;
        value
    }

    /// `source` is the definition's own, so its place in memory names it.
    fn once(&mut self, instance: usize, source: &'a Source, work: impl FnOnce(&mut Self) -> Outcome) -> Value {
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
