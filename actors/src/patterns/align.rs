//! Fitting a request to one trigger.
//!
//! Each wildcard and free slot takes the least that lets the rest fit. What follows a part is tried
//! at most once from each token, so the time is linear in the request, whatever the trigger.

use std::collections::HashSet;
use std::ops::Range;

use annal_events::Json;

use super::phrase::Phrase;
use super::slot::{Slot, SlotType};
use super::trigger::{Kind, Part, Trigger};

/// The most tokens that a number has: those of `-1.5e-3`.
const NUMBER_TOKENS: usize = 7;

/// What a trigger took from a request.
pub(super) struct Captures {
    pub slots: Vec<(String, Json)>,
    pub wildcards: Vec<String>,
    pub is_negated: bool,
    /// From 0 to 1: how much of the request the trigger accounts for.
    pub fit: f64,
}

struct Search<'a> {
    parts: &'a [Part],
    phrase: &'a Phrase<'a>,
    reading: Range<usize>,
    /// Whether slots have their types.
    is_typed: bool,
    /// For each free part, the token from which on it cannot end.
    dead_from: Vec<usize>,
    /// Typed slots, each with a token at which it cannot start.
    dead: HashSet<(usize, usize)>,
    spans: Vec<Range<usize>>,
}

impl Search<'_> {
    /// Whether the parts from `part` on fit the tokens from `at` on.
    fn fits(&mut self, part: usize, at: usize) -> bool {
        let (parts, phrase) = (self.parts, self.phrase);
        let Some(Part { kind, is_spaced }) = parts.get(part) else {
            return at == self.reading.end;
        };
        let token = phrase.tokens[..self.reading.end].get(at);
        let can_start =
            token.is_some_and(|token| token.is_spaced || !is_spaced || at == self.reading.start);
        let next_is = |folded: &str| token.is_some_and(|token| token.folded == folded);
        match kind {
            Kind::Wildcard if can_start || next_is(",") => self.stretch(part, at, at),
            Kind::Wildcard => self.take(part, at..at),
            _ if !can_start => false,
            Kind::Literal(folded, _) => next_is(folded) && self.take(part, at..at + 1),
            Kind::Slot(slot) if slot.is_free() || !self.is_typed => self.stretch(part, at, at + 1),
            Kind::Slot(_) if self.follows_a_cut_number(part, at) => false,
            Kind::Slot(slot) => {
                let mut ends = self.ends_of(slot, at);
                // Only a trigger's own `.` or `,` may part a number.
                if !matches!(parts.get(part + 1), Some(Part { kind: Kind::Literal(..), .. })) {
                    ends.retain(|&end| !phrase.is_inside_number(end));
                }
                !ends.is_empty()
                    && self.dead.insert((part, at))
                    && ends.into_iter().any(|end| self.take(part, at..end))
            }
        }
    }

    /// Whether the part before, unless it is a literal, would end in the `1.` of `1.5`.
    fn follows_a_cut_number(&self, part: usize, at: usize) -> bool {
        let before = part.checked_sub(1).map(|before| &self.parts[before].kind);
        matches!(before, Some(Kind::Wildcard | Kind::Slot(_)))
            && self.phrase.is_inside_number(at.saturating_sub(1))
    }

    fn take(&mut self, part: usize, span: Range<usize>) -> bool {
        let end = span.end;
        self.spans[part] = span;
        self.fits(part + 1, end)
    }

    fn stretch(&mut self, part: usize, at: usize, first_end: usize) -> bool {
        let untried = first_end..self.dead_from[part];
        self.dead_from[part] = self.dead_from[part].min(first_end);
        untried.into_iter().any(|end| self.take(part, at..end))
    }

    /// Where a value of a typed slot that starts at `at` can end, the longest first.
    fn ends_of(&self, slot: &Slot, at: usize) -> Vec<usize> {
        let rest = &self.phrase.tokens[at..self.reading.end];
        let mut lengths: Vec<_> = if slot.allowed.is_empty() {
            let is_value =
                |length: &usize| slot.value(self.phrase.text_of(at..at + length)).is_some();
            let touching = rest.iter().take(NUMBER_TOKENS).skip(1).take_while(|it| !it.is_spaced);
            (1..=1 + touching.count()).filter(is_value).collect()
        } else {
            let is_next = |tokens: &&Vec<String>| {
                rest.iter().take(tokens.len()).map(|token| &token.folded).eq(*tokens)
            };
            slot.allowed.iter().map(|(_, tokens)| tokens).filter(is_next).map(Vec::len).collect()
        };
        lengths.sort_unstable();
        lengths.into_iter().rev().map(|length| at + length).collect()
    }
}

/// The tokens that each part takes.
fn align(
    trigger: &Trigger,
    phrase: &Phrase<'_>,
    reading: Range<usize>,
    is_typed: bool,
) -> Option<Vec<Range<usize>>> {
    let parts = &trigger.parts;
    let mut search = Search {
        parts,
        phrase,
        is_typed,
        dead_from: vec![reading.end + 1; parts.len()],
        dead: HashSet::new(),
        spans: vec![0..0; parts.len()],
        reading,
    };
    search.fits(0, search.reading.start).then_some(search.spans)
}

fn read(trigger: &Trigger, phrase: &Phrase<'_>, spans: Vec<Range<usize>>) -> Option<Captures> {
    let mut captures =
        Captures { slots: Vec::new(), wildcards: Vec::new(), is_negated: false, fit: 1.0 };
    let (mut has_begun, mut floats, mut words, mut skipped) = (false, false, 0_u32, 0_u32);
    for (part, span) in trigger.parts.iter().zip(spans) {
        let text = phrase.text_of(span.clone());
        let count = phrase.tokens[span.clone()].iter().filter(|it| it.is_spaced).count() as u32;
        words += count;
        // Once the command has begun, a string slot's text is only text: "search for not found".
        let may_negate = match &part.kind {
            Kind::Literal(..) => {
                has_begun = true;
                false
            }
            Kind::Wildcard => {
                captures.wildcards.push(text.into());
                floats |= !has_begun && !text.is_empty();
                skipped += count;
                true
            }
            Kind::Slot(slot) => {
                captures.slots.push((slot.name.clone(), slot.value(text)?));
                has_begun |= !slot.is_free();
                !has_begun || slot.slot_type == SlotType::List && slot.allowed.is_empty()
            }
        };
        captures.is_negated |= may_negate && phrase.negates(span, has_begun);
    }
    if floats && words > 0 {
        captures.fit = (f64::from(words - skipped) / f64::from(words)).sqrt();
    }
    Some(captures)
}

pub(super) fn capture(trigger: &Trigger, phrase: &Phrase<'_>) -> Option<Captures> {
    let attempt = |reading| read(trigger, phrase, align(trigger, phrase, reading, true)?);
    phrase.readings().into_iter().find_map(attempt)
}

/// The slot whose type keeps the request from fitting, with the text that it was offered.
pub(super) fn misfit<'a>(trigger: &'a Trigger, phrase: &Phrase<'a>) -> Option<(&'a Slot, &'a str)> {
    let spans = phrase.readings().into_iter().find_map(|it| align(trigger, phrase, it, false))?;
    trigger.parts.iter().zip(spans).find_map(|(part, span)| {
        let text = phrase.text_of(span);
        match &part.kind {
            Kind::Slot(slot) if slot.value(text).is_none() => Some((slot, text)),
            _ => None,
        }
    })
}
