use std::sync::{Arc, OnceLock};

use redb::{ReadTransaction, TableDefinition, TableError, WriteTransaction};

use crate::connection::Connection;
use crate::table::{Bytes, OpenTable};
use crate::{Hash, Log, Record, Result, StoreError, Table};

/// A projection of the log into one table.
pub struct View {
    pub name: &'static str,
    /// Applies one record. It sees its own rows and the record, and nothing else: no clock, no
    /// other view, no earlier payload. So any view can be rebuilt alone, at any time.
    pub fold: fn(&mut Table<'_>, &Record) -> Result<()>,
}

/// The views that a release maintains.
pub struct Schema {
    /// Raised whenever a view is added or its rows change. An older store is rebuilt on open.
    pub version: u32,
    pub views: &'static [&'static View],
}

impl Schema {
    /// The version is part of the name, so a process that outlives an upgrade finds no table
    /// instead of misreading one.
    pub(crate) fn table_name(&self, view: &View) -> String {
        format!("view.{}.{}", view.name, self.version)
    }

    pub(crate) fn replaced() -> StoreError {
        StoreError::Newer("its views have another schema".into())
    }
}

pub(crate) fn rows_of(name: &str) -> TableDefinition<'_, Bytes, Bytes> {
    TableDefinition::new(name)
}

/// The log and every view at one position: a snapshot, or the inside of a write transaction.
pub struct Views<'t> {
    pub(crate) log: Log<'t>,
    /// In the order of the schema. A snapshot opens each when it is first read.
    pub(crate) tables: Vec<OnceLock<Table<'t>>>,
    pub(crate) schema: &'static Schema,
    pub(crate) snapshot: Option<(ReadTransaction, Arc<Connection>)>,
}

impl<'t> Views<'t> {
    pub(crate) fn reading(connection: Arc<Connection>, schema: &'static Schema) -> Result<Self> {
        let txn = connection.begin_read()?;
        Ok(Self {
            log: Log::new(OpenTable::Reading(txn.open_table(Log::TABLE)?), connection.store_id),
            tables: schema.views.iter().map(|_| OnceLock::new()).collect(),
            schema,
            snapshot: Some((txn, connection)),
        })
    }

    pub(crate) fn writing(
        txn: &'t WriteTransaction,
        store_id: Hash,
        schema: &'static Schema,
    ) -> Result<Self> {
        // If a damaged definition makes redb panic while another table is open, dropping that one
        // panics too, which aborts the process. So each is first opened alone.
        for view in schema.views {
            txn.open_table(rows_of(&schema.table_name(view)))?;
        }
        let open = |view: &&View| {
            let table = txn.open_table(rows_of(&schema.table_name(view)))?;
            Ok(OnceLock::from(Table(OpenTable::Writing(table))))
        };
        Ok(Self {
            log: Log::writing(txn, store_id)?,
            tables: schema.views.iter().map(open).collect::<Result<_>>()?,
            schema,
            snapshot: None,
        })
    }

    /// Applies a record to every view of a write transaction.
    pub(crate) fn fold(&mut self, record: &Record) -> Result<()> {
        let tables = self.tables.iter_mut().filter_map(OnceLock::get_mut);
        self.schema
            .views
            .iter()
            .zip(tables)
            .try_for_each(|(view, table)| (view.fold)(table, record))
    }

    pub fn log(&self) -> &Log<'t> {
        &self.log
    }

    pub fn table(&self, view: &View) -> Result<&Table<'t>> {
        let index = self.schema.views.iter().position(|known| known.name == view.name);
        let cell = &self.tables[index.ok_or_else(Schema::replaced)?];
        if let Some(table) = cell.get() {
            return Ok(table);
        }
        let (txn, _) = self.snapshot.as_ref().ok_or_else(Schema::replaced)?;
        match txn.open_table(rows_of(&self.schema.table_name(view))) {
            Ok(table) => Ok(cell.get_or_init(|| Table(OpenTable::Reading(table)))),
            Err(TableError::TableDoesNotExist(_)) => Err(Schema::replaced()),
            Err(error) => Err(error.into()),
        }
    }
}
