//! Input past a limit is a gap that names the limit.

use super::{Repository, group};

#[track_caller]
fn assert_refused(repository: &Repository, words: &str) {
    let configuration = repository.read();
    assert!(configuration.gaps.iter().any(|gap| gap.reason.contains(words)), "{words}: {:?}", configuration.gaps);
}

fn using(expression: &str) -> String {
    group("a", &format!("name = {expression}"))
}

/// Each local is `step` with the one before it in place of `@`.
fn chain(length: usize, first: &str, step: &str) -> String {
    let locals = (1..=length).map(|at| format!("l{at} = {}\n", step.replace('@', &format!("local.l{}", at - 1))));
    format!("locals {{\nl0 = {first}\n{}}}\n{}", String::from_iter(locals), using(&format!("local.l{length}")))
}

#[test]
fn syntax_past_a_limit_is_refused() {
    let many = |text: &str| text.repeat(20_000);
    let keys: String = (0..6000).map(|at| format!("k{at} = \"}}{{\"\n")).collect();
    for (text, words) in [
        (" ".repeat(5 << 20), "limit of 4 MiB"),
        (using(&many("[")), "64 levels"),
        (using(&many("f(")), "64 levels"),
        (using(&many("\"${")), "64 levels"),
        (using(&many("!")), "64 levels"),
        (using(&many("a ? b : ")), "64 levels"),
        (using(&format!("\"{}\"", many("%{if a}"))), "64 levels"),
        (many("a {\n"), "64 levels"),
        (using(&(many("1 + ") + "1")), "128 chained operators"),
        (using(&format!("{{\n{keys}}}")), "5000 keys"),
    ] {
        assert_refused(&Repository::of(&[("main.tf", &text)]), words);
    }
    let json = format!("{{\"locals\": {{\"a\": {}{}}}}}", many("["), many("]"));
    assert_refused(&Repository::of(&[("main.tf.json", &json)]), "64 levels");
}

#[test]
fn unfinished_nesting_does_not_make_the_parser_try_every_way() {
    for opening in
        ["\"${", "-(", "f(", "[", "{a = ", "[for a in ", "[for a in b : c if ", "a[", "1 + (", "<<A\n${", "\"%{if "]
    {
        assert_refused(&Repository::of(&[("main.tf", &format!("a = {}1 +", opening.repeat(30)))]), "main.tf:");
    }
}

#[test]
fn evaluation_past_a_limit_is_refused() {
    let thousand = "locals { n = range(1000) }\n";
    for (text, words) in [
        (group("a", "count = 1e9"), "10000 instances of a block"),
        (group("a", "count = length(range(1e9))"), "elements in a value"),
        (using("setproduct(local.n, local.n, local.n, local.n)") + thousand, "elements in a value"),
        (chain(60, "\"ab\"", "\"${@}${@}\""), "elements in a value"),
        (chain(60, "[1]", "concat(@, @)"), "elements in a value"),
        (chain(60, "[1]", "[@, @]"), "elements in a value"),
        (chain(60, "\"aa\"", "replace(@, \"a\", @)"), "elements in a value"),
        (chain(100, "1", "[@]"), "64 levels"),
        (chain(5000, "1", "@"), "1000 levels of references"),
        (chain(2, "local.l2", "@"), "cycle of references"),
        (
            using("[for a in local.n : [for b in local.n : length(concat(local.n, local.n, [a, b]))]]") + thousand,
            "evaluation steps",
        ),
    ] {
        let repository = Repository::of(&[("main.tf", &text)]);
        let configuration = repository.read();
        assert!(configuration.gaps.iter().any(|gap| gap.reason.contains(words)), "{words}: {:?}", configuration.gaps);
        assert_ne!(configuration.fate_of("azurerm_resource_group.a"), "destroyed");
    }
}

#[test]
fn modules_past_a_limit_are_refused() {
    let call = |name: &str, source: &str| format!("module \"{name}\" {{ source = \"{source}\" }}\n");
    let cycle = Repository::of(&[("main.tf", &call("a", "./a")), ("a/main.tf", &call("b", "../"))]);
    assert_refused(&cycle, "a/main.tf:1 closes a cycle");
    assert_eq!(cycle.read().fate_of("module.a.module.b.azurerm_subnet.a"), "unreadable");

    for (depth, names, words) in [(40, &["a"][..], "32 levels"), (25, &["a", "b"], "10000 module calls")] {
        let repository = Repository::of(&[("main.tf", &call("a", "./0")), (&format!("{depth}/main.tf"), "")]);
        for at in 0..depth {
            let calls = names.iter().map(|name| call(name, &format!("../{}", at + 1)));
            repository.write(&format!("{at}/main.tf"), String::from_iter(calls));
        }
        assert_refused(&repository, words);
    }

    let counted = |source: &str| format!("module \"m\" {{\nsource = \"{source}\"\ncount = 9000\n}}");
    let files = [("main.tf", &*counted("./a")), ("a/main.tf", &counted("../b")), ("b/main.tf", "")];
    assert_refused(&Repository::of(&files), "100000 instances in a root");
}

#[cfg(unix)]
#[test]
fn nothing_outside_the_repository_is_read() {
    use std::os::unix::fs::symlink;

    let outside = Repository::of(&[("main.tf", &group("a", ""))]);
    let folder = &outside.root.directory;
    let name = folder.file_name().unwrap().to_str().unwrap();
    let main = format!("module \"up\" {{ source = \"../{name}\" }}\nmodule \"link\" {{ source = \"./link\" }}");
    let repository = Repository::of(&[("main.tf", &main)]);
    symlink(folder, repository.root.directory.join("link")).unwrap();
    symlink(folder.join("main.tf"), repository.root.directory.join("linked.tf")).unwrap();
    let configuration = repository.read();
    assert_eq!(configuration.addresses(), [""; 0]);
    assert_eq!(configuration.gaps.iter().filter(|gap| gap.reason.contains("outside the repository")).count(), 3);
}

#[test]
fn no_damage_to_a_file_makes_the_reader_panic() {
    let cases = include_str!("oracle.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let cases: Vec<_> = cases.map(|case| using(case.trim_start_matches(['?', '=']))).collect();
    let splinters =
        ["é", "\\", "\"", "${", "}", "[", "\n", "-", "0", "9999999999", "<<", "/*", ":", "...", "null", "%"];
    let (repository, mut random) = (Repository::of(&[]), fastrand::Rng::with_seed(13));
    let mut parsed = 0;
    for case in cases.iter().cycle().take(400) {
        let mut text = case.clone();
        let at = text.floor_char_boundary(random.usize(text.find('=').unwrap()..text.len()));
        text.insert_str(at, random.choice(splinters).unwrap());
        repository.write("main.tf", &text);
        let configuration = repository.read();
        assert!(!configuration.instances.is_empty() || !configuration.gaps.is_empty(), "{text}");
        parsed += configuration.instances.len();
    }
    assert!(parsed > 40, "{parsed}");
}
