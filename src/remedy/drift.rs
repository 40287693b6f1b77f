//! Where Azure has parted from a state: `missing`, `changed`, `phantom`, `unapplied`, and what a refresh makes of them.

use super::{Code, Terraform, Words, address, name, terraform};
use crate::catalog::Trip;
use crate::detect::{Ground, Move, Subject, Verdict};
use crate::model::address::Address;
use crate::model::report::{Change, Finding, Import, Kind, Remedy, StateSummary};
use crate::model::words::count;

pub(super) const HIDDEN_VARIABLES: &str = "If the plan shows nothing, the pipeline sets variables that azdrift does not \
                                           see. Name them in the repository's `var_files` or `unknown_variables`.";

pub(super) fn missing(subject: &Subject<'_>, has_dependants: bool) -> Words {
    let more = if has_dependants { " What was inside it or linked to it is not listed separately." } else { "" };
    (format!("{} is in the state, but no longer in Azure.{more}", name(subject)), restoring(subject))
}

pub(super) fn moved(subject: &Subject<'_>, moved: &Move) -> Words {
    let (terraform, group) = (terraform(subject), moved.to.group().map(|group| group.to_string()).unwrap_or_default());
    let all = || subject.adoption.iter().chain(&moved.along);
    let addresses: Vec<String> = all().map(|adoption| adoption.address.to_string()).collect();
    let forget =
        terraform.run(&["state", "rm"].into_iter().chain(addresses.iter().map(String::as_str)).collect::<Vec<_>>());
    let imports = all().zip(&addresses).map(|(adoption, address)| terraform.run(&["import", address, &adoption.id]));
    let steps = vec![
        "Do not apply: Terraform would try to make it again, empty, at its old place.".to_owned(),
        "Check in the Activity Log that it was moved, and is not another of that name. Then move it back, or go on."
            .to_owned(),
        "Write its new group, and subscription if that changed, into the configuration.".to_owned(),
        format!("Take the old ID out of the state: {forget}."),
        format!("Import the new one: {}.", imports.collect::<Vec<_>>().join(", ")),
        format!(
            "Run {}: it should neither create nor replace it. Role assignments on it do not move, and are made again. \
             Scan again for anything else that has its old ID.",
            terraform.run(&["plan"])
        ),
    ];
    (
        format!(
            "{} has left its group, and one like it is in {group} and in no state: it was most likely moved.",
            name(subject)
        ),
        steps,
    )
}

/// Every instance whose ID a move has changed.
pub(super) fn moved_along(verdict: &Verdict<'_>) -> Vec<Import> {
    let Ground::Missing { moved: Some(moved), .. } = &verdict.ground else { return Vec::new() };
    verdict.subject.adoption.iter().chain(&moved.along).map(Import::from).collect()
}

pub(super) fn holder_gone(subject: &Subject<'_>, lost: &[Address]) -> Words {
    let summary = format!(
        "{}, which no scanned state manages, is gone from Azure with {} managed resources, such as {}.",
        name(subject),
        lost.len(),
        lost.first().map(ToString::to_string).unwrap_or_default()
    );
    let ask = "Ask its owner why it was deleted, and have it made again if it is needed.".to_owned();
    (summary, [vec![ask], restoring(subject)].concat())
}

pub(super) fn undone(subject: &Subject<'_>, noun: &str, attached: &str) -> Words {
    (format!("{} has lost its {noun} {attached}.", name(subject)), restoring(subject))
}

fn restoring(subject: &Subject<'_>) -> Vec<String> {
    vec![
        format!(
            "If it should exist, check with {} what will be made again, then apply.",
            terraform(subject).run(&["plan"])
        ),
        "If it was removed on purpose, take it out of the configuration and apply.".to_owned(),
    ]
}

pub(super) fn dropped(subject: &Subject<'_>) -> Words {
    let summary = format!(
        "{} is still gone from Azure. A refresh has dropped it from the state, and the configuration has it.",
        if subject.facet.is_some() { address(subject) } else { name(subject) }
    );
    (summary, restoring(subject))
}

