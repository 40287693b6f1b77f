//! Encodings and hashes.

use aws_lc_rs::digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};

use super::super::value::{Outcome, Stop, Value, check_length};

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Option<Value>> {
    let [value] = arguments else { return Ok(None) };
    let hash = |algorithm: &'static Algorithm| Ok(hex::encode(digest(algorithm, value.as_text()?.as_bytes())));
    let text = match name {
        "jsonencode" => json(value)?,
        "jsondecode" => {
            let text = value.as_text()?;
            // Go's parser is the more lenient, but no JSON starts like this.
            let is_no_json = !text.trim_start().starts_with(|first| "{[\"-0123456789tfn".contains(first));
            let json = serde_json::from_str(&text).map_err(|_| if is_no_json { Stop::Error } else { Stop::Unknown })?;
            return Value::of_json(&json).map(Some);
        }
        "base64encode" => BASE64_STANDARD.encode(value.as_text()?.as_bytes()),
        "base64decode" => {
            let bytes = BASE64_STANDARD.decode(value.as_text()?.as_bytes()).map_err(|_| Stop::Unknown)?;
            String::from_utf8(bytes).map_err(|_| Stop::Error)?
        }
        "md5" => hex::encode(Md5::digest(value.as_text()?.as_bytes())),
        "sha1" => hash(&SHA1_FOR_LEGACY_USE_ONLY)?,
        "sha256" => hash(&SHA256)?,
        "sha512" => hash(&SHA512)?,
        _ => return Ok(None),
    };
    check_length(text.len()).map(|()| Some(Value::text(text)))
}

/// The JSON is as Go writes it, with HTML's special characters escaped.
pub fn json(value: &Value) -> Outcome<String> {
    let mut json = value.to_json()?;
    json.sort_all_objects();
    let text = json.to_string();
    // Go's versions differ on these two escapes, and it writes no exponents.
    if text.contains("\\b") || text.contains("\\f") || has_tiny_number(&json) {
        return Err(Stop::Unknown);
    }
    let escape = |text: String, special: char| text.replace(special, &format!("\\u{:04x}", u32::from(special)));
    Ok(['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(text, escape))
}

fn has_tiny_number(json: &serde_json::Value) -> bool {
    match json {
        serde_json::Value::Array(items) => items.iter().any(has_tiny_number),
        serde_json::Value::Object(fields) => fields.values().any(has_tiny_number),
        other => other.is_f64() && other.to_string().contains('e'),
    }
}
