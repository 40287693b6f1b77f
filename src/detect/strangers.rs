//! `orphaned` and `unmanaged`: in Azure, and in no state.

use serde_json::Value;

use super::evidence::Presence;
use super::inline::{self, Listed};
use super::subject::Subject;
use super::{Case, Owner, dangling, failed};
use crate::catalog::{TerraformType, catalog};
use crate::inventory::Resource;
use crate::remedy::{self, Orphan, azure_delete, import_step};
use crate::report::{Confidence, Finding, Kind, Severity};
use crate::resource_id::ResourceId;

/// How a resource that no state has relates to the estate.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// Part of a managed resource, or pointing at one.
    Orphan,
    /// Merely inside a managed group or scope.
    Bystander,
    /// It points into a group that no scanned state mentions.
    AnotherTeams,
}

struct Stranger<'a> {
    resource: &'a Resource,
    body: Value,
    standing: Standing,
    known: Option<&'static TerraformType>,
    /// A parent's own list has a copy of it.
    is_copied: bool,
}

pub(super) fn find<'a>(case: &Case<'a>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut strangers = Vec::new();
    let mut unowned: Vec<&Resource> =
        case.azure.inventory.resources().filter(|resource| case.estate.owner(&resource.id).is_none()).collect();
    unowned.retain(|resource| case.is_scanned(&resource.id) && !case.estate.was_held(&resource.id));
    unowned.sort_by_cached_key(|resource| resource.id.lowercase());
    let is_whole = case.estate.is_whole();
    for resource in unowned {
        let body = resource.body.value();
        if is_azures_own(case, resource, &body) {
            continue;
        }
        let parent =
            resource.id.parent().filter(|_| resource.id.is_child()).and_then(|parent| case.estate.owner(&parent));
        let listed = parent.map_or(Listed::No, |parent| inline::listed(case, parent, &resource.id));
        if let Some(parent) = parent.filter(|_| listed == Listed::Declared) {
            let subject = Subject { id: Some(resource.id.clone()), ..Subject::owned(parent) };
            findings.extend(failed::judge(case, &subject, resource, &body));
        } else if let Some(standing) = standing(case, resource, &body, parent).filter(|_| is_whole) {
            // The generic list shows what was deleted a while ago, and not the properties that mark Azure's own.
            if let Presence::Unknown = case.locate(&resource.id) {
                case.azure.leave_undecided(&resource.id);
                if !case.azure.inventory.cannot_check(&resource.id) {
                    continue;
                }
            }
            let known = catalog().type_for(&resource.id);
            strangers.push(Stranger { resource, body, standing, known, is_copied: listed == Listed::Copied });
        }
    }
    // Sorted, so a stranger comes before what is inside it.
    let mut outer: std::collections::HashSet<ResourceId> = std::collections::HashSet::new();
    strangers.retain(|stranger| {
        !stranger.resource.id.ancestors().any(|above| outer.contains(&above))
            && outer.insert(stranger.resource.id.clone())
    });
    let orphans: Vec<Orphan<'_>> = strangers.iter().filter_map(Stranger::to_adopt).collect();
    let mut placements = remedy::place(case.estate, &orphans).into_iter();
    for stranger in &strangers {
        let placement = stranger.to_adopt().and_then(|_| placements.next());
        let id = &stranger.resource.id;
        let home = placement.as_ref().map(|placement| placement.state);
        let above = case.estate.owner_above(id).map(|owner| owner.state);
        let subject = Subject {
            id: Some(id.clone()),
            terraform_type: stranger.known.map(|known| known.name),
            state: home.unwrap_or(above),
            import: placement.and_then(|placement| placement.import),
            ..Subject::default()
        };
        findings.extend(judge(case, stranger, &subject));
    }
    findings
}

fn is_azures_own(case: &Case<'_>, resource: &Resource, body: &Value) -> bool {
    let unowned = resource.id.ancestors().take_while(|above| case.estate.owner(above).is_none());
    let mut holders = unowned.filter_map(|above| case.azure.inventory.get(&above));
    catalog().is_companion(&resource.id, body)
        || holders.any(|holder| catalog().is_companion(&holder.id, &holder.body.value()))
}