pub(super) fn changed(subject: &Subject<'_>, changes: &[Change], code: Option<Code<'_>>) -> Words {
    let (terraform, name) = (terraform(subject), name(subject));
    let refresh = terraform.refresh(&address(subject));
    let unwanted: Vec<_> = changes.iter().filter(|it| it.configuration.as_ref() != Some(&it.azure)).cloned().collect();
    if unwanted.is_empty() {
        let summary = format!("{name} is as its configuration wants it, and only the state is behind.");
        return (summary, vec![format!("Run {refresh}.")]);
    }
    let edits =
        code.map_or("write Azure's value into the configuration".to_owned(), |it| it.edits(&unwanted).join("; "));
    let mut steps = vec![
        format!("To undo the change, check with {} that it is put back, then apply.", terraform.run(&["plan"])),
        format!("To keep it, {edits}, then run {refresh}."),
    ];
    let is_refreshed = changes.iter().any(|change| change.refreshed);
    if is_refreshed {
        steps[1] = format!(
            "To keep it, {edits}. Then give azdrift that code or a plan that agrees, or add a rule with exposes = true."
        );
    }
    if is_refreshed || code.is_some_and(|code| unwanted.iter().any(|change| code.leaves_out(&change.attribute))) {
        steps[0] += " If the plan does not, the configuration leaves it to Azure: write the old value there first.";
    }
    steps.extend(code.map(|code| {
        let attributes = unwanted.iter().map(|change| &change.attribute);
        format!("If something else is meant to set it, such as Azure Policy, {}.", code.ignoring(attributes))
    }));
    let summary = match changes.iter().all(|change| change.configuration.is_some() && change.state == change.azure) {
        true => format!("{name} differs in Azure from its configuration. A refresh has copied that into the state."),
        false if changes.iter().all(|change| change.refreshed) => {
            format!("{name} was changed in Azure. A refresh has copied that into the state, and mended nothing.")
        }
        false => format!("{name} differs in Azure from its state."),
    };
    (summary, steps)
}

pub(super) fn unapplied(subject: &Subject<'_>, changes: &[Change], code: Option<Code<'_>>) -> Words {
    let mut steps = applying(subject);
    if changes.iter().any(|change| change.exposes) {
        steps[0] = format!(
            "To end the exposure, check with {} that the configuration's value is set, then apply.",
            terraform(subject).run(&["plan"])
        );
    }
    let edits = code.map(|code| format!("To keep what Azure has, {}.", code.edits(changes).join("; ")));
    steps.splice(1..1, edits);
    (format!("The configuration of {} sets a value that neither its state nor Azure has.", name(subject)), steps)
}

pub(super) fn never_made(subject: &Subject<'_>, changes: &[Change]) -> Words {
    let (count, state) = (count(changes.len(), "resource"), subject.state_name().unwrap_or_default());
    (format!("The configuration of {state} has {count} that no apply has made."), applying(subject))
}

fn applying(subject: &Subject<'_>) -> Vec<String> {
    vec![
        format!("If it is meant, check it with {}, then apply.", terraform(subject).run(&["plan"])),
        HIDDEN_VARIABLES.to_owned(),
    ]
}

pub(super) fn phantom(subject: &Subject<'_>, trip: Trip, changes: &[Change], code: Option<Code<'_>>) -> Words {
    let (effect, warning) = match trip {
        Trip::Update => ("update it, redrawing every inline block beside the one named", None),
        Trip::Replace => ("replace it", Some("Do not apply as it is: the replacement interrupts what it connects.")),
    };
    let summary = format!(
        "Nothing has changed in {}, but Azure spells an ID in another case, so a plan will {effect}.",
        name(subject)
    );
    let respell = "Write the ID in the configuration exactly as Azure spells it. That ends the diff.";
    let edits = code.filter(|code| code.mended.is_some_and(|it| !it.edits.is_empty())).map(|code| code.edits(changes));
    let exact = edits.map(|edits| format!("To end the diff, {}. Check that the next plan is empty.", edits.join("; ")));
    let steps = warning.map(str::to_owned).into_iter().chain([exact.unwrap_or(respell.to_owned())]).collect();
    (summary, steps)
}

/// Rewords a finding that is closed as absorbed. `state` is its own.
pub fn absorbed(finding: &mut Finding, state: Option<&StateSummary>) {
    let name = name(&Subject { id: finding.resource(), ..Subject::default() });
    finding.summary = match finding.kind {
        Kind::Changed | Kind::Phantom | Kind::Contested => {
            format!(
                "Nothing was mended in {name}: the old value is not back in Azure, and the state has moved to match it."
            )
        }
        Kind::Edited => format!("The edit of {name} was not seen to be undone, and its state has changed since."),
        Kind::Missing => format!("What was missing of {name} is still gone from Azure, and has left the state."),
        _ => {
            format!("Nothing was mended in {name}: Azure is as it was, and the states no longer tie it to the estate.")
        }
    };
    let step = format!(
        "Run a plan: {}. If it shows nothing, the configuration agrees with Azure. If not, the drift is still there.",
        Terraform::of(state).run(&["plan"])
    );
    finding.remedy = Remedy { steps: vec![step], ..Remedy::default() };
}
