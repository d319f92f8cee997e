//! Which memories and frames to take, for a number of tokens.

use std::collections::{BTreeMap, HashSet};

use annal_events::EventId;
use annal_events::event::{Included, LeftOut, Omission, Part, Receipt, Why};

use super::draft::BuildInputs;
use crate::Result;
use crate::frames::{Note, Notes};
use crate::memory::{self, Candidate, Recalled};

const MAX_LEFT_OUT: usize = 50;
/// A heading, and its share of the message that it stands in.
const HEADING_TOKENS: u64 = 4;

/// What could be recalled, best first.
pub(in crate::context) struct Candidates {
    pub memories: Recalled,
    pub frames: Notes,
}

fn part_of(memory: &Candidate) -> Part {
    Part::Element { subject: memory.subject, body: memory.body }
}

/// What has been taken so far.
struct Selection<'d, 'a, 't> {
    inputs: &'d BuildInputs<'a, 't>,
    /// What is in the window already or has been taken, by identity and by body.
    held: HashSet<EventId>,
    /// Only what was written after this position is on offer, unless its path was asked for.
    since: u64,
    /// By rank.
    memories: BTreeMap<usize, Included>,
    notes: Vec<Included>,
    used: u64,
}

impl Selection<'_, '_, '_> {
    fn take(
        &mut self,
        part: Part,
        why: Why,
        is_first: bool,
        limit: u64,
    ) -> Result<Option<Included>> {
        let tokens = self.inputs.counter.part(&self.inputs.history, &part)?;
        let used = self.used + tokens + if is_first { HEADING_TOKENS } else { 0 };
        if used > limit {
            return Ok(None);
        }
        self.used = used;
        self.held.extend(part.subject().into_iter().chain(part.payload()));
        Ok(Some(Included { tokens, why, ..part.into() }))
    }

    fn take_memories(&mut self, limit: u64) -> Result<()> {
        let inputs = self.inputs;
        for (rank, memory) in inputs.candidates.memories.candidates.iter().enumerate() {
            // A linked element comes only with the memory that links to it.
            let is_due = match memory.why {
                Why::LinkedFrom(source) => {
                    self.held.contains(&source) && source.max(memory.body).position() > self.since
                }
                _ => memory.body.position() > self.since,
            };
            if is_due
                && memory.barred.is_none()
                && !self.held.contains(&memory.subject)
                && self.used + memory.tokens(inputs.history.views, inputs.counter.tokenizer)?
                    < limit
                && let Some(taken) =
                    self.take(part_of(memory), memory.why, self.memories.is_empty(), limit)?
            {
                self.memories.insert(rank, taken);
            }
        }
        Ok(())
    }

    fn take_notes(&mut self, only_asked: bool, limit: u64) -> Result<()> {
        for Note { part, why } in &self.inputs.candidates.frames.notes {
            let is_due = *why == Why::Asked || !only_asked && part.frame.position() > self.since;
            if is_due && !self.held.contains(&part.frame) {
                let taken =
                    self.take(Part::Frame(part.clone()), *why, self.notes.is_empty(), limit)?;
                self.notes.extend(taken);
            }
        }
        Ok(())
    }
}

/// The tokens that recall may have.
pub(super) struct RecallBudget {
    /// For the frames whose paths were asked for, which come first.
    pub asked: u64,
    /// For all else.
    pub rest: u64,
}

impl BuildInputs<'_, '_> {
    /// What to add to `window`: memories and then frames, each best first. Memories get up to half
    /// of the allowance, frames the rest, and memories whatever the frames did not use.
    pub(super) fn take(
        &self,
        window: &[Included],
        since: u64,
        budget: RecallBudget,
    ) -> Result<Vec<Included>> {
        let mut held = HashSet::new();
        for Included { part, .. } in window {
            match part {
                // One that holds again, such as a memory whose expiry was put off, is news again.
                Part::Correction { of, .. } if matches!(**of, Part::Element { .. }) => {
                    held.retain(|id| Some(*id) != of.subject())
                }
                part => held.extend(part.subject().into_iter().chain(part.payload())),
            }
        }
        let mut selection = Selection {
            inputs: self,
            held,
            since,
            memories: BTreeMap::new(),
            notes: Vec::new(),
            used: 0,
        };
        selection.take_notes(true, budget.asked)?;
        let limit = (selection.used + budget.rest).min(budget.asked.max(budget.rest));
        if !self.candidates.frames.notes.is_empty() {
            selection.take_memories(selection.used.midpoint(limit))?;
            selection.take_notes(false, limit)?;
        }
        selection.take_memories(limit)?;
        Ok(selection.memories.into_values().chain(selection.notes).collect())
    }

    /// Lists in the receipt what could have been in it and is not.
    pub(super) fn note_left_out(&self, receipt: &mut Receipt) {
        let Receipt { included, left_out, left_out_counts, .. } = receipt;
        let mut note = |part, why, count| {
            *left_out_counts.entry(why).or_default() += count;
            if left_out.len() < MAX_LEFT_OUT {
                left_out.push(LeftOut { part, why });
            }
        };
        for Included { part, .. } in included.iter() {
            if let Part::Archive(range) = part {
                note(Part::Entries(range.clone()), Omission::Archived, range.end - range.start);
            }
        }
        for &place in &self.candidates.frames.bare_paths {
            note(Part::Path(place), Omission::NoFrames, 1);
        }
        let held: HashSet<_> =
            included.iter().filter_map(|included| included.part.subject()).collect();
        for Note { part, .. } in
            self.candidates.frames.notes.iter().filter(|note| !held.contains(&note.part.frame))
        {
            note(Part::Frame(part.clone()), Omission::Budget, 1);
        }
        let mut by_scope = BTreeMap::new();
        for memory in &self.candidates.memories.candidates {
            match memory.barred {
                None if held.contains(&memory.subject) => memory
                    .scope
                    .into_iter()
                    .for_each(|scope| *by_scope.entry(scope).or_default() += 1),
                barred => note(part_of(memory), barred.unwrap_or(Omission::Budget), 1),
            }
        }
        let weaker = self.candidates.memories.weaker;
        left_out_counts.extend((weaker > 0).then_some((Omission::WeakMatch, weaker)));
        memory::log_served(self.recall.access, &by_scope);
    }
}
