//! The states to leave out of a scan.

use std::collections::BTreeSet;

use globset::{Glob, GlobMatcher};
use serde::Deserialize;

use crate::model::report::StateSummary;

/// Stands for every workspace in the name of a state that was found.
pub const ANY_WORKSPACE: &str = "*";

/// Globs on the names of states. Here `*` matches `/` too.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Exclusions {
    globs: Vec<GlobMatcher>,
    /// The states that a scan has left out, perhaps for their root or environment, which a glob on the name misses.
    found: BTreeSet<String>,
}

impl Exclusions {
    pub fn matches(&self, name: &str) -> bool {
        let is_found = |name: &str| self.found.contains(name);
        let short = name.trim_start_matches("./");
        // A name that is copied from a report matches, whatever characters it holds.
        self.globs.iter().any(|matcher| matcher.glob().glob() == short || matcher.is_match(short))
            || is_found(name)
            // The workspaces of an excluded root are not listed.
            || name.rsplit_once(':').is_some_and(|(root, _)| is_found(&format!("{root}:{ANY_WORKSPACE}")))
    }

    /// By its name, or by the one that it would have with its environment.
    pub fn covers(&self, state: &StateSummary) -> bool {
        self.matches(&state.name) || state.long_name().is_some_and(|name| self.matches(&name))
    }

    /// With the names of the states that a scan has left out, so that what is stored under them matches too.
    pub fn and_found(&self, found: BTreeSet<String>) -> Self {
        Self { found, ..self.clone() }
    }

    pub fn add(&mut self, globs: &[String]) -> Result<(), String> {
        for glob in globs {
            // Without the glob itself, which may be a URI pasted with its secret.
            let glob = Glob::new(glob.trim_start_matches("./"))
                .map_err(|error| format!("an exclusion is not a valid glob: {}", error.kind()))?;
            self.globs.push(glob.compile_matcher());
        }
        Ok(())
    }
}

impl TryFrom<Vec<String>> for Exclusions {
    type Error = String;

    fn try_from(globs: Vec<String>) -> Result<Self, String> {
        let mut exclusions = Self::default();
        exclusions.add(&globs).map(|()| exclusions)
    }
}
