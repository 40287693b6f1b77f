//! Hand-written lines that put a value together or take one apart, against the real provider.

use serde_json::{Value, json};

use super::samples::refreshed_samples;
use crate::catalog::{Likeness, catalog};

const GROUP: &str = "/subscriptions/00000000-0000-4000-8000-000000000001/resourceGroups/group/providers";

/// A type with its schema's version, an ID within the group, an attribute, and two bodies that differ in it.
type Case = (&'static str, u64, &'static str, &'static str, [Value; 2]);

fn pair<T>(values: [T; 2], body: impl Fn(T) -> Value) -> [Value; 2] {
    values.map(body)
}

fn keys() -> Vec<Case> {
    let key = |vault, version| json!({"keyVaultUri": vault, "keyName": "main", "keyVersion": version});
    vec![
        (
            "azurerm_cognitive_account",
            0,
            "Microsoft.CognitiveServices/accounts/one",
            "customer_managed_key.key_vault_key_id",
            pair([key("https://kv.vault.azure.net/", ""), key("https://kv.vault.azure.net:443", "0123abcd")], |key| {
                let encryption = json!({"keySource": "Microsoft.KeyVault", "keyVaultProperties": key});
                json!({"sku": {"name": "S0"}, "properties": {"disableLocalAuth": true, "encryption": encryption}})
            }),
        ),
        (
            "azurerm_elastic_san_volume_group",
            0,
            "Microsoft.ElasticSan/elasticSans/san/volumeGroups/one",
            "encryption.key_vault_key_id",
            pair(
                [key("https://kv.vault.azure.net", "0123abcd"), key("https://other.vault.azure.net", "0123abcd")],
                |key| json!({"properties": {"encryptionProperties": {"keyVaultProperties": key}}}),
            ),
        ),
    ]
}

fn others() -> Vec<Case> {
    vec![
        (
            "azurerm_eventhub_cluster",
            0,
            "Microsoft.EventHub/clusters/one",
            "sku_name",
            pair([1, 2], |capacity| json!({"sku": {"name": "Dedicated", "capacity": capacity}})),
        ),
        (
            "azurerm_service_plan",
            1,
            "Microsoft.Web/serverFarms/one",
            "os_type",
            pair([false, true], |on| json!({"sku": {"name": "P1v3"}, "properties": {"reserved": false, "hyperV": on}})),
        ),
        (
            "azurerm_public_ip",
            0,
            "Microsoft.Network/publicIPAddresses/one",
            "ip_tags",
            pair(
                ["Internet", "Microsoft"],
                |tag| json!({"properties": {"ipTags": [{"ipTagType": "RoutingPreference", "tag": tag}]}}),
            ),
        ),
        (
            "azurerm_shared_image",
            0,
            "Microsoft.Compute/galleries/gallery/images/one",
            "disk_controller_type_nvme_enabled",
            pair(
                ["SCSI, NVMe", "SCSI"],
                |kinds| json!({"properties": {"features": [{"name": "DiskControllerTypes", "value": kinds}]}}),
            ),
        ),
        (
            "azurerm_backup_policy_vm",
            0,
            "Microsoft.RecoveryServices/vaults/vault/backupPolicies/one",
            "backup.time",
            pair(["2030-01-02T23:00:00Z", "2030-01-02T04:30:00Z"], |time| {
                let schedule = json!({
                    "schedulePolicyType": "SimpleSchedulePolicy", "scheduleRunFrequency": "Daily", "scheduleRunTimes": [time],
                });
                json!({"properties": {"backupManagementType": "AzureIaasVM", "schedulePolicy": schedule}})
            }),
        ),
        (
            "azurerm_iothub",
            1,
            "Microsoft.Devices/iotHubs/one",
            "event_hub_retention_in_days",
            pair([1, 7], |days| {
                let events = json!({"endpoint": "sb://one.servicebus.windows.net/", "retentionTimeInDays": days});
                json!({"sku": {"name": "S1"}, "properties": {"eventHubEndpoints": {"events": events}, "routing": {}}})
            }),
        ),
    ]
}

#[test]
fn a_composed_value_is_the_providers_and_differs_when_a_piece_does() {
    let cases = [keys(), others()].concat();
    let lines = cases.iter().map(|(name, version, id, _, bodies)| {
        let (id, mut bodies) = (format!("{GROUP}/{id}"), bodies.clone());
        for body in &mut bodies {
            (body["id"], body["location"]) = (json!(id), json!("westeurope"));
        }
        format!("{}\n", json!({"type": name, "version": version, "id": id, "bodies": bodies}))
    });
    for ((name, _, _, path, _), (sample, states)) in cases.iter().zip(refreshed_samples(&lines.collect::<String>())) {
        let known = catalog().terraform(name).unwrap();
        let attribute = &known.attributes()[*path];
        let ours = states.map(|state| attribute.in_state(path, &catalog().state_keep(name).project(state).value()));
        let theirs =
            sample.bodies.map(|it| attribute.in_azure(&catalog().arm_keep(&known.arm_type).project(it).value()));
        let likeness = |state: usize, body: usize| attribute.likeness(&ours[state].as_ref().unwrap().1, &theirs[body]);
        let expected = [Likeness::Same, Likeness::Same, Likeness::Different];
        assert_eq!([likeness(0, 0), likeness(1, 1), likeness(0, 1)], expected, "{name} {ours:?} {theirs:?}");
    }
}
