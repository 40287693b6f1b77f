//! A running `azdrift serve`.

use std::fs::File;
use std::process::Command;
use std::time::{Duration, Instant};

use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::harness::Scene;
use crate::simulator::entra::SECRET_MARK;
use crate::testing::{Process, free_port};

pub const TOKEN: &str = "an-api-token-for-tests";
/// A leap day, so that a test sees only the scan at start and those that it asks for.
pub const RARELY: &str = "0 3 29 2 *";

pub struct Daemon {
    pub process: Process,
    pub port: u16,
    log: std::path::PathBuf,
    client: reqwest::Client,
    runtime: Runtime,
}

/// Polls until `holds` does. The limit only bounds a test that has already failed.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(150), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Daemon {
    /// On the scene's states, with [`TOKEN`], and past its first scan unless the schedule is off.
    pub fn start(scene: &Scene, flags: &[&str]) -> Self {
        let daemon = Self::start_without_waiting(scene, flags);
        if !flags.contains(&"off") {
            eventually("the first scan", || {
                ["scanned", "already stored", "scan failed"].iter().any(|end| daemon.log().contains(end))
            });
        }
        daemon
    }

    pub fn start_without_waiting(scene: &Scene, flags: &[&str]) -> Self {
        let mut command = scene.command_on_states("serve");
        command.env("AZDRIFT_API_TOKEN", TOKEN).args(flags);
        if !flags.contains(&"--schedule") {
            command.args(["--schedule", RARELY]);
        }
        Self::of(scene, &mut command)
    }

    /// Runs any command that takes `--listen`.
    pub fn of(scene: &Scene, command: &mut Command) -> Self {
        let port = free_port();
        let log = scene.folder.join(format!("{port}.log"));
        let file = File::create(&log).unwrap();
        command.args(["--listen", &format!("127.0.0.1:{port}")]).stdout(file.try_clone().unwrap()).stderr(file);
        let mut process = Process::spawn(command);
        process.wait_for_port(port);
        let client =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).pool_max_idle_per_host(0);
        Self {
            process,
            port,
            log,
            client: client.build().unwrap(),
            runtime: Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    /// With no slash at the end.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn log(&self) -> String {
        let log = std::fs::read_to_string(&self.log).unwrap();
        assert!(!log.contains(SECRET_MARK) && !log.contains(TOKEN), "a secret was logged: {log}");
        log
    }

    /// With the token.
    pub fn call(&self, method: &str, path: &str, body: &str) -> (u16, HeaderMap, String) {
        let bearer = format!("Bearer {TOKEN}");
        self.call_with(method, path, &[("authorization", &bearer), ("content-type", "application/json")], body)
    }

    pub fn call_with(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> (u16, HeaderMap, String) {
        let request =
            self.client.request(method.parse().unwrap(), format!("{}{path}", self.url())).body(body.to_owned());
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (status, headers, text) = self.runtime.block_on(async {
            let reply = request.send().await.unwrap();
            (reply.status().as_u16(), reply.headers().clone(), reply.text().await.unwrap())
        });
        assert!(!text.contains(SECRET_MARK), "{path} holds a secret");
        (status, headers, text)
    }

    pub fn json(&self, method: &str, path: &str) -> Value {
        let (status, _, text) = self.call(method, path, "");
        assert!((200..300).contains(&status), "{method} {path}: {status} {text}");
        serde_json::from_str(&text).unwrap()
    }

    /// Scans now, and returns the report.
    pub fn scan(&self) -> Value {
        self.json("POST", "/api/v1/scans?wait=true")
    }
}
