//! Whose each `.tfvars` file beside a root is.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::layout::Layout;
use super::naming::{self, Words, environment, whole, words};
use crate::terraform::backend::DEFAULT_WORKSPACE;
use crate::terraform::configuration::FoundFiles;

/// The folders whose files no pipeline passes.
const UNUSED: &str = "archive backup fixture fixtures old testdata tests";

/// A file that only `-var-file` brings in.
struct VarFile {
    path: String,
    /// With its first folder, and without.
    whole: Words,
    inner: Words,
    /// What its own name says, without its folders.
    base: String,
    /// It lies in folders that only say what their files are.
    is_in_the_open: bool,
    names_an_environment: bool,
}

/// The `.tfvars` files of one root.
#[derive(Default)]
pub struct VarFiles {
    files: Vec<VarFile>,
    backend_files: BTreeSet<String>,
    /// The words that all environments have in their names, such as the product's, and those that all files have.
    of_all_environments: Words,
    of_all_files: Words,
}

/// One environment's share of them.
#[derive(Clone, Default)]
pub struct Pairing {
    pub all: Arc<VarFiles>,
    /// `None` for a root that is run as it is written.
    pub name: Option<String>,
    pub backend_files: Vec<String>,
    /// Nearly every state is in the default workspace, and is asked for its files more than once.
    pub by_default: OnceLock<FoundFiles>,
}

impl VarFiles {
    pub fn of(layout: &Layout) -> Self {
        let named = layout.backends.keys().filter(|name| !name.is_empty());
        let environments: BTreeSet<_> = named.map(|name| words(name)).collect();
        let file = |path: &String| {
            let (folders, base) = path.rsplit_once('/').unwrap_or(("", path));
            let [all, inner] = [whole(path), environment(path)].map(|name| words(&naming::or_main(name, path)));
            VarFile {
                path: path.clone(),
                names_an_environment: environments.contains(&all) || environments.contains(&inner),
                whole: all,
                inner,
                base: whole(base),
                is_in_the_open: whole(folders).is_empty(),
            }
        };
        let is_used = |path: &&String| !path.split('/').any(|part| naming::is_among(UNUSED, part));
        let files: Vec<_> = layout.variables.iter().filter(is_used).map(file).collect();
        let particular = files.iter().filter(|file| !file.inner.is_empty() && !naming::is_shared(&file.base));
        Self {
            of_all_environments: in_all(environments.iter()),
            of_all_files: in_all(particular.map(|file| &file.inner)),
            backend_files: layout.backends.values().flatten().chain(&layout.common).cloned().collect(),
            files,
        }
    }

    /// The files with this name. Of several folders that have one, the plainest or the nearest to `near` wins.
    fn named(&self, name: &Words, near: &[&Path]) -> Vec<&VarFile> {
        let those = |is_meant: &dyn Fn(&VarFile) -> bool| Vec::from_iter(self.files.iter().filter(|it| is_meant(it)));
        let short = name - &self.of_all_environments;
        let is_near = |file: &VarFile| near.contains(&folder(&file.path));
        let sure = those(&|file| file.whole == *name || file.inner == *name && is_near(file));
        let likely = || those(&|file| file.inner == *name);
        let alike = || those(&|file| !short.is_empty() && &file.inner - &self.of_all_files == short);
        let is_one_folder =
            |all: &Vec<&VarFile>| !all.is_empty() && all.iter().all(|file| folder(&file.path) == folder(&all[0].path));
        match (name.is_empty(), sure.is_empty()) {
            (true, _) => Vec::new(),
            (_, false) => sure,
            _ => Some(likely()).filter(is_one_folder).or_else(|| Some(alike()).filter(is_one_folder)).unwrap_or(sure),
        }
    }
}

impl Pairing {
    /// The files of its state in one workspace.
    pub fn found(&self, workspace: Option<&str>) -> FoundFiles {
        match workspace.filter(|it| *it != DEFAULT_WORKSPACE) {
            None => self.by_default.get_or_init(|| self.find(None)).clone(),
            named => self.find(named),
        }
    }

    fn find(&self, workspace: Option<&str>) -> FoundFiles {
        let (all, name) = (&*self.all, words(self.name.as_deref().unwrap_or_default()));
        let mut near: Vec<_> = self.backend_files.iter().map(|file| folder(file)).collect();
        let mut own = all.named(&name, &near);
        let own_folders: Vec<_> = self.backend_files.iter().filter_map(|file| own_folder(file)).collect();
        own.extend(all.files.iter().filter(|file| own_folders.contains(&folder(&file.path))));
        // A later file overrides an earlier one, and the plainest name is the surest to be passed.
        own.sort_by_key(|file| Reverse(file.path.len()));
        if let Some(workspace) = workspace.map(words) {
            let of_both = all.named(&(&name | &workspace), &near);
            let of_workspace = || all.named(&workspace, &near).into_iter().filter(|it| !it.names_an_environment);
            own.extend(if of_both.is_empty() { of_workspace().collect() } else { of_both });
        }
        if self.name.is_none() && own.is_empty() {
            return FoundFiles::default();
        }

        near.extend(own.iter().map(|file| folder(&file.path)));
        let is_common = |file: &&VarFile| {
            let is_above = near.iter().any(|own| own.starts_with(folder(&file.path)));
            match &*file.base {
                "" => is_above && !file.inner.is_disjoint(&name),
                base => naming::is_shared(base) && !file.names_an_environment && (is_above || file.is_in_the_open),
            }
        };
        let mut common: Vec<_> = all.files.iter().filter(is_common).collect();
        common.sort_by_key(|file| file.path.matches('/').count());
        let mut seen = BTreeSet::new();
        let last_first = own.into_iter().rev().chain(common.into_iter().rev());
        let mut own: Vec<_> = last_first.map(|file| file.path.clone()).filter(|it| seen.insert(it.clone())).collect();
        own.reverse();
        let of_others = all.files.iter().filter(|file| file.names_an_environment && !seen.contains(&file.path));
        let of_others = of_others.filter(|file| file.inner != name).map(|file| file.path.clone());
        FoundFiles { own, of_others: of_others.chain(all.backend_files.iter().cloned()).collect() }
    }

    /// A file that no environment has, if the root has environments.
    pub fn stray(&self) -> Option<&str> {
        let mut files = self.all.files.iter().filter(|_| !self.all.backend_files.is_empty());
        files.find(|file| !file.names_an_environment && !file.inner.is_empty()).map(|file| &*file.path)
    }
}

/// Empty unless there are several.
fn in_all<'w>(each: impl Iterator<Item = &'w Words>) -> Words {
    let each: BTreeSet<_> = each.collect();
    let several = each.iter().filter(|_| each.len() > 1);
    several.map(|words| (*words).clone()).reduce(|all, next| &all & &next).unwrap_or_default()
}

fn folder(file: &str) -> &Path {
    Path::new(file).parent().unwrap_or(Path::new(""))
}

/// The folder that gives a file's environment its name, and so holds only that one's files.
fn own_folder(file: &str) -> Option<&Path> {
    let (folder, _) = file.rsplit_once('/')?;
    let name = environment(file);
    (!name.is_empty() && name == environment(&format!("{folder}/"))).then(|| Path::new(folder))
}
