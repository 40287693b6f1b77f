//! The settings that weaken security, and in which direction: `data/exposes.tsv`.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::path::flattened;
use super::weakness::Test;
use super::{Attribute, TerraformType};
use crate::model::projection::{is_empty, select, text};

pub(super) static RULES: LazyLock<HashMap<&str, Vec<Rule>>> = LazyLock::new(|| {
    let mut rules = HashMap::<_, Vec<_>>::new();
    for line in include_str!("data/exposes.tsv").lines().filter(|line| !line.starts_with('#')) {
        let (name, rule) = Rule::parse(line).context(line).expect("the embedded rules are valid, as their tests show");
        rules.entry(name).or_default().push(rule);
    }
    rules
});

pub(super) struct Rule {
    pub attribute: &'static str,
    pub test: Test,
    /// What other attributes must be in Azure. One test may take several.
    pub when: Vec<(Vec<&'static str>, Test)>,
    pub is_for_strangers: bool,
    pub says: &'static str,
}

impl Rule {
    fn parse(line: &'static str) -> Result<(&'static str, Self)> {
        let [name, attribute, test, when, stranger, says, _policy] = line.split('\t').collect::<Vec<_>>()[..] else {
            bail!("not 7 columns")
        };
        let condition = |text: &'static str| {
            let (attributes, test) = text.split_once(':').context("a condition has no test")?;
            Ok((attributes.split('+').collect(), Test::parse(test)?))
        };
        let when = when.split(' ').filter(|text| *text != "-").map(condition).collect::<Result<_>>()?;
        Ok((name, Self { attribute, test: Test::parse(test)?, when, is_for_strangers: stranger == "new", says }))
    }
}

/// Gives an attribute's reading in Azure, from whichever body has it.
pub type Reader<'a> = &'a dyn Fn(&Attribute) -> Vec<Value>;

/// Each of these returns what is exposed, as words that follow "It".
impl TerraformType {
    /// `names` lead from the top of the resource to what changed, which may be a block that holds a setting.
    pub fn exposed_by(&self, names: &[&str], [old, new]: [&Value; 2], azure: Reader<'_>) -> Option<&'static str> {
        let changed = names.join(".");
        self.first_rule(azure, |rule| {
            let spellings = self.spellings(rule.attribute);
            let mut rests = spellings.iter().filter_map(|name| match name.strip_prefix(&changed)? {
                "" => Some(""),
                rest => rest.strip_prefix('.'),
            });
            rests.any(|rest| {
                let [old, new] = [old, new].map(|side| words(select(side, rest).unwrap_or_default()));
                rule.test.weakens(&old, &new)
            })
        })
    }

    /// By a change between two parts of an ARM body, each with the keys that lead to it.
    pub fn exposed_in_body(&self, sides: [&Value; 2], azure: Reader<'_>) -> Option<&'static str> {
        self.first_rule(azure, |rule| {
            let [old, new] = sides.map(|body| {
                self.values(rule.attribute, &|it| if it.path.child.is_none() { it.read(body) } else { Vec::new() })
            });
            rule.test.weakens(&old, &new)
        })
    }

    /// By being there at all.
    pub fn exposed_as_stranger(&self, azure: Reader<'_>) -> Option<&'static str> {
        self.first_rule(azure, |rule| rule.is_for_strangers && rule.test.holds(&self.values(rule.attribute, azure)))
    }

    pub fn may_expose_as_stranger(&self) -> bool {
        RULES.get(self.name).is_some_and(|rules| rules.iter().any(|rule| rule.is_for_strangers))
    }

    fn first_rule(&self, azure: Reader<'_>, fires: impl Fn(&Rule) -> bool) -> Option<&'static str> {
        let with_defaults = |attribute: &Attribute| match azure(attribute) {
            values if values.is_empty() => Vec::from_iter(attribute.absent.default.clone()),
            values => values,
        };
        let is_met = |(names, test): &(Vec<&str>, Test)| {
            test.holds(&names.iter().flat_map(|name| self.values(name, &with_defaults)).collect::<Vec<_>>())
        };
        RULES.get(self.name)?.iter().find(|rule| fires(rule) && rule.when.iter().all(is_met)).map(|rule| rule.says)
    }

    /// The repeated blocks that hold the attribute, and then itself. An inline block has no attribute.
    pub(super) fn chain<'n>(&self, name: &'n str) -> Option<Vec<(&'n str, &Attribute)>> {
        let mut steps = name.split("[].");
        let first = steps.next()?;
        let mut chain = vec![match self.mapping.children_in(first).is_some() {
            true => {
                steps.next().and_then(|name| Some((name, self.inline_attributes(first).find(|it| it.0 == name)?.1)))?
            }
            false => (first, self.attributes().get(first)?),
        }];
        for step in steps {
            chain.push((step, chain.last()?.1.blocks()?.members.get(step)?));
        }
        Some(chain)
    }

    /// As changes may name it, in any provider version.
    fn spellings(&self, name: &str) -> Vec<String> {
        let Some((own, attribute)) = self.chain(name).and_then(|mut chain| chain.pop()) else { return Vec::new() };
        let blocks = name[..name.len() - own.len()].replace("[]", "");
        attribute.names(own).map(|name| format!("{blocks}{name}")).collect()
    }

    fn values(&self, name: &str, read: Reader<'_>) -> Vec<String> {
        let chain = self.chain(name).unwrap_or_default();
        let Some(((_, top), members)) = chain.split_first() else { return Vec::new() };
        let inner = |blocks: Vec<Value>, (name, _): &(&str, _)| {
            blocks.iter().flat_map(|block| flattened(&block[name])).cloned().collect()
        };
        words(&members.iter().fold(read(top), inner))
    }
}

fn words<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    values.into_iter().filter(|value| !is_empty(value)).map(|value| text(value).to_lowercase()).collect()
}
