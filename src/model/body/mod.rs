//! An ARM body as the azapi provider holds it: any JSON at all, with no catalog to say what is in it.

mod digests;

pub use digests::{change, digested, has_digest};
use serde_json::Value;

/// The attribute that holds it, and so the first step of every path into it.
pub const BODY: &str = "body";

pub fn is_redacted(value: &Value) -> bool {
    digests::is_redacted(value)
}

pub fn are_same(path: &[&str], one: &Value, other: &Value, ignores_case: bool) -> bool {
    digests::are_same(path, one, other, ignores_case)
}
