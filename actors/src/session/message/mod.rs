//! A message in any form, read into what every form is rendered from.
//!
//! A [`Message`] has two sides. Its fields, and each block's, are the caller's own bytes, which go
//! back in the form that they came in. Its role, texts and calls are what another form is told.

mod attachment;
mod items;
mod object;
mod pairing;
pub(crate) mod part;
mod read;
mod tool;
pub(crate) mod v1;

use annal_events::Json;
use annal_events::event::{Form, Role};
pub(crate) use attachment::{Attachment, Medium, Source};
pub(crate) use items::{Item, output_type};
pub(crate) use object::Object;
pub(crate) use pairing::Pairing;
pub(crate) use read::split;
pub(crate) use tool::Tool;

pub(crate) const ERASED: &str = "[erased]";

pub(crate) struct Message {
    pub role: Role,
    /// As it was given. For a chat completion, the message in it.
    pub fields: Object,
    /// Its content, and its calls.
    pub blocks: Vec<Block>,
    /// For a result, the id of its call, if it says.
    pub answers: Option<String>,
    /// For a result, the name of its tool, if it says.
    pub tool: Option<String>,
    /// For layout 1: it has something that only Anthropic's form has.
    pub is_anthropic: bool,
    /// The form that it came in, unless it would do for several. The text form stands for no provider's.
    pub origin: Option<Form>,
    /// The whole reply of an API, if it was given as one.
    pub reply: Option<Object>,
    /// If it came in the Responses form, its items.
    pub items: Vec<Item>,
    /// For a result that is a block of its message, that block.
    pub result: Option<Object>,
}

pub(crate) enum Block {
    /// With the block that it came in, if any.
    Text(String, Option<Object>),
    /// For layout 1: an image with its address, which may be a `data:` one.
    Image(String, Object),
    /// Signed or encrypted reasoning, with its type.
    Thinking(String, Json),
    Call(Call),
    /// An attachment, a provider's own tool or anything unknown: a word for it, itself, and its prose.
    Other(String, Object, String),
}

/// A call that the caller has to answer.
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    /// JSON, unless the tool takes free text or the model got it wrong.
    pub arguments: String,
    /// As it was given: an item of `tool_calls`, a block, or a Responses item.
    pub fields: Object,
}

/// How a block belongs to a call that is no [`Call`], such as one that the provider runs itself.
pub(crate) enum Link {
    Opens(String),
    /// It was made by that call, as when a program calls a tool.
    Continues(String),
    Closes(String),
}

impl Message {
    fn new(role: Role, fields: Object, blocks: Vec<Block>) -> Self {
        Self {
            role,
            fields,
            blocks,
            answers: None,
            tool: None,
            is_anthropic: false,
            origin: None,
            reply: None,
            items: Vec::new(),
            result: None,
        }
    }

    /// What stands in for a message that was erased.
    pub fn erased(role: Role) -> Self {
        let speaker = match role {
            Role::Thought => Role::Assistant,
            Role::Error => Role::Tool,
            role => role,
        };
        let fields = Object::by(speaker.as_str()).with_text("content", ERASED);
        Self::new(role, fields, vec![Block::Text(ERASED.into(), None)])
    }

    pub fn is_result(&self) -> bool {
        matches!(self.role, Role::Tool | Role::Error)
    }

    pub fn is_model(&self) -> bool {
        matches!(self.role, Role::Assistant | Role::Thought)
    }

    /// Whether it is a result after which its call may have more.
    pub fn is_running(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.is("status", "running"))
    }

    /// Whether it is a reply that the provider goes on with when it is sent back.
    pub fn is_paused(&self) -> bool {
        ["pause_turn", "compaction"].iter().any(|reason| self.fields.is("stop_reason", reason))
    }

    /// Whether it is one Responses item, and so maybe only a piece of a turn.
    pub fn is_item(&self) -> bool {
        self.origin == Some(Form::Responses) && self.reply.is_none()
    }

    /// Whether it has thinking whose signature binds all that came before it.
    pub fn has_thinking(&self) -> bool {
        self.blocks.iter().any(|it| matches!(it, Block::Thinking(kind, _) if kind != "reasoning"))
    }

    /// Whether the message after it is the rest of its turn.
    pub fn leads_to(&self, next: &Self) -> bool {
        let is_unfinished = self.role == Role::Thought
            || matches!(self.blocks.last(), Some(Block::Thinking(..)))
            || self.is_item() && next.is_item();
        self.is_model() && next.is_model() && is_unfinished
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
    }

    pub fn links(&self) -> impl Iterator<Item = Link> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Other(_, fields, _) => Link::of(fields),
            Block::Call(call) => {
                let caller = call.fields.object("caller");
                caller.text("tool_id").or_else(|| caller.text("caller_id")).map(Link::Continues)
            }
            _ => None,
        })
    }

    /// Its content as text. Whatever is no text has a word in brackets, and then its prose.
    pub fn text(&self) -> String {
        self.blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n")
    }
}

impl Block {
    pub fn as_text(&self) -> Option<String> {
        match self {
            Self::Text(text, _) => Some(text.clone()),
            Self::Image(..) => Some("[image]".into()),
            Self::Other(kind, _, prose) if prose.is_empty() => Some(format!("[{kind}]")),
            Self::Other(kind, _, prose) => Some(format!("[{kind}] {prose}")),
            Self::Thinking(..) | Self::Call(_) => None,
        }
    }
}

impl Link {
    pub fn of(block: &Object) -> Option<Self> {
        let kind = block.kind();
        if kind.ends_with("_tool_use") || kind == "mcp_approval_request" {
            return block.text("id").map(Self::Opens);
        }
        match (block.text("tool_use_id"), block.text("approval_request_id")) {
            (Some(id), _) => Some(Self::Closes(id)),
            (_, Some(id)) if kind == "mcp_call" => Some(Self::Continues(id)),
            (_, Some(id)) => Some(Self::Closes(id)),
            _ if kind.ends_with("_output") => block.text("call_id").map(Self::Closes),
            _ => block.text("call_id").map(Self::Opens),
        }
    }
}

impl Call {
    /// Its name as providers accept it.
    pub fn legal_name(&self) -> String {
        if self.name.is_empty() { "unnamed".into() } else { legalise(&self.name, 64) }
    }

    /// Whether its tool takes free text.
    pub fn is_custom(&self) -> bool {
        self.fields.get("custom").is_some() || self.fields.is("type", "custom_tool_call")
    }

    /// Its arguments as the object that providers require. What is no object is put in one.
    pub fn input(&self) -> Json {
        match self.arguments.parse::<Json>() {
            _ if self.is_custom() => Object::default().with_text("input", &self.arguments).into(),
            Ok(input) if input.as_str().starts_with('{') => input,
            _ if self.arguments.trim().is_empty() => Object::default().into(),
            _ => Object::default().with_text("arguments", &self.arguments).into(),
        }
    }

    /// `details` with the text of that object as `arguments`. Valid ones keep their bytes.
    pub fn with_arguments(&self, details: Object) -> Object {
        let is_valid = self.arguments.parse::<Json>().is_ok_and(|it| it.as_str().starts_with('{'));
        match is_valid {
            true if details.text("arguments").is_some() => details,
            true => details.with_text("arguments", &self.arguments),
            false => details.with_text("arguments", self.input().as_str()),
        }
    }
}

/// The start of a name or an id, in the characters that every provider accepts.
pub(crate) fn legalise(name: &str, length: usize) -> String {
    name.chars()
        .take(length)
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .collect()
}
