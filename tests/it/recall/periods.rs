//! Periods that a query names.

use annal::FoundBy;

use super::*;
use crate::fixture::{add_all, time};

async fn diary() -> Store {
    let store = plain_store().await;
    let day = |(id, text, day)| saying(id, text).created_at(time(&format!("{day}T12:00:00Z")));
    let days = [
        ("spring", "We went hiking", "2023-05-10"),
        ("autumn", "We went hiking again", "2023-10-02"),
        ("lately", "We went hiking by the lake", "2025-12-23"),
        ("dentist", "Saw the dentist", "2025-12-24"),
    ];
    add_all(&store, days.map(day)).await;
    store
}

#[tokio::test]
async fn a_named_period_puts_its_matches_first_and_hides_no_other() {
    let store = diary().await;
    for (period, first) in [
        ("in May 2023", "spring"),
        ("in October", "autumn"),
        ("on 2023-10-02", "autumn"),
        ("last week", "lately"),
    ] {
        let ids = search(&store, &format!("Where did we go hiking {period}?")).await;
        assert_eq!(ids[0], first, "{period}");
        assert!(["spring", "autumn", "lately"].iter().all(|id| ids.contains(&id.to_string())));
    }
}

#[tokio::test]
async fn a_relative_period_follows_the_engine_s_clock_and_finds_without_a_word() {
    let store = diary().await;
    let hits = store.search_memories(SearchMemories::new("What happened last week?")).await;
    let ways: Vec<_> =
        hits.unwrap().memories.into_iter().map(|it| (it.memory.id, it.found_by)).collect();
    assert_eq!(ways, [("dentist".into(), FoundBy::Period), ("lately".into(), FoundBy::Period)]);
    store.set_time("2023-05-17T00:00:00Z");
    assert_eq!(search(&store, "What happened last week?").await, ["spring"]);
    assert!(search(&store, "What may happen?").await.is_empty());
}
