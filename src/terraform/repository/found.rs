//! A directory that may be a root, in one environment, with all that its repository says of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::backend::{Completed, Unlocated};
use super::codeowners::Codeowners;
use super::environment::{Environment, Way};
use super::placeholders::Placeholders;
use super::surveyor::{Folder, Surveyor};
use super::{Checkout, RootModule, files};
use crate::model::report::{Gap, StateSummary};
use crate::terraform::backend::{DEFAULT_WORKSPACE, StateSpec};

pub struct FoundRoot {
    /// The root's path within the repository's folder.
    pub name: String,
    pub environment: Option<String>,
    pub(super) way: Way,
    /// What follows `@` in the names of its states.
    pub(super) suffix: Option<String>,
    /// The addresses of the root's workspaces, or why they cannot be worked out.
    pub states: Result<Vec<StateSpec>, Unlocated>,
    /// The same for two roots whose backends lead to one state, whether that exists or not.
    pub(super) identity: Option<String>,
    pub module: Arc<RootModule>,
    /// It counts only if it turns out to have a state of its own: another directory calls this one, or its environment
    /// may be none.
    pub is_tentative: bool,
    /// The root's files that cannot be read, which no state may come to report.
    pub gaps: Vec<Gap>,
    /// The backend block names one workspace of HCP Terraform, which then is no part of the state's name.
    has_one_workspace: bool,
    kind: RootKind,
    /// The settings that all of the root's states share. Labels still hold their placeholders.
    common: StateSpec,
    /// What `init` needs after `-backend-config=`.
    backend_config: Vec<String>,
    /// The labels that the table's own override.
    implied: BTreeMap<String, String>,
    of_path: BTreeMap<String, String>,
}

#[derive(PartialEq)]
enum RootKind {
    HasBackend,
    HasProvider,
    Other,
}

impl FoundRoot {
    /// One for each environment.
    pub(super) fn all(
        surveyor: &Surveyor<'_>,
        checkout: &Checkout,
        owners: Option<&Codeowners>,
        folder: &Folder,
        is_called: bool,
    ) -> Vec<Self> {
        let (spec, name) = (surveyor.spec, files::name_from(&checkout.top.real, &folder.directory));
        let of_path = spec.pattern.as_ref().map(|pattern| pattern.labels(&name)).unwrap_or_default();
        let last_name = folder.directory.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let own = [("root".to_owned(), name.clone()), ("folder".to_owned(), last_name)];
        let placeholders = Placeholders(own.into_iter().chain(of_path.clone()).collect());
        let team =
            owners.zip(folder.first_file.as_ref()).and_then(|(it, file)| it.team_of(&folder.directory.join(file)));
        let common = StateSpec {
            directory: Some(files::join(spec.directory.as_ref().unwrap_or(&checkout.shown), &name)),
            command: spec.command.clone().or(folder.command().map(String::from)),
            labels: spec.labels.clone(),
            credential: spec.credential.clone(),
            ..StateSpec::default()
        };

        let root = |environment: Environment| {
            let is_tentative = is_called || environment.may_be_none;
            let backend = surveyor.backend(folder, environment.way != Way::ByFiles);
            let block = backend.as_ref().ok().and_then(|written| Some(written.as_ref()?.block.clone()));
            let kind = match &backend {
                Ok(None) if folder.outline.configures_a_provider || folder.unit.is_some() => RootKind::HasProvider,
                Ok(None) => RootKind::Other,
                _ => RootKind::HasBackend,
            };
            let completed = backend.and_then(|it| it.map(|it| surveyor.complete(folder, it, &environment)).transpose());
            let (Completed { states, identity, backend_config }, error) = match completed {
                Ok(completed) => (completed.unwrap_or_default(), None),
                Err(error) => (Completed::default(), (!is_tentative).then(|| Unlocated::from(error))),
            };
            Self {
                name: name.clone(),
                environment: environment.name.clone(),
                way: environment.way,
                suffix: environment.name.clone().filter(|_| environment.way == Way::ByFiles),
                states: error.map_or(Ok(states), Err),
                identity,
                is_tentative,
                has_one_workspace: block.as_ref().is_some_and(|block| block.names_its_workspace()),
                gaps: if is_tentative { Vec::new() } else { folder.gaps() },
                kind,
                common: common.clone(),
                backend_config,
                implied: team
                    .clone()
                    .map(|it| ("team".to_owned(), it))
                    .into_iter()
                    .chain(environment.labels.clone())
                    .collect(),
                of_path: of_path.clone(),
                module: Arc::new(surveyor.module(folder, block.as_ref(), environment)),
            }
        };
        let written = folder.written_backend().map(|it| it.block);
        surveyor.environments(folder, written.as_ref(), &placeholders).into_iter().map(root).collect()
    }

    pub(super) fn renamed(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// Whether only its environment's files lead to its state.
    pub fn is_by_files(&self) -> bool {
        self.way == Way::ByFiles && self.suffix.is_some()
    }

    pub fn has_backend(&self) -> bool {
        self.kind == RootKind::HasBackend
    }

    /// The name of its state in one workspace.
    pub fn state_name(&self, workspace: &str) -> String {
        let suffix = self.suffix.as_ref().map(|suffix| format!("@{suffix}")).unwrap_or_default();
        match workspace == DEFAULT_WORKSPACE || self.has_one_workspace {
            true => format!("{}{suffix}", self.name),
            false => format!("{}{suffix}:{workspace}", self.name),
        }
    }

    /// One of the root's addresses, with the root's directory, command, credential and labels.
    pub fn describe(&self, address: &StateSpec, workspace: &str) -> StateSpec {
        let placeholders = self.module.placeholders.and_workspace(Some(workspace));
        let given = self.common.labels.iter();
        let given = given.filter_map(|(name, template)| Some((name.clone(), placeholders.fill(template).ok()?)));
        StateSpec {
            labels: self.implied.clone().into_iter().chain(given).chain(self.of_path.clone()).collect(),
            directory: self.common.directory.clone(),
            command: self.common.command.clone(),
            credential: address.credential.clone().or(self.common.credential.clone()),
            ..address.clone()
        }
    }

    /// The name and labels of its state in one workspace, and all that the state's commands need but the workspace.
    pub fn summary(&self, workspace: &str) -> StateSummary {
        let StateSpec { labels, directory, command, .. } = self.describe(&StateSpec::default(), workspace);
        StateSummary {
            name: self.state_name(workspace),
            environment: self.environment.clone(),
            backend_config: self.backend_config.clone(),
            var_files: self.module.flags(workspace),
            labels,
            directory,
            command,
            ..StateSummary::default()
        }
    }

    /// A command without its `-var-file` plans another environment's values onto this state.
    pub fn note_without_variables(&self, state: &StateSummary) -> Option<String> {
        let stray = self.module.pairing.stray().filter(|_| state.var_files.is_empty())?;
        Some(format!(
            "No .tfvars file has the name of {}, so its commands pass none, and its variables are unknown. \
             If it takes one, such as {stray}, name that in `var_files`.",
            state.name
        ))
    }

    pub fn note_without_state(&self) -> Option<String> {
        let name = self.state_name(DEFAULT_WORKSPACE);
        match self.kind {
            _ if self.is_tentative || self.way == Way::Besides => None,
            RootKind::HasBackend => Some(format!("The root {name} has no state yet, so it owns nothing.")),
            RootKind::HasProvider => Some(format!(
                "{name} looks like a root, and has no backend and no state here. \
                 If it has one elsewhere, add a [[state]] with this `directory`."
            )),
            RootKind::Other => None,
        }
    }
}
