//! The daemon's memory, while pipelines post plans at both limits at once.

use std::thread::scope;

use serde_json::{Value, json};

use super::cost::peak_mebibytes;
use crate::daemon::Daemon;
use crate::harness::*;
use crate::limits::{post_plan, status};
use crate::simulator::estate::spoke::NETWORK;
use crate::with_plans::change;

const LARGEST: usize = 128 << 20;
const FINDINGS: usize = 20_000;
const SENDERS: usize = 4;

#[test]
#[ignore = "a benchmark: run scripts/bench"]
fn posted_at_once() {
    let scene = Scene::healthy();
    let network = scene.edit(|estate| estate.attributes(SPOKE, NETWORK).clone());
    let entry = |number: usize, after: &Value| {
        change(&format!("module.copy_{number:06}.{NETWORK}"), &["update"], network.clone(), after.clone()).to_string()
    };
    let mut retagged = network.clone();
    retagged["tags"] = json!({"owner": "payments"});
    let mut respelled = network.clone();
    respelled["location"] = json!("North Europe");
    let count = LARGEST / (entry(0, &retagged).len().max(entry(0, &respelled).len()) + 1) - 1;
    let after = |number| if number < FINDINGS { &respelled } else { &retagged };
    let changes: Vec<_> = (0..count).map(|number| entry(number, after(number))).collect();
    let plan = format!(r#"{{"format_version":"1.2","resource_changes":[{}]}}"#, changes.join(","));

    let daemon = Daemon::start(&scene, &[]);
    let peak_with = |senders: usize| {
        let post = || assert_eq!(status(post_plan(&daemon, plan.len(), plan.as_bytes())), "200");
        scope(|threads| (0..senders).for_each(|_| _ = threads.spawn(post)));
        peak_mebibytes(&daemon)
    };
    let (one, many) = (peak_with(1), peak_with(SENDERS));
    assert_eq!(daemon.json("GET", "/api/v1/report")["findings"].as_array().unwrap().len(), FINDINGS);
    println!("a plan of {} MiB, {count} changes and {FINDINGS} findings:", plan.len() >> 20);
    println!("  a peak of {one} MiB for one, and {many} MiB for {SENDERS} at once");
}
