//! Terraform's `s3` backend: an object for each workspace, locked by a file beside it or an item in DynamoDB.

mod credentials;
mod dynamodb;
mod profile;
mod role;
mod transport;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{HttpConnector, ReqwestConnector};

use self::dynamodb::Table;
use self::profile::Profile;
use super::bucket::{self, Bucket};
use super::kind::{Connection, Guard, Kind, Settings, Way};
use super::listing::{Listing, Signer};
use super::{Address, Backend, LockStatus, Observation, Opened, is_workspace_name};
use super::{address, lock};
use crate::net::http::encode_query;

pub static KIND: Kind = Kind {
    blocks: &["s3"],
    schemes: &["s3"],
    settings: &[
        Settings("bucket key", Way::Path, Guard::None),
        Settings("endpoint endpoints.s3", Way::Path, Guard::Host),
        Settings(
            "region workspace_key_prefix dynamodb_table profile use_lockfile assume_role.role_arn",
            Way::Query,
            Guard::None,
        ),
        Settings("dynamodb_endpoint", Way::Query, Guard::Host),
        Settings(
            "encrypt role_arn session_name external_id sts_region use_fips_endpoint use_dualstack_endpoint",
            Way::Block,
            Guard::None,
        ),
        Settings(
            "assume_role_duration_seconds assume_role_policy assume_role_policy_arns assume_role_tags \
             assume_role_transitive_tag_keys",
            Way::Block,
            Guard::None,
        ),
        Settings("endpoints.dynamodb endpoints.sts endpoints.sso sts_endpoint", Way::Block, Guard::Host),
        Settings("http_proxy https_proxy", Way::Block, Guard::Host),
        Settings(
            "shared_credentials_file shared_credentials_files shared_config_files \
             assume_role_with_web_identity.web_identity_token_file",
            Way::Block,
            Guard::File,
        ),
        Settings("insecure", Way::Block, Guard::Switch),
        Settings("no_proxy", Way::Block, Guard::None),
        Settings("access_key", Way::Variable("AWS_ACCESS_KEY_ID"), Guard::None),
        Settings("secret_key", Way::Variable("AWS_SECRET_ACCESS_KEY"), Guard::None),
        Settings("token", Way::Variable("AWS_SESSION_TOKEN"), Guard::None),
        Settings("custom_ca_bundle", Way::Variable("AWS_CA_BUNDLE"), Guard::File),
        Settings("sse_customer_key ec2_metadata_service_endpoint_mode", Way::Namesake("AWS_"), Guard::None),
        Settings("ec2_metadata_service_endpoint", Way::Namesake("AWS_"), Guard::Host),
        Settings("skip_metadata_api_check", Way::Variable("AWS_EC2_METADATA_DISABLED"), Guard::None),
        Settings(
            "acl allowed_account_ids forbidden_account_ids force_path_style use_path_style iam_endpoint kms_key_id \
             lock_tags state_tags max_retries retry_mode skip_credentials_validation skip_region_validation \
             skip_requesting_account_id skip_s3_checksum",
            Way::Unused,
            Guard::None,
        ),
        // Terragrunt's own, for making the bucket and the table.
        Settings(
            "s3_bucket_tags dynamodb_table_tags accesslogging_bucket_tags accesslogging_bucket_name \
             accesslogging_target_prefix accesslogging_target_object_partition_date_source bucket_sse_algorithm \
             bucket_sse_kms_key_id disable_bucket_update enable_lock_table_ssencryption skip_bucket_accesslogging \
             skip_bucket_enforced_tls skip_bucket_public_access_blocking skip_bucket_root_access \
             skip_bucket_ssencryption skip_bucket_versioning skip_accesslogging_bucket_acl \
             skip_accesslogging_bucket_enforced_tls skip_accesslogging_bucket_public_access_blocking \
             skip_accesslogging_bucket_ssencryption",
            Way::Unused,
            Guard::None,
        ),
    ],
    uri: |block| {
        let uri = address::uri("s3", &format!("{}/{}", block.need("bucket")?, block.need("key")?));
        let endpoint = block.get("endpoints.s3").or(block.get("endpoint"));
        Ok(endpoint.map_or(uri.clone(), |endpoint| format!("{uri}?{}", encode_query([("endpoint", endpoint)]))))
    },
    connect: |it| Box::pin(async move { Ok(Arc::new(S3::new(it).await?) as _) }),
};

