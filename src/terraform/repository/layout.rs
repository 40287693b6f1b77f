//! The usual ways to keep a root's environments: which files are backend settings, and whose.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::files::{self, Files};
use super::naming::{self, OTHER_ENDINGS, OWN_ENDINGS, ending, environment, is_among, is_example, whole};
use crate::terraform::backend::directory::Block;

/// The files beside a root's code, and in the folders below it that hold no code.
pub struct Layout {
    /// The files of backend settings by their environment. The name is empty for those of the root's own state.
    pub backends: BTreeMap<String, Vec<String>>,
    /// Those that every environment gets first.
    pub common: Vec<String>,
    /// The `.tfvars` files that only `-var-file` brings in.
    pub variables: Vec<String>,
}

impl Layout {
    pub fn of(files: &Files, root: &Path, backend: &Block) -> Self {
        let mut variables = files::beside(files, root);
        let settings = variables.extract_if(.., |name| is_backend_file(files, root, name, backend));
        let settings = settings.filter(|name| !is_example(name));
        let mut backends = by_name(settings.collect());
        variables.retain(|name| files::is_var_file(name) && !is_example(name));

        let places = |names: &Vec<String>| -> BTreeSet<String> {
            let bodies = names.iter().filter_map(|name| files.variables(&root.join(name)).ok());
            let settings = bodies.flat_map(|body| body.attributes).map(|it| it.name.to_string());
            settings.filter(|name| backend.is_located_by(name)).collect()
        };
        let is_vague = |name: &str| matches!(name, "" | "main") || naming::is_shared(name);
        // A file that says as much of a state's place as the environments do, and which they all overrule, is one.
        let stands_alone = |name: &String| {
            let has_plain_names = backends.keys().any(|other| !is_vague(other));
            let rivals = backends.iter().filter(|(other, _)| *other != name && !(has_plain_names && is_vague(other)));
            let rivals = rivals.map(|(_, names)| places(names)).filter(|theirs| !theirs.is_empty());
            let (own, rivals) = (places(&backends[name]), Vec::from_iter(rivals));
            let may_be_overruled = |theirs: &BTreeSet<_>| !has_plain_names || theirs.is_superset(&own);
            rivals.contains(&own) && rivals.iter().all(may_be_overruled)
        };
        let common: Vec<_> = backends.keys().filter(|name| is_vague(name) && !stands_alone(name)).cloned().collect();
        let mut common: Vec<_> = common.iter().filter_map(|name| backends.remove(name)).flatten().collect();
        if backends.is_empty() && !common.is_empty() {
            backends.insert(String::new(), std::mem::take(&mut common));
        }
        Self { backends, common, variables }
    }
}

fn by_name(files: Vec<String>) -> BTreeMap<String, Vec<String>> {
    let mut namesakes = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for file in files {
        let name = naming::or_main(environment(&file), &file);
        namesakes.entry(name).or_default().entry(whole(&file)).or_default().push(file);
    }
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (short, by_whole) in namesakes {
        // `prod/eu.backend` and `dev/eu.backend` need their first folder.
        let is_clear = by_whole.len() == 1;
        for (whole, files) in by_whole {
            all.entry(if is_clear { short.clone() } else { whole }).or_default().extend(files);
        }
    }
    all
}

/// A shell script reads such a file, and passes each setting by itself.
pub fn is_for_a_shell(file: &str) -> bool {
    is_among("ini", ending(file))
}

/// One that cannot be read still counts if it names an environment, so that its state is a gap.
fn is_backend_file(files: &Files, root: &Path, name: &str, backend: &Block) -> bool {
    let says_so = naming::has_word("backend backends tfbackend", name);
    let is_named = || !environment(name).is_empty();
    match ending(name) {
        own if is_among(OWN_ENDINGS, own) => is_named() || files.variables(&root.join(name)).is_ok(),
        other if says_so && is_among(OTHER_ENDINGS, other) => locates_a_state(files, root, name, backend)
            .unwrap_or_else(|| {
                let is_located =
                    |line: &str| line.split_once('=').is_some_and(|(it, _)| backend.is_located_by(it.trim()));
                is_named() && files.text(&root.join(name)).ok().is_none_or(|text| text.lines().any(is_located))
            }),
        _ => false,
    }
}

pub fn may_hold_settings(name: &str) -> bool {
    [OWN_ENDINGS, OTHER_ENDINGS].iter().any(|endings| is_among(endings, ending(name)))
}

/// Whether the file says where a state lies, and holds mostly settings, or only settings where it may as well
/// hold variables. `None` if it cannot be read.
pub fn locates_a_state(files: &Files, root: &Path, name: &str, backend: &Block) -> Option<bool> {
    let body = files.variables(&root.join(name)).ok()?;
    let mut names = body.attributes.iter().map(|it| &*it.name);
    let foreign = names.clone().filter(|it| !backend.has_setting(it)).count();
    let most = if files::is_var_file(name) || ending(name) == "json" { 0 } else { body.attributes.len() / 2 };
    let is_accepted = is_for_a_shell(name) || foreign <= most;
    Some(is_accepted && names.any(|it| backend.is_located_by(it)))
}
