//! How one Terraform type lies on ARM.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use strum::{Display, EnumString};

use super::attribute::{Attribute, Attributes};
use super::condition::Condition;
use super::inline::Inline;
use super::layers::EMBEDDED;
use super::notes::{NOTES, TypeNotes};
use super::pattern::Pattern;
use super::table::{Reason, Table};
use super::{Catalog, catalog};
use crate::model::projection::{Keep, select, text, text_at};
use crate::model::resource_id::ResourceId;

pub struct TerraformType {
    pub name: &'static str,
    pub class: Class,
    /// In lower case. For a facet, its host's.
    pub arm_type: String,
    pub pattern: Pattern,
    pub mapping: Mapping,
    pub claims: Vec<Claim>,
    /// Where several types share an ARM type: the bodies that this one stands for.
    pub(super) when: Option<Vec<Condition>>,
    /// Where the provider imports something else than the ID: a text with `{id}`, `{scope}` and `{name}`.
    pub(super) import_form: Option<String>,
    pub(super) keep: OnceLock<Keep>,
    table: OnceLock<Box<Table>>,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    /// An ARM resource of its own.
    Plain,
    /// The same, under a name that is deprecated or belongs to another provider version. Never suggested.
    Former,
    /// A setting of another resource, its host, whose pattern it has.
    Facet,
    /// Not readable through ARM.
    Data,
}

/// How closely a type is checked.
#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tier {
    Compared,
    ExistenceOnly,
    Unchecked,
}

impl TerraformType {
    pub(super) fn from_row([name, class, pattern]: [&'static str; 3]) -> Result<Self> {
        let pattern = Pattern(pattern);
        Ok(Self {
            name,
            class: class.parse()?,
            arm_type: pattern.example().map(|id| id.arm_type()).unwrap_or_default(),
            pattern,
            mapping: Mapping::default(),
            claims: Vec::new(),
            when: None,
            import_form: None,
            keep: OnceLock::new(),
            table: OnceLock::new(),
        })
    }

    pub fn table(&self) -> &Table {
        self.table.get_or_init(|| {
            let table = Table::build(self.name, &self.mapping, &EMBEDDED, &NOTES).context(self.name);
            Box::new(table.expect("the embedded tables are valid, as the tests show"))
        })
    }

    pub fn attributes(&self) -> &Attributes {
        &self.table().attributes
    }

    /// Those of an inline block: its standalone type's, and its own.
    pub fn inline_attributes(&self, block: &str) -> impl Iterator<Item = (&String, &Attribute)> + Clone + use<'_> {
        let like = self.mapping.children_in(block).and_then(|inline| catalog().terraform(&inline.like));
        let own = self.table().inline.get(block);
        let is_shared = move |name: &String| own.is_none_or(|own| !own.contains_key(name));
        let shared = like.into_iter().flat_map(Self::attributes);
        shared.filter(move |(name, it)| it.path.child.is_none() && is_shared(name)).chain(own.into_iter().flatten())
    }

    /// The ARM resource that an instance with this `id` stands for. Many IDs join several, or add a suffix.
    pub fn locate(&self, id: &str) -> Option<ResourceId> {
        let renewed = self.renewed(id);
        let id = renewed.as_deref().unwrap_or(id);
        let is_ours = |id: &ResourceId| id.arm_type() == self.arm_type;
        match (self.class, id.split_once('|')) {
            (Class::Data, _) => None,
            (Class::Facet, _) => id.split(['|', ';', ',']).find_map(|part| {
                let prefixes = std::iter::successors(Some(part), |text| Some(text.rsplit_once('/')?.0));
                prefixes.filter_map(ResourceId::parse).find(is_ours)
            }),
            (_, None) => ResourceId::parse(id),
            (_, Some((first, second))) => {
                ResourceId::parse(first).filter(is_ours).or_else(|| self.pattern.within(first, second))
            }
        }
    }

    /// What `terraform import` takes for this resource; `None` if its ID has another shape than the type's.
    pub fn import_id(&self, id: &ResourceId) -> Option<String> {
        let spelled = self.pattern.respell(id)?;
        // An extension's scope must be spelled as the scope's own type is.
        let scope = id.parent().filter(|_| self.pattern.is_scoped() && !id.is_child());
        let (spelled, scope) = match scope {
            Some(scope) => {
                let respelled = catalog().respell(&scope);
                (format!("{respelled}{}", &spelled[scope.as_str().len()..]), respelled)
            }
            None => (spelled, id.parent().map(|parent| catalog().respell(&parent)).unwrap_or_default()),
        };
        let form = self.import_form.as_deref().unwrap_or("{id}").split('|');
        let parts = form.map(|part| match part {
            "{scope}" => scope.as_str(),
            "{name}" => id.name(),
            _ => &spelled,
        });
        Some(parts.collect::<Vec<_>>().join("|"))
    }

