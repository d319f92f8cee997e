//! Splitting a text into pieces, which no token crosses.

use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

/// The encoding's expression has `\s+(?!\S)`, and these have no look-ahead. So the pattern with this
/// index matches one character too many.
const LOOKS_AHEAD: usize = 5;

static PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
    let lead = r"[^\r\n\p{L}\p{N}]?";
    let upper = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
    let lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
    let ending = "(?i:'s|'t|'re|'ve|'m|'ll|'d)?";
    let word = format!("{lead}{upper}*{lower}+{ending}|{lead}{upper}+{lower}*{ending}");
    let punctuation = r" ?[^\s\p{L}\p{N}]+[\r\n/]*";
    Regex::new_many(&[&word, r"\p{N}{1,3}", punctuation, r"\s*[\r\n]+", r"\s+$", r"\s+\s", r"\s+"])
        .expect("the patterns are valid")
});

pub(crate) fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text.bytes().next()?;
        let length = plain_piece(text.as_bytes()).or_else(|| any_piece(text))?;
        let (piece, rest) = text.split_at_checked(length)?;
        text = rest;
        Some(piece)
    })
}

/// The length of the first piece.
fn any_piece(text: &str) -> Option<usize> {
    let found = PATTERNS.search_half(&Input::new(text).anchored(Anchored::Yes))?;
    Some(match found.pattern().as_usize() {
        LOOKS_AHEAD => text.floor_char_boundary(found.offset() - 1),
        _ => found.offset(),
    })
}

/// The length of the first piece that the encoding's regular expression splits off, if that is plainly a word,
/// a number or punctuation in ASCII. The expression takes several times as long as the counting.
pub(crate) fn plain_piece(text: &[u8]) -> Option<usize> {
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
