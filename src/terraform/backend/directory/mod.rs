//! The state that Terraform or Terragrunt would use in a directory.

mod block;
mod pointer;
#[cfg(test)]
mod tests;
mod trust;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;
use walkdir::WalkDir;

pub use self::block::Block;
pub use self::pointer::{Missing, Pointer};
pub use self::trust::Trust;
use super::local::{STATE_FILE, TERRAGRUNT_CACHE, WORKSPACES};
use super::{DEFAULT_WORKSPACE, StateSpec, address, is_workspace_name};
use crate::input::{self, Env};
use crate::terraform::configuration::Program;

pub const DATA: &str = ".terraform";

/// `None` if the directory has neither a backend nor a state. A pull request can commit a `.terraform`, so the backend
/// in it gets only the trust that is `allowed`.
pub fn of_directory(directory: &Path, env: &Env, allowed: &[String]) -> Result<Option<StateSpec>> {
    let data = data_directory(env);
    let cached = terragrunt_root(directory, data, env);
    let root = cached.as_deref().unwrap_or(directory);
    let selected = selected_workspace(&root.join(data).join("environment"), env)?;
    let workspace = selected.as_deref().filter(|name| !matches!(*name, "" | DEFAULT_WORKSPACE));

    let Some(block) = saved(&root.join(data))?.or_else(|| has_local_state(root).then(Block::local)) else {
        return Ok(None);
    };
    let pointer = Pointer { config: &block.settings, env, root, workspace };
    let file = root.join(data).join(STATE_FILE);
    let mut spec =
        pointer.spec(&block.kind).with_context(|| format!("cannot use the backend in {}", file.display()))?;
    if block.kind == "local" {
        let path = Path::new(&spec.uri).strip_prefix(directory).ok().and_then(Path::to_str).unwrap_or(&spec.uri);
        // Such a path would pass for stdin, or for another backend's address.
        let is_plain = path != "-" && !path.contains("://") && !path.contains('?');
        spec.uri = if is_plain { path.to_owned() } else { address::uri("file", &spec.uri) };
    }
    spec.trust = Some(Trust { block, allowed: allowed.to_vec() }.into());
    let command = if cached.is_some() || directory.join("terragrunt.hcl").exists() {
        Some("terragrunt")
    } else {
        (root.canonicalize().ok().and_then(|root| Program::of_directory(&root)) == Some(Program::OpenTofu))
            .then_some("tofu")
    };
    Ok(Some(StateSpec { directory: directory.to_str().map(String::from), command: command.map(String::from), ..spec }))
}

/// The name is printed and sent to the backend, so `file` may not lead to some other file of this machine.
fn selected_workspace(file: &Path, env: &Env) -> Result<Option<String>> {
    if let Some(name) = env.get("TF_WORKSPACE") {
        return Ok(Some(name.trim().to_owned()));
    }
    let name = read(file)?.map(|text| text.trim().to_owned()).filter(|name| !name.is_empty());
    let is_sound = !file.is_symlink() && name.as_deref().is_none_or(is_workspace_name);
    ensure!(is_sound, "{} is a link, or names no workspace: set TF_WORKSPACE", file.display());
    Ok(name)
}

/// From where Terraform runs.
pub fn data_directory(env: &Env) -> &Path {
    Path::new(env.get("TF_DATA_DIR").unwrap_or(DATA))
}

/// The backend that `init` saved in a data directory.
pub fn saved(data: &Path) -> Result<Option<Block>> {
    let file = data.join(STATE_FILE);
    let mut document: Value = serde_json::from_str(read(&file)?.as_deref().unwrap_or("{}"))
        .with_context(|| format!("{} is damaged: run `terraform init`, or pass --state", file.display()))?;
    let kind = document["backend"]["type"].as_str().filter(|kind| !kind.is_empty()).map(String::from);
    Ok(kind.map(|kind| Block { kind, settings: document["backend"]["config"].take() }))
}

/// Where Terragrunt last ran Terraform: `HASH/HASH`, or below that for a `source` with `//`.
pub fn terragrunt_root(directory: &Path, data: &Path, env: &Env) -> Option<PathBuf> {
    let (cache, depth) = moved_cache(directory, env).map_or((directory.join(TERRAGRUNT_CACHE), 2), |own| (own, 1));
    let folders = WalkDir::new(cache).min_depth(depth).sort_by_file_name().into_iter();
    let folders = folders.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_dir() && !name.starts_with('.') && name != WORKSPACES
    });
    let written = |path: PathBuf| fs::metadata(path).and_then(|found| found.modified()).ok();
    let roots = folders.flatten().map(|entry| {
        let root = entry.into_path();
        let state = written(root.join(STATE_FILE)).max(written(root.join(WORKSPACES)));
        (written(root.join(data).join(STATE_FILE)), state, std::cmp::Reverse(root))
    });
    roots.filter(|(pointer, state, _)| pointer.or(*state).is_some()).max().map(|(.., root)| root.0)
}

/// The unit's own folder in a download directory, which other units may share. It is named by a hash of the unit's path.
fn moved_cache(directory: &Path, env: &Env) -> Option<PathBuf> {
    let unit = read(&directory.join("terragrunt.hcl")).ok()??;
    let written = unit.lines().find_map(|line| line.trim().strip_prefix("download_dir")?.split('"').nth(1));
    let moved = env.first(&["TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD"]).or(written)?;
    let moved = moved.replace("${get_terragrunt_dir()}", ".");
    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, directory.to_str()?.as_bytes());
    Some(directory.join(moved).join(BASE64_URL_SAFE_NO_PAD.encode(hash))).filter(|own| own.is_dir())
}

pub fn has_local_state(root: &Path) -> bool {
    root.join(STATE_FILE).exists() || root.join(WORKSPACES).exists()
}

fn read(path: &Path) -> Result<Option<String>> {
    // A link to a device would never end.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Ok(None);
    }
    match input::open(path).and_then(|file| io::read_to_string(input::text(file))) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).with_context(|| format!("cannot read {}: check it, or pass --state", path.display())),
    }
}
