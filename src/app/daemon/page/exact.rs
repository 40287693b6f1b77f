//! Text that is copied, and so must stay exactly what it is.

use maud::{Markup, html};

use crate::model::text::{is_active, respelled};

/// One line. A character that hides or reorders text is kept, fenced in and labelled. A control character would act
/// on the terminal that it is pasted into, so it is spelled in a way that means the same.
pub fn exact(line: &str) -> Markup {
    labelled(&respelled(line, char::is_control))
}

/// With each character that hides or reorders text fenced in and labelled.
pub fn labelled(text: &str) -> Markup {
    html! {
        @for run in text.split_inclusive(is_active) {
            @match run.char_indices().last().filter(|(_, last)| is_active(*last)) {
                Some((at, unseen)) => {
                    (run[..at]) span.unseen data-code=(format!("U+{:04X}", u32::from(unseen))) { (unseen) }
                }
                None => (run),
            }
        }
    }
}

pub fn copyable(text: &str, stands_alone: bool) -> Markup {
    let lines = html! { @for (index, line) in text.split('\n').enumerate() { @if index > 0 { "\n" } (exact(line)) } };
    with_copy_button(lines, stands_alone)
}

pub fn with_copy_button(content: Markup, stands_alone: bool) -> Markup {
    html! {
        span.command.block[stands_alone] {
            code { (content) }
            button.copy type="button" aria-live="polite" { "Copy" }
        }
    }
}
