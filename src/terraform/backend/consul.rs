//! Terraform's `consul` backend: a key for each workspace, perhaps gzipped or in chunks, and locked by a session.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;
use walkdir::WalkDir;

use super::http::web::{Web, cut_off};
use super::http::{Tls, basic};
use super::kind::{Connection, Guard, Kind, Settings, Way};
use super::{Address, Backend, LockStatus, Observation, Opened, address, is_workspace_name, lock};
use crate::input::{self, Env};
use crate::net::alias::Alias;
use crate::net::http::encode_path;

pub static KIND: Kind = Kind {
    blocks: &["consul"],
    schemes: &["consul"],
    settings: &[
        Settings("path", Way::Path, Guard::None),
        Settings("address", Way::Variable("CONSUL_HTTP_ADDR"), Guard::Host),
        Settings("scheme datacenter", Way::Query, Guard::None),
        Settings("access_token", Way::Variable("CONSUL_HTTP_TOKEN"), Guard::None),
        Settings("http_auth", Way::Variable("CONSUL_HTTP_AUTH"), Guard::None),
        Settings("ca_file", Way::Variable("CONSUL_CACERT"), Guard::File),
        Settings("cert_file", Way::Variable("CONSUL_CLIENT_CERT"), Guard::File),
        Settings("key_file", Way::Variable("CONSUL_CLIENT_KEY"), Guard::File),
        Settings("gzip lock", Way::Unused, Guard::None),
    ],
    uri: |block| {
        let address = block.get("address").unwrap_or_default();
        let host = address.split_once("://").map_or(address, |(_, host)| host).trim_end_matches('/');
        // Or the host that was trusted might not be the one that is asked.
        ensure!(!host.contains(['/', '\\', '?', '#', '@']), "its `address` must be a host and a port alone");
        Ok(address::uri("consul", &format!("{host}/{}", block.need("path")?)))
    },
    connect: |it| Box::pin(async move { Ok(Arc::new(Consul::new(it)?) as _) }),
};

/// Stands between the path and a workspace's name.
const WORKSPACE_MARK: &str = "-env:";
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8500";

#[derive(Clone)]
struct Consul {
    web: Web,
    /// Of the key-value store, with the datacenter, the partition and the namespace in its query.
    store: Url,
    /// The same, under the name that the server's certificate must have.
    asked: Url,
    path: String,
    implied_workspace: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pair {
    value: Option<String>,
    modify_index: u64,
    session: Option<String>,
}

#[derive(Deserialize)]
struct Chunks {
    #[serde(rename = "current-hash")]
    hash: String,
    chunks: Vec<String>,
}

impl Pair {
    fn bytes(&self) -> Result<Vec<u8>> {
        BASE64_STANDARD.decode(self.value.as_deref().unwrap_or_default()).context("Consul's answer is not base64")
    }
}

impl Consul {
    fn new(Connection { address, session, env, .. }: Connection<'_>) -> Result<Self> {
        ensure!(!address.has_credentials, "a consul:// URI takes no user: set CONSUL_HTTP_TOKEN or CONSUL_HTTP_AUTH");
        address.check_query()?;
        let mut store = server(address, env)?.join("v1/kv")?;
        let scope = [
            ("dc", address.get("datacenter")),
            ("ns", env.get("CONSUL_NAMESPACE")),
            ("partition", env.get("CONSUL_PARTITION")),
        ];
        store.query_pairs_mut().extend_pairs(scope.into_iter().filter_map(|(name, value)| Some((name, value?))));
        let file =
            |variable: &str| env.get(variable).map(|path| env.read_file(path).context(variable.to_owned())).transpose();
        let token = env
            .get("CONSUL_HTTP_TOKEN")
            .map(String::from)
            .map_or_else(|| file("CONSUL_HTTP_TOKEN_FILE"), |it| Ok(Some(it)))?;
        let mut asked = store.clone();
        let tls = Tls {
            alias: alias(&mut asked, env)?,
            authority: match file("CONSUL_CACERT")? {
                None => env.get("CONSUL_CAPATH").map(authorities_under).transpose()?,
                given => given,
            },
            certificate: file("CONSUL_CLIENT_CERT")?,
            key: file("CONSUL_CLIENT_KEY")?,
            is_unchecked: env.get("CONSUL_HTTP_SSL_VERIFY") == Some("false"),
        };
        let user = env.get("CONSUL_HTTP_AUTH").map(|pair| ("authorization".to_owned(), basic(pair)));
        let headers = token.map(|token| ("x-consul-token".to_owned(), token.trim().to_owned())).into_iter().chain(user);
        let client = tls.client(session, "CONSUL_CACERT or CONSUL_CAPATH, CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY")?;
        let web = Web::new(client, session.timing(), &asked, headers)?;
        let (path, implied_workspace) = path_and_workspace(address)?;
        Ok(Self { web, store, asked, path, implied_workspace })
    }

