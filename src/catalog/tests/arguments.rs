//! What the catalog says may be written, against the real provider's schema and validation.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::catalog::{Form, Settable, catalog};
use crate::testing::Terraform;

const SUBNET: &str = "azurerm_subnet";
const RULE: &str = "azurerm_network_security_rule";

fn provider() -> Terraform {
    let module = tempfile::tempdir().unwrap();
    std::fs::write(module.path().join("main.tf"), "provider \"azurerm\" {\n  features {}\n}\n").unwrap();
    Terraform::init(module.path())
}

/// The errors that `terraform validate` has for each resource.
fn validated(resources: &[(&str, Value)]) -> Vec<Vec<String>> {
    let terraform = provider();
    for (at, (name, arguments)) in resources.iter().enumerate() {
        let code = json!({"resource": {*name: {format!("r{at}"): arguments}}});
        std::fs::write(terraform.folder().join(format!("{at}.tf.json")), code.to_string()).unwrap();
    }
    let answer = terraform.command().args(["validate", "-json"]).output().unwrap();
    let answer: Value = serde_json::from_slice(&answer.stdout).unwrap();
    let mut errors = vec![Vec::new(); resources.len()];
    for it in answer["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] == "error") {
        let file = it["range"]["filename"].as_str().unwrap_or_else(|| panic!("{it}"));
        let at: usize = file.split('.').next().unwrap().parse().unwrap();
        errors[at].push(format!("{} {}", it["summary"].as_str().unwrap(), it["detail"].as_str().unwrap()));
    }
    errors
}

fn fit(name: &str, path: &str, value: Value) -> Result<Value, String> {
    catalog().settable(name, path).unwrap().fit(&value)
}

fn faults_of(name: &str, holder: &str, block: &Value, faults: &mut Vec<String>) {
    let each = |kind: &str| block[kind].as_object().into_iter().flatten();
    let mut expected = BTreeMap::new();
    for (key, it) in each("attributes").filter(|(_, it)| it["required"] == true || it["optional"] == true) {
        let form = match (it["type"].as_str().or(it["type"][0].as_str()), it["type"][1][0].as_str()) {
            (Some("string"), _) => vec![Form::Text],
            (Some("number"), _) => vec![Form::Number],
            (Some("bool"), _) => vec![Form::Switch],
            (Some("map"), None) => vec![Form::Map],
            (Some("list" | "set"), None) => vec![Form::List],
            (Some("list" | "set"), Some("object")) => vec![Form::Block, Form::Blocks],
            _ => continue,
        };
        expected.insert(key.as_str(), (form, it["required"] == true));
    }
    for (key, it) in each("block_types").filter(|(key, _)| !holder.is_empty() || *key != "timeouts") {
        let form = if it["max_items"] == 1 { Form::Block } else { Form::Blocks };
        expected.insert(key, (vec![form], it["min_items"].is_number()));
        faults_of(name, format!("{holder}.{key}").trim_start_matches('.'), &it["block"], faults);
    }
    for (key, (forms, is_required)) in expected.into_iter().filter(|(key, _)| !holder.is_empty() || *key != "id") {
        let path = format!("{holder}.{key}");
        let own = catalog().settable(name, path.trim_start_matches('.'));
        // Terraform takes what the provider can fill in from the environment for optional.
        if !own.is_some_and(|own| forms.contains(&own.form) && own.is_required >= is_required) {
            faults.push(format!("{name} {path}"));
        }
    }
}

