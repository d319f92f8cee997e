//! Recall beyond whole words: by passages, time and meaning, of memories and of sessions.

mod archive;
mod passages;
mod periods;
mod sessions;
mod similar;
mod spare;
mod vectors;
mod words;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use annal::{
    BuildContext, Context, Embedder, Engine, Error, NewElement, Options, Result, SearchMemories,
};

use crate::fixture::{Store, Words};

const TOPICS: [&[&str]; 4] = [
    &["dessert", "lactose", "cake"],
    &["pet", "labrador"],
    &["mysql", "postgresql"],
    &["holiday", "lisbon"],
];

/// An embedder that knows a few topics, with one more dimension for all else.
#[derive(Clone, Default)]
struct Topics {
    /// How many stored texts it has embedded.
    texts: Arc<AtomicUsize>,
    is_broken: Arc<AtomicBool>,
    is_remote: bool,
}

impl Topics {
    async fn store(&self) -> Store {
        Store::with(self.options()).await
    }

    fn options(&self) -> Options {
        Options::default().tokenizer(Words).embedder(self.clone())
    }

    fn embedded(&self) -> usize {
        self.texts.load(Ordering::SeqCst)
    }

    fn vector(&self, text: &str) -> Result<Vec<f32>> {
        if self.is_broken.load(Ordering::SeqCst) {
            return Err(Error::invalid("the model is broken"));
        }
        let text = text.to_lowercase();
        let share = |words: &[&str]| f32::from(words.iter().any(|word| text.contains(word)));
        Ok(TOPICS.into_iter().map(share).chain([0.2]).collect())
    }
}

impl Embedder for Topics {
    fn name(&self) -> &str {
        "topics"
    }

    fn embed_texts(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.texts.fetch_add(texts.len(), Ordering::SeqCst);
        texts.iter().map(|text| self.vector(text)).collect()
    }

    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        self.vector(query)
    }

    fn is_in_process(&self) -> bool {
        !self.is_remote
    }
}

/// A store that counts words as tokens.
async fn plain_store() -> Store {
    Store::with(Options::default().tokenizer(Words)).await
}

pub fn saying(id: &str, text: &str) -> NewElement {
    NewElement::memory(text).id(id)
}

/// Memories about nothing that a test asks for, as JSON Lines.
fn fillers(count: usize) -> String {
    (0..count).map(|n| format!(r#"{{"id": "f{n}", "content": "Invoice {n} was paid"}}"#)).collect()
}

pub async fn found(engine: &Engine, request: SearchMemories) -> Vec<String> {
    let hits = engine.search_memories(request).await.unwrap().memories;
    hits.into_iter().map(|hit| hit.memory.id).collect()
}

pub async fn search(engine: &Engine, query: &str) -> Vec<String> {
    found(engine, SearchMemories::new(query)).await
}

fn asking(query: &str) -> BuildContext {
    BuildContext::default().query(query)
}

/// The ids of what a context serves, in order.
fn served(context: &Context) -> Vec<&str> {
    context.included.iter().filter_map(|item| item.id.as_deref()).collect()
}

async fn assert_replays(engine: &Engine, context: &Context) {
    let shown = engine.show_context(context.receipt.as_ref().unwrap()).await.unwrap();
    assert!(shown.verified);
    assert_eq!(shown.request, context.request);
}