    fn key(&self, workspace: Option<&str>) -> String {
        workspace.map_or_else(|| self.path.clone(), |name| format!("{}{WORKSPACE_MARK}{name}", self.path))
    }

    /// `None` if there is no such key, or the token may see none under it.
    async fn ask<T: DeserializeOwned>(&self, key: &str, flag: &str) -> Result<Option<T>> {
        let path = encode_path(key.trim_start_matches('/')).context("the state's path holds a `.` or `..` segment")?;
        let mut url = self.asked.clone();
        url.set_path(&format!("{}/{path}", self.store.path()));
        url.query_pairs_mut().append_key_only(flag);
        let response = self.web.get(url).await?;
        match response.status().as_u16() {
            200 => {}
            404 => return Ok(None),
            401 | 403 => {
                bail!("Consul refused the read: give CONSUL_HTTP_TOKEN a `key_prefix` rule that may read {}", self.path)
            }
            status => bail!("Consul answered {status}: check its address, the scheme and the datacenter"),
        }
        let body = response.bytes().await.map_err(cut_off)?;
        serde_json::from_slice(&body).ok().context("the answer is not Consul's: check its address")
    }

    async fn pair(&self, key: &str) -> Result<Option<Pair>> {
        Ok(self.ask::<Vec<Pair>>(key, "consistent").await?.and_then(|mut pairs| pairs.pop()))
    }

    async fn state(&self, workspace: Option<&str>) -> Result<(Pair, Observation)> {
        let key = self.key(workspace);
        let pair = self.pair(&key).await?;
        let pair = pair.with_context(|| format!("Consul has no key {key}: check the path and the workspace"))?;
        let lock = self.lock(key.trim_end_matches('/')).await.unwrap_or_else(|error| {
            tracing::warn!("the lock is not known: {error}");
            LockStatus::Unknown
        });
        let version = Some(pair.modify_index.to_string());
        Ok((pair, Observation { version, lock }))
    }

    /// The session decides: the info outlives a crash.
    async fn lock(&self, key: &str) -> Result<LockStatus> {
        let holder = self.pair(&format!("{key}/.lock")).await?.and_then(|pair| pair.session);
        let Some(session) = holder else { return Ok(LockStatus::Free) };
        let info = self.pair(&format!("{key}/.lockinfo")).await?.map_or(Ok(Vec::new()), |pair| pair.bytes())?;
        let by_hand = ["consul", "kv", "delete", &format!("{key}/.lock")];
        Ok(lock::held(&info, None, |_| lock::unlock(Some(&session), &by_hand)))
    }

