//! A pass over the text before parsing. hcl-edit differs from Terraform in three things: it takes
//! quadratic time over an object's keys, it refuses a key that is written twice, and it wants some parts of a `for` on
//! one line. No edit here moves a line.

use std::collections::HashMap;

use super::super::limit::{Limit, NESTING, OBJECT_KEYS};

/// A limit, and the line that passes it.
type Refusal = (Limit, usize);

pub fn prepare(text: String) -> Result<String, Refusal> {
    let mut screen = Screen { text: &text, at: 0, depth: 0, insertions: Vec::new() };
    screen.code(Within::Body).map_err(|limit| screen.refuse(limit))?;
    if screen.insertions.is_empty() {
        return Ok(text);
    }
    screen.insertions.sort_by_key(|(at, _)| *at);
    let (mut edited, mut done) = (String::new(), 0);
    for (at, insertion) in screen.insertions {
        edited.extend([&text[done..at], &insertion]);
        done = at;
    }
    Ok(edited + &text[done..])
}

pub fn check_template(text: &str) -> Result<(), Limit> {
    Screen { text, at: 0, depth: 0, insertions: Vec::new() }.template(End::OfText)
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Body,
    Object,
    Brackets,
}

#[derive(Clone, Copy, PartialEq)]
enum End<'a> {
    Quote,
    Heredoc(&'a str),
    OfText,
}

struct Screen<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    insertions: Vec<(usize, String)>,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-') || !byte.is_ascii()
}

impl<'a> Screen<'a> {
    fn refuse(&self, limit: Limit) -> Refusal {
        (limit, 1 + self.text.bytes().take(self.at).filter(|byte| *byte == b'\n').count())
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn word(&mut self) -> &'a str {
        let start = self.at;
        self.at += self.rest().iter().take_while(|byte| is_in_word(**byte)).count();
        self.text.get(start..self.at).unwrap_or_default()
    }

    fn skip_to(&mut self, end: &str) {
        self.at += self.text.get(self.at..).and_then(|rest| rest.find(end)).unwrap_or(self.rest().len());
    }

    fn nested(&mut self, within: Within) -> Result<(), Limit> {
        self.depth += 1;
        if self.depth > NESTING {
            return Err(Limit::Nesting);
        }
        self.code(within)?;
        self.depth -= 1;
        Ok(())
    }

    /// Reads code up to and including its closing bracket.
    fn code(&mut self, mut within: Within) -> Result<(), Limit> {
        let mut keys: HashMap<&str, usize> = HashMap::new();
        let (mut item, mut is_in_value, mut count, mut is_first) = (None, false, 0, true);
        let mut parts = ForParts::default();
        while let [byte, rest @ ..] = self.rest() {
            let start = self.at;
            self.at += 1;
            match (byte, rest) {
                (b' ' | b'\t', _) => continue,
                (b'#', _) | (b'/', [b'/', ..]) => {
                    self.skip_to("\n");
                    continue;
                }
                (b'/', [b'*', ..]) => {
                    self.at += 1;
                    self.skip_to("*/");
                    self.at += 2;
                    continue;
                }
                (b'\n' | b',', _) => {
                    (item, is_in_value) = (None, false);
                    continue;
                }
                (b')' | b']' | b'}', _) => {
                    parts.close(self);
                    if self.depth > 0 {
                        return Ok(());
                    }
                }
                (b'(' | b'[', _) => self.nested(Within::Brackets)?,
                (b'{', _) if within == Within::Body && !is_in_value => self.nested(Within::Body)?,
                (b'{', _) => self.nested(Within::Object)?,
                (b'"', _) => self.template(End::Quote)?,
                (b'<', [b'<', more @ ..]) => {
                    self.at += 1 + usize::from(more.starts_with(b"-"));
                    let delimiter = self.word();
                    self.template(End::Heredoc(delimiter))?;
                    parts.ends_with_heredoc = self.at;
                }
                (b'=' | b'!' | b'<' | b'>', [b'=', ..]) | (b':', [b':', ..]) => self.at += 1,
                (b'=' | b':', _) if !is_in_value && within != Within::Brackets => {
                    is_in_value = true;
                    if let (Within::Object, Some(item)) = (within, item) {
                        count += 1;
                        let key = self.text.get(item..start).unwrap_or_default().trim_end();
                        let repeats = keys.entry(key).and_modify(|repeats| *repeats += 1).or_default();
                        self.tell_apart(item, key, *repeats);
                    }
                    if count > OBJECT_KEYS {
                        return Err(Limit::ObjectKeys);
                    }
                }
                _ if is_in_word(*byte) => {
                    self.at = start;
                    let is_for = self.word() == "for" && is_first && within != Within::Body;
                    // A directive is no `for` expression.
                    if is_for && !self.text[..start].trim_end_matches([' ', '~']).ends_with("%{") {
                        (within, parts.is_for) = (Within::Brackets, true);
                    }
                }
                _ => {}
            }
            parts.see(self, start);
            is_first = false;
            item.get_or_insert(start);
        }
        Ok(())
    }

