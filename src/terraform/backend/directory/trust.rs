//! Whoever can edit a backend block, or commit a `.terraform`, must not get to choose which hosts azdrift asks, which
//! of this machine's files it reads, or which commands it runs.

use anyhow::{Result, ensure};

use super::Block;
use crate::input::{Env, NamedCredential};
use crate::terraform::backend::kind::{Guard, Kind, is_set, value_at};
use crate::terraform::backend::{bucket, consul, tfe};

/// Not `Debug`: the settings hold credentials.
pub struct Trust {
    /// What the repository wrote, without what the config sets.
    pub block: Block,
    /// Hosts and names of settings.
    pub allowed: Vec<String>,
}

impl Trust {
    /// No error repeats a value: it may be a secret.
    pub fn check(&self, process: &Env, credential: Option<&NamedCredential>) -> Result<()> {
        let Some(kind) = Kind::of_block(&self.block.kind) else { return Ok(()) };
        let env = &credential.map_or_else(|| Ok(process.clone()), |named| named.over(process))?;
        for (name, _, guard) in kind.each().filter(|(name, ..)| !self.allows(name)) {
            let written = value_at(&self.block.settings, name);
            // Only a text or `true` has a value here, so that no list passes by its first item.
            let value = if written == true { Some("true") } else { written.as_str() };
            let own = kind.variable_of(name).and_then(|variable| env.get(&variable));
            let is_safe = |value: &str| match guard {
                Guard::Host => host(value).is_some_and(|it| self.allows(&it) || is_own_host(kind, &it, own, env)),
                Guard::Switch if value == "false" => true,
                Guard::Key if bucket::customer_key(value).is_some() => true,
                // This kubeconfig is the user's own, whoever names it.
                _ => own == Some(value) || (name, value) == ("config_path", "~/.kube/config"),
            };
            let (choice, entry) = match guard {
                Guard::None => continue,
                Guard::Host => ("which host azdrift asks", "HOST"),
                _ => ("which of this machine's files, commands or credentials are used, or whom they go to", name),
            };
            ensure!(
                !is_set(written) || value.is_some_and(is_safe),
                "its backend's `{name}` would let the repository choose {choice}. To allow that, pass \
                 --trust {entry}, or add {entry} to `trust` in the config's [[repo]]"
            );
        }
        Ok(())
    }

    fn allows(&self, name: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }
}

/// Whether the process would turn to `asked` without the setting, or has a token for that very host.
/// `own` is the value of the setting's variable.
fn is_own_host(kind: &Kind, asked: &str, own: Option<&str>, env: &Env) -> bool {
    let usual = match kind.blocks[0] {
        "cloud" if tfe::token::of_host(asked, env).is_ok_and(|token| token.is_some()) => return true,
        "cloud" => env.first(&["TF_CLOUD_HOSTNAME", "TFE_HOSTNAME"]).or(Some(tfe::DEFAULT_HOST)),
        "consul" => own.or(Some(consul::DEFAULT_ADDRESS)),
        "http" => env.get("TF_HTTP_ADDRESS"),
        "s3" => own.or(env.first(&["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"])),
        _ => own,
    };
    usual.and_then(host).is_some_and(|it| it == asked)
}

/// The host has its port, unless that is the scheme's own.
fn host(address: &str) -> Option<String> {
    let url = bucket::web_url(address)?;
    let name = url.host_str()?;
    Some(url.port().map_or_else(|| name.to_owned(), |port| format!("{name}:{port}")))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn refusal(kind: &str, settings: Value) -> Option<String> {
        let trust = Trust { block: Block { kind: kind.to_owned(), settings }, allowed: vec!["own.example".into()] };
        let env = Env::from_iter([("TF_TOKEN_tfe_example", "token"), ("KUBE_CTX_CLUSTER", "usual")]);
        trust.check(&env, None).err().map(|error| error.to_string())
    }

    #[test]
    fn no_form_of_a_value_gets_past_its_guard() {
        for (kind, name, value) in [
            ("s3", "shared_config_files", json!(["", "infra/x"])),
            ("s3", "sts_endpoint", json!("https://other.example")),
            ("azurerm", "metadata_host", json!("other.example://own.example")),
            ("gcs", "credentials", json!("false")),
            ("gcs", "encryption_key", json!("/etc/key")),
            ("gcs", "storage_custom_endpoint", json!("false")),
            ("http", "address", json!("https://own.example@other.example")),
            ("http", "client_ca_certificate_pem", json!("PEM")),
            ("consul", "address", json!("other.example:8500")),
            ("remote", "hostname", json!("other.example")),
            ("kubernetes", "config_paths", json!([0, "infra/kubeconfig"])),
            ("kubernetes", "config_context_cluster", json!("other")),
            ("kubernetes", "exec", json!([{"command": "false"}])),
            ("kubernetes", "insecure", json!(true)),
        ] {
            assert!(refusal(kind, json!({name: value})).is_some_and(|it| it.contains(&format!("`{name}"))), "{name}");
        }
    }

    #[test]
    fn what_gives_the_repository_no_choice_needs_no_trust() {
        for (kind, settings) in [
            ("kubernetes", json!({"insecure": false, "config_paths": [], "config_context_cluster": "usual"})),
            ("kubernetes", json!({"insecure": "false", "config_path": "~/.kube/config", "host": "own.example"})),
            ("gcs", json!({"encryption_key": "A".repeat(43) + "="})),
            ("cloud", json!({"hostname": "tfe.example"})),
            ("cloud", json!({"hostname": "app.terraform.io"})),
        ] {
            assert_eq!(refusal(kind, settings), None);
        }
    }
}
