//! Authorised requests to one blob container, and what their refusals mean.

use anyhow::{Context, Result, anyhow, bail, ensure};
use object_store::azure::{AzureAccessKey, AzureAuthorizer, AzureCredential};
use object_store::client::HttpRequestBody;
use reqwest::header::HeaderMap;
use reqwest::{Method, Request, Response};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use crate::azure::Session;
use crate::input::Env;
use crate::net::http::{encode_path, encode_query};
use crate::terraform::backend::bucket::{self, customer_key_headers};
use crate::terraform::backend::http::web::is_loopback;
use crate::terraform::backend::kind::Connection;
use crate::terraform::backend::{Address, USE_COMMAND};

const SERVICE_VERSION: &str = "2023-11-03";
const ACCOUNT_VERSION: &str = "2023-01-01";

pub struct Container {
    pub account: String,
    pub name: String,
    endpoint: OnceCell<Url>,
    /// The account's ARM ID, if ARM is to say what its endpoint is.
    looked_up_at: Option<String>,
    access: Access,
    /// Terraform would ask ARM for the account's key.
    expects_list_keys: bool,
    /// What a customer-provided key adds to a blob's request.
    encryption: HeaderMap,
    session: Session,
}

/// Never `listKeys`, as Terraform does by default: that yields a key that can write.
enum Access {
    Key(AzureCredential),
    Sas(String),
    Entra,
}

impl Access {
    fn choose(address: &Address, env: &Env) -> Result<Self> {
        let sas: Vec<&str> = address.other_parameters().collect();
        if !sas.is_empty() {
            ensure!(
                sas.iter().any(|pair| pair.starts_with("sig=")),
                "the URI's query takes `workspace`, `endpoint`, what `lookup_blob_endpoint` needs and a whole SAS token, and nothing else"
            );
            return Ok(Self::Sas(sas.join("&")));
        }
        if let Some(key) = env.get("ARM_ACCESS_KEY") {
            let key =
                AzureAccessKey::try_new(key.trim()).ok().context("ARM_ACCESS_KEY is not base64: copy the key again")?;
            return Ok(Self::Key(AzureCredential::AccessKey(key)));
        }
        Ok(env.get("ARM_SAS_TOKEN").map_or(Self::Entra, |sas| Self::Sas(sas.trim().trim_start_matches('?').to_owned())))
    }
}

impl Container {
    pub fn new(account: &str, name: &str, Connection { address, session, env, .. }: Connection<'_>) -> Result<Self> {
        // It becomes part of the host that a token is sent to.
        ensure!(
            account.chars().all(|c| c.is_ascii_alphanumeric()),
            "{account:?} is not a storage account's name: give the name alone, and any other host as `endpoint`"
        );
        let (account, access) = (account.to_lowercase(), Access::choose(address, env)?);
        let endpoint = address.endpoint.as_deref().map(|text| endpoint(text, &account, &access)).transpose()?;
        let group = address.get("resource_group_name");
        let id = || {
            let (subscription, group) = address.get("subscription_id").or(env.get("ARM_SUBSCRIPTION_ID")).zip(group)?;
            Some(format!(
                "/subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Storage/storageAccounts/{account}"
            ))
        };
        let advice = "`lookup_blob_endpoint` needs `resource_group_name`, and `subscription_id` or ARM_SUBSCRIPTION_ID";
        let wants_lookup =
            address.is_on("lookup_blob_endpoint") || env.get("ARM_USE_DNS_ZONE_ENDPOINT") == Some("true");
        let uses_entra = address.is_on("use_azuread_auth") || env.get("ARM_USE_AZUREAD") == Some("true");
        Ok(Self {
            looked_up_at: (wants_lookup && endpoint.is_none()).then(|| id().context(advice)).transpose()?,
            expects_list_keys: group.is_some() && !uses_entra,
            encryption: encryption_headers(env)?,
            endpoint: OnceCell::new_with(endpoint),
            name: name.to_owned(),
            session: session.clone(),
            account,
            access,
        })
    }

    async fn find_endpoint(&self) -> Result<Url> {
        let Some(id) = &self.looked_up_at else {
            return Url::parse(&format!("https://{}.blob.{}", self.account, self.session.storage_suffix().await?))
                .context("the cloud's storage suffix is not a host name: give the state an `endpoint`");
        };
        let body = self.session.arm(1).await?.get(id, ACCOUNT_VERSION, &[]).await;
        let body: Value = serde_json::from_slice(&body.context("cannot look up the blob endpoint")?)?;
        let found = body["properties"]["primaryEndpoints"]["blob"].as_str();
        endpoint(found.context("the account has no blob endpoint: check its name")?, &self.account, &self.access)
    }

    /// A request about `blob`, or about the container itself. Any answer but 200 is an error.
    pub async fn send(&self, method: Method, blob: Option<&str>, query: &[(&str, &str)]) -> Result<Response> {
        let mut request = Request::new(method, self.url(blob, query).await?);
        request.headers_mut().extend(blob.map(|_| self.encryption.clone()).unwrap_or_default());
        self.authorize(&mut request).await?;
        let response = self.session.send(request).await?;
        if response.status() != 200 {
            return Err(self.refusal(&response, blob).await);
        }
        Ok(response)
    }

