//! Adds members to a block, a map or a list and takes them out, with the commas and indents that this needs.

use std::collections::BTreeSet;
use std::ops::Range;

use super::align::aligned;
use super::document::{Document, Syntax};
use super::literal::indented;
use super::outline::{Kind, Node};
use super::splice::Splice;

#[derive(Default)]
pub struct Rearrangement {
    /// By where each starts.
    pub removed: BTreeSet<usize>,
    /// One line each, with its key.
    pub added: Vec<String>,
    pub blocks: Vec<String>,
}

fn splice(range: Range<usize>, text: impl Into<String>) -> Splice {
    Splice { range, text: text.into(), moves_columns: true }
}

impl Document {
    pub(super) fn rearrange(&self, node: &Node, work: Rearrangement) -> Option<Vec<Splice>> {
        match node.kind {
            _ if work.removed.is_empty() && work.added.is_empty() && work.blocks.is_empty() => Some(Vec::new()),
            Kind::Block if !self.text[node.span.clone()].contains('\n') => Some(self.open_up(node, work)),
            Kind::File | Kind::Block => Some(self.in_a_body(node, work)),
            Kind::IndentedMap | Kind::DashedList => Some(self.by_indents(node, work)),
            Kind::Map | Kind::List => match node.children.iter().all(|child| self.is_alone(child)) {
                true if !node.children.is_empty() => Some(self.line_by_line(node, work)),
                _ => Some(self.in_one_line(node, work)),
            },
            _ => None,
        }
    }

    fn lines_of(&self, node: &Node) -> Range<usize> {
        self.lines_around(node.start..node.span.end)
    }

    fn after(&self, node: &Node) -> &str {
        self.text[node.span.end..self.lines_of(node).end].trim_start()
    }

    fn is_alone(&self, node: &Node) -> bool {
        let rest = self.after(node).trim_start_matches([',', ' ']).trim();
        self.before(node.start).trim().is_empty()
            && (rest.is_empty() || rest.starts_with('#') || rest.starts_with("//"))
    }

    /// At a line's start, or at the end of a file whose last line has no end.
    fn insert_lines(&self, at: usize, lines: String) -> Splice {
        let is_open = at > 0 && !self.text[..at].ends_with('\n');
        splice(at..at, if is_open { format!("\n{lines}") } else { lines })
    }

    /// A block on one line holds at most one argument.
    fn open_up(&self, node: &Node, Rearrangement { removed, added, blocks }: Rearrangement) -> Vec<Splice> {
        let (indent, Range { start, end }) = (self.indent_at(node.start), node.span.clone());
        let lines = aligned(&String::from_iter(added.iter().map(|line| format!("{line}\n"))));
        let rest = lines + &String::from_iter(blocks.iter().map(|block| format!("\n{block}\n")));
        let close = |rest: &str| format!("\n{}{indent}}}", indented(rest, &format!("{indent}  ")));
        match node.children.iter().find(|child| !removed.contains(&child.start)) {
            Some(only) => {
                vec![splice(start..only.start, format!("{{\n{indent}  ")), splice(only.span.end..end, close(&rest))]
            }
            None if rest.is_empty() => vec![splice(start..end, "{}")],
            None => vec![splice(start..end, format!("{{{}", close(rest.trim_start())))],
        }
    }

    fn in_a_body(&self, node: &Node, Rearrangement { removed, added, blocks }: Rearrangement) -> Vec<Splice> {
        let mut splices = Vec::new();
        for child in node.children.iter().filter(|child| removed.contains(&child.start)) {
            let mut lines = self.lines_of(child);
            let (above, below) =
                (self.line_at(lines.start).saturating_sub(1), self.line(self.line_at(lines.end)).trim());
            // A blank line goes with what it set apart.
            if self.line(above).trim().is_empty() && ["", "}"].contains(&below) {
                lines.start = self.bytes_of(above..above).start;
            }
            splices.push(splice(lines, ""));
        }
        let (indent, first, last) = match (node.kind, node.children.first()) {
            (Kind::File, _) => (String::new(), self.text.len(), self.text.len()),
            (_, child) => {
                let own = || format!("{}  ", self.indent_at(node.start));
                let indent = child.map_or_else(own, |child| self.indent_at(child.start).to_owned());
                let lines = |at: usize| self.lines_around(at..at);
                (indent, lines(node.span.start).end, lines(node.span.end - 1).start)
            }
        };
        if !added.is_empty() {
            // New arguments follow the others, and stay above the nested blocks.
            let leading = node.children.iter().take_while(|child| child.kind != Kind::Block).last();
            let anchor = leading.or(node.children.iter().rfind(|child| child.kind != Kind::Block));
            let lines = aligned(&String::from_iter(added.iter().map(|line| format!("{indent}{line}\n"))));
            splices.push(self.insert_lines(anchor.map_or(first, |it| self.lines_of(it).end), lines));
        }
        if !blocks.is_empty() {
            let gap = if node.children.is_empty() && added.is_empty() { "" } else { "\n" };
            let lines = indented(&format!("{gap}{}\n", blocks.join("\n\n")), &indent);
            splices.push(Splice { moves_columns: false, ..self.insert_lines(last, lines) });
        }
        splices
    }

