//! Replacing a fact that has no key.

use annal::{ErrorCode::*, ListElements, OtherMemory, Scope};

use super::*;
use crate::fixture::{add_all, import, listed, refused};

fn ids(others: &[OtherMemory]) -> Vec<&str> {
    others.iter().map(|other| &*other.id).collect()
}

#[tokio::test]
async fn similar_memories_are_named_and_stay_until_one_is_superseded() {
    let store = plain_store().await;
    let shop = store.in_project("shop");
    let memories = [
        saying("old", "The orders service uses MySQL"),
        saying("lunch", "Lunch is at noon"),
        saying("task", "The orders service uses Redis").scope(Scope::Task).task_id("t"),
        saying("foreign", "The orders service uses Oracle").project_id("other"),
    ];
    add_all(&shop, memories).await;
    let news = || NewElement::memory("The orders service moved to PostgreSQL");
    let added = shop.remember(news()).await.unwrap();
    assert_eq!((ids(&added.similar), ids(&added.superseded)), (vec!["old"], vec![]));
    assert_eq!(search(&shop, "mysql").await, ["old"]);

    // The second time is a retry.
    for _ in 0..2 {
        let again = shop.remember(news().supersedes("old")).await.unwrap();
        assert_eq!(again.memory.id, added.memory.id);
        assert_eq!((ids(&again.similar), ids(&again.superseded)), (vec![], vec!["old"]));
        assert_eq!(again.superseded[0].content, "The orders service uses MySQL");
    }
    assert!(search(&shop, "mysql").await.is_empty());
    store.assert_sound().await;
}

#[tokio::test]
async fn the_reply_names_what_a_key_superseded_beside_what_was_asked() {
    let store = plain_store().await;
    add_all(&store, [saying("keyed", "Blue").key("colour"), saying("loose", "Green")]).await;
    let reply = store.remember(saying("new", "Red").key("colour").supersedes("loose")).await;
    assert_eq!(ids(&reply.unwrap().superseded), ["keyed", "loose"]);
    assert_eq!(listed(&store, ListElements::default()).await, ["new"]);
    store.assert_sound().await;
}

#[tokio::test]
async fn what_cannot_be_superseded_is_refused_and_nothing_is_written() {
    let store = plain_store().await;
    let shop = store.in_project("shop");
    add_all(&store, [saying("global", "Everywhere")]).await;
    add_all(&shop, [saying("a", "One"), saying("b", "Two").supersedes("a")]).await;
    add_all(&shop, [saying("foreign", "Elsewhere").project_id("other")]).await;
    let position = store.position().await;
    let add = async |text, older| shop.remember(NewElement::memory(text).supersedes(older)).await;
    refused(add("Three", "missing").await, NotFound, "missing");
    refused(add("Three", "foreign").await, NotFound, "foreign");
    refused(add("Three", "global").await, InvalidInput, "one project");
    refused(add("Three", "a").await, Conflict, "superseded");
    refused(add("Two", "b").await, InvalidInput, "itself");
    let narrow = || NewElement::memory("Three").supersedes("b");
    for narrow in [narrow().agent_id("bot"), narrow().task_id("t"), narrow().repo_id("web")] {
        refused(shop.remember(narrow).await, InvalidInput, "also served to others");
    }
    assert_eq!(store.position().await, position);
}

#[tokio::test]
async fn a_model_in_the_process_finds_what_shares_no_word_and_a_remote_one_is_not_asked() {
    for (is_remote, similar) in [(false, vec!["old"]), (true, vec![])] {
        let model = Topics { is_remote, ..Topics::default() };
        let store = model.store().await;
        import(&store, &fillers(20)).await;
        add_all(&store, [saying("old", "Cannot digest lactose")]).await;
        let added = store.remember(NewElement::memory("Eats cake again")).await.unwrap();
        assert_eq!((ids(&added.similar), model.embedded() == 0), (similar, is_remote));
    }
}

#[tokio::test]
async fn a_successor_inherits_the_key_whether_it_is_new_or_a_repeat() {
    for is_repeat in [false, true] {
        let store = plain_store().await;
        add_all(&store, [saying("first", "Blue").key("colour")]).await;
        add_all(&store, is_repeat.then(|| NewElement::memory("Green"))).await;
        for _ in ["the write", "its retry"] {
            let reply =
                store.remember(NewElement::memory("Green").supersedes("first")).await.unwrap();
            assert_eq!(
                (reply.memory.key.as_deref(), ids(&reply.superseded)),
                (Some("colour"), vec!["first"])
            );
        }
        add_all(&store, [saying("last", "Red").key("colour")]).await;
        assert_eq!(listed(&store, ListElements::default()).await, ["last"]);
        store.assert_sound().await;
    }
}
