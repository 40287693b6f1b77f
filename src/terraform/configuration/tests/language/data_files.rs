//! What the file functions may not read, and may not be sure of. oracle.txt holds what they give.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;

use super::super::super::evaluate::{DataFiles, Evaluator, Scope, Terraform};
use super::super::super::syntax::parse_expression;
use super::super::super::tree::ModuleTree;
use super::super::super::value::Value;
use super::super::super::variables::RootVariables;
use super::{Repository, evaluate_in, group, probe};

#[track_caller]
fn assert_unknown(repository: &Repository, cases: &[&str]) {
    for (case, value) in cases.iter().zip(evaluate_in(repository, "", cases)) {
        assert_eq!(value, None, "{case}");
    }
}

#[track_caller]
fn assert_refused(repository: &Repository, case: &str, words: &str) {
    let (values, gaps) = probe(repository, "", &[case]);
    assert_eq!(values, [None], "{case}");
    assert!(matches!(&gaps[..], [only] if only.contains(words)), "{case}: {gaps:?}");
}

#[test]
fn a_file_that_the_pipeline_may_make_or_decrypt_is_unknown() {
    let repository = Repository::of(&[
        ("crypt.yaml", "\0GITCRYPT\0abc"),
        ("sops.yaml", "a: ENC[AES256_GCM,data:abc,type:str]\nsops: {}\n"),
        ("large.json", "version https://git-lfs.github.com/spec/v1\noid sha256:abc\nsize 1\n"),
    ]);
    assert_unknown(
        &repository,
        &[
            r#"file("made.txt")"#,
            r#"try(file("made.txt"), "a")"#,
            r#"can(file("made.txt"))"#,
            r#"fileexists("made.txt")"#,
            r#"try(templatefile("made.txt", {}), "a")"#,
            r#"fileset("made", "*")"#,
            r#"fileset(".", "made/*")"#,
            r#"try(yamldecode(file("crypt.yaml")), 1)"#,
            r#"yamldecode(file("sops.yaml")).a"#,
            r#"try(jsondecode(file("large.json")), 1)"#,
            r#"filemd5("large.json")"#,
        ],
    );
}

#[test]
fn a_fileset_that_finds_nothing_destroys_nothing() {
    let main = group("a", "for_each = fileset(\"teams\", \"*.yaml\")");
    let repository = Repository::of(&[("main.tf", &main), ("teams/.gitkeep", "")]);
    let address = r#"azurerm_resource_group.a["made.yaml"]"#;
    assert_eq!(repository.read().fate_of(address), "perhaps kept");
    repository.write("teams/other.yaml", "");
    assert_eq!(repository.read().fate_of(address), "destroyed");
}

#[test]
fn no_path_of_this_machine_is_known() {
    let mut repository = Repository::of(&[("live/prod/a", "")]);
    repository.root.directory.push("live/prod");
    let cases = [
        "abspath(path.module)",
        r#""${path.cwd}/a""#,
        "length(path.cwd)",
        "dirname(path.cwd)",
        "basename(path.cwd)",
        r#"basename(abspath("../.."))"#,
        r#"basename(abspath("../../../other"))"#,
        r#"basename("${path.cwd}-a")"#,
        r#"pathexpand("~/a")"#,
    ];
    assert_unknown(&repository, &cases);
}

#[test]
fn how_a_file_was_saved_changes_no_data_and_leaves_its_raw_text_unknown() {
    let text = "{\r\n\"a\": \"é\"\r\n}\r\n";
    let marked = format!("\u{feff}{text}");
    let wide = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.as_bytes(), marked.as_bytes(), &wide] {
        let repository = Repository::of(&[]);
        repository.write("a", bytes);
        let cases = ["yamldecode(file(\"a\"))", "jsondecode(local.text)", "jsondecode(templatefile(\"a\", {}))"];
        let values = evaluate_in(&repository, "locals { text = file(\"a\") }\n", &cases);
        assert_eq!(values, vec![Some(json!({"a": "é"})); 3]);
        let raw = ["file(\"a\")", "trimspace(file(\"a\"))", "sha1(file(\"a\"))", "templatefile(\"a\", {})"];
        assert_unknown(&repository, &raw);
    }
}

