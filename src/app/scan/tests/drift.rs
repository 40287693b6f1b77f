//! One thing that was done to one site, and what a scan should make of it.

use serde_json::Value;
use strum::IntoStaticStr;

use super::edits::Edit;
use super::layout::{Form, Layout, Site, SiteNumber};
use super::symptom::{Subject, Symptom, difference};
use crate::model::report::Kind;
use crate::simulator::cloud::name_of;

#[derive(Clone, Debug, PartialEq, IntoStaticStr)]
pub enum Harm {
    Edited(Edit),
    Deleted,
    MadeByHand,
    /// Dropped from its state.
    Lost,
    Failed,
    Tainted,
    /// The partner's network that it points at was deleted.
    Dangling,
}

#[derive(Clone)]
pub struct Drift {
    pub site: SiteNumber,
    pub harm: Harm,
    pub symptom: Symptom,
    /// A refresh has made the state agree with Azure.
    pub is_refreshed: bool,
    /// That has ended its finding, as it does for all but an exposure.
    pub is_absorbed: bool,
    /// Some scan has reported it, and not as what a running apply may explain.
    pub was_seen: bool,
    pub was_announced: bool,
}

impl Drift {
    pub fn new(layout: &Layout, site: SiteNumber, harm: Harm) -> Self {
        let symptom = symptom_of(layout, &layout.sites[site], &harm);
        Self { site, harm, symptom, is_refreshed: false, is_absorbed: false, was_seen: false, was_announced: false }
    }

    pub fn kind(&self) -> Kind {
        self.symptom.subject.kind
    }
}

fn symptom_of(layout: &Layout, site: &Site, harm: &Harm) -> Symptom {
    // Drift in an inline child is its parent's.
    let (owner, block) = match site.form {
        Form::Inline { parent, block } => (&layout.sites[parent], Some(format!("{block}[{:?}]", name_of(&site.id)))),
        _ => (site, None),
    };
    let changed = |attribute: &str, value: &Value| Symptom {
        subject: Subject::new(Kind::Changed, &owner.id, owner.terraform_type),
        difference: Some(difference(attribute, value)),
    };
    let is_in_a_group_alone = site.id.split('/').count() == 9;
    let kind = match (harm, block) {
        (Harm::Edited(edit), Some(block)) => return changed(&format!("{block}.{}", edit.attribute), &edit.value),
        (Harm::Edited(edit), None) => return changed(edit.attribute, &edit.value),
        (Harm::Deleted | Harm::MadeByHand, Some(block)) => return changed(&block, &Value::Null),
        (Harm::Deleted, None) => Kind::Missing,
        (Harm::MadeByHand | Harm::Lost, _) if is_in_a_group_alone || site.points_at_a_partner() => Kind::Unmanaged,
        (Harm::MadeByHand | Harm::Lost, _) => Kind::Orphaned,
        (Harm::Failed, _) => Kind::Failed,
        (Harm::Tainted, _) => Kind::Tainted,
        (Harm::Dangling, _) => Kind::Dangling,
    };
    Symptom { subject: Subject::new(kind, &site.id, site.terraform_type), difference: None }
}
