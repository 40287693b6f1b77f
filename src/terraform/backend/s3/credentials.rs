//! Which AWS credential a state is read with: keys in variables, else what the AWS SDK's chain finds, and then
//! the backend's roles.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use object_store::{CredentialProvider, StaticCredentialProvider};
use tokio::sync::Mutex;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::profile::Profile;
use super::role::Role;
use super::transport::Transport;
use crate::input::Env;
use crate::model::shell::quote;
use crate::net::retry::ATTEMPTS;
use crate::terraform::backend::Address;
use crate::terraform::backend::bucket::{self, NoCredential};
use crate::terraform::backend::kind::Connection;

const KEYS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const WEB_IDENTITY: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const CONTAINER: [&str; 2] = ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
const EXPORT: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                      as `aws configure export-credentials --format env` prints them";
/// A credential is renewed this long before it expires.
const MARGIN: Duration = Duration::from_secs(60);

/// Signs in only once a request needs it.
pub async fn provider(profile: &Profile, region: &str, connection: Connection<'_>) -> Result<AwsCredentialProvider> {
    let Connection { address, session, env, .. } = connection;
    let (roles, mut keys) = (Role::all(address, env), None);
    if !profile.is_in_address && env.first(&KEYS[..2]).is_some() {
        let [Some(id), Some(secret), token] = KEYS.map(|name| env.get(name)) else {
            bail!("half of the AWS key is missing: {EXPORT}")
        };
        let own = credential(id, secret, token)?;
        if roles.is_empty() {
            return Ok(Arc::new(StaticCredentialProvider::new(own)));
        }
        keys =
            Some(SharedCredentialsProvider::new(Credentials::new(own.key_id, own.secret_key, own.token, None, "keys")));
    }
    let mut words = Default::default();
    if keys.is_none() && !roles.iter().any(Role::is_by_web_identity) {
        profile.check_syntax()?;
        words = explanation(profile, env)?;
    }
    if let Some(arn) = roles.last().and_then(Role::arn) {
        words = (
            format!("cannot assume the role {arn}"),
            "check its trust policy, and the credential that assumes it".into(),
        );
    }
    let (failure, advice) = words;
    let transport = Transport::new(match env.get("AWS_CA_BUNDLE") {
        Some(bundle) => session.with_env(Env::from_iter([("SSL_CERT_FILE", bundle)]).over(env))?.http().clone(),
        None => session.http().clone(),
    });
    let region = address.get("sts_region").unwrap_or(region);
    ensure!(bucket::is_plain_name(region), "`sts_region` becomes part of a host's name, and is no region: correct it");
    let retries = RetryConfig::standard().with_max_attempts(ATTEMPTS);
    let loader = aws_config::defaults(BehaviorVersion::latest())
        .env(variables(profile, address, env)?.into())
        .profile_files(profile.files.clone())
        .profile_name(&profile.name)
        .region(Region::new(region.to_owned()))
        .retry_config(retries.with_initial_backoff(session.timing().first_backoff))
        .http_client(transport.clone());
    let config = Box::pin(loader.load()).with_subscriber(NoSubscriber::new()).await;
    let base = keys.or(config.credentials_provider());
    let chain = roles.into_iter().fold(base, |base, role| Some(role.over(base, &config)));
    let chain = chain.context("cannot set up the AWS sign-in")?;
    Ok(Arc::new(SignIn { chain, transport, failure, advice, current: Mutex::default() }))
}

/// The state's variables, as the SDK is to see them.
fn variables(profile: &Profile, address: &Address, env: &Env) -> Result<HashMap<String, String>> {
    let set = env.names().filter(|name| !KEYS.contains(name)).filter_map(|name| Some((name, env.get(name)?)));
    let mut variables: HashMap<_, _> = set.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    variables.entry("AWS_ROLE_SESSION_NAME".into()).or_insert_with(|| "azdrift".into());
    if let Some(endpoint) = address.get("endpoints.sso") {
        variables.insert("AWS_ENDPOINT_URL_SSO".into(), bucket::endpoint(endpoint)?.into());
    }
    let given = address.get("endpoints.sts").or(address.get("sts_endpoint"));
    if let Some(endpoint) = given.or(env.first(&["AWS_ENDPOINT_URL_STS", "AWS_STS_ENDPOINT", "AWS_ENDPOINT_URL"])) {
        variables.insert("AWS_ENDPOINT_URL_STS".into(), bucket::endpoint(endpoint)?.into());
    }
    // The SDK would pass over a broken profile, and sign in as the machine instead.
    let is_chosen = profile.name != "default" || profile.get("role_arn").is_some();
    if is_chosen && profile.inherited("credential_source").is_none() {
        variables.retain(|name, _| name != WEB_IDENTITY && !CONTAINER.contains(&name.as_str()));
        variables.insert("AWS_EC2_METADATA_DISABLED".into(), "true".into());
    }
    Ok(variables)
}

