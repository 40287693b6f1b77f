//! `tainted`: the state marks an object to be destroyed by the next apply.

use super::subject::Subject;
use super::{Case, Owner};
use crate::report::{Finding, Kind, Severity};
use crate::state::Status;

pub(super) fn judge(case: &Case<'_>, owner: Owner<'_>) -> Option<Finding> {
    if owner.instance.status != Status::Tainted {
        return deposed(case, owner);
    }
    let subject = Subject::owned(owner);
    let terraform = subject.terraform();
    let summary = format!("{} is tainted in the state: the next apply destroys it and makes it again.", subject.name());
    let steps = vec![
        format!("If it works as it is, keep it: {}.", terraform.run(&["untaint", &owner.instance.address.to_string()])),
        format!("If not, check with {} what its replacement takes along, then apply.", terraform.run(&["plan"])),
    ];
    Some(case.finding(Kind::Tainted, Severity::Warning, &subject, summary, steps))
}

pub(super) fn deposed(case: &Case<'_>, owner: Owner<'_>) -> Option<Finding> {
    (owner.instance.status == Status::Deposed).then(|| {
        let subject = Subject::owned(owner);
        let summary =
            format!("{} is deposed in the state: it was replaced, and the next apply destroys it.", subject.name());
        let plan = subject.terraform().run(&["plan"]);
        let steps = vec![format!(
            "Check that nothing still uses it, and with {plan} that only the deposed object goes, then apply."
        )];
        case.finding(Kind::Tainted, Severity::Warning, &subject, summary, steps)
    })
}
