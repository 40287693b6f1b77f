//! What to paste: where an orphan belongs, and the commands and blocks that put it there.

mod address;
mod command;
mod imports;
mod placement;
mod planned;
#[cfg(test)]
mod tests;

pub use command::{Terraform, adoption_steps, azure_delete, import_step, quote};
pub use imports::{ImportFormat, write_imports};
pub use placement::{Orphan, place};
pub use planned::planned_address;
