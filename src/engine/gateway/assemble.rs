//! Adding a stream's events up to the reply that the provider would have given at once.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{Form, Json};

/// In a chat delta these come whole, and may come again. Other strings come in pieces.
const WHOLE: [&str; 5] = ["id", "role", "type", "name", "format"];

pub(super) struct Assembly {
    form: Form,
    /// The reply, less its parts.
    head: Map<String, Value>,
    /// By their index: its choices, its blocks or its items.
    parts: BTreeMap<u64, Value>,
    /// A block's `input`, as text, since the order of its keys is part of a prompt.
    inputs: BTreeMap<u64, String>,
    /// The last event, if that has the whole reply or an error.
    last: Option<String>,
    pub has_ended: bool,
}

fn append(text: &mut Value, more: &str) {
    match text {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}

fn add_delta(sum: &mut Value, name: &str, delta: Value) {
    match (sum, delta) {
        (_, Value::Null) => {}
        (Value::String(sum), Value::String(more)) if WHOLE.contains(&name) && !sum.is_empty() => {
            drop(more)
        }
        (Value::String(sum), Value::String(more)) => sum.push_str(&more),
        (Value::Object(sum), Value::Object(delta)) => delta
            .into_iter()
            .for_each(|(name, it)| add_delta(sum.entry(&name).or_insert(Value::Null), &name, it)),
        (sum @ Value::Null, delta @ Value::Array(_)) => {
            *sum = json!([]);
            add_delta(sum, name, delta);
        }
        (sum @ Value::Null, delta @ Value::Object(_)) => {
            *sum = json!({});
            add_delta(sum, name, delta);
        }
        (Value::Array(sum), Value::Array(items)) => {
            for item in items {
                // Some servers give every call the same index, or none.
                let has_own_id = |known: &Value| {
                    item["id"].as_str().is_some_and(|id| !id.is_empty() && known["id"] != id)
                };
                let is_indexed = item["index"].is_u64() || name == "tool_calls";
                let known = sum.iter().rposition(|it| {
                    it["index"] == item["index"]
                        && item["type"]
                            .as_str()
                            .is_none_or(|kind| kind.is_empty() || it["type"] == kind)
                });
                match known.filter(|&at| is_indexed && !has_own_id(&sum[at])) {
                    Some(at) => add_delta(&mut sum[at], name, item),
                    None => sum.push(item),
                }
            }
        }
        (sum, delta) => *sum = delta,
    }
}

/// Sets the fields that have a value.
fn update(fields: &mut Map<String, Value>, more: Value) {
    let Value::Object(more) = more else { return };
    fields.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
}

fn take(object: &mut Value, name: &str) -> Value {
    object.as_object_mut().and_then(|it| it.remove(name)).unwrap_or_default()
}

/// A JSON object with one field set to a text as it stands.
fn with_field(object: &Json, name: &str, value: Json) -> Json {
    let mut fields = object.fields().unwrap_or_default();
    fields.retain(|(own, _)| own != name);
    Json::object(fields.iter().map(|(name, it)| (&**name, it.clone())).chain([(name, value)]))
}

fn encode(value: &impl serde::Serialize) -> Json {
    Json::encode(value).unwrap_or_else(|_| Json::object([]))
}

impl Assembly {
    pub(super) fn new(form: Form) -> Self {
        Self {
            form,
            head: Map::new(),
            parts: BTreeMap::new(),
            inputs: BTreeMap::new(),
            last: None,
            has_ended: false,
        }
    }

    /// Takes an event's data.
    pub(super) fn add(&mut self, data: &str) {
        self.has_ended |= self.form == Form::OpenAi && data.trim() == "[DONE]";
        let Ok(event @ Value::Object(_)) = serde_json::from_str(data) else { return };
        if !event["error"].is_null() || event["type"] == "error" {
            let nested = || json!({"type": "error", "error": event}).to_string();
            (self.last, self.has_ended) =
                (Some(if event["error"].is_null() { nested() } else { data.into() }), true);
            return;
        }
        match self.form {
            Form::Anthropic => self.add_anthropic(event),
            Form::Responses => self.add_responses(event, data),
            _ => self.add_chat(event),
        }
    }

    fn add_chat(&mut self, mut chunk: Value) {
        let choices = take(&mut chunk, "choices");
        take(&mut chunk, "obfuscation");
        update(&mut self.head, chunk);
        for mut choice in
            choices.as_array().into_iter().flatten().filter(|it| it.is_object()).cloned()
        {
            let empty = || json!({"message": {"role": "assistant", "content": null}, "finish_reason": null});
            let sum = self.parts.entry(choice["index"].as_u64().unwrap_or(0)).or_insert_with(empty);
            for (own, name) in [("message", "delta"), ("logprobs", "logprobs")] {
                add_delta(&mut sum[own], own, take(&mut choice, name));
            }
            sum.as_object_mut().into_iter().for_each(|sum| update(sum, choice.take()));
        }
    }

    fn add_anthropic(&mut self, mut event: Value) {
        let (index, mut delta) = (event["index"].as_u64().unwrap_or(0), take(&mut event, "delta"));
        match take(&mut event, "type").as_str().unwrap_or_default() {
            "message_start" => {
                self.head = take(&mut event, "message").as_object().cloned().unwrap_or_default()
            }
            "content_block_start" => {
                drop(self.parts.insert(index, take(&mut event, "content_block")))
            }
            "content_block_delta" => {
                let Some(block) = self.parts.get_mut(&index).filter(|it| it.is_object()) else {
                    return;
                };
                take(&mut delta, "type");
                for (name, more) in delta.as_object().into_iter().flatten() {
                    match (name.as_str(), more.as_str()) {
                        ("partial_json", Some(more)) => {
                            self.inputs.entry(index).or_default().push_str(more)
                        }
                        ("citation", _) => add_delta(&mut block["citations"], "", json!([more])),
                        (_, Some(more)) => append(&mut block[name], more),
                        _ => block[name] = more.clone(),
                    }
                }
            }
            "message_delta" => {
                let usage = self.head.entry("usage").or_insert(json!({})).as_object_mut();
                usage.into_iter().for_each(|usage| update(usage, take(&mut event, "usage")));
                [delta, event].into_iter().for_each(|fields| update(&mut self.head, fields));
            }
            "message_stop" => self.has_ended = true,
            _ => {}
        }
    }

    fn add_responses(&mut self, mut event: Value, data: &str) {
        let index = event["output_index"].as_u64();
        // Some servers number no item.
        let newest = self.parts.last_key_value().map(|(&index, _)| index);
        let of_id = |id: &Value| {
            self.parts.iter().find(|(_, it)| !id.is_null() && it["id"] == *id).map(|(&at, _)| at)
        };
        match take(&mut event, "type").as_str().unwrap_or_default() {
            "response.created" => update(&mut self.head, take(&mut event, "response")),
            "response.output_item.added" | "response.output_item.done" => {
                let index =
                    index.or(of_id(&event["item"]["id"])).unwrap_or(newest.map_or(0, |it| it + 1));
                self.parts.insert(index, take(&mut event, "item"));
            }
            kind @ ("response.output_text.delta" | "response.function_call_arguments.delta") => {
                let item = index
                    .or(newest)
                    .and_then(|it| self.parts.get_mut(&it))
                    .filter(|it| it.is_object());
                let Some((item, more)) = item.zip(event["delta"].as_str()) else { return };
                if kind.contains("arguments") {
                    return append(&mut item["arguments"], more);
                }
                if !item["content"][0].is_object() {
                    item["content"] = json!([{"type": "output_text"}]);
                }
                append(&mut item["content"][0]["text"], more);
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                let fields = data.parse::<Json>().and_then(|it| it.fields()).unwrap_or_default();
                let reply =
                    fields.into_iter().find(|(name, _)| name == "response").map(|(_, reply)| reply);
                // Some servers leave the items out, having sent each.
                let has_items =
                    event["response"]["output"].as_array().is_some_and(|it| !it.is_empty());
                let whole = |it| {
                    if has_items {
                        it
                    } else {
                        with_field(&it, "output", encode(&Vec::from_iter(self.parts.values())))
                    }
                };
                (self.last, self.has_ended) = (reply.map(|it| whole(it).to_string()), true);
            }
            _ => {}
        }
    }

    /// Whether a stream that stops here has said all. Some chat servers send no `[DONE]`.
    pub(super) fn is_complete(&self) -> bool {
        let has_finished = |choice: &Value| choice["finish_reason"].is_string();
        self.has_ended
            || self.form == Form::OpenAi
                && !self.parts.is_empty()
                && self.parts.values().all(has_finished)
    }

    /// As far as it has come.
    pub(super) fn reply(&self) -> Option<String> {
        if self.last.is_some() || self.head.is_empty() && self.parts.is_empty() {
            return self.last.clone();
        }
        let (mut head, mut parts) = (self.head.clone(), self.parts.clone());
        let name = match self.form {
            Form::Anthropic => "content",
            Form::Responses => "output",
            _ => {
                head.insert("object".into(), "chat.completion".into());
                let calls = parts
                    .values_mut()
                    .filter_map(|it| it.pointer_mut("/message/tool_calls")?.as_array_mut());
                calls.flatten().for_each(|call| drop(take(call, "index")));
                "choices"
            }
        };
        let with_input = |(index, part): (&u64, &Value)| {
            let input = self.inputs.get(index).and_then(|it| it.parse().ok());
            input.into_iter().fold(encode(part), |part, input| with_field(&part, "input", input))
        };
        Some(
            with_field(&encode(&head), name, Json::array(parts.iter().map(with_input))).to_string(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tool_calls_add_up_however_a_server_spells_their_later_deltas() {
        let first = |id| json!({"index": 0, "id": id, "type": "function", "function": {"name": "f", "arguments": "{"}});
        for later in [
            json!({}),
            json!({"id": null, "type": null}),
            json!({"id": "", "type": ""}),
            json!({"id": "a", "type": "function"}),
        ] {
            let (mut reply, mut later) = (Assembly::new(Form::OpenAi), later);
            (later["index"], later["function"]) = (0.into(), json!({"arguments": "}"}));
            for call in [first("a"), later, first("b")] {
                reply.add(&json!({"choices": [{"delta": {"tool_calls": [call]}}]}).to_string());
            }
            let reply: Value = reply.reply().unwrap().parse().unwrap();
            let call = |id, text| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": text}});
            assert_eq!(
                reply["choices"][0]["message"]["tool_calls"],
                json!([call("a", "{}"), call("b", "{")])
            );
        }
    }
}
