//! The part of migration 7 that SQL cannot do: it takes out of the stored JSON what may no longer be shown.

use anyhow::Result;
use futures::TryStreamExt;
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, query, query_as, query_scalar};

use super::Dialect;
use crate::catalog::catalog;
use crate::model::body::{self, BODY};
use crate::model::change::Change;
use crate::model::credentials::{credential_at, without_credentials};
use crate::model::digest::Seal;
use crate::model::secrets::{HIDDEN, Secrets, without_keys};

pub const MIGRATION: i64 = 7;

/// Only 0.1.0 left an open finding with no `private`.
const FROM_FIRST_RELEASE: &str = "closed_at IS NULL AND private IS NULL AND kind = 'changed'";
const WHOLE_RECORD: &str = "'[' || body || ',' || coalesce(planned, 'null') || ',' || coalesce(private, '{}') || ']'";
const DOCUMENTS: [(&str, &str); 8] = [
    ("findings", "body"),
    ("findings", "planned"),
    ("findings", "private"),
    ("outbox", "message"),
    ("set_aside", "message"),
    ("scans", "report"),
    ("latest", "body"),
    ("estates", "memory"),
];

pub(super) async fn run(connection: &mut AnyConnection, dialect: Dialect) -> Result<()> {
    let mut rows = Rows { connection, dialect };
    rows.edit("findings", ["body", "body"], FROM_FIRST_RELEASE, mark_exposure).await?;
    let raise = format!(
        "UPDATE findings SET severity = 'critical', urgency = urgency - urgency % 10000 + urgency % 100
        WHERE {FROM_FIRST_RELEASE} AND body LIKE '%\"exposes\":true%'"
    );
    query(AssertSqlSafe(raise)).execute(&mut *rows.connection).await?;
    rows.edit("latest", ["body", "body"], "body LIKE '{%'", |report| *report = report["states"].take()).await?;

    let credentials = rename_states(rows.connection).await?;
    for (table, column) in DOCUMENTS {
        let is_of_states = matches!(table, "scans" | "latest" | "estates");
        let scrub = |document: &mut Value| {
            scrub(document, &|text| {
                let text = credentials.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
                if is_of_states { without_credentials(&text) } else { text }
            });
        };
        rows.edit(table, [column, column], &format!("{column} IS NOT NULL"), scrub).await?;
    }
    let hides_a_value = format!("closed_at IS NULL AND {WHOLE_RECORD} LIKE '%{HIDDEN}%'");
    rows.edit("findings", [WHOLE_RECORD, "private"], &hides_a_value, drop_unkeyed_seals).await
}

struct Rows<'c> {
    connection: &'c mut AnyConnection,
    dialect: Dialect,
}

impl Rows<'_> {
    /// Writes the JSON in `from` to the column `to`, in each row where `edit` changes it.
    async fn edit(&mut self, table: &str, [from, to]: [&str; 2], only: &str, edit: impl Fn(&mut Value)) -> Result<()> {
        let (row, row_type) = if self.dialect == Dialect::Sqlite { ("rowid", "INTEGER") } else { ("ctid", "tid") };
        let select = format!("SELECT CAST({row} AS TEXT), {from} FROM {table} WHERE {only}");
        let rows = query_as::<_, (String, String)>(AssertSqlSafe(select)).fetch(&mut *self.connection);
        let edited = rows.try_filter_map(|(row, text)| {
            // A damaged row must not keep the whole database shut.
            let old: Value = serde_json::from_str(&text).unwrap_or_default();
            let mut new = old.clone();
            edit(&mut new);
            std::future::ready(Ok((!old.is_null() && new != old).then(|| (row, new.to_string()))))
        });
        for (place, text) in edited.try_collect::<Vec<_>>().await? {
            let update = format!("UPDATE {table} SET {to} = $2 WHERE {row} = CAST($1 AS {row_type})");
            query(AssertSqlSafe(update)).bind(place).bind(text).execute(&mut *self.connection).await?;
        }
        Ok(())
    }
}

