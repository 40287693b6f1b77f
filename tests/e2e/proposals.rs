//! The example pipelines' pull requests: their own steps, a real Git remote, and stand-ins for `gh` and `az`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use chrono::TimeDelta;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::*;
use crate::pipelines::{FILES, script};
use crate::root::Root;
use crate::simulator::estate::parts::{self, network_id};
use crate::testing::tool;

/// Lists what is in the file `open`, and records every other call with the description that it was given.
const FORGE: &str = r#"#!/bin/sh
[ "${0##*/}" = gh ] || [ "$1" = repos ] || exit 0
[ "$1" = repos ] && shift
if [ "$2" = list ]; then exec cat "$FORGE_FOLDER/open"; fi
printf '%s\n' "$2" >>"$FORGE_FOLDER/calls"
while [ $# -gt 0 ]; do
  case $1 in
    --body-file) cat "$2" >"$FORGE_FOLDER/description" ;;
    --description) printf '%s\n' "$2" >"$FORGE_FOLDER/description" ;;
    abandoned) echo abandoned >>"$FORGE_FOLDER/calls" ;;
  esac
  shift
done
"#;
const PROGRAMS: [&str; 14] = [
    "base64",
    "bash",
    "cat",
    "comm",
    "sort",
    "xargs",
    "dirname",
    "git",
    "jq",
    "mkdir",
    "mktemp",
    "mv",
    "rm",
    "terraform",
];
const BRANCH: &str = "azdrift/shop";

struct Forge {
    file: &'static str,
    home: TempDir,
    checkout: PathBuf,
}

