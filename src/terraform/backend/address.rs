//! A backend's configuration, whether it came from a URI, a `.terraform` folder or HCL.

use anyhow::{Result, bail, ensure};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::kind::{Kind, Way, text_at, value_at};
use crate::model::credentials::{credential_at, secret_setting_at};
use crate::terraform::backend::StateSpec;

/// Not `Debug`: `parameters` may be a SAS token.
pub struct Address {
    /// In lower case; `None` for a plain path.
    pub scheme: Option<String>,
    /// All between `://` and the query, decoded. A plain path is as given.
    pub path: String,
    pub has_credentials: bool,
    pub workspace: Option<String>,
    pub endpoint: Option<String>,
    /// The rest of the query, as written.
    pub parameters: Vec<String>,
    /// The block's, with those in the query that the backend takes there laid over them.
    pub settings: Value,
}

struct Parts<'a> {
    scheme: Option<&'a str>,
    has_credentials: bool,
    path: &'a str,
    query: &'a str,
}

impl Address {
    pub fn parse(spec: &StateSpec) -> Result<Self> {
        let Parts { scheme, has_credentials, path, query } = split(&spec.uri);
        if scheme.is_none() && path.is_empty() {
            bail!("the state's address is empty: give a path, - or azurerm://ACCOUNT/CONTAINER/KEY");
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut address = Self {
            scheme: scheme.map(str::to_lowercase),
            path: if scheme.is_some() { decode(path) } else { path.to_owned() },
            has_credentials,
            workspace: spec.workspace.clone(),
            endpoint: spec.endpoint.clone(),
            parameters: Vec::new(),
            settings: spec.block.as_deref().filter(|it| it.is_object()).cloned().unwrap_or_default(),
        };
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, setting, value) = match pair.split_once('=') {
                Some((name @ "workspace", value)) => (name, &mut address.workspace, decode(value)),
                Some((name @ "endpoint", value)) => (name, &mut address.endpoint, decode(value)),
                other => {
                    if let Some((name, value)) = other.filter(|(name, _)| address.takes(name)) {
                        *name.split('.').fold(&mut address.settings, field) = decode(value).into();
                    }
                    address.parameters.push(pair.to_owned());
                    continue;
                }
            };
            if *setting.get_or_insert_with(|| value.clone()) != value {
                bail!("the state is given two values for `{name}`: remove one");
            }
        }
        // Errors repeat the address, but not a command's arguments.
        let is_command = address.scheme.as_deref() == Some("command");
        let told = if is_command { path.split_whitespace().next().unwrap_or_default() } else { path };
        ensure!(
            [Some(told), address.workspace.as_deref()].into_iter().flatten().all(|it| credential_at(it).is_none()),
            "the state's address holds a credential where none is read. Write the backend's URI, such as \
             postgres://USER@HOST/DATABASE, and put the credential in the backend's variable, such as PGPASSWORD"
        );
        Ok(address)
    }

    fn in_query(&self) -> impl Iterator<Item = &'static str> {
        let kind = self.scheme.as_deref().and_then(Kind::of_scheme);
        kind.into_iter().flat_map(Kind::each).filter(|(_, way, _)| *way == Way::Query).map(|(name, ..)| name)
    }

    fn takes(&self, name: &str) -> bool {
        self.in_query().any(|own| own == name)
    }

    /// The pairs of the query that are no setting of the backend.
    pub fn other_parameters(&self) -> impl Iterator<Item = &str> {
        let is_setting = |pair: &&String| pair.split_once('=').is_some_and(|(name, _)| self.takes(name));
        self.parameters.iter().filter(move |pair| !is_setting(pair)).map(String::as_str)
    }

    /// The stray one is not shown, since it may be a secret.
    pub fn check_query(&self) -> Result<()> {
        let names: Vec<_> = ["workspace", "endpoint"].into_iter().chain(self.in_query()).collect();
        ensure!(self.other_parameters().next().is_none(), "the state's query may hold only: {}", names.join(", "));
        Ok(())
    }

    pub fn value(&self, setting: &str) -> &Value {
        value_at(&self.settings, setting)
    }

    pub fn get(&self, setting: &str) -> Option<&str> {
        text_at(&self.settings, setting)
    }

    pub fn is_on(&self, setting: &str) -> bool {
        self.get(setting) == Some("true")
    }

    pub fn list(&self, setting: &str) -> impl Iterator<Item = &str> {
        let value = self.value(setting);
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
    }
}

fn field<'v>(outer: &'v mut Value, name: &str) -> &'v mut Value {
    if !outer.is_object() {
        *outer = Value::Null;
    }
    &mut outer[name]
}

/// The URI that parses to this path.
pub fn uri(scheme: &str, path: &str) -> String {
    format!("{scheme}://{}", path.replace('%', "%25").replace('?', "%3F"))
}

pub fn without_secrets(uri: &str) -> String {
    let Parts { scheme, path, .. } = split(uri);
    scheme.map_or_else(|| path.to_owned(), |scheme| format!("{scheme}://{path}"))
}

/// By hand, since a URL parser gives nothing for a malformed URI, and that too must be shown without its secrets.
fn split(uri: &str) -> Parts<'_> {
    let is_scheme =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
    let Some((scheme, rest)) = uri.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
        // A file's name may hold a question mark, but hardly a setting after it.
        let (path, query) = uri.split_once('?').filter(|(_, query)| query.contains('=')).unwrap_or((uri, ""));
        return Parts { scheme: None, has_credentials: false, path, query };
    };
    let after = after_credentials(rest);
    let (path, query) = after.split_once('?').unwrap_or((after, ""));
    Parts { scheme: Some(scheme), has_credentials: after.len() < rest.len(), path, query }
}

/// Passwords and keys are pasted unencoded, with their `/`, `?` and `@`.
fn after_credentials(rest: &str) -> &str {
    let authority = rest.split(['/', '?']).next().unwrap_or_default();
    // An `@` in the query ends no credentials: what follows it may be a secret.
    let starts_query = |at: &usize| rest[*at..].split('@').next().is_some_and(|text| text.contains('='));
    let end = rest.match_indices('?').map(|(at, _)| at).find(starts_query).unwrap_or(rest.len());
    // The `@` of `host=db password=a@b` is in the password.
    let ends_credentials = |at: &usize| authority.contains([':', '@']) && secret_setting_at(&rest[..*at]).is_none();
    rest[..end].rfind('@').filter(ends_credentials).map_or(rest, |at| &rest[at + 1..])
}
