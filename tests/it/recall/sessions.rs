//! Searching the entries of sessions.

use annal::{
    AppendEntries, CompactSession, ErrorCode, ForkSession, FoundBy, PopEntries, Rebuild, Role,
    SearchSessions,
};

use super::*;
use crate::fixture::{refused, time};
use crate::sessions::{append, calls, result, said, say, tool_turns};

/// The entries that have a word of the query, as `session:handle`, sorted.
async fn matches(engine: &Engine, request: SearchSessions) -> Vec<String> {
    let mut hits = engine.search_sessions(request).await.unwrap().entries;
    hits.retain(|hit| hit.found_by == FoundBy::Words);
    let mut names: Vec<_> =
        hits.iter().map(|hit| format!("{}:{}", hit.session, hit.handle)).collect();
    names.sort();
    names
}

async fn tell(engine: &Engine, session: &str, text: &str) {
    engine.append_entries(AppendEntries::new(session).text(Role::User, text)).await.unwrap();
}

fn zebra() -> SearchSessions {
    SearchSessions::new("zebra")
}

#[tokio::test]
async fn an_archived_entry_is_found_by_its_passage_and_restored_by_its_handle() {
    let store = Store::new().await;
    let log = format!("{0}the zebra shard is down\n{0}", "all is well\n".repeat(300));
    append(&store, [said("user", "Look"), calls(["c"]), result("c", &log)]).await;
    append(&store, tool_turns(0..10)).await;
    store.compact_session(CompactSession::new("s").keep(2)).await.unwrap();
    let hit = store.search_sessions(zebra()).await.unwrap().entries.remove(0);
    assert_eq!((&*hit.session, hit.index, hit.role, hit.truncated), ("s", 2, Role::Tool, true));
    assert!(hit.text.contains("zebra shard") && hit.text.len() <= 1000);
    let restored = store.restore_entries("s", &hit.handle).await.unwrap().entries;
    assert!(restored.iter().any(|it| it.message.to_string().contains("zebra shard")));
}

#[tokio::test]
async fn a_search_keeps_to_its_project_session_and_dates() {
    let store = plain_store().await;
    let shop = store.in_project("shop");
    tell(&shop, "a", "zebra one").await;
    store.set_time("2026-03-01T00:00:00Z");
    tell(&shop, "b", "zebra two").await;
    tell(&store.in_project("other"), "c", "zebra three").await;
    for _ in ["the tail", "the index"] {
        assert_eq!(matches(&shop, zebra()).await, ["a:0", "b:0"]);
        assert_eq!(matches(&shop, zebra().session("a").limit(1)).await, ["a:0"]);
        let february = time("2026-02-01T00:00:00Z");
        assert_eq!(matches(&shop, zebra().from(february)).await, ["b:0"]);
        assert_eq!(matches(&shop, zebra().to(february)).await, ["a:0"]);
        assert!(matches(&store, zebra()).await.is_empty());
        store.rebuild(Rebuild::default().view("search")).await.unwrap();
    }
    refused(shop.search_sessions(zebra().session("c")).await, ErrorCode::NotFound, "c");
    refused(shop.search_sessions(SearchSessions::new(" ")).await, ErrorCode::InvalidInput, "empty");
}

#[tokio::test]
async fn forks_pops_and_erasures_decide_what_is_found() {
    let store = plain_store().await;
    for text in ["zebra one", "zebra two", "zebra three"] {
        say(&store, Role::User, text).await;
    }
    store.fork_session(ForkSession::new("s", "fork").through(1)).await.unwrap();
    tell(&store, "fork", "zebra four").await;
    assert_eq!(matches(&store, zebra()).await, ["fork:2", "s:0", "s:1", "s:2"]);
    store.rebuild(Rebuild::default().view("search")).await.unwrap();

    store.pop_entries(PopEntries::new("s").through(0)).await.unwrap();
    say(&store, Role::User, "A horse").await;
    assert_eq!(matches(&store, zebra().session("s")).await, ["s:0"]);
    assert_eq!(matches(&store, zebra().session("fork")).await, ["fork:0", "fork:1", "fork:2"]);
    assert!(matches(&store, SearchSessions::new("horse three").session("fork")).await.is_empty());

    store.erase_entries("s", "0").await.unwrap();
    assert_eq!(matches(&store, zebra().session("fork")).await, ["fork:1", "fork:2"]);
    store.erase_session("fork").await.unwrap();
    assert_eq!(store.search_sessions(zebra()).await.unwrap().total, 0);
    store.assert_sound().await;
}

#[tokio::test]
async fn turns_are_found_by_meaning_and_tools_output_is_not_embedded() {
    let model = Topics::default();
    let store = model.store().await;
    append(&store, [said("user", "I have a labrador"), said("assistant", "Lovely")]).await;
    append(&store, tool_turns(0..3)).await;
    let results = store.search_sessions(SearchSessions::new("Which pet?")).await.unwrap();
    assert_eq!((results.entries[0].index, results.entries[0].found_by), (0, FoundBy::Meaning));
    assert_eq!(model.embedded(), 2);
}
