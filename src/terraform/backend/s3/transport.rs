//! Carries the AWS SDK's sign-in requests over azdrift's own HTTP client.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::body::SdkBody;

use crate::net::http::describe_failure;
use crate::terraform::backend::bucket::refusal;

#[derive(Clone, Debug)]
pub struct Transport {
    client: reqwest::Client,
    timeout: Option<Duration>,
    last_failure: Arc<Mutex<Option<String>>>,
}

impl Transport {
    pub fn new(client: reqwest::Client) -> Self {
        Self { client, timeout: None, last_failure: Arc::default() }
    }

    /// Why the last request failed, if it did. The SDK's own errors repeat answers, which may hold a token.
    pub fn take_failure(&self) -> Option<String> {
        self.last_failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let request = request.try_into_http1x()?.map(|body| body.bytes().unwrap_or_default().to_vec());
        let mut request = reqwest::Request::try_from(request)?;
        *request.timeout_mut() = self.timeout;
        let host = request.url().host_str().unwrap_or_default().to_owned();
        let answer = async {
            let response = self.client.execute(request).await?;
            reqwest::Result::Ok((response.status(), response.headers().clone(), response.bytes().await?))
        };
        let answer = answer.await;
        *self.last_failure.lock().unwrap_or_else(PoisonError::into_inner) = match &answer {
            Ok((status, ..)) if status.is_success() => None,
            Ok((status, _, body)) => Some(format!("{host} answered {}", refusal(status.as_u16(), body))),
            Err(error) => Some(format!("cannot reach {host}: {}", describe_failure(error))),
        };
        let (status, headers, body) = answer?;
        let mut response = HttpResponse::new(status.into(), SdkBody::from(body));
        *response.headers_mut() = headers.try_into()?;
        Ok(response)
    }
}

impl HttpClient for Transport {
    fn http_connector(&self, settings: &HttpConnectorSettings, _: &RuntimeComponents) -> SharedHttpConnector {
        // The SDK sets both for the metadata service, so that a machine outside AWS gives up soon.
        let timeout = settings.connect_timeout().zip(settings.read_timeout()).map(|(connect, read)| connect + read);
        SharedHttpConnector::new(Self { timeout, ..self.clone() })
    }
}

impl HttpConnector for Transport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let transport = self.clone();
        HttpConnectorFuture::new(async move { transport.send(request).await.map_err(ConnectorError::io) })
    }
}
