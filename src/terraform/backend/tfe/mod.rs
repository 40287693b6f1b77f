//! HCP Terraform and Terraform Enterprise: the `cloud` block and the `remote` backend.

mod api;
pub mod pace;
pub mod token;

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use serde_json::Value;

use self::api::Api;
use super::directory::Pointer;
use super::http::web;
use super::kind::{Connection, Guard, Kind, Settings, Way};
use super::{Backend, LockStatus, Observation, Opened, address};
use crate::model::lock::{Lock, Release};

pub static KIND: Kind = Kind {
    blocks: &["cloud", "remote"],
    schemes: &["tfe"],
    settings: &[
        Settings("hostname", Way::Path, Guard::Host),
        Settings("organization workspaces", Way::Path, Guard::None),
        Settings("token", Way::Block, Guard::None),
    ],
    uri: |block| {
        let organisation = block.need_or("organization", "TF_CLOUD_ORGANIZATION")?;
        let name = match (block.get("workspaces.name"), block.workspace) {
            (Some(name), _) => name.to_owned(),
            (None, Some(name)) => format!("{}{name}", block.get("workspaces.prefix").unwrap_or_default()),
            (None, None) => bail!("no workspace is selected: set TF_WORKSPACE, or pass --state"),
        };
        Ok(address::uri("tfe", &format!("{}/{organisation}/{name}", host(block))))
    },
    connect: |it| Box::pin(async move { Ok(Arc::new(Tfe::new(it)?) as _) }),
};

fn host<'p>(block: &'p Pointer<'_>) -> &'p str {
    block.get("hostname").or(block.env.get("TF_CLOUD_HOSTNAME")).unwrap_or(DEFAULT_HOST)
}

/// A block's `token`, as the variable for its host.
pub fn token_variable(block: &Pointer<'_>) -> Option<(String, String)> {
    Some((token::variable(host(block)), block.get("token")?.to_owned()))
}

pub const DEFAULT_HOST: &str = "app.terraform.io";
const FORM: &str = "write tfe://HOST/ORGANISATION/WORKSPACE, where WORKSPACE is a name, PREFIX* or *";

pub struct Tfe {
    api: Api,
    host: String,
    organisation: String,
    /// A workspace's whole name, or the prefix that the `remote` backend puts before Terraform's name for it.
    stem: String,
    is_prefix: bool,
    tags: Vec<String>,
}

impl Tfe {
    fn new(Connection { address, session, env, .. }: Connection<'_>) -> Result<Self> {
        ensure!(!address.has_credentials, "a tfe:// URI takes no token: set TF_TOKEN_HOST, or run `terraform login`");
        let [host, organisation, pattern] = address.path.split('/').collect::<Vec<_>>()[..] else { bail!(FORM) };
        let stem = pattern.strip_suffix('*').unwrap_or(pattern);
        ensure!(!organisation.is_empty() && !pattern.is_empty() && !stem.contains('*'), FORM);
        let is_prefix = stem != pattern;
        let mut tags = Vec::new();
        for (name, value) in url::form_urlencoded::parse(address.parameters.join("&").as_bytes()) {
            ensure!(name == "tag", "a tfe:// URI takes only `tag` and `workspace` in its query: remove the rest");
            tags.push(value.into_owned());
        }
        ensure!(is_prefix || tags.is_empty(), "a tag selects among workspaces: end the address in * or PREFIX*");
        let api = Api::new(host, session, env)?;
        Ok(Self { api, host: host.into(), organisation: organisation.into(), stem: stem.into(), is_prefix, tags })
    }

    fn full_name(&self, workspace: Option<&str>) -> String {
        format!("{}{}", self.stem, workspace.unwrap_or_default())
    }

    fn filters(&self) -> Vec<(String, String)> {
        let names: Vec<_> = self.tags.iter().map(String::as_str).filter(|tag| !tag.contains('=')).collect();
        let mut query = vec![("search[name]".into(), self.stem.clone()), ("search[tags]".into(), names.join(","))];
        query.retain(|(_, value)| !value.is_empty());
        for (index, (key, value)) in self.tags.iter().filter_map(|tag| tag.split_once('=')).enumerate() {
            query.push((format!("filter[tagged][{index}][key]"), key.into()));
            query.push((format!("filter[tagged][{index}][value]"), value.into()));
        }
        query
    }

