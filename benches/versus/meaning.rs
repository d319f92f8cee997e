//! A search with vectors, beside the same search by words, and what finding similar memories costs a write.

use annal::{Embedder, Engine, Hash, Options, SearchMemories, UpdateIndexes};

use crate::measure::{alone, race, row, same};
use crate::workload::{self, Memory, Result, project, query};

/// As many as the default model's.
const DIMENSIONS: usize = 384;

/// Random vectors, which take no time to make and as long to scan as a model's.
struct Random;

impl Embedder for Random {
    fn name(&self) -> &str {
        "random"
    }

    fn embed_texts(&self, texts: &[&str]) -> annal::Result<Vec<Vec<f32>>> {
        let vector = |text: &&str| {
            let seed = Hash::of(text)
                .to_string()
                .bytes()
                .fold(0, |seed: u64, it| seed.rotate_left(5) ^ u64::from(it));
            let mut rng = fastrand::Rng::with_seed(seed);
            (0..DIMENSIONS).map(|_| rng.f32() - 0.5).collect()
        };
        Ok(texts.iter().map(vector).collect())
    }
}

pub async fn run(size: usize) -> Result<()> {
    let dir = workload::folder()?;
    let by_meaning = Engine::open_with(&dir, Options::default().embedder(Random)).await?;
    workload::fill(&by_meaning, workload::file(size, 1)?.path()).await?;
    let indexed = by_meaning.update_indexes(UpdateIndexes::default()).await?;
    same("vectors", indexed.embedded, size as u64)?;
    let by_words = Engine::open(&dir).await?;

    let search = async |engine: &Engine, n, has_model| {
        let results =
            engine.in_project(project(0)).search_memories(SearchMemories::new(query(n))).await?;
        same("by meaning", (results.by_meaning, results.warnings.len()), (has_model, 0))
    };
    let ours = async |n| search(&by_meaning, n, true).await;
    let times = race(500, ours, async |n| search(&by_words, n, false).await).await?;
    row("search with vectors, ms", times, "annal, by words");
    let megabytes = workload::megabytes(&dir.path().join("search/vectors"))?;
    alone("vectors on disk, bytes a memory", megabytes * 1e6 / size as f64);
    let (handle, memory) =
        (by_words.in_project(project(0)), |n| Memory::numbered(size + n, 1).request());
    let remember = async |n| Ok(handle.remember(memory(2 * n)).await?);
    let times =
        race(200, remember, async |n| Ok(handle.add_element(memory(2 * n + 1)).await?)).await?;
    row("a write that finds similar memories, ms", times, "one that does not");
    by_words.close().await;
    by_meaning.close().await;
    Ok(())
}
