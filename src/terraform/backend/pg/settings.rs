//! A connection's settings, from a URL or `key=value` pairs over the `PG` variables. No message repeats a value.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::input::Env;

const MALFORMED: &str = "the connection string is malformed: write postgres://USER:PASSWORD@HOST/DATABASE, \
                         and percent-encode any / ? # or @ in the password";

/// Not `Debug`: it holds a password.
pub struct ConnectionString<'a> {
    given: BTreeMap<String, String>,
    env: &'a Env,
}

impl<'a> ConnectionString<'a> {
    /// `pg://` stands for `PG_CONN_STR`, and its own query is laid over that.
    pub fn parse(uri: &str, env: &'a Env) -> Result<Self> {
        let mut given = url_settings(uri).context(MALFORMED)?;
        if uri.to_lowercase().starts_with("pg:") && !given.contains_key("host") {
            let text = env.first(&["PG_CONN_STR"]).or(env.first(&["PGHOST", "PGDATABASE"]).map(|_| ""));
            let text = text.context("pg:// needs PG_CONN_STR: set it, or write postgres://USER@HOST/DATABASE")?.trim();
            let is_url = text.starts_with("postgres://") || text.starts_with("postgresql://");
            let mut base = if is_url { url_settings(text) } else { pair_settings(text) }.context(MALFORMED)?;
            base.append(&mut given);
            given = base;
        }
        Ok(Self { given, env })
    }

    pub fn get(&self, name: &str, variable: &str) -> Option<&str> {
        self.given.get(name).map(String::as_str).or(self.env.get(variable))
    }

    pub fn options(&self) -> Result<PgConnectOptions> {
        type Setter = fn(PgConnectOptions, &str) -> Option<PgConnectOptions>;
        let setters: [(&str, &str, Setter); 8] = [
            ("host", "PGHOST", |options, host| Some(options.host(host))),
            ("port", "PGPORT", |options, port| Some(options.port(port.parse().ok()?))),
            ("user", "PGUSER", |options, user| Some(options.username(user))),
            ("password", "PGPASSWORD", |options, password| Some(options.password(password))),
            ("dbname", "PGDATABASE", |options, name| Some(options.database(name))),
            ("sslmode", "PGSSLMODE", |options, mode| Some(options.ssl_mode(mode.parse().ok()?))),
            ("sslcert", "PGSSLCERT", |options, path| Some(options.ssl_client_cert(path))),
            ("sslkey", "PGSSLKEY", |options, path| Some(options.ssl_client_key(path))),
        ];
        let mut options = PgConnectOptions::new_without_pgpass().application_name("azdrift").extra_float_digits(None);
        options = options.ssl_mode(PgSslMode::Require);
        for (name, variable, set) in setters {
            if let Some(value) = self.get(name, variable) {
                options = set(options, value)
                    .with_context(|| format!("`{name}` is not valid: correct the connection string or {variable}"))?;
            }
        }
        let at_home = Some(self.env.expand_home("~/.postgresql/root.crt")).filter(|path| path.is_file());
        let named = self.get("sslrootcert", "PGSSLROOTCERT").map(|path| self.env.expand_home(path));
        // Terraform's driver checks the authority under `require` too, once it knows of one. Ours always believes the
        // public authorities as well, and those sign for anyone, so only the host's name makes that a check.
        let authority = named.or(at_home);
        if matches!((options.get_ssl_mode(), &authority), (PgSslMode::VerifyCa, _) | (PgSslMode::Require, Some(_))) {
            options = options.ssl_mode(PgSslMode::VerifyFull);
        }
        options = authority.into_iter().fold(options, PgConnectOptions::ssl_root_cert);
        if options.get_host().starts_with('/') {
            options = options.ssl_mode(PgSslMode::Disable);
        }
        Ok(options.disable_statement_logging())
    }
}

fn url_settings(text: &str) -> Option<BTreeMap<String, String>> {
    let url = Url::parse(text).ok()?;
    // A bare / ? or # ends the authority early, and the password would pass for a port or a name.
    let in_query = url.query_pairs().any(|(name, _)| name.contains('@'));
    if in_query || url.path().contains('@') || url.fragment().is_some() {
        return None;
    }
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    let parts = [
        ("host", url.host_str().unwrap_or_default().trim_matches(['[', ']'])),
        ("port", &port),
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("dbname", url.path().trim_start_matches('/')),
    ];
    let parts =
        parts.map(|(name, value)| (name.to_owned(), percent_decode_str(value).decode_utf8_lossy().into_owned()));
    Some(parts.into_iter().chain(url.query_pairs().into_owned()).filter(|(_, value)| !value.is_empty()).collect())
}

fn pair_settings(text: &str) -> Option<BTreeMap<String, String>> {
    let pairs = shlex::split(text)?;
    pairs.iter().map(|pair| pair.split_once('=').map(|(name, value)| (name.into(), value.into()))).collect()
}
