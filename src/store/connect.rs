//! Opens the database and migrates it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::Migrator;
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection, Executor};

use super::{Dialect, Location, scrub};

static POSTGRES: Migrator = sqlx::migrate!("migrations/postgres");
static SQLITE: Migrator = sqlx::migrate!("migrations/sqlite");

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Long enough for another writer to store a large scan.
const WAIT_FOR_WRITERS: &str = "PRAGMA busy_timeout = 60000";

pub(super) async fn open(location: &Location) -> Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let Location { dialect, options, name } = location;
    let dialect = *dialect;

    // Not through the pool, which retries a refused connection and then reports only a timeout.
    let mut connection =
        connect(location).await.with_context(|| format!("cannot open the database {name} ({})", dialect.advice()))?;
    let migrator = match dialect {
        Dialect::Postgres => &POSTGRES,
        Dialect::Sqlite => &SQLITE,
    };
    let known = migrator.iter().map(|migration| migration.version).max();
    let found = schema_version(&mut connection).await;
    ensure!(
        found <= known,
        "the database {name} was written by a newer azdrift: upgrade this one, or name another database"
    );
    // A current schema is left alone, so that a user who may only read can open it.
    if found < known {
        migrate(&mut connection, dialect, migrator, found).await.with_context(|| {
            format!("cannot set up the database {name} (it must be azdrift's own, and its user able to create tables)")
        })?;
    }
    connection.close().await.ok();

    let pool = AnyPoolOptions::new().max_connections(4).acquire_timeout(CONNECT_TIMEOUT);
    let pool = pool.after_connect(move |connection, _| {
        Box::pin(async move {
            if dialect == Dialect::Sqlite {
                sqlx::query(WAIT_FOR_WRITERS).execute(connection).await?;
            }
            Ok(())
        })
    });
    Ok(pool.connect_lazy_with(options.clone()))
}

async fn connect(location: &Location) -> Result<AnyConnection> {
    let mut connection = tokio::time::timeout(CONNECT_TIMEOUT, location.options.connect())
        .await
        .map_err(|_| anyhow!("no answer within {} seconds", CONNECT_TIMEOUT.as_secs()))?
        // As text: the driver's errors repeat their own causes.
        .map_err(|error| anyhow!("{error}"))?;
    if location.dialect == Dialect::Sqlite {
        sqlx::query(WAIT_FOR_WRITERS).execute(&mut connection).await?;
        use_write_ahead_log(&mut connection).await.map_err(|error| anyhow!("{error}"))?;
    }
    Ok(connection)
}

/// SQLite does not wait for the lock that this switch needs, so two first runs can collide.
async fn use_write_ahead_log(connection: &mut AnyConnection) -> sqlx::Result<()> {
    const BUSY: &str = "5";
    let mut attempts = 0;
    loop {
        attempts += 1;
        match sqlx::query("PRAGMA journal_mode = WAL").execute(&mut *connection).await {
            Err(sqlx::Error::Database(error)) if attempts < 100 && error.code().as_deref() == Some(BUSY) => {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            outcome => return outcome.map(drop),
        }
    }
}

/// `None` for a new database. Any other failure shows again, with its cause, when migrating.
async fn schema_version(connection: &mut AnyConnection) -> Option<i64> {
    let query = sqlx::query_scalar("SELECT version FROM _sqlx_migrations ORDER BY version DESC LIMIT 1");
    query.fetch_one(connection).await.ok()
}

/// All migrations are one transaction, and a second process waits for it.
async fn migrate(
    connection: &mut AnyConnection,
    dialect: Dialect,
    migrator: &Migrator,
    from: Option<i64>,
) -> Result<()> {
    // Deleted rows stay in SQLite's file. They go first, so that no crash leaves them in a database that is up to date.
    let has_remains = dialect == Dialect::Sqlite && from.is_some_and(|version| version < scrub::MIGRATION);
    if has_remains {
        connection.execute("PRAGMA secure_delete = ON; VACUUM").await?;
    }
    let begin = match dialect {
        // The lock that sqlx takes ends before the commit.
        Dialect::Postgres => "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('azdrift'))",
        Dialect::Sqlite => "BEGIN IMMEDIATE",
    };
    let mut transaction = connection.begin_with(begin).await?;
    // `run_direct` is used since the future of `run` cannot be spawned.
    migrator.run_direct(Some(scrub::MIGRATION - 1), &mut *transaction, false).await?;
    if schema_version(&mut transaction).await < Some(scrub::MIGRATION) {
        migrator.run_direct(Some(scrub::MIGRATION), &mut *transaction, false).await?;
        scrub::run(&mut transaction, dialect).await?;
    }
    migrator.run_direct(None, &mut *transaction, false).await?;
    transaction.commit().await?;
    if has_remains {
        connection.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").await?;
    }
    Ok(())
}
