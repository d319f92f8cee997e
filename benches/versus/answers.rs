//! Requests for a page of one size, in a store and in one with a tenth of the memories and receipts. One
//! project has them all, and no two memories have the same confidence.

use annal::{
    At, BuildContext, Engine, FindRelated, Import, Input, ListElements, ListReceipts, LogFilter,
    NewElement, PackRequest, RemoveElement, Status, Timestamp,
};
use serde_json::json;
use tempfile::TempDir;

use crate::measure::{race, row, same};
use crate::reads::best_fifty;
use crate::workload::{self, Memory, Result, project, query};

/// So many memories of either store have the rare tag, and so many receipts have served one of them.
const PAGE: usize = 50;

struct Side {
    engine: Engine,
    _folder: TempDir,
    /// The last receipt, and the position of its record.
    receipt: (String, u64),
}

fn line(n: usize, size: usize) -> Result<String> {
    let Memory { id, kind, text, updated, .. } = Memory::numbered(n, 1);
    let is_rare = n.is_multiple_of((size / PAGE).max(1));
    let line = json!({
        "id": id,
        "kind": kind,
        "content": text,
        "created_at": Timestamp::from_second(updated)?,
        "confidence": fastrand::Rng::with_seed(n as u64).f64(),
        "key": format!("k{n}"),
        "source": format!("s{}", n % 7),
        "author": format!("a{}", n % 5),
        "tags": [format!("t{}", n % 3), if is_rare { "rare" } else { "usual" }],
        "related_to": if n.is_multiple_of(2) { vec!["hub"] } else { Vec::new() },
    });
    Ok(line.to_string())
}

async fn fill(size: usize) -> Result<Side> {
    let folder = workload::folder()?;
    let engine = Engine::open(&folder).await?.in_project(project(0));
    engine.add_element(NewElement::memory("A hub").id("hub").confidence(0.0)).await?;
    let lines = (0..size).map(|n| line(n, size)).collect::<Result<String>>()?;
    engine.import_memories(Import::new(Input::text(lines))).await?;
    engine.add_element(NewElement::memory("Zyzzyva").id("served")).await?;
    let (receipts, mut last) = (size / 20, None);
    for n in 0..receipts {
        let asks =
            if n.is_multiple_of((receipts / PAGE).max(1)) { "zyzzyva".into() } else { query(n) };
        let request = BuildContext::default().query(asks).budget(600).matches_only(true);
        last = engine.build_context(request).await?.receipt;
    }
    let receipt = (last.ok_or("no receipt")?, engine.head().await?.position);
    Ok(Side { engine, _folder: folder, receipt })
}

pub async fn run(size: usize) -> Result<()> {
    let sides = [fill(size).await?, fill(size / 10).await?];
    macro_rules! compare {
        ($what:literal, |$engine:ident, $n:pat_param, $receipt:pat_param| $call:expr) => {
            let call = async |Side { engine: $engine, receipt: $receipt, .. }: &Side, $n: usize| {
                Ok($call.await?)
            };
            let times =
                race(40, async |n| call(&sides[0], n).await, async |n| call(&sides[1], n).await);
            row(concat!($what, ", ms"), times.await?, "a tenth of the store");
        };
    }
    compare!("a pack of 50", |it, _, _| it.pack_memories(best_fifty()));
    compare!("a pack of 4,000 tokens", |it, _, _| it.pack_memories(PackRequest::default()));
    compare!("a context without a query", |it, _, _| it
        .build_context(BuildContext::default().dry_run(true)));
    compare!("stats", |it, _, _| it.stats());

    let (all, middle) = (ListElements::default, Timestamp::from_second(500_000_000)?);
    compare!("a list", |it, _, _| it.list_elements(all()));
    compare!("a list by kind", |it, _, _| it.list_elements(all().kind("fact")));
    compare!("a list by key", |it, n, _| it.list_elements(all().key(format!("k{n}"))));
    compare!("a list by source", |it, _, _| it.list_elements(all().source("s1")));
    compare!("a list by author", |it, _, _| it.list_elements(all().author("a1")));
    compare!("a list by a common tag", |it, _, _| it.list_elements(all().tags(["t1".into()])));
    compare!("a list by a rare tag", |it, _, _| it.list_elements(all().tags(["rare".into()])));
    compare!("a list by date", |it, _, _| it.list_elements(all().to(middle)));
    // The limit varies, so that the cache answers none of these.
    let tagged =
        |tag: &str, n: usize| FindRelated::new("hub").include_tags([tag.into()]).limit(30 + n);
    compare!("related, by a common tag", |it, n, _| it.related_memories(tagged("t1", n)));
    compare!("related, by a rare tag", |it, n, _| it.related_memories(tagged("rare", n)));

    let log = LogFilter::default;
    compare!("the log of a subject", |it, _, _| it.log_page(log().subject("served"), PAGE));
    compare!("the log of a kind", |it, _, _| it
        .log_page(log().kinds(vec!["element.added".into()]), PAGE));
    let served = || ListReceipts::default().served("served");
    let [large, small] = [&sides[0], &sides[1]].map(|side| side.engine.list_receipts(served()));
    let [large, small] = [large.await?, small.await?].map(|page| page.receipts.len());
    same("receipts", large == small || !workload::is_bench(), true)?;
    compare!("the receipts that served a memory", |it, _, _| it.list_receipts(served()));
    compare!("an element of the past", |it, _, (_, at)| it
        .get_element_at("m1", At::Position(at - 1)));
    compare!("a receipt of the past", |it, _, (id, at)| it.show_context_at(id, At::Position(*at)));

    // Its words are in no query, so that the reply names no receipt. The command line lists the key too.
    for (Side { engine, .. }, n) in sides.iter().flat_map(|side| (0..40).map(move |n| (side, n))) {
        let doomed =
            NewElement::memory(format!("doomed{n}")).id(format!("d{n}")).key(format!("d{n}"));
        engine.add_element(doomed).await?;
        engine.build_context(BuildContext::default().budget(600)).await?;
    }
    compare!("erasing a memory with a key", |it, n, _| async {
        it.remove_element(RemoveElement::new(format!("d{n}")).erase(true)).await?;
        it.list_elements(all().key(format!("d{n}")).statuses(Status::ALL)).await
    });
    for Side { engine, .. } in &sides {
        engine.close().await;
    }
    Ok(())
}
