use annal::ErrorCode::*;
use annal::ImportFormat;

use super::*;
use crate::fixture::*;

const MIXED: &str = r#"{"content": "one"}
{"content": "cut off
{"content": "two", "confidence": "high"}
plain words
{"content": "three \ud83c", "list": [1,
{"content": "four \ud83c \ud83c\udf89 \\ud83c"}
{"content": "old", "status": "forgotten"}
{"content": "one"}
"#;

#[tokio::test]
async fn every_fault_is_listed_at_once_and_the_rest_can_be_imported() {
    let store = Store::new().await;
    let error = memories_with(&store, MIXED, ImportSettings::default()).await.unwrap_err();
    let all = [&[error.to_string()], error.other_errors()].concat();
    let mut lines = Vec::from_iter(all.iter().map(|it| it.split(':').next().unwrap()));
    lines.sort();
    assert_eq!(lines, ["input, line 2", "input, line 3", "input, line 4", "input, line 5"]);
    assert!(error.hint().contains("--skip-invalid"));

    let skipping = ImportSettings::default().skip_invalid(true);
    let dry = memories_with(&store, MIXED, skipping.clone().dry_run(true)).await.unwrap();
    assert_eq!(store.position().await, 0);
    let real = memories_with(&store, MIXED, skipping.clone()).await.unwrap();
    assert_eq!((dry.counts, &dry.report.reasons), (real.counts, &real.report.reasons));
    assert_eq!((counts(&real.report), real.counts.skipped), ([8, 2, 1, 5], 2));
    assert_eq!(contents(&store).await, ["four \u{fffd} 🎉 \\ud83c", "one"]);
    let again = memories_with(&store, MIXED, skipping.dry_run(true)).await.unwrap();
    assert_eq!(counts(&again.report), [8, 0, 3, 5]);
}

#[tokio::test]
async fn a_bad_message_can_be_passed_over_and_a_dry_run_writes_nothing() {
    let store = Store::new().await;
    let chat = r#"[{"role": "user", "content": "Hi \ud83c"}, {"role": "wizard", "content": "?"}]"#;
    let import = |settings| store.import_sessions("s", Import::new(Input::text(chat)), settings);
    refused(import(ImportSettings::default()).await, InvalidInput, "wizard");
    let skipping = ImportSettings::default().skip_invalid(true);
    assert_eq!(counts(&import(skipping.clone().dry_run(true)).await.unwrap().report), [2, 1, 0, 1]);
    assert_eq!(store.position().await, 0);
    assert_eq!(import(skipping).await.unwrap().session.unwrap().entries, 1);
    assert_eq!(store.restore_entries("s", "0").await.unwrap().entries[0].text, "Hi \u{fffd}");
}

#[cfg(unix)]
#[tokio::test]
async fn whatever_a_folder_has_besides_notes_is_named() {
    let (store, root) = (Store::new().await, tempfile::tempdir().unwrap());
    for name in ["notes/a.md", "notes/.trash/b.md", "notes/c.png", "notes/d.yaml", "other/e.md"] {
        write_file(&root, name, "words: here");
    }
    for (target, link) in [("../other", "notes/shared"), ("absent.md", "notes/gone.md")] {
        std::os::unix::fs::symlink(target, root.path().join(link)).unwrap();
    }
    let request = Import::new(Input::path(root.path().join("notes")));
    let report =
        store.import_memories_with(request, ImportSettings::default()).await.unwrap().report;
    let named =
        report.reasons.iter().flat_map(|it| &it.items).map(|it| it.rsplit('/').next().unwrap());
    assert_eq!(Vec::from_iter(named), [".trash", "gone.md", "shared", "c.png", "d.yaml"]);
    assert_eq!(counts(&report), [6, 1, 0, 5]);
}

#[tokio::test]
async fn a_file_of_the_other_kind_names_the_right_command() {
    let store = Store::new().await;
    let chat = r#"{"role": "user", "content": "Hi"}"#;
    for text in
        [chat, &format!(r#"{{"messages": [{chat}]}}"#), r#"[{"title": "t", "mapping": {}}]"#]
    {
        let error = memories_with(&store, text, ImportSettings::default()).await.unwrap_err();
        assert!(error.hint().contains("annal session import"), "{error:?}");
    }
    for text in
        [r#"{"content": "a"}"#, r#"{"results": [{"memory": "a"}]}"#, "# A note", "id,text\n1,a"]
    {
        let import = store.import_sessions("s", Import::new(Input::text(text)), Default::default());
        assert!(import.await.unwrap_err().hint().contains("annal memory import"), "{text}");
    }
    let named = ImportSettings::default().format(ImportFormat::Json);
    assert_eq!(memories_with(&store, chat, named).await.unwrap().counts.created, 1);
}

#[tokio::test]
async fn a_credential_in_a_transcript_is_redacted_and_a_placeholder_is_none() {
    let store = Store::new().await;
    let (key, stand_in) = (format!("sk-{}", "A1".repeat(24)), format!("sk-{}", "x".repeat(48)));
    let body = "MIIB".repeat(16);
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{body}\n{body}\n-----END PRIVATE KEY-----");
    let picture = format!("{body}AIza{}", body.repeat(4));
    let text = format!("a\n{key} b {stand_in} c {pem} d");
    let message = serde_json::json!({"role": "user", "content": text, "data": picture});
    let wrapped = serde_json::json!({"parentUuid": null, "type": "user", "message": message});
    for (id, file) in [("own", message.to_string()), ("foreign", wrapped.to_string())] {
        assert_eq!(sessions(&store, id, &file).await.report.redacted, 2);
        let entry = store.restore_entries(id, "0").await.unwrap().entries.remove(0);
        assert_eq!(entry.text, format!("a\n[redacted] b {stand_in} c [redacted] d"));
        assert!(entry.message.as_str().contains(&picture));

        let (request, id) = (Import::new(Input::text(file)).allow_secrets(true), format!("{id}2"));
        store.import_sessions(&id, request, Default::default()).await.unwrap();
        assert_eq!(store.restore_entries(&id, "0").await.unwrap().entries[0].text, text);
    }
    assert_eq!(memories(&store, &format!("# Set-up\nKEY={stand_in}")).await.stored, 1);
    let real = format!("# Set-up\n{stand_in} or {key}");
    refused(memories_with(&store, &real, Default::default()).await, SecretDetected, "OpenAI");
}

#[tokio::test]
async fn credentials_in_a_calls_arguments_are_redacted_too() {
    let (store, secret) = (Store::new().await, "A1".repeat(20));
    let arguments =
        serde_json::json!({"file": format!("a\nsk-{secret}"), "url": "postgres://me:hunter2@db/x"});
    let input =
        serde_json::json!({"aws_secret_access_key": secret, "nested": arguments.to_string()});
    let block = serde_json::json!({"type": "tool_use", "id": "c", "name": "run", "input": input});
    let message = serde_json::json!({"role": "assistant", "content": [block]});
    assert_eq!(sessions(&store, "s", &message.to_string()).await.report.redacted, 3);
    let stored = store.restore_entries("s", "0").await.unwrap().entries[0].message.to_string();
    assert!(!stored.contains("A1") && stored.contains("postgres://me:[redacted]@db/x"), "{stored}");
}

#[tokio::test]
async fn an_item_of_an_array_that_is_too_large_can_be_passed_over() {
    let store = Store::new().await;
    let file = format!(
        r#"[{{"content": "{}\"}}"}}, {{"content": "small", "role": "admin"}}]"#,
        "x".repeat(9 << 20)
    );
    let imported = memories_with(&store, &file, ImportSettings::default().skip_invalid(true)).await;
    assert_eq!(counts(&imported.unwrap().report), [2, 1, 0, 1]);
}

#[tokio::test]
async fn a_misnamed_transcript_has_the_same_account() {
    let (store, folder) = (Store::new().await, tempfile::tempdir().unwrap());
    let chat = r#"{"model": "x", "messages": [{"role": "user", "content": "Hi"}]}"#;
    for name in ["chat.json", "chat.md"] {
        write_file(&folder, name, chat);
        let request = Import::new(Input::path(folder.path().join(name)));
        let settings = ImportSettings::default().dry_run(true);
        let report = store.import_sessions("s", request, settings).await.unwrap().report;
        assert_eq!(counts(&report), [2, 1, 0, 1], "{name}");
        assert!(report.dry_run && report.formats == [ImportFormat::Messages], "{name}");
    }
    assert_eq!(store.position().await, 0);
}
