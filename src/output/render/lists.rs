//! A few named lists for people: the states and why they need a plan, or a plan beside a scan.

use std::io::{self, Write};

use serde::Serialize;

use super::markdown::{code, escape};
use crate::model::report::StateSummary;
use crate::model::text::plain;
use crate::model::words::count;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum ListFormat {
    #[default]
    Table,
    Json,
    Markdown,
}

pub struct List {
    pub heading: String,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub name: String,
    pub facts: String,
    pub details: Vec<String>,
}

/// `document` is what a script gets in place of the lists.
pub fn lists(out: &mut impl Write, lists: &[List], document: &impl Serialize, format: ListFormat) -> io::Result<()> {
    let [heading, row, detail] = match format {
        ListFormat::Json => return super::json(out, document),
        ListFormat::Table => ["", "  ", "      "],
        ListFormat::Markdown => ["### ", "- ", "  - "],
    };
    let is_markdown = matches!(format, ListFormat::Markdown);
    let text = |text: &str| if is_markdown { escape(text) } else { plain(text).to_string() };
    for (at, list) in lists.iter().enumerate() {
        writeln!(
            out,
            "{}{heading}{}{}",
            if at > 0 { "\n" } else { "" },
            text(&list.heading),
            if is_markdown { "\n" } else { "" }
        )?;
        for Row { name, facts, details } in &list.rows {
            let name = if is_markdown { code(name) } else { text(name) };
            writeln!(out, "{}", format!("{row}{name}  {}", text(facts)).trim_end())?;
            details.iter().try_for_each(|line| writeln!(out, "{detail}{}", text(line)))?;
        }
    }
    Ok(())
}

pub fn state_facts(state: &StateSummary) -> Vec<String> {
    let facts = [
        Some(if state.error.is_some() { "not read".to_owned() } else { count(state.resources, "resource") }),
        (state.unfetched > 0).then(|| format!("{} in modules that are not fetched", state.unfetched)),
        state.serial.map(|serial| format!("serial {serial}")),
        state.directory.as_ref().map(|directory| format!("in {directory}")),
        state.environment.as_ref().map(|environment| format!("environment {environment}")),
        state.workspace.as_ref().map(|workspace| format!("workspace {workspace}")),
        state.score.map(|score| format!("agreed with {} of {}", score.agreed, count(score.plans, "plan"))),
    ];
    facts.into_iter().flatten().collect()
}
