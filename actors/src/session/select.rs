//! Choosing what goes into a context.
//!
//! The system prompt and the newest turn always go in. Memories get up to half of what is left,
//! older turns take the rest, newest first, and memories then have whatever the turns did not use.

use std::collections::BTreeMap;
use std::ops::Range;

use annal_events::event::{EntryBody, Form, Included, LeftOut, Omission, Part, Receipt, Role, Why};
use annal_events::{EventId, Hash, Views};

use super::layout::{self, Pieces};
use super::message::{self, MESSAGE_TOKENS};
use super::view::{self, Slot, VIEW};
use super::{BuildContext, query};
use crate::frames::{self, Note};
use crate::memory::{self, Candidate, Recall, Recalled};
use crate::{Access, Error, ErrorCode, Result, Services, Tokenizer};

const MAX_LEFT_OUT: usize = 50;

#[derive(Clone)]
pub(super) struct Chosen {
    pub receipt: Receipt,
    /// Of the rendered result.
    pub hash: Hash,
}

/// Prices things in one form and one tokenizer.
struct Scales<'a, 't> {
    views: &'a Views<'t>,
    tokenizer: &'a dyn Tokenizer,
    form: Form,
}

impl Scales<'_, '_> {
    fn entry(&self, body: &EntryBody, is_prompt: bool) -> Result<u64> {
        Ok(match self.form {
            Form::Text if is_prompt => self.tokenizer.count(&layout::prompt_text(&body.message)?),
            Form::Text => self.tokenizer.count(&layout::entry_text(&body.message)?),
            _ if body.tokenizer == self.tokenizer.name() => body.tokens,
            _ => message::tokens(&body.message, self.tokenizer)?,
        })
    }

    /// The price of a memory, if it is at most `room`.
    fn memory(&self, memory: &Candidate, room: u64) -> Result<Option<u64>> {
        if memory.tokens(self.views, self.tokenizer)? >= room {
            return Ok(None);
        }
        let line = layout::memory_line(Some(&memory::body(self.views, memory.body)?));
        Ok(Some(self.tokenizer.count(&line)).filter(|&tokens| tokens <= room))
    }

    /// What there is besides the memories' own lines, once there is one.
    fn memory_heading(&self) -> u64 {
        self.tokenizer.count(layout::MEMORIES)
            + if self.form == Form::Text { 1 } else { MESSAGE_TOKENS + 1 }
    }

    /// The exact price of a whole context.
    fn whole(&self, pieces: &Pieces) -> Result<u64> {
        if self.form == Form::Text {
            return Ok(self.tokenizer.count(&pieces.render(self.form)?));
        }
        let entries = pieces.prompt.iter().chain(&pieces.turns);
        let mut tokens =
            MESSAGE_TOKENS + entries.map(|body| self.entry(body, false)).sum::<Result<u64>>()?;
        if !pieces.memories.is_empty() {
            tokens += message::tokens(&layout::system_message(&pieces.memories), self.tokenizer)?;
        }
        Ok(tokens)
    }
}

/// A user's message and all that answers it, so that a tool call is never parted from its result.
#[derive(Default)]
struct Turn {
    /// Each entry's index and price, newest first.
    entries: Vec<(u64, u64)>,
    tokens: u64,
}

/// The turn that ends before the entry `end`. It is cut short once it is known to cost over `room`.
fn turn_before(scales: &Scales<'_, '_>, session: EventId, end: u64, room: u64) -> Result<Turn> {
    let mut turn = Turn::default();
    let Some(last) = end.checked_sub(1) else {
        return Ok(turn);
    };
    let entries = view::entries(session);
    for row in scales.views.table(&VIEW)?.between(&entries, &entries.clone().number(last))?.rev() {
        let slot: Slot = row?.value()?;
        if !slot.is_prompt {
            let tokens = scales.entry(&query::body(scales.views, slot.event)?, false)?;
            turn.entries.push((slot.index, tokens));
            turn.tokens += tokens;
        }
        if slot.role == Role::User || turn.tokens > room {
            break;
        }
    }
    Ok(turn)
}

/// What has been taken so far.
struct Selection<'a> {
    candidates: &'a [Candidate],
    prompt: Option<Included>,
    /// A candidate's rank → its price.
    memories: BTreeMap<usize, u64>,
    notes: Vec<Included>,
    /// Newest first.
    turns: Vec<Turn>,
    used: u64,
}

