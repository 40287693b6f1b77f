//! The places in a body that only Azure writes.

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, OnceLock};

type Paths = HashSet<String>;

static BY_TYPE: LazyLock<HashMap<&str, (&str, OnceLock<Paths>)>> = LazyLock::new(|| {
    let rows = include_str!("data/read_only.tsv").lines().filter_map(|line| line.split_once('\t'));
    rows.map(|(arm_type, tree)| (arm_type, (tree, OnceLock::new()))).collect()
});

/// Many models do not mark these. The last mirrors what other resources do.
const BOOKKEEPING: [&str; 5] =
    ["provisioningstate", "etag", "resourceguid", "systemdata", "privateendpointconnections"];
const STAMPS: [&str; 7] = ["created", "creation", "updated", "modified", "changed", "lastmodified", "lastupdate"];
/// Without a model, a name that ends so is taken for a report and not a setting.
const REPORTS: [&str; 4] = ["status", "state", "time", "timestamp"];

/// What is read-only in one ARM type.
pub struct ReadOnly(Option<&'static Paths>);

impl ReadOnly {
    pub fn of(arm_type: &str) -> Self {
        Self(BY_TYPE.get(arm_type).map(|(tree, paths)| paths.get_or_init(|| unfold(tree))))
    }

    /// `path` is dotted and in lower case. What lies above it is not looked at.
    pub fn has(&self, path: &str) -> bool {
        let name = path.rsplit('.').next().unwrap_or_default();
        BOOKKEEPING.contains(&name)
            || STAMPS.iter().any(|start| name.starts_with(start))
            || matches!(path, "identity.principalid" | "identity.tenantid" | "managedby" | "managedbyextended")
            || self.0.map_or_else(|| REPORTS.iter().any(|end| name.ends_with(end)), |paths| paths.contains(path))
    }
}

/// `a(b c) d` is `a.b`, `a.c` and `d`.
fn unfold(tree: &str) -> Paths {
    let (mut paths, mut above) = (Paths::new(), Vec::new());
    for word in tree.split(' ') {
        let (depth, leaf) = (above.len(), word.trim_end_matches(')'));
        above.extend(leaf.split('('));
        paths.insert(above.join("."));
        above.truncate(depth + leaf.matches('(').count() - (word.len() - leaf.len()));
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_unfolds_into_its_paths() {
        let paths = ["a.b.c", "a.b.d", "a.e", "f"].map(String::from);
        assert_eq!(unfold("a(b(c d) e) f"), paths.into());
    }

    #[test]
    fn reports_and_back_references_are_read_only_and_settings_are_not() {
        for (arm_type, path, expected) in [
            ("microsoft.storage/storageaccounts", "properties.statusofprimary", true),
            ("microsoft.storage/storageaccounts", "properties.largefilesharesstate", false),
            ("microsoft.network/virtualnetworks/subnets", "properties.ipconfigurations", true),
            ("microsoft.network/networkinterfaces", "properties.ipconfigurations", false),
            ("example.new/things", "properties.syncstatus", true),
            ("example.new/things", "properties.tier", false),
        ] {
            assert_eq!(ReadOnly::of(arm_type).has(path), expected, "{arm_type} {path}");
        }
    }
}
