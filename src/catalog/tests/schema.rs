//! The mappings against the real provider's schema.

use serde_json::Value;

use crate::catalog::{Attributes, catalog};
use crate::testing::Terraform;

/// Whether the schema has the path, and if so, whether anything on it is sensitive.
fn sensitivity(block: &Value, path: &str) -> Option<bool> {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    if let Some(nested) = block["block_types"].get(key) {
        return if rest.is_empty() { Some(false) } else { sensitivity(&nested["block"], rest) };
    }
    let attribute = block["attributes"].get(key)?;
    // A block that is written as an attribute keeps its fields in its type.
    let fields = attribute["type"].to_string();
    rest.split('.')
        .all(|key| key.is_empty() || fields.contains(&format!("\"{key}\":")))
        .then(|| attribute["sensitive"] == true)
}

fn current_paths(attributes: &Attributes, outer: &str, paths: &mut Vec<String>) {
    for (name, attribute) in attributes.iter().filter(|(_, attribute)| !attribute.old) {
        paths.push(format!("{outer}{name}"));
        current_paths(&attribute.members, &format!("{outer}{name}."), paths);
    }
}

#[test]
fn every_mapped_attribute_is_in_the_providers_schema_and_none_is_sensitive() {
    let module = tempfile::tempdir().unwrap();
    std::fs::write(module.path().join("main.tf"), "provider \"azurerm\" {\n  features {}\n}\n").unwrap();
    let schemas: Value =
        serde_json::from_str(&Terraform::init(module.path()).run(&["providers", "schema", "-json"])).unwrap();
    let provider = schemas["provider_schemas"].as_object().unwrap().values().next().unwrap();
    let mut faults = Vec::new();
    for (name, schema) in provider["resource_schemas"].as_object().unwrap() {
        let Some(known) = catalog().terraform(name) else {
            faults.push(format!("{name} has no row"));
            continue;
        };
        let mut paths = Vec::new();
        current_paths(&known.mapping.attributes, "", &mut paths);
        let unknown = paths.iter().filter(|path| sensitivity(&schema["block"], path).is_none());
        faults.extend(unknown.map(|path| format!("{name} has no {path}")));
        let kept = catalog().state_paths(known);
        let sensitive = kept.iter().filter(|path| sensitivity(&schema["block"], path) == Some(true));
        faults.extend(sensitive.map(|path| format!("{name}.{path} is sensitive")));
    }
    assert!(faults.is_empty(), "{} faults: {:#?}", faults.len(), &faults[..faults.len().min(60)]);
}
