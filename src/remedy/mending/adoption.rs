//! What is in Azure and in no state gets an import block, and a resource block if the code has none.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::azure::inventory::Inventory;
use crate::catalog::catalog;
use crate::compare::{self, arguments};
use crate::detect::{Adoption, Ground, Verdict};
use crate::estate::{Estate, Owner};
use crate::model::report::Confidence;
use crate::model::resource_id::ResourceId;
use crate::terraform::configuration::Fate;
use crate::terraform::configuration::patch::{Goal, NewResource};

/// `None` if the code adopts it already.
pub(super) fn goal<'a>(
    verdict: &Verdict<'a>,
    estate: &Estate<'a>,
    inventory: &Inventory,
) -> Result<Option<Goal>, String> {
    match (&verdict.subject.adoption, verdict.fate, &verdict.ground) {
        (Some(Adoption { block: Some(_), .. }), ..) => Ok(None),
        (Some(Adoption { possible_block: Some(at), .. }), ..) => Err(format!("the import block at {at} may have it already")),
        (Some(Adoption { confidence: Confidence::Plan | Confidence::Configuration, address, id, .. }), ..) => {
            Ok(Some(Goal::Import { address: address.clone(), id: id.clone() }))
        }
        (_, Fate::Kept(..) | Fate::Unreadable, _) => {
            Err("azdrift cannot tell whether the code has it. Pass --plan, or run the command of `azdrift imports`".to_owned())
        }
        (Some(Adoption { confidence: Confidence::Inferred, .. }), Fate::Unseen, _) => Err(super::NO_CODE.to_owned()),
        (.., Ground::Failed { .. }) => Err("it is broken, and the code does not have it. Delete it, or mend it first".to_owned()),
        (.., Ground::Unassociated { is_among_blocks: true, .. }) => {
            Err("its parent has the others in blocks of its own, so add one there".to_owned())
        }
        _ => declaration(verdict, estate, inventory).map(|new| Some(Goal::Declare(new))).map_err(|reason| {
            let command = format!("`azdrift imports --format blocks --adopt {}`", verdict.subject.id.as_ref().map_or("", ResourceId::as_str));
            format!("{reason}. Add the import block that {command} prints, and let `plan -generate-config-out=adopted.tf` write its code")
        }),
    }
}

/// Says what the apply that imports an orphan would also change. Only the state can tell whether that is drift.
pub(super) fn differences(verdict: &Verdict<'_>, inventory: &Inventory) -> Option<String> {
    let (Fate::Kept(declaration, Some(declared)), Ground::Stranger { .. }) = (verdict.fate, &verdict.ground) else {
        return None;
    };
    let known = catalog().terraform(verdict.subject.terraform_type?)?;
    let (values, body) = (declared.values.value(), inventory.get(verdict.subject.id.as_ref()?)?.body.value());
    let own = known.attributes().iter().filter(|(_, it)| it.path.child.is_none());
    let mut changes =
        Vec::from_iter(own.flat_map(|(name, attribute)| compare::attribute(name, attribute, &values, &body)));
    changes.extend(
        values
            .get("tags")
            .zip(body.get("tags"))
            .into_iter()
            .flat_map(|(ours, theirs)| compare::tags(ours, Some(theirs))),
    );
    let is_known =
        |top: &&str| !declaration.ignores.touches(top) && declared.unknown.iter().all(|path| path[0] != *top);
    let names = BTreeSet::from_iter(changes.iter().map(|change| change.attribute.top()).filter(is_known));
    let names = Some(Vec::from_iter(names).join(", ")).filter(|names| !names.is_empty())?;
    Some(format!(
        "the apply that imports it also gives it the code's {names}. To keep Azure's, import it with the command of \
         `azdrift imports`, and name its new finding to `fix`"
    ))
}

fn declaration<'a>(verdict: &Verdict<'a>, estate: &Estate<'a>, inventory: &Inventory) -> Result<NewResource, String> {
    let Verdict { subject, target, ground, .. } = verdict;
    let known = subject.terraform_type.and_then(|name| catalog().terraform(name));
    let (known, id) = known.zip(subject.id.as_ref()).ok_or("azurerm has no one type for it")?;
    let arguments = match (ground, target) {
        (Ground::Unassociated { .. }, Some(target)) => arguments::of_link(known, id, target)?,
        (Ground::Unassociated { .. }, None) => return Err("azdrift cannot write that kind of member".to_owned()),
        _ => arguments::of(known, id, &inventory.get(id).ok_or("it was not read")?.body.value())?,
    };
    let import_id = subject.adoption.as_ref().map(|it| it.id.clone()).or_else(|| known.import_id(id));
    let neighbours = neighbours(verdict, &arguments, estate);
    let each = neighbours.iter().filter_map(|it| Some((it.address_in_code(), it.instance.id.as_ref()?.to_string())));
    Ok(NewResource {
        terraform_type: known.name.to_owned(),
        name: id.name().to_owned(),
        id: import_id.ok_or("its ID is not as the provider imports one")?,
        neighbours: Some(Vec::from_iter(each))
            .filter(|all| !all.is_empty())
            .ok_or("no block of its state is near it")?,
        arguments,
    })
}

/// The first is in its subscription, and so has the provider that it needs.
fn neighbours<'a>(
    Verdict { subject, .. }: &Verdict<'a>,
    arguments: &Map<String, Value>,
    estate: &Estate<'a>,
) -> Vec<Owner<'a>> {
    let Some((id, state)) = subject.id.as_ref().zip(subject.state_name().and_then(|name| estate.state(name))) else {
        return Vec::new();
    };
    let has_code = |owner: &Owner<'_>| std::ptr::eq(owner.state, state) && owner.declared().is_some();
    let mut found = Vec::from_iter(id.and_ancestors().filter_map(|id| estate.owner(&id)).filter(has_code));
    if found.is_empty() {
        let is_near =
            |it: &Owner<'_>| it.instance.id.as_ref().is_some_and(|other| other.subscription() == id.subscription());
        let near = state.owners().filter(is_near).filter(has_code);
        found.extend(near.min_by_key(|it| Some(it.instance.terraform_type()) != subject.terraform_type));
    }
    let named = arguments.values().filter_map(|value| estate.owner(&ResourceId::parse(value.as_str()?)?));
    let named = Vec::from_iter(named.filter(|owner| !found.is_empty() && has_code(owner)));
    [found, named].concat()
}
