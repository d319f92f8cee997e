//! Which contexts were served, and how they differ.

use annal::{
    BuildContext, Caller, Engine, ErrorCode, Form, ListReceipts, PutFrame, Role, UpdateElement,
};

use crate::desk::Desk;
use crate::fixture::*;
use crate::sessions::{on, say};

async fn serve(engine: &Engine, request: BuildContext) -> String {
    engine.build_context(request).await.unwrap().receipt.unwrap()
}

/// Through pages of one.
async fn listed(engine: &Engine, mut request: ListReceipts) -> Vec<String> {
    let mut receipts = Vec::new();
    loop {
        let page = engine.list_receipts(request.clone().limit(1)).await.unwrap();
        receipts.extend(page.receipts.into_iter().map(|it| it.receipt));
        let Some(cursor) = page.next_cursor else { return receipts };
        request.cursor = Some(cursor);
    }
}

#[tokio::test]
async fn receipts_are_listed_by_session_and_by_what_they_served() {
    let (desk, all) = (Desk::new(&[("f.txt", "1")]).await, ListReceipts::default);
    say(&desk.store, Role::User, "Go.").await;
    let before = serve(&desk, on("s", Form::Text)).await;
    desk.store.add_element(memory("m")).await.unwrap();
    let frame = desk.put_frame(PutFrame::new("f.txt", "note")).await.unwrap().frame_id;
    let with_both = serve(&desk, BuildContext::default().paths(["f.txt".into()])).await;
    desk.store.update_element(UpdateElement::new("m").content("changed")).await.unwrap();
    let elsewhere = serve(&desk.store.in_project("q"), on("s", Form::Text)).await;
    let last = serve(&desk, on("s", Form::Text)).await;

    assert_eq!(listed(&desk, all()).await, [&*last, &with_both, &before]);
    assert_eq!(listed(&desk, all().session("s")).await, [&*last, &before]);
    assert_eq!(listed(&desk, all().served(frame)).await, [&*with_both]);
    assert_eq!(listed(&desk, all().served("m")).await, [&*last, &elsewhere, &with_both]);
    let bound = desk.store.as_caller(Caller::new("q").bound_to("q"));
    assert_eq!(listed(&bound, all().served("m")).await, [&*elsewhere]);
    refused(bound.diff_contexts(&elsewhere, &last).await, ErrorCode::NotFound, "receipt");
    refused(desk.list_receipts(all().served("x")).await, ErrorCode::NotFound, "element or frame");
    refused(desk.list_receipts(all().cursor("x")).await, ErrorCode::InvalidInput, "cursor");
}

#[tokio::test]
async fn two_receipts_differ_by_their_items_and_their_lines() {
    let store = Store::new().await;
    add_all(&store, [memory("kept"), memory("old").key("k")]).await;
    let first = serve(&store, BuildContext::default()).await;
    store.add_element(memory("new").key("k")).await.unwrap();
    let second = serve(&store, BuildContext::default()).await;
    let found = store.diff_contexts(&first, &second).await.unwrap();
    let ids = |items: &[annal::ContextItem]| {
        items.iter().map(|it| it.id.clone().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!([ids(&found.removed), ids(&found.added)], [["old"], ["new"]]);
    let lines = "-- [old, 2026-01-01] old\n+- [new, 2026-01-01] new\n - [kept, 2026-01-01] kept\n";
    assert!(found.diff.ends_with(&format!(" ## Memories\n{lines}")), "{}", found.diff);
    assert_eq!(store.diff_contexts(&first, &first).await.unwrap().diff, "");
}

#[tokio::test]
async fn only_an_unbound_caller_lists_all_projects() {
    let (store, all) = (Store::new().await, ListReceipts::default().all_projects(true));
    let older = serve(&store.in_project("p"), BuildContext::default()).await;
    let newer = serve(&store.in_project("q"), BuildContext::default()).await;
    assert_eq!(listed(&store, all.clone()).await, [newer, older]);
    let bound = store.as_caller(Caller::new("p").bound_to("p"));
    refused(bound.list_receipts(all).await, ErrorCode::Forbidden, "all projects");
}

#[tokio::test]
async fn a_receipt_is_found_by_the_end_of_its_id_and_names_its_window() {
    let store = Store::new().await;
    say(&store, Role::User, "Go.").await;
    let first = serve(&store, on("s", Form::Text)).await;
    let alone = serve(&store, BuildContext::default()).await;
    let ending = |id: &str| ListReceipts::default().id_suffix(&id[id.len() - 8..]);
    assert_eq!(listed(&store, ending(&first)).await, [&*first]);
    assert_eq!(listed(&store, ending(&first).session("s")).await, [&*first]);
    assert!(listed(&store, ending(&alone).session("s")).await.is_empty());
    let all = store.list_receipts(ListReceipts::default()).await.unwrap().receipts;
    let windows: Vec<_> =
        all.iter().map(|it| (it.entries, it.window_start.is_some(), it.as_sent)).collect();
    assert_eq!(windows, [(None, false, false), (Some(1), true, false)]);
}

#[tokio::test]
async fn a_diff_of_two_texts_says_how_many_bytes_are_reused() {
    let store = Store::new().await;
    say(&store, Role::User, "Où?").await;
    let first = store.build_context(on("s", Form::Text)).await.unwrap();
    say(&store, Role::Assistant, "Ici.").await;
    let (text, chat) =
        (serve(&store, on("s", Form::Text)).await, serve(&store, on("s", Form::OpenAi)).await);
    let from = first.receipt.as_deref().unwrap();
    let reused = store.diff_contexts(from, &text).await.unwrap().reused_bytes;
    assert_eq!(reused, Some(first.prompt().len() as u64));
    assert_eq!(store.diff_contexts(from, &chat).await.unwrap().reused_bytes, None);
}
