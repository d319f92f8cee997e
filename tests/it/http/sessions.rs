//! Regenerating a turn.

use serde_json::json;

use super::*;

#[tokio::test]
async fn a_pop_gives_the_entries_and_a_revision_that_builds_and_writes_can_ask_for() {
    let served = Served::start("");
    let append = |body: Value| format!("POST /v1/sessions/chat/entries {body}");
    let [question, answer] = ["user", "assistant"].map(|it| json!({"role": it, "content": "Hi"}));
    served.ok(&append(json!({"messages": [question]}))).await;
    let first = served.ok(r#"POST /v1/contexts {"session": "chat", "form": "openai"}"#).await;
    let counted = 2 * first["tokens"].as_u64().unwrap();
    served.ok(&append(json!({"messages": [answer], "usage": {"prompt_tokens": counted}}))).await;

    served.send(READER, "POST /v1/sessions/chat/pop").await.refuses(403, "Forbidden");
    served.send(OTHER, "POST /v1/sessions/chat/pop").await.refuses(404, "NotFound");
    let popped = served.ok(r#"POST /v1/sessions/chat/pop {"if_revision": 2}"#).await;
    assert_eq!((&popped["entries"][0]["message"], &popped["revision"]), (&answer, &json!(3)));

    let build = |revision: u64| {
        let body = json!({"session": "chat", "form": "openai", "if_revision": revision});
        format!("POST /v1/contexts {body}")
    };
    served.send(OWNER, &build(1)).await.refuses(409, "at revision 3, not 1");
    let again = served.ok(&build(3)).await;
    assert_eq!([&first["revision"], &again["revision"]], [1, 3]);
    assert_eq!(again["request"], first["request"]);
    assert_eq!((&again["tokens"], &again["estimated_tokens"]), (&json!(counted), &first["tokens"]));
}
