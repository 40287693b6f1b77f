//! One change to one place in a file, before it is text.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value as Json;

use super::wish::{Turn, close_up, put};
use crate::model::address::Address;
use crate::model::secrets::Secrets;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Operation {
    pub place: Place,
    pub action: Action,
    /// A condition that holds of one instance or environment. With none, the change is for all.
    pub test: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    /// Canonical, unless the file is new.
    pub file: Arc<Path>,
    /// The line and the name of an argument or a block. With none, the way starts at the file's top.
    pub start: Option<(usize, Arc<str>)>,
    pub way: Vec<Way>,
}

/// From an expression to one of its parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    Member(Arc<str>),
    /// Of a list, or of a call's arguments.
    Item(usize),
    Branch(bool),
    /// What is indexed, or what a `for` goes over.
    Source,
    /// What a `for` makes of each element.
    Result,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Action {
    Write(New),
    Remove,
    /// An argument of a block, or a member of a map.
    Add(String, New),
    Append(Json),
    /// The arguments of a nested block.
    AddBlock(String, Json),
    /// Lays a member over a map that comes from elsewhere. Null filters it out.
    Merge(String, Json),
    Respell {
        written: Json,
        in_azure: Json,
    },
    Ignore(String),
    Import {
        address: String,
        id: String,
    },
    /// A whole block for the file's end.
    Declare(String),
}

/// A value to write: `base`, with `value` at `path`. Changes to several parts of one value can so be joined.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct New {
    pub base: Json,
    pub path: Vec<Turn>,
    pub value: Json,
}

/// One way to meet a wish.
pub struct Candidate {
    pub operations: Vec<Operation>,
    /// The value that it changes. Every instance that this feeds must wish for the same.
    pub feed: Option<Feed>,
    /// The address of the resource that it declares.
    pub declares: Option<Address>,
    /// How many conditions its test has.
    pub conditions: usize,
}

/// A place, the member that is added there, and the test.
pub type Feed = (Place, Option<String>, Option<String>);

impl Operation {
    /// To override a part of a default, the rest of that is written again.
    pub fn copies_a_secret(&self) -> bool {
        let (Action::Write(New { base, .. }) | Action::Add(_, New { base, .. })) = &self.action else { return false };
        Secrets::default().show(&["tags", ""], base) != *base
    }
}

impl Place {
    pub fn top(file: Arc<Path>) -> Self {
        Self { file, start: None, way: Vec::new() }
    }

    pub fn then(&self, way: Way) -> Self {
        let mut inner = self.clone();
        inner.way.push(way);
        inner
    }

    pub fn to(&self, action: Action) -> Operation {
        Operation { place: self.clone(), action, test: None }
    }
}

impl New {
    pub fn of(value: Json) -> Self {
        Self { base: Json::Null, path: Vec::new(), value }
    }

    pub fn is_removal(&self) -> bool {
        self.path.is_empty() && self.value.is_null()
    }

    /// The value that is `outer`, with this one at `path`.
    pub fn within(&self, mut outer: Json, path: &[Turn]) -> Self {
        if !self.path.is_empty() {
            put(&mut outer, path, self.base.clone());
        }
        Self { base: outer, path: [path, &self.path].concat(), value: self.value.clone() }
    }

    pub fn joined(all: &[&Self]) -> Json {
        let mut whole = all.first().map(|first| first.base.clone()).unwrap_or_default();
        all.iter().for_each(|one| put(&mut whole, &one.path, one.value.clone()));
        close_up(&mut whole);
        whole
    }
}
