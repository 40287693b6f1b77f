//! The daemon's memory, while pipelines post plans of the largest size at once.

use std::thread::scope;

use serde_json::{Value, json};

use super::cost::peak_kibibytes;
use crate::daemon::Daemon;
use crate::harness::*;
use crate::limits::{post_plan, status};
use crate::simulator::estate::spoke::NETWORK;

const LARGEST: usize = 128 << 20;
const SENDERS: usize = 4;

#[test]
#[ignore = "a benchmark: run scripts/bench"]
fn posted_at_once() {
    let scene = Scene::healthy();
    let network = scene.edit(|estate| estate.attributes(SPOKE, NETWORK).clone());
    let change = |number: usize, after: &Value| {
        let address = format!("module.copy_{number:06}.{NETWORK}");
        let change = json!({"actions": ["update"], "before": network, "after": after, "after_unknown": {}});
        json!({"address": address, "mode": "managed", "type": "azurerm_virtual_network", "change": change}).to_string()
    };
    let mut retagged = network.clone();
    retagged["tags"] = json!({"owner": "payments"});
    let count = LARGEST / (change(0, &retagged).len() + 1) - 1;
    let changes: Vec<_> = (0..count).map(|number| change(number, &retagged)).collect();
    let plan = format!(r#"{{"format_version":"1.2","resource_changes":[{}]}}"#, changes.join(","));

    let daemon = Daemon::start(&scene, &[]);
    let peak_with = |senders: usize| {
        let post = || assert_eq!(status(post_plan(&daemon, plan.len(), plan.as_bytes())), "200");
        scope(|threads| (0..senders).for_each(|_| _ = threads.spawn(post)));
        peak_kibibytes(&daemon.process.child.id().to_string()) / 1024
    };
    let (one, many) = (peak_with(1), peak_with(SENDERS));
    println!("a plan of {count} changes: a peak of {one} MiB for one, and {many} MiB for {SENDERS} at once");
}
