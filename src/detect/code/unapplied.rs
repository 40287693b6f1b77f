//! Where a state and Azure agree, and the configuration wants something else: `unapplied`, unless it is drift that
//! a refresh took in.

use std::collections::HashSet;

use serde_json::Value;

use crate::detect::evidence::Presence;
use crate::detect::{Case, Ground, Subject, Verdict};
use crate::estate::{Owner, ScannedState};
use crate::model::address::Address;
use crate::model::attribute::AttributePath;
use crate::model::record::Record;
use crate::model::report::{Change, Finding, Kind};

/// What stands for a whole resource in a change.
const DECLARED: &str = "(declared)";

/// `changes` lie between the state and Azure, and `wanted` between the configuration and Azure. Adds to the first what
/// the configuration says of them, and the drift that a refresh hid. Returns what was never applied.
pub(in crate::detect) fn sort_out(
    owner: Owner<'_>,
    earlier: Option<&Finding>,
    changes: &mut Vec<Change>,
    mut wanted: Vec<Change>,
) -> Vec<Change> {
    if owner.declared().is_none() {
        return Vec::new();
    }
    for change in changes.iter_mut() {
        let own = wanted.iter().position(|it| it.attribute == change.attribute).map(|at| wanted.remove(at).state);
        let is_known = !owner.cannot_tell(&change.attribute);
        change.configuration =
            Some(own.unwrap_or_else(|| change.azure.clone())).filter(|it| is_known && *it != change.state);
    }
    let is_drift = |change: &Change| {
        let mut old = earlier.into_iter().flat_map(|finding| &finding.changes);
        is_a_stray_child(owner, change)
            || old.any(|old| {
                let was_wanted = old.configuration.as_ref().unwrap_or(&old.state) == &change.state;
                change.repeats(old) || old.attribute == change.attribute && was_wanted
            })
    };
    wanted.retain(|change| !owner.cannot_tell(&change.attribute));
    let (drift, unapplied): (Vec<_>, Vec<_>) = wanted.into_iter().partition(is_drift);
    let as_stored = |it: Change| Change { state: it.azure.clone(), configuration: Some(it.state.clone()), ..it };
    changes.extend(drift.into_iter().map(as_stored));
    unapplied.into_iter().map(as_stored).collect()
}

/// A child that no inline block declares was made by hand, far more often than its block was just deleted.
fn is_a_stray_child(owner: Owner<'_>, change: &Change) -> bool {
    let is_inline =
        owner.instance.known_type().is_some_and(|it| it.mapping.inline.contains_key(change.attribute.top()));
    is_inline && change.attribute.steps().len() == 1 && change.state.is_null()
}

/// A refresh drops what is missing from its state. The configuration still wants it.
pub(in crate::detect) fn still_missing<'a>(case: &Case<'a, '_>) -> Vec<Verdict<'a>> {
    let open = case.circumstances.open.iter().map(|Record { finding, .. }| finding);
    let verdicts = open.filter(|finding| finding.kind == Kind::Missing && !finding.from_plan).filter_map(|finding| {
        let state = case.estate.state(finding.state.as_deref()?).filter(|state| !state.state.instances.is_empty())?;
        let address: Address = finding.address.as_ref()?.parse().ok()?;
        let create = state.configuration.as_ref()?.creates.iter().find(|create| create.address == address)?;
        let subject = Subject {
            terraform_type: Some(&create.terraform_type),
            state: Some(&state.summary),
            address: Some(&create.address),
            ..Subject::resource(&finding.resource()?)
        };
        let is_whole = subject.finding_id(case.circumstances.estate_name, Kind::Missing) == finding.id;
        let facet = (!is_whole).then(|| create.terraform_type.clone());
        let is_gone = !is_whole || matches!(case.locate(subject.id.as_ref()?), Presence::Gone);
        is_gone.then(|| Verdict::new(finding.id.clone(), Ground::Dropped, Subject { facet, ..subject }))
    });
    verdicts.collect()
}

/// One verdict for each state that lacks resources of its configuration, unless another verdict may explain them.
pub(in crate::detect) fn never_made<'a>(case: &Case<'a, '_>, verdicts: &[Verdict<'a>]) -> Vec<Verdict<'a>> {
    let strangers = verdicts.iter().filter(|verdict| verdict.subject.address.is_none());
    let explained: HashSet<_> = strangers.map(|it| (it.subject.state_name(), it.subject.terraform_type)).collect();
    let dropped = verdicts.iter().filter(|verdict| matches!(verdict.ground, Ground::Dropped));
    let with_losses: HashSet<_> = dropped.filter_map(|verdict| verdict.subject.state_name()).collect();
    let judge = |state: &'a ScannedState| {
        let (name, configuration) = (state.summary.name.as_str(), state.configuration.as_ref()?);
        let creates = configuration.creates.iter().filter(|create| {
            create.name.is_some() && !explained.contains(&(Some(name), Some(create.terraform_type.as_str())))
        });
        let first = creates.clone().next().filter(|_| !with_losses.contains(name))?;
        let change = |address: &Address| Change {
            configuration: Some(DECLARED.into()),
            ..Change::new(AttributePath::from(address.to_string()), Value::Null, Value::Null)
        };
        Some(Verdict {
            changes: creates.map(|create| change(&create.address)).collect(),
            source: configuration.instances.get(&first.address).map(|it| it.declaration.source.clone()),
            ..case.verdict(Ground::NeverMade, Subject::whole(&state.summary))
        })
    };
    let states = case.estate.states.iter().filter(|state| case.estate.is_whole() && !state.state.instances.is_empty());
    states.filter_map(judge).collect()
}
