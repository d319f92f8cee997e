//! The store's file: creating it, opening it, and what it says of itself.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use redb::backends::InMemoryBackend;
use redb::{
    Builder, ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadTransaction,
    ReadableDatabase, ReadableTable, TableDefinition, TableError, TransactionError,
    WriteTransaction,
};

use crate::backend::{Probe, backend};
use crate::checksums::Changing;
use crate::folder::{self, lock_shared};
use crate::identity::FileId;
use crate::lock::{poll, take_turn};
use crate::table::{Bytes, OpenTable};
use crate::tail::TailCache;
use crate::transaction::random;
use crate::upstream::Binding;
use crate::{FORMAT_VERSION, Hash, Log, Result, Schema, StoreError, StoreOptions, Views};

pub(crate) const FILE_NAME: &str = "annal.redb";

const META: TableDefinition<&str, Bytes> = TableDefinition::new("meta");

enum Access {
    /// Opens without the write lock and syncs nothing, so a reader never waits for a writer.
    Reading(ReadOnlyDatabase),
    Writing(Database),
}

/// One open handle on the file.
pub(crate) struct Connection {
    access: Access,
    pub store_id: Hash,
    /// Unless the file has no name.
    pub file: Option<FileId>,
    pub probe: Option<Probe>,
}

impl Connection {
    /// A store with nothing in it, which stands in for one that has not been created yet.
    pub(crate) fn empty(schema: &'static Schema) -> Result<Self> {
        let database = Builder::new().create_with_backend(InMemoryBackend::new())?;
        initialise(&database, Hash::default(), None, schema)?;
        Self::private(database)
    }

