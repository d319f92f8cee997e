use std::cell::RefCell;

/// Counts tokens. A budget is exact only in the tokenizer that measured it.
pub trait Tokenizer: Send + Sync + 'static {
    /// A name that changes whenever the counts do. Counts are stored with it, and those stored
    /// under another name are made again.
    fn name(&self) -> &str;

    /// The number of tokens in `text`.
    fn count(&self, text: &str) -> u64;
}

/// OpenAI's `o200k_base` byte-pair encoding. Its tables are in the binary, and load at first use.
#[derive(Debug, Clone, Copy, Default)]
pub struct O200kBase;

impl Tokenizer for O200kBase {
    fn name(&self) -> &str {
        "o200k_base"
    }

    fn count(&self, text: &str) -> u64 {
        if text.is_empty() {
            return 0;
        }
        let encoding = bpe_openai::o200k_base();
        let count = |piece: &str| encoding.bpe.count(piece.as_bytes()) as u64;
        RECENT.with_borrow_mut(|recent| {
            let remembered = |piece: &str| {
                let mut key = [0; 16];
                let Some(start) = key[..15].get_mut(..piece.len()) else { return count(piece) };
                start.copy_from_slice(piece.as_bytes());
                key[15] = piece.len() as u8;
                let key = u128::from_le_bytes(key);
                let hash = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let slot = &mut recent[(hash >> (64 - RECENT_BITS)) as usize];
                if slot.0 != key {
                    *slot = (key, count(piece));
                }
                slot.1
            };
            encoding.split(text).map(remembered).sum()
        })
    }
}

const RECENT_BITS: u32 = 14;

thread_local! {
    /// Short words, each with its tokens. Most of any text is words that were just counted.
    static RECENT: RefCell<Vec<(u128, u64)>> = RefCell::new(vec![(0, 0); 1 << RECENT_BITS]);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remembered_words_count_as_the_encoding_counts_them() {
        let words = (0..60_000u32)
            .map(|n| format!("{} ", n.to_string().replace('1', "qu").replace('2', "é\0")));
        let text =
            words.collect::<String>() + "Supercalifragilisticexpialidocious e\u{301} 部署\r\n";
        let expected = bpe_openai::o200k_base().count(text.as_str()) as u64;
        assert_eq!([(); 2].map(|()| O200kBase.count(&text)), [expected; 2]);
    }
}
