//! From code to terms.
//!
//! A word is an identifier, or two neighbouring characters of a script without spaces. It gives
//! itself whole and each of its parts, in lower case and stemmed. The whole has no underscores, so
//! `thread_pool`, `ThreadPool` and `THREADPOOL` are one term. A term is kept as a hash.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use foldhash::HashMap;
use frostem::{Algorithm, Stemmer};

use crate::index::text::{is_unspaced, without_accents};

/// A longer word is data, such as base64.
const MAX_WORD: usize = 80;
/// The memo starts again after this many words, which bounds its memory.
const MAX_MEMO: usize = 100_000;

/// The digest of a stem.
pub(super) type Term = u64;
/// A term's number in one [`Vocabulary`].
pub(super) type TermId = u32;

/// The same in every process. Another compiler's may differ, but then so does every key in the
/// index, which is therefore made again.
pub(super) fn digest(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Beyond ASCII, all but the blocks of punctuation and symbols. Unicode's own tables are much
/// slower, and would split the words of Indic scripts at their marks.
pub(super) fn is_name_char(c: char) -> bool {
    match c {
        '\0'..='\u{bf}' => c.is_ascii_alphanumeric() || c == '_',
        '×' | '÷' | '،' | '؛' | '؟' | '।' | '\u{2000}'..='\u{303f}' | '\u{30fb}' => false,
        '\u{fe00}'..='\u{fe6f}' | '\u{1f000}'..='\u{1faff}' => false,
        '\u{feff}'..='\u{ffff}' => c.is_alphanumeric(),
        _ => !is_unspaced(c),
    }
}

pub(super) fn stem(word: &str) -> String {
    let is_plain =
        |c| matches!(c, '\0'..='\x7f' | '\u{530}'..='\u{1dff}' | '\u{3400}'..='\u{d7af}');
    let lower = match word.chars().all(is_plain) {
        true => word.to_lowercase(),
        false => without_accents(word).to_lowercase(),
    };
    if lower.is_ascii() { Stemmer::new(Algorithm::English).stem(&lower).into() } else { lower }
}

pub(super) fn each_word<'a>(text: &'a str, mut each: impl FnMut(&'a str)) {
    let is_inside = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        let (start, mut seen) = (at, 0);
        while at < bytes.len() && is_inside(bytes[at]) {
            seen |= bytes[at];
            at += 1;
        }
        if !seen.is_ascii() {
            each_foreign_word(&text[start..at], &mut each);
        } else if (1..=MAX_WORD).contains(&(at - start)) {
            each(&text[start..at]);
        }
        at += 1;
    }
}

pub(super) fn has_word(text: &str, wanted: &str) -> bool {
    text.split(|c| !is_name_char(c)).any(|word| word == wanted)
}

fn each_foreign_word<'a>(text: &'a str, each: &mut impl FnMut(&'a str)) {
    let names = text.split(|c| !is_name_char(c));
    names.filter(|name| (1..=MAX_WORD).contains(&name.len())).for_each(&mut *each);
    for run in text.split(|c| !is_unspaced(c)).filter(|run| !run.is_empty()) {
        let ends = run.char_indices().map(|(at, c)| at + c.len_utf8());
        let mut pairs = run.char_indices().zip(ends.skip(1)).peekable();
        if pairs.peek().is_none() {
            each(run);
        }
        pairs.for_each(|((start, _), end)| each(&run[start..end]));
    }
}

/// `HTTPServer_v2` is `HTTP`, `Server`, `v` and `2`. A lone `s` after capitals is a plural.
pub(super) fn parts(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in word.split('_').filter(|piece| !piece.is_empty()) {
        let (mut start, mut before) = (0, '_');
        for (at, c) in piece.char_indices() {
            let rest = &piece[at + c.len_utf8()..];
            let is_hump = c.is_ascii_uppercase()
                && (before.is_lowercase() || rest.starts_with(char::is_lowercase) && rest != "s");
            let is_number_edge = c.is_ascii_digit() != before.is_ascii_digit();
            if at > 0 && (is_hump || is_number_edge || is_unspaced(c)) {
                parts.push(&piece[start..at]);
                start = at;
            }
            before = c;
        }
        parts.push(&piece[start..]);
    }
    parts
}

/// Numbers terms, and remembers the terms of each word, since code repeats its words.
pub(super) struct Vocabulary {
    /// How many terms it was made with.
    fixed: usize,
    terms: Vec<Term>,
    ids: HashMap<Term, TermId>,
    /// By a word's hash, its place in `lists`.
    words: HashMap<u64, Range<u32>>,
    lists: Vec<TermId>,
}

impl Vocabulary {
    /// The given terms, which must differ, are numbered from 0.
    pub(super) fn new(first: &[Term]) -> Self {
        Self {
            fixed: first.len(),
            terms: first.to_vec(),
            ids: first.iter().copied().zip(0..).collect(),
            words: HashMap::default(),
            lists: Vec::new(),
        }
    }

    /// After this, only the numbers of the terms that it was made with still hold.
    pub(super) fn trim(&mut self) {
        if self.words.len() > MAX_MEMO {
            *self = Self::new(&self.terms[..self.fixed]);
        }
    }

    /// By their numbers.
    pub(super) fn all(&self) -> &[Term] {
        &self.terms
    }

    pub(super) fn number(&mut self, stem: &str) -> TermId {
        let term = digest(stem);
        *self.ids.entry(term).or_insert_with(|| {
            self.terms.push(term);
            self.terms.len() as TermId - 1
        })
    }

    /// The word's whole term, and then those of its parts if it has several.
    pub(super) fn terms(&mut self, word: &str) -> &[TermId] {
        let hash = self.words.hasher().hash_one(word);
        let place = self.words.get(&hash).cloned().unwrap_or_else(|| {
            let place = self.learn(word);
            self.words.insert(hash, place.clone());
            place
        });
        &self.lists[place.start as usize..place.end as usize]
    }

    fn learn(&mut self, word: &str) -> Range<u32> {
        let (parts, mut list) = (parts(word), Vec::new());
        // A hash or a code, with its many runs of digits, means nothing in parts.
        let is_code = parts.iter().filter(|part| part.as_bytes()[0].is_ascii_digit()).count() > 2;
        if !parts.is_empty() {
            list.push(self.number(&stem(&parts.concat())));
        }
        if parts.len() > 1 && !is_code {
            list.extend(parts.iter().filter_map(|part| self.terms(part).first().copied()));
        }
        let start = self.lists.len() as u32;
        self.lists.extend(list);
        start..self.lists.len() as u32
    }
}

/// The parts among a word's terms. A word of one part is its own.
pub(super) fn parts_of(terms: &[TermId]) -> &[TermId] {
    if terms.len() > 1 { &terms[1..] } else { terms }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_give_these_terms() {
        let cases = [
            ("self.thread_pool", "self threadpool thread pool"),
            ("HTTPServer APIs __init__ _", "httpserver http server api init"),
            ("utf8Decoding a1b2c3", "utf8decod utf 8 decod a1b2c3"),
            ("Café→数据库 猫", "cafe 数据 数 据 据库 据 库 猫"),
        ];
        for (text, expected) in cases {
            let (mut vocabulary, mut ids) = (Vocabulary::new(&[]), Vec::new());
            each_word(text, |word| ids.extend_from_slice(vocabulary.terms(word)));
            let expected: Vec<_> = expected.split(' ').map(|it| vocabulary.number(it)).collect();
            assert_eq!(ids, expected, "{text}");
        }
    }
}
