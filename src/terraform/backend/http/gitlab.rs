//! GitLab serves states over the `http` backend, and tells of their locks through GraphQL.

use anyhow::Result;
use percent_encoding::percent_decode_str;
use reqwest::Client;
use serde_json::{Value, json};
use url::Url;

use super::web::Web;
use crate::model::lock::{Lock, LockStatus, Release};
use crate::net::retry::Timing;

const API: &str = "/api/v4/";

pub struct GitLab {
    /// `None` without a token.
    web: Option<Web>,
    query: Url,
    release: Release,
}

impl GitLab {
    /// `None` unless the address has GitLab's form.
    pub fn of(url: &Url, token: Option<&str>, client: &Client, timing: Timing) -> Result<Option<Self>> {
        let Some((base, path)) = url.path().split_once(API) else { return Ok(None) };
        let ["projects", project, "terraform", "state", name] = path.split('/').collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        let [project, name] = [project, name].map(|text| percent_decode_str(text).decode_utf8_lossy());
        let choice = match project.parse::<u64>() {
            Ok(id) => format!("ids: [\"gid://gitlab/Project/{id}\"]"),
            Err(_) => format!("fullPaths: [{}]", json!(project)),
        };
        let state = format!("terraformState(name: {}) {{ lockedAt lockedByUser {{ username }} }}", json!(name));
        let mut query = url.join(&format!("{base}/api/graphql"))?;
        query.query_pairs_mut().append_pair("query", &format!("{{ projects({choice}) {{ nodes {{ {state} }} }} }}"));
        let bearer =
            |token| Web::new(client.clone(), timing, url, [("authorization".into(), format!("Bearer {token}"))]);
        let unlock = ["glab", "api", "--hostname", url.authority(), "--method", "DELETE", &format!("{path}/lock")];
        let release = Release::Command(unlock.map(String::from).into());
        Ok(Some(Self { web: token.map(bearer).transpose()?, query, release }))
    }

    /// Unknown to a job's token, which GraphQL does not take.
    pub async fn lock(&self) -> LockStatus {
        let answer = async { self.web.as_ref()?.get(self.query.clone()).await.ok()?.json::<Value>().await.ok() };
        let answer = answer.await.unwrap_or_default();
        let state = &answer["data"]["projects"]["nodes"][0]["terraformState"];
        match state.get("lockedAt").map(Value::as_str) {
            None => LockStatus::Unknown,
            Some(None) => LockStatus::Free,
            Some(Some(since)) => LockStatus::Held(Box::new(Lock {
                id: None,
                who: state["lockedByUser"]["username"].as_str().map(String::from),
                operation: None,
                since: since.parse().ok(),
                release: self.release.clone(),
            })),
        }
    }
}
