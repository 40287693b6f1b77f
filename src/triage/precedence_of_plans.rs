//! Where a plan and a scan speak of one address.
//!
//! A plan's `contested` takes over what the scan saw in the contested block, and its `changed` replaces a phantom.
//! Otherwise what the scan saw in Azure stands. A failure, a taint or a change elsewhere is another incident than a
//! contest, and neither hides the other.

use std::collections::{HashMap, HashSet};

use super::precedence::Ranking;
use super::severity::by_default;
use super::{Quieter, may_quiet};
use crate::compare::plan::ResourceChange;
use crate::detect::{Ground, Verdict, WantedBy};
use crate::model::report::{Change, Kind};
use crate::terraform::plan::Action;

pub(super) fn merge<'a>(ranking: &mut Ranking<'a>, planned: Vec<Verdict<'a>>) {
    if planned.is_empty() {
        return;
    }
    let planned: Vec<_> = planned
        .into_iter()
        .filter(|verdict| !sharpens_a_rivalry(ranking, verdict) && !is_a_round_of_a_fight(ranking, verdict))
        .collect();
    let mut by_address: HashMap<_, Ranking<'a>> = HashMap::new();
    for verdict in std::mem::take(&mut ranking.standing) {
        match verdict.subject.address {
            Some(address) => {
                by_address.entry((verdict.subject.state_name(), address)).or_default().standing.push(verdict)
            }
            None => ranking.standing.push(verdict),
        }
    }
    let (mut declaring, mut removed) = (HashSet::new(), HashSet::new());
    for verdict in planned {
        let Some(address) = verdict.subject.address else { continue };
        if verdict.kind() == Kind::Contested {
            declaring.extend(verdict.subject.id.clone());
        }
        removed.extend(verdict.planned().into_iter().flat_map(ResourceChange::removed));
        add(by_address.entry((verdict.subject.state_name(), address)).or_default(), verdict);
    }
    let mut each = Vec::from_iter(by_address);
    each.sort_by_cached_key(|((state, address), _)| (*state, address.to_string()));
    for (_, Ranking { standing, outranked }) in each {
        ranking.standing.extend(standing);
        ranking.outranked.extend(outranked);
    }
    // The plan shows that inline blocks declare these, so the parent's list was right about them.
    ranking.demote(|verdict| {
        let Some(id) = &verdict.subject.id else { return false };
        let is_declared = matches!(verdict.ground, Ground::Stranger { is_copied: true, .. })
            && id.parent().is_some_and(|parent| declaring.contains(&parent));
        if is_declared && !removed.contains(id) && may_quiet(Quieter::Wanted(WantedBy::Plan), (&*verdict).into(), None)
        {
            verdict.exposures.clear();
        }
        is_declared
    });
}

/// `ranking` has the verdicts on one address.
fn add<'a>(ranking: &mut Ranking<'a>, new: Verdict<'a>) {
    let block = if let Ground::Inline { inline, .. } = new.ground { Some(inline.block.as_str()) } else { None };
    let by_plan = Quieter::Finding { takes_it_over: false };
    ranking.demote(|other| match (new.kind(), other.kind()) {
        (Kind::Contested, Kind::Contested) => by_default(other) < by_default(&new),
        (Kind::Contested, Kind::Changed) => {
            let is_taken =
                |it: &&Change| Some(it.attribute.top()) == block && may_quiet(by_plan, (&*other).into(), Some(it));
            other.changes = other.changes.iter().filter(|change| !is_taken(change)).cloned().collect();
            other.changes.is_empty() || other.is_from_plan()
        }
        // The plan says the same, and more.
        (Kind::Changed | Kind::Contested, Kind::Unapplied) | (Kind::Changed, Kind::Edited) => {
            may_quiet(by_plan, (&*other).into(), None)
        }
        (Kind::Phantom, Kind::Phantom) => !other.is_from_plan(),
        (_, other) => other == Kind::Phantom,
    });
    let covers = |other: &Verdict<'_>| new.kind() != Kind::Contested || other.kind() == Kind::Contested;
    if ranking.standing.iter().any(covers) { ranking.outranked.push(new) } else { ranking.standing.push(new) }
}

/// An update of nothing but what an azapi body and its host fight over is part of that contest.
fn is_a_round_of_a_fight(ranking: &Ranking<'_>, planned: &Verdict<'_>) -> bool {
    let is_update = planned.planned().is_some_and(|change| change.action == Action::Update);
    let is_it = |fight: &Verdict<'_>| {
        let Ground::Overrides { host } = fight.ground else { return false };
        [&host.instance.id, &fight.subject.id].contains(&&planned.subject.id)
            && planned.changes.iter().all(|change| fight.changes.iter().any(|it| it.attribute == change.attribute))
    };
    is_update && !planned.changes.is_empty() && ranking.standing.iter().any(is_it)
}

/// A plan that destroys a resource with two owners is part of that contest.
fn sharpens_a_rivalry<'a>(ranking: &mut Ranking<'a>, planned: &Verdict<'a>) -> bool {
    if !planned.planned().is_some_and(ResourceChange::destroys) {
        return false;
    }
    ranking.standing.iter_mut().any(|Verdict { ground, subject, .. }| {
        let Ground::Rivals { destroyed_by, .. } = ground else { return false };
        let is_it = subject.terraform_type == planned.subject.terraform_type && subject.id == planned.subject.id;
        destroyed_by.extend(planned.subject.state_name().filter(|name| is_it && !destroyed_by.contains(name)));
        is_it
    })
}
