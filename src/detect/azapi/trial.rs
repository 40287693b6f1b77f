//! Lets a comparison be made as if one value in Azure were another, to learn what depends on that value.

use serde_json::{Map, Value};

use crate::detect::Case;
use crate::model::projection::Projection;
use crate::model::resource_id::ResourceId;

pub(in crate::detect) struct Trial<'t> {
    pub id: &'t ResourceId,
    pub path: &'t [&'t str],
    /// `None` takes the value out.
    pub value: Option<Value>,
}

impl Case<'_, '_> {
    /// The resource's body, with the value that is on trial.
    pub(in crate::detect) fn body_of(&self, id: &ResourceId, body: &Projection) -> Value {
        let mut body = body.value();
        if let Some(trial) = self.trial.filter(|trial| trial.id == id) {
            put(&mut body, trial.path, trial.value.as_ref());
        }
        body
    }
}

fn put(holder: &mut Value, path: &[&str], value: Option<&Value>) {
    if holder.is_null() && value.is_some() {
        *holder = Map::new().into();
    }
    let Some((fields, (name, rest))) = holder.as_object_mut().zip(path.split_first()) else { return };
    let name = fields.keys().find(|own| own.eq_ignore_ascii_case(name)).map_or(*name, String::as_str).to_owned();
    match (rest, value) {
        ([], Some(value)) => drop(fields.insert(name, value.clone())),
        ([], None) => drop(fields.remove(&name)),
        _ => put(fields.entry(name).or_insert(Value::Null), rest, value),
    }
}
