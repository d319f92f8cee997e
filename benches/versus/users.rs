//! One user among 10,000 of a project, beside the same user alone in it.

use std::io::Cursor;

use annal::{BuildContext, Engine, Import, Input, SearchMemories, UpdateIndexes};
use serde_json::json;

use crate::measure::{median, milliseconds, race, row, same};
use crate::workload::{self, Memory, Result, is_bench, query};

const SHARED: usize = 100;
const PER_USER: usize = 10;

/// Of a user, or for none the shared ones.
fn lines(user: Option<usize>) -> String {
    let numbers = user.map_or(0..SHARED, |it| SHARED + it * PER_USER..SHARED + (it + 1) * PER_USER);
    let line = |n| {
        let line = json!({"content": Memory::numbered(n, 1).text, "user_id": user.map(|it| it.to_string())});
        format!("{line}\n")
    };
    numbers.map(line).collect()
}

async fn import(engine: &Engine, text: String) -> Result<()> {
    engine.import_memories(Import::new(Input::stream("users", Cursor::new(text)))).await?;
    engine.update_indexes(UpdateIndexes::default()).await?;
    Ok(())
}

pub async fn run(size: usize) -> Result<()> {
    let (users, dirs) = (size / PER_USER, [workload::folder()?, workload::folder()?]);
    let crowd = Engine::open(&dirs[0]).await?.in_project("shop");
    let alone = Engine::open(&dirs[1]).await?.in_project("shop");
    import(&crowd, lines(None) + &(0..users).map(Some).map(lines).collect::<String>()).await?;
    import(&alone, lines(None) + &lines(Some(0))).await?;

    let search = async |engine: &Engine, user: usize, n| {
        let request = SearchMemories::new(query(n));
        Result::Ok(engine.for_user(user.to_string()).search_memories(request).await?)
    };
    let build = async |engine: &Engine, user: usize, n| {
        let request = BuildContext::default().query(query(n));
        Result::Ok(engine.for_user(user.to_string()).build_context(request).await?)
    };
    same("matches", search(&crowd, 0, 0).await?.total, search(&alone, 0, 0).await?.total)?;
    // With another user each time, as on a server, no cache holds that user's part of the index.
    for (who, user) in [("one user", (|_| 0) as fn(usize) -> usize), ("each user", |n| n * 37)] {
        let ours = async |n| search(&crowd, user(n) % users, n).await;
        let times = race(500, ours, async |n| search(&alone, 0, n).await).await?;
        row(&format!("search for {who} of {users}, ms"), times, "a user alone");
        let ours = async |n| build(&crowd, user(n) % users, n).await;
        let times = race(200, ours, async |n| build(&alone, 0, n).await).await?;
        row(&format!("context for {who} of {users}, ms"), times, "a user alone");
    }

    let mut times = [Vec::new(), Vec::new()];
    for user in users..users + if is_bench() { 50 } else { 1 } {
        for (engine, times) in [&crowd, &alone].into_iter().zip(&mut times) {
            engine.import_memories(Import::new(Input::text(lines(Some(user))))).await?;
            build(engine, user, user).await?;
            let erase = async {
                let erased = engine.erase_user(&user.to_string()).await?;
                same("erased", erased.counts.memories, PER_USER as u64)
            };
            times.push(milliseconds(erase).await?);
        }
    }
    row(&format!("erasing one user of {users}, ms"), times.map(median), "one of two");
    crowd.close().await;
    alone.close().await;
    Ok(())
}
