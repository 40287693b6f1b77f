//! Azurite, Microsoft's storage emulator, over HTTPS on loopback.

use std::fs;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;
use tempfile::TempDir;

use super::{Process, free_port, tool};

/// Has one account, `acct`. Stopped when dropped.
pub struct Azurite {
    pub port: u16,
    _process: Process,
    _folder: TempDir,
}

impl Azurite {
    /// The account's key is in base64. The certificate and its key are PEM texts.
    pub fn start(account_key: &str, leaf: &str, leaf_key: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        fs::write(folder.path().join("leaf.pem"), leaf).unwrap();
        fs::write(folder.path().join("leaf.key"), leaf_key).unwrap();
        let mut process = Process::spawn(
            Command::new(tool("azurite-blob"))
                .env("AZURITE_ACCOUNTS", format!("acct:{account_key}"))
                .args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string(), "--oauth", "basic", "--silent"])
                .args(["--inMemoryPersistence", "--disableTelemetry", "--cert", "leaf.pem", "--key", "leaf.key"])
                .current_dir(&folder)
                .stdout(Stdio::null()),
        );
        process.wait_for_port(port);
        Self { port, _process: process, _folder: folder }
    }

    /// Azurite checks a token's claims, but not its signature.
    pub fn token() -> String {
        let now = chrono::Utc::now().timestamp();
        let (iss, aud) = ("https://sts.windows.net/tenant/", "https://storage.azure.com");
        let claims = json!({"iss": iss, "aud": aud, "iat": now - 60, "nbf": now - 60, "exp": now + 3600});
        [json!({"alg": "none"}), claims, json!("")]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".")
    }
}
