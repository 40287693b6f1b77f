//! Which events can explain a finding.

use std::collections::HashMap;

use super::event::Event;
use crate::catalog::catalog;
use crate::model::attribute::AttributePath;
use crate::model::report::{Activity, Finding, Kind, Severity};
use crate::model::resource_id::ResourceId;

pub struct Trail {
    resource: ResourceId,
    /// The inline children that differ, and the settings that do. Azure logs a write to one under the child's own ID.
    children: Vec<ResourceId>,
    seeks_delete: bool,
    seeks_failure: bool,
}

impl Trail {
    /// `None` for a finding that no write in Azure explains, or that is not worth a request.
    pub fn of(finding: &Finding) -> Option<Self> {
        let is_azures =
            matches!(finding.kind, Kind::Orphaned | Kind::Unmanaged | Kind::Failed | Kind::Missing | Kind::Changed);
        if !is_azures || finding.from_plan || finding.severity == Severity::Info {
            return None;
        }
        let resource = finding.resource()?;
        let terraform_type = finding.terraform_type.as_deref().unwrap_or_default();
        let children = finding.changes.iter().map(|change| &change.attribute).filter_map(|attribute| {
            inline_child(&resource, terraform_type, attribute).or_else(|| part(&resource, terraform_type, attribute))
        });
        let is_link = terraform_type.ends_with("_association")
            || catalog().terraform(terraform_type).is_some_and(|known| known.link().is_some());
        Some(Self {
            children: children.collect(),
            resource,
            // A link is removed by a write to the resource that holds it.
            seeks_delete: finding.kind == Kind::Missing && !is_link,
            seeks_failure: finding.kind == Kind::Failed,
        })
    }

    pub fn resources(&self) -> impl Iterator<Item = &ResourceId> {
        std::iter::once(&self.resource).chain(&self.children)
    }

    /// The last event that ended as the finding suggests, or else the last that ended at all.
    pub fn pick(&self, events: &HashMap<ResourceId, Vec<Event>>) -> Option<Activity> {
        let events = self.resources().filter_map(|id| events.get(id)).flatten();
        let fitting = events.filter(|event| event.is_delete || !self.seeks_delete);
        let best = fitting.max_by_key(|event| (event.has_failed == self.seeks_failure, event.activity.time))?;
        Some(best.activity.clone())
    }
}

/// The child that an attribute such as `subnet["tools"].address_prefixes` belongs to.
fn inline_child(parent: &ResourceId, terraform_type: &str, attribute: &AttributePath) -> Option<ResourceId> {
    let inline = catalog().terraform(terraform_type)?.mapping.children_in(attribute.top())?;
    parent.child(inline.collection(), attribute.top_member()?)
}

/// The sub-resource that holds an attribute, such as an app's `config/web`.
fn part(parent: &ResourceId, terraform_type: &str, attribute: &AttributePath) -> Option<ResourceId> {
    let path = catalog().terraform(terraform_type)?.part_with(&attribute.names())?;
    ResourceId::parse(&format!("{parent}/{path}"))
}
