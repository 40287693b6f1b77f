//! Finds or makes the key under which hidden values are known again. It is never in the database.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::input::Env;
use crate::model::digest::use_key;
use crate::store::Store;

const VARIABLE: &str = "AZDRIFT_DIGEST_KEY";
/// A shorter key could be guessed from the seals.
const SHORTEST: usize = 32;

pub fn load(store: &Store, env: &Env) -> Result<()> {
    if let Some(key) = env.get(VARIABLE).map(str::trim) {
        ensure!(key.len() >= SHORTEST, "{VARIABLE} is too short. Give it {SHORTEST} random characters or more");
        use_key(key);
        return Ok(());
    }
    let path = store.file().map(|file| format!("{file}.key").into()).or_else(|| in_state_folder(env));
    match path.context("there is no home folder").and_then(|path| read_or_make(&path)) {
        Ok(key) => use_key(&key),
        Err(error) => tracing::warn!(
            "no digest key is kept ({error:#}), so the next run will read everything, \
             and cannot tell whether a hidden value has changed again. Set {VARIABLE}"
        ),
    }
    Ok(())
}

fn in_state_folder(env: &Env) -> Option<PathBuf> {
    let in_home = || Some(Path::new(env.get("HOME")?).join(".local/state"));
    Some(env.first(&["XDG_STATE_HOME", "LOCALAPPDATA"]).map(PathBuf::from).or_else(in_home)?.join("azdrift/digest.key"))
}

fn read_or_make(path: &Path) -> Result<String> {
    let read = || {
        if let Some(folder) = path.parent().filter(|_| !path.exists()) {
            std::fs::create_dir_all(folder)?;
            // A temporary file is its owner's alone, and appears whole. Of two first runs, one makes the key.
            let (mut file, mut key) = (tempfile::NamedTempFile::new_in(folder)?, [0; SHORTEST]);
            aws_lc_rs::rand::fill(&mut key)?;
            file.write_all(hex::encode(key).as_bytes())?;
            file.as_file().sync_all()?;
            match file.persist_noclobber(path) {
                Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => return Err(failure.error.into()),
                _ => {}
            }
        }
        let key = std::fs::read_to_string(path)?.trim().to_owned();
        ensure!(key.len() >= SHORTEST, "it is too short");
        Ok(key)
    };
    read().with_context(|| path.display().to_string())
}
