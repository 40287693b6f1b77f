//! Not knowing, as a value that no caller can drop unnoticed.

use std::collections::HashMap;

use crate::azure::inventory::{Need, Read};
use crate::model::resource_id::ResourceId;

/// Something cannot be told. The default is final: no read is left that would tell.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Unknown {
    reads: Vec<(Read, Need)>,
    /// The code would tell, and it was not read or could not be evaluated.
    pub lacks_code: bool,
}

pub type Known<T> = Result<T, Unknown>;

impl Unknown {
    pub(super) fn until(read: Read, need: Need) -> Self {
        Self { reads: vec![(read, need)], lacks_code: false }
    }

    pub fn in_code() -> Self {
        Self { reads: Vec::new(), lacks_code: true }
    }

    /// Whether a GET is awaited that would confirm what a list shows of the resource.
    pub fn confirms(&self, id: &ResourceId) -> bool {
        self.reads.iter().any(|(read, need)| *need == Need::Urgent && matches!(read, Read::One(own) if own == id))
    }

    pub fn is_final(&self) -> bool {
        self.reads.is_empty()
    }
}

/// What one check has found unknown so far. The check goes on, so that one round asks for all of its reads.
#[derive(Clone, Debug, Default)]
pub struct Pending(Option<Unknown>);

impl Pending {
    pub fn note<T>(&mut self, known: Known<T>) -> Option<T> {
        known.map_err(|unknown| self.add(unknown)).ok()
    }

    pub fn add(&mut self, Unknown { reads, lacks_code }: Unknown) {
        let all = self.0.get_or_insert_default();
        all.reads.extend(reads);
        all.lacks_code |= lacks_code;
    }

    /// For what no read will settle.
    pub fn add_if(&mut self, is_unknown: bool) {
        if is_unknown {
            self.add(Unknown::default());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn finish(self) -> Known<()> {
        self.0.map_or(Ok(()), Err)
    }
}

/// The reads of the next round, each with the greatest need that anything has of it.
#[derive(Default)]
pub struct Wanted(pub(super) HashMap<Read, Need>);

impl Wanted {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn note<T>(&mut self, known: Known<T>) -> Option<T> {
        known.map_err(|unknown| self.add(unknown)).ok()
    }

    pub fn add(&mut self, unknown: Unknown) {
        for (read, need) in unknown.reads {
            self.0.entry(read).and_modify(|known| *known = need.max(*known)).or_insert(need);
        }
    }
}
