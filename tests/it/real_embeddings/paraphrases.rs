//! Questions that share no word with their answers.

use annal::{BuildContext, NewElement, Role, SearchSessions};

use super::store;
use crate::fixture::{Store, add_all, memory};
use crate::recall::search;
use crate::sessions::say;

const PAIRS: [(&str, &str); 12] = [
    ("Suggest a dessert", "Cannot digest lactose"),
    ("Which pet do I own?", "Walks a labrador every morning"),
    ("What is my profession?", "Works as a nurse in intensive care"),
    ("How do I get to the office?", "Commutes by bicycle"),
    ("Do I have any siblings?", "Her brother and sister visit at Christmas"),
    ("Which instrument can I play?", "Has had cello lessons for ten years"),
    ("Where should our next vacation be?", "Dreams of travelling to Japan"),
    ("What database backs the shop?", "Orders are kept in PostgreSQL"),
    ("Recommend a film", "Loves horror movies"),
    ("When do we ship new versions?", "Releases go out on Tuesdays"),
    ("What foreign tongues do I know?", "Speaks French and Portuguese"),
    ("Am I scared of anything?", "Has a phobia about spiders"),
];

#[tokio::test]
#[ignore = "needs the embedding model"]
async fn each_finds_its_answer_where_words_find_nothing() {
    let (by_words, by_meaning) = (Store::new().await, store().await);
    for store in [&by_words, &by_meaning] {
        add_all(store, PAIRS.map(|(_, answer)| memory(answer))).await;
    }
    let mut places = Vec::new();
    for (question, answer) in PAIRS {
        assert_eq!(search(&by_words, question).await, [""; 0], "{question}");
        let place = search(&by_meaning, question).await.iter().position(|id| id == answer);
        places.push(place.map_or(usize::MAX, |place| place + 1));
    }
    println!("the answers' places: {places:?}");
    assert!(places.iter().all(|&place| place <= 3));
    assert!(places.iter().filter(|&&place| place == 1).count() >= 10);
}

#[tokio::test]
#[ignore = "needs the embedding model"]
async fn contexts_sessions_and_new_memories_go_by_meaning_too() {
    let store = store().await;
    add_all(&store, PAIRS.map(|(_, answer)| memory(answer))).await;
    let request = BuildContext::default().query("Recommend a film").matches_only(true);
    let context = store.build_context(request).await.unwrap();
    assert_eq!(context.included[0].id.as_deref(), Some("Loves horror movies"));
    assert!(context.included.len() <= 4, "{}", context.prompt());

    let added = store.remember(NewElement::memory("Switched over to MySQL")).await.unwrap();
    assert_eq!(added.similar[0].id, "Orders are kept in PostgreSQL");

    for (_, answer) in PAIRS {
        say(&store, Role::User, answer).await;
    }
    let hits = store.search_sessions(SearchSessions::new("Which instrument can I play?")).await;
    assert_eq!(hits.unwrap().entries[0].text, "Has had cello lessons for ten years");
}
