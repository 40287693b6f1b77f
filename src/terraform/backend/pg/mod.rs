//! Terraform's `pg` backend: a row for each workspace, locked by an advisory lock on the row's ID.

mod settings;

use std::io::Cursor;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use chrono::DateTime;
use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, Row};
use tokio::time::timeout;

use self::settings::ConnectionString;
use super::kind::{Connection, Guard, Kind, Settings, Way};
use super::{Backend, DEFAULT_WORKSPACE, LockStatus, Observation, Opened};
use crate::model::lock::{Lock, Release};

pub static KIND: Kind = Kind {
    blocks: &["pg"],
    schemes: &["pg", "postgres", "postgresql"],
    settings: &[
        Settings("conn_str", Way::Namesake("PG_"), Guard::File),
        Settings("schema_name table_name", Way::Namesake("PG_"), Guard::None),
        Settings("index_name skip_index_creation skip_schema_creation skip_table_creation", Way::Unused, Guard::None),
    ],
    uri: |_| Ok("pg://".to_owned()),
    connect: |it| Box::pin(async move { Ok(Arc::new(Pg::new(it)?) as _) }),
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const QUERY_TIMEOUT: Duration = Duration::from_secs(120);

/// Postgres shows a 64-bit advisory key in two halves.
const HOLDER: &str = "LEFT JOIN pg_catalog.pg_locks held ON held.locktype = 'advisory' AND held.granted \
    AND held.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database()) \
    AND held.objsubid = 1 AND ((held.classid::bigint << 32) | held.objid::bigint) = state.id \
    LEFT JOIN pg_catalog.pg_stat_activity holder ON holder.pid = held.pid";

pub struct Pg {
    options: PgConnectOptions,
    /// With its schema, quoted.
    table: String,
}

impl Pg {
    fn new(Connection { spec, env, .. }: Connection<'_>) -> Result<Self> {
        let settings = ConnectionString::parse(&spec.uri, env)?;
        let schema = settings.get("schema_name", "PG_SCHEMA_NAME").unwrap_or("terraform_remote_state");
        let table = settings.get("table_name", "PG_TABLE_NAME").unwrap_or("states");
        Ok(Self { options: settings.options()?, table: format!("{}.{}", identifier(schema), identifier(table)) })
    }

    async fn select(&self, sql: String, argument: Option<&str>) -> Result<Vec<PgRow>> {
        let unreachable = |cause: String| {
            anyhow!(
                "cannot connect to Postgres ({cause}): check the host, the user, the password and sslmode, which is `require` unless it is set"
            )
        };
        let mut connection = timeout(CONNECT_TIMEOUT, self.options.connect())
            .await
            .map_err(|_| unreachable("it did not answer in time".into()))?
            .map_err(|error| unreachable(error.to_string()))?;
        // A pooler hands this session on to Terraform, so no setting or named statement may outlast the transaction.
        let mut query = sqlx::query(AssertSqlSafe(sql)).persistent(false);
        if let Some(argument) = argument {
            query = query.bind(argument);
        }
        let rows = timeout(QUERY_TIMEOUT, async {
            let mut transaction = connection.begin_with("BEGIN READ ONLY").await?;
            let rows = query.fetch_all(&mut *transaction).await;
            transaction.rollback().await?;
            rows
        });
        let rows = rows.await.ok().context("Postgres did not answer in time: scan again")?;
        connection.close().await.ok();
        rows.map_err(|error| {
            anyhow!(
                "cannot read {} ({error}): check schema_name and table_name, \
                 and that the user has USAGE on the schema and SELECT on the table",
                self.table
            )
        })
    }

    /// One statement, so that the version is that of the `data` returned.
    async fn row(&self, workspace: Option<&str>, data: &str) -> Result<PgRow> {
        let name = workspace.unwrap_or(DEFAULT_WORKSPACE);
        let sql = format!(
            "SELECT {data} AS data, md5(state.data) AS version, pg_is_in_recovery() AS is_replica, held.pid, \
             holder.usename::text AS who, host(holder.client_addr) AS client, \
             extract(epoch FROM holder.backend_start)::bigint AS since \
             FROM {} state {HOLDER} WHERE state.name = $1 LIMIT 1",
            self.table
        );
        self.select(sql, Some(name)).await?.pop().with_context(|| {
            format!("{} has no workspace {name:?}: check the name, or read all with ?workspace=*", self.table)
        })
    }
}

#[async_trait]
impl Backend for Pg {
    fn place(&self, workspace: Option<&str>) -> Option<String> {
        let (host, port, database) = (self.options.get_host(), self.options.get_port(), self.options.get_database());
        Some(format!("pg://{host}:{port}/{database:?}/{}/{workspace:?}", self.table))
    }

    async fn workspaces(&self) -> Result<Vec<Option<String>>> {
        let rows = self.select(format!("SELECT name FROM {}", self.table), None).await?;
        let workspace = |name: String| (name != DEFAULT_WORKSPACE).then_some(name);
        rows.iter().map(|row| Ok(workspace(row.try_get("name")?))).collect()
    }

    async fn open(&self, workspace: Option<&str>) -> Result<Opened> {
        let row = self.row(workspace, "coalesce(state.data, '')").await?;
        let data: String = row.try_get("data")?;
        Ok(Opened { reader: Box::new(Cursor::new(data)), observation: observation(&row)? })
    }

    async fn observe(&self, workspace: Option<&str>) -> Result<Observation> {
        observation(&self.row(workspace, "NULL::text").await?)
    }
}

fn observation(row: &PgRow) -> Result<Observation> {
    let lock = match row.try_get::<Option<i32>, _>("pid")? {
        // A replica does not see the primary's advisory locks.
        _ if row.try_get("is_replica")? => LockStatus::Unknown,
        None => LockStatus::Free,
        Some(pid) => {
            let user: Option<String> = row.try_get("who")?;
            let client: Option<String> = row.try_get("client")?;
            let from = client.map(|client| format!("@{client}")).unwrap_or_default();
            LockStatus::Held(Box::new(Lock {
                id: None,
                who: user.map(|user| user + &from),
                operation: None,
                since: row.try_get::<Option<i64>, _>("since")?.and_then(|seconds| DateTime::from_timestamp(seconds, 0)),
                release: Release::EndSession(pid.into()),
            }))
        }
    };
    Ok(Observation { version: row.try_get("version")?, lock })
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