#[test]
fn every_argument_in_the_providers_schema_has_its_form() {
    let all: Value = serde_json::from_str(&provider().run(&["providers", "schema", "-json"])).unwrap();
    let schemas = &all["provider_schemas"]["registry.terraform.io/hashicorp/azurerm"]["resource_schemas"];
    let mut faults = Vec::new();
    for (name, schema) in schemas.as_object().unwrap() {
        faults_of(name, "", &schema["block"], &mut faults);
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn what_cannot_be_set_is_not_found() {
    for (name, path) in
        [(SUBNET, "id"), (SUBNET, ""), (SUBNET, "name.name"), ("azurerm_public_ip", "fqdn"), ("x", "name")]
    {
        assert!(catalog().settable(name, path).is_none(), "{name} {path}");
    }
    assert!(catalog().settable("azurerm_virtual_network", "subnet.id").is_none());
    assert_eq!(catalog().required(SUBNET, ""), ["name", "resource_group_name", "virtual_network_name"]);
    assert_eq!(catalog().required("azurerm_route_table", "route"), ["address_prefix", "name", "next_hop_type"]);
}

#[test]
fn azures_values_are_fitted_or_refused_without_being_named() {
    assert_eq!(fit(RULE, "protocol", json!(["TCP"])), Ok(json!("Tcp")));
    assert_eq!(fit(RULE, "priority", json!("200")), Ok(json!(200)));
    assert_eq!(fit(RULE, "source_port_ranges", json!(80)), Ok(json!(["80"])));
    assert_eq!(fit(SUBNET, "default_outbound_access_enabled", json!("False")), Ok(json!(false)));
    assert_eq!(
        fit(
            "azurerm_public_ip",
            "public_ip_prefix_id",
            json!("/subscriptions/s/resourcegroups/G/providers/microsoft.network/publicipprefixes/P")
        ),
        Ok(json!("/subscriptions/s/resourceGroups/G/providers/Microsoft.Network/publicIPPrefixes/P"))
    );
    assert!(fit("azurerm_public_ip", "public_ip_prefix_id", json!("/subscriptions/s/resourceGroups/g")).is_err());
    let refusal = |path, value| fit(RULE, path, value).unwrap_err();
    assert_eq!(refusal("access", json!("Ask")), "the provider takes only Allow or Deny");
    assert_eq!(refusal("priority", json!(65000)), "the provider takes only a whole number that is from 100 to 4096");
    assert_eq!(refusal("source_port_range", json!(["80", "443"])), "the provider takes only one value");
    assert_eq!(refusal("access", Value::Null), "the provider needs a value");
}

#[test]
fn what_is_unknown_counts_as_written_and_what_is_not_in_the_table_is_passed_over() {
    let values = json!({"name": "a", "resource_group_name": "a", "address_prefixes": ["10.0.0.0/24"], "later": 1});
    let refusals = |unknown: &[&str]| {
        let unknown: Vec<Vec<String>> = unknown.iter().map(|it| it.split('.').map(str::to_owned).collect()).collect();
        catalog().refusals(SUBNET, &values, &unknown)
    };
    assert_eq!(refusals(&[]), ["`virtual_network_name` is required"]);
    assert_eq!(refusals(&["virtual_network_name", "delegation"]), [""; 0]);
    assert_eq!(
        refusals(&["virtual_network_name", "ip_address_pool.id"]),
        ["`address_prefixes` and `ip_address_pool` conflict"]
    );
}

/// Numbers, words and counts near the limits that providers tend to set.
fn seeded(chance: &mut fastrand::Rng, own: &Settable) -> Value {
    const NUMBERS: [i64; 14] = [-1, 0, 1, 2, 5, 7, 30, 31, 100, 101, 365, 1000, 4097, 100_000];
    const WORDS: [&str; 9] = ["", "Standard", "standard", "BASIC", "None", "Enabled", "disabled", "Allow", "nonsense"];
    match own.form {
        Form::Number if chance.u8(..8) == 0 => json!(1.5),
        Form::Number => json!(chance.choice(NUMBERS)),
        Form::List => json!([chance.choice(WORDS)]),
        _ => json!(chance.choice(WORDS)),
    }
}

/// Blocks are chosen more often than their share, so that what lies deep is reached.
fn any_argument(chance: &mut fastrand::Rng, name: &str, holder: &str) -> Option<(String, &'static Settable)> {
    let is_block = |own: &Settable| matches!(own.form, Form::Block | Form::Blocks);
    let wants_block = chance.bool();
    let all: Vec<_> = catalog().settables(name, holder).filter(|(_, own)| is_block(own) == wants_block).collect();
    let (key, own) = chance.choice(all)?;
    let path = format!("{holder}.{key}").trim_start_matches('.').to_owned();
    if wants_block { any_argument(chance, name, &path) } else { Some((path, own)) }
}

/// `value` at `path`, in blocks that have all else that Terraform itself asks for.
fn around(name: &str, holder: &str, path: &str, value: &Value) -> Value {
    let mut block = Map::new();
    for (key, own) in catalog().settables(name, holder) {
        let full = format!("{holder}.{key}").trim_start_matches('.').to_owned();
        let filler = match own.form {
            _ if full == path => value.clone(),
            _ if !own.is_required && !path.starts_with(&format!("{full}.")) => continue,
            Form::Block | Form::Blocks => json!([around(name, &full, path, value)]),
            Form::List => json!(["1"]),
            Form::Map => json!({}),
            _ => json!("1"),
        };
        block.insert(key.to_owned(), filler);
    }
    block.into()
}

#[test]
fn the_provider_refuses_what_does_not_fit_and_takes_the_words_and_numbers_that_do() {
    let mut chance = fastrand::Rng::with_seed(25);
    let types: Vec<&str> = catalog().terraform_types().map(|known| known.name).collect();
    let (mut asked, mut resources) = (Vec::new(), Vec::new());
    while asked.len() < 800 {
        let name = *chance.choice(&types).unwrap();
        let Some((path, own)) = any_argument(&mut chance, name, "") else { continue };
        let has_words = || own.fit(&json!("nonsense")).is_err_and(|it| it.contains(" or ") || it.contains("knows"));
        if own.form == Form::Number || matches!(own.form, Form::Text | Form::List) && has_words() {
            let value = seeded(&mut chance, own);
            let fitted = own.fit(&value);
            let written = fitted.as_ref().unwrap_or(&value);
            resources.extend([written, &Value::Null].map(|value| (name, around(name, "", &path, value))));
            asked.push((name, path, value, fitted));
        }
    }
    let (mut faults, mut judged) = (Vec::new(), [0, 0]);
    for ((name, path, value, fitted), errors) in asked.iter().zip(validated(&resources).chunks(2)) {
        let new: Vec<_> = errors[0].iter().filter(|it| !errors[1].contains(it)).collect();
        // The provider does not look at a value that breaks a rule between arguments.
        let is_about_others =
            |it: &&String| ["Missing", "Conflicting", "Invalid combination"].iter().any(|own| it.starts_with(own));
        let is_on_the_way = |error: &String| {
            let own = error.split('"').nth(1).unwrap_or_default().replace(".0", "");
            is_about_others(&error) && error.contains("\":") && format!("{path}.").starts_with(&format!("{own}."))
        };
        // In JSON, a block that is an attribute must have all its members.
        if !errors[0].iter().any(|it| is_on_the_way(it) || it.contains("element 0: attribute")) {
            judged[usize::from(fitted.is_ok())] += 1;
            if new.iter().all(is_about_others) != fitted.is_ok() {
                faults.push(format!("{name} {path} {value}: {fitted:?}, but {new:?}"));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
    assert!(judged.iter().all(|count| *count > 100), "{judged:?}");
}

#[test]
fn a_resource_is_refused_just_where_the_provider_refuses_it() {
    let nsg = json!({"name": "a", "resource_group_name": "a", "network_security_group_name": "a", "priority": 100,
        "access": "Allow", "direction": "Inbound", "protocol": "Tcp", "source_address_prefix": "*",
        "destination_address_prefix": "*", "source_port_range": "*"});
    let account = json!({"name": "abc", "resource_group_name": "a", "location": "westeurope",
        "account_tier": "Standard", "account_replication_type": "LRS"});
    let server = json!({"name": "abc", "resource_group_name": "a", "location": "westeurope"});
    let group = "/subscriptions/00000000-0000-4000-8000-000000000001/resourcegroups/a/providers/Microsoft.Network";
    let identity = json!({"type": "SystemAssigned"});
    let edits = [
        (RULE, &nsg, json!({})),
        (RULE, &nsg, json!({"priority": "4096", "description": ""})),
        (RULE, &nsg, json!({"priority": 99})),
        (RULE, &nsg, json!({"priority": null})),
        (RULE, &nsg, json!({"protocol": "TCP"})),
        (RULE, &nsg, json!({"description": "a".repeat(141)})),
        (RULE, &nsg, json!({"source_port_ranges": ["80"]})),
        (RULE, &nsg, json!({"source_port_ranges": []})),
        (RULE, &nsg, json!({"source_port_range": null, "source_port_ranges": ["80"]})),
        (RULE, &nsg, json!({"source_port_range": null, "source_port_ranges": "80"})),
        (RULE, &nsg, json!({"source_address_prefix": null})),
        (RULE, &nsg, json!({"source_address_prefixes": ["10.0.0.0/8"]})),
        ("azurerm_storage_account", &account, json!({"identity": [identity], "sftp_enabled": "true"})),
        ("azurerm_storage_account", &account, json!({"identity": [identity, identity]})),
        ("azurerm_storage_account", &account, json!({"identity": [{}]})),
        ("azurerm_storage_account", &account, json!({"sftp_enabled": "True"})),
        (
            "azurerm_storage_account",
            &account,
            json!({"network_rules": [{"default_action": "Deny", "bypass": ["None"]}]}),
        ),
        (
            "azurerm_storage_account",
            &account,
            json!({"network_rules": [{"default_action": "Deny", "bypass": ["All"]}]}),
        ),
        ("azurerm_storage_account", &account, json!({"blob_properties": [{"restore_policy": [{"days": 5}]}]})),
        (
            "azurerm_storage_account",
            &account,
            json!({"blob_properties": [{"restore_policy": [{"days": 5}], "delete_retention_policy": [{}]}]}),
        ),
        (
            "azurerm_postgresql_flexible_server",
            &server,
            json!({"delegated_subnet_id": format!("{group}/virtualNetworks/a/subnets/a")}),
        ),
    ];
    let edited = |(name, base, edit): &(&'static str, &Value, Value)| {
        let all = [*base, edit].into_iter().flat_map(|it| it.as_object().unwrap().clone());
        (*name, all.collect::<Value>())
    };
    let resources: Vec<_> = edits.iter().map(edited).collect();
    let errors = validated(&resources);
    for ((name, values), errors) in resources.iter().zip(&errors) {
        let refusals = catalog().refusals(name, values, &[]);
        assert_eq!(refusals.is_empty(), errors.is_empty(), "{values}: {refusals:?} {errors:?}");
    }
    assert_eq!(errors.iter().filter(|it| it.is_empty()).count(), 6);
}
