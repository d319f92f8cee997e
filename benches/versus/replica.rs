//! A replica of a log on PostgreSQL, beside a store of its own with the same records.

use annal::{Engine, MinPosition, Options, Progress, SearchMemories};

use crate::measure::{alone, milliseconds, race, row, same};
use crate::reads::best_fifty;
use crate::workload::{self, Memory, PROJECTS, Result, project};

const BASELINE: &str = "no upstream";

pub async fn run(size: usize, url: &str) -> Result<()> {
    let (own_dir, replica_dir) = (workload::folder()?, workload::folder()?);
    let (own, upstream) =
        (Engine::open(&own_dir).await?, workload::new_log(url, "versus", own_dir.path())?);
    workload::fill(&own, workload::file(size, PROJECTS)?.path()).await?;
    let rate = |milliseconds: f64| size as f64 / milliseconds * 1e3;
    let push = async { Ok(own.push_upstream(upstream.clone(), Progress::default()).await?) };
    alone("push, memories a second", rate(milliseconds(push).await?));
    own.detach_upstream().await?;
    let open = async || {
        Engine::open_with(&replica_dir, Options::default().upstream(upstream.clone())).await
    };
    let bootstrap = async {
        open().await?.close().await;
        Ok(())
    };
    alone("bootstrap, memories a second", rate(milliseconds(bootstrap).await?));
    // Both start with an empty cache.
    own.close().await;
    let (replica, own) = (open().await?, Engine::open(&own_dir).await?);
    same("the head", replica.head().await?, own.head().await?)?;

    let get = async |engine: &Engine, n: usize| {
        let Memory { id, project, .. } = Memory::numbered(n * 37 % size, PROJECTS);
        Ok(engine.in_project(project).get_element(&id).await?)
    };
    row(
        "get, ms",
        race(4000, async |n| get(&replica, n).await, async |n| get(&own, n).await).await?,
        BASELINE,
    );
    let pack = async |engine: &Engine, n: usize| {
        Ok(engine.in_project(project(n % PROJECTS)).pack_memories(best_fifty()).await?)
    };
    row(
        "pack of 50, ms",
        race(2000, async |n| pack(&replica, n).await, async |n| pack(&own, n).await).await?,
        BASELINE,
    );
    let search = async |engine: &Engine, n: usize| {
        let request = SearchMemories::new(workload::query(n));
        Ok(engine.in_project(project(n % PROJECTS)).search_memories(request).await?)
    };
    same("the matches", search(&replica, 0).await?.total, search(&own, 0).await?.total)?;
    row(
        "search, ms",
        race(2000, async |n| search(&replica, n).await, async |n| search(&own, n).await).await?,
        BASELINE,
    );
    let newest = async |n| {
        replica.catch_up(MinPosition::Newest).await?;
        get(&replica, n).await
    };
    row(
        "get at the newest position, ms",
        race(2000, newest, async |n| get(&own, n).await).await?,
        BASELINE,
    );
    let write = async |engine: &Engine, n: usize| {
        Ok(engine.add_element(Memory::numbered(size + n, PROJECTS).request()).await?)
    };
    row(
        "one durable write, ms",
        race(1000, async |n| write(&replica, n).await, async |n| write(&own, n).await).await?,
        BASELINE,
    );
    replica.close().await;
    own.close().await;
    Ok(())
}
