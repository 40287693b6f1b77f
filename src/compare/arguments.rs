//! The arguments of a new `resource` block, whose plan imports what Azure has and changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::azure::inventory::is_hidden_tag;
use crate::catalog::{Absent, Attribute, Form, Likeness, Meaning, Reason, Settable, Shape, TerraformType, catalog};
use crate::model::projection::{field, is_empty, select, text, text_at};
use crate::model::resource_id::ResourceId;
use crate::model::secrets::Secrets;

/// Arguments that no scan compares, with their places in a projected body, or in their block's element of it.
const UNCOMPARED: [(&str, &str, &str, &str); 2] = [
    ("azurerm_role_assignment", "", "role_definition_id", "properties.roleDefinitionId"),
    ("azurerm_subnet", "delegation.", "service_delegation.actions", "properties.actions"),
];

type Arguments = Map<String, Value>;

/// `body` is projected. The result has a state's shape, and the error is a clause that holds no value.
pub fn of(known: &TerraformType, id: &ResourceId, body: &Value) -> Result<Arguments, String> {
    if catalog().settables(known.name, "").next().is_none() || known.table().whole == Some(Reason::Unreadable) {
        return Err("the catalog lacks its type's arguments".to_owned());
    }
    let reads = catalog().provider_reads(known.name);
    let mut draft = Draft::new(known, &reads, "");
    for (name, attribute) in known.attributes() {
        if attribute.path.child.is_none() && !is_inline(known, name) {
            draft.read(name, attribute, &attribute.in_azure(body), Some(body))?;
        }
    }
    draft.give_uncompared(body)?;
    draft.give("location", text_at(body, "location").map(|it| Meaning::Location.sure(&it)).into())?;
    draft.give("tags", tags(id, body))?;
    for (name, settable) in catalog().settables(known.name, "") {
        if let Some(part) = settable.in_id(id).filter(|_| !draft.has(name)) {
            let value = settable.fit(&part.into()).map_err(|reason| format!("for `{name}`, {reason}"))?;
            let standing = if settable.is_deprecated() { Standing::Spare } else { Standing::Needed };
            draft.entries.insert(name.to_owned(), (value, standing));
        }
    }
    draft.settle()?;
    draft.resolve();
    accepted(known, draft.nested())
}

/// Those of each block of one repeated kind.
pub fn of_blocks(known: &TerraformType, name: &str, body: &Value) -> Result<Value, String> {
    let (attribute, settable) =
        known.attributes().get(name).zip(catalog().settable(known.name, name)).ok_or_else(|| unknown(name))?;
    let reads = catalog().provider_reads(known.name);
    Draft::new(known, &reads, "").value(name, attribute, settable, &attribute.in_azure(body), Some(body))
}

/// The members of a repeated block that follow the others, though no scan compares them.
pub fn uncompared(terraform_type: &str, block: &str) -> impl Iterator<Item = &'static str> {
    UNCOMPARED
        .into_iter()
        .filter(move |it| it.0 == terraform_type && it.1.strip_suffix('.') == Some(block))
        .map(|it| it.2)
}

/// The arguments of the association that links `host` to `target`.
pub fn of_link(known: &TerraformType, host: &ResourceId, target: &ResourceId) -> Result<Arguments, String> {
    let mut references = catalog().required(known.name, "");
    references.retain(|name| name.ends_with("_id"));
    let state: Value = references.iter().map(|name| (*name, *name)).collect();
    let linked = known.link().and_then(|link| link.attribute(&state));
    let linked = linked.or_else(|| known.mapping.member.as_ref()?.by.keys().find(|name| state.get(name).is_some()));
    let (targets, hosts): (Vec<&str>, Vec<&str>) =
        references.into_iter().partition(|name| linked.is_some_and(|own| own == *name));
    let (&[to], &[from]) = (&targets[..], &hosts[..]) else { return Err("it does not link two resources".to_owned()) };
    if catalog().attribute(known.name, to).notes.trips.is_some() && catalog().respell(target) != target.as_str() {
        return Err(respelled(to));
    }
    let ends = [(from, host), (to, target)];
    accepted(known, ends.into_iter().map(|(name, id)| (name.to_owned(), catalog().respell(id).into())).collect())
}

