//! What one would write by hand: SQLite with a write-ahead log, full syncs, FTS5, covering indexes and
//! prepared statements. It returns the fields that the workload fills, and keeps no history.

use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Connection, Params, params};

use crate::workload::{self, ELEMENTS, Memory, Result};

const SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536;
    PRAGMA mmap_size = 1073741824; PRAGMA busy_timeout = 60000";
const SCHEMA: &str = "
    CREATE TABLE element(number INTEGER PRIMARY KEY, id TEXT UNIQUE, type TEXT, name TEXT, created INTEGER, updated INTEGER);
    CREATE TABLE memory(number INTEGER PRIMARY KEY, id TEXT, project TEXT, kind TEXT, text TEXT,
        confidence REAL, tokens INTEGER, created INTEGER, updated INTEGER, UNIQUE(id, project));
    CREATE INDEX by_rank ON memory(project, confidence, created);
    CREATE TABLE link(element TEXT, project TEXT, updated INTEGER, memory INTEGER,
        PRIMARY KEY(element, project, updated, memory)) WITHOUT ROWID;
    CREATE INDEX by_memory ON link(memory);
    CREATE VIRTUAL TABLE words USING fts5(text, content = memory, content_rowid = number, tokenize = porter);";

pub type Rows = Vec<Vec<Value>>;

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn open(folder: &Path) -> Result<Self> {
        let connection = Connection::open(folder.join("db"))?;
        connection.execute_batch(SETTINGS)?;
        Ok(Self(connection))
    }

    /// Loads everything in one transaction.
    pub fn load(folder: &Path, memories: &[Memory]) -> Result<Self> {
        let mut this = Self::open(folder)?;
        this.0.execute_batch(SCHEMA)?;
        let transaction = this.0.transaction()?;
        for id in (0..ELEMENTS).map(workload::element) {
            transaction
                .prepare_cached("INSERT INTO element VALUES(NULL, ?1, 'skill', ?1, 0, 0)")?
                .execute([id])?;
        }
        transaction.commit()?;
        this.insert(memories)?;
        this.0.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(this)
    }

    pub fn optimize(&self) -> Result<()> {
        Ok(self.0.execute_batch("INSERT INTO words(words) VALUES('optimize'); ANALYZE")?)
    }

    /// One transaction. Tokens are estimated from the length.
    pub fn insert(&mut self, memories: &[Memory]) -> Result<()> {
        let transaction =
            self.0.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        let mut memory = transaction.prepare_cached(
            "INSERT INTO memory VALUES(NULL, ?1, ?2, ?3, ?4, 1, length(?4) / 3, ?5, ?5)",
        )?;
        let mut words =
            transaction.prepare_cached("INSERT INTO words(rowid, text) VALUES(?, ?)")?;
        let mut link = transaction.prepare_cached("INSERT INTO link VALUES(?, ?, ?, ?)")?;
        for Memory { id, project, kind, text, updated, elements } in memories {
            let number = memory.insert(params![id, project, kind, text, updated])?;
            words.execute(params![number, text])?;
            for element in elements {
                link.execute(params![element, project, updated, number])?;
            }
        }
        drop((memory, words, link));
        Ok(transaction.commit()?)
    }

    fn rows(&self, sql: &str, parameters: impl Params) -> Result<Rows> {
        let mut statement = self.0.prepare_cached(sql)?;
        let columns = statement.column_count();
        let rows =
            statement.query_map(parameters, |row| (0..columns).map(|at| row.get(at)).collect())?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    pub fn get(&self, project: &str, id: &str) -> Result<Rows> {
        self.rows("SELECT * FROM memory WHERE id = ? AND project = ?", [id, project])
    }

    /// The page, and the count of all.
    pub fn related(&self, project: &str, element: &str) -> Result<(Rows, Rows)> {
        let page = "SELECT m.id, substr(m.text, 1, 60), m.created, m.updated FROM link l JOIN memory m ON m.number = l.memory
            WHERE l.element = ? AND l.project = ? ORDER BY l.updated DESC LIMIT 50";
        let count = "SELECT count(*) FROM link WHERE element = ? AND project = ?";
        Ok((self.rows(page, [element, project])?, self.rows(count, [element, project])?))
    }

    /// The best 50, and the count of all.
    pub fn pack(&self, project: &str) -> Result<(Rows, Rows)> {
        let page = "SELECT * FROM memory WHERE project = ? AND confidence >= 0.3 ORDER BY confidence DESC, created DESC LIMIT 50";
        let count = "SELECT count(*) FROM memory WHERE project = ? AND confidence >= 0.3";
        Ok((self.rows(page, [project])?, self.rows(count, [project])?))
    }

    /// The memory, and its elements.
    pub fn expand(&self, project: &str, id: &str) -> Result<(Rows, Rows)> {
        let elements = "SELECT e.* FROM memory m JOIN link l ON l.memory = m.number JOIN element e ON e.id = l.element
            WHERE m.id = ? AND m.project = ?";
        Ok((self.get(project, id)?, self.rows(elements, [id, project])?))
    }

    /// The best ten of all projects with any of the words.
    pub fn search(&self, query: &str) -> Result<Rows> {
        let best = "SELECT m.*, score FROM (SELECT rowid, bm25(words) AS score FROM words WHERE words MATCH ? ORDER BY score LIMIT 10) hit
            JOIN memory m ON m.number = hit.rowid ORDER BY score";
        self.rows(best, [format!("\"{}\"", query.replace(' ', "\" OR \""))])
    }
}
