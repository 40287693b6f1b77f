//! `contested`: two addresses own one resource or one value, so each apply may undo the other's.

use std::collections::HashSet;

use serde_json::Value;

use crate::compare::plan::{Harm, Inline, inline_rule};
use crate::detect::azapi::overlap::{self, Overlap};
use crate::detect::code::inline::Written;
use crate::detect::managed::Managed;
use crate::detect::{Answer, Case, Ground, Outcome, Subject, Verdict, azapi, inline};
use crate::estate::Owner;
use crate::model::projection::{select, text_at};
use crate::reads::{Pending, Unknown};
use crate::terraform::configuration::{Fate, Ignores};
use crate::terraform::state::Status;

pub(super) fn rivals<'a>(case: &Case<'a, '_>, managed: &Managed<'a, '_>) -> Answer<'a> {
    let mut owners = case.estate.with_rivals(managed.owner);
    owners.retain(|one| !matches!(one.fate(), Fate::Forgotten));
    let [first, _, ..] = owners[..] else { return Ok(Outcome::Clear) };
    let destroying = owners.iter().filter(|one| matches!(one.fate(), Fate::Destroyed));
    let destroyed_by = destroying.map(|one| one.state.summary.name.as_str()).collect();
    case.verdict(Ground::Rivals { owners, destroyed_by }, Subject::owned(first)).holds()
}

/// An azapi body sets a value that another resource, its host, wants otherwise.
pub(super) fn overrides<'a>(case: &Case<'a, '_>, &Managed { owner: patch, .. }: &Managed<'a, '_>) -> Answer<'a> {
    let mut pending = Pending::default();
    let mut fights = overlap::hosts_of(case, patch).into_iter().filter_map(|host| {
        let Overlap { won, lost, .. } = overlap::between(case, patch, host, &mut pending)?;
        let changes = host.conceal([won, lost].concat());
        // Two whole owners have their contest already.
        let is_rival = case.estate.with_rivals(patch).iter().any(|rival| rival.is(host));
        (!changes.is_empty() && !is_rival).then(|| (host, patch.conceal(changes)))
    });
    let verdict = fights.next().map(|(host, mut changes)| {
        changes.extend(fights.flat_map(|(_, changes)| changes));
        Verdict { changes, ..case.verdict(Ground::Overrides { host }, azapi::subject(case, patch)) }
    });
    Outcome::of(verdict, pending)
}

/// The code has inline blocks, and standalone resources have children of that kind.
pub(super) fn inline_blocks<'a>(case: &Case<'a, '_>, managed: &Managed<'a, '_>) -> Answer<'a> {
    let (parent, id) = (managed.owner, &managed.resource.id);
    let Some(rule) = inline_rule(parent.instance.terraform_type()) else { return Ok(Outcome::Clear) };
    let is_ignored = parent.declaration().is_some_and(|declaration| match &declaration.ignores {
        Ignores::All => true,
        Ignores::Paths(paths) => paths.iter().any(|path| path.first().is_some_and(|step| step.name == rule.block)),
    });
    let near = case.estate.inside(id).iter().chain(case.estate.claims(id));
    let staying = near.filter(|other| other.instance.status != Status::Deposed && !other.is_leaving());
    let harms = |blocks: &[Value]| -> Vec<_> {
        staying
            .clone()
            .filter_map(|other| Some((*other, harm(parent, rule, blocks, &managed.state, *other)?)))
            .collect()
    };
    let mut victims = match Written::of(parent, &rule.block) {
        _ if is_ignored || parent.is_leaving() => return Ok(Outcome::Clear),
        Written::Blocks(blocks) => harms(&blocks),
        Written::Unread | Written::Unknown if inline::was_contested(case, parent) && !harms(&[]).is_empty() => {
            return Err(Unknown::in_code());
        }
        _ => return Ok(Outcome::Clear),
    };
    let mut pending = Pending::default();
    let mut is_there = |id| pending.note(case.azure.fetch(id)).flatten().is_some();
    victims.retain(|(victim, _)| victim.instance.id.as_ref().is_some_and(&mut is_there));
    // What is deleted with its subnet is not named again.
    let deleted: HashSet<_> =
        victims.iter().filter(|(it, _)| !it.instance.is_facet()).map(|(it, _)| &it.instance.id).collect();
    victims.retain(|(victim, _)| !victim.instance.is_facet() || !deleted.contains(&victim.instance.id));
    let verdict = (!victims.is_empty()).then(|| case.verdict(Ground::Inline { rule, victims }, Subject::owned(parent)));
    Outcome::of(verdict, pending)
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
