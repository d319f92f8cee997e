//! The tables, and the statements on them. A user's text is only ever a parameter.

use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Statement};

use crate::settings::options;
use crate::wire::Failure;

/// A wait for the lock ends well within the client's patience, which tells it from a dead server.
/// A node that stalls with the lock is cut off before the others give up on it. These are set by a
/// statement, since poolers refuse them at the start of a connection, and the user's `options` win.
const TIMEOUTS: &str = "
    SELECT set_config(name, value, false)
    FROM (VALUES ('lock_timeout', '500ms'), ('idle_in_transaction_session_timeout', '20s'))
        AS wanted (name, value)
    JOIN pg_settings USING (name) WHERE source <> 'client'";

const SET: &str =
    "SELECT set_config(name, value, false) FROM unnest($1, $2) AS given (name, value)";

const TAKES_WRITES: &str = "SELECT current_setting('transaction_read_only') = 'off'";

/// Later statements have to see what the writer before has committed. The commit has to wait for the
/// disk and the standbys, whatever the role or the server says, and only `remote_apply` waits longer.
/// That is settled for each transaction, because a reload can change it under a session.
pub(crate) const BEGIN: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SELECT set_config('synchronous_commit',
        CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END,
        true)";

/// The lock keeps two first connections from racing to create the same table.
const TABLES: &str = "
    BEGIN;
    SET LOCAL lock_timeout = 0;
    SELECT pg_advisory_xact_lock(hashtext('annal_logs'));
    CREATE TABLE IF NOT EXISTS annal_logs (
        name text COLLATE \"C\" PRIMARY KEY,
        format smallint NOT NULL,
        store_id bytea NOT NULL,
        position bigint NOT NULL,
        hash bytea NOT NULL
    );
    CREATE TABLE IF NOT EXISTS annal_rows (
        log text COLLATE \"C\" NOT NULL,
        position bigint NOT NULL,
        part integer NOT NULL,
        bytes bytea NOT NULL,
        PRIMARY KEY (log, position, part)
    );
    -- Or ANALYZE would keep samples of payloads, which no erasure reaches.
    ALTER TABLE annal_rows ALTER bytes SET STATISTICS 0;
    COMMIT";

const TIP: &str = "
    SELECT format, store_id, position, hash, clock_timestamp() FROM annal_logs WHERE name = $1";

/// The clock is read outside, and so after any wait for the lock.
const LOCK: &str = "
    SELECT *, clock_timestamp() FROM
        (SELECT format, store_id, position, hash FROM annal_logs WHERE name = $1 FOR UPDATE) AS head";

/// Whole records, for as long as those before them have under 4 MiB.
const PAGE: &str = "
    SELECT position, part, bytes FROM (
        SELECT position, part, bytes,
            sum(octet_length(bytes)) OVER (ORDER BY position)
                - sum(octet_length(bytes)) OVER (PARTITION BY position) AS before
        FROM annal_rows WHERE log = $1 AND position > $2 AND position <= $3
    ) AS rows WHERE before < 4194304 ORDER BY position, part";

const APPEND: &str = "
    WITH added AS (
        INSERT INTO annal_rows SELECT $1, * FROM unnest($2::bigint[], $3::integer[], $4::bytea[])
    ) UPDATE annal_logs SET position = $5, hash = $6 WHERE name = $1";

pub(crate) const CREATE: &str = "
    INSERT INTO annal_logs VALUES ($1, $2, $3, 0, $3) ON CONFLICT (name) DO NOTHING";

pub(crate) const ERASE: &str = "
    DELETE FROM annal_rows WHERE log = $1 AND position = ANY($2)
        AND (position, part) IN (SELECT * FROM unnest($2::bigint[], $3::integer[]))";

/// Sets a new session up, with the `options` that it could not start with, if its server takes writes.
pub(crate) async fn configure(client: &Client, options: Option<&str>) -> Result<(), Failure> {
    let (names, values) = options::assignments(options.unwrap_or_default()).ok_or_else(|| {
        "the pooler refuses options; write each as -c NAME=VALUE, for annal to set".to_owned()
    })?;
    let ((), _, answer) = tokio::try_join!(
        biased;
        client.batch_execute(TIMEOUTS),
        async { client.query_typed(SET, &[(&names, Type::TEXT_ARRAY), (&values, Type::TEXT_ARRAY)]).await },
        client.query_typed(TAKES_WRITES, &[]),
    )?;
    match answer.first().map(|row| row.try_get(0)).transpose()? {
        Some(true) => Ok(()),
        _ => Err("database does not allow writes".to_owned().into()),
    }
}

/// The statements of every write, prepared once for each connection.
pub(crate) struct Statements {
    pub upstream_head: Statement,
    pub lock: Statement,
    pub page: Statement,
    pub append: Statement,
    pub notify: Statement,
}

impl Statements {
    /// Creates the tables only if they are missing, so that a role needs no right to.
    pub(crate) async fn prepare(client: &Client) -> Result<Self, Error> {
        match Self::prepare_each(client).await {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                client.batch_execute(TABLES).await?;
                Self::prepare_each(client).await
            }
            outcome => outcome,
        }
    }

    async fn prepare_each(client: &Client) -> Result<Self, Error> {
        let (upstream_head, lock, page, append, notify) = tokio::try_join!(
            client.prepare(TIP),
            client.prepare(LOCK),
            client.prepare(PAGE),
            client.prepare(APPEND),
            client.prepare("SELECT pg_notify($1, $2)"),
        )?;
        Ok(Self { upstream_head, lock, page, append, notify })
    }
}
