//! Counting the tokens of a request.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use annal_events::event::{Form, Part};
use annal_events::{Hash, Json};
use lru::LruCache;

use super::history::{Entry, History};
use super::layout::{self, Block, Message, Object, Rendered, Unit, notice};
use crate::{Result, Tokenizer};

/// What a provider adds around each message, and before its reply.
const MESSAGE_TOKENS: u64 = 4;
/// Images and other attachments are priced by providers in their own ways, so this is an estimate.
const ATTACHMENT_TOKENS: u64 = 1600;
const ATTACHMENTS: &[&str] =
    &["image", "image_url", "input_image", "input_audio", "file", "input_file", "document"];

/// The counts of recent units, by their hashes: each build repeats nearly all of the last.
pub(crate) struct Counts(Mutex<LruCache<Hash, u64>>);

impl Default for Counts {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(const { NonZeroUsize::new(1 << 16).unwrap() })))
    }
}

/// What a message costs in any form, give or take its ids and its thinking.
pub(super) fn estimate(message: &Message, tokenizer: &dyn Tokenizer) -> u64 {
    let block = |block: &Block| match block {
        Block::Text(text, _) => tokenizer.count(text),
        Block::Call(call) => tokenizer.count(&call.name) + tokenizer.count(&call.arguments),
        Block::Image(..) => ATTACHMENT_TOKENS,
        Block::Other(_, fields) => value(&fields.clone().into(), tokenizer),
        Block::Thinking(..) => 0,
    };
    MESSAGE_TOKENS + message.blocks.iter().map(block).sum::<u64>()
}

/// Every value in `json`. A tool's input is shown to the model with its keys, so it counts whole.
fn value(json: &Json, tokenizer: &dyn Tokenizer) -> u64 {
    let whole = |json: &Json| tokenizer.count(json.as_str());
    let counted = match json.as_str().as_bytes().first() {
        Some(b'n') => Ok(0),
        Some(b'"') => json.decode::<String>().map(|text| tokenizer.count(&text)),
        Some(b'[') => json
            .decode::<Vec<Json>>()
            .map(|items| items.iter().map(|item| value(item, tokenizer)).sum()),
        Some(b'{') if is_attachment(json) => Ok(ATTACHMENT_TOKENS),
        Some(b'{') => json.fields().map(|fields| {
            fields
                .iter()
                .map(
                    |(name, field)| {
                        if name == "input" { whole(field) } else { value(field, tokenizer) }
                    },
                )
                .sum()
        }),
        _ => Ok(whole(json)),
    };
    counted.unwrap_or_else(|_| whole(json))
}

fn is_attachment(json: &Json) -> bool {
    let fields = Object::of(json).unwrap_or_default();
    let is_text =
        matches!(fields.object("source").text("type").as_deref(), Some("text" | "content"));
    !is_text && fields.text("type").is_some_and(|kind| ATTACHMENTS.contains(&kind.as_str()))
}

#[derive(Clone, Copy)]
pub(super) struct Scales<'a> {
    pub tokenizer: &'a dyn Tokenizer,
    pub counts: &'a Counts,
}

impl Scales<'_> {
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

    /// What a part costs by itself, without the headings and the ids that a form adds.
    pub(super) fn part(&self, history: &History<'_, '_>, part: &Part) -> Result<u64> {
        Ok(match part {
            Part::Tools(event) => super::tools::defined_by(history.views, Some(*event))?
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
