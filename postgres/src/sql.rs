//! The tables, and the statements on them. A user's text is only ever a parameter.

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error, Statement};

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
