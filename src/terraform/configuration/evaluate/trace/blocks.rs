//! Whole blocks that are added to the code: imports, moves, and resources that have none.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value as Json;

use super::super::super::files::name_from;
use super::super::super::patch::block;
use super::super::super::patch::operation::{Action, Candidate, Operation, Place};
use super::super::super::patch::wish::NewResource;
use super::super::super::syntax::Expr;
use super::super::ResourceInstance;
use super::{Tracer, Trail};
use crate::model::address::{self, Address, Key, Mode, Module};

const IMPORTS: &str = "imports.tf";
const MOVES: &str = "moved.tf";
/// For a resource whose neighbours are in a module that others share.
const ADOPTED: &str = "adopted.tf";

impl<'a> Tracer<'_, 'a> {
    /// A file of the root module.
    fn beside_root(&self, name: &str) -> Place {
        let root = self.evaluator.dialect.root;
        Place::top(self.file(&name_from(&root.boundary, &root.directory.join(name))))
    }

    /// None, and then each that may tell this environment from the others.
    fn environment_tests(&mut self) -> Vec<Option<String>> {
        [None].into_iter().chain(self.tests_of_module(0).into_iter().map(Some)).collect()
    }

    fn propose(&mut self, operations: Vec<Operation>, declares: Option<Address>) {
        self.trail.candidates.push(Candidate { operations, feed: None, declares, conditions: 0 });
    }

    pub fn import(&mut self, address: &Address, id: &str) -> Trail {
        for test in self.environment_tests() {
            self.propose(vec![import(&self.beside_root(IMPORTS), address, id, test)], None);
        }
        self.finish()
    }

    pub fn moving(&mut self, from: &str, to: &str) -> Trail {
        let text = format!("moved {{\n  from = {from}\n  to   = {to}\n}}");
        self.propose(vec![self.beside_root(MOVES).to(Action::Declare(text))], None);
        self.finish()
    }

    /// `neighbours` are the wish's, as far as they have code. `taken` has the names that other new blocks have.
    pub fn declaring(
        &mut self,
        new: &NewResource,
        neighbours: &[(ResourceInstance<'a>, &str)],
        taken: &mut HashSet<String>,
    ) -> Trail {
        let Some((nearest, _)) = neighbours.first() else { return self.finish() };
        let home = nearest.scope.module;
        let is_editable = self.place(home, &nearest.block.source, "").is_some();
        // A block in a module of several instances would be in each.
        let is_single = nearest.address.block.module.0.iter().all(|call| call.key.is_none());
        let mut homes = Vec::from_iter((is_editable && is_single).then_some(home));
        // The root can stand in only where the neighbour has the provider that the root has.
        homes.extend((!homes.contains(&0) && self.has_the_default_provider(nearest)).then_some(0));
        let name = self.free_name(new, &homes, taken);
        for module in homes {
            let siblings = self.evaluator.dialect.modules[module].node.module.resources.get(&*new.terraform_type);
            let sibling = siblings.and_then(|named| named.values().next()).map(|it| &it.block.source);
            let source =
                sibling.filter(|it| !it.file.ends_with(".json")).or((module == home).then_some(&nearest.block.source));
            let file = source.map_or_else(|| self.beside_root(ADOPTED), |source| Place::top(self.file(&source.file)));
            let own = Vec::from_iter(neighbours.iter().filter(|(it, _)| it.scope.module == module));
            let mut code = self.references(new, &own);
            code.extend(provider(nearest).filter(|_| module == home).map(|provider| ("provider", provider)));
            let inner = self.tests_of_module(module);
            let tests = self.environment_tests().into_iter().flat_map(|outer| match &outer {
                None => vec![(None, None)],
                Some(test) if module == 0 => vec![(outer.clone(), Some(test.clone()))],
                Some(_) => inner.iter().map(|test| (outer.clone(), Some(test.clone()))).collect(),
            });
            for (outer, inner) in Vec::from_iter(tests) {
                let name = self
                    .environment
                    .filter(|_| outer.is_some())
                    .map_or(name.clone(), |it| format!("{name}_{}", word(it)));
                let address =
                    address(self.evaluator.dialect.modules[module].address.clone(), new, &name, inner.is_some());
                let mut code = code.clone();
                code.extend(inner.map(|test| ("count", format!("{test} ? 1 : 0"))));
                let text = block(
                    &format!("resource \"{}\" \"{name}\"", new.terraform_type),
                    &new.arguments.clone().into(),
                    &code,
                );
                // Only the root module may have an import block.
                let beside = if module == 0 { file.clone() } else { self.beside_root(IMPORTS) };
                let import = import(&beside, &address, &new.id, outer);
                self.propose(vec![file.to(Action::Declare(text)), import], Some(address));
            }
        }
        self.finish()
    }

    fn has_the_default_provider(&self, resource: &ResourceInstance<'a>) -> bool {
        let call = |at: usize| self.evaluator.dialect.modules[at].call.as_ref();
        let calls = std::iter::successors(call(resource.scope.module), |(_, scope)| call(scope.module));
        let is_redirected = |passed: &Expr| match passed {
            Expr::Object(all) => {
                all.iter().any(|(own, given)| own.as_text().is_some() && given.as_word() != own.as_text())
            }
            _ => true,
        };
        provider(resource).is_none() && !calls.filter_map(|(call, _)| call.body.value("providers")).any(is_redirected)
    }

    fn free_name(&self, new: &NewResource, modules: &[usize], taken: &mut HashSet<String>) -> String {
        let is_used = |name: &str| {
            let mut types = modules.iter().map(|at| &self.evaluator.dialect.modules[*at].node.module.resources);
            types.any(|types| types.get(&*new.terraform_type).is_some_and(|named| named.contains_key(name)))
        };
        let stem = word(&new.name);
        let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        names.find(|name| !is_used(name) && taken.insert(format!("{}.{name}", new.terraform_type))).unwrap_or(stem)
    }

    /// The arguments that repeat a neighbour's ID, name, group or place, each as a reference to that.
    fn references<'n>(
        &mut self,
        new: &'n NewResource,
        neighbours: &[&(ResourceInstance<'a>, &str)],
    ) -> HashMap<&'n str, String> {
        let mut found = HashMap::new();
        for (name, value) in new.arguments.iter().filter(|(name, _)| *name != "name") {
            let Json::String(value) = value else { continue };
            let reference = neighbours.iter().find_map(|(resource, id)| {
                let mut has = |own: &str| {
                    let written =
                        resource.block.body.attribute(own).map(|it| self.evaluator.attribute(it, &resource.scope));
                    let plain = |text: &str| text.to_lowercase().replace(' ', "");
                    written.and_then(|it| it.as_text().ok()).is_some_and(|text| plain(&text) == plain(value))
                };
                let is_a_group = resource.address.block.terraform_type == "azurerm_resource_group";
                let attribute = match name.as_str() {
                    _ if value.eq_ignore_ascii_case(id) => "id",
                    own if own.ends_with("_name") && is_a_group == (own == "resource_group_name") && has("name") => {
                        "name"
                    }
                    own if (own.ends_with("_name") || own == "location") && has(own) => own,
                    _ => return None,
                };
                let Address { block, key } = &resource.address;
                let key = key.as_ref().map(ToString::to_string).unwrap_or_default();
                Some(format!("{}.{}{key}.{attribute}", block.terraform_type, block.name))
            });
            found.extend(reference.map(|reference| (name.as_str(), reference)));
        }
        found
    }
}

fn import(file: &Place, address: &Address, id: &str, test: Option<String>) -> Operation {
    Operation { test, ..file.to(Action::Import { address: address.to_string(), id: id.to_owned() }) }
}

fn provider(resource: &ResourceInstance<'_>) -> Option<String> {
    let steps = resource.block.body.value("provider")?.literal_steps()?;
    Some(Vec::from_iter(steps.iter().map(ToString::to_string)).join("."))
}

fn address(module: Module, new: &NewResource, name: &str, is_counted: bool) -> Address {
    let (terraform_type, name) = (new.terraform_type.clone(), name.to_owned());
    let block = Arc::new(address::Block { module, mode: Mode::Managed, terraform_type, name });
    Address { block, key: is_counted.then_some(Key::Index(0)) }
}

/// A name that Terraform takes.
fn word(text: &str) -> String {
    let parts = Vec::from_iter(text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|part| !part.is_empty()));
    let word = parts.join("_").to_lowercase();
    if word.starts_with(char::is_alphabetic) {
        word
    } else {
        format!("adopted_{word}").trim_end_matches('_').to_owned()
    }
}
