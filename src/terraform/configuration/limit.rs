//! What keeps a configuration from taking a scan's time, memory or stack.

use std::fmt;

use crate::model::report::{Gap, Source};

pub const FILE_BYTES: usize = 4 << 20;
pub const ROOT_BYTES: usize = 64 << 20;
/// The deepest nesting of syntax and of values. hcl-edit has the same limit.
pub const NESTING: usize = 64;
pub const OBJECT_KEYS: usize = 5_000;
pub const MODULE_DEPTH: usize = 32;
pub const MODULE_CALLS: usize = 10_000;
pub const BLOCK_INSTANCES: usize = 10_000;
pub const ROOT_INSTANCES: usize = 100_000;
/// The largest `Value::weight`.
pub const VALUE_WEIGHT: usize = 500_000;
pub const BYTES_PER_WEIGHT: usize = 16;
pub const STEPS: usize = 5_000_000;
pub const REFERENCE_DEPTH: usize = 1_000;
pub const MOVES: usize = 100;
/// This stack is ample for the deepest syntax and references that the limits allow. Only the used part takes memory.
pub const STACK_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    FileSize,
    RootSize,
    Nesting,
    Operators,
    ObjectKeys,
    ModuleCycle,
    ModuleDepth,
    ModuleCalls,
    BlockInstances,
    RootInstances,
    ValueSize,
    Steps,
    ReferenceCycle,
    ReferenceDepth,
    Moves,
    /// A path leads out of the repository.
    Outside,
    /// A file is a pipe or a device, or may not be read.
    Unreadable,
}

impl Limit {
    pub fn at(self, source: &Source) -> Gap {
        Gap::new(&*source.file, format!("{source} {self}"))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (most, unit, step) = match self {
            Self::ModuleCycle => return formatter.write_str("closes a cycle of module calls. Remove one of the calls"),
            Self::ReferenceCycle => {
                return formatter.write_str("is in a cycle of references. Run `terraform validate` to see it");
            }
            Self::Outside => {
                return formatter
                    .write_str("leads outside the repository, the limit of what is read. Put the file in it");
            }
            Self::Unreadable => return formatter.write_str("is not a regular, readable file. Make it one"),
            Self::FileSize => (FILE_BYTES >> 20, "MiB for a file", "Split the file"),
            Self::RootSize => (ROOT_BYTES >> 20, "MiB for a root's files", "Split the root"),
            Self::Nesting => (NESTING, "levels of nesting", "Flatten it"),
            Self::Operators => (128, "chained operators", "Move a part into a local"),
            Self::ObjectKeys => (OBJECT_KEYS, "keys in an object", "Split it, or write it as JSON"),
            Self::ModuleDepth => (MODULE_DEPTH, "levels of nested modules", "Flatten the modules"),
            Self::ModuleCalls => (MODULE_CALLS, "module calls in a root", "Split the root"),
            Self::BlockInstances => (BLOCK_INSTANCES, "instances of a block", "Check its count or for_each"),
            Self::RootInstances => (ROOT_INSTANCES, "instances in a root", "Split the root"),
            Self::ValueSize => (VALUE_WEIGHT, "elements in a value", "Check what makes it grow"),
            Self::Steps => (STEPS, "evaluation steps for a root", "Simplify its loops, or split the root"),
            Self::ReferenceDepth => (REFERENCE_DEPTH, "levels of references", "Shorten the chain"),
            Self::Moves => (MOVES, "chained moved blocks", "Delete those that every state has followed"),
        };
        write!(formatter, "is past the limit of {most} {unit}. {step}")
    }
}

pub fn on_a_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> std::io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
