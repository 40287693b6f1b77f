//! What code may not read even within the checkout. A pipeline leaves credentials there, and whoever can change the
//! code could have a report print them.

use std::path::Path;

use wildmatch::WildMatch;

use super::super::files::Files;
use super::Refusal;
use crate::model::secrets::has_secret_word;

const NAMES: &str = "*.tfstate *.tfstate.* *tfplan* *.plan *.tfvars *.tfvars.json *.tfbackend *.backend *.tfrc *.tfrc.json \
                     terraform.rc *.env *.key *.pem *.pfx *.p12 id_rsa id_ecdsa id_ed25519 *kubeconfig* \
                     gha-creds-* azdrift*.toml azdrift*.db*";

/// `canonical` is within what `files` allows.
pub fn check_path(canonical: &Path, base: &Path, files: &Files) -> Result<(), Refusal> {
    let names = |path: &Path| Vec::from_iter(path.iter().map(|name| name.to_string_lossy().to_lowercase()));
    let in_data = files.data_directory.as_ref().and_then(|data| canonical.strip_prefix(data).ok());
    let own = match in_data.map(names) {
        Some(own) if own.len() > 2 && own[0] == "modules" => own,
        Some(_) => return Err(Refusal::Private),
        // The root itself may be in a hidden folder.
        None => names(base.ancestors().find_map(|shared| canonical.strip_prefix(shared).ok()).unwrap_or(canonical)),
    };
    let is_listed = |name: &String| {
        has_secret_word(name) || NAMES.split_whitespace().any(|glob| WildMatch::new(glob).matches(name))
    };
    let is_private = own.iter().any(|name| name.starts_with('.') || name == "secrets")
        || own.last().is_some_and(is_listed)
        || names(canonical).iter().any(|name| name == ".git");
    if is_private { Err(Refusal::Private) } else { Ok(()) }
}

pub fn check_contents(text: &str) -> Result<(), Refusal> {
    let is_state = text.contains("\"lineage\"") && text.contains("\"serial\"");
    let is_plan = text.starts_with("PK") && text.contains("tfstate") || text.contains("\"planned_values\"");
    let stand_ins = ["\0GITCRYPT", "version https://git-lfs", "$ANSIBLE_VAULT"];
    if is_state || is_plan || text.contains("PRIVATE KEY-----") {
        Err(Refusal::Private)
    } else if stand_ins.iter().any(|start| text.starts_with(start)) || text.contains("ENC[AES256_GCM,") {
        // The pipeline sees the real file.
        Err(Refusal::Absent)
    } else {
        Ok(())
    }
}
