//! The functions that read files, and those that decode what was read.

use std::path::Path;
use std::sync::Arc;

use super::super::data_files::{DataFile, Refusal};
use super::super::functions::{self, Format, path};
use super::super::limit::{BYTES_PER_WEIGHT, Limit, VALUE_WEIGHT};
use super::super::value::{Outcome, Stop, Vagueness, Value, check_length};
use super::{Dialect, Disk, Evaluator};
use crate::model::report::Gap;

/// The evaluation steps that a look at the disk counts for.
const DISK_STEPS: usize = 50;
const LONGEST_NAME: usize = 200;

impl<'a, D: Dialect<'a>> Evaluator<'a, D> {
    /// `None` for any other function.
    pub(super) fn disk_function(&mut self, name: &str, arguments: &[Value], at: usize) -> Outcome<Option<Value>> {
        let of_bytes = |name| functions::of_bytes(if name == "base64" { "base64encode" } else { name });
        Ok(Some(match (name, arguments, name.strip_prefix("file").and_then(of_bytes)) {
            ("file", [path], _) => self.file(path, at)?.text.clone(),
            ("fileexists", [path], _) => {
                self.look(path, at, |disk, path| disk.place_of_file(path)).map(|_| Value::Bool(true))?
            }
            ("fileset", [folder, pattern], _) => self.fileset(folder, &pattern.as_text()?, at)?,
            (_, [path], Some(encode)) => {
                // An archive may well be large, and is no fault.
                let file = self.look(path, at, |disk, path| match disk.file(path) {
                    Err(Refusal::Past(Limit::FileSize)) => Err(Refusal::Absent),
                    other => other,
                })?;
                self.spend(file.size() / BYTES_PER_WEIGHT)?;
                let text = encode(file.bytes().ok_or(Stop::Unknown)?);
                check_length(text.len()).map(|()| Value::text(text))?
            }
            ("abspath", [path], _) => {
                self.spend(path.weight())?;
                let base = self.dialect.disk(at).ok_or(Stop::Unknown)?.base;
                path::on_this_machine(&path::absolute(base, &path.as_path()?)).ok_or(Stop::Unknown)?
            }
            ("basename", [path @ Value::Vague(Vagueness::Path, text)], _) => {
                self.spend(path.weight())?;
                own_name(&self.dialect.disk(at).ok_or(Stop::Unknown)?, text).ok_or(Stop::Unknown)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn file(&mut self, path: &Value, at: usize) -> Outcome<Arc<DataFile>> {
        let (file, is_new) = self.look(path, at, |disk, path| {
            let before = disk.read.len();
            Ok((disk.file(path)?, disk.read.len() > before))
        })?;
        self.spend(if is_new { file.size() / BYTES_PER_WEIGHT } else { 0 }).map(|()| file)
    }

    fn fileset(&mut self, folder: &Value, pattern: &str, at: usize) -> Outcome {
        let found = self.look(folder, at, |disk, folder| disk.matches(folder, pattern))?;
        self.spend(found.seen)?;
        if found.is_a_guess && !self.dialect.takes_a_guess() {
            return Err(Stop::Unknown);
        }
        Value::set(found.names.into_iter().map(Value::text))
    }

    pub(super) fn decode(&mut self, format: Format, value: &Value, at: usize) -> Outcome {
        let text = match value {
            Value::Vague(Vagueness::LineEnds, text) => text.clone(),
            // Terraform makes a byte order mark a part of the first column's name, and may refuse it elsewhere.
            Value::Vague(Vagueness::Encoding, text) if format != Format::Csv => {
                self.doubts += 1;
                text.clone()
            }
            other => other.as_text()?,
        };
        let source = self.dialect.disk(at).and_then(|disk| disk.data.source_of(&text));
        let outcome = source.as_ref().map_or_else(|| format.decode(&text), |file| file.decoded(format));
        self.secrets += usize::from(outcome.as_ref().is_ok_and(|it| it.had_secrets));
        let outcome = outcome.map(|it| it.value);
        if source.is_none() || self.decoded.insert(text.as_ptr().addr()) {
            let past_a_limit = if matches!(outcome, Err(Stop::Limit(_))) { VALUE_WEIGHT } else { 0 };
            self.spend(value.weight() + outcome.as_ref().map_or(past_a_limit, Value::weight))?;
        }
        match (outcome, source) {
            (Err(Stop::Limit(limit)), Some(file)) => Err(self.refuse(&file.path.to_string_lossy(), limit, at)),
            (outcome, _) => outcome,
        }
    }

    /// A refusal is never an error that `try` could pass over, since Terraform may find what azdrift does not.
    fn look<T>(
        &mut self,
        path: &Value,
        at: usize,
        work: impl FnOnce(&mut Disk, &str) -> Result<T, Refusal>,
    ) -> Outcome<T> {
        let path = path.as_path()?;
        self.spend(DISK_STEPS + path.len() / BYTES_PER_WEIGHT)?;
        work(&mut self.dialect.disk(at).ok_or(Stop::Unknown)?, &path).map_err(|refusal| match refusal {
            Refusal::Past(limit) => self.refuse(&path, limit, at),
            Refusal::Absent | Refusal::Private => {
                self.secrets += usize::from(refusal == Refusal::Private);
                Stop::Unknown
            }
        })
    }

    /// Leaves a gap that names the file.
    pub(super) fn refuse(&mut self, written: &str, limit: Limit, at: usize) -> Stop {
        if let (Some(source), Some(disk), false) = (self.at, self.dialect.disk(at), self.is_untaken) {
            let whole = path::absolute(disk.base, written);
            let is_inside = disk.files.allows(&whole) && !written.starts_with('~');
            let from_base = Path::new(written).strip_prefix(disk.base).ok().and_then(Path::to_str);
            let name = if is_inside { disk.files.name(&whole) } else { from_base.unwrap_or(written).into() };
            let name = String::from_iter(name.chars().filter(|it| !it.is_control()).take(LONGEST_NAME));
            self.gaps.insert(Gap::new(&*source.file, format!("{source} reads {name}, which {limit}")), limit);
        }
        Stop::Unknown
    }
}

/// The last name of a path on this machine, if it is the same on any. A pipeline may check out or copy the root to a
/// folder of any name, and put its data directory anywhere.
fn own_name(disk: &Disk, text: &str) -> Option<Value> {
    let whole = path::absolute(disk.base, text);
    let is_data = disk.files.data_directory.as_ref() == Some(&whole);
    let is_fixed = disk.files.allows(&whole) && !disk.base.starts_with(&whole) && !is_data && !text.starts_with('~');
    whole.file_name()?.to_str().filter(|name| is_fixed && text.ends_with(name)).map(Value::text)
}
