//! Counting the tokens of a request.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use annal_events::Hash;
use annal_events::event::{Form, Part};
use lru::LruCache;

use super::layout::{self, Rendered, Unit, notice};
use crate::session::history::{Entry, History};
use crate::session::message::Block;
use crate::session::tokens::{MESSAGE_TOKENS, estimate, value};
use crate::session::tools;
use crate::{Result, Tokenizer};

/// The counts of recent units, by their hashes: each build repeats nearly all of the last.
pub(super) struct TokenCache(Mutex<LruCache<Hash, u64>>);

impl Default for TokenCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(const { NonZeroUsize::new(1 << 16).unwrap() })))
    }
}

#[derive(Clone, Copy)]
pub(super) struct TokenCounter<'a> {
    pub tokenizer: &'a dyn Tokenizer,
    pub counts: &'a TokenCache,
}

impl TokenCounter<'_> {
    fn remembered(&self, kind: &str, text: &str, count: impl FnOnce() -> u64) -> u64 {
        let key = Hash::of_parts([kind, text]);
        let counts = || self.counts.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = counts().get(&key).copied();
        known.unwrap_or_else(|| {
            let tokens = count();
            counts().put(key, tokens);
            tokens
        })
    }

    pub(super) fn text(&self, text: &str) -> u64 {
        self.remembered("text", text, || self.tokenizer.count(text))
    }

    fn units(&self, units: &[Unit]) -> u64 {
        let unit = |unit: &Unit| match unit {
            Unit::Text(text) => self.text(text),
            Unit::Message(json) => self.remembered("message", json.as_str(), || {
                MESSAGE_TOKENS + value(json, self.tokenizer)
            }),
        };
        units.iter().map(unit).sum()
    }

    /// The start of a request. Tokens can merge where pieces of text meet, so those count as one.
    pub(super) fn prefix(&self, form: Form, units: &[Unit]) -> u64 {
        if form == Form::Text {
            self.text(&units.iter().map(Unit::as_str).collect::<String>())
        } else {
            self.units(units)
        }
    }

    pub(super) fn request(&self, rendered: &Rendered) -> u64 {
        match &rendered.text {
            Some(text) => self.text(text),
            None => {
                MESSAGE_TOKENS
                    + self.units(&rendered.units)
                    + rendered.choice.as_ref().map_or(0, |choice| self.text(choice.as_str()))
            }
        }
    }

    pub(super) fn entry(&self, entry: &Entry) -> u64 {
        match &entry.body {
            Some(body) if body.tokenizer == self.tokenizer.name() => body.tokens,
            _ => self.remembered("entry", entry.given().as_str(), || {
                estimate(&entry.message, self.tokenizer)
            }),
        }
    }

    /// The least that an entry costs in a form, which may leave out its attachments and the like.
    pub(super) fn least(&self, entry: &Entry, form: Form) -> u64 {
        let message = &entry.message;
        let is_plain = !message.blocks.iter().any(|block| matches!(block, Block::Other(..)));
        match is_plain || form != Form::Text && message.origin == Some(form) {
            true => self.entry(entry),
            false => self.entry(entry).min(MESSAGE_TOKENS + self.text(&message.text())),
        }
    }

    /// What a part costs by itself, without the headings and the ids that a form adds.
    pub(super) fn part(&self, history: &History<'_, '_>, part: &Part) -> Result<u64> {
        Ok(match part {
            Part::Tools(event) => tools::defined_by(history.views, Some(*event))?
                .definitions
                .iter()
                .map(|tool| self.text(tool.as_str()))
                .sum(),
            Part::Prompt(range) | Part::Entries(range) => {
                let is_shown = |entry: &Entry| entry.is_prompt == matches!(part, Part::Prompt(_));
                history
                    .range(range.clone())?
                    .iter()
                    .filter(|entry| is_shown(entry))
                    .map(|entry| self.entry(entry))
                    .sum()
            }
            Part::Preview { index, bytes } => {
                MESSAGE_TOKENS + self.text(&layout::preview(&*history.get(*index)?, *bytes))
            }
            Part::Nudge => MESSAGE_TOKENS,
            part => self.text(&notice::of(history, part)?.1),
        })
    }
}
