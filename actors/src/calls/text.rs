//! Storing a JSON text as pieces, so that what entries already have is not stored again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use annal_events::event::{EntryBody, Piece, SharedText};
use annal_events::{EventId, Json, Views};

use crate::Result;

/// A shorter string takes less room than a reference to it.
const MIN_COPY: usize = 24;
/// Each string that no entry has costs a search through all of them.
const MAX_MISSES: usize = 64;

/// The places of a JSON text's strings, with their quotes.
fn strings(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = at + memchr::memchr(b'"', bytes.get(at..)?)?;
        at = start + 1;
        loop {
            at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
            match bytes[at - 1] {
                b'"' => return Some(start..at),
                _ => at += 1,
            }
        }
    })
}

pub(super) fn push_text(pieces: &mut Vec<Piece>, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Text(last)) => *last += text,
        _ => pieces.extend((!text.is_empty()).then(|| Piece::Text(text.into()))),
    }
}

/// Adds `text` to `pieces`, copying its long strings from entries that have them.
pub(super) fn push_copying(pieces: &mut Vec<Piece>, text: &str, entries: &[(EventId, Json)]) {
    let copy = |entry, start: usize, length: usize| Piece::Copy {
        entry,
        bytes: start as u64..(start + length) as u64,
    };
    if let Some((entry, _)) = entries.iter().find(|(_, message)| message.as_str() == text) {
        return pieces.push(copy(*entry, 0, text.len()));
    }
    // Strings mostly come in the same order, so each is first looked for after the one before.
    let (mut done, mut misses, mut cursor) = (0, 0, (0, 0));
    for span in strings(text).filter(|span| span.len() >= MIN_COPY) {
        let onwards =
            (cursor.0..entries.len()).map(|at| (at, if at == cursor.0 { cursor.1 } else { 0 }));
        let mut places = onwards.chain((0..entries.len().min(cursor.0 + 1)).map(|at| (at, 0)));
        let found = places.find_map(|(at, from)| {
            let rest = &entries[at].1.as_str().as_bytes()[from..];
            Some((at, from + memchr::memmem::find(rest, text[span.clone()].as_bytes())?))
        });
        let Some((at, start)) = found else {
            misses += 1;
            if misses == MAX_MISSES { break } else { continue }
        };
        let (gap, (entry, message)) = (&text[done..span.start], &entries[at]);
        match pieces.last_mut() {
            Some(Piece::Copy { entry: last, bytes })
                if last == entry
                    && message.as_str().get(bytes.end as usize..start) == Some(gap) =>
            {
                bytes.end = (start + span.len()) as u64
            }
            _ => {
                push_text(pieces, gap);
                pieces.push(copy(*entry, start, span.len()));
            }
        }
        (done, cursor) = (span.end, (at, start + span.len()));
    }
    push_text(pieces, &text[done..]);
}

/// Puts pieces together, unless some have been erased. `messages` gives the text for a separator.
pub(super) fn join(
    views: &Views<'_>,
    pieces: &[Piece],
    messages: impl Fn(&str) -> Result<Option<String>>,
) -> Result<Option<String>> {
    let (mut text, mut entries) = (String::new(), HashMap::new());
    for piece in pieces {
        let part = match piece {
            Piece::Text(own) => Some(own.clone()),
            Piece::Shared(event) => views.log().payload::<SharedText>(*event)?.map(|it| it.text),
            Piece::Messages(separator) => messages(separator)?,
            Piece::Copy { entry, bytes } => {
                let body: &Option<EntryBody> = match entries.entry(entry) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place.insert(views.log().payload(*entry)?),
                };
                let bytes = bytes.start as usize..bytes.end as usize;
                body.as_ref().and_then(|body| body.message.as_str().get(bytes)).map(str::to_owned)
            }
        };
        let Some(part) = part else { return Ok(None) };
        text += &part;
    }
    Ok(Some(text))
}
