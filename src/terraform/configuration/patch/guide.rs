//! Leads the tracer from each of a deployment's wishes to its block, and drops the edits that plainly cannot do.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::super::evaluate::{Evaluator, ResourceInstance, Terraform, Tracer, Trail};
use super::super::syntax::Block;
use super::check::{IMPORTS_FOR_EACH, too_old};
use super::operation::{Action, Candidate};
use super::{Deployment, Goal, Setting, Turn, Wish};
use crate::model::address::Address;

pub const SHARED: &str = "others share that value, and have not moved alike";

pub struct Guide<'e, 'a, 'w> {
    tracer: Tracer<'e, 'a>,
    deployment: &'w Deployment<'w>,
    instances: HashMap<Address, ResourceInstance<'a>>,
    /// For a block and a path that some instances have wishes for, one instance that has none.
    unmoved: HashMap<(*const Block, &'w [Turn]), Address>,
    /// Those of the new resources.
    names: HashSet<String>,
}

impl<'e, 'a, 'w: 'e> Guide<'e, 'a, 'w> {
    pub fn new(
        evaluator: &'e mut Evaluator<'a, Terraform<'a>>,
        deployment: &'w Deployment<'w>,
        wishes: impl Iterator<Item = &'w Wish>,
    ) -> Self {
        let all = &evaluator.dialect.resources;
        let instances: HashMap<_, _> = all.iter().map(|it| (it.address.clone(), it.clone())).collect();
        let (mut by_block, mut moved) = (HashMap::<*const Block, Vec<_>>::new(), HashMap::<_, HashSet<_>>::new());
        all.iter().for_each(|it| by_block.entry(it.block).or_default().push(&it.address));
        for Setting { address, path, .. } in wishes.filter_map(|wish| wish.goal.setting()) {
            if let Some(instance) = instances.get(address) {
                moved.entry((std::ptr::from_ref(instance.block), &path[..])).or_default().insert(address);
            }
        }
        let unmoved = moved.iter().filter_map(|(key, moved)| {
            Some((*key, (*by_block[&key.0].iter().find(|address| !moved.contains(**address))?).clone()))
        });
        let unmoved = unmoved.collect();
        Self {
            tracer: Tracer::new(evaluator, deployment.environment),
            deployment,
            instances,
            unmoved,
            names: HashSet::new(),
        }
    }

    /// `written` is what the code has, if the goal is a value.
    pub fn trace(&mut self, goal: &'w Goal, written: &Json) -> Trail {
        let Self { tracer, instances, names, .. } = self;
        let trail = match goal {
            Goal::Set(setting) => self.setting(setting),
            Goal::Respell(setting) => {
                instances.get(&setting.address).map(|it| tracer.setting(it, setting, Some(written)))
            }
            Goal::Ignore { address, reference } => instances.get(address).map(|it| tracer.ignoring(it, reference)),
            Goal::Import { address, id } => Some(tracer.import(address, id)),
            Goal::Move { from, to } => Some(tracer.moving(from, to)),
            Goal::Declare(new) => {
                let with_code =
                    new.neighbours.iter().filter_map(|(at, id)| Some((instances.get(at)?.clone(), id.as_str())));
                Some(tracer.declaring(new, &Vec::from_iter(with_code), names))
            }
        };
        let mut trail = trail.unwrap_or_default();
        if too_old(self.deployment.state.written_by, IMPORTS_FOR_EACH).is_some() {
            let is_tested = |it: &Candidate| {
                it.operations.iter().any(|it| matches!(it.action, Action::Import { .. }) && it.test.is_some())
            };
            trail.candidates.retain(|candidate| !is_tested(candidate));
        }
        trail
    }

    /// What feeds another instance of the block too is not worth a trial.
    fn setting(&mut self, setting: &'w Setting) -> Option<Trail> {
        let instance = self.instances.get(&setting.address)?;
        let mut trail = self.tracer.setting(instance, setting, None);
        if let Some(sibling) = self.unmoved.get(&(std::ptr::from_ref(instance.block), &setting.path[..])) {
            let theirs = self.tracer.setting(&self.instances[sibling], setting, None).candidates;
            trail.candidates.retain(|own| theirs.iter().all(|other| other.operations != own.operations));
            if trail.candidates.is_empty() && !theirs.is_empty() {
                trail.obstacle.get_or_insert_with(|| SHARED.to_owned());
            }
        }
        Some(trail)
    }
}