    /// The current state version, which is null before the first apply, and what it and the workspace show.
    async fn current(&self, workspace: Option<&str>) -> Result<(Value, Observation)> {
        ensure!(self.is_prefix || workspace.is_none(), "the address already names a workspace: remove `workspace`");
        let name = self.full_name(workspace);
        let path = ["organizations", &self.organisation, "workspaces", &name];
        let document = self.api.get("the workspace", &path, &[("include".into(), "locked_by".into())]).await?;
        let mut version = Value::Null;
        if may_have_state(&document["data"]) {
            let id = document["data"]["id"].as_str().context("the workspace has no ID: check the host")?;
            let path = ["workspaces", id, "current-state-version"];
            version = self.api.get("the workspace's state", &path, &[]).await?["data"].take();
        }
        let observation = Observation { version: version["id"].as_str().map(String::from), lock: lock(&document) };
        Ok((version, observation))
    }
}

#[async_trait]
impl Backend for Tfe {
    fn place(&self, workspace: Option<&str>) -> Option<String> {
        self.own_name(workspace)
    }

    fn means_every_workspace(&self) -> bool {
        self.is_prefix
    }

    fn own_name(&self, workspace: Option<&str>) -> Option<String> {
        Some(format!("tfe://{}/{}/{}", self.host, self.organisation, self.full_name(workspace)))
    }

    /// Tags mean a `cloud` block, which takes whole names; a prefix means the `remote` backend, which adds it.
    /// One name may be either's, and each refuses the value that the other needs.
    fn selection(&self, workspace: Option<&str>, _: bool) -> Option<String> {
        if self.tags.is_empty() { workspace.map(String::from) } else { Some(self.full_name(workspace)) }
    }

    async fn workspaces(&self) -> Result<Vec<Option<String>>> {
        if !self.is_prefix {
            return Ok(vec![None]);
        }
        let mut found = std::collections::BTreeSet::new();
        let mut page = 1;
        loop {
            let mut query = self.filters();
            query.extend([("page[size]".into(), "100".into()), ("page[number]".into(), page.to_string())]);
            let path = ["organizations", &self.organisation, "workspaces"];
            let listing = self.api.get("the organisation", &path, &query).await?;
            let rows = listing["data"].as_array().context("the list of workspaces is no list: check the host")?;
            // The server's search matches anywhere in a name.
            let names = rows.iter().filter(|row| may_have_state(row));
            let names = names.filter_map(|row| row["attributes"]["name"].as_str()?.strip_prefix(&self.stem));
            found.extend(names.map(|name| (!name.is_empty()).then(|| name.to_owned())));
            match listing["meta"]["pagination"]["next-page"].as_u64() {
                None => return Ok(found.into_iter().collect()),
                Some(next) if next > page && !rows.is_empty() => page = next,
                Some(_) => bail!("the list of workspaces goes round in a loop: name them one by one"),
            }
        }
    }

    async fn open(&self, workspace: Option<&str>) -> Result<Opened> {
        let (version, observation) = self.current(workspace).await?;
        if version.is_null() {
            return Ok(Opened { reader: Box::new(std::io::empty()), observation });
        }
        let link = version["attributes"]["hosted-state-download-url"].as_str().filter(|link| !link.is_empty());
        let link =
            link.context("the state has no download link: let the token's team read state versions, or try again")?;
        Ok(Opened { reader: web::download(self.api.download(link).await?), observation })
    }

    async fn observe(&self, workspace: Option<&str>) -> Result<Observation> {
        Ok(self.current(workspace).await?.1)
    }
}

/// Only an explicit null says that there is none.
fn may_have_state(workspace: &Value) -> bool {
    workspace.pointer("/relationships/current-state-version/data") != Some(&Value::Null)
}

fn lock(document: &Value) -> LockStatus {
    match document["data"]["attributes"]["locked"].as_bool() {
        None => return LockStatus::Unknown,
        Some(false) => return LockStatus::Free,
        Some(true) => {}
    }
    // A user, a team or a run. A run has only its ID for a name.
    let holder = &document["data"]["relationships"]["locked-by"]["data"];
    let details = document["included"].as_array().into_iter().flatten().find(|item| item["id"] == holder["id"]);
    let name = details.and_then(|item| item["attributes"]["username"].as_str().or(item["attributes"]["name"].as_str()));
    let release = if holder["type"] == "runs" { Release::EndRun } else { Release::UnlockWorkspace };
    let who = name.or(holder["id"].as_str()).map(String::from);
    LockStatus::Held(Box::new(Lock { id: None, who, operation: None, since: None, release }))
}
