//! The usual ways to keep a root's environments: which files are backend settings, and whose each `.tfvars` file is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::files::{self, Files};
use crate::terraform::backend::directory::Block;
use crate::terraform::configuration::FoundFiles;

/// The endings of a file that can only hold a backend's settings.
const OWN_ENDINGS: &str = "tfbackend backend";
/// The endings of a file that may hold them.
const OTHER_ENDINGS: &str = "tfvars hcl conf config cfg ini properties json txt";
/// The words in a path that say what a file is, and not whose.
const OF_A_KIND: &str = "auto azure azurerm backend backends cfg conf config configs configuration env environment \
    environments envs inputs main parameters params remote secret secrets settings stages state subscriptions \
    terraform tf tfbackend tfstate tfvars values var variables vars";
/// The names of a `.tfvars` file that every environment gets.
const SHARED: &str = "all base common default defaults global globals shared";
const EXAMPLES: &str = "dist example examples sample samples template templates tpl";
const SEPARATORS: [char; 4] = ['/', '.', '-', '_'];

/// The files beside a root's code, and in the folders below it that hold no code.
pub struct Layout {
    /// The files of backend settings by their environment. The name is empty for those that name none.
    pub backends: BTreeMap<String, Vec<String>>,
    /// The `.tfvars` files that only `-var-file` brings in.
    pub variables: Vec<String>,
}

impl Layout {
    pub fn of(files: &Files, root: &Path, backend: &Block) -> Self {
        let mut all = files::beside(files, root);
        let settings = all.extract_if(.., |name| is_backend_file(files, root, name, backend));
        let settings: Vec<_> = settings.filter(|name| !is_example(name)).collect();
        let mut backends = BTreeMap::<_, Vec<_>>::new();
        for name in &settings {
            // `prod/eu.backend` and `dev/eu.backend` need their first folder.
            let is_namesake = |other: &String| environment(other) == environment(name) && whole(other) != whole(name);
            let own = if settings.iter().any(is_namesake) { whole(name) } else { environment(name) };
            backends.entry(if is_among(SHARED, &own) { String::new() } else { own }).or_default().push(name.clone());
        }
        all.retain(|name| files::is_var_file(name) && !is_example(name));
        Self { backends, variables: all }
    }

    /// The `.tfvars` files of the environment with this name and these files of backend settings.
    pub fn variables_of(&self, name: &str, backend_files: &[String]) -> FoundFiles {
        let has_a_name = |file: &str| self.backends.keys().any(|other| !other.is_empty() && is_of(file, other));
        let folders: BTreeSet<_> = backend_files.iter().filter_map(|file| own_folder(file)).collect();
        let is_own = |file: &str| is_of(file, name) || Path::new(file).parent().is_some_and(|it| folders.contains(it));
        let is_shared = |file: &str| is_among(SHARED, &environment(file)) && !has_a_name(file);
        let (mut own, mut of_others): (Vec<_>, Vec<_>) =
            self.variables.iter().cloned().partition(|file| is_own(file) || is_shared(file));
        // A later file overrides an earlier one, and the plainest name is the surest to be passed.
        own.sort_by_key(|file| (is_own(file), std::cmp::Reverse(file.len())));
        of_others.retain(|file| has_a_name(file));
        of_others.extend(self.backends.values().flatten().cloned());
        FoundFiles { own, of_others }
    }
}

/// The name that a file's path gives its environment, or an empty one. The first folder often only holds the others.
pub fn environment(file: &str) -> String {
    let inner = file.split_once('/').map(|(_, inner)| whole(inner));
    inner.filter(|name| !name.is_empty()).unwrap_or_else(|| whole(file))
}

/// All that is particular in a path.
fn whole(file: &str) -> String {
    let mut parts: Vec<_> = file.split('/').map(particular).filter(|part| !part.is_empty()).collect();
    parts.dedup();
    parts.join("-")
}

/// A file's or folder's name, without the words at its ends that any such name may have.
fn particular(mut name: &str) -> &str {
    let is_usual =
        |word: &str| word.is_empty() || [OF_A_KIND, OTHER_ENDINGS, "s3 gcs local"].iter().any(|it| is_among(it, word));
    while let Some((rest, _)) = name.rsplit_once(SEPARATORS).filter(|(_, last)| is_usual(last)) {
        name = rest;
    }
    while let Some((_, rest)) = name.split_once(SEPARATORS).filter(|(first, _)| is_usual(first)) {
        name = rest;
    }
    if is_usual(name) && name != "local" { "" } else { name }
}

fn is_of(file: &str, name: &str) -> bool {
    [environment(file), whole(file)].iter().any(|own| own.eq_ignore_ascii_case(name))
}

/// The folder that gives a file's environment its name, and so holds only that one's files.
fn own_folder(file: &str) -> Option<&Path> {
    let (folder, _) = file.rsplit_once('/')?;
    let name = environment(file);
    (!name.is_empty() && name == environment(&format!("{folder}/"))).then(|| Path::new(folder))
}

pub fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|own| own.eq_ignore_ascii_case(word))
}

pub fn is_example(file: &str) -> bool {
    file.split(SEPARATORS).any(|word| is_among(EXAMPLES, word))
}

fn ending(file: &str) -> &str {
    file.rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// A shell script reads such a file, and passes each setting by itself.
pub fn is_for_a_shell(file: &str) -> bool {
    is_among("ini", ending(file))
}

/// One that cannot be read still counts if it names an environment, so that its state is a gap.
fn is_backend_file(files: &Files, root: &Path, name: &str, backend: &Block) -> bool {
    let says_so = name.split(SEPARATORS).any(|word| is_among("backend backends tfbackend", word));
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

/// Whether the file says where a state lies, and holds nothing that `init` would refuse. `None` if it cannot be read.
pub fn locates_a_state(files: &Files, root: &Path, name: &str, backend: &Block) -> Option<bool> {
    let body = files.variables(&root.join(name)).ok()?;
    let mut names = body.attributes.iter().map(|it| &*it.name);
    let is_accepted = is_for_a_shell(name) || names.clone().all(|it| backend.has_setting(it));
    Some(is_accepted && names.any(|it| backend.is_located_by(it)))
}
