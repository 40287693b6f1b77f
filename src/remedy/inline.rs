//! The words for inline blocks that contest a standalone resource.

use super::{Code, Words, name, plan, terraform};
use crate::catalog::Inline;
use crate::detect::{Contest, Harm, ShownBy, Verdict};
use crate::model::secrets::HIDDEN;

pub(super) fn words(verdict: &Verdict<'_>, inline: &Inline, contests: &[Contest<'_>], shown_by: ShownBy<'_>) -> Words {
    let (parent, noun) = (name(&verdict.subject), &inline.noun);
    let harms = contests.iter().map(|contest| {
        let child = format!("{noun} {}", contest.name.unwrap_or(HIDDEN));
        let mut owner = contest.owner.map_or("another resource".to_owned(), ToString::to_string);
        owner.extend(contest.state.map(|state| format!(" in {state}")));
        match (shown_by, &contest.harm) {
            (ShownBy::Code, Harm::Deletes) => format!("delete the {noun} of {owner}"),
            (ShownBy::Code, Harm::Overwrites) => format!("overwrite or delete the {noun} of {owner}"),
            (ShownBy::Code, Harm::Detaches(thing)) => format!("take off the {thing} that {owner} attaches"),
            (ShownBy::Plan(_), Harm::Deletes) => format!("delete {child}, which {owner} manages"),
            (ShownBy::Plan(_), Harm::Overwrites) => format!("overwrite {child}, which {owner} manages"),
            (ShownBy::Plan(_), Harm::Detaches(thing)) => format!("take from {child} the {thing} that {owner} attaches"),
            (ShownBy::PlanAndStates, _) => format!(
                "The plan deletes {} from {parent}, because no inline block declares it. It belongs to {owner}.",
                contest.child.name()
            ),
        }
    });
    let mut steps = steps(&inline.block, Code::of(verdict));
    let summary = match shown_by {
        ShownBy::Code => format!("The inline blocks of {parent} would make its next apply {}.", plan::list(harms)),
        ShownBy::Plan(change) => {
            steps.push(format!("Check with {}.", terraform(&verdict.subject).run(&["plan"])));
            let harms = Vec::from_iter(harms).join("; and ");
            format!("The inline blocks of {} would make the apply {harms}.", plan::name(change))
        }
        ShownBy::PlanAndStates => harms.collect(),
    };
    (summary, steps)
}

fn steps(block: &str, code: Option<Code<'_>>) -> Vec<String> {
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
