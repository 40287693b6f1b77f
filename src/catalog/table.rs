//! One type's attributes, built from its lines when they are first needed.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::Value;
use strum::{Display, EnumString};

use super::attribute::{Absent, Attribute, Attributes, Meaning, Secrecy, Shape, Transform};
use super::layers::{Layers, Line, NOTHING, WHOLE, is_within};
use super::notes::{NoteFile, TypeNotes};
use super::path::Path;
use super::planning::Planning;
use super::terraform_type::Mapping;
use crate::model::secrets::looks_secret;

#[derive(Default)]
pub struct Table {
    pub attributes: Attributes,
    /// What an inline block has and its standalone type has not, by the block's name.
    pub(super) inline: BTreeMap<String, Attributes>,
    /// By the attribute as it was written.
    pub left_out: BTreeMap<&'static str, Reason>,
    /// What holds for the whole type.
    pub whole: Option<Reason>,
    pub planning: Planning,
}

/// Why something is not compared.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Sensitive,
    Identity,
    Unreturned,
    Unverified,
    Moves,
    Costly,
    Complete,
    Unreadable,
}

impl Reason {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Sensitive => "it is a secret",
            Self::Identity => "it is part of the resource's ID",
            Self::Unreturned => "the provider was not seen to read it from what a Reader can get",
            Self::Unverified => "how the provider reads it could not be verified",
            Self::Moves => "it moves by itself",
            Self::Costly => "reading it would cost you money, or one more request for each resource",
            Self::Complete => "nothing but tags and location can differ",
            Self::Unreadable => "the provider could not read a body made from Azure's API model",
        }
    }
}

impl Table {
    pub(super) fn build(terraform_type: &str, mapping: &Mapping, layers: &Layers, notes: &NoteFile) -> Result<Self> {
        let notes = TypeNotes::of(notes, terraform_type);
        let mut lines = layers.lines(terraform_type, &notes)?;
        lines.retain(|line| !line.is_generated || !is_judged_elsewhere(line, mapping));
        // Of two overrides of one attribute, the later counts.
        let lines: BTreeMap<&str, &Line> = lines.iter().map(|line| (line.full_name.as_str(), line)).collect();

        let mut table = Self::default();
        let mut builder = Builder { by_holder: BTreeMap::new(), notes };
        for line in lines.into_values() {
            let reason = || line.transform.parse().with_context(|| format!("{} has no reason", line.attribute));
            match (line.attribute, line.path) {
                (WHOLE, _) => table.whole = Some(reason()?),
                (attribute, NOTHING) => drop(table.left_out.insert(attribute, reason()?)),
                _ => builder.by_holder.entry(line.holder()).or_default().push(line),
            }
        }
        table.attributes = builder.outermost("")?;
        if let Some(block) = mapping.children().map(|inline| &inline.block) {
            table.inline.insert(block.clone(), builder.outermost(&format!("{block}[]."))?);
        }
        table.planning = Planning::of(terraform_type, &table.attributes, &builder.notes);
        Ok(table)
    }
}

/// Tags, location and inline children have their own rules, and a member's paths start at its element.
fn is_judged_elsewhere(line: &Line, mapping: &Mapping) -> bool {
    let mut own_rules = mapping.children().into_iter().map(|inline| inline.block.as_str()).chain(["tags", "location"]);
    own_rules.any(|name| is_within(&line.full_name, name)) || mapping.member.is_some() && line.path != NOTHING
}

struct Builder<'a> {
    by_holder: BTreeMap<&'static str, Vec<&'a Line>>,
    notes: TypeNotes<'a>,
}

impl Builder<'_> {
    fn outermost(&self, holder: &str) -> Result<Attributes> {
        let each = self.by_holder.get(holder).into_iter().flatten().map(|line| {
            // Types that read the same thing in the same way share a slot.
            let mut definition = DefaultHasher::new();
            let (name, mut attribute) = self.attribute(line, None, &mut definition)?;
            attribute.slot = is_read_early(&attribute).then(|| format!("#{:x}", definition.finish()));
            Ok((name, attribute))
        });
        each.collect()
    }

    fn attribute(
        &self,
        line: &Line,
        outer: Option<&Transform>,
        definition: &mut DefaultHasher,
    ) -> Result<(String, Attribute)> {
        let name = &line.full_name[line.holder_length()..];
        let mut attribute = self.parse(line, outer.is_some()).context(line.attribute)?;
        let is_key =
            outer.is_some_and(|outer| matches!(&outer.shape, Shape::Blocks(it) if it.key.as_deref() == Some(name)));
        // A block's key names it in a change, as a map's key does, so only its own name can hide it.
        let names: Vec<&str> = if is_key { name } else { &line.full_name }.split('.').collect();
        let may_be_text = !is_number_or_switch(&attribute);
        let Attribute { transform, absent, notes, .. } = &mut attribute;
        if may_be_text && !is_key && outer.is_some_and(|outer| outer.secrecy == Secrecy::Free) {
            transform.secrecy = Secrecy::Free;
        } else if may_be_text && transform.secrecy == Secrecy::Open && looks_secret(&names) {
            transform.secrecy = Secrecy::Named;
        }
        (line.attribute, line.path, line.transform, transform.meaning as u8, &notes.alike, &notes.strip)
            .hash(definition);
        absent.is_emptiable.hash(definition);

        let inner = self.by_holder.get(format!("{}.", line.attribute).as_str()).into_iter().flatten();
        let members = inner.map(|member| self.attribute(member, Some(transform), definition));
        let members: Attributes = members.collect::<Result<_>>()?;
        if let Shape::Blocks(blocks) = &mut transform.shape {
            blocks.key.take_if(|key| members.get(key).is_none_or(|key| key.transform.secrecy != Secrecy::Open));
            blocks.members = members;
        }
        Ok((name.to_owned(), attribute))
    }

    fn parse(&self, line: &Line, is_member: bool) -> Result<Attribute> {
        let mut attribute = Attribute {
            path: Path::parse(line.path)?,
            transform: Transform::parse(line.transform)?,
            absent: Absent::parse(line.absent)?,
            full_name: line.full_name.clone(),
            ..Attribute::default()
        };
        ensure!(attribute.blocks().is_some() == line.attribute.ends_with("[]"), "`[]` and `blocks` go together");
        ensure!(!is_member || attribute.path.child.is_none(), "a member cannot be in another body than its block");
        self.notes.apply(&mut attribute, line.holder_length())?;
        Ok(attribute)
    }
}

/// Neither is a secret, whatever it is called and whatever holds it.
fn is_number_or_switch(Attribute { transform, absent, full_name, .. }: &Attribute) -> bool {
    let is_plain = |value: &Value| value.is_number() || value.is_boolean();
    match transform.shape {
        Shape::Exists | Shape::Divide(_) => true,
        Shape::Plain => {
            transform.meaning == Meaning::Number
                || full_name.ends_with("_enabled")
                || absent.default.as_ref().is_some_and(is_plain)
                || transform.table.contains_key("*") && transform.table.values().all(is_plain)
        }
        _ => false,
    }
}

/// Whether keeping what it reads would keep free text, or a whole object for the sake of its outline.
fn is_read_early(attribute: &Attribute) -> bool {
    match &attribute.transform.shape {
        _ if attribute.path.has_dotted_key() => true,
        Shape::Keys | Shape::Entries | Shape::Exists => true,
        Shape::Blocks(blocks) => blocks.members.is_empty() || blocks.members.values().any(is_read_early),
        _ => attribute.transform.secrecy != Secrecy::Open,
    }
}
