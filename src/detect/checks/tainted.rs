//! `tainted`: the state marks an object to be destroyed by the next apply.

use crate::detect::{Answer, Case, Decision, Ground, Subject, health};
use crate::estate::Owner;
use crate::terraform::state::Status;

pub(super) fn check<'a>(case: &Case<'a, '_>, owner: Owner<'a>) -> Answer<'a> {
    let ground = match owner.instance.status {
        Status::Current => return Ok(Decision::Clear),
        Status::Tainted => Ground::Tainted,
        Status::Deposed => Ground::Deposed,
    };
    owner.instance.id.iter().try_for_each(|id| health::confirm_trouble(case, id))?;
    case.verdict(ground, Subject::owned(owner)).holds()
}
