//! Which of the recalled memories to take, and how much of a long one.

use std::ops::Range;

use annal_events::event::{Included, Part, Why};

use super::recalled::Selection;
use crate::Result;
use crate::index::text::{Passage, spans_of};
use crate::memory::Candidate;

/// How many of a long memory's passages are taken before any room is known to be spare.
const FIRST_PASSAGES: usize = 3;

pub(super) fn whole(memory: &Candidate) -> Part {
    Part::Element { subject: memory.subject, body: memory.body }
}

fn in_part(memory: &Candidate, passages: &[&Passage]) -> Part {
    let spans = spans_of(passages.iter().copied());
    Part::Passages { subject: memory.subject, body: memory.body, spans }
}

/// Which candidates a pass over them takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    /// What bears on the query, a long memory by its best passages.
    Matches,
    /// Those, and then the rest of what is in scope.
    All,
}

impl Selection<'_, '_, '_> {
    /// The spans of this revision that the window shows, if it shows it only in part.
    fn shown_spans(&self, memory: &Candidate) -> Vec<Range<u64>> {
        let mut shown = Vec::new();
        for Included { part, .. } in self.window {
            match part {
                Part::Passages { body, spans, .. } if *body == memory.body => {
                    shown.extend(spans.iter().cloned())
                }
                Part::Element { subject, .. } if *subject == memory.subject => return Vec::new(),
                _ => {}
            }
        }
        shown
    }

    /// The parts that could show a memory, fullest first.
    fn parts_for(&self, rank: usize, memory: &Candidate, limit: u64) -> Result<Vec<Part>> {
        let is_held = self.held.contains(&memory.subject);
        let shown = if is_held { self.shown_spans(memory) } else { Vec::new() };
        if is_held && (shown.is_empty() || self.memories.contains_key(&rank)) {
            return Ok(Vec::new());
        }
        let is_new =
            |passage: &&Passage| !shown.iter().any(|it| it.contains(&(passage.bytes.start as u64)));
        let best: Vec<_> = memory.passages.iter().take(FIRST_PASSAGES).filter(is_new).collect();
        let tokens = memory.tokens(self.inputs.history.views, self.inputs.counter.tokenizer)?;
        let is_whole = memory.passages.is_empty() || memory.why == Why::Pinned;
        let whole = (is_whole && !is_held && self.used + tokens < limit).then(|| whole(memory));
        Ok(whole
            .into_iter()
            .chain((1..=best.len()).rev().map(|n| in_part(memory, &best[..n])))
            .collect())
    }

    pub(super) fn take_memories(&mut self, pass: Pass, limit: u64) -> Result<()> {
        let inputs = self.inputs;
        for (rank, memory) in inputs.candidates.memories.candidates.iter().enumerate() {
            // A linked element comes only with the memory that links to it.
            let is_due = match memory.why {
                Why::LinkedFrom(source) if self.held.contains(&source) => {
                    source.max(memory.body).position() > self.since
                }
                Why::LinkedFrom(_) => false,
                Why::Asked => true,
                Why::Spare => pass == Pass::All && memory.body.position() > self.spare_since,
                _ => memory.body.position() > self.since,
            };
            if !is_due || memory.barred.is_some() || self.used >= limit {
                continue;
            }
            for part in self.parts_for(rank, memory, limit)? {
                if let Some(taken) = self.take(part, memory.why, self.memories.is_empty(), limit)? {
                    self.memories.insert(rank, taken);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Gives what room is left to the memories that were taken in part: all of one, or more of it.
    pub(super) fn complete_memories(&mut self, limit: u64) -> Result<()> {
        let candidates = &self.inputs.candidates.memories.candidates;
        let is_cut = |(_, taken): &(&usize, &Included)| matches!(taken.part, Part::Passages { .. });
        let cut = self.memories.iter().filter(is_cut).map(|(rank, taken)| (*rank, taken.tokens));
        for (rank, tokens) in cut.collect::<Vec<_>>() {
            let (memory, used) = (&candidates[rank], self.used);
            let best: Vec<_> = memory.passages.iter().collect();
            let more = (FIRST_PASSAGES + 1..=best.len()).rev().map(|n| in_part(memory, &best[..n]));
            let size = memory.tokens(self.inputs.history.views, self.inputs.counter.tokenizer)?;
            let fuller = (size < limit).then(|| whole(memory)).into_iter().chain(more);
            self.used -= tokens;
            let taken = fuller.map(|part| self.take(part, memory.why, false, limit));
            match taken.filter_map(Result::transpose).next().transpose()? {
                Some(taken) => drop(self.memories.insert(rank, taken)),
                None => self.used = used,
            }
        }
        Ok(())
    }
}