/// `None` if it is nothing to do with the estate.
fn standing(case: &Case<'_>, resource: &Resource, body: &Value, parent: Option<Owner<'_>>) -> Option<Standing> {
    let id = &resource.id;
    let holder =
        case.estate.owner_above(id).filter(|holder| holder.instance.id.as_ref().is_some_and(|id| id.group().is_some()));
    let Some(target) = dangling::target_of(resource, body) else {
        let is_orphan = parent.is_some() && catalog().type_for(id).is_some();
        return holder.map(|_| if is_orphan { Standing::Orphan } else { Standing::Bystander });
    };
    let mut kin = case.estate.pointing_at(&target).iter().filter_map(|owner| owner.instance.id.as_ref());
    let has_kin = kin.any(|other| other.arm_type() == id.arm_type());
    let may_be_ours = catalog().belongs_to_target(id) || case.estate.mentioned_group(id).is_some();
    if may_be_ours && (case.estate.owner(&target).is_some() || has_kin) {
        return Some(Standing::Orphan);
    }
    let is_mentioned = case.estate.mentioned_group(&target).is_some();
    // Both ends are data sources of one state, which is what a state with only this link looks like.
    let ends =
        id.parent().and_then(|parent| case.estate.owner_or_lookup(&parent)).zip(case.estate.owner_or_lookup(&target));
    if is_mentioned && parent.is_some()
        || catalog().belongs_to_target(id) && ends.is_some_and(|(own, other)| own.shares_state_with(other))
    {
        return Some(Standing::Orphan);
    }
    holder.map(|_| if is_mentioned { Standing::Bystander } else { Standing::AnotherTeams })
}

impl Stranger<'_> {
    fn to_adopt(&self) -> Option<Orphan<'_>> {
        let known = self.known.filter(|_| self.standing != Standing::AnotherTeams)?;
        let target = dangling::target_of(self.resource, &self.body);
        Some(Orphan { id: &self.resource.id, known, target, was_lost: self.standing == Standing::Orphan })
    }
}

fn judge(case: &Case<'_>, stranger: &Stranger<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let Stranger { resource, body, .. } = stranger;
    if dangling::follows_from_a_missing_target(case, resource, body) {
        return None;
    }
    let broken =
        dangling::judge(case, subject, resource, body).or_else(|| failed::judge(case, subject, resource, body));
    if broken.is_some() {
        return broken;
    }
    let name = subject.name();
    let mut steps = Vec::new();
    if stranger.is_copied {
        steps.push(
            "Its parent's state lists it, but a refresh copies every child there. If inline blocks declare it, turn them \
             into standalone resources like its neighbours: the two forms delete each other's children."
                .to_owned(),
        );
    }
    steps.extend(adoption_steps(subject, &resource.id));
    Some(match stranger.standing {
        Standing::Orphan => {
            let severity =
                if catalog().belongs_to_target(&resource.id) { Severity::Critical } else { Severity::Warning };
            let summary =
                format!("{name} is in Azure and in no state. An apply that creates it fails with \"already exists\".");
            case.finding(Kind::Orphaned, severity, subject, summary, steps)
        }
        Standing::Bystander => {
            let summary = format!("{name} is in no state, though what holds it is managed.");
            case.finding(Kind::Unmanaged, Severity::Info, subject, summary, steps)
        }
        Standing::AnotherTeams => {
            let summary = format!(
                "{name} points into a resource group that no scanned state mentions, so it is probably another team's."
            );
            let steps = vec!["Add that team's state to the scan, or ignore it with a rule.".to_owned()];
            case.finding(Kind::Unmanaged, Severity::Info, subject, summary, steps)
        }
    })
}

fn adoption_steps(subject: &Subject<'_>, id: &ResourceId) -> Vec<String> {
    let terraform = subject.terraform();
    let delete = azure_delete(id);
    match &subject.import {
        None => {
            vec![format!("If it is not needed, delete it: {delete}. Otherwise import it, or ignore it with a rule.")]
        }
        Some(import) if import.confidence == Confidence::Invented => {
            vec![import_step(terraform, import), format!("If it is not needed, delete it instead: {delete}.")]
        }
        Some(import) => vec![
            import_step(terraform, import),
            format!(
                "Run {} before any apply: it should neither create, replace nor destroy it.",
                terraform.run(&["plan"])
            ),
            format!(
                "If the configuration does not have it, it was made by hand: add it there first, or delete it with {delete}."
            ),
        ],
    }
}
