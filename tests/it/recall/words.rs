//! Other languages, versions, other names, and the start of a word.

use annal::{Import, Input};

use super::*;
use crate::fixture::{add_all, memory, write_file};

#[tokio::test]
async fn a_word_is_found_in_another_form_and_without_its_marks() {
    let store = plain_store().await;
    let cases = [
        ("Die Rechnungen werden am Montag verschickt", "Wann kommt die Rechnung?"),
        ("Les chevaux sont dans la grange", "Où est le cheval ?"),
        ("Las canciones de la boda están listas", "canción"),
        ("Заказы хранятся в базе", "где заказ"),
        ("الكِتَابُ على الطاولة", "الكتاب"),
        ("שָׁלוֹם לכולם", "שלום"),
    ];
    add_all(&store, cases.map(|(text, _)| memory(text))).await;
    for (text, query) in cases {
        assert_eq!(search(&store, query).await, [text], "{query}");
    }
}

#[tokio::test]
async fn a_version_keeps_its_numbers_in_order() {
    let store = plain_store().await;
    let texts = ["Pinned to v2.10.1", "Pinned to 1.10.2", "Pinned to 10.2.1"];
    add_all(&store, texts.map(memory)).await;
    for (query, text) in [("2.10.1", 0), ("2.10", 0), ("v1.10.2", 1), ("10.2", 2)] {
        assert_eq!(search(&store, query).await[0], texts[text], "{query}");
    }
}

#[tokio::test]
async fn the_start_of_a_word_counts_only_where_nothing_matches_whole() {
    let store = plain_store().await;
    add_all(&store, ["Kubernetes runs it", "Carpets are red", "The carp swims"].map(memory)).await;
    assert_eq!(search(&store, "kube").await, ["Kubernetes runs it"]);
    assert_eq!(search(&store, "carp").await, ["The carp swims"]);
    assert!(search(&store, "netes").await.is_empty());
}

#[tokio::test]
async fn a_note_is_found_by_its_file_name_and_aliases() {
    let (store, notes) = (plain_store().await, tempfile::tempdir().unwrap());
    write_file(
        &notes,
        "Zanzibar trip.md",
        "---\naliases: [Honeymoon]\n---\n# Packing\nTake a hat.",
    );
    write_file(&notes, "other.md", "# Shopping\nBuy milk.");
    store.import_memories(Import::new(Input::path(notes.path()))).await.unwrap();
    for query in ["zanzibar", "honeymoon"] {
        let hits = store.search_memories(SearchMemories::new(query)).await.unwrap().memories;
        assert!(hits.len() == 1 && hits[0].memory.content.contains("hat"), "{query}: {hits:?}");
    }
}
