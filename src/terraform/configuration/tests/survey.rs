//! Measures the reader on real repositories. `docs/testing.md` has the method and the figures.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::super::{Inputs, Reader, Root};
use crate::terraform::state::State;

#[derive(Debug, Default)]
struct Tally {
    roots: usize,
    instances: usize,
    arguments: usize,
    known: usize,
}

#[test]
#[ignore = "needs AZDRIFT_SURVEY, a folder of checkouts"]
fn every_file_of_real_repositories_parses() {
    let folder = PathBuf::from(std::env::var_os("AZDRIFT_SURVEY").expect("AZDRIFT_SURVEY names a folder"));
    let mut unparsed = Vec::new();
    for repository in WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name() {
        let boundary = repository.unwrap().path().canonicalize().unwrap();
        let files = files_in(&boundary, "tf");
        let (reader, mut tally) = (Reader::default(), Tally::default());
        let (mut directories, mut called) = (BTreeSet::from_iter(files.iter().map(|it| parent(it))), BTreeSet::new());
        for directory in &directories {
            let outline = reader.outline(&boundary, directory);
            unparsed.extend(outline.gaps);
            called.extend(outline.calls);
        }
        directories.retain(|directory| !called.contains(directory));
        let mut gaps = BTreeSet::new();
        for directory in directories {
            for files in scenarios(&directory) {
                let (boundary, data_directory) = (boundary.clone(), directory.join(".terraform"));
                let (workspace, inputs) = (Some("default".into()), Inputs { files: Some(files), ..Inputs::default() });
                let root = Root {
                    boundary,
                    directory: directory.clone(),
                    data_directory,
                    workspace,
                    inputs,
                    ..Root::default()
                };
                let configuration = reader.read(&root, &State::default());
                tally.roots += 1;
                for declared in configuration.instances.values() {
                    let arguments = BTreeSet::from_iter(declared.declaration.arguments.iter().map(|it| &it.path[0]));
                    tally.instances += 1;
                    tally.arguments += arguments.len();
                    tally.known +=
                        arguments.len() - BTreeSet::from_iter(declared.unknown.iter().map(|it| &it[0])).len();
                }
                gaps.extend(configuration.gaps.into_iter().map(|gap| gap.reason));
            }
        }
        println!("{}: {} files, {tally:?}, gaps {gaps:#?}", boundary.display(), files.len());
    }
    assert!(unparsed.is_empty(), "{unparsed:#?}");
}

fn parent(file: &Path) -> PathBuf {
    file.parent().unwrap().to_owned()
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.is_file() && path.extension().is_some_and(|it| it == extension)).collect()
}

/// The `.tfvars` files of each folder below a root that has no code. With no such folder, the root is read once.
fn scenarios(root: &Path) -> Vec<Vec<PathBuf>> {
    let mut files = files_in(root, "tfvars");
    files.retain(|file| files_in(&parent(file), "tf").is_empty());
    files.sort_by_key(|file| parent(file));
    let scenarios: Vec<_> = files.chunk_by(|one, other| one.parent() == other.parent()).map(<[_]>::to_vec).collect();
    if scenarios.is_empty() { vec![Vec::new()] } else { scenarios }
}
