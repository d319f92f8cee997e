//! A receipt's parts as a conversation that any form can spell: each call with a result right
//! after it, under an id that is legal and unique.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use annal_events::event::{Form, Part, Receipt, Role, Tools};

use super::message::{Call, legalise};
use super::{Pairing, Tool, escape, notice};
use crate::Result;
use crate::session::history::{Entry, History};

const INTERRUPTED: &str = "[interrupted: this call has no result]";

#[derive(Default)]
pub(super) struct Script {
    pub tools: Vec<Tool>,
    pub prompt: Vec<Rc<Entry>>,
    pub turns: Vec<Turn>,
}

pub(super) enum Turn {
    /// A user's or a system message.
    Told(Rc<Entry>),
    Reply(Reply),
    /// A result that has no call, or a failure that is no call's.
    Report(Shown),
    /// What annal adds: memories, goals and the like.
    Notice(String),
    Nudge,
}

/// A turn of the model, and the results of its calls.
#[derive(Default)]
pub(super) struct Reply {
    /// Several, where it was appended item by item.
    pub entries: Vec<Rc<Entry>>,
    /// One for each of its calls.
    pub ids: Vec<String>,
    /// The results as they came, then one for each call that has none.
    pub answers: Vec<Answer>,
}

pub(super) struct Answer {
    pub id: String,
    pub result: Option<Shown>,
}

/// A result, whole or in part.
pub(super) struct Shown {
    pub entry: Rc<Entry>,
    pub preview: Option<String>,
}

impl Reply {
    /// Each call with its entry and the id that it is sent under.
    pub fn calls(&self) -> impl Iterator<Item = (&Entry, &Call, &str)> {
        let entries = self.entries.iter();
        let calls =
            entries.flat_map(|entry| entry.message.calls().map(move |call| (&**entry, call)));
        calls.zip(&self.ids).map(|((entry, call), id)| (entry, call, id.as_str()))
    }
}

impl Shown {
    pub fn text(&self) -> String {
        self.preview.clone().unwrap_or_else(|| escape::turn(&self.entry.message.text()).into())
    }

    /// For where it cannot be a provider's tool result.
    pub fn report(&self) -> String {
        let message = &self.entry.message;
        let label = if message.role == Role::Error { "Error" } else { "Tool result" };
        let source = message
            .tool
            .as_ref()
            .map_or(String::new(), |tool| format!(" from {}", legalise(tool, 64)));
        format!("[{label}{source}]\n{}", self.text())
    }
}

impl Answer {
    pub fn text(&self) -> String {
        self.result.as_ref().map_or(INTERRUPTED.into(), Shown::text)
    }

    /// Its entry, if all of that is shown.
    pub fn whole(&self) -> Option<&Entry> {
        self.result.as_ref().filter(|shown| shown.preview.is_none()).map(|shown| &*shown.entry)
    }

    pub fn has_failed(&self) -> bool {
        self.result.as_ref().is_none_or(|shown| shown.entry.message.role == Role::Error)
    }
}

pub(in crate::context) fn preview(entry: &Entry, bytes: u64) -> String {
    let text = entry.message.text();
    let start = &text[..text.floor_char_boundary(bytes as usize)];
    let cut = match start.len() < text.len() {
        true => format!("{} of {} bytes shown", start.len(), text.len()),
        false => "attachments not shown".into(),
    };
    format!("{}\n[cut: {cut}; restore handle {} for all]", escape::turn(start), entry.index)
}

struct Writer {
    form: Form,
    script: Script,
    pairing: Pairing,
    /// A call's entry and number → its turn's place, and the id that it is sent under.
    calls: HashMap<(u64, usize), (usize, String)>,
    ids: HashSet<String>,
}

impl Writer {
    /// The call's own id if that will do, and otherwise one made from it and the call's place.
    fn id(&mut self, own: &str, entry: &Entry, number: usize) -> String {
        let is_legal = match self.form {
            Form::Anthropic => legalise(own, 40) == own,
            Form::Responses if entry.message.origin == Some(Form::Responses) => own.len() <= 64,
            _ => own.len() <= 40,
        };
        let own_id = Some(own.to_owned()).filter(|own| is_legal && !own.is_empty());
        let stem = legalise(if own.is_empty() { "call" } else { own }, 16);
        let made = (number..).map(|number| format!("{stem}_{}_{number}", entry.index));
        own_id.into_iter().chain(made).find(|id| self.ids.insert(id.clone())).unwrap_or_default()
    }

