//! What a unit's `generate` blocks add to its module.

use super::dialect::Evaluator;
use crate::terraform::backend::directory::Block;
use crate::terraform::configuration::evaluate::{Scope, constants};
use crate::terraform::configuration::files::stem;
use crate::terraform::configuration::syntax::{self, Body, Expr};
use crate::terraform::configuration::value::{Value, check_length};
use crate::terraform::repository::backend::WrittenBackend;

/// This word stands for an interpolation that is unknown. It is valid in a string, and as a reference.
const STAND_IN: &str = "azdrift_unknown";

#[derive(Default)]
pub struct Generated {
    pub backend: Option<WrittenBackend>,
    pub sets_variables: bool,
    /// The module is more than its source.
    pub adds_resources: bool,
    /// Some code is unknown, and may be whole blocks.
    pub may_add_blocks: bool,
}

impl Generated {
    pub fn add(&mut self, evaluator: &mut Evaluator<'_>, file: usize) {
        let body = evaluator.body_of(file);
        for block in body.blocks_of("generate") {
            if evaluator.text(&block.body, "disable", file).as_deref() == Some("true") {
                continue;
            }
            let Some(contents) = block.body.attribute("contents") else { continue };
            let (mut text, mut possible) = (String::new(), Vec::new());
            evaluator.located(&contents.source, |evaluator| {
                for part in parts(&contents.value) {
                    let known = evaluator.evaluate(part, &Scope::of(file)).and_then(|value| value.as_text());
                    text += known.as_deref().inspect_err(|_| literals(part, &mut possible)).unwrap_or(STAND_IN);
                    check_length(text.len())?;
                }
                Ok(Value::Null)
            });
            self.add_file(evaluator.text(&block.body, "path", file).as_deref(), &text, &possible);
        }
        // As an attribute, it is a map of what the blocks would hold.
        let Some(all) = body.attribute("generate").map(|it| evaluator.attribute(it, &Scope::of(file))) else { return };
        let unknown = [Value::Unknown];
        for one in all.fields().map_or_else(|_| Vec::from_iter(&unknown), |all| all.values().collect()) {
            let text = |name| one.field(name).and_then(|value| value.as_text()).ok();
            if text("disable").as_deref() != Some("true") {
                self.add_file(text("path").as_deref(), text("contents").as_deref().unwrap_or(STAND_IN), &[]);
            }
        }
    }

    /// `possible` are the texts that could stand where `text` is unknown.
    fn add_file(&mut self, path: Option<&str>, text: &str, possible: &[&str]) {
        let path = path.unwrap_or(".tf");
        self.sets_variables |= path.contains(".tfvars");
        if stem(path).is_none() {
            return;
        }
        let lines =
            || possible.iter().flat_map(|it| it.lines()).chain(text.lines().map(|it| it.trim_start_matches(STAND_IN)));
        let mut openers = lines().filter_map(|line| line.split_whitespace().next());
        self.adds_resources |= openers.any(|word| matches!(word, "resource" | "module" | "moved" | "removed"));
        // An unknown part inside a block's line leaves code that still parses, and cannot be a block itself.
        let body = syntax::parse(&path.into(), text).ok();
        self.may_add_blocks |= body.is_none();
        let is_override = path.contains("override");
        self.adds_resources |= is_override && body.is_none();
        self.sets_variables |= is_override && lines().any(|line| line.contains("variable"));
        self.backend = body.and_then(|body| backend(&body)).or(self.backend.take());
    }
}

/// A template's pieces, or else the whole expression.
fn parts(contents: &Expr) -> &[Expr] {
    match contents {
        Expr::Inexact(inner) => parts(inner),
        Expr::Joined(list) if let Expr::List(pieces) = &**list => pieces,
        whole => std::slice::from_ref(whole),
    }
}

/// Collects the texts that an expression could give as they are written.
fn literals<'a>(expression: &'a Expr, into: &mut Vec<&'a str>) {
    match expression {
        Expr::List(items) | Expr::Call { arguments: items, .. } => items.iter().for_each(|it| literals(it, into)),
        Expr::Conditional(choice) => choice[1..].iter().for_each(|it| literals(it, into)),
        Expr::Joined(inner) | Expr::Inexact(inner) => literals(inner, into),
        Expr::For(each) => literals(&each.value, into),
        other => into.extend(other.as_text()),
    }
}

fn backend(body: &Body) -> Option<WrittenBackend> {
    let mut inner = body.blocks_of("terraform").flat_map(|it| &it.body.blocks);
    let block = inner.find(|block| matches!(&*block.kind, "backend" | "cloud"))?;
    let (mut settings, mut unknown) = constants(&block.body).known_fields();
    unknown.extend(settings.iter().filter(|(_, it)| it.to_string().contains(STAND_IN)).map(|(name, _)| name.clone()));
    settings.retain(|name, _| !unknown.contains(name));
    let kind = block.labels.first().unwrap_or(&block.kind).to_string();
    Some(WrittenBackend { block: Block { kind, settings: settings.into() }, unknown })
}
