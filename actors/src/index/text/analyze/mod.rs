//! From text to terms. A change here changes the index: raise `disk::VERSION`, and that of the views.
//!
//! - Words lose their case and [`marks`], and are stemmed by their [`script`]. One in Latin letters is
//!   stemmed as English, and also as any other [`language`] that its line seems to be in.
//! - `HttpServer` also gives `http` and `server`, and `python3` also `python` and `3`.
//! - A stop word in capitals, such as `US`, also gives itself in capitals.
//! - `src/main.rs`, `parse_config`, `-rf` and `C++` give their words, and themselves as literals.
//! - `v2.10.1` also gives `2.10` and `2.10.1`, which keep its numbers in order.
//! - Scripts without spaces, and runs of symbols, give each character and each pair.

mod language;
mod marks;
mod query;
mod script;
mod stop;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;

use language::{Guess, Languages};
pub(crate) use marks::without_accents;
pub(super) use query::{QueryWord, TermGroup, query_groups, query_words};
pub(crate) use query::{WORD_OVERLAP, overlap_beyond, overlap_with, telling_terms, words_among};
pub(crate) use stop::is_stop_word;

/// Longer terms, such as blobs of base64, are cut to this many bytes.
const MAX_TERM: usize = 128;
/// A word with more runs of letters and digits than this is a hash or a code, and stays whole.
const MAX_RUNS: usize = 4;
/// A version or an address has at most this many numbers.
const MAX_NUMBERS: usize = 4;

/// What a term is worth to a query. The index keeps them all.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TermKind {
    /// A word, or a pair of unspaced characters. These make up a text's length.
    Word,
    /// Another form of words that are terms already.
    Extra,
    /// A stop word in capitals. It is always asked for, but may be only emphasis, so it does not
    /// keep a query from falling back on its stop words.
    Capitals,
    /// A piece of a word that may mean something alone. It is asked for at a low weight.
    Hint,
    /// Asked for only by a query that has nothing better.
    Stop,
    /// Never asked for in this context, though it may be in another.
    IndexOnly,
}

pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0e00}'..='\u{0eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' // Thai, Lao, Myanmar, Khmer
        | '\u{1100}'..='\u{11ff}' | '\u{3130}'..='\u{318f}' | '\u{ac00}'..='\u{d7af}' // Hangul
        | '\u{3005}' | '\u{3040}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' // Kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // Han
    )
}

/// Han characters and Hangul syllables can be words. A kana or a Thai letter is only a sound.
fn can_be_a_word(c: char) -> bool {
    is_unspaced(c) && c >= '\u{3400}'
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || !c.is_ascii() && (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
}

/// Joins words into an identifier, a path or a flag.
fn is_joiner(c: char) -> bool {
    matches!(c, '_' | '-' | '.' | '/' | '\\' | ':' | '+' | '#' | '@' | '$' | '~')
}

/// The maximal runs of characters that `belongs` accepts.
fn runs(text: &str, belongs: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    text.split(move |c| !belongs(c)).filter(|run| !run.is_empty())
}

/// The parts of a word in camel case: `HTTPServer2` is `HTTP` and `Server2`.
fn humps(word: &str) -> Vec<&str> {
    let chars: Vec<_> = word.char_indices().collect();
    let (mut parts, mut start) = (Vec::new(), 0);
    for (index, pair) in chars.windows(2).enumerate() {
        let ((_, before), (at, c)) = (pair[0], pair[1]);
        // A lone `s` after capitals is a plural, as in `APIs`.
        let starts_word =
            chars.get(index + 2).is_some_and(|&(next, c)| c.is_lowercase() && &word[next..] != "s");
        if c.is_uppercase() && (before.is_lowercase() || starts_word) {
            parts.push(&word[start..at]);
            start = at;
        }
    }
    parts.push(&word[start..]);
    parts
}

/// The runs of letters and of digits in a word that has both: `utf8mb4` is `utf`, `8`, `mb` and `4`.
fn digit_parts(word: &str) -> Vec<&str> {
    let is_digit = |c: char| c.is_ascii_digit();
    if !word.contains(is_digit) {
        return Vec::new();
    }
    let parts: Vec<_> = runs(word, |c| !is_digit(c)).chain(runs(word, is_digit)).collect();
    if (2..=MAX_RUNS).contains(&parts.len()) { parts } else { Vec::new() }
}

/// Each start of the versions, dates, times and addresses in a compound that has two numbers or more:
/// `go1.22.1` has `1.22` and `1.22.1`.
fn number_sequences(compound: &str) -> Vec<&str> {
    let after_digits = |text: &str| text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let (mut sequences, mut rest) = (Vec::new(), compound);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let text = &rest[start..];
        rest = &text[text.len() - after_digits(text)..];
        let separator = rest.chars().next().filter(|c| matches!(c, '.' | '-' | '/' | ':'));
        let mut numbers = 1;
        while let Some(next) = separator.and_then(|separator| rest.strip_prefix(separator))
            && after_digits(next) < next.len()
        {
            rest = &next[next.len() - after_digits(next)..];
            numbers += 1;
            if numbers <= MAX_NUMBERS {
                sequences.push(&text[..text.len() - rest.len()]);
            }
        }
    }
    sequences
}

