//! What an expression refers to outside itself.

use super::{Access, Expr};

/// A name, and the accesses that follow it.
pub type Reference<'a> = (&'a str, &'a [Access]);

impl Access {
    /// The access refers to nothing.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Self::Name(_) | Self::Index(Expr::Value(_)))
    }

    fn gather<'a>(&'a self, bound: &[&str], into: &mut Vec<Reference<'a>>) {
        match self {
            Self::Name(_) => {}
            Self::Index(index) => index.gather(bound, into),
            Self::Splat(inner) => inner.iter().for_each(|access| access.gather(bound, into)),
        }
    }
}

impl Expr {
    pub fn references(&self) -> Vec<Reference<'_>> {
        let mut references = Vec::new();
        self.gather(&[], &mut references);
        references
    }

    fn gather<'a>(&'a self, bound: &[&str], into: &mut Vec<Reference<'a>>) {
        let mut gather = |inner: &'a Self| inner.gather(bound, into);
        match self {
            Self::Value(_) => {}
            Self::Name(name) if bound.contains(&&**name) => {}
            Self::Name(name) => into.push((name, &[])),
            Self::List(parts) | Self::Call { arguments: parts, .. } => parts.iter().for_each(gather),
            Self::Conditional(parts) => parts.iter().for_each(gather),
            Self::Binary(_, parts) => parts.iter().for_each(gather),
            Self::Object(fields) => fields.iter().flat_map(|(key, value)| [key, value]).for_each(gather),
            Self::Joined(inner) | Self::Inexact(inner) | Self::Unary(_, inner) => gather(inner),
            Self::Path(first, accesses) => {
                match &**first {
                    Self::Name(name) if !bound.contains(&&**name) => into.push((name, accesses)),
                    other => gather(other),
                }
                accesses.iter().for_each(|access| access.gather(bound, into));
            }
            Self::For(each) => {
                gather(&each.collection);
                let own = each.key_name.iter().chain([&each.value_name]).map(|name| &**name);
                let bound = Vec::from_iter(own.chain(bound.iter().copied()));
                each.key.iter().chain(&each.condition).chain([&each.value]).for_each(|it| it.gather(&bound, into));
            }
        }
    }
}
