//! Anthropic's Messages form.
//!
//! Neighbouring messages of one role are not joined. The API joins them itself, and joining them
//! here would change a message that an earlier request has sent.
//!
//! A system message is accepted only between a user's turn and the model's next. So it goes behind
//! the turns and notices that came between it and that reply.
//!
//! Only four cache markers are allowed, so a caller's own give way to annal's, which take over
//! their lifetime.

use annal_events::Json;
use annal_events::event::{Omission, Role};

use super::crossing::{Crossing, MARKER, OWN_FIELDS, Piece, Place};
use super::message::{Block, Call};
use super::script::{Answer, Reply, Script, Turn};
use super::{NUDGE, Object, Rendered, Unit, server_calls, wrapped};
use crate::session::history::Entry;

#[derive(Clone)]
struct Message {
    role: &'static str,
    blocks: Vec<Json>,
    /// What else it came with.
    fields: Object,
}

impl From<Message> for Json {
    fn from(Message { role, blocks, fields }: Message) -> Self {
        Object::by(role).with_list("content", blocks).with_all(fields).into()
    }
}

fn text(text: &str) -> Json {
    Object::typed("text").with_text("text", text).into()
}

fn user(words: &str) -> Message {
    Message { role: "user", blocks: vec![text(words)], fields: Object::default() }
}

/// A blank text is refused.
fn block(crossing: &Crossing, piece: Piece) -> Option<Json> {
    let part = crossing.part(piece).without(&[MARKER]);
    let is_blank =
        part.is("type", "text") && part.text("text").is_none_or(|it| it.trim().is_empty());
    (!is_blank).then(|| part.into())
}

fn blocks(crossing: &Crossing, entry: &Entry, place: Place) -> Vec<Json> {
    crossing.pieces(entry, place).into_iter().filter_map(|piece| block(crossing, piece)).collect()
}

/// The fields beside its role and content. Those of a whole reply are about the call, not the turn.
fn other_fields(crossing: &Crossing, entry: &Entry) -> Object {
    if !crossing.is_own(entry) {
        crossing.lose_fields(entry);
    } else if entry.message.reply.is_none() {
        return entry
            .message
            .fields
            .clone()
            .without(OWN_FIELDS)
            .without(&["role", "content", "type"]);
    }
    Object::default()
}

fn tool_use(crossing: &Crossing, entry: &Entry, call: &Call, id: &str) -> Json {
    let is_own = call.fields.is("type", "tool_use");
    if !is_own {
        crossing.lose_call_fields(entry, call);
    }
    let fields =
        if is_own { call.fields.clone().without(&[MARKER]) } else { Object::typed("tool_use") };
    fields
        .with_text("id", id)
        .with_text("name", &call.legal_name())
        .with("input", call.input())
        .into()
}

fn tool_result(crossing: &Crossing, answer: &Answer) -> Json {
    let message = answer.result.as_ref().map(|shown| &shown.entry.message);
    let own = message.and_then(|it| it.result.clone()).filter(|it| it.is("type", "tool_result"));
    let mut content = match answer.whole() {
        Some(entry) => blocks(crossing, entry, Place::Result),
        None => vec![text(&answer.text())],
    };
    if content.is_empty() && answer.has_failed() {
        content.push(text("[empty]"));
    }
    let fields = own.clone().unwrap_or(Object::typed("tool_result")).without(&[MARKER]);
    let fields = fields.with_text("tool_use_id", &answer.id);
    let only_text = || Object::of(content.first()?)?.text("text").filter(|_| content.len() == 1);
    let fields = match fields.text("content").map(|given| (given, only_text())) {
        Some((given, sent)) if sent.as_ref().is_none_or(|sent| *sent == given) => fields,
        Some((_, Some(sent))) => fields.with_text("content", &sent),
        _ => fields.with_list("content", content),
    };
    // The two cannot be sent together.
    match fields.get("status") {
        Some(_) => fields.without(&["is_error"]),
        None => {
            fields.with_some("is_error", Json::encode(&true).ok().filter(|_| answer.has_failed()))
        }
    }
    .into()
}

