//! A receipt's parts as a conversation that any form can spell: each call with a result right
//! after it, under an id that is legal and unique.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use annal_events::event::{Form, Part, Receipt, Role, Tools};

use super::message::legalise;
use super::{Pairing, Tool, notice};
use crate::Result;
use crate::session::history::{Entry, History};

pub(super) const INTERRUPTED: &str = "[interrupted: this call has no result]";

#[derive(Default)]
pub(super) struct Script {
    pub tools: Vec<Tool>,
    pub prompt: Vec<Rc<Entry>>,
    pub turns: Vec<Turn>,
}

pub(super) enum Turn {
    Said(Said),
    /// A result that has no call, or a failure that is no call's.
    Report(Shown),
    /// What annal adds: memories, goals and the like.
    Notice(String),
    Nudge,
}

pub(super) struct Said {
    pub entry: Rc<Entry>,
    pub keeps_thinking: bool,
    /// One for each of its calls.
    pub ids: Vec<String>,
    /// One for each of its calls: those with a result as they came, then the rest.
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

impl Shown {
    pub fn text(&self) -> String {
        self.preview.clone().unwrap_or_else(|| self.entry.message.text())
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
}

fn preview(entry: &Entry, bytes: u64) -> String {
    let text = entry.message.text();
    let start = &text[..text.floor_char_boundary(bytes as usize)];
    let cut = match start.len() < text.len() {
        true => format!("{} of {} bytes shown", start.len(), text.len()),
        false => "attachments not shown".into(),
    };
    format!("{start}\n[cut: {cut}; restore handle {} for all]", entry.index)
}

struct Writer<'r> {
    receipt: &'r Receipt,
    script: Script,
    pairing: Pairing,
    /// An entry's index → its place among the turns.
    places: HashMap<u64, usize>,
    ids: HashSet<String>,
}

impl Writer<'_> {
    /// The call's own id if that will do, and otherwise one made from it and the call's place.
    fn id(&mut self, own: &str, entry: u64, number: usize) -> String {
        let is_legal = match self.receipt.form {
            Form::Anthropic => legalise(own, 40) == own,
            _ => own.len() <= 40,
        };
        let own_id = Some(own.to_owned()).filter(|own| is_legal && !own.is_empty());
        let stem = legalise(if own.is_empty() { "call" } else { own }, 16);
        let mut ids =
            own_id.into_iter().chain((number..).map(|number| format!("{stem}_{entry}_{number}")));
        ids.find(|id| self.ids.insert(id.clone())).unwrap_or_default()
    }

    fn entry(&mut self, entry: Rc<Entry>, preview: Option<String>) {
        let call = self.pairing.see(entry.index, &entry.message);
        if let Some(call) = call
            && let Turn::Said(said) = &mut self.script.turns[self.places[&call.entry]]
        {
            said.answers.push(Answer {
                id: said.ids[call.number].clone(),
                result: Some(Shown { entry, preview }),
            });
        } else if entry.message.is_result() {
            self.script.turns.push(Turn::Report(Shown { entry, preview }));
        } else {
            let ids = entry
                .message
                .calls()
                .enumerate()
                .map(|(number, call)| self.id(&call.id, entry.index, number))
                .collect();
            self.places.insert(entry.index, self.script.turns.len());
            let keeps_thinking = entry.index >= self.receipt.window.signed;
            self.script.turns.push(Turn::Said(Said {
                entry,
                keeps_thinking,
                ids,
                answers: Vec::new(),
            }));
        }
    }

    fn finish(mut self) -> Script {
        for turn in &mut self.script.turns {
            if let Turn::Said(Said { ids, answers, .. }) = turn {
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
            receipt,
            script: Self::default(),
            pairing: Pairing::default(),
            places: HashMap::new(),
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
