//! What the index knows of one subject.

use std::collections::HashMap;
use std::sync::OnceLock;

use annal_events::{EventId, Hash};

use super::analyze::{self, TermKind};

/// The numbers that filters need, so that they apply before the cut without reading any body.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Facts {
    pub subject: EventId,
    /// In words.
    pub length: u64,
    /// What these mean is up to the corpus.
    pub fields: [u64; Facts::FIELDS],
}

impl Facts {
    pub(crate) const FIELDS: usize = 10;

    /// A name as a number to compare. 0 stands for none.
    pub(crate) fn name(name: Option<&str>) -> u64 {
        let number = |name| {
            Hash::of(name).as_bytes().first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
        };
        name.map_or(0, |name| number(name) | 1)
    }
}

/// Every term starts with its project's prefix. So a search reads its own project's postings and
/// no other's, and no other project's words move its scores.
pub(super) fn prefix(project: Option<&str>) -> String {
    format!("{:.16}", Hash::of(project.unwrap_or_default()))
}

/// Held by every document. No text gives an empty term.
pub(super) const EVERYTHING: &str = "";

/// No text gives a term with a control character. A hash, because no term may have a space.
pub(super) fn label_term(label: &str) -> String {
    format!("\u{1}{:.32}", Hash::of(label))
}

pub(crate) struct Document {
    pub(super) prefix: String,
    pub facts: Facts,
    /// Each term as often as it comes, with a space after each but the last, which is [`EVERYTHING`].
    pub(super) terms: String,
    /// Only a document in the tail is asked for these.
    counts: OnceLock<HashMap<String, u32>>,
}

impl Document {
    /// `labels` are exact values that a query can require, such as tags.
    pub(crate) fn new<'a>(
        project: Option<&str>,
        mut facts: Facts,
        texts: impl IntoIterator<Item = &'a str>,
        labels: &[String],
    ) -> Self {
        let mut terms: String = labels.iter().map(|label| label_term(label) + " ").collect();
        for text in texts.into_iter().filter(|text| !text.is_empty()) {
            analyze::terms(text, &mut |term, kind| {
                facts.length += u64::from(kind == TermKind::Word);
                terms.extend([term, " "]);
            });
        }
        Self { prefix: prefix(project), facts, terms, counts: OnceLock::new() }
    }

    /// How often it has a term, if at all.
    pub(super) fn count(&self, term: &str) -> Option<u32> {
        let count = || {
            let mut counts = HashMap::<String, u32>::new();
            self.terms.split(' ').for_each(|term| *counts.entry(term.into()).or_default() += 1);
            counts
        };
        self.counts.get_or_init(count).get(term).copied()
    }
}
