//! A phrase as tokens, and the parts of it that say nothing: courtesies and closing punctuation.
//!
//! The view's index holds [`Phrase::words`], so a change to them is a change of its schema.

use std::ops::Range;

use annal_events::Hash;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const COURTESIES: &[&[&str]] = &[
    &["please"],
    &["kindly"],
    &["can", "you"],
    &["could", "you"],
    &["would", "you"],
    &["will", "you"],
];
const CLOSERS: &[&str] = &[".", "!", "?", ",", ";", ":", "...", "。", "、", "؟", "।"];
const NEGATORS: &[&str] = &[
    "not", "no", "never", "nor", "neither", "cannot", "without", "except", "dont", "doesnt",
    "didnt", "cant", "wont", "shouldnt", "mustnt",
];
/// These negate only a command that follows them: "stop deploying", but not "search for stop words".
const STOPPERS: &[&str] = &["avoid", "stop", "skip", "cancel", "abort"];

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letters,
    Digits,
    /// One character of a script that is written without spaces.
    Unspaced,
    Symbol,
}

impl Class {
    fn of(c: char) -> Self {
        match c {
            '\u{0e00}'..='\u{0eff}'
            | '\u{1000}'..='\u{109f}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{3ffff}' => Self::Unspaced,
            _ if c.is_numeric() => Self::Digits,
            _ if c.is_alphabetic() => Self::Letters,
            _ => Self::Symbol,
        }
    }
}

/// A run of letters, a run of digits, or any other one character.
pub(super) struct Token {
    /// Equal for tokens that differ only in case or in Unicode form.
    pub folded: String,
    pub bytes: Range<usize>,
    /// A word may start here: there is white space before it, or a script that needs none.
    pub is_spaced: bool,
    class: Class,
}

impl Token {
    pub(super) fn is_word(&self) -> bool {
        self.class != Class::Symbol
    }
}

pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let plain = |c| match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        c => c,
    };
    text.nfkc().map(plain).flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

pub(super) fn word_hash(folded: &str) -> u64 {
    Hash::of(folded).as_bytes()[..8].iter().fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}

pub(super) struct Phrase<'a> {
    text: &'a str,
    pub tokens: Vec<Token>,
}

impl<'a> Phrase<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut tokens: Vec<Token> = Vec::new();
        for (at, c) in text.char_indices().filter(|(_, c)| !c.is_whitespace()) {
            let (class, end) = (Class::of(c), at + c.len_utf8());
            let runs = matches!(class, Class::Letters | Class::Digits);
            match tokens.last_mut().filter(|last| last.bytes.end == at) {
                Some(last) if is_combining_mark(c) || runs && last.class == class => {
                    last.bytes.end = end;
                }
                touching => {
                    let is_spaced =
                        touching.is_none_or(|last| [last.class, class].contains(&Class::Unspaced));
                    tokens.push(Token { folded: String::new(), bytes: at..end, is_spaced, class });
                }
            }
        }
        for token in &mut tokens {
            token.folded = fold(&text[token.bytes.clone()]);
        }
        Self { text, tokens }
    }

    /// The bytes that these tokens span.
    pub(super) fn text_of(&self, tokens: Range<usize>) -> &'a str {
        match &self.tokens[tokens] {
            [] => "",
            [only] => &self.text[only.bytes.clone()],
            [first, .., last] => &self.text[first.bytes.start..last.bytes.end],
        }
    }

    /// The hash of each word, in order.
    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        self.tokens.iter().filter(|token| token.is_word()).map(|token| word_hash(&token.folded))
    }

    fn is(&self, at: usize, folded: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| token.folded == folded)
    }

    fn is_closer(&self, at: usize) -> bool {
        CLOSERS.contains(&self.tokens[at].folded.as_str())
    }

    /// Whether a word ends before the token `at`, as one does in `not,` and none in `not.rs`.
    fn word_ends(&self, at: usize) -> bool {
        let is_spaced = |at: usize| self.tokens.get(at).is_none_or(|token| token.is_spaced);
        is_spaced(at) || self.is_closer(at) && (is_spaced(at + 1) || self.is_closer(at + 1))
    }

    /// The first token after any leading courtesies.
    pub(super) fn start(&self) -> usize {
        let mut at = 0;
        while let Some(courtesy) = COURTESIES.iter().find(|words| {
            words.iter().enumerate().all(|(n, word)| self.is(at + n, word))
                && self.word_ends(at + words.len())
        }) {
            at += courtesy.len();
            at += usize::from(self.is(at, ","));
        }
        at
    }

    fn without_closers(&self, end: usize) -> usize {
        (0..end).rfind(|&at| !self.is_closer(at)).map_or(0, |last| last + 1)
    }

    /// Where the phrase ends without its closing punctuation, and where it ends if a last `.` or
    /// `..` is a folder instead. After a slash it is always a folder.
    pub(super) fn ends(&self) -> (usize, usize) {
        let bare = self.without_closers(self.tokens.len());
        let dots = (bare..self.tokens.len()).take_while(|&at| self.is(at, ".")).count();
        match dots {
            1 | 2 if self.tokens[bare].is_spaced && self.follows_space(bare) => (bare, bare + dots),
            1 | 2 if bare > 0 && (self.is(bare - 1, "/") || self.is(bare - 1, "\\")) => {
                (bare + dots, bare + dots)
            }
            _ => (bare, bare),
        }
    }

    fn follows_space(&self, at: usize) -> bool {
        self.text[..self.tokens[at].bytes.start].ends_with(char::is_whitespace)
    }

    /// The spans that may be the request itself, the likeliest first.
    pub(super) fn readings(&self) -> Vec<Range<usize>> {
        let (bare, with_folder) = self.ends();
        let mut ends = vec![bare, with_folder];
        if bare > 1 && self.is(bare - 1, "please") && self.tokens[bare - 1].is_spaced {
            // Without a comma it may be the last word of a slot's text.
            let place = if self.is(bare - 2, ",") { 0 } else { ends.len() };
            ends.insert(place, self.without_closers(bare - 1));
        }
        let mut readings = Vec::new();
        for start in [self.start(), 0] {
            for reading in ends.iter().map(|&end| start..end) {
                if !reading.is_empty() && !readings.contains(&reading) {
                    readings.push(reading);
                }
            }
        }
        readings
    }

    /// Whether a number goes on at the token `at`, as `1.5` and `1,000` do after the 1.
    pub(super) fn is_inside_number(&self, at: usize) -> bool {
        let around = at.checked_sub(1).and_then(|before| self.tokens.get(before..at + 2));
        matches!(around, Some([before, mark, after])
            if [before.class, after.class] == [Class::Digits; 2]
                && !mark.is_spaced
                && !after.is_spaced
                && matches!(mark.folded.as_str(), "." | ","))
    }

    /// Whether a word of negation starts among these tokens, before the command or once it has begun.
    pub(super) fn negates(&self, mut tokens: Range<usize>, has_begun: bool) -> bool {
        tokens.any(|at| {
            let Token { folded, is_spaced, .. } = &self.tokens[at];
            let is_contracted =
                folded.ends_with('n') && self.is(at + 1, "'") && self.is(at + 2, "t");
            let starts = *is_spaced || at > 0 && self.is(at - 1, ",");
            let word = folded.as_str();
            let is_negator = NEGATORS.contains(&word) || !has_begun && STOPPERS.contains(&word);
            is_contracted || starts && is_negator && self.word_ends(at + 1)
        })
    }
}
