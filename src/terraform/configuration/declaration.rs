//! What a `resource` block says before anything is evaluated.

use super::syntax::{self, Access, Block, Body, Expr};
use super::value::Value;
use crate::model::address::{Key, Step};
use crate::model::report::Source;

/// One `resource` block, with its overrides merged in.
pub struct Declaration {
    pub source: Source,
    pub origin: Origin,
    pub ignores: Ignores,
    /// Every argument and nested block that is written, `dynamic` ones by their label.
    pub arguments: Vec<Argument>,
}

pub enum Origin {
    Root,
    /// The block is in a module of the repository, which other calls may share.
    Local,
    /// The block is in a module that `init` fetched for the `module` block at this place in the repository.
    Fetched(Source),
}

#[derive(Hash)]
pub enum Ignores {
    All,
    /// `tags["cost"]` is the two steps `tags` and `cost`. A step's key is an index: `a[0]`, `a.0`.
    Paths(Vec<Vec<Step>>),
}

pub struct Argument {
    /// The names of the blocks around the argument, then its own.
    pub path: Vec<String>,
    pub source: Source,
    pub is_block: bool,
    /// The argument refers to nothing, so its value can be changed where it stands.
    pub is_literal: bool,
    /// The source text, kept only for a reference to another resource (`*_id`, `security_group`) that fits on a line.
    pub expression: Option<String>,
}

/// A meta-argument speaks to Terraform, and not to the provider.
pub fn is_meta(name: &str) -> bool {
    matches!(name, "count" | "for_each" | "provider" | "depends_on" | "lifecycle" | "provisioner" | "connection")
}

impl Declaration {
    pub(super) fn of(block: &Block, origin: Origin) -> Self {
        let mut arguments = Vec::new();
        gather(&block.body, &[], false, &mut arguments);
        arguments.shrink_to_fit();
        Self { source: block.source.clone(), origin, ignores: Ignores::of(&block.body), arguments }
    }
}

fn gather(body: &Body, outer: &[String], is_dynamic: bool, into: &mut Vec<Argument>) {
    let path = |name: &str| (!outer.is_empty() || !is_meta(name)).then(|| [outer, &[name.to_owned()]].concat());
    into.extend(body.attributes.iter().filter_map(|attribute| {
        Some(Argument {
            path: path(&attribute.name)?,
            source: attribute.source.clone(),
            is_block: false,
            is_literal: attribute.value.is_literal(),
            expression: attribute.pointer.as_deref().map(str::to_owned),
        })
    }));
    for block in &body.blocks {
        let Some(path) = path(block.name()) else { continue };
        let (at, is_dynamic) = (into.len(), is_dynamic || block.is_dynamic());
        into.push(Argument {
            path: path.clone(),
            source: block.source.clone(),
            is_block: true,
            is_literal: false,
            expression: None,
        });
        if let Some(content) = if block.is_dynamic() { block.body.block("content") } else { Some(block) } {
            gather(&content.body, &path, is_dynamic, into);
        }
        into[at].is_literal = !is_dynamic && into[at + 1..].iter().all(|inner| inner.is_literal);
    }
}

impl Ignores {
    /// An `ignore_changes` that cannot be understood may ignore anything.
    pub(super) fn of(resource: &Body) -> Self {
        match resource.block("lifecycle").and_then(|lifecycle| lifecycle.body.value("ignore_changes")) {
            None => Self::Paths(Vec::new()),
            Some(Expr::List(items)) => {
                let paths: Option<Vec<_>> = items.iter().map(path).collect();
                paths.map_or(Self::All, |paths| Self::Paths(paths.into_iter().filter(|it| !it.is_empty()).collect()))
            }
            Some(_) => Self::All,
        }
    }

    /// Whether any part of a top-level argument is ignored.
    pub(super) fn touches(&self, argument: &str) -> bool {
        match self {
            Self::All => true,
            Self::Paths(paths) => paths.iter().any(|path| path.first().is_some_and(|first| first.name == argument)),
        }
    }
}

/// The path is empty for an item that has no effect.
fn path(item: &Expr) -> Option<Vec<Step>> {
    let step = |name: &str| Step { name: name.to_owned(), key: None };
    let (first, accesses) = match item {
        Expr::Name(name) => return Some(vec![step(name)]),
        Expr::Path(first, accesses) => (first.as_word()?, accesses),
        quoted => {
            // Terraform 0.11 wrote a whole map as `tags.%`, and a whole list as `subnet.#`.
            let parsed = syntax::parse_expression(quoted.as_text()?.trim_end_matches(".%").trim_end_matches(".#"))?;
            return path(Some(&parsed).filter(|parsed| parsed.as_text().is_none())?);
        }
    };
    let mut steps = vec![step(first)];
    for access in accesses {
        match access {
            // Terraform accepts `tags.cost`, and then finds no such attribute in a map. An azapi body is an object.
            Access::Name(_) if steps.last()?.key.is_none() && first != "body" => return Some(Vec::new()),
            Access::Name(name) | Access::Index(Expr::Value(Value::Text(name))) => steps.push(step(name)),
            Access::Index(Expr::Value(Value::Number(index))) if steps.last()?.key.is_none() => {
                steps.last_mut()?.key = Some(Key::Index(*index as u64));
            }
            // The path so far covers whatever was meant.
            _ => break,
        }
    }
    Some(steps)
}
