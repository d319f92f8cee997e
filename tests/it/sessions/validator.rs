//! What providers refuse, checked on the JSON alone. It shares no code with the renderer.

use std::collections::BTreeSet;

use annal::{Context, Form};
use serde_json::{Value, json};

type Verdict = Result<(), String>;

fn need(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.into()) }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_word(value: &Value, longest: usize) -> bool {
    (1..=longest).contains(&text(value).len())
        && text(value).bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn is_object_text(value: &Value) -> bool {
    text(value).parse::<Value>().is_ok_and(|value| value.is_object())
}

fn has_only(value: &Value, fields: &[&str]) -> Verdict {
    need(
        value
            .as_object()
            .is_some_and(|object| object.keys().all(|key| fields.contains(&key.as_str()))),
        "an unknown field",
    )
}

#[derive(Default)]
struct Calls {
    seen: BTreeSet<String>,
    open: BTreeSet<String>,
}

impl Calls {
    fn call(&mut self, id: &Value, name: &Value) -> Verdict {
        need(is_word(name, 64), "an illegal tool name")?;
        need((1..=40).contains(&text(id).len()), "an id of the wrong length")?;
        self.open.insert(text(id).into());
        need(self.seen.insert(text(id).into()), "a repeated id")
    }

    fn answer(&mut self, id: &Value) -> Verdict {
        need(self.open.remove(text(id)), "a result without its call")
    }

    fn settled(&self) -> Verdict {
        need(self.open.is_empty(), "a call whose result does not follow at once")
    }
}

fn chat(body: &Value) -> Verdict {
    has_only(body, &["tools", "messages", "tool_choice"])?;
    need(!items(&body["messages"]).is_empty(), "no messages")?;
    need(
        items(&body["tools"]).iter().all(|tool| {
            ["function", "custom"]
                .iter()
                .any(|&it| tool["type"] == it && is_word(&tool[it]["name"], 64))
        }),
        "a bad tool",
    )?;
    let mut calls = Calls::default();
    for message in items(&body["messages"]) {
        let (role, content, made) =
            (text(&message["role"]), &message["content"], &message["tool_calls"]);
        let kinds: &[&str] =
            if role == "user" { &["text", "image_url", "file", "input_audio"] } else { &["text"] };
        let has_parts = !items(content).is_empty()
            && items(content).iter().all(|part| kinds.contains(&text(&part["type"])));
        need(
            content.is_string() || has_parts || content.is_null() && made.is_array(),
            "content that its role cannot have",
        )?;
        match role {
            "tool" => has_only(message, &["role", "content", "tool_call_id", "name"])
                .and(calls.answer(&message["tool_call_id"]))?,
            "system" | "developer" | "user" => {
                has_only(message, &["role", "content", "name"]).and(calls.settled())?
            }
            "assistant" => calls.settled()?,
            _ => return Err("an unknown role".into()),
        }
        need(made.is_null() || !items(made).is_empty(), "an empty `tool_calls`")?;
        for call in items(made) {
            need(
                call["type"] == "function" && is_object_text(&call["function"]["arguments"]),
                "a malformed call",
            )?;
            calls.call(&call["id"], &call["function"]["name"])?;
        }
    }
    calls.settled()
}

fn responses(body: &Value) -> Verdict {
    has_only(body, &["store", "tools", "input", "tool_choice"])?;
    need(!items(&body["input"]).is_empty(), "no input")?;
    need(
        items(&body["tools"])
            .iter()
            .all(|tool| tool["type"] == "function" && is_word(&tool["name"], 64)),
        "a bad tool",
    )?;
    let mut calls = Calls::default();
    for item in items(&body["input"]) {
        match (text(&item["type"]), text(&item["role"])) {
            ("function_call", _) => need(is_object_text(&item["arguments"]), "a malformed call")
                .and(calls.call(&item["call_id"], &item["name"]))?,
            ("function_call_output", _) => need(item["output"].is_string(), "a malformed result")
                .and(calls.answer(&item["call_id"]))?,
            ("message", "assistant") => {
                need(item["content"].is_string(), "malformed output").and(calls.settled())?
            }
            ("message", "system" | "developer" | "user") => {
                let parts = items(&item["content"]);
                need(
                    !parts.is_empty()
                        && parts.iter().all(|part| text(&part["type"]).starts_with("input_")),
                    "malformed input",
                )
                .and(calls.settled())?;
            }
            ("reasoning", _) => calls.settled()?,
            _ => return Err("an unknown item".into()),
        }
    }
    calls.settled()
}

fn anthropic_block(block: &Value, role: &str, calls: &mut Calls) -> Verdict {
    match (text(&block["type"]), role) {
        ("text", _) => need(!text(&block["text"]).trim().is_empty(), "a blank text"),
        ("image", "user") => need(block["source"].is_object(), "an image without a source"),
        ("thinking" | "redacted_thinking", "assistant") => {
            need(block["cache_control"].is_null(), "a breakpoint on thinking")
        }
        ("tool_use", "assistant") => {
            need(is_word(&block["id"], 64) && block["input"].is_object(), "a malformed call")
                .and(calls.call(&block["id"], &block["name"]))
        }
        ("tool_result", "user") => {
            items(&block["content"])
                .iter()
                .try_for_each(|inner| anthropic_block(inner, role, &mut Calls::default()))?;
            calls.answer(&block["tool_use_id"])
        }
        _ => Err("a block that its role cannot have".into()),
    }
}

fn anthropic(body: &Value) -> Verdict {
    has_only(body, &["tools", "system", "messages"])?;
    let (messages, mut calls) = (items(&body["messages"]), Calls::default());
    need(messages.first().is_some_and(|first| first["role"] == "user"), "no user's turn first")?;
    need(
        messages.last().is_some_and(|last| last["role"] != "assistant"),
        "a final assistant message",
    )?;
    for pair in messages.windows(2) {
        match [text(&pair[0]["role"]), text(&pair[1]["role"])] {
            ["system", next] => need(next == "assistant", "a system message before no reply")?,
            [last, "system"] => need(last == "user", "a system message after no user's turn")?,
            _ => {}
        }
    }
    need(
        (1..=4).contains(&body.to_string().matches(r#""cache_control":"#).count()),
        "no breakpoint, or over four",
    )?;
    need(
        items(&body["tools"])
            .iter()
            .all(|tool| is_word(&tool["name"], 64) && tool["input_schema"]["type"] == "object"),
        "a bad tool",
    )?;
    items(&body["system"])
        .iter()
        .try_for_each(|block| anthropic_block(block, "system", &mut calls))?;
    for message in messages {
        let (role, blocks) = (text(&message["role"]), items(&message["content"]));
        has_only(message, &["role", "content"])?;
        need(
            ["user", "assistant", "system"].contains(&role) && !blocks.is_empty(),
            "an unknown role, or no content",
        )?;
        need(!text(&blocks[blocks.len() - 1]["type"]).ends_with("thinking"), "thinking last")?;
        let (results, rest) = blocks
            .split_at(blocks.iter().take_while(|block| block["type"] == "tool_result").count());
        results.iter().try_for_each(|block| anthropic_block(block, role, &mut calls))?;
        calls.settled()?;
        rest.iter().try_for_each(|block| anthropic_block(block, role, &mut calls))?;
    }
    calls.settled()
}

pub fn check(form: Form, body: &Value) -> Verdict {
    match form {
        Form::OpenAi => chat(body),
        Form::Responses => responses(body),
        Form::Anthropic => anthropic(body),
        _ => need(body.is_string(), "no text"),
    }
}

#[track_caller]
pub fn assert_valid(context: &Context) {
    assert_eq!(check(context.form, &super::body(context)), Ok(()), "{}", context.prompt());
    assert!(context.tokens <= context.budget && context.reused_tokens <= context.tokens);
}

pub fn unmarked(value: &Value) -> Value {
    match value {
        Value::Array(all) => all.iter().map(unmarked).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| *name != "cache_control")
            .map(|(name, field)| (name.clone(), unmarked(field)))
            .collect(),
        other => other.clone(),
    }
}

/// Whether a request starts with all of the one before it, cache markers aside.
pub fn extends(now: &Context, before: &Context) -> bool {
    let steps = |context: &Context| {
        let body = unmarked(&super::body(context));
        ["tools", "system", "messages", "input"]
            .iter()
            .flat_map(|list| items(&body[list]).to_vec())
            .collect::<Vec<_>>()
    };
    if now.form == Form::Text {
        now.prompt().starts_with(before.prompt())
    } else {
        steps(now).starts_with(&steps(before))
    }
}

#[test]
fn it_refuses_what_providers_refuse() {
    use super::{calls, result, said};
    let user = || said("user", "hi");
    let chat_cases = [
        (json!([user(), calls(["a"]), user(), result("a", "x")]), "does not follow at once"),
        (json!([user(), result("a", "x")]), "without its call"),
        (json!([calls(["a"]), result("a", "x"), calls(["a"]), result("a", "x")]), "repeated id"),
        (json!([calls(["a".repeat(41)])]), "wrong length"),
        (json!([calls([""; 0])]), "empty `tool_calls`"),
    ];
    for (messages, rule) in chat_cases {
        assert!(
            check(Form::OpenAi, &json!({ "messages": messages })).unwrap_err().contains(rule),
            "{rule}"
        );
    }
    let by = |role, blocks: Value| json!({"role": role, "content": blocks});
    let words = json!({"type": "text", "text": "hi", "cache_control": {}});
    let (opening, answer) =
        (by("user", json!([words])), json!({"type": "tool_result", "tool_use_id": "a"}));
    let using =
        |id| by("assistant", json!([{"type": "tool_use", "id": id, "name": "n", "input": {}}]));
    let anthropic_cases = [
        (json!([opening, by("assistant", json!([words]))]), "final assistant"),
        (
            json!([opening, using("a"), by("user", json!([words, answer]))]),
            "does not follow at once",
        ),
        (json!([opening, using("a.b"), opening]), "malformed call"),
        (json!([opening, by("user", json!([{"type": "text", "text": " "}]))]), "blank"),
        (json!([opening, by("system", json!([words])), opening]), "before no reply"),
        (
            json!([opening, by("assistant", json!([words])), by("system", json!([words]))]),
            "after no user",
        ),
        (json!([opening, opening, opening, opening, opening]), "over four"),
    ];
    for (messages, rule) in anthropic_cases {
        assert!(
            check(Form::Anthropic, &json!({ "messages": messages })).unwrap_err().contains(rule),
            "{rule}"
        );
    }
    let orphan = json!({"input": [{"type": "function_call", "call_id": "a", "name": "n", "arguments": "{}"}]});
    assert!(check(Form::Responses, &orphan).unwrap_err().contains("does not follow at once"));
}
