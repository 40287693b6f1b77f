//! An edit as a clause that says what a person would do.

use crate::remedy::code::prose;
use crate::terraform::configuration::patch::{Deed, Edit, Mended};

pub fn sentences(mended: &Mended) -> Vec<String> {
    mended.edits.iter().map(sentence).collect()
}

fn sentence(Edit { deed, source, name, code }: &Edit) -> String {
    let (place, name) = (prose(&source.to_string()), prose(name));
    match (deed, code.as_deref().map(prose)) {
        (Deed::Write, Some(code)) => format!("write `{code}` at {place}"),
        (Deed::Write, None) => format!("give {name} Azure's value at {place}"),
        (Deed::Remove, _) => format!("take {name} out at {place}"),
        (Deed::Add, Some(code)) => format!("add `{code}` to what begins at {place}"),
        (Deed::Add, None) => format!("add {name} to what begins at {place}"),
        (Deed::Ignore, code) => format!("add `{}` to the `ignore_changes` of the resource at {place}", code.unwrap_or_default()),
        (Deed::Declare, _) => format!("add {name} to {}", prose(&source.file)),
    }
}
