//! What each backend is called, which settings it has, and how each of them reaches it.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::BoxFuture;
use serde_json::Value;

use super::directory::Pointer;
use super::{Address, Backend, StateSpec};
use crate::azure::Session;
use crate::input::Env;

/// A new backend is a file with one of these, and a line here.
static KINDS: [&Kind; 10] = [
    &super::azurerm::KIND,
    &super::command::KIND,
    &super::consul::KIND,
    &super::gcs::KIND,
    &super::http::KIND,
    &super::kubernetes::KIND,
    &super::local::KIND,
    &super::pg::KIND,
    &super::s3::KIND,
    &super::tfe::KIND,
];

/// An unknown setting with one of these words in its name may say where the state lies.
const LOCATING: &str = "account address bucket container database datacenter dir domain endpoint endpoints host \
    hostname key name namespace organization partition path prefix project region schema suffix table url workspace \
    workspaces";

pub struct Kind {
    /// As backend blocks call it.
    pub blocks: &'static [&'static str],
    pub schemes: &'static [&'static str],
    /// Every setting that Terraform or OpenTofu has for it.
    pub settings: &'static [Settings],
    /// The URI of a block's state.
    pub uri: fn(&Pointer<'_>) -> Result<String>,
    pub connect: Connect,
}

type Connect = for<'a> fn(Connection<'a>) -> BoxFuture<'a, Result<Arc<dyn Backend>>>;

#[derive(Clone, Copy)]
pub struct Connection<'a> {
    pub address: &'a Address,
    pub spec: &'a StateSpec,
    /// Its variables are the state's.
    pub session: &'a Session,
    pub env: &'a Env,
}

/// Names with spaces between them, and what holds for each. A dot leads into a block.
pub struct Settings(pub &'static str, pub Way, pub Guard);

/// `Path`, `Block` and `Unused` differ only for the reader: no query may hold any of them.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// `Kind::uri` puts it into the URI.
    Path,
    /// The backend asks `Address::get` for it. A URI's query may hold it too.
    Query,
    /// The same, but it may be a secret, so only a block can give it.
    Block,
    /// As the variable that has this prefix, and its name in capitals.
    Namesake(&'static str),
    Variable(&'static str),
    /// It matters only to whoever writes, or changes nothing that is read.
    Unused,
    Unsupported,
}

/// What a repository could do with it, unless that is trusted.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    None,
    /// Have a request sent to a host.
    Host,
    /// Have one of this machine's files, commands or credentials used, or another authority believed.
    File,
    /// The same as `File`, unless the value is an encryption key and so no path.
    Key,
    /// Have a check switched off, unless it is false.
    Switch,
}

impl Kind {
    pub fn of_block(name: &str) -> Option<&'static Self> {
        KINDS.into_iter().find(|kind| kind.blocks.contains(&name))
    }

    pub fn of_scheme(scheme: &str) -> Option<&'static Self> {
        KINDS.into_iter().find(|kind| kind.schemes.contains(&scheme))
    }

    pub fn each(&self) -> impl Iterator<Item = (&'static str, Way, Guard)> {
        self.settings
            .iter()
            .flat_map(|&Settings(names, way, guard)| names.split_whitespace().map(move |name| (name, way, guard)))
    }

    pub fn variable_of(&self, setting: &str) -> Option<String> {
        match self.each().find(|(name, ..)| *name == setting)?.1 {
            Way::Namesake(prefix) => Some(format!("{prefix}{}", setting.to_uppercase())),
            Way::Variable(name) => Some(name.to_owned()),
            _ => None,
        }
    }

    /// Fails on a setting that azdrift would drop, though it may lead to another state.
    pub fn check(&self, block: &Value) -> Result<()> {
        let set = block.as_object().into_iter().flatten().filter(|(_, value)| is_set(value));
        for name in set.map(|(name, _)| name) {
            let known = self.each().find(|(own, ..)| own.split('.').next() == Some(name));
            let is_locating = || name.split('_').any(|word| LOCATING.split_whitespace().any(|it| it == word));
            let shown = format!("{:.60}", name.escape_debug().to_string());
            match known {
                Some((_, Way::Unsupported, _)) => {
                    bail!("azdrift does not support its `{shown}`. {}", super::USE_COMMAND)
                }
                None if is_locating() => {
                    bail!(
                        "azdrift does not know its `{shown}`, which may say where the state lies. {}",
                        super::USE_COMMAND
                    )
                }
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => items.iter().any(is_set),
        Value::Object(fields) => fields.values().any(is_set),
        _ => true,
    }
}

/// `init` saves a nested block as a list of one.
pub fn unlisted(value: &Value) -> &Value {
    value.get(0).unwrap_or(value)
}

pub fn value_at<'v>(settings: &'v Value, path: &str) -> &'v Value {
    path.split('.').fold(settings, |outer, name| &unlisted(outer)[name])
}

/// Of a list, the first. An empty text counts as none.
pub fn text_at<'v>(settings: &'v Value, path: &str) -> Option<&'v str> {
    match unlisted(value_at(settings, path)) {
        Value::Bool(true) => Some("true"),
        Value::Bool(false) => Some("false"),
        value => value.as_str().filter(|text| !text.is_empty()),
    }
}
