//! From code to terms.
//!
//! A word is an identifier, or two neighbouring characters of a script without spaces. It gives
//! itself whole and each of its parts, in lower case and stemmed. The whole has no underscores, so
//! `thread_pool`, `ThreadPool` and `THREADPOOL` are one term.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use frostem::{Algorithm, Stemmer};

use crate::index::text::{is_unspaced, without_accents};

/// A longer word is data, such as base64.
const MAX_WORD: usize = 80;
/// The memo starts again after this many words, which bounds its memory.
const MAX_MEMO: usize = 100_000;

/// A term's number in one [`Vocabulary`].
pub(super) type TermId = u32;

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() && c.is_alphanumeric() && !is_unspaced(c)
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
            let is_hump = c.is_uppercase()
                && (before.is_lowercase() || rest.starts_with(char::is_lowercase) && rest != "s");
            if at > 0 && (is_hump || c.is_numeric() != before.is_numeric() || is_unspaced(c)) {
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
    stemmer: Stemmer,
    /// How many terms it was made with.
    fixed: usize,
    terms: Vec<Box<str>>,
    ids: HashMap<Box<str>, TermId>,
    /// Each word's place in `lists`.
    words: HashMap<Box<str>, Range<u32>>,
    lists: Vec<TermId>,
}

impl Vocabulary {
    /// The given terms, which must differ, are numbered from 0.
    pub(super) fn new<'a>(first: impl IntoIterator<Item = &'a str>) -> Self {
        let terms: Vec<Box<str>> = first.into_iter().map(Box::from).collect();
        Self {
            stemmer: Stemmer::new(Algorithm::English),
            fixed: terms.len(),
            ids: terms.iter().cloned().zip(0..).collect(),
            terms,
            words: HashMap::default(),
            lists: Vec::new(),
        }
    }

    /// After this, only the numbers of the terms that it was made with still hold.
    pub(super) fn trim(&mut self) {
        if self.words.len() > MAX_MEMO {
            *self = Self::new(self.terms[..self.fixed].iter().map(|term| &**term));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }

    pub(super) fn text(&self, term: TermId) -> &str {
        &self.terms[term as usize]
    }

    fn stem(&mut self, word: &str) -> TermId {
        let plain =
            if word.is_ascii() { Cow::Borrowed(word) } else { without_accents(word).into() };
        let lower = plain.to_lowercase().replace(char::is_whitespace, "");
        let stem = self.stemmer.stem(&lower);
        if let Some(&id) = self.ids.get(&*stem) {
            return id;
        }
        let id = self.terms.len() as TermId;
        self.terms.push(Box::from(&*stem));
        self.ids.insert(Box::from(&*stem), id);
        id
    }

    /// The word's whole term, and then those of its parts if it has several.
    pub(super) fn terms(&mut self, word: &str) -> &[TermId] {
        let place = self.words.get(word).cloned().unwrap_or_else(|| self.learn(word));
        &self.lists[place.start as usize..place.end as usize]
    }

    fn learn(&mut self, word: &str) -> Range<u32> {
        let (parts, mut list) = (parts(word), Vec::new());
        // A hash or a code, with its many runs of digits, means nothing in parts.
        let is_code = parts.iter().filter(|part| part.starts_with(char::is_numeric)).count() > 2;
        if !parts.is_empty() {
            list.push(self.stem(&parts.concat()));
        }
        if parts.len() > 1 && !is_code {
            list.extend(parts.iter().filter_map(|part| self.terms(part).first().copied()));
        }
        let place = self.lists.len() as u32..(self.lists.len() + list.len()) as u32;
        self.lists.extend(list);
        self.words.insert(word.into(), place.clone());
        place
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
            let (mut vocabulary, mut ids) = (Vocabulary::new([]), Vec::new());
            each_word(text, |word| ids.extend_from_slice(vocabulary.terms(word)));
            let terms: Vec<_> = ids.into_iter().map(|id| vocabulary.text(id)).collect();
            assert_eq!(terms.join(" "), expected);
        }
    }
}
