//! Sorts the texts that a deployment evaluates to, by whether they end up where a secret belongs.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value as Json};

use super::exposure::{SecretTexts, variable};
use crate::model::secrets::{is_harmless, looks_secret, names_a_secret};

/// Text under a name such as `app_settings` is often ordinary. Shorter text there is not taken for a secret elsewhere.
const SHORTEST_SETTING: usize = 8;

#[derive(Default)]
pub struct Texts {
    secret: SecretTexts,
    /// Those that resources have where no secret belongs.
    public: HashSet<String>,
    /// For each name so far, the length from which its text is a secret. `None` for an ordinary name.
    names: HashMap<String, Option<usize>>,
}

impl Texts {
    pub fn secrets(mut self) -> SecretTexts {
        self.secret.retain(|text| !self.public.contains(text));
        self.secret
    }

    pub fn note_variable(&mut self, name: &str) {
        self.secret.insert(variable(name));
    }

    /// Only of Azure's resources is it known that an ordinary name holds no secret.
    pub fn sort_all(&mut self, arguments: &Map<String, Json>, is_of_azure: bool) {
        arguments.iter().for_each(|(name, value)| self.sort(name, value, is_of_azure));
    }

    fn sort(&mut self, name: &str, value: &Json, is_of_azure: bool) {
        let judge = || looks_secret(&[name]).then(|| if names_a_secret(name) { 1 } else { SHORTEST_SETTING });
        match value {
            Json::Array(items) => items.iter().for_each(|item| self.sort(name, item, is_of_azure)),
            Json::String(_) | Json::Object(_) => {
                match (*self.names.entry(name.to_owned()).or_insert_with(judge), value) {
                    (Some(shortest), _) => self.note(value, shortest),
                    (None, Json::Object(fields)) => self.sort_all(fields, is_of_azure),
                    (None, text) => self.public.extend(text.as_str().filter(|_| is_of_azure).map(str::to_owned)),
                }
            }
            _ => {}
        }
    }

    pub fn note(&mut self, value: &Json, shortest: usize) {
        match value {
            Json::String(text) if !is_harmless(value) => {
                // A connection string or a URL may be put together from a secret that stands alone elsewhere.
                let labelled = text.split([';', '&', '?', ' ']).filter_map(|pair| pair.split_once('='));
                let labelled = labelled.filter(|(label, _)| names_a_secret(label)).map(|(_, part)| part);
                let in_url = text.rsplit_once('@').and_then(|(login, _)| Some(login.rsplit_once(':')?.1));
                let parts = text
                    .lines()
                    .map(str::trim)
                    .chain([text.as_str()])
                    .chain(labelled)
                    .chain(in_url)
                    .filter(|part| part.len() >= shortest);
                self.secret.extend(parts.map(str::to_owned));
            }
            Json::Array(items) => items.iter().for_each(|item| self.note(item, shortest)),
            Json::Object(fields) => fields.values().for_each(|field| self.note(field, shortest)),
            _ => {}
        }
    }
}
