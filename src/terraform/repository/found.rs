//! A directory that may be a root, with all that its repository says of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::codeowners::Codeowners;
use super::labels::Placeholders;
use super::surveyor::{Folder, Surveyor};
use super::{Checkout, RootModule, files};
use crate::model::report::Gap;
use crate::terraform::backend::StateSpec;
use crate::terraform::backend::directory;

pub struct FoundRoot {
    /// The root's path within the repository's folder.
    pub name: String,
    /// The addresses of the root's workspaces, or why they cannot be worked out.
    pub states: Result<Vec<StateSpec>, String>,
    pub module: Arc<RootModule>,
    /// Another directory calls this one, which then counts only if it turns out to have a state of its own.
    pub is_called: bool,
    /// The backend block names one workspace of HCP Terraform, which then is no part of the state's name.
    pub has_one_workspace: bool,
    /// The root's files that cannot be read, which no state may come to report.
    pub gaps: Vec<Gap>,
    kind: RootKind,
    /// The settings that all of the root's states share. Labels still hold their placeholders.
    common: StateSpec,
    /// The team that CODEOWNERS gives.
    team: Option<String>,
    of_path: BTreeMap<String, String>,
}

#[derive(PartialEq)]
enum RootKind {
    HasBackend,
    HasProvider,
    Other,
}

impl FoundRoot {
    pub(super) fn new(
        surveyor: &Surveyor<'_>,
        checkout: &Checkout,
        owners: Option<&Codeowners>,
        folder: &Folder,
        is_called: bool,
    ) -> Self {
        let (spec, name) = (surveyor.spec, files::name_from(&checkout.top.real, &folder.directory));
        let of_path = spec.pattern.as_ref().map(|pattern| pattern.labels(&name)).unwrap_or_default();
        let last_name = folder.directory.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let own = [("root".to_owned(), name.clone()), ("folder".to_owned(), last_name)];
        let placeholders = Placeholders(own.into_iter().chain(of_path.clone()).collect());

        let backend = surveyor.backend(folder);
        let block = backend.as_ref().ok().and_then(|written| Some(written.as_ref()?.block.clone()));
        let kind = match &backend {
            Ok(None) if folder.outline.configures_a_provider || folder.unit.is_some() => RootKind::HasProvider,
            Ok(None) => RootKind::Other,
            _ => RootKind::HasBackend,
        };
        let states = backend.and_then(|it| it.map_or(Ok(Vec::new()), |it| surveyor.states(folder, it, &placeholders)));
        let states = states.or_else(|error| if is_called { Ok(Vec::new()) } else { Err(format!("{error:#}")) });
        let is_opentofu = || {
            directory::is_opentofu(&folder.working) || folder.first_file.as_ref().is_some_and(|it| it.contains(".tofu"))
        };
        let command = if folder.unit.is_some() { Some("terragrunt") } else { is_opentofu().then_some("tofu") };
        let common = StateSpec {
            directory: Some(files::join(spec.directory.as_ref().unwrap_or(&checkout.shown), &name)),
            command: spec.command.clone().or(command.map(String::from)),
            labels: spec.labels.clone(),
            credential: spec.credential.clone(),
            ..StateSpec::default()
        };
        Self {
            name,
            states,
            is_called,
            has_one_workspace: block.as_ref().is_some_and(|block| block.names_its_workspace()),
            gaps: if is_called { Vec::new() } else { folder.gaps() },
            module: Arc::new(surveyor.module(folder, block.as_ref(), placeholders)),
            kind,
            common,
            team: owners
                .zip(folder.first_file.as_ref())
                .and_then(|(it, file)| it.team_of(&folder.directory.join(file))),
            of_path,
        }
    }

    pub fn has_backend(&self) -> bool {
        self.kind == RootKind::HasBackend
    }

    /// One of the root's addresses, with the root's directory, command, credential and labels.
    pub fn describe(&self, address: &StateSpec, workspace: &str) -> StateSpec {
        let placeholders = self.module.placeholders.and_workspace(Some(workspace));
        let given = self.common.labels.iter();
        let given = given.filter_map(|(name, template)| Some((name.clone(), placeholders.fill(template).ok()?)));
        let team = self.team.clone().map(|team| ("team".to_owned(), team));
        StateSpec {
            labels: team.into_iter().chain(given).chain(self.of_path.clone()).collect(),
            directory: self.common.directory.clone(),
            command: self.common.command.clone(),
            credential: address.credential.clone().or(self.common.credential.clone()),
            ..address.clone()
        }
    }

    pub fn note_without_state(&self) -> Option<String> {
        let name = &self.name;
        match self.kind {
            _ if self.is_called => None,
            RootKind::HasBackend => Some(format!("The root {name} has no state yet, so it owns nothing.")),
            RootKind::HasProvider => Some(format!(
                "{name} looks like a root, and has no backend and no state here. \
                 If it has one elsewhere, add a [[state]] with this `directory`."
            )),
            RootKind::Other => None,
        }
    }
}
