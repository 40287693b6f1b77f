//! The `{name}` in a `[[repo]]` table's texts: filled in, or matched against files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

pub const WORKSPACE: &str = "workspace";

/// Braces around anything but a name are text.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([\w\-\u{80}-\u{10ffff}]+)\}").expect("the expression is valid"));

/// The values of `{root}`, `{folder}`, the pattern's labels and what matched files, for one root.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Placeholders(pub BTreeMap<String, String>);

pub fn names_in(template: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.captures_iter(template).filter_map(|found| Some(found.get(1)?.as_str()))
}

impl Placeholders {
    pub fn and(&self, more: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(more.into_iter().chain(self.0.clone()).collect())
    }

    pub fn and_workspace(&self, workspace: Option<&str>) -> Self {
        self.and(workspace.map(|name| (WORKSPACE.to_owned(), name.to_owned())))
    }

    /// The error is the name of a placeholder that has no value.
    pub fn fill<'a>(&self, template: &'a str) -> Result<String, &'a str> {
        match names_in(template).find(|name| !self.0.contains_key(*name)) {
            Some(name) => Err(name),
            None => Ok(PLACEHOLDER.replace_all(template, |found: &Captures| self.0[&found[1]].clone()).into_owned()),
        }
    }

    /// For each file that the template matches from `directory`, these values and those that the match gave. Nothing
    /// outside `boundary` is listed.
    pub fn matching(&self, template: &str, directory: &Path, boundary: &Path) -> BTreeSet<Self> {
        let mut reached = vec![(directory.to_owned(), self.clone())];
        for part in template.split_inclusive('/') {
            let step = |(above, values): (std::path::PathBuf, Self)| match values.fill(part) {
                Ok(name) => vec![(above.join(name), values)],
                Err(_) => {
                    let real = above.canonicalize().ok().filter(|real| real.starts_with(boundary));
                    let entries = real.and_then(|real| real.read_dir().ok()).into_iter().flatten().flatten();
                    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
                    let part = part.trim_end_matches('/');
                    names.filter_map(|name| Some((above.join(&name), values.read_from(part, &name)?))).collect()
                }
            };
            reached = reached.into_iter().flat_map(step).collect();
        }
        reached.into_iter().filter(|(file, _)| file.is_file()).map(|(_, values)| values).collect()
    }

    /// These values, and those that make `name` of `part`.
    fn read_from(&self, part: &str, name: &str) -> Option<Self> {
        let value = |own: &str| self.0.get(own).map_or("([^.].*?)".to_owned(), |it| regex_lite::escape(it));
        let values = names_in(part).map(value).chain([String::new()]);
        let expression: String =
            PLACEHOLDER.split(part).zip(values).map(|(it, next)| regex_lite::escape(it) + &next).collect();
        let found = Regex::new(&format!("^{expression}$")).ok()?.captures(name)?;
        let open = names_in(part).filter(|own| !self.0.contains_key(*own)).map(String::from);
        let all = self.and(open.zip(found.iter().skip(1).flatten().map(|it| it.as_str().to_owned())));
        // A placeholder that stands twice has one value.
        all.fill(part).is_ok_and(|filled| filled == name).then_some(all)
    }
}
