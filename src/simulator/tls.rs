//! HTTPS on a free loopback port, under a throw-away authority. The Azure SDK refuses plain HTTP.

use std::net::TcpListener;

use anyhow::Result;
use axum::Router;
use axum_server::tls_rustls::RustlsConfig;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::task::JoinHandle;

/// PEM texts. rustls refuses a lone self-signed certificate, hence the authority.
pub struct Certificates {
    pub authority: String,
    pub leaf: String,
    pub leaf_key: String,
}

impl Certificates {
    pub fn generate(hosts: &[&str]) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, format!("azdrift simulator {}", fastrand::u64(..)));
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let hosts: Vec<String> = hosts.iter().map(ToString::to_string).collect();
        let leaf = CertificateParams::new(hosts)?.signed_by(&key, &authority)?;
        Ok(Self { authority: authority.pem(), leaf: leaf.pem(), leaf_key: key.serialize_pem() })
    }
}

/// Stops accepting connections when dropped.
pub struct TlsServer {
    /// `127.0.0.1:PORT`.
    pub host: String,
    /// The PEM certificate that a client must trust.
    pub authority: String,
    task: JoinHandle<std::io::Result<()>>,
}

impl TlsServer {
    /// `routes` is given the server's own `host`, for answers that link back to it.
    pub async fn start(routes: impl FnOnce(&str) -> Router) -> Result<Self> {
        let Certificates { authority, leaf, leaf_key } = Certificates::generate(&["127.0.0.1", "localhost"])?;
        let config = RustlsConfig::from_pem(leaf.into_bytes(), leaf_key.into_bytes()).await?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let host = listener.local_addr()?.to_string();
        let server = axum_server::from_tcp_rustls(listener, config)?;
        let task = tokio::spawn(server.serve(routes(&host).into_make_service()));
        Ok(Self { host, authority, task })
    }
}

impl Drop for TlsServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}
