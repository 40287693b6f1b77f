//! How Azure Resource Manager carries out a write, for the tests in which the real Terraform applies.

use axum::http::Method;
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::cloud::{Cloud, INLINE};
use super::server::Reply;

const OPERATION: &str = "/operations/done";

/// `path` is as it was sent. `None` for a read, unless that polls a write.
pub fn answer(cloud: &mut Cloud, caller: &str, host: &str, method: &Method, path: &str, sent: &[u8]) -> Option<Reply> {
    let sent = serde_json::from_slice(sent).unwrap_or_default();
    let (verb, body) = match *method {
        Method::GET if path == OPERATION => ("", json!({"status": "Succeeded"})),
        Method::PUT => match path.split_once("/accessPolicies/") {
            Some((vault, action)) => ("write", change_policies(cloud, vault, action, sent)),
            None => ("write", put(cloud, path, sent)),
        },
        Method::DELETE => {
            cloud.delete(path);
            ("delete", json!({}))
        }
        _ => return None,
    };
    // The provider sleeps for ten seconds unless it is given something to poll, and when.
    let mut headers = vec![("retry-after", "0".to_owned())];
    if !verb.is_empty() {
        headers.push(("azure-asyncoperation", format!("https://{host}{OPERATION}?api-version=2024-01-01")));
        cloud.changed.insert(path.to_lowercase(), Utc::now());
        cloud.log(path, verb, "Succeeded", caller, TimeDelta::zero());
    }
    Some(Reply { headers, ..Reply::ok(body) })
}

/// A list of children in the body replaces the ones that were there.
fn put(cloud: &mut Cloud, id: &str, mut body: Value) -> Value {
    let key = id.to_lowercase();
    for collection in INLINE.iter().flat_map(|(_, collections)| *collections) {
        let Some(Value::Array(children)) = body["properties"].as_object_mut().and_then(|it| it.remove(*collection))
        else {
            continue;
        };
        let old = cloud.list(&format!("{key}/{}", collection.to_lowercase()), "").map(|(key, _)| key.to_owned());
        Vec::from_iter(old).iter().for_each(|child| cloud.delete(child));
        for child in children {
            let name = child["name"].as_str().expect("a child has a name").to_owned();
            cloud.put(&format!("{id}/{collection}/{name}"), child);
        }
    }
    cloud.put(id, body);
    cloud.whole(&key, cloud.get(id).expect("it was just put"))
}

fn change_policies(cloud: &mut Cloud, vault: &str, action: &str, sent: Value) -> Value {
    let policies = cloud.properties(vault)["accessPolicies"].as_array_mut().expect("the vault has a list of policies");
    for policy in sent["properties"]["accessPolicies"].as_array().into_iter().flatten() {
        policies.retain(|old| old["objectId"] != policy["objectId"]);
        policies.extend((action != "remove").then(|| policy.clone()));
    }
    sent
}
