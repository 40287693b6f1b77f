//! The arguments by which an azapi resource says how its body is compared.

use serde_json::Value;

/// Paths are dotted, start inside the body, and pass through lists.
pub struct Rules<'a>(pub &'a Value);

impl<'a> Rules<'a> {
    /// Format 3 holds a switch as text.
    fn switch(&self, name: &str) -> Option<bool> {
        self.0[name].as_bool().or_else(|| self.0[name].as_str()?.parse().ok())
    }

    fn names(&self, argument: &str, path: &str) -> bool {
        self.0[argument].as_array().is_some_and(|paths| paths.iter().any(|named| named == path))
    }

    pub(super) fn ignores_case(&self) -> bool {
        self.switch("ignore_casing").unwrap_or(false)
    }

    pub(super) fn ignores_missing(&self) -> bool {
        self.switch("ignore_missing_property").unwrap_or(true)
    }

    /// A provider without this argument gave no way to tell a null that is meant from a variable left unset.
    pub(super) fn ignores_null(&self) -> bool {
        self.switch("ignore_null_property").unwrap_or(true)
    }

    /// What `sensitive_body` sets is in no state, and overrides the body.
    pub fn ignores(&self, path: &str) -> bool {
        self.names("ignore_body_changes", path) || self.0["sensitive_body_version"].get(path).is_some()
    }

    pub(super) fn ignores_other_items(&self, path: &str) -> bool {
        self.names("ignore_other_items_in_list", path)
    }

    /// The fields that tell a list's members apart.
    pub fn identifiers(&self, path: &str) -> Vec<&'a str> {
        let named = self.0["list_unique_id_property"][path].as_str().filter(|names| !names.trim().is_empty());
        named.unwrap_or("name").split(',').map(str::trim).collect()
    }
}
