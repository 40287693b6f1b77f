//! What `provider`, `import` and `module` blocks say of where a resource is made, and where an orphan belongs.

use serde_json::{Value, json};

use crate::harness::*;
use crate::repository_tools::*;
use crate::simulator::Estate;
use crate::simulator::estate::hub;

const LINK: &str = "azurerm_private_dns_zone_virtual_network_link";
const FETCHED: &str = "module \"network\" {\n  source = \"git::https://git.test/network\"\n}\n";

/// Each root also calls a module that was not fetched, so that it may have whatever its state does.
fn with_code(scene: &Scene, hub: &str, shop: &str) {
    for (folder, code, state) in [("hub", hub, HUB), ("shop", shop, SPOKE)] {
        let held = scene.edit(|estate| estate.states[state].instances.keys().cloned().collect::<Vec<_>>());
        let names = held.iter().filter(|it| !it.starts_with("module.") && !it.starts_with("data."));
        let mut blocks: Vec<_> = names.filter_map(|it| it.split('[').next()?.split_once('.')).collect();
        blocks.dedup();
        let is_keyed = |kind: &str, name: &str| held.iter().any(|it| it.starts_with(&format!("{kind}.{name}[")));
        let block = |(kind, name): &(&str, &str)| {
            let inline = ["subnet", "security_rule"]
                .map(|it| format!("dynamic {it:?} {{\n    for_each = var.unknown\n    content {{}}\n  }}"));
            format!(
                "resource {kind:?} {name:?} {{\n  {}\n  {}\n}}\n",
                if state == HUB { inline.join("\n  ") } else { String::new() },
                if is_keyed(kind, name) { "for_each = var.unknown" } else { "" }
            )
        };
        scene.write(&format!("repo/{folder}/held.tf"), blocks.iter().map(block).collect::<String>());
        scene.write(&format!("repo/{folder}/backend.tf"), backend("local", &format!("path = \"../../{state}\"")));
        scene.write(&format!("repo/{folder}/main.tf"), code);
    }
}

fn provider(alias: &str, settings: &str) -> String {
    let alias = if alias.is_empty() { String::new() } else { format!("alias = {alias:?}") };
    format!("provider \"azurerm\" {{\n  features {{}}\n  {alias}\n  {settings}\n}}\n")
}

#[test]
fn a_create_is_looked_for_in_the_subscription_of_its_provider() {
    let [at_home, in_hub] = [shop().subscription, hub::SUBSCRIPTION.to_owned()]
        .map(|it| format!("/subscriptions/{it}/resourceGroups/rg-logs"));
    let of_hub = provider("hub", &format!("subscription_id = {:?}", hub::SUBSCRIPTION));
    let group =
        |more: &str| format!("resource \"azurerm_resource_group\" \"logs\" {{\n  name = \"rg-logs\"\n  {more}\n}}\n");
    let call = |more: &str| format!("module \"logs\" {{\n  source = \"../logs\"\n  {more}\n}}\n");
    for (code, in_the_way) in [
        (group(""), Some(&at_home)),
        (of_hub.clone() + &group("provider = azurerm.hub"), Some(&in_hub)),
        (of_hub.clone() + &call("providers = { azurerm = azurerm.hub }"), Some(&in_hub)),
        (of_hub.clone() + &call(""), Some(&at_home)),
        (provider("hub", "subscription_id = var.unknown") + &group("provider = azurerm.hub"), None),
    ] {
        let scene = Scene::after(|estate| {
            [&at_home, &in_hub].iter().for_each(|id| estate.cloud.put(id, json!({"location": "westeurope"})))
        });
        scene.write("repo/logs/main.tf", group(""));
        with_code(&scene, "", &format!("{FETCHED}{code}"));
        let findings = scan_repo(&scene).findings();
        let orphans: Vec<_> =
            findings.iter().filter(|it| it["kind"] == "orphaned").map(|it| text(&it["resource_id"])).collect();
        assert_eq!(orphans, Vec::from_iter(in_the_way), "{code}");
    }
}

#[test]
fn a_registration_is_stuck_only_for_a_provider_that_waits_for_it() {
    let lock = "provider \"registry.terraform.io/hashicorp/azurerm\" {\n  version = \"5.1.0\"\n}\n";
    let none = "resource_provider_registrations = \"none\"";
    for (settings, lock, waits) in [
        ("", "", true),
        (none, "", false),
        ("skip_provider_registration = true", "", false),
        ("resource_provider_registrations = \"core\"", "", false),
        ("resource_provider_registrations = var.unknown", lock, true),
        (&format!("{none}\nresource_providers_to_register = [\"Microsoft.Web\"]"), "", true),
        ("", lock, false),
    ] {
        let scene = Scene::after(|estate| {
            estate.cloud.registrations.insert("Microsoft.Web".into(), "Registering".into());
            estate.cloud.registrations_only_in = Some(shop().subscription);
        });
        with_code(&scene, "", &format!("{FETCHED}{}", provider("", settings)));
        scene.write("repo/shop/.terraform.lock.hcl", lock);
        assert_eq!(
            kinds(&scan_repo(&scene).report()),
            Vec::from_iter(waits.then_some("registration_stuck")),
            "{settings}"
        );
    }
}

