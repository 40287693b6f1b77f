//! What a name stands for in Terraform: variables, locals, outputs, and other resources.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::super::declaration::is_meta;
use super::super::files::Files;
use super::super::functions::path;
use super::super::module::{Named, Resource};
use super::super::screening::Screened;
use super::super::syntax::{Access, Block, Expr};
use super::super::tree::ModuleNode;
use super::super::value::{Fields, Outcome, Stop, Vagueness, Value};
use super::super::variables::RootVariables;
use super::super::{Ignores, Root};
use super::remote_state::{REMOTE_STATE, RemoteStates};
use super::{DataFiles, Dialect, Disk, Evaluator, Scope};
use crate::catalog::{Class, catalog};
use crate::model::address::{Address, Mode, Module};
use crate::model::projection::Projection;
use crate::model::report::Source;
use crate::model::resource_id::ResourceId;
use crate::model::secrets::{Secrets, names_a_secret};

pub struct Terraform<'a> {
    pub(super) root: &'a Root,
    pub(super) variables: &'a RootVariables,
    data: &'a DataFiles,
    files: Files,
    /// Each file that a function looked for, there or not, and each folder that `fileset` listed.
    pub files_read: BTreeSet<PathBuf>,
    /// What each resource's `.id` stands for.
    ids: &'a HashMap<Address, &'a str>,
    /// What the state has of the values that providers work out.
    pub computed: Option<&'a HashMap<Address, &'a Projection>>,
    pub remote: Option<&'a RemoteStates>,
    /// `Value::Module` is an index into these. The root is the first.
    pub modules: Vec<ModuleInstance<'a>>,
    /// `Value::Resource` is an index into these.
    pub resources: Vec<ResourceInstance<'a>>,
    /// The defaults of the root's variables are unknown if this is false.
    pub trusts_defaults: bool,
    /// A default of a root variable has gone into some value.
    pub has_used_a_default: bool,
    /// Some reference has given a name that Terraform may have in another case.
    pub may_respell: bool,
    /// The arguments that other blocks read, where the provider may give back another value than is written.
    pub(super) read_back: Vec<(&'a Source, Value)>,
}

pub struct ModuleInstance<'a> {
    pub node: &'a ModuleNode,
    pub address: Module,
    pub call: Option<(&'a Block, Scope<'a>)>,
}

#[derive(Clone)]
pub struct ResourceInstance<'a> {
    pub address: Address,
    pub block: &'a Block,
    pub scope: Scope<'a>,
}

impl<'a> Terraform<'a> {
    pub fn new(
        root: &'a Root,
        node: &'a ModuleNode,
        variables: &'a RootVariables,
        ids: &'a HashMap<Address, &'a str>,
        data: &'a DataFiles,
    ) -> Self {
        let modules = vec![ModuleInstance { node, address: Module::default(), call: None }];
        // A link that is committed as `.terraform` must not open what is outside.
        let is_in_place =
            |it: &PathBuf| it.starts_with(&root.boundary) || !root.data_directory.starts_with(&root.boundary);
        let data_directory = root.data_directory.canonicalize().ok().filter(is_in_place);
        Self {
            root,
            variables,
            data,
            files: Files { data_directory, ..Files::of(root) },
            files_read: BTreeSet::new(),
            ids,
            computed: None,
            remote: None,
            modules,
            resources: Vec::new(),
            trusts_defaults: true,
            has_used_a_default: false,
            may_respell: false,
            read_back: Vec::new(),
        }
    }

    fn path(&self, name: &str, at: usize) -> Option<Value> {
        let (root, node) = (&self.root.directory, self.modules[at].node);
        match name {
            "root" => Some(Value::text(".")),
            "cwd" => path::on_this_machine(root),
            // A data directory may be anywhere, and Terraform follows the links in a source.
            "module" => {
                let written = self.source_path(at).filter(|it| path::absolute(root, it) == node.directory);
                written.map(Value::text).or_else(|| path::on_this_machine(&node.directory))
            }
            _ => None,
        }
    }

    /// The sources that lead to a module, joined, if all of them are local.
    fn source_path(&self, at: usize) -> Option<String> {
        let ModuleInstance { call: Some((call, caller)), node, .. } = &self.modules[at] else {
            return Some(".".into());
        };
        let source = call.body.value("source")?.as_text().filter(|_| node.fetched_by.is_none())?;
        Some(path::clean(&format!("{}/{source}", self.source_path(caller.module)?)))
    }
}