fn accepted(known: &TerraformType, arguments: Arguments) -> Result<Arguments, String> {
    match catalog().refusals(known.name, &arguments.clone().into(), &[]).into_iter().next() {
        Some(refusal) => Err(refusal),
        None => Ok(arguments),
    }
}

/// Children get blocks of their own, unless the provider would remove those that their parent does not declare.
fn is_inline(known: &TerraformType, name: &str) -> bool {
    catalog().inline(known.name).is_some_and(|inline| inline.block == top(name))
        && catalog().settable(known.name, top(name)).is_some_and(|it| it.is_computed)
}

fn top(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

fn tags(id: &ResourceId, body: &Value) -> Value {
    let path = catalog().arm_of(id).and_then(|arm| arm.habits.tags.as_deref()).unwrap_or("tags");
    let all = select(body, path).into_iter().flatten().filter_map(Value::as_object).flatten();
    all.filter(|(key, _)| !is_hidden_tag(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Why a value is written.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Needed,
    /// The plan is the same without it, so it gives way in a conflict.
    Spare,
    /// It is what Azure means by silence, but not the provider's default. It is no reason to write its block.
    Implied,
    /// It is the provider's default, and is written only where another argument needs it.
    Default,
}

/// The resource's block, or one of a repeated block.
struct Draft<'a> {
    known: &'a TerraformType,
    reads: &'a BTreeMap<String, Absent>,
    /// Its path: empty, or with a final dot.
    holder: String,
    /// By their paths from this block, which pass through single blocks.
    entries: BTreeMap<String, (Value, Standing)>,
    /// The single blocks that the provider will read, though all in them may be at its default.
    present: BTreeSet<String>,
}

impl<'a> Draft<'a> {
    fn new(known: &'a TerraformType, reads: &'a BTreeMap<String, Absent>, holder: &str) -> Self {
        Self { known, reads, holder: holder.to_owned(), entries: BTreeMap::new(), present: BTreeSet::new() }
    }

    fn path(&self, name: &str) -> String {
        format!("{}{name}", self.holder)
    }

    fn settable(&self, name: &str) -> Option<&'static Settable> {
        catalog().settable(self.known.name, &self.path(name))
    }

    /// Whether this argument is written, or anything in this block.
    fn has(&self, name: &str) -> bool {
        let mut within = self.entries.iter().filter(|(own, _)| *own == name || holders(own).any(|own| own == name));
        within.any(|(_, (_, standing))| *standing != Standing::Default)
    }

    /// Takes an attribute's reading. `body` is where it was read, if that is kept.
    fn read(
        &mut self,
        name: &str,
        attribute: &Attribute,
        reading: &[Value],
        body: Option<&Value>,
    ) -> Result<(), String> {
        let is_list = reading.len() > 1 || body.and_then(|body| is_list_in_azure(attribute, body)) == Some(true);
        let names = attribute.names(name).filter_map(|name| Some((name, self.settable(name)?)));
        let best = names.min_by_key(|(_, it)| (it.is_deprecated(), (it.form == Form::List) != is_list));
        let Some((name, settable)) = best.filter(|(name, it)| !self.is_replaced(name, it)) else { return Ok(()) };
        if reading.is_empty() {
            return self.read_silence(name, attribute, settable);
        }
        let is_like = |value: &&Value| attribute.likeness(&attribute.items(value), reading) == Likeness::Same;
        let implied = attribute.absent.default.as_ref().filter(is_like);
        // Such as an identity of the type `None`, which the provider knows only as no block.
        if implied.is_some_and(|implied| settable.fit(implied).is_err()) {
            return Ok(());
        }
        let is_zero = reading.iter().all(|it| *it == false || *it == 0);
        if !is_zero && holders(name).all(|holder| self.settable(holder).is_some_and(|it| !it.is_computed)) {
            self.present.extend(holders(name).map(str::to_owned));
        }
        let (value, standing) = match (settable.default_value().filter(is_like), implied) {
            (Some(default), _) => (default.clone(), Standing::Implied),
            (None, Some(implied)) => (implied.clone(), Standing::Implied),
            (None, None) => {
                let gives_way = settable.is_computed || settable.is_deprecated() || !attribute.notes.unless.is_empty();
                let value = self.value(name, attribute, settable, reading, body)?;
                (value, if gives_way { Standing::Spare } else { Standing::Needed })
            }
        };
        self.put(name, settable, &value, standing)
    }

    /// Where Azure says nothing the provider mostly reads a zero, and would then plan its default.
    fn read_silence(&mut self, name: &str, attribute: &Attribute, settable: &Settable) -> Result<(), String> {
        let learned = self.reads.get(&self.path(name)).filter(|it| !it.is_unknown);
        let absent = learned.unwrap_or(&attribute.absent);
        let is_zero = !absent.is_unknown && (learned.is_some() || !absent.is_computed);
        let value = absent.default.clone().or_else(|| zero(settable.form).filter(|_| is_zero));
        match value {
            Some(value) if settable.is_required && settable.form == Form::Text && is_empty(&value) => Ok(()),
            Some(value) if settable.fit(&value).is_ok() => self.put(name, settable, &value, Standing::Implied),
            Some(_) if learned.is_some() && settable.default_value().is_some() && !name.contains('.') => {
                Err(format!("Azure has no value for `{}`, and the provider would set one", self.path(name)))
            }
            _ => Ok(()),
        }
    }

    fn give_uncompared(&mut self, body: &Value) -> Result<(), String> {
        for (terraform_type, holder, name, path) in UNCOMPARED {
            if (terraform_type, holder) == (self.known.name, &self.holder) {
                self.give(name, select(body, path).into_iter().flatten().cloned().collect())?;
            }
        }
        Ok(())
    }

    /// Takes a value that no mapping names, if the type has such an argument.
    fn give(&mut self, name: &str, value: Value) -> Result<(), String> {
        let settable = self.settable(name).filter(|_| !is_empty(&value) && !self.has(name));
        settable.map_or(Ok(()), |settable| self.put(name, settable, &value, Standing::Needed))
    }

    fn is_replaced(&self, name: &str, settable: &Settable) -> bool {
        let is_current =
            |twin: &String| catalog().settable(self.known.name, twin).is_some_and(|it| !it.is_deprecated());
        let is_former = |it: &Settable| it.is_deprecated() && it.is_computed;
        holders(name).filter_map(|holder| self.settable(holder)).chain([settable]).any(is_former)
            || settable.is_deprecated() && self.known.twins(&self.path(name)).iter().any(is_current)
    }

    /// A reading as one value of the argument.
    fn value(
        &self,
        name: &str,
        attribute: &Attribute,
        settable: &Settable,
        reading: &[Value],
        body: Option<&Value>,
    ) -> Result<Value, String> {
        let path = self.path(name);
        match (&attribute.transform.shape, attribute.transform.meaning) {
            (Shape::Blocks(blocks), _) => {
                // A body keeps the elements themselves only if they hold no free text.
                let elements = body.map(|body| attribute.path.values(body)).filter(|it| it.len() == reading.len());
                let block = |(at, own): (usize, &Value)| {
                    let mut draft = Draft::new(self.known, self.reads, &format!("{path}."));
                    let element = elements.as_ref().map(|elements| elements[at]);
                    for (name, member) in &blocks.members {
                        draft.read(name, member, own[name].as_array().map_or(&[], Vec::as_slice), element)?;
                    }
                    draft.give_uncompared(element.unwrap_or(&Value::Null))?;
                    draft.settle().map(|()| draft.nested())
                };
                reading.iter().enumerate().map(block).collect()
            }
            _ if hides(&path, &reading.into()) => Err(secret(&path)),
            (Shape::Split(separator), _) if settable.form == Form::Text => {
                let mut parts: Vec<String> = reading.iter().map(text).collect();
                let given = parts.join(separator);
                parts.sort();
                let spellings = [given.clone(), parts.join(separator), parts.join(&format!("{separator} "))];
                Ok(spellings.into_iter().find(|it| settable.fit(&it.as_str().into()).is_ok()).unwrap_or(given).into())
            }
            // A reading has lost a document's empty members, and whether it was a list.
            (_, Meaning::Json) if settable.form == Form::Text => {
                match body.map(|body| (attribute.path.values(body), is_list_in_azure(attribute, body) == Some(true))) {
                    Some((found, true)) if !found.is_empty() => {
                        Ok(Value::from_iter(found.into_iter().cloned()).to_string().into())
                    }
                    Some((found, false)) if found.len() == 1 => Ok(text(found[0]).into()),
                    _ => Err(unknown(&path)),
                }
            }
            (_, Meaning::Location) => Ok(reading.iter().map(|it| Meaning::Location.sure(&text(it))).collect()),
            _ => Ok(reading.into()),
        }
    }

    fn put(&mut self, name: &str, settable: &Settable, value: &Value, standing: Standing) -> Result<(), String> {
        let path = self.path(name);
        let lone =
            value.as_array().filter(|it| it.len() == 1 && settable.form != Form::List).map_or(value, |it| &it[0]);
        let is_default = !settable.is_required
            && match settable.default_value() {
                Some(default) => text(default) == text(lone),
                None => Some(lone) == zero(settable.form).as_ref() && !settable.is_default_unknown(),
            };
        let fitted = match settable.fit(value) {
            Ok(fitted) => fitted,
            Err(_) if is_default || settable.is_computed && !hides(&path, value) => return Ok(()),
            Err(reason) => return Err(format!("for `{path}`, {reason}")),
        };
        let is_respelled = lone.as_str().is_some_and(|it| it.starts_with('/') && fitted != it);
        let standing = match standing {
            _ if is_default => Standing::Default,
            Standing::Implied if settable.is_computed => Standing::Default,
            Standing::Needed | Standing::Spare if hides(&path, &fitted) => return Err(secret(&path)),
            // Azure's own choices, such as `$account-encryption-key`, may fail a check that is meant for people's.
            _ if settable.is_computed && (settable.has_own_check() || is_respelled) => Standing::Default,
            _ if is_respelled && catalog().replacing(self.known.name).any(|own| own == path) => {
                return Err(respelled(&path));
            }
            other => other,
        };
        self.entries.insert(name.to_owned(), (fitted, standing));
        Ok(())
    }

    /// Decides which single blocks are written, and fails if one of them has an argument that cannot be known.
    fn settle(&mut self) -> Result<(), String> {
        let is_reason = |standing: &Standing| matches!(standing, Standing::Needed | Standing::Spare);
        let reasons = self.entries.iter().filter(|(_, (_, standing))| is_reason(standing));
        let present = reasons.flat_map(|(name, _)| holders(name)).chain(self.present.iter().map(String::as_str));
        let blocks: BTreeSet<String> = present.map(|it| format!("{it}.")).chain([String::new()]).collect();
        let mut blocks = Vec::from_iter(blocks);
        let mut next = 0;
        while let Some(block) = blocks.get(next).cloned() {
            next += 1;
            for (own, settable) in catalog().settables(self.known.name, self.path(&block).trim_end_matches('.')) {
                let name = format!("{block}{own}");
                if blocks.contains(&format!("{name}.")) || self.entries.contains_key(&name) {
                    continue;
                }
                if settable.is_required && settable.form == Form::Block {
                    blocks.push(format!("{name}."));
                } else if settable.is_required
                    || !settable.is_computed && self.is_out_of_sight(&self.path(&name), settable)
                {
                    return Err(unknown(&self.path(&name)));
                }
            }
        }
        let is_written = |name: &str| holders(name).all(|holder| blocks.contains(&format!("{holder}.")));
        self.entries.retain(|name, _| is_written(name));
        for block in blocks.iter().filter_map(|block| block.strip_suffix('.')) {
            self.entries.insert(block.to_owned(), (vec![Arguments::new()].into(), Standing::Needed));
        }
        Ok(())
    }

    /// Whether the provider reads something there that the body does not tell. An apply would then unset it.
    fn is_out_of_sight(&self, path: &str, settable: &Settable) -> bool {
        let (name, table) = (self.known.name, self.known.table());
        let is_seen =
            |path: &str| catalog().compares(name, path) && catalog().attribute(name, path).path.child.is_none();
        let is_given = UNCOMPARED.iter().any(|it| it.0 == name && format!("{}{}", it.1, it.2) == path);
        // A block is not there without what it requires.
        let is_absent = catalog().required(name, path).iter().any(|member| is_seen(&format!("{path}.{member}")));
        if is_seen(path) || is_given || is_absent || self.is_replaced(&path[self.holder.len()..], settable) {
            return false;
        }
        let is_here = |own: &str| own == path || holders(own).any(|holder| holder == path);
        let is_skipped = |reason: &Reason| matches!(reason, Reason::Unverified | Reason::Costly | Reason::Moves);
        table.attributes.iter().any(|(own, it)| it.path.child.is_some() && is_here(own))
            || table.left_out.iter().any(|(own, reason)| is_skipped(reason) && is_here(&own.replace("[]", "")))
            || self.reads.keys().any(|own| is_here(own) && !is_seen(own))
    }

    /// Drops what is spare and writes what is a default, wherever the provider then refuses less.
    fn resolve(&mut self) {
        let refusals = |draft: &Self| catalog().refusals(draft.known.name, &draft.nested().into(), &[]).len();
        let mut least = refusals(self);
        let mut entries = Vec::from_iter(self.entries.clone());
        entries.sort_by_key(|(name, _)| !self.settable(name).is_some_and(Settable::is_deprecated));
        for (name, (value, standing)) in entries {
            if least > 0 && standing != Standing::Needed {
                let other = if standing == Standing::Default { Standing::Needed } else { Standing::Default };
                self.entries.insert(name.clone(), (value.clone(), other));
                match refusals(self) {
                    fewer if fewer < least => least = fewer,
                    _ => drop(self.entries.insert(name, (value, standing))),
                }
            }
        }
    }

    /// A block sorts before its members, so it is there when they come.
    fn nested(&self) -> Arguments {
        let mut top = Value::from(Arguments::new());
        for (name, (value, _)) in self.entries.iter().filter(|(_, (_, standing))| *standing != Standing::Default) {
            let (holder, own) = name.rsplit_once('.').unwrap_or(("", name));
            let block = holder.split_terminator('.').try_fold(&mut top, |block, key| block.get_mut(key)?.get_mut(0));
            if let Some(Value::Object(block)) = block {
                block.insert(own.to_owned(), value.clone());
            }
        }
        top.as_object_mut().map(std::mem::take).unwrap_or_default()
    }
}

/// The blocks that a dotted path passes through.
fn holders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(end, _)| &path[..end])
}

