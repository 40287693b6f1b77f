mod definitions;
mod imports;
mod kinds;
mod schema;

use super::*;

#[test]
fn every_name_in_the_data_has_a_row() {
    let catalog = Catalog::load().unwrap();
    for known in catalog.terraform_types() {
        let mapping = &known.mapping;
        assert!(mapping.attributes.is_empty() || known.tier() == Tier::Compared, "{} has no ARM row", known.name);
        assert!(
            mapping.member.is_none() && mapping.association.is_none() || known.class == Class::Facet,
            "{} is no facet",
            known.name
        );
        let children = mapping.inline.values().map(|inline| &inline.like);
        for name in children.chain(mapping.attributes.values().filter_map(|attribute| attribute.yields_to.as_ref())) {
            assert!(catalog.terraform(name).is_some(), "{} names {name}", known.name);
        }
        for from in mapping.attributes.values().filter_map(|attribute| attribute.from.as_ref()) {
            let part = ResourceId::parse(&format!("{}/{from}", known.pattern.example().unwrap())).unwrap();
            assert!(catalog.arm_of(&part).is_some(), "{} reads {from}", known.name);
        }
    }
}
