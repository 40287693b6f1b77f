//! Terraform's `kubernetes` backend: Secrets for each workspace, locked by a Lease.

#[cfg(feature = "kubernetes")]
mod cluster;
#[cfg(feature = "kubernetes")]
mod secrets;

use super::address;
use super::kind::{Guard, Kind, Settings, Way};

pub static KIND: Kind = Kind {
    blocks: &["kubernetes"],
    schemes: &["kubernetes"],
    settings: &[
        Settings("namespace secret_suffix", Way::Path, Guard::None),
        Settings("labels", Way::Block, Guard::None),
        Settings("config_paths exec.command", Way::Block, Guard::File),
        Settings("config_path", Way::Namesake("KUBE_"), Guard::File),
        Settings("insecure", Way::Namesake("KUBE_"), Guard::Switch),
        Settings("host", Way::Namesake("KUBE_"), Guard::Host),
        Settings("in_cluster_config password token", Way::Namesake("KUBE_"), Guard::None),
        Settings("username", Way::Variable("KUBE_USER"), Guard::None),
        Settings("client_certificate", Way::Variable("KUBE_CLIENT_CERT_DATA"), Guard::None),
        Settings("client_key", Way::Variable("KUBE_CLIENT_KEY_DATA"), Guard::None),
        Settings("cluster_ca_certificate", Way::Variable("KUBE_CLUSTER_CA_CERT_DATA"), Guard::File),
        Settings("config_context", Way::Variable("KUBE_CTX"), Guard::None),
        Settings("config_context_auth_info", Way::Variable("KUBE_CTX_AUTH_INFO"), Guard::File),
        Settings("config_context_cluster", Way::Variable("KUBE_CTX_CLUSTER"), Guard::File),
        Settings("load_config_file", Way::Unused, Guard::None),
    ],
    uri: |block| {
        let namespace = block.get("namespace").or(block.env.get("KUBE_NAMESPACE")).unwrap_or("default");
        Ok(address::uri("kubernetes", &format!("{namespace}/{}", block.need("secret_suffix")?)))
    },
    #[cfg(feature = "kubernetes")]
    connect: |it| Box::pin(async move { Ok(std::sync::Arc::new(secrets::Secrets::new(it).await?) as _) }),
    #[cfg(not(feature = "kubernetes"))]
    connect: |_| {
        Box::pin(async {
            anyhow::bail!("this azdrift was built without the `kubernetes` feature. {}", super::USE_COMMAND)
        })
    },
};
