//! What a run of a program costs. Memory is read from Linux's `/proc`.

use std::fmt;
use std::fs;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use crate::daemon::Daemon;

pub struct Cost {
    pub seconds: f64,
    pub requests: usize,
    pub mebibytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.2} s, {} ARM requests, {:.0} MiB", self.seconds, self.requests, self.mebibytes)
    }
}

impl Cost {
    /// `requests` is the server's running count.
    pub fn of(command: &mut Command, requests: &AtomicUsize) -> (Self, ExitStatus) {
        requests.store(0, Ordering::Relaxed);
        let started = Instant::now();
        let mut child = command.spawn().unwrap();
        let pid = child.id().to_string();
        scope(|threads| {
            let end = threads.spawn(|| (child.wait().unwrap(), started.elapsed()));
            let mut peak = 0;
            while !end.is_finished() {
                peak = peak.max(peak_kibibytes(&pid));
                // Often enough for a short run, and no burden on a long one.
                sleep(Duration::from_millis(2) + started.elapsed() / 200);
            }
            assert!(peak > 0, "the benchmark needs Linux's /proc");
            let (status, time) = end.join().unwrap();
            let requests = requests.load(Ordering::Relaxed);
            (Self { seconds: time.as_secs_f64(), requests, mebibytes: peak as f64 / 1024.0 }, status)
        })
    }
}

pub fn peak_mebibytes(daemon: &Daemon) -> u64 {
    peak_kibibytes(&daemon.process.child.id().to_string()) / 1024
}

/// Of a process and its descendants, as Terraform's providers are. One that has ended counts as 0.
fn peak_kibibytes(pid: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let own = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String = threads.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
    own.unwrap_or(0) + children.split_whitespace().map(peak_kibibytes).sum::<u64>()
}