impl Selection<'_> {
    fn take_memories(&mut self, scales: &Scales<'_, '_>, limit: u64) -> Result<()> {
        let heading = scales.memory_heading();
        for (rank, memory) in self.candidates.iter().enumerate() {
            let overhead = if self.memories.is_empty() { heading } else { 0 };
            let room = limit.saturating_sub(self.used + overhead);
            if memory.barred.is_none()
                && !self.memories.contains_key(&rank)
                && self.has_source_of(memory)
                && let Some(tokens) = scales.memory(memory, room)?
            {
                self.memories.insert(rank, tokens);
                self.used += overhead + tokens;
            }
        }
        Ok(())
    }

    fn take_notes<'n>(
        &mut self,
        scales: &Scales<'_, '_>,
        notes: impl Iterator<Item = &'n Note>,
        limit: u64,
    ) -> Result<()> {
        for Note { part, why } in notes {
            let tokens = scales
                .tokenizer
                .count(&layout::note_line(part, scales.views.log().payload(part.frame)?.as_ref()));
            let (part, overhead) =
                (Part::Frame(part.clone()), if self.notes.is_empty() { 12 } else { 0 });
            if self.used + overhead + tokens <= limit
                && self.notes.iter().all(|taken| taken.part != part)
            {
                self.used += overhead + tokens;
                self.notes.push(Included { part, tokens, why: *why });
            }
        }
        Ok(())
    }

    /// A linked element comes only with the memory that links to it.
    fn has_source_of(&self, candidate: &Candidate) -> bool {
        let Why::LinkedFrom(source) = candidate.why else {
            return true;
        };
        self.memories.keys().any(|&rank| self.candidates[rank].body == source)
    }

    fn take_turns(&mut self, scales: &Scales<'_, '_>, session: EventId, limit: u64) -> Result<()> {
        while let Some(end) = self.first_entry() {
            let room = limit.saturating_sub(self.used);
            let turn = turn_before(scales, session, end, room)?;
            if turn.entries.is_empty() || turn.tokens > room {
                break;
            }
            self.used += turn.tokens;
            self.turns.push(turn);
        }
        Ok(())
    }

    fn first_entry(&self) -> Option<u64> {
        Some(self.turns.last()?.entries.last()?.0)
    }

    /// Gives up the least important thing. Returns false when only the fixed parts are left.
    fn shed(&mut self) -> bool {
        self.notes.pop().is_some()
            || self.memories.pop_last().is_some()
            || self.turns.len() > 1 && self.turns.pop().is_some()
    }

    fn included(&self) -> Vec<Included> {
        let memory = |(&rank, &tokens): (&usize, &u64)| Included {
            part: Part::Element(self.candidates[rank].body),
            tokens,
            why: self.candidates[rank].why,
        };
        let mut included: Vec<_> = self
            .prompt
            .iter()
            .cloned()
            .chain(self.memories.iter().map(memory))
            .chain(self.notes.iter().cloned())
            .collect();
        for &(index, tokens) in self.turns.iter().flat_map(|turn| &turn.entries).rev() {
            match included.last_mut() {
                Some(Included { part: Part::Entries(range), tokens: sum, .. })
                    if range.end == index =>
                {
                    range.end += 1;
                    *sum += tokens;
                }
                _ => included.push(Included {
                    part: Part::Entries(index..index + 1),
                    tokens,
                    why: Why::default(),
                }),
            }
        }
        included
    }

    fn note_left_out(&self, notes: &[Note], prompt: &Range<u64>, receipt: &mut Receipt) {
        let mut note = |part, why, count| {
            *receipt.left_out_counts.entry(why).or_default() += count;
            if receipt.left_out.len() < MAX_LEFT_OUT {
                receipt.left_out.push(LeftOut { part, why });
            }
        };
        let end = self.first_entry().unwrap_or(0);
        for older in [0..prompt.start.min(end), prompt.end..end]
            .into_iter()
            .filter(|range| !range.is_empty())
        {
            note(Part::Entries(older.clone()), Omission::Budget, older.end - older.start);
        }
        for part in notes.iter().map(|note| Part::Frame(note.part.clone())) {
            if self.notes.iter().all(|taken| taken.part != part) {
                note(part, Omission::Budget, 1);
            }
        }
        for (rank, memory) in self.candidates.iter().enumerate() {
            if !self.memories.contains_key(&rank) {
                note(Part::Element(memory.body), memory.barred.unwrap_or(Omission::Budget), 1);
            }
        }
    }
}

