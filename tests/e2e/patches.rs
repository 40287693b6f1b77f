//! A finding's patch, as the API, the page and a chat give it.

use std::process::Command;

use serde_json::json;

use crate::browser::sign_in;
use crate::chromium::Browser;
use crate::daemon::{Daemon, RARELY, TOKEN, eventually};
use crate::harness::*;
use crate::notifications::Inbox;
use crate::simulator::estate::parts;
use crate::testing::tool;

const TEAM: &str = "till & sons";

/// With Windows line ends, a tab and markup, which a page could each lose.
fn code(team: &str) -> String {
    format!(
        "locals {{\r\n\t# <b>Ours</b>\r\n\tteam = {team:?}\r\n}}\r\nresource \"azurerm_route_table\" \"app\" {{\r\n  count = 3\r\n  \
         name = \"rt-${{count.index}}\"\r\n  resource_group_name = \"rg-app\"\r\n  location = {:?}\r\n  \
         tags = {{ team = local.team }}\r\n}}\r\n",
        parts::LOCATION
    )
}

fn git(scene: &Scene, arguments: &[&str]) {
    Run::of(Command::new(tool("git")).env_clear().args(arguments).current_dir(&scene.folder)).exits(0);
}

#[test]
fn one_edit_for_three_resources_is_announced_once_and_its_patch_applies_from_the_api_and_the_page() {
    let group = format!("/subscriptions/{}/resourceGroups/rg-app", shop().subscription);
    let table = |number: usize| parts::network_id(&group, "routeTables", &format!("rt-{number}"));
    let scene = Scene::after(|estate| {
        estate.create(parts::group(&group, "app"));
        for number in 0..3 {
            let part = parts::route_table(&table(number)).tagged(json!({"team": "shop"}));
            estate.apply("app.tfstate", &format!("azurerm_route_table.app[{number}]"), part);
            estate.cloud.body(&table(number))["tags"]["team"] = json!(TEAM);
        }
    });
    git(&scene, &["init", "--quiet"]);
    scene.write("app/main.tf", code("shop"));
    let inbox = Inbox::start();
    let receiver = format!("[[notify]]\nname = 'team'\nkind = 'slack'\nurl = '{}'", inbox.url);
    scene.write("azdrift.toml", format!("[[state]]\nuri = 'app.tfstate'\ndirectory = 'app'\n{receiver}"));
    let flags = ["serve", "--config", "azdrift.toml", "--schedule", RARELY];
    let daemon = Daemon::of(&scene, scene.command().env("AZDRIFT_API_TOKEN", TOKEN).args(flags).args(DATABASE));
    daemon.scan();

    let mut told = Vec::new();
    eventually("a message", || {
        told.extend(inbox.take());
        !told.is_empty()
    });
    let told = json!(told).to_string();
    assert!(told.contains("3 opened (1 cause)") && told.contains("makes 1 edit:"), "{told}");
    assert_eq!(told.matches("main.tf:3").count(), 1, "{told}");

    let listed = daemon.json("GET", "/api/v1/findings");
    assert!(listed["total"] == 3 && !listed.to_string().contains("@@"), "{listed}");
    let route = format!("/api/v1/findings/{}/patch", text(&listed["findings"][0]["id"]));
    let (status, headers, patch) = daemon.call("GET", &route, "");
    assert!(status == 200 && headers["content-type"] == "text/plain; charset=utf-8", "{patch}");

    let browser = Browser::start();
    sign_in(&browser, &daemon.url());
    assert_eq!(browser.texts("#patch"), NOTHING);
    browser.click("a.patch");
    browser.sees("<b>Ours</b>");
    browser.evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text }, 0");
    browser.click("#patch .copy");
    browser.sees("Copied");
    assert_eq!(browser.evaluate("window.copied"), patch);

    scene.write("fix.patch", &patch);
    git(&scene, &["apply", "fix.patch"]);
    assert_eq!(scene.read("app/main.tf"), code(TEAM));
    daemon.scan();
    assert_eq!(daemon.call("GET", &route, "").0, 404);
}
