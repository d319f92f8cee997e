//! What crosses from the form that an entry came in to the form of a request.
//!
//! In its own form a block goes back as it came. In another it is translated if that form has the
//! like. Otherwise its prose stands in for it, and it is noted as a [`Loss`], which the build's
//! reply reports. Every renderer gets an entry's content from here, so none drops anything unnoticed.

use std::cell::RefCell;

use annal_events::Json;
use annal_events::event::{Form, Omission};

use super::message::{Attachment, Block, Call, Link, Medium, part};
use super::script::Shown;
use super::server_calls::Unpaired;
use super::{Object, Tool, attachments, escape};
use crate::session::history::Entry;

pub(super) const MARKER: &str = "cache_control";
const BREAKPOINT: &str = "prompt_cache_breakpoint";
/// The fields through which annal itself is told about an entry.
pub(super) const OWN_FIELDS: &[&str] =
    &["entry_type", "metadata", "timestamp", "is_error", "function_call", "usage"];
/// The fields of messages, calls and results that every form has a way to say, or has no need of.
#[rustfmt::skip]
const TRANSLATED: &[&str] = &[
    "type", "role", "id", "index", "status", "content", "output", "result", "refusal", "isError",
    "tool_calls", "thinking_blocks", "function", "custom", "arguments", "input", "args", "toolName",
    "call_id", "tool_call_id", "tool_use_id", "toolCallId",
];

/// Something that a request lacks, although its entry or its tool is in the window.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::context) struct Loss {
    /// None for a tool.
    pub entry: Option<u64>,
    /// The type of a block, or the name of a field or a tool.
    pub name: String,
    pub why: Omission,
}

/// Where content stands, which decides what it may hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    System,
    User,
    Model,
    Result,
}

/// A block, ready to be sent.
pub(super) enum Piece {
    Text(String),
    Part(Object),
}

pub(super) struct Crossing {
    pub form: Form,
    /// The entries before this lose the thinking that was signed over an earlier prefix.
    pub signed: u64,
    pub unpaired: Unpaired,
    pub losses: RefCell<Vec<Loss>>,
}

impl Crossing {
    pub fn note(&self, entry: Option<u64>, name: &str, why: Omission) {
        let name = name.chars().take(100).collect();
        self.losses.borrow_mut().push(Loss { entry, name, why });
    }

    pub fn lose(&self, entry: &Entry, name: &str) {
        self.note(Some(entry.index), name, Omission::Unsupported);
    }

    fn lose_besides(&self, entry: &Entry, fields: &Object, kept: &[&str]) {
        fields.filled_besides(kept).iter().for_each(|name| self.lose(entry, name));
    }

    /// Whether it came in this form. A message that would do for several counts as a chat message.
    pub fn is_own(&self, entry: &Entry) -> bool {
        self.form != Form::Text && entry.message.origin.unwrap_or(Form::OpenAi) == self.form
    }

    /// Notes the fields around an entry's content, when only that content is sent.
    pub fn lose_fields(&self, entry: &Entry) {
        let message = &entry.message;
        let named: &[&str] = if message.is_result() { &["name"] } else { &[] };
        let kept = [TRANSLATED, OWN_FIELDS, named].concat();
        let items = message.items.iter().map(|item| &item.fields);
        let messages =
            items.filter(|it| it.get("content").is_some() && !it.is("type", "reasoning"));
        let is_bare = match message.origin {
            Some(Form::Responses) => message.is_result(),
            Some(Form::Anthropic) => message.reply.is_none(),
            _ => true,
        };
        for fields in messages.chain(is_bare.then_some(&message.fields)).chain(&message.result) {
            self.lose_besides(entry, fields, &kept);
        }
        if message.is_running() {
            self.lose(entry, "status");
        }
    }

    /// Notes the fields of a call, when only its id, name and arguments are sent.
    pub fn lose_call_fields(&self, entry: &Entry, call: &Call) {
        // All that a built-in tool was asked is among its arguments.
        if call.fields.get("call_id").is_none() || call.fields.get("name").is_some() {
            self.lose_besides(entry, &call.fields, &[TRANSLATED, &["name"]].concat());
        }
    }

    /// A result that has no call, as the text of a user's turn.
    pub fn report(&self, shown: &Shown) -> String {
        self.lose_all_but_text(&shown.entry);
        shown.report()
    }