/// Returns the credentials that were in the states' names, longest first.
async fn rename_states(connection: &mut AnyConnection) -> Result<Vec<String>> {
    let names = query_scalar("SELECT state FROM findings WHERE state IS NOT NULL UNION SELECT state FROM holdings");
    let (names, mut credentials): (Vec<String>, Vec<String>) = (names.fetch_all(&mut *connection).await?, Vec::new());
    for (name, at) in names.iter().filter_map(|name| Some((name, credential_at(name)?))) {
        let rename = query("UPDATE findings SET state = $2 WHERE state = $1").bind(name);
        rename.bind(without_credentials(name)).execute(&mut *connection).await?;
        // Two old names may have one new name, and the next scan stores what that state holds.
        query("DELETE FROM holdings WHERE state = $1").bind(name).execute(&mut *connection).await?;
        credentials.push(name[at..].to_owned());
    }
    credentials.sort_by_key(|credential| std::cmp::Reverse(credential.len()));
    Ok(credentials)
}

/// Whoever acknowledged the finding saw these values, so the next scan's word that they expose is no news.
fn mark_exposure(finding: &mut Value) {
    let Some(known) = finding["terraform_type"].as_str().and_then(|name| catalog().terraform(name)) else { return };
    let changes: Vec<Change> = serde_json::from_value(finding["changes"].clone()).unwrap_or_default();
    let exposes = |it: &Change| known.exposed_by(&it.attribute.names(), [&it.state, &it.azure], &|_| Vec::new());
    if finding["from_plan"] != true && changes.iter().any(|change| exposes(change).is_some()) {
        (finding["exposes"], finding["severity"]) = (true.into(), "critical".into());
    }
}

/// Returns whether it hid a change's value somewhere in `value`.
fn scrub(value: &mut Value, clean: &impl Fn(&str) -> String) -> bool {
    // `(declared)` stands for a whole resource, whose address may have any word in it.
    let is_change = value.get("azure").is_some() && value["configuration"] != "(declared)";
    if let Some(old) = is_change.then(|| serde_json::from_value::<Change>(value.clone()).ok()).flatten() {
        let new = json!(concealed(old));
        return std::mem::replace(value, new) != *value;
    }
    let mut has_hidden = false;
    match value {
        Value::String(text) => *text = clean(text),
        Value::Array(items) => items.iter_mut().for_each(|item| has_hidden |= scrub(item, clean)),
        Value::Object(fields) => {
            *fields = std::mem::take(fields).into_iter().map(|(name, field)| (clean(&name), field)).collect();
            fields.values_mut().for_each(|field| has_hidden |= scrub(field, clean));
        }
        _ => {}
    }
    for (name, fact) in value.get_mut("facts").and_then(Value::as_object_mut).into_iter().flatten() {
        *fact = Secrets::default().show(&[name], fact);
    }
    if let Some(Value::String(error)) = value.pointer_mut("/activity/error") {
        let (code, message) = error.split_once(": ").unwrap_or((error, ""));
        *error = without_keys(code, message);
    }
    // A step may quote the value that is now hidden.
    if let Some(Value::Array(steps)) = value.pointer_mut("/remedy/steps").filter(|_| has_hidden) {
        steps.retain(|step| step.as_str().is_some_and(|step| !step.contains('"')));
    }
    has_hidden
}

fn concealed(change: Change) -> Change {
    let (names, secrets) = (change.attribute.names(), Secrets::default());
    let digested =
        |value: &Value| if names[0] == BODY { body::digested(&names, value, &secrets) } else { value.clone() };
    let (state, azure) = (digested(&change.state), digested(&change.azure));
    Change { state, azure, configuration: change.configuration.as_ref().map(digested), ..change.clone() }
        .concealed(&secrets)
}

/// Turns a [`WHOLE_RECORD`] into its `private`.
fn drop_unkeyed_seals(record: &mut Value) {
    let seal = |change: &Value| json!(change["azure"].to_string().contains(HIDDEN).then_some(Seal::LOST));
    let changes = [0, 1].into_iter().filter_map(|account| record[account]["changes"].as_array()).flatten();
    let (seals, mut private) = (changes.map(seal).collect(), record[2].clone());
    private["seals"] = seals;
    for pair in private.get_mut("gained").and_then(Value::as_array_mut).into_iter().flatten() {
        pair[1] = seal(&pair[0]);
    }
    *record = private;
}
