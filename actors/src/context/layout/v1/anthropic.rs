//! Anthropic's Messages form.
//!
//! Neighbouring messages of one role are not joined. The API joins them itself, and joining them
//! here would change a message that an earlier request has sent.

use annal_events::Json;
use annal_events::event::Role;

use super::message::{Block, Call};
use super::script::{Answer, Said, Script, Turn};
use super::{Message, NUDGE, Object, Rendered, Unit, wrapped};

const MARKER: &str = "cache_control";

#[derive(Clone)]
struct Turned {
    role: &'static str,
    blocks: Vec<Json>,
}

fn text(text: &str) -> Json {
    Object::typed("text").with_text("text", text).into()
}

fn user(words: &str) -> Turned {
    Turned { role: "user", blocks: vec![text(words)] }
}

fn image(address: &str) -> Json {
    let source = match address.strip_prefix("data:").map(|rest| rest.split_once(";base64,")) {
        Some(Some((media_type, data))) => {
            Object::typed("base64").with_text("media_type", media_type).with_text("data", data)
        }
        Some(None) => return text("[image]"),
        None => Object::typed("url").with_text("url", address),
    };
    Object::typed("image").with("source", source).into()
}

/// A block of content. A caller's own cache markers go, since only four are allowed.
fn content(block: &Block, role: Role) -> Option<Json> {
    let unmarked = |fields: &Object| Some(fields.clone().without(&[MARKER]).into());
    let may_show_images = !matches!(role, Role::Assistant | Role::Thought);
    match block {
        Block::Text(words, _) if words.trim().is_empty() => None,
        Block::Text(_, Some(fields)) => unmarked(fields),
        Block::Image(_, fields) if may_show_images && fields.get("source").is_some() => {
            unmarked(fields)
        }
        Block::Image(address, _) if may_show_images => Some(image(address)),
        Block::Other(kind, fields, _)
            if !matches!(
                kind.as_str(),
                "file" | "input_file" | "input_audio" | "image_url" | "input_image"
            ) =>
        {
            unmarked(fields)
        }
        block => block.as_text().as_deref().map(text),
    }
}

fn contents(message: &Message) -> Vec<Json> {
    message.blocks.iter().filter_map(|block| content(block, message.role)).collect()
}

fn tool_use(call: &Call, id: &str) -> Json {
    let input = match call.arguments.parse::<Json>() {
        Ok(input) if input.as_str().starts_with('{') => input,
        _ if call.arguments.trim().is_empty() => Object::default().into(),
        _ => Object::default().with_text("arguments", &call.arguments).into(),
    };
    let is_native = call.fields.text("type").as_deref() == Some("tool_use");
    let fields =
        if is_native { call.fields.clone().without(&[MARKER]) } else { Object::typed("tool_use") };
    fields.with_text("id", id).with_text("name", &call.legal_name()).with("input", input).into()
}

fn tool_result(answer: &Answer) -> Json {
    let blocks = match &answer.result {
        Some(shown) if shown.preview.is_none() => contents(&shown.entry.message),
        _ => vec![text(&answer.text())],
    };
    let has_failed =
        answer.result.as_ref().is_none_or(|shown| shown.entry.message.role == Role::Error);
    let blocks = if blocks.is_empty() && has_failed { vec![text("[empty]")] } else { blocks };
    let fields = Object::typed("tool_result")
        .with_text("tool_use_id", &answer.id)
        .with_list("content", blocks);
    fields.with_some("is_error", Json::encode(&true).ok().filter(|_| has_failed)).into()
}

fn assistant(said: &Said) -> Vec<Json> {
    let (mut blocks, mut ids, mut ends_in_thought) = (Vec::new(), said.ids.iter(), false);
    for block in &said.entry.message.blocks {
        let rendered = match block {
            Block::Thinking(kind, json) => {
                Some(json.clone()).filter(|_| said.keeps_thinking && kind != "reasoning")
            }
            Block::Call(call) => ids.next().map(|id| tool_use(call, id)),
            block => content(block, Role::Assistant),
        };
        if let Some(rendered) = rendered {
            ends_in_thought = matches!(block, Block::Thinking(..));
            blocks.push(rendered);
        }
    }
    blocks.extend(ends_in_thought.then(|| text("[no reply]")));
    blocks
}

fn turns(script: &Script) -> Vec<Turned> {
    let mut turns = Vec::new();
    for turn in &script.turns {
        match turn {
            Turn::Said(said) => match (said.entry.message.role, contents(&said.entry.message)) {
                (Role::Assistant | Role::Thought, _) => {
                    turns.push(Turned { role: "assistant", blocks: assistant(said) });
                    turns.push(Turned {
                        role: "user",
                        blocks: said.answers.iter().map(tool_result).collect(),
                    });
                }
                (Role::System, _) => {
                    turns.push(user(&format!("[System]\n{}", said.entry.message.text())))
                }
                (_, blocks) if blocks.is_empty() => turns.push(user("[empty]")),
                (_, blocks) => turns.push(Turned { role: "user", blocks }),
            },
            Turn::Report(shown) => turns.push(user(&shown.report())),
            Turn::Notice(words) => turns.push(user(&wrapped(words))),
            Turn::Nudge => turns.push(user(NUDGE)),
        }
    }
    turns.retain(|turn| !turn.blocks.is_empty());
    if turns.first().is_some_and(|first| first.role == "assistant") {
        turns.insert(0, user("[The conversation starts here.]"));
    }
    turns
}

/// Makes the last of these blocks a cache breakpoint.
fn marked(mut blocks: Vec<Json>) -> Vec<Json> {
    if let Some(last) = blocks.last_mut()
        && let Some(fields) = Object::of(last)
    {
        *last = fields.with(MARKER, Object::typed("ephemeral")).into();
    }
    blocks
}

pub(super) fn render(script: &Script) -> Rendered {
    let tools: Vec<_> = script.tools.iter().map(|tool| tool.for_anthropic()).collect();
    let prompt = script.prompt.iter().map(|entry| entry.message.text());
    let system: Vec<_> =
        prompt.filter(|words| !words.trim().is_empty()).map(|words| text(&words)).collect();
    let turns = turns(script);
    let message =
        |Turned { role, blocks }| Json::from(Object::by(role).with("content", Json::array(blocks)));

    // The request before ended where the model's latest reply starts. A breakpoint looks back only
    // 20 blocks, which a turn with many calls is longer than.
    let reply = turns.iter().rposition(|turn| turn.role == "assistant");
    let before_reply =
        reply.and_then(|reply| turns[..reply].iter().rposition(|turn| turn.role == "user"));
    let with_marker = |(at, turn): (usize, &Turned)| match turn.role == "user"
        && (Some(at) == before_reply || at + 1 == turns.len())
    {
        true => message(Turned { role: turn.role, blocks: marked(turn.blocks.clone()) }),
        false => message(turn.clone()),
    };
    let request = Object::default()
        .with_list("tools", marked(tools.clone()))
        .with_list("system", marked(system.clone()));
    let request =
        request.with("messages", Json::array(turns.iter().enumerate().map(with_marker))).into();
    let needs_nudge = turns.last().is_none_or(|last| last.role == "assistant");
    let units = Unit::all(&tools, system.into_iter().chain(turns.into_iter().map(message)));
    Rendered { request, units, needs_nudge, ..Rendered::empty() }
}
