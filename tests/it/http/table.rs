//! The table behind the routes, called by name and with no server.

use annal::operations::{self, Call};
use annal::{Caller, Engine, ErrorCode, Result};
use serde_json::{Value, json};

async fn call(engine: &Engine, name: &str, request: Value) -> Result<Value> {
    let request = request.to_string().parse()?;
    Ok(operations::call(name, Call::new(engine.clone()), &request).await?.decode()?)
}

#[tokio::test]
async fn an_operation_takes_json_and_gives_json() {
    let dir = tempfile::tempdir().unwrap();
    let engine = Engine::open(&dir).await.unwrap().in_project("shop");
    call(&engine, "add_memory", json!({"id": "a", "content": "orders"})).await.unwrap();
    let file = br#"{"id": "b", "content": "refunds"}"#.as_slice().into();
    let import = Call { file, ..Call::new(engine.clone()) };
    operations::call("import_memories", import, &"{}".parse().unwrap()).await.unwrap();

    let ends = json!({"from": "a", "type": "uses", "to": "b"});
    call(&engine, "link", ends.clone()).await.unwrap();
    assert_eq!(call(&engine, "unlink", ends).await.unwrap(), json!({"removed": 1}));
    assert_eq!(call(&engine, "get_memory", json!({"id": "b"})).await.unwrap()["type"], "memory");
    let listed = call(&engine, "list_memories", json!({"from": "2020-01-01"})).await.unwrap();
    assert_eq!(listed["total"], 2);
}

#[tokio::test]
async fn a_call_by_name_is_checked_as_a_request_is() {
    let dir = tempfile::tempdir().unwrap();
    let engine = Engine::open(&dir).await.unwrap();
    for (name, request, message) in [
        ("unlinked", json!({}), "there is no operation unlinked"),
        ("unlink", json!([]), "the request is not an object"),
        ("unlink", json!({"from": "a", "to": "b"}), "type is required"),
        ("get_memory", json!({"id": 1}), "id: expected a string"),
        ("add_memory", json!({"content": "x", "type": "skill"}), "unknown field: type"),
        ("get_memory", json!({"id": "a", "user_id": 1}), "user_id: expected a string"),
    ] {
        assert_eq!(call(&engine, name, request).await.unwrap_err().to_string(), message);
    }
    let reader = engine.as_caller(Caller::new("reader").read_only());
    let refusal = call(&reader, "add_memory", json!({"content": "x"})).await.unwrap_err();
    assert_eq!(refusal.code(), ErrorCode::Forbidden);
    let writer = engine.as_caller(Caller::new("writer").without_erasure());
    let refusal = call(&writer, "remove_memory", json!({"id": "a", "erase": true})).await;
    assert_eq!(refusal.unwrap_err().to_string(), "this caller may not erase");
}

#[test]
fn no_two_operations_share_a_name() {
    let names = operations::all().iter().map(|it| it.signature.name);
    assert_eq!(names.collect::<std::collections::BTreeSet<_>>().len(), operations::all().len());
}
