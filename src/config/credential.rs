//! One `[credential.NAME]` table: variables that are laid over the process's.

use std::collections::{BTreeMap, BTreeSet};
use std::io::read_to_string;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::StateSpec;
use super::error::Mistake;
use crate::env::Env;
use crate::input;

/// For each cloud, how the names of the variables start that say who signs in and how.
const SIGN_IN: [&[&str]; 3] = [
    &[
        "ARM_ACCESS_KEY",
        "ARM_ADO_PIPELINE_",
        "ARM_CLIENT_",
        "ARM_OIDC_",
        "ARM_SAS_TOKEN",
        "ARM_TENANT_ID",
        "ARM_USE_AKS_",
        "ARM_USE_CLI",
        "ARM_USE_MSI",
        "ARM_USE_OIDC",
        "AZURE_CLIENT_",
        "AZURE_CONFIG_DIR",
        "AZURE_FEDERATED_",
        "AZURE_TENANT_ID",
    ],
    &["AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_ROLE_", "AWS_SECRET_", "AWS_SESSION_TOKEN", "AWS_WEB_IDENTITY_"],
    &["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_OAUTH_"],
];

/// Not `Debug`: it may hold secrets.
#[derive(Clone)]
pub struct NamedCredential {
    pub name: String,
    /// The IDs, in lower case, of the subscriptions that are read with it.
    pub subscriptions: Vec<String>,
    variables: Vec<(String, Source)>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Env(String),
    File(String),
    #[serde(skip)]
    Plain(String),
}

pub(super) type Table = BTreeMap<String, Spanned<Value>>;

impl NamedCredential {
    /// Reads its sources now, so that a rotated file counts and a command that needs none can run without them.
    pub fn over(&self, base: &Env) -> Result<Env> {
        let is_in = |family: &[&str], name: &str| family.iter().any(|start| name.starts_with(start));
        // An inherited method could come first in the provider's order, and sign in as someone else.
        let replaced = SIGN_IN.iter().filter(|family| self.variables.iter().any(|(name, _)| is_in(family, name)));
        let hidden = replaced.flat_map(|family| base.names().filter(|name| is_in(family, name)));
        let mut variables: Vec<_> = hidden.map(|name| (name, String::new())).collect();
        for (name, source) in &self.variables {
            let value = source.read(base).with_context(|| format!("the credential {} has no {name}", self.name))?;
            variables.push((name, value));
        }
        Ok(Env::from_iter(variables).over(base))
    }

    fn parse(name: String, table: Table, taken: &mut BTreeSet<String>) -> Result<Self, Mistake> {
        let mut credential = Self { name, subscriptions: Vec::new(), variables: Vec::new() };
        for (key, value) in table {
            let offset = value.span().start;
            let mistake = |message: &str| Mistake { offset, message: message.to_owned() };
            if key == "subscriptions" {
                let not_ids = || mistake("this value must be a list of subscription IDs. `az account list` shows them");
                for text in value.into_inner().try_into::<Vec<String>>().map_err(|_| not_ids())? {
                    let id =
                        uuid::Uuid::try_parse(text.trim_start_matches("/subscriptions/")).map_err(|_| not_ids())?;
                    if !taken.insert(id.to_string()) {
                        return Err(mistake(&format!("the subscription {id} is listed twice: give it one credential")));
                    }
                    credential.subscriptions.push(id.to_string());
                }
            } else if key.starts_with(|first: char| first.is_ascii_uppercase()) {
                let forms = "this value must be a string, { env = \"NAME\" } or { file = \"PATH\" }";
                let source = match value.into_inner() {
                    Value::String(text) => Source::Plain(text),
                    plain @ (Value::Boolean(_) | Value::Integer(_)) => Source::Plain(plain.to_string()),
                    other => other.try_into().map_err(|_| mistake(forms))?,
                };
                credential.variables.push((key, source));
            } else {
                return Err(mistake(
                    "unknown key. This table takes `subscriptions`, and variables such as ARM_TENANT_ID",
                ));
            }
        }
        Ok(credential)
    }
}

impl Source {
    /// Errors leave out the name and the path: a secret is easily written in their place.
    fn read(&self, env: &Env) -> Result<String> {
        match self {
            Self::Plain(value) => Ok(value.clone()),
            Self::Env(name) => env.get(name).map(String::from).context("set the variable that its `env` names"),
            Self::File(path) => {
                let text = input::open(Path::new(path)).and_then(|file| read_to_string(input::text(file)));
                let text = text.context("cannot read the file that its `file` names")?;
                let value = text.trim_end_matches(['\r', '\n']);
                ensure!(!value.is_empty(), "the file that its `file` names is empty");
                Ok(value.to_owned())
            }
        }
    }
}

/// Checks the tables, and hands each state the credential that it names.
pub(super) fn assign(
    tables: BTreeMap<String, Table>,
    states: &mut [StateSpec],
) -> Result<Vec<NamedCredential>, Mistake> {
    let mut taken = BTreeSet::new();
    let credentials = tables.into_iter().map(|(name, table)| NamedCredential::parse(name, table, &mut taken));
    let credentials = credentials.collect::<Result<Vec<_>, _>>()?;
    for state in states {
        let Some(name) = &state.credential_name else { continue };
        let found = credentials.iter().find(|credential| credential.name == *name.get_ref()).ok_or_else(|| {
            let known: Vec<_> = credentials.iter().map(|credential| &credential.name).collect();
            let message = format!("unknown credential: add a [credential.NAME] table for it. The config has {known:?}");
            Mistake { offset: name.span().start, message }
        })?;
        state.credential = Some(found.clone());
    }
    Ok(credentials)
}
