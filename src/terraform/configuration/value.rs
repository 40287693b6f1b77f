//! Terraform's values, of which any part may be unknown. Types are tracked only in part: where one that is not known
//! would decide, the answer is unknown.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;
use unicode_normalization::UnicodeNormalization;

use super::limit::{BYTES_PER_WEIGHT, Limit, NESTING, VALUE_WEIGHT};

pub type Text = Arc<str>;
pub type Fields = BTreeMap<Text, Value>;
pub type Outcome<T = Value> = Result<T, Stop>;

/// An `f64` holds every whole number below this one.
pub const EXACT: f64 = 9e15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// Terraform certainly fails here, so `try` goes on to its next argument.
    Error,
    Unknown,
    Limit(Limit),
}

#[derive(Clone)]
pub enum Value {
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    Text(Text),
    /// Text that may be another where Terraform runs. It is unknown, except to what does not depend on the difference.
    Vague(Vagueness, Text),
    /// A list or a tuple.
    List(Arc<Measured<Vec<Value>>>),
    /// A set is wholly known, and in Terraform's order.
    Set(Arc<Measured<Vec<Value>>>),
    /// A map or an object.
    Map(Arc<Measured<Fields>>),
    /// An instance of a resource, by its number in the evaluator. Its attributes are evaluated when they are asked for.
    Resource(usize),
    /// An instance of a module, likewise.
    Module(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Vagueness {
    /// A path on this machine.
    Path,
    /// The text of a file with CRLF line ends, which depend on the checkout. They are held as LF.
    LineEnds,
    /// The text of a file with a byte order mark, as UTF-8 without it and with LF line ends.
    Encoding,
    /// The ID of a resource that is still to be created. Only its name is held.
    NewId,
}

/// What is certain of a collection's own type.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Doubtful,
    /// A tuple or an object, as brackets and braces make.
    Structure,
    /// A list or a map, as a variable's type makes.
    Collection,
}

pub struct Measured<T> {
    pub members: T,
    weight: usize,
    depth: usize,
    is_known: bool,
    /// The collection is a `list(string)` or a `map(string)`, which makes text of what joins it.
    holds_text: bool,
    shape: Shape,
    /// The shape of something within it is certain.
    holds_a_shape: bool,
}

impl Measured<()> {
    fn of<T>(self, members: T) -> Arc<Measured<T>> {
        let Self { weight, depth, is_known, holds_text, shape, holds_a_shape, .. } = self;
        Arc::new(Measured { members, weight, depth, is_known, holds_text, shape, holds_a_shape })
    }
}

impl<T> Measured<T> {
    fn shapeless(&self, members: T) -> Arc<Self> {
        Arc::new(Self { members, shape: Shape::Doubtful, holds_a_shape: false, ..*self })
    }
}

fn measure<'a>(values: impl Iterator<Item = &'a Value>, mut weight: usize) -> Outcome<Measured<()>> {
    let (mut depth, mut is_known, mut holds_a_shape) = (0, true, false);
    for value in values {
        weight += value.weight();
        depth = depth.max(value.depth());
        is_known &= value.is_known();
        holds_a_shape |= value.has_a_shape();
    }
    check_weight(weight)?;
    if depth >= NESTING {
        return Err(Stop::Limit(Limit::Nesting));
    }
    let (weight, depth, shape) = (weight + 1, depth + 1, Shape::Doubtful);
    Ok(Measured { members: (), weight, depth, is_known, holds_text: false, shape, holds_a_shape })
}

pub fn check_weight(weight: usize) -> Outcome<()> {
    if weight > VALUE_WEIGHT { Err(Stop::Limit(Limit::ValueSize)) } else { Ok(()) }
}

pub fn check_length(bytes: usize) -> Outcome<()> {
    check_weight(bytes / BYTES_PER_WEIGHT)
}

