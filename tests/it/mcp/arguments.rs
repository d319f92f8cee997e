use serde_json::json;

use super::{Client, column, shop};

#[test]
fn stringified_arguments_and_nulls_are_coerced_by_the_schema() {
    let home = shop();
    let mut client = Client::start(&home, "");
    let loose = json!({
        "id": 7, "content": "deploy seven", "tags": "[\"a\", \"b\"]", "confidence": "0.5",
        "key": "null", "details": null, "related_to": "null", "kind": "", "scope": "", "expires": "2999-01-31",
    });
    assert_eq!(client.call("remember", loose)["id"], "7");
    let stored = home.json_in("shop", "memory get 7");
    assert_eq!(
        json!([stored["tags"], stored["confidence"], stored["key"], stored["kind"]]),
        json!([["a", "b"], 0.5, null, "fact"])
    );

    for (id, tags, wanted) in [("8", "a, c", json!(["a", "c"])), ("9", "a b, c", json!(["a b, c"]))]
    {
        client.call("remember", json!({"id": id, "content": "deploy", "tags": tags}));
        assert_eq!(client.call("get_element", json!({ "id": id }))["tags"], wanted);
    }
    for limit in [json!("1"), json!(1.0), json!(" 1 ")] {
        let found =
            client.call("search_memories", json!({"query": "deploy", "limit": limit, "tags": "a"}));
        assert_eq!((column(&found["memories"], "id").len(), &found["total"]), (1, &json!(2)));
    }

    client.call("remember", json!({"id": "m", "content": "x", "related_to": ["gone"]}));
    let expanded =
        client.call("expand_memory_context", json!({"memory_id": "m", "ignore_errors": "True"}));
    assert_eq!(expanded["errors"], json!(["element not found: gone"]));
}

#[test]
fn content_that_looks_like_json_stays_text() {
    let home = shop();
    let mut client = Client::start(&home, "");
    for content in ["[\"a\", 1]", "{ \"z\": 1.10, \"a\": null }", "null", "5", "true"] {
        let id = client.call("remember", json!({ "content": content }))["id"].take();
        assert_eq!(client.call("get_element", json!({ "id": id }))["content"], content);
    }
}

#[test]
fn an_error_says_what_a_model_can_do_and_writes_nothing() {
    let home = shop();
    home.json_in("shop", "memory add fact --id m --related-to gone");
    home.json_in("shop", "element add skill --id deploy --name Deploy");
    let mut client = Client::start(&home, "--tools all");
    let key = format!("the key is AKIA{}", "Q7".repeat(8));
    let calls = [
        ("remember", json!({})),
        ("remember", json!({"content": ""})),
        ("remember", json!({"content": "x", "confidence": 7})),
        ("remember", json!({"content": "x", "confidence": "high"})),
        ("remember", json!({"content": "x", "tags": "['a']"})),
        ("remember", json!({"content": "x", "scope": "task"})),
        ("remember", json!({"content": "x", "expires": "01/02/2027"})),
        ("remember", json!({"content": "x".repeat((1 << 20) + 1)})),
        ("remember", json!({ "content": key })),
        ("search_memories", json!({"query": "x", "tag": ["a"]})),
        ("search_memories", json!({"query": "x", "limit": -1})),
        ("search_memories", json!({"query": "x", "cursor": "next"})),
        ("update_memory", json!({"id": "m", "content": "y", "if_revision": 5})),
        ("update_memory", json!({"id": "m", "clear": ["content"]})),
        ("forget", json!({"id": "m", "erase": true})),
        ("forget", json!({"id": "deploy"})),
        ("get_element", json!({"id": "nothing"})),
        ("get_element", json!({"id": "m", "cursor": "p99.3-"})),
        ("expand_memory_context", json!({"memory_id": "m"})),
        ("expand_memory_context", json!({"memory_id": "m", "include_types": ["invalid_type"]})),
        ("find_related_memories", json!({"element_id": null})),
        ("find_related_memories", json!({"element_id": "m", "from_date": "March"})),
        ("build_context", json!({"session": "nothing"})),
        ("read_notes", json!({"path": "../secret"})),
        ("append_entry", json!({"session": "s", "text": "no role"})),
        ("add_element", json!({"type": "skill", "name": "x", "data": "{"})),
        ("unlink", json!({"from": "m", "to": "deploy"})),
        ("show_context", json!({"receipt": "r"})),
        ("get_job", json!({"id": "j"})),
        ("record_outcome", json!({"id": "p", "success": true})),
    ];
    let said =
        calls.map(|(tool, arguments)| format!("{tool}: {}\n", client.refusal(tool, arguments)));
    let said = said.concat();
    assert!(!said.contains(" --") && !said.contains("`annal "), "{said}");
    insta::assert_snapshot!(said);
    assert_eq!(home.json("stats")["position"], 2);
}

#[test]
fn a_request_that_is_too_long_or_not_quite_json_gets_an_error_under_its_id() {
    let home = shop();
    let line = |id, content| {
        format!(
            r#"{{"jsonrpc":"2.0","method":"tools/call","params":{{"name":"remember","arguments":{{"content":{content}}}}},"id":{id}}}"#
        )
    };
    let long = format!("\"{}", "x".repeat(16 << 20));
    let whole = format!("{long}\"");
    let lines = [line(1, r#""cut \ud83d""#), line(2, &whole), long.clone(), line(3, "1e999")];
    home.write("requests", lines.join("\n"));
    let requests = std::fs::File::open(home.path("requests")).unwrap();
    let output = home.command_in("shop", "mcp").stdin(requests).output().unwrap();
    let replies =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let errors: Vec<_> =
        replies.map(Result::unwrap).map(|it| json!([it["id"], it["error"]["code"]])).collect();
    assert_eq!(errors, [json!([1, -32700]), json!([2, -32600]), json!([3, -32700])]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("over the limit of 16 MiB"));
}

#[test]
fn a_number_that_no_float_holds_does_not_fail_a_search() {
    let home = shop();
    home.write("shop/odd.jsonl", r#"{"id": "odd", "content": "zebra", "data": {"a": 1e999}}"#);
    home.json_in("shop", "memory import odd.jsonl --as importer");
    let found = Client::start(&home, "").call("search_memories", json!({"query": "zebra"}));
    assert_eq!(found["memories"][0]["id"], "odd");
}
