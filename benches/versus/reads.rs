//! Reads, beside SQLite's.

use annal::{ExpandMemory, FindRelated, PackRequest, SearchMemories};
use rusqlite::types::Value;

use crate::measure::{median, milliseconds, race, row, same};
use crate::sqlite::Rows;
use crate::workload::{self, Memory, PROJECTS, Result, element, project, query};
use crate::writes::Pair;

pub fn best_fifty() -> PackRequest {
    PackRequest::default().max_memories(50).max_tokens(u64::MAX)
}

fn ids(rows: Rows, column: usize) -> Vec<Value> {
    rows.into_iter().map(|mut row| row.swap_remove(column)).collect()
}

pub async fn packs(Pair { engine, sqlite, .. }: &Pair, size: usize) -> Result<()> {
    let wanted: Vec<_> = (0..2000).map(|n| Memory::numbered(n * 7919 % size, PROJECTS)).collect();
    let get = async |n: usize| {
        Ok(engine.in_project(&wanted[n].project).get_element(&wanted[n].id).await?)
    };
    row(
        "get, ms",
        race(2000, get, async |n| sqlite.get(&wanted[n].project, &wanted[n].id)).await?,
        "SQLite",
    );

    let ours =
        async |n| Ok(engine.in_project(project(n % PROJECTS)).pack_memories(best_fifty()).await?);
    let theirs = async |n| sqlite.pack(&project(n % PROJECTS));
    let packed = ours(0).await?.memories.into_iter().map(|it| Value::Text(it.id));
    same("a pack", packed.collect(), ids(theirs(0).await?.0, 1))?;
    row("a project's pack of 50, ms", race(1000, ours, theirs).await?, "SQLite");
    let usual = async |n| {
        Ok(engine.in_project(project(n % PROJECTS)).pack_memories(PackRequest::default()).await?)
    };
    row("a project's pack of 4,000 tokens, ms", race(1000, usual, theirs).await?, "SQLite's of 50");
    Ok(())
}

/// No lookup leaves its project, so here one project has all the memories.
pub async fn lookups(size: usize) -> Result<()> {
    let (Pair { engine, mut sqlite, folders: _folders, .. }, home) =
        (Pair::load(size, 1).await?, project(0));
    let engine = engine.in_project(&home);
    sqlite.optimize()?;

    // There are more elements than the cache has places, so it answers none of these.
    let ours = async |n| Ok(engine.related_memories(FindRelated::new(element(n))).await?);
    let theirs = async |n| sqlite.related(&home, &element(n));
    let linked = ours(999).await?.memories.into_iter().map(|it| Value::Text(it.id));
    same("linked memories", linked.collect(), ids(theirs(999).await?.0, 0))?;
    row("newest 50 by link, ms", race(2000, ours, theirs).await?, "SQLite");

    let ours = async |n| Ok(engine.search_memories(SearchMemories::new(query(n))).await?);
    let found = (ours(0).await?.memories.len(), sqlite.search(&query(0))?.len());
    same("hits", (found.0, found.0 > 0), (found.1, true))?;
    row(
        "search, top 10 of 3 words, ms",
        race(500, ours, async |n| sqlite.search(&query(n))).await?,
        "FTS5",
    );

    let hubs = if workload::is_bench() { 200 } else { 2 };
    for n in size..size + hubs {
        sqlite.insert(&[Memory::with_links(n, 1, 20)])?;
        engine.add_element(Memory::with_links(n, 1, 20).request()).await?;
    }
    let id = |n: usize| format!("m{}", size + n % hubs);
    let ours = async |n| Ok(engine.expand_memory(ExpandMemory::new(id(n))).await?);
    let theirs = async |n| sqlite.expand(&home, &id(n));
    same("elements", ours(0).await?.related_elements.len(), theirs(0).await?.1.len())?;
    row("expand of 20, ms", race(1000, ours, theirs).await?, "SQLite");
    engine.close().await;
    Ok(())
}

/// The baseline of `python/bench.py`.
pub async fn searches(store: &std::path::Path) -> Result<()> {
    let (engine, mut times) = (annal::Engine::open(store).await?.in_project("p"), Vec::new());
    for query in std::io::stdin().lines() {
        let search = engine.search_memories(SearchMemories::new(query?));
        times.push(milliseconds(async { Ok(search.await?) }).await?);
    }
    println!("{}", median(times));
    Ok(())
}
