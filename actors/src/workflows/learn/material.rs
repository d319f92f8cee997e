//! What a writer is shown of a session.

use std::ops::Range;

use annal_events::Views;
use annal_events::event::{LearnTask, Role};
use itertools::Itertools;

use crate::context::without_contexts;
use crate::memory::{self, Found};
use crate::session::history::History;
use crate::session::message::Block;
use crate::session::{branch_of, query};
use crate::tokenizer::cut;
use crate::{Material, Result, Tokenizer};

/// The most tokens of entries in one lesson. More would not yield more memories, only fewer each.
const LESSON_TOKENS: u64 = 6000;
/// The most tokens of one known memory.
const KNOWN_TOKENS: u64 = 80;

/// What a user or a model said in an entry.
pub(super) struct Line {
    pub index: u64,
    pub role: Role,
    pub text: String,
    pub branch: Option<String>,
}

impl Line {
    /// None for tools' output and calls, thinking, system prompts, and what annal has served.
    pub(super) fn at(history: &History<'_, '_>, index: u64) -> Result<Option<Self>> {
        let slot = history.slot(index)?;
        if !slot.is_request && slot.role != Role::Assistant {
            return Ok(None);
        }
        let entry = history.pass(index)?;
        let texts = entry.message.blocks.iter().filter_map(|block| match block {
            Block::Text(text, _) if entry.body.is_some() => Some(text),
            _ => None,
        });
        let (text, branch) =
            (without_contexts(&texts.format("\n").to_string()), branch_of(&entry.message));
        Ok(text.contains(char::is_alphanumeric).then_some(Self {
            index,
            role: slot.role,
            text,
            branch,
        }))
    }

    pub(super) fn all(history: &History<'_, '_>, entries: Range<u64>) -> Result<Vec<Self>> {
        entries.filter_map(|index| Self::at(history, index).transpose()).collect()
    }

    /// On one line, so that no text can pose as another entry. One entry gets at most half the room.
    pub(super) fn shown(&self, tokenizer: &dyn Tokenizer, room: u64) -> String {
        let text = cut(tokenizer, &self.text, room / 2).split_whitespace().join(" ");
        format!("[{}] {}: {text}\n", self.index, self.role)
    }
}

/// How much of a call's room the entries get. The known memories get the rest.
pub(super) fn room_for_entries(room: u64) -> u64 {
    (room / 4 * 3).min(LESSON_TOKENS)
}

/// A task's known memories that are still current, each with the number that it is shown under.
pub(super) fn known(views: &Views<'_>, task: &LearnTask) -> Result<Vec<(usize, Found)>> {
    let mut known = Vec::new();
    for (number, &subject) in (1..).zip(&task.known) {
        let found = memory::by_subject(views, subject)?;
        known.extend(found.filter(Found::is_live).map(|found| (number, found)));
    }
    Ok(known)
}

/// Whether its entries are still there, and are the next to be learned from.
pub(super) fn is_due(views: &Views<'_>, LearnTask { span, .. }: &LearnTask) -> Result<bool> {
    let state = query::state(views, span.session)?;
    Ok(span.entries.start == state.learned
        && span.entries.end <= state.entries
        && views.log().has_payload(span.session)?)
}

pub(in crate::workflows) fn gather(
    views: &Views<'_>,
    task: &LearnTask,
    tokenizer: &dyn Tokenizer,
    room: Option<u64>,
) -> Result<Material> {
    if !is_due(views, task)? {
        return Ok(Material::Needless);
    }
    let (history, room) = (History::of(views, Some(task.span.session))?, room.unwrap_or(u64::MAX));
    let lines = Line::all(&history, task.span.entries.clone())?;
    if lines.is_empty() {
        return Ok(Material::Needless);
    }
    let entries: String =
        lines.iter().map(|it| it.shown(tokenizer, room_for_entries(room))).collect();
    let (mut left, mut memories) =
        (room.saturating_sub(tokenizer.count(&entries) + 16), String::new());
    for (number, found) in known(views, task)? {
        let text = cut(tokenizer, &found.body.content, KNOWN_TOKENS).split_whitespace().join(" ");
        let line = format!("M{number}: {text}\n");
        if let Some(rest) = left.checked_sub(tokenizer.count(&line)) {
            left = rest;
            memories += &line;
        }
    }
    let memories = if memories.is_empty() { "(none)\n" } else { &memories };
    let text = format!("Known memories:\n{memories}\nConversation:\n{entries}");
    Ok(Material::Ready { text, children: None, sources: Vec::new(), is_cut: false })
}
