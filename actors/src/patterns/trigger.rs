//! Triggers: words, `*` wildcards and `{name}` slots.

use std::ops::Range;

use super::phrase::{Phrase, word_hash};
use super::slot::Slot;
use crate::limits::{check_count, check_size};
use crate::{Error, Result};

const MAX_BYTES: usize = 16 << 10;
/// This also bounds how deep an alignment recurses.
const MAX_PARTS: usize = 512;
/// Stands for a wildcard or a slot while the rest is split into tokens.
const HOLE: &str = "\u{fffc}";

pub(super) enum Kind {
    /// A folded token, and whether it is a word.
    Literal(String, bool),
    Wildcard,
    Slot(Slot),
}

pub(super) struct Part {
    pub kind: Kind,
    /// The request needs a space before it.
    pub is_spaced: bool,
}

pub(super) struct Trigger {
    pub parts: Vec<Part>,
}

/// Of two triggers that fit a request, the greater wins. The fields count in their order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Specificity {
    /// Literals, and slots that take one value.
    pinned: usize,
    literals: usize,
    narrowness: usize,
    slots: usize,
    /// Zero, less one for each wildcard.
    tightness: isize,
}

/// A wildcard or a slot, and where the trigger's text has it.
type Hole = (Option<Slot>, Range<usize>);

/// The text without its escapes and with [`HOLE`] for each hole, and the holes.
fn scan(trigger: &str) -> Result<(String, Vec<Hole>)> {
    check_size("the trigger", trigger.len(), MAX_BYTES)?;
    if trigger.contains(HOLE) {
        return Err(Error::invalid("the trigger holds the character U+FFFC")
            .with_hint("remove it: it is invisible, and comes with pasted rich text"));
    }
    let (mut text, mut holes, mut rest) = (String::new(), Vec::new(), trigger);
    while let Some(c) = rest.chars().next() {
        let start = trigger.len() - rest.len();
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' if rest.starts_with(['*', '{', '}', '\\']) => {
                text += &rest[..1];
                rest = &rest[1..];
            }
            '*' | '{' => {
                let mut slot = None;
                if c == '{' {
                    (slot, rest) = Slot::parse(rest).map(|(slot, rest)| (Some(slot), rest))?;
                }
                holes.push((slot, start..trigger.len() - rest.len()));
                text += HOLE;
            }
            '}' => {
                return Err(Error::invalid("the trigger has a `}` that closes nothing")
                    .with_hint("write \\} for a plain brace"));
            }
            c => text.push(c),
        }
    }
    Ok((text, holes))
}

impl Trigger {
    pub(super) fn parse(trigger: &str) -> Result<Self> {
        let (text, holes) = scan(trigger)?;
        let phrase = Phrase::new(&text);
        let (start, (_, end)) = (phrase.start(), phrase.ends());
        // A courtesy stays if it is all that the trigger says.
        let rest = phrase.tokens.get(start..end).filter(|rest| rest.iter().any(|it| it.is_word()));
        let mut holes = holes.into_iter();
        let mut parts = Vec::new();
        for token in rest.unwrap_or(&phrase.tokens[..end]) {
            let kind = match token.folded.starts_with(HOLE).then(|| holes.next()).flatten() {
                Some((slot, _)) => slot.map_or(Kind::Wildcard, Kind::Slot),
                None => Kind::Literal(token.folded.clone(), token.is_word()),
            };
            parts.push(Part { kind, is_spaced: token.is_spaced });
        }
        check_count("words, symbols and slots in a trigger", parts.len(), MAX_PARTS)?;
        let parsed = Self { parts };
        if parsed.specificity().pinned == 0 {
            return Err(Error::invalid("the trigger has no word of its own")
                .with_hint("give it a word or a typed slot, as in \"open {path}\""));
        }
        let names: Vec<_> = parsed.slots().map(|slot| &slot.name).collect();
        match (0..names.len()).find(|&n| names[..n].contains(&names[n])) {
            Some(n) => {
                Err(Error::invalid(format!("the trigger has the slot `{}` twice", names[n]))
                    .with_hint("give each slot a name of its own"))
            }
            None => Ok(parsed),
        }
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.parts.iter().filter_map(|part| match &part.kind {
            Kind::Slot(slot) => Some(slot),
            _ => None,
        })
    }

    pub(super) fn wildcards(&self) -> usize {
        self.parts.iter().filter(|part| matches!(part.kind, Kind::Wildcard)).count()
    }

    /// The hashes of the words that a request must have: sorted, and each once.
    pub(super) fn words(&self) -> Vec<u64> {
        let word = |part: &Part| match &part.kind {
            Kind::Literal(folded, true) => Some(word_hash(folded)),
            _ => None,
        };
        let mut words: Vec<_> = self.parts.iter().filter_map(word).collect();
        words.sort_unstable();
        words.dedup();
        words
    }

    pub(super) fn specificity(&self) -> Specificity {
        let mut sum = Specificity::default();
        for part in &self.parts {
            match &part.kind {
                Kind::Literal(..) => {
                    (sum.pinned, sum.literals) = (sum.pinned + 1, sum.literals + 1)
                }
                Kind::Wildcard => sum.tightness -= 1,
                Kind::Slot(slot) => {
                    sum.pinned += usize::from(!slot.is_free());
                    sum.narrowness += slot.narrowness();
                    sum.slots += 1;
                }
            }
        }
        sum
    }

    /// Equal for triggers that differ only in what matching ignores.
    pub(super) fn canonical(&self) -> String {
        let spell = |part: &Part| {
            let space = if part.is_spaced { " " } else { "" };
            match &part.kind {
                Kind::Literal(folded, _) => format!("{space}{folded}"),
                Kind::Wildcard => format!("{space}{HOLE}"),
                Kind::Slot(slot) => format!("{space}{HOLE}{slot}"),
            }
        };
        self.parts.iter().map(spell).collect()
    }
}

/// Writes slots that were declared apart from a trigger into it. Each takes the place of the slot
/// of its name, else of the wildcard at its position (from 1, among wildcards and slots alike),
/// else of the first wildcard that is left.
pub fn declare_slots(trigger: &str, mut slots: Vec<(Slot, Option<usize>)>) -> Result<String> {
    let (_, holes) = scan(trigger)?;
    let mut declared: Vec<Option<Slot>> = vec![None; holes.len()];
    slots.sort_by_key(|(_, position)| position.is_none());
    for (slot, position) in slots {
        let is_open = |at: &usize| {
            holes.get(*at).is_some_and(|(own, _)| own.is_none()) && declared[*at].is_none()
        };
        let named =
            holes.iter().position(|(own, _)| own.as_ref().is_some_and(|it| it.name == slot.name));
        let at = named.or_else(|| match position {
            Some(position) => position.checked_sub(1).filter(is_open),
            None => (0..holes.len()).find(is_open),
        });
        let at = at.ok_or_else(|| {
            let place =
                position.map_or("left".into(), |position| format!("at position {position}"));
            Error::invalid(format!(
                "the trigger has no `*` {place} for the variable `{}`",
                slot.name
            ))
            .with_hint("give the trigger a `*` for each variable, or correct the position")
        })?;
        // A declaration that says nothing does not undo the type that the trigger gives.
        if named.is_none() || slot.narrowness() > 0 {
            declared[at] = Some(slot);
        }
    }
    let mut text = trigger.to_owned();
    for ((_, bytes), slot) in holes.into_iter().zip(declared).rev() {
        if let Some(slot) = slot {
            text.replace_range(bytes, &slot.to_string());
        }
    }
    Ok(text)
}
