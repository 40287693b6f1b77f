//! The environments that one `[[repo]]` table finds for one root.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::files::{self, Files};
use super::layout::Layout;
use super::naming;
use super::pairing::{Pairing, VarFiles};
use super::placeholders::{self, Placeholders, WORKSPACE};
use super::surveyor::{Folder, Surveyor};
use crate::terraform::backend::directory::Block;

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
    pub variables: Pairing,
    /// The table's placeholders matched it.
    pub is_matched: bool,
    /// Only a file such as `shared.tfvars` speaks for it.
    pub may_be_none: bool,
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
        let is_literal =
            !written.backend_files.is_empty() && templates.iter().all(|it| !self.has_open_placeholder(it, own));

        let mut all = self.matched(folder, templates, own);
        if all.is_empty() && !is_literal {
            all = found(&layout, &written);
        }
        if all.iter().all(|it| it.name.is_none()) {
            let by_variables = self.matched(folder, self.spec.var_files.as_deref().unwrap_or_default(), own);
            let shared = all.iter().flat_map(|it| it.backend_files.clone()).collect::<Vec<_>>();
            let with_shared = |it: Environment| Environment {
                backend_files: [&shared[..], &it.backend_files].concat(),
                may_be_none: it.name.as_deref().is_some_and(naming::is_shared),
                ..it
            };
            all = if by_variables.is_empty() { all } else { by_variables.into_iter().map(with_shared).collect() };
        }
        if all.is_empty() {
            let var_files = self.spec.var_files.iter().flatten().filter(|_| self.spec.has_backend_settings());
            let var_files = var_files.filter(|it| folder.directory.join(it).is_file());
            let mut names = var_files.chain(&written.backend_files).rev().map(|file| naming::environment(file));
            written.name = names.find(|name| !name.is_empty() && !naming::is_shared(name));
        } else {
            written.way = Way::Besides;
        }
        all.insert(0, written);
        let var_files = Arc::new(VarFiles::of(&layout));
        for environment in &mut all {
            let name = environment.name.clone().or((environment.way == Way::ByFiles).then(String::new));
            let backend_files = environment.backend_files.clone();
            environment.variables = Pairing { all: var_files.clone(), name, backend_files, ..Pairing::default() };
            if let Some(name) = &environment.name {
                environment.labels.entry(ENV.to_owned()).or_insert(name.clone());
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
                // A file that the table also names by itself, or that Terraform loads by itself, is for every environment.
                let is_shared = |file: String| templates.contains(&file) || files::is_automatic(&file);
                let is_shared = values.fill(template).is_ok_and(is_shared);
                !is_shared && !values.0.iter().any(|(name, it)| self.is_open(name, own) && naming::is_example(it))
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
                is_matched: true,
                ..Environment::default()
            }
        };
        whole.map(environment).collect()
    }
}

fn found(layout: &Layout, written: &Environment) -> Vec<Environment> {
    let environment = |(name, files): (&String, &Vec<String>)| {
        let name = Some(name.clone()).filter(|name| !name.is_empty());
        let shared = layout.common.iter().chain(&written.backend_files);
        Environment {
            way: Way::ByFiles,
            placeholders: written.placeholders.and(name.clone().map(|name| (ENV.to_owned(), name))),
            backend_files: shared.filter(|it| !files.contains(it)).chain(files).cloned().collect(),
            name,
            ..Environment::default()
        }
    };
    layout.backends.iter().map(environment).collect()
}
