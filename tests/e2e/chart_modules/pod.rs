//! Runs the rendered containers as processes, each volume being a folder, and publishes commits as git-sync does.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::chart_tools::{Clients, Rendered, list, pod_template, values};
use crate::harness::{Run, Scene, text};
use crate::testing::{Process, tool};

pub struct Pod<'a> {
    scene: &'a Scene,
    rendered: Rendered,
    pub template: Value,
}

/// A container ends with all of its processes.
pub struct Running(pub Process);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &format!("kill -KILL -{}", self.0.child.id())]).status();
    }
}

impl<'a> Pod<'a> {
    pub fn new(scene: &'a Scene, mode: &str, mut estate: Value) -> Self {
        estate["name"] = json!("a");
        let rendered = Clients::new().render(&values(json!({"mode": mode, "estates": [estate]})));
        let (kind, name) = if mode == "cronjob" { ("CronJob", "azdrift-a") } else { ("Deployment", "azdrift") };
        let pod = Self { scene, template: pod_template(rendered.get(kind, name)).clone(), rendered };
        for volume in list(&pod.template["spec"]["volumes"]) {
            let folder = pod.volume(text(&volume["name"]));
            fs::create_dir_all(&folder).unwrap();
            if let Some(name) = volume["configMap"]["name"].as_str() {
                for (file, content) in pod.rendered.get("ConfigMap", name)["data"].as_object().unwrap() {
                    fs::write(folder.join(file), text(content)).unwrap();
                }
            }
        }
        pod
    }

    pub fn volume(&self, name: &str) -> PathBuf {
        self.scene.folder.join("pod").join(name)
    }

    pub fn containers(&self) -> impl Iterator<Item = &Value> {
        ["initContainers", "containers"].into_iter().flat_map(|key| list(&self.template["spec"][key]))
    }

    pub fn container(&self, name: &str) -> &Value {
        self.containers().find(|container| container["name"] == name).unwrap_or_else(|| panic!("there is no {name}"))
    }

    /// Where a container's path is on this machine. Any other text stays.
    pub fn locate(&self, container: &str, path: &str) -> String {
        let on_volume = list(&self.container(container)["volumeMounts"]).iter().find_map(|mount| {
            let rest =
                path.strip_prefix(text(&mount["mountPath"])).filter(|it| it.is_empty() || it.starts_with('/'))?;
            Some(format!("{}{rest}", self.volume(text(&mount["name"])).display()))
        });
        on_volume.unwrap_or_else(|| path.to_owned())
    }

    pub fn command(&self, name: &str, words: &Value) -> Command {
        let words: Vec<_> = list(words).iter().map(|word| self.locate(name, text(word))).collect();
        let [terraform, tofu] = ["terraform", "tofu"].map(|it| tool(it).parent().unwrap().display().to_string());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().env("PATH", format!("{terraform}:{tofu}:/usr/bin:/bin"));
        for variable in list(&self.container(name)["env"]) {
            command.env(text(&variable["name"]), self.locate(name, text(&variable["value"])));
        }
        command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(&self.scene.folder).stdin(Stdio::null());
        command
    }

    pub fn run(&self, name: &str) -> Run {
        Run::of(&mut self.command(name, &self.container(name)["command"]))
    }

    pub fn start(&self, name: &str) -> Running {
        let container = self.container(name);
        let mut process = Running(Process::spawn(self.command(name, &container["command"]).process_group(0)));
        if let Some(probe) = container.pointer("/startupProbe/exec/command") {
            process.0.wait_until(|| self.command(name, probe).status().unwrap().success());
        }
        process
    }

    /// Makes a worktree, swaps the relative link to it, and deletes the one before.
    pub fn sync(&self, commit: &str, files: &[(&str, String)]) {
        let (root, worktree) = (self.volume("git"), format!(".worktrees/{commit}"));
        for (name, content) in files.iter().chain([&(".git", format!("gitdir: ../../.git/worktrees/{commit}\n"))]) {
            self.scene.write(&format!("pod/git/{worktree}/{name}"), content);
        }
        let before = root.join("current").canonicalize();
        symlink(worktree, root.join("tmp-link")).unwrap();
        fs::rename(root.join("tmp-link"), root.join("current")).unwrap();
        before.into_iter().for_each(|folder| fs::remove_dir_all(folder).unwrap());
    }

    /// The checkout as azdrift's container has it.
    pub fn seen(&self) -> PathBuf {
        self.locate("azdrift", "/git/current").into()
    }

    /// A scan with the rendered config.
    pub fn scan(&self) -> Run {
        let config = self.rendered.secret("azdrift-a.config", "azdrift.toml");
        self.scene.write("azdrift.toml", config.replace("/git/current", self.seen().to_str().unwrap()));
        self.scene.run(&["scan", "--config", "azdrift.toml", "--format", "json"])
    }
}