    /// Items that follow a call before any result are of the same turn, as parallel calls are.
    fn reply(&mut self, entry: Rc<Entry>) {
        let goes_on = matches!(self.script.turns.last(), Some(Turn::Reply(last))
            if !last.ids.is_empty()
                && last.answers.is_empty()
                && last.entries.iter().chain([&entry]).all(|it| it.message.is_item()));
        if !goes_on {
            self.script.turns.push(Turn::Reply(Reply::default()));
        }
        let (place, mut ids) = (self.script.turns.len() - 1, Vec::new());
        for (number, call) in entry.message.calls().enumerate() {
            let id = self.id(&call.id, &entry, number);
            self.calls.insert((entry.index, number), (place, id.clone()));
            ids.push(id);
        }
        if let Some(Turn::Reply(reply)) = self.script.turns.last_mut() {
            reply.entries.push(entry);
            reply.ids.extend(ids);
        }
    }

    fn entry(&mut self, entry: Rc<Entry>, preview: Option<String>) {
        let call = self.pairing.see(entry.index, &entry.message);
        let answered = call.and_then(|call| {
            let (place, id) = self.calls.get(&(call.entry, call.number))?.clone();
            match call.is_running {
                false => Some((place, id)),
                // Only this form has later results, which stay where they came.
                true if self.form == Form::Anthropic => Some((self.script.turns.len() - 1, id)),
                true => None,
            }
        });
        if let Some((place, id)) = answered
            && let Turn::Reply(reply) = &mut self.script.turns[place]
        {
            reply.answers.push(Answer { id, result: Some(Shown { entry, preview }) });
        } else if entry.message.is_result() {
            self.script.turns.push(Turn::Report(Shown { entry, preview }));
        } else if entry.message.is_model() {
            self.reply(entry);
        } else {
            self.script.turns.push(Turn::Told(entry));
        }
    }

    fn finish(mut self) -> Script {
        for turn in &mut self.script.turns {
            if let Turn::Reply(Reply { ids, answers, .. }) = turn {
                let answered: HashSet<_> = answers.iter().map(|answer| answer.id.clone()).collect();
                let open = ids.iter().filter(|id| !answered.contains(*id));
                answers.extend(open.map(|id| Answer { id: id.clone(), result: None }));
            }
        }
        self.script
    }
}

impl Script {
    pub fn of(history: &History<'_, '_>, receipt: &Receipt) -> Result<Self> {
        let mut writer = Writer {
            form: receipt.form,
            script: Self::default(),
            pairing: Pairing::default(),
            calls: HashMap::new(),
            ids: HashSet::new(),
        };
        // The heading that the last part stood under, if it was a notice.
        let mut last_heading = None;
        for included in &receipt.included {
            let continued = last_heading.take().filter(|_| !included.opens);
            match &included.part {
                Part::Tools(event) => {
                    let tools: Tools = history.views.log().payload(*event)?.unwrap_or_default();
                    writer.script.tools =
                        tools.definitions.iter().map(Tool::read).collect::<Result<_>>()?;
                }
                Part::Prompt(range) => writer.script.prompt = history.range(range.clone())?,
                Part::Entries(range) => {
                    let entries = history.range(range.clone())?.into_iter();
                    entries
                        .filter(|entry| !entry.is_prompt)
                        .for_each(|entry| writer.entry(entry, None));
                }
                Part::Preview { index, bytes } => {
                    let entry = history.get(*index)?;
                    writer.entry(entry.clone(), Some(preview(&entry, *bytes)));
                }
                Part::Nudge => writer.script.turns.push(Turn::Nudge),
                part => {
                    let (heading, body) = notice::of(history, part)?;
                    match (continued, writer.script.turns.last_mut()) {
                        (Some(last), Some(Turn::Notice(text))) if last == heading => *text += &body,
                        (Some(_), Some(Turn::Notice(text))) => {
                            *text += &format!("\n## {heading}\n{body}")
                        }
                        _ => {
                            writer.script.turns.push(Turn::Notice(format!("## {heading}\n{body}")))
                        }
                    }
                    last_heading = Some(heading);
                }
            }
        }
        Ok(writer.finish())
    }
}
