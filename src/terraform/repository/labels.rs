//! What a root's path says of it: the parts that a pattern names, and the placeholders that they fill.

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

/// The values of `{root}`, `{folder}` and the pattern's labels, for one root.
#[derive(Clone, Default)]
pub struct Placeholders(pub BTreeMap<String, String>);

impl Placeholders {
    pub fn and_workspace(&self, workspace: Option<&str>) -> Self {
        let workspace = workspace.map(|name| ("workspace".to_owned(), name.to_owned()));
        Self(self.0.clone().into_iter().chain(workspace).collect())
    }

    /// The error is the name of a placeholder that has no value. Braces around anything but a name stay.
    pub fn fill<'a>(&self, template: &'a str) -> Result<String, &'a str> {
        let mut pieces = template.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_name =
                |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
            match piece.split_once('}').filter(|(name, _)| is_name(name)) {
                Some((name, rest)) => filled.extend([self.0.get(name).ok_or(name)?, rest]),
                None => filled.extend(["{", piece]),
            }
        }
        Ok(filled)
    }
}
