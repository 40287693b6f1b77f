use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::{Exit, output};
use crate::catalog::{Attribute, Class, Reason, Secrecy, TerraformType, Tier, catalog};
use crate::compare;

const EXAMPLES: &str = "\
Examples:
  azdrift types
  azdrift types azurerm_subnet
  azdrift types storage --format json";

/// List the azurerm types, and how closely each is checked.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only types whose name holds this text. A type's whole name also lists its attributes.
    filter: Option<String>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

#[derive(Serialize)]
struct Row {
    terraform_type: &'static str,
    tier: Tier,
    /// For a facet, its host's.
    arm_type: Option<&'static str>,
    /// It is a setting of another resource.
    facet: bool,
    attributes: Vec<&'static str>,
    reason: Option<&'static str>,
    #[serde(flatten)]
    detail: Option<Detail>,
}

/// Of the type that was named in full.
#[derive(Serialize)]
struct Detail {
    compared: Vec<Compared>,
    not_compared: Vec<NotCompared>,
}

#[derive(Serialize)]
struct Compared {
    attribute: String,
    path: String,
    /// Its values may be held only as digests.
    free_text: bool,
    /// It is compared only where all of these hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    only_if: Vec<String>,
}

#[derive(Serialize)]
struct NotCompared {
    /// `*` stands for all that are not listed.
    attribute: &'static str,
    reason: Reason,
}

impl Detail {
    fn of(known: &'static TerraformType) -> Self {
        let lines = |(name, attribute): (String, &'static Attribute)| {
            attribute.with_members(&name).into_iter().map(|(name, attribute)| Compared {
                only_if: compare::conditions(&name, attribute),
                attribute: name,
                path: attribute.path.text.to_owned(),
                free_text: attribute.transform.secrecy != Secrecy::Open && attribute.blocks().is_none(),
            })
        };
        let mut compared: Vec<_> =
            known.attributes().iter().map(|(name, it)| (name.clone(), it)).flat_map(lines).collect();
        if let Some(inline) = known.mapping.children() {
            let (block, path) = (&inline.block, format!("properties.{}", inline.collection()));
            compared.push(Compared { attribute: format!("{block}[]"), path, free_text: false, only_if: Vec::new() });
            compared.extend(
                known.inline_attributes(block).map(|(name, it)| (format!("{block}[].{name}"), it)).flat_map(lines),
            );
        }
        compared.retain(|_| known.tier() == Tier::Compared);
        let table = known.table();
        let left_out =
            table.left_out.iter().map(|(name, reason)| (*name, *reason)).chain(table.whole.map(|it| ("*", it)));
        Self { compared, not_compared: left_out.map(|(attribute, reason)| NotCompared { attribute, reason }).collect() }
    }

    fn write(&self, out: &mut impl Write, terraform_type: &str) -> std::io::Result<()> {
        let names = self.compared.iter().map(|it| it.attribute.len());
        let width = names.chain(self.not_compared.iter().map(|it| it.attribute.len())).max().unwrap_or_default();
        if !self.compared.is_empty() {
            writeln!(out, "\nCompared in {terraform_type}, beside tags and location:")?;
        }
        for Compared { attribute, path, free_text, only_if } in &self.compared {
            let digest = if *free_text { "  (by digest)" } else { "" };
            let limit = if only_if.is_empty() { String::new() } else { format!("  (if {})", only_if.join(" and ")) };
            writeln!(out, "  {attribute:<width$}  {path}{digest}{limit}")?;
        }
        if !self.not_compared.is_empty() {
            writeln!(out, "\nNot compared in {terraform_type}:")?;
        }
        for NotCompared { attribute, reason } in &self.not_compared {
            writeln!(out, "  {attribute:<width$}  {reason}: {}", reason.in_words())?;
        }
        Ok(())
    }
}

impl Row {
    fn of(known: &'static TerraformType, filter: &str) -> Self {
        Self {
            terraform_type: known.name,
            tier: known.tier(),
            arm_type: Some(known.arm_type.as_str()).filter(|arm_type| !arm_type.is_empty()),
            facet: known.class == Class::Facet,
            attributes: known
                .attributes()
                .keys()
                .filter(|_| known.tier() == Tier::Compared)
                .map(String::as_str)
                .collect(),
            reason: (known.tier() == Tier::Unchecked).then(|| known.unchecked_because()),
            detail: (known.name == filter).then(|| Detail::of(known)),
        }
    }
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let filter = self.filter.unwrap_or_default().to_lowercase();
        let rows: Vec<Row> = catalog()
            .terraform_types()
            .filter(|known| known.name.contains(&filter))
            .map(|known| Row::of(known, &filter))
            .collect();
        output::print(|out| match self.format {
            Format::Json => writeln!(out, "{:#}", serde_json::json!({"types": rows})),
            Format::Table => write_table(out, &rows),
        })?;
        Ok(Exit::Clean)
    }
}

fn write_table(out: &mut impl Write, rows: &[Row]) -> std::io::Result<()> {
    for row in rows {
        let setting = if row.facet { "a setting of " } else { "" };
        let detail = row.reason.map_or_else(|| format!("{setting}{}", row.arm_type.unwrap_or_default()), str::to_owned);
        writeln!(out, "{:<15} {}  ({detail})", row.tier, row.terraform_type)?;
    }
    let [compared, existence, unchecked] = [Tier::Compared, Tier::ExistenceOnly, Tier::Unchecked]
        .map(|tier| rows.iter().filter(|row| row.tier == tier).count());
    writeln!(out, "{} types: {compared} compared, {existence} existence only, {unchecked} unchecked.", rows.len())?;
    rows.iter().try_for_each(|row| row.detail.iter().try_for_each(|detail| detail.write(out, row.terraform_type)))
}
