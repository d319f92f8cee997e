//! Calls that the provider runs itself. Their results come in a turn of the model, maybe a later one.
//!
//! Anthropic refuses such a result without its call, and such a call once a user has spoken in
//! place of its result. annal's notices are a user's turns, so they wait while a call is open.

use std::collections::{HashMap, HashSet};

use annal_events::event::{Form, Role};

use super::message::Link;
use super::script::Turn;

/// The halves that cannot be sent as they are, each by its entry and its call's id.
pub(super) type Unpaired = HashSet<(u64, String)>;

/// The Responses form takes what it is given, unless annal itself has archived the other half.
pub(super) fn unpaired(turns: &[Turn], form: Form, has_archive: bool) -> Unpaired {
    let (mut opened, mut open) = (HashMap::new(), HashMap::new());
    let mut unpaired = Unpaired::new();
    for turn in turns {
        let (entries, is_waiting) = match turn {
            Turn::Notice(_) | Turn::Nudge => continue,
            Turn::Told(entry) if entry.message.role == Role::System => continue,
            Turn::Reply(reply) => (&reply.entries[..], !reply.answers.is_empty()),
            Turn::Told(entry) => (std::slice::from_ref(entry), false),
            Turn::Report(_) => (&[][..], false),
        };
        if form == Form::Anthropic && !is_waiting {
            unpaired.extend(open.drain().map(|(id, index)| (index, id)));
        }
        for (index, link) in
            entries.iter().flat_map(|it| it.message.links().map(|link| (it.index, link)))
        {
            match link {
                Link::Opens(id) => {
                    opened.insert(id.clone(), index);
                    open.insert(id, index);
                }
                Link::Closes(id) if let Some(&call) = opened.get(&id) => {
                    open.remove(&id);
                    unpaired.remove(&(call, id));
                }
                Link::Closes(id) if form == Form::Anthropic || has_archive => {
                    unpaired.insert((index, id));
                }
                _ => {}
            }
        }
    }
    unpaired
}

/// The turns in the order that Anthropic accepts.
#[derive(Default)]
pub(super) struct Ordered<'s> {
    pub turns: Vec<&'s Turn>,
    /// The provider is to go on with the model's last turn.
    pub is_paused: bool,
    /// The notices that a later request will have.
    pub waiting: Vec<&'s Turn>,
}

pub(super) fn order<'s>(turns: &'s [Turn], unpaired: &Unpaired) -> Ordered<'s> {
    let (mut ordered, mut open) = (Ordered::default(), HashSet::new());
    for turn in turns {
        match turn {
            Turn::Notice(_) | Turn::Nudge => ordered.waiting.push(turn),
            Turn::Reply(reply) => {
                for entry in reply.entries.iter().filter(|entry| entry.message.items.is_empty()) {
                    for link in entry.message.links() {
                        match link {
                            Link::Opens(id) if !unpaired.contains(&(entry.index, id.clone())) => {
                                open.insert(id)
                            }
                            Link::Closes(id) => open.remove(&id),
                            _ => false,
                        };
                    }
                }
                ordered.is_paused =
                    !open.is_empty() || reply.entries.iter().any(|it| it.message.is_paused());
                ordered.turns.push(turn);
            }
            Turn::Told(entry) if entry.message.role == Role::System => ordered.turns.push(turn),
            Turn::Told(_) | Turn::Report(_) => {
                ordered.is_paused = false;
                ordered.turns.append(&mut ordered.waiting);
                ordered.turns.push(turn);
            }
        }
        if !ordered.is_paused {
            ordered.turns.append(&mut ordered.waiting);
        }
    }
    ordered
}
