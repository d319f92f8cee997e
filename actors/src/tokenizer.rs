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
            let mut rest = text;
            let pieces = std::iter::from_fn(|| {
                let length = plain_piece(rest.as_bytes())
                    .or_else(|| Some(encoding.split(rest).next()?.len()))?;
                rest.split_at_checked(length).map(|(piece, after)| {
                    rest = after;
                    piece
                })
            });
            pieces.map(remembered).sum()
        })
    }
}

/// The length of the first piece that the encoding's regular expression splits off, if that is plainly a word,
/// a number or punctuation in ASCII. The expression takes several times as long as the counting.
fn plain_piece(text: &[u8]) -> Option<usize> {
    let after = |start: usize, belongs: fn(&u8) -> bool| {
        start + text[start..].iter().take_while(|byte| belongs(byte)).count()
    };
    let first = text.first().filter(|it| it.is_ascii_graphic() || **it == b' ')?;
    let word = usize::from(!first.is_ascii_alphanumeric());
    let end = if first.is_ascii_digit() {
        text.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count()
    } else if text.get(word).is_some_and(u8::is_ascii_alphabetic) {
        let end = after(after(word, u8::is_ascii_uppercase), u8::is_ascii_lowercase);
        (text.get(end) != Some(&b'\'')).then_some(end)?
    } else {
        let start = usize::from(*first == b' ');
        Some(after(start, u8::is_ascii_punctuation)).filter(|&end| end > start)?
    };
    text.get(end).is_none_or(|next| next.is_ascii_graphic() || *next == b' ').then_some(end)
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

    #[test]
    fn a_plain_piece_ends_where_the_encoding_ends_it() {
        let marks =
            ["a", "s", "B", "7", " ", "'", "/", "\"", "\n", "\t", "é", "\u{301}", "²", "\u{1}"];
        let mut plain = 0;
        for text in itertools::Itertools::multi_cartesian_product((0..4).map(|_| marks)) {
            let text = text.concat();
            if let Some(length) = plain_piece(text.as_bytes()) {
                assert_eq!(
                    Some(&text[..length]),
                    bpe_openai::o200k_base().split(&text).next(),
                    "{text:?}"
                );
                plain += 1;
            }
        }
        assert!(plain > 5000, "{plain}");
    }
}
