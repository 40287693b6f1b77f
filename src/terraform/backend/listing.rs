//! Lists a bucket. `object_store` refuses a whole page for one key that is not a path, such as `./terraform.tfstate`.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpRequest, HttpRequestBody, HttpResponse};
use object_store::gcp::GcpCredentialProvider;
use serde::Deserialize;

use super::bucket::{NoCredential, cause, refusal, source};
use crate::net::http::{describe_failure, encode_query};
use crate::net::retry::{self, Answer, Timing};

#[derive(Clone)]
pub struct Listing {
    /// The bucket's own.
    pub url: String,
    pub client: HttpClient,
    pub signer: Signer,
}

#[derive(Clone)]
pub enum Signer {
    Aws { credentials: AwsCredentialProvider, region: String },
    Google(GcpCredentialProvider),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Object>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
}

impl Answer for HttpResponse {
    fn code(&self) -> u16 {
        self.status().as_u16()
    }

    fn retry_after(&self) -> Option<&str> {
        self.headers().get("retry-after")?.to_str().ok()
    }
}

impl Listing {
    /// An error that is no `NoCredential` is a cause in a few words: a refusal's body can repeat the session token.
    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let (mut keys, mut tokens, mut token) = (Vec::new(), HashSet::new(), String::new());
        while tokens.insert(token.clone()) {
            let query = [("continuation-token", token.as_str()), ("list-type", "2"), ("prefix", prefix)];
            let page = self.page(&encode_query(query.into_iter().filter(|(_, value)| !value.is_empty()))).await?;
            keys.extend(page.contents.into_iter().map(|object| object.key).filter(|key| !key.ends_with('/')));
            token = page.next_continuation_token.unwrap_or_default();
            if token.is_empty() {
                return Ok(keys);
            }
        }
        bail!("its pages go round in a loop")
    }

    async fn page(&self, query: &str) -> Result<Page> {
        let mut request = http::Request::get(format!("{}?{query}", self.url)).body(HttpRequestBody::empty())?;
        self.sign(&mut request).await.map_err(|error| match source::<NoCredential>(&error) {
            Some(NoCredential(reason)) => NoCredential(reason.clone()).into(),
            None => anyhow!("no credential: {}", cause(&error)),
        })?;
        let response = retry::repeat(Timing::default(), || self.client.execute(request.clone())).await;
        let response = response.map_err(|error| anyhow!("{}", describe_failure(&error)))?;
        let status = response.status().as_u16();
        let body = response.into_body().bytes().await.ok().context("the answer was cut off")?;
        let text = String::from_utf8_lossy(&body);
        ensure!(status == 200, refusal(status, &body));
        quick_xml::de::from_str(&text).ok().filter(|_| text.contains("<ListBucketResult")).context("no usable answer")
    }

    async fn sign(&self, request: &mut HttpRequest) -> object_store::Result<()> {
        match &self.signer {
            Signer::Aws { credentials, region } => {
                AwsAuthorizer::new(&*credentials.get_credential().await?, "s3", region).try_authorize(request, None)
            }
            Signer::Google(credentials) => {
                let bearer = format!("Bearer {}", credentials.get_credential().await?.bearer);
                request.headers_mut().extend(bearer.try_into().map(|value| (http::header::AUTHORIZATION, value)));
                Ok(())
            }
        }
    }
}
