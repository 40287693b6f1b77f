//! The files that `file` and its kin read. Each is read and decoded once for a scan.

mod listing;
mod place;
mod private;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use self::listing::Listing;
use super::files::Files;
use super::functions::Format;
use super::limit::{FILE_BYTES, Limit, ROOT_BYTES};
use super::screening::Screened;
use super::syntax::{self, Expr};
use super::value::{Outcome, Text, Vagueness, Value};
use crate::input;

#[derive(Default)]
pub struct DataFiles(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    by_path: HashMap<PathBuf, Result<Arc<DataFile>, Refusal>>,
    /// The same files, by the place in memory of their text.
    by_text: HashMap<usize, Arc<DataFile>>,
    /// Listings by their folder and depth.
    listings: HashMap<(PathBuf, usize), Arc<Listing>>,
    bytes: usize,
}

/// What one evaluation may read.
pub struct Disk<'d> {
    /// The canonical directory that relative paths start from.
    pub base: &'d Path,
    pub files: &'d Files,
    pub data: &'d DataFiles,
    /// Each file that was looked for, there or not, and each folder that was listed.
    pub read: &'d mut BTreeSet<PathBuf>,
}

/// Why a file's contents are not known.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    /// The pipeline may make it, or put something else in its place.
    Absent,
    /// It may hold a secret.
    Private,
    Past(Limit),
}

pub struct DataFile {
    pub path: PathBuf,
    bytes: Vec<u8>,
    /// Unknown if the file is not text.
    pub text: Value,
    decoded: [OnceLock<Outcome<Screened>>; 3],
    template: OnceLock<Outcome<Expr>>,
}

impl DataFiles {
    fn cache(&self) -> MutexGuard<'_, Cache> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.bytes > ROOT_BYTES {
            *cache = Cache::default();
        }
        cache
    }

    fn file(&self, canonical: &Path) -> Result<Arc<DataFile>, Refusal> {
        let Cache { by_path, by_text, bytes, .. } = &mut *self.cache();
        let read = || {
            let file = Arc::new(DataFile::read(canonical)?);
            *bytes += file.size();
            by_text.extend(file.contents().map(|text| (text.as_ptr().addr(), file.clone())));
            Ok(file)
        };
        by_path.entry(canonical.to_owned()).or_insert_with(read).clone()
    }

    /// The file that gave this very text.
    pub fn source_of(&self, text: &Text) -> Option<Arc<DataFile>> {
        self.cache().by_text.get(&text.as_ptr().addr()).cloned()
    }
}

impl Disk<'_> {
    pub fn again(&mut self) -> Disk<'_> {
        Disk { read: self.read, ..*self }
    }

    pub fn file(&mut self, written: &str) -> Result<Arc<DataFile>, Refusal> {
        let path = self.place_of_file(written)?;
        match self.files.draft.text(&path) {
            Some(text) => DataFile::of(&path, text.as_bytes().to_owned()).map(Arc::new),
            None => self.data.file(&path),
        }
    }
}

impl DataFile {
    fn read(canonical: &Path) -> Result<Self, Refusal> {
        let mut bytes = Vec::new();
        File::open(canonical)
            .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|_| Refusal::Past(Limit::Unreadable))?;
        Self::of(canonical, bytes)
    }

    fn of(canonical: &Path, bytes: Vec<u8>) -> Result<Self, Refusal> {
        if bytes.len() > FILE_BYTES {
            return Err(Refusal::Past(Limit::FileSize));
        }
        let mut decoded = Vec::new();
        input::text(&bytes[..]).read_to_end(&mut decoded).map_err(|_| Refusal::Past(Limit::Unreadable))?;
        private::check_contents(&String::from_utf8_lossy(&decoded))?;
        let text = match str::from_utf8(&decoded).map(|text| (text, Value::text(text.replace("\r\n", "\n")))) {
            Ok((_, Value::Text(clean))) if decoded != bytes => Value::Vague(Vagueness::Encoding, clean),
            Ok((text, Value::Text(clean))) if text.contains("\r\n") => Value::Vague(Vagueness::LineEnds, clean),
            Ok((_, text)) => text,
            Err(_) => Value::Unknown,
        };
        Ok(Self { path: canonical.to_owned(), bytes, text, decoded: Default::default(), template: OnceLock::new() })
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The bytes, if every checkout has the same. Git changes the line ends of a file that has no NUL near its start.
    pub fn bytes(&self) -> Option<&[u8]> {
        let is_binary = self.bytes.iter().take(8000).any(|byte| *byte == 0);
        (is_binary || !self.bytes.windows(2).any(|pair| pair == b"\r\n")).then_some(&self.bytes)
    }

    fn contents(&self) -> Outcome<&Text> {
        match &self.text {
            Value::Text(text) | Value::Vague(_, text) => Ok(text),
            other => Err(other.mismatch()),
        }
    }

    pub fn decoded(&self, format: Format) -> Outcome<Screened> {
        self.decoded[format as usize].get_or_init(|| format.decode(self.contents()?)).clone()
    }

    pub fn template(&self) -> Outcome<&Expr> {
        self.template.get_or_init(|| syntax::parse_template(self.contents()?)).as_ref().map_err(|stop| *stop)
    }
}