impl Forge {
    /// Makes a repository of `checkout`, and pushes it to a remote of its own.
    fn of(file: &'static str, checkout: &Path) -> Self {
        let forge = Self { file, home: TempDir::new().unwrap(), checkout: checkout.to_owned() };
        fs::create_dir(forge.path("bin")).unwrap();
        PROGRAMS.iter().for_each(|name| symlink(tool(name), forge.path("bin").join(name)).unwrap());
        symlink(binary(), forge.path("bin/azdrift")).unwrap();
        fs::write(forge.path("forge"), FORGE).unwrap();
        // By another process: Linux refuses to execute a file that a fork of this one holds open for writing.
        let install = "for name in gh az; do install forge bin/$name; done";
        Run::of(Command::new("/bin/sh").args(["-ec", install]).current_dir(forge.path(""))).exits(0);
        forge.lists(json!([]));
        for folder in [".github", ".pipelines"].map(|name| checkout.join(name)) {
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("mend-the-code.sh"), include_str!("../../examples/mend-the-code.sh")).unwrap();
            fs::write(folder.join("plan-state.sh"), include_str!("../../examples/plan-state.sh")).unwrap();
        }
        forge.git("init --quiet --initial-branch main && git add *.tf && git commit --quiet --allow-empty -m Start");
        forge.git(r#"init --quiet --bare "$HOME/remote" && git config remote.origin.url "$HOME/remote""#);
        forge.git("push --quiet origin main");
        forge
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Where the mend job leaves a team's files. On Azure they reach the next job as an artifact.
    fn artifact(&self, team: &str) -> PathBuf {
        self.path(if self.file == FILES[0] { "mend" } else { "mend-shop" }).join(team)
    }

    fn bash(&self, text: &str, signed_in: Option<Command>) -> Run {
        let mut bash = Command::new(tool("bash"));
        bash.env_clear().current_dir(&self.checkout).args(["-eo", "pipefail", "-c", text]);
        for (name, value) in signed_in.iter().flat_map(Command::get_envs) {
            let Some(value) = value else { continue };
            bash.env(name, value).env(name.to_str().unwrap().replace("ARM_", "AZURESUBSCRIPTION_"), value);
        }
        let folders = ["HOME", "RUNNER_TEMP", "AGENT_TEMPDIRECTORY", "PIPELINE_WORKSPACE", "FORGE_FOLDER"];
        bash.envs(folders.map(|name| (name, self.home.path()))).env("PATH", self.path("bin"));
        bash.envs([("TEAM", "shop"), ("STATES", "*"), ("AZURESUBSCRIPTION_SERVICE_CONNECTION_ID", "")]);
        bash.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("AZURE_DEVOPS_EXT_PAT", "token")]);
        Run::of(&mut bash)
    }

    #[track_caller]
    fn git(&self, arguments: &str) -> String {
        let person = "export GIT_{AUTHOR,COMMITTER}_NAME=Kim GIT_{AUTHOR,COMMITTER}_EMAIL=kim@example.com";
        self.bash(&format!("{person}; git {arguments}"), None).exits(0).stdout.clone()
    }

    fn remote(&self, arguments: &str) -> String {
        self.git(&format!("--git-dir \"$HOME/remote\" {arguments}"))
    }

    fn tip(&self) -> String {
        self.remote(&format!("for-each-ref --format='%(objectname)' refs/heads/{BRANCH}"))
    }

    fn lists(&self, open: Value) {
        fs::write(self.path("open"), open.to_string()).unwrap();
    }

    fn is_open(&self) {
        self.lists(json!([{"number": 7, "isCrossRepository": false, "pullRequestId": 7}]));
    }

    fn leave(&self, team: &str, patch: &str) {
        fs::create_dir_all(self.artifact(team)).unwrap();
        fs::write(self.artifact(team).join("patch"), patch).unwrap();
        fs::write(self.artifact(team).join("description.md"), "This `$(id)` is \"text\".\n\n- Two\n").unwrap();
    }

    /// The step's exit code, and what it asked of the forge.
    fn propose(&self) -> (i32, String) {
        fs::write(self.path("calls"), "").unwrap();
        let run = self.bash(&script(self.file, "Propose the edits"), None);
        assert!(run.code != 0 || run.stderr.is_empty(), "{run}");
        (run.code, self.read("calls").split_whitespace().collect::<Vec<_>>().join(" "))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

fn patch(team: &str) -> String {
    format!("--- a/main.tf\n+++ b/main.tf\n@@ -1 +1 @@\n-team = \"shop\"\n+team = \"{team}\"\n")
}

fn plain_checkout() -> TempDir {
    let checkout = TempDir::new().unwrap();
    fs::write(checkout.path().join("main.tf"), "team = \"shop\"\n").unwrap();
    checkout
}

#[test]
fn one_pull_request_is_opened_kept_up_to_date_and_closed() {
    for (file, update, close) in [(FILES[0], "edit", "close"), (FILES[1], "update", "update abandoned")] {
        let checkout = plain_checkout();
        let forge = Forge::of(file, checkout.path());
        assert_eq!(forge.propose(), (0, String::new()), "no team has finished");
        forge.leave("shop", "");
        assert_eq!(forge.propose(), (0, String::new()), "nothing to do");

        forge.lists(json!([{"number": 9, "isCrossRepository": true, "pullRequestId": 9, "forkSource": {}}]));
        forge.leave("shop", &patch("till"));
        assert_eq!(forge.propose(), (0, "create".to_owned()));
        assert_eq!(forge.read("description"), "This `$(id)` is \"text\".\n\n- Two\n");
        assert_eq!(forge.remote(&format!("show {BRANCH}:main.tf")), "team = \"till\"\n");

        forge.is_open();
        let first = forge.tip();
        forge.git("commit --quiet --allow-empty -m Later && git push --quiet origin main");
        assert_eq!((forge.propose(), forge.tip()), ((0, update.to_owned()), first));
        forge.leave("shop", &patch("blog"));
        assert_eq!(forge.propose(), (0, update.to_owned()));
        assert_eq!(forge.remote(&format!("show {BRANCH}:main.tf")), "team = \"blog\"\n");
        assert_eq!(forge.remote(&format!("rev-list --count main..{BRANCH}")), "1\n");

        forge.leave("shop", "");
        assert_eq!((forge.propose(), forge.tip()), ((0, close.to_owned()), String::new()));
        assert_eq!(forge.remote("show main:main.tf"), "team = \"shop\"\n");
    }
}

#[test]
fn a_persons_commit_is_kept_and_one_teams_failure_stops_no_other() {
    let checkout = plain_checkout();
    let forge = Forge::of(FILES[0], checkout.path());
    forge.leave("blog", "This is no patch.\n");
    forge.leave("shop", &patch("till"));
    assert_eq!(forge.propose(), (1, "create".to_owned()));
    fs::remove_dir_all(forge.artifact("blog")).unwrap();

    forge.is_open();
    let tip = forge.tip();
    let theirs = forge.git(&format!("commit-tree -m Mine -p {0} {0}^{{tree}}", tip.trim()));
    forge.git(&format!("push --quiet origin {}:refs/heads/{BRANCH}", theirs.trim()));
    for patch in [patch("blog"), String::new()] {
        forge.leave("shop", &patch);
        assert_eq!((forge.propose(), forge.tip()), ((0, String::new()), theirs.clone()));
    }
}

#[test]
fn only_the_job_that_proposes_can_write_and_it_cannot_reach_azure() {
    let examples =
        [include_str!("../../examples/github-actions.yml"), include_str!("../../examples/azure-pipelines.yml")];
    for (text, rights) in examples.into_iter().zip([["contents: write", "github.token"], ["$(REPOSITORY_TOKEN)"; 2]]) {
        let (others, last) = text.split_once("  # The only job that can write").unwrap();
        assert!(rights.iter().all(|right| last.contains(right) && !others.contains(right)));
        assert!(["id-token", "azureSubscription", "mend-the-code.sh plan"].iter().all(|it| !last.contains(it)));
    }
}

#[test]
fn a_portal_edit_becomes_a_pull_request_whose_plan_is_empty() {
    let group = format!("/subscriptions/{}/resourceGroups/rg-app", shop().subscription);
    let table = network_id(&group, "routeTables", "routes");
    let scene = Scene::after(|estate| {
        estate.create(parts::group(&group, "app"));
        estate.create(parts::route_table(&table).tagged(json!({"team": "shop"})));
    });
    let code = |team: &str| {
        format!(
            "locals {{\n  team = {team:?}\n}}\n\nresource \"azurerm_route_table\" \"app\" {{\n  name                = \"routes\"\n  \
             resource_group_name = \"rg-app\"\n  location            = {:?}\n  tags                = {{ team = local.team }}\n}}\n",
            parts::LOCATION
        )
    };
    let root = Root::imported(scene, &code("shop"), &[("azurerm_route_table.app".to_owned(), table.clone())]);
    root.write("imports.tf", "");
    root.write("azdrift.toml", "database = 'sqlite://daemons.db'\n[[repo]]\npath = '.'\n");
    root.scene.edit(|estate| {
        estate.cloud.body(&table)["tags"]["team"] = json!("till");
        estate.cloud.log(&table, "write", "Succeeded", "kim@example.com", TimeDelta::hours(3));
    });
    for file in FILES {
        let forge = Forge::of(file, root.terraform.folder());
        let step = |name| forge.bash(&script(file, name), Some(root.simulated(root.terraform.command())));
        step("Edit the code").exits(0);
        step("Plan the edits").exits(0);
        if file == FILES[1] {
            fs::rename(forge.path("mend"), forge.path("mend-shop")).unwrap();
        }
        forge.git("checkout --quiet -- .");
        assert_eq!(forge.propose(), (0, "create".to_owned()));
        assert_eq!(forge.remote(&format!("show {BRANCH}:main.tf")), code("till"));
        assert_eq!(forge.remote(&format!("diff --name-only main {BRANCH}")), "main.tf\n");
        let description = forge.read("description");
        for words in [
            r#"`tags.team`: `"shop"` → `"till"`"#,
            "by `kim@example.com` at",
            "`main.tf:2`",
            "edits: 1. To import: 0. To create: 0. To update: 0. To destroy or replace: 0.",
        ] {
            assert!(description.contains(words), "{words} is not in\n{description}");
        }
    }

    assert!(!root.terraform.folder().join("daemons.db").exists());

    // With a gap, an empty patch would close a pull request whose drift is still there.
    root.scene.deny("/routeTables");
    let forge = Forge::of(FILES[0], root.terraform.folder());
    forge.bash(&script(FILES[0], "Edit the code"), Some(root.scene.command())).exits(3);
    forge.is_open();
    assert_eq!(forge.propose(), (0, String::new()));
}
