//! What the code sets and a scan does not otherwise compare, though an apply pays for it with the resource.

use serde_json::Value;

use super::ignores;
use crate::catalog::catalog;
use crate::compare;
use crate::estate::Owner;
use crate::model::projection::select;
use crate::model::report::Change;

/// The names, groups and parents that the code has otherwise than the state.
pub(in crate::detect) fn relocations(owner: Owner<'_>) -> Vec<Change> {
    let each = owner.declared().into_iter().flat_map(|declared| &declared.relocated).map(|it| Change {
        configuration: Some(it.written.as_str().into()),
        ..Change::new(it.attribute, it.held.as_str(), it.held.as_str())
    });
    each.collect()
}

/// The sizes that may grow by themselves, and have grown past the code's.
pub(in crate::detect) fn outgrown(owner: Owner<'_>, state: &Value, body: &Value) -> Vec<Change> {
    let Some((known, declared)) = owner.instance.known_type().zip(owner.declared()) else { return Vec::new() };
    let sizes = known.attributes().iter().filter(|(_, attribute)| attribute.notes.shrinking.is_some());
    let each = sizes.filter(|(name, it)| compare::expected(name, it, state).is_none()).filter_map(|(name, it)| {
        let (values, azure) = (declared.values.value(), it.in_azure(body).pop()?);
        let (held, written) = (select(state, name)?.pop()?, select(&values, name)?.pop()?);
        catalog().cost(known.name, name, &azure, written)?;
        Some(Change { configuration: Some(written.clone()), ..Change::new(name.as_str(), held.clone(), azure) })
    });
    each.filter(|change| !ignores::covers(owner.fate(), change)).collect()
}
