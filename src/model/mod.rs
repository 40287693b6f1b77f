//! The values that every other folder speaks in. Nothing here does I/O.

pub mod address;
pub mod attribute;
pub mod author;
pub mod baseline;
pub mod body;
pub mod change;
pub mod credentials;
pub mod destroy;
pub mod digest;
mod key_like;
pub mod lock;
pub mod managed;
pub mod message;
pub mod need;
pub mod part;
pub mod pattern;
pub mod projection;
pub mod read_cache;
pub mod record;
pub mod report;
pub mod resource_id;
pub mod secrets;
pub mod settings;
pub mod shell;
pub mod text;
pub mod words;