const ADVICE: &str = "check the region, the endpoint and any AWS_SSE_CUSTOMER_KEY, \
                      that there is an AWS credential (such as AWS_ACCESS_KEY_ID), and that it has s3:GetObject and s3:ListBucket";

#[derive(Clone)]
pub struct S3 {
    bucket: Bucket<AmazonS3>,
    key: String,
    /// Empty, or ends in a slash.
    workspace_prefix: String,
    implied_workspace: Option<String>,
    table: Option<Table>,
    /// `None` if the settings do not say.
    uses_lock_file: Option<bool>,
}

impl S3 {
    async fn new(connection: Connection<'_>) -> Result<Self> {
        let Connection { address, spec, env, .. } = connection;
        let (name, key) = bucket::split_bucket(address)?;
        ensure!(!key.is_empty(), "write the state's address as s3://BUCKET/KEY, with the values of its backend block");
        address.check_query()?;
        let profile = Profile::load(address, env).await?;
        let region =
            (address.get("region").or(env.first(&["AWS_REGION", "AWS_DEFAULT_REGION"])).or(profile.get("region")))
                .filter(|region| bucket::is_plain_name(region))
                .context("the bucket's region is not known: add ?region=REGION to the address, or set AWS_REGION")?;

        let options = bucket::client_options(env, &["AWS_CA_BUNDLE", "SSL_CERT_FILE"])?;
        let mut options = options.with_allow_invalid_certificates(address.is_on("insecure"));
        if let Some(proxy) = address.get("https_proxy").or(address.get("http_proxy")) {
            options = options.with_proxy_url(proxy).with_proxy_excludes(address.get("no_proxy").unwrap_or_default());
        }
        let from_env = |names: [&str; 2]| env.first(&[names[0], names[1], "AWS_ENDPOINT_URL"]).map(String::from);
        let endpoint = address.endpoint.clone().or(from_env(["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT"]));
        let endpoint = bucket::endpoint(&endpoint.unwrap_or_else(|| usual_host("s3", region, address)))?;
        let builder = AmazonS3Builder::new().with_bucket_name(name).with_region(region).with_endpoint(endpoint.clone());
        let mut builder = builder.with_retry(bucket::retries()).with_client_options(options.clone());
        // Terraform sends the key only under `encrypt`.
        if let Some(key) = env.get("AWS_SSE_CUSTOMER_KEY").filter(|_| spec.block.is_none() || address.is_on("encrypt"))
        {
            bucket::customer_key(key).context("AWS_SSE_CUSTOMER_KEY is not 32 bytes in base64: correct or unset it")?;
            builder = builder.with_ssec_encryption(key.trim());
        }
        let credentials = credentials::provider(&profile, region, connection).await?;
        let store = builder.with_credentials(credentials.clone()).build().context("cannot set up the S3 client")?;
        let client = ReqwestConnector::default().connect(&options)?;
        let table = address.get("dynamodb_table").map(|name| {
            let given = address.get("endpoints.dynamodb").or(address.get("dynamodb_endpoint")).map(String::from);
            let endpoint = given.or(from_env(["AWS_ENDPOINT_URL_DYNAMODB", "AWS_DYNAMODB_ENDPOINT"]));
            Table::new(
                name,
                region,
                &endpoint.unwrap_or_else(|| usual_host("dynamodb", region, address)),
                client.clone(),
            )
        });
        let (table, workspace_prefix) = (table.transpose()?, workspace_prefix(address));
        let (key, implied_workspace) = key_and_workspace(address, &workspace_prefix)?;
        let url = format!("{}/{name}", endpoint.as_str().trim_end_matches('/'));
        let listing = Listing { url, client, signer: Signer::Aws { credentials, region: region.to_owned() } };
        let bucket = Bucket { store, listing, name: name.into(), advice: ADVICE };
        let uses_lock_file = address.get("use_lockfile").map(|text| text == "true");
        Ok(Self { bucket, key, workspace_prefix, implied_workspace, table, uses_lock_file })
    }

    fn object(&self, workspace: Option<&str>) -> String {
        workspace.map_or_else(|| self.key.clone(), |name| format!("{}{name}/{}", self.workspace_prefix, self.key))
    }

