//! Blocks that come or go as wholes, although only their members were compared.

use serde_json::Value;

use super::blocks;
use super::settings::{Assignment, Written};
use crate::catalog::{Likeness, catalog};
use crate::terraform::configuration::patch::{Turn, dotted, get, put};

impl Written<'_> {
    /// The blocks that would say only what silence says. The provider may read such a block back as none.
    fn idle_blocks(&self, all: &[(Assignment, bool)]) -> Vec<Vec<Turn>> {
        let mut values = self.values.clone();
        all.iter().for_each(|((path, value), _)| put(&mut values, path, value.clone()));
        let attribute = |path: &str| catalog().attribute(self.terraform_type, path);
        let is_idle = |block: &&[Turn]| {
            let is_usual = |(name, value): (&String, &Value)| {
                let own = attribute(&format!("{}.{name}", dotted(block)));
                !own.path.text.is_empty() && own.likeness(&own.items(value), &[]) == Likeness::Same
            };
            attribute(&dotted(block)).notes.implied
                && get(&values, block).as_object().is_some_and(|members| members.iter().all(is_usual))
        };
        let blocks = all.iter().filter(|((path, _), _)| path.len() > 2).map(|((path, _), _)| &path[..2]);
        blocks.filter(is_idle).map(<[Turn]>::to_vec).collect()
    }

    /// With no inline block at all, the provider would leave the children to whoever makes one.
    fn emptied_list(&self, all: &[(Assignment, bool)]) -> Option<Assignment> {
        let name = &catalog().inline(self.terraform_type)?.block;
        let (list, own) =
            (Turn::Name(name.clone()), || self.declaration.arguments.iter().filter(|it| it.path == [&**name]));
        let within = Vec::from_iter(all.iter().map(|(one, _)| one).filter(|(path, _)| path[0] == list));
        let are_all_gone =
            within.iter().all(|(path, value)| path.len() == 2 && value.is_null()) && within.len() == own().count();
        (are_all_gone && !within.is_empty() && own().all(|it| it.is_block && !it.is_dynamic))
            .then(|| (vec![list], Value::Array(Vec::new())))
    }

    /// Joins what lies in a block that is not written, or that cannot stay without what it loses.
    pub(super) fn in_whole_blocks(&self, all: Vec<(Assignment, bool)>) -> Result<Vec<(Assignment, bool)>, String> {
        let block_ends =
            |path: &[Turn]| Vec::from_iter((1..path.len()).filter(|end| matches!(path[end - 1], Turn::Index(_))));
        let is_required =
            |path: &[Turn]| catalog().settable(self.terraform_type, &dotted(path)).is_some_and(|it| it.is_required);
        let emptied = all
            .iter()
            .map(|(one, _)| one)
            .filter(|(path, value)| value.is_null() && path.len() > 2 && is_required(path));
        let emptied =
            Vec::from_iter(emptied.map(|(path, _)| path[..path.len() - 1].to_vec()).chain(self.idle_blocks(&all)));
        let mut joined: Vec<(Assignment, bool)> = Vec::new();
        for ((path, value), is_in_doubt) in all {
            let gone = emptied.iter().filter(|block| path.starts_with(block)).min_by_key(|block| block.len());
            let absent = block_ends(&path).into_iter().find(|end| get(&self.values, &path[..*end]).is_null());
            let Some(end) = gone.map(Vec::len).or(absent.filter(|_| !self.terraform_type.starts_with("azapi_"))) else {
                joined.push(((path, value), is_in_doubt));
                continue;
            };
            let at = joined.iter().position(|((block, _), _)| *block == path[..end]).unwrap_or(joined.len());
            if at == joined.len() {
                let block = if gone.is_some() { Value::Null } else { blocks::as_in_the_state(self, &path[..end])? };
                joined.push(((path[..end].to_vec(), block), is_in_doubt));
            }
            if gone.is_none() {
                put(&mut joined[at].0.1, &path[end..], value);
            }
        }
        // New blocks of one kind each take the next place.
        for at in Vec::from_iter((0..joined.len()).filter(|at| joined[*at].0.1.is_object())) {
            let (earlier, [((path, _), _), ..]) = joined.split_at_mut(at) else { break };
            while let (true, Some(Turn::Index(index))) =
                (earlier.iter().any(|((other, _), _)| other == path), path.last_mut())
            {
                *index += 1;
            }
        }
        joined.extend(self.emptied_list(&joined).map(|list| (list, false)));
        Ok(joined)
    }
}
