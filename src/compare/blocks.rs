//! Pairs the blocks of a repeated block with the elements of Azure's list.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Members, against, lost_block, member_name, shown, within};
use crate::catalog::{Attribute, Blocks, Order};
use crate::model::attribute::AttributePath;
use crate::model::projection::text;
use crate::model::report::Change;

/// `ours` are the state's own blocks, and `theirs` is a reading.
pub(super) fn changes(
    name: &str,
    attribute: &Attribute,
    list: &Blocks,
    ours: &[Value],
    theirs: &[Value],
) -> Vec<Change> {
    let is_ordered = attribute.transform.order == Order::Ordered;
    let whole = || {
        let ours: Vec<Value> = ours.iter().map(|block| read_state(list.members.iter(), block)).collect();
        Change::new(name, shown::reading(attribute, &ours, true), shown::reading(attribute, theirs, true))
    };
    let our_keys = keyed(list, ours, |name, key, block| key.in_state(name, block)?.1.into_iter().next());
    let Some((our_keys, their_keys)) = our_keys.zip(keyed_in_azure(list, theirs)) else {
        let fits = |one: usize, other: usize| differences(list, &ours[one], &theirs[other]).next().is_none();
        let is_alike = (list.is_partial || ours.len() == theirs.len())
            && if is_ordered {
                in_order(ours.len(), theirs.len(), fits)
            } else {
                all_pair(ours.len(), theirs.len(), &fits)
            };
        return if is_alike { Vec::new() } else { vec![whole()] };
    };
    let (mut found, mut places) = (Vec::new(), Vec::new());
    for key in our_keys.keys().chain(their_keys.keys()).collect::<BTreeSet<_>>() {
        match (our_keys.get(key), their_keys.get(key)) {
            (Some((label, one)), Some((_, other))) => {
                places.push((one, other));
                found.extend(within(&member_name(name, label), differences(list, &ours[*one], &theirs[*other])));
            }
            (Some((label, one)), None) => {
                found.push(lost_block(member_name(name, label), list.members.iter(), &ours[*one]))
            }
            (None, Some((label, other))) if !list.is_partial => {
                let block = shown::outline(list.members.iter(), &theirs[*other]);
                found.push(Change::new(member_name(name, label), Value::Null, block));
            }
            _ => {}
        }
    }
    places.sort();
    if is_ordered && !places.is_sorted_by_key(|(_, other)| other) {
        found.push(whole());
    }
    found
}

/// Azure's side of every change that this reading could give.
pub(super) fn sides(name: &str, attribute: &Attribute, list: &Blocks, theirs: &[Value]) -> Vec<Change> {
    let labelled = keyed_in_azure(list, theirs).into_iter().flat_map(BTreeMap::into_values);
    let each =
        labelled.flat_map(|(label, at)| sides_of_one(&member_name(name, &label), list.members.iter(), &theirs[at]));
    each.chain([Change::new(name, Value::Null, shown::reading(attribute, theirs, true))]).collect()
}

pub(super) fn sides_of_one<'a>(path: &AttributePath, members: impl Members<'a>, block: &Value) -> Vec<Change> {
    let mut found = within(path, members.clone().flat_map(|(name, one)| super::sides(name, one, member(block, name))));
    found.push(Change::new(path.clone(), Value::Null, shown::outline(members, block)));
    found
}

/// One of the state's blocks, in the form that Azure's have in a reading.
pub(super) fn read_state<'a>(members: impl Members<'a>, block: &Value) -> Value {
    let read = |name: &str, member: &Attribute| {
        let values = member.in_state(name, block).unwrap_or_default().1;
        if member.blocks().is_none() {
            return values;
        }
        values.iter().map(|inner| read_state(member.members(), inner)).collect()
    };
    members.map(|(name, member)| (name, read(name, member))).collect()
}

/// A member's reading within its block's.
pub(super) fn member<'a>(block: &'a Value, name: &str) -> &'a [Value] {
    block[name].as_array().map_or(&[], Vec::as_slice)
}

fn differences(list: &Blocks, ours: &Value, theirs: &Value) -> impl Iterator<Item = Change> {
    list.members.iter().flat_map(move |(name, one)| against(name, one, ours, &theirs[name]))
}

/// Each block's label and position, by the spelling that pairs it.
type Keyed = BTreeMap<String, (String, usize)>;

/// `None` unless every block has a key of its own.
fn keyed(list: &Blocks, blocks: &[Value], key_of: impl Fn(&str, &Attribute, &Value) -> Option<Value>) -> Option<Keyed> {
    let (name, key) = list.members.get_key_value(list.key.as_ref()?)?;
    let each = blocks.iter().enumerate().map(|(index, block)| {
        let value = key_of(name, key, block)?;
        Some((key.spellings(&value).loose, (text(&value), index)))
    });
    each.collect::<Option<Keyed>>().filter(|keyed| keyed.len() == blocks.len())
}

fn keyed_in_azure(list: &Blocks, blocks: &[Value]) -> Option<Keyed> {
    keyed(list, blocks, |name, _, block| member(block, name).first().cloned())
}

fn in_order(ours: usize, theirs: usize, fits: impl Fn(usize, usize) -> bool) -> bool {
    let mut rest = 0..theirs;
    (0..ours).all(|one| rest.any(|other| fits(one, other)))
}

/// Whether each of ours can have one of theirs to itself. A block that leaves a member to Azure fits several,
/// so one that is paired may have to move on.
fn all_pair(ours: usize, theirs: usize, fits: &dyn Fn(usize, usize) -> bool) -> bool {
    fn place(
        one: usize,
        partners: &mut [Option<usize>],
        tried: &mut [bool],
        fits: &dyn Fn(usize, usize) -> bool,
    ) -> bool {
        let count = partners.len();
        let free = (0..count).find(|other| partners[*other].is_none() && fits(one, *other));
        let found = free.or_else(|| {
            (0..count).find(|&other| {
                let Some(rival) = partners[other].filter(|_| !tried[other] && fits(one, other)) else { return false };
                tried[other] = true;
                place(rival, partners, tried, fits)
            })
        });
        found.inspect(|other| partners[*other] = Some(one)).is_some()
    }
    let mut partners = vec![None; theirs];
    (0..ours).all(|one| place(one, &mut partners, &mut vec![false; theirs], fits))
}
