//! A parent's copy of a standalone resource that an apply destroyed is no drift. An inline child that is gone is.

use serde_json::{Value, json};

use crate::harness::*;
use crate::journal::Journal;
use crate::quirks::manage;
use crate::simulator::Estate;
use crate::simulator::estate::parts;

const KIM: &str = "44444444-4444-4444-8444-444444444444";
const SAM: &str = "55555555-5555-4555-8555-555555555555";

/// A kind of parent, whose children Azure and the parent's own list have as they are told.
struct Parent {
    address: &'static str,
    block: &'static str,
    key: &'static str,
    id: fn() -> String,
    child_type: &'static str,
    /// Leaves Azure with just these children.
    hold: fn(&mut Estate, &[&str]),
    child: fn(&str) -> Value,
}

fn table() -> String {
    in_shop("Microsoft.Network/routeTables/more")
}

fn route(name: &str) -> parts::Part {
    parts::route(&format!("{}/routes/{name}", table()), "10.0.0.0/8", "10.0.0.4")
}

const PARENTS: [Parent; 2] = [
    Parent {
        address: "azurerm_route_table.more",
        block: "route",
        key: "name",
        id: table,
        child_type: "azurerm_route",
        hold: |estate, names| {
            for name in [KIM, SAM] {
                estate.create(route(name));
                if !names.contains(&name) {
                    estate.cloud.delete(&route(name).arm_id);
                }
            }
        },
        child: |name| route(name).attributes,
    },
    Parent {
        address: "azurerm_key_vault.more",
        block: "access_policy",
        key: "object_id",
        id: vault,
        child_type: "azurerm_key_vault_access_policy",
        hold: |estate, names| {
            estate.set(&vault(), "accessPolicies", Value::from_iter(names.iter().map(|it| json!({"objectId": it}))));
        },
        child: |name| json!({"id": format!("{}/objectId/{name}", vault()), "object_id": name}),
    },
];

impl Parent {
    /// Scanned once, while a standalone resource has the first child and the parent's list is still empty.
    fn seen(&self) -> Journal {
        let journal = Journal::after(|estate| {
            manage(estate, self.address, &(self.id)(), json!({}), json!({self.block: []}));
            (self.hold)(estate, &[KIM]);
            estate.record(SPOKE, &format!("{}.kim", self.child_type), (self.child)(KIM));
        });
        journal.scan().is_clean();
        journal
    }

    /// The standalone resource leaves the state, after a refresh that gave the parent this list.
    fn let_go(&self, estate: &mut Estate, listed: &[&str]) {
        estate.forget(SPOKE, &format!("{}.kim", self.child_type));
        let mut attributes = estate.attributes(SPOKE, self.address).clone();
        attributes[self.block] = listed.iter().map(|name| (self.child)(name)).collect();
        estate.record(SPOKE, self.address, attributes);
    }

    #[track_caller]
    fn has_lost(&self, run: &Run, name: &str) {
        let finding = run.only("changed", &(self.id)());
        assert_eq!(changed_attributes(&finding), [format!("{}[{name:?}]", self.block)]);
    }
}

#[test]
fn a_leftover_is_silent_through_a_gap_and_a_lagging_list_and_hides_no_inline_child() {
    for parent in &PARENTS {
        let journal = parent.seen();
        journal.freeze_lists();
        journal.edit(|estate| (parent.hold)(estate, &[])).edit(|estate| parent.let_go(estate, &[KIM]));
        journal.scan().is_clean();
        journal.scene.world().faults.clear();
        journal.scene.deny((parent.id)().rsplit('/').nth(1).unwrap());
        journal.scan().has_only_gaps();
        journal.scene.world().faults.clear();
        journal.scan().is_clean();

        let journal = parent.seen();
        journal.edit(|estate| (parent.hold)(estate, &[SAM])).edit(|estate| parent.let_go(estate, &[KIM, SAM]));
        journal.scan().is_clean();
        parent.has_lost(&journal.edit(|estate| (parent.hold)(estate, &[])).scan(), SAM);
    }
}

#[test]
fn a_child_that_became_inline_is_its_parents_to_lose() {
    for parent in &PARENTS {
        let journal = parent.seen();
        journal.edit(|estate| parent.let_go(estate, &[KIM])).scan().is_clean();
        parent.has_lost(&journal.edit(|estate| (parent.hold)(estate, &[])).scan(), KIM);
    }
}

#[test]
fn with_no_earlier_scan_only_the_code_tells_a_leftover() {
    for parent in &PARENTS {
        let journal = parent.seen();
        let scene = &journal.edit(|estate| (parent.hold)(estate, &[])).edit(|it| parent.let_go(it, &[KIM])).scene;
        parent.has_lost(&scene.scan(&[]), KIM);

        let (terraform_type, name) = parent.address.split_once('.').unwrap();
        scene.write("code.toml", format!("[[state]]\nuri = '{SPOKE}'\ndirectory = 'shop'"));
        let kinds_with = |body: &str| {
            scene.write("shop/main.tf", format!("resource {terraform_type:?} {name:?} {{\n{body}\n}}\n"));
            let findings = scene.scan(&["--config", "code.toml"]).findings();
            let own = findings.iter().filter(|it| it["address"] == parent.address);
            Vec::from_iter(own.map(|it| text(&it["kind"]).to_owned()))
        };
        assert_eq!(kinds_with(""), NOTHING);
        assert_eq!(kinds_with(&format!("{} {{\n{} = {KIM:?}\n}}", parent.block, parent.key)), ["changed"]);
    }
}

#[test]
fn a_route_that_is_made_by_hand_beside_a_leftover_is_an_orphan() {
    let [parent, _] = &PARENTS;
    let journal = parent.seen();
    journal.edit(|estate| (parent.hold)(estate, &[SAM])).edit(|estate| parent.let_go(estate, &[KIM]));
    journal.scan().only("orphaned", &route(SAM).arm_id);
}