    /// Gives `None` after a crash, when the file has to be opened for writing once to recover.
    pub(crate) fn for_reading(
        dir: &Path,
        options: &StoreOptions,
        check: bool,
    ) -> Result<Option<Self>> {
        let file = open_file(dir, options, false)?;
        let (id, backend) = (FileId::of(file.file())?, backend(file.into(), options));
        let probe = backend.probe();
        match builder(options)
            .set_check_integrity_on_open(check)
            .open_read_only_with_backend(backend)
        {
            Ok(database) => Self::new(Access::Reading(database), Some((id, probe))).map(Some),
            Err(DatabaseError::RepairAborted) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn for_writing(
        dir: &Path,
        options: &StoreOptions,
        schema: &'static Schema,
    ) -> Result<Self> {
        if !fs_err::exists(dir.join(FILE_NAME))? {
            create(dir, Hash::from(random()?), None, options, schema)?;
        }
        let file = open_file(dir, options, true)?;
        // redb would take an empty file for a new database, and hide that a log was lost.
        if file.metadata()?.len() == 0 {
            return Err(StoreError::Damaged(format!("{FILE_NAME} is empty")));
        }
        let _turn = take_turn(dir, options.lock_timeout);
        let (id, backend) = (FileId::of(file.file())?, backend(file.into(), options));
        let file = (id, backend.probe());
        Self::new(Access::Writing(builder(options).create_with_backend(backend)?), Some(file))
    }

    /// A database that no other process can reach.
    pub(crate) fn private(database: Database) -> Result<Self> {
        Self::new(Access::Writing(database), None)
    }

    fn new(access: Access, file: Option<(FileId, Probe)>) -> Result<Self> {
        let (file, probe) = file.unzip();
        let mut connection = Self { access, store_id: Hash::default(), file, probe };
        let meta = match connection.begin_read()?.open_table(META) {
            Err(TableError::TableDoesNotExist(_)) => return Err(not_a_store()),
            meta => meta?,
        };
        let [format] = field(&meta, "format")?;
        if format > FORMAT_VERSION {
            return Err(StoreError::Newer(format!(
                "its format is {format}, and this one reads {FORMAT_VERSION}"
            )));
        }
        connection.store_id = Hash::from(field(&meta, "store_id")?);
        Ok(connection)
    }

    pub(crate) fn begin_read(&self) -> Result<ReadTransaction> {
        Ok(match &self.access {
            Access::Reading(database) => database.begin_read()?,
            Access::Writing(database) => database.begin_read()?,
        })
    }

    pub(crate) fn begin_write(&self, dir: &Path, timeout: Duration) -> Result<WriteTransaction> {
        let Access::Writing(database) = &self.access else {
            return Err(StoreError::Io("the store is open for reading only".into()));
        };
        let _turn = take_turn(dir, timeout);
        let txn = poll(timeout, || match database.try_begin_write() {
            Err(TransactionError::WouldBlock) => Ok(None),
            txn => txn.map(Some),
        });
        txn?.ok_or(StoreError::Busy)
    }

    /// Runs `query` on a snapshot of the log.
    pub(crate) fn with_log<T>(&self, query: impl FnOnce(&Log<'_>) -> Result<T>) -> Result<T> {
        let txn = self.begin_read()?;
        query(&Log::new(OpenTable::Reading(txn.open_table(Log::TABLE)?), self.store_id))
    }

    pub(crate) fn purged_through(&self) -> Result<u64> {
        let meta = self.begin_read()?.open_table(META)?;
        meta.get("purged")?.map_or(Ok(0), |_| field(&meta, "purged").map(u64::from_be_bytes))
    }

    pub(crate) fn is_writable(&self) -> bool {
        matches!(self.access, Access::Writing(_))
    }

    pub(crate) fn binding(&self) -> Result<Option<Binding>> {
        binding_in(&self.begin_read()?.open_table(META)?)
    }

    /// The version of the schema that the stored views have.
    pub(crate) fn views_version(&self) -> Result<u32> {
        field(&self.begin_read()?.open_table(META)?, "views").map(u32::from_be_bytes)
    }
}

/// Waits for a file that is being put in place, until its name is on the disk.
fn open_file(dir: &Path, options: &StoreOptions, is_writable: bool) -> Result<fs_err::File> {
    let _opening = lock_shared(dir, options)?;
    let file = fs_err::File::options().read(true).write(is_writable).open(dir.join(FILE_NAME))?;
    if file.metadata()?.is_dir() {
        return Err(StoreError::Io(format!("{} is a folder", file.path().display())));
    }
    Ok(file)
}

pub(crate) fn views_version(txn: &WriteTransaction) -> Result<u32> {
    field(&txn.open_table(META)?, "views").map(u32::from_be_bytes)
}

pub(crate) fn set_views_version(txn: &WriteTransaction, version: u32) -> Result<()> {
    txn.open_table(META)?.insert("views", version.to_be_bytes().as_slice())?;
    Ok(())
}

pub(crate) fn set_purged_through(txn: &WriteTransaction, position: u64) -> Result<()> {
    txn.open_table(META)?.insert("purged", position.to_be_bytes().as_slice())?;
    Ok(())
}

pub(crate) fn binding(txn: &WriteTransaction) -> Result<Option<Binding>> {
    binding_in(&txn.open_table(META)?)
}

fn binding_in(meta: &impl ReadableTable<&'static str, Bytes>) -> Result<Option<Binding>> {
    let row = meta.get("upstream")?;
    let pair = row.map(|row| rmp_serde::from_slice(row.value())).transpose()?;
    Ok(pair.map(|(log, address)| Binding { log, address }))
}

pub(crate) fn set_binding(txn: &WriteTransaction, binding: Option<&Binding>) -> Result<()> {
    let mut meta = txn.open_table(META)?;
    match binding {
        Some(Binding { log, address }) => {
            meta.insert("upstream", rmp_serde::to_vec(&(log, address))?.as_slice())?
        }
        None => meta.remove("upstream")?,
    };
    Ok(())
}

pub(crate) fn commit(txn: WriteTransaction) -> Result<()> {
    let _changing = Changing::begin();
    txn.commit().map_err(|error| {
        let reason = error.to_string();
        match StoreError::from(redb::Error::from(error)) {
            // redb has read all that it needs before it writes the header.
            damaged @ StoreError::Damaged(_) => damaged,
            _ => StoreError::OutcomeUnknown(reason),
        }
    })
}

fn field<const N: usize>(
    meta: &impl ReadableTable<&'static str, Bytes>,
    name: &str,
) -> Result<[u8; N]> {
    meta.get(name)?.and_then(|row| row.value().try_into().ok()).ok_or_else(not_a_store)
}

fn not_a_store() -> StoreError {
    StoreError::Damaged(format!("{FILE_NAME} does not describe itself as an annal store"))
}

fn builder(options: &StoreOptions) -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(options.cache_bytes);
    builder
}

/// Builds the file under another name and then links it into place, so that nobody sees half a
/// store. Of several processes that do this at once, one wins and the others use its file.
pub(crate) fn create(
    dir: &Path,
    store_id: Hash,
    binding: Option<&Binding>,
    options: &StoreOptions,
    schema: &'static Schema,
) -> Result<()> {
    folder::create(dir)?;
    let _opening = lock_shared(dir, options)?;
    let draft = folder::draft_in(dir)?;
    new_database(draft.reopen()?, store_id, binding, options, schema)?.close()?;
    match draft.persist_noclobber(dir.join(FILE_NAME)) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error.into()),
        _ => Ok(folder::sync_folder(dir)?),
    }
}

/// A store without records, in an empty file.
pub(crate) fn new_database(
    file: File,
    store_id: Hash,
    binding: Option<&Binding>,
    options: &StoreOptions,
    schema: &'static Schema,
) -> Result<Database> {
    let database = builder(options).create_with_backend(backend(file, options))?;
    initialise(&database, store_id, binding, schema)?;
    Ok(database)
}

fn initialise(
    database: &Database,
    store_id: Hash,
    binding: Option<&Binding>,
    schema: &'static Schema,
) -> Result<()> {
    let txn = database.begin_write()?;
    let mut meta = txn.open_table(META)?;
    meta.insert("format", [FORMAT_VERSION].as_slice())?;
    meta.insert("store_id", store_id.as_bytes().as_slice())?;
    drop(meta);
    set_views_version(&txn, schema.version)?;
    set_binding(&txn, binding)?;
    // Opening the tables creates them.
    Views::writing(&txn, store_id, schema, &TailCache::default())?;
    commit(txn)
}
