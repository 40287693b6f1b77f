//! What one directory is: where its module lies, what it calls, and what it says of its backend.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::RepoSpec;
use super::environment::{Environment, Way};
use super::files;
use super::module::{RootModule, Unread};
use super::stack::Stack;
use super::terragrunt::{self, Unit};
use super::watch::{CheckoutPath, FileStamps, WatchedFiles};
use crate::input::Env;
use crate::model::report::Gap;
use crate::terraform::backend::directory::{self, Block, DATA};
use crate::terraform::configuration::{LOCK_FILE, Outline, Program, Reader, Root};

/// Looks at the directories of one checkout.
pub struct Surveyor<'a> {
    pub spec: &'a RepoSpec,
    pub env: &'a Env,
    pub boundary: PathBuf,
    pub stamps: FileStamps,
    top: CheckoutPath,
    pub reader: &'a Reader,
    outlines: Mutex<HashMap<PathBuf, Arc<Outline>>>,
}

pub struct Folder {
    pub directory: PathBuf,
    /// Where Terraform runs: for a Terragrunt unit that has run, in its cache.
    pub working: PathBuf,
    /// The directory where `init` keeps the backend and modules, or `None` if that is a link out of the repository.
    pub data: Option<PathBuf>,
    pub unit: Option<Unit>,
    pub stack: Stack,
    /// What runs it, where its files or the table say.
    pub program: Option<Program>,
    /// The directory of the module's files.
    pub module_directory: Result<PathBuf, Unread>,
    /// The outline of the module.
    pub outline: Arc<Outline>,
    pub first_file: Option<String>,
}

impl<'a> Surveyor<'a> {
    pub fn new(spec: &'a RepoSpec, env: &'a Env, reader: &'a Reader, top: CheckoutPath, boundary: PathBuf) -> Self {
        Self { spec, env, boundary, stamps: FileStamps::default(), top, reader, outlines: Mutex::default() }
    }

    pub fn outline(&self, directory: &Path) -> Arc<Outline> {
        let known = || self.outlines.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = known().get(directory).cloned();
        earlier.unwrap_or_else(|| {
            self.stamps.of(directory);
            let outline = Arc::new(self.reader.outline(&self.boundary, directory));
            known().insert(directory.to_owned(), outline.clone());
            outline
        })
    }

    pub fn folder(&self, directory: &Path) -> Folder {
        self.stamps.of(directory);
        let names = files::names_in(directory);
        let unit_file = names.iter().find(|name| files::is_unit(name));
        let main = names.iter().find(|name| *name == "main.tf");
        let first_file = unit_file.or(main).or(names.iter().find(|name| files::is_terraform(name))).cloned();
        // An absolute `TF_DATA_DIR` can be only one root's.
        let is_here = || std::env::current_dir().is_ok_and(|here| here == directory);
        let data = Some(directory::data_directory(self.env)).filter(|data| data.is_relative() || is_here());
        let data = data.unwrap_or(Path::new(DATA));
        let cached = unit_file.and_then(|_| directory::terragrunt_root(directory, data, self.env));
        let cached = cached.and_then(|path| path.canonicalize().ok()).filter(|path| path.starts_with(directory));
        let unit = unit_file.map(|name| terragrunt::read(self, directory, name));
        let source = match &unit {
            Some(unit) => unit.module(&self.boundary, directory, cached.as_deref()),
            None => Ok(directory.to_owned()),
        };
        let outline = source.as_ref().map(|source| self.outline(source)).unwrap_or_default();
        let working = cached.unwrap_or_else(|| directory.to_owned());
        let leads_out = working.join(data).canonicalize().is_ok_and(|real| !real.starts_with(&self.boundary));
        let data = (data != Path::new(DATA) || !leads_out).then(|| working.join(data));
        // A stack's file beside a root's own is passed over by the program that runs the root.
        let is_a_root = unit.is_some() || outline.backend.is_some();
        let stack = if is_a_root { Stack::default() } else { Stack::read(self, directory, &names) };
        let program = self.spec.command.as_deref().and_then(Program::of_command);
        let program = program.or_else(|| Program::of_directory(&working)).or_else(|| Program::of_directory(directory));
        Folder {
            directory: directory.to_owned(),
            working,
            data,
            unit,
            stack,
            program,
            module_directory: source,
            outline,
            first_file,
        }
    }

