//! What the search has found: the files' new lines, and for each finding its own edits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::document::{Document, Syntax};
use super::exposure::{SecretTexts, may_quote};
use super::lines::Replacement;
use super::literal::{key, literal};
use super::operation::{Action, New, Operation};
use super::outline::Kind;
use super::search::{Search, Standing};
use super::workshop::Workshop;
use crate::model::report::Source;
use crate::terraform::repository::in_parallel;

/// The lines shown around a change in the whole patch, and in one finding's, which is stored and sent.
const CONTEXT: usize = 3;
const CONTEXT_OF_ONE: usize = 1;
/// Longer code is left to the patch.
const LONGEST_QUOTE: usize = 600;

#[derive(Default)]
pub struct Patch {
    pub(super) files: Vec<EditedFile>,
    /// The names of the files that one finding's edits are in, which Terraform may take only together.
    bound: Vec<BTreeSet<Arc<str>>>,
    /// By the wishes' numbers for their findings.
    pub findings: HashMap<usize, Mended>,
}

pub(super) struct EditedFile {
    pub document: Arc<Document>,
    pub replacements: Vec<Replacement>,
    secrets: SecretTexts,
}

#[derive(Default)]
pub struct Mended {
    /// None, and nothing left, if the code agrees already.
    pub edits: Vec<Edit>,
    /// For each wish that is left, a clause that says why.
    pub left: Vec<String>,
    /// `None` too if it cannot be shown without a secret.
    pub diff: Option<String>,
}

#[derive(Clone, PartialEq)]
pub struct Edit {
    pub deed: Deed,
    /// Of what is changed, or added to.
    pub source: Source,
    /// The argument, the member, or the block.
    pub name: String,
    /// What is written, where that is short and may be shown.
    pub code: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Deed {
    /// With the name of the map that it is in, if any.
    Write(Option<String>),
    Remove,
    AddTo(String),
    Ignore,
    /// Adds to the file itself.
    Declare,
}

/// The whole patch as text.
#[derive(Default)]
pub struct Preview {
    pub diff: String,
    /// The files that are not in it, since a line that changes may hold a secret there or in a file that they need.
    pub withheld: BTreeSet<Arc<str>>,
    /// `git apply` needs `--unidiff-zero`.
    pub lacks_context: bool,
}

impl Patch {
    pub(super) fn of(workshop: &Workshop<'_>, search: &Search<'_>) -> Self {
        let (mut patch, mut met) = (Self::default(), BTreeMap::<usize, BTreeSet<usize>>::new());
        for (wish, standing) in workshop.wishes.iter().zip(&search.standings) {
            let own = patch.findings.entry(wish.finding).or_default();
            match standing {
                Standing::Met(proposal) => drop(met.entry(wish.finding).or_default().insert(*proposal)),
                Standing::Left(Some(reason)) => own.left.push(match wish.goal.setting() {
                    Some(setting) => format!("{}: {reason}", setting.name()),
                    None => reason.clone(),
                }),
                _ => {}
            }
        }
        let all = Vec::from_iter(met.values().flatten().copied().collect::<BTreeSet<_>>());
        let files = in_parallel(&Vec::from_iter(search.by_file(&all)), |(file, (wisher, operations))| {
            let document = workshop.document(file, *wisher).ok()?;
            let readers = workshop.readers_of(file).filter_map(|at| workshop.original(at));
            let secrets = readers.flat_map(|it| it.effects.secrets.iter().cloned()).collect();
            Some(EditedFile { replacements: document.replacements(&document.splices(operations)?), document, secrets })
        });
        patch.files = files.into_iter().flatten().collect();
        // The findings that one edit settles have it worded once.
        let distinct = Vec::from_iter(met.values().collect::<BTreeSet<_>>());
        let worded = in_parallel(&distinct, |own| patch.part(search, &Vec::from_iter(own.iter().copied())));
        let names = worded.iter().map(|(edits, _)| BTreeSet::from_iter(edits.iter().map(|it| it.source.file.clone())));
        patch.bound = names.filter(|names| names.len() > 1).collect();
        let worded: HashMap<_, _> = distinct.into_iter().zip(worded).collect();
        for (finding, proposals) in &met {
            let own = patch.findings.entry(*finding).or_default();
            (own.edits, own.diff) = worded[proposals].clone();
        }
        patch
    }

