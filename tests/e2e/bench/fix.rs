//! What working out the edits adds to a scan, beside what reading the repository does.

use std::fs;

use serde_json::json;

use super::cost::Cost;
use super::landing_zone::{healthy_zone, spoke};
use super::roots;
use super::stage::Stage;

const RUNS: usize = 3;
const SPOKES: usize = 250;

/// The seconds that the repository adds, and those that two edits in each spoke's root add to that.
fn compare(hubs: usize) -> (f64, f64) {
    let mut estate = healthy_zone(SPOKES);
    for spoke in (0..SPOKES).map(spoke) {
        estate.cloud.body(&spoke.group())["tags"]["team"] = json!("portal");
        estate.set(&spoke.subnet("front"), "privateEndpointNetworkPolicies", "NetworkSecurityGroupEnabled");
    }
    let stage = Stage::new(estate, hubs);
    let states = fs::read_dir(stage.folder()).unwrap().map(|entry| entry.unwrap().path());
    for state in Vec::from_iter(states.filter(|path| path.extension().is_some_and(|end| end == "tfstate"))) {
        roots::write(&stage.folder().join("repo"), &state);
    }
    let edits = 2 * SPOKES * hubs;
    let run = |words: &[&str]| stage.measure(stage.command().args(words).args(["--settle", "0s"]));
    // With --undo it reads the code, and works out no edit.
    let commands = [
        &["fix", "--undo", "--state", "*.tfstate"][..],
        &["fix", "--undo", "--repo", "repo"],
        &["fix", "--repo", "repo"],
    ];
    run(commands[2]).1.exits(0).says(&format!("The patch is for {edits} findings"));
    let turns = Vec::from_iter((0..RUNS).map(|_| commands.map(|words| run(words).0)));
    let [states, code, fix] = [0, 1, 2].map(|at| {
        let mut costs: Vec<&Cost> = turns.iter().map(|turn| &turn[at]).collect();
        costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        costs[RUNS / 2]
    });
    println!(
        "{edits} edits in {} roots\n  the states alone: {states}\n  the repository:   {code}\n  the patch:        {fix}",
        SPOKES * hubs
    );
    let (reading, mending) = (code.seconds - states.seconds, fix.seconds - code.seconds);
    println!("  the edits add {:.2} times what the repository does", mending / reading);
    (reading, mending)
}

#[test]
#[ignore = "a benchmark: run scripts/bench"]
fn a_thousand_edits_and_ten_times_that() {
    let [small, large] = [2, 20].map(compare);
    println!(
        "ten times the roots take {:.1} times as long to read, and {:.1} to mend",
        large.0 / small.0,
        large.1 / small.1
    );
}
