//! `unapplied`: the configuration wants what neither the state nor Azure has.

use std::collections::HashSet;

use serde_json::Value;

use crate::detect::managed::Managed;
use crate::detect::{Answer, Case, Decision, Ground, Subject, Verdict};
use crate::estate::ScannedState;
use crate::model::address::Address;
use crate::model::attribute::AttributePath;
use crate::model::report::{Change, Kind};
use crate::reads::Unknown;
use crate::terraform::configuration::Fate;

/// What stands for a whole resource in a change.
const DECLARED: &str = "(declared)";

pub(super) fn values<'a>(case: &Case<'a, '_>, managed: &Managed<'a, '_>) -> Answer<'a> {
    managed.answer(case, Ground::Unapplied, managed.unapplied.clone())
}

/// The states and types for which another verdict may be why the code has a resource that the state lacks. No type
/// stands for every type.
pub(super) struct Explained<'a>(HashSet<(&'a str, Option<&'a str>)>);

impl<'a> Explained<'a> {
    pub fn by(verdicts: &[Verdict<'a>]) -> Self {
        let each = verdicts.iter().filter_map(|Verdict { ground, subject, .. }| match ground {
            Ground::Dropped => Some((subject.state_name()?, None)),
            _ if subject.address.is_none() => Some((subject.state_name()?, Some(subject.terraform_type?))),
            _ => None,
        });
        Self(each.collect())
    }
}

/// One verdict for all the resources of a state's configuration that the state lacks.
pub(super) fn resources<'a>(case: &Case<'a, '_>, state: &'a ScannedState, explained: &Explained<'_>) -> Answer<'a> {
    let (name, subject) = (state.summary.name.as_str(), Subject::whole(&state.summary));
    let configuration = state.configuration.as_ref().ok_or_else(Unknown::in_code)?;
    if !case.estate.is_whole() || explained.0.contains(&(name, None)) {
        return Err(Unknown::default());
    }
    let creates = configuration.creates.iter().filter(|create| {
        let is_certain = configuration.instances.get(&create.address).is_some_and(|it| !it.exists_by_default);
        is_certain && create.name.is_some() && !explained.0.contains(&(name, Some(create.terraform_type.as_str())))
    });
    let Some(first) = creates.clone().next().filter(|_| !state.state.instances.is_empty()) else {
        let earlier = case.earlier(Kind::Unapplied, &subject).into_iter().flat_map(|finding| &finding.changes);
        let is_unknown = |address: Address| {
            matches!(configuration.fate(&address), Fate::Unseen | Fate::Unreadable | Fate::Kept(_, None))
                && state.owners().all(|owner| owner.instance.address != address)
        };
        let is_in_doubt = earlier.filter_map(|change| change.attribute.to_string().parse().ok()).any(is_unknown);
        return if is_in_doubt { Err(Unknown::in_code()) } else { Ok(Decision::Clear) };
    };
    let change = |address: &Address| Change {
        configuration: Some(DECLARED.into()),
        ..Change::new(AttributePath::from(address.to_string()), Value::Null, Value::Null)
    };
    let changes = creates.map(|create| change(&create.address)).collect();
    let source = configuration.instances.get(&first.address).map(|it| it.declaration.source.clone());
    Verdict { changes, source, ..case.verdict(Ground::NeverMade, subject) }.holds()
}
