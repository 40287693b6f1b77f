//! The `[[repo]]` table that would complete the backends of a repository's roots.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::RepoSpec;
use super::environment::ENV;
use super::files::{self, Files};
use super::layout;
use super::naming::is_example;
use super::placeholders::names_in;
use crate::terraform::backend::directory::Block;

/// How far above a root its environments' files are looked for.
const MOST_LEVELS_UP: usize = 3;
const BLANK: &str = "FILL IN";

/// A root whose backend lacks settings.
#[derive(Clone)]
pub struct Lacking {
    /// The `path` of the table that found it.
    pub repo: PathBuf,
    pub boundary: PathBuf,
    pub directory: PathBuf,
    pub backend: Block,
    pub settings: Vec<&'static str>,
    /// Files of backend settings were used already.
    pub has_files: bool,
}

/// The table as TOML, with the files that `spec` names already. Each root comes with its state's name.
pub fn propose(spec: &RepoSpec, roots: &[(&str, &Lacking)]) -> String {
    let mut backend_files = BTreeSet::from_iter(spec.backend_config_files.clone());
    let mut var_files = BTreeSet::from_iter(spec.var_files.clone().unwrap_or_default());
    let mut blanks = String::new();
    for (name, root) in roots {
        let Near { settings, variables, held } = if root.has_files { Near::default() } else { root.near() };
        let lacking: Vec<_> = root.settings.iter().filter(|name| !held.contains(**name)).collect();
        let has_environments =
            [&settings, &variables].into_iter().flatten().any(|it| names_in(it).any(|name| name == ENV));
        if !lacking.is_empty() {
            let blank = |name: &&str| match *name {
                "key" | "path" if has_environments => format!("{name} = \"{BLANK}, such as {{{ENV}}}.tfstate\""),
                _ => format!("{name} = \"{BLANK}\""),
            };
            let glob = globset::escape(name) + if has_environments { "@*" } else { "" };
            let settings: Vec<_> = lacking.into_iter().map(blank).collect();
            _ = writeln!(blanks, "{} = {{ {} }}", toml::Value::from(glob), settings.join(", "));
        }
        backend_files.extend(settings);
        var_files.extend(variables);
    }
    let mut table = format!("[[repo]]\npath = {}\n", toml::Value::from(&*spec.path.to_string_lossy()));
    for (key, files) in [("backend_config_files", backend_files), ("var_files", var_files)] {
        if !files.is_empty() {
            _ = writeln!(table, "{key} = {}", toml::Value::from(Vec::from_iter(files)));
        }
    }
    if blanks.is_empty() { table } else { format!("{table}[repo.backend_config_for]\n{blanks}") }
}

/// The templates for the files near a root.
#[derive(Default)]
struct Near {
    settings: Option<String>,
    variables: Option<String>,
    /// The settings that those files hold.
    held: BTreeSet<String>,
}

impl Lacking {
    /// For the nearest files that hold backend settings, whatever their names, and for the nearest `.tfvars` files.
    fn near(&self) -> Near {
        let files = Files::within(&self.boundary);
        let own = self.directory.file_name().unwrap_or_default().to_string_lossy();
        let (mut settings, mut variables, mut held) = (None, None, BTreeSet::new());
        let levels =
            self.directory.ancestors().take(MOST_LEVELS_UP + 1).take_while(|it| it.starts_with(&self.boundary));
        for (level, folder) in levels.enumerate() {
            let near = files::beside(&files, folder).into_iter().filter(|it| !is_example(it));
            let mut near: Vec<_> = near.map(|name| "../".repeat(level) + &name).collect();
            // Above a root, the files of other roots lie beside its own.
            let is_its = |name: &String| name.split(['/', '.']).any(|word| word == own);
            let is_shared = level > 0 && near.iter().any(is_its);
            near.retain(|name| layout::may_hold_settings(name) && (!is_shared || is_its(name)));
            let (of_backend, mut rest): (Vec<_>, Vec<_>) = near
                .into_iter()
                .partition(|name| layout::locates_a_state(&files, &self.directory, name, &self.backend) == Some(true));
            rest.retain(|name| files::is_var_file(name));
            let for_any_root =
                |template: String| if is_shared { template.replace(&*own, "{folder}") } else { template };
            if settings.is_none() {
                settings = template(&of_backend).map(for_any_root);
                let bodies = of_backend.iter().filter_map(|name| files.variables(&self.directory.join(name)).ok());
                held.extend(
                    bodies.filter(|_| settings.is_some()).flat_map(|it| it.attributes).map(|it| it.name.to_string()),
                );
            }
            variables = variables
                .or(template(&rest).map(for_any_root).filter(|_| level == 0 || is_shared || !of_backend.is_empty()));
        }
        Near { settings, variables, held }
    }
}

/// The text with `{env}` that matches most of the files. A lone file stands for itself.
fn template(files: &[String]) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for file in files {
        let stem = Path::new(file).with_extension("");
        let words = stem.to_str().unwrap_or_default().split(['/', '.']).filter(|word| !word.is_empty());
        // An environment's name is a whole word, or what is left of one without its first or last part.
        let names = words.flat_map(|word| {
            let (first, last) = (word.split_once(['-', '_']), word.rsplit_once(['-', '_']));
            [Some(word), first.map(|(_, rest)| rest), last.map(|(rest, _)| rest)].into_iter().flatten()
        });
        for name in names.filter(|name| !name.is_empty()).collect::<BTreeSet<_>>() {
            *counts.entry(file.replace(name, &format!("{{{ENV}}}"))).or_default() += 1;
        }
    }
    let best = counts.into_iter().filter(|(_, count)| *count > 1).max_by_key(|(text, count)| (*count, text.len()));
    best.map(|(text, _)| text).or_else(|| files.first().filter(|_| files.len() == 1).cloned())
}
