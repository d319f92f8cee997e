//! A recorded reply as the events of a stream. Each text comes in one piece.

use annal_actors::calls::Request;
use serde_json::{Value, json};

use crate::{Form, Json};

fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().filter(|it| it.is_object()).enumerate()
}

/// An object with some fields set.
fn with(object: &Value, fields: Value) -> Value {
    let all = [object, &fields].into_iter().filter_map(Value::as_object).flatten();
    Value::Object(all.map(|(name, value)| (name.clone(), value.clone())).collect())
}

fn chat(reply: &Value, has_usage: bool) -> Vec<Value> {
    let chunk = |choices, usage: &Value| {
        with(reply, json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage}))
    };
    let mut chunks = Vec::new();
    for (index, choice) in items(&reply["choices"]) {
        let calls = items(&choice["message"]["tool_calls"])
            .map(|(index, call)| with(call, json!({"index": index})));
        let calls = Some(Value::from_iter(calls)).filter(|it| *it != json!([]));
        let delta = with(
            &choice["message"],
            calls.map_or(Value::Null, |calls| json!({"tool_calls": calls})),
        );
        let first = json!([{"index": index, "delta": delta, "logprobs": choice["logprobs"], "finish_reason": null}]);
        let last = json!([{"index": index, "delta": {}, "finish_reason": choice["finish_reason"]}]);
        chunks.extend([first, last].map(|choices| chunk(choices, &Value::Null)));
    }
    chunks.extend(has_usage.then(|| chunk(json!([]), &reply["usage"])));
    chunks
}

fn anthropic(reply: &Value, text: &str) -> Vec<Value> {
    // A `Value` has lost the order of an input's keys.
    let field = |object: &Json, name| {
        object.fields().ok()?.into_iter().find(|it| it.0 == name).map(|it| it.1)
    };
    let start = with(reply, json!({"content": [], "stop_reason": null, "stop_sequence": null}));
    let mut events = vec![json!({"type": "message_start", "message": start})];
    let blocks = text
        .parse()
        .ok()
        .and_then(|it| field(&it, "content")?.decode::<Vec<Json>>().ok())
        .unwrap_or_default();
    for (index, block) in items(&reply["content"]) {
        let (empty, deltas) = match block["type"].as_str().unwrap_or_default() {
            "text" => {
                (json!({"text": ""}), vec![json!({"type": "text_delta", "text": block["text"]})])
            }
            "thinking" => (
                json!({"thinking": "", "signature": ""}),
                vec![
                    json!({"type": "thinking_delta", "thinking": block["thinking"]}),
                    json!({"type": "signature_delta", "signature": block["signature"]}),
                ],
            ),
            "tool_use" => {
                let input = blocks.get(index).and_then(|it| field(it, "input"));
                let input = input.map_or("{}".into(), |it| it.to_string());
                (
                    json!({"input": {}}),
                    vec![json!({"type": "input_json_delta", "partial_json": input})],
                )
            }
            _ => (Value::Null, Vec::new()),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": with(block, empty)}));
        events.extend(
            deltas
                .into_iter()
                .map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta =
        json!({"stop_reason": reply["stop_reason"], "stop_sequence": reply["stop_sequence"]});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": reply["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn responses(reply: &Value) -> Vec<Value> {
    let start = with(reply, json!({"output": [], "status": "in_progress", "usage": null}));
    let mut events = vec![json!({"type": "response.created", "response": start})];
    for (index, item) in items(&reply["output"]) {
        let mut push = |kind: &str, fields: Value| {
            let place = json!({"type": format!("response.{kind}"), "output_index": index, "item_id": item["id"]});
            events.push(with(&fields, place));
        };
        let (is_message, is_call) = (item["type"] == "message", item["type"] == "function_call");
        let empty = if is_message {
            json!({"content": []})
        } else {
            json!(is_call.then(|| json!({"arguments": ""})))
        };
        push("output_item.added", json!({"item": with(item, empty)}));
        for (at, part) in items(&item["content"]).filter(|_| is_message) {
            let text = part.get("text");
            let empty = with(part, json!(text.map(|_| json!({"text": ""}))));
            push("content_part.added", json!({"content_index": at, "part": empty}));
            for (kind, name) in [("output_text.delta", "delta"), ("output_text.done", "text")] {
                text.inspect(|text| {
                    push(kind, json!({"content_index": at, name: text, "logprobs": []}))
                });
            }
            push("content_part.done", json!({"content_index": at, "part": part}));
        }
        if is_call {
            push("function_call_arguments.delta", json!({"delta": item["arguments"]}));
            push(
                "function_call_arguments.done",
                json!({"name": item["name"], "arguments": item["arguments"]}),
            );
        }
        push("output_item.done", json!({"item": item}));
    }
    let status = reply["status"].as_str().filter(|it| ["failed", "incomplete"].contains(it));
    events.push(
        json!({"type": format!("response.{}", status.unwrap_or("completed")), "response": reply}),
    );
    (0..)
        .zip(events)
        .map(|(number, event)| with(&event, json!({"sequence_number": number})))
        .collect()
}

pub(super) fn events(request: &Request, text: &str) -> String {
    let reply: Value = serde_json::from_str(text).unwrap_or_default();
    let is_error = !reply["error"].is_null() && reply["status"] != "failed";
    let named = |event: Value| {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or("error"))
    };
    match request.form {
        Form::OpenAi if is_error => format!("data: {reply}\n\n"),
        _ if is_error => named(with(&reply, json!({"type": "error"}))),
        Form::Anthropic => anthropic(&reply, text).into_iter().map(named).collect(),
        Form::Responses => responses(&reply).into_iter().map(named).collect(),
        _ => {
            let has_usage = request
                .field::<Value>("stream_options")
                .is_some_and(|it| it["include_usage"] == true);
            let chunks =
                chat(&reply, has_usage).into_iter().map(|chunk| format!("data: {chunk}\n\n"));
            chunks.chain(["data: [DONE]\n\n".into()]).collect()
        }
    }
}
