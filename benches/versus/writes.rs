//! Filling a store, replaying it, and writing to it.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use annal::{Engine, Rebuild, SearchMemories};
use redb::{Builder, ConcurrencyMode, TableDefinition};
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::measure::{alone, milliseconds, race, row, same};
use crate::reads;
use crate::sqlite::Sqlite;
use crate::workload::{self, Memory, PROJECTS, Result};

const CALLERS: usize = 64;

/// The same memories in annal and in SQLite.
pub struct Pair {
    pub engine: Engine,
    pub sqlite: Sqlite,
    pub folders: [TempDir; 2],
    /// Memories a second.
    pub rates: [f64; 2],
}

impl Pair {
    pub async fn load(size: usize, projects: usize) -> Result<Self> {
        let (folders, file) =
            ([workload::folder()?, workload::folder()?], workload::file(size, projects)?);
        let engine = Engine::open(&folders[0]).await?;
        let ours = milliseconds(workload::fill(&engine, file.path())).await?;
        same("an index", folders[0].path().join("search").exists() || size < 1000, true)?;
        let memories: Vec<_> = (0..size).map(|n| Memory::numbered(n, projects)).collect();
        let start = Instant::now();
        let sqlite = Sqlite::load(folders[1].path(), &memories)?;
        let rates =
            [ours / 1e3, start.elapsed().as_secs_f64()].map(|seconds| size as f64 / seconds);
        Ok(Self { engine, sqlite, folders, rates })
    }
}

/// Memories that no store has yet.
#[derive(Clone)]
struct Fresh(Arc<AtomicUsize>);

impl Fresh {
    fn next(&self) -> Memory {
        Memory::numbered(self.0.fetch_add(1, Relaxed), PROJECTS)
    }
}

async fn annal_rate(engine: &Engine, fresh: &Fresh, duration: Duration) -> Result<f64> {
    let (start, first, mut callers) = (Instant::now(), fresh.0.load(Relaxed), JoinSet::new());
    for _ in 0..CALLERS {
        let (engine, fresh) = (engine.clone(), fresh.clone());
        callers.spawn(async move {
            while start.elapsed() < duration {
                engine.add_element(fresh.next().request()).await?;
            }
            Ok(())
        });
    }
    callers.join_all().await.into_iter().collect::<Result<()>>()?;
    // SQLite has indexed its writes by now, and annal does so at the next search.
    engine.search_memories(SearchMemories::new("the")).await?;
    Ok((fresh.0.load(Relaxed) - first) as f64 / start.elapsed().as_secs_f64())
}

/// The callers share one connection, which spares them SQLite's sleeping for its lock.
fn sqlite_rate(folder: &Path, fresh: &Fresh, duration: Duration, batch: usize) -> Result<f64> {
    let (sqlite, start, first) =
        (Mutex::new(Sqlite::open(folder)?), Instant::now(), fresh.0.load(Relaxed));
    let caller = || -> Result<()> {
        while start.elapsed() < duration {
            let memories: Vec<_> = (0..batch).map(|_| fresh.next()).collect();
            sqlite.lock().unwrap_or_else(PoisonError::into_inner).insert(&memories)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let callers: Vec<_> = (0..CALLERS / batch).map(|_| scope.spawn(caller)).collect();
        callers.into_iter().try_for_each(|caller| caller.join().map_err(|_| "a caller panicked")?)
    })?;
    Ok((fresh.0.load(Relaxed) - first) as f64 / start.elapsed().as_secs_f64())
}

async fn writes(pair: &mut Pair, size: usize) -> Result<()> {
    let (fresh, scratch) = (Fresh(Arc::new(size.into())), workload::folder()?);
    let bare = Builder::new()
        .set_concurrency_mode(ConcurrencyMode::MultiWriter)
        .create(scratch.path().join("db"))?;
    let one_row = async |n: usize| {
        let transaction = bare.begin_write()?;
        transaction
            .open_table(TableDefinition::<u64, &[u8]>::new("rows"))?
            .insert(n as u64, &[0; 450][..])?;
        Ok(transaction.commit()?)
    };
    let write = async |_| Ok(pair.engine.add_element(fresh.next().request()).await?);
    row("one durable write, ms", race(1000, write, one_row).await?, "a one-row redb commit");
    let lone = race(1000, write, async |_| pair.sqlite.insert(&[fresh.next()])).await?;
    row("one durable write, ms", lone, "SQLite");
    // A median leaves out both sides' checkpoints.
    let many = if workload::is_bench() { 256 } else { 2 };
    let ours = async |_| {
        for n in 0..many {
            write(n).await?;
        }
        Ok(())
    };
    let theirs = async |_| (0..many).try_for_each(|_| pair.sqlite.insert(&[fresh.next()]));
    let mean = race(10, ours, theirs).await?.map(|all| all / many as f64);
    row("one durable write, mean, ms", mean, "SQLite");

    let duration = Duration::from_millis(if workload::is_bench() { 5000 } else { 50 });
    pair.engine.rebuild(Rebuild::default().view("search")).await?;
    let ours = annal_rate(&pair.engine, &fresh, duration).await?;
    let theirs = |batch| sqlite_rate(pair.folders[1].path(), &fresh, duration, batch);
    row("durable writes of 64 callers, a second", [ours, 1e3 / mean[0]], "one caller");
    row("durable writes of 64 callers, a second", [ours, theirs(1)?], "SQLite, a transaction each");
    row(
        "durable writes of 64 callers, a second",
        [ours, theirs(CALLERS)?],
        "SQLite, batches of 64",
    );
    Ok(())
}

pub async fn run(size: usize) -> Result<()> {
    let mut pair = Pair::load(size, PROJECTS).await?;
    row("import with search, memories a second", pair.rates, "SQLite");
    let sizes = [
        workload::megabytes(pair.folders[0].path())?,
        workload::megabytes(pair.folders[1].path())?,
    ];
    row("on disk, MB", sizes, "SQLite");
    reads::packs(&pair, size).await?;

    let records = pair.engine.stats().await?.position;
    let verify = async {
        same(
            "verified",
            pair.engine.verify(None).await.map(|it| (it.ok, it.position))?,
            (true, records),
        )
    };
    alone("verify, events a second", records as f64 * 1e3 / milliseconds(verify).await?);
    let rebuild =
        milliseconds(async { Ok(pair.engine.rebuild(Rebuild::default()).await?) }).await?;
    row(
        "rebuild of all views, memories a second",
        [size as f64 * 1e3 / rebuild, pair.rates[1]],
        "SQLite's load",
    );
    writes(&mut pair, size).await?;
    pair.engine.close().await;
    Ok(())
}
