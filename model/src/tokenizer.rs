//! From text to the ids of tokens.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use tokenizers::{PostProcessor, TruncationParams};

use crate::config::read_text;
use crate::{Config, Error, Result};

pub(crate) const FILE: &str = "tokenizer.json";

/// Far more than tokens have on average. It spares tokenizing all of a long text to keep its start.
const BYTES_PER_TOKEN: usize = 32;

pub(crate) struct Tokenizer {
    tokenizer: tokenizers::Tokenizer,
    max_bytes: usize,
    lowercase: bool,
}

/// The crate panics on some malformed files, as it loads them or at their first use.
fn guarded<T>(work: impl FnOnce() -> tokenizers::Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err("it is malformed".into())).map_err(|it| Error::invalid(FILE, it))
}

impl Tokenizer {
    pub(crate) fn load(folder: &Path, config: &Config) -> Result<Self> {
        let (json, max_length) = (read_text(folder, FILE)?, config.max_tokens);
        let tokenizer = guarded(|| {
            let mut tokenizer = tokenizers::Tokenizer::from_bytes(json)?;
            let special = tokenizer.get_post_processor().map_or(0, |it| it.added_tokens(false));
            if max_length <= special {
                return Err(format!("a length of {max_length} tokens leaves none for text").into());
            }
            let truncation = TruncationParams { max_length, ..TruncationParams::default() };
            tokenizer.with_padding(None).with_truncation(Some(truncation))?;
            Ok(tokenizer)
        })?;
        let max_bytes = max_length.saturating_mul(BYTES_PER_TOKEN);
        Ok(Self { tokenizer, max_bytes, lowercase: config.lowercase })
    }

    pub(crate) fn encode(&self, prefix: &str, text: &str) -> Result<Vec<u32>> {
        let text = text.trim();
        let text = format!("{prefix}{}", &text[..text.floor_char_boundary(self.max_bytes)]);
        let text = if self.lowercase { text.to_lowercase() } else { text };
        guarded(|| Ok(self.tokenizer.encode_fast(text.trim(), true)?.get_ids().to_vec()))
    }
}
