//! Terraform's `gcs` backend: an object for each workspace, locked by a file beside it.

#[cfg(feature = "google-federation")]
mod federation;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use object_store::StaticCredentialProvider;
use object_store::client::{HttpConnector, ReqwestConnector};
use object_store::gcp::{GcpCredential, GoogleCloudStorage, GoogleCloudStorageBuilder as Builder};
use serde_json::Value;

use super::bucket::{self, Bucket};
use super::kind::{Connection, Guard, Kind, Settings, Way};
use super::listing::{Listing, Signer};
use super::{Address, Backend, DEFAULT_WORKSPACE, LockStatus, Observation, Opened, is_workspace_name};
use super::{address, lock};
use crate::input::Env;

pub static KIND: Kind = Kind {
    blocks: &["gcs"],
    schemes: &["gcs", "gs"],
    settings: &[
        Settings("bucket prefix", Way::Path, Guard::None),
        Settings("credentials", Way::Namesake("GOOGLE_BACKEND_"), Guard::File),
        Settings("impersonate_service_account", Way::Namesake("GOOGLE_BACKEND_"), Guard::None),
        Settings("storage_custom_endpoint", Way::Namesake("GOOGLE_BACKEND_"), Guard::Host),
        Settings("access_token", Way::Variable("GOOGLE_OAUTH_ACCESS_TOKEN"), Guard::None),
        Settings("encryption_key", Way::Variable("GOOGLE_ENCRYPTION_KEY"), Guard::Key),
        Settings("impersonate_service_account_delegates kms_encryption_key", Way::Unused, Guard::None),
        Settings("universe_domain", Way::Unsupported, Guard::None),
        // Terragrunt's own, for making the bucket.
        Settings(
            "project location gcs_bucket_labels skip_bucket_creation skip_bucket_versioning enable_bucket_policy_only",
            Way::Unused,
            Guard::None,
        ),
    ],
    uri: |block| {
        let prefix = block.get("prefix").unwrap_or_default();
        // A block's prefix is a folder, even if it is named like a state.
        let slash = if prefix.ends_with(STATE_SUFFIX) { "/" } else { "" };
        Ok(address::uri("gcs", &format!("{}/{prefix}{slash}", block.need("bucket")?)))
    },
    connect: |it| Box::pin(async move { Ok(Arc::new(Gcs::new(it)?) as _) }),
};

const STATE_SUFFIX: &str = ".tfstate";
const ADVICE: &str = "check the endpoint and any GOOGLE_ENCRYPTION_KEY, \
                      and that the credential has not expired and has the Storage Object Viewer role";
const USE_TOKEN: &str = "set GOOGLE_OAUTH_ACCESS_TOKEN to what `gcloud auth print-access-token` prints";

#[derive(Clone)]
pub struct Gcs {
    bucket: Bucket<GoogleCloudStorage>,
    /// Sends the customer's key, which a lock file is not encrypted with.
    states: Bucket<GoogleCloudStorage>,
    /// Empty, or ends in a slash.
    prefix: String,
    implied_workspace: Option<String>,
}

impl Gcs {
    fn new(Connection { address, env, .. }: Connection<'_>) -> Result<Self> {
        let (name, path) = bucket::split_bucket(address)?;
        address.check_query()?;
        let options = bucket::client_options(env, &["SSL_CERT_FILE"])?;
        let builder = Builder::new().with_bucket_name(name).with_retry(bucket::retries());
        let in_env = env.first(&["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"]);
        // Terraform's endpoint ends in the JSON API's path, and this client speaks the XML API.
        let endpoint = bucket::endpoint(address.endpoint.as_deref().or(in_env).unwrap_or("storage.googleapis.com"))?;
        let origin = endpoint.origin().ascii_serialization();
        let (builder, client) = (builder.with_base_url(&origin), ReqwestConnector::default().connect(&options)?);
        // The library's error can quote the key file.
        let plain = with_credential(builder.clone(), env)?.with_client_options(options.clone()).build().ok();
        let plain = plain.with_context(|| format!("the Google key file is damaged: replace it, or {USE_TOKEN}"))?;
        let keyed = match env.get("GOOGLE_ENCRYPTION_KEY") {
            Some(key) => builder
                .with_credentials(plain.credentials().clone())
                .with_client_options(options.with_default_headers(encryption_headers(key, env)?))
                .build()?,
            None => plain.clone(),
        };
        let listing =
            Listing { url: format!("{origin}/{name}"), client, signer: Signer::Google(plain.credentials().clone()) };
        let [bucket, states] =
            [plain, keyed].map(|store| Bucket { store, listing: listing.clone(), name: name.into(), advice: ADVICE });
        let (prefix, implied_workspace) = prefix_and_workspace(path);
        Ok(Self { bucket, states, prefix, implied_workspace })
    }

    fn object(&self, workspace: Option<&str>, suffix: &str) -> String {
        format!("{}{}{suffix}", self.prefix, workspace.unwrap_or(DEFAULT_WORKSPACE))
    }