impl<'a> Dialect<'a> for Terraform<'a> {
    const SHARES_VALUES: bool = true;

    /// A name that is not declared is unknown, since it may be in a file that could not be read.
    fn reference(
        evaluator: &mut Evaluator<'a, Self>,
        first: &str,
        accesses: &'a [Access],
        at: usize,
    ) -> Outcome<(Value, &'a [Access])> {
        let module = &*evaluator.dialect.modules[at].node.module;
        let ([Access::Name(name), rest @ ..], false) = (accesses, module.is_in_doubt) else {
            return Err(Stop::Unknown);
        };
        let block =
            |types: &'a Named<Named<Resource>>, kind: &str, name: &str| Some(&types.get(kind)?.get(name)?.block);
        let value = match (first, rest) {
            ("var", _) => module.variables.get(name).map(|variable| evaluator.variable(variable, at)),
            ("local", _) => module.locals.get(name).map(|local| {
                evaluator.once(at, &local.source, |this| {
                    let value = this.evaluate(&local.value, &Scope::of(at))?;
                    if names_a_secret(name) { this.screened(&local.source, name, value) } else { Ok(value) }
                })
            }),
            ("module", _) => module.calls.get(name).map(|call| evaluator.instances(call, at)),
            ("path", _) => evaluator.dialect.path(name, at),
            ("terraform", _) => {
                evaluator.dialect.root.workspace.as_deref().filter(|_| &**name == "workspace").map(Value::text)
            }
            ("data", [Access::Name(own), rest @ ..]) => {
                let lookup = block(&module.data_sources, name, own).ok_or(Stop::Unknown)?;
                return Ok((evaluator.instances(lookup, at), rest));
            }
            _ => block(&module.resources, first, name).map(|resource| evaluator.instances(resource, at)),
        };
        Ok((value.ok_or(Stop::Unknown)?, rest))
    }

    fn member(evaluator: &mut Evaluator<'a, Self>, of: &Value, name: &str) -> Outcome {
        match of {
            Value::Module(at) => evaluator.output(*at, name),
            Value::Resource(at) => evaluator.exported(*at, name),
            other => other.field(name),
        }
    }

    fn disk(&mut self, _: usize) -> Option<Disk<'_>> {
        Some(Disk { base: &self.root.directory, files: &self.files, data: self.data, read: &mut self.files_read })
    }

    /// A guess counts as the default of a root's variable does.
    fn takes_a_guess(&mut self) -> bool {
        self.has_used_a_default = true;
        self.trusts_defaults
    }
}

