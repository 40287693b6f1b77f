//! What is known about one attribute of a plan: `rules.toml` and the catalog's mappings, as one answer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use crate::catalog::{Attribute, Likeness, Order, catalog};

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    toml::from_str(include_str!("rules.toml")).expect("the embedded rules are valid, as the tests show")
});

pub fn rules() -> &'static Rules {
    &RULES
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    common: TypeRules,
    types: BTreeMap<String, TypeRules>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TypeRules {
    chosen_by_azure: Patterns,
    read_only: Patterns,
    computed_blocks: Patterns,
    /// Attributes that only mirror a resource of another type, where a state has one.
    copies: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Patterns(Vec<WildMatch>);

impl From<Vec<String>> for Patterns {
    fn from(patterns: Vec<String>) -> Self {
        Self(patterns.iter().map(|pattern| WildMatch::new(pattern)).collect())
    }
}

impl Patterns {
    pub fn covers(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(text))
    }
}

pub struct Rule {
    attribute: Cow<'static, Attribute>,
    /// The order of its members has no meaning.
    pub is_set: bool,
    /// Azure stores its own value, whatever is sent.
    pub is_chosen_by_azure: bool,
    /// No configuration can set it.
    pub is_read_only: bool,
    /// A block that Azure fills in where the configuration has none.
    pub is_computed_block: bool,
}

impl Rule {
    pub fn is_same(&self, before: &Value, after: &Value) -> bool {
        self.attribute.likeness(&self.attribute.items(before), &self.attribute.items(after)) == Likeness::Same
    }

    pub fn has_default(&self) -> bool {
        self.attribute.absent.default.is_some()
    }

    /// Leaving this block out is the same as writing it with its defaults.
    pub fn is_implied(&self) -> bool {
        self.attribute.notes.implied
    }
}

impl Rules {
    pub fn copied_from(&self, terraform_type: &str, attribute: &str) -> Option<&str> {
        self.types.get(terraform_type)?.copies.get(attribute).map(String::as_str)
    }

    pub fn rule(&self, terraform_type: &str, path: &[&str]) -> Rule {
        let path = path.join(".");
        let inline = catalog().inline(terraform_type);
        let in_member = inline.and_then(|inline| Some((self.types.get(&inline.like)?, below(&path, &inline.block)?)));
        let own = self.types.get(terraform_type).map(|own| (own, path.as_str()));
        let tables = [Some((&self.common, path.as_str())), own, in_member];
        let lists = |list: fn(&TypeRules) -> &Patterns| tables.iter().flatten().any(|(it, path)| list(it).covers(path));
        let attribute = catalog().attribute(terraform_type, &path);
        Rule {
            is_set: attribute.transform.order == Order::Set || inline.is_some_and(|inline| inline.block == path),
            attribute,
            is_chosen_by_azure: lists(|it| &it.chosen_by_azure),
            is_read_only: lists(|it| &it.read_only),
            is_computed_block: lists(|it| &it.computed_blocks),
        }
    }
}

fn below<'a>(path: &'a str, outer: &str) -> Option<&'a str> {
    path.strip_prefix(outer)?.strip_prefix('.')
}
