//! Terragrunt's files, and what `local` and `include` stand for in them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use typed_arena::Arena;

use super::functions;
use crate::model::report::Gap;
use crate::terraform::configuration::evaluate::{self, Dialect, Disk, Scope};
use crate::terraform::configuration::limit::BYTES_PER_WEIGHT;
use crate::terraform::configuration::syntax::{self, Access, Attribute, Body};
use crate::terraform::configuration::value::{Fields, Outcome, Stop, Text, Value};
use crate::terraform::repository::files::Files;
use crate::terraform::repository::surveyor::Surveyor;

const OTHER_PARTS: [&str; 5] = ["dependencies", "dependency", "feature", "generate", "terraform"];

pub type Evaluator<'a> = evaluate::Evaluator<'a, Terragrunt<'a>>;

pub struct Terragrunt<'a> {
    pub surveyor: &'a Surveyor<'a>,
    /// The unit's directory.
    pub unit: &'a Path,
    /// `get_env` gives unknown while this is false.
    pub reads_environment: bool,
    /// The first file that could not be read.
    pub failure: Option<Gap>,
    pub parsed: HashMap<PathBuf, Option<&'a Parsed>>,
    /// A scope's number is an index into these.
    pub files: Vec<File<'a>>,
    /// What `read_terragrunt_config` gave. A file that reads itself finds unknown here.
    pub configs: HashMap<PathBuf, Value>,
    /// What `file` and its kin looked at.
    pub files_read: BTreeSet<PathBuf>,
    checkout: Files,
    /// Files are parsed in the course of an evaluation, which goes on to borrow from them.
    arena: &'a Arena<Parsed>,
}

pub struct Parsed {
    pub body: Body,
    locals: BTreeMap<Text, Attribute>,
    bytes: usize,
}

/// One file, as it is seen from one directory.
pub struct File<'a> {
    pub parsed: &'a Parsed,
    pub path: PathBuf,
    /// What `get_terragrunt_dir` gives: for an included file, the directory of the one that includes it.
    pub directory: PathBuf,
    pub includes: Vec<Include>,
}

pub struct Include {
    pub label: Text,
    pub strategy: Text,
    /// The file's number, or `None` if its path is unknown or it cannot be read.
    pub file: Option<usize>,
}

impl<'a> Terragrunt<'a> {
    pub fn new(surveyor: &'a Surveyor<'a>, unit: &'a Path, arena: &'a Arena<Parsed>) -> Self {
        let ((failure, parsed, files, configs, files_read), checkout) =
            (Default::default(), Files::within(&surveyor.boundary));
        Self { surveyor, unit, reads_environment: false, failure, parsed, files, configs, files_read, checkout, arena }
    }

    fn add(&mut self, path: &Path, directory: &Path, includes: Vec<Include>) -> Option<usize> {
        let parsed = *self.parsed.entry(path.to_owned()).or_insert_with(|| {
            self.surveyor.stamps.of(path);
            let parsed = Parsed::read(&self.checkout, path);
            Some(self.arena.alloc(parsed.map_err(|gap| self.failure.get_or_insert(gap)).ok()?))
        });
        self.files.push(File { parsed: parsed?, path: path.into(), directory: directory.into(), includes });
        Some(self.files.len() - 1)
    }
}

impl Parsed {
    fn read(files: &Files, path: &Path) -> Result<Self, Gap> {
        let text = files.text(path)?;
        let mut body = syntax::parse(&files.name(path), &text)?;
        let locals = body.blocks.extract_if(.., |block| &*block.kind == "locals").flat_map(|it| it.body.attributes);
        let locals = locals.map(|local| (local.name.clone(), local)).collect();
        Ok(Self { body, locals, bytes: text.len() })
    }
}

