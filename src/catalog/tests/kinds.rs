//! Which Terraform type an ARM resource gets.

use serde_json::json;

use super::super::condition::Condition;
use super::*;

const GROUP: &str = "/subscriptions/s/resourceGroups/g";

fn name_for(id: &ResourceId, body: &Value) -> Option<&'static str> {
    catalog().type_for(id, body).map(|known| known.name)
}

/// An ARM type, a path in its body, and the values that Azure's API model has there. `tools/catalog/kinds.py` writes it.
const OFFERED: &str = include_str!("kinds.tsv");

/// Each body that the API's values make at the condition's paths. Only where any text may stand does the condition give it.
fn bodies_for(arm_type: &str, condition: &Condition) -> Vec<Value> {
    condition.0.iter().fold(vec![json!({})], |bodies, (path, glob)| {
        let offered = OFFERED.lines().find_map(|line| line.strip_prefix(&format!("{arm_type}\t{path}\t")));
        let any_text = glob.0.to_string().replace('*', "").replace('?', "x");
        let values = offered.unwrap_or_default().split_whitespace().map(|it| if it == "*" { &any_text } else { it });
        let with = |mut body: Value, value: &str| {
            *path.split('.').fold(&mut body, |inside, key| &mut inside[key]) = json!(value);
            body
        };
        values.flat_map(|value| bodies.iter().map(move |body| with(body.clone(), value))).collect()
    })
}

#[test]
fn each_type_is_chosen_for_some_body_that_azures_api_can_give() {
    let mut wrong = Vec::new();
    for known in
        catalog().terraform_types().filter(|known| known.class == Class::Plain && known.tier() != Tier::Unchecked)
    {
        // A scope that no type has a pattern of its own for.
        let id = known.pattern.0.replace("{scope}", &format!("{GROUP}/providers/A.B/c/d")).replace("{}", "x");
        let Some(id) = ResourceId::parse(&id) else { continue };
        let is_chosen = |body: Value| name_for(&id, &body) == Some(known.name);
        let is_right = match known.when.as_deref() {
            None => is_chosen(json!({})),
            Some([]) => name_for(&id, &json!({})).is_some(),
            Some(conditions) => conditions.iter().all(|condition| {
                bodies_for(&known.arm_type, condition).into_iter().filter(|body| condition.holds(body)).any(is_chosen)
            }),
        };
        wrong.extend((!is_right).then_some(known.name));
    }
    assert!(wrong.is_empty(), "kinds.toml does not tell these from their twins: {wrong:#?}");
}

#[test]
fn the_body_or_the_scope_chooses_among_twins() {
    let kind = |kind: &str| json!({"kind": kind});
    let typed = |name: &str| json!({"properties": {"type": name}});
    let disk = |system: &str| json!({"storageProfile": {"osDisk": {"osType": system}}});
    let scale_set =
        |mode: &str| json!({"properties": {"orchestrationMode": mode, "virtualMachineProfile": disk("Linux")}});
    let flex = json!({"kind": "functionapp,linux", "properties": {"functionAppConfig": {"runtime": {"name": "node"}}}});
    for (path, body, expected) in [
        ("Compute/virtualMachines/x", json!({"properties": disk("Linux")}), "linux_virtual_machine"),
        ("Compute/virtualMachines/x", json!({"properties": disk("Windows")}), "windows_virtual_machine"),
        ("Compute/virtualMachineScaleSets/x", scale_set("Uniform"), "linux_virtual_machine_scale_set"),
        ("Compute/virtualMachineScaleSets/x", scale_set("Flexible"), "orchestrated_virtual_machine_scale_set"),
        ("Web/sites/x", kind("app"), "windows_web_app"),
        ("Web/sites/x", kind("app,container,windows"), "windows_web_app"),
        ("Web/sites/x", kind("app,linux,container"), "linux_web_app"),
        ("Web/sites/x", kind("functionapp"), "windows_function_app"),
        ("Web/sites/x", kind("functionapp,linux"), "linux_function_app"),
        ("Web/sites/x", flex, "function_app_flex_consumption"),
        ("Web/sites/x", kind("functionapp,linux,container,workflowapp"), "logic_app_standard"),
        ("Web/sites/x/slots/y", kind("app,linux"), "linux_web_app_slot"),
        ("Cdn/profiles/x", json!({"sku": {"name": "Premium_AzureFrontDoor"}}), "cdn_frontdoor_profile"),
        ("Cdn/profiles/x", json!({"sku": {"name": "Standard_Microsoft"}}), "cdn_profile"),
        ("CognitiveServices/accounts/x", kind("OpenAI"), "cognitive_account"),
        ("MachineLearningServices/workspaces/x", kind("Default"), "machine_learning_workspace"),
        ("MachineLearningServices/workspaces/x", kind("Hub"), "ai_foundry"),
        ("DataFactory/factories/x/linkedservices/y", typed("AzureKeyVault"), "data_factory_linked_service_key_vault"),
        ("DataFactory/factories/x/linkedservices/y", typed("Salesforce"), "data_factory_linked_custom_service"),
        ("Authorization/policyAssignments/x", json!({}), "resource_group_policy_assignment"),
        ("Network/virtualHubs/x", json!({}), "virtual_hub"),
    ] {
        let id = ResourceId::parse(&format!("{GROUP}/providers/Microsoft.{path}")).unwrap();
        assert_eq!(name_for(&id, &body), Some(format!("azurerm_{expected}").as_str()), "{path} {body}");
    }
}

#[test]
fn a_body_that_fits_no_twin_gets_no_guess() {
    let id = ResourceId::parse(&format!("{GROUP}/providers/Microsoft.Compute/virtualMachines/x")).unwrap();
    assert_eq!(name_for(&id, &json!({})), None);
}
