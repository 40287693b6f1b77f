//! One incident, one finding: which verdicts only describe another's incident again.

use std::collections::{HashMap, HashSet};

use super::{Quieter, Ruling, may_quiet, precedence_of_dooms, precedence_of_plans};
use crate::catalog::catalog;
use crate::detect::{Ground, Standing, Verdict};
use crate::model::report::Kind;
use crate::model::resource_id::ResourceId;

#[derive(Default)]
pub(super) struct Ranking<'a> {
    pub standing: Vec<Verdict<'a>>,
    pub outranked: Vec<Verdict<'a>>,
}

/// Those that stand, and those that are outranked.
pub(super) fn rank(verdicts: Vec<Verdict<'_>>) -> (Vec<Verdict<'_>>, Vec<Verdict<'_>>) {
    let (planned, standing) = verdicts.into_iter().partition(Verdict::is_from_plan);
    let mut ranking = Ranking { standing, outranked: Vec::new() };
    // Terraform taints what it fails to make, and there is nothing to replace of what is gone.
    let failed = ranking.resources(|verdict| verdict.kind() == Kind::Failed);
    let missing = ranking.subjects(|verdict| verdict.kind() == Kind::Missing);
    ranking.demote(|verdict| match verdict.ground {
        Ground::Tainted | Ground::Deposed => is_among(&failed, verdict) || missing.contains(&subject(verdict)),
        Ground::Failed { is_echo, .. } => is_echo && verdict.subject.adoption.is_none(),
        _ => false,
    });
    ranking.demote_strangers_inside_others();
    ranking.demote_what_went_with(|verdict| matches!(verdict.ground, Ground::Missing { .. }));
    ranking.demote_what_went_with(|verdict| matches!(verdict.ground, Ground::Dropped));
    ranking.count_the_losses_of_holders();
    ranking.demote_what_went_with(|verdict| matches!(verdict.ground, Ground::HolderGone { .. }));
    for (winner, losers) in [
        (Kind::Dangling, &[Kind::Failed, Kind::Orphaned, Kind::Unmanaged][..]),
        (Kind::Failed, &[Kind::Orphaned, Kind::Unmanaged]),
    ] {
        let taken = ranking.subjects(|verdict| verdict.kind() == winner);
        ranking.demote(|verdict| losers.contains(&verdict.kind()) && taken.contains(&subject(verdict)));
    }
    ranking.join_members_and_what_they_attach();
    precedence_of_dooms::fold(&mut ranking);
    ranking.drop_repeats();
    precedence_of_plans::merge(&mut ranking, planned);
    ranking.pass_on_exposures();
    ranking.drop_repeats();
    (ranking.standing, ranking.outranked)
}

/// A phantom means that nothing real differs. This comes after the rules, so that an ignored tag hides none.
pub(super) fn phantoms_beside_a_change<'a>(rulings: &mut Vec<Ruling<'a>>) -> Vec<Verdict<'a>> {
    let verdicts = rulings.iter().map(|ruling| &ruling.verdict);
    let changed: HashSet<_> = verdicts.filter(|it| matches!(it.ground, Ground::Changed)).map(subject).collect();
    let is_beside = |it: &mut Ruling<'_>| {
        matches!(it.verdict.ground, Ground::Phantom(_)) && changed.contains(&subject(&it.verdict))
    };
    rulings.extract_if(.., is_beside).map(|ruling| ruling.verdict).collect()
}

type ResourceAndFacet = (Option<ResourceId>, Option<String>);

fn subject(verdict: &Verdict<'_>) -> ResourceAndFacet {
    (verdict.subject.id.clone(), verdict.subject.facet.clone())
}

fn is_among(resources: &HashSet<ResourceId>, verdict: &Verdict<'_>) -> bool {
    verdict.subject.id.as_ref().is_some_and(|id| resources.contains(id))
}

