//! The documents that one search has met, and what it has found of each.

use annal_events::EventId;

use super::catalog::Catalog;
use super::document::{Facts, label_term};
use crate::Result;

/// Which documents a search is for.
pub(crate) struct Filter<'a> {
    /// Labels that a document must all have.
    pub labels: &'a [String],
    /// `None` refuses a document. Otherwise its relevance is multiplied by this for its place, and
    /// one with a weight of 0 lends nothing to its neighbours.
    pub weigh: &'a dyn Fn(&Facts) -> Option<f64>,
    /// The fields of the facts that `weigh` does not look at.
    pub unread: &'a [usize],
}

/// A document that has passed the filter.
#[derive(Default)]
pub(super) struct Score {
    pub number: u32,
    pub subject: EventId,
    pub weight: f64,
    pub score: f32,
    /// How much of the query it has itself, in words.
    pub overlap: f32,
    /// It has a word of the query that few others in the search have.
    pub has_rare_word: bool,
    /// How often it and its neighbours have the term that is being scored, in tenths.
    pub count: u32,
}

const UNSEEN: u32 = 0;
const REFUSED: u32 = 1;
const FIRST_PLACE: u32 = 2;

pub(super) struct Scores<'a> {
    pub catalog: &'a Catalog,
    filter: &'a Filter<'a>,
    /// For each document: unseen, refused, or its place in `all`.
    places: Vec<u32>,
    pub all: Vec<Score>,
}

impl<'a> Scores<'a> {
    pub(super) fn new(catalog: &'a Catalog, filter: &'a Filter<'a>) -> Result<Self> {
        let mut places = vec![UNSEEN; catalog.len()];
        for label in filter.labels {
            let earlier = std::mem::replace(&mut places, vec![REFUSED; catalog.len()]);
            for (number, _) in catalog.postings(&[label_term(label)])? {
                places[number as usize] = earlier[number as usize];
            }
        }
        Ok(Self { catalog, filter, places, all: Vec::new() })
    }

    /// A document's place in `all`, if the search has met it.
    pub(super) fn place(&self, number: u32) -> Option<usize> {
        Some(self.places[number as usize].checked_sub(FIRST_PLACE)? as usize)
    }

    /// A document's place in `all`, unless the filter refuses it.
    pub(super) fn admit(&mut self, number: u32) -> Option<usize> {
        if self.places[number as usize] == UNSEEN {
            let facts = self.catalog.facts(number, self.filter.unread);
            self.places[number as usize] = match (self.filter.weigh)(&facts) {
                Some(weight) => {
                    self.all.push(Score {
                        number,
                        subject: facts.subject,
                        weight,
                        ..Score::default()
                    });
                    self.all.len() as u32 - 1 + FIRST_PLACE
                }
                None => REFUSED,
            };
        }
        self.place(number)
    }
}
