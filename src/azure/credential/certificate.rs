//! A client certificate, and the assertion that it signs.

use anyhow::{Context, Result, anyhow, bail};
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use azure_core::credentials::Secret;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use p12_keystore::KeyStore;
use serde_json::json;

const LIFETIME_SECONDS: i64 = 600;
const NEEDS_RSA: &str = "its private key is not an RSA key of 2048 bits or more, which Entra ID requires";

pub struct ClientCertificate {
    der: Vec<u8>,
    key: RsaKeyPair,
}

impl ClientCertificate {
    /// PEM, or a PFX archive in base64.
    pub fn from_text(text: &str, password: Option<&str>) -> Result<Self> {
        if text.contains("-----BEGIN") {
            return Self::from_pem(text);
        }
        Self::parse(&base64(text).context("it is neither PEM nor a PFX archive in base64")?, password)
    }

    /// PEM, or a PFX archive.
    pub fn parse(bytes: &[u8], password: Option<&str>) -> Result<Self> {
        if let Some(text) = super::decode(bytes).ok().filter(|text| text.contains("-----BEGIN")) {
            return Self::from_pem(&text);
        }
        let store = KeyStore::from_pkcs12(bytes, password.unwrap_or_default())
            .map_err(|_| anyhow!("it is not a PFX archive, or ARM_CLIENT_CERTIFICATE_PASSWORD is not its password"))?;
        let (_, chain) =
            store.private_key_chain().context("the PFX archive holds no private key: export it with one")?;
        let leaf = chain.chain().first().context("the PFX archive holds no certificate")?;
        Ok(Self { der: leaf.as_der().to_vec(), key: RsaKeyPair::from_pkcs8(chain.key()).ok().context(NEEDS_RSA)? })
    }

    fn from_pem(text: &str) -> Result<Self> {
        let section = |label: &str| {
            let (_, rest) = text.split_once(&format!("-----BEGIN {label}-----"))?;
            base64(rest.split_once("-----END")?.0)
        };
        let key = match (section("PRIVATE KEY"), section("RSA PRIVATE KEY")) {
            (Some(pkcs8), _) => RsaKeyPair::from_pkcs8(&pkcs8),
            (None, Some(pkcs1)) => RsaKeyPair::from_der(&pkcs1),
            (None, None) => bail!("the PEM text holds no unencrypted RSA private key: add it, or use a PFX archive"),
        };
        let der = section("CERTIFICATE").context("the PEM text holds no certificate: add it beside the key")?;
        Ok(Self { der, key: key.ok().context(NEEDS_RSA)? })
    }

    /// A JWT that proves to the token endpoint `audience` that the caller holds the key.
    pub fn assertion(&self, client_id: &str, audience: &str) -> Result<Secret> {
        let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        let thumbprint = encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &self.der).as_ref());
        let header =
            json!({"alg": "RS256", "typ": "JWT", "x5t": thumbprint, "x5c": [BASE64_STANDARD.encode(&self.der)]});
        let now = chrono::Utc::now().timestamp();
        let claims = json!({
            "aud": audience, "iss": client_id, "sub": client_id, "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now, "exp": now + LIFETIME_SECONDS,
        });
        let signed = format!("{}.{}", encode(header.to_string().as_bytes()), encode(claims.to_string().as_bytes()));
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .ok()
            .context(NEEDS_RSA)?;
        Ok(Secret::new(format!("{signed}.{}", encode(&signature))))
    }
}

fn base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()
}
