//! Which memories, excerpts and frames to take, for a number of tokens.

use std::collections::{BTreeMap, HashSet};

use annal_events::EventId;
use annal_events::event::{ExcerptBody, Included, LeftOut, Omission, Part, Receipt, Why};

use super::draft::BuildInputs;
use super::files::{Files, SourceFile};
use super::memories::{self, Pass};
use super::{excerpts, notes};
use crate::Result;
use crate::frames::{self, Note};
use crate::memory::{self, Recalled};

const MAX_LEFT_OUT: usize = 50;
/// A heading, and its share of the message that it stands in.
const HEADING_TOKENS: u64 = 4;

/// What could be recalled, best first.
pub(in crate::context) struct Candidates {
    pub memories: Recalled,
    pub files: Files,
}

/// What has been taken so far.
pub(super) struct Selection<'d, 'a, 't> {
    pub inputs: &'d BuildInputs<'a, 't>,
    pub window: &'d [Included],
    /// What is in the window already or has been taken, by identity and by body.
    pub held: HashSet<EventId>,
    /// Only what was written after this position is on offer, unless its path was asked for.
    pub since: u64,
    /// The same for what only fills spare room.
    pub spare_since: u64,
    /// By rank.
    pub memories: BTreeMap<usize, Included>,
    notes: Vec<Included>,
    code: Vec<Included>,
    /// Those that still hold in the window, and those that have been taken.
    excerpts: Vec<ExcerptBody>,
    /// The paths of the window's excerpts that hold no more.
    corrected: HashSet<String>,
    pub used: u64,
}

impl Selection<'_, '_, '_> {
    pub(super) fn take(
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

    fn has_lines_of(&self, path: &str) -> bool {
        self.excerpts.iter().any(|excerpt| excerpt.path == path)
    }

    fn best_lines(&self, note: &Note) -> Vec<u64> {
        notes::best_lines(
            note,
            self.inputs.request.query.as_deref(),
            &Vec::from_iter(&self.excerpts),
        )
    }

    /// A note that was asked for is cut until it fits.
    fn take_notes(&mut self, asked: bool, limit: u64) -> Result<()> {
        for note in &self.inputs.candidates.files.notes {
            let is_due = match note.why {
                Why::Asked => asked,
                Why::WithExcerpt => !asked && self.has_lines_of(&note.path),
                _ => !asked && note.part.frame.position() > self.since,
            };
            if !is_due || self.held.contains(&note.part.frame) {
                continue;
            }
            let mut lines = self.best_lines(note);
            while !lines.is_empty() {
                let part = Part::Frame(notes::part_with(note, &lines));
                let taken = self.take(part, note.why, self.notes.is_empty(), limit)?;
                lines.truncate(if asked && taken.is_none() { lines.len() * 3 / 4 } else { 0 });
                self.notes.extend(taken);
            }
        }
        Ok(())
    }

    /// It leaves room, up to `reserve`, for the notes that are taken next.
    fn take_code(&mut self, asked: bool, limit: u64, reserve: u64) -> Result<()> {
        let (inputs, mut wanted) = (self.inputs, 0);
        let Files { code, notes, .. } = &inputs.candidates.files;
        for note in notes.iter().filter(|note| (note.why == Why::Asked) == asked) {
            wanted += 2 * HEADING_TOKENS
                + inputs.counter.part(&inputs.history, &Part::Frame(note.part.clone()))?;
        }
        let is_shown = |path: &str, line: u32| {
            let holds = |[first, last]: [u64; 2]| (first..=last).contains(&line.into());
            self.excerpts.iter().any(|excerpt| excerpt.path == path && holds(excerpt.span()))
        };
        // A question that is asked again gets no more than it got, so that a repeat has the same bytes,
        // unless the window has lost a file's lines, or lacks a named line or the best file.
        let is_due = |&(rank, file): &(usize, &SourceFile)| {
            let is_wanted = asked || rank == 0 || self.corrected.contains(&file.path);
            self.since == 0
                || is_wanted && !self.has_lines_of(&file.path)
                || file.named_lines.iter().any(|&line| !is_shown(&file.path, line))
        };
        let files = code.iter().filter(|file| (file.why == Why::Asked) == asked).enumerate();
        let files: Vec<_> = files.filter(is_due).map(|(_, file)| file).collect();
        let query = inputs.request.query.as_deref().unwrap_or_default();
        let room = limit.saturating_sub(self.used + HEADING_TOKENS + wanted.min(reserve));
        for (body, why) in excerpts::choose(&files, is_shown, query, room, inputs.counter) {
            if let Some(taken) =
                self.take(inputs.excerpt_part(body.clone())?, why, self.code.is_empty(), limit)?
            {
                self.code.push(taken);
                self.excerpts.push(body);
            }
        }
        Ok(())
    }
}

/// The tokens that recall may have.
pub(super) struct RecallBudget {
    /// For the paths that were asked for, which come first.
    pub asked: u64,
    /// For all else.
    pub rest: u64,
    /// Only memories that were written after this position may fill spare room.
    pub spare_since: u64,
}

