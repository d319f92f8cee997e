//! Which call each result answers.

use annal_events::event::Role;

use super::Message;

/// A call that waits for its result.
pub(crate) struct OpenCall {
    /// The index of its entry.
    pub entry: u64,
    /// Which of that entry's calls it is.
    pub number: usize,
    pub name: String,
    id: String,
}

/// Is shown entries in order. A call stays open until the model speaks again after someone else
/// has: by then it has been told that the call was interrupted.
#[derive(Default)]
pub(crate) struct Pairing {
    /// The latest entry's first.
    open: Vec<OpenCall>,
    others_spoke: bool,
}

impl Pairing {
    /// The call that this entry answers, if it is a result and there is one.
    pub fn see(&mut self, entry: u64, message: &Message) -> Option<OpenCall> {
        if message.role == Role::Assistant {
            if std::mem::take(&mut self.others_spoke) {
                self.open.clear();
            }
            let calls = message.calls().enumerate();
            self.open.splice(
                ..0,
                calls.map(|(number, call)| OpenCall {
                    entry,
                    number,
                    name: call.name.clone(),
                    id: call.id.clone(),
                }),
            );
            return None;
        }
        self.others_spoke |= message.role != Role::Thought;
        let is_answered = |call: &OpenCall| match (&message.answers, &message.tool) {
            (Some(id), _) => *id == call.id,
            (None, Some(name)) => *name == call.name,
            (None, None) => true,
        };
        let at = self.open.iter().position(is_answered).filter(|_| message.is_result())?;
        Some(self.open.remove(at))
    }
}