#[test]
fn what_lies_in_a_module_that_was_not_fetched_is_counted_and_points_at_its_call() {
    let scene = Scene::after(|estate| estate.set(&shop().rule(), "priority", 4000));
    with_code(&scene, "", &format!("\n{FETCHED}"));
    let inside = scene.edit(|estate| {
        estate.states[SPOKE].instances.keys().filter(|it| it.starts_with("module.network.azurerm")).count()
    });
    let run = scan_repo(&scene);
    assert_eq!(run.only("changed", &shop().rule())["source"], json!({"file": "shop/main.tf", "line": 2}));
    let report = run.report();
    assert_eq!([&report["states"][0]["unfetched"], &report["states"][1]["unfetched"]], [&Value::Null, &json!(inside)]);
    assert_eq!(count(&report, "notes", &format!("hold {inside} resources of shop")), 1, "{report}");

    let unit = format!(
        "\nterraform {{ source = \"git::https://git.test/shop\" }}\nremote_state {{\n  backend = \"local\"\n  config = {{ path = \"../../{SPOKE}\" }}\n}}\n"
    );
    scene.write("units/shop/terragrunt.hcl", unit);
    let run = scene.run(&["scan", "--repo", "units", "--state", HUB, "--format", "json"]);
    assert_eq!(run.only("changed", &shop().rule())["source"], json!({"file": "shop/terragrunt.hcl", "line": 2}));
    assert_eq!(run.report()["states"][0]["unfetched"], run.report()["states"][0]["resources"]);
}

/// The spoke's state with a lost link, under code whose link block has this repetition.
fn lost_link(repetition: &str, more: &str) -> Scene {
    let scene = Scene::after(Estate::lose_link);
    let moved = format!("moved {{\n  from = module.network.{LINK}.this\n  to = {LINK}.link\n}}\n");
    with_code(&scene, "", &format!("{FETCHED}{moved}resource {LINK:?} \"link\" {{\n  {repetition}\n}}\n{more}"));
    scene
}

fn import(scene: &Scene) -> Value {
    let findings = scan_repo(scene).findings();
    findings.into_iter().find(|finding| finding["kind"] == "orphaned").unwrap()["remedy"]["import"].take()
}

#[test]
fn an_orphan_gets_no_address_that_terraform_refuses() {
    assert_eq!(import(&lost_link("count = var.unknown", ""))["address"], format!("{LINK}.link[1]"));
    let invented = import(&lost_link("for_each = var.unknown", ""));
    assert_eq!(invented["confidence"], "invented");

    let (_, name) = text(&invented["address"]).split_once('.').unwrap();
    let namesake = format!("resource {LINK:?} {name:?} {{\n  count = 0\n}}\n");
    assert_eq!(import(&lost_link("for_each = var.unknown", &namesake))["address"], format!("{LINK}.{name}_2"));
}

#[test]
fn no_address_gets_a_second_import_block() {
    let block = |body: &str| format!("import {{\n{body}\n}}\n");
    let to = format!("to = {LINK}.link[1]");
    for (body, severity) in [
        (format!("{to}\nid = \"/subscriptions/${{data.a.b.c}}\""), "info"),
        (format!("{to}\nidentity = {{ name = \"shop\" }}"), "info"),
        (format!("for_each = var.unknown\nto = {LINK}.link[each.key]\nid = each.value"), "critical"),
    ] {
        let scene = lost_link("count = var.unknown", &block(&body));
        assert_eq!(scan_repo(&scene).only("orphaned", &shop().link(1))["severity"], severity, "{body}");
        let blocks = scene.run(&["imports", "--repo", "repo", "--format", "blocks"]).stdout;
        assert!(blocks.lines().all(|line| line.starts_with('#')) && blocks.contains("link[1]"), "{blocks}");
    }
    let of_another = lost_link("count = var.unknown", &block(&format!("{to}\nid = \"{}-old\"", shop().link(1))));
    assert_eq!(import(&of_another)["confidence"], "invented");
}

#[test]
fn an_orphan_goes_to_the_root_that_can_make_its_type() {
    let scene = Scene::after(|estate| {
        let own: Vec<_> =
            estate.states[SPOKE].instances.keys().filter(|it| it.starts_with("module.")).cloned().collect();
        for address in own {
            let attributes = estate.forget(SPOKE, &address);
            match address.contains(LINK) {
                true if address != link_address(1) => estate.cloud.delete(text(&attributes["attributes"]["id"])),
                true => {}
                false => {
                    _ = estate.record(SPOKE, &address["module.network.".len()..], attributes["attributes"].clone())
                }
            }
        }
    });
    with_code(&scene, &format!("resource {LINK:?} \"for_spokes\" {{\n  for_each = var.unknown\n}}\n"), "");
    assert_eq!(scan_repo(&scene).only("orphaned", &shop().link(1))["state"], "hub");
}
