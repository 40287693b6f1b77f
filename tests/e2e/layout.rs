//! The source's folders form one order, which `docs/architecture.md` gives.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// From the rows of the table that has one for each folder.
fn order() -> Vec<&'static str> {
    let rows = include_str!("../../docs/architecture.md").lines();
    rows.filter_map(|row| Some(row.strip_prefix("| `")?.split_once("/` |")?.0)).collect()
}

/// The crate's top-level modules that the code names, in a file so many modules below the root.
fn modules_named(code: &str, depth: usize) -> Vec<&str> {
    let climb = "super::".repeat(depth);
    // A module of tests inside the file is one level further down.
    let outer = code.split("mod tests {").next().unwrap();
    let paths = code.split("crate::").skip(1).chain(outer.split(climb.as_str()).skip(1));
    let heads = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![path],
    });
    heads
        .filter_map(|head| head.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
        .filter(|name| !name.is_empty())
        .collect()
}

#[test]
fn the_reader_of_imports_sees_each_form() {
    let code = "use crate::a::B;\nuse crate::{c, d::E};\nuse super::F;\nfn f() { super::super::g::h() }";
    assert_eq!(modules_named(code, 2), ["a", "c", "d", "g"]);
}

#[test]
fn a_folder_imports_only_from_those_before_it_and_no_file_is_loose() {
    let (source, order) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), order());
    let mut entries: Vec<_> =
        source.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    let mut expected = [&order[..], &["lib.rs", "main.rs"]].concat();
    entries.sort();
    expected.sort();
    assert_eq!(entries, expected);

    for (position, folder) in order.iter().enumerate() {
        let files = WalkDir::new(source.join(folder)).into_iter().map(Result::unwrap);
        for file in files.filter(|file| file.path().extension().is_some_and(|extension| extension == "rs")) {
            let code = fs::read_to_string(file.path()).unwrap();
            let depth = file.depth() + usize::from(file.file_name() != "mod.rs");
            for module in modules_named(&code, depth) {
                assert!(order[..=position].contains(&module), "{} imports {module}", file.path().display());
            }
        }
    }
}

#[test]
fn judging_triage_and_wording_do_no_io_and_read_no_clock() {
    for folder in ["estate", "reads", "detect", "triage", "remedy"] {
        let files = WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder)).into_iter();
        for file in files.map(Result::unwrap).filter(|file| file.file_type().is_file()) {
            let code = fs::read_to_string(file.path()).unwrap();
            for sign in
                ["async ", "::now()", "std::fs", "std::env", "std::net", "std::process", "crate::input", "crate::net"]
            {
                assert!(!code.contains(sign), "{} has {sign}", file.path().display());
            }
        }
    }
}

#[test]
fn no_check_calls_another() {
    let checks = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/detect/checks");
    for file in checks.read_dir().unwrap().map(|it| it.unwrap().path()).filter(|path| !path.ends_with("mod.rs")) {
        let code = fs::read_to_string(&file).unwrap();
        assert!(!code.contains("use super::") && !code.contains("checks::"), "{}", file.display());
    }
}
