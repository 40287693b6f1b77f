//! What the demo finds.

use serde_json::json;

use super::Estate;
use super::spoke::{CONNECTION, LINKS, Spoke};

impl Estate {
    pub fn with_incidents() -> Self {
        let (mut estate, shop) = (Self::healthy(), Spoke::shop());

        // Azure made the link, but the provider got a 404 on reading it back and never recorded it.
        estate.forget(&shop.state, &format!("{LINKS}[1]"));

        // The connection was created while a subnet was being written. It failed, and its peering was never made.
        estate.forget(&shop.state, CONNECTION);
        estate.cloud.properties(&shop.connection())["provisioningState"] = json!("Failed");
        estate.cloud.delete(&shop.hub_peering());

        // Someone opened a rule to the internet in the portal.
        estate.cloud.properties(&shop.rule())["sourceAddressPrefix"] = json!("*");

        estate
    }
}
