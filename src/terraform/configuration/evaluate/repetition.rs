//! `count` and `for_each`.

use std::sync::Arc;

use super::super::limit::{BLOCK_INSTANCES, Limit, ROOT_INSTANCES};
use super::super::syntax::Block;
use super::super::value::{Outcome, Stop, Value};
use super::reference::ModuleInstance;
use super::{Evaluator, ResourceInstance, Scope, Terraform};
use crate::model::address::{self, Address, Key, Mode, Module, Step};

type Repeats<'a> = Vec<(Option<Key>, Scope<'a>)>;

pub fn check_instances(count: usize) -> Outcome<()> {
    if count > BLOCK_INSTANCES { Err(Stop::Limit(Limit::BlockInstances)) } else { Ok(()) }
}

impl Scope<'_> {
    /// The number of its module instance.
    pub fn module(&self) -> usize {
        self.module
    }
}

impl<'a> Evaluator<'a, Terraform<'a>> {
    /// What a reference to a `resource`, `data` or `module` block gives: an instance, or a list or map of them.
    pub fn instances(&mut self, block: &'a Block, at: usize) -> Value {
        self.once(at, &block.source, |this| {
            let repeats = this.repeats(block, &Scope::of(at))?;
            if this.dialect.modules.len() + this.dialect.resources.len() + repeats.len() > ROOT_INSTANCES {
                // Every later block would be refused too, after the same work.
                this.steps = usize::MAX;
                return Err(Stop::Limit(Limit::RootInstances));
            }
            let keys: Vec<_> = repeats.iter().map(|(key, _)| key.clone()).collect();
            let mut instances = this.add(block, at, repeats);
            if block.body.attribute("count").is_some() {
                return Value::list(instances);
            }
            // A block that is not enabled is null.
            if block.body.attribute("for_each").is_none() {
                return Ok(instances.pop().unwrap_or(Value::Null));
            }
            Value::map(keys.into_iter().zip(instances).filter_map(|(key, instance)| match key {
                Some(Key::Name(name)) => Some((name.into(), instance)),
                _ => None,
            }))
        })
    }

    /// The instance with this key. Where the block's keys are unknown, the instance is assumed to exist, with an
    /// unknown `each.value`.
    pub fn assume(&mut self, block: &'a Block, at: usize, key: Option<&Key>) -> Option<Value> {
        let scope = Scope::of(at);
        let scope = match (self.instances(block, at), key) {
            (Value::Unknown, None) => scope,
            (Value::Unknown, Some(Key::Index(index))) => scope.with_count(*index),
            (Value::Unknown, Some(Key::Name(name))) => scope.with_entry("each", Value::text(name), Value::Unknown),
            (only, None) => return Some(only),
            (all, Some(Key::Index(index))) => return all.items().ok()?.get(*index as usize).cloned(),
            (all, Some(Key::Name(name))) => return all.fields().ok()?.get(name.as_str()).cloned(),
        };
        self.add(block, at, vec![(key.cloned(), scope)]).pop()
    }

    /// The scope of each instance of a block, if its keys are known.
    pub fn scopes(&mut self, block: &'a Block) -> Option<Vec<Scope<'a>>> {
        let Some(each) = block.body.attribute("for_each") else { return Some(vec![Scope::default()]) };
        let mut scopes = None;
        self.located(&each.source, |this| {
            let entries = this.evaluate(&each.value, &Scope::default())?.entries()?;
            check_instances(entries.len())?;
            this.spend(entries.len())?;
            scopes =
                Some(entries.into_iter().map(|(key, value)| Scope::default().with_entry("each", key, value)).collect());
            Ok(Value::Null)
        });
        scopes
    }

    fn repeats(&mut self, block: &'a Block, scope: &Scope<'a>) -> Outcome<Repeats<'a>> {
        self.search(block)?;
        if let Some(count) = block.body.value("count") {
            let count = usize::try_from(self.evaluate(count, scope)?.as_whole()?).map_err(|_| Stop::Error)?;
            check_instances(count)?;
            return Ok((0..count as u64).map(|index| (Some(Key::Index(index)), scope.with_count(index))).collect());
        }
        let Some(each) = block.body.value("for_each") else {
            // OpenTofu's `enabled` may leave the block without an instance.
            let enabled = block.body.block("lifecycle").and_then(|lifecycle| lifecycle.body.value("enabled"));
            let is_enabled = enabled.map_or(Ok(true), |enabled| self.evaluate(enabled, scope)?.as_bool())?;
            return Ok(Vec::from_iter(is_enabled.then(|| (None, scope.clone()))));
        };
        let entries = self.evaluate(each, scope)?.entries()?;
        check_instances(entries.len())?;
        let repeat = |(key, value)| match &key {
            Value::Text(name) => Ok((Some(Key::Name(name.to_string())), scope.with_entry("each", key.clone(), value))),
            _ => Err(Stop::Unknown),
        };
        self.spend(entries.iter().map(|(key, _)| key.weight()).sum())?;
        entries.into_iter().map(repeat).collect()
    }

    fn add(&mut self, block: &'a Block, at: usize, repeats: Repeats<'a>) -> Vec<Value> {
        match &*block.kind {
            "module" => self.add_modules(block, at, repeats),
            _ => self.add_resources(block, at, repeats),
        }
    }

    fn add_modules(&mut self, call: &'a Block, at: usize, repeats: Repeats<'a>) -> Vec<Value> {
        let name = &call.labels[0];
        let Some(Ok(node)) = self.dialect.modules[at].node.calls.get(name) else {
            return vec![Value::Unknown; repeats.len()];
        };
        let add = |(key, scope)| {
            let outer = self.dialect.modules[at].address.0.iter().cloned();
            let address = Module(outer.chain([Step { name: name.to_string(), key }]).collect());
            self.dialect.modules.push(ModuleInstance { node, address, call: Some((call, scope)) });
            Value::Module(self.dialect.modules.len() - 1)
        };
        repeats.into_iter().map(add).collect()
    }

    fn add_resources(&mut self, block: &'a Block, at: usize, repeats: Repeats<'a>) -> Vec<Value> {
        let shared = self.address_of(block, at);
        let add = |(key, scope)| {
            self.dialect.resources.push(ResourceInstance {
                address: Address { block: shared.clone(), key },
                block,
                scope,
            });
            Value::Resource(self.dialect.resources.len() - 1)
        };
        repeats.into_iter().map(add).collect()
    }

    pub fn address_of(&self, resource: &Block, at: usize) -> Arc<address::Block> {
        Arc::new(address::Block {
            module: self.dialect.modules[at].address.clone(),
            mode: if &*resource.kind == "data" { Mode::Data } else { Mode::Managed },
            terraform_type: resource.labels[0].to_string(),
            name: resource.labels[1].to_string(),
        })
    }
}
