use std::sync::{Arc, OnceLock};

use redb::{ReadTransaction, TableDefinition, TableError, WriteTransaction};

use crate::chain::PAGE;
use crate::connection::Connection;
use crate::log::missing;
use crate::table::{Bytes, OpenTable};
use crate::tail::{TailCache, Tails};
use crate::{Hash, Log, Record, Result, StoreError, Table, catch_panic};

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

/// Folds into each table the records of `log` that it lacks.
fn catch_up(log: &Log<'_>, tables: &mut [(&View, &mut Table<'_>)]) -> Result<()> {
    let head = log.position()?;
    if let Some(ahead) = tables.iter().map(|(_, it)| it.tail.position).find(|&it| it > head) {
        let reason = format!("its views have record {ahead}, and its log ends at {head}");
        return Err(StoreError::Damaged(reason));
    }
    while let Some(folded) = tables.iter().map(|(_, it)| it.tail.position).min()
        && folded < head
    {
        let page = log.sized_page(folded + 1, PAGE)?;
        page.first().ok_or_else(|| missing(folded + 1))?;
        for (view, table) in &mut *tables {
            let known = usize::try_from(table.tail.position - folded).unwrap_or(usize::MAX);
            for (record, size) in page.iter().skip(known) {
                table.fold(view, record, *size)?;
            }
        }
    }
    Ok(())
}

/// What a snapshot opens its tables from.
pub(crate) struct Source {
    pub txn: ReadTransaction,
    /// As they were before the snapshot began.
    tails: Tails,
    cache: Arc<TailCache>,
    pub connection: Arc<Connection>,
}

/// The log and every view at one position: a snapshot, or the inside of a write transaction.
pub struct Views<'t> {
    pub(crate) log: Log<'t>,
    /// In the order of the schema. A snapshot opens each, and folds its tail, when it is first read.
    tables: Vec<OnceLock<Table<'t>>>,
    schema: &'static Schema,
    pub(crate) snapshot: Option<Source>,
}

impl<'t> Views<'t> {
    pub(crate) fn reading(
        connection: Arc<Connection>,
        schema: &'static Schema,
        cache: &Arc<TailCache>,
    ) -> Result<Self> {
        let tails = cache.get();
        let txn = connection.begin_read()?;
        Ok(Self {
            log: Log::new(OpenTable::Reading(txn.open_table(Log::TABLE)?), connection.store_id),
            tables: schema.views.iter().map(|_| OnceLock::new()).collect(),
            schema,
            snapshot: Some(Source { txn, tails, cache: cache.clone(), connection }),
        })
    }

    pub(crate) fn writing(
        txn: &'t WriteTransaction,
        store_id: Hash,
        schema: &'static Schema,
        cache: &TailCache,
    ) -> Result<Self> {
        // If a damaged definition makes redb panic while another table is open, dropping that one
        // panics too, which aborts the process. So each is first opened alone.
        for view in schema.views {
            txn.open_table(rows_of(&schema.table_name(view)))?;
        }
        let (log, tails) = (Log::writing(txn, store_id)?, cache.get());
        let open = |view: &&View| {
            let stored = OpenTable::Writing(txn.open_table(rows_of(&schema.table_name(view)))?);
            Table::open(stored, tails.get(view.name), &log)
        };
        let mut tables: Vec<_> = schema.views.iter().map(open).collect::<Result<_>>()?;
        catch_up(&log, &mut Vec::from_iter(schema.views.iter().copied().zip(&mut tables)))?;
        schema.views.iter().zip(&tables).for_each(|(view, it)| cache.offer(view.name, &it.tail));
        let tables = tables.into_iter().map(OnceLock::from).collect();
        Ok(Self { log, tables, schema, snapshot: None })
    }

    /// Every view of a write transaction.
    pub(crate) fn each(&mut self) -> impl Iterator<Item = (&'static View, &mut Table<'t>)> {
        let tables = self.tables.iter_mut().filter_map(OnceLock::get_mut);
        self.schema.views.iter().copied().zip(tables)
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
        let (mut table, cache) = self.open(view)?;
        catch_up(&self.log, &mut [(view, &mut table)])?;
        cache.offer(view.name, &table.tail);
        Ok(cell.get_or_init(|| table))
    }

    /// A snapshot's view, with its tail folded only up to any damage. So it may be behind the log.
    pub fn table_before_damage(&self, view: &View) -> Result<Table<'t>> {
        let (mut table, _) = self.open(view)?;
        let _ = catch_panic(|| catch_up(&self.log, &mut [(view, &mut table)]));
        Ok(table)
    }

    fn open(&self, view: &View) -> Result<(Table<'t>, &TailCache)> {
        let Source { txn, tails, cache, .. } =
            self.snapshot.as_ref().ok_or_else(Schema::replaced)?;
        let stored = match txn.open_table(rows_of(&self.schema.table_name(view))) {
            Err(TableError::TableDoesNotExist(_)) => return Err(Schema::replaced()),
            stored => OpenTable::Reading(stored?),
        };
        Ok((Table::open(stored, tails.get(view.name), &self.log)?, cache))
    }
}
