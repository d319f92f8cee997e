//! How long a purge holds up another engine's reads and writes.

use std::cell::Cell;

use annal::{Engine, Purge};

use crate::measure::{milliseconds, row, same};
use crate::workload::{self, Memory, PROJECTS, Result};

/// The longest of the calls that are made, one after another, until `is_done`.
async fn longest<T>(is_done: &Cell<bool>, call: impl AsyncFn(usize) -> Result<T>) -> Result<f64> {
    let mut longest = 0f64;
    for n in (0..).take_while(|_| !is_done.get()) {
        longest = longest.max(milliseconds(call(n)).await?);
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    Ok(longest)
}

pub async fn run(size: usize) -> Result<()> {
    let dir = workload::folder()?;
    let (purger, other) = (Engine::open(&dir).await?, Engine::open(&dir).await?);
    workload::fill(&other, workload::file(size, PROJECTS)?.path()).await?;
    let (is_done, first) = (Cell::new(false), Memory::numbered(0, PROJECTS));
    let purge = async {
        let time = milliseconds(async { Ok(purger.purge(Purge::default()).await?) }).await;
        is_done.set(true);
        time
    };
    let write =
        async |n| Ok(other.add_element(Memory::numbered(size + n, PROJECTS).request()).await?);
    let read = async |_| Ok(other.in_project(&first.project).get_element(&first.id).await?);
    let (whole, write, read) =
        tokio::try_join!(purge, longest(&is_done, write), longest(&is_done, read))?;
    row("longest write beside a purge, ms", [write, whole], "the purge");
    row("longest read beside a purge, ms", [read, whole], "the purge");
    same("verified", other.verify(None).await?.ok, true)
}
