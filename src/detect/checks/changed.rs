//! `changed`: an attribute differs in meaning.

use crate::detect::managed::Managed;
use crate::detect::{Answer, Case, Ground};

pub(super) fn check<'a>(case: &Case<'a, '_>, managed: &Managed<'a, '_>) -> Answer<'a> {
    managed.answer(case, Ground::Changed, managed.drift.changes.clone())
}