impl<'a> Ranking<'a> {
    pub fn demote(&mut self, mut is_outranked: impl FnMut(&mut Verdict<'a>) -> bool) {
        self.outranked.extend(self.standing.extract_if(.., |verdict| is_outranked(verdict)));
    }

    fn resources(&self, is_selected: impl Fn(&Verdict<'_>) -> bool) -> HashSet<ResourceId> {
        self.standing.iter().filter(|it| is_selected(it)).filter_map(|it| it.subject.id.clone()).collect()
    }

    fn subjects(&self, is_selected: impl Fn(&Verdict<'_>) -> bool) -> HashSet<ResourceAndFacet> {
        self.standing.iter().filter(|it| is_selected(it)).map(subject).collect()
    }

    /// At its new place, a moved resource and all in it look like strangers. A grant on it is new, since none moves.
    fn demote_strangers_inside_others(&mut self) {
        let places = self.standing.iter().filter_map(|verdict| match &verdict.ground {
            Ground::Missing { moved, .. } => Some(moved.as_ref()?.to.clone()),
            _ => None,
        });
        let places: HashSet<_> = places.collect();
        self.demote(|verdict| {
            let (Ground::Stranger { is_inside_another, .. }, Some(id)) = (&verdict.ground, &verdict.subject.id) else {
                return false;
            };
            match !places.is_empty() && id.and_ancestors().any(|above| places.contains(&above)) {
                true => id.is_child() || places.contains(id) || !verdict.exposes(),
                false => *is_inside_another,
            }
        });
    }

    /// The finding that speaks for a stranger says what that is and what it opens. An exposure that no finding takes
    /// over is a finding after all.
    fn pass_on_exposures(&mut self) {
        let place = |verdict: &Verdict<'_>| match &verdict.ground {
            Ground::Stranger { .. } | Ground::Failed { .. } | Ground::Dangling => verdict.subject.id.clone(),
            Ground::Missing { moved, .. } => Some(moved.as_ref()?.to.clone()),
            Ground::Unassociated { .. } => verdict.target.clone(),
            _ => None,
        };
        let mut heirs: HashMap<_, _> =
            self.standing.iter().zip(0..).filter_map(|(it, at)| Some((place(it)?, at))).collect();
        let mut losers = std::mem::take(&mut self.outranked);
        losers.sort_by(|one, other| one.subject.id.cmp(&other.subject.id));
        for loser in losers {
            let heir = match (&loser.ground, &loser.subject.id) {
                (Ground::Stranger { is_inside_another: true, .. }, Some(id)) => {
                    id.ancestors().filter_map(|above| heirs.get(&above)).find(|at| self.standing[**at].exposes())
                }
                (Ground::Stranger { .. }, Some(id)) => heirs.get(id).inspect(|at| {
                    let heir: &mut Verdict<'_> = &mut self.standing[**at];
                    heir.exposures.extend(loser.exposures.clone());
                    if loser.exposes() || heir.subject.id == loser.subject.id {
                        heir.facts.extend(loser.facts.clone());
                    }
                }),
                _ => None,
            };
            if may_quiet(Quieter::Finding { takes_it_over: heir.is_some() }, (&loser).into(), None) {
                self.outranked.push(loser);
            } else {
                heirs.extend(place(&loser).map(|id| (id, self.standing.len())));
                self.standing.push(loser);
            }
        }
    }

    /// A deletion takes along what was inside the resource, its facets, and the links to it.
    fn demote_what_went_with(&mut self, is_a_loss: impl Fn(&Verdict<'_>) -> bool) {
        let gone = self.resources(|verdict| is_a_loss(verdict) && verdict.subject.facet.is_none());
        let went = |id: &ResourceId| !gone.is_empty() && id.and_ancestors().any(|above| gone.contains(&above));
        self.demote(|Verdict { ground, subject, target, .. }| {
            let host = if subject.facet.is_some() {
                subject.id.clone()
            } else {
                subject.id.as_ref().and_then(ResourceId::parent)
            };
            matches!(ground, Ground::Missing { moved: None, .. } | Ground::Dropped) && host.as_ref().is_some_and(went)
                || target.as_ref().is_some_and(went)
        });
    }

    /// Where several resources went with a group or parent that no state manages, its loss is the one finding.
    fn count_the_losses_of_holders(&mut self) {
        let mut losses: HashMap<ResourceId, Vec<_>> = HashMap::new();
        for Verdict { ground, subject, .. } in &self.standing {
            if let (Ground::Missing { holder: Some(holder), moved: None, .. }, Some(address)) =
                (ground, subject.address)
            {
                losses.entry(holder.clone()).or_default().push((subject.state, address));
            }
        }
        self.demote(|Verdict { ground, subject, .. }| {
            let Ground::HolderGone { lost } = ground else { return false };
            let found = subject.id.as_ref().and_then(|id| losses.remove(id)).unwrap_or_default();
            subject.state = found.first().and_then(|(state, _)| *state);
            *lost = found.into_iter().map(|(_, address)| address.clone()).collect();
            lost.len() < 2
        });
    }

    /// A hand-made address on a gateway is told as the member. An orphan must be imported before what attaches it.
    fn join_members_and_what_they_attach(&mut self) {
        let attached = |verdict: &Verdict<'_>| {
            let known = verdict.subject.terraform_type.and_then(|name| catalog().terraform(name));
            let is_member = matches!(verdict.ground, Ground::Unassociated { .. }) && known?.membership().is_some();
            verdict.target.clone().filter(|_| is_member)
        };
        let orphans = self.resources(|it| matches!(it.ground, Ground::Stranger { standing: Standing::Orphan, .. }));
        self.demote(|verdict| attached(verdict).is_some_and(|target| orphans.contains(&target)));
        let targets: HashSet<_> = self.standing.iter().filter_map(attached).collect();
        self.demote(|verdict| verdict.kind() == Kind::Unmanaged && is_among(&targets, verdict));
    }

    /// Two addresses may stand for one resource.
    fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        let exposing: HashSet<String> =
            self.standing.iter().filter(|it| it.exposes()).map(|it| it.id.clone()).collect();
        self.standing.retain(|it| (it.exposes() || !exposing.contains(&it.id)) && seen.insert(it.id.clone()));
    }
}
