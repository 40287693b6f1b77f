//! Finds a credential in a state's address, whatever form it was pasted in.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex_lite::Regex;

use super::key_like::{is_key_like, regex};
use super::secrets::{HIDDEN, has_secret_word, holds_secret, looks_secret};

static SETTING: LazyLock<Regex> = LazyLock::new(|| regex(r"([\w-]+)\s*(?:=|%3[dD])\s*"));
static USER_AND_PASSWORD: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|:/+|\s)([^\s/\\:]+:[^\s/\\]\S*@)"));
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:\s|%20)(\S+)"));

/// Nothing says where a credential ends, so all that follows its start is left out.
pub fn without_credentials(address: &str) -> String {
    credential_at(address).map_or_else(|| address.to_owned(), |at| format!("{}{HIDDEN}", &address[..at]))
}

pub fn credential_at(address: &str) -> Option<usize> {
    let user = USER_AND_PASSWORD.captures(address).and_then(|found| found.get(1));
    let command = if address.to_ascii_lowercase().starts_with("command://") { address } else { "" };
    let argument = ARGUMENT.captures_iter(command).filter_map(|found| found.get(1)).find(|word| {
        let word = percent_decode_str(word.as_str()).decode_utf8_lossy();
        match word.strip_prefix('-') {
            Some(option) if looks_secret(&["tags", option.split('=').next().unwrap_or_default()]) => true,
            _ => holds_secret(&word) || !word.starts_with(['/', '.']) && is_key_like(&word),
        }
    });
    user.into_iter().chain(argument).map(|found| found.start()).chain(secret_setting_at(address)).min()
}

/// Finds a `NAME=VALUE` of which either half looks secret.
pub fn secret_setting_at(address: &str) -> Option<usize> {
    SETTING.captures_iter(address).find_map(|found| {
        let (start, name, rest) = (found.get(0)?.start(), &found[1], &address[found.get(0)?.end()..]);
        let value = rest.split([' ', ';', '&', '/']).next()?;
        // A folder may be called `partition_key=a` or `run=3f9c2a7e1b`.
        let is_folder = address[..start].ends_with(['/', '\\']) && rest[value.len()..].starts_with('/');
        let is_secret = looks_secret(&["tags", name]) || name == "sig" || is_key_like(value);
        // Padding ends a key, and names no setting.
        (!rest.starts_with('=') && (has_secret_word(name) || is_secret && !is_folder)).then_some(start)
    })
}
