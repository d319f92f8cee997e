//! Embedding models: running one, installing one, and a provider's in its place.

mod encoder;
mod hub;
mod install;
mod provider;
pub mod tiny;

use annal::{Engine, Result};

/// An embedder blocks, and a mock server may need the test's thread meanwhile.
pub async fn embed(engine: &Engine, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    let embedder = engine.embedder()?.expect("there is no embedder");
    let texts: Vec<_> = texts.iter().map(|text| text.to_string()).collect();
    let work = move || embedder.embed_texts(&texts.iter().map(String::as_str).collect::<Vec<_>>());
    tokio::task::spawn_blocking(work).await.unwrap()
}

pub async fn embed_query(engine: &Engine, query: &'static str) -> Result<Vec<f32>> {
    let embedder = engine.embedder()?.expect("there is no embedder");
    tokio::task::spawn_blocking(move || embedder.embed_query(query)).await.unwrap()
}

fn embedder_name(engine: &Engine) -> Option<String> {
    engine.embedder().unwrap().map(|embedder| embedder.name().into())
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_close && found.len() == expected.len(), "{found:?}\n{expected:?}");
}
