//! Finds one type's lines, and lays the hand-written ones over the generated ones.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};

use super::notes::{TypeNotes, covers};

pub(super) const GENERATED: &str = include_str!("data/mappings.tsv");
pub(super) static EMBEDDED: LazyLock<Layers> =
    LazyLock::new(|| Layers::new(GENERATED, include_str!("data/overrides.tsv")));

/// Stands for an empty column.
pub(super) const NOTHING: &str = "-";
/// The attribute of a line about the whole type.
pub(super) const WHOLE: &str = "*";

pub(super) struct Line {
    /// As it was written, with `[]` after each repeated block.
    pub attribute: &'static str,
    pub path: &'static str,
    pub transform: &'static str,
    pub absent: &'static str,
    pub full_name: String,
    pub is_generated: bool,
}

impl Line {
    fn parse(text: &'static str, is_generated: bool) -> Result<Self> {
        let columns: Vec<_> = text.split('\t').collect();
        let [_, attribute, path, transform, absent] =
            columns.try_into().map_err(|_| anyhow!("not five columns: {text}"))?;
        Ok(Self { attribute, path, transform, absent, full_name: attribute.replace("[]", ""), is_generated })
    }

    /// The repeated block that directly holds it, as in `rule[].`, or nothing.
    pub fn holder(&self) -> &'static str {
        &self.attribute[..self.attribute.rfind("[].").map_or(0, |end| end + "[].".len())]
    }

    /// How much of the full name is its holder's.
    pub fn holder_length(&self) -> usize {
        self.holder().replace("[]", "").len()
    }

    /// Whether this generated line gives way to `other`, which speaks of `name`.
    fn gives_way(&self, other: &Self, name: &str) -> bool {
        // A line that is written as a member amends its block; one that reads through the block replaces it.
        let is_read_through = self.attribute.ends_with("[]")
            && is_within(name, &self.full_name)
            && !other.attribute.starts_with(self.attribute);
        is_within(&self.full_name, name) || is_read_through
    }
}

pub(super) fn is_within(name: &str, outer: &str) -> bool {
    name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub(super) struct Layers {
    /// Sorted, and searched where it lies.
    generated: &'static str,
    /// Runs of lines that are about the same types.
    pub overrides: Vec<(&'static str, Vec<&'static str>)>,
}

impl Layers {
    pub fn new(generated: &'static str, overrides: &'static str) -> Self {
        let types = |line: &'static str| line.split('\t').next().unwrap_or_default();
        let lines: Vec<_> = overrides.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        let runs = lines.chunk_by(|one, next| types(one) == types(next));
        Self { generated, overrides: runs.map(|run| (types(run[0]), run.to_vec())).collect() }
    }

    /// Those that count, the overrides last.
    pub fn lines(&self, terraform_type: &str, notes: &TypeNotes<'_>) -> Result<Vec<Line>> {
        let written = self.overrides.iter().filter(|(types, _)| covers(types, terraform_type));
        let written = written.flat_map(|(_, lines)| lines).map(|line| Line::parse(line, false));
        let written = written.collect::<Result<Vec<_>>>()?;
        if written.iter().any(|line| line.attribute == WHOLE && line.transform != "complete") {
            return Ok(written);
        }
        let prefix = format!("{terraform_type}\t");
        let generated = from_first(self.generated, &prefix).lines().take_while(|line| line.starts_with(&prefix));
        let generated = generated.map(|line| Line::parse(line, true)).collect::<Result<Vec<_>>>()?;

        let mut taken: Vec<(&Line, &String)> = written.iter().map(|line| (line, &line.full_name)).collect();
        for line in written.iter().chain(generated.iter().filter(|line| line.path != NOTHING)) {
            taken.extend(notes.other_names(&line.full_name).map(|name| (line, name)));
        }
        let stays: Vec<bool> =
            generated.iter().map(|line| !taken.iter().any(|(other, name)| line.gives_way(other, name))).collect();
        Ok(generated.into_iter().zip(stays).filter_map(|(line, stays)| stays.then_some(line)).chain(written).collect())
    }
}

/// The sorted `text` from its first line that is not less than `wanted`.
pub(super) fn from_first<'a>(text: &'a str, wanted: &str) -> &'a str {
    let bytes = text.as_bytes();
    let is_break = |byte: &u8| *byte == b'\n';
    // Both are always where a line starts, or at the end.
    let (mut low, mut high) = (0, bytes.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = bytes[..middle].iter().rposition(is_break).map_or(0, |at| at + 1);
        let end = bytes[middle..].iter().position(is_break).map_or(bytes.len(), |at| middle + at + 1);
        if &text[start..end] < wanted { low = end } else { high = start }
    }
    &text[low..]
}