/// What to say if the sign-in fails: what failed, and what to do. The SDK's own words may quote a secret.
fn explanation(profile: &Profile, env: &Env) -> Result<(String, String)> {
    let name = &profile.name;
    ensure!(
        profile.inherited("login_session").is_none(),
        "AWS profile {name} signs in with login_session, which azdrift does not support: {EXPORT}"
    );
    ensure!(
        profile.inherited("credential_source") != Some("Environment"),
        "AWS profile {name} has credential_source = Environment, which azdrift does not support: {EXPORT}"
    );
    let log_in = format!("check its settings and run `aws sso login --profile {}`", quote(name));
    let ways = [
        ("sso_session", log_in.as_str()),
        ("sso_start_url", &log_in),
        ("credential_process", "check that the command runs and prints a credential"),
        ("web_identity_token_file", "check that file, role_arn and the role's trust policy"),
        ("role_arn", "check its source_profile or credential_source, and the role's trust policy"),
        ("aws_access_key_id", "check that it has aws_secret_access_key too"),
    ];
    let (failure, check) = match ways.into_iter().find(|(setting, _)| profile.inherited(setting).is_some()) {
        Some((setting, check)) => (format!("AWS profile {name} cannot sign in with {setting}"), check),
        None if name != "default" => {
            bail!("AWS profile {name} is not there or has no keys: check its name, or {EXPORT}")
        }
        None if env.get(WEB_IDENTITY).is_some() => (
            "the AWS web identity cannot sign in".into(),
            "check AWS_WEB_IDENTITY_TOKEN_FILE, AWS_ROLE_ARN and the role's trust policy",
        ),
        None if env.first(&CONTAINER).is_some() => {
            ("the container's AWS role cannot sign in".into(), "check the AWS_CONTAINER_ variables")
        }
        None => return Ok(("there is no AWS credential".into(), EXPORT.into())),
    };
    Ok((failure, format!("{check}, or {EXPORT}")))
}

fn credential(id: &str, secret: &str, token: Option<&str>) -> Result<AwsCredential> {
    let (id, secret, token) = (id.trim(), secret.trim(), token.map(str::trim));
    let fits_a_header = [id, secret].into_iter().chain(token).all(|key| !key.contains(char::is_control));
    ensure!(fits_a_header, "the AWS key holds a line break or control character: {EXPORT}");
    Ok(AwsCredential { key_id: id.into(), secret_key: secret.into(), token: token.map(String::from) })
}

struct SignIn {
    chain: SharedCredentialsProvider,
    transport: Transport,
    failure: String,
    advice: String,
    current: Mutex<Option<Credentials>>,
}

impl SignIn {
    async fn current(&self) -> Result<AwsCredential> {
        let mut current = self.current.lock().await;
        let is_fresh = |keys: &Credentials| keys.expiry().is_none_or(|end| end > SystemTime::now() + MARGIN);
        let keys = match current.take().filter(is_fresh) {
            Some(keys) => keys,
            // The SDK logs whole requests and answers.
            None => {
                self.chain.provide_credentials().with_subscriber(NoSubscriber::new()).await.ok().with_context(|| {
                    let cause = self.transport.take_failure().map(|cause| format!(" ({cause})")).unwrap_or_default();
                    format!("{}{cause}: {}", self.failure, self.advice)
                })?
            }
        };
        let keys = current.insert(keys);
        credential(keys.access_key_id(), keys.secret_access_key(), keys.session_token())
    }
}

#[async_trait]
impl CredentialProvider for SignIn {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.current().await.map(Arc::new).map_err(|error| object_store::Error::Generic {
            store: "S3",
            source: Box::new(NoCredential(error.to_string())),
        })
    }
}

/// By hand, since the chain holds the variables and the files.
impl fmt::Debug for SignIn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("SignIn")
    }
}
