//! `edited`: Azure has moved where azdrift cannot say what Terraform makes of it.

use super::{Words, name, terraform};
use crate::detect::Subject;
use crate::model::report::Change;

pub(super) fn edited(subject: &Subject<'_>, changes: &[Change], is_unread: bool) -> Words {
    let is_a_whole_child =
        |change: &Change| change.attribute.top().contains('/') && !change.attribute.top().contains(':');
    let more = match changes.iter().all(is_a_whole_child) {
        true => " The Activity Log shows the write, but not its values.",
        false if is_unread => " Terraform does not read what has changed.",
        false => "",
    };
    let steps = vec![
        format!("Run {} to see what Terraform makes of it.", terraform(subject).run(&["plan"])),
        "If the plan shows a change, apply it to undo the edit, or write Azure's value into the configuration."
            .to_owned(),
        "If it shows none, put the old value back in Azure, or give azdrift that plan to keep the edit.".to_owned(),
    ];
    (format!("{} was edited in Azure since its state last changed.{more}", name(subject)), steps)
}