#[test]
fn what_may_hold_a_secret_is_not_read() {
    let files = [
        (".git/config", "hunter2"),
        (".terraform/terraform.tfstate", "hunter2"),
        (".terraform/modules/modules.json", "hunter2"),
        (".terraform/modules/m/.git/config", "hunter2"),
        ("sub/.env", "hunter2"),
        ("terraform.tfstate.backup", "hunter2"),
        ("env/Prod.TFVARS", "a = 1"),
        ("pulled.json", r#"{"serial": 1, "lineage": "hunter2"}"#),
        ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----"),
    ];
    let repository = Repository::of(&files);
    let mut names = Vec::from_iter(files.map(|(name, _)| name));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(".git/config", repository.root.directory.join("link")).unwrap();
        names.push("link");
    }
    for name in names {
        let cases = ["file(@)", "filebase64(@)", "templatefile(@, {})"].map(|it| it.replace('@', &format!("{name:?}")));
        assert_unknown(&repository, &cases.each_ref().map(String::as_str));
    }
    assert_unknown(&repository, &[r#"fileset(".git", "*")"#]);
}

#[test]
fn a_fetched_module_reads_its_own_files_wherever_they_are() {
    let data = Repository::of(&[
        ("modules/modules.json", r#"{"Modules": [{"Key": "m", "Source": "a/b/c", "Dir": ".terraform/modules/m"}]}"#),
        (
            "modules/m/main.tf",
            "output \"own\" { value = file(\"${path.module}/a\") }\noutput \"path\" { value = path.module }",
        ),
        ("modules/m/a", "text"),
    ]);
    let mut repository = Repository::of(&[]);
    repository.root.data_directory = data.root.directory.clone();
    let values = evaluate_in(&repository, "module \"m\" { source = \"a/b/c\" }\n", &["module.m.own", "module.m.path"]);
    assert_eq!(values, [Some(json!("text")), None]);
}

#[cfg(unix)]
#[test]
fn what_is_outside_is_refused_by_name_whether_it_is_there_or_not() {
    let outside = Repository::of(&[("there", "hunter2")]);
    let (repository, folder) = (Repository::of(&[]), &outside.root.directory);
    std::os::unix::fs::symlink(folder, repository.root.directory.join("link")).unwrap();
    let sibling = format!("../{}", folder.file_name().unwrap().display());
    for way in [&*sibling, folder.to_str().unwrap(), "link", "~"] {
        for name in ["there", "absent"] {
            for call in ["try(file(@), 1)", "fileexists(@)", "filemd5(@)", "templatefile(@, {})", "fileset(@, \"*\")"] {
                let words = format!("main.tf:2 reads {way}/{name}, which leads outside the repository");
                assert_refused(&repository, &call.replace('@', &format!("\"{way}/{name}\"")), &words);
            }
        }
    }
    assert_refused(&repository, "fileset(\".\", \"**\")", "leads outside");
    outside.write("modules/m/a", "hunter2");
    std::os::unix::fs::symlink(folder, &repository.root.data_directory).unwrap();
    assert_refused(&repository, "file(\".terraform/modules/m/a\")", "leads outside");
    assert_eq!(evaluate_in(&repository, "", &["true ? 1 : file(\"link/there\")"]), [Some(json!(1))]);
}

#[cfg(unix)]
#[test]
fn a_pipe_or_a_loop_of_links_is_refused() {
    let repository = Repository::of(&[]);
    assert!(
        std::process::Command::new("mkfifo").arg(repository.root.directory.join("pipe")).status().unwrap().success()
    );
    std::os::unix::fs::symlink("loop", repository.root.directory.join("loop")).unwrap();
    assert_refused(&repository, "file(\"pipe\")", "reads pipe, which is not a regular");
    assert_refused(&repository, "file(\"loop\")", "reads loop, which is not a regular");
}

#[test]
fn data_past_a_limit_is_refused() {
    let laughs = (1..30).map(|at| format!("l{at}: &l{at} [{}]\n", format!("*l{}, ", at - 1).repeat(9)));
    let keys = String::from_iter((0..1000).map(|at| format!("k{at}: 1, ")));
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for (text, call, words) in [
        (
            "l0: &l0 a\n".to_owned() + &String::from_iter(laughs),
            "yamldecode(file(@))",
            "reads a, which is past the limit of 500000",
        ),
        (format!("- &a {{{keys}}}\n") + &"- <<: *a\n".repeat(1000), "yamldecode(file(@))", "500000 elements"),
        (nested(70), "yamldecode(file(@))", "64 levels"),
        (nested(20_000), "yamldecode(file(@))", "64 levels"),
        ("- ".repeat(20_000), "yamldecode(file(@))", "64 levels"),
        (nested(70), "jsondecode(file(@))", "64 levels"),
        (nested(20_000), "jsondecode(file(@))", "64 levels"),
        (" ".repeat(5 << 20), "file(@)", "reads a, which is past the limit of 4 MiB"),
        ("%{if a}".repeat(20_000), "templatefile(@, {})", "64 levels"),
        ("a${templatefile(\"a\", {})}".into(), "templatefile(@, {})", "1000 levels of references"),
    ] {
        assert_refused(&Repository::of(&[("a", &text)]), &call.replace('@', "\"a\""), words);
    }
}

#[test]
fn a_file_is_read_once_for_a_scan_and_each_root_records_it() {
    let repository = Repository::of(&[("main.tf", ""), ("a.yaml", "[1]"), ("teams/deep/b", "")]);
    let (root, data) = (&repository.root, DataFiles::default());
    let (node, variables, ids) =
        (ModuleTree::read(root, &Default::default()).root, RootVariables::default(), HashMap::new());
    let code =
        parse_expression(r#"[yamldecode(file("a.yaml")), fileexists("absent"), fileset("teams", "**")]"#).unwrap();
    let evaluate = || {
        let mut evaluator = Evaluator::new(Terraform::new(root, &node, &variables, &ids, &data));
        let all = evaluator.evaluate(&code, &Scope::default()).unwrap();
        let read = ["a.yaml", "absent", "teams", "teams/deep"].map(|name| root.directory.join(name));
        assert_eq!(evaluator.dialect.files_read, BTreeSet::from(read));
        let Value::List(decoded) = all.items().unwrap()[0].clone() else { panic!("the file holds a list") };
        decoded
    };
    let first = evaluate();
    repository.write("a.yaml", "[2]");
    assert!(std::sync::Arc::ptr_eq(&first, &evaluate()));
}
