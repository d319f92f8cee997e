//! What a context or a pack wants of the memories.

use annal_events::Views;
use jiff::Timestamp;

use super::Audience;
use super::scope::Candidate;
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
    /// How many more matched, too weakly to be candidates.
    pub weaker: u64,
    /// Whether the candidates are all that is in scope and could fit.
    pub is_complete: bool,
}

impl Recall<'_, '_> {
    /// Without a query: everything in scope, as a pack ranks it.
    pub(crate) fn everything(&self) -> Result<Recalled> {
        let candidates = self.candidates()?.map(|found| Ok(found?.0)).collect::<Result<_>>()?;
        Ok(Recalled { candidates, weaker: 0, is_complete: true })
    }
}
