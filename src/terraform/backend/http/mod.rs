//! Terraform's `http` backend: one state at one address. Only taking its lock would show whether it is held, but at GitLab.

mod gitlab;
pub mod web;

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::header::ETAG;
use reqwest::{Certificate, Client, Identity, Response};
use url::Url;

use self::gitlab::GitLab;
use self::web::Web;
use super::kind::{Connection, Guard, Kind, Settings, Way};
use super::{Backend, LockStatus, Observation, Opened};
use crate::azure::Session;
use crate::input::Env;
use crate::net::alias::Alias;
use crate::net::http::client_builder;

pub static KIND: Kind = Kind {
    blocks: &["http"],
    schemes: &["http", "https"],
    settings: &[
        Settings("address", Way::Path, Guard::Host),
        Settings(
            "username password client_certificate_pem client_private_key_pem",
            Way::Namesake("TF_HTTP_"),
            Guard::None,
        ),
        Settings("client_ca_certificate_pem", Way::Namesake("TF_HTTP_"), Guard::File),
        Settings("headers", Way::Block, Guard::None),
        Settings("skip_cert_verification", Way::Block, Guard::Switch),
        Settings("lock_address lock_method unlock_address unlock_method update_method", Way::Unused, Guard::None),
        Settings("retry_max retry_wait_max retry_wait_min", Way::Unused, Guard::None),
    ],
    uri: |block| {
        let address = block.need_or("address", "TF_HTTP_ADDRESS")?;
        // Any other scheme would pick another backend, with settings that nobody checked.
        let is_web = ["http://", "https://"].iter().any(|scheme| address.starts_with(scheme));
        ensure!(is_web, "its `address` starts with neither https:// nor http://: correct it");
        Ok(address.to_owned())
    },
    connect: |it| Box::pin(async move { Ok(Arc::new(Http::new(it)?) as _) }),
};

const AUTHORITY: &str = "TF_HTTP_CLIENT_CA_CERTIFICATE_PEM";
const CERTIFICATE: &str = "TF_HTTP_CLIENT_CERTIFICATE_PEM";
const PRIVATE_KEY: &str = "TF_HTTP_CLIENT_PRIVATE_KEY_PEM";

pub struct Http {
    web: Web,
    url: Url,
    gitlab: Option<GitLab>,
}

impl Http {
    fn new(Connection { address, spec, session, env }: Connection<'_>) -> Result<Self> {
        // After a bare / ? or # in a password, a part of it would pass for the host.
        let is_whole = |url: &Url| {
            let has_user = !url.username().is_empty() || url.password().is_some();
            url.fragment().is_none() && (!address.has_credentials || has_user && !url.path().contains('@'))
        };
        let mut url = Url::parse(&spec.uri).ok().filter(is_whole).context(
            "the address is malformed: write https://HOST/PATH, and percent-encode any / ? # or @ in a password",
        )?;
        let user = user_and_password(&url, env);
        // Both fail only for a URL without a host.
        let _ = (url.set_username(""), url.set_password(None));
        let pairs = url.query().unwrap_or_default().split('&');
        let query = pairs.filter(|pair| !pair.starts_with("workspace=")).collect::<Vec<_>>().join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));

        let [authority, certificate, key] =
            [AUTHORITY, CERTIFICATE, PRIVATE_KEY].map(|it| env.get(it).map(String::from));
        let is_unchecked = address.is_on("skip_cert_verification");
        let tls = Tls { authority, certificate, key, is_unchecked, alias: None };
        let client = tls.client(session, "the TF_HTTP_CLIENT_ variables, which hold PEM text and not paths")?;
        let own = address.value("headers").as_object().into_iter().flatten();
        let own = own.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        let authorization =
            user.iter().map(|(name, password)| ("authorization".into(), basic(&format!("{name}:{password}"))));
        let gitlab = GitLab::of(&url, user.as_ref().map(|(_, token)| token.as_str()), &client, session.timing())?;
        Ok(Self { web: Web::new(client, session.timing(), &url, own.chain(authorization))?, url, gitlab })
    }

    async fn observation(&self, response: &Response) -> Observation {
        let version = response.headers().get(ETAG).and_then(|tag| tag.to_str().ok()).map(String::from);
        let lock = match &self.gitlab {
            Some(gitlab) => gitlab.lock().await,
            None => LockStatus::Unknown,
        };
        Observation { version, lock }
    }

    async fn get(&self, workspace: Option<&str>) -> Result<Response> {
        ensure!(workspace.is_none(), "the http backend has no workspaces: give each state's own address");
        let response = self.web.get(self.url.clone()).await?;
        let status = response.status();
        match status.as_u16() {
            204 if self.gitlab.is_some() => bail!(
                "GitLab has this state's name and no content ({status}): it was only locked so far, or its file is \
                 lost. Apply once, restore it, or exclude it"
            ),
            200 | 204 => Ok(response),
            // Terraform takes this for an empty state, which here would make orphans of all its resources.
            404 => bail!(
                "the server has no state there ({status}): the address may be wrong, \
                 the credential may not see it, or nothing has been applied yet"
            ),
            401 | 403 => bail!(
                "the server refused access ({status}): set TF_HTTP_USERNAME and TF_HTTP_PASSWORD \
                 (for GitLab, a user and an access token) to a credential that may read the state"
            ),
            _ => bail!("the server answered {status}: check the address, and try again"),
        }
    }
}

