//! What the demo finds.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::spoke::{CONNECTION, LINKS, Spoke};
use super::{Estate, hub};

/// The Activity Log names a service principal by its object ID.
pub const PIPELINE: &str = "c1c1c1c1-0000-4000-8000-00000000000c";

impl Estate {
    pub fn with_incidents() -> Self {
        let (mut estate, shop) = (Self::healthy(), Spoke::shop());
        estate.unrecorded_link(&shop);
        estate.failed_connection(&shop);
        estate.respelled_security_group();
        estate.hung_apply(&shop);
        estate.endless_registration(&shop);
        estate
    }

    /// Azure made the link, but the provider got a 404 on reading it back and never recorded it.
    fn unrecorded_link(&mut self, shop: &Spoke) {
        self.forget(&shop.state, &format!("{LINKS}[1]"));
        self.cloud.log(&shop.link(1), "write", "Succeeded", PIPELINE, TimeDelta::hours(26));
    }

    /// The connection was created while a subnet was being written. It failed, and its peering was never made.
    fn failed_connection(&mut self, shop: &Spoke) {
        self.forget(&shop.state, CONNECTION);
        self.cloud.properties(&shop.connection())["provisioningState"] = json!("Failed");
        self.cloud.delete(&shop.hub_peering());
        let cause = json!({
            "code": "PutHubVnetConnectionFailedInPutVnetPeering",
            "message": "The peering could not be made, because another operation on the network was under way.",
        });
        let message = json!({"status": "Failed", "error": {"code": "ResourceOperationFailure", "details": [cause]}});
        let event = self.cloud.log(&shop.connection(), "write", "Failed", PIPELINE, TimeDelta::hours(26));
        event["properties"]["statusMessage"] = Value::from(message.to_string());
    }

    /// Azure returns an inline subnet's security group in another case, so every plan redraws the subnets.
    fn respelled_security_group(&mut self) {
        let respelled = hub::security_group().replace("RG-Platform", "rg-platform");
        let subnet = self.cloud.properties(&format!("{}/subnets/admin", hub::network()));
        subnet["networkSecurityGroup"]["id"] = json!(respelled);
    }

    /// An apply hung on its associations and was killed. One had reached Azure, and the lock stayed.
    fn hung_apply(&mut self, shop: &Spoke) {
        self.forget(&shop.state, "module.network.azurerm_subnet_network_security_group_association.this[\"data\"]");
        let age = TimeDelta::hours(5);
        self.cloud.log(&shop.subnet("data"), "write", "Succeeded", PIPELINE, age);
        self.states.get_mut(&shop.state).expect("the spoke has a state").lock = Some(json!({
            "ID": "d2d2d2d2-0000-4000-8000-00000000000d",
            "Operation": "OperationTypeApply",
            "Who": "runner@build-agent-7",
            "Created": Utc::now() - age,
        }));
    }

    /// No state uses Microsoft.Web, yet every plan in the spoke's subscription waits for it.
    fn endless_registration(&mut self, shop: &Spoke) {
        self.cloud.registrations.insert("Microsoft.Web".into(), "Registering".into());
        self.cloud.registrations_only_in = Some(shop.subscription.clone());
    }
}