/// Chooses from one snapshot, and hands the choice to `then` while that is still open.
pub(super) fn choose<T>(
    services: &Services,
    access: &Access,
    request: &BuildContext,
    then: impl FnOnce(&Views<'_>, Chosen) -> Result<T>,
) -> Result<T> {
    let (store, tokenizer) = (services.journal.store(), &*services.tokenizer);
    let query = request.query.as_deref().filter(|query| !query.trim().is_empty());
    let searcher = query.map(|_| services.memory_index.searcher()).transpose()?;
    let frame_searcher = query
        .filter(|_| request.site.is_some())
        .map(|_| services.frame_index.searcher())
        .transpose()?;
    store.read(|views| {
        let recall = Recall {
            views,
            access,
            audience: &request.audience,
            threshold: request.threshold,
            tokenizer,
            now: store.now(),
        };
        let recalled = match searcher.as_ref().zip(query) {
            Some((searcher, query)) => recall.relevant(searcher, query)?,
            None => recall.everything()?,
        };
        let notes = request.site.as_ref().map(|site| {
            frames::notes(
                views,
                access,
                site,
                store.dir(),
                &request.paths,
                frame_searcher.as_ref().zip(query),
            )
        });
        then(
            views,
            fill(
                views,
                access,
                request,
                tokenizer,
                recalled,
                notes.transpose()?.unwrap_or_default(),
            )?,
        )
    })
}

fn fill(
    views: &Views<'_>,
    access: &Access,
    request: &BuildContext,
    tokenizer: &dyn Tokenizer,
    Recalled { candidates, weaker }: Recalled,
    notes: Vec<Note>,
) -> Result<Chosen> {
    let (scales, budget) = (Scales { views, tokenizer, form: request.form }, request.budget);

    let session =
        request.session.as_deref().map(|id| query::find(views, access, id)).transpose()?;
    let mut taken = Selection {
        candidates: &candidates,
        prompt: None,
        memories: BTreeMap::new(),
        notes: Vec::new(),
        turns: Vec::new(),
        used: 0,
    };
    let mut receipt = Receipt {
        snapshot: views.log().position()?,
        form: request.form,
        layout: layout::VERSION,
        query: request.query.clone(),
        repo: request.audience.repo.clone(),
        task: request.audience.task.clone(),
        agent: request.audience.agent.clone(),
        threshold: request.threshold,
        budget,
        tokenizer: tokenizer.name().into(),
        session: session.as_ref().map(|(subject, _)| *subject),
        ..Receipt::default()
    };

    if let Some((subject, state)) = &session {
        let prompt = query::bodies(views, *subject, &state.prompt)?;
        let tokens = prompt.iter().map(|body| scales.entry(body, true)).sum::<Result<_>>()?;
        taken.prompt = (!prompt.is_empty()).then(|| Included {
            part: Part::Prompt(state.prompt.clone()),
            tokens,
            why: Why::default(),
        });
        taken.turns.push(turn_before(&scales, *subject, state.entries, u64::MAX)?);
    }
    receipt.included = taken.included();
    taken.used = scales.whole(&Pieces::load(views, &receipt)?)?;
    if taken.used > budget {
        let message = format!(
            "the system prompt and the newest turn need {} tokens, and the budget is {budget}",
            taken.used
        );
        return Err(Error::new(ErrorCode::CannotFit, message));
    }
    let share = if session.is_some() { taken.used + (budget - taken.used) / 2 } else { budget };
    taken.take_notes(&scales, notes.iter().filter(|note| note.why == Why::Asked), budget)?;
    taken.take_memories(
        &scales,
        if notes.is_empty() { share } else { taken.used.midpoint(share) },
    )?;
    taken.take_notes(&scales, notes.iter(), share)?;
    if let Some((subject, _)) = &session {
        taken.take_turns(&scales, *subject, budget)?;
    }
    taken.take_memories(&scales, budget)?;
    taken.take_notes(&scales, notes.iter(), budget)?;

    // Tokens can merge or split where pieces meet, so only the whole gives the exact count.
    let pieces = loop {
        receipt.included = taken.included();
        let pieces = Pieces::load(views, &receipt)?;
        receipt.tokens = scales.whole(&pieces)?;
        if receipt.tokens <= budget || !taken.shed() {
            break pieces;
        }
    };
    taken.note_left_out(
        &notes,
        &session.map(|(_, state)| state.prompt).unwrap_or_default(),
        &mut receipt,
    );
    let mut by_scope = BTreeMap::new();
    taken
        .memories
        .keys()
        .filter_map(|&rank| candidates[rank].scope)
        .for_each(|scope| *by_scope.entry(scope).or_default() += 1);
    receipt.left_out_counts.extend(Some((Omission::WeakMatch, weaker)).filter(|_| weaker > 0));
    memory::log_served(access, &by_scope);
    Ok(Chosen { hash: Hash::of(pieces.render(request.form)?), receipt })
}
