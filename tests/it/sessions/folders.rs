//! An export, as a folder or as a transcript, is imported as the session that it was.

use annal::ErrorCode::InvalidInput;
use annal::{CompactSession, Input, SetTools};

use super::*;
use crate::fixture::{self, Store, refused};

async fn request(engine: &Engine, session: &str) -> String {
    built(engine, on(session, Form::OpenAi)).await.prompt().into()
}

async fn compact(engine: &Engine, keep: u64) {
    engine.compact_session(CompactSession::new("s").keep(keep)).await.unwrap();
}

#[tokio::test]
async fn a_folder_comes_back_with_its_prompt_archives_window_goals_and_tools() {
    let (store, dir) = (Store::new().await, tempfile::tempdir().unwrap());
    append(&store, [said("system", "Be brief."), said("user", "Go.")]).await;
    append(&store, tool_turns(0..510)).await;
    let tools = SetTools::new("s").definitions(vec![fixture::json(r#"{"name":"look"}"#)]);
    store.set_tools(tools).await.unwrap();
    store.set_goals("s", ["Win"]).await.unwrap();
    compact(&store, 4).await;
    store.export_session_files("s", &dir).await.unwrap();

    let keyed = store.with_idempotency_key("k");
    for _ in 0..2 {
        let copy = keyed.import_session("copy", Input::path(dir.path())).await.unwrap();
        assert_eq!((copy.entries, copy.warnings.len()), (1022, 0));
    }
    assert_eq!(
        store.export_session("copy").await.unwrap(),
        store.export_session("s").await.unwrap()
    );
    assert_eq!(store.session_summary("copy").await.unwrap().archived.unwrap(), "1-1017");
    assert_eq!(request(&store, "copy").await, request(&store, "s").await);

    let alone = Input::path(dir.path().join("session_context.json"));
    let window = store.import_session("window", alone).await.unwrap();
    assert_eq!(window.entries, 5);
    assert!(window.warnings[0].contains("in archive_000000.json, archive_001000.json; import its"));
    store.assert_sound().await;
}

#[tokio::test]
async fn a_folder_that_is_not_whole_writes_nothing() {
    let (store, dir) = (Store::new().await, tempfile::tempdir().unwrap());
    let import = async || store.import_session("copy", Input::path(dir.path())).await;
    refused(import().await, InvalidInput, "has no session_context.json");
    append(&store, tool_turns(0..5)).await;
    compact(&store, 2).await;
    store.export_session_files("s", &dir).await.unwrap();
    let position = store.position().await;
    fixture::write_file(&dir, "archive_000000.json", "[\n{\"role\": \"user\"}]");
    refused(import().await, InvalidInput, "archive_000000.json, line 2: a user message needs");
    std::fs::remove_file(dir.path().join("archive_000000.json")).unwrap();
    refused(import().await, InvalidInput, "has no archive_000000.json");
    let elsewhere = r#"{"archives": ["../archive_000000.json"], "entries": []}"#;
    fixture::write_file(&dir, "session_context.json", elsewhere);
    refused(import().await, InvalidInput, "lists ../archive_000000.json");
    assert_eq!(store.position().await, position);
}

#[tokio::test]
async fn a_prompt_that_replaced_another_is_the_prompt_again_wherever_it_stands() {
    for keep in [100, 6, 2] {
        let (store, dir) = (Store::new().await, tempfile::tempdir().unwrap());
        append(&store, [said("system", "First."), said("user", "Go.")]).await;
        append(&store, [said("user", "On."), said("system", "A reminder.")]).await;
        say(&store, Role::System, "Second.").await;
        append(&store, [said("system", "Third,"), said("system", "in two parts.")]).await;
        append(&store, tool_turns(0..2)).await;
        let transcript = store.export_session("s").await.unwrap();
        assert_eq!(transcript.prompt_changes, [4, 5]);
        let file = Json::encode(&transcript).unwrap().to_string();
        store.import_session("file", Input::text(&file)).await.unwrap();
        assert_eq!(request(&store, "file").await, request(&store, "s").await);
        store.import_session("twice", Input::text(file.repeat(2))).await.unwrap();
        assert_eq!(store.session_summary("twice").await.unwrap().system_prompt, 16..18);

        compact(&store, keep).await;
        store.export_session_files("s", &dir).await.unwrap();
        store.import_session("folder", Input::path(dir.path())).await.unwrap();
        assert_eq!(store.export_session("folder").await.unwrap(), transcript);
        let sent = request(&store, "folder").await;
        assert_eq!(sent, request(&store, "s").await);
        assert!(sent.contains("Third,") && !sent.contains("First.") && !sent.contains("Second."));
    }
}
