//! Against Azurite, Microsoft's storage emulator, which checks signatures and keeps leases.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::azure::mock::{Mock, SECRET, answer};
use crate::model::lock::Release;
use crate::simulator::tls::Certificates;
use crate::terraform::backend::tests::{LOCK_ID, failure, held_lock, locate, lock_info, read};
use crate::terraform::backend::{Backends, LockStatus};
use crate::testing::Azurite;

const KEY: &[u8] = b"the account key";
const BLOB: &str = "states/team a/app.tfstate";

struct Account {
    endpoint: String,
    authorities: String,
    /// Stands for Entra ID.
    mock: Mock,
    client: reqwest::Client,
    _server: Azurite,
}

impl Account {
    async fn start() -> Self {
        let issue = || answer(200, json!({"access_token": Azurite::token(), "expires_in": 3599}));
        let mock = Mock::start(move |seen| seen.is_sign_in().then(issue)).await;
        let Certificates { authority, leaf, leaf_key } = Certificates::generate(&["127.0.0.1"]).unwrap();
        let server = Azurite::start(&BASE64_STANDARD.encode(KEY), &leaf, &leaf_key);
        let authorities = mock.file("both.pem", authority + mock.authority());
        let client = mock.session(&[("SSL_CERT_FILE", &authorities)]).http().clone();
        Self { endpoint: format!("https://127.0.0.1:{}/acct", server.port), authorities, mock, client, _server: server }
    }

    async fn put(&self, path: &str, headers: &[(&str, &str)], body: &'static str) {
        let request = self.client.put(format!("{}/{path}", self.endpoint)).bearer_auth(Azurite::token()).body(body);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        request.header("x-ms-version", "2023-11-03").send().await.unwrap().error_for_status().unwrap();
    }

    fn backends(&self, credential: &[(&str, &str)]) -> Backends {
        let variables = [credential, &[("SSL_CERT_FILE", &self.authorities)]].concat();
        Backends::new(self.mock.session(&variables))
    }

    fn uri(&self, blob: &str, query: &str) -> String {
        format!("azurerm://acct/{blob}?endpoint={}&{query}", self.endpoint)
    }
}

/// An account SAS that may read and list.
fn sas() -> String {
    let signed = "acct\nrl\nb\nco\n\n2099-01-01T00:00:00Z\n\n\n2019-12-12\n";
    let signature = BASE64_STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, KEY), signed.as_bytes()));
    let signature = crate::net::http::encode_query([("sig", signature.as_str())]);
    format!("sv=2019-12-12&ss=b&srt=co&sp=rl&se=2099-01-01T00:00:00Z&{signature}")
}

#[tokio::test]
async fn every_credential_reads_workspaces_and_sees_the_lease() {
    let azurite = Account::start().await;
    azurite.put("states?restype=container", &[], "").await;
    for (suffix, content) in [("", "default"), ("env:dev", "dev"), (".backup", "old")] {
        azurite.put(&format!("{BLOB}{suffix}"), &[("x-ms-blob-type", "BlockBlob")], content).await;
    }

    let (key, sas_variable) = (BASE64_STANDARD.encode(KEY), format!("?{}", sas()));
    let (key, in_variable) = ([("ARM_ACCESS_KEY", key.as_str())], [("ARM_SAS_TOKEN", sas_variable.as_str())]);
    for (credential, query) in
        [(&key[..], String::new()), (&in_variable, String::new()), (&[], sas()), (&[SECRET], String::new())]
    {
        let (backends, uri) = (azurite.backends(credential), azurite.uri(BLOB, &format!("workspace=*&{query}")));
        assert_eq!(read(&backends, &uri).await.unwrap(), ["default", "dev"]);
        let state = &locate(&backends, &uri).await.unwrap()[1];
        assert_eq!(state.observe().await.unwrap().lock, LockStatus::Free);
    }

    let backends = azurite.backends(&key);
    for pattern in ["states/**/*.tfstate", "states/team*/app.*"] {
        assert_eq!(read(&backends, &azurite.uri(pattern, "")).await.unwrap(), ["default", "dev"]);
    }
    let matched = locate(&backends, &azurite.uri("states/**", "workspace=dev")).await.unwrap();
    assert_eq!(matched.iter().map(|state| &state.name).collect::<Vec<_>>(), [&format!("azurerm://acct/{BLOB}env:dev")]);
    let nothing = locate(&backends, &azurite.uri("states/*.tfstate", &sas())).await.err().unwrap();
    assert!(nothing.is::<crate::terraform::backend::NoMatch>() && !nothing.to_string().contains("sig="));
    let wrong_key = azurite.backends(&[("ARM_ACCESS_KEY", "d3Jvbmc=")]);
    let refused = failure(&wrong_key, &azurite.uri(BLOB, "")).await;
    assert!(refused.contains("ARM_ACCESS_KEY"), "{refused}");
    assert!(
        failure(&backends, &azurite.uri(BLOB, "workspace=prod")).await.contains("no blob team a/app.tfstateenv:prod")
    );
    assert!(failure(&backends, &azurite.uri("other/app", "")).await.contains("no container other"));

    // As Terraform does it: the lease, and then the info.
    let dev = format!("{BLOB}env:dev");
    let state = locate(&backends, &azurite.uri(&dev, "")).await.unwrap().remove(0);
    let before = state.observe().await.unwrap();
    let acquire =
        [("x-ms-lease-action", "acquire"), ("x-ms-lease-duration", "-1"), ("x-ms-proposed-lease-id", LOCK_ID)];
    azurite.put(&format!("{dev}?comp=lease"), &acquire, "").await;
    let bare = held_lock(&state).await;
    let names_the_blob =
        |words: &[String]| words.ends_with(&["--blob-name".into(), "team a/app.tfstateenv:dev".into()]);
    assert!(
        bare.since.is_some() && matches!(&bare.release, Release::Command(words) if names_the_blob(words)),
        "{bare:?}"
    );
    let info = BASE64_STANDARD.encode(lock_info());
    azurite
        .put(&format!("{dev}?comp=metadata"), &[("x-ms-lease-id", LOCK_ID), ("x-ms-meta-Terraformlockid", &info)], "")
        .await;
    let lock = held_lock(&state).await;
    assert_eq!(lock.release, Release::ForceUnlock(LOCK_ID.into()));
    let opened = state.open().await.unwrap().observation;
    assert_eq!(opened.lock, LockStatus::Held(lock.into()));
    assert_ne!(opened.version, before.version);

    azurite
        .put(&format!("{dev}?comp=lease"), &[("x-ms-lease-action", "release"), ("x-ms-lease-id", LOCK_ID)], "")
        .await;
    assert_eq!(state.observe().await.unwrap().lock, LockStatus::Free);
}
