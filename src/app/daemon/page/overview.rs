//! Reads what one view of an estate needs, and puts its parts together.

use anyhow::Result;
use maud::{Markup, html};

use super::selection::{Selection, View, link};
use super::status::Status;
use super::{chart, filters, finding, history, imports, layout, patch, sign_in, summary};
use crate::app::daemon::auth::Caller;
use crate::app::daemon::{App, reports};
use crate::model::report::{self, Report};
use crate::model::text::plain;
use crate::model::words::count;
use crate::store::{FindingFilter, FindingPage, Order, StoredFinding, StoredScan};

const SCANS_CHARTED: u32 = 48;

pub struct Overview {
    caller: Caller,
    selection: Selection,
    estates: Vec<String>,
    status: Status,
    content: Content,
    scans: Vec<StoredScan>,
}

enum Content {
    List(FindingPage),
    /// One finding's periods, newest first.
    One(Vec<StoredFinding>),
    Imports(Box<Report>),
}

impl Overview {
    pub async fn load(app: &App, caller: Caller, mut selection: Selection) -> Result<Self> {
        let (store, estate) = (&app.store, selection.estate.clone());
        let status = Status::load(app, &estate).await?;
        let content = match (&selection.finding, selection.view) {
            (Some(id), _) => Content::One(store.history(&estate, id).await?),
            (None, View::Imports) => {
                Content::Imports(reports::narrowed(store, &estate, &selection.filter).await?.unwrap_or_default().into())
            }
            (None, View::Findings) => {
                let paged = |it: &Selection| FindingFilter { limit: Some(it.page_size()), ..it.filter.clone() };
                let mut page = store.findings(&estate, &paged(&selection), Order::ForTriage).await?;
                if selection.stay_within(page.total) {
                    page = store.findings(&estate, &paged(&selection), Order::ForTriage).await?;
                }
                Content::List(page)
            }
        };
        let mut estates = store.estates().await?;
        estates.extend([app.estate.clone(), estate.clone()]);
        estates.sort();
        estates.dedup();
        let scans = store.scans(&estate, SCANS_CHARTED, 0).await?;
        Ok(Self { caller, selection, estates, status, content, scans })
    }

    pub fn render(&self) -> Markup {
        let Selection { estate, unapplied, .. } = &self.selection;
        let controls = html! { (filters::estates(estate, &self.estates)) (sign_in::standing(&self.caller)) };
        let content = html! {
            (self.status.render(self.caller.may_write))
            @if !unapplied.is_empty() {
                p #unapplied .notice.warning { "This link has terms that were not applied: " (plain(&unapplied.join(", "))) "." }
            }
            @if let Some(report) = &self.status.report {
                (summary::gaps(report))
                div.columns {
                    section aria-label="Findings" { (self.content(report)) }
                    aside { (chart::panel(&self.scans)) (summary::panels(report)) }
                }
            }
        };
        layout::document(&format!("{} · {estate}", self.status.headline()), controls, content)
    }

    fn content(&self, report: &Report) -> Markup {
        let selection = &self.selection;
        let card = |stored| finding::card(stored, &selection.estate, self.caller.may_write);
        let choosing = html! {
            (filters::tabs(selection))
            (filters::form(selection, report))
            @if let Some(reason) = reports::mismatch(report, &selection.filter) {
                p.notice.warning { "Check this filter, since " (plain(&reason)) "." }
            }
        };
        html! {
            @match &self.content {
                Content::One(periods) => {
                    p #matches .quiet {
                        @if periods.is_empty() { "This estate has no such finding, or it closed too long ago. " }
                        a href=(link([("estate", &selection.estate)])) { "Show all open findings" }
                    }
                    @if let Some(latest) = periods.first() { (card(latest)) (patch::panel(latest)) (history::panel(periods)) }
                }
                Content::Imports(narrowed) => { (choosing) (imports::panels(narrowed)) }
                Content::List(page) => {
                    (choosing)
                    @if selection.is_filtered() { p #matches .quiet { "This filter matches " (self.matches(page.total)) "." } }
                    @for stored in &page.findings { (card(stored)) }
                    (filters::pager(selection, page.total))
                }
            }
        }
    }

    fn matches(&self, total: u64) -> String {
        match self.selection.filter.status.unwrap_or_default() {
            report::Status::Open => format!("{total} of {}", self.status.open()),
            report::Status::All => format!("{}, open or closed", count(total, "finding")),
            closed => count(total, &format!("{closed} finding")),
        }
    }
}