    pub fn module(&self, folder: &Folder, backend: Option<&Block>, environment: Environment) -> RootModule {
        let mut inputs = folder.unit.as_ref().map(|unit| unit.inputs.clone()).unwrap_or_default();
        inputs.unknown.extend(self.spec.unknown_variables.iter().cloned());
        inputs.unknown.extend(self.env.names().filter_map(|name| name.strip_prefix("TF_VAR_")).map(String::from));
        inputs.unknown.extend(backend.is_some_and(Block::is_hosted).then(|| "*".to_owned()));
        let root = folder.module_directory.clone().map(|directory| Root {
            boundary: self.boundary.clone(),
            directory,
            data_directory: folder.data.clone().unwrap_or_else(|| folder.directory.clone()),
            workspace: None,
            other_files: folder
                .unit
                .iter()
                .flat_map(|unit| &unit.files)
                .cloned()
                .chain([folder.directory.join(LOCK_FILE)])
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            program: folder.program,
            may_have_more: folder.unit.as_ref().is_some_and(|unit| unit.may_add_blocks),
            inputs,
            draft: Default::default(),
        });
        RootModule {
            directory: folder.directory.clone(),
            root,
            var_files: self.spec.var_files.clone(),
            knows_workspace: backend.is_none_or(|block| block.kind != "remote"),
            is_by_files: environment.way == Way::ByFiles,
            refused: folder.unit.iter().flat_map(|unit| unit.refused.clone()).collect(),
            takes_flags: folder.unit.is_none(),
            watch: self.watch(folder, &environment),
            placeholders: environment.placeholders,
            pairing: environment.variables,
            is_matched: environment.is_matched,
        }
    }

    /// The local modules that a directory reaches, and itself.
    pub fn reach(&self, directory: &Path) -> BTreeSet<PathBuf> {
        let (mut reached, mut waiting) = (BTreeSet::new(), vec![directory.to_owned()]);
        while let Some(next) = waiting.pop() {
            if next.starts_with(&self.boundary) && reached.insert(next.clone()) {
                waiting.extend(self.outline(&next).calls.iter().cloned());
            }
        }
        reached
    }

    fn watch(&self, folder: &Folder, environment: &Environment) -> WatchedFiles {
        let mut paths = folder.module_directory.as_ref().map(|source| self.reach(source)).unwrap_or_default();
        paths.insert(folder.directory.clone());
        paths.extend(folder.unit.iter().flat_map(|unit| unit.files.iter().cloned()));
        let anywhere = environment.placeholders.and_workspace(Some("default"));
        let var_files = self.spec.var_files.iter().flatten().filter_map(|template| anywhere.fill(template).ok());
        let files = var_files.chain(environment.backend_files.clone()).chain(environment.variables.found(None).own);
        paths.extend(files.filter_map(|name| folder.directory.join(name).parent().map(Path::to_owned)));
        let stamps = paths.into_iter().map(|path| (self.stamps.of(&path), path)).map(|(stamp, path)| (path, stamp));
        WatchedFiles { top: self.top.clone(), stamps: stamps.collect() }
    }
}

impl Folder {
    /// What stands for `terraform` in its commands.
    pub fn command(&self) -> Option<&'static str> {
        if self.unit.is_some() {
            Some("terragrunt")
        } else {
            (self.program == Some(Program::OpenTofu)).then_some("tofu")
        }
    }

    /// What could not be read of the directory's own files.
    pub fn gaps(&self) -> Vec<Gap> {
        let of_unit = self.unit.iter().filter_map(|unit| unit.failure.clone());
        of_unit.chain(self.outline.gaps.iter().cloned()).collect()
    }
}
