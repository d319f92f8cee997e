//! What a question asks for: terms, names and kinds of file. Its text is never syntax.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::role::Role;
use super::shape::keyword;
use super::terms::{Term, TermId, Vocabulary, each_word, parts, parts_of, stem};
use crate::index::text::is_stop_word;

/// The rest of a longer question is not matched.
const MAX_WORDS: usize = 400;
/// A question with more words mentions tests or docs in passing.
const SHORT: usize = 12;
/// The weights of terms, beside 1 for a word of the question.
const PART: f32 = 0.5;
const JOINED: f32 = 0.5;
const ABBREVIATION: f32 = 0.3;
/// In a long question, the word with this number counts half as much as the first.
const FADE: f32 = 50.0;

/// A word that is written as code.
pub(super) struct Name {
    pub text: String,
    pub term: TermId,
    /// `Cart` in `Cart::total`.
    pub owner: Option<String>,
}

pub(super) struct Question {
    /// Numbered from 0, as in [`Self::vocabulary`].
    pub terms: Vec<Term>,
    /// For each term. A stop word has 0, and counts only within a phrase.
    pub weights: Vec<f32>,
    /// The terms from this one on are only the starts of its words.
    pub first_abbreviation: usize,
    /// The terms of its words' parts, in order.
    pub sequence: Vec<TermId>,
    pub names: Vec<Name>,
    /// It is one name, perhaps qualified, and nothing else.
    pub is_bare_name: bool,
    pub roles: Vec<Role>,
}

/// Names with their qualifiers, and the marks that show them to be code.
static QUALIFIED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)`?\w+(?:(?:::|\.|#|->|\\)\w+)*\(?").expect("the pattern is valid")
});

fn is_written_as_code(word: &str) -> bool {
    !word.contains(' ') && word.contains(|c: char| c == '_' || c.is_uppercase())
}

fn weight_at(word: usize) -> f32 {
    FADE / (FADE + word as f32)
}

impl Question {
    pub(super) fn new(text: &str) -> Self {
        // `class Cart` asks for `Cart`.
        let announced = text.trim().split_once(' ');
        let name =
            announced.filter(|(first, rest)| keyword(first).is_some() && is_written_as_code(rest));
        let text = name.map_or(text, |(_, name)| name);
        let mut words = Vec::new();
        each_word(text, |word| words.push(word));
        words.truncate(MAX_WORDS);
        let is_stop = |word: &str| is_stop_word(&word.to_lowercase());
        let has_only_stops = words.iter().all(|word| is_stop(word));

        let (mut vocabulary, mut sequence) = (Vocabulary::new(&[]), Vec::new());
        let mut weights = Vec::<(TermId, f32)>::new();
        for (index, &word) in words.iter().enumerate() {
            let weight = weight_at(index);
            let terms = vocabulary.terms(word);
            sequence.extend_from_slice(parts_of(terms));
            if has_only_stops || !is_stop(word) {
                weights.extend(terms.first().map(|&whole| (whole, weight)));
                weights.extend(terms.iter().skip(1).map(|&part| (part, weight * PART)));
            }
            // "thread pool" may be `ThreadPool`, and "before request" `before_request`.
            if let Some(next) = words.get(index + 1).filter(|next| !is_stop(word) || !is_stop(next))
            {
                let joined = vocabulary.terms(&format!("{word}_{next}")).first();
                weights.extend(joined.map(|&joined| (joined, weight * JOINED)));
            }
        }
        let chains: Vec<_> =
            QUALIFIED.find_iter(text).take(MAX_WORDS).map(|it| it.as_str()).collect();
        let is_bare_name = chains.len() == 1 && text.is_ascii() || words.len() == 1;
        let names = names(&chains, is_bare_name, &mut vocabulary);
        weights.extend(names.iter().map(|name| (name.term, PART)));

        let first_abbreviation = vocabulary.all().len();
        // Code says `config`, `auth` and `init` where prose has the whole word.
        for (index, word) in words.iter().enumerate().filter(|it| !is_bare_name && !is_stop(it.1)) {
            let stem = stem(word);
            for start in (3..stem.len().min(8)).filter_map(|length| stem.get(..length)) {
                let term = (!is_stop(start)).then(|| vocabulary.number(start));
                let term = term.filter(|&term| term as usize >= first_abbreviation);
                weights.extend(term.map(|term| (term, ABBREVIATION * weight_at(index))));
            }
        }
        let mut greatest = vec![0.0f32; vocabulary.all().len()];
        for (term, weight) in weights {
            greatest[term as usize] = greatest[term as usize].max(weight);
        }
        let asking = if words.len() <= SHORT { &words[..] } else { &words[..1] };
        let roles = asking.iter().filter_map(|word| Role::asked_by(word)).collect();
        Self {
            terms: vocabulary.all().to_vec(),
            weights: greatest,
            first_abbreviation,
            sequence,
            names,
            is_bare_name,
            roles,
        }
    }

    pub(super) fn vocabulary(&self) -> Vocabulary {
        Vocabulary::new(&self.terms)
    }
}

fn names(chains: &[&str], is_bare_name: bool, vocabulary: &mut Vocabulary) -> Vec<Name> {
    let mut names = Vec::new();
    for chain in chains {
        let mut words = Vec::new();
        each_word(chain, |word| words.push(word));
        let is_marked = is_bare_name || chain.contains(['`', '(', ':', '#']);
        for (index, &word) in words.iter().enumerate() {
            let is_last = index + 1 == words.len();
            let is_compound =
                parts(word).iter().filter(|it| it.starts_with(char::is_alphabetic)).count() > 1;
            if is_last && is_marked || is_compound && !is_bare_name {
                let owner = index.checked_sub(1).map(|before| words[before].into());
                let term = vocabulary.terms(word).first();
                names.extend(term.map(|&term| Name { text: word.into(), term, owner }));
            }
        }
    }
    names.into_iter().unique_by(|name| name.text.clone()).collect()
}
