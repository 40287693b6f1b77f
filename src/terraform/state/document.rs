//! Reads a state as a stream, and says what a file is when it is not a state.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result, anyhow, bail};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::error::Category;

use super::encryption::{Envelope, Unwrap};
use super::{State, v3, v4};
use crate::input;
use crate::input::Env;

const PULL: &str = "`terraform state pull` writes the state itself";

#[cfg(test)]
pub fn read(bytes: impl Read, env: &Env) -> Result<State> {
    read_with(bytes, env, &|_, _| bail!("there is no vault"))
}

/// If the state is encrypted, `env` holds its passphrase or names its vault's key.
pub fn read_with(bytes: impl Read, env: &Env, unwrap: Unwrap<'_>) -> Result<State> {
    let Some(mut document) = parse(bytes)? else { return Ok(State::default()) };
    if document.envelope.version.is_some() {
        document = parse(document.envelope.open(env, unwrap)?.as_slice())?.unwrap_or_default();
    }
    document.into_state()
}

/// `None` for an empty file.
fn parse(bytes: impl Read) -> Result<Option<Document>> {
    let mut text = input::json(bytes).context("it cannot be read")?;
    let mut start = Vec::new();
    text.by_ref().take(32).read_to_end(&mut start).context("it cannot be read")?;
    match start.as_slice() {
        // Backends make an empty file just to lock it.
        [] => return Ok(None),
        start if start.starts_with(b"version https://git-lfs") => {
            bail!("it is a Git LFS pointer, not the state itself. Run `git lfs pull`")
        }
        start if start.starts_with(b"PK\x03\x04") => bail!("it is a binary plan, not a state. {PULL}"),
        _ => {}
    }
    let mut document = Document::default();
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(start.as_slice().chain(text)));
    let parsed = parser.deserialize_map(&mut document);
    // What the file says it is explains more than where it stopped making sense.
    document.refuse_other_kinds()?;
    parsed.map_err(explain)?;
    input::end_of_json(&mut parser)?;
    Ok(Some(document))
}

/// Never repeats the parser's own words about data, which may quote a secret.
fn explain(error: serde_json::Error) -> anyhow::Error {
    let place = format!("line {}, column {}", error.line(), error.column());
    match error.classify() {
        Category::Io => anyhow!(io::Error::from(error)).context("it cannot be read to its end"),
        Category::Eof => anyhow!("it is cut off at {place}. Fetch it again, or restore an earlier version"),
        Category::Syntax => anyhow!("it is not JSON ({place}). {PULL}"),
        Category::Data => anyhow!("it is not shaped like a Terraform state ({place}). {PULL}"),
    }
}

#[derive(Default)]
struct Document {
    state: State,
    version: Option<u64>,
    envelope: Envelope,
    other_keys: Vec<String>,
    secrets: HashSet<String>,
}

impl Document {
    fn has(&self, key: &str) -> bool {
        self.other_keys.iter().any(|other| other == key)
    }

    fn refuse_other_kinds(&self) -> Result<()> {
        if self.has("planned_values") || self.has("resource_changes") {
            bail!("it is a plan, not a state. {PULL}");
        }
        if self.has("format_version") {
            bail!("it is the output of `terraform show -json`, not a state. {PULL}");
        }
        match self.version {
            Some(version @ 5..) => bail!("it has format version {version}, and azdrift reads 3 and 4. Upgrade azdrift"),
            Some(version @ ..3) => bail!("it has format version {version}. Refresh it with Terraform 0.11 or later"),
            _ => Ok(()),
        }
    }

    fn into_state(mut self) -> Result<State> {
        let Some(format) = self.version else { bail!("it is JSON with no state format version. {PULL}") };
        if !self.envelope.data.is_null() {
            bail!("it holds encrypted data in an unknown form. Run `tofu state pull | azdrift scan --state -`");
        }
        if self.has("backend") && self.state.instances.is_empty() {
            bail!(
                "it only says which backend holds the state. Name that backend, or run `terraform state pull | azdrift scan --state -`"
            );
        }
        self.state.outputs.hide(&self.secrets);
        self.state.compact();
        Ok(State { format, ..self.state })
    }
}

impl<'de> Visitor<'de> for &mut Document {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a Terraform state")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "version" => self.version = map.next_value()?,
                "serial" => self.state.serial = map.next_value()?,
                "terraform_version" => {
                    let version: serde_json::Value = map.next_value()?;
                    let mut parts = version.as_str().unwrap_or_default().split('.').map_while(|it| it.parse().ok());
                    self.state.written_by = parts.next().zip(parts.next()).map(Into::into);
                }
                "lineage" => self.state.lineage = map.next_value()?,
                "encryption_version" => self.envelope.version = Some(map.next_value()?),
                "encrypted_data" => self.envelope.data = map.next_value()?,
                "meta" => self.envelope.meta = map.next_value()?,
                "resources" => {
                    let resources: Option<Vec<v4::Reduced>> = map.next_value()?;
                    for resource in resources.into_iter().flatten() {
                        self.state.is_by_opentofu |= resource.is_by_opentofu;
                        self.secrets.extend(resource.secrets);
                        self.state.computed.extend(resource.computed);
                        resource.instances.into_iter().for_each(|one| self.state.add(one));
                    }
                }
                "outputs" => self.state.outputs = map.next_value()?,
                "modules" => {
                    let modules: Option<Vec<v3::Reduced>> = map.next_value()?;
                    modules.into_iter().flatten().flat_map(|module| module.0).for_each(|one| self.state.add(one));
                }
                _ => {
                    self.other_keys.push(key);
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(())
    }
}
