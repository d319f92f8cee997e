/// Counts tokens. A budget is exact only in the tokenizer that measured it.
pub trait Tokenizer: Send + Sync + 'static {
    /// A name that changes whenever the counts do. Counts are stored with it, and those stored
    /// under another name are made again.
    fn name(&self) -> &str;

    /// The number of tokens in `text`.
    fn count(&self, text: &str) -> u64;
}

/// OpenAI's `o200k_base` byte-pair encoding. Its tables are in the binary, and load at first use.
pub struct O200kBase;

impl Tokenizer for O200kBase {
    fn name(&self) -> &str {
        "o200k_base"
    }

    fn count(&self, text: &str) -> u64 {
        if text.is_empty() { 0 } else { bpe_openai::o200k_base().count(text) as u64 }
    }
}
