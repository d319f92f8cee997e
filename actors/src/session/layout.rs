//! Layout 1: how the parts of a receipt become a request. Receipts replay through it, so once it
//! is released not a byte of its output may change: a new layout goes beside it.

use annal_events::event::{ElementBody, EntryBody, Form, FrameBody, FramePart, Part, Receipt};
use annal_events::{Json, StoreError, Views};
use serde_json::Value;

use super::query;
use crate::Result;

pub(super) const VERSION: u32 = 1;

pub(super) const MEMORIES: &str = "## Memories\n";
pub(super) const NOTES: &str = "## Notes on files\n";
pub(super) const CONVERSATION: &str = "## Conversation\n";
const ERASED: &str = "[erased]";

/// A list item. Its further lines are indented, so that no memory can pose as another.
pub(super) fn memory_line(body: Option<&ElementBody>) -> String {
    let Some(body) = body else {
        return format!("- {ERASED}\n");
    };
    let (title, more) = match &body.memory {
        Some(memory) if body.name.is_empty() => (String::new(), &memory.details),
        Some(memory) => (format!("{}: ", body.name), &memory.details),
        None => (format!("{} ({}): ", body.name, body.element_type), &body.description),
    };
    let data = body.data.as_ref().filter(|_| body.memory.is_none()).map_or("", Json::as_str);
    let lines: Vec<_> =
        [body.content.trim_end(), more, data].into_iter().filter(|text| !text.is_empty()).collect();
    let text = title + &lines.join("\n");
    format!("- {}\n", text.trim_end().replace('\n', "\n  "))
}

/// A list item like a memory's, headed by the frame's path and by whatever a reader should know.
pub(super) fn note_line(part: &FramePart, frame: Option<&FrameBody>) -> String {
    let Some(frame) = frame else {
        return format!("- {ERASED}\n");
    };
    let labels = [
        (part.missing, "missing: the file is gone".into()),
        (part.stale && !part.missing, "stale: the file has changed since this note".into()),
        (part.renamed_to.is_some(), format!("written for {}", frame.path)),
        (!part.lines.is_empty(), "excerpt".into()),
        (frame.input_cut || frame.output_cut, "partial".into()),
    ];
    let labels: String = labels
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, label): (_, String)| format!(" [{label}]"))
        .collect();
    let mut text = format!("- {}{labels}\n", part.renamed_to.as_ref().unwrap_or(&frame.path));
    for (number, line) in (0..).zip(frame.content.lines()) {
        if part.lines.is_empty() || part.lines.iter().any(|range| range.contains(&number)) {
            text += &format!("  {line}\n");
        }
    }
    text
}

fn content_text(message: &Value) -> String {
    let part_text = |part: &Value| match (part["text"].as_str(), part["type"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (None, kind) => format!("[{}]", kind.unwrap_or("attachment")),
    };
    match &message["content"] {
        Value::Array(parts) => parts.iter().map(part_text).collect::<Vec<_>>().join("\n"),
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}

/// An entry of the system prompt, in the text form.
pub(super) fn prompt_text(message: &Json) -> Result<String> {
    Ok(format!("{}\n\n", content_text(&message.decode()?).trim_end()))
}

/// An entry of the conversation, in the text form. A line that could pass for one of the layout's
/// own headings gets a backslash.
pub(super) fn entry_text(message: &Json) -> Result<String> {
    let message: Value = message.decode()?;
    let mut body = content_text(&message);
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        let [name, arguments] =
            ["name", "arguments"].map(|field| call["function"][field].as_str().unwrap_or_default());
        body += &format!("\ncall {name}({arguments})");
    }
    let mut text = format!("\n### {}\n", message["role"].as_str().unwrap_or_default());
    for line in body.trim_start_matches('\n').split('\n') {
        let title = line.trim().trim_start_matches('#').trim().to_lowercase();
        let own = ["memories", "conversation", "system", "developer", "user", "assistant", "tool"];
        let escape =
            if line.trim().starts_with('#') && own.contains(&title.as_str()) { "\\" } else { "" };
        text += &format!("{escape}{line}\n");
    }
    Ok(text)
}

pub(super) fn system_message(text: &str) -> Json {
    Json::object([("role", Json::string("system")), ("content", Json::string(text))])
}

/// The pieces of a context, read from the log.
#[derive(Default)]
pub(super) struct Pieces {
    pub prompt: Vec<EntryBody>,
    /// With its heading, or empty.
    pub memories: String,
    pub turns: Vec<EntryBody>,
}

impl Pieces {
    pub(super) fn load(views: &Views<'_>, receipt: &Receipt) -> Result<Self> {
        if receipt.layout != VERSION {
            return Err(
                StoreError::Newer(format!("a receipt has layout {}", receipt.layout)).into()
            );
        }
        let mut pieces = Self::default();
        let mut notes = String::new();
        let session = receipt.session.unwrap_or_default();
        for included in &receipt.included {
            match &included.part {
                Part::Prompt(range) => pieces.prompt.extend(query::bodies(views, session, range)?),
                Part::Entries(range) => pieces.turns.extend(query::bodies(views, session, range)?),
                Part::Frame(part) => {
                    notes += &note_line(part, views.log().payload(part.frame)?.as_ref())
                }
                Part::Element(event) => {
                    pieces.memories += &memory_line(views.log().payload(*event)?.as_ref())
                }
            }
        }
        if !pieces.memories.is_empty() {
            pieces.memories.insert_str(0, MEMORIES);
        }
        if !notes.is_empty() {
            pieces.memories +=
                &format!("{}{NOTES}{notes}", if pieces.memories.is_empty() { "" } else { "\n" });
        }
        Ok(pieces)
    }

    pub(super) fn request(&self, form: Form) -> Result<Json> {
        if form != Form::Text {
            let messages =
                |entries: &[EntryBody]| entries.iter().map(|entry| entry.message.clone()).collect();
            let memories =
                Some(self.memories.as_str()).filter(|text| !text.is_empty()).map(system_message);
            let all: [Vec<_>; 3] =
                [messages(&self.prompt), memories.into_iter().collect(), messages(&self.turns)];
            return Ok(Json::object([("messages", Json::array(all.concat()))]));
        }
        Ok(Json::string(&self.render(form)?))
    }

    /// The bytes to send: the text itself, or the JSON of the request.
    pub(super) fn render(&self, form: Form) -> Result<String> {
        if form != Form::Text {
            return Ok(self.request(form)?.to_string());
        }
        let mut text = self
            .prompt
            .iter()
            .map(|entry| prompt_text(&entry.message))
            .collect::<Result<String>>()?;
        text += &self.memories;
        if !self.turns.is_empty() {
            text += if self.memories.is_empty() { "" } else { "\n" };
            text += CONVERSATION;
            text += &self
                .turns
                .iter()
                .map(|entry| entry_text(&entry.message))
                .collect::<Result<String>>()?;
        }
        Ok(text)
    }
}
