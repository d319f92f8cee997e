//! What turns text into vectors, for search by meaning.

use std::sync::Arc;

use crate::Result;

/// Turns text into vectors, such that texts with a like meaning point the same way.
///
/// It is called on threads that may block. If it fails, a search warns and ranks by words alone.
pub trait Embedder: Send + Sync + 'static {
    /// A name that changes whenever the vectors do. Those made under another name are made again.
    fn name(&self) -> &str;

    /// One vector for each text that is stored, in order and all of one length.
    fn embed_texts(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;

    /// The vector of a query. Some models embed a question differently from its answer.
    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        Ok(self.embed_texts(&[query])?.pop().unwrap_or_default())
    }

    /// Whether it is quick and free to call. Only then is it asked what a new memory is similar to,
    /// since the reply to that write waits for it.
    fn is_in_process(&self) -> bool {
        false
    }
}

/// Gives the embedder that is set up just now, if any. Each search asks, so it has to be cheap:
/// a model is loaded only when it first embeds.
pub type FindEmbedder = Arc<dyn Fn() -> Result<Option<Arc<dyn Embedder>>> + Send + Sync>;
