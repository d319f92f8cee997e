//! The stable prefix: each request of a session starts with the whole of the one before.
//!
//! Providers cache a prompt by its prefix, and charge in full from the first byte that differs. So
//! a build does not choose afresh. It takes the parts of the session's last receipt, its *window*,
//! and adds what is new at the end: entries, recalled memories, goals. What was sent stays as it
//! was, even if it is outdated, and a correction at the end says so.
//!
//! The prefix breaks only when it has to: the budget is full (see `compact`), the tools or the
//! system prompt changed, or something in the window was forgotten. The reply then names the cause.

use annal_events::event::{Included, Part, PrefixBreak, Receipt, Window};

use super::draft::Draft;
use super::recalled::RecallBudget;
use super::window::{SessionBuild, head, push_entries};
use crate::Result;
use crate::session::message::Pairing;
use crate::session::tools;

/// What has happened to the request before, since it was sent.
#[derive(Clone, Copy)]
pub(super) struct Changes {
    /// Something in it was erased.
    pub is_erased: bool,
    /// It has been cut back to before a pop.
    pub is_popped: bool,
    /// It had an older layout, and the present one gives other bytes.
    pub is_relaid: bool,
}

fn is_head(included: &Included) -> bool {
    matches!(included.part, Part::Tools(_) | Part::Prompt(_))
}

impl SessionBuild<'_, '_, '_> {
    /// Which of the tools and the system prompt no longer read as they did in the request before.
    fn changed_head(&self, previous: &Receipt) -> Result<Option<PrefixBreak>> {
        let (parts, snapshot) = (&previous.included, previous.snapshot);
        let (history, settings) = (&self.inputs.history, &self.state.settings);
        let (mut tools, mut prompt) = (None, 0..0);
        for included in parts {
            match &included.part {
                Part::Tools(event) => tools = Some(*event),
                Part::Prompt(range) => prompt = range.clone(),
                _ => break,
            }
        }
        let defined =
            |event| tools::defined_by(history.views, event).map(|tools| tools.definitions);
        let said = |range| {
            history
                .range(range)
                .map(|entries| entries.iter().map(|entry| entry.given()).collect::<Vec<_>>())
        };
        Ok(if tools != settings.tools && defined(tools)? != defined(settings.tools)? {
            Some(PrefixBreak::Tools)
        } else if history.held_at(snapshot, prompt.end.min(self.state.entries))? < prompt.end
            || prompt != settings.prompt && said(prompt)? != said(settings.prompt.clone())?
        {
            Some(PrefixBreak::SystemPrompt)
        } else {
            None
        })
    }

    /// The goals, if they have changed or have fallen too far behind. Says whether it moved them.
    fn repeat_goals(&self, parts: &mut Vec<Included>) -> Result<bool> {
        let Some(event) = self.state.settings.goals else {
            return Ok(false);
        };
        let (goals, limit) = (Part::Goals(event), self.inputs.request.goals_every);
        let at = parts.iter().rposition(|included| matches!(included.part, Part::Goals(_)));
        let has_goals = self.goals()?.is_some();
        let entries = |included: &Included| match &included.part {
            Part::Entries(run) => run.end - run.start,
            Part::Preview { .. } => 1,
            Part::Nudge => 0,
            _ => u64::from(limit == 0),
        };
        let is_due = match at {
            Some(at) if parts[at].part == goals => {
                has_goals && parts[at + 1..].iter().map(entries).sum::<u64>() > limit
            }
            Some(_) => true,
            None => has_goals,
        };
        let is_moved = is_due && limit == 0 && at.is_some();
        if is_moved {
            parts.retain(|included| !matches!(included.part, Part::Goals(_)));
        }
        parts.extend(is_due.then(|| Included { opens: true, ..goals.into() }));
        Ok(is_moved)
    }

    /// Whether a new result goes before thinking that was signed without it.
    fn has_late_result_before_thinking(&self, window: Window) -> Result<bool> {
        let (history, mut pairing, mut thinker) = (&self.inputs.history, Pairing::default(), None);
        let start = history.before_calls(window.end, window.start)?;
        for entry in history.range(start..self.state.entries)? {
            let call = pairing.see(entry.index, &entry.message).map(|call| call.entry);
            if entry.index >= window.end
                && call.is_some_and(|call| call < window.end)
                && thinker > call
            {
                return Ok(true);
            }
            thinker = entry.message.has_thinking().then_some(entry.index).or(thinker);
        }
        Ok(false)
    }

    /// The request before with all that is new, whatever that costs, and why its prefix broke if
    /// it had to. `None` if so much is new that it could never fit.
    pub(super) fn extend(
        &self,
        previous: &Receipt,
        Changes { is_erased, is_popped, is_relaid }: Changes,
    ) -> Result<Option<(Draft, Option<PrefixBreak>)>> {
        let (inputs, new) = (self.inputs, previous.window.end..self.state.entries);
        if self.reach(new.start)? > new.start {
            return Ok(None);
        }
        let mut parts = head(self.state);
        parts.extend(previous.included.iter().skip_while(|included| is_head(included)).cloned());
        let held = parts.len();
        let corrections = inputs.correct(&mut parts)?;
        if is_erased {
            for kept in std::mem::take(&mut parts) {
                if kept
                    .part
                    .payload()
                    .map_or(Ok(true), |event| inputs.history.views.log().has_payload(event))?
                {
                    parts.push(kept);
                }
            }
        }
        let mut broke = self
            .changed_head(previous)?
            .or((is_erased || parts.len() < held).then_some(PrefixBreak::Forgotten))
            .or(is_relaid.then_some(PrefixBreak::Layout));

        let sent = parts.len();
        push_entries(&mut parts, new.clone(), &self.previews(new.clone(), self.preview_limits())?);
        parts.extend(self.summary(previous.window.start)?.filter(|summary| {
            summary.part.payload().is_some_and(|event| event.position() > previous.snapshot)
        }));
        parts.extend(self.restored(previous.snapshot)?);
        parts.extend(corrections);
        // The same question gets only what has been written since, so a repeat gives the same bytes.
        let is_same_question = !is_popped
            && (&previous.query, previous.threshold)
                == (&inputs.base_receipt.query, inputs.base_receipt.threshold);
        let budget = RecallBudget {
            asked: self.room / 2,
            rest: self.room / 8,
            spare_since: previous.snapshot,
        };
        parts.extend(inputs.take(
            &parts,
            if is_same_question { previous.snapshot } else { 0 },
            budget,
        )?);
        parts.extend(self.state_lines(&parts)?);
        parts.extend(self.mask(&parts));
        parts.get_mut(sent).into_iter().for_each(|first| first.opens = true);
        if self.repeat_goals(&mut parts)? {
            broke = broke.or(Some(PrefixBreak::Goals));
        }

        let is_unsigned =
            broke.is_some() || self.has_late_result_before_thinking(previous.window)?;
        let signed = if is_unsigned { new.end } else { previous.window.signed };
        Ok(Some((inputs.draft(parts, Window { end: new.end, signed, ..previous.window })?, broke)))
    }
}
