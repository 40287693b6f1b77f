//! Functions of paths that do not look at the disk.

use std::path::{Component, Path, PathBuf};

use super::super::value::{Outcome, Stop, Vagueness, Value};

pub fn call(name: &str, arguments: &[Value]) -> Outcome<Option<Value>> {
    let ("basename" | "dirname" | "pathexpand", [argument]) = (name, arguments) else { return Ok(None) };
    let (path, is_vague) = (argument.as_path()?, argument.is_opaque());
    let vague = |path: &str| Value::Vague(Vagueness::Path, path.into());
    let value = match name {
        "pathexpand" if path.starts_with('~') => Some(vague(&path)),
        "pathexpand" => Some(argument.clone()),
        // Windows reads these otherwise.
        _ if path.contains(['\\', ':']) => None,
        "basename" => path.rsplit('/').find(|part| !part.is_empty()).filter(|_| !is_vague).map(Value::text),
        _ => {
            let folder = clean(&path[..path.rfind('/').map_or(0, |at| at + 1)]);
            Some(if is_vague { vague(&folder) } else { Value::text(folder) })
        }
    };
    value.map(Some).ok_or(Stop::Unknown)
}

pub fn on_this_machine(path: &Path) -> Option<Value> {
    Some(Value::Vague(Vagueness::Path, path.to_str()?.into()))
}

/// The shortest spelling of a path, as Go's `path.Clean` gives it.
pub fn clean(path: &str) -> String {
    let (top, mut parts) = (if path.starts_with('/') { "/" } else { "" }, Vec::new());
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() && top.is_empty() {
            parts.push(part);
        }
    }
    if parts.is_empty() && top.is_empty() { ".".into() } else { top.to_owned() + &parts.join("/") }
}

/// Where a path leads from `base`, if no link is on the way.
pub fn absolute(base: &Path, path: &str) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in base.join(path).components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            other => whole.push(other),
        }
    }
    whole
}
