//! In its own form, everything goes back as it came.

use annal::{ErrorCode, PrefixBreak};

use super::*;
use crate::fixture::refused;

/// What follows the opening turn of a user, when these are appended after it.
async fn sent_back(form: Form, given: &[Value]) -> Vec<Value> {
    let store = session([said("user", "Go.")].into_iter().chain(given.iter().cloned())).await;
    let context = whole(&store, form).await;
    assert_eq!((&context.left_out, &context.warnings), (&Vec::new(), &Vec::new()));
    turns(&context).split_off(1)
}

fn roles(context: &Context) -> String {
    let turns = turns(context);
    turns.iter().map(|turn| turn["role"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_developer_s_message_stays_in_its_turn() {
    let store = session([said("system", "Be brief."), said("user", "Go.")]).await;
    let before = built(&store, on("s", Form::OpenAi)).await;
    append(&store, [said("developer", "Use metres.")]).await;
    let chat = built(&store, on("s", Form::OpenAi)).await;
    assert_eq!(
        (turns(&chat).pop(), chat.prefix_break),
        (Some(said("developer", "Use metres.")), None)
    );
    assert!(validator::extends(&chat, &before));
    assert_eq!(roles(&built(&store, on("s", Form::Responses)).await), "system user developer");
    let anthropic = built(&store, on("s", Form::Anthropic)).await;
    assert_eq!(body(&anthropic)["system"][0]["text"], "Be brief.");
    assert_eq!(turns(&anthropic)[1], blocks("system", [text_block("Use metres.")]));
}

#[tokio::test]
async fn a_developer_s_message_before_the_first_turn_is_part_of_the_prompt() {
    let store = session([said("system", "Be brief.")]).await;
    append(&store, [said("developer", "Use metres."), said("user", "Go.")]).await;
    store.clear_session("s").await.unwrap();
    let chat = turns(&built(&store, on("s", Form::OpenAi)).await);
    assert_eq!(chat[..2], [said("system", "Be brief."), said("developer", "Use metres.")]);
}

#[tokio::test]
async fn responses_items_go_back_unchanged_one_by_one_or_as_a_whole_reply() {
    let items = [
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbA"}),
        json!({"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "tides"}}),
        json!({"type": "scent_call", "id": "sc_1", "sample": "a type that no SDK has"}),
        json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "look", "arguments": "{ }", "x_later": 1}),
        json!({"type": "custom_tool_call", "call_id": "b", "name": "sql", "input": "select 1"}),
        json!({"type": "function_call_output", "call_id": "a", "output": "A cup."}),
        json!({"type": "custom_tool_call_output", "call_id": "b", "output": "1"}),
    ];
    assert_eq!(sent_back(Form::Responses, &items).await, items);
    let reply = json!({"id": "resp_1", "object": "response", "tools": [], "output": items[..5]});
    assert_eq!(sent_back(Form::Responses, &[&[reply], &items[5..]].concat()).await, items);
}

#[tokio::test]
async fn a_phase_and_the_images_of_the_responses_form_go_back_unchanged() {
    let image = json!({"type": "input_image", "file_id": "file-1", "detail": "high"});
    let words = json!({"type": "output_text", "text": "Looking.", "annotations": []});
    let items = [
        blocks("user", [image.clone()]),
        json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": [words]}),
        json!({"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"}),
        json!({"type": "function_call_output", "call_id": "a", "output": [image]}),
    ];
    assert_eq!(sent_back(Form::Responses, &items).await, items);
}

#[tokio::test]
async fn a_whole_completion_or_message_is_sent_back_as_its_turn() {
    let message =
        json!({"role": "assistant", "content": "Yes.", "refusal": null, "reasoning": "hm"});
    let completion = json!({"id": "c", "choices": [{"message": message, "finish_reason": "stop"}]});
    assert_eq!(sent_back(Form::OpenAi, &[completion]).await, [message]);

    let content = [json!({"type": "sketch", "strokes": [1]}), text_block("Yes.")];
    let reply = json!({"id": "m", "type": "message", "role": "assistant", "model": "m", "content": content, "stop_reason": "end_turn", "usage": {"input_tokens": 9}});
    assert_eq!(sent_back(Form::Anthropic, &[reply]).await[0], blocks("assistant", content));
}

#[tokio::test]
async fn what_only_looks_like_a_reply_is_refused_with_what_to_do() {
    let store = session([said("user", "Go.")]).await;
    for (given, hint) in [
        (json!({"choices": [{"delta": {"content": "Ye"}}]}), "join the chunks"),
        (json!({"type": "error", "error": {"message": "Overloaded"}}), "retry the call"),
        (json!({"model": "m", "input": []}), "under `input`"),
        (json!({"call_id": "a", "output": "x"}), "give its `type`"),
    ] {
        let request = AppendEntries::new("s").message(Json::encode(&given).unwrap());
        let error = store.append_entries(request).await.unwrap_err();
        assert!(error.hint().contains(hint), "{error:?}");
    }
    let untyped = AppendEntries::new("s").message(crate::fixture::json(r#"{"output": [{}]}"#));
    refused(store.append_entries(untyped).await, ErrorCode::InvalidInput, "each with a `type`");
}

#[test]
fn a_namespace_in_a_file_of_tools_stays_one_tool() {
    let tool = json!({"type": "function", "name": "read"});
    let namespace =
        json!({"type": "namespace", "name": "files", "tools": [tool, {"name": "write"}]});
    let both = json!([tool, namespace]);
    for text in
        [format!("{both:#}"), json!({"tools": both}).to_string(), format!("{tool}\n{namespace}")]
    {
        let tools = annal::Input::text(text).read_tools().unwrap();
        assert_eq!(Json::encode(&tools).unwrap().decode::<Value>().unwrap(), both);
    }
}

#[tokio::test]
async fn tools_of_every_type_are_unchanged_in_their_own_form_and_reported_in_another() {
    let responses = json!([
        {"type": "custom", "name": "sql", "format": {"type": "text"}},
        {"type": "namespace", "name": "files", "tools": [{"type": "function", "name": "read"}]},
        {"type": "web_search"},
        {"type": "file_search", "vector_store_ids": ["vs"]},
        {"type": "mcp", "server_label": "wiki", "server_url": "https://example.com/"},
    ]);
    let anthropic = json!([
        {"type": "computer_toolset_20260801"},
        {"type": "web_search_20260318", "name": "web_search", "max_uses": 2},
    ]);
    for (tools, own, other, names) in [
        (responses, Form::Responses, Form::Anthropic, "sql files web_search file_search wiki"),
        (anthropic, Form::Anthropic, Form::OpenAi, "computer_toolset_20260801 web_search"),
    ] {
        let store = session([said("user", "Go.")]).await;
        define(&store, &tools).await;
        assert_eq!(validator::unmarked(&body(&whole(&store, own).await)["tools"]), tools);
        let crossed = built(&store, on("s", other)).await;
        assert_eq!(body(&crossed)["tools"], Value::Null);
        assert_eq!(lost(&crossed, Omission::Unsupported).join(" "), names);
    }
}

#[tokio::test]
async fn the_cache_marker_is_on_the_last_tool_that_is_not_deferred() {
    let tool = |name, defers| json!({"name": name, "input_schema": {"type": "object"}, "defer_loading": defers});
    for (deferred, marked) in [([false, true], [true, false]), ([true, true], [false, false])] {
        let store = session([said("user", "Go.")]).await;
        define(&store, &json!([tool("a", deferred[0]), tool("b", deferred[1])])).await;
        let sent = body(&built(&store, on("s", Form::Anthropic)).await)["tools"].take();
        assert_eq!([0, 1].map(|at| sent[at].get("cache_control").is_some()), marked);
        assert_eq!([0, 1].map(|at| sent[at]["defer_loading"] == true), deferred);
    }
}

#[tokio::test]
async fn a_result_keeps_its_status_and_its_toolset_and_a_failed_one_is_an_error() {
    let using = |id| json!({"type": "tool_use", "id": id, "name": "look", "input": {}, "toolset_name": "browser"});
    let answer = |id, status| json!({"type": "tool_result", "tool_use_id": id, "content": "Dark.", "status": status, "toolset_name": "browser"});
    let given = [
        blocks("assistant", [using("a"), using("b")]),
        blocks("user", [answer("a", "failed"), answer("b", "running")]),
        blocks("assistant", [text_block("Waiting.")]),
        blocks("user", [answer("b", "completed")]),
    ];
    assert_eq!(sent_back(Form::Anthropic, &given).await, given);

    let store = session(given).await;
    let errors = store.restore_entries("s", "1-2").await.unwrap().entries;
    assert_eq!([errors[0].role, errors[1].role], [Role::Error, Role::Tool]);
    let chat = built(&store, on("s", Form::OpenAi)).await;
    assert_eq!(turns(&chat)[1], result("a", "Error: Dark."));
    assert_eq!(turns(&chat)[4], said("user", "[Tool result]\nDark."));
    let lost = lost(&chat, Omission::Unsupported);
    assert!(lost.contains(&"toolset_name") && lost.contains(&"status"), "{lost:?}");
}

#[tokio::test]
async fn a_caller_s_hour_holds_for_its_marker_and_those_before_it() {
    let lasting =
        json!({"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral", "ttl": "1h"}});
    let hours = async |store: &Engine| {
        let sent = body(&built(store, on("s", Form::Anthropic)).await);
        [&sent["tools"][0], &sent["system"][0], &sent["messages"][0]["content"][0]]
            .map(|block| block["cache_control"]["ttl"] == "1h")
    };
    for (messages, expected) in [
        ([said("system", "Hi"), said("user", "Hi")], [false, false, false]),
        ([blocks("system", [lasting.clone()]), said("user", "Hi")], [true, true, false]),
        ([said("system", "Hi"), blocks("user", [lasting.clone()])], [true, true, true]),
    ] {
        let store = session(messages).await;
        define(&store, &json!([{"name": "look"}])).await;
        assert_eq!(hours(&store).await, expected);
    }
}

#[tokio::test]
async fn a_later_system_message_stands_where_anthropic_accepts_one() {
    let store = session([said("user", "Go."), said("system", "Hurry.")]).await;
    store.set_goals("s", ["Finish"]).await.unwrap();
    let next = async |messages: &[Value]| {
        append(&store, messages.to_vec()).await;
        let context = built(&store, on("s", Form::Anthropic)).await;
        (roles(&context), context.prefix_break)
    };
    let opening = "user user system";
    assert_eq!(next(&[]).await, (opening.into(), None));

    let two = [said("assistant", "Yes."), said("system", "One."), said("system", "Two.")];
    assert_eq!(next(&two).await, (format!("{opening} assistant user system"), None));
    let moved = (format!("{opening} assistant user user system"), Some(PrefixBreak::SystemPrompt));
    assert_eq!(next(&[said("user", "And?")]).await, moved);
    let expected = [
        blocks("user", [text_block("And?")]),
        blocks("system", [text_block("One."), text_block("Two.")]),
    ];
    assert_eq!(turns(&built(&store, on("s", Form::Anthropic)).await)[5..], expected);
}
