//! From a caller's messages to entries: whether they are valid, and what they cost.

use annal_events::event::{EntryBody, Role};
use annal_events::{EventId, Json};

use super::layout::{self, Message};
use super::scales;
use crate::limits::{ENTRY_BYTES, check_count, check_size};
use crate::{Result, Tokenizer};

pub(super) struct NewEntry {
    pub role: Role,
    pub aside: bool,
    pub body: EntryBody,
}

fn read(message: Json) -> Result<Vec<(Message, Json)>> {
    check_size("a session entry", message.as_str().len(), ENTRY_BYTES)?;
    // Refuses what is well-formed and yet no text, such as half a surrogate pair.
    message.decode::<serde_json::Value>()?;
    layout::split(message).into_iter().map(|json| Ok((Message::read(&json)?, json))).collect()
}

/// Refuses whatever appending this message would refuse.
pub fn check_message(message: &Json) -> Result<()> {
    read(message.clone()).map(drop)
}

pub(super) fn prepare_all(messages: Vec<Json>, tokenizer: &dyn Tokenizer) -> Result<Vec<NewEntry>> {
    check_count("entries in one append", messages.len(), 10_000)?;
    let mut entries = Vec::new();
    for message in messages {
        for (at, (read, message)) in read(message)?.into_iter().enumerate() {
            let body = EntryBody {
                message,
                tokens: scales::estimate(&read, tokenizer),
                tokenizer: tokenizer.name().into(),
            };
            entries.push(NewEntry { role: read.role, aside: at > 0 && !read.is_result(), body });
        }
        check_count("entries in one append", entries.len(), EventId::MAX_PER_RECORD - 2)?;
    }
    Ok(entries)
}
