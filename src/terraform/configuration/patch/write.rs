//! Puts a patch into the checkout: every file of it, or none.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::{Builder, NamedTempFile};

use super::document::Document;
use super::result::{EditedFile, Patch};

impl Patch {
    pub fn write(&self) -> Result<()> {
        let mut staged = Vec::new();
        for EditedFile { document, replacements, .. } in &self.files {
            let new = document.stage(&document.edited(replacements));
            staged.push(new.with_context(|| format!("cannot write beside {}, so nothing was written", document.name))?);
        }
        for EditedFile { document, .. } in &self.files {
            ensure!(document.is_as_read(), "{} has changed since it was read, so nothing was written. Run this again", document.name);
        }
        for (done, (EditedFile { document, .. }, new)) in self.files.iter().zip(staged).enumerate() {
            if let Err(error) = new.persist(&document.path) {
                let stuck = self.files[..done].iter().filter(|it| it.document.restore().is_err());
                let outcome = match Vec::from_iter(stuck.map(|it| &*it.document.name))[..] {
                    [] => "nothing was written".to_owned(),
                    ref names => format!("check {}, which could not be put back", names.join(", ")),
                };
                return Err(error.error).with_context(|| format!("cannot replace {}, so {outcome}", document.name));
            }
        }
        Ok(())
    }
}

impl Document {
    /// A hidden file beside it, with the text and its permissions.
    fn stage(&self, text: &str) -> io::Result<NamedTempFile> {
        let create = |path: &Path| fs::File::create_new(path);
        let mut file = Builder::new().prefix(".azdrift").make_in(self.path.parent().unwrap_or(&self.path), create)?;
        if !self.is_new {
            file.as_file().set_permissions(fs::metadata(&self.path)?.permissions())?;
        }
        write!(file, "{}{text}", self.mark)?;
        Ok(file)
    }

    /// A folder on its way may have become a link out of the checkout.
    fn is_as_read(&self) -> bool {
        let is_in_place = self.path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
        is_in_place
            && match self.path.symlink_metadata() {
                Ok(found) if found.is_file() && !self.is_new => {
                    fs::read(&self.path).is_ok_and(|bytes| bytes == [self.mark, &self.text].concat().as_bytes())
                }
                Ok(_) => false,
                Err(error) => self.is_new && error.kind() == ErrorKind::NotFound,
            }
    }

    fn restore(&self) -> io::Result<()> {
        if self.is_new { fs::remove_file(&self.path) } else { Ok(self.stage(&self.text)?.persist(&self.path).map(drop)?) }
    }
}
