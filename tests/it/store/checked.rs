//! Damage is never served.

use annal::ErrorCode::*;
use annal::{
    BuildContext, Context, NewElement, Omission, Purge, PutFrame, Rebuild, SearchMemories,
    UpdateElement,
};

use super::*;
use crate::desk::{Desk, at};

#[track_caller]
fn assert_leaves_out(context: &Context, position: u64, kept: &str) {
    assert!(context.prompt().contains(kept) && !context.prompt().contains("is 900"), "{context:?}");
    assert!(context.left_out_counts[&Omission::Damaged] > 0);
    let is_it = |it: &String| it.contains(&position.to_string()) && it.contains("annal salvage");
    assert!(context.warnings.iter().any(is_it), "{:?}", context.warnings);
}

#[tokio::test]
async fn a_changed_memory_is_refused_by_reads_and_left_out_of_contexts() {
    for is_indexed in [false, true] {
        let store = plain_store().await;
        let limit = NewElement::memory("The refund limit is 100").id("limit");
        add_all(&store, [memory("refunds take a week"), limit]).await;
        let before = store.build_context(BuildContext::default()).await.unwrap().receipt.unwrap();
        if is_indexed {
            store.rebuild(Rebuild::default().view("search")).await.unwrap();
        }
        store.close().await;
        corrupt(&store.dir, "is 100", "is 900");

        // The second time, a write has given the page a checksum that fits the damage.
        for _ in 0..2 {
            let engine = open(&store.dir).await;
            assert!(
                engine.get_element("limit").await.unwrap_err().hint().contains("annal salvage")
            );
            refused(engine.get_element("limit").await, Damaged, "record 2");
            refused(
                engine.search_memories(SearchMemories::new("limit")).await,
                Damaged,
                "record 2",
            );
            refused(engine.show_context(&before).await, Damaged, "record 2");
            let update = UpdateElement::new("limit").confidence(0.5);
            refused(engine.update_element(update).await, Damaged, "record 2");
            for request in [BuildContext::default(), BuildContext::default().query("refund limit")]
            {
                let context = engine.build_context(request).await.unwrap();
                assert_leaves_out(&context, 2, "a week");
                let shown = engine.show_context(context.receipt.as_ref().unwrap()).await;
                assert_eq!(shown.unwrap(), context);
            }
            refused(
                engine.search_memories(SearchMemories::new("limit")).await,
                Damaged,
                "record 2",
            );
            engine.close().await;
        }
    }
}

#[tokio::test]
async fn a_changed_note_or_entry_is_left_out_too() {
    let desk = Desk::new(&[("a.rs", "fn refund() {}")]).await;
    desk.put_frame(PutFrame::new("a.rs", "The refund note is 100")).await.unwrap();
    let note = desk.store.position().await;
    let turns =
        AppendEntries::new("s").text(Role::User, "My order is 100").text(Role::Assistant, "Noted");
    desk.append_entries(turns.text(Role::User, "Thanks")).await.unwrap();
    desk.close().await;
    corrupt(&desk.store.dir, "is 100", "is 900");

    let engine = at(&open(&desk.store.dir).await.in_project("p"), &desk.dir);
    let request = BuildContext::default().query("refund").paths(["a.rs".into()]);
    assert_leaves_out(&engine.build_context(request).await.unwrap(), note, "fn refund");
    let context = engine.build_context(BuildContext::default().session("s")).await.unwrap();
    assert_leaves_out(&context, note + 1, "Thanks");
    refused(engine.export_session("s").await, Damaged, &format!("record {}", note + 1));
}

#[tokio::test]
async fn a_zeroed_page_costs_a_context_only_the_memories_on_it() {
    let store = plain_store().await;
    add_many(&store, 200).await;
    store.close().await;
    zero_pages_with(&store.dir, "fact 100");
    let engine = open(&store.dir).await;
    for request in [BuildContext::default(), BuildContext::default().query("fact")] {
        let context = engine.build_context(request).await.unwrap();
        assert_leaves_out(&context, 101, "fact 199");
        let damaged = context.left_out_counts[&Omission::Damaged];
        assert!(damaged < 20 && context.included.len() as u64 + damaged == 200, "{damaged}");
    }
    engine.add_element(memory("later")).await.unwrap();
}

#[tokio::test]
async fn a_changed_view_row_moves_nothing_to_another_project_and_a_purge_mends_it() {
    let store = plain_store().await;
    add_all(&store.in_project("alpha"), [memory("theirs")]).await;
    store.close().await;
    // A view's keys end a text with this byte, and the log does not.
    let mut file = file_of(&store.dir);
    let key = regex::bytes::Regex::new(r"alpha(?-u:\xff)").unwrap();
    let keys: Vec<_> = key.find_iter(&file).map(|found| found.start()).collect();
    keys.into_iter().for_each(|at| file[at + 4] = b'b');
    write_file(&store.dir, "annal.redb", file);

    let engine = open(&store.dir).await;
    for project in ["alpha", "alphb"].map(|name| engine.in_project(name)) {
        refused(project.get_element("theirs").await, Damaged, "checksum");
        refused(project.build_context(BuildContext::default()).await, Damaged, "checksum");
    }
    engine.purge(Purge::default()).await.unwrap();
    engine.in_project("alpha").get_element("theirs").await.unwrap();
    assert_sound(&engine).await;
}

#[tokio::test]
async fn a_page_that_goes_bad_after_this_engine_wrote_it_is_noticed() {
    let store = Store::with(Options::default().tokenizer(Words).cache_bytes(0)).await;
    store.add_element(memory("an-id").details("other text")).await.unwrap();
    // Enough for a checkpoint.
    add_many(&store, 200).await;
    let mut file = file_of(&store.dir);
    places_of(&file, "an-id").into_iter().for_each(|at| file[at] = b'A');
    let in_place = std::fs::File::options().write(true).open(store.dir.path().join("annal.redb"));
    std::io::Write::write_all(&mut in_place.unwrap(), &file).unwrap();
    refused(store.get_element("An-id").await, Damaged, "checksum");
}