#[async_trait]
impl Backend for Http {
    fn place(&self, _: Option<&str>) -> Option<String> {
        Some(self.url.to_string())
    }

    /// The backend has no workspaces, and the address may as well serve a copy of any other backend's state.
    fn selection(&self, _: Option<&str>, _: bool) -> Option<String> {
        None
    }

    async fn workspaces(&self) -> Result<Vec<Option<String>>> {
        Ok(vec![None])
    }

    async fn open(&self, workspace: Option<&str>) -> Result<Opened> {
        let response = self.get(workspace).await?;
        Ok(Opened { observation: self.observation(&response).await, reader: web::download(response) })
    }

    /// A GET whose body is left unread, since the protocol has no HEAD.
    async fn observe(&self, workspace: Option<&str>) -> Result<Observation> {
        Ok(self.observation(&self.get(workspace).await?).await)
    }
}

fn user_and_password(url: &Url, env: &Env) -> Option<(String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let variable = |name| env.get(name).map(String::from);
    let user = Some(url.username()).filter(|user| !user.is_empty()).map(decode).or(variable("TF_HTTP_USERNAME"));
    let password = url.password().map(decode).or(variable("TF_HTTP_PASSWORD"));
    let is_given = user.is_some() || url.password().is_some();
    is_given.then(|| (user.unwrap_or_default(), password.unwrap_or_default()))
}

/// The header's value for `USER:PASSWORD`.
pub fn basic(pair: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(pair))
}

/// The authority, the certificate and the key are PEM text.
#[derive(Default, PartialEq)]
pub struct Tls {
    pub authority: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
    pub is_unchecked: bool,
    pub alias: Option<Alias>,
}

impl Tls {
    /// `sources` names where they came from, for an error.
    pub fn client(self, session: &Session, sources: &str) -> Result<Client> {
        if self == Self::default() {
            return Ok(session.http().clone());
        }
        let mut builder =
            client_builder(session.env(), session.timing())?.tls_danger_accept_invalid_certs(self.is_unchecked);
        if let Some(alias) = self.alias {
            // A proxy would look the name up itself.
            builder = builder.no_proxy().dns_resolver(alias);
        }
        if let Some(pem) = self.authority {
            let roots = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
            ensure!(!roots.is_empty(), "the certificate authority is no certificate: check {sources}");
            builder = builder.tls_certs_merge(roots);
        }
        match (self.certificate, self.key) {
            (None, None) => {}
            (Some(certificate), Some(key)) => {
                let identity = Identity::from_pem(format!("{certificate}\n{key}").as_bytes()).ok();
                let advice = || format!("the client's certificate or key cannot be read: check {sources}");
                builder = builder.identity(identity.with_context(advice)?);
            }
            _ => bail!("only one of the client's certificate and key is set: check {sources}"),
        }
        builder
            .build()
            .with_context(|| format!("cannot set up TLS: check {sources}, and that the key is the certificate's"))
    }
}
