//! Which children a parent's own blocks declare, and `contested` where standalone resources have some too.

use std::collections::HashSet;

use serde_json::Value;

use crate::detect::evidence::Presence;
use crate::detect::{Case, Ground, Subject, Verdict};
use crate::estate::Owner;
use crate::model::projection::{select, text_at};
use crate::terraform::configuration::Ignores;
use crate::terraform::plan::{Harm, Inline, inline_rule};
use crate::terraform::state::Status;

/// What the configuration says of one kind of inline block.
pub(in crate::detect) enum Written {
    /// It was not read, or a `dynamic` block may or may not give any.
    Unknown,
    None,
    Blocks(Vec<Value>),
}

impl Written {
    pub fn of(parent: Owner<'_>, block: &str) -> Self {
        let Some(declaration) = parent.declaration() else { return Self::Unknown };
        let Some(argument) = declaration.arguments.iter().find(|it| it.path == [block]) else { return Self::None };
        let Some(declared) = parent.declared() else { return Self::Unknown };
        match declared.values.value().get_mut(block).map(Value::take) {
            // A `dynamic` block that gives none leaves the children alone, and `route = []` deletes them.
            Some(Value::Array(blocks)) if !blocks.is_empty() || !argument.is_block => Self::Blocks(blocks),
            _ if declared.unknown.iter().any(|path| path == &[block]) => Self::Unknown,
            _ => Self::None,
        }
    }

    /// `None` if a block whose name is unknown may be this child's.
    pub fn names(&self, child: &str) -> Option<bool> {
        let blocks = match self {
            Self::Unknown => return None,
            Self::None => &[][..],
            Self::Blocks(blocks) => blocks,
        };
        let names: Vec<_> = blocks.iter().map(|block| text_at(block, "name")).collect();
        let is_named = names.iter().flatten().any(|name| name.eq_ignore_ascii_case(child));
        (is_named || !names.contains(&None)).then_some(is_named)
    }
}

pub(in crate::detect) fn contest<'a>(case: &Case<'a, '_>, parent: Owner<'a>, state: &Value) -> Option<Verdict<'a>> {
    let (id, rule) = parent.instance.id.as_ref().zip(inline_rule(parent.instance.terraform_type()))?;
    let Ignores::Paths(ignored) = &parent.declaration()?.ignores else { return None };
    let Written::Blocks(blocks) = Written::of(parent, &rule.block) else { return None };
    if ignored.iter().any(|path| path.first().is_some_and(|step| step.name == rule.block)) {
        return None;
    }
    let near = case.estate.inside(id).iter().chain(case.estate.claims(id));
    let staying = near.filter(|other| other.instance.status != Status::Deposed && !other.is_leaving());
    let harms = staying.filter_map(|other| Some((*other, harm(parent, rule, &blocks, state, *other)?)));
    let is_there = |(other, _): &(Owner<'_>, Harm)| match other.instance.id.as_ref().map(|id| case.locate(id)) {
        Some(Presence::Present(child)) => case.azure.confirms(child) || leave_undecided(case, parent),
        Some(Presence::Unknown) => leave_undecided(case, parent),
        _ => false,
    };
    let mut victims: Vec<_> = harms.filter(is_there).collect();
    // What is deleted with its subnet is not named again.
    let deleted: HashSet<_> =
        victims.iter().filter(|(it, _)| !it.instance.is_facet()).map(|(it, _)| &it.instance.id).collect();
    victims.retain(|(victim, _)| !victim.instance.is_facet() || !deleted.contains(&victim.instance.id));
    (!victims.is_empty()).then(|| case.verdict(Ground::Inline { rule, victims }, Subject::owned(parent)))
}

fn leave_undecided(case: &Case<'_, '_>, parent: Owner<'_>) -> bool {
    parent.instance.id.iter().for_each(|id| case.azure.leave_undecided(id));
    false
}

/// What an apply of the parent does to what `other` owns.
fn harm(parent: Owner<'_>, rule: &'static Inline, blocks: &[Value], state: &Value, other: Owner<'_>) -> Option<Harm> {
    let (instance, first) = (other.instance, rule.keys.first()?);
    let id = instance.id.as_ref()?;
    let is_child = Some(id) != parent.instance.id.as_ref() && id.collection().eq_ignore_ascii_case(&first.collection);
    let is_standalone = instance.terraform_type() == rule.like || is_child && !instance.is_facet();
    let association = rule.associations.iter().find(|it| it.owner == instance.terraform_type());
    if !is_standalone && association.is_none() {
        return None;
    }
    let name = if is_child { id.name().to_owned() } else { text_at(&instance.attributes.value(), &first.attribute)? };
    let key = |block: &Value| text_at(block, &first.attribute);
    let Some(own) = blocks.iter().find(|block| key(block).is_some_and(|key| key.eq_ignore_ascii_case(&name))) else {
        let are_known = blocks.iter().all(|block| key(block).is_some());
        return if are_known { Some(Harm::Deletes) } else { is_standalone.then_some(Harm::Overwrites) };
    };
    let Some(association) = association else { return Some(Harm::Overwrites) };
    let path = [rule.block.as_str(), association.attribute.as_str()];
    // An older provider's block has no such attribute, and leaves it alone.
    let is_unset = text_at(own, &association.attribute).is_none()
        && parent.declared()?.unknown.iter().all(|unknown| unknown != &path)
        && select(state, &path.join(".")).is_some();
    is_unset.then_some(Harm::Detaches(&association.noun))
}
