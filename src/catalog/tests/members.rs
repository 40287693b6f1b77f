//! The joined IDs of members, against the real provider.

use serde_json::{Value, json};

use super::provider::{ASKED, Provider};
use crate::catalog::membership::MEMBERSHIPS;
use crate::catalog::{Entry, catalog};
use crate::model::resource_id::ResourceId;

const GUID: &str = "44444444-4444-4444-8444-444444444444";

/// Every attribute that an ID is made of, as ARM might spell it at worst.
fn attributes(terraform_type: &str, name: &str) -> Value {
    let id = |path: &str| format!("/subscriptions/{name}/resourcegroups/g/providers/microsoft.{path}");
    let balancer = if terraform_type.contains("application_gateway") { "applicationgateways" } else { "loadbalancers" };
    json!({
        "name": "one", "object_id": GUID, "cidr": "10.1.0.0/24", "ip_configuration_name": "first",
        "application_group_id": id("desktopvirtualization/applicationgroups/a"),
        "application_security_group_id": id("network/applicationsecuritygroups/a"),
        "backend_address_pool_id": id(&format!("network/{balancer}/b/backendaddresspools/p")),
        "email_service_domain_id": id("communication/emailservices/e/domains/d"),
        "gallery_application_version_id": id("compute/galleries/g/applications/a/versions/1.0.0"),
        "host_pool_id": id("desktopvirtualization/hostpools/h"),
        "nat_rule_id": id("network/loadbalancers/b/inboundnatrules/r"),
        "public_ip_address_id": id("network/publicipaddresses/p"),
        "public_ip_prefix_id": id("network/publicipprefixes/p"),
    })
}

#[tokio::test]
async fn the_provider_accepts_the_import_ids_of_members() {
    let with_an_application = ("azurerm_key_vault_access_policy", Some(GUID));
    let types = MEMBERSHIPS.keys().map(|name| (name.as_str(), None)).chain([with_an_application]);
    let (mut blocks, mut samples) = (String::new(), Vec::new());
    for (index, (terraform_type, application)) in types.enumerate() {
        let (known, name) =
            (catalog().terraform(terraform_type).unwrap(), format!("00000000-0000-4000-8000-{index:012}"));
        assert!(known.member_noun().is_some(), "{terraform_type} has no link");
        let host = ResourceId::parse(&known.pattern.0.to_lowercase().replace("{}", &name)).unwrap();
        let mut entry = Entry { attributes: attributes(terraform_type, &name), key: String::new() };
        entry.attributes["application_id"] = json!(application);
        let id = known.membership().unwrap().import_id(&known.import_id(&host).unwrap(), &entry).unwrap();
        let address = format!("{terraform_type}.it{index}");
        blocks += &format!("import {{\n  to = {address}\n  id = {id:?}\n}}\n");
        samples.push((format!("\"{address}\""), name));
    }
    let errors = Provider::import_errors(&blocks).await;
    // It says one of these only once it has accepted the ID and looked for the host.
    let was_sought =
        |error: &&String| ["non-existent remote object", " was not found", ASKED].iter().any(|it| error.contains(it));
    let refused: Vec<_> = samples
        .iter()
        .filter(|(address, name)| !errors.iter().filter(was_sought).any(|it| it.contains(address) || it.contains(name)))
        .collect();
    assert!(refused.is_empty(), "{refused:#?}\n{:#?}", Vec::from_iter(errors.iter().filter(|it| !was_sought(it))));
}