    async fn join(&self, Chunks { hash, chunks }: Chunks) -> Result<Vec<u8>> {
        // A write deletes the old chunks. This kind of error has the state read again.
        let rewritten = || io::Error::new(ErrorKind::ConnectionAborted, "its chunks do not fit together: scan again");
        let mut joined = Vec::new();
        for key in chunks {
            joined.extend(self.pair(&key).await?.ok_or_else(rewritten)?.bytes()?);
            input::check_size(joined.len() as u64)?;
        }
        let (mut text, mut digest, mut buffer) = (input::json(joined.as_slice())?, Md5::new(), [0; 8 << 10]);
        while let count @ 1.. = text.read(&mut buffer)? {
            digest.update(&buffer[..count]);
        }
        drop(text);
        if hex::encode(digest.finalize()) == hash { Ok(joined) } else { Err(rewritten().into()) }
    }
}

/// The URI's host, else the variable's. A scheme in the variable counts where both name one host.
fn server(address: &Address, env: &Env) -> Result<Url> {
    let given = env.get("CONSUL_HTTP_ADDR").unwrap_or(DEFAULT_ADDRESS);
    let (its_scheme, its_host) = given.split_once("://").map_or((None, given), |(scheme, host)| (Some(scheme), host));
    let host = address.path.split('/').next().filter(|host| !host.is_empty()).unwrap_or(its_host);
    let by_variable = (env.get("CONSUL_HTTP_SSL") == Some("true")).then_some("https");
    let is_its = host == its_host.trim_end_matches('/') || host == its_host;
    let scheme = its_scheme.filter(|_| is_its).or(address.get("scheme")).or(by_variable).unwrap_or("http");
    let url = Url::parse(&format!("{scheme}://{host}")).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("Consul's address must be HOST:PORT, over http or https")
}

/// Consul's own client drops a port from the name.
fn alias(url: &mut Url, env: &Env) -> Result<Option<Alias>> {
    let Some(given) = env.get("CONSUL_TLS_SERVER_NAME").filter(|_| url.scheme() == "https") else { return Ok(None) };
    let name = given.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(given, |(name, _)| name);
    if url.host_str() == Some(name) {
        return Ok(None);
    }
    Alias::put_into(url, name).map(Some).context("CONSUL_TLS_SERVER_NAME is no DNS name: correct or unset it")
}

/// As in Consul's own client, files that hold no certificate are passed over.
fn authorities_under(folder: &str) -> Result<String> {
    let advice = || format!("cannot read CONSUL_CAPATH ({folder})");
    let mut bundle = String::new();
    for entry in WalkDir::new(folder) {
        let path = entry.with_context(advice)?.into_path();
        if path.is_file() {
            let text = String::from_utf8(std::fs::read(path).with_context(advice)?).unwrap_or_default();
            bundle.extend(text.contains("-----BEGIN CERTIFICATE-----").then(|| text + "\n"));
        }
    }
    Ok(bundle)
}

fn path_and_workspace(address: &Address) -> Result<(String, Option<String>)> {
    let key = address.path.split_once('/').map(|(_, key)| key).filter(|key| !key.is_empty());
    let key =
        key.context("write the state's address as consul://HOST:PORT/PATH, with the values of its backend block")?;
    Ok(match key.rsplit_once(WORKSPACE_MARK) {
        Some((path, name)) if address.workspace.is_none() && is_workspace_name(name) => {
            (path.into(), Some(name.into()))
        }
        _ => (key.into(), None),
    })
}

#[async_trait]
impl Backend for Consul {
    fn place(&self, workspace: Option<&str>) -> Option<String> {
        Some(format!("{} {}", self.store, self.key(workspace)))
    }

    fn implied_workspace(&self) -> Option<&str> {
        self.implied_workspace.as_deref()
    }

    fn workspace_mark(&self) -> Option<&'static str> {
        Some(WORKSPACE_MARK)
    }

    fn sibling(&self, address: &Address) -> Result<Option<Arc<dyn Backend>>> {
        let (path, implied_workspace) = path_and_workspace(address)?;
        Ok(Some(Arc::new(Self { path, implied_workspace, ..self.clone() })))
    }

    async fn workspaces(&self) -> Result<Vec<Option<String>>> {
        let path = self.path.trim_start_matches('/');
        let found = super::marked_workspaces(&self.keys(path).await?, path, WORKSPACE_MARK);
        if found.is_empty() {
            // A list leaves out what the token may not read. Only a read of the key itself is refused.
            self.pair(path).await?;
        }
        Ok(found)
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let mut keys: Vec<String> = self.ask(prefix, "keys").await?.unwrap_or_default();
        let is_chunk = |key: &str| key.rsplit('/').nth(1).is_some_and(|folder| folder.starts_with("tfstate."));
        keys.retain(|key| !key.ends_with("/.lock") && !key.ends_with("/.lockinfo") && !is_chunk(key));
        Ok(keys)
    }

    async fn open(&self, workspace: Option<&str>) -> Result<Opened> {
        let (pair, observation) = self.state(workspace).await?;
        let mut bytes = pair.bytes()?;
        if let Ok(chunks) = serde_json::from_slice(&bytes) {
            bytes = self.join(chunks).await?;
        }
        Ok(Opened { reader: Box::new(Cursor::new(bytes)), observation })
    }

    async fn observe(&self, workspace: Option<&str>) -> Result<Observation> {
        Ok(self.state(workspace).await?.1)
    }
}