    fn part(&self, search: &Search<'_>, proposals: &[usize]) -> (Vec<Edit>, Option<String>) {
        let (mut edits, mut diff) = (Vec::new(), Some(String::new()));
        for (path, (_, operations)) in search.by_file(proposals) {
            let Ok(at) = self.files.binary_search_by(|it| it.document.path.cmp(path)) else { continue };
            let EditedFile { document, secrets, .. } = &self.files[at];
            let own = document
                .splices(&operations)
                .and_then(|it| document.diff(&document.replacements(&it), CONTEXT_OF_ONE, secrets));
            edits.extend(operations.iter().filter_map(|operation| document.edit(operation, own.is_some(), secrets)));
            diff = diff.zip(own.filter(|own| !own.lacks_context)).map(|(all, own)| all + &own.text);
        }
        (edits, diff)
    }

    pub fn preview(&self) -> Preview {
        let mut preview = Preview::default();
        let diffs = in_parallel(&self.files, |it| it.document.diff(&it.replacements, CONTEXT, &it.secrets));
        let diffs = self.files.iter().map(|it| &it.document.name).zip(diffs);
        let (shown, hidden): (Vec<_>, Vec<_>) = diffs.partition(|(_, diff)| diff.is_some());
        preview.withheld.extend(hidden.into_iter().map(|(name, _)| name.clone()));
        while let Some(names) =
            self.bound.iter().find(|it| !it.is_disjoint(&preview.withheld) && !it.is_subset(&preview.withheld))
        {
            preview.withheld.extend(names.iter().cloned());
        }
        for diff in shown.into_iter().filter(|(name, _)| !preview.withheld.contains(*name)).filter_map(|(_, diff)| diff)
        {
            preview.diff += &diff.text;
            preview.lacks_context |= diff.lacks_context;
        }
        preview
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }
}

impl Document {
    /// `may_quote_old` is false if the lines that change may hold a secret.
    fn edit(&self, operation: &Operation, may_quote_old: bool, secrets: &SecretTexts) -> Option<Edit> {
        let nodes = self.find(&operation.place)?;
        let (node, holder) = (nodes.last()?, nodes.iter().rfind(|node| node.name().is_some()));
        let own = holder.and_then(|node| node.name()).unwrap_or("the file").to_owned();
        let assigned = |name: &str, value: &str| match self.syntax {
            Syntax::Hcl => format!("{} = {value}", key(name)),
            _ => format!("{name}: {value}"),
        };
        let added = match (holder, node.kind) {
            (None, _) => Deed::Declare,
            (_, Kind::Block) => Deed::AddTo("the block".to_owned()),
            _ => Deed::AddTo(own.clone()),
        };
        let (deed, name, code) = match &operation.action {
            Action::Write(_) | Action::Merge(..) | Action::Respell { .. } => {
                let code = holder.filter(|_| may_quote_old).and_then(|holder| {
                    let (mut text, start) = (self.text[holder.span.clone()].to_owned(), holder.span.start);
                    for splice in self.splices(&[operation])?.iter().rev() {
                        text.replace_range(splice.range.start - start..splice.range.end - start, &splice.text);
                    }
                    Some(assigned(&own, text.trim()))
                });
                let outer = nodes.iter().rev().filter(|node| node.name().is_some()).nth(1);
                let map = outer.filter(|outer| outer.kind != Kind::Block).and_then(|outer| outer.name());
                (Deed::Write(map.map(str::to_owned)), own, code)
            }
            Action::Remove if node.name().is_some() => (Deed::Remove, own, None),
            Action::Remove => (Deed::Remove, format!("an item of {own}"), None),
            Action::Add(name, new) => {
                let value = literal(&New::joined(&[new]));
                let value = operation.test.as_ref().map_or(value.clone(), |test| format!("{test} ? {value} : null"));
                (added, name.clone(), Some(assigned(name, &value)))
            }
            Action::Append(item) => (added, "an item".to_owned(), Some(literal(item))),
            Action::AddBlock(name, _) => (added, format!("a {name} block"), None),
            Action::Ignore(reference) => (Deed::Ignore, own, Some(reference.clone())),
            Action::Import { address, .. } => (Deed::Declare, format!("an import block for {address}"), None),
            Action::Declare(text) => (Deed::Declare, format!("the block {}", text.split(" {").next()?), None),
        };
        let code = code.filter(|code| code.len() <= LONGEST_QUOTE && !code.contains('\n') && may_quote(code, secrets));
        Some(Edit { deed, source: Source { file: self.name.clone(), line: self.line_at(node.start) + 1 }, name, code })
    }
}
