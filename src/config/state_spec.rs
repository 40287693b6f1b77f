//! One `[[state]]` table of the config, or one `--state` flag.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Not `Debug`: the URI may carry a SAS token.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateSpec {
    /// A path or a backend URI.
    pub uri: String,
    /// The name in reports, in place of the URI.
    pub name: Option<String>,
    /// The Terraform workspace to read; `*` reads all of them.
    pub workspace: Option<String>,
    /// The service's own address, where it is not the cloud's usual one.
    pub endpoint: Option<String>,
    /// Where the configuration lives, so that printed commands run there.
    pub directory: Option<String>,
    /// What stands for `terraform` in printed commands, such as `tofu`.
    pub command: Option<String>,
    /// The output of `terraform show -json` for this state's latest plan.
    pub plan: Option<std::path::PathBuf>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Laid over the process's variables for this state.
    #[serde(skip)]
    pub variables: crate::env::Env,
}

impl StateSpec {
    pub fn from_uri(uri: impl Into<String>) -> Self {
        Self { uri: uri.into(), ..Self::default() }
    }
}
