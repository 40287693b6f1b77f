//! What is in Azure and in no state.

use super::command::{azure_delete, import_step};
use super::{Words, import, name, terraform};
use crate::detect::{Standing, Subject};
use crate::model::report::Confidence;
use crate::model::shell::quote;

const AMONG_BLOCKS: &str = "If its parent declares the others in blocks of its own, add a block for this one and do not import it: the two forms undo each other.";
const COPIED: &str = "Its parent's state lists it, but a refresh copies every child there. If an inline block declares it, turn the blocks into standalone resources, or ignore this finding with a rule: the two forms delete each other's children.";

pub(super) fn stranger(subject: &Subject<'_>, standing: Standing, is_copied: bool) -> Words {
    let name = name(subject);
    let summary = match standing {
        Standing::Orphan if subject.adoption.as_ref().is_some_and(|adoption| adoption.block.is_some()) => {
            format!("{name} is in Azure and in no state, until its import block is applied.")
        }
        Standing::Released => {
            format!("{name} is in no state, and a `removed` block has the address that it would have.")
        }
        Standing::Orphan => {
            format!("{name} is in Azure and in no state. An apply that creates it fails with \"already exists\".")
        }
        Standing::Bystander => format!("{name} is in no state, though what holds it is managed."),
        Standing::Outside => format!("{name} is in no state, and neither is what holds it."),
        Standing::AnotherTeams => {
            let summary = format!(
                "{name} points into a resource group that no scanned state mentions, so it is probably another team's."
            );
            return (summary, vec!["Add that team's state to the scan, or ignore it with a rule.".to_owned()]);
        }
    };
    let removal = format!("delete it with {}", azure_delete(subject.id.as_ref()));
    (summary, is_copied.then(|| COPIED.to_owned()).into_iter().chain(adoption_steps(subject, &removal)).collect())
}

pub(super) fn unassociated(subject: &Subject<'_>, noun: &str, member: &str, is_among_blocks: bool) -> Words {
    let summary = format!(
        "{} has the {noun} {} in Azure, and no state has that association. An apply that creates it fails with \"already exists\".",
        name(subject),
        member
    );
    let blocks = is_among_blocks.then(|| AMONG_BLOCKS.to_owned());
    (summary, blocks.into_iter().chain(adoption_steps(subject, &format!("take the {noun} off"))).collect())
}

pub(super) fn like_backups(subject: &Subject<'_>, principal: &str) -> Words {
    let summary = format!(
        "{} lets {principal} get, list and back up its secrets, and no state has that policy. Azure Backup takes these \
         rights for encrypted disks.",
        name(subject)
    );
    let check = format!(
        "Check that `az ad sp show --id {}` names the Backup Management Service, and ignore this finding with a rule.",
        quote(principal)
    );
    (summary, vec![check, "If the principal is another, take the access policy off.".to_owned()])
}

/// `removal` says how to be rid of it instead, in words that follow "or".
fn adoption_steps(subject: &Subject<'_>, removal: &str) -> Vec<String> {
    let terraform = terraform(subject);
    let Some(import) = &import(subject) else {
        return vec![format!("Import it, ignore it with a rule, or {removal}.")];
    };
    let check =
        format!("Run {} before any apply: it should neither create, replace nor destroy it.", terraform.run(&["plan"]));
    let rest = match import.confidence {
        _ if import.block.is_some() => Vec::new(),
        Confidence::Plan | Confidence::Configuration => vec![check],
        Confidence::Inferred => vec![
            check,
            format!("If the configuration does not have it, it was made by hand: add it there first, or {removal}."),
        ],
        Confidence::Invented => vec![format!("If it is not needed, {removal} instead.")],
    };
    std::iter::once(import_step(terraform, import)).chain(rest).collect()
}
