//! OpenAI's Responses form.

use annal_events::Json;
use annal_events::event::Role;

use super::message::Block;
use super::script::{Said, Script, Turn};
use super::{Message, NUDGE, Object, Rendered, Unit, wrapped};

fn message(role: &str, parts: impl IntoIterator<Item = Json>) -> Json {
    Object::typed("message").with_text("role", role).with("content", Json::array(parts)).into()
}

fn input_text(text: &str) -> Json {
    Object::typed("input_text").with_text("text", text).into()
}

fn input(given: &Message) -> Json {
    if given.role == Role::System {
        let is_developer = given.fields.text("role").as_deref() == Some("developer");
        return message(
            if is_developer { "developer" } else { "system" },
            [input_text(&given.text())],
        );
    }
    let part = |block: &Block| match block {
        Block::Image(address, fields) => {
            let detail = fields.object("image_url").text("detail").unwrap_or("auto".into());
            Some(
                Object::typed("input_image")
                    .with_text("image_url", address)
                    .with_text("detail", &detail)
                    .into(),
            )
        }
        Block::Other(kind, fields, _) if kind == "file" => {
            Some(fields.object("file").with_text("type", "input_file").into())
        }
        Block::Other(kind, fields, _) if kind == "input_file" => Some(fields.clone().into()),
        block => block.as_text().as_deref().map(input_text),
    };
    let parts: Vec<_> = given.blocks.iter().filter_map(part).collect();
    message("user", if parts.is_empty() { vec![input_text("")] } else { parts })
}

fn output(said: &Said, items: &mut Vec<Json>) {
    let given = &said.entry.message;
    let (text, start) = (given.text(), items.len());
    if !text.is_empty() {
        items.push(
            Object::typed("message")
                .with_text("role", "assistant")
                .with_text("content", &text)
                .into(),
        );
    }
    for (call, id) in given.calls().zip(&said.ids) {
        let item = Object::typed("function_call")
            .with_text("call_id", id)
            .with_text("name", &call.legal_name());
        items.push(
            item.with_text(
                "arguments",
                if call.arguments.is_empty() { "{}" } else { &call.arguments },
            )
            .into(),
        );
    }
    // Reasoning is refused unless what it led to follows it.
    if said.keeps_thinking && items.len() > start {
        let reasoning = given.blocks.iter().filter_map(|block| match block {
            Block::Thinking(kind, json) if kind == "reasoning" => Some(json.clone()),
            _ => None,
        });
        items.splice(start..start, reasoning);
    }
    for answer in &said.answers {
        items.push(
            Object::typed("function_call_output")
                .with_text("call_id", &answer.id)
                .with_text("output", &answer.text())
                .into(),
        );
    }
}

pub(super) fn render(script: &Script, allowed: Option<&[String]>) -> Rendered {
    let mut items: Vec<_> = script.prompt.iter().map(|entry| input(&entry.message)).collect();
    for turn in &script.turns {
        match turn {
            Turn::Said(said)
                if matches!(said.entry.message.role, Role::Assistant | Role::Thought) =>
            {
                output(said, &mut items)
            }
            Turn::Said(said) => items.push(input(&said.entry.message)),
            Turn::Report(shown) => items.push(message("user", [input_text(&shown.report())])),
            Turn::Notice(text) => items.push(message("user", [input_text(&wrapped(text))])),
            Turn::Nudge => items.push(message("user", [input_text(NUDGE)])),
        }
    }
    let tools: Vec<_> = script.tools.iter().map(|tool| tool.for_responses()).collect();
    let named = |name: &String| Object::typed("function").with_text("name", name).into();
    let choice = allowed.map(|names| match names {
        [] => Json::string("none"),
        names => Object::typed("allowed_tools")
            .with_text("mode", "auto")
            .with("tools", Json::array(names.iter().map(named)))
            .into(),
    });
    // The provider would keep a copy by default, which no erasure here could reach.
    let request = Object::default()
        .with_some("store", Json::encode(&false).ok())
        .with_list("tools", tools.clone());
    let request =
        request.with("input", Json::array(items.clone())).with_some("tool_choice", choice.clone());
    Rendered {
        request: request.into(),
        needs_nudge: items.is_empty(),
        units: Unit::all(&tools, items),
        choice,
        ..Rendered::empty()
    }
}