fn assistant(crossing: &Crossing, reply: &Reply) -> Message {
    let (mut blocks, mut ids, mut ends_in_thought) = (Vec::new(), reply.ids.iter(), false);
    let mut fields = Object::default();
    for entry in &reply.entries {
        fields = fields.with_all(other_fields(crossing, entry));
        for given in &entry.message.blocks {
            let rendered = match given {
                Block::Thinking(kind, _)
                    if kind != "reasoning" && entry.index < crossing.signed =>
                {
                    crossing.note(Some(entry.index), kind, Omission::Unsigned);
                    None
                }
                Block::Thinking(kind, json) if kind != "reasoning" => Some(json.clone()),
                Block::Call(call) => ids.next().map(|id| tool_use(crossing, entry, call, id)),
                given => {
                    crossing.piece(entry, given, Place::Model).and_then(|it| block(crossing, it))
                }
            };
            if let Some(rendered) = rendered {
                ends_in_thought = matches!(given, Block::Thinking(..));
                blocks.push(rendered);
            }
        }
    }
    blocks.extend(ends_in_thought.then(|| text("[no reply]")));
    Message { role: "assistant", blocks, fields }
}

fn results(crossing: &Crossing, reply: &Reply) -> Message {
    let given = reply.answers.iter().filter_map(Answer::whole);
    Message {
        role: "user",
        blocks: reply.answers.iter().map(|answer| tool_result(crossing, answer)).collect(),
        fields: given.fold(Object::default(), |all, it| all.with_all(other_fields(crossing, it))),
    }
}

fn told(crossing: &Crossing, entry: &Entry) -> Message {
    let is_system = entry.message.role == Role::System;
    let (role, place) = if is_system { ("system", Place::System) } else { ("user", Place::User) };
    let mut blocks = blocks(crossing, entry, place);
    blocks.extend((blocks.is_empty() && !is_system).then(|| text("[empty]")));
    Message { role, blocks, fields: other_fields(crossing, entry) }
}

impl Message {
    fn is_plain_system(&self) -> bool {
        self.role == "system" && self.fields.iter().next().is_none()
    }

    /// Whether it is the model's, and the provider would not go on with it.
    fn ends_turn(&self) -> bool {
        let last = self.blocks.last().and_then(Object::of).unwrap_or_default();
        self.role == "assistant" && !last.kind().ends_with("_tool_use")
    }
}

/// Puts each system message where it is accepted, and joins those that then are neighbours.
fn place_system_messages(mut messages: Vec<Message>) -> Vec<Message> {
    for between_replies in messages.split_mut(|it| it.role == "assistant") {
        between_replies.sort_by_key(|it| it.role == "system");
    }
    let mut placed = Vec::<Message>::new();
    for message in messages {
        match placed.last_mut() {
            Some(last) if last.is_plain_system() && message.is_plain_system() => {
                last.blocks.extend(message.blocks)
            }
            Some(last) if last.ends_turn() && message.role == "system" => {
                placed.extend([user(NUDGE), message])
            }
            _ => placed.push(message),
        }
    }
    placed
}

fn messages(crossing: &Crossing, turns: &[&Turn]) -> Vec<Message> {
    let mut messages = Vec::new();
    for turn in turns {
        match turn {
            Turn::Reply(reply) => {
                messages.extend([assistant(crossing, reply), results(crossing, reply)])
            }
            Turn::Told(entry) => messages.push(told(crossing, entry)),
            Turn::Report(shown) => messages.push(user(&crossing.report(shown))),
            Turn::Notice(words) => messages.push(user(&wrapped(words))),
            Turn::Nudge => messages.push(user(NUDGE)),
        }
    }
    messages.retain(|it| !it.blocks.is_empty() || it.fields.get("output_config").is_some());
    if messages.first().is_some_and(|first| first.role != "user") {
        messages.insert(0, user("[The conversation starts here.]"));
    }
    messages
}

