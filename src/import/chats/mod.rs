//! Other programs' transcripts. Each file here turns one format into [`Conversation`]s.

mod chatgpt;
mod claude_code;
mod codex;
mod cursor;
mod gemini;
mod langchain;
mod letta;
mod swe_agent;

use annal_actors::limits::ENTRY_BYTES;
use serde_json::{Map, Value, json};

use super::ImportFormat;
use super::report::Tally;
use super::value::{is_blank, written};
use crate::input::{Piece, Recovery, Shape, split_recovering};
use crate::{Error, Input, Period, Result, Timestamp};

const BOOKKEEPING: &str = "the client's own bookkeeping";
const UNKNOWN: &str = "a message of an unknown type";
const INJECTED: &str = "put in by the client, and not by the user";

/// One object of a file.
struct Record {
    value: Value,
    place: String,
}

#[derive(Default)]
pub(super) struct Conversation {
    /// What tells it from others in its file. A file's main one needs none.
    pub name: Option<String>,
    /// What tells it from those of other files, if it has no name.
    pub id: Option<String>,
    pub title: Option<String>,
    /// What the file says of it as a whole.
    pub about: Value,
    pub turns: Vec<Turn>,
}

/// A message in a form that a session takes, or a piece of one.
pub(super) struct Turn {
    pub place: String,
    pub message: Value,
    pub time: Option<Timestamp>,
    /// The fields that the message has no place for.
    pub rest: Map<String, Value>,
    /// Equal for the pieces of one message, whose lists of content are joined.
    pub group: Option<String>,
    /// What it is known by, if a file that has grown may spell or date it otherwise.
    pub identity: Option<String>,
}

impl Turn {
    fn new(place: &str, message: Value) -> Self {
        let (place, rest) = (place.into(), Map::new());
        Self { place, message, time: None, rest, group: None, identity: None }
    }

    /// A time that cannot be read is kept with the rest.
    fn at(self, time: Value) -> Self {
        match written(&time).parse::<Period>() {
            Ok(period) => Self { time: Some(period.start()), ..self },
            Err(_) => self.keeping(json!({"time": time})),
        }
    }

    fn keeping(mut self, rest: Value) -> Self {
        if let Value::Object(rest) = rest {
            self.rest.extend(rest.into_iter().filter(|(_, value)| !is_blank(value)));
        }
        self
    }
}

impl From<Vec<Turn>> for Conversation {
    fn from(turns: Vec<Turn>) -> Self {
        Self { turns, ..Self::default() }
    }
}

/// A message in OpenAI's chat form. `calls` may be blank.
fn chat(role: &str, content: Value, calls: Value) -> Value {
    let content = if is_blank(&content) { "".into() } else { content };
    match is_blank(&calls) {
        true => json!({"role": role, "content": content}),
        false => json!({"role": role, "content": content, "tool_calls": calls}),
    }
}

fn call(id: &Value, name: &Value, arguments: &Value) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": written(arguments)}})
}

fn result(call: Value, content: Value, has_failed: bool) -> Value {
    let mut message = chat("tool", content, Value::Null);
    message["tool_call_id"] = call;
    if has_failed {
        message["is_error"] = true.into();
    }
    message
}

/// A client may be writing its transcript at this moment.
struct Lines<'a>(&'a Tally);

impl Recovery for Lines<'_> {
    fn note(&self, error: Error) -> Result<()> {
        self.0.note(error)
    }

    fn note_unfinished(&self, error: Error) -> Result<()> {
        self.0.pass_over("a last line that is not finished", error);
        Ok(())
    }
}

type Reader = fn(Vec<Record>, &Tally) -> Vec<Conversation>;

/// Gives each conversation of a file, and holds no more than one of those that fill an object.
pub(super) fn read(
    input: Input,
    format: ImportFormat,
    tally: &Tally,
    emit: &mut dyn FnMut(Conversation) -> Result<()>,
) -> Result<()> {
    let (reader, is_per_object): (Reader, _) = match format {
        ImportFormat::ClaudeCode => (claude_code::read, false),
        ImportFormat::Codex => (codex::read, false),
        ImportFormat::Gemini => (gemini::read, false),
        ImportFormat::Cursor => (cursor::read, false),
        ImportFormat::LangChain => (langchain::read, false),
        ImportFormat::ChatGpt => (chatgpt::read, true),
        ImportFormat::Letta => (letta::read, true),
        ImportFormat::SweAgent => (swe_agent::read, true),
        other => return Err(other.misplaced(input.name())),
    };
    let shape = Shape {
        item: if is_per_object { "a conversation" } else { "a message" },
        lists: if is_per_object { &[] } else { &["messages"] },
        limit: 4 * ENTRY_BYTES,
        raw_limit: 4 * ENTRY_BYTES,
    };
    let (name, mut records) = (input.name().to_owned(), Vec::new());
    let lines = Lines(tally);
    let mut convert = |records| reader(records, tally).into_iter().try_for_each(&mut *emit);
    split_recovering(input, &shape, if is_per_object { tally } else { &lines }, &mut |piece| {
        let (Piece::Item(item) | Piece::Envelope(item)) = piece;
        let place = item.place(&name);
        let value = item.json.decode().map_err(|error| Error::from(error).at(&place));
        records.extend(tally.sift(value)?.map(|value| Record { value, place }));
        if is_per_object { convert(std::mem::take(&mut records)) } else { Ok(()) }
    })?;
    convert(records)
}
