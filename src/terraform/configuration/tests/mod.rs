mod defaults;
mod files;
mod language;
mod limits;
mod oracle;
mod refactoring;
mod survey;
mod variables;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Configuration, Declared, Fate, Reader, Root};
use crate::terraform::state::{self, State};

const GROUPS: &str = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups";

/// A repository whose root module is at its top.
struct Repository {
    _folder: TempDir,
    root: Root,
}

impl Repository {
    fn of(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (data_directory, workspace) = (top.join(".terraform"), Some("prod".to_owned()));
        let root = Root { boundary: top.clone(), directory: top, data_directory, workspace, ..Root::default() };
        let repository = Self { _folder: folder, root };
        files.iter().for_each(|(name, text)| repository.write(name, text));
        repository
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.boundary.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn read(&self) -> Configuration {
        self.read_with(&[])
    }

    /// The state has a resource group of each name, at its address.
    fn read_with(&self, groups: &[(&str, &str)]) -> Configuration {
        Reader::default().read(&self.root, &state_of(groups))
    }
}

fn state_of(groups: &[(&str, &str)]) -> State {
    let resource = |(address, name): &(&str, &str)| {
        let (module, own) = address.split_once("azurerm_resource_group.").unwrap();
        let (own, key) = own.trim_end_matches(']').split_once('[').unwrap_or((own, "null"));
        let key: Value = serde_json::from_str(key).unwrap();
        json!({
            "module": module.trim_end_matches('.').trim_end_matches(".data").trim_start_matches("data"),
            "mode": if module.ends_with("data.") { "data" } else { "managed" },
            "type": "azurerm_resource_group", "name": own,
            "instances": [{"index_key": key, "attributes": {"id": format!("{GROUPS}/{name}"), "name": name}}],
        })
    };
    let document = json!({"version": 4, "resources": groups.iter().map(resource).collect::<Vec<_>>()});
    state::read(document.to_string().as_bytes(), &Default::default()).unwrap()
}

fn group(name: &str, body: &str) -> String {
    format!("resource \"azurerm_resource_group\" \"{name}\" {{\n{body}\n}}\n")
}

impl Configuration {
    #[track_caller]
    fn declared(&self, address: &str) -> &Declared {
        let declared = self.instances.get(&address.parse().unwrap());
        declared.unwrap_or_else(|| panic!("{address} is not among {:?}; gaps: {:?}", self.addresses(), self.gaps))
    }

    #[track_caller]
    fn tags(&self, group: &str) -> Value {
        self.declared(&format!("azurerm_resource_group.{group}")).values.value()["tags"].take()
    }

    fn addresses(&self) -> Vec<String> {
        let mut addresses: Vec<_> = self.instances.keys().map(ToString::to_string).collect();
        addresses.sort();
        addresses
    }

    fn fate_of(&self, address: &str) -> &'static str {
        match self.fate(&address.parse().unwrap()) {
            Fate::Kept(_, Some(_)) => "kept",
            Fate::Kept(_, None) => "perhaps kept",
            Fate::Forgotten => "forgotten",
            Fate::Destroyed => "destroyed",
            Fate::Unseen => "unseen",
            Fate::Unreadable => "unreadable",
        }
    }
}

/// The value of each expression beside the `declarations`, or `None` where it is unknown.
fn evaluate(declarations: &str, expressions: &[&str]) -> Vec<Option<Value>> {
    let tags = expressions.iter().enumerate().map(|(at, it)| format!("t{at} = jsonencode(\n{it}\n)\n"));
    let main = declarations.to_owned() + &group("probe", &format!("tags = {{\n{}}}", String::from_iter(tags)));
    let configuration = Repository::of(&[("main.tf", &main)]).read();
    let gaps = configuration.gaps.iter().map(|gap| &gap.reason);
    assert_eq!(gaps.collect::<Vec<_>>(), [""; 0]);
    let tags = configuration.tags("probe");
    (0..expressions.len()).map(|at| Some(serde_json::from_str(tags[format!("t{at}")].as_str()?).unwrap())).collect()
}