    async fn lock(&self, workspace: Option<&str>) -> LockStatus {
        let file = self.object(workspace, ".tflock");
        let url = format!("gs://{}/{file}", self.bucket.name);
        // This backend unlocks by the file's generation, not by the ID inside it.
        self.bucket.lock(&file, |_, generation| lock::unlock(generation, &["gcloud", "storage", "rm", &url])).await
    }
}

fn prefix_and_workspace(path: &str) -> (String, Option<String>) {
    let (prefix, workspace) = match path.strip_suffix(STATE_SUFFIX) {
        Some(stem) => stem.rsplit_once('/').unwrap_or(("", stem)),
        None => (path.trim_matches('/'), DEFAULT_WORKSPACE),
    };
    (if prefix.is_empty() { String::new() } else { format!("{prefix}/") }, named(workspace))
}

fn named(workspace: &str) -> Option<String> {
    (workspace != DEFAULT_WORKSPACE).then(|| workspace.to_owned())
}

fn with_credential(builder: Builder, env: &Env) -> Result<Builder> {
    for name in ["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"] {
        ensure!(env.get(name).is_none(), "azdrift does not support {name}: unset it, and {USE_TOKEN}");
    }
    if let Some(token) = env.get("GOOGLE_OAUTH_ACCESS_TOKEN").map(str::trim) {
        ensure!(token.chars().all(|c| c.is_ascii_graphic()), "GOOGLE_OAUTH_ACCESS_TOKEN is not a token: {USE_TOKEN}");
        let credential = GcpCredential { bearer: token.into() };
        return Ok(builder.with_credentials(Arc::new(StaticCredentialProvider::new(credential))));
    }
    let of_gcloud =
        || env.get("HOME").map(|home| format!("{home}/.config/gcloud/application_default_credentials.json"));
    let given = env.first(&["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"]);
    let source = given.map(String::from).or_else(|| of_gcloud().filter(|path| Path::new(path).exists()));
    let source = source.with_context(|| {
        format!(
            "there is no Google credential (the metadata server is not asked): set GOOGLE_CREDENTIALS, or {USE_TOKEN}"
        )
    })?;
    let is_inline = source.trim_start().starts_with('{');
    let key: Option<Value> = if is_inline {
        serde_json::from_str(&source).ok()
    } else {
        env.read_file(&source).ok().and_then(|text| serde_json::from_str(&text).ok())
    };
    let key =
        key.context("the Google credential is neither JSON nor a readable JSON file: check GOOGLE_CREDENTIALS")?;
    match key["type"].as_str().unwrap_or("unknown") {
        "service_account" => Ok(builder.with_service_account_key(key.to_string())),
        "authorized_user" if !is_inline => {
            Ok(builder.with_application_credentials(env.expand_home(&source).to_string_lossy()))
        }
        "authorized_user" => bail!("an authorized_user credential is read from a file only: give its path"),
        #[cfg(feature = "google-federation")]
        "external_account" | "impersonated_service_account" => Ok(builder.with_credentials(federation::provider(key)?)),
        kind => bail!("azdrift does not support a Google credential of type {kind}: {USE_TOKEN}"),
    }
}

/// The variable holds the key, or the path of a file that does. A key is never taken for a path, since it needs no trust.
fn encryption_headers(key: &str, env: &Env) -> Result<http::HeaderMap> {
    let headers = |key: &str| bucket::customer_key_headers("x-goog-encryption", key);
    headers(key)
        .or_else(|| headers(&env.read_file(key).ok()?))
        .context("GOOGLE_ENCRYPTION_KEY is not 32 bytes in base64, nor a file of them: correct or unset it")
}

#[async_trait]
impl Backend for Gcs {
    fn place(&self, workspace: Option<&str>) -> Option<String> {
        Some(format!("gcs://{}/{}", self.bucket.name, self.object(workspace, STATE_SUFFIX)))
    }

    fn implied_workspace(&self) -> Option<&str> {
        self.implied_workspace.as_deref()
    }

    fn sibling(&self, address: &Address) -> Result<Option<Arc<dyn Backend>>> {
        let (prefix, implied_workspace) = prefix_and_workspace(bucket::split_bucket(address)?.1);
        Ok(Some(Arc::new(Self { prefix, implied_workspace, ..self.clone() })))
    }

    async fn workspaces(&self) -> Result<Vec<Option<String>>> {
        let objects = self.bucket.keys(&self.prefix).await?;
        let names = objects.iter().filter_map(|object| object.strip_prefix(&self.prefix)?.strip_suffix(STATE_SUFFIX));
        Ok(names.filter(|name| is_workspace_name(name)).map(named).collect())
    }

    async fn open(&self, workspace: Option<&str>) -> Result<Opened> {
        let (reader, version) = self.states.open(&self.object(workspace, STATE_SUFFIX)).await?;
        Ok(Opened { reader, observation: Observation { version, lock: self.lock(workspace).await } })
    }

    async fn observe(&self, workspace: Option<&str>) -> Result<Observation> {
        let version = self.states.version(&self.object(workspace, STATE_SUFFIX)).await?;
        Ok(Observation { version, lock: self.lock(workspace).await })
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.bucket.keys(prefix).await
    }
}