    /// The path of the sub-resource that holds the attribute, under any of its names.
    pub fn part_with(&self, names: &[&str]) -> Option<&'static str> {
        let name = names.join(".");
        let holds_it = |own: &str| name.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        self.attributes().iter().find_map(|(own, it)| it.path.child.filter(|_| it.names(own).any(holds_it)))
    }

    pub fn tier(&self) -> Tier {
        let is_mapped = || !self.attributes().is_empty() || self.table().whole == Some(Reason::Complete);
        match catalog().arm(&self.arm_type) {
            None => Tier::Unchecked,
            Some(_) if self.mapping.member.is_some() || self.link().is_some() || is_mapped() => Tier::Compared,
            Some(_) => Tier::ExistenceOnly,
        }
    }

    /// Why a type is in the unchecked tier.
    pub fn unchecked_because(&self) -> &'static str {
        if self.class == Class::Data {
            "it is in the data plane, or has no ARM resource"
        } else {
            "ARM offers no way to read it"
        }
    }
}

impl Catalog {
    /// What is known of the attribute at a dotted path of a state, whether or not a scan compares it.
    pub fn attribute(&self, terraform_type: &str, path: &str) -> Cow<'_, Attribute> {
        let mapped = self.terraform(terraform_type).and_then(|known| {
            let inline = |(block, rest)| find(&mut known.inline_attributes(block), rest);
            find(&mut known.attributes().iter(), path).or_else(|| path.split_once('.').and_then(inline))
        });
        mapped.map(Cow::Borrowed).unwrap_or_else(|| {
            let mut attribute = Attribute { full_name: path.to_owned(), ..Attribute::default() };
            let noted = TypeNotes::of(&NOTES, terraform_type).apply(&mut attribute, 0);
            noted.expect("the embedded notes are valid, as the tests show");
            Cow::Owned(attribute)
        })
    }

    /// Any ID as the provider spells it, or as it is if no type has its shape.
    pub fn respell(&self, id: &ResourceId) -> String {
        let mut patterns = self.types_on(&id.arm_type()).filter(|known| known.class == Class::Plain);
        let subscription = || Pattern("/subscriptions/{}").respell(id);
        patterns.find_map(|known| known.pattern.respell(id)).or_else(subscription).unwrap_or_else(|| id.to_string())
    }
}

fn find<'a>(attributes: &mut dyn Iterator<Item = (&'a String, &'a Attribute)>, path: &str) -> Option<&'a Attribute> {
    let mut named = attributes.flat_map(|(name, attribute)| attribute.names(name).map(move |name| (name, attribute)));
    named.find_map(|(name, attribute)| match path.strip_prefix(name)? {
        "" => Some(attribute),
        rest => find(&mut attribute.members(), rest.strip_prefix('.')?),
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    pub(super) inline: Option<Inline>,
    pub association: Option<Association>,
    pub member: Option<Member>,
    /// Attributes that are read but not compared.
    pub also_keep: Vec<String>,
}

/// A facet whose link is an orphan where a managed host has it and no state does. Its `Link` has the Azure path.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Association {
    /// The attribute that holds the reference.
    pub attribute: String,
    /// What is referred to, in words.
    pub noun: String,
    /// Its ID is `host|reference`, and not the host's alone.
    #[serde(default)]
    pub joined: bool,
    /// The attribute that sets the same reference where the host is an inline block.
    pub(super) in_block: Option<String>,
}

/// A facet that is one element of a list in its host's body. Its attributes are relative to that element.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// The lists that may hold it.
    #[serde(deserialize_with = "one_or_many")]
    pub azure: Vec<String>,
    pub noun: String,
    /// What identifies the element: paths in it, by their paths in the state.
    pub by: BTreeMap<String, String>,
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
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

impl Member {
    pub fn identity(&self, state: &Value) -> Vec<String> {
        self.by.keys().map(|path| text_at(state, path).unwrap_or_default().to_lowercase()).collect()
    }

    pub fn find<'a>(&self, state: &Value, body: &'a Value) -> Option<&'a Value> {
        let wanted = self.identity(state);
        self.azure.iter().filter_map(|path| select(body, path)).flatten().find(|element| {
            self.by
                .values()
                .map(|path| text_at(element, path).unwrap_or_default().to_lowercase())
                .eq(wanted.iter().cloned())
        })
    }
}

/// What an instance's own state names as made for it, or declares in a block. It is then no stranger.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The path of an ID, or of a name if one of the other fields is set.
    pub state: String,
    /// The collection, under the instance, that has the name.
    child: Option<String>,
    /// The ARM type, in the instance's group, that has the name.
    sibling: Option<String>,
    /// It is the name of a group in the instance's subscription.
    #[serde(default)]
    is_group: bool,
    /// The name is in the instance's own collection.
    #[serde(default)]
    is_twin: bool,
}

impl Claim {
    pub fn names_children_in(&self, collection: &str) -> bool {
        self.child.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(collection))
    }

    pub fn resources(&self, own: &ResourceId, state: &Value) -> Vec<ResourceId> {
        let values = select(state, &self.state).into_iter().flatten().map(text);
        let ids = values.filter_map(|value| match (&self.child, &self.sibling) {
            (Some(collection), _) => own.child(collection, &value),
            (None, Some(arm_type)) => own.group()?.child(&format!("providers/{arm_type}"), &value),
            (None, None) if self.is_group => own.subscription()?.child("resourceGroups", &value),
            (None, None) if self.is_twin => own.parent()?.child(own.collection(), &value),
            (None, None) => ResourceId::parse(&value),
        });
        ids.collect()
    }
}