    /// Notes what [`Message::text`](super::Message::text) lacks of an entry.
    pub fn lose_all_but_text(&self, entry: &Entry) {
        self.lose_fields(entry);
        for block in &entry.message.blocks {
            match block {
                Block::Text(_, None) => {}
                Block::Text(_, Some(part)) => {
                    self.lose_besides(entry, part, &["type", "text", "refusal"])
                }
                Block::Call(call) => self.lose_call_fields(entry, call),
                Block::Thinking(kind, _) => self.lose(entry, kind),
                Block::Other(_, part, _) | Block::Image(_, part) => self.lose(entry, &part.kind()),
            }
        }
    }

    /// Instructions may speak of annal's tags, and what is signed must not change.
    fn is_verbatim(&self, entry: &Entry, place: Place) -> bool {
        place == Place::System || self.form == Form::Anthropic && entry.message.has_thinking()
    }

    pub fn escaped(&self, entry: &Entry, place: Place, fields: Object) -> Object {
        if self.is_verbatim(entry, place) { fields } else { escape::object(fields) }
    }

    /// Whether a block is half of a provider's own call, and the other half is missing.
    pub fn is_unpaired(&self, entry: &Entry, block: &Object) -> bool {
        !self.unpaired.is_empty()
            && matches!(Link::of(block), Some(Link::Opens(id) | Link::Closes(id))
                if self.unpaired.contains(&(entry.index, id.clone())))
    }

    fn text(&self, entry: &Entry, text: &str, part: &Object, place: Place) -> Piece {
        let (origin, kind) = (entry.message.origin, part.kind());
        let (own, foreign): (&[&str], &[&str]) = match self.form {
            Form::Anthropic => (&[MARKER, "citations"], &[BREAKPOINT]),
            Form::Responses if place == Place::Model => (&[], &[]),
            _ => (&[BREAKPOINT], &[MARKER, "citations"]),
        };
        let is_shared = self.form != Form::Responses && origin.is_none_or(|it| it == self.form);
        if is_shared
            && (kind == "text"
                || kind == "refusal" && place == Place::Model && self.form == Form::OpenAi)
        {
            self.lose_besides(entry, &part.clone().only(foreign), &[]);
            return Piece::Part(part.clone().without(foreign));
        }
        self.lose_besides(entry, part, &[&["type", "text", "refusal"], own].concat());
        let kept = part.clone().only(own);
        match kept.filled_besides(&[]).is_empty() {
            true => Piece::Text(text.into()),
            false => Piece::Part(self.text_part(text).with_all(kept)),
        }
    }

    /// A block that is neither a text, a call nor thinking, if this form can have it here.
    fn other(&self, entry: &Entry, part: &Object, place: Place) -> Option<Object> {
        let is_own = match part::home(part).or(entry.message.origin) {
            // Nobody knows its type, and its message would do for either.
            None => self.form != Form::Responses,
            Some(_) if entry.message.is_item() && place == Place::Model => false,
            Some(_) if !entry.message.items.is_empty() && part.is("type", "compaction") => false,
            Some(home) => home == self.form && !part.is("type", "computer_screenshot"),
        };
        let Some(attachment) = Attachment::of(part) else {
            return (is_own && !self.is_unpaired(entry, part)).then(|| part.clone());
        };
        if place != Place::User && (place != Place::Result || self.form == Form::OpenAi) {
            return None;
        }
        if is_own {
            return Some(attachments::own(part, &attachment));
        }
        let mut kept = attachments::FIELDS.to_vec();
        let mut translated = attachments::translate(&attachment, self.form)?;
        let has_detail = self.form != Form::Anthropic && attachment.medium == Medium::Image;
        if !has_detail && attachment.detail.is_some_and(|detail| detail != "auto") {
            self.lose(entry, "detail");
        }
        if self.form != Form::Anthropic {
            translated = translated.with_some(BREAKPOINT, part.get(BREAKPOINT).cloned());
            kept.push(BREAKPOINT);
        }
        self.lose_besides(entry, part, &kept);
        Some(translated)
    }

