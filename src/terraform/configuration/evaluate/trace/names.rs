//! Where a name is defined: a local, a variable, an element of a collection, an output, another resource's argument.

use std::rc::Rc;

use super::super::super::files::name_from;
use super::super::super::patch::operation::{New, Place, Way};
use super::super::super::patch::wish::Turn;
use super::super::super::syntax::{Access, Block, Expr};
use super::super::super::value::Value;
use super::super::Scope;
use super::expressions::turn;
use super::{Binding, Spot, Tracer};
use crate::model::address::Key;
use crate::terraform::configuration::patch::quoted;

impl<'a> Tracer<'_, 'a> {
    pub(super) fn reference(
        &mut self,
        first: &'a Expr,
        accesses: &'a [Access],
        spot: &Spot<'a>,
        path: &[Turn],
        new: &New,
    ) {
        let (mut turns, mut instance) = (Vec::new(), None);
        for (at, access) in accesses.iter().enumerate() {
            let holder = self.evaluator.path(first, &accesses[..at], &spot.scope).unwrap_or(Value::Unknown);
            let next = match access {
                Access::Name(name) => Some(Turn::Name(name.to_string())),
                Access::Index(index) => turn(&self.value(index, spot), matches!(holder, Value::List(_))),
                Access::Splat(_) => None,
            };
            let Some(next) = next else { return };
            if matches!(holder, Value::Module(_) | Value::Resource(_)) {
                (turns, instance) = (Vec::new(), Some(holder));
            }
            turns.push(next);
        }
        turns.extend_from_slice(path);
        let (module, name) = (spot.scope.module, if let Expr::Name(name) = first { Some(&**name) } else { None });
        match (instance, name, &turns[..]) {
            (Some(instance), _, [Turn::Name(member), rest @ ..]) => self.exported(&instance, member, rest, new),
            (None, None, _) => self.follow(first, &spot.then(Way::Source), &turns, new),
            (None, Some(name), _) if let Some(binding) = spot.binding(name) => self.element(&binding, &turns, new),
            (None, Some("local"), [Turn::Name(name), rest @ ..]) => {
                if let Some(local) = self.evaluator.dialect.modules[module].node.module.locals.get(name.as_str()) {
                    self.definition(local, &self.spot(Scope::of(module)), rest, new);
                }
            }
            (None, Some("var"), [Turn::Name(name), rest @ ..]) => self.variable(name, module, rest, new),
            _ => {}
        }
    }

    fn element(&mut self, binding: &Binding<'a>, path: &[Turn], new: &New) {
        let within = match path {
            _ if !binding.is_entry => path,
            [Turn::Name(part), rest @ ..] if part == "value" => rest,
            _ => return,
        };
        // To take the element out would take its instance away.
        if !within.is_empty() || !new.is_removal() {
            self.follow(
                binding.collection,
                &binding.spot,
                &[std::slice::from_ref(&binding.element), within].concat(),
                new,
            );
        }
    }

    fn exported(&mut self, instance: &Value, member: &str, path: &[Turn], new: &New) {
        let (attribute, spot) = match *instance {
            Value::Module(at) => {
                let output = self.evaluator.dialect.modules[at].node.module.outputs.get(member);
                (output.and_then(|output| output.body.attribute("value")), self.spot(Scope::of(at)))
            }
            Value::Resource(at) => {
                let resource = self.evaluator.dialect.resources[at].clone();
                let spot = self.instance(resource.block, resource.scope, resource.address.key.as_ref());
                (resource.block.body.attribute(member), spot)
            }
            _ => return,
        };
        if let Some(attribute) = attribute {
            let spot = self.at(attribute, &spot);
            self.held(&attribute.value, &spot, path, new);
        }
    }

    /// The spot of the body of one instance of a resource or a call.
    pub(super) fn instance(&mut self, block: &'a Block, scope: Scope<'a>, key: Option<&Key>) -> Spot<'a> {
        let outer = self.spot(Scope::of(scope.module));
        let mut spot = Spot { place: self.place(scope.module, &block.source, &block.kind), ..self.spot(scope) };
        match (key, block.body.attribute("for_each")) {
            (Some(Key::Index(index)), _) => spot.keys.push(format!("count.index == {index}")),
            (Some(Key::Name(name)), Some(each)) => {
                let (collection, element) = (&each.value, Turn::Name(name.clone()));
                spot.keys.push(format!("each.key == {}", quoted(name)));
                spot.bound = Some(Rc::new(Binding {
                    name: "each",
                    is_entry: true,
                    collection,
                    element,
                    spot: self.at(each, &outer),
                }));
            }
            _ => {}
        }
        spot
    }

    fn variable(&mut self, name: &str, module: usize, path: &[Turn], new: &New) {
        let instance = &self.evaluator.dialect.modules[module];
        let Some(variable) = instance.node.module.variables.get(name) else { return };
        let (call, key) = (instance.call.clone(), instance.address.0.last().and_then(|call| call.key.clone()));
        let (default, own) = (variable.body.attribute("default"), self.spot(Scope::of(module)));
        let usual = default.and_then(|default| self.value(&default.value, &own).to_json().ok());
        let Some((call, scope)) = call else { return self.root_variable(variable, path, new) };
        let spot = self.instance(call, scope, key.as_ref());
        match (call.body.attribute(name), usual) {
            (Some(input), _) => self.definition(input, &spot, path, new),
            (None, Some(usual)) => {
                let tests = self.tests(&spot);
                // Under a test the others are given null, which is the default only where the variable says so.
                for test in [None].into_iter().chain(tests.iter().map(Some)) {
                    self.add(spot.place.as_ref(), name, new.within(usual.clone(), path), test);
                }
            }
            (None, None) => {}
        }
    }

    fn root_variable(&mut self, variable: &'a Block, path: &[Turn], new: &New) {
        let (name, variables, own) = (&variable.labels[0], self.evaluator.dialect.variables, self.spot(Scope::of(0)));
        let Some(setting) = variables.settings.get(name).or(variable.body.attribute("default")) else { return };
        let (old, file) = (self.value(&setting.value, &own), self.file(&setting.source.file));
        if setting.source == variable.source && setting.name == *name {
            self.is_set_elsewhere = true;
            return self.hinder(format!("{name} is set by Terragrunt's `inputs`, which azdrift does not edit"));
        }
        if setting.source.file.ends_with(".tfvars.json") {
            self.data(Place::top(file.clone()).then(Way::Member(name.clone())), &old, path, new);
        } else {
            let spot = self.at(setting, &own);
            self.held(&setting.value, &spot, path, new);
        }
        // The last file outranks the others, and is the environment's own.
        let last =
            variables.files.last().map(|last| self.file(&name_from(&self.evaluator.dialect.root.boundary, last)));
        if let (Some(last), Ok(old)) = (last.filter(|last| *last != file), old.to_json()) {
            self.add(Some(&Place::top(last)), name, new.within(old, path), None);
        }
    }
}
