use annal::ErrorCode::*;
use annal::{Lifetime, ListPatterns, NewTool};

use super::*;
use crate::fixture::*;

#[tokio::test]
async fn parameters_are_checked_against_the_tool_s_present_schema() {
    let store = Store::new().await;
    let at_most = |n| {
        let schema =
            r##"{"properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"maximum": N}}}"##;
        NewTool::new("scale").schema(json(&schema.replace('N', n)))
    };
    add(&store, [pattern("scale to {n:integer}", "scale"), pattern("scale *", "freer")]).await;
    store.register_tool(at_most("10")).await.unwrap();
    check(
        &store,
        &[("scale to 10", r#"scale {"n":10}"#), ("scale to 11", "invalid_parameters scale")],
    )
    .await;
    let found = store.match_command(MatchCommand::new("scale to 11")).await.unwrap();
    assert_eq!(found.candidates[0].why, "/n is greater than the maximum of 10");

    store.reopen().await.register_tool(at_most("20")).await.unwrap();
    check(
        &store,
        &[("scale to 11", r#"scale {"n":11}"#), ("scale to 21", "invalid_parameters scale")],
    )
    .await;
    store.remove_tool("scale").await.unwrap();
    check(&store, &[("scale to 21", r#"scale {"n":21}"#)]).await;
    refused(store.remove_tool("scale").await, NotFound, "tool not found");
    store.assert_sound().await;
}

#[tokio::test]
async fn a_tool_s_phrase_is_active_and_not_stored() {
    let store = Store::new().await;
    let tool = |nlp| NewTool::new("weather").description("Looks it up.").nlp(nlp);
    store.register_tool(tool("weather in {city}")).await.unwrap();
    check(&store, &[("Weather in Oslo?", r#"weather {"city":"Oslo"}"#)]).await;
    let other = store.reopen().await;
    assert_eq!(other.list_tools().await.unwrap().tools[0].description, "Looks it up.");
    check(&other, &[("weather in Oslo", "no_pattern")]).await;

    let all = async || store.list_patterns(ListPatterns::default()).await.unwrap().patterns;
    let phrase = all().await.remove(0);
    assert_eq!((phrase.lifetime, phrase.origin.as_str()), (Lifetime::Runtime, "tool"));
    record(&store, &phrase.id, true, 1).await;
    store.register_tool(tool("weather in {city}")).await.unwrap();
    assert_eq!(all().await.iter().map(|it| it.successes).collect::<Vec<_>>(), [1]);
    store.register_tool(tool("forecast")).await.unwrap();
    check(&store, &[("weather in Oslo", "no_pattern"), ("forecast", "weather {}")]).await;
    assert_eq!(store.position().await, 1);
    store.remove_tool("weather").await.unwrap();
    assert!(all().await.is_empty());
}

#[tokio::test]
async fn a_faulty_schema_or_phrase_registers_nothing_and_no_file_is_fetched() {
    let store = Store::new().await;
    let folder = tempfile::tempdir().unwrap();
    write_file(&folder, "schema.json", "{}");
    let outside =
        serde_json::json!({"$ref": format!("file://{}/schema.json", folder.path().display())});
    for schema in [r#"{"type": "objct"}"#, "[]", &outside.to_string()] {
        refused(
            store.register_tool(NewTool::new("t").schema(json(schema))).await,
            InvalidInput,
            "invalid schema",
        );
    }
    refused(store.register_tool(NewTool::new("t").nlp("go {")).await, InvalidInput, "never closed");
    assert_eq!(store.position().await, 0);
}
