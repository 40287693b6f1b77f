//! The outputs of a `terraform_remote_state` that the scan has read.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value as Json;

use super::super::syntax::Block;
use super::super::value::{Outcome, Stop, Value};
use super::{Evaluator, Scope, Terraform};
use crate::input::Env;
use crate::model::secrets::HIDDEN;
use crate::terraform::backend::{DEFAULT_WORKSPACE, directory};
use crate::terraform::state::State;

pub const REMOTE_STATE: &str = "terraform_remote_state";

#[derive(Clone, Default)]
pub struct RemoteStates {
    pub env: Env,
    /// By what their backends call their identity.
    pub states: HashMap<String, Arc<State>>,
}

impl<'a> Evaluator<'a, Terraform<'a>> {
    pub(super) fn remote_outputs(&mut self, block: &'a Block, scope: &Scope<'a>) -> Outcome {
        let remote = self.dialect.remote.ok_or(Stop::Unknown)?;
        // A key that only signs in is no part of any output.
        let secrets = self.secrets;
        let mut argument = |name| block.body.attribute(name).map_or(Value::Null, |it| self.attribute(it, scope));
        let (kind, config, workspace) = (argument("backend"), argument("config"), argument("workspace"));
        self.secrets = secrets;
        let (settings, unknown) = config.known_fields();
        let backend =
            directory::Block { kind: kind.as_text().or(Err(Stop::Unknown))?.to_string(), settings: settings.into() };
        let workspace =
            if workspace.is_null() { DEFAULT_WORKSPACE.into() } else { workspace.as_text().or(Err(Stop::Unknown))? };
        let is_known = !config.is_opaque() && !unknown.iter().any(|name| backend.is_located_by(name));
        let named = Some(&*workspace).filter(|name| *name != DEFAULT_WORKSPACE);
        let identity = backend.identity(&self.dialect.root.directory, &remote.env, named).filter(|_| is_known);
        let state = identity
            .and_then(|it| remote.states.get(&it))
            .filter(|it| !it.outputs.0.is_empty())
            .ok_or(Stop::Unknown)?;

        let defaults = block.body.attribute("defaults").map_or(Value::Null, |it| self.attribute(it, scope));
        let mut all = if defaults.is_null() { Default::default() } else { defaults.fields()?.clone() };
        for (name, output) in &state.outputs.0 {
            let value = output.as_ref().and_then(|it| typed(&it.value.value()[0], &it.kind.value()[0]).ok());
            all.insert(name.as_str().into(), value.unwrap_or(Value::Unknown));
        }
        let all = Value::map(all)?;
        self.spend(all.weight()).map(|()| all)
    }
}

/// JSON does not tell a set from a list, but the type beside it does.
fn typed(value: &Json, kind: &Json) -> Outcome {
    let (name, inner) = (kind[0].as_str().unwrap_or_default(), &kind[1]);
    match value {
        _ if value == HIDDEN => Ok(Value::Unknown),
        Json::Array(items) => {
            let item = |(at, item)| typed(item, if name == "tuple" { &inner[at] } else { inner });
            let items = (0usize..).zip(items).map(item).collect::<Outcome<Vec<_>>>()?;
            if name == "set" { Value::set(items) } else { Value::list(items).map(|it| as_declared(it, name, inner)) }
        }
        Json::Object(fields) => {
            let field = |(key, field): (&String, _)| {
                Ok((key.as_str().into(), typed(field, if name == "object" { &inner[key] } else { inner })?))
            };
            Value::map(fields.iter().map(field).collect::<Outcome<Vec<_>>>()?).map(|it| as_declared(it, name, inner))
        }
        scalar => Value::of_json(scalar),
    }
}

fn as_declared(collection: Value, name: &str, inner: &Json) -> Value {
    if matches!(name, "list" | "map") { collection.typed(inner == "string") } else { collection }
}
