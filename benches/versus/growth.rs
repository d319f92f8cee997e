//! A store of ten times the size, beside one of the usual size.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use annal::{Engine, FindRelated, Rebuild};

use crate::measure::{alone, milliseconds, race, row, same};
use crate::reads::best_fifty;
use crate::workload::{self, Memory, PROJECTS, Result, element, project};

const BASELINE: &str = "a tenth of the memories";

/// Samples this process's heap, in megabytes, until the result is dropped.
fn watch_heap() -> Arc<AtomicU64> {
    let peak = Arc::new(AtomicU64::new(0));
    let shared = Arc::downgrade(&peak);
    std::thread::spawn(move || {
        while let Some((peak, now)) =
            shared.upgrade().zip(workload::memory_of(std::process::id(), "RssAnon"))
        {
            peak.fetch_max(now as u64, Relaxed);
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    peak
}

/// The microseconds that each memory takes to import, to verify and to rebuild, and the peak heap.
async fn fill(dir: &std::path::Path, size: usize) -> Result<([f64; 3], u64)> {
    let (engine, file, heap) =
        (Engine::open(dir).await?, workload::file(size, PROJECTS)?, watch_heap());
    let times = [
        milliseconds(workload::fill(&engine, file.path())).await?,
        milliseconds(async { same("verified", engine.verify(None).await?.ok, true) }).await?,
        milliseconds(async { Ok(engine.rebuild(Rebuild::default()).await?) }).await?,
    ];
    engine.close().await;
    Ok((times.map(|time| time * 1e3 / size as f64), heap.load(Relaxed)))
}

pub async fn run(size: usize) -> Result<()> {
    let (dirs, sizes) = ([workload::folder()?, workload::folder()?], [size * 10, size]);
    let ((large, heap), (small, _)) =
        (fill(dirs[0].path(), sizes[0]).await?, fill(dirs[1].path(), sizes[1]).await?);
    for (at, what) in ["import", "verify", "rebuild"].iter().enumerate() {
        row(&format!("{what} of {}, µs a memory", sizes[0]), [large[at], small[at]], BASELINE);
    }
    if heap > 0 {
        alone("peak heap during those, MB", heap as f64);
    }
    macro_rules! compare {
        ($what:literal, $calls:literal, |$side:ident, $n:pat_param| $call:expr) => {
            let call = async |$side: usize, $n: usize| Ok($call);
            row(
                $what,
                race($calls, async |n| call(0, n).await, async |n| call(1, n).await).await?,
                BASELINE,
            );
        };
    }
    compare!("open and close, ms", 50, |side, _| Engine::open(&dirs[side]).await?.close().await);
    let engines = [Engine::open(&dirs[0]).await?, Engine::open(&dirs[1]).await?];
    let at = |side: usize, n: usize| engines[side].in_project(project(n % PROJECTS));
    let wanted = sizes
        .map(|size| Vec::from_iter((0..2000).map(|n| Memory::numbered(n * 7919 % size, PROJECTS))));
    compare!("get, ms", 2000, |side, n| engines[side]
        .in_project(&wanted[side][n].project)
        .get_element(&wanted[side][n].id)
        .await?);
    compare!("a project's pack of 50, ms", 1000, |side, n| at(side, n)
        .pack_memories(best_fifty())
        .await?);
    compare!("one durable write, ms", 1000, |side, n| engines[side]
        .add_element(Memory::numbered(sizes[0] + n, PROJECTS).request())
        .await?);

    // A hundredth more memories link to one element from one project, so that both have a full page.
    for (engine, size) in engines.iter().zip(sizes) {
        let line = |n| {
            serde_json::json!({"content": format!("linked {n}"), "related_to": [element(0)]})
                .to_string()
        };
        let lines = annal::Input::text((0..size / 100).map(line).collect::<String>());
        engine.in_project(project(0)).import_memories(annal::Import::new(lines)).await?;
    }
    // The limit varies, so that the cache answers none of these.
    let unseen = |n: usize| FindRelated::new(element(0)).limit(40 + n);
    compare!("newest 50 by link, ms", 20, |side, n| at(side, 0)
        .related_memories(unseen(n))
        .await?);
    for engine in engines {
        engine.close().await;
    }
    Ok(())
}
