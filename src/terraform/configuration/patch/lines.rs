//! A file's edits as whole lines: for its new text, and for a unified diff.

use std::fmt::Write;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::align::{Cells, aligned};
use super::document::{Document, Syntax};
use super::exposure::{SecretTexts, texts_in};
use super::splice::Splice;

/// Old lines, from 0, and those that take their place.
pub struct Replacement {
    old: Range<usize>,
    new: Vec<String>,
}

/// One file's part of a patch.
pub struct Diff {
    pub text: String,
    /// The line after some change may hold a secret, and `git apply` needs `--unidiff-zero` to do without it.
    pub lacks_context: bool,
}

impl Document {
    pub fn replacements(&self, splices: &[Splice]) -> Vec<Replacement> {
        let has_columns = |line: usize| line < self.line_count() && Cells::of(self.line(line)).has_columns();
        let mut windows: Vec<(Range<usize>, Vec<&Splice>)> = Vec::new();
        // The runs of lines with columns are known up to here.
        let mut reached = 0;
        for splice in splices {
            let mut lines = self.line_at(splice.range.start)..self.line_at(splice.range.end) + 1;
            if splice.moves_columns && self.syntax == Syntax::Hcl {
                lines.start -=
                    (reached.min(lines.start)..lines.start).rev().take_while(|line| has_columns(*line)).count();
                lines.end = (lines.end.max(reached)..).find(|line| !has_columns(*line)).unwrap_or_default();
                reached = lines.end;
            }
            let mut own = vec![splice];
            while let Some((earlier, mut theirs)) = windows.pop_if(|(earlier, _)| lines.start <= earlier.end) {
                theirs.append(&mut own);
                (lines, own) = (earlier.start.min(lines.start)..earlier.end.max(lines.end), theirs);
            }
            windows.push((lines, own));
        }
        windows.into_iter().flat_map(|(lines, splices)| self.in_window(lines, &splices)).collect()
    }

    fn in_window(&self, lines: Range<usize>, splices: &[&Splice]) -> Vec<Replacement> {
        let bytes = self.bytes_of(lines.clone());
        let (old, mut new, mut done) = (&self.text[bytes.clone()], String::new(), bytes.start);
        for splice in splices {
            new.extend([&self.text[done..splice.range.start], &splice.text.replace('\n', self.line_end)]);
            done = splice.range.end;
        }
        new += &self.text[done..bytes.end];
        // Lines that were out of their columns stay so.
        if self.syntax == Syntax::Hcl && splices.iter().any(|it| it.moves_columns) && aligned(old) == old {
            new = aligned(&new);
        }
        let [old, new] = [old, &new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let steps =
            capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().filter(|it| it.tag() != DiffTag::Equal);
        let each = steps.map(|step| Replacement {
            old: lines.start + step.old_range().start..lines.start + step.old_range().end,
            new: new[step.new_range()].iter().map(|line| (*line).to_owned()).collect(),
        });
        each.collect()
    }

    /// Without the byte order mark.
    pub fn edited(&self, replacements: &[Replacement]) -> String {
        let (mut text, mut done) = (String::with_capacity(self.text.len()), 0);
        for Replacement { old, new } in replacements {
            text += &self.text[self.bytes_of(done..old.start)];
            text.extend(new.iter().map(String::as_str));
            done = old.end;
        }
        text + &self.text[self.bytes_of(done..self.line_count())]
    }

    /// `None` if a line that changes may hold a secret. No line that may is shown around a change.
    pub fn diff(&self, replacements: &[Replacement], context: usize, secrets: &SecretTexts) -> Option<Diff> {
        let may_show = |line: &usize| !self.may_hold_a_secret(*line, secrets);
        let mut hunks: Vec<(Range<usize>, Vec<&Replacement>)> = Vec::new();
        for replacement in replacements {
            let Range { start, end } = replacement.old;
            let mut new = replacement.new.iter().flat_map(|line| texts_in(line));
            ((start..end).all(|line| may_show(&line)) && !new.any(|text| secrets.contains(&text))).then_some(())?;
            let above = (0..start).rev().take(context).take_while(may_show).count();
            let below = (end..self.line_count()).take(context).take_while(may_show).count();
            match hunks.last_mut().filter(|(earlier, _)| start - above <= earlier.end) {
                Some((earlier, own)) => {
                    earlier.end = end + below;
                    own.push(replacement);
                }
                None => hunks.push((start - above..end + below, vec![replacement])),
            }
        }
        let before = if self.is_new { "/dev/null".to_owned() } else { self.in_diff('a') };
        let mut diff = Diff { text: format!("--- {before}\n+++ {}\n", self.in_diff('b')), lacks_context: false };
        let mut shift = 0;
        for (lines, own) in hunks {
            let (mut body, mut done) = (Vec::new(), lines.start);
            for Replacement { old, new } in own {
                body.extend((done..old.start).map(|line| (' ', self.line(line))));
                body.extend(old.clone().map(|line| ('-', self.line(line))));
                body.extend(new.iter().map(|line| ('+', line.as_str())));
                done = old.end;
            }
            body.extend((done..lines.end).map(|line| (' ', self.line(line))));
            diff.lacks_context |= done == lines.end && done < self.line_count() || lines.is_empty() && done > 0;
            let count = body.iter().filter(|(sign, _)| *sign != '-').count();
            let side = |start: usize, count: usize| format!("{},{count}", start + usize::from(count > 0));
            let (old, new) = (side(lines.start, lines.len()), side(lines.start.saturating_add_signed(shift), count));
            _ = writeln!(diff.text, "@@ -{old} +{new} @@");
            shift += count.cast_signed() - lines.len().cast_signed();
            // The first line of each side has the file's mark.
            let mut marks = [if lines.start == 0 { self.mark } else { "" }; 2];
            for (sign, line) in body {
                let sides = match sign {
                    '-' => 0..1,
                    '+' => 1..2,
                    _ => 0..2,
                };
                let mark = sides.map(|side| std::mem::take(&mut marks[side])).max().unwrap_or_default();
                let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                _ = write!(diff.text, "{sign}{mark}{line}{end}");
            }
        }
        Some(diff)
    }

    /// Git takes an odd name in C's quotes, and one with a space before a tab.
    fn in_diff(&self, side: char) -> String {
        let name = format!("{side}/{}", self.name);
        if !name.contains(|it: char| it.is_control() || "\"\\".contains(it)) {
            return if name.contains(' ') { name + "\t" } else { name };
        }
        let spell =
            |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("\\{byte:03o}") };
        format!("\"{}\"", name.bytes().map(spell).collect::<String>())
    }
}