    async fn lock(&self, workspace: Option<&str>) -> LockStatus {
        let file = format!("{}.tflock", self.object(workspace));
        let url = format!("s3://{}/{file}", self.bucket.name);
        let by_file = match self.uses_lock_file {
            Some(false) => LockStatus::Free,
            _ => self.bucket.lock(&file, |id, _| lock::unlock(id, &["aws", "s3", "rm", &url])).await,
        };
        let (Some(table), LockStatus::Free | LockStatus::Unknown) = (&self.table, &by_file) else { return by_file };
        let item = format!("{}/{}", self.bucket.name, self.object(workspace));
        match table.lock_info(&item, self.bucket.store.credentials()).await {
            Ok(Some(info)) => lock::held(info.as_bytes(), None, |id| table.release(id, &item)),
            Ok(None) if self.uses_lock_file == Some(true) => by_file,
            // A policy for the state's key alone refuses a lock file that nobody uses.
            Ok(None) => LockStatus::Free,
            Err(error) => {
                tracing::warn!("the lock is not known: {error}");
                LockStatus::Unknown
            }
        }
    }
}

/// Empty, or ends in a slash.
pub fn workspace_prefix(address: &Address) -> String {
    match address.value("workspace_key_prefix").as_str().unwrap_or("env:").trim_matches('/') {
        "" => String::new(),
        prefix => format!("{prefix}/"),
    }
}

fn usual_host(service: &str, region: &str, address: &Address) -> String {
    let fips = if address.is_on("use_fips_endpoint") { "-fips" } else { "" };
    let dual = if service == "s3" && address.is_on("use_dualstack_endpoint") { ".dualstack" } else { "" };
    let china = if region.starts_with("cn-") { ".cn" } else { "" };
    format!("{service}{fips}{dual}.{region}.amazonaws.com{china}")
}

fn key_and_workspace(address: &Address, workspace_prefix: &str) -> Result<(String, Option<String>)> {
    let (_, object) = bucket::split_bucket(address)?;
    Ok(match split_workspace(object, workspace_prefix) {
        Some((name, key)) if address.workspace.is_none() && !workspace_prefix.is_empty() => {
            (key.into(), Some(name.into()))
        }
        _ => (object.into(), None),
    })
}

/// The workspace and the key, of an object that is a workspace's.
fn split_workspace<'a>(object: &'a str, prefix: &str) -> Option<(&'a str, &'a str)> {
    object.strip_prefix(prefix)?.split_once('/').filter(|(name, _)| is_workspace_name(name))
}

#[async_trait]
impl Backend for S3 {
    fn place(&self, workspace: Option<&str>) -> Option<String> {
        Some(format!("s3://{}/{}", self.bucket.name, self.object(workspace)))
    }

    fn implied_workspace(&self) -> Option<&str> {
        self.implied_workspace.as_deref()
    }

    fn sibling(&self, address: &Address) -> Result<Option<Arc<dyn Backend>>> {
        let (key, implied_workspace) = key_and_workspace(address, &self.workspace_prefix)?;
        Ok(Some(Arc::new(Self { key, implied_workspace, ..self.clone() })))
    }

    async fn workspaces(&self) -> Result<Vec<Option<String>>> {
        let default = self.bucket.keys(&self.key).await?.contains(&self.key).then_some(None);
        let objects = self.bucket.keys(&self.workspace_prefix).await?;
        let named = objects.iter().filter_map(|object| split_workspace(object, &self.workspace_prefix));
        Ok(named.filter(|(_, key)| *key == self.key).map(|(name, _)| Some(name.to_owned())).chain(default).collect())
    }

    async fn open(&self, workspace: Option<&str>) -> Result<Opened> {
        let (reader, version) = self.bucket.open(&self.object(workspace)).await?;
        Ok(Opened { reader, observation: Observation { version, lock: self.lock(workspace).await } })
    }

    async fn observe(&self, workspace: Option<&str>) -> Result<Observation> {
        let version = self.bucket.version(&self.object(workspace)).await?;
        Ok(Observation { version, lock: self.lock(workspace).await })
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.bucket.keys(prefix).await
    }
}

#[test]
fn china_has_hosts_of_its_own() {
    let address = Address::parse(&super::StateSpec::from_uri("s3://bucket/key")).unwrap();
    assert_eq!(usual_host("dynamodb", "cn-north-1", &address), "dynamodb.cn-north-1.amazonaws.com.cn");
    assert_eq!(usual_host("s3", "eu-west-1", &address), "s3.eu-west-1.amazonaws.com");
}