    async fn url(&self, blob: Option<&str>, query: &[(&str, &str)]) -> Result<Url> {
        let mut url = self.endpoint.get_or_try_init(|| self.find_endpoint()).await?.clone();
        let path = blob.map_or_else(|| self.name.clone(), |blob| format!("{}/{blob}", self.name));
        let path = encode_path(&path)
            .with_context(|| format!("no URL can name a key with a `.` or `..` segment. {USE_COMMAND}"))?;
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        let mut query = encode_query(query.iter().copied());
        if let Access::Sas(sas) = &self.access {
            query = if query.is_empty() { sas.clone() } else { format!("{query}&{sas}") };
        }
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        Ok(url)
    }

    async fn authorize(&self, request: &mut Request) -> Result<()> {
        let bearer;
        let credential = match &self.access {
            Access::Key(key) => key,
            Access::Entra => {
                bearer = AzureCredential::BearerToken(self.session.storage_token().await?.secret().to_owned());
                &bearer
            }
            Access::Sas(_) => {
                request.headers_mut().insert("x-ms-version", SERVICE_VERSION.try_into()?);
                return Ok(());
            }
        };
        let unsigned = http::Request::builder().method(request.method()).uri(request.url().as_str());
        let mut signed = unsigned.body(HttpRequestBody::empty())?;
        *signed.headers_mut() = request.headers().clone();
        AzureAuthorizer::new(credential, &self.account).try_authorize(&mut signed)?;
        *request.headers_mut() = signed.into_parts().0.headers;
        Ok(())
    }

    /// From the status and code alone: the body of a refusal can repeat the signature.
    async fn refusal(&self, response: &Response, blob: Option<&str>) -> anyhow::Error {
        let Self { account, name, .. } = self;
        let code = response.headers().get("x-ms-error-code").and_then(|code| code.to_str().ok()).unwrap_or_default();
        let status = response.status().as_u16();
        let answer = format!("{status} {code}");
        let answer = answer.trim_end();
        match (status, code, blob) {
            (404, "ContainerNotFound", _) | (404, _, None) => {
                anyhow!("storage account {account} has no container {name}: check the backend's container_name")
            }
            (404, _, Some(blob)) => {
                anyhow!("container {name} has no blob {blob}: check the backend's key and the workspace")
            }
            (409, code, _) if code.contains("CustomerSpecifiedEncryption") || !self.encryption.is_empty() => anyhow!(
                "the blob's encryption does not fit ({answer}): set ARM_CUSTOMER_PROVIDED_KEY to the key that it was \
                 written with, or unset it if there was none"
            ),
            (401 | 403, ..) | (400, "InvalidAuthenticationInfo", _) => {
                let role = "the Storage Blob Data Reader role on the container";
                let advice = match &self.access {
                    Access::Key(_) => {
                        format!("Check that ARM_ACCESS_KEY is this account's key (or unset it and use {role})")
                    }
                    Access::Sas(_) => {
                        format!("Check that the SAS has not expired and may read and list (or drop it and use {role})")
                    }
                    Access::Entra => {
                        let identity = self.session.describe_credential().await.unwrap_or_else(|_| "credential".into());
                        let why = match self.expects_list_keys {
                            true => "This backend is set up for listKeys, and azdrift asks for no key that can write. ",
                            false => "",
                        };
                        format!(
                            "{why}Give the identity behind the {identity} {role} (Reader and Owner do not include it)"
                        )
                    }
                };
                anyhow!(
                    "storage account {account} refused the read ({answer}). {advice}, \
                     and check that the storage firewall lets this machine in"
                )
            }
            (408 | 429 | 500.., ..) => anyhow!("storage account {account} keeps answering {answer}: scan again later"),
            _ => anyhow!("storage account {account} answered {answer}: check the state's address and endpoint"),
        }
    }
}

fn encryption_headers(env: &Env) -> Result<HeaderMap> {
    let Some(key) = env.get("ARM_CUSTOMER_PROVIDED_KEY") else { return Ok(HeaderMap::new()) };
    customer_key_headers("x-ms-encryption", key)
        .context("ARM_CUSTOMER_PROVIDED_KEY is not 32 bytes in base64: correct it")
}

/// An address or `localhost` cannot carry the account in its name, so there the account leads the path.
fn endpoint(text: &str, account: &str, access: &Access) -> Result<Url> {
    let mut url = bucket::endpoint(text)
        .ok()
        .filter(|_| text.contains("://"))
        .context("the state's endpoint must be like https://HOST or https://HOST/ACCOUNT, with no query or user")?;
    let is_path_style = url.domain().is_none_or(|name| name == "localhost");
    if url.scheme() == "http" && !is_loopback(&url) && !matches!(access, Access::Key(_)) {
        bail!("a token or SAS is not sent over plain HTTP: give the state an https:// endpoint");
    }
    if is_path_style && url.path() == "/" {
        url.set_path(account);
    }
    Ok(url)
}
