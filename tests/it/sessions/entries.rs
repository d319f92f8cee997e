use annal::ErrorCode::*;
use annal::{AppendEntries, Input, Json, Role};

use crate::fixture::*;

pub const MESSAGES: [&str; 5] = [
    r#"{"role":"system","content":"Be brief."}"#,
    r#"{"content":[{"type":"text","text":"What is this?"},{"type":"image_url","image_url":{"url":"data:,x"}}],"role":"user"}"#,
    r#"{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"look","arguments":"{ \"at\": 1.0 }"}}],"x_cost":1.10}"#,
    r#"{"role":"tool","tool_call_id":"c1","name":"look","content":""}"#,
    r#"{"role":"assistant","content":"A caf\u00e9."}"#,
];

#[tokio::test]
async fn a_transcript_exports_as_it_was_imported_from_any_wrapping() {
    let store = Store::new().await;
    let array = format!("[{}]", MESSAGES.join(",\r\n"));
    for (n, file) in
        [format!(r#"{{"model": "m", "messages": {array}}}"#), array, MESSAGES.join("\n\n")]
            .iter()
            .enumerate()
    {
        let session = store.import_session(&n.to_string(), Input::text(file)).await.unwrap();
        assert_eq!(session.entries, 5);
        let exported = store.export_session(&session.id).await.unwrap();
        assert_eq!(exported.messages.iter().map(Json::as_str).collect::<Vec<_>>(), MESSAGES);
    }
    store.assert_sound().await;
}

#[tokio::test]
async fn five_identical_failures_stay_five_entries() {
    let store = Store::new().await;
    let failure = || AppendEntries::new("s").tool_result("c1", "timed out");
    for n in 0..5 {
        assert_eq!(store.append_entries(failure().if_revision(n)).await.unwrap().entries, n + 1);
    }
    refused(store.append_entries(failure().if_revision(4)).await, Conflict, "at revision 5, not 4");
}

#[tokio::test]
async fn a_bad_message_is_named_and_nothing_is_appended() {
    let store = Store::new().await;
    let cases = [
        (r#"{"content":"x"}"#, "a message is an object with a `role`"),
        (r#"{"role":"wizard","content":"x"}"#, "invalid role: wizard"),
        (r#"{"role":"user"}"#, "a user message needs `content`"),
        (r#"{"role":"user","content":7}"#, "a user message needs `content`"),
        (r#"{"role":"assistant","tool_calls":[{}]}"#, "`tool_calls` is an array"),
        (
            r#"{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f"}},{"id":"b"}]}"#,
            "tool call 2 of the message has no name",
        ),
        (
            r#"{"role":"assistant","tool_calls":[{"id":"a","function":{"name":" "}}]}"#,
            "tool call 1 of the message has no name",
        ),
        (
            r#"{"role":"assistant","content":[{"type":"tool_use","id":"a","name":""}]}"#,
            "tool call 1 of the message has no name",
        ),
        (
            r#"{"role":"assistant","function_call":{"arguments":"{}"}}"#,
            "tool call 1 of the message has no name",
        ),
    ];
    for (message, saying) in cases {
        let file = Input::text(format!("{}\n{message}", MESSAGES[0]));
        refused(store.import_session("s", file).await, InvalidInput, &format!("line 2: {saying}"));
        let entries = AppendEntries::new("s").text(Role::User, "fine").message(json(message));
        refused(
            store.append_entries(entries).await,
            InvalidInput,
            &format!("message 2 of 2: {saying}"),
        );
    }
    let huge = AppendEntries::new("s").text(Role::User, &"x".repeat(16 << 20));
    refused(store.append_entries(huge).await, LimitExceeded, "16 MiB");
    refused(store.import_session("s", Input::text("[]")).await, InvalidInput, "no messages");
    refused(store.export_session("s").await, NotFound, "session not found: s");
}

#[tokio::test]
async fn a_project_never_appends_to_a_session_that_all_projects_can_read() {
    let store = Store::new().await;
    store.append_entries(AppendEntries::new("s").text(Role::User, "shared")).await.unwrap();
    store
        .in_project("p")
        .append_entries(AppendEntries::new("s").text(Role::User, "private"))
        .await
        .unwrap();
    let seen = store.in_project("q").export_session("s").await.unwrap();
    assert_eq!(seen.messages, [json(r#"{"role":"user","content":"shared"}"#)]);
}

#[tokio::test]
async fn a_session_context_file_gives_every_kind_of_entry() {
    let store = Store::new().await;
    let file = r#"{"current_goals": ["Finish"], "entries": [
        {"role": "system", "content": "Help.", "entry_type": "system", "metadata": {}},
        {"role": "user", "content": "Search.", "entry_type": "user_request", "metadata": null, "timestamp": "2025-01-01"},
        {"role": "assistant", "content": "I should search.", "entry_type": "thought", "metadata": {}},
        {"role": "tool", "content": "Three hits.", "entry_type": "tool_result", "metadata": {"tool_name": "search"}},
        {"role": "user", "content": "Timed out.", "entry_type": "tool_result", "metadata": {"tool_name": "fetch", "is_error": true}}]}"#;
    store.import_session("s", Input::text(file)).await.unwrap();
    let roles: Vec<_> = store
        .restore_entries("s", "0-4")
        .await
        .unwrap()
        .entries
        .iter()
        .map(|entry| entry.role)
        .collect();
    assert_eq!(roles, [Role::System, Role::User, Role::Thought, Role::Tool, Role::Error]);
    let context = super::built(&store, super::on("s", annal::Form::OpenAi)).await;
    assert!(
        context.prompt().contains(r#"{"role":"user","content":"[Error from fetch]\nTimed out."}"#)
            && context.prompt().contains("- Finish")
    );
}

#[tokio::test]
async fn an_envelope_s_bad_tools_stop_the_import_before_anything_is_written() {
    let store = Store::new().await;
    let file = format!(r#"{{"messages": [{}], "tools": [{{"name": "a b"}}]}}"#, MESSAGES[0]);
    refused(store.import_session("s", Input::text(file)).await, InvalidInput, "invalid tool name");
    assert_eq!(store.position().await, 0);
}

#[tokio::test]
async fn objects_whose_system_prompts_differ_are_refused_and_so_is_a_file_without_tools() {
    let store = Store::new().await;
    let run = |system| format!("{{\"system\": \"{system}\", \"messages\": [{}]}}\n", MESSAGES[4]);
    refused(
        store.import_session("s", Input::text(run("a") + &run("b"))).await,
        InvalidInput,
        "differs",
    );
    assert_eq!(
        store.import_session("s", Input::text(run("a") + &run("a"))).await.unwrap().entries,
        3
    );
    refused(Input::text("[]").read_tools(), InvalidInput, "holds no tools");
}
