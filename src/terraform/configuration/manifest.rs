//! `modules/modules.json`, where `init` records what it fetched.

use std::cmp::Ordering;
use std::path::PathBuf;

use serde::Deserialize;

use super::Root;
use super::files::Files;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Manifest {
    modules: Vec<FetchedModule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct FetchedModule {
    key: String,
    source: String,
    #[serde(default)]
    version: String,
    dir: String,
}

impl Manifest {
    /// A manifest that cannot be read counts as missing, since `init` mends both faults.
    pub fn read(files: &Files, root: &Root) -> Self {
        let text = files.text(&root.data_directory.join("modules/modules.json")).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    pub fn record(&self, key: &str) -> Option<&FetchedModule> {
        self.modules.iter().find(|record| record.key == key)
    }
}

impl FetchedModule {
    pub fn directory(&self, root: &Root) -> PathBuf {
        let written = self.dir.replace('\\', "/");
        match written.strip_prefix(".terraform/") {
            Some(inner) => root.data_directory.join(inner),
            None => root.directory.join(written),
        }
    }

    pub fn is_of(&self, source: &str, constraints: Option<&str>) -> bool {
        let mut constraints = constraints.into_iter().flat_map(|all| all.split(','));
        plain(source) == plain(&self.source) && constraints.all(|one| satisfies(&self.version, one.trim()))
    }
}

/// `init` spells out the shorthands that a source may use.
fn plain(source: &str) -> String {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let prefixes = ["git::", "https://", "ssh://", "file://", "registry.terraform.io/", "registry.opentofu.org/"];
    let address = prefixes.iter().fold(address, |rest, prefix| rest.strip_prefix(prefix).unwrap_or(rest));
    let parts = address.split(['/', ':']).filter(|part| !part.is_empty()).map(|part| part.trim_end_matches(".git"));
    let mut query: Vec<_> =
        query.split('&').map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy()).collect();
    query.sort();
    format!("{}?{}", parts.collect::<Vec<_>>().join("/").to_lowercase(), query.join("&"))
}

fn satisfies(version: &str, constraint: &str) -> bool {
    let wanted = constraint.trim_start_matches(['=', '!', '<', '>', '~']);
    let operator = &constraint[..constraint.len() - wanted.len()];
    let wanted = wanted.trim().trim_start_matches('v');
    let numbers = |text: &str| text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u64>>>();
    let (Some(have), Some(mut want)) = (numbers(version), numbers(wanted)) else {
        return matches!(operator, "" | "=") && version == wanted;
    };
    let fixed = want.len().saturating_sub(1).max(1);
    want.resize(have.len().max(want.len()), 0);
    match (operator, have.cmp(&want)) {
        ("~>", order) => order.is_ge() && have.starts_with(&want[..fixed]),
        ("" | "=" | ">=" | "<=", Ordering::Equal) => true,
        ("!=" | ">" | ">=", Ordering::Greater) | ("!=" | "<" | "<=", Ordering::Less) => true,
        _ => false,
    }
}
