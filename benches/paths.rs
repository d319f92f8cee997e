//! The hot paths, under criterion, in a store of 10,000 memories: `cargo bench --bench paths`.

#[expect(dead_code, reason = "the other benches use the rest")]
mod workload;

use std::cell::Cell;

use annal::{
    AppendEntries, BuildContext, Engine, ExpandMemory, FindRelated, Form, PackRequest, Role,
    SearchMemories,
};
use criterion::Criterion;
use workload::{Memory, Result};

fn main() -> Result<()> {
    let size = if workload::is_bench() { 10_000 } else { 100 };
    let (runtime, dir) =
        (tokio::runtime::Builder::new_current_thread().build()?, workload::folder()?);
    let store = runtime.block_on(Engine::open(&dir))?;
    runtime.block_on(workload::fill(&store, workload::file(size, 1)?.path()))?;
    let (engine, calls) = (store.in_project(workload::project(0)), Cell::new(size));
    let mut criterion = Criterion::default().configure_from_args();
    macro_rules! bench {
        ($name:literal, |$n:pat_param| $call:expr) => {
            criterion.bench_function($name, |bencher| {
                bencher.iter(|| {
                    let $n = calls.replace(calls.get() + 1);
                    runtime.block_on($call).expect($name)
                })
            })
        };
    }
    bench!("get", |n| engine.get_element(&format!("m{}", n % size)));
    bench!("search", |n| engine.search_memories(SearchMemories::new(workload::query(n))));
    bench!("pack", |_| engine.pack_memories(PackRequest::default()));
    bench!("related", |n| engine.related_memories(FindRelated::new(workload::element(n))));
    bench!("expand", |n| engine.expand_memory(ExpandMemory::new(format!("m{}", n % size))));
    bench!("build from a query", |n| engine
        .build_context(BuildContext::default().query(workload::query(n))));
    bench!("append and build", |n| async {
        let text = workload::text(&mut fastrand::Rng::with_seed(n as u64), 500);
        engine.append_entries(AppendEntries::new("s").text(Role::User, &text)).await?;
        engine.build_context(BuildContext::default().session("s").form(Form::OpenAi)).await
    });
    bench!("remember", |n| engine.add_element(Memory::numbered(n, 1).request()));
    criterion.final_summary();
    runtime.block_on(store.close());
    Ok(())
}