impl BuildInputs<'_, '_> {
    /// What to add to `window`: memories, excerpts and then frames, each best first. After what was
    /// asked for, memories get up to half of the budget, files the rest, and memories whatever the
    /// files did not use. Memories that do not match come last, unless all fit into that half.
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
                Part::Correction { of, .. } if !matches!(**of, Part::Frame(_)) => {
                    held.retain(|id| Some(*id) != of.subject())
                }
                part => held.extend(part.subject().into_iter().chain(part.payload())),
            }
        }
        let (mut excerpts, mut corrected) = (Vec::new(), HashSet::new());
        for Included { part, .. } in window {
            if let Part::Excerpt(event) = part
                && let Some(excerpt) = self.history.excerpt(*event)?
            {
                match held.contains(event) {
                    true => excerpts.push(excerpt),
                    false => drop(corrected.insert(excerpt.path)),
                }
            }
        }
        let mut selection = Selection {
            excerpts,
            corrected,
            code: Vec::new(),
            inputs: self,
            held,
            window,
            since,
            spare_since: budget.spare_since,
            memories: BTreeMap::new(),
            notes: Vec::new(),
            used: 0,
        };
        // Named files leave half of a whole context to what else bears on the query.
        let Files { code, notes, .. } = &self.candidates.files;
        let is_alone = code.iter().all(|file| file.why == Why::Asked)
            && self.candidates.memories.candidates.iter().all(|memory| memory.why == Why::Spare);
        let for_code = if is_alone { budget.asked } else { budget.asked / 2 };
        selection.take_code(true, for_code, for_code / 2)?;
        selection.take_notes(true, budget.asked)?;
        let asked: Vec<_> = selection.code.drain(..).chain(selection.notes.drain(..)).collect();
        let limit = (selection.used + budget.rest).min(budget.asked.max(budget.rest));
        if !code.is_empty() || !notes.is_empty() {
            let half = selection.used.midpoint(limit);
            let pass = if self.do_all_fit(half - selection.used.min(half))? {
                Pass::All
            } else {
                Pass::Matches
            };
            selection.take_memories(pass, half)?;
            selection.take_code(false, limit, limit.saturating_sub(selection.used) / 3)?;
            selection.take_notes(false, limit)?;
        }
        selection.take_memories(Pass::Matches, limit)?;
        selection.take_memories(Pass::All, limit)?;
        if window.is_empty() {
            selection.complete_memories(limit)?;
        }
        let Selection { memories, code, notes, .. } = selection;
        Ok(memories.into_values().chain(asked).chain(code).chain(notes).collect())
    }

    /// Whether every memory in scope fits into so many tokens.
    fn do_all_fit(&self, mut room: u64) -> Result<bool> {
        let Recalled { candidates, is_complete, .. } = &self.candidates.memories;
        for memory in candidates.iter().filter(|it| *is_complete && it.barred.is_none()) {
            match room.checked_sub(self.counter.part(&self.history, &memories::whole(memory))?) {
                Some(left) => room = left,
                None => return Ok(false),
            }
        }
        Ok(*is_complete)
    }

    /// The part for an excerpt: the event that has logged it before, or else a stand-in.
    pub(super) fn excerpt_part(&self, body: ExcerptBody) -> Result<Part> {
        let logged =
            frames::excerpt::find(self.history.views, self.recall.access.project(), &body.id)?;
        Ok(Part::Excerpt(logged.unwrap_or_else(|| self.history.stage(body))))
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
        let files = &self.candidates.files;
        for &(place, why) in &files.bare_paths {
            note(Part::Path(place), why, 1);
        }
        let held: HashSet<_> =
            included.iter().filter_map(|included| included.part.subject()).collect();
        // An outline that its excerpts have made needless is not missed, nor a note on a file that is not served.
        let is_missed = |note: &&Note| {
            !held.contains(&note.part.frame)
                && note.why != Why::WithExcerpt
                && !(note.is_outline() && files.code.iter().any(|file| file.path == note.path))
        };
        for Note { part, .. } in files.notes.iter().filter(is_missed) {
            note(Part::Frame(part.clone()), Omission::Budget, 1);
        }
        let mut by_scope = BTreeMap::new();
        for memory in &self.candidates.memories.candidates {
            match memory.barred {
                None if held.contains(&memory.subject) => memory
                    .scope
                    .into_iter()
                    .for_each(|scope| *by_scope.entry(scope).or_default() += 1),
                _ if memory.why == Why::Spare => {}
                barred => note(memories::whole(memory), barred.unwrap_or(Omission::Budget), 1),
            }
        }
        left_out_counts.extend(files.unsearched.iter().copied());
        if included.is_empty() && !files.code.is_empty() {
            *left_out_counts.entry(Omission::Budget).or_default() += files.code.len() as u64;
        }
        for (&why, count) in &self.candidates.memories.unread {
            *left_out_counts.entry(why).or_default() += count;
        }
        memory::log_served(self.recall.access, &by_scope);
    }
}
