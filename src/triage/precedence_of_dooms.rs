//! One edit of the code, one finding: a module or a parent goes with all that is in it or tied to it.

use std::collections::{HashMap, HashSet};

use super::precedence::Ranking;
use crate::catalog::{Cost, catalog};
use crate::detect::{Doom, Ground, Verdict};
use crate::model::address::{Block, Step};
use crate::model::report::Change;
use crate::model::resource_id::ResourceId;
use crate::model::secrets::UNKNOWN;

/// What two doomed resources share if one edit dooms both.
#[derive(PartialEq, Eq, Hash)]
enum Bond<'a> {
    Resource(ResourceId),
    Module(&'a [Step]),
    Block(&'a Block),
    /// The same argument of one block, or the same new value for a region or a parent.
    Edit(String),
    /// Computed names in one module, in which the same text gives way to the same other.
    Input(&'a [Step], [String; 2]),
}

pub(super) fn fold<'a>(ranking: &mut Ranking<'a>) {
    yield_to_contests(ranking);
    yield_to_losses(ranking);
    let mut doomed: Vec<_> = ranking.standing.extract_if(.., |it| it.destroys() && !it.exposes()).collect();
    // The outermost speaks for its incident, and of several the one with data to lose.
    doomed.sort_by_cached_key(|Verdict { subject, .. }| {
        let place = subject.id.as_ref().map(|id| (id.ancestors().count(), !catalog().may_hold_data(id)));
        (subject.facet.is_some(), place, subject.address.map(ToString::to_string))
    });
    let mut heads: HashMap<usize, usize> = HashMap::new();
    for (first, verdict) in incidents(&doomed).into_iter().zip(doomed) {
        let at = *heads.entry(first).or_insert(ranking.standing.len());
        let Some(head) = ranking.standing.get_mut(at) else {
            ranking.standing.push(verdict);
            continue;
        };
        head.doomed.extend(verdict.doomed.iter().cloned());
        if matches!(head.ground, Ground::Destroyed) {
            head.changes.extend(verdict.changes.iter().cloned());
        }
        ranking.outranked.push(verdict);
    }
}

/// Two owners of which one destroys the resource are a contest, and that covers what is inside.
fn yield_to_contests(ranking: &mut Ranking<'_>) {
    let rivals = ranking.standing.iter().flat_map(|verdict| match &verdict.ground {
        Ground::Rivals { owners, .. } => &owners[..],
        _ => &[],
    });
    let (contested, mut whole) = (Vec::from_iter(rivals.filter(|it| it.is_leaving()).copied()), HashSet::new());
    let instances: HashSet<_> = contested.iter().map(|owner| std::ptr::from_ref(owner.instance)).collect();
    for owner in contested.iter().filter(|owner| !owner.instance.is_facet()) {
        whole.extend(owner.instance.id.clone().map(|id| (Some(owner.state.summary.name.as_str()), id)));
    }
    ranking.demote(|Verdict { ground, subject, doomed, .. }| {
        let is_inside = |id: &ResourceId| id.and_ancestors().any(|it| whole.contains(&(subject.state_name(), it)));
        matches!(ground, Ground::Destroyed)
            && (doomed.iter().any(|it| instances.contains(&std::ptr::from_ref(it.owner.instance)))
                || subject.id.as_ref().is_some_and(is_inside))
    });
}

/// A link that only follows a destroyed resource to its successor is no edit of its own.
fn yield_to_losses(ranking: &mut Ranking<'_>) {
    let losses = ranking.standing.iter().filter(|it| matches!(it.ground, Ground::Destroyed));
    let whole = losses.map(|it| &it.subject).filter(|subject| subject.facet.is_none());
    let lost: HashSet<_> = whole.filter_map(|subject| Some((subject.state_name()?, subject.id.clone()?))).collect();
    ranking.demote(|verdict| {
        let follows = |change: &Change| {
            let old = verdict.subject.state_name().zip(change.azure.as_str().and_then(ResourceId::parse));
            change.configuration.as_ref().is_some_and(|new| new == UNKNOWN) && old.is_some_and(|it| lost.contains(&it))
        };
        verdict.subject.facet.is_some() && verdict.destroys() && verdict.changes.iter().all(follows)
    });
}

/// For each verdict, the position of the first of its incident.
fn incidents(verdicts: &[Verdict<'_>]) -> Vec<usize> {
    // A removal, a rename and a replacement have different remedies, so they are never one finding.
    let sort = |verdict: &Verdict<'_>, doom: &Doom<'_>| {
        let heir = doom.heir.map(|heir| (std::ptr::from_ref(heir.state), doom.renamed().is_some()));
        (std::ptr::from_ref(doom.owner.state), matches!(verdict.ground, Ground::Destroyed), heir)
    };
    let all = || verdicts.iter().enumerate().filter_map(|(at, it)| Some((at, it, it.doomed.first()?)));
    let mut holders = HashMap::new();
    for (at, verdict, doom) in all() {
        let own = verdict.subject.id.clone().filter(|_| verdict.subject.facet.is_none()).map(Bond::Resource);
        for bond in own.into_iter().chain(edits(verdict, doom)) {
            holders.entry((sort(verdict, doom), bond)).or_insert(at);
        }
    }
    let mut firsts = Vec::from_iter(0..verdicts.len());
    let first =
        |firsts: &[usize], at| std::iter::successors(Some(at), |at| Some(firsts[*at]).filter(|it| it != at)).min();
    for (at, verdict, doom) in all() {
        for bond in doom.ties().map(Bond::Resource).chain(edits(verdict, doom)) {
            let other = holders.get(&(sort(verdict, doom), bond)).and_then(|other| first(&firsts, *other));
            if let Some((one, other)) = first(&firsts, at).zip(other) {
                firsts[one.max(other)] = one.min(other);
            }
        }
    }
    (0..verdicts.len()).filter_map(|at| first(&firsts, at)).collect()
}

fn edits<'a>(verdict: &Verdict<'_>, doom: &Doom<'a>) -> Vec<Bond<'a>> {
    if matches!(verdict.ground, Ground::Destroyed) {
        let module = doom.lost_module.map(|end| Bond::Module(&doom.module()[..end]));
        return vec![module.unwrap_or(Bond::Block(&doom.owner.instance.address.block))];
    }
    let places: Vec<_> = catalog().places(doom.owner.instance.terraform_type()).chain(["location"]).collect();
    let each = verdict.costing(Cost::Replaces).flat_map(|Change { attribute, azure, configuration, .. }| {
        let value = configuration.as_ref().filter(|_| places.contains(&attribute.top()));
        let value = value.map(|new| format!("{attribute} {azure} {new}").to_lowercase());
        value.into_iter().chain(verdict.source.as_ref().map(|block| format!("{attribute} {block}")))
    });
    let mut arguments = doom.owner.declaration().into_iter().flat_map(|block| &block.arguments);
    let is_computed = arguments.any(|it| it.path == ["name"] && !it.is_literal);
    let renames = verdict.costing(Cost::Replaces).filter(|it| is_computed && it.attribute.top() == "name");
    let inputs = renames.filter_map(|it| Some(differing(it.azure.as_str()?, it.configuration.as_ref()?.as_str()?)));
    each.map(Bond::Edit).chain(inputs.map(|parts| Bond::Input(doom.module(), parts))).collect()
}

/// Each text without the start and the end that they share.
fn differing(old: &str, new: &str) -> [String; 2] {
    let start = old.chars().zip(new.chars()).take_while(|(one, other)| one == other).count();
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.chars().skip(start)));
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(one, other)| one == other).count();
    [old, new].map(|rest| rest[..rest.len() - end].iter().collect())
}
