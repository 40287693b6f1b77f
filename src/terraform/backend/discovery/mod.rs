//! Turns a glob over a directory, container or bucket into the states that it matches.

mod files;
mod objects;

use anyhow::{Result, anyhow};
use globset::{GlobBuilder, GlobMatcher};

use super::address::{Address, without_secrets};
use super::{Backends, DEFAULT_WORKSPACE, Located};
use crate::terraform::backend::StateSpec;

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];
/// Backups, snapshots and locks.
const NOT_STATES: [&str; 6] = [".backup", ".bak", ".snapshot", ".tflock", ".lock.info", ".lock.hcl"];
const FOLDERS_WITHOUT_STATES: [&str; 4] = [".terraform", ".git", ".snapshot", ".snapshots"];

/// Holds the pattern, without its secrets.
#[derive(Debug, thiserror::Error)]
#[error("the pattern {0} matches no state: check it. `*` stays within a folder, and `**/` goes through folders")]
pub struct NoMatch(pub(super) String);

impl Backends {
    /// The states at an address: one, one for each workspace if the workspace is `*`, or all that a glob matches.
    pub async fn locate(&self, spec: &StateSpec) -> Result<Vec<Located>> {
        let address = Address::parse(spec)?;
        let exactly = |uri: String| {
            let query = address.parameters.join("&");
            let uri = if query.is_empty() { uri } else { format!("{uri}?{query}") };
            StateSpec { uri, name: None, workspace: None, endpoint: address.endpoint.clone(), ..spec.clone() }
        };
        let mut listed_by = None;
        let matches = match address.scheme.as_deref() {
            // No character of a backend block makes a glob.
            _ if spec.block.is_some() || address.has_credentials || !address.path.contains(GLOB_CHARACTERS) => None,
            None | Some("file") => {
                let pattern = super::local::path_of(&address);
                tokio::task::spawn_blocking(move || files::matching(&pattern)).await??
            }
            Some(scheme @ ("azurerm" | "s3" | "gcs" | "gs" | "consul" | "kubernetes")) => {
                let store = self.locate_exactly(&exactly(without_secrets(&spec.uri)), None).await?.remove(0).backend;
                objects::matching(&**listed_by.insert(store), scheme, &address).await?
            }
            Some(_) => None,
        };
        let Some(mut uris) = matches else { return self.locate_exactly(spec, None).await };
        uris.sort();
        uris.dedup();
        let wanted = address.workspace.as_deref().filter(|name| *name != "*");
        let mut states = Vec::new();
        for uri in uris {
            states.extend(self.locate_exactly(&exactly(uri), listed_by.as_deref()).await?);
        }
        states
            .retain(|state| wanted.is_none_or(|name| name == state.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE)));
        for state in &mut states {
            state.selection = state.selection.take().or(wanted.map(String::from));
            state.was_found = true;
        }
        if states.is_empty() {
            return Err(NoMatch(without_secrets(&spec.uri)).into());
        }
        Ok(states)
    }
}

fn compile(glob: &str) -> Result<GlobMatcher> {
    match GlobBuilder::new(glob).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(anyhow!("there is no such state, and its name is not a valid glob: {}", error.kind())),
    }
}

fn is_passed_over(key: &str) -> bool {
    key.ends_with('/')
        || NOT_STATES.iter().any(|ending| key.ends_with(ending))
        || key.split('/').any(|folder| FOLDERS_WITHOUT_STATES.contains(&folder))
}
