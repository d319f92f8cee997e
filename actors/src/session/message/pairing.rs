//! Which call each result answers. Layout 1 uses this too: its messages are never running, nor items.

use annal_events::event::Role;

use super::Message;

/// A call that waits for its result.
#[derive(Clone)]
pub(crate) struct OpenCall {
    /// The index of its entry.
    pub entry: u64,
    /// Which of that entry's calls it is.
    pub number: usize,
    pub name: String,
    /// It has had a result already, which said that it was still running.
    pub is_running: bool,
    id: String,
}

/// Is shown entries in order. A call stays open until the model speaks again after someone else
/// has: by then it has been told that the call was interrupted.
#[derive(Default)]
pub(crate) struct Pairing {
    /// The latest entry's first.
    open: Vec<OpenCall>,
    /// These stay open until a result ends them.
    running: Vec<OpenCall>,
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
                    is_running: false,
                    id: call.id.clone(),
                }),
            );
            return None;
        }
        // The output of a hosted shell stands in the middle of the model's turn.
        let is_hosted = message.is_item() && message.fields.is("type", "shell_call_output");
        self.others_spoke |= message.role != Role::Thought && !is_hosted;
        if !message.is_result() {
            return None;
        }
        let is_answered = |call: &OpenCall| match (&message.answers, &message.tool) {
            (Some(id), _) => *id == call.id,
            (None, Some(name)) => *name == call.name,
            (None, None) => !call.is_running,
        };
        let call = [&mut self.open, &mut self.running]
            .into_iter()
            .find_map(|calls| Some(calls.remove(calls.iter().position(is_answered)?)))?;
        if message.is_running() {
            self.running.push(OpenCall { is_running: true, ..call.clone() });
        }
        Some(call)
    }
}
