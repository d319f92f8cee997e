//! Stems of words whose script says which stemmer to use.

use frostem::{Algorithm, Stemmer};

use super::marks::fold;

/// An affix comes off only if this many letters stay.
const MIN_LETTERS: usize = 3;
/// The article, alone and after "and", "with", "like", "so" and "for".
const ARABIC_ARTICLES: [&str; 6] = ["ال", "وال", "بال", "كال", "فال", "لل"];
/// "And", "that", the prepositions and the article, which are written as part of the next word.
const HEBREW_PREFIXES: [char; 7] = ['ו', 'ש', 'ב', 'כ', 'ל', 'מ', 'ה'];
/// The plurals and the feminine, folded.
const HEBREW_ENDINGS: [&str; 3] = ["ימ", "ות", "ה"];

pub(super) struct Stems {
    pub term: String,
    pub variants: Vec<String>,
}

fn is_long_enough(stem: &&str) -> bool {
    stem.chars().count() >= MIN_LETTERS
}

fn without_article(mut word: &str) -> &str {
    let strip = |word| {
        let mut rests =
            ARABIC_ARTICLES.iter().filter_map(|article| str::strip_prefix(word, article));
        rests.find(|rest| rest.chars().count() > 1)
    };
    while let Some(rest) = strip(word) {
        word = rest;
    }
    word
}

fn stem_by(algorithm: Algorithm, word: &str) -> String {
    let stem = Stemmer::new(algorithm).stem(word);
    fold(if stem.is_empty() { word } else { &stem }).into()
}

/// The stemmer takes a word with an article for a noun, and any other for a possible verb. So that
/// the article makes no difference, each word is read both ways.
fn arabic(word: &str) -> Stems {
    let bare = without_article(word);
    let noun = stem_by(Algorithm::Arabic, &format!("{}{bare}", ARABIC_ARTICLES[0]));
    let (term, verb) = (without_article(&noun).to_owned(), stem_by(Algorithm::Arabic, bare));
    Stems { variants: Vec::from_iter((verb != term).then_some(verb)), term }
}

/// The stemmer leaves the iota of `βιβλίο`, but not that of `βιβλία`.
fn greek(folded: &str) -> String {
    let stem = stem_by(Algorithm::Greek, folded);
    stem.strip_suffix('ι').filter(is_long_enough).unwrap_or(&stem).into()
}

/// Snowball has no Hebrew. A first letter may be a prefix or the word's own, so both readings count.
fn hebrew(folded: &str) -> Stems {
    let stem = |word: &str| {
        let mut stems = HEBREW_ENDINGS.iter().filter_map(|ending| word.strip_suffix(ending));
        stems.find(is_long_enough).unwrap_or(word).to_owned()
    };
    let readings = std::iter::successors(Some(folded), |word| {
        word.strip_prefix(HEBREW_PREFIXES).filter(is_long_enough)
    });
    Stems { term: stem(folded), variants: readings.skip(1).take(2).map(stem).collect() }
}

/// Nothing for Latin letters, or for a script without a stemmer.
pub(super) fn stem(lower: &str) -> Option<Stems> {
    let only = |term| Stems { term, variants: Vec::new() };
    let by = |algorithm, word: &str| only(stem_by(algorithm, word));
    Some(match lower.chars().next()? {
        '\u{0370}'..='\u{03ff}' | '\u{1f00}'..='\u{1fff}' => only(greek(&fold(lower))),
        // With the Russian letter for its own, Ukrainian has many of the same endings.
        '\u{0400}'..='\u{052f}' => by(Algorithm::Russian, &lower.replace('і', "и")),
        '\u{0530}'..='\u{058f}' => by(Algorithm::Armenian, lower),
        '\u{0590}'..='\u{05ff}' => hebrew(&fold(lower)),
        '\u{0600}'..='\u{06ff}' => arabic(lower),
        '\u{0900}'..='\u{097f}' => by(Algorithm::Hindi, lower),
        '\u{0b80}'..='\u{0bff}' => by(Algorithm::Tamil, lower),
        _ => return None,
    })
}
