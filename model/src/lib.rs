//! Sentence embeddings from a BERT model, on the CPU.
//!
//! A model is a folder as the Hugging Face hub has it. This crate only reads: it opens no
//! connection, and checks no hash.

mod bert;
mod config;
mod error;
mod tokenizer;
mod weights;

use std::path::Path;

use rayon::prelude::*;

use bert::Bert;
pub use config::Config;
pub use error::Error;
use error::Result;
use tokenizer::Tokenizer;

/// The file with the weights.
pub const WEIGHTS: &str = "model.safetensors";

/// What a model's folder must have.
pub const REQUIRED_FILES: [&str; 3] = [config::BERT, tokenizer::FILE, WEIGHTS];

/// What is read as well if the folder has it.
pub const OPTIONAL_FILES: [&str; 5] =
    [config::MODULES, config::POOLING, config::SENTENCE, config::PROMPTS, config::TOKENIZER];

/// It is raised when a change to this crate changes the vectors.
pub const VERSION: u32 = 1;

/// About how many tokens go through the layers together: enough to pay for fetching the weights,
/// and few enough to stay in a core's cache.
const GROUP_TOKENS: usize = 256;

/// A model that has been loaded.
pub struct Encoder {
    tokenizer: Tokenizer,
    bert: Bert,
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self> {
        let config = Config::read(folder)?;
        let (tokenizer, bert) =
            rayon::join(|| Tokenizer::load(folder, &config), || Bert::load(folder, &config));
        Ok(Self { tokenizer: tokenizer?, bert: bert? })
    }

    /// A vector of length 1 for each text, with `prefix` before it. What is past the model's limit
    /// is left out. It runs on rayon's global pool.
    pub fn embed(&self, prefix: &str, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        // From outside the pool, each product would queue behind the work of other callers.
        rayon::scope(|_| {
            let encode = |text: &&str| self.tokenizer.encode(prefix, text);
            let texts = texts.par_iter().map(encode).collect::<Result<Vec<_>>>()?;
            let vectors = groups(&texts).into_par_iter().map(|group| self.bert.embed(group));
            Ok(vectors.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        })
    }
}

fn groups(mut texts: &[Vec<u32>]) -> Vec<&[Vec<u32>]> {
    let mut groups = Vec::new();
    while !texts.is_empty() {
        let mut tokens = 0;
        let last = texts.iter().position(|text| {
            tokens += text.len();
            tokens >= GROUP_TOKENS
        });
        let (group, rest) = texts.split_at(last.map_or(texts.len(), |last| last + 1));
        groups.push(group);
        texts = rest;
    }
    groups
}
