//! `fileset`.

use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use globset::GlobBuilder;
use regex_lite::Regex;
use walkdir::WalkDir;

use super::super::files::name_from;
use super::super::functions::path::clean;
use super::super::limit::{Limit, VALUE_WEIGHT};
use super::{Disk, Refusal, private};

const WILD: [char; 4] = ['*', '?', '[', '{'];
const LONGEST_PATTERN: usize = 256;

/// The patterns that Go's doublestar and globset may read differently.
static DOUBTFUL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\|\[[!^\]]|[{,][,}]|\{[^}]*([{/\[]|\*\*)|[^/]\*\*|\*\*[^/]|(^|/)\.\.(/|$)|^/")
        .expect("the expression is valid")
});

/// What is below a folder, by the paths from it.
pub struct Listing(Vec<(String, FileType)>);

pub struct Matches {
    pub names: Vec<String>,
    /// How many names were gone through.
    pub seen: usize,
    /// The pipeline may well find more.
    pub is_a_guess: bool,
}

/// What such a folder holds differs between machines.
fn is_of_a_tool(path: &Path) -> bool {
    path.file_name().is_some_and(|name| [".git", ".terraform", ".terragrunt-cache"].iter().any(|tool| name == *tool))
}

impl Listing {
    fn read(folder: &Path, depth: usize) -> Result<Self, Refusal> {
        let (mut walk, mut entries) = (WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter(), Vec::new());
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|_| Refusal::Past(Limit::Unreadable))?;
            if entry.file_type().is_dir() && is_of_a_tool(entry.path()) {
                walk.skip_current_dir();
            }
            entries.push((name_from(folder, entry.path()), entry.file_type()));
            if entries.len() > VALUE_WEIGHT {
                return Err(Refusal::Past(Limit::ValueSize));
            }
        }
        Ok(Self(entries))
    }
}

impl Disk<'_> {
    pub fn matches(&mut self, folder: &str, pattern: &str) -> Result<Matches, Refusal> {
        let pattern = clean(pattern);
        let fixed = pattern[..pattern.find(WILD).unwrap_or(pattern.len())].rfind('/').map_or(0, |at| at + 1);
        let (fixed, wild) = pattern.split_at(fixed);
        let top = self.place(&format!("{}/{fixed}", clean(folder)))?;
        private::check_path(&top.join("any"), self.base, self.files)?;
        self.read.insert(top.clone());
        if !top.is_dir() || folder.contains(WILD) || pattern.len() > LONGEST_PATTERN || DOUBTFUL.is_match(&pattern) {
            return Err(Refusal::Absent);
        }
        let glob = GlobBuilder::new(wild).literal_separator(true).build().map_err(|_| Refusal::Absent)?;
        let (glob, level) = (glob.compile_matcher(), |name: &str| name.split('/').count());
        let depth = if wild.contains("**") { usize::MAX } else { level(wild) };
        let listing = self.listing(top.clone(), depth)?;
        let mut found = Matches { names: Vec::new(), seen: listing.0.len(), is_a_guess: false };
        for (name, kind) in &listing.0 {
            let (path, is_match, may_hold_more) = (top.join(name), glob.is_match(name), level(name) < depth);
            let mut is_file = kind.is_file();
            if kind.is_symlink() && (is_match || may_hold_more) {
                let target = self.follow(&path)?;
                is_file = target.is_file();
                if !is_file && (may_hold_more || !target.is_dir()) {
                    return Err(Refusal::Absent);
                }
            }
            // globset takes a byte for a character.
            if !name.is_ascii() && wild.contains(['?', '[']) {
                return Err(Refusal::Absent);
            }
            if is_file && is_match {
                found.names.push(format!("{fixed}{name}"));
            } else if kind.is_dir() && may_hold_more && is_of_a_tool(&path) {
                found.is_a_guess = true;
            } else if kind.is_dir() && may_hold_more {
                self.read.insert(path);
            }
        }
        // Nothing is generated into a fetched module.
        let is_fetched = self.files.data_directory.as_ref().is_some_and(|data| top.starts_with(data));
        found.is_a_guess |= found.names.is_empty() && !is_fetched;
        Ok(found)
    }

    fn listing(&self, folder: PathBuf, depth: usize) -> Result<Arc<Listing>, Refusal> {
        let (mut cache, key) = (self.data.cache(), (folder, depth));
        if let Some(listing) = cache.listings.get(&key) {
            return Ok(listing.clone());
        }
        let listing = Arc::new(Listing::read(&key.0, depth)?);
        cache.bytes += listing.0.iter().map(|(name, _)| name.len()).sum::<usize>();
        cache.listings.insert(key, listing.clone());
        Ok(listing)
    }
}
