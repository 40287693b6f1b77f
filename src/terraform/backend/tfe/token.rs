//! The API token for a host, from where Terraform keeps it.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::input::Env;

pub fn find(host: &str, env: &Env) -> Result<String> {
    let is_intended = env.get("TFE_HOSTNAME").is_none_or(|meant| meant.eq_ignore_ascii_case(host));
    let general = env.get("TFE_TOKEN").filter(|_| is_intended).map(String::from);
    let advice = || format!("there is no token for {host}: set {}, or run `terraform login`", variable(host));
    of_host(host, env)?.or(general).with_context(advice)
}

pub fn variable(host: &str) -> String {
    format!("TF_TOKEN_{}", host.replace('-', "__").replace('.', "_"))
}

/// The token that is bound to this host. Of the files, the last that has one counts, as it does for Terraform.
pub fn of_host(host: &str, env: &Env) -> Result<Option<String>> {
    let [dotless, whole] = [&host.replace('.', "_"), host].map(|host| format!("TF_TOKEN_{host}"));
    if let Some(token) = env.first(&[&variable(host), &variable(host).to_uppercase(), &dotless, &whole]) {
        return Ok(Some(token.to_owned()));
    }
    let mut token = None;
    for path in config_files(env) {
        let text = match env.read_file(&path.to_string_lossy()) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            text => text.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // The parsers' errors quote the file.
        let config: Option<Value> = serde_json::from_str(&text).ok().or_else(|| hcl::from_str(&text).ok());
        let config = config.with_context(|| format!("{} is neither JSON nor HCL: correct it", path.display()))?;
        let mut hosts = config["credentials"].as_object().into_iter().flatten();
        let own = hosts.find(|(name, _)| name.eq_ignore_ascii_case(host));
        token = own.and_then(|(_, it)| it["token"].as_str().map(String::from)).or(token);
    }
    Ok(token)
}

/// OpenTofu's and Terraform's CLI configuration, and then what lies in their folders, where `login` writes.
fn config_files(env: &Env) -> Vec<PathBuf> {
    let (home, dot) = if cfg!(windows) { ("APPDATA", "") } else { ("HOME", ".") };
    let under = |variable: &str, name: &str| env.get(variable).map(|folder| Path::new(folder).join(name));
    let [tofu, terraform] = if cfg!(windows) { ["tofu.rc", "terraform.rc"] } else { [".tofurc", ".terraformrc"] };
    let usual = [under("XDG_CONFIG_HOME", "opentofu/tofurc"), under(home, tofu), under(home, terraform)];
    let mut files = match env.first(&["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"]) {
        Some(named) => vec![named.into()],
        None => Vec::from_iter(usual.into_iter().flatten()),
    };
    for folder in [under("XDG_CONFIG_HOME", "opentofu"), under(home, &format!("{dot}terraform.d"))].iter().flatten() {
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_config =
            |path: &PathBuf| [".tfrc", ".tfrc.json"].iter().any(|end| path.to_string_lossy().ends_with(end));
        files.extend(entries.filter(is_config).collect::<BTreeSet<_>>());
    }
    files
}
