//! From text to terms. A change here changes the index: raise `disk::VERSION`.
//!
//! - Words lose their case and accents, and are stemmed as English.
//! - `HttpServer` also gives `http` and `server`, and `python3` also `python` and `3`.
//! - A stop word in capitals, such as `US`, also gives itself in capitals.
//! - `src/main.rs`, `parse_config`, `-rf` and `C++` give their words, and themselves as literals.
//! - Scripts without spaces, and runs of symbols, give each character and each pair.

use std::borrow::Cow;

use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer terms, such as blobs of base64, are cut to this many bytes.
const MAX_TERM: usize = 128;
/// A word with more runs of letters and digits than this is a hash or a code, and stays whole.
const MAX_RUNS: usize = 4;
/// What a [`TermKind::Hint`] counts for beside a word.
const HINT_WEIGHT: f64 = 0.25;
/// What one whole word counts for in [`overlap_with`].
pub(crate) const WORD_OVERLAP: usize = (1.0 / HINT_WEIGHT) as usize;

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

/// English words that say how a question is put, and not what it is about.
pub(crate) fn is_stop_word(word: &str) -> bool {
    const WORDS: &str = "a about after again all also am an and any are aren as at be because been before \
        being both but by can could couldn d did didn do does doesn doing don during each for from had hadn \
        has hasn have haven having he her here hers herself him himself his how i if in into is isn it its \
        itself just ll m me might more most must my myself no nor not of on once only or other our ours \
        ourselves re s same shall she should shouldn so some such t than that the their theirs them \
        themselves then there these they this those through to too until us ve very was wasn we were weren \
        what when where which while who whom whose why will with would wouldn you your yours yourself";
    static SET: std::sync::LazyLock<std::collections::HashSet<&str>> =
        std::sync::LazyLock::new(|| WORDS.split(' ').collect());
    SET.contains(word)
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

pub(crate) fn without_accents(text: &str) -> String {
    let is_accent =
        |c: &char| matches!(c, '\u{0300}'..='\u{036f}' | '\u{fe00}'..='\u{fe0f}' | '\u{ad}');
    let mut plain = String::with_capacity(text.len());
    for c in text.nfkd().filter(|c| !is_accent(c)).nfc() {
        match c {
            'ß' => plain.push_str("ss"),
            'æ' | 'Æ' => plain.push_str("ae"),
            'œ' | 'Œ' => plain.push_str("oe"),
            'ø' | 'Ø' => plain.push('o'),
            'ł' | 'Ł' => plain.push('l'),
            'đ' | 'Đ' => plain.push('d'),
            'ı' => plain.push('i'),
            '‘' | '’' => plain.push('\''),
            '“' | '”' => plain.push('"'),
            _ => plain.push(c),
        }
    }
    plain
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

struct Analyzer<'a> {
    stemmer: Stemmer,
    emit: &'a mut dyn FnMut(&str, TermKind),
}

impl Analyzer<'_> {
    fn term(&mut self, term: &str, kind: TermKind) {
        (self.emit)(&term[..term.floor_char_boundary(MAX_TERM)], kind);
    }

    fn word(&mut self, word: &str, kind: TermKind) {
        let start = &word[..word.floor_char_boundary(MAX_TERM)];
        let is_lower = start.bytes().all(|byte| byte.is_ascii_lowercase());
        let lower = if is_lower { Cow::Borrowed(start) } else { start.to_lowercase().into() };
        let is_stop = is_stop_word(&lower);
        if is_stop && word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase()) {
            self.term(word, TermKind::Capitals);
        }
        let kind = if is_stop { TermKind::Stop } else { kind };
        let stem = self.stemmer.stem(&lower);
        (self.emit)(&stem[..stem.floor_char_boundary(MAX_TERM)], kind);
    }

    fn compound(&mut self, compound: &str) {
        let compound = compound.trim_end_matches(['.', ':', '-', '/', '\\']);
        let is_literal = |text: &str| text.contains(is_joiner) && text.contains(is_letter);
        if is_literal(compound) {
            self.term(&compound.to_lowercase(), TermKind::Extra);
            for part in compound
                .split(['/', '\\', ':'])
                .filter(|part| is_literal(part) && *part != compound)
            {
                self.term(&part.to_lowercase(), TermKind::Extra);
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

pub(super) fn terms(text: &str, emit: &mut dyn FnMut(&str, TermKind)) {
    let plain = (!text.is_ascii()).then(|| without_accents(text));
    let mut analyzer = Analyzer { stemmer: Stemmer::new(Algorithm::English), emit };
    for chunk in runs(plain.as_deref().unwrap_or(text), |c| !c.is_whitespace() && !c.is_control()) {
        analyzer.chunk(chunk);
    }
}

/// The distinct terms to look up for a query, each with its weight. A very long one is cut to its
/// first 256 of each worth.
pub(super) fn query_terms(query: &str) -> Vec<(String, f64)> {
    let [mut telling, mut capitals, mut hints, mut stops] = [const { Vec::<String>::new() }; 4];
    terms(query, &mut |term, kind| {
        let list = match kind {
            TermKind::Word | TermKind::Extra => &mut telling,
            TermKind::Capitals => &mut capitals,
            TermKind::Hint => &mut hints,
            TermKind::Stop => &mut stops,
            TermKind::IndexOnly => return,
        };
        if list.len() < 256 && !list.iter().any(|known| known == term) {
            list.push(term.into());
        }
    });
    let words = if telling.is_empty() { stops } else { telling };
    hints.retain(|hint| !words.contains(hint));
    let full = words.into_iter().chain(capitals).map(|term| (term, 1.0));
    full.chain(hints.into_iter().map(|term| (term, HINT_WEIGHT))).collect()
}

/// How much of a query a text has, in units of its lightest term.
pub(crate) fn overlap_with(query: &str) -> impl Fn(&str) -> usize + use<> {
    let wanted = query_terms(query);
    move |text| {
        let mut found = vec![0; wanted.len()];
        terms(text, &mut |term, _| {
            if let Some(at) = wanted.iter().position(|(wanted, _)| wanted == term) {
                found[at] = (wanted[at].1 / HINT_WEIGHT) as usize;
            }
        });
        found.into_iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::query_terms;

    #[test]
    fn a_query_asks_for_these_terms() {
        let cases = [
            ("Where is the Café running?", "cafe run"),
            ("to be or not", "to be or not"),
            ("HTTPServer APIs", "httpserver http server api"),
            ("src/main.rs.", "src/main.rs main.rs src main rs"),
            ("rm -rf (C++)", "rm -rf rf c++ c"),
            ("备份db-main数据库 库", "db-main db main 备份 数据 据库 库 (备) (份) (数) (据)"),
            ("猫はどこ", "猫は はど どこ (猫)"),
            ("Is IT in the US? I ask us", "ask IT US"),
            ("US", "us US"),
            ("python3 s3 Base64Url", "python3 s3 base64url base64 url (python) (base)"),
            ("abc1def2abc", "abc1def2abc"),
            ("x => y - 🎉", "x => y 🎉"),
            ("\"", "\""),
        ];
        for (query, terms) in cases {
            let show = |(term, weight)| if weight < 1.0 { format!("({term})") } else { term };
            let asked: Vec<_> = query_terms(query).into_iter().map(show).collect();
            assert_eq!(asked.join(" "), terms, "{query}");
        }
    }
}
