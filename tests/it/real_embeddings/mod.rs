//! Tests with the default embedding model, which `.ci/model` downloads.
//!
//! `ANNAL_TEST_EMBEDDING_MODEL=DIR cargo test --test it real_embeddings -- --ignored`

mod paraphrases;

use annal::InstallModel;

use crate::fixture::Store;
use crate::models::{embed, embed_query};

/// A new store with the model installed.
pub async fn store() -> Store {
    let folder = std::env::var("ANNAL_TEST_EMBEDDING_MODEL")
        .expect("set ANNAL_TEST_EMBEDDING_MODEL to the folder of intfloat/e5-small-v2");
    let store = Store::new().await;
    store.install_model(InstallModel::default().folder(folder)).await.unwrap();
    store
}

#[tokio::test]
#[ignore = "needs the embedding model"]
async fn the_default_model_is_known_in_any_folder_and_finds_a_paraphrase() {
    let store = store().await;
    let model = store.model_status().await.unwrap().installed.unwrap();
    assert_eq!(
        (&*model.name, &*model.query_prefix, &*model.text_prefix),
        ("intfloat/e5-small-v2", "query: ", "passage: ")
    );
    let query = embed_query(&store, "Which pet does she own?").await.unwrap();
    let texts = embed(&store, &["Maria has a labrador.", "Invoices are sent monthly."]).await;
    let cosine = |text: &Vec<f32>| text.iter().zip(&query).map(|(a, b)| a * b).sum::<f32>();
    let cosines: Vec<_> = texts.unwrap().iter().map(cosine).collect();
    assert!(cosines[0] > cosines[1], "{cosines:?}");
}
