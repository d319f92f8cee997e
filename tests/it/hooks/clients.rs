//! Each client's own names, fields and replies.

use serde_json::{Value, json};

use super::{DECISION, Shop};

const QUESTION: &str = "Which database holds the invoices?";

/// A client's start, prompt, use of a tool and answer, and where its reply has an injection.
fn messages(client: &str, root: &str, session: &str, prompt: &str) -> ([Value; 4], &'static str) {
    let file = format!("{root}/src/money.rs");
    let (common, mut events, pointer) = match client {
        "cursor" => (
            json!({
                "conversation_id": session, "generation_id": "g", "model": "m", "cursor_version": "3.20.17",
                "workspace_roots": [root], "transcript_path": null,
            }),
            [
                json!({"hook_event_name": "sessionStart"}),
                json!({"hook_event_name": "beforeSubmitPrompt", "prompt": prompt, "attachments": []}),
                json!({"hook_event_name": "postToolUse", "tool_name": "Read", "tool_input": {"file_path": file}, "cwd": root}),
                json!({"hook_event_name": "afterAgentResponse", "text": "Noted."}),
            ],
            "/additional_context",
        ),
        "gemini" => (
            json!({"session_id": session, "cwd": root, "transcript_path": "", "timestamp": "2026-01-01T00:00:00Z"}),
            [
                json!({"hook_event_name": "SessionStart", "source": "startup"}),
                json!({"hook_event_name": "BeforeAgent", "prompt": format!("<hook_context>Earlier</hook_context>\n\n{prompt}")}),
                json!({"hook_event_name": "AfterTool", "tool_name": "read_file", "tool_input": {"file_path": "src/money.rs"}}),
                json!({"hook_event_name": "AfterAgent", "prompt": prompt, "prompt_response": "Noted."}),
            ],
            "/hookSpecificOutput/additionalContext",
        ),
        _ => {
            let patch = "*** Begin Patch\n*** Update File: src/money.rs\n*** End Patch";
            let (tool, input) = match client {
                "codex" => ("apply_patch", json!({"command": patch})),
                _ => ("Edit", json!({"file_path": file, "old_string": "1", "new_string": "2"})),
            };
            (
                json!({"session_id": session, "cwd": root, "transcript_path": "", "permission_mode": "default"}),
                [
                    json!({"hook_event_name": "SessionStart", "source": "startup"}),
                    json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt}),
                    json!({"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": input, "tool_response": {}}),
                    json!({"hook_event_name": "Stop", "last_assistant_message": "Noted.", "stop_hook_active": false}),
                ],
                "/hookSpecificOutput/additionalContext",
            )
        }
    };
    for event in &mut events {
        event.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    }
    (events, pointer)
}

#[test]
fn each_client_s_messages_are_recorded_and_answered_in_its_own_form() {
    for client in ["claude-code", "codex", "gemini", "cursor"] {
        let shop = Shop::new();
        let root = shop.0.path("shop");
        shop.json("memory add 'Amounts are whole cents.' --path src/money.rs");
        shop.json("memory add 'Answer in Dutch.' --tag pinned");
        shop.prompt("0", DECISION);
        shop.prompt("0", "Sort the imports");

        let (events, pointer) = messages(client, root.to_str().unwrap(), "1", QUESTION);
        let replies = events.each_ref().map(|it| shop.raw(client, it.to_string().as_bytes()));
        for ((reply, event), wanted) in
            replies.iter().zip(&events).zip(["Dutch", DECISION, "cents"])
        {
            let injected = reply.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            assert!(injected.contains(wanted), "{client}: {reply}");
            if client != "cursor" {
                assert_eq!(reply["hookSpecificOutput"]["hookEventName"], event["hook_event_name"]);
            }
        }
        assert_eq!(replies[1]["continue"] == true, client == "cursor");
        assert_eq!(replies[3], json!({}));
        assert_eq!(shop.said(&format!("{client}-1")), [QUESTION, "Noted."]);
        assert_eq!(shop.failures(), "");
    }
}

#[test]
fn cursor_runs_claude_code_s_hooks_too_and_nothing_doubles() {
    let shop = Shop::new();
    shop.json("memory add 'Invoices are numbered by year.'");
    let (events, _) = messages("cursor", shop.0.path("shop").to_str().unwrap(), "1", QUESTION);
    let both = |event: &Value| {
        ["cursor", "claude-code"].map(|client| shop.raw(client, event.to_string().as_bytes()))
    };
    let replies = json!(events.each_ref().map(both)).to_string();
    assert_eq!(replies.matches("by year").count(), 1, "{replies}");
    assert_eq!(shop.said("cursor-1"), [QUESTION, "Noted."]);
    assert_eq!(shop.json("session list")["total"], 1);
}

#[test]
fn after_a_compaction_that_takes_no_reply_the_next_event_brings_what_a_start_would() {
    let shop = Shop::new();
    shop.json("memory add 'Answer in Dutch.' --tag pinned");
    let send = |name: &str, trigger: &str| {
        let event = json!({
            "hook_event_name": name, "session_id": "1", "cwd": shop.0.path("shop"), "trigger": trigger, "prompt": trigger,
        });
        shop.raw("gemini", event.to_string().as_bytes()).to_string().contains("Dutch")
    };
    assert!(send("SessionStart", ""));
    assert!(!send("PreCompress", "auto") && !send("BeforeAgent", "ok"));
    assert!(!send("PreCompress", "manual") && send("BeforeAgent", "yes"));
}
