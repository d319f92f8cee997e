//! What a query asks for.

use super::{Role, TermKind, Token, shortened, terms, tokens};

/// A very long query is cut to this many terms of each worth.
const MAX_TERMS: usize = 256;
/// What a [`TermKind::Hint`] counts for beside a word.
const HINT_WEIGHT: f64 = 0.25;
/// What one whole word counts for in [`overlap_with`].
pub(crate) const WORD_OVERLAP: usize = (1.0 / HINT_WEIGHT) as usize;

/// Terms that stand for one thing in a query. They score as one term: a text has it as often as it
/// has the most frequent of them.
pub(crate) struct TermGroup {
    /// The one that every text with this very word has comes first.
    pub terms: Vec<String>,
    pub weight: f64,
}

pub(crate) struct QueryWord {
    /// In lower case and without marks, but not stemmed.
    pub folded: String,
    /// A text with any of these has the word whole.
    pub terms: Vec<String>,
}

fn add_terms(terms: &mut Vec<String>, token: &Token<'_>) {
    for term in [token.term].into_iter().chain(token.variants.iter().map(|term| shortened(term))) {
        if terms.len() < MAX_TERMS && !terms.iter().any(|known| known == term) {
            terms.push(term.into());
        }
    }
}

pub(crate) fn query_groups(query: &str) -> Vec<TermGroup> {
    let [mut telling, mut capitals, mut hints, mut stops] = [const { Vec::<TermGroup>::new() }; 4];
    tokens(query, Role::Query, &mut |token| {
        let (groups, weight) = match token.kind {
            TermKind::Word | TermKind::Extra => (&mut telling, 1.0),
            TermKind::Capitals => (&mut capitals, 1.0),
            TermKind::Hint => (&mut hints, HINT_WEIGHT),
            TermKind::Stop => (&mut stops, 1.0),
            TermKind::IndexOnly => return,
        };
        if let Some(group) = groups.iter_mut().find(|group| group.terms[0] == token.term) {
            add_terms(&mut group.terms, &token);
        } else if groups.len() < MAX_TERMS {
            let mut terms = Vec::new();
            add_terms(&mut terms, &token);
            groups.push(TermGroup { terms, weight });
        }
    });
    let words = if telling.is_empty() { stops } else { telling };
    hints.retain(|hint| words.iter().all(|word| word.terms[0] != hint.terms[0]));
    words.into_iter().chain(capitals).chain(hints).collect()
}

/// The distinct words of a query, less its stop words and what is written without spaces.
pub(crate) fn query_words(query: &str) -> Vec<QueryWord> {
    let mut words = Vec::<QueryWord>::new();
    tokens(query, Role::Query, &mut |token| {
        if let Some(folded) = token.word
            && token.kind == TermKind::Word
            && words.len() < MAX_TERMS
            && words.iter().all(|word| word.folded != folded)
        {
            let mut terms = Vec::new();
            add_terms(&mut terms, &token);
            words.push(QueryWord { folded: folded.into(), terms });
        }
    });
    words
}

/// How much of a query a text has, in units of its lightest term.
pub(crate) fn overlap_with(query: &str) -> impl Fn(&str) -> usize + use<> {
    overlap_of(query_groups(query))
}

/// The terms of a text that a query could find it by, some more than once.
/// A query's own lack the parts of words that only a text is indexed by.
pub(crate) fn telling_terms(text: &str, is_query: bool, emit: &mut dyn FnMut(&str)) {
    terms(text, &mut |term, kind| {
        if kind != TermKind::Stop && !(is_query && kind == TermKind::IndexOnly) {
            emit(term);
        }
    });
}

/// How many words of a query some texts have. Unlike a query, those may be of any length.
pub(crate) fn words_among(texts: &[String]) -> impl Fn(&str) -> usize + use<> {
    let mut held = foldhash::HashSet::default();
    texts.iter().for_each(|it| terms(it, &mut |term, _| drop(held.replace(term.to_owned()))));
    move |query| {
        let is_held =
            |it: &&TermGroup| it.weight >= 1.0 && it.terms.iter().any(|it| held.contains(it));
        query_groups(query).iter().filter(is_held).count()
    }
}

/// How many words of a query a text has and `known` lacks, and their share of the query.
pub(crate) fn overlap_beyond(query: &str, known: &str) -> impl Fn(&str) -> (usize, f32) + use<> {
    let mut groups = query_groups(query);
    let all = groups.iter().map(|group| group.weight).sum::<f64>().max(1.0) / HINT_WEIGHT;
    let mut lacked = foldhash::HashSet::from_iter(groups.iter().flat_map(|it| it.terms.clone()));
    terms(known, &mut |term, _| drop(lacked.take(term)));
    groups.retain(|group| group.terms.iter().all(|term| lacked.contains(term)));
    let overlap = overlap_of(groups);
    move |text| {
        let found = overlap(text);
        (found / WORD_OVERLAP, found as f32 / all as f32)
    }
}

fn overlap_of(groups: Vec<TermGroup>) -> impl Fn(&str) -> usize {
    let mut places = foldhash::HashMap::<String, Vec<usize>>::default();
    for (at, group) in groups.iter().enumerate() {
        group.terms.iter().for_each(|term| places.entry(term.clone()).or_default().push(at));
    }
    move |text| {
        let mut found = vec![0; groups.len()];
        terms(text, &mut |term, _| {
            for &at in places.get(term).into_iter().flatten() {
                found[at] = (groups[at].weight / HINT_WEIGHT) as usize;
            }
        });
        found.into_iter().sum()
    }
}
