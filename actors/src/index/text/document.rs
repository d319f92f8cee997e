//! What the index knows of one subject: a document for each of its passages.

use std::sync::OnceLock;

use annal_events::{EventId, Hash};
use foldhash::HashMap;

use super::analyze::{self, TermKind};
use super::passage::{Passage, passages};

/// The numbers that filters need, so that they apply before the cut without reading any body.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Facts {
    pub subject: EventId,
    /// But for the first two, what these mean is up to the corpus.
    pub fields: [u64; Facts::FIELDS],
}

impl Facts {
    pub(crate) const FIELDS: usize = 9;
    /// The field with its time, in microseconds.
    pub(crate) const TIME: usize = 0;
    /// The field with the conversation or document that it is from, or 0.
    pub(crate) const SOURCE: usize = 1;

    /// A name as a number to compare. 0 stands for none.
    pub(crate) fn name(name: Option<&str>) -> u64 {
        let number = |name| {
            Hash::of(name).as_bytes().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
        };
        name.map_or(0, |name| number(name) | 1)
    }
}

/// Every term starts with its partition's prefix. So a search reads only the postings of those that
/// it sees, and no other project's or user's words move its scores.
pub(super) fn prefix(partition: Option<&str>) -> String {
    format!("{:.16}", Hash::of(partition.unwrap_or_default()))
}

/// Held by every document. No text gives an empty term.
pub(super) const EVERYTHING: &str = "";

/// No text gives a term with a control character. A hash, because no term may have a space.
pub(super) fn label_term(label: &str) -> String {
    format!("\u{1}{:.32}", Hash::of(label))
}

/// Held by the turns of a speaker whose name has this term.
pub(super) fn speaker_term(term: &str) -> String {
    format!("\u{2}{term}")
}

/// The name before a turn such as `Ada: Hello`.
fn speaker(text: &str) -> Option<&str> {
    let (name, _) = text[..text.floor_char_boundary(48)].split_once(": ")?;
    (name.split(' ').count() <= 3 && !name.contains('\n')).then_some(name)
}

/// A `?` inside an address asks nothing.
fn has_question(text: &str) -> bool {
    let ends_sentence = |(at, _)| !text[at..].chars().nth(1).is_some_and(char::is_alphanumeric);
    text.match_indices('?').any(ends_sentence) || text.contains(['？', '؟'])
}

/// A subject, as its corpus gives it to the indexes.
#[derive(Default)]
pub(crate) struct Item {
    pub partition: Option<String>,
    pub facts: Facts,
    /// It counts for every passage.
    pub title: String,
    pub text: String,
    /// Further texts that it is found by. They count for its first passage.
    pub keywords: Vec<String>,
    /// Exact values that a query can require, such as tags.
    pub labels: Vec<String>,
    /// Whether it is also searched by meaning.
    pub is_embedded: bool,
}

impl Item {
    fn embedded_text(&self, passage: &Passage) -> Option<String> {
        let text = self.is_embedded.then(|| passage.text(&self.text))?;
        Some(if self.title.is_empty() { text } else { format!("{}\n{text}", self.title) })
            .filter(|text| !text.trim().is_empty())
    }

    /// What gets a vector, each with its key.
    pub(in crate::index) fn embedded_texts(&self) -> Vec<(u64, String)> {
        let texts = passages(&self.text).into_iter().filter_map(|it| self.embedded_text(&it));
        texts.map(|text| (Facts::name(Some(&text)), text)).collect()
    }

    pub(super) fn documents(&self) -> Vec<Document> {
        let mut shared: String = self.labels.iter().map(|label| label_term(label) + " ").collect();
        if let Some(name) = speaker(&self.text).filter(|_| self.facts.fields[Facts::SOURCE] != 0) {
            analyze::terms(name, &mut |term, _| shared += &(speaker_term(term) + " "));
        }
        let document = |(number, passage): (u32, Passage)| {
            let (mut terms, mut length) = (shared.clone(), 0);
            let keywords = self.keywords.iter().filter(|_| number == 0).map(String::as_str);
            let texts = passage.spans().map(|span| &self.text[span]).chain([&*self.title]);
            for text in texts.chain(keywords).filter(|text| !text.is_empty()) {
                analyze::terms(text, &mut |term, kind| {
                    length += u32::from(kind == TermKind::Word);
                    terms.extend([term, " "]);
                });
            }
            Document {
                prefix: prefix(self.partition.as_deref()),
                facts: self.facts,
                passage: number,
                length,
                has_question: has_question(&self.text[passage.bytes.clone()]),
                vector: Facts::name(self.embedded_text(&passage).as_deref()),
                terms,
                counts: OnceLock::new(),
            }
        };
        (0..).zip(passages(&self.text)).map(document).collect()
    }
}

pub(super) struct Document {
    pub prefix: String,
    pub facts: Facts,
    /// Which of its subject's passages it is, from 0.
    pub passage: u32,
    /// In words.
    pub length: u32,
    pub has_question: bool,
    /// The key of its vector, or 0 if it gets none.
    pub vector: u64,
    /// Each term as often as it comes, with a space after each but the last, which is [`EVERYTHING`].
    pub terms: String,
    /// Only a document in the tail is asked for these.
    counts: OnceLock<HashMap<String, u32>>,
}

impl Document {
    /// How often it has each term.
    pub(super) fn counts(&self) -> &HashMap<String, u32> {
        self.counts.get_or_init(|| {
            let mut counts = HashMap::<String, u32>::default();
            self.terms.split(' ').for_each(|term| *counts.entry(term.into()).or_default() += 1);
            counts
        })
    }
}
