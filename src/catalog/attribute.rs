//! Where one Terraform attribute is in an ARM body, and when two values mean the same.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::condition::Condition;

/// By the attribute's path in the state.
pub type Attributes = BTreeMap<String, Attribute>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attribute {
    /// Paths in the body. The first that has a value counts.
    #[serde(deserialize_with = "one_or_many")]
    pub azure: Vec<String>,
    /// Other paths in the state for the same thing: a plural, or another provider version's name.
    #[serde(deserialize_with = "one_or_many")]
    pub or: Vec<String>,
    #[serde(rename = "as")]
    pub meaning: Meaning,
    /// The order of a list has meaning.
    pub ordered: bool,
    /// What an absent value means, on either side, in Terraform's terms.
    pub default: Option<Value>,
    /// Azure's values in Terraform's terms; `*` stands for any other.
    pub values: BTreeMap<String, Value>,
    /// Azure fills it in where the state has none.
    pub computed: bool,
    /// Compared only while the state has it set, and not to false, 0 or none.
    pub while_on: bool,
    /// Not compared when Azure's body lacks it.
    pub if_returned: bool,
    /// Not compared while any of these paths in the state is set, and not to false, 0 or none.
    #[serde(deserialize_with = "one_or_many")]
    pub unless: Vec<String>,
    /// The sub-resource whose body has it, such as `config/web`.
    pub from: Option<String>,
    /// Of the objects at `azure`, only those that match count.
    pub only: Condition,
    /// The path of the value inside each of those objects.
    pub each: Option<String>,
    /// Azure's value is an object, whose keys are the values.
    pub keys: bool,
    /// Azure's side is whether the path has a value.
    pub exists: bool,
    /// With `part`, Azure's text is split and that piece taken. Without, both sides are split into sets.
    pub split: Option<String>,
    pub part: Option<usize>,
    /// Former names of values, on either side, with what they are called now.
    pub alike: BTreeMap<String, String>,
    /// Prefixes that do not count.
    pub strip: Vec<String>,
    /// Azure's number is in a unit this much smaller.
    pub divide: Option<f64>,
    /// Only another provider version than the one that the tests run has this name.
    pub old: bool,
    /// A facet type that takes this attribute over where a state has one.
    pub yields_to: Option<String>,
    /// What the provider plans when Azure returns this ID in another case. Set it only after seeing that plan.
    pub trips: Option<Trip>,
    /// For a set of blocks: the attributes of each, relative to the block on both sides.
    pub members: Attributes,
    /// The member attribute that pairs blocks up. Without one, whole blocks are compared.
    pub key: Option<String>,
    /// Blocks that only Azure has are no change.
    pub partial: bool,
}

impl Attribute {
    /// `name` and its alternatives.
    pub fn names<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::once(name).chain(self.or.iter().map(String::as_str))
    }

    pub(super) fn state_paths(&self, name: &str) -> Vec<String> {
        let inner: Vec<String> = self.members.iter().flat_map(|(name, member)| member.state_paths(name)).collect();
        self.names(name).flat_map(|outer| joined(outer, &inner)).chain(self.unless.iter().cloned()).collect()
    }

    pub(super) fn azure_paths(&self) -> Vec<String> {
        let mut inner: Vec<String> =
            self.members.values().flat_map(Self::azure_paths).chain(self.each.clone()).collect();
        inner.extend(self.only.paths().map(str::to_owned));
        self.azure.iter().flat_map(|outer| joined(outer, &inner)).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trip {
    Update,
    Replace,
}

fn joined(outer: &str, inner: &[String]) -> Vec<String> {
    if inner.is_empty() { vec![outer.to_owned()] } else { inner.iter().map(|path| format!("{outer}.{path}")).collect() }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// Names and enumerations, which Azure takes in any case.
    #[default]
    Caseless,
    /// Free text.
    Exact,
    Id,
    Location,
    /// An address, a range or a service tag. A lone address is its own /32.
    Address,
    /// A DNS name, with or without the final dot.
    Host,
    /// Text that Azure splits into pieces of 255 characters.
    Pieces,
    Number,
    /// Only the major and minor parts count: Azure upgrades the patch by itself.
    Version,
}

impl Meaning {
    /// The one spelling that all spellings of a value share.
    pub fn normalise(self, text: &str) -> String {
        match self {
            Self::Exact | Self::Pieces => text.to_owned(),
            Self::Number => text.parse::<f64>().map_or_else(|_| text.to_lowercase(), |number| number.to_string()),
            Self::Version => text.to_lowercase().split('.').take(2).collect::<Vec<_>>().join("."),
            Self::Caseless => text.to_lowercase(),
            Self::Id => text.trim_end_matches('/').to_lowercase(),
            Self::Location => text.replace(' ', "").to_lowercase(),
            Self::Host => text.trim_end_matches('.').to_lowercase(),
            Self::Address => {
                let network = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
                network.map_or_else(|_| text.to_lowercase(), |network| network.to_string())
            }
        }
    }
}

pub(super) fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Paths {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Paths::deserialize(deserializer)? {
        Paths::One(path) => vec![path],
        Paths::Many(paths) => paths,
    })
}
