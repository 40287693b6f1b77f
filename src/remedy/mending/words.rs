//! An edit as a clause that says what a person would do.

use crate::remedy::code::prose;
use crate::terraform::configuration::patch::{Deed, Edit, Mended};

pub fn sentences(mended: &Mended) -> Vec<String> {
    mended.edits.iter().map(sentence).collect()
}

fn sentence(Edit { deed, source, name, code }: &Edit) -> String {
    let (place, name) = (prose(&source.to_string()), prose(name));
    let code = code.as_deref().map(|code| format!("`{}`", prose(code)));
    match (deed, code.as_ref().unwrap_or(&name)) {
        (Deed::Write(map), what) => {
            let within = map.as_deref().map(|map| format!(" in {}", prose(map))).unwrap_or_default();
            format!("write {what}{}{within} at {place}", if code.is_none() { " as Azure has it" } else { "" })
        }
        (Deed::Remove, _) => format!("take {name} out at {place}"),
        (Deed::AddTo(holder), what) => format!("add {what} to {} at {place}", prose(holder)),
        (Deed::Ignore, what) => format!("add {what} to the `ignore_changes` of the resource at {place}"),
        (Deed::Declare, what) => format!("add {what} to {}", prose(&source.file)),
    }
}
