//! What is wrong in the states themselves: two owners, a taint, an emptied state.

use super::{Terraform, Words, address, name, terraform};
use crate::detect::Subject;
use crate::estate::Owner;

pub(super) fn rivals(subject: &Subject<'_>, owners: &[Owner<'_>], destroyed_by: &[&str]) -> Words {
    let place = |owner: &Owner<'_>| format!("{} in {}", owner.instance.address, owner.state.summary.name);
    let places = owners.iter().map(place).collect::<Vec<_>>().join(" and ");
    let mut summary = format!("{} has {} owners: {places}.", name(subject), owners.len());
    summary.extend(destroyed_by.iter().map(|state| format!(" The next apply of {state} destroys it.")));
    let mut steps = Vec::from_iter((!destroyed_by.is_empty()).then(|| "Do not apply that state as it is.".to_owned()));
    steps.push(
        "Choose one owner. Do not just delete the other's configuration: its next apply would destroy the resource."
            .to_owned(),
    );
    steps.extend(owners.iter().map(|owner| {
        let forget = Terraform::of(Some(&owner.state.summary)).run(&["state", "rm", &owner.instance.address.to_string()]);
        format!("If {} is to let go, run {forget} and delete its block, or put a `removed` block with `destroy = false` in its place.", place(owner))
    }));
    (summary, steps)
}

pub(super) fn overrides(subject: &Subject<'_>, host: Owner<'_>) -> Words {
    let (patch, other) = (address(subject), &host.instance.address);
    let summary = format!(
        "{patch} sets a value of {} that {other} in {} has otherwise, so each apply may undo the other's.",
        name(subject),
        host.state.summary.name
    );
    let refresh = Terraform::of(Some(&host.state.summary)).refresh(&host.instance.address.to_string());
    let steps = vec![
        format!("If {other} can set the value, set it there, and take it out of the body of {patch}."),
        format!("If not, add the attribute to `ignore_changes` in {other}."),
        format!("If {other} leaves the value alone already, only its state is behind: run {refresh}."),
    ];
    (summary, steps)
}

pub(super) fn tainted(subject: &Subject<'_>) -> Words {
    let terraform = terraform(subject);
    let steps = vec![
        format!("If it works as it is, keep it: {}.", terraform.run(&["untaint", &address(subject)])),
        format!("If not, check with {} what its replacement takes along, then apply.", terraform.run(&["plan"])),
    ];
    (format!("{} is tainted in the state: the next apply destroys it and makes it again.", name(subject)), steps)
}

pub(super) fn deposed(subject: &Subject<'_>) -> Words {
    let plan = terraform(subject).run(&["plan"]);
    let step =
        format!("Check that nothing still uses it, and with {plan} that only the deposed object goes, then apply.");
    (format!("{} is deposed in the state: it was replaced, and the next apply destroys it.", name(subject)), vec![step])
}

pub(super) fn emptied(subject: &Subject<'_>, remaining: usize, held: usize) -> Words {
    let steps = vec![
        "Do not apply: Terraform would try to create again what the state has lost.".to_owned(),
        "Check that the backend's key and workspace are the right ones.".to_owned(),
        format!(
            "Fetch the last good version from the backend's history or from the .backup file, then restore it with {}.",
            terraform(subject).run(&["state", "push", "-force", "good.tfstate"])
        ),
        "If the state is right as it is, ignore this finding with a rule.".to_owned(),
    ];
    let summary = match subject.state.is_none_or(|state| state.resources == 0) {
        true => format!("The state is empty, but {remaining} of the {held} resources that it held still exist."),
        false => format!(
            "Another state, or an older version, was written over this one. {remaining} of the {held} resources that it lost still exist."
        ),
    };
    (summary, steps)
}
