//! New blocks against the real provider, which imports each from the body that it was made of.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use super::{of, of_link};
use crate::catalog::{Provider, TerraformType, catalog};
use crate::model::resource_id::ResourceId;

const GROUP: &str = "/subscriptions/00000000-0000-4000-8000-000000000001/resourceGroups/shop";
/// Each line has a type, an ID under the group, and a body. `~` stands for the group's `/providers`.
const COMMON: &str = include_str!("common.jsonl");
const NO_DATA_PLANE: &str =
    "provider \"azurerm\" {\n  features {\n    storage {\n      data_plane_available = false\n    }\n  }\n}\n";

struct Block {
    known: &'static TerraformType,
    import: String,
    arguments: Value,
}

fn id(rest: &str) -> ResourceId {
    ResourceId::parse(&rest.replace('~', &format!("{GROUP}/providers"))).unwrap()
}

fn block(name: &str, id: &ResourceId, body: &Value) -> Result<Block, String> {
    let known = catalog().terraform(name).unwrap();
    let arguments = of(known, id, &catalog().arm_keep(&known.arm_type).project(body.clone()).value())?.into();
    Ok(Block { known, import: known.import_id(id).unwrap(), arguments })
}

/// The type, which is empty for what the provider only reads beside another, the ID and the body.
fn common() -> Vec<(String, ResourceId, Value)> {
    let line = |line: &str| {
        let (name, own, mut body): (String, String, Value) =
            serde_json::from_str(&line.replace('~', &format!("{GROUP}/providers"))).unwrap();
        let own = id(&own);
        (body["id"], body["name"]) = (own.as_str().into(), own.name().into());
        (name, own, body)
    };
    COMMON.lines().map(line).collect()
}

fn written(name: &str, edit: impl Fn(&mut Value)) -> Result<Value, String> {
    let (_, id, mut body) = common().into_iter().find(|(own, ..)| own == name).unwrap();
    edit(&mut body);
    block(name, &id, &body).map(|block| block.arguments)
}

/// By each block's place, what Terraform has against it: errors, or else what its plan would change.
#[tokio::main(flavor = "current_thread")]
async fn objections(blocks: &[Block], bodies: BTreeMap<String, Value>) -> BTreeMap<usize, String> {
    let (provider, mut found) = (Provider::start(bodies, "").await, BTreeMap::new());
    fs::write(provider.folder().join("override.tf"), NO_DATA_PLANE).unwrap();
    let file = |at: usize| provider.folder().join(format!("{at}.tf.json"));
    for (at, Block { known, import, arguments }) in blocks.iter().enumerate() {
        let import = json!({"to": format!("{}.r{at}", known.name), "id": import});
        let code = json!({"import": import, "resource": {known.name: {format!("r{at}"): arguments}}});
        fs::write(file(at), code.to_string()).unwrap();
    }
    loop {
        let output = provider.run(&["plan", "-json", "-out=plan"]).await;
        if output.status.success() {
            break;
        }
        let before = found.len();
        for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map(Result::unwrap) {
            let error = &message["diagnostic"];
            let name = error["range"]["filename"].as_str().and_then(|name| name.strip_suffix(".tf.json"));
            if let Some(at) = name.filter(|_| error["severity"] == "error").map(|at| at.parse().unwrap()) {
                found.insert(at, format!("refused: {} {}", error["summary"], error["detail"]));
                fs::write(file(at), "{}").unwrap();
            }
        }
        assert!(found.len() > before, "{}", String::from_utf8_lossy(&output.stdout));
    }
    let plan: Value = serde_json::from_slice(&provider.run(&["show", "-json", "plan"]).await.stdout).unwrap();
    let changes = plan["resource_changes"].as_array().unwrap();
    assert_eq!(changes.iter().filter(|it| it["change"]["importing"].is_object()).count() + found.len(), blocks.len());
    for it in changes.iter().filter(|it| it["change"]["actions"] != json!(["no-op"])) {
        let [before, after] = ["before", "after"].map(|side| &it["change"][side]);
        let moved = after.as_object().unwrap().iter().filter(|(name, value)| before[name] != **value);
        let moved: Vec<_> = moved.map(|(name, value)| format!("{name}: {} -> {value}", before[name])).collect();
        found.insert(it["name"].as_str().unwrap()[1..].parse().unwrap(), format!("changes {}", moved.join("; ")));
    }
    found
}

fn described(blocks: &[Block], objections: &BTreeMap<usize, String>) -> Vec<String> {
    objections.iter().map(|(at, objection)| format!("{} {objection}", blocks[*at].known.name)).collect()
}

