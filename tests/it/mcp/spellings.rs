//! `agent` and `agent_id`, and their kin, on every tool.

use annal::operations::other_spelling;
use serde_json::json;

use super::{Client, column, shop};

#[test]
fn every_tool_knows_both_spellings_and_refuses_two_values() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    let mut tried = 0;
    for tool in client.tools() {
        for name in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
            let Some(other) = other_spelling(name) else { continue };
            let refusal =
                client.refusal(tool["name"].as_str().unwrap(), json!({name: "a", other: "b"}));
            assert!(refusal["error"].as_str().unwrap().ends_with("_id` disagree"), "{refusal}");
            tried += 1;
        }
    }
    assert!(tried > 20, "{tried}");
}

#[test]
fn the_other_spelling_does_what_the_first_does() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    client.call("remember", json!({"id": "m", "content": "orders", "agent_id": "bot"}));
    for (mut arguments, count) in [
        (json!({}), 0),
        (json!({"agent": "bot"}), 1),
        (json!({"agent": "bot", "agent_id": "bot"}), 1),
        (json!({"agent": "", "agent_id": "bot"}), 1),
        (json!({"agent": "bot", "agent_id": "null"}), 1),
    ] {
        arguments["query"] = "orders".into();
        assert_eq!(
            column(&client.call("search_memories", arguments)["memories"], "id").len(),
            count
        );
    }
    client.call("append_entry", json!({"session_id": "chat", "role": "user", "text": "hello"}));
    client.call("get_session", json!({"session": "chat"}));
}
