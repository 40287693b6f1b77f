//! The README's commands run, its sample is real output, and the manual's links lead somewhere.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::harness::*;

const README: &str = include_str!("../../README.md");

fn code_lines(language: &str) -> Vec<&'static str> {
    let blocks = README.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| block.strip_prefix(language))
        .flat_map(str::lines)
        .filter(|line| !line.is_empty())
        .collect()
}

#[test]
fn the_readmes_commands_run() {
    let scene = Scene::healthy();
    scene
        .write("plan.json", json!({"format_version": "1.2", "planned_values": {}, "resource_changes": []}).to_string());
    let lines = code_lines("sh").into_iter().filter(|line| !line.starts_with("scripts/test"));
    let commands: Vec<Vec<String>> =
        lines.map(|line| shlex::split(&line.replace("cargo run --release --", "azdrift")).unwrap()).collect();
    assert!(commands.len() >= 5);
    for words in commands {
        assert_eq!(words[0], "azdrift");
        scene.finish(scene.command().args(&words[1..])).exits(0);
    }
}

#[test]
fn the_readmes_sample_is_what_the_demo_prints() {
    let demo = Scene::healthy().run(&["demo"]);
    let sample = code_lines("text");
    assert!(sample.len() > 5);
    for line in sample {
        // An ellipsis stands for what was cut to fit the page.
        let fits = |printed: &str| line.split('…').all(|part| printed.contains(part));
        assert!(demo.stdout.lines().any(fits), "the demo does not print: {line}");
    }
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in docs.chain([root.join("README.md")]).filter(|path| path.extension().is_some_and(|end| end == "md")) {
        for rest in fs::read_to_string(&page).unwrap().split("](").skip(1).filter(|rest| !rest.starts_with("http")) {
            let target = rest.split([')', '#']).next().unwrap();
            assert!(page.parent().unwrap().join(target).exists(), "{} links to {target}", page.display());
        }
    }
}
