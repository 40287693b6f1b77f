//! The columns that `terraform fmt` keeps: the `=` of neighbouring lines, and the comments at their ends.

use hcl::edit::expr::Expression;
use hcl::edit::{Span, parser};

/// One line, cut where `fmt` pads it.
pub struct Cells<'t> {
    lead: &'t str,
    /// From the `=` on, if the value ends on this line.
    assignment: Option<&'t str>,
    comment: Option<&'t str>,
    /// The line's end.
    end: &'t str,
}

impl<'t> Cells<'t> {
    pub fn of(line: &'t str) -> Self {
        let (text, end) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
        let plain = Self { lead: text, assignment: None, comment: None, end };
        let parse = |open, close| parser::parse_expr(&format!("{open}{text}\n{close}")).ok();
        // Spans count the bracket that was put in front.
        let (key_end, code_end) = match text.contains('=').then(|| parse('{', '}')).flatten() {
            Some(Expression::Object(members)) if !members.is_empty() => {
                let (first, last) = (members.iter().next(), members.iter().last());
                (first.and_then(|(key, _)| key.span()), last.and_then(|(_, value)| value.expr().span()))
            }
            _ if let Some((key, _)) = text.split_once("= <<") => {
                return Self { lead: key.trim_end(), assignment: Some(&text[key.len()..]), ..plain };
            }
            _ => match text.contains(['#', '/']).then(|| parse('[', ']')).flatten() {
                Some(Expression::Array(items)) => (None, items.iter().last().and_then(Span::span)),
                _ => (None, None),
            },
        };
        let Some(code_end) = code_end.map(|span| span.end - 1) else { return plain };
        let comment = Some(text[code_end..].trim_start_matches([' ', '\t', ',']));
        let comment = comment.filter(|rest| rest.starts_with('#') || rest.starts_with("//"));
        let code = text[..text.len() - comment.map_or(0, str::len)].trim_end();
        match key_end.map(|span| code.split_at(span.end - 1)).filter(|(_, rest)| rest.trim_start().starts_with('=')) {
            Some((lead, rest)) => Self { lead, assignment: Some(rest.trim_start()), comment, end },
            None => Self { lead: code, assignment: None, comment, end },
        }
    }

    /// Whether a neighbouring line can move a part of it.
    pub fn has_columns(&self) -> bool {
        self.assignment.is_some() || self.comment.is_some()
    }
}

pub fn aligned(text: &str) -> String {
    let cells = Vec::from_iter(text.split_inclusive('\n').map(Cells::of));
    let mut lines = Vec::from_iter(cells.iter().map(|it| it.lead.to_owned()));
    pad(&mut lines, &Vec::from_iter(cells.iter().map(|it| it.assignment)));
    pad(&mut lines, &Vec::from_iter(cells.iter().map(|it| it.comment)));
    lines.into_iter().zip(cells).map(|(line, cells)| line + cells.end).collect()
}

/// Adds a column to each run of lines that have it.
fn pad(lines: &mut [String], column: &[Option<&str>]) {
    let mut rows = Vec::from_iter(lines.iter_mut().zip(column));
    for run in rows.chunk_by_mut(|(_, one), (_, other)| one.is_some() && other.is_some()) {
        let width = run.iter().map(|(line, _)| line.chars().count()).max().unwrap_or_default();
        for (line, cell) in run {
            if let Some(cell) = cell {
                **line = format!("{line:width$} {cell}");
            }
        }
    }
}
