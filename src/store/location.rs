//! Reads a database URL. No message repeats it, since it may hold a password.

use anyhow::{Result, anyhow, bail, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sqlx::ConnectOptions;
use sqlx::any::AnyConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

use super::Dialect;

const FORMS: &str = "write postgres://USER:PASSWORD@HOST/NAME or sqlite://PATH";

pub(super) struct Location {
    pub dialect: Dialect,
    pub options: AnyConnectOptions,
    /// The host or file, without credentials.
    pub name: String,
}

impl Location {
    pub fn parse(url: &str) -> Result<Self> {
        let url = url.trim();
        let (dialect, (url, name)) = match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => (Dialect::Postgres, postgres(url)?),
            Some(("sqlite", rest)) => (Dialect::Sqlite, sqlite(rest)?),
            _ => bail!("the database URL names neither Postgres nor SQLite: {FORMS}"),
        };
        // The driver's own log would call a bulk statement slow.
        let options = AnyConnectOptions::from_url(&url)?.disable_statement_logging();
        Ok(Self { dialect, options, name })
    }
}

fn postgres(text: &str) -> Result<(Url, String)> {
    let malformed =
        || anyhow!("the database URL is malformed: {FORMS}, and percent-encode any / ? # or @ in the password");
    let url = Url::parse(text).map_err(|_| malformed())?;
    // A bare / ? or # ends the authority early, and the password would pass for a port or a name.
    let in_query = url.path().is_empty() && url.query().is_some_and(|query| query.contains('@'));
    if in_query || url.path().contains('@') || url.fragment().is_some() {
        return Err(malformed());
    }
    let options = PgConnectOptions::from_url(&url)
        .map_err(|_| anyhow!("the database URL has a parameter with a wrong value: check sslmode and port"))?;
    let host = options.get_socket().map_or_else(|| options.get_host().to_owned(), |path| path.display().to_string());
    let name = format!("{host}:{}/{}", options.get_port(), options.get_database().unwrap_or_default());
    Ok((url, name))
}

fn sqlite(rest: &str) -> Result<(Url, String)> {
    let rest = rest.strip_prefix("//").unwrap_or(rest);
    let path = percent_decode_str(rest.split_once('?').map_or(rest, |(path, _)| path)).decode_utf8_lossy();
    ensure!(!path.is_empty() && path != ":memory:", "the database URL names no file: write sqlite://PATH");
    // Encoded whole, or a relative path would have to be a valid host name.
    let url = Url::parse(&format!("sqlite:{}?mode=rwc", utf8_percent_encode(&path, NON_ALPHANUMERIC)))?;
    Ok((url, path.into_owned()))
}