impl Value {
    /// Terraform holds all text in NFC.
    pub fn text(text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        Self::Text(if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() })
    }

    pub fn number(number: f64) -> Self {
        if number.abs() < EXACT { Self::Number(number + 0.0) } else { Self::Unknown }
    }

    /// A number that was read from text. Terraform keeps every digit of a fraction, and an `f64` does not.
    pub fn read_number(number: f64) -> Self {
        let is_whole_or_short = number.fract() == 0.0 || format!("{number:.14e}").parse() == Ok(number);
        if is_whole_or_short { Self::number(number) } else { Self::Unknown }
    }

    pub fn list(members: impl IntoIterator<Item = Self>) -> Outcome {
        let members = Vec::from_iter(members);
        Ok(Self::List(measure(members.iter(), 0)?.of(members)))
    }

    /// An unknown member may equal another, so then not even the length is known.
    pub fn set(members: impl IntoIterator<Item = Self>) -> Outcome {
        let mut members = Vec::from_iter(members);
        let measured @ Measured { is_known: true, .. } = measure(members.iter(), 0)? else { return Err(Stop::Unknown) };
        members.sort_by_cached_key(Self::fingerprint);
        members.dedup_by_key(|member| member.fingerprint());
        if members.iter().all(|member| matches!(member, Self::Text(_) | Self::Number(_) | Self::Bool(_) | Self::Null)) {
            members.sort_by(|one, other| match (one, other) {
                (Self::Text(one), Self::Text(other)) => one.cmp(other),
                (Self::Number(one), Self::Number(other)) => one.total_cmp(other),
                _ => one.rank().cmp(&other.rank()),
            });
        }
        Ok(Self::Set(measured.of(members)))
    }

    pub fn map(members: impl IntoIterator<Item = (Text, Self)>) -> Outcome {
        let members = Fields::from_iter(members);
        let keys = members.keys().map(|key| key.len() / BYTES_PER_WEIGHT).sum();
        Ok(Self::Map(measure(members.values(), keys)?.of(members)))
    }

    /// Notes that a collection that was just made has one type for all its members.
    pub fn typed(mut self, is_declared_text: bool) -> Self {
        let is_text = |value: &Self| matches!(value, Self::Text(_));
        match &mut self {
            Self::List(items) => {
                if let Some(items) = Arc::get_mut(items) {
                    items.holds_text = is_declared_text || items.members.iter().any(is_text);
                }
            }
            Self::Map(fields) => {
                if let Some(fields) = Arc::get_mut(fields) {
                    fields.holds_text = is_declared_text || fields.members.values().any(is_text);
                }
            }
            _ => {}
        }
        self
    }

    /// Notes the shape of a collection that was just made.
    pub fn shaped(mut self, shape: Shape) -> Self {
        match &mut self {
            Self::List(items) => Arc::get_mut(items).into_iter().for_each(|items| items.shape = shape),
            Self::Map(fields) => Arc::get_mut(fields).into_iter().for_each(|fields| fields.shape = shape),
            _ => {}
        }
        self
    }

    pub fn shape(&self) -> Shape {
        match self {
            Self::List(items) => items.shape,
            Self::Map(fields) => fields.shape,
            _ => Shape::Doubtful,
        }
    }

    /// Whether the shape of the value, or of any part of it, is certain.
    pub fn has_a_shape(&self) -> bool {
        self.shape() != Shape::Doubtful
            || matches!(self, Self::List(items) | Self::Set(items) if items.holds_a_shape)
            || matches!(self, Self::Map(fields) if fields.holds_a_shape)
    }

    /// The value after a conversion to a type that is not known.
    pub fn shapeless(&self) -> Self {
        let each = |items: &Measured<Vec<Self>>| items.shapeless(items.members.iter().map(Self::shapeless).collect());
        match self {
            Self::List(items) if self.has_a_shape() => Self::List(each(items)),
            Self::Set(items) if self.has_a_shape() => Self::Set(each(items)),
            Self::Map(fields) if self.has_a_shape() => Self::Map(
                fields.shapeless(fields.members.iter().map(|(key, field)| (key.clone(), field.shapeless())).collect()),
            ),
            other => other.clone(),
        }
    }

    pub fn holds_text(&self) -> bool {
        matches!(self, Self::List(items) if items.holds_text) || matches!(self, Self::Map(fields) if fields.holds_text)
    }

    pub fn of_json(json: &Json) -> Outcome {
        match json {
            Json::Null => Ok(Self::Null),
            Json::Bool(switch) => Ok(Self::Bool(*switch)),
            Json::Number(number) => Ok(number.as_f64().map_or(Self::Unknown, Self::read_number)),
            Json::String(text) => Ok(Self::text(text)),
            Json::Array(items) => Self::list(items.iter().map(Self::of_json).collect::<Outcome<Vec<_>>>()?),
            Json::Object(fields) => {
                let field = |(key, field): (&String, _)| Ok((Self::text(key).as_text()?, Self::of_json(field)?));
                Self::map(fields.iter().map(field).collect::<Outcome<Fields>>()?)
            }
        }
    }

    pub fn to_json(&self) -> Outcome<Json> {
        match self {
            Self::Null => Ok(Json::Null),
            Self::Bool(switch) => Ok((*switch).into()),
            Self::Number(number) if number.fract() == 0.0 => Ok((*number as i64).into()),
            Self::Number(number) => Ok((*number).into()),
            Self::Text(text) => Ok((**text).into()),
            Self::List(items) | Self::Set(items) => items.members.iter().map(Self::to_json).collect(),
            Self::Map(fields) => fields.members.iter().map(|(key, field)| Ok((&**key, field.to_json()?))).collect(),
            _ => Err(Stop::Unknown),
        }
    }

    /// The number of elements that the value would have if none were shared. Text counts by its length.
    pub fn weight(&self) -> usize {
        match self {
            Self::Text(text) | Self::Vague(_, text) => 1 + text.len() / BYTES_PER_WEIGHT,
            Self::List(items) | Self::Set(items) => items.weight,
            Self::Map(fields) => fields.weight,
            _ => 1,
        }
    }

    /// The cost of a copy of the value's top level.
    pub fn breadth(&self) -> usize {
        match self {
            Self::List(items) | Self::Set(items) => items.members.len(),
            Self::Map(fields) => fields.members.len(),
            _ => self.weight(),
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::List(items) | Self::Set(items) => items.depth,
            Self::Map(fields) => fields.depth,
            _ => 0,
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Bool(switch) => u8::from(*switch),
            Self::Number(_) => 2,
            Self::Text(_) => 3,
            _ => 4,
        }
    }

    /// A value is known only if every part of it is.
    pub fn is_known(&self) -> bool {
        match self {
            Self::List(items) => items.is_known,
            Self::Map(fields) => fields.is_known,
            other => !other.is_opaque(),
        }
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self, Self::Unknown | Self::Vague(..) | Self::Resource(_) | Self::Module(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Number(_) | Self::Text(_))
    }

    /// Equal known values have equal fingerprints. Fingerprints sort in the order that Terraform gives a set of
    /// collections.
    pub fn fingerprint(&self) -> String {
        match self {
            Self::Bool(switch) => if *switch { "T" } else { "F" }.into(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => format!("{text:?}"),
            Self::List(items) | Self::Set(items) => {
                items.members.iter().fold("[".to_owned(), |all, item| all + &item.fingerprint() + ";") + "]"
            }
            Self::Map(fields) => {
                let members = fields.members.iter().map(|(key, field)| format!("{key:?}:{};", field.fingerprint()));
                format!("{{{}}}", members.collect::<String>())
            }
            _ => "~".into(),
        }
    }
}
