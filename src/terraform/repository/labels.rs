//! What a root's path says of it: the parts that a pattern names.

use std::collections::BTreeMap;

use serde::Deserialize;
use wildmatch::WildMatch;

/// Folders parted by `/`. Each is `**`, a glob, or a glob with one `{label}` in it.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(Vec<Part>);

#[derive(Clone)]
enum Part {
    AnyFolders,
    Glob(WildMatch),
    Label { before: String, name: String, after: String },
}

impl TryFrom<String> for PathPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let part = |text: &str| {
            let Some((before, rest)) = text.split_once('{') else {
                return Some(if text == "**" { Part::AnyFolders } else { Part::Glob(WildMatch::new(text)) });
            };
            let (name, after) = rest.split_once('}')?;
            let is_plain = [before, name, after].iter().all(|text| !text.contains(['{', '}', '*', '?']));
            let [before, name, after] = [before, name, after].map(String::from);
            (is_plain && !name.is_empty()).then_some(Part::Label { before, name, after })
        };
        let parts = text.split('/').filter(|text| !matches!(*text, "" | ".")).map(part).collect::<Option<Vec<_>>>();
        let parts = parts.filter(|parts| parts.iter().any(|part| matches!(part, Part::Label { .. })));
        parts.map(Self).ok_or("write a pattern like \"teams/{team}/{env}/**\": a folder holds one {label} or a glob")
    }
}

impl PathPattern {
    pub fn has_label(&self, label: &str) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Label { name, .. } if name == label))
    }

    /// A path that does not match has no labels.
    pub fn labels(&self, path: &str) -> BTreeMap<String, String> {
        let folders: Vec<&str> = path.split('/').filter(|folder| *folder != ".").collect();
        capture(&self.0, &folders).unwrap_or_default()
    }
}

fn capture(parts: &[Part], folders: &[&str]) -> Option<BTreeMap<String, String>> {
    let Some((part, later)) = parts.split_first() else { return folders.is_empty().then(BTreeMap::new) };
    match part {
        Part::AnyFolders => (0..=folders.len()).find_map(|skipped| capture(later, &folders[skipped..])),
        Part::Glob(glob) => glob.matches(folders.first()?).then(|| capture(later, &folders[1..]))?,
        Part::Label { before, name, after } => {
            let value = folders.first()?.strip_prefix(before)?.strip_suffix(after).filter(|it| !it.is_empty())?;
            let mut labels = capture(later, &folders[1..])?;
            labels.insert(name.clone(), value.to_owned());
            Some(labels)
        }
    }
}
