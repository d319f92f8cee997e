//! What a context or a pack wants of the memories.

use std::collections::BTreeMap;

use annal_events::Views;
use annal_events::event::Omission;
use jiff::Timestamp;

use super::Audience;
use super::scope::{Candidate, MAX_PASSED};
use crate::{Access, Result, Tokenizer};

/// What a context wants of the memories.
pub(crate) struct Recall<'a, 't> {
    pub views: &'a Views<'t>,
    pub access: &'a Access,
    pub audience: &'a Audience,
    pub threshold: f64,
    pub tokenizer: &'a dyn Tokenizer,
    pub now: Timestamp,
}

#[derive(Default)]
pub(crate) struct Recalled {
    pub candidates: Vec<Candidate>,
    /// How many more were not read, by why they are left out.
    pub unread: BTreeMap<Omission, u64>,
    /// Whether the candidates are all that is in scope and could fit.
    pub is_complete: bool,
}

impl Recall<'_, '_> {
    /// Without a query: what is in scope, as a pack ranks it, until well beyond what `budget` could hold.
    pub(crate) fn best(&self, budget: u64) -> Result<Recalled> {
        let (mut candidates, mut tokens, mut beyond) = (Vec::new(), 0, 0);
        for found in self.candidates()? {
            if beyond == MAX_PASSED {
                return self.cut_off(candidates);
            }
            let (memory, _) = found?;
            // No scope weighs less than 1, so all that rank this low are under the threshold.
            if tokens > budget || memory.score < self.threshold {
                beyond += 1;
            } else if memory.barred.is_none() {
                // What may not fit counts only once something that surely does has been found.
                let own = memory.tokens(self.views, self.tokenizer)?;
                tokens +=
                    if own > budget / 2 && tokens == 0 { 0 } else { own.clamp(1, budget / 16 + 1) };
            }
            candidates.push(memory);
        }
        Ok(Recalled { candidates, unread: BTreeMap::new(), is_complete: true })
    }

    fn cut_off(&self, candidates: Vec<Candidate>) -> Result<Recalled> {
        let mut counts = self.tally()?;
        for read in &candidates {
            counts.entry(read.barred).and_modify(|count| *count = count.saturating_sub(1));
        }
        let unread = counts.into_iter().filter(|&(_, count)| count > 0);
        let unread: BTreeMap<_, _> =
            unread.map(|(barred, count)| (barred.unwrap_or(Omission::Budget), count)).collect();
        Ok(Recalled { candidates, is_complete: !unread.contains_key(&Omission::Budget), unread })
    }
}
