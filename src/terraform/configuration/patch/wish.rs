//! What is asked of the code, in Terraform's terms and with no place in it yet.

use serde_json::{Map, Value as Json};

use crate::model::address::Address;

pub struct Wish {
    /// The number of the deployment whose code is meant.
    pub deployment: usize,
    /// The wishes with one number are for one finding.
    pub finding: usize,
    pub goal: Goal,
}

pub enum Goal {
    Set(Setting),
    /// As `Set`, for an ID that is only spelled otherwise.
    Respell(Setting),
    /// `reference` is as `ignore_changes` takes it.
    Ignore {
        address: Address,
        reference: String,
    },
    Import {
        address: Address,
        id: String,
    },
    Declare(NewResource),
    /// Each end is a resource or a module.
    Move {
        from: String,
        to: String,
    },
}

pub struct Setting {
    pub address: Address,
    /// In the written arguments, where a block is a list of objects. One index past a list's end adds to it.
    pub path: Vec<Turn>,
    /// Null takes away what is there.
    pub value: Json,
    /// The scan could not tell what the code sets there.
    pub is_in_doubt: bool,
}

/// A resource that has no code.
pub struct NewResource {
    pub terraform_type: String,
    /// Azure's name for it.
    pub name: String,
    /// As the provider imports it.
    pub id: String,
    pub arguments: Map<String, Json>,
    /// What holds it or what it names, nearest first, each with its ID.
    pub neighbours: Vec<(Address, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Turn {
    Name(String),
    Index(usize),
}

impl Turn {
    pub fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

impl Goal {
    pub(super) fn setting(&self) -> Option<&Setting> {
        if let Self::Set(setting) | Self::Respell(setting) = self { Some(setting) } else { None }
    }

    /// The provider takes any tag with any other, while a resource's other arguments may need each other.
    pub(super) fn stands_alone(&self) -> bool {
        self.setting().is_some_and(Setting::is_a_tag)
    }
}

impl Setting {
    pub(super) fn name(&self) -> String {
        dotted(&self.path)
    }

    pub fn is_a_tag(&self) -> bool {
        matches!(&self.path[..], [Turn::Name(map), Turn::Name(_)] if map == "tags")
    }
}

/// Without the indexes.
pub fn dotted(path: &[Turn]) -> String {
    Vec::from_iter(path.iter().filter_map(Turn::name)).join(".")
}

pub fn get<'j>(whole: &'j Json, path: &[Turn]) -> &'j Json {
    path.iter().fold(whole, |outer, turn| match turn {
        Turn::Name(name) => &outer[name],
        Turn::Index(index) => &outer[index],
    })
}

/// Makes what is lacking on the way. What is taken from a list leaves a null, so that later indexes still hold.
pub fn put(whole: &mut Json, path: &[Turn], value: Json) {
    let [turn, rest @ ..] = path else { return *whole = value };
    match (turn, &mut *whole) {
        (Turn::Name(name), Json::Object(fields)) if rest.is_empty() && value.is_null() => drop(fields.remove(name)),
        (Turn::Name(name), Json::Object(fields)) => put(fields.entry(name).or_insert(Json::Null), rest, value),
        (Turn::Index(index), Json::Array(items)) => {
            items.resize(items.len().max(index + 1), Json::Null);
            put(&mut items[*index], rest, value);
        }
        _ if value.is_null() => {}
        _ => {
            *whole = if turn.name().is_some() { Map::new().into() } else { Json::Array(Vec::new()) };
            put(whole, path, value);
        }
    }
}

/// Closes the holes that `put` has left in lists.
pub fn close_up(value: &mut Json) {
    match value {
        Json::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(close_up);
        }
        Json::Object(fields) => fields.values_mut().for_each(close_up),
        _ => {}
    }
}
