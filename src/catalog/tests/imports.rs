//! The import IDs against the real provider, which is signed in to an Azure that has nothing.

use std::collections::BTreeMap;

use super::provider::{ASKED, Provider};
use crate::catalog::{Class, TerraformType, catalog};
use crate::model::resource_id::ResourceId;

/// What the provider says once it has accepted an ID and looked for the resource.
const ABSENT: &[&str] = &["Cannot import non-existent remote object", " was not found", ASKED];
/// Types whose last name must be one of a few words.
const FIXED_NAMES: &[(&str, &str)] = &[
    ("azurerm_api_management_email_template", "accountClosedDeveloper"),
    ("azurerm_api_management_identity_provider_aad", "aad"),
    ("azurerm_api_management_identity_provider_aadb2c", "aadB2C"),
    ("azurerm_api_management_identity_provider_facebook", "facebook"),
    ("azurerm_api_management_identity_provider_google", "google"),
    ("azurerm_api_management_identity_provider_microsoft", "microsoft"),
    ("azurerm_api_management_identity_provider_twitter", "twitter"),
    ("azurerm_bot_channel_email", "EmailChannel"),
    ("azurerm_log_analytics_linked_storage_account", "Alerts"),
    ("azurerm_security_center_setting", "MCAS"),
];
/// Its read fails outside Azure's own clouds, with an error that names neither the type nor the ID.
const UNTRACEABLE: &str = "azurerm_healthcare_medtech_service";

/// One resource of a type, as ARM might spell it at worst.
struct Sample {
    known: &'static TerraformType,
    /// Its every name, by which a diagnostic is traced to it.
    name: String,
    id: ResourceId,
}

impl Sample {
    fn new((index, known): (usize, &'static TerraformType)) -> Self {
        let name = format!("00000000-0000-4000-8000-{index:012}");
        let mut pattern = known.pattern.0.replace("{scope}", "/subscriptions/{}/resourceGroups/{}").to_lowercase();
        if let Some((_, fixed)) = FIXED_NAMES.iter().find(|(name, _)| *name == known.name) {
            pattern.replace_range(pattern.len() - "{}".len().., fixed);
        }
        Self { known, id: ResourceId::parse(&pattern.replace("{}", &name)).unwrap(), name }
    }

    /// What the provider said, unless it went on to look for the resource.
    fn refusal(&self, errors: &[String]) -> Option<String> {
        let address = format!("\"{}.it\"", self.known.name);
        match errors.iter().find(|error| error.contains(&address) || error.contains(&self.name)) {
            Some(error) if ABSENT.iter().any(|words| error.contains(words)) => None,
            Some(error) => Some(error.chars().take(400).collect()),
            None => Some("no diagnostic names it".to_owned()),
        }
    }
}

/// Imports every sample in one plan. Gives the refusals by type.
async fn refusals(samples: &[Sample], spell: fn(&Sample) -> String) -> BTreeMap<&'static str, String> {
    let block =
        |sample: &Sample| format!("import {{\n  to = {}.it\n  id = {:?}\n}}\n", sample.known.name, spell(sample));
    let errors = Provider::import_errors(&samples.iter().map(block).collect::<String>()).await;
    assert!(errors.len() > samples.len() / 2, "the plan stopped early: {errors:#?}");
    samples.iter().filter_map(|sample| Some((sample.known.name, sample.refusal(&errors)?))).collect()
}

fn samples() -> Vec<Sample> {
    let plain = catalog().terraform_types().filter(|known| known.class == Class::Plain);
    plain.filter(|known| known.name != UNTRACEABLE).enumerate().map(Sample::new).collect()
}

#[tokio::test]
async fn the_provider_accepts_the_import_ids_of_plain_types() {
    let samples = samples();
    let refused = refusals(&samples, |sample| sample.known.import_id(&sample.id).unwrap()).await;
    assert!(refused.is_empty(), "{} of {} are refused: {refused:#?}", refused.len(), samples.len());
    assert!(samples.len() >= 900, "{}", samples.len());
}

#[tokio::test]
async fn the_provider_refuses_ids_that_are_left_in_lower_case() {
    let samples = samples();
    let refused = refusals(&samples, |sample| sample.id.to_string()).await;
    assert!(refused.len() >= 800, "only {} of {} are refused", refused.len(), samples.len());
    assert!(refused["azurerm_subnet"].contains("resourceGroups"), "{}", refused["azurerm_subnet"]);
}
