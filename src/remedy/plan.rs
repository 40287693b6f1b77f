//! The words for a plan's verdicts, and for the contests that one would show. `docs/testing.md` says which remedies were tried with the real provider.

use super::code::prose;
use super::{Code, Terraform, Words, name};
use crate::compare::plan::{Besides, Cause, Contest, Harm, Inline, Judgement, Outcome, TAINTED};
use crate::detect::Subject;
use crate::estate::Owner;
use crate::model::projection::is_empty;
use crate::model::report::Change;
use crate::model::resource_id::ResourceId;
use crate::model::secrets::HIDDEN;
use crate::model::words;
use crate::terraform::plan::Action;

/// How many names a sentence lists.
const LISTED: usize = 5;

pub(super) fn evicts(
    subject: &Subject<'_>,
    block: &str,
    child: &ResourceId,
    victim: Owner<'_>,
    code: Option<Code<'_>>,
) -> Words {
    let summary = format!(
        "The plan deletes {} from {}, because no inline block declares it. It belongs to {} in {}.",
        child.name(),
        name(subject),
        victim.instance.address,
        victim.state.summary.name
    );
    (summary, contested_steps(block, code))
}

pub(super) fn inline(
    subject: &Subject<'_>,
    rule: &Inline,
    victims: &[(Owner<'_>, Harm)],
    code: Option<Code<'_>>,
) -> Words {
    let harms = victims.iter().map(|(victim, harm)| {
        let owner = format!("{} in {}", victim.instance.address, victim.state.summary.name);
        match harm {
            Harm::Deletes => format!("delete the {} of {owner}", rule.noun),
            Harm::Overwrites => format!("overwrite or delete the {} of {owner}", rule.noun),
            Harm::Detaches(thing) => format!("take off the {thing} that {owner} attaches"),
        }
    });
    let summary = format!("The inline blocks of {} would make its next apply {}.", name(subject), list(harms));
    (summary, contested_steps(&rule.block, code))
}

pub(super) fn summary(judgement: &Judgement) -> String {
    let name = judgement.id.as_ref().map_or_else(|| judgement.address.to_string(), |id| id.name().to_owned());
    let name = match judgement.id.as_ref().filter(|_| judgement.terraform_type.ends_with("_association")) {
        Some(_) => format!("the association of {name}"),
        None => name,
    };
    let verb = match judgement.action {
        Action::Update => "updates",
        Action::Replace => "replaces",
        Action::Delete => "deletes",
        _ => "changes",
    };
    let attributes = list(judgement.changes.iter().map(|change| change.attribute.to_string()));
    match &judgement.outcome {
        Outcome::Phantom { tops } if tops.is_empty() => format!("The plan {verb} {name}, but no value differs."),
        Outcome::Phantom { tops } => {
            let redraw = match judgement.inline().filter(|it| tops.contains(&it.block)) {
                Some(inline) => format!(" Any other {} in the diff is only redrawn with it.", inline.noun),
                None => String::new(),
            };
            format!("The plan {verb} {name}, but only the spelling of {attributes} differs.{redraw}")
        }
        Outcome::Contested(contests) => {
            let noun = judgement.inline().map_or("child", |inline| &inline.noun);
            let harms: Vec<_> = contests.iter().map(|contest| harm(contest, noun)).collect();
            format!("The inline blocks of {name} would make the apply {}.", harms.join("; and "))
        }
        Outcome::Changed(_) if judgement.deposed.is_some() => {
            format!("The plan {verb} a deposed copy of {name}, which an unfinished replacement left behind.")
        }
        Outcome::Changed(cause) => {
            let mut text = format!("The plan {verb} {name}{}.", because(cause));
            if !attributes.is_empty() {
                text += &format!(" It changes {attributes}.");
            }
            if cause.undoes_drift {
                text += " That overwrites a change made outside Terraform.";
            }
            if !cause.doubts.is_empty() {
                text += &format!(" Known only after the apply: {}.", cause.doubts.join(", "));
            }
            text
        }
        Outcome::Drifted => format!("Outside Terraform, {name} changed in {attributes}. The plan does not undo that."),
        Outcome::Missing => format!("The plan's refresh found that {name} is gone from Azure."),
    }
}

fn harm(contest: &Contest, noun: &str) -> String {
    let child = format!("{noun} {}", contest.name.as_deref().unwrap_or(HIDDEN));
    let owner = contest.owner.as_ref().map_or("another resource".to_owned(), ToString::to_string);
    match contest.harm {
        Harm::Deletes => format!("delete {child}, which {owner} manages"),
        Harm::Overwrites => format!("overwrite {child}, which {owner} manages"),
        Harm::Detaches(thing) => format!("take from {child} the {thing} that {owner} attaches"),
    }
}

fn because(cause: &Cause) -> String {
    let why = match cause.reason.as_deref().unwrap_or_default() {
        TAINTED => "it is tainted",
        "replace_by_request" => "-replace asks for that",
        "replace_by_triggers" => "its replace_triggered_by fired",
        "delete_because_no_resource_config" | "delete_because_no_module" => "the configuration no longer has it",
        "delete_because_no_move_target" => "it was moved to an address that the configuration does not have",
        "delete_because_count_index" | "delete_because_each_key" | "delete_because_wrong_repetition" => {
            "its count or for_each no longer has this key"
        }
        _ if cause.forcing.is_empty() => return String::new(),
        _ => &format!("{} cannot change in place", cause.forcing.join(", ")),
    };
    format!(", because {why}")
}

pub(super) fn steps(judgement: &Judgement, terraform: Terraform<'_>, code: Option<Code<'_>>) -> Vec<String> {
    let plan = terraform.run(&["plan"]);
    match &judgement.outcome {
        Outcome::Phantom { tops } if tops.is_empty() => {
            vec!["Nothing needs an edit. Terraform plans this when only a value's sensitive mark changes.".to_owned()]
        }
        Outcome::Phantom { tops } => {
            let warning = (judgement.action == Action::Replace)
                .then(|| "Do not apply this plan: it really deletes the resource and creates it again.".to_owned());
            let ignore = format!(
                "To end the diff whatever the spelling, add `lifecycle {{ ignore_changes = [{}] }}` to the resource. \
                 That hides real changes there too.",
                prose(&tops.join(", "))
            );
            let respellings = judgement.changes.iter().filter_map(|change| {
                let exact = code
                    .filter(|_| change.state.is_string())
                    .and_then(|code| code.respelling(&change.attribute, &change.azure, &change.state));
                respelling(change).map(|general| exact.unwrap_or(general))
            });
            warning.into_iter().chain(respellings).chain([ignore, format!("Check with {plan}.")]).collect()
        }
        Outcome::Contested(_) => {
            let inline = judgement.inline();
            let mut steps = inline.map(|inline| contested_steps(&inline.block, code)).unwrap_or_default();
            steps.push(format!("Check with {plan}."));
            steps
        }
        Outcome::Changed(_) if judgement.deposed.is_some() => {
            vec!["Check that nothing still uses the old object, then apply.".to_owned()]
        }
        Outcome::Changed(_) => {
            vec![format!("This is a real change. If it is not meant, edit the configuration and check with {plan}.")]
        }
        Outcome::Drifted => vec![format!(
            "If the change is meant, record it in the state with {}. If not, undo it in Azure.",
            terraform.refresh(&judgement.address.to_string())
        )],
        Outcome::Missing => vec![format!(
            "To create it again, run {}. If it is meant to be gone, remove it from the configuration first.",
            terraform.run(&["apply"])
        )],
    }
}

/// No edit of an empty value ends a diff: Terraform does not tell `""` from null.
fn respelling(change: &Change) -> Option<String> {
    let spelling = match &change.state {
        value if is_empty(value) || is_empty(&change.azure) => return None,
        value if value == HIDDEN => String::new(),
        value => format!(": {}", value.to_string().replace("${", "$${").replace("%{", "%%{")),
    };
    Some(prose(&format!("In the configuration, write {} as Azure returns it{spelling}.", change.attribute)))
}

/// For a parent whose inline `block`, such as `subnet`, contests a standalone resource.
fn contested_steps(block: &str, code: Option<Code<'_>>) -> Vec<String> {
    let general = || format!("add `lifecycle {{ ignore_changes = [{block}] }}` to the parent");
    let ignoring = code.map_or_else(general, |code| code.ignoring([block.into()].iter()));
    let or = match code.and_then(Code::fetched) {
        Some(module) => format!(
            "The blocks are in {module}. If it cannot do without them, declare these children through its inputs too."
        ),
        None => format!("Or keep the blocks, and {ignoring}. Later edits of them then have no effect."),
    };
    vec![
        "Do not apply the parent as it is.".to_owned(),
        format!(
            "Remove all inline `{block}` blocks from the parent, which leaves their objects in Azure. Then declare each \
             as a resource of its own and import it. Do not write `{block} = []`: that deletes them all."
        ),
        or,
        "Keep the standalone resource in its state: without it, the inline blocks still win.".to_owned(),
    ]
}

pub fn notes(besides: &Besides) -> Vec<String> {
    let counts = [
        ("creates", besides.creates, ""),
        ("imports", besides.imports, ""),
        ("moves", besides.moves, " to a new address"),
        ("forgets", besides.forgets, " without deleting anything"),
        ("changes", besides.of_other_providers, " of other providers, which get no verdict"),
    ];
    let notes = counts
        .into_iter()
        .filter(|(_, number, _)| *number > 0)
        .map(|(verb, number, rest)| format!("The plan {verb} {}{rest}.", words::count(number, "resource")));
    notes
        .chain(besides.is_partial.then(|| "The plan is partial: it has targets, or defers changes.".to_owned()))
        .collect()
}

fn list(names: impl ExactSizeIterator<Item = String>) -> String {
    let others = names.len().saturating_sub(LISTED);
    let listed = names.take(LISTED).collect::<Vec<_>>().join(", ");
    if others == 0 { listed } else { format!("{listed} and {others} more") }
}
