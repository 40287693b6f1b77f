//! Holds the evaluator to `terraform console`.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::Repository;
use super::language::evaluate_in;
use crate::testing::Terraform;

const DECLARATIONS: &str = include_str!("oracle.tf");

/// One expression on each line. After a `?`, unknown is a right answer too. After a `=`, the expression must not
/// fail, and is not put in a `try`.
const CASES: &str = include_str!("oracle.txt");

/// Each file's text follows a line of `==` and its name.
const FILES: &str = include_str!("oracle.files");

fn write_files(top: &Path) {
    let named = FILES.split("\n== ").skip(1).map(|file| file.split_once('\n').unwrap());
    let others = [
        ("data/binary", "\0\r\n\u{1}"),
        ("data/crlf.yaml", "a: |\r\n  b\r\n  c\r\nd: e\r\n"),
        ("data/crlf.txt", "a\r\n"),
    ];
    for (name, text) in named.chain(others) {
        std::fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
        std::fs::write(top.join(name), text).unwrap();
    }
}

#[test]
fn every_known_value_is_the_one_that_terraform_gives() {
    let cases: Vec<&str> = CASES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let tried = |case: &&str| {
        case.strip_prefix("= ")
            .map_or_else(|| format!("try({}, \"fails\")", case.trim_start_matches('?')), str::to_owned)
    };
    let tried: Vec<_> = cases.iter().map(tried).collect();
    let repository = Repository::of(&[]);
    write_files(&repository.root.directory);
    let ours = evaluate_in(&repository, DECLARATIONS, &tried.iter().map(String::as_str).collect::<Vec<_>>());

    let main = format!("{DECLARATIONS}\nlocals {{\n all = [\n{}\n]\n}}\n", tried.join(",\n"));
    let terraform = Terraform::init(&Repository::of(&[]).root.directory);
    write_files(terraform.folder());
    std::fs::write(terraform.folder().join("main.tf"), main).unwrap();
    terraform.run(&["get"]);
    let question = terraform.folder().join("question");
    std::fs::write(&question, "base64encode(jsonencode(local.all))\n").unwrap();
    let output = terraform.command().arg("console").stdin(std::fs::File::open(question).unwrap()).output().unwrap();
    let answer = BASE64_STANDARD.decode(String::from_utf8_lossy(&output.stdout).trim().trim_matches('"'));
    let theirs = answer.ok().and_then(|json| serde_json::from_slice::<Vec<Value>>(&json).ok());
    let theirs = theirs.unwrap_or_else(|| panic!("{output:?}"));

    assert_eq!(theirs.len(), cases.len());
    let wrong = cases.iter().zip(ours).zip(theirs).filter_map(|((case, ours), theirs)| match ours {
        Some(ours) => (ours != theirs).then(|| format!("{case} is {theirs}, not {ours}")),
        None => (!case.starts_with('?')).then(|| format!("{case} is {theirs}, not unknown")),
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_documented_function_has_a_case_that_must_be_known() {
    let manual = include_str!("../../../../docs/evaluation.md");
    let section = manual.split("\n## ").find(|section| section.starts_with("Functions")).unwrap();
    let list = section.split("\n\n").nth(1).unwrap();
    let names: Vec<_> = list.split('`').skip(1).step_by(2).collect();
    assert!(names.len() > 60);
    for name in names {
        assert!(CASES.lines().any(|case| case.trim_start_matches("= ").starts_with(&format!("{name}("))), "{name}");
    }
}