#[test]
fn the_common_orphans_and_their_links_are_imported_with_no_change() {
    let all = common();
    let own = all.iter().filter(|(name, ..)| !name.is_empty());
    let mut blocks: Vec<_> =
        own.map(|(name, id, body)| block(name, id, body).unwrap_or_else(|reason| panic!("{id}: {reason}"))).collect();
    let network = |rest: &str| id(&format!("~/Microsoft.Network/{rest}"));
    let links = [
        ("subnet_network_security_group", "virtualNetworks/spoke/subnets/app", "networkSecurityGroups/app", false),
        ("subnet_route_table", "virtualNetworks/spoke/subnets/app", "routeTables/egress", false),
        ("subnet_nat_gateway", "virtualNetworks/spoke/subnets/app", "natGateways/out", false),
        ("network_interface_security_group", "networkInterfaces/web", "networkSecurityGroups/app", true),
        ("nat_gateway_public_ip", "natGateways/out", "publicIPAddresses/edge", true),
    ];
    for (name, host, target, is_joined) in links {
        let known = catalog().terraform(&format!("azurerm_{name}_association")).unwrap();
        let (host, target) = (network(host), network(target));
        let import = if is_joined { format!("{host}|{target}") } else { host.to_string() };
        blocks.push(Block { known, import, arguments: of_link(known, &host, &target).unwrap().into() });
    }
    let found = objections(&blocks, all.into_iter().map(|(_, id, body)| (id.lowercase(), body)).collect());
    assert!(found.is_empty(), "{:#?}", described(&blocks, &found));
}

#[test]
fn defaults_children_and_azures_own_tags_are_left_out() {
    assert_eq!(
        written("azurerm_network_security_group", |body| body["tags"]["hidden-link:app"] = json!("Resource")),
        Ok(json!({"name": "app", "resource_group_name": "shop", "location": "westeurope", "tags": {"team": "shop"}}))
    );
    let public_ip = json!({"name": "edge", "resource_group_name": "shop", "location": "westeurope",
        "allocation_method": "Static", "idle_timeout_in_minutes": 10, "zones": ["1", "2"]});
    assert_eq!(written("azurerm_public_ip", |_| {}), Ok(public_ip));
}

#[test]
fn a_secret_an_unknown_value_and_one_that_the_provider_refuses_are_named_and_not_shown() {
    let rule = |key: &str, value: Value| {
        written("azurerm_network_security_rule", |body| body["properties"][key] = value.clone()).unwrap_err()
    };
    assert_eq!(rule("description", json!("for the auditors")), "`description` may hold a secret");
    assert_eq!(rule("access", Value::Null), "`access` cannot be known from what azdrift reads");
    assert_eq!(rule("access", json!("Ask")), "for `access`, the provider takes only Allow or Deny");
    let tagged = written("azurerm_public_ip", |body| body["tags"] = json!({"db": "Server=a;Password=hunter2"}));
    assert_eq!(tagged.unwrap_err(), "`tags` may hold a secret");
    let text = json!([{"value": ["https://a.example/?sig=c2VjcmV0"]}]);
    let record = written("azurerm_dns_txt_record", |body| body["properties"]["TXTRecords"] = text.clone());
    assert_eq!(record.unwrap_err(), "`record.value` may hold a secret");
}

#[test]
fn a_link_that_needs_more_than_its_two_ends_is_refused() {
    let known = catalog().terraform("azurerm_network_interface_backend_address_pool_association").unwrap();
    let pool = id("~/Microsoft.Network/loadBalancers/front/backendAddressPools/web");
    let refusal = of_link(known, &id("~/Microsoft.Network/networkInterfaces/web"), &pool).unwrap_err();
    assert_eq!(refusal, "`ip_configuration_name` is required");
}

/// The models allow bodies that Azure would refuse, such as a name that is a number, and so does the provider.
#[test]
fn most_blocks_made_of_the_sampled_bodies_are_imported_with_no_change() {
    let (mut blocks, mut bodies) = (Vec::new(), BTreeMap::new());
    let lines = [include_str!("../../catalog/tests/sparse.jsonl"), include_str!("../../catalog/tests/bodies.jsonl")];
    for line in lines.into_iter().flat_map(str::lines) {
        let sample: Value = serde_json::from_str(line).unwrap();
        let (name, own) = (sample["type"].as_str().unwrap(), id(sample["id"].as_str().unwrap()));
        let mut each = sample["bodies"].as_array().unwrap().iter();
        let made = each.find_map(|body| Some((block(name, &own, body).ok()?, body)));
        if let Some((block, body)) = made.filter(|_| !bodies.contains_key(&own.lowercase())) {
            bodies.insert(own.lowercase(), body.clone());
            blocks.push(block);
        }
    }
    let found = described(&blocks, &objections(&blocks, bodies));
    assert!(blocks.len() >= 60 && found.len() * 6 <= blocks.len(), "of {}: {found:#?}", blocks.len());
}