    fn by_indents(&self, node: &Node, Rearrangement { removed, added, .. }: Rearrangement) -> Vec<Splice> {
        let (Some(first), Some(last)) = (node.children.first(), node.children.last()) else { return Vec::new() };
        let lead = match node.kind {
            Kind::DashedList => self.before(last.start).to_owned(),
            _ => " ".repeat(self.before(first.start).chars().count()),
        };
        let gone = node.children.iter().filter(|child| removed.contains(&child.start));
        let lines = String::from_iter(added.iter().map(|line| format!("{lead}{line}\n")));
        let new = (!added.is_empty()).then(|| self.insert_lines(self.lines_of(last).end, lines));
        // With nothing under it, a key would stand for null.
        let colon = self.text[node.start..node.span.start].find(':').map(|at| node.start + at + 1);
        let empty = colon.filter(|_| added.is_empty() && removed.len() == node.children.len());
        let empty = empty.map(|at| splice(at..at, if node.kind == Kind::DashedList { " []" } else { " {}" }));
        gone.map(|child| splice(self.lines_of(child), "")).chain(new).chain(empty).collect()
    }

    fn line_by_line(&self, node: &Node, Rearrangement { removed, added, .. }: Rearrangement) -> Vec<Splice> {
        let (gone, kept): (Vec<_>, Vec<_>) = node.children.iter().partition(|child| removed.contains(&child.start));
        let mut splices = Vec::from_iter(gone.iter().map(|child| splice(self.lines_of(child), "")));
        let (is_hcl, has_comma) = (self.syntax == Syntax::Hcl, |child: &Node| self.after(child).starts_with(','));
        let needs_commas = !is_hcl || node.kind == Kind::List || node.children.iter().all(has_comma);
        if let Some(last) = kept.last() {
            let end = last.span.end;
            match (has_comma(last), added.is_empty()) {
                (false, false) if needs_commas => splices.push(splice(end..end, ",")),
                (true, true) if !is_hcl => {
                    splices.extend(self.text[end..].find(',').map(|at| splice(end..end + at + 1, "")))
                }
                _ => {}
            }
        }
        if let Some(last) = node.children.last().filter(|_| !added.is_empty()) {
            let (between, end) =
                (if needs_commas { ",\n" } else { "\n" }, if needs_commas && is_hcl { ",\n" } else { "\n" });
            splices.push(self.insert_lines(
                self.lines_of(last).end,
                indented(&(added.join(between) + end), self.indent_at(last.start)),
            ));
        }
        splices
    }

    fn in_one_line(&self, node: &Node, Rearrangement { removed, added, .. }: Rearrangement) -> Vec<Splice> {
        let (added, children) = (added.join(", "), &node.children);
        let Some(last_kept) = children.iter().rposition(|child| !removed.contains(&child.start)) else {
            let is_spaced = node.kind == Kind::Map && self.syntax == Syntax::Hcl && !added.is_empty();
            let inside = node.span.start + 1..node.span.end - 1;
            return vec![splice(inside, if is_spaced { format!(" {added} ") } else { added })];
        };
        let gone = children[..=last_kept].windows(2).filter(|pair| removed.contains(&pair[0].start));
        let tail = children[last_kept].span.end..children[children.len() - 1].span.end;
        let tail = splice(tail, if added.is_empty() { added } else { format!(", {added}") });
        gone.map(|pair| splice(pair[0].start..pair[1].start, "")).chain([tail]).collect()
    }
}
