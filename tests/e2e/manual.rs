//! The manual's commands run, its samples are real output, and its links lead somewhere.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::harness::*;
use crate::simulator::estate::parts;
use crate::testing::{Terraform, tool};

const README: &str = include_str!("../../README.md");

pub fn code_blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn code_lines(language: &'static str) -> Vec<&'static str> {
    code_blocks(README, language).flat_map(str::lines).filter(|line| !line.is_empty()).collect()
}

/// An ellipsis stands for what was cut to fit the page.
#[track_caller]
fn assert_printed(sample: &str, output: &str) {
    for line in sample.lines() {
        let fits = |printed: &str| line.split('…').all(|part| printed.contains(part));
        assert!(output.lines().any(fits), "{line}\nis not in\n{output}");
    }
}

#[test]
fn the_readmes_commands_run() {
    let scene = Scene::healthy();
    scene
        .write("plan.json", json!({"format_version": "1.2", "planned_values": {}, "resource_changes": []}).to_string());
    let lines = code_lines("sh").into_iter().filter(|line| !line.starts_with("scripts/test"));
    let commands: Vec<Vec<String>> =
        lines.map(|line| shlex::split(&line.replace("cargo run --", "azdrift")).unwrap()).collect();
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
    assert_printed(&sample.join("\n"), &demo.stdout);
    assert_printed(code_blocks(README, "diff").next().unwrap(), &Scene::healthy().run(&["demo", "--fix"]).stdout);
}

/// The simulator takes no writes, so the example's resources are there already, and the first apply imports them.
#[test]
fn the_walkthrough_leads_from_the_demo_to_a_clean_plan() {
    let group = format!("/subscriptions/{}/resourceGroups/rg-azdrift-walkthrough", shop().subscription);
    let network = parts::network_id(&group, "virtualNetworks", "vnet-walkthrough");
    let subnet = |name: &str| format!("{network}/subnets/{name}");
    let scene = Scene::after(|estate| {
        let subnets = [("web", "10.42.1.0/24"), ("data", "10.42.2.0/24")]
            .map(|(name, range)| parts::subnet(&subnet(name), range));
        for mut part in [parts::group(&group, ""), parts::network(&network, "10.42.0.0/16")].into_iter().chain(subnets)
        {
            part.body.as_object_mut().unwrap().remove("tags");
            part.body.get_mut("location").into_iter().for_each(|location| *location = json!("westeurope"));
            estate.create(part);
        }
    });
    let terraform = Terraform::init(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/walkthrough"));
    let folder = terraform.folder();
    let imports = [
        ("azurerm_resource_group.this", group.clone()),
        ("azurerm_virtual_network.this", network.clone()),
        (r#"azurerm_subnet.this["web"]"#, subnet("web")),
        (r#"azurerm_subnet.this["data"]"#, subnet("data")),
    ];
    let blocks = imports.map(|(to, id)| format!("import {{\n  to = {to}\n  id = {id:?}\n}}\n"));
    fs::write(folder.join("existing.tf"), blocks.concat()).unwrap();
    for (name, program) in
        [("azdrift", binary()), ("terraform", tool("terraform")), ("sh", "/bin/sh".into()), ("cat", tool("cat"))]
    {
        symlink(program, folder.join(name)).unwrap();
    }

    let (mut output, mut commands) = (String::new(), 0);
    for block in include_str!("../../docs/walkthrough.md").split("```").skip(1).step_by(2) {
        let Some(script) = block.strip_prefix("sh\n") else {
            assert_printed(block.strip_prefix("text\n").unwrap(), &output);
            continue;
        };
        output.clear();
        for line in script.lines() {
            if let Some((key, value)) =
                line.strip_prefix("az group update ").and_then(|it| it.rsplit('.').next()?.split_once('='))
            {
                scene.edit(|estate| estate.cloud.body(&group)["tags"] = json!({key: value}));
                continue;
            }
            let mut shell = Command::new("/bin/sh");
            shell.env_clear().args(["-c", line]).current_dir(folder);
            for of in [terraform.command(), scene.command()] {
                shell.envs(of.get_envs().filter_map(|(name, value)| Some((name, value?))));
            }
            shell.env("PATH", folder).env("ARM_SUBSCRIPTION_ID", shop().subscription);
            shell.envs([("TF_CLI_ARGS_apply", "-auto-approve"), ("ARM_PROVIDER_ENHANCED_VALIDATION", "false")]);
            let code = line.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
            output += &scene.finish(&mut shell).exits(code).stdout;
            commands += 1;
            if line.starts_with("terraform apply") {
                fs::remove_file(folder.join("existing.tf")).unwrap();
            }
        }
    }
    assert!(commands >= 10);
}

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_kept = |character: &char| character.is_alphanumeric() || " -_".contains(*character);
    headings
        .map(|heading| heading.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-"))
        .collect()
}

#[test]
fn every_link_in_the_manual_leads_somewhere_and_the_readme_leads_to_every_page() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in docs.chain([root.join("README.md")]).filter(|path| path.extension().is_some_and(|end| end == "md")) {
        let name = page.strip_prefix(root).unwrap().display().to_string();
        assert!(name == "README.md" || README.contains(&format!("]({name})")), "the README has no link to {name}");
        for rest in fs::read_to_string(&page).unwrap().split("](").skip(1).filter(|rest| !rest.starts_with("http")) {
            let link = rest.split(')').next().unwrap();
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|own| own == anchor);
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{name} links to {link}");
        }
    }
}
