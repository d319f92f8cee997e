use annal::ElementType::*;
use annal::SortOrder::*;
use annal::{Engine, FindRelated, NewElement, Options, RemoveElement, SortBy, UpdateElement};

use crate::fixture::*;

async fn reviews() -> Store {
    let store = Store::new().await;
    let note = |id: &str, name: &str, created: &str, author: &str, tags: &[&str]| {
        tags.iter().copied().fold(
            memory(id).name(name).created_at(time(created)).author(author).related_to("dev"),
            NewElement::tag,
        )
    };
    let elements = [
        NewElement::new(Persona, "Senior Developer").id("dev"),
        element(Skill, "not-a-memory").related_to("dev"),
        note("a", "beta", "2024-02-29T23:59:59.999999Z", "planner", &["work", "urgent"]),
        note("b", "Alpha", "2024-03-01T00:00:00Z", "coder", &["production", "bug"]),
        note(
            "c",
            "Delta",
            "2024-03-31T23:59:59.999999Z",
            "coder",
            &["production", "bug", "resolved"],
        ),
        note("d", "Gamma", "2024-04-01T00:00:00Z", "planner", &["work", "archived"]),
    ];
    add_all(&store, elements).await;
    store.update_element(UpdateElement::new("b").description("touched")).await.unwrap();
    store
}

fn of_dev() -> FindRelated {
    FindRelated::new("dev")
}

fn tags(tags: &[&str]) -> Vec<String> {
    tags.iter().map(|tag| tag.to_string()).collect()
}

async fn found(engine: &Engine, request: FindRelated) -> (String, u64) {
    let reply = engine.related_memories(request).await.unwrap();
    (
        reply.memories.iter().map(|memory| &*memory.id).collect::<Vec<_>>().join(" "),
        reply.total_memories,
    )
}

#[tokio::test]
async fn a_reply_names_the_element_and_counts_before_the_limit() {
    let mut reply = reviews().await.related_memories(of_dev().limit(1)).await.unwrap();
    reply.search_duration = 0;
    insta::assert_snapshot!(serde_json::to_string_pretty(&reply).unwrap());
}

#[tokio::test]
async fn each_filter_and_order_gives_its_memories() {
    let store = reviews().await;
    let complex = of_dev()
        .include_tags(tags(&["production", "bug"]))
        .exclude_tags(tags(&["resolved"]))
        .author("coder");
    let cases = [
        (of_dev(), "b d c a", 4),
        (of_dev().include_tags(tags(&["work", "urgent"])), "a", 1),
        (of_dev().exclude_tags(tags(&["archived", "resolved"])), "b a", 2),
        (of_dev().author("planner").limit(1), "d", 2),
        (of_dev().from_date("2024-03-01").to_date("2024-03-31"), "b c", 2),
        (of_dev().sort_by(SortBy::Name).sort_order(Ascending), "b a c d", 4),
        (of_dev().sort_by(SortBy::Name), "d c a b", 4),
        (of_dev().sort_by(SortBy::CreatedAt).limit(2), "d c", 4),
        (of_dev().sort_order(Ascending), "a c d b", 4),
        (of_dev().limit(0), "", 4),
        (complex.from_date("2024-03-01").limit(20), "b", 1),
    ];
    for (request, ids, total) in cases {
        assert_eq!(found(&store, request.clone()).await, (ids.into(), total), "{request:?}");
    }
}

#[tokio::test]
async fn each_error_has_its_message() {
    let store = reviews().await;
    let message = async |request| store.related_memories(request).await.unwrap_err().to_string();
    assert_eq!(
        message(FindRelated::new("persona_nonexistent")).await,
        "element not found: persona_nonexistent"
    );
    assert_eq!(message(FindRelated::new("")).await, "element_id is required");
    for date in ["03/01/2024", "2024-3-1", "2024-02-30", ""] {
        assert_eq!(message(of_dev().to_date(date)).await, "invalid date format: use YYYY-MM-DD");
    }
    assert_eq!(message(of_dev().cursor("zz")).await, "invalid cursor: zz");
    let cursor = store.related_memories(of_dev().limit(1)).await.unwrap().next_cursor.unwrap();
    let others = [SortBy::CreatedAt, SortBy::Name].map(|by| of_dev().sort_by(by));
    for other in others.into_iter().chain([of_dev().sort_order(Ascending)]) {
        assert_eq!(
            message(other.cursor(&cursor)).await,
            "the cursor is of another order: updated_at, desc"
        );
    }
}

#[tokio::test]
async fn ties_break_by_id_and_a_cursor_pages_through_both_homes() {
    let store = Store::with(Options::default().tokenizer(Words)).await;
    store.add_element(memory("dev")).await.unwrap();
    let line = |n: usize| {
        format!(
            r#"{{"id": "m{n}", "content": "x", "related_to": "dev", "created_at": "2024-01-01", "scope": "{}"}}"#,
            ["global", "project"][n % 2]
        )
    };
    let shop = store.in_project("shop");
    import(&shop, &(0..60).map(line).collect::<String>()).await;
    assert_eq!(shop.related_memories(of_dev()).await.unwrap().memories.len(), 50);
    let mut expected: Vec<_> = (0..60).map(|n| format!("m{n}")).collect();
    expected.sort();
    for (&sort_by, order) in SortBy::ALL.iter().flat_map(|by| [(by, Ascending), (by, Descending)]) {
        let (mut request, mut seen) =
            (of_dev().sort_by(sort_by).sort_order(order).limit(7), Vec::new());
        loop {
            let page = shop.related_memories(request.clone()).await.unwrap();
            assert_eq!(page.total_memories, 60);
            seen.extend(page.memories.into_iter().map(|memory| memory.id));
            let Some(cursor) = page.next_cursor else { break };
            request = request.cursor(cursor);
        }
        assert_eq!(seen, expected, "{sort_by} {order}");
    }
    assert_eq!(found(&store.in_project("shop2"), of_dev().limit(0)).await.1, 30);
}

#[tokio::test]
async fn the_cache_counts_and_is_never_stale() {
    let store = reviews().await;
    store
        .add_element(memory("brief").related_to("dev").expires_at(time("2026-01-01T00:01:00Z")))
        .await
        .unwrap();
    let ask = async || {
        let reply = store.related_memories(of_dev().limit(1)).await.unwrap();
        (reply.total_memories, reply.index_stats.cache_hits, reply.index_stats.cache_misses)
    };
    assert_eq!([ask().await, ask().await], [(5, 0, 1), (5, 1, 1)]);
    store.reopen().await.remove_element(RemoveElement::new("a")).await.unwrap();
    assert_eq!([ask().await, ask().await], [(4, 1, 2), (4, 2, 2)]);
    store.set_time("2026-01-01T00:01:00Z");
    assert_eq!([ask().await, ask().await], [(3, 2, 3), (3, 3, 3)]);
    store.set_time("2026-01-01T00:06:01Z");
    assert_eq!(ask().await, (3, 3, 4));
    let elsewhere = store.in_project("p").related_memories(of_dev()).await.unwrap().index_stats;
    assert_eq!((elsewhere.cache_hits, elsewhere.cache_misses, elsewhere.cache_size), (0, 1, 1));
}
