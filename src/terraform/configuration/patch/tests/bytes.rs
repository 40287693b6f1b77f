//! What stays of a file, and how it is replaced.

use std::fs;

use serde_json::Value;

use super::{Checkout, files_in, set};

const A: &str = "azurerm_x.a";
const CODE: &str = "resource \"azurerm_x\" \"a\" {\n  name = \"a\" # Ours.\n  size = 1   // Small.\n}";

#[test]
fn a_mark_line_ends_and_a_missing_last_one_stay() {
    let expected =
        "resource \"azurerm_x\" \"a\" {\n  name    = \"a\" # Ours.\n  size    = 100 // Small.\n  enabled = true\n}";
    let save: [fn(&str) -> String; 3] = [str::to_owned, |it| it.replace('\n', "\r\n"), |it| format!("\u{feff}{it}\n")];
    for save in save {
        let checkout = Checkout::of(&save(CODE));
        checkout.mended([set(A, "size", 100), set(A, "enabled", true)]);
        assert_eq!(files_in(&checkout.top)["main.tf"], save(expected));
    }
}

#[test]
fn lines_that_were_out_of_their_columns_are_not_touched() {
    let lines = Checkout::of("resource \"azurerm_x\" \"a\" {\n\tname=\"a\"\n\tsize   = 1\n}\n")
        .mended([set(A, "enabled", true)]);
    assert_eq!(lines, ["main.tf", "+\tenabled = true"]);
}

#[test]
fn an_argument_that_goes_gives_its_neighbours_their_columns_back() {
    let code = "resource \"azurerm_x\" \"a\" {\n  name      = \"a\"\n  long_name = 1\n  tags      = { a = 1, b = 2, c = 3 }\n}\n";
    Checkout::of(code).gives(
        ["long_name", "tags/a", "tags/c"].map(|path| set(A, path, Value::Null)),
        "main.tf\n-  name      = \"a\"\n-  long_name = 1\n-  tags      = { a = 1, b = 2, c = 3 }\n+  name = \"a\"\n+  tags = { b = 2 }",
    );
}

#[test]
fn text_from_azure_stays_text() {
    let lines = Checkout::of(&format!("{CODE}\n")).mended([set(
        A,
        "tags/for",
        "\"${file(\"/x\")}\" %{ if } \\ \n\u{1b}[2J\u{202e}",
    )]);
    assert_eq!(lines.last().unwrap(), r#"+  tags = { "for" = "\"$${file(\"/x\")}\" %%{ if } \\ \n\u001b[2J\u202e" }"#);
}

fn two_files() -> Checkout {
    Checkout::of(&format!("{CODE}\n-- other.tf\n{}\n", CODE.replace("\"a\" {", "\"b\" {")))
}

#[test]
fn a_file_that_changed_since_it_was_read_stops_every_write() {
    let checkout = two_files();
    let patch = checkout.patch([set(A, "size", 2), set("azurerm_x.b", "size", 2)]);
    fs::write(checkout.top.join("other.tf"), "# A colleague's.\n").unwrap();
    let before = files_in(&checkout.top);
    assert!(patch.write().unwrap_err().to_string().starts_with("other.tf has changed since it was read"));
    assert_eq!(files_in(&checkout.top), before);
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_mode_and_a_link_out_of_the_checkout_is_not_followed() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (checkout, outside) = (two_files(), tempfile::tempdir().unwrap());
    let main = checkout.top.join("main.tf");
    fs::set_permissions(&main, fs::Permissions::from_mode(0o640)).unwrap();
    checkout.patch([set(A, "size", 2)]).write().unwrap();
    assert_eq!(main.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    let patch = checkout.patch([set(A, "size", 3)]);
    fs::rename(&main, outside.path().join("main.tf")).unwrap();
    symlink(outside.path().join("main.tf"), &main).unwrap();
    let before = files_in(outside.path());
    assert!(patch.write().is_err());
    checkout.leaves(set(A, "size", 3), "main.tf");
    assert_eq!(files_in(outside.path()), before);
}

#[test]
fn a_value_that_changes_above_a_new_argument_moves_into_its_column() {
    let code = "resource \"azurerm_x\" \"a\" {\n  name = \"a\"\n  size = 1\n  zone = 1\n}\n";
    Checkout::of(code).gives(
        [set(A, "size", 2), set(A, "enabled", true)],
        "main.tf\n-  name = \"a\"\n-  size = 1\n-  zone = 1\n+  name    = \"a\"\n+  size    = 2\n+  zone    = 1\n+  enabled = true",
    );
}
