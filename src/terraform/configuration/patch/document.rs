//! A file that may be edited, as it was when it was read.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::super::files::{name_from, stem};
use super::super::limit::FILE_BYTES;
use super::operation::{Place, Way};
use super::outline::{Kind, Node};

const BOM: &str = "\u{feff}";

pub struct Document {
    pub path: Arc<Path>,
    /// From the checkout's top.
    pub name: Arc<str>,
    pub is_new: bool,
    pub syntax: Syntax,
    /// Empty, or the byte order mark.
    pub mark: &'static str,
    pub text: String,
    pub top: Node,
    pub line_end: &'static str,
    /// Where each line starts, and where the text ends.
    starts: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Hcl,
    Json,
    Yaml,
}

impl Document {
    /// The error is a clause that says why the file is not edited.
    pub fn read(path: &Arc<Path>, boundary: &Path) -> Result<Self, String> {
        let name: Arc<str> = name_from(boundary, path).into();
        let is_fetched = |part: &str| part.starts_with(".terra");
        if !path.starts_with(boundary) || name.split('/').any(is_fetched) {
            return Err(format!("{name} is not a file of the checkout"));
        }
        let (mut bytes, mut is_new) = (Vec::new(), false);
        match std::fs::File::open(path).and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Ok(size) if size <= FILE_BYTES => {}
            Ok(_) => return Err(format!("{name} is too large to edit")),
            Err(error) if error.kind() == ErrorKind::NotFound && path.symlink_metadata().is_err() => is_new = true,
            Err(error) => return Err(format!("{name} cannot be read: {}", error.kind())),
        }
        let whole = String::from_utf8(bytes).map_err(|_| format!("{name} is not UTF-8, as Terraform wants it"))?;
        let mark = if whole.starts_with(BOM) { BOM } else { "" };
        let text = whole[mark.len()..].to_owned();
        let syntax = match path.extension().and_then(|it| it.to_str()).map(str::to_lowercase).as_deref() {
            Some("json") => Syntax::Json,
            Some("yaml" | "yml") => Syntax::Yaml,
            Some("tfvars") => Syntax::Hcl,
            _ if stem(&name).is_some() => Syntax::Hcl,
            _ => return Err(format!("{name} is not named as HCL, JSON or YAML")),
        };
        let top = if syntax == Syntax::Hcl { Node::of_hcl(&text) } else { Node::of_data(&text) };
        let top = top.ok_or_else(|| format!("{name} is written in a way that azdrift reads, but cannot edit"))?;
        let is_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let mut starts = Vec::from_iter([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)));
        starts.extend(Some(text.len()).filter(|end| starts.last() != Some(end)));
        let line_end = if is_crlf { "\r\n" } else { "\n" };
        Ok(Self { path: path.clone(), name, is_new, syntax, mark, text, top, line_end, starts })
    }

    pub fn line_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// From 0. The end of a text that ends its last line is on one more.
    pub fn line_at(&self, offset: usize) -> usize {
        let is_in_last = offset == self.text.len() && offset > 0 && !self.text.ends_with('\n');
        self.starts.partition_point(|start| *start <= offset) - 1 - usize::from(is_in_last)
    }

    pub fn bytes_of(&self, lines: Range<usize>) -> Range<usize> {
        let at = |line: usize| self.starts[line.min(self.line_count())];
        at(lines.start)..at(lines.end)
    }

    pub fn line(&self, line: usize) -> &str {
        &self.text[self.bytes_of(line..line + 1)]
    }

    /// The whole lines that a range has a part of.
    pub fn lines_around(&self, range: Range<usize>) -> Range<usize> {
        self.bytes_of(self.line_at(range.start)..self.line_at(range.end.saturating_sub(1).max(range.start)) + 1)
    }

    /// What is on its line before the offset.
    pub fn before(&self, offset: usize) -> &str {
        &self.text[self.lines_around(offset..offset).start..offset]
    }

    pub fn indent_at(&self, offset: usize) -> &str {
        let line = self.line(self.line_at(offset));
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// The nodes from the top to the place.
    pub fn find(&self, place: &Place) -> Option<Vec<&Node>> {
        let mut nodes = vec![&self.top];
        if let Some((line, name)) = &place.start {
            let line = self.bytes_of(line - 1..*line);
            loop {
                let holder = nodes.last().filter(|it| matches!(it.kind, Kind::File | Kind::Block))?;
                let node = holder.children_in(&line).next()?;
                nodes.push(node);
                if line.contains(&node.start) && node.way == Way::Member(name.clone()) {
                    break;
                }
            }
        }
        for way in &place.way {
            nodes.push(nodes.last()?.child(way)?);
        }
        Some(nodes)
    }
}
