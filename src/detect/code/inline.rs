//! Which children a parent's own blocks declare.

use serde_json::Value;

use crate::estate::Owner;
use crate::model::projection::text_at;

/// What the configuration says of one kind of inline block.
pub(in crate::detect) enum Written {
    /// The parent's block was not read.
    Unread,
    /// Such blocks are written, and a `dynamic` one may or may not give any.
    Unknown,
    None,
    Blocks(Vec<Value>),
}

impl Written {
    pub fn of(parent: Owner<'_>, block: &str) -> Self {
        let Some(declaration) = parent.declaration() else { return Self::Unread };
        let Some(argument) = declaration.arguments.iter().find(|it| it.path == [block]) else { return Self::None };
        let Some(declared) = parent.declared() else { return Self::Unknown };
        match declared.values.value().get_mut(block).map(Value::take) {
            // A `dynamic` block that gives none leaves the children alone, and `route = []` deletes them.
            Some(Value::Array(blocks)) if !blocks.is_empty() || !argument.is_block => Self::Blocks(blocks),
            _ if declared.unknown.iter().any(|path| path == &[block]) => Self::Unknown,
            _ => Self::None,
        }
    }

    /// `None` if a block whose name is unknown may be this child's.
    pub fn names(&self, child: &str) -> Option<bool> {
        let blocks = match self {
            Self::Unread | Self::Unknown => return None,
            Self::None => &[][..],
            Self::Blocks(blocks) => blocks,
        };
        let names: Vec<_> = blocks.iter().map(|block| text_at(block, "name")).collect();
        let is_named = names.iter().flatten().any(|name| name.eq_ignore_ascii_case(child));
        (is_named || !names.contains(&None)).then_some(is_named)
    }
}