    /// Parentheses make a key differ for the parser, and leave its value as it is.
    fn tell_apart(&mut self, at: usize, key: &str, repeats: usize) {
        if (1..NESTING).contains(&repeats) {
            let quote = if key.bytes().all(is_in_word) { "\"" } else { "" };
            self.insertions.push((at, "(".repeat(repeats) + quote));
            self.insertions.push((at + key.len(), quote.to_owned() + &")".repeat(repeats)));
        }
    }

    fn template(&mut self, end: End) -> Result<(), Limit> {
        while let [byte, rest @ ..] = self.rest() {
            self.at += 1;
            match (byte, rest, end) {
                (b'"', _, End::Quote) => break,
                (b'\\', _, End::Quote) => self.at += 1,
                (b'$', [b'$', b'{', ..], _) | (b'%', [b'%', b'{', ..], _) => self.at += 2,
                (b'$' | b'%', [b'{', ..], _) => {
                    self.at += 1;
                    self.nested(Within::Brackets)?;
                }
                (b'\n', _, End::Heredoc(delimiter)) => {
                    self.at += rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
                    if self.word() == delimiter {
                        break;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Puts parentheses round each part of a `for` expression that spans lines.
#[derive(Default)]
struct ForParts {
    is_for: bool,
    has_collection: bool,
    /// The part so far.
    span: Option<(usize, usize)>,
    /// Conditionals that still lack their colon.
    questions: usize,
    ends_with_heredoc: usize,
}

impl ForParts {
    fn see(&mut self, screen: &mut Screen, start: usize) {
        let Some(from) = screen.text.get(start..).filter(|_| self.is_for) else { return };
        let is_after_dot = screen.text[..start].ends_with('.');
        let separator = match from.get(..screen.at - start).unwrap_or_default() {
            "in" if !self.has_collection => {
                (self.has_collection, self.span) = (true, None);
                return;
            }
            "if" if !is_after_dot => 2,
            ":" if self.questions == 0 => 1,
            "=" if from.starts_with("=>") => 2,
            "." if from.starts_with("...") => 3,
            token => {
                self.questions = self.questions + usize::from(token == "?") - usize::from(token == ":");
                self.span = Some((self.span.map_or(start, |(start, _)| start), screen.at));
                return;
            }
        };
        self.close(screen);
        screen.at = start + separator;
    }

    fn close(&mut self, screen: &mut Screen) {
        if let Some((start, end)) = self.span.take()
            && self.has_collection
            && end != self.ends_with_heredoc
            && screen.text.get(start..end).is_some_and(|part| part.contains('\n'))
        {
            screen.insertions.extend([(start, "(".to_owned()), (end, ")".to_owned())]);
        }
    }
}
