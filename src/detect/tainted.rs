//! `tainted`: the state marks an object to be destroyed by the next apply.

use super::{Case, Ground, Subject, Verdict, failed};
use crate::estate::Owner;
use crate::terraform::state::Status;

pub(super) fn judge<'a>(case: &Case<'a, '_>, owner: Owner<'a>) -> Option<Verdict<'a>> {
    let ground = match owner.instance.status {
        Status::Current => return None,
        Status::Tainted => Ground::Tainted,
        Status::Deposed => Ground::Deposed,
    };
    let waits = owner.instance.id.as_ref().is_some_and(|id| failed::is_unconfirmed(case, id));
    (!waits).then(|| case.verdict(ground, Subject::owned(owner)))
}
