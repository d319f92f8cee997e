//! What belongs together stays together.

use annal::{CompactSession, ErrorCode};

use super::*;

fn search() -> Value {
    json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}})
}

fn found() -> Value {
    json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []})
}

fn paused(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": [text_block(text), search()], "stop_reason": "pause_turn"})
}

#[tokio::test]
async fn a_long_signature_is_not_counted_as_prose() {
    let mut random = fastrand::Rng::with_seed(1);
    let signature: String = (0..12_000).map(|_| random.alphanumeric()).collect();
    let mut gemini = calls(["a"]);
    gemini["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": signature}});
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": signature});
    let using = json!({"type": "tool_use", "id": "a", "name": "look", "input": {}});
    let reasoning =
        json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": signature});
    let call = json!({"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"});
    for (form, reply) in [
        (Form::OpenAi, gemini),
        (Form::Anthropic, blocks("assistant", [thinking, using])),
        (Form::Responses, json!({"output": [reasoning, call]})),
    ] {
        let store = session([said("user", "Go.")]).await;
        built(&store, on("s", form)).await;
        append(&store, [reply, result("a", "A cup.")]).await;
        let context = built(&store, on("s", form)).await;
        assert!(context.prompt().contains(&signature) && context.prompt().contains("A cup."));
        assert!(context.tokens < 100 && context.prefix_break.is_none(), "{}", context.tokens);
    }
}

#[tokio::test]
async fn a_paused_turn_is_sent_back_as_it_is_and_notices_wait_for_its_end() {
    let store = session([said("user", "Go."), paused("Searching.")]).await;
    store.set_goals("s", ["Finish"]).await.unwrap();
    let waiting = whole(&store, Form::Anthropic).await;
    assert_eq!(turns(&waiting)[1..], [blocks("assistant", [text_block("Searching."), search()])]);
    assert!(waiting.warnings[0].contains("paused"));

    let rest = blocks("assistant", [found(), text_block("At noon.")]);
    append(&store, [rest.clone()]).await;
    let ended = whole(&store, Form::Anthropic).await;
    assert!(validator::extends(&ended, &waiting) && ended.prefix_break.is_none());
    assert_eq!(turns(&ended)[2], rest);
    assert!(turns(&ended)[3].to_string().contains("Finish"));
}

#[tokio::test]
async fn a_server_s_call_that_a_user_breaks_off_is_told_as_text_and_reported() {
    let store =
        session([said("user", "Go."), paused("Searching."), said("system", "Hurry.")]).await;
    let open = turns(&whole(&store, Form::Anthropic).await);
    assert_eq!((&open[1]["content"][1], &open[2]["role"]), (&search(), &json!("system")));
    say(&store, Role::User, "Stop.").await;
    let context = built(&store, on("s", Form::Anthropic)).await;
    assert_eq!(lost(&context, Omission::Unsupported), ["server_tool_use"]);
    assert!(context.prompt().contains("tides"));
}

#[tokio::test]
async fn a_server_s_result_is_never_sent_without_its_call_from_the_turn_before() {
    let store = session([
        said("user", "Go."),
        paused(&"word ".repeat(100)),
        blocks("assistant", [found(), text_block("At noon.")]),
        said("user", "And?"),
    ])
    .await;
    let mut seen = std::collections::BTreeSet::new();
    for budget in 1..220 {
        match store.build_context(on("s", Form::Anthropic).budget(budget).dry_run(true)).await {
            Ok(context) => {
                seen.insert(
                    ["server_tool_use", "At noon."].map(|it| context.prompt().contains(it)),
                );
            }
            Err(error) => assert_eq!(error.code(), ErrorCode::CannotFit),
        }
    }
    assert_eq!(Vec::from_iter(seen), [[false, false], [true, true]]);
    store.compact_session(CompactSession::new("s").keep(2)).await.unwrap();
    assert!(whole(&store, Form::Anthropic).await.prompt().contains("srvtoolu_1"));
}

#[tokio::test]
async fn reasoning_waits_for_what_it_led_to() {
    let reasoning = json!({"type": "reasoning", "id": "rs", "summary": []});
    let store = session([said("user", "Go."), reasoning.clone()]).await;
    store.set_goals("s", ["Finish"]).await.unwrap();
    let alone = built(&store, on("s", Form::Responses)).await;
    assert_eq!(lost(&alone, Omission::Unsupported), ["reasoning"]);

    let call = json!({"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"});
    append(&store, [call.clone(), result("a", "A cup.")]).await;
    let context = built(&store, on("s", Form::Responses)).await;
    assert!(validator::extends(&context, &alone));
    assert_eq!(turns(&context)[2..4], [reasoning, call]);
}
