//! Which of a resource's changes weaken it.

use serde_json::{Value, json};

use super::{Exposure, WantedBy};
use crate::catalog::{Attribute, TerraformType, catalog};
use crate::detect::Case;
use crate::estate::Owner;
use crate::model::address::{Key, Step};
use crate::model::body::BODY;
use crate::model::report::Change;
use crate::model::resource_id::ResourceId;

/// `changes` are not yet concealed. `body` is that of the resource `id`.
pub(in crate::detect) fn of_changes(
    case: &Case<'_, '_>,
    owner: Owner<'_>,
    id: &ResourceId,
    body: &Value,
    changes: &[Change],
) -> Vec<Exposure> {
    let place = Place { case, id, body };
    let judge = |change: &Change| {
        // Where a refresh hid the drift, only the configuration has the old side.
        let sides =
            [change.configuration.as_ref().filter(|it| **it != change.azure).unwrap_or(&change.state), &change.azure];
        let says = match change.attribute.steps() {
            _ if sides[0] == sides[1] => None,
            [top, steps @ ..] if owner.instance.is_azapi() && top.name == BODY => place.in_body(steps, sides),
            _ => place.in_attribute(owner.instance.known_type()?, change, sides),
        };
        let is_wanted = match change.refreshed {
            true => owner.is_configured(&change.attribute),
            false => change.configuration.as_ref() == Some(&change.azure),
        };
        let by = if owner.is_defaulted(&change.attribute) { WantedBy::VariableDefault } else { WantedBy::Code };
        Some(Exposure {
            attribute: Some(change.attribute.clone()),
            says: says?.to_owned(),
            wanted_by: is_wanted.then_some(by),
        })
    };
    changes.iter().filter_map(judge).collect()
}

#[derive(Clone, Copy)]
struct Place<'p> {
    case: &'p Case<'p, 'p>,
    id: &'p ResourceId,
    body: &'p Value,
}

impl Place<'_> {
    fn read(self, attribute: &Attribute) -> Vec<Value> {
        let Some(child) = attribute.path.child else { return attribute.in_azure(self.body) };
        let part = ResourceId::parse(&format!("{}/{child}", self.id)).and_then(|id| self.case.azure.inventory.get(&id));
        part.map(|part| attribute.in_azure(&part.body.value())).unwrap_or_default()
    }

    /// `None` too if Azure has no such child.
    fn in_child<T>(self, collection: &str, name: &str, judge: impl FnOnce(Place<'_>) -> Option<T>) -> Option<T> {
        let child = self.case.azure.inventory.get(&self.id.child(collection, name)?)?;
        judge(Place { case: self.case, id: &child.id, body: &child.body.value() })
    }

    fn in_attribute(self, known: &TerraformType, change: &Change, sides: [&Value; 2]) -> Option<&'static str> {
        let names = change.attribute.names();
        let own = || known.exposed_by(&names, sides, &|it| self.read(it));
        let Some(inline) = known.mapping.children_in(change.attribute.top()) else { return own() };
        let like = catalog().terraform(&inline.like)?;
        self.in_child(inline.collection(), change.attribute.top_member()?, |child| match &names[1..] {
            [] => like.exposed_as_stranger(&|it| child.read(it)),
            names => like.exposed_by(names, sides, &|it| child.read(it)).or_else(own),
        })
    }

    /// An azapi body is held to the rules of the azurerm types that stand for the same ARM type.
    fn in_body(self, steps: &[Step], sides: [&Value; 2]) -> Option<&'static str> {
        let mut types = catalog().types_on(&self.id.arm_type());
        match steps {
            [] if sides[0].is_null() => types.find_map(|known| known.exposed_as_stranger(&|it| self.read(it))),
            [_, Step { name: list, key: Some(Key::Name(name)) }, rest @ ..] if catalog().inlines(self.id, list) => {
                self.in_child(list, name, |child| child.in_body(rest, sides))
            }
            _ => {
                let within = |inner: Value, step: &Step| json!({step.name.as_str(): inner});
                let [old, new] = sides.map(|side| steps.iter().rfold(side.clone(), within));
                types.find_map(|known| known.exposed_in_body([&old, &new], &|it| self.read(it)))
            }
        }
    }
}
