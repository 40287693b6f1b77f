//! Finds the roots in a checkout: where each keeps its states, where its module is, and whose it is.

mod backend;
mod codeowners;
mod environment;
mod files;
mod found;
mod labels;
mod layout;
mod module;
mod naming;
mod pairing;
mod parallel;
mod placeholders;
mod proposal;
mod spec;
mod stack;
mod surveyor;
mod tables;
mod terragrunt;
#[cfg(test)]
mod tests;
mod walk;
mod watch;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::backend::Unlocated;
use self::codeowners::Codeowners;
pub use self::found::FoundRoot;
pub use self::module::{RootModule, Unread};
pub use self::parallel::in_parallel;
pub use self::proposal::propose;
pub use self::spec::RepoSpec;
use self::surveyor::{Folder, Surveyor};
pub use self::tables::survey_all;
use self::terragrunt::ModuleSource;
pub use self::walk::Checkout;
use self::watch::CheckoutPath;
pub use self::watch::{FileStamps, WatchedFiles};
use crate::input::Env;
use crate::model::report::Gap;
use crate::terraform::configuration::Reader;

/// How far above a root its modules may lie, where no git checkout says.
const MOST_LEVELS_UP: usize = 4;

pub struct Survey {
    pub checkout: Checkout,
    /// Each root in each of its environments, in the order of their paths.
    pub roots: Vec<FoundRoot>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

/// A survey blocks, and asks no backend. It fails only if the folder is not there.
fn survey(spec: &RepoSpec, env: &Env, reader: &Reader) -> Result<Survey> {
    let advice = || format!("cannot read the repository {}: --repo and `path` take a folder", spec.path.display());
    let top = CheckoutPath::resolve(&spec.path).with_context(advice)?;
    ensure!(top.real.is_dir(), advice());
    let boundary = files::git_top(&top.real).unwrap_or_else(|| top.real.clone());
    let surveyor = Surveyor::new(spec, env, reader, top.clone(), boundary);
    let checkout = Checkout::walk(top, &surveyor.stamps);
    let name = |path: &Path| files::name_from(&checkout.top.real, path);

    let closed = checkout.closed.iter().map(|(path, why)| (name(path), why));
    let gaps = closed.map(|(name, why)| {
        Gap::new(&name, format!("The folder {name} cannot be listed ({why}), so a root in it would be missed."))
    });
    let exits = checkout.exits.iter().map(|path| name(path));
    let mut notes: Vec<_> =
        exits.map(|name| format!("{name} is a link out of the repository, and was not followed.")).collect();
    let owners = (spec.codeowners != Some(false)).then(|| Codeowners::find(&checkout.top.real, &surveyor.boundary));
    let owners = owners.unwrap_or(Ok(None)).unwrap_or_else(|why| {
        notes.push(format!("No state got its team from CODEOWNERS: {why}."));
        None
    });

    let folders = in_parallel(&checkout.directories, |(directory, _)| surveyor.folder(directory));
    let called = called(&folders);
    let roots = in_parallel(&folders, |folder| {
        FoundRoot::all(&surveyor, &checkout, owners.as_ref(), folder, called.contains(folder.directory.as_path()))
    });
    let mut roots: Vec<_> = roots.into_iter().flatten().collect();
    roots.retain(|root| !root.is_tentative || root.states.as_ref().is_ok_and(|it| !it.is_empty()));
    notes.extend(unused(spec, &roots, &surveyor.boundary).iter().map(|text| {
        format!("A [[repo]] table for {} names {text}, which fits no root there. Check its spelling.", checkout.shown)
    }));
    Ok(Survey { roots, gaps: gaps.collect(), notes, checkout })
}

/// The files that a table names and no root has, and its globs that match no state.
fn unused<'s>(spec: &'s RepoSpec, roots: &[FoundRoot], boundary: &Path) -> Vec<&'s str> {
    let templates = spec.backend_config_files.iter().chain(spec.var_files.iter().flatten()).map(String::as_str);
    let is_had = |template: &str| {
        let mut modules = roots.iter().map(|root| &root.module);
        modules.any(|it| !it.placeholders.matching(template, &it.directory, boundary).is_empty())
    };
    let names = roots.iter().map(|root| (&*root.name, root.environment.as_deref()));
    let all = templates.filter(|template| !is_had(template)).chain(spec.globs_for_none_of(names));
    all.filter(|_| !roots.is_empty()).collect()
}

/// The directories that another uses: as a module, as the source of a unit or in a stack, or for a `terragrunt.hcl` to include.
fn called(folders: &[Folder]) -> HashSet<&Path> {
    let used = folders.iter().flat_map(|folder| {
        let included = folder.unit.iter().flat_map(|unit| &unit.includes).filter(|file| file.ends_with(files::UNIT));
        let source = folder.unit.as_ref().and_then(|unit| match &unit.source {
            ModuleSource::Local(path) => Some(path),
            _ => None,
        });
        let modules = folder.outline.calls.iter().chain(source).chain(&folder.stack.sources).map(PathBuf::as_path);
        modules.chain(included.filter_map(|file| file.parent())).filter(|other| *other != folder.directory)
    });
    used.collect()
}

/// The module of a state's `directory`. `None` if that holds no configuration.
pub fn module_at(directory: &Path, env: &Env, reader: &Reader) -> Option<RootModule> {
    let (top, spec) = (CheckoutPath::resolve(directory).ok()?, RepoSpec::default());
    let look = |boundary: &Path| {
        let surveyor = Surveyor::new(&spec, env, reader, top.clone(), boundary.to_owned());
        let folder = surveyor.folder(&top.real);
        (surveyor, folder)
    };
    let boundary = files::git_top(&top.real).unwrap_or_else(|| {
        // The boundary is the least directory that holds all that the root uses, so that files get short names.
        let widest = top.real.ancestors().take(MOST_LEVELS_UP + 1).last().unwrap_or(&top.real);
        let (surveyor, folder) = look(widest);
        let mut used = folder.module_directory.map(|source| surveyor.reach(&source)).unwrap_or_default();
        used.extend(folder.unit.into_iter().flat_map(|unit| unit.files));
        let linked = used.iter().flat_map(|it| files::names_in(it).into_iter().map(move |name| it.join(name)));
        let linked: Vec<_> = linked.filter_map(|file| file.canonicalize().ok()).collect();
        used.extend(linked.into_iter().filter(|file| file.starts_with(widest)));
        top.real.ancestors().find(|top| used.iter().all(|path| path.starts_with(top))).unwrap_or(widest).to_owned()
    });
    let (surveyor, folder) = look(&boundary);
    folder.first_file.as_ref()?;
    let backend = surveyor.backend(&folder, true).ok().flatten();
    Some(surveyor.module(&folder, backend.as_ref().map(|written| &written.block), Default::default()))
}