impl<'a> Evaluator<'a, Terraform<'a>> {
    /// Pays for finding one of a block's arguments by its name.
    pub(super) fn search(&mut self, block: &Block) -> Outcome<()> {
        self.spend(1 + (block.body.attributes.len() + block.body.blocks.len()) / 64)
    }

    pub(super) fn variable(&mut self, variable: &'a Block, at: usize) -> Value {
        self.once(at, &variable.source, |this| {
            let (name, body) = (&variable.labels[0], &variable.body);
            if is_hidden(variable) {
                this.secrets += 1;
                return Err(Stop::Unknown);
            }
            // A default or a `.tfvars` file refers to nothing, so any scope serves.
            let given = match this.dialect.modules[at].call.clone() {
                Some((call, scope)) => {
                    this.search(call)?;
                    call.body.attribute(name).map(|input| this.attribute(input, &scope))
                }
                None if this.dialect.variables.doubted.contains(name) && !this.dialect.takes_a_guess() => {
                    Some(Value::Unknown)
                }
                None => {
                    this.dialect.variables.settings.get(name).map(|setting| this.attribute(setting, &Scope::of(at)))
                }
            };
            let value = match given.filter(|value| !value.is_null() || !body.may_differ_from("nullable", true)) {
                Some(value) => value,
                None => this.default(body.value("default").ok_or(Stop::Unknown)?, at)?,
            };
            let value = body.value("type").map_or(Ok(value.clone()), |kind| this.convert(value, kind, at))?;
            // What a module is given has been screened where it came in, but for its new name.
            if at == 0 || names_a_secret(name) { this.screened(&variable.source, name, value) } else { Ok(value) }
        })
    }

    fn screened(&mut self, definition: &Source, name: &str, value: Value) -> Outcome {
        self.recalled(definition, std::slice::from_ref(&value), |this| {
            this.spend(value.breadth())?;
            let Screened { value, had_secrets } = Screened::of(name, value.clone());
            this.secrets += usize::from(had_secrets);
            Ok(value)
        })
    }

    /// The default of a variable of the module instance `at`, or of one of the variable's `optional` attributes.
    pub(super) fn default(&mut self, default: &'a Expr, at: usize) -> Outcome {
        let is_root = self.dialect.modules[at].call.is_none();
        self.dialect.has_used_a_default |= is_root;
        if is_root && !self.dialect.trusts_defaults {
            Ok(Value::Unknown)
        } else {
            self.evaluate(default, &Scope::of(at))
        }
    }

    fn output(&mut self, at: usize, name: &str) -> Outcome {
        let module = &*self.dialect.modules[at].node.module;
        self.secrets += usize::from(module.outputs.get(name).is_some_and(is_hidden));
        let output = module.outputs.get(name).filter(|output| !is_hidden(output) && !module.is_in_doubt);
        let value = output.and_then(|output| output.body.attribute("value")).ok_or(Stop::Unknown)?;
        Ok(self.once(at, &value.source, |this| this.evaluate(&value.value, &Scope::of(at))))
    }

    /// The ID of a resource that the state lacks, if its name is known.
    fn id_to_come(&mut self, at: usize) -> Option<Value> {
        let block = &self.dialect.resources[at].address.block;
        catalog()
            .terraform(&block.terraform_type)
            .filter(|it| it.class == Class::Plain && block.mode == Mode::Managed)?;
        Some(Value::Vague(Vagueness::NewId, self.exported(at, "name").ok()?.as_text().ok()?))
    }

    /// A provider may give back a name as Azure spells it, unless another case replaces the resource.
    fn note_spelling(&mut self, address: &Address, attribute: &str, value: &Value) {
        let (Value::Text(written), true) = (value, attribute.ends_with("name")) else { return };
        let Some(id) = self.dialect.ids.get(address).and_then(|id| ResourceId::parse(id)) else { return };
        let block = &address.block;
        self.dialect.may_respell |= id.pairs().any(|(_, own)| own != &**written && own.eq_ignore_ascii_case(written))
            && !(block.mode == Mode::Managed && catalog().minds_case(&block.terraform_type, attribute));
    }

    /// An attribute of another resource, where the provider gives back what was written.
    fn exported(&mut self, at: usize, name: &str) -> Outcome {
        let ResourceInstance { address, block, scope } = self.dialect.resources[at].clone();
        let computed = self.dialect.computed.and_then(|all| all.get(&address)).map(|values| values.value());
        if let Some(value) = computed.as_ref().and_then(|values| values.get(name)) {
            return Value::of_json(value);
        }
        if let (REMOTE_STATE, "outputs", Some(backend)) =
            (&*address.block.terraform_type, name, block.body.attribute("backend"))
        {
            return Ok(self.once(at, &backend.source, |this| this.remote_outputs(block, &scope)));
        }
        if name == "id" {
            return self
                .dialect
                .ids
                .get(&address)
                .map(Value::text)
                .or_else(|| self.id_to_come(at))
                .ok_or(Stop::Unknown);
        }
        self.search(block)?;
        let written = block.body.attribute(name).filter(|_| !is_meta(name)).ok_or(Stop::Unknown)?;
        Ok(self.once(at, &written.source, |this| {
            if Ignores::of(&block.body).touches(name) {
                return Err(Stop::Unknown);
            }
            let value = this.evaluate(&written.value, &scope)?;
            this.spend(value.weight())?;
            this.note_spelling(&address, name, &value);
            let is_plain = |value: &Value| {
                let is_secret = value.to_json().is_ok_and(|json| Secrets::default().hides(&[name], &json));
                value.as_text().is_ok_and(|text| !text.is_empty()) && !is_secret
            };
            match (name, &value) {
                ("location", Value::Text(text)) if address.block.terraform_type.starts_with("azurerm_") => {
                    Ok(Value::text(text.to_lowercase().replace(' ', "")))
                }
                ("tags", Value::Map(tags)) if !tags.members.values().any(Value::is_null) => {
                    let text = |tag: &Value| tag.as_text().map_or(Value::Unknown, Value::Text);
                    Value::map(tags.members.iter().map(|(key, tag)| (key.clone(), text(tag))).collect::<Fields>())
                }
                // A longer list may be a set to the provider, in another order.
                (_, Value::List(items)) if matches!(&items.members[..], [only] if is_plain(only)) => {
                    Ok(value.shapeless())
                }
                _ if is_plain(&value) => Ok(value),
                _ => {
                    this.dialect.read_back.push((&written.source, value));
                    Err(Stop::Unknown)
                }
            }
        }))
    }
}

pub fn is_hidden(block: &Block) -> bool {
    block.body.may_differ_from("sensitive", false) || block.body.may_differ_from("ephemeral", false)
}