fn zero(form: Form) -> Option<Value> {
    match form {
        Form::Switch => Some(false.into()),
        Form::Number => Some(0.into()),
        Form::Text => Some("".into()),
        Form::List => Some(Value::Array(Vec::new())),
        Form::Map | Form::Block | Form::Blocks => None,
    }
}

/// Azure has some values as one text or as a list, and the provider has an argument for each.
pub fn is_list_in_azure(attribute: &Attribute, body: &Value) -> Option<bool> {
    let at = |route: &str| route.split('.').try_fold(body, |value, key| field(value.as_object()?, key));
    attribute.path.text.split('|').filter_map(at).find(|value| !is_empty(value)).map(Value::is_array)
}

fn hides(path: &str, value: &Value) -> bool {
    fn under(names: &[&str], value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| under(names, item)),
            Value::Object(fields) => fields.iter().any(|(name, field)| under(&[names, &[name]].concat(), field)),
            scalar => !is_empty(scalar) && Secrets::default().hides(names, scalar),
        }
    }
    under(&path.split('.').collect::<Vec<_>>(), value)
}

fn secret(path: &str) -> String {
    format!("`{path}` may hold a secret")
}

fn respelled(path: &str) -> String {
    format!("Azure spells `{path}` as the provider does not take it, so the plan may replace the resource")
}

fn unknown(path: &str) -> String {
    format!("`{path}` cannot be known from what azdrift reads")
}

#[cfg(test)]
mod tests;
