//! A root module whose real Terraform and provider talk to the simulator.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;
use crate::testing::Terraform;

pub struct Root {
    pub scene: Scene,
    pub terraform: Terraform,
}

impl Root {
    /// With a provider block, and nothing else.
    pub fn empty(scene: Scene) -> Self {
        let module = tempfile::tempdir().unwrap();
        let provider = format!(
            "provider \"azurerm\" {{\n  features {{}}\n  subscription_id                 = {:?}\n  \
             resource_provider_registrations = \"none\"\n}}\n",
            shop().subscription
        );
        fs::write(module.path().join("provider.tf"), provider).unwrap();
        Self { scene, terraform: Terraform::init(module.path()) }
    }

    /// The real provider writes the state, by importing what the simulator has.
    pub fn imported(scene: Scene, code: &str, imports: &[(String, String)]) -> Self {
        let root = Self::empty(scene);
        let blocks = imports.iter().map(|(to, id)| format!("import {{\n  to = {to}\n  id = {id:?}\n}}\n"));
        root.write("imports.tf", &blocks.collect::<String>());
        root.write("main.tf", code);
        root.run(&["apply", "-auto-approve"]);
        root
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.terraform.folder().join(name), text).unwrap();
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        self.attempt(arguments).exits(0).stdout.clone()
    }

    /// The simulator takes writes only meanwhile.
    #[track_caller]
    pub fn apply(&self, caller: &str) {
        self.scene.world().writer = Some(caller.to_owned());
        self.run(&["apply", "-auto-approve"]);
        self.scene.world().writer = None;
    }

    pub fn attempt(&self, arguments: &[&str]) -> Run {
        Run::of(self.simulated(self.terraform.command()).args(arguments))
    }

    /// With the simulator's endpoints and credential.
    pub fn simulated(&self, mut command: Command) -> Command {
        let ours = self.scene.command();
        let simulated = ours.get_envs().filter(|(name, _)| *name != "PATH");
        command.envs(simulated.filter_map(|(name, value)| Some((name, value?))));
        command.env("ARM_PROVIDER_ENHANCED_VALIDATION", "false");
        command
    }

    /// The addresses that a plan would change.
    pub fn planned(&self) -> BTreeSet<String> {
        let events = self.run(&["plan", "-json"]);
        let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let changes = events.filter(|event| event["type"] == "planned_change");
        changes.map(|event| text(&event["change"]["resource"]["addr"]).to_owned()).collect()
    }

    pub fn findings(&self) -> BTreeMap<String, Value> {
        let run = self.scene.run(&["scan", "--repo", self.terraform.folder().to_str().unwrap(), "--format", "json"]);
        assert_eq!(run.report()["gaps"], json!([]), "{run}");
        run.findings().into_iter().map(|finding| (text(&finding["address"]).to_owned(), finding)).collect()
    }
}
