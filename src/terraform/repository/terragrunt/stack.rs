//! A `terragrunt.stack.hcl`. Its units exist only once Terragrunt has generated them.

use std::path::Path;

use typed_arena::Arena;

use super::dialect::{Evaluator, Terragrunt};
use crate::terraform::repository::files;
use crate::terraform::repository::stack::{Stack, is_stack};
use crate::terraform::repository::surveyor::Surveyor;

const GENERATED: &str = ".terragrunt-stack";

pub fn read_stack(surveyor: &Surveyor<'_>, directory: &Path, name: &str) -> Stack {
    let arena = Arena::new();
    let mut evaluator = Evaluator::new(Terragrunt::new(surveyor, directory, &arena));
    let Some(file) = evaluator.open(&directory.join(name)) else {
        return Stack { sources: Vec::new(), unread: evaluator.dialect.failure.map(|gap| gap.reason) };
    };
    let (mut sources, mut absent) = (Vec::new(), Vec::new());
    for block in evaluator.body_of(file).blocks.iter().filter(|it| matches!(&*it.kind, "unit" | "stack")) {
        let mut text = |name| evaluator.text(&block.body, name, file);
        sources.extend(text("source").and_then(|source| directory.join(&*source).canonicalize().ok()));
        let is_in_place = text("no_dot_terragrunt_stack").as_deref() == Some("true");
        let top = if is_in_place { directory.to_owned() } else { directory.join(GENERATED) };
        let is_there = match text("path") {
            Some(path) => files::names_in(&top.join(&*path)).iter().any(|it| files::is_unit(it) || is_stack(it)),
            None => directory.join(GENERATED).is_dir(),
        };
        absent.extend(block.labels.first().filter(|_| !is_there).cloned());
    }
    let unread = (!absent.is_empty()).then(|| {
        format!(
            "it is a Terragrunt stack, and these of its units are not generated: {}. Run `terragrunt stack generate` \
             there before the scan",
            absent.join(", ")
        )
    });
    Stack { sources, unread }
}
