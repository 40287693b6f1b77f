//! The environments that one `[[repo]]` table finds for one root.

use std::collections::{BTreeMap, BTreeSet};

use super::files::Files;
use super::layout::{self, Layout};
use super::placeholders::{self, Placeholders, WORKSPACE};
use super::surveyor::{Folder, Surveyor};
use crate::terraform::backend::directory::Block;
use crate::terraform::configuration::FoundFiles;

/// The placeholder and the label that hold an environment's name.
pub const ENV: &str = "env";

/// One way to run a root.
#[derive(Clone, Default)]
pub struct Environment {
    pub name: Option<String>,
    pub way: Way,
    /// The root's placeholders, and those that matched this environment's files.
    pub placeholders: Placeholders,
    pub labels: BTreeMap<String, String>,
    /// The files of `-backend-config`, from the root.
    pub backend_files: Vec<String>,
    pub variables: FoundFiles,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Way {
    /// By the root's block, what `init` saved, and the table as it is written. Its state has the root's own name.
    #[default]
    AsWritten,
    /// The same for a root that has environments, where it counts only if it leads to a state.
    Besides,
    /// By files that were found or matched. What `init` saved is another environment's as often as not.
    ByFiles,
}

impl Surveyor<'_> {
    /// Never empty. `backend` is the block in the root's code.
    pub fn environments(&self, folder: &Folder, backend: Option<&Block>, own: &Placeholders) -> Vec<Environment> {
        let mut written = Environment { placeholders: own.clone(), ..Environment::default() };
        written.backend_files = self.backend_files(folder, own);
        let Some(backend) = backend.filter(|it| folder.unit.is_none() && it.kind != "cloud") else {
            return vec![written];
        };
        let layout = Layout::of(&Files::within(&self.boundary), &folder.directory, backend);
        let templates = &self.spec.backend_config_files;
        let is_literal = !templates.is_empty() && templates.iter().all(|it| !self.has_open_placeholder(it, own));

        let mut all = self.matched(folder, templates, own);
        if all.is_empty() && !is_literal {
            all = found(&layout, &written);
        }
        if all.iter().all(|it| it.name.is_none()) {
            let by_variables = self.matched(folder, self.spec.var_files.as_deref().unwrap_or_default(), own);
            let shared = all.iter().flat_map(|it| it.backend_files.clone()).collect::<Vec<_>>();
            let with_shared =
                |it: Environment| Environment { backend_files: [&shared[..], &it.backend_files].concat(), ..it };
            all = if by_variables.is_empty() { all } else { by_variables.into_iter().map(with_shared).collect() };
        }
        if all.is_empty() {
            written.name =
                written.backend_files.last().map(|file| layout::environment(file)).filter(|it| !it.is_empty());
        } else {
            written.way = Way::Besides;
        }
        all.insert(0, written);
        for environment in all.iter_mut().filter(|it| it.name.is_some() || it.way == Way::ByFiles) {
            let name = environment.name.clone().unwrap_or_default();
            environment.variables = layout.variables_of(&name, &environment.backend_files);
            if !name.is_empty() {
                environment.labels.entry(ENV.to_owned()).or_insert(name);
            }
        }
        all
    }

    /// A placeholder that nothing else gives a value takes it from the files that it matches.
    pub fn is_open(&self, name: &str, own: &Placeholders) -> bool {
        !own.0.contains_key(name)
            && name != WORKSPACE
            && !self.spec.pattern.as_ref().is_some_and(|it| it.has_label(name))
    }

    fn has_open_placeholder(&self, template: &str, own: &Placeholders) -> bool {
        placeholders::names_in(template).any(|name| self.is_open(name, own))
    }

    /// Those of the table's files that the root has.
    fn backend_files(&self, folder: &Folder, placeholders: &Placeholders) -> Vec<String> {
        let names = self.spec.backend_config_files.iter().filter_map(|template| placeholders.fill(template).ok());
        names.filter(|name| folder.directory.join(name).symlink_metadata().is_ok()).collect()
    }

    /// One environment for each set of values with which a template matches a file.
    fn matched(&self, folder: &Folder, templates: &[String], own: &Placeholders) -> Vec<Environment> {
        let mut matches = BTreeSet::new();
        for template in templates.iter().filter(|it| self.has_open_placeholder(it, own)) {
            let is_an_environment = |values: &Placeholders| {
                // A file that the table also names by itself is for every environment.
                let is_shared = values.fill(template).is_ok_and(|file| templates.contains(&file));
                !is_shared && !values.0.iter().any(|(name, it)| self.is_open(name, own) && layout::is_example(it))
            };
            for mut values in
                own.matching(template, &folder.directory, &self.boundary).into_iter().filter(is_an_environment)
            {
                values.0.retain(|name, _| self.is_open(name, own));
                matches.insert(values.0);
            }
        }
        let is_part_of = |one: &BTreeMap<_, _>, other: &BTreeMap<_, _>| {
            one.len() < other.len() && one.iter().all(|(name, value)| other.get(name) == Some(value))
        };
        let whole = matches.iter().filter(|one| !matches.iter().any(|other| is_part_of(one, other)));
        let environment = |values: &BTreeMap<String, String>| {
            let placeholders = own.and(values.clone());
            let (first, others) = (values.get(ENV), values.iter().filter(|(name, _)| *name != ENV));
            let parts: Vec<_> = first.into_iter().chain(others.map(|(_, value)| value)).map(String::as_str).collect();
            Environment {
                name: Some(parts.join("-")),
                way: Way::ByFiles,
                labels: values.clone(),
                backend_files: self.backend_files(folder, &placeholders),
                placeholders,
                variables: FoundFiles::default(),
            }
        };
        whole.map(environment).collect()
    }
}

/// Where some files name an environment, those that name none hold what all have in common.
fn found(layout: &Layout, written: &Environment) -> Vec<Environment> {
    let shared = layout.backends.get("").cloned().unwrap_or_default();
    let own = layout.backends.iter().filter(|(name, _)| !name.is_empty() || layout.backends.len() == 1);
    let environment = |(name, files): (&String, &Vec<String>)| {
        let name = Some(name.clone()).filter(|name| !name.is_empty());
        let shared = shared.iter().filter(|_| name.is_some()).chain(&written.backend_files);
        Environment {
            way: Way::ByFiles,
            placeholders: written.placeholders.and(name.clone().map(|name| (ENV.to_owned(), name))),
            backend_files: shared.filter(|it| !files.contains(it)).chain(files).cloned().collect(),
            name,
            ..Environment::default()
        }
    };
    own.map(environment).collect()
}
