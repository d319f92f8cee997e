//! When two spellings are one message.
//!
//! A client does not send a reply back as it got it: SDKs drop and add fields, reorder them, move cache
//! markers, and leave reasoning out. So a message is compared by its *atoms*: its speaker and text, each of its
//! calls, and each attachment. Reasoning and the provider's own tools have none.

use annal_events::event::Role;
use annal_events::{Hash, Json};
use serde_json::Value;

use crate::session::message::{self, Block, Message};

/// The same for JSON that differs only in white space, escapes and the order of its keys.
fn in_order(json: &str) -> String {
    serde_json::from_str(json).map_or(json.into(), |mut value: Value| {
        value.sort_all_objects();
        value.to_string()
    })
}

pub(super) fn atoms(message: &Message) -> Vec<Hash> {
    let speaker = match message.role {
        _ if message.is_model() => Role::Assistant,
        _ if message.is_result() => Role::Tool,
        role => role,
    };
    let (mut text, mut atoms) = (String::new(), Vec::new());
    for block in &message.blocks {
        match block {
            Block::Text(own, _) if message.role != Role::Thought => text += own,
            Block::Call(call) => atoms.push(Hash::of_parts([
                "call",
                &call.id,
                &call.name,
                &in_order(&call.arguments),
            ])),
            Block::Other(_, fields, _) if !message.is_model() => {
                let json = Json::from(fields.clone().without(&["cache_control"]));
                atoms.push(Hash::of_parts(["other", &in_order(json.as_str())]));
            }
            _ => {}
        }
    }
    if !message.is_model() || !text.trim().is_empty() {
        let answers = message.answers.as_deref().unwrap_or_default();
        let name =
            message.fields.text("name").filter(|_| speaker == Role::User).unwrap_or_default();
        atoms.insert(0, Hash::of_parts([speaker.as_str(), &name, answers, text.trim()]));
    }
    atoms
}

/// Those of the entries that a message makes. One that cannot be read is one atom.
pub(super) fn atoms_of_json(message: Json) -> Vec<Hash> {
    let of_entry =
        |json: Json| Message::read(&json).map_or(vec![Hash::of(json.as_str())], |it| atoms(&it));
    message::split(message).into_iter().flat_map(of_entry).collect()
}

/// A hash of all that came before, and then of these.
pub(super) fn chain(before: Hash, atoms: &[Hash]) -> Hash {
    atoms.iter().fold(before, |before, atom| Hash::of_parts([before.as_bytes(), atom.as_bytes()]))
}
