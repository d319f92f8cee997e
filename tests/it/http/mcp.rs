//! Each token's limits, on every tool at `/mcp`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::samples::{Filled, MARK, fill};
use super::{Answer, OTHER, OWNER, READER, SHOP, Served, items};

/// In an order in which each succeeds.
pub const CALLS: &str = r#"
search_memories {"query": "orders"}
search_sessions {"query": "orders"}
get_element {"id": "m1"}
get_history {"id": "m1"}
list_elements {}
expand_memory_context {"memory_id": "m1"}
find_related_memories {"element_id": "shared"}
show_context {"receipt": "RECEIPT"}
why_not {"receipt": "RECEIPT", "item": "m1"}
search_code {"query": "lib.rs"}
read_notes {"path": "lib.rs"}
list_sessions {}
get_session {"session": "chat"}
get_context_tree {"session": "chat"}
restore_entries {"session": "chat", "handle": "0"}
list_jobs {}
get_job {"id": "JOB"}
list_patterns {}
match_command {"text": "open orders"}
build_context {"query": "orders"}
remember {"content": "new"}
update_memory {"id": "m1", "content": "new"}
add_element {"type": "skill", "name": "New"}
update_element {"id": "s1", "content": "new"}
link {"from": "m1", "to": "m2"}
unlink {"from": "m1", "to": "m2"}
forget {"id": "m2"}
remove_element {"id": "s2"}
write_note {"path": "lib.rs", "content": "new"}
review_note {"frame_id": "f1", "still_true": true}
share_memory {"id": "m1"}
cancel_job {"id": "JOB"}
retry_jobs {"id": "JOB"}
generate_notes {"path": "lib.rs"}
append_entry {"session": "chat", "role": "user", "text": "new"}
set_goals {"session": "chat", "goals": ["new"]}
record_activity {"session": "chat", "tool": "look"}
fork_session {"session": "chat", "id": "copy"}
compact_session {"session": "chat", "keep": 1}
save_pattern {"trigger": "new one", "tool": "new"}
record_outcome {"id": "p1", "success": true}
remove_pattern {"id": "p1"}
"#;

pub async fn rpc(served: &Served, token: &str, query: &str, method: &str, params: Value) -> Value {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let request = served
        .request(&format!("POST /mcp?{query} {message}"))
        .bearer_auth(token)
        .header("Content-Type", "application/json")
        .header("Accept", "application/json, text/event-stream")
        .header("MCP-Protocol-Version", "2025-11-25");
    Answer::to(request).await.json()
}

/// The tools that a token is offered, and whether each says that it only reads.
async fn tools(served: &Served, token: &str) -> BTreeMap<String, bool> {
    let list = rpc(served, token, "", "tools/list", json!({})).await;
    let tool = |it: &Value| {
        (it["name"].as_str().unwrap().into(), it["annotations"]["readOnlyHint"] == true)
    };
    items(&list["result"]["tools"]).map(tool).collect()
}

/// A filled server, and a call of every tool that it has.
async fn start() -> (Served, Vec<Value>) {
    let served = Served::start("--tools all");
    let Filled { receipt, job, .. } = fill(&served).await;
    let lines = CALLS.replace("RECEIPT", &receipt).replace("JOB", &job);
    let calls: Vec<_> = lines.trim().lines().map(|line| line.split_once(' ').unwrap()).collect();
    let mut names: Vec<_> = calls.iter().map(|(name, _)| *name).collect();
    names.sort();
    assert_eq!(names, tools(&served, OWNER).await.keys().collect::<Vec<_>>());
    let call = |(name, arguments): (&str, &str)| json!({"name": name, "arguments": arguments.parse::<Value>().unwrap()});
    (served, calls.into_iter().map(call).collect())
}

pub fn succeeded(response: &Value) -> bool {
    response["result"].is_object() && response["result"]["isError"] != true
}

#[tokio::test]
async fn a_token_of_the_project_may_call_every_tool_but_write_nothing_shared() {
    let (served, calls) = start().await;
    let position = served.position().await;
    for call in calls {
        let response = rpc(&served, SHOP, "", "tools/call", call.clone()).await;
        assert!(succeeded(&response), "{call}: {response}");
        rpc(&served, SHOP, "no_project=true", "tools/call", call).await;
    }
    let global =
        json!({"name": "remember", "arguments": {"content": "for all too", "scope": "global"}});
    let refused = rpc(&served, SHOP, "", "tools/call", global.clone()).await;
    assert_eq!(refused["result"]["structuredContent"]["code"], "Forbidden");
    assert_eq!(served.projects_written_after(position).await, ["shop"]);
    assert_eq!(served.ok("GET /v1/log?limit=1").await["records"][0]["by"], "shop bot");
    assert!(succeeded(&rpc(&served, OWNER, "", "tools/call", global).await));
}

#[tokio::test]
async fn a_read_only_token_can_call_only_the_tools_that_read() {
    let (served, calls) = start().await;
    let (offered, position) = (tools(&served, READER).await, served.position().await);
    assert!(
        offered.contains_key("build_context") && offered.values().all(|only_reads| *only_reads)
    );
    for call in calls {
        let response = rpc(&served, READER, "", "tools/call", call.clone()).await;
        let is_offered = offered.contains_key(call["name"].as_str().unwrap());
        assert_eq!(succeeded(&response), is_offered, "{call}: {response}");
    }
    assert_eq!(served.position().await, position);
}

#[tokio::test]
async fn a_token_of_another_project_reaches_this_one_through_no_tool() {
    let (served, calls) = start().await;
    let position = served.position().await;
    for call in calls {
        for query in ["", "no_project=true"] {
            let response = rpc(&served, OTHER, query, "tools/call", call.clone()).await;
            assert!(response["result"].is_object(), "{call}: {response}");
            assert!(!response.to_string().contains(MARK), "{call}: {response}");
        }
        assert_eq!(
            rpc(&served, OTHER, "project=shop", "tools/call", call).await["code"],
            "NotFound"
        );
    }
    assert_eq!(served.projects_written_after(position).await, ["shop2"]);
}
