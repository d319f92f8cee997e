use annal::{BuildContext, Form, SearchSessions};
use serde_json::{Value, json};

use super::*;
use crate::fixture::{Store, time};

const WHEN: &str = "2026-01-02T10:00:00Z";

fn lines(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

// Each of these has one conversation: plums, a call of `count`, its result nineteen, and Finished.

fn claude_code() -> String {
    let line = |uuid, role, id: Option<&str>, content: Value| {
        json!({"type": role, "uuid": uuid, "sessionId": "s", "timestamp": WHEN, "cwd": "/shop",
            "message": {"id": id, "role": role, "content": content}})
    };
    let call = json!([{"type": "tool_use", "id": "c", "name": "count", "input": {}}]);
    lines([
        json!({"type": "summary", "summary": "Fruit", "leafUuid": "5"}),
        line("0", "user", None, json!("<command-name>/clear</command-name>")),
        line("1", "user", None, json!("plums")),
        line("1", "user", None, json!("plums")),
        line("2", "assistant", Some("m1"), json!([{"type": "text", "text": "Looking"}])),
        line("3", "assistant", Some("m1"), call),
        line(
            "4",
            "user",
            None,
            json!([{"type": "tool_result", "tool_use_id": "c", "content": "nineteen"}]),
        ),
        line("5", "assistant", Some("m2"), json!([{"type": "text", "text": "Finished"}])),
    ])
}

fn codex(has_items: bool) -> String {
    let line = |kind, payload| json!({"timestamp": WHEN, "type": kind, "payload": payload});
    let item = |role, kind, text| {
        let message =
            json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
        line(if has_items { "response_item" } else { "turn_context" }, message)
    };
    lines([
        line("session_meta", json!({"id": "r"})),
        item("user", "input_text", "<environment_context>plums</environment_context>"),
        item("user", "input_text", "plums"),
        line("event_msg", json!({"type": "user_message", "message": "plums"})),
        line(
            "response_item",
            json!({"type": "function_call", "name": "count", "arguments": "{}", "call_id": "c"}),
        ),
        line(
            "response_item",
            json!({"type": "function_call_output", "call_id": "c", "output": "nineteen"}),
        ),
        line("event_msg", json!({"type": "agent_message", "message": "Finished"})),
        item("assistant", "output_text", "Finished"),
    ])
}

fn gemini() -> String {
    let answer = json!([{"functionResponse": {"id": "c", "response": {"output": "nineteen"}}}]);
    let calls = json!([{"id": "c", "name": "count", "args": {}, "result": answer}]);
    lines([
        json!({"sessionId": "s", "projectHash": "h"}),
        json!({"id": "1", "timestamp": WHEN, "type": "user", "content": [{"text": "plums"}]}),
        json!({"$set": {"lastUpdated": WHEN}}),
        json!({"id": "2", "timestamp": WHEN, "type": "gemini", "content": "Looking"}),
        json!({"id": "2", "timestamp": WHEN, "type": "gemini", "content": "Looking", "toolCalls": calls}),
        json!({"id": "3", "timestamp": WHEN, "type": "user", "content": answer}),
        json!({"id": "4", "timestamp": WHEN, "type": "gemini", "content": "Finished"}),
    ])
}

fn cursor() -> String {
    let line = |role, block| json!({"role": role, "message": {"content": [block]}});
    lines([
        line("user", json!({"type": "text", "text": "plums"})),
        line("assistant", json!({"type": "tool_use", "name": "count", "input": {}})),
        line("user", json!({"type": "tool_result", "content": "nineteen"})),
        line("assistant", json!({"type": "text", "text": "Finished"})),
        json!({"type": "turn_ended"}),
    ])
}

fn langchain() -> String {
    lines([
        json!({"type": "human", "data": {"content": "plums"}}),
        json!({"type": "ai", "data": {"content": "", "tool_calls": [{"id": "c", "name": "count", "args": {}}]}}),
        json!({"lc": 1, "id": ["langchain", "ToolMessage"], "kwargs": {"content": "nineteen", "tool_call_id": "c"}}),
        json!({"type": "ai", "content": "Finished", "additional_kwargs": {}}),
    ])
}

fn chatgpt(id: &str) -> Value {
    let node = |parent, role, to, content| {
        json!({"parent": parent, "children": [], "message": {"author": {"role": role, "name": "count"},
            "create_time": 1_767_348_000.0, "recipient": to, "content": content}})
    };
    json!({"title": "Fruit", "id": id, "current_node": "e", "mapping": {
        "root": {"message": null},
        "a": node("root", "system", "all", json!({"parts": [""]})),
        "z": node("a", "user", "all", json!({"parts": ["plums"]})),
        "b": node("z", "assistant", "all", json!({"parts": ["Finished, and regenerated"]})),
        "c": node("z", "assistant", "count", json!({"content_type": "code", "text": "len(x)"})),
        "d": node("c", "tool", "all", json!({"content_type": "execution_output", "text": "nineteen"})),
        "e": node("d", "assistant", "all", json!({"parts": ["Finished"]})),
    }})
}

fn in_chat_form(answers: &str, id: Value) -> Value {
    let calls =
        json!([{"id": "c", "type": "function", "function": {"name": "count", "arguments": "{}"}}]);
    json!([
        {"role": "user", "content": [{"type": "text", "text": "plums"}], "tool_calls": null, "created_at": WHEN},
        {"role": "assistant", "content": [], "tool_calls": calls},
        {"role": "tool", "content": "nineteen", answers: id},
        {"role": "assistant", "content": "Finished"},
    ])
}

async fn assert_whole(engine: &Engine, id: &str) {
    for form in [Form::Anthropic, Form::Responses, Form::OpenAi] {
        let build = BuildContext::default().session(id).form(form);
        // The validator knows Responses items only as annal writes them.
        let built = match form {
            Form::Responses => engine.build_context(build).await.unwrap(),
            _ => crate::sessions::built(engine, build).await,
        };
        let request = built.request.to_string();
        let places = ["plums", "\"count\"", "nineteen", "Finished"].map(|it| request.find(it));
        assert!(places[0].is_some() && places.is_sorted(), "{id}: {request}");
        for (word, count) in
            [("plums", 1), ("nineteen", 1), ("Finished", 1), ("annal_turns", 0), (WHEN, 0)]
        {
            assert_eq!(request.matches(word).count(), count, "{id}, {word}: {request}");
        }
        if form == Form::OpenAi {
            let request: Value = serde_json::from_str(&request).unwrap();
            let results =
                request["messages"].as_array().unwrap().iter().filter(|it| it["role"] == "tool");
            assert_eq!(
                Vec::from_iter(results.map(|it| it.to_string().contains("nineteen"))),
                [true]
            );
        }
    }
}

#[tokio::test]
async fn each_format_gives_its_turns_once_in_order_with_their_times() {
    let agent = json!({"name": "a", "system": "Be kind", "messages": in_chat_form("tool_call_id", json!("c"))});
    let files = [
        ("claude-code", claude_code(), true),
        ("codex", codex(true), true),
        ("codex", codex(false), true),
        ("gemini", gemini(), true),
        ("cursor", cursor(), false),
        ("langchain", langchain(), false),
        ("chatgpt", json!([chatgpt("g")]).to_string(), true),
        ("letta", json!({"agents": [agent]}).to_string(), true),
        (
            "swe-agent",
            json!({"history": in_chat_form("tool_call_ids", json!(["c"]))}).to_string(),
            false,
        ),
    ];
    for (format, file, has_times) in files {
        let store = Store::new().await;
        let first = sessions(&store, format, &file).await.report;
        assert_eq!(first.formats, [format.parse().unwrap()]);
        assert_whole(&store, format).await;
        let found = store.search_sessions(SearchSessions::new("plums")).await.unwrap();
        assert_eq!(found.entries[0].time == time(WHEN), has_times, "{format}");

        let position = store.position().await;
        let again = sessions(&store, format, &file).await.report;
        assert_eq!(counts(&again), [first.read, 0, first.stored, first.passed_over]);
        assert_eq!(store.position().await, position);
    }
}

#[tokio::test]
async fn a_transcript_that_grows_line_by_line_adds_only_its_new_turns() {
    let store = Store::new().await;
    for (at, file) in
        [claude_code(), codex(true), gemini(), cursor(), langchain()].iter().enumerate()
    {
        let id = format!("s{at}");
        for (end, _) in file
            .match_indices('\n')
            .skip_while(|(end, _)| file[..*end].matches("plums").count() <= usize::from(at == 1))
        {
            sessions(&store, &id, &file[..end]).await;
        }
        assert_whole(&store, &id).await;
    }
}

#[tokio::test]
async fn the_pieces_of_a_message_are_joined_and_other_fields_are_metadata() {
    let store = Store::new().await;
    let imported = sessions(&store, "s", &claude_code()).await;
    assert_eq!((counts(&imported.report), imported.session.unwrap().entries), ([8, 5, 0, 3], 4));
    let entry = store.restore_entries("s", "1").await.unwrap().entries.remove(0);
    let message: Value = entry.message.decode().unwrap();
    assert_eq!(
        (&message["content"][1]["name"], &message["metadata"]["cwd"]),
        (&json!("count"), &json!("/shop"))
    );
}

#[tokio::test]
async fn each_of_several_conversations_has_a_session() {
    let store = Store::new().await;
    sessions(&store, "gpt", &json!([chatgpt("one")]).to_string()).await;
    let later = sessions(&store, "gpt", &json!([chatgpt("two"), chatgpt("one")]).to_string()).await;
    assert_eq!(
        Vec::from_iter(later.sessions.iter().map(|it| (&*it.id, it.stored))),
        [("gpt-two", 4), ("gpt", 0)]
    );

    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [("a/x.jsonl", claude_code()), ("b/x.jsonl", gemini()), ("empty.jsonl", String::new())]
    {
        write_file(&folder, name, text);
    }
    let request = Import::new(Input::path(folder.path()));
    let imported = store.import_sessions("all", request, Default::default()).await.unwrap();
    assert!(imported.report.reasons.iter().any(|it| it.items[0].ends_with("empty.jsonl")));
    for id in ["all-a-x.jsonl", "all-b-x.jsonl"] {
        assert_whole(&store, id).await;
    }
}

#[tokio::test]
async fn a_file_and_its_folder_agree_on_its_session_and_alike_openings_stay_apart() {
    let (store, folder) = (Store::new().await, tempfile::tempdir().unwrap());
    let import = async |path: &str| {
        let request = Import::new(Input::path(folder.path().join(path)));
        let imported = store.import_sessions("c", request, Default::default()).await.unwrap();
        Vec::from_iter(imported.sessions.into_iter().map(|it| format!("{} {}", it.id, it.stored)))
    };
    write_file(&folder, "one.jsonl", codex(true));
    write_file(
        &folder,
        "two.jsonl",
        codex(true).replace(r#""id":"r""#, r#""id":"other""#) + r#"{"type": "resp"#,
    );
    assert_eq!(import("one.jsonl").await, ["c 4"]);
    assert_eq!(import("").await, ["c 0", "c-two 4"]);
    assert_eq!(import("two.jsonl").await, ["c-two 0"]);

    let of_user = format!(r#"{{"user_id": "ada", "messages": [{}]}}"#, langchain());
    let request = Import::new(Input::text(of_user));
    let error = store.import_sessions("u", request, Default::default()).await.unwrap_err();
    assert!(error.to_string().contains("`user_id` names a user"));
}
