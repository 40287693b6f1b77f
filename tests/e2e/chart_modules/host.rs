//! A git host on loopback, which serves one repository of modules by git's plain-file protocol over HTTPS.

use std::fs;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::harness::Run;
use crate::simulator::tls::TlsServer;

#[derive(Default)]
pub struct Door {
    /// The `USER:PASSWORD` that it demands.
    pub wants: Option<String>,
    /// Each that it was shown.
    pub shown: Vec<String>,
    pub is_down: bool,
    /// While this is set, requests wait, and are counted.
    pub waiting: Option<usize>,
}

pub struct GitHost {
    pub server: TlsServer,
    pub door: Arc<Mutex<Door>>,
    folder: TempDir,
    _runtime: Runtime,
}

impl GitHost {
    /// The repository is `/modules.git`. Any other refuses everyone.
    pub fn start(wants: Option<&str>) -> Self {
        let (folder, runtime) = (TempDir::new().unwrap(), Runtime::new().unwrap());
        let door = Arc::new(Mutex::new(Door { wants: wants.map(String::from), ..Door::default() }));
        let (files, shared) = (folder.path().join(".git"), Arc::clone(&door));
        let answer = async move |uri: Uri, headers: HeaderMap| {
            while shared.lock().unwrap().waiting.as_mut().map(|count| *count += 1).is_some() {
                tokio::time::sleep(std::time::Duration::from_millis(25)).await;
            }
            let basic = headers.get("authorization").and_then(|it| it.to_str().ok()?.strip_prefix("Basic "));
            let shown = basic.map(|it| String::from_utf8(BASE64_STANDARD.decode(it).unwrap()).unwrap());
            let mut door = shared.lock().unwrap();
            door.shown.extend(shown.clone());
            match uri.path().strip_prefix("/modules.git/").filter(|_| shown == door.wants) {
                _ if door.is_down => StatusCode::SERVICE_UNAVAILABLE.into_response(),
                Some(file) => fs::read(files.join(file)).map_err(|_| StatusCode::NOT_FOUND).into_response(),
                None => (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"git\"")]).into_response(),
            }
        };
        let server = runtime.block_on(TlsServer::start(|_| Router::new().fallback(answer))).unwrap();
        let host = Self { server, door, folder, _runtime: runtime };
        host.git("init");
        host
    }

    fn git(&self, words: &str) {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", "/usr/bin:/bin").current_dir(self.folder.path());
        Run::of(git.args(["-c", "user.name=kim", "-c", "user.email=kim@git.test"]).args(words.split(' '))).exits(0);
    }

    /// Returns the module's source.
    pub fn release(&self, tag: &str, code: &str) -> String {
        fs::write(self.folder.path().join("main.tf"), code).unwrap();
        for words in ["add .", &format!("commit --allow-empty -m {tag}"), &format!("tag {tag}"), "update-server-info"] {
            self.git(words);
        }
        format!("git::https://{}/modules.git?ref={tag}", self.server.host)
    }
}