impl<'a> Dialect<'a> for Terragrunt<'a> {
    fn reference(
        evaluator: &mut Evaluator<'a>,
        first: &str,
        accesses: &'a [Access],
        at: usize,
    ) -> Outcome<(Value, &'a [Access])> {
        let (name, rest) = match accesses {
            [Access::Name(name), rest @ ..] => (name.clone(), rest),
            [Access::Index(key), rest @ ..] => (evaluator.evaluate(key, &Scope::of(at))?.as_text()?, rest),
            _ => return Err(Stop::Unknown),
        };
        evaluator.spend(evaluator.dialect.files[at].includes.len())?;
        let file = &evaluator.dialect.files[at];
        let (include, rest) = match (first, &file.includes[..]) {
            ("local", _) => {
                return Ok((evaluator.local(file.parsed.locals.get(&name).ok_or(Stop::Unknown)?, at), rest));
            }
            ("include", [bare]) if bare.label.is_empty() => (Some(bare), accesses),
            ("include", all) => (all.iter().find(|include| include.label == name), rest),
            _ => return Err(Stop::Unknown),
        };
        Ok((evaluator.exposed(include.and_then(|it| it.file).ok_or(Stop::Unknown)?)?, rest))
    }

    fn call(evaluator: &mut Evaluator<'a>, name: &str, arguments: &[Value], at: usize) -> Outcome<Option<Value>> {
        functions::call(evaluator, name, arguments, at)
    }

    fn disk(&mut self, at: usize) -> Option<Disk<'_>> {
        let (base, data) = (&self.files[at].directory, &self.surveyor.reader.data);
        Some(Disk { base, files: &self.checkout, data, read: &mut self.files_read })
    }
}

impl<'a> Evaluator<'a> {
    /// Adds a file and those that it includes, and returns its number. Terragrunt allows one level of includes.
    pub fn open(&mut self, path: &Path) -> Option<usize> {
        let directory = path.parent()?;
        let alone = self.dialect.add(path, directory, Vec::new())?;
        let mut includes = Vec::new();
        for block in self.body_of(alone).blocks_of("include") {
            let strategy = self.text(&block.body, "merge_strategy", alone).unwrap_or_default();
            let path = self.text(&block.body, "path", alone).map(|path| directory.join(&*path));
            let path = path.map(|path| path.canonicalize().unwrap_or(path));
            let file = path.and_then(|path| self.dialect.add(&path, directory, Vec::new()));
            // One large file could be included many times.
            let weight = file.map_or(0, |file| self.dialect.files[file].parsed.bytes / BYTES_PER_WEIGHT);
            self.located(&block.source, |this| this.spend(weight).map(|()| Value::Null));
            includes.push(Include { label: block.labels.first().cloned().unwrap_or_default(), strategy, file });
        }
        self.dialect.add(path, directory, includes)
    }

    pub fn body_of(&self, file: usize) -> &'a Body {
        &self.dialect.files[file].parsed.body
    }

    /// An attribute of a block in the file, if it is written and is known text.
    pub fn text(&mut self, body: &'a Body, name: &str, file: usize) -> Option<Text> {
        self.attribute(body.attribute(name)?, &Scope::of(file)).as_text().ok()
    }

    /// A top-level attribute, or the block of that name.
    pub fn section(&mut self, name: &str, file: usize) -> Option<Value> {
        let (body, scope) = (self.body_of(file), Scope::of(file));
        if let Some(attribute) = body.attribute(name) {
            return Some(self.once(file, &attribute.source, |this| this.evaluate(&attribute.value, &scope)));
        }
        let block = body.block(name)?;
        Some(self.once(file, &block.source, |this| Ok(this.body_as_object(&block.body, &scope))))
    }

    /// What `read_terragrunt_config` and an exposed `include` give.
    pub fn exposed(&mut self, file: usize) -> Outcome {
        let File { parsed, includes, .. } = &self.dialect.files[file];
        let (parsed, is_alone) = (*parsed, includes.is_empty());
        // The other parts are there and unknown, so that `try` and `lookup` do not fall back.
        let mut parts = Fields::from(OTHER_PARTS.map(|name| (name.into(), Value::Unknown)));
        for name in ["inputs", "remote_state"] {
            let own = is_alone.then(|| self.section(name, file)).flatten();
            parts.insert(name.into(), own.unwrap_or(Value::Unknown));
        }
        self.spend(parsed.locals.len())?;
        let locals = parsed.locals.iter().map(|(name, local)| (name.clone(), self.local(local, file)));
        parts.insert("locals".into(), Value::map(locals)?);
        Value::map(parts)
    }

    fn local(&mut self, local: &'a Attribute, file: usize) -> Value {
        self.once(file, &local.source, |this| this.evaluate(&local.value, &Scope::of(file)))
    }
}
