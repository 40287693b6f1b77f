//! The findings that a command is asked to work on.

use anyhow::{Result, ensure};

use super::report::Finding;
use super::text::plain;

#[derive(Clone, Default, clap::Args)]
pub struct Choice {
    /// Only the findings with these IDs, which `azdrift scan` shows.
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

impl From<Vec<String>> for Choice {
    fn from(ids: Vec<String>) -> Self {
        Self { ids }
    }
}

impl Choice {
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn is_named(&self, id: &str) -> bool {
        self.ids.iter().any(|named| is_same(named, id))
    }

    /// Refuses the IDs that no finding has, since a typo would otherwise look like nothing to do.
    pub fn check(&self, findings: &[Finding]) -> Result<()> {
        let unknown = self.ids.iter().filter(|named| !findings.iter().any(|finding| is_same(named, &finding.id)));
        let unknown: Vec<_> = unknown.map(|named| format!("`{}`", plain(named))).collect();
        ensure!(
            unknown.is_empty(),
            "no finding has the ID {}. It may be mended or ignored by now, or belong to another --estate or --only. \
             `azdrift scan` with the same flags shows each finding's ID",
            unknown.join(" or ")
        );
        Ok(())
    }
}

fn is_same(named: &str, id: &str) -> bool {
    named.trim().eq_ignore_ascii_case(id)
}
