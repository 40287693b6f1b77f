//! The daemon's memory, over many scans of many findings.

use serde_json::json;

use super::cost::peak_mebibytes;
use crate::daemon::{Daemon, eventually};
use crate::harness::*;
use crate::notifications::Inbox;

const FINDINGS: usize = 50_000;
const SCANS: usize = 50;

#[test]
#[ignore = "a benchmark: run scripts/bench"]
fn in_the_daemon() {
    let scene = Scene::after(|estate| {
        for number in 0..FINDINGS {
            let id =
                format!("{}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/id-{number}", shop().group());
            estate.cloud.put(&id, json!({"location": "northeurope"}));
        }
    });
    let inbox = Inbox::start();
    scene.write("azdrift.toml", format!("[[notify]]\nname = 'ops'\nkind = 'webhook'\nurl = '{}'", inbox.url));
    // On-demand scans are rationed, so each is prompted by an entry in the Activity Log.
    let daemon = Daemon::start(&scene, &["--config", "azdrift.toml", "--watch", "1s"]);
    let mut peaks = Vec::new();
    for scan in 2..=SCANS {
        scene.edit(|estate| _ = estate.cloud.log(&shop().group(), "write", "Succeeded", "kim", Default::default()));
        eventually("the next scan", || daemon.log().matches("scanned").count() >= scan);
        assert_eq!(daemon.json("GET", "/api/v1/report")["findings"].as_array().unwrap().len(), FINDINGS);
        peaks.push(peak_mebibytes(&daemon));
    }
    println!("{FINDINGS} findings: a peak of {} MiB by scan 2, and {} MiB by scan {SCANS}", peaks[0], peaks[SCANS - 2]);
}
