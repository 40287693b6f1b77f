//! Which entries of the Activity Log may be an edit of a resource.

use std::collections::HashSet;

use chrono::{DateTime, Utc};

use crate::azure::activity::writes::Write;
use crate::catalog::catalog;
use crate::detect::Case;
use crate::model::report::Activity;
use crate::model::resource_id::ResourceId;
use crate::reads::Known;

/// An app's settings that only a POST returns.
const UNREADABLE: [&str; 6] =
    ["appsettings", "connectionstrings", "authsettings", "azurestorageaccounts", "backup", "pushsettings"];

/// What is known of applies since the last scan.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Applied {
    Nothing,
    /// The resource's state was written.
    State,
    /// An instance in its family has changed.
    Family,
}

#[derive(Default)]
pub(super) struct Writes {
    pub is_log_read: bool,
    pub all: Vec<Activity>,
    /// A person's writes to what a Reader cannot get, by the child's path.
    pub unreadable: Vec<(String, Activity)>,
}

impl Writes {
    /// `told` are the resources that have, or had, a finding of their own.
    pub fn to(
        case: &Case<'_, '_>,
        id: &ResourceId,
        since: DateTime<Utc>,
        applied: Applied,
        told: &HashSet<&ResourceId>,
    ) -> Known<Self> {
        let Some(logged) = case.azure.writes_near(id)? else { return Ok(Self::default()) };
        let mut writes = Self { is_log_read: true, ..Self::default() };
        for write in logged.iter().filter(|write| write.time > since && write.is_accepted()) {
            let is_inside = || {
                let way: Vec<_> = write.resource.and_ancestors().take_while(|above| above != id).collect();
                let is_part = |it: &ResourceId| it.is_child() && case.estate.owner(it).is_none() && !told.contains(it);
                way.iter().all(is_part)
            };
            let holds_it =
                || id.parent().is_some_and(|it| it == write.resource && catalog().inlines(&it, id.collection()));
            let unreadable = unreadable_part(write).filter(|_| write.resource.parent().as_ref() == Some(id));
            let is_no_applys = match applied {
                Applied::Nothing => true,
                Applied::State => write.is_by_a_person(),
                // People run Terraform too, which writes a host for its facets and a parent for some children.
                Applied::Family => {
                    let has_facets = case.estate.claims(id).len() > 1;
                    write.is_by_hand
                        || write.is_by_a_person() && !has_facets && (write.resource == *id || unreadable.is_some())
                }
            };
            if is_no_applys && (is_inside() || holds_it()) {
                writes.all.push(write.activity());
                writes.unreadable.extend(unreadable.map(|path| (path, write.activity())));
            }
        }
        Ok(writes)
    }

    pub fn last(&self) -> Option<&Activity> {
        self.all.iter().max_by_key(|write| write.time)
    }
}

fn unreadable_part(write: &Write) -> Option<String> {
    let (id, name) = (&write.resource, write.resource.name().to_lowercase());
    let is_it = id.collection().eq_ignore_ascii_case("config") && UNREADABLE.contains(&name.as_str());
    (is_it && write.is_by_a_person() && write.operation.to_lowercase().ends_with("/write"))
        .then(|| format!("config/{name}"))
}
