//! A session's window: the parts that its next request has.

use std::collections::BTreeMap;
use std::ops::Range;

use annal_events::EventId;
use annal_events::event::{Goals, Included, LeftOut, Omission, Part, Receipt};

use super::draft::BuildInputs;
use crate::Result;
use crate::context::layout;
use crate::session::query;
use crate::session::view::{self, State, VIEW};
use crate::tokenizer::cut;

/// A preview's line about its handle, which a result has to be longer than to gain by one.
const HANDLE_TOKENS: u64 = 40;
/// The most restorations that one build brings in.
const MAX_RESTORATIONS: usize = 8;

/// One build of a session.
#[derive(Clone, Copy)]
pub(in crate::context) struct SessionBuild<'d, 'a, 't> {
    pub inputs: &'d BuildInputs<'a, 't>,
    pub session: EventId,
    pub state: &'d State,
    /// The budget, less the tools and the system prompt.
    pub room: u64,
}

/// The index of each result that is cut → how many of its bytes are shown.
pub(super) type Previews = BTreeMap<u64, u64>;

pub(super) fn head(state: &State) -> Vec<Included> {
    let prompt = Some(state.settings.prompt.clone()).filter(|prompt| !prompt.is_empty());
    state
        .settings
        .tools
        .map(Part::Tools)
        .into_iter()
        .chain(prompt.map(Part::Prompt))
        .map(Included::from)
        .collect()
}

pub(super) fn push_entries(parts: &mut Vec<Included>, range: Range<u64>, previews: &Previews) {
    for index in range {
        match (previews.get(&index), parts.last_mut().map(|last| &mut last.part)) {
            (Some(&bytes), _) => parts.push(Part::Preview { index, bytes }.into()),
            (None, Some(Part::Entries(run))) if run.end == index => run.end += 1,
            (None, _) => parts.push(Part::Entries(index..index + 1).into()),
        }
    }
}

impl SessionBuild<'_, '_, '_> {
    pub(super) fn budget(&self) -> u64 {
        self.inputs.request.budget
    }

    /// Over this many tokens a result is oversized, and then it is cut to this many.
    pub(super) fn preview_limits(&self) -> (u64, u64) {
        (self.room / 2, (self.room / 40).min(1000))
    }

    pub(super) fn previews(&self, range: Range<u64>, (over, size): (u64, u64)) -> Result<Previews> {
        let (mut previews, counter) = (Previews::new(), self.inputs.counter);
        for entry in self.inputs.history.range(range)? {
            if entry.message.is_result() && counter.entry(&entry) > over.max(size + HANDLE_TOKENS) {
                previews.insert(
                    entry.index,
                    cut(counter.tokenizer, &entry.message.text(), size).len() as u64,
                );
            }
        }
        Ok(previews)
    }

    /// How far back from the end a window could reach at the very most, down to `floor`. Nothing
    /// before that is read, so a build costs the same however long its session is.
    pub(super) fn reach(&self, floor: u64) -> Result<u64> {
        let (history, (over, size)) = (&self.inputs.history, self.preview_limits());
        let (mut start, mut tokens) = (self.state.entries, 0);
        while start > floor && tokens / 2 <= self.budget() {
            start -= 1;
            let entry = history.get(start)?;
            tokens += match self.inputs.counter.entry(&entry) {
                _ if entry.is_prompt => 0,
                whole if whole > over && entry.message.is_result() => size + 1,
                _ => self.inputs.counter.least(&entry, self.inputs.request.form),
            };
        }
        history.before_calls(start, floor)
    }

    /// The event that set the goals, if there are any.
    pub(super) fn goals(&self) -> Result<Option<EventId>> {
        let Some(event) = self.state.settings.goals else {
            return Ok(None);
        };
        Ok(self
            .inputs
            .history
            .views
            .log()
            .payload::<Goals>(event)?
            .filter(|set| !set.goals.is_empty())
            .map(|_| event))
    }

    /// What to say of the mask, after these parts.
    pub(super) fn mask(&self, parts: &[Included]) -> Option<Included> {
        let Receipt { allowed, form, .. } = &self.inputs.base_receipt;
        let said = parts.iter().rev().find_map(|included| {
            if let Part::Mask(mask) = &included.part { Some(mask) } else { None }
        });
        let is_spoken = layout::says_mask(*form) || self.inputs.request.say_mask || said.is_some();
        // Another set of tools can leave the same ones allowed.
        let [said, wanted] =
            [said.unwrap_or(&None), allowed].map(|mask| mask.as_ref().map(|mask| &mask.places));
        (is_spoken && said != wanted).then(|| Part::Mask(allowed.clone()).into())
    }

    /// What was asked back after this position and has not been popped, newest first.
    fn asked_back(&self, since: u64) -> Result<Vec<Range<u64>>> {
        let since = since.max(self.state.settings.archival.position());
        let all = view::restorations(self.session);
        let first = all.clone().event(EventId::new(since + 1, 0));
        let (history, mut ranges) = (&self.inputs.history, Vec::new());
        for row in history.views.table(&VIEW)?.between(&first, &all)?.rev() {
            let row = row?;
            let range: Range<u64> = row.value()?;
            let held =
                history.held_at(row.last_event()?.position(), range.end.min(self.state.entries))?;
            ranges.extend((held == range.end).then_some(range));
        }
        Ok(ranges)
    }

    /// Lists in the receipt what was asked back after this position and did not fit.
    pub(super) fn note_unrestored(&self, receipt: &mut Receipt, since: u64) -> Result<()> {
        for range in self.asked_back(since)?.into_iter().take(2 * MAX_RESTORATIONS) {
            let (count, part) = (range.end - range.start, Part::Restored(range));
            if receipt.included.iter().all(|included| included.part != part) {
                *receipt.left_out_counts.entry(Omission::Budget).or_default() += count;
                receipt.left_out.push(LeftOut { part, why: Omission::Budget });
            }
        }
        Ok(())
    }

    /// What was brought back after this position, and could fit at all, oldest first.
    pub(super) fn restored(&self, since: u64) -> Result<Vec<Included>> {
        let (mut parts, mut room) = (Vec::<Included>::new(), self.room);
        for range in self.asked_back(since)?.into_iter().take(MAX_RESTORATIONS) {
            let mut left = Some(room)
                .filter(|_| parts.iter().all(|taken| taken.part != Part::Restored(range.clone())));
            for index in range.clone() {
                let Some(tokens) = left else { break };
                left = tokens
                    .checked_sub(self.inputs.counter.entry(&*self.inputs.history.pass(index)?));
            }
            if let Some(left) = left {
                room = left;
                parts.insert(0, Part::Restored(range).into());
            }
        }
        Ok(parts)
    }

    /// The latest summary of entries before `end`, cut to a fifth of the room.
    pub(super) fn summary(&self, end: u64) -> Result<Option<Included>> {
        let found =
            query::latest_summary(self.inputs.history.views, self.session, self.state, end)?;
        Ok(found.map(|(summary, _, body)| {
            Part::Summary {
                summary,
                bytes: cut(self.inputs.counter.tokenizer, &body.content, self.room / 5).len()
                    as u64,
            }
            .into()
        }))
    }
}