fn shortened(term: &str) -> &str {
    &term[..term.floor_char_boundary(MAX_TERM)]
}

struct Token<'a> {
    term: &'a str,
    kind: TermKind,
    /// The word that it is the stem of, folded.
    word: Option<&'a str>,
    /// Other terms for the same word.
    variants: &'a [String],
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Text,
    Query,
}

struct Analyzer<'a> {
    role: Role,
    /// Of the current line.
    guess: Guess,
    emit: &'a mut dyn FnMut(Token<'_>),
}

impl Analyzer<'_> {
    fn term(&mut self, term: &str, kind: TermKind) {
        (self.emit)(Token { term: shortened(term), kind, word: None, variants: &[] });
    }

    fn word(&mut self, word: &str, kind: TermKind) {
        let lower = marks::lower(shortened(word));
        let folded = marks::fold(&lower);
        let is_capitals = word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase());
        let kind = if is_stop_word(&folded) {
            if is_capitals {
                self.term(word, TermKind::Capitals);
            }
            TermKind::Stop
        } else if !is_capitals && stop::is_stop_word_of(self.guess.languages, &folded) {
            match (kind, self.guess.is_firm || !folded.is_ascii()) {
                (TermKind::IndexOnly, _) => kind,
                // As the only sign of its language, it may be a noun of another: `ville` is Danish too.
                (_, false) if word.len() > 3 => kind,
                // Or it may start a name, as in `Las Vegas`.
                (_, false) if word.starts_with(char::is_uppercase) => TermKind::Hint,
                _ => TermKind::Stop,
            }
        } else {
            kind
        };
        let (stem, variants) = match script::stem(&lower) {
            Some(stems) => (Cow::Owned(stems.term), stems.variants),
            None if kind == TermKind::Stop => (language::english_stem(&folded), Vec::new()),
            None => (language::english_stem(&folded), self.foreign_stems(&lower)),
        };
        let word = Some(&*folded);
        (self.emit)(Token { term: shortened(&stem), kind, word, variants: &variants });
    }

    fn foreign_stems(&self, lower: &str) -> Vec<String> {
        let is_asked_in_all =
            self.role == Role::Query && !(self.guess.is_english && lower.is_ascii());
        let likely = match self.guess.languages {
            Languages::NONE => Languages::spelling(lower),
            languages => languages,
        };
        let languages = if is_asked_in_all { Languages::ALL } else { likely };
        if languages == Languages::NONE || lower.contains(|c: char| c.is_ascii_digit()) {
            return Vec::new();
        }
        let mut stems: Vec<_> = languages.iter().map(|language| language.term(lower)).collect();
        if self.role == Role::Query {
            // `Häuser` finds `Haus` even in a text that gave no sign of its language.
            let bare = likely.iter().map(|language| language.stem(lower));
            let bare = bare.filter(|stem| stem.len() > 3);
            stems.extend(bare.map(|stem| language::english_stem(&stem).into_owned()));
        }
        stems
    }

    fn literal(&mut self, literal: &str) {
        self.term(&marks::fold(&marks::lower(literal)), TermKind::Extra);
    }

    fn compound(&mut self, compound: &str) {
        let compound = compound.trim_end_matches(['.', ':', '-', '/', '\\']);
        let is_literal = |text: &str| text.contains(is_joiner) && text.contains(is_letter);
        if is_literal(compound) {
            self.literal(compound);
            for part in compound
                .split(['/', '\\', ':'])
                .filter(|part| is_literal(part) && *part != compound)
            {
                self.literal(part);
            }
            for sequence in number_sequences(compound) {
                if !shortened(compound).split(['/', '\\', ':']).any(|part| part == sequence)
                    && sequence != compound
                {
                    self.term(sequence, TermKind::Extra);
                }
            }
        }
        for word in runs(compound, is_letter) {
            self.word(word, TermKind::Word);
            let has_humps = word.chars().skip(1).any(char::is_uppercase);
            let parts = if has_humps { humps(word) } else { vec![word] };
            for part in &parts {
                if parts.len() > 1 {
                    self.word(part, TermKind::Extra);
                }
                for piece in digit_parts(part) {
                    // `python3` is about Python, but `s3` is about neither `s` nor 3.
                    let is_word = piece.chars().filter(|c| c.is_alphabetic()).count() > 2;
                    self.word(piece, if is_word { TermKind::Hint } else { TermKind::IndexOnly });
                }
            }
        }
    }

    fn grams(&mut self, run: &str, single: TermKind, pair: TermKind) {
        let mut previous = None;
        for (at, c) in run.char_indices() {
            let end = at + c.len_utf8();
            let is_hint = single == TermKind::IndexOnly && can_be_a_word(c);
            self.term(&run[at..end], if is_hint { TermKind::Hint } else { single });
            if let Some(start) = previous.replace(at) {
                self.term(&run[start..end], pair);
            }
        }
    }

    /// What stands between two spaces.
    fn chunk(&mut self, chunk: &str) {
        if chunk.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return self.word(chunk, TermKind::Word);
        }
        for compound in runs(chunk, |c| is_letter(c) || is_joiner(c)) {
            self.compound(compound);
        }
        for run in runs(chunk, is_unspaced) {
            let is_alone = run.chars().nth(1).is_none();
            self.grams(
                run,
                if is_alone { TermKind::Word } else { TermKind::IndexOnly },
                TermKind::Word,
            );
        }
        for run in runs(chunk, |c| !is_letter(c) && !is_unspaced(c)) {
            let is_picture = run
                .chars()
                .all(|c| matches!(c, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}'));
            match (is_picture, run == chunk, run.chars().nth(1)) {
                (true, ..) => self.grams(run, TermKind::Word, TermKind::IndexOnly),
                (_, true, None) => self.grams(run, TermKind::Stop, TermKind::Stop),
                (_, true, Some(_)) => self.grams(run, TermKind::IndexOnly, TermKind::Extra),
                _ => self.grams(run, TermKind::IndexOnly, TermKind::IndexOnly),
            }
        }
    }
}

fn tokens(text: &str, role: Role, emit: &mut dyn FnMut(Token<'_>)) {
    let mut analyzer = Analyzer { role, guess: Guess::default(), emit };
    for line in marks::normalize(text).lines() {
        analyzer.guess = Guess::of(line, role);
        for chunk in runs(line, |c| !c.is_whitespace() && !c.is_control()) {
            analyzer.chunk(chunk);
        }
    }
}

pub(super) fn terms(text: &str, emit: &mut dyn FnMut(&str, TermKind)) {
    tokens(text, Role::Text, &mut |token| {
        emit(token.term, token.kind);
        token.variants.iter().for_each(|variant| emit(shortened(variant), TermKind::Extra));
    });
}
