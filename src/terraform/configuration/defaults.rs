//! A root variable's default is a guess, since a pipeline may pass `-var`. Only the state can bear it out.

use serde_json::{Map, Value as Json};

use crate::model::projection::{is_empty, text};

/// Whether the state has what is written at `path`. A doubt counts as no, which only makes the value unknown.
pub fn is_confirmed(written: &Json, state: &Json, path: &[String]) -> bool {
    match (written, path) {
        (Json::Array(blocks), [_, ..]) => blocks.iter().all(|block| {
            let is_namesake = |other: &&Json| block.get("name").is_none_or(|name| *name == other["name"]);
            let mut namesakes = state.as_array().into_iter().flatten().filter(is_namesake).peekable();
            namesakes.peek().is_some() && namesakes.all(|other| is_confirmed(block, other, path))
        }),
        (Json::Object(_) | Json::Null, [name, rest @ ..]) => {
            state.get(name).is_some_and(|state| is_confirmed(&written[name], state, rest))
        }
        _ => is_same(written, state),
    }
}

fn is_same(written: &Json, state: &Json) -> bool {
    let has_all = |fields: &Map<_, _>, state: &Json| fields.iter().all(|(name, it)| is_same(it, &state[name]));
    match (written, state) {
        (Json::Array(ours), Json::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).all(|(one, other)| match one {
                // The provider adds attributes to a block, and may reorder a set of blocks.
                Json::Object(block) => theirs.iter().any(|other| has_all(block, other)),
                _ => is_same(one, other),
            })
        }
        (Json::Object(ours), Json::Object(theirs)) => ours.len() == theirs.len() && has_all(ours, state),
        _ => is_empty(written) && is_empty(state) || text(written) == text(state),
    }
}

/// Removes the value at `path`, in every member of the lists on the way.
pub fn forget(written: &mut Json, path: &[String]) {
    match (written, path) {
        (Json::Array(blocks), _) => blocks.iter_mut().for_each(|block| forget(block, path)),
        (Json::Object(fields), [name]) => drop(fields.remove(name)),
        (Json::Object(fields), [name, rest @ ..]) => fields.get_mut(name).into_iter().for_each(|it| forget(it, rest)),
        _ => {}
    }
}
