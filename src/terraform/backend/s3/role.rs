//! The roles that a backend block has assumed: by a web identity in place of any other credential, and then by name.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use aws_config::SdkConfig;
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_sts::types::{PolicyDescriptorType, Tag};
use aws_sdk_sts::{Client, config};
use serde_json::{Value, json};

use crate::input::Env;
use crate::terraform::backend::Address;
use crate::terraform::backend::kind::{text_at, unlisted};

#[derive(Clone)]
pub struct Role {
    settings: Value,
    env: Env,
    is_by_web_identity: bool,
}

impl Role {
    /// In the order in which they are assumed.
    pub fn all(address: &Address, env: &Env) -> Vec<Self> {
        let block = |name: &str| Some(unlisted(address.value(name)).clone());
        let by_name = block("assume_role").filter(|it| it["role_arn"].is_string()).or_else(|| Some(top_level(address)));
        let roles = [(block("assume_role_with_web_identity"), true), (by_name, false)].into_iter();
        let roles = roles.filter_map(|(settings, is_by_web_identity)| {
            Some(Self { settings: settings?, env: env.clone(), is_by_web_identity })
        });
        roles.filter(|role| role.arn().is_some()).collect()
    }

    pub fn arn(&self) -> Option<String> {
        let inherited = self.env.get("AWS_ROLE_ARN").filter(|_| self.is_by_web_identity && self.settings.is_object());
        self.text("role_arn").or(inherited.map(String::from))
    }

    pub fn is_by_web_identity(&self) -> bool {
        self.is_by_web_identity
    }

    pub fn over(self, base: Option<SharedCredentialsProvider>, sdk: &SdkConfig) -> SharedCredentialsProvider {
        let mut config = config::Builder::from(sdk);
        config.set_credentials_provider(base);
        let client = Client::from_conf(config.build());
        SharedCredentialsProvider::new(provide_credentials_fn(move || {
            let (role, client) = (self.clone(), client.clone());
            async move { role.assume(&client).await.map_err(CredentialsError::provider_error) }
        }))
    }

    fn text(&self, name: &str) -> Option<String> {
        text_at(&self.settings, name).map(String::from)
    }

    fn list(&self, name: &str) -> Option<Vec<String>> {
        let items = self.settings[name].as_array().filter(|items| !items.is_empty())?;
        Some(items.iter().filter_map(Value::as_str).map(String::from).collect())
    }

    async fn assume(&self, sts: &Client) -> Result<Credentials> {
        let session = self.text("session_name").unwrap_or_else(|| "azdrift".to_owned());
        let duration = self.text("duration").map(|text| humantime::parse_duration(&text)).transpose()?;
        let seconds = duration.as_ref().map(Duration::as_secs).map(i32::try_from).transpose()?;
        let descriptor = |arn: String| PolicyDescriptorType::builder().arn(arn).build();
        let policies = self.list("policy_arns").map(|arns| arns.into_iter().map(descriptor).collect());
        let keys = if self.is_by_web_identity {
            let file =
                self.text("web_identity_token_file").or(self.env.get("AWS_WEB_IDENTITY_TOKEN_FILE").map(Into::into));
            let token =
                self.text("web_identity_token").map_or_else(|| self.env.read_file(&file.unwrap_or_default()), Ok)?;
            let request = sts.assume_role_with_web_identity().set_role_arn(self.arn()).role_session_name(session);
            let request = request.web_identity_token(token.trim()).set_duration_seconds(seconds);
            request.set_policy(self.text("policy")).set_policy_arns(policies).send().await?.credentials
        } else {
            let tag = |(key, value): (&String, &Value)| Tag::builder().key(key).value(value.as_str()?).build().ok();
            let tags = self.settings["tags"].as_object().map(|tags| tags.iter().filter_map(tag).collect());
            let request = sts.assume_role().set_role_arn(self.arn()).role_session_name(session);
            let request = request.set_external_id(self.text("external_id")).set_duration_seconds(seconds);
            let request = request.set_source_identity(self.text("source_identity")).set_tags(tags);
            let request = request.set_transitive_tag_keys(self.list("transitive_tag_keys"));
            request.set_policy(self.text("policy")).set_policy_arns(policies).send().await?.credentials
        };
        let keys = keys.context("STS gave no credential")?;
        let expiry = SystemTime::try_from(keys.expiration).ok();
        Ok(Credentials::new(keys.access_key_id, keys.secret_access_key, Some(keys.session_token), expiry, "backend"))
    }
}

/// An `assume_role` block, from the settings that stood for it before Terraform 1.6. OpenTofu still takes them.
fn top_level(address: &Address) -> Value {
    let seconds = address.value("assume_role_duration_seconds");
    let seconds = seconds.as_u64().or_else(|| seconds.as_str()?.parse().ok()).filter(|seconds| *seconds > 0);
    json!({
        "role_arn": address.get("role_arn"),
        "session_name": address.get("session_name"),
        "external_id": address.get("external_id"),
        "duration": seconds.map(|seconds| format!("{seconds}s")),
        "policy": address.get("assume_role_policy"),
        "policy_arns": address.value("assume_role_policy_arns"),
        "tags": address.value("assume_role_tags"),
        "transitive_tag_keys": address.value("assume_role_transitive_tag_keys"),
    })
}
