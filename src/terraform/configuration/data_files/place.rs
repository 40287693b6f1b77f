//! Where a path leads. Nothing outside the checkout is looked at, so no answer tells what is there.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::super::functions::path::absolute;
use super::super::limit::Limit;
use super::{Disk, Refusal, private};

/// Linux follows as many.
const MOST_LINKS: usize = 40;
const LONGEST_PATH: usize = 4096;

impl Disk<'_> {
    /// The canonical path of a regular file that may be read.
    pub fn place_of_file(&mut self, written: &str) -> Result<PathBuf, Refusal> {
        let path = self.place(written)?;
        private::check_path(&path, self.base, self.files)?;
        self.read.insert(path.clone());
        match fs::metadata(&path) {
            Ok(metadata) if metadata.is_file() => Ok(path),
            Ok(metadata) if !metadata.is_dir() => Err(Refusal::Past(Limit::Unreadable)),
            _ => Err(Refusal::Absent),
        }
    }

    /// A path within the checkout that has no link in it. There may be nothing there.
    pub(super) fn place(&mut self, written: &str) -> Result<PathBuf, Refusal> {
        if written.len() > LONGEST_PATH {
            return Err(Refusal::Absent);
        }
        if written.starts_with('~') {
            return Err(Refusal::Past(Limit::Outside));
        }
        // Terraform takes each `..` out before it follows any link.
        self.follow(&absolute(self.base, written))
    }

    pub(super) fn follow(&mut self, path: &Path) -> Result<PathBuf, Refusal> {
        let mut place = PathBuf::new();
        self.walk(&mut place, path, &mut 0)?;
        if self.files.allows(&place) { Ok(place) } else { Err(Refusal::Past(Limit::Outside)) }
    }

    fn walk(&mut self, place: &mut PathBuf, path: &Path, links: &mut usize) -> Result<(), Refusal> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(place.pop()),
                other => place.push(other),
            }
            if !self.files.allows(place) {
                let mut tops = self.files.data_directory.iter().chain([&self.files.boundary]);
                if !tops.any(|top| top.starts_with(&place)) && !matches!(part, Component::Prefix(_)) {
                    return Err(Refusal::Past(Limit::Outside));
                }
            } else if let Ok(target) = fs::read_link(&place) {
                *links += 1;
                if *links > MOST_LINKS {
                    return Err(Refusal::Past(Limit::Unreadable));
                }
                self.read.insert(place.clone());
                place.pop();
                self.walk(place, &target, links)?;
            }
        }
        Ok(())
    }
}
