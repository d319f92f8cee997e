//! Importing frames.

use annal::{
    Engine, ErrorCode, GenerateFrames, GetFrames, Import, Input, Json, ListFrames, PutFrame,
};

use crate::desk::*;
use crate::fixture::*;

const FILES: &[(&str, &str)] = &[("src/a.rs", "fn a() {}"), ("b.rs", "fn b() {}")];

/// Created and skipped.
async fn import(engine: &Engine, text: &str) -> annal::Result<[u64; 2]> {
    let counts = engine.import_frames(Import::new(Input::text(text))).await?;
    Ok([counts.created, counts.skipped])
}

#[tokio::test]
async fn an_export_comes_back_whole_with_its_heads_and_its_staleness() {
    let (desk, other) = (Desk::new(FILES).await, Desk::new(FILES).await);
    desk.generate(".").await;
    desk.generate_frames(GenerateFrames::new("b.rs").force(true)).await.unwrap();
    desk.write("src/a.rs", "edited");
    other.write("src/a.rs", "edited");
    let frames = desk.list_frames(ListFrames::default()).await.unwrap().frames;
    let lines: String =
        frames.iter().map(|frame| format!("{}\n", Json::encode(frame).unwrap())).collect();
    other.store.set_time("2026-06-01T00:00:00Z");
    assert_eq!(import(&other, &lines).await.unwrap(), [5, 0]);
    assert_eq!(import(&other, &lines).await.unwrap(), [0, 5]);
    assert_eq!(other.list_frames(ListFrames::default()).await.unwrap().frames, frames);

    other
        .generate_frames(GenerateFrames::new(other.frames("b.rs").await[0].node_id).force(true))
        .await
        .unwrap();
    assert_eq!(other.model.prompts()[0].instruction, "Summarise the file b.rs of 9 bytes.");
    other.store.assert_sound().await;
}

#[tokio::test]
async fn another_tool_s_frames_need_only_a_path_and_a_text() {
    let desk = Desk::new(FILES).await;
    let text = r#"[{"path": "src\\a.rs", "content": "Old.", "agent": "ann", "createdAt": "2020-03-15", "mood": 1},
        {"Path": "./src/a.rs", "Content": "New.", "frameType": "context-ann", "input_cut": "true"}]"#;
    assert_eq!(import(&desk, text).await.unwrap(), [2, 0]);
    assert_eq!(import(&desk, text).await.unwrap(), [0, 2]);
    let frames = desk.frames("src/a.rs").await;
    assert_eq!(contents(&frames), ["New.", "Old."]);
    assert!(frames[0].input_cut && !frames[1].head && !frames[1].stale);
    assert_eq!((&*frames[1].writer, frames[1].created_at), ("ann", time("2020-03-15T00:00:00Z")));

    // A NodeID says which content is meant.
    desk.write("src/a.rs", "edited");
    desk.scan().await.unwrap();
    import(
        &desk,
        &format!(
            r#"{{"path": "src/a.rs", "content": "Late.", "nodeId": "{}"}}"#,
            frames[0].node_id
        ),
    )
    .await
    .unwrap();
    assert_eq!(desk.frames("src/a.rs").await[0].labelled(), "[stale]\nLate.");
}

#[tokio::test]
async fn a_date_in_the_future_does_not_hold_the_head() {
    let desk = Desk::new(FILES).await;
    import(&desk, r#"{"path": "b.rs", "content": "Early.", "created_at": "2999-01-01"}"#)
        .await
        .unwrap();
    desk.put_frame(PutFrame::new("b.rs", "Later.")).await.unwrap();
    assert_eq!(contents(&desk.frames("b.rs").await), ["Later.", "Early."]);
}

#[tokio::test]
async fn one_bad_line_is_named_and_nothing_is_imported() {
    let desk = Desk::new(FILES).await;
    import(&desk, r#"{"path": "src", "content": "x", "frame_id": "f1"}"#).await.unwrap();
    let (hash, key) = ("0".repeat(64), format!("AKIA{}", "A1".repeat(8)));
    let elsewhere =
        format!(r#""path": "../a", "content": "x", "node_id": "{hash}", "content_hash": "{hash}""#);
    for (fields, code, saying) in [
        (r#""content": "x""#, ErrorCode::InvalidInput, "`path` is required"),
        (r#""path": "b.rs""#, ErrorCode::InvalidInput, "`content` is required"),
        (r#""path": "c.rs", "content": "x""#, ErrorCode::PathNotInTree, "c.rs is not in"),
        (
            r#""path": "b.rs", "content": "x", "node_id": "abc""#,
            ErrorCode::InvalidInput,
            "`node_id`: a hash",
        ),
        (
            r#""path": "b.rs", "content": "x", "frame_typ": "t""#,
            ErrorCode::InvalidInput,
            "unknown field `frame_typ`",
        ),
        (
            r#""path": "src", "content": "y", "frame_id": "f1""#,
            ErrorCode::AlreadyExists,
            "frame f1 exists",
        ),
        (
            &format!(r#""path": "b.rs", "content": "{key}""#),
            ErrorCode::SecretDetected,
            "the text holds",
        ),
        (
            r#""path": "b.rs", "content": "x", "usage": {"tokens": 1}"#,
            ErrorCode::InvalidInput,
            "`usage`: `input_tokens` or",
        ),
        (
            r#""path": "b.rs", "content": "x", "nodId": "a""#,
            ErrorCode::InvalidInput,
            "unknown field `nodId`",
        ),
        (
            r#""path": "b.rs", "content": "x", "usage": {"input_tokens": 1.5}"#,
            ErrorCode::InvalidInput,
            "`usage`: `input_tokens` must be a whole number, not 1.5",
        ),
        (&elsewhere, ErrorCode::InvalidInput, "../a is not a path within"),
    ] {
        let text = format!("{{\"path\": \"b.rs\", \"content\": \"good\"}}\n{{{fields}}}");
        refused(import(&desk, &text).await, code, &format!("line 2: {saying}"));
    }
    assert_eq!(desk.get_frames(GetFrames::new("b.rs")).await.unwrap().total, 0);
}

#[tokio::test]
async fn counts_and_flags_are_read_as_a_data_frame_writes_them() {
    let desk = Desk::new(FILES).await;
    let text = r#"{"path": "b.rs", "content": "x", "input_cut": 1, "output_cut": "no",
        "usage": {"input_tokens": 1200.0, "output_tokens": "30"}}"#;
    import(&desk, text).await.unwrap();
    let frame = &desk.frames("b.rs").await[0];
    assert_eq!(frame.usage, Some(annal::Usage::new(1200, 30, 0)));
    assert!(frame.input_cut && !frame.output_cut);
}
