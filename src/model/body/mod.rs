//! An ARM body as the azapi provider holds it: any JSON at all, with no catalog to say what is in it.

mod digests;

pub use digests::{are_same, change, digested, has_digest, is_redacted, may_show};

/// The attribute that holds it, and so the first step of every path into it.
pub const BODY: &str = "body";
