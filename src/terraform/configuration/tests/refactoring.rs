//! `moved`, `import` and `removed` blocks. `G` stands for the type of a resource group.

use serde_json::json;

use super::super::Program;
use super::{GROUPS, Repository, group};

fn long(text: &str) -> String {
    text.replace("G.", "azurerm_resource_group.")
}

fn moved(pairs: &[(&str, &str)]) -> String {
    pairs.iter().map(|(from, to)| long(&format!("moved {{\nfrom = {from}\nto = {to}\n}}\n"))).collect()
}

#[test]
fn an_instance_of_the_state_is_found_where_it_moved_to() {
    let blocks = group("one", "") + &group("counted", "count = 2") + &group("each", "for_each = toset([\"k\"])");
    let calls = "module \"m\" { source = \"./m\" }\nmodule \"ms\" {\nsource = \"./m\"\ncount = 2\n}\n";
    let module = group("new", "") + &moved(&[("G.old", "G.new")]);
    let cases: [(&[_], &str, &str); 12] = [
        (&[], "G.one[0]", "G.one"),
        (&[], "G.counted", "G.counted[0]"),
        (&[("G.b", "G.one"), ("G.a", "G.b")], "G.a", "G.one"),
        (&[("G.a", "G.counted")], "G.a[1]", "G.counted[1]"),
        (&[("G.counted", "G.counted[1]")], "G.counted", "G.counted[1]"),
        (&[("G.each[0]", "G.each[\"k\"]")], "G.each[0]", "G.each[\"k\"]"),
        (&[("G.a", "module.m.G.new")], "G.a", "module.m.G.new"),
        (&[], "module.ms[1].G.old", "module.ms[1].G.new"),
        (&[("module.a", "module.ms")], "module.a[1].G.old", "module.ms[1].G.new"),
        (&[("module.a", "module.ms[0]")], "module.a.G.new", "module.ms[0].G.new"),
        (&[("module.a", "module.m"), ("module.a.G.x", "G.one")], "module.a.G.x", "G.one"),
        (&[("module.m.G.new", "G.one")], "module.m.G.old", "G.one"),
    ];
    for (moves, from, to) in cases {
        let main = format!("{blocks}{calls}{}", moved(moves));
        let configuration =
            Repository::of(&[("main.tf", &main), ("m/main.tf", &module)]).read_with(&[(&long(from), "x")]);
        let mut held = configuration.addresses();
        held.retain(|address| configuration.creates.iter().all(|create| create.address.to_string() != *address));
        assert_eq!((held, configuration.fate_of(&long(from))), (vec![long(to)], "kept"), "{moves:?} {from}");
    }
}

#[test]
fn a_reference_follows_a_move_unless_the_destination_is_taken() {
    let main = group("b", "") + &group("c", &long("tags = { id = G.b.id }")) + &moved(&[("G.a", "G.b")]);
    let repository = Repository::of(&[("main.tf", &main)]);
    let (a, b) = (long("G.a"), long("G.b"));
    assert_eq!(repository.read_with(&[(&a, "x")]).tags("c"), json!({"id": format!("{GROUPS}/x")}));
    let both = repository.read_with(&[(&b, "y"), (&a, "x")]);
    assert_eq!((both.tags("c"), both.fate_of(&a)), (json!({"id": format!("{GROUPS}/y")}), "destroyed"));
}

#[test]
fn only_destroy_false_forgets() {
    let removed =
        |from, destroy| long(&format!("removed {{\nfrom = {from}\nlifecycle {{ destroy = {destroy} }}\n}}\n"));
    let main = removed("G.a", false) + &removed("G.b", true) + &removed("module.m", false);
    let configuration = Repository::of(&[("main.tf", &main)]).read();
    let fates =
        ["G.a[1]", "G.b", "module.m[0].module.n.G.b", "module.n.G.a"].map(|it| configuration.fate_of(&long(it)));
    assert_eq!(fates, ["forgotten", "destroyed", "forgotten", "destroyed"]);
}

#[test]
fn imports_are_listed_until_the_state_has_them() {
    let main =
        long("import {\nfor_each = { a = 1, b = 2, c = var.unset }\nto = G.g[each.key]\nid = \"/x/${each.value}\"\n}");
    let configuration = Repository::of(&[("main.tf", &main)]).read_with(&[(&long("G.g[\"a\"]"), "x")]);
    let imports = configuration
        .imports
        .iter()
        .map(|it| format!("{} {} {}", it.address, it.id.as_deref().unwrap_or("?"), it.source));
    assert_eq!(imports.collect::<Vec<_>>(), [long("G.g[\"b\"] /x/2 main.tf:1"), long("G.g[\"c\"] ? main.tf:1")]);
}

#[test]
fn no_move_is_implied_for_a_module_for_for_each_or_after_a_written_one() {
    let blocks = group("counted", "count = 1") + &group("each", "for_each = toset([\"k\"])");
    let main = blocks + "module \"m\" {\nsource = \"./m\"\ncount = 1\n}\n" + &moved(&[("G.old", "G.counted")]);
    let configuration = Repository::of(&[("main.tf", &main), ("m/main.tf", &group("a", ""))]).read();
    assert_eq!(["module.m.G.a", "G.each[0]", "G.old"].map(|it| configuration.fate_of(&long(it))), ["destroyed"; 3]);
}

#[test]
fn opentofu_and_terraform_each_have_their_own_rules() {
    let main = "removed { from = azurerm_resource_group.old }\nmodule \"m\" {\nsource = \"./m\"\ncount = 1\n}\n";
    let (inner, own) = (group("g", "name = \"rg\""), group("own", "name = \"own\""));
    let state = [("azurerm_resource_group.old", "old"), ("module.m.azurerm_resource_group.g", "rg")];
    for (lock, fates, instances) in [("terraform", ["destroyed", "destroyed"], 1), ("tofu", ["forgotten", "kept"], 2)] {
        let lock = format!("# This file is maintained automatically by \"{lock} init\".\n");
        let mut repository = Repository::of(&[
            ("main.tf", main),
            ("m/main.tf", &inner),
            ("own.tofu", &own),
            (".terraform.lock.hcl", &lock),
        ]);
        repository.root.program = Program::of_directory(&repository.root.directory);
        let configuration = repository.read_with(&state);
        assert_eq!(state.map(|(address, _)| configuration.fate_of(address)), fates, "{lock}");
        assert_eq!(configuration.instances.len(), instances, "{lock}");
    }
}

#[test]
fn what_is_not_enabled_is_not_wanted_and_is_null() {
    let off = "lifecycle {\nenabled = false\n}";
    let probe = group("probe", "tags = { is_off = azurerm_resource_group.off == null }");
    let main = format!("{}{probe}module \"m\" {{\nsource = \"./m\"\n{off}\n}}\n", group("off", off));
    let configuration = Repository::of(&[("main.tofu", &main), ("m/main.tf", &group("g", ""))]).read();
    assert_eq!(
        ["azurerm_resource_group.off", "module.m.azurerm_resource_group.g"].map(|it| configuration.fate_of(it)),
        ["destroyed"; 2]
    );
    assert_eq!(configuration.tags("probe"), serde_json::json!({"is_off": "true"}));
}
