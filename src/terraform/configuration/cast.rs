//! A value as the type that an operator or a function wants, by Terraform's conversions.

use serde_json::{Map, Value as Json};

use super::value::{EXACT, Fields, Outcome, Stop, Text, Vagueness, Value, check_length};

impl Value {
    /// The outcome for a value that is not of the wanted type.
    pub fn mismatch(&self) -> Stop {
        if self.is_opaque() { Stop::Unknown } else { Stop::Error }
    }

    pub fn as_text(&self) -> Outcome<Text> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Bool(switch) => Ok(switch.to_string().into()),
            Self::Number(number) => Ok(number.to_string().into()),
            other => Err(other.mismatch()),
        }
    }

    /// Text, or a path on this machine.
    pub fn as_path(&self) -> Outcome<Text> {
        if let Self::Vague(Vagueness::Path, path) = self { Ok(path.clone()) } else { self.as_text() }
    }

    /// Text of one line is the same in every checkout.
    pub fn with_vague_line_ends(text: Text) -> Self {
        if text.contains('\n') { Self::Vague(Vagueness::LineEnds, text) } else { Self::Text(text) }
    }

    /// The parts of a template as one text. It may go on from a path on this machine.
    pub fn joined(parts: &[Self]) -> Outcome {
        let (start, parts) = match parts {
            [Self::Vague(Vagueness::Path, start), rest @ ..] => (Some(start), rest),
            _ => (None, parts),
        };
        let text = parts.iter().map(Self::as_text).collect::<Outcome<Vec<_>>>()?.concat();
        check_length(text.len() + start.map_or(0, |start| start.len()))?;
        match start {
            None => Ok(Self::text(text)),
            Some(start) if text.starts_with('/') => Ok(Self::Vague(Vagueness::Path, format!("{start}{text}").into())),
            Some(_) => Err(Stop::Unknown),
        }
    }

    pub fn as_number(&self) -> Outcome<f64> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Text(text) => match text.parse::<f64>() {
                Ok(number) if text.len() <= 15 && number.abs() < EXACT => Ok(number + 0.0),
                // Go also reads a binary exponent.
                Err(_) if !text.contains(['p', 'P']) || !text.contains(|it: char| it.is_ascii_digit()) => {
                    Err(Stop::Error)
                }
                _ => Err(Stop::Unknown),
            },
            other => Err(other.mismatch()),
        }
    }

    pub fn as_whole(&self) -> Outcome<i64> {
        let number = self.as_number()?;
        if number.fract() == 0.0 { Ok(number as i64) } else { Err(Stop::Unknown) }
    }

    pub fn as_bool(&self) -> Outcome<bool> {
        match self {
            Self::Bool(switch) => Ok(*switch),
            Self::Text(text) if matches!(&**text, "true" | "1") => Ok(true),
            Self::Text(text) if matches!(&**text, "false" | "0") => Ok(false),
            other => Err(other.mismatch()),
        }
    }

    pub fn items(&self) -> Outcome<&[Self]> {
        match self {
            Self::List(items) | Self::Set(items) => Ok(&items.members),
            other => Err(other.mismatch()),
        }
    }

    pub fn fields(&self) -> Outcome<&Fields> {
        match self {
            Self::Map(fields) => Ok(&fields.members),
            other => Err(other.mismatch()),
        }
    }

    pub fn field(&self, name: &str) -> Outcome {
        self.fields()?.get(name).cloned().ok_or(Stop::Error)
    }

    /// A map's entries that are wholly known, and the keys of the others.
    pub fn known_fields(&self) -> (Map<String, Json>, Vec<String>) {
        let (mut known, mut unknown) = (Map::new(), Vec::new());
        for (key, value) in self.fields().into_iter().flatten() {
            match value.to_json() {
                Ok(json) => drop(known.insert(key.to_string(), json)),
                Err(_) => unknown.push(key.to_string()),
            }
        }
        (known, unknown)
    }

    /// The keys and values that a `for` goes through.
    pub fn entries(&self) -> Outcome<Vec<(Self, Self)>> {
        Ok(match self {
            Self::Set(items) => items.members.iter().map(|item| (item.clone(), item.clone())).collect(),
            Self::List(items) => (0..).map(|at| Self::Number(f64::from(at))).zip(items.members.clone()).collect(),
            other => other.fields()?.iter().map(|(key, field)| (Self::Text(key.clone()), field.clone())).collect(),
        })
    }
}
