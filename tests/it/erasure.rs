use annal::ErrorCode::*;
use annal::{
    BuildContext, ItemKind, LogFilter, NewElement, PackRequest, Rebuild, RemoveElement, Status,
    UpdateElement,
};

use crate::fixture::*;

#[tokio::test]
async fn an_erased_memory_leaves_a_log_that_verifies_and_replays() {
    let store = Store::new().await;
    let secret = || NewElement::memory("marker one").id("marker-id").key("k");
    store.add_element(memory("older").key("k")).await.unwrap();
    store.with_idempotency_key("first").add_element(secret()).await.unwrap();
    store.update_element(UpdateElement::new("marker-id").content("marker two")).await.unwrap();
    store.remove_element(RemoveElement::new("marker-id")).await.unwrap();
    store.remove_element(RemoveElement::new("marker-id").erase(true)).await.unwrap();

    let mut records = store.subscribe(LogFilter::default()).unwrap();
    while let Some(record) = records.next_committed().await.unwrap() {
        assert!(!format!("{record:?}").contains("marker"), "{record:?}");
    }
    assert_eq!(store.verify(None).await.unwrap().erased, 3);
    store.assert_sound().await;
    store.rebuild(Rebuild::default()).await.unwrap();
    refused(store.element_history("marker-id").await, NotFound, "not found");
    refused(store.with_idempotency_key("first").add_element(secret()).await, Erased, "erased");
    assert_eq!(store.get_element("older").await.unwrap().status, Status::Superseded);
    assert!(packed(&store, PackRequest::default()).await.is_empty());
}

#[tokio::test]
async fn a_receipt_that_served_an_erased_memory_shows_a_gap_and_is_unverified() {
    let store = Store::new().await;
    store.add_element(memory("kept")).await.unwrap();
    let before = store.build_context(BuildContext::default()).await.unwrap();
    store.add_element(memory("doomed")).await.unwrap();
    let affected = store.in_project("p").build_context(BuildContext::default()).await.unwrap();
    store.remove_element(RemoveElement::new("doomed").erase(true)).await.unwrap();

    assert_eq!(store.show_context(before.receipt.as_ref().unwrap()).await.unwrap(), before);
    let shown = store.in_project("p").show_context(&affected.receipt.unwrap()).await.unwrap();
    assert_eq!(shown.prompt(), "## Memories\n- [erased]\n- kept\n");
    assert_eq!(
        (shown.verified, shown.hash, shown.included[0].kind),
        (false, None, ItemKind::Erased)
    );
    store.assert_sound().await;
}

#[tokio::test]
async fn a_repeated_erasure_does_not_go_on_to_a_shared_element_of_that_id() {
    let store = Store::new().await;
    add_all(&store, [memory("m"), memory("m").project_id("p")]).await;
    let erase = || RemoveElement::new("m").erase(true);
    store.in_project("p").remove_element(erase()).await.unwrap();
    refused(store.in_project("p").remove_element(erase()).await, NotFound, "in this project");
    assert_eq!(store.get_element("m").await.unwrap().project_id, None);
}
