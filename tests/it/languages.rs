use annal::{Engine, Import, Input, Rebuild, SearchMemories};

use crate::fixture::*;

async fn found(engine: &Engine, query: &str) -> Vec<String> {
    let hits = engine.search_memories(SearchMemories::new(query)).await.unwrap().memories;
    hits.into_iter().map(|hit| hit.memory.id).collect()
}

/// Stores the texts. Each of a text's queries must find it first, from the tail and from the index.
async fn finds_first(cases: &[(&str, &[&str])]) {
    let store = Store::new().await;
    add_all(&store, cases.iter().map(|(text, _)| memory(text))).await;
    for place in ["the tail", "the index"] {
        for (text, queries) in cases {
            for query in *queries {
                let found = found(&store, query).await;
                assert_eq!(found.first().map(String::as_str), Some(*text), "{query} in {place}");
            }
        }
        store.rebuild(Rebuild::default().view("search")).await.unwrap();
    }
}

#[tokio::test]
async fn one_word_finds_its_inflected_forms() {
    finds_first(&[
        ("Las canciones nuevas", &["canción", "nuevo"]),
        ("Le cheval mange dans les écuries", &["chevaux"]),
        ("Das Haus ist alt", &["Häuser"]),
        ("Kunden bezahlen Rechnungen", &["Rechnung", "Kunde"]),
        ("Siparişler veritabanında saklanır", &["sipariş"]),
        ("Диван стоит в большой комнате", &["комната", "диваны"]),
        ("Οι λογαριασμοί του πελάτη", &["λογαριασμός"]),
        ("लड़कों ने किताबें पढ़ीं", &["किताब"]),
    ])
    .await;
}

#[tokio::test]
async fn a_question_s_articles_find_nothing() {
    let store = Store::new().await;
    let texts = [
        "Cada contrato vence en enero",
        "El gato de la abuela es el rey de la casa",
        "Jeder Vertrag endet im Januar",
        "Die Katze ist in der Küche und der Hund ist auf der Straße",
    ];
    add_all(&store, texts.map(memory)).await;
    assert_eq!(found(&store, "¿Cuál es el plazo de los contratos?").await, [texts[0]]);
    assert_eq!(found(&store, "Was ist die Laufzeit der Verträge?").await, [texts[2]]);
}

#[tokio::test]
async fn english_words_are_not_taken_for_foreign_ones() {
    let store = Store::new().await;
    let texts = ["Her son is a pilot", "The war ended", "Owns two cars", "Grows corn"];
    add_all(&store, texts.map(memory)).await;
    assert_eq!(found(&store, "son photos").await, [texts[0]]);
    assert_eq!(found(&store, "books on the war").await, [texts[1]]);
    assert!(found(&store, "care").await.is_empty());
    assert!(found(&store, "corner").await.is_empty());
}

#[tokio::test]
async fn marks_that_writers_may_leave_out_are_ignored() {
    finds_first(&[
        ("كَتَبَ إبراهيم الرسالة في المـــدرسة", &["كتب", "ابراهيم", "رسالة", "مدرسة"]),
        ("הַסְּפָרִים נִמְצָאִים בִּירוּשָׁלַיִם", &["הספרים", "ירושלים"]),
        ("Ёлка стоит у окна", &["елка"]),
        ("Ο δρόμος είναι κλειστός", &["ΔΡΟΜΟΣ", "δρομος"]),
        ("İstanbul'da ofis kapalı", &["istanbul", "KAPALI"]),
    ])
    .await;
}

#[tokio::test]
async fn the_numbers_of_a_version_a_date_or_an_address_match_in_order() {
    finds_first(&[
        ("Build v3.12.4 brought the new settings page to everyone", &["3.12.4", "3.12"]),
        ("Build v3.4.12 is gone", &["3.4.12"]),
        ("The compiler on the build machines is go1.21.6", &["1.21.6"]),
        ("Dropped go1.6.21", &["1.6"]),
        ("The outage began at 2024-02-09T08:00 and took an hour", &["2024-02-09"]),
        ("Audit 2024-09-02T08:00", &["2024-09"]),
    ])
    .await;
}

#[tokio::test]
async fn a_note_is_found_by_its_file_name_and_its_aliases() {
    let (store, folder) = (Store::new().await, tempfile::tempdir().unwrap());
    write_file(&folder, "ops/Backup schedule.md", "# Summary\n\nEvery night.");
    write_file(&folder, "a.md", "---\naliases: [Postgres, main database]\n---\nPort 5432.");
    write_file(&folder, "b.md", "---\nAlias: pager\n---\nAnn has it.");
    store.import_memories(Import::new(Input::path(folder.path()))).await.unwrap();
    for (query, id) in
        [("backup schedule", "ops/Backup schedule"), ("postgres", "a"), ("pager", "b")]
    {
        assert_eq!(found(&store, query).await, [id]);
    }
}
