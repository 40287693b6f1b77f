//! `orphaned` and `unmanaged`: in Azure, and in no state.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::inline::{self, Listed};
use super::placement::{self, Orphan};
use super::standing::{is_azures_own, standing};
use super::{Case, Ground, Standing, Subject, Verdict, dangling, failed, lost_states, whole};
use crate::azure::inventory::Resource;
use crate::catalog::{TerraformType, catalog};
use crate::model::report::Kind;
use crate::model::resource_id::ResourceId;
use crate::terraform::state::azapi;

/// Of orphans of one type in one subscription. Azure lets so many GETs of DNS records through at once, and then 20 a
/// minute. More than that are no list's lag, and are believed unless they are critical.
const MOST_CONFIRMED: usize = 100;

struct Stranger<'i> {
    resource: &'i Resource,
    body: Value,
    standing: Standing,
    known: Option<&'static TerraformType>,
    is_copied: bool,
    is_inside_another: bool,
}

pub(super) fn find<'a>(case: &Case<'a, '_>) -> Vec<Verdict<'a>> {
    let resources = case.azure.inventory.resources();
    let mut unowned: Vec<&Resource> =
        resources.filter(|one| case.estate.owner(&one.id).is_none() && case.is_scanned(&one.id)).collect();
    unowned.sort_by_key(|resource| &resource.id);
    let mut verdicts = Vec::new();
    let mut strangers: Vec<Stranger<'_>> =
        unowned.into_iter().filter_map(|resource| examine(case, resource, &mut verdicts)).collect();

    let (mut outer, mut orphans_alike) = (HashSet::new(), HashMap::<_, usize>::new());
    // Sorted, what is inside a stranger comes after it. An orphan or a failure matters in its own right.
    for stranger in &mut strangers {
        let (id, is_orphan) = (&stranger.resource.id, stranger.standing == Standing::Orphan);
        stranger.is_inside_another = id.ancestors().any(|above| outer.contains(&above))
            && !is_orphan
            && !failed::is_broken(stranger.resource, &stranger.body);
        outer.insert(id.clone());
        *orphans_alike.entry(sort_of(id)).or_default() += usize::from(is_orphan);
    }

    let orphans: Vec<Orphan<'_>> = strangers.iter().filter_map(|stranger| stranger.to_adopt(case)).collect();
    let mut placements = placement::place(case.estate, &orphans).into_iter();
    for stranger in &mut strangers {
        let id = &stranger.resource.id;
        let mut placement = stranger.to_adopt(case).and_then(|_| placements.next());
        if let Some((placement, expected)) = placement.as_mut().zip(case.expected_grant(id, &stranger.body)) {
            placement.state = Some(&expected.state.summary);
            placement.adoption = placement.adoption.take().map(|adoption| adoption.at(expected));
        }
        if placement.as_ref().is_some_and(|placement| placement.is_released) {
            stranger.standing = Standing::Released;
        }
        let above = || case.estate.owner_above(id).map(|owner| &owner.state.summary);
        let subject = Subject {
            terraform_type: stranger.known.map(|known| known.name),
            state: placement.as_ref().map_or_else(above, |placement| placement.state),
            adoption: placement.and_then(|placement| placement.adoption),
            is_outside: stranger.standing == Standing::Outside,
            ..Subject::resource(id)
        };
        let is_one_of_many = orphans_alike[&sort_of(id)] > MOST_CONFIRMED;
        verdicts.extend(judge(case, stranger, subject, is_one_of_many).into_iter().map(|it| where_it_was(case, it)));
    }
    verdicts
}

fn sort_of(id: &ResourceId) -> (Option<ResourceId>, String) {
    (id.subscription(), id.arm_type())
}

