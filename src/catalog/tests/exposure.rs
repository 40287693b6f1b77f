use crate::catalog::exposure::{RULES, Rule};
use crate::catalog::weakness::Test;
use crate::catalog::{Role, Secrecy, Tier, catalog};

impl Rule {
    /// Each attribute that the rule reads, with its test.
    pub(super) fn tests(&self) -> impl Iterator<Item = (&'static str, &Test)> {
        let conditions = self.when.iter().flat_map(|(names, test)| names.iter().map(move |name| (*name, test)));
        conditions.chain([(self.attribute, &self.test)])
    }
}

#[test]
fn every_exposure_is_on_an_attribute_that_is_compared_and_can_be_read() {
    let mut faults = Vec::new();
    for (name, rules) in RULES.iter() {
        let known = catalog().terraform(name).unwrap_or_else(|| panic!("{name} is no type"));
        for rule in rules {
            for (attribute, test) in rule.tests() {
                let found = known.chain(attribute).and_then(|mut chain| chain.pop());
                let needs_no_value = matches!(test, Test::Gone | Test::Unset | Test::Set);
                let is_legible = found.is_some_and(|(_, it)| needs_no_value || it.transform.secrecy != Secrecy::Free);
                let is_never_missed = matches!(test, Test::Gone) && found.is_some_and(|it| it.1.absent.is_unknown);
                if known.tier() != Tier::Compared || !is_legible || is_never_missed {
                    faults.push(format!("{name} {attribute}"));
                }
            }
        }
    }
    faults.sort();
    assert_eq!(faults, [""; 0]);
    assert!(RULES.values().flatten().count() >= 100);
}

#[test]
fn each_test_has_a_direction() {
    let side = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    for (test, strong, weak) in [
        ("is=Allow", "deny", "allow"),
        ("is=All,Purge", "get", "get purge"),
        ("order=container,blob,private", "blob", "container"),
        ("tls", "tls1_2", "tls1_0"),
        ("tls", "tls12", "tls"),
        ("tls", "1.2", "disabled"),
        ("set", "", "an-id"),
        ("gone", "203.0.113.0/24", ""),
        ("wide", "10.0.0.0/8", "internet"),
        ("wide", "203.0.113.0/24", "0.0.0.0/1 128.0.0.0/1"),
        ("wide", "20.0.0.0/8", "*"),
        ("wide", "fd00::/8", "::/0"),
        ("more", "443", "400-500"),
        ("more", "tcp", "*"),
        ("fewer", "audit metrics", "metrics"),
        ("lower", "203.0.113.9", "0.0.0.0"),
        ("higher", "203.0.113.9", "255.255.255.255"),
        ("writes", "*/read", "*/read microsoft.authorization/*"),
    ] {
        let (rule, strong, weak) = (Test::parse(test).unwrap(), side(strong), side(weak));
        assert!(rule.weakens(&strong, &weak) && !rule.weakens(&weak, &strong), "{test} {strong:?} {weak:?}");
    }
    for (test, old, new) in [("tls", "1.3", "1.2"), ("wide", "internet", "*"), ("is=All,Purge", "all", "purge")] {
        assert!(!Test::parse(test).unwrap().weakens(&side(old), &side(new)), "{test} {old} {new}");
    }
}

#[test]
fn a_role_is_known_by_its_guid_in_any_case() {
    for (guid, name, can_write) in [
        ("8E3AF657-A8FF-443C-A75C-2FE8C4BCB635", "Owner", Some(true)),
        ("18d7d88d-d35e-4fb5-a5c3-7773c20a72d9", "User Access Administrator", Some(true)),
        ("acdd72a7-3385-48ef-bd42-f606fba81ae7", "Reader", Some(false)),
        ("2a2b9908-6ea1-4ae2-8e65-a410df84e7d1", "Storage Blob Data Reader", Some(false)),
        ("acdd72a7", "acdd72a7", None),
    ] {
        let role = Role::of(&format!("/providers/Microsoft.Authorization/roleDefinitions/{guid}"));
        assert_eq!((role.name.as_str(), role.can_write), (name, can_write));
    }
}
