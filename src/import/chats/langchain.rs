//! LangChain's messages, as `messages_to_dict`, `dumpd` or `model_dump` gives them.

use serde_json::Value;

use super::{Conversation, Record, Turn, call, chat, result};
use crate::import::report::Tally;
use crate::import::value::{list, take, text};

pub(super) fn read(records: Vec<Record>, tally: &Tally) -> Vec<Conversation> {
    let (mut conversations, mut turns) = (Vec::new(), Vec::new());
    for Record { mut value, place } in records {
        if value.get("messages").is_some() {
            conversations.push(Conversation { about: value, ..std::mem::take(&mut turns).into() });
            continue;
        }
        let class = value["id"].as_array().and_then(|path| path.last()).unwrap_or(&value["type"]);
        let kind = text(class).to_lowercase().replace("chunk", "").replace("message", "");
        let wrapped = ["data", "kwargs"].iter().find(|it| value[**it].is_object());
        let mut fields = wrapped.map(|name| take(&mut value, name)).unwrap_or_else(|| value.take());
        for name in ["lc", "type", "id"] {
            take(&mut value, name);
        }
        let [content, calls, broken, answers, _] =
            ["content", "tool_calls", "invalid_tool_calls", "tool_call_id", "type"]
                .map(|name| take(&mut fields, name));
        let message = match kind.as_str() {
            "human" => chat("user", content, Value::Null),
            "system" => chat("system", content, Value::Null),
            "chat" => chat(text(&take(&mut fields, "role")), content, Value::Null),
            "ai" => {
                let calls = [list(calls), list(broken)].concat();
                let own = calls.iter().map(|it| call(&it["id"], &it["name"], &it["args"]));
                // Early versions have the calls only as the provider gave them.
                let raw = fields.get_mut("additional_kwargs").map(|it| take(it, "tool_calls"));
                let calls = raw.filter(|_| calls.is_empty()).unwrap_or_else(|| own.collect());
                // Anthropic's content has them too.
                let is_other = |part: &Value| part["type"] != "tool_use" || calls.is_null();
                let content = match content {
                    Value::Array(parts) => parts.into_iter().filter(is_other).collect(),
                    other => other,
                };
                chat("assistant", content, calls)
            }
            "tool" | "function" => {
                let mut message = result(answers, content, fields["status"] == "error");
                message["name"] = take(&mut fields, "name");
                message
            }
            _ => {
                tally.pass_over("not a message", place);
                continue;
            }
        };
        turns.push(Turn::new(&place, message).keeping(value).keeping(fields));
    }
    conversations.push(turns.into());
    conversations
}