/// A child that its parent declares is no stranger, but may be Failed; that goes into `verdicts`.
fn examine<'a, 'i>(
    case: &Case<'a, 'i>,
    resource: &'i Resource,
    verdicts: &mut Vec<Verdict<'a>>,
) -> Option<Stranger<'i>> {
    let id = &resource.id;
    if case.estate.was_held(id) {
        case.azure.leave_undecided(id);
        return None;
    }
    let body = resource.body.value();
    let expected = case.estate.expected.at(id).or_else(|| case.expected_grant(id, &body));
    // What Azure made first, such as a network watcher, stops a create as well. Its children are often just overwritten.
    let is_in_the_way = expected.is_some() && !id.is_child();
    if catalog().is_settings(id) || !is_in_the_way && is_azures_own(case, id, &body) {
        return None;
    }
    let parent = id.parent().filter(|_| id.is_child()).and_then(|parent| case.estate.owner(&parent));
    let listed = parent.map_or(Listed::No, |parent| inline::listed(case, parent, id));
    if let Some(parent) = parent.filter(|_| matches!(listed, Listed::Declared | Listed::Written)) {
        let subject = Subject { id: Some(id.clone()), ..Subject::owned(parent) };
        verdicts.extend(failed::judge(case, &subject, resource, &body));
        return None;
    }
    let mut standing = standing(case, resource, &body, parent).or_else(|| whole::standing(case, id));
    // An update is how a configuration takes charge of what it did not make.
    if case.estate.has_facet(id, azapi::UPDATE) && !failed::is_broken(resource, &body) {
        standing = standing.filter(|standing| *standing == Standing::Orphan);
    }
    // A state that did not load may own it, but a failure is one whoever does.
    if !case.estate.is_whole() && !failed::is_broken(resource, &body) {
        standing = None;
        case.azure.leave_undecided(id);
    }
    // The generic list shows what was deleted a while ago, and not the properties that tell whose a resource is.
    let may_matter = standing.is_some() || catalog().belongs_to_target(id);
    if may_matter && whole::is_awaited(case, id, standing) {
        case.azure.leave_undecided(id);
        return None;
    }
    Some(Stranger {
        resource,
        standing: standing?,
        known: expected.and_then(|it| it.known_type()).or_else(|| catalog().type_for(id, &body)),
        body,
        is_copied: listed == Listed::Copied,
        is_inside_another: false,
    })
}

impl Stranger<'_> {
    fn to_adopt(&self, case: &Case<'_, '_>) -> Option<Orphan<'_>> {
        let is_ours = self.standing != Standing::AnotherTeams && !self.is_inside_another && case.estate.is_whole();
        let known = self.known.filter(|_| is_ours)?;
        let target = dangling::target_of(self.resource, &self.body);
        Some(Orphan { id: &self.resource.id, known, target, was_lost: self.standing == Standing::Orphan })
    }
}

fn judge<'a>(
    case: &Case<'a, '_>,
    stranger: &Stranger<'_>,
    subject: Subject<'a>,
    is_one_of_many: bool,
) -> Vec<Verdict<'a>> {
    let &Stranger { resource, ref body, standing, is_copied, is_inside_another, .. } = stranger;
    let id = &resource.id;
    let mut verdicts = Vec::new();
    if is_inside_another {
        // Outside the estate, a failure that it had must be able to resolve while its group stays a finding.
        if standing != Standing::Outside {
            case.azure.leave_undecided(id);
        }
    } else {
        verdicts.extend(dangling::judge(case, &subject, resource, body));
        verdicts.extend(failed::judge(case, &subject, resource, body));
        let needs_a_get = standing == Standing::Orphan && (!is_one_of_many || catalog().belongs_to_target(id));
        let is_in_doubt = !case.estate.is_whole()
            || dangling::cannot_be_ruled_out(case, resource, body)
            || failed::is_unconfirmed(case, id)
            || needs_a_get && !case.azure.inventory.cannot_check(id) && !case.confirms_as(Kind::Orphaned, resource);
        if is_in_doubt {
            case.azure.leave_undecided(id);
            return verdicts;
        }
    }
    // An earlier scan may have called it the other kind of stranger. That is not mended either.
    let other = if standing == Standing::Orphan { Kind::Unmanaged } else { Kind::Orphaned };
    if case.earlier(other, &subject).is_some() {
        case.azure.leave_undecided(id);
    }
    let verdict = case.verdict(Ground::Stranger { standing, is_copied, is_inside_another }, subject);
    verdicts.push(Verdict { target: dangling::target_of(resource, body), ..verdict });
    verdicts
}

/// While a state is out of sight, whose a stranger is cannot be told anew.
fn where_it_was<'a>(case: &Case<'a, '_>, mut verdict: Verdict<'a>) -> Verdict<'a> {
    let earlier = case.open.get(verdict.id.as_str()).and_then(|finding| case.estate.state(finding.state.as_deref()?));
    if let Some(state) = earlier.filter(|state| !case.estate.is_whole() || lost_states::is_out_of_sight(case, state)) {
        verdict.subject.state = Some(&state.summary);
        verdict.is_placed_from_memory = true;
    }
    verdict
}
