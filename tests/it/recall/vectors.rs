//! Search by meaning, and the vectors as a disposable index.

use std::path::PathBuf;
use std::sync::Mutex;

use annal::{FoundBy, Progress, Purge, RemoveElement, Role, Scope, UpdateElement, UpdateIndexes};

use super::*;
use crate::fixture::{add_all, import, open};
use crate::sessions::say;

/// The bytes of a file's header, and of a record with the five dimensions of `Topics`.
const HEADER: u64 = 24;
const RECORD: u64 = 16 + 5;

fn files(store: &Store, corpus: &str) -> Vec<PathBuf> {
    let folder = store.dir.path().join("search/vectors").join(corpus);
    folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn records(store: &Store, corpus: &str) -> u64 {
    files(store, corpus).iter().map(|it| (it.metadata().unwrap().len() - HEADER) / RECORD).sum()
}

async fn index(engine: &Engine) -> u64 {
    engine.update_indexes(UpdateIndexes::default()).await.unwrap().embedded
}

async fn diet(model: &Topics, others: usize) -> Store {
    let store = model.store().await;
    add_all(&store, [saying("diet", "Cannot digest lactose")]).await;
    import(&store, &fillers(others)).await;
    store
}

#[tokio::test]
async fn no_write_embeds_and_a_search_finds_what_shares_no_word() {
    let model = Topics::default();
    let store = diet(&model, 30).await;
    say(&store, Role::User, "Hello").await;
    store.get_element("diet").await.unwrap();
    assert_eq!(model.embedded(), 0);

    let results = store.search_memories(SearchMemories::new("Suggest a dessert")).await.unwrap();
    let best = &results.memories[0];
    assert_eq!((&*best.memory.id, best.found_by, best.matched), ("diet", FoundBy::Meaning, false));
    assert!(results.by_meaning && results.warnings.is_empty());
    assert_eq!(search(&store, "invoice 7").await[0], "f7");
    assert_eq!(model.embedded(), 31);
}

#[tokio::test]
async fn vectors_are_kept_by_content_and_follow_an_edit_at_once() {
    let model = Topics::default();
    let store = diet(&model, 10).await;
    assert_eq!(index(&store).await, 11);
    store.update_element(UpdateElement::new("f1").confidence(0.9)).await.unwrap();
    add_all(&store.in_project("shop"), [saying("twin", "Invoice 2 was paid")]).await;
    assert_eq!(index(&open(&store.dir, model.options()).await).await, 0);

    store.update_element(UpdateElement::new("diet").content("Has a labrador")).await.unwrap();
    assert_eq!(search(&store, "Which pet?").await[0], "diet");
    assert_ne!(search(&store, "Suggest a dessert").await[0], "diet");
    assert_eq!(model.embedded(), 12);
}

#[tokio::test]
async fn many_missing_vectors_leave_a_warning_and_index_makes_them_with_progress() {
    let model = Topics::default();
    let store = diet(&model, 150).await;
    let results = store.search_memories(SearchMemories::new("lactose")).await.unwrap();
    assert_eq!(results.memories[0].memory.id, "diet");
    assert!(results.warnings[0].starts_with("151 memories have no vector yet"), "{results:?}");

    let store = diet(&model, 150).await;
    let reports = Arc::new(Mutex::new(Vec::new()));
    let seen = reports.clone();
    let progress = Progress::new(move |done, total| seen.lock().unwrap().push((done, total)));
    let indexed = store.update_indexes(UpdateIndexes::default().progress(progress)).await.unwrap();
    assert_eq!((indexed.embedded, indexed.model.as_deref()), (151, Some("topics")));
    let reports = reports.lock().unwrap().clone();
    assert!(reports.len() > 3 && reports.is_sorted(), "{reports:?}");
    assert_eq!(reports.last(), Some(&(151, Some(151))));
    assert_eq!(search(&store, "Suggest a dessert").await[0], "diet");
}

#[tokio::test]
async fn scopes_and_filters_apply_before_the_nearest_are_chosen() {
    let store = Topics::default().store().await;
    let shop = store.in_project("shop");
    let nearer = |n| {
        let cake = format!(r#""content": "Cake {n}""#);
        format!(r#"{{{cake}}} {{{cake}, "agent_id": "other", "tags": "t"}}"#)
    };
    import(&shop, &(0..120).map(nearer).collect::<String>()).await;
    let far = saying("far", "The labrador cannot digest lactose").tag("t");
    let hidden = saying("task", "Cake").tag("t").scope(Scope::Task).task_id("t");
    add_all(&shop, [far, hidden, saying("foreign", "Cake").tag("t").project_id("other")]).await;
    index(&store).await;
    let request = SearchMemories::new("dessert").tags(["t".into()]).limit(3);
    assert_eq!(found(&shop, request).await, ["far"]);
    assert!(search(&store, "dessert").await.is_empty());
}

#[tokio::test]
async fn erasure_hides_a_vector_at_once_and_a_purge_drops_its_bytes() {
    let store = diet(&Topics::default(), 5).await;
    say(&store, Role::User, "I have a labrador").await;
    say(&store, Role::User, "Goodbye").await;
    index(&store).await;
    assert_eq!((records(&store, "memories"), records(&store, "entries")), (6, 2));
    store.remove_element(RemoveElement::new("diet").erase(true)).await.unwrap();
    store.erase_entries("s", "0").await.unwrap();
    assert!(!search(&store, "dessert").await.contains(&"diet".into()));

    store.purge(Purge::default()).await.unwrap();
    assert_eq!((records(&store, "memories"), records(&store, "entries")), (5, 1));
    assert_eq!(index(&store).await, 0);
}

#[tokio::test]
async fn a_damaged_file_costs_only_the_vectors_that_it_lost() {
    let store = diet(&Topics::default(), 9).await;
    index(&store).await;
    let path = files(&store, "memories").pop().unwrap();
    let sound = std::fs::read(&path).unwrap();
    let flipped = |at: u64| {
        let mut bytes = sound.clone();
        bytes[at as usize] ^= 1;
        bytes
    };
    let cut = sound[..sound.len() - 3].to_vec();
    for (bytes, lost) in [(flipped(HEADER + 13), 1), (cut, 1), (flipped(17), 10), (vec![], 10)] {
        std::fs::write(&path, bytes).unwrap();
        let model = Topics::default();
        let engine = open(&store.dir, model.options()).await;
        assert_eq!(search(&engine, "dessert").await[0], "diet");
        assert_eq!(model.embedded(), lost);
    }
}

#[tokio::test]
async fn a_failing_model_gives_a_warning_and_the_ranking_by_words() {
    let model = Topics::default();
    let store = diet(&model, 5).await;
    model.is_broken.store(true, Ordering::SeqCst);
    let results = store.search_memories(SearchMemories::new("lactose")).await.unwrap();
    assert_eq!((results.total, results.by_meaning), (1, false));
    assert!(results.warnings[0].contains("by words alone: the model is broken"));
    let context = store.build_context(asking("lactose")).await.unwrap();
    assert!(served(&context)[0] == "diet" && context.warnings[0].contains("by words alone"));
    store.remember(saying("more", "Likes cake")).await.unwrap();

    model.is_broken.store(false, Ordering::SeqCst);
    assert!(store.search_memories(SearchMemories::new("dessert")).await.unwrap().by_meaning);
}

#[tokio::test]
async fn a_receipt_of_a_match_by_meaning_replays_without_the_model() {
    let store = diet(&Topics::default(), 30).await;
    let request = asking("Suggest a dessert").matches_only(true);
    let context = store.build_context(request).await.unwrap();
    assert_eq!(served(&context), ["diet"]);
    assert!(context.included[0].reason.contains("in meaning"));
    std::fs::remove_dir_all(store.dir.path().join("search/vectors")).unwrap();
    assert_replays(&store.reopen().await, &context).await;
}