fn asks_for_an_hour(fields: &Object) -> bool {
    fields.object(MARKER).is("ttl", "1h")
}

fn has_hour_marker(entry: &Entry) -> bool {
    let blocks = entry.message.blocks.iter().filter_map(|block| match block {
        Block::Text(_, part) => part.as_ref(),
        Block::Other(_, part, _) => Some(part),
        Block::Call(call) => Some(&call.fields),
        _ => None,
    });
    blocks.chain(&entry.message.result).any(asks_for_an_hour)
}

fn has_hour_marker_in(turn: &Turn) -> bool {
    match turn {
        Turn::Told(entry) => has_hour_marker(entry),
        Turn::Reply(Reply { entries, answers, .. }) => {
            let results = answers.iter().filter_map(|it| Some(&it.result.as_ref()?.entry));
            entries.iter().chain(results).any(|entry| has_hour_marker(entry))
        }
        _ => false,
    }
}

/// Makes the last of these blocks that can be one a cache breakpoint.
fn marked(mut blocks: Vec<Json>, is_for_an_hour: bool) -> Vec<Json> {
    let marker =
        Object::typed("ephemeral").with_some("ttl", is_for_an_hour.then(|| Json::string("1h")));
    let fit = blocks.iter_mut().rev().find_map(|block| {
        let fields = Object::of(block).filter(|it| it.flag("defer_loading") != Some(true))?;
        Some((block, fields))
    });
    if let Some((block, fields)) = fit {
        *block = fields.with(MARKER, marker).into();
    }
    blocks
}

pub(super) fn render(script: &Script, crossing: &Crossing) -> Rendered {
    let tools = crossing.tools(&script.tools).into_iter();
    let tools: Vec<Json> = tools.map(|(_, definition)| definition.into()).collect();
    script.prompt.iter().for_each(|entry| crossing.lose_fields(entry));
    let prompt = script.prompt.iter();
    let system: Vec<_> = prompt.flat_map(|it| blocks(crossing, it, Place::System)).collect();
    let ordered = server_calls::order(&script.turns, &crossing.unpaired);
    let messages = messages(crossing, &ordered.turns);
    let last_speaker = messages.iter().map(|it| it.role).rfind(|&role| role != "system");
    let needs_nudge = last_speaker.is_none_or(|role| role == "assistant" && !ordered.is_paused);
    let messages = place_system_messages(messages);

    // A marker may not outlast one before it.
    let messages_last = script.turns.iter().any(has_hour_marker_in);
    let system_lasts = messages_last || script.prompt.iter().any(|entry| has_hour_marker(entry));
    let tools_last = system_lasts || script.tools.iter().any(|tool| asks_for_an_hour(&tool.given));
    // The request before ended where the model's latest reply starts. A breakpoint looks back only
    // 20 blocks, which a turn with many calls is longer than.
    let last_of = |role, messages: &[Message]| messages.iter().rposition(|it| it.role == role);
    let (reply, newest) = (last_of("assistant", &messages), last_of("user", &messages));
    let before_reply = reply.and_then(|reply| last_of("user", &messages[..reply]));
    let with_marker = |(at, message): (usize, Message)| match [before_reply, newest]
        .contains(&Some(at))
    {
        true => Json::from(Message { blocks: marked(message.blocks, messages_last), ..message }),
        false => message.into(),
    };
    let request = Object::default()
        .with_list("tools", marked(tools.clone(), tools_last))
        .with_list("system", marked(system.clone(), system_lasts))
        .with("messages", Json::array(messages.iter().cloned().enumerate().map(with_marker)));
    Rendered {
        request: request.into(),
        needs_nudge,
        has_waiting_notices: !ordered.waiting.is_empty(),
        units: Unit::all(&tools, system.into_iter().chain(messages.into_iter().map(Json::from))),
        ..Rendered::empty()
    }
}