    /// A block of content. A call is none, and thinking is none unless the renderer has taken it.
    pub fn piece(&self, entry: &Entry, block: &Block, place: Place) -> Option<Piece> {
        let piece = match block {
            Block::Call(_) => return None,
            Block::Thinking(kind, _) => {
                self.lose(entry, kind);
                return None;
            }
            Block::Text(text, None) => Piece::Text(text.clone()),
            Block::Text(text, Some(part)) => self.text(entry, text, part, place),
            Block::Other(_, part, _) | Block::Image(_, part) => {
                match self.other(entry, part, place) {
                    Some(part) => Piece::Part(part),
                    None => {
                        self.lose(entry, &part.kind());
                        let is_mute = matches!(block, Block::Other(.., prose) if prose.is_empty());
                        let is_needless = is_mute && matches!(place, Place::Model | Place::System);
                        Piece::Text(block.as_text().filter(|_| !is_needless)?)
                    }
                }
            }
        };
        Some(match piece {
            _ if self.is_verbatim(entry, place) => piece,
            Piece::Part(part) if place == Place::Model && part.get("signature").is_some() => {
                Piece::Part(part)
            }
            Piece::Text(text) => Piece::Text(escape::turn(&text).into()),
            Piece::Part(part) => Piece::Part(escape::object(part)),
        })
    }

    pub fn pieces(&self, entry: &Entry, place: Place) -> Vec<Piece> {
        entry.message.blocks.iter().filter_map(|block| self.piece(entry, block, place)).collect()
    }

    /// A result for one of OpenAI's forms, which have no flag for a failure and say it in the text.
    pub fn result_pieces(&self, entry: &Entry, has_failed: bool) -> Vec<Piece> {
        let (message, mut pieces) = (&entry.message, self.pieces(entry, Place::Result));
        let is_flagged = message.result.is_some() || message.fields.is("status", "failed");
        if has_failed && is_flagged && !super::message::v1::reads_as_failure(&message.blocks) {
            match pieces.first_mut() {
                Some(Piece::Text(text)) => text.insert_str(0, "Error: "),
                _ => pieces.insert(0, Piece::Text("Error:".into())),
            }
        }
        pieces
    }

    pub fn text_part(&self, text: &str) -> Object {
        let kind = if self.form == Form::Responses { "input_text" } else { "text" };
        Object::typed(kind).with_text("text", text)
    }

    pub fn part(&self, piece: Piece) -> Object {
        match piece {
            Piece::Text(text) => self.text_part(&text),
            Piece::Part(part) => part,
        }
    }

    /// One string if they are all plain texts, and otherwise a list of parts.
    pub fn content(&self, pieces: Vec<Piece>) -> Json {
        let texts = pieces.iter().map(|piece| match piece {
            Piece::Text(text) => Some(text.as_str()),
            Piece::Part(_) => None,
        });
        match texts.collect::<Option<Vec<_>>>() {
            Some(texts) => Json::string(&texts.join("\n")),
            None => Json::array(pieces.into_iter().map(|piece| self.part(piece).into())),
        }
    }

    /// The tools that this form can have, each with its definition.
    pub fn tools<'t>(&self, tools: &'t [Tool]) -> Vec<(&'t Tool, Object)> {
        let defined = |tool: &'t Tool| {
            let definition = tool.in_form(self.form);
            let lost = match definition {
                Some(_) => {
                    let fields = tool.lost_fields(self.form).into_iter();
                    fields.map(|field| format!("{}.{field}", tool.name)).collect()
                }
                None => vec![tool.name.clone()],
            };
            lost.iter().for_each(|name| self.note(None, name, Omission::Unsupported));
            Some((tool, definition?))
        };
        tools.iter().filter_map(defined).collect()
    }

    /// The `tool_choice` of one of OpenAI's forms that allows only these of the tools that are sent.
    pub fn choice(&self, tools: &[(&Tool, Object)], allowed: Option<&[String]>) -> Option<Json> {
        let allowed = allowed.filter(|_| !tools.is_empty())?;
        let tools = tools.iter().filter(|(tool, _)| allowed.contains(&tool.name));
        let references: Vec<_> = tools.map(|(tool, _)| tool.reference(self.form)).collect();
        if references.is_empty() {
            return Some(Json::string("none"));
        }
        let mask = Object::default().with_text("mode", "auto").with_list("tools", references);
        Some(match self.form {
            Form::OpenAi => Object::typed("allowed_tools").with("allowed_tools", mask).into(),
            _ => Object::typed("allowed_tools").with_all(mask).into(),
        })
    }
}
