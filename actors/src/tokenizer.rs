/// Counts tokens. A budget is exact only in the tokenizer that measured it.
pub trait Tokenizer: Send + Sync + 'static {
    /// A name that changes whenever the counts do. Counts are stored with it, and those stored
    /// under another name are made again.
    fn name(&self) -> &str;

    /// The number of tokens in `text`.
    fn count(&self, text: &str) -> u64;
}

/// OpenAI's `o200k_base` byte-pair encoding. Its tables are in the binary.
#[derive(Debug, Clone, Copy, Default)]
pub struct O200kBase;

impl Tokenizer for O200kBase {
    fn name(&self) -> &str {
        "o200k_base"
    }

    fn count(&self, text: &str) -> u64 {
        annal_tokens::count(text)
    }
}

/// The start of `text`, as long as it can be within `tokens` give or take a few percent.
pub(crate) fn cut<'a>(tokenizer: &dyn Tokenizer, text: &'a str, tokens: u64) -> &'a str {
    // Tokens are rarely this long, so a huge text need not be counted to its end.
    let mut start = &text[..text
        .floor_char_boundary(usize::try_from(tokens).unwrap_or(usize::MAX).saturating_mul(32))];
    loop {
        let count = tokenizer.count(start);
        if count <= tokens || start.is_empty() {
            return start;
        }
        start = &start[..start.floor_char_boundary(
            (start.len() as f64 * 0.98 * tokens as f64 / count as f64) as usize,
        )];
    }
}
